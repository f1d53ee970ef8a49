"""The rows that a plot shows: all of them, or a random sample and the extremes."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.nonparametric.smoothers_lowess import lowess

from regformula.analyses.analysis import Analysis
from regformula.analyses.cautions import LARGE_COOKS_DISTANCE
from regformula.analyses.diagnostics import batch_diagnostics
from regformula.analyses.lines import LineAnalysis
from regformula.arrays import Array
from regformula.formula.evaluate import ModelFrame
from regformula.formula.terms import Expression, Factor
from regformula.inference.linear_fit import LinearFit

_DRAWN = 10_000
_EXTREMES = 50
_NAMED = 5
_FEW_FITTED = 8


def drawn_points(analysis: Analysis, variables: Sequence[Expression] = ()) -> pd.DataFrame:
    """Give diagnostics, `quantile`, `name`, and some variables' values or codes as 0, 1, ...."""
    work = partial(_batch_points, analysis.fit, analysis.problem.offsets, variables)
    return analysis.problem.rows("A plot").tabulate(work)


def line_points(line: LineAnalysis) -> pd.DataFrame:
    """Give `x`, `group` and `y`. With nuisance terms, y is what it would be at their average."""
    found = drawn_points(line, [line.x.expression, *filter(None, [line.model.groups])])
    groups = found[1].to_numpy() if line.model.group else np.zeros(len(found), np.intp)
    heights = line.heights(found[0].to_numpy(), groups)
    line.require_estimable(heights, "The lines' heights")
    y = line.fit.estimate(heights) + found["residual"].to_numpy()
    return found.assign(x=found[0], group=groups, y=y)


def smoothed(x: Array, y: Array) -> Array:
    """Give the points of a lowess curve, as R draws through residuals."""
    spread = np.ptp(x) or 1.0
    _, firsts, cells = np.unique(((x - x.min()) / spread).round(9), True, True)
    if len(firsts) <= _FEW_FITTED:  # the fitted values of a factor: join their mean residuals
        return np.array([x[firsts], np.bincount(cells, y) / np.bincount(cells)])
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(lowess(y, x, it=3 * (len(x) <= 2000), delta=spread / 100)).T


def cooks_contour(fit: LinearFit, leverage: Array, distance: float) -> Array:
    """Give the studentised residual that has this Cook's distance at each leverage."""
    internal = distance * fit.rank * (1 - leverage) / leverage
    rest = np.where(internal < fit.df_resid, fit.df_resid - internal, np.nan)
    return np.asarray(np.sqrt(internal * (fit.df_resid - 1) / rest))


def _batch_points(
    fit: LinearFit, offsets: Sequence[Factor], variables: Sequence[Expression], frame: ModelFrame
) -> pd.DataFrame:
    table, summary = batch_diagnostics(fit, offsets, frame), fit.design.summary
    rows: Array = np.arange(len(table))
    if fit.n > _DRAWN:
        share, random = len(table) / fit.n, np.random.default_rng(0)
        rows = random.choice(len(table), int(_DRAWN * share), replace=False, shuffle=False)
        count = int(np.ceil(_EXTREMES * share))
        for sizes in np.abs(table[["residual", "leverage"]].to_numpy().T):
            rows = np.union1d(rows, np.argpartition(sizes, -count)[-count:])
    ordered = np.sort(table["studentized"].dropna())
    table = table.iloc[rows].copy()
    ranks = np.minimum(np.searchsorted(ordered, table["studentized"]), len(ordered) - 1)
    table["quantile"] = special.ndtri((ranks + 0.5) / max(len(ordered), 1))
    unusual = (table["studentized"].abs() > 3) | (table["cooks_distance"] > LARGE_COOKS_DISTANCE)
    names = np.full(len(rows), "", dtype=object)
    for i in np.flatnonzero(unusual) if unusual.sum() <= _NAMED else ():
        names[i] = frame.batch.rows.label(rows[i])
    table["name"] = names
    for position, variable in enumerate(variables):
        if variable in summary.levels:
            table[position] = summary.codes(frame, variable)[rows]
        else:
            table[position] = frame.numbers(variable)[rows].astype(float)
    return table
