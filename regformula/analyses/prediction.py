"""The mean response, or a new reading, at new values of the predictors."""

from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from regformula.analyses.analysis import Analysis
from regformula.arrays import Array
from regformula.data.columns import cells_of
from regformula.errors import RegformulaError, listed, require_choice
from regformula.formula.evaluate import ModelFrame
from regformula.formula.terms import Expression, Name, calls, columns_of
from regformula.inference.residuals import predictions
from regformula.prepare.new_rows import read_new


def new_reading_variance(analysis: Analysis, weights: Array | None, remedy: str) -> Array:
    """Give the variance of new readings over σ², where the options define one."""
    if analysis.options.cov is not None:
        raise RegformulaError(
            f"With cov={analysis.options.cov!r} the variance of a new reading is not estimated. "
            'Use interval="confidence", or fit without cov=.'
        )
    if analysis.problem.weights is not None and weights is None:
        raise RegformulaError(
            "With weights= the variance of a new reading depends on its own weight. "
            f'{remedy}, or use interval="confidence".'
        )
    if weights is not None and weights.min() <= 0:
        raise RegformulaError("The weight of a new reading must be positive.")
    return np.ones(1) if weights is None else 1 / weights


def predict(analysis: Analysis, new: Any, interval: str) -> pd.DataFrame:
    """Tabulate predictions. A row with a missing predictor gives a row of NaN."""
    require_choice("interval", interval, ("confidence", "prediction"))
    problem, fit = analysis.problem, analysis.fit
    weights = problem.weights if interval == "prediction" else None
    frame, index = read_points(analysis, new, weights)
    estimate, std_error = predictions(fit, frame) if len(frame) else np.empty((2, 0))
    if (unknown := np.isnan(estimate)).any():
        raise RegformulaError(
            f"The mean in {frame.batch.rows.describe(int(unknown.argmax()))} cannot be estimated: "
            "the data have no such combination of levels."
        )
    estimate += frame.total(problem.offsets)
    if interval == "prediction" and len(frame):
        remedy = f"Add the column {weights!r} to the new rows"
        scatter = new_reading_variance(analysis, frame.batch.weights, remedy)
        std_error = np.hypot(std_error, fit.sigma * np.sqrt(scatter))
    margin = fit.critical(analysis.options.level) * std_error
    values = np.full((4, len(index)), np.nan)
    kept = slice(None) if frame.batch.kept is None else frame.batch.kept
    values[:, kept] = estimate, std_error, estimate - margin, estimate + margin
    table = pd.DataFrame(values.T, index, ["estimate", "std_error", "ci_low", "ci_high"])
    table.insert(2, "df", fit.error.df)
    if (outside := _outside(analysis, frame)) is not None:
        notes = np.full(len(index), "", dtype=object)
        notes[kept] = outside
        table["note"] = notes
    return table


def read_points(analysis: Analysis, new: Any, weights: str | None) -> tuple[ModelFrame, pd.Index]:
    """Read the points at which to predict: the complete ones, and the index of them all."""
    expressions = _predictors(analysis)
    return read_new(analysis.problem, expressions, _as_table(new, expressions), weights)


def _predictors(analysis: Analysis) -> list[Expression]:
    offsets = (factor.expression for factor in analysis.problem.offsets)
    return [*analysis.fit.design.variables.expressions[1:], *offsets]


def _as_table(new: Any, expressions: list[Expression]) -> Any:
    """Take bare numbers for the values of the one predictor."""
    new = new.item() if isinstance(new, np.ndarray) and not new.ndim else new
    listing = isinstance(new, list | tuple | range | np.ndarray | pd.Series)
    if not isinstance(new, Real) and not (listing and all(isinstance(v, Real) for v in new[:1])):
        return new
    if len(columns := columns_of(*expressions)) != 1:
        raise RegformulaError(
            f"Bare numbers need a model with one predictor. Name the values of {listed(columns)}, "
            "in a dict or a frame."
        )
    return {columns[0]: new}


def _outside(analysis: Analysis, frame: ModelFrame) -> Array | None:
    """Name, in each row, the numeric columns that lie outside the data, if there are any."""
    flagged = {}
    for name in columns_of(*(e for e in _predictors(analysis) if not calls(e, "C"))):
        if isinstance(values := frame.batch.columns[name], np.ndarray):
            flagged[name] = analysis.outside(Name(name), values, {})
    rows = np.flatnonzero(np.any(list(flagged.values()), axis=0))
    if not len(rows):
        return None
    kinds, patterns = cells_of([found[rows] * 1 for found in flagged.values()], [2] * len(flagged))
    words = [f"outside the data in {listed(compress(flagged, pattern))}" for pattern in patterns.T]
    notes = np.full(len(frame), "", dtype=object)
    notes[rows] = np.array(words, dtype=object)[kinds]
    return notes
