"""The small statsmodels fits that stand for a fit on all the rows.

On orthonormal columns, least squares sees only the effects Q'y and the length of the residual. An
OLS on those few numbers, given the true residual degrees of freedom, has the same t_test and
two-model anova_lm as one on the rows. Its R², nobs and residuals mean nothing, so it never leaves
this layer.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from statsmodels.regression.linear_model import OLS

from regformula.arrays import Array


@dataclass(frozen=True)
class ErrorTerm:
    """The sum of squares that estimates σ². It is zero where the fit is exact."""

    sum_sq: float
    df: int

    @property
    def variance(self) -> float:
        """The estimate of σ²."""
        return self.sum_sq / self.df

    @cached_property
    def ols(self) -> Any:
        """A statsmodels fit that has this error, which is all that anova_lm reads."""
        return small_ols(np.zeros(1), self)


def small_ols(effects: Array, error: ErrorTerm) -> Any:
    """Fit statsmodels' OLS to some effects and an error term."""
    size = len(effects)
    model = OLS(np.append(effects, np.sqrt(error.sum_sq)), np.eye(size + 1, size), hasconst=False)
    model.df_resid = error.df
    return model.fit()
