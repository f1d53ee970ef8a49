"""Fitted values, residuals and leverages, which take a second look at the rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from regformula.arrays import Array, slices
from regformula.engine.combinations import Combinations
from regformula.engine.fit import Fit
from regformula.engine.summary import Rows
from regformula.formula.evaluate import Scope

# Closer to 1 than this, a leverage is 1: the model passes through the row whatever its value.
FULL_LEVERAGE = 1 - 1e-10
# From this many shared columns for each numeric one, it pays to work cell by cell.
WIDE = 8


@dataclass(frozen=True, eq=False)
class Residuals:
    """A chunk of a batch, as a model sees it."""

    rows: slice
    means: "Means"
    weights: Array
    fitted: Array
    residual: Array
    leverage: Array


def residuals(fit: Fit, scope: Scope) -> Iterator[Residuals]:
    """Go through a batch of the rows that were fitted."""
    design, weights = fit.design, scope.batch.weights
    cells = _Cells(fit)
    by_cell = cells.pays(len(scope))
    for chunk, rows in design.summary.observations(scope, design.needs, response=True):
        means = Means(fit, rows)
        fitted, variance = cells.evaluate(rows) if by_cell else means.evaluate()
        y = rows.values[-1] + (design.summary.origin[-1] - design.y_shift)
        weight = np.ones(len(y)) if weights is None else weights[chunk]
        residual = np.zeros(len(y)) if fit.exact else y - fitted
        yield Residuals(chunk, means, weight, fitted + design.y_shift, residual, weight * variance)


class Means:
    """The mean of each of some rows, as a combination of the parameters."""

    def __init__(self, fit: Fit, rows: Rows) -> None:
        self._fit = fit
        self._rows = rows

    @cached_property
    def combinations(self) -> Combinations:
        """Each mean, over the parameters."""
        return self._fit.design.combinations(self._rows)[0]

    @cached_property
    def whitened(self) -> Combinations:
        """Each mean, over the effects."""
        return self._fit.whiten(self.combinations)

    def evaluate(self) -> tuple[Array, Array]:
        """Give each mean, less y's shift, and its variance over σ²."""
        return self._fit.shifted_estimate(self.combinations), self.whitened.inner(self.whitened)


class _Cells:
    """Within a cell, a mean is linear in the few numeric columns, however many levels there are."""

    def __init__(self, fit: Fit) -> None:
        design = fit.design
        self._fit = fit
        self._columns = np.unique([0, *design.local, *design.sources])
        self._sizes = {f: len(design.summary.levels[f]) for f in design.needs.factors}

    def pays(self, rows: int) -> bool:
        """Whether the design is wide, and has far fewer cells than rows."""
        columns = len(self._columns)
        wide = self._fit.design.width >= WIDE * columns
        return wide and 2 * columns * prod(self._sizes.values()) < rows

    def evaluate(self, rows: Rows) -> tuple[Array, Array]:
        """Give what `Means.evaluate` would."""
        cell = np.ravel_multi_index([rows.codes[f] for f in self._sizes], [*self._sizes.values()])
        slopes, roots = self._tables
        values = rows.values[self._columns]
        spread = np.einsum("nij,jn->in", roots[cell], values)
        return np.einsum("nj,jn->n", slopes[cell], values), np.einsum("in,in->n", spread, spread)

    @cached_property
    def _tables(self) -> tuple[Array, Array]:
        """For each cell, the mean's slope on each column, and the root of their covariance."""
        count, width = prod(self._sizes.values()), len(self._columns)
        units = np.eye(len(self._fit.design.summary.origin))[:, self._columns]
        slopes, roots = np.empty((count, width)), np.empty((count, width, width))
        for chunk in slices(count, 4096 // width + 1):
            cells = np.arange(count)[chunk]
            codes = np.unravel_index(cells.repeat(width), [*self._sizes.values()])
            rows = Rows(np.tile(units, len(cells)), dict(zip(self._sizes, codes, strict=True)))
            means = Means(self._fit, rows)
            slopes[chunk] = self._fit.shifted_estimate(means.combinations).reshape(-1, width)
            whitened = np.hstack([means.whitened.local[:, 0], means.whitened.shared])
            roots[chunk] = np.linalg.qr(whitened.reshape(len(cells), width, -1).mT, "r")
        return slopes, roots
