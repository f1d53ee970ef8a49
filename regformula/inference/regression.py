"""The regression that statsmodels solves: a model's own columns, over rows that stand for the data.

For a single line, the summary of any number of rows is these three, and OLS on them gives the same
estimates, covariance and residual sum of squares, once it is told that there are n - 2 df:

    constant   x - xbar  |  y
    √n         0         |  √n ybar
    0          √Sxx      |  Sxy / √Sxx
    0          0         |  √RSS

In general, each group has such rows for its own columns, and the shared columns have a triangle
once the groups' own columns are taken out of them. These blocks are orthogonal. So a question
about a few groups out of thousands is put to an OLS on those groups' columns and the shared ones,
and gets exactly the full fit's answer.

Such a fit has the wrong nobs, R² and residuals, so it is never handed to a user.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from statsmodels.regression.linear_model import OLS

from regformula.arrays import Array
from regformula.engine.rank import Reduced
from regformula.inference.functions import LinearFunctions
from regformula.threads import serial_blas

# t_test forms b'Vb, which loses the digits of the largest VIF. Past this, the basis is changed.
_LARGEST_VIF = 1e4
# Past this many residual SDs from zero, y is measured from its origin, as a timestamp must be.
_FARTHEST_Y = 1e4


class ErrorTerm(NamedTuple):
    """The sum of squares that estimates σ². It is zero where the fit is exact."""

    sum_sq: float
    df: int

    @property
    def variance(self) -> float:
        """The estimate of σ²."""
        return self.sum_sq / self.df


def power_of_two(sizes: Array) -> Array:
    """Give scales by which division is exact."""
    return np.asarray(np.ldexp(1.0, np.frexp(sizes)[1]))


class Regression:
    """A design's columns as statsmodels gets them: centred within groups, and scaled."""

    def __init__(self, reduced: Reduced) -> None:
        design, local = reduced.design, reduced.local
        count = len(design.local)
        lengths = np.einsum("gll->gl", local[:, :, :count])
        self._centres = local[:, 0, 1] / lengths[:, 0] if count == 2 else None
        self._coupling = local[:, :, count:-1] / lengths[:, :, None]
        self._local_scale = power_of_two(lengths)
        self.local_x = (lengths / self._local_scale).ravel()
        sigma = np.sqrt(reduced.rss / (design.summary.n - reduced.rank))
        self._y_origin = design.y_shift if abs(design.y_shift) > _FARTHEST_Y * sigma else 0.0
        local_y = local[:, :, -1].copy()
        local_y[:, :1] += lengths[:, :1] * (design.y_shift - self._y_origin)
        self.local_y = local_y.ravel()

        self._kept = reduced.kept if reduced.redundant else slice(None)
        triangle = reduced.pooled[:, reduced.kept]
        norms = np.linalg.norm(triangle, axis=0)
        self._shared_scale = power_of_two(norms)
        inflation = np.linalg.norm(reduced.inverse * norms[:, None], axis=1).max(initial=0) ** 2
        self._basis = reduced.inverse if inflation > _LARGEST_VIF else None
        self.shared_x = self._rebased(triangle)
        self.shared_y = reduced.pooled[:, -1]

    def express(self, functions: LinearFunctions) -> LinearFunctions:
        """Rewrite functions of the design's parameters as functions of this regression's."""
        groups, local = functions.groups, functions.local
        if self._centres is not None:
            local = local.copy()
            local[..., 1] -= self._centres[groups] * local[..., 0]
        shared = functions.shared
        if shared.shape[1]:
            coupled = replace(functions, local=local).local_times(self._coupling)
            shared = self._rebased((shared - coupled)[:, self._kept])
        scaled = local / self._local_scale[groups]
        return self.from_zero(LinearFunctions(groups, scaled, shared, functions.constant))

    def from_zero(self, expressed: LinearFunctions) -> LinearFunctions:
        """Add back the origin of y, where that was taken off."""
        if not self._y_origin:
            return expressed
        on_constants = expressed.local[..., 0] * self._local_scale[expressed.groups, 0]
        return expressed.plus(self._y_origin * on_constants.sum(axis=1))

    @serial_blas
    def fit(self, local_x: Array, local_y: Array, error: ErrorTerm, shared: bool = True) -> Any:
        """Fit OLS to some orthogonal local columns, given by their lengths, and the shared ones."""
        own, width = len(local_x), len(self.shared_x) * shared
        x = np.zeros((own + width + 1, own + width))
        x[range(own), range(own)] = local_x
        x[own:-1, own:] = self.shared_x[:width, :width]
        y = np.concatenate([local_y, self.shared_y[:width], [np.sqrt(error.sum_sq)]])
        if not x.size:  # y ~ 0: statsmodels needs a column, so it gets one that explains nothing
            x, y = np.eye(2, 1), np.append(0.0, y)
        model = OLS(y, x, hasconst=False)
        model.df_resid = error.df
        # Back substitution keeps the last digits. On many columns, the pseudo-inverse is quicker.
        return model.fit(method="qr" if x.shape[1] <= 32 else "pinv")

    def _rebased(self, weights: Array) -> Array:
        if self._basis is None:
            return np.asarray(weights / self._shared_scale)
        return np.asarray(weights @ self._basis)
