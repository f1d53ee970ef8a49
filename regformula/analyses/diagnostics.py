"""Residuals and influence row by row."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from regformula.analyses.analysis import Analysis
from regformula.formula.evaluate import ModelFrame
from regformula.formula.terms import Factor
from regformula.inference.linear_fit import LinearFit
from regformula.inference.residuals import FULL_LEVERAGE, residuals


def diagnostics(analysis: Analysis) -> pd.DataFrame:
    """Tabulate every observation."""
    sample = analysis.problem.all_rows("diagnostics()")
    return sample.tabulate(partial(batch_diagnostics, analysis.fit, analysis.problem.offsets))


def batch_diagnostics(fit: LinearFit, offsets: Sequence[Factor], frame: ModelFrame) -> pd.DataFrame:
    """Tabulate the observations of one batch."""
    values = np.empty((5, len(frame)))
    for chunk in residuals(fit, frame):
        free = np.where(chunk.leverage > FULL_LEVERAGE, np.nan, 1 - chunk.leverage)
        with np.errstate(divide="ignore", invalid="ignore"):
            removed = chunk.weights * chunk.residual**2 / free  # what RSS loses without the row
            rest = np.where(removed < (1 - 1e-12) * fit.rss, fit.rss - removed, 0)
            studentized = np.sign(chunk.residual) * np.sqrt(removed / (rest / (fit.df_resid - 1)))
            cook = removed * chunk.leverage / free / fit.rank / (fit.rss / fit.df_resid)
        values[:, chunk.place] = chunk.fitted, chunk.residual, studentized, chunk.leverage, cook
    values[0] += frame.total(offsets)
    columns = ["fitted", "residual", "studentized", "leverage", "cooks_distance"]
    return pd.DataFrame(values.T, frame.batch.rows.index, columns, copy=False)


def residual_quartiles(analysis: Analysis) -> list[float]:
    """Give the range and quartiles of the weighted residuals, where the rows are at hand."""
    frame = analysis.problem.sample and analysis.problem.sample.whole
    if not frame:
        return []
    weights = 1 if frame.batch.weights is None else frame.batch.weights
    scaled = diagnostics(analysis)["residual"].to_numpy() * np.sqrt(weights)
    return list(np.quantile(scaled, [0, 0.25, 0.5, 0.75, 1]))
