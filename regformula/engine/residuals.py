"""Fitted values, residuals and leverages, which take a second look at the rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regformula.arrays import Array
from regformula.engine.combinations import Combinations
from regformula.engine.fit import Fit
from regformula.formula.evaluate import Scope

# Closer to 1 than this, a leverage is 1: the model passes through the row whatever its value.
FULL_LEVERAGE = 1 - 1e-10


@dataclass(frozen=True, eq=False)
class Residuals:
    """A chunk of a batch, as a model sees it."""

    rows: slice
    basis: Combinations  # each row's mean, whitened
    weights: Array
    fitted: Array
    residual: Array
    leverage: Array


def residuals(fit: Fit, scope: Scope) -> Iterator[Residuals]:
    """Go through a batch of the rows that were fitted."""
    design, weights = fit.design, scope.batch.weights
    for chunk, rows in design.summary.observations(scope, design.needs, response=True):
        means, y = design.combinations(rows)
        basis = fit.whiten(means)
        fitted = fit.shifted_estimate(means)
        weight = np.ones(len(y)) if weights is None else weights[chunk]
        residual = np.zeros(len(y)) if fit.exact else y - fitted
        yield Residuals(
            chunk, basis, weight, fitted + design.y_shift, residual, weight * basis.inner(basis)
        )
