"""Doubts about a model's assumptions, which its residuals give rise to."""

import numpy as np
import pandas as pd
from scipy import special

from regformula.analyses.analysis import Analysis
from regformula.analyses.curvature import curvature
from regformula.analyses.diagnostics import diagnostics
from regformula.arrays import Array
from regformula.formula.evaluate import ModelFrame

OUTLIER_LEVEL = 0.05
VARIANCE_LEVEL = 0.01
SPREAD_RATIO = 1.5
LARGE_COOKS_DISTANCE = 1.0
_ROWS_NAMED = 3
_UNEQUAL_REMEDY = 'Try cov="HC3", weights= or a transformed response, and look at plot_residuals().'


def cautions(analysis: Analysis) -> list[str]:
    """Mention any curvature, outlier, influential row, unequal variances or strong collinearity."""
    found = []
    sample, fit = analysis.problem.sample, analysis.fit
    if sample is not None and sample.whole is not None and fit.rss and fit.df_resid > 1:
        rows = diagnostics(analysis)
        limit = -special.stdtrit(fit.df_resid - 1, OUTLIER_LEVEL / (2 * fit.n))
        outlying = np.abs(rows["studentized"].to_numpy()) > limit
        found += curvature(analysis)
        if analysis.options.cov is None:
            found += _unequal_variances(analysis, rows, sample.first, outlying)
        found += _unusual_rows(analysis, rows, sample.first, outlying)
    return found + analysis.cautions()


def _unusual_rows(
    analysis: Analysis, rows: pd.DataFrame, frame: ModelFrame, outlying: Array
) -> list[str]:
    fit, describe = analysis.fit, frame.batch.rows.describe
    studentized, cook = rows["studentized"].to_numpy(), rows["cooks_distance"].to_numpy()
    df = fit.df_resid - 1
    # In a tiny sample every row moves the fit, so none is singled out.
    influential = (cook > LARGE_COOKS_DISTANCE) & ~outlying & (fit.df_resid >= 2 * fit.rank)

    def named(flagged: Array, size: Array, detail: str) -> str:
        worst = np.flatnonzero(flagged)
        worst = worst[np.argsort(-np.abs(size[worst]))]
        p = 2 * fit.n * special.stdtr(df, -np.abs(studentized[worst[:_ROWS_NAMED]]))
        names = [
            f"{describe(int(i))}, with {detail.format(size[i], q)}"
            for i, q in zip(worst, p, strict=False)
        ]
        more = f"; and {len(worst) - _ROWS_NAMED:,} more" if len(worst) > _ROWS_NAMED else ""
        return "; ".join(names) + more

    found = []
    if outlying.any():
        detail = "studentised residual {:.3g} (Bonferroni p = {:.2g})"
        found.append(
            f"Outlier: {named(outlying, studentized, detail)}. Check the record, and refit without "
            "it to see whether the conclusion changes."
        )
    if influential.any():
        detail = "Cook's distance {:.3g}"
        found.append(
            f"Influential point: {named(influential, cook, detail)}. Refit without it to see how "
            "much of the result rests on it."
        )
    return found


def _unequal_variances(
    analysis: Analysis, rows: pd.DataFrame, frame: ModelFrame, outlying: Array
) -> list[str]:
    """Compare the groups, then look for a trend, with outliers set aside."""
    weights = 1.0 if frame.batch.weights is None else frame.batch.weights
    squares = weights * rows["residual"].to_numpy() ** 2
    free = 1 - rows["leverage"].to_numpy()
    scaled = squares / np.maximum(free, 1e-10)
    factors = analysis.problem.summary.variables.factors
    if (factor := analysis.model.groups or (factors[0] if len(factors) == 1 else None)) is not None:
        levels = analysis.problem.summary.levels[factor]
        groups = analysis.problem.summary.codes(frame, factor)
        df = np.bincount(groups, free - outlying)
        usable = np.flatnonzero(df >= 1)
        variances = np.bincount(groups, squares - scaled * outlying).clip(0)[usable] / df[usable]
        uneven = len(usable) > 1 and variances.max() > SPREAD_RATIO**2 * variances.min()
        if uneven and (p := _bartlett(variances, df[usable])) < VARIANCE_LEVEL:
            widest, tightest = (levels[usable[i]] for i in (variances.argmax(), variances.argmin()))
            return [
                f"Unequal variances: the residual SD is {variances.max() ** 0.5:.3g} in {widest} "
                f"and {variances.min() ** 0.5:.3g} in {tightest} (Bartlett p = {p:.2g}). "
                f"{_UNEQUAL_REMEDY}"
            ]
    fitted, scaled = rows["fitted"].to_numpy()[~outlying], scaled[~outlying]
    fitted, scaled = fitted - fitted.mean(), scaled / (scaled.mean() or 1)
    if fitted.std() <= 1e-9 * analysis.fit.sigma or not scaled.std():
        return []
    trend = float(fitted @ scaled / (len(fitted) * fitted.std()))  # per SD of the fitted values
    p = float(special.chdtrc(1, len(fitted) * (trend / scaled.std()) ** 2))
    if p >= VARIANCE_LEVEL or abs(trend) < 0.2:
        return []
    return [
        f"Unequal variances: the residuals spread {'more' if trend > 0 else 'less'} as the fitted "
        f"value rises (Breusch-Pagan p = {p:.2g}). {_UNEQUAL_REMEDY}"
    ]


def _bartlett(variances: Array, df: Array) -> float:
    total = df.sum()
    with np.errstate(divide="ignore"):
        statistic = total * np.log(df @ variances / total) - df @ np.log(variances)
    correction = 1 + ((1 / df).sum() - 1 / total) / (3 * (len(df) - 1))
    return float(special.chdtrc(len(df) - 1, statistic / correction))
