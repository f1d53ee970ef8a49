"""Heteroscedasticity-consistent covariances, HC0 to HC3, of a fit's effects."""

from functools import partial

import numpy as np

from regformula import limits
from regformula.arrays import Array
from regformula.engine.fit import Fit
from regformula.engine.residuals import FULL_LEVERAGE, residuals
from regformula.engine.sample import Sample
from regformula.errors import RegformulaError
from regformula.formula.evaluate import Scope

_LEVERAGE_POWER = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}
KINDS = tuple(_LEVERAGE_POWER)


def robust_covariance(fit: Fit, sample: Sample, kind: str) -> Array:
    """Sum each row's squared residual times its outer product. On Q, the bread is the identity."""
    if fit.rank > limits.DESIGN_WIDTH:
        raise RegformulaError(
            f"cov={kind!r} is limited to {limits.DESIGN_WIDTH:,} parameters, and this model has "
            f"{fit.rank:,}."
        )
    meat: Array = sample.fold(partial(_meat, fit, kind), lambda parts: np.sum(parts, axis=0))
    return meat * (fit.n / fit.df_resid if kind == "HC1" else 1)


def _meat(fit: Fit, kind: str, scope: Scope) -> Array:
    meat, size, power = np.zeros((fit.rank, fit.rank)), fit.design.size, _LEVERAGE_POWER[kind]
    for chunk in residuals(fit, scope):
        if power and chunk.leverage.max() > FULL_LEVERAGE:
            row = scope.batch.rows.describe(chunk.rows.start + int(chunk.leverage.argmax()))
            raise RegformulaError(
                f"cov={kind!r} is undefined, because the model passes exactly through {row} "
                "whatever its value (its leverage is 1). Add rows to its group, or leave it out."
            )
        scale = (chunk.weights * chunk.residual) ** 2 / (1 - chunk.leverage) ** power
        basis = chunk.means.whitened
        meat += basis.gram(size, basis, size, scale)
    return meat
