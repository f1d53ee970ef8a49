"""What is worked out row by row: predictions, residuals, leverages and robust covariances."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from math import prod
from typing import NamedTuple

import numpy as np

from regformula.arrays import Array, slices
from regformula.engine.sample import Sample
from regformula.engine.summary import Rows
from regformula.errors import RegformulaError
from regformula.formula.evaluate import ModelFrame
from regformula.inference.functions import LinearFunctions
from regformula.inference.linear_fit import LinearFit
from regformula.threads import serial_blas

# Closer to 1 than this, a leverage is 1: the model passes through the row whatever its value.
FULL_LEVERAGE = 1 - 1e-10
LEVERAGE_POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}
# From this many shared columns for each numeric one, it pays to work cell by cell.
_WIDE = 8


class Residuals(NamedTuple):
    """A chunk of a batch, as a model sees it."""

    place: slice
    rows: Rows
    weights: Array
    fitted: Array
    residual: Array
    leverage: Array


def residuals(fit: LinearFit, frame: ModelFrame) -> Iterator[Residuals]:
    """Go through a batch of the rows that were fitted."""
    fit, design, weights = fit.using(fit.residual_error), fit.design, frame.batch.weights
    evaluate, origin = _evaluator(fit, len(frame)), design.summary.origin[-1]
    for place, rows in design.summary.observations(frame, design.variables, True, design.width):
        fitted, variance = evaluate(rows)
        weight = np.ones(len(rows)) if weights is None else weights[place]
        residual = np.zeros(len(rows)) if not fit.rss else rows.values[-1] - fitted
        yield Residuals(place, rows, weight, fitted + origin, residual, weight * variance)


@serial_blas
def predictions(fit: LinearFit, frame: ModelFrame) -> tuple[Array, Array]:
    """Give the mean in each new row, or NaN where it is not estimable, and its standard error."""
    design, evaluate = fit.design, _evaluator(fit, len(frame))
    means, variances = np.empty((2, len(frame)))
    for place, rows in design.summary.observations(frame, design.variables, False, design.width):
        means[place], variances[place] = evaluate(rows)
        if fit.reduced.redundant:
            means[place][~fit.estimable(LinearFunctions.of_rows(design, rows))] = np.nan
    return means + design.summary.origin[-1], np.sqrt(variances.clip(0)) * fit.sigma


def _evaluator(fit: LinearFit, rows: int) -> Callable[[Rows], tuple[Array, Array]]:
    cells = _Cells(fit)
    return cells.evaluate if cells.pays(rows) else partial(_evaluate, fit)


def _means(fit: LinearFit, rows: Rows) -> LinearFunctions:
    """Give each row's mean over the regression's parameters, measured from the origin of y."""
    means = fit.regression.express(LinearFunctions.of_rows(fit.design, rows))
    return means.plus(-fit.design.summary.origin[-1] * rows.values[0])


def _evaluate(fit: LinearFit, rows: Rows) -> tuple[Array, Array]:
    means = _means(fit, rows)
    return fit.evaluate(means), fit.inner(means, means)


class _Cells:
    """Within a cell, a mean is linear in the few numeric columns, however many levels there are."""

    def __init__(self, fit: LinearFit) -> None:
        design = fit.design
        self._fit = fit
        self._columns = np.unique([0, *design.local, *design.sources])
        self._sizes = {f: len(design.summary.levels[f]) for f in design.variables.factors}

    def pays(self, rows: int) -> bool:
        """Whether the design is wide, and has far fewer cells than rows."""
        columns = len(self._columns)
        wide = self._fit.design.width >= _WIDE * columns
        return wide and 2 * columns**2 * prod(self._sizes.values()) < rows

    def evaluate(self, rows: Rows) -> tuple[Array, Array]:
        """Give each row's mean, and its variance over σ²."""
        cell = np.ravel_multi_index([rows.codes[f] for f in self._sizes], [*self._sizes.values()])
        (slopes, covariances), values = self._tables, rows.values[self._columns]
        variances = np.einsum("nij,in,jn->n", covariances[cell], values, values)
        return np.einsum("nj,jn->n", slopes[cell], values), variances

    @cached_property
    def _tables(self) -> tuple[Array, Array]:
        """For each cell, the mean's slope on each column, and the covariance of those slopes."""
        fit, count, width = self._fit, prod(self._sizes.values()), len(self._columns)
        units = np.eye(len(fit.design.summary.origin))[:, self._columns]
        slopes, covariances = np.empty((count, width)), np.empty((count, width, width))
        for chunk in slices(count, 4096 // width + 1):
            cells = np.arange(count)[chunk]
            codes = np.unravel_index(cells.repeat(width), [*self._sizes.values()])
            rows = Rows(np.tile(units, len(cells)), dict(zip(self._sizes, codes, strict=True)))
            means = _means(fit, rows)
            slopes[chunk] = fit.evaluate(means).reshape(-1, width)
            for j in range(width):
                own = means[(np.arange(len(cells)) * width + j).repeat(width)]
                covariances[chunk, j] = fit.inner(means, own).reshape(-1, width)
        return slopes, covariances


def robust_covariance(fit: LinearFit, sample: Sample, kind: str) -> Array:
    """Give the sandwich covariance, HC0 to HC3, of the regression's parameters, divided by σ²."""
    fit.require_few_parameters(f"cov={kind!r}")
    meat: Array = sample.fold(partial(_meat, fit, kind), lambda parts: np.sum(parts, axis=0))
    return fit.solve(fit.solve(meat).T) * (fit.n / fit.df_resid if kind == "HC1" else 1)


def _meat(fit: LinearFit, kind: str, frame: ModelFrame) -> Array:
    meat, size, power = np.zeros((fit.rank, fit.rank)), fit.design.size, LEVERAGE_POWERS[kind]
    for chunk in residuals(fit, frame):
        if power and chunk.leverage.max() > FULL_LEVERAGE:
            row = frame.batch.rows.describe(chunk.place.start + int(chunk.leverage.argmax()))
            raise RegformulaError(
                f"cov={kind!r} is undefined, because the model passes exactly through {row} "
                "whatever its value (its leverage is 1). Add rows to its group, or leave it out."
            )
        scaled = chunk.weights * chunk.residual / (fit.sigma or 1)
        x = _means(fit, chunk.rows)
        meat += x.gram(size, x, size, scaled**2 / (1 - chunk.leverage) ** power)
    return meat
