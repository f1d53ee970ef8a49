"""Fieller's quadratic: the values r for which u - r·v does not differ significantly from zero.

Limits for a ratio, Johnson-Neyman regions, calibration, shelf life and potency all come from it.
"""

from dataclasses import dataclass

import numpy as np

from regformula.arrays import Array
from regformula.engine.combinations import Combinations
from regformula.inference.contrasts import Estimator


@dataclass(frozen=True, eq=False)
class Roots:
    """The solutions of (u - r·v)² = t²·Var(u - r·v), which are NaN where there are none."""

    ratio: Array
    low: Array
    high: Array
    bounded: Array  # v differs from zero, so the values between the roots are the plausible ones
    margin: Array  # how far |u| is beyond its own limit: positive where u differs from zero
    numerator: Array

    def limits(self) -> tuple[Array, Array]:
        """Give confidence limits for u / v, infinite where they are unbounded."""
        open_ended = ~self.bounded & ~np.isnan(self.margin)
        return np.where(open_ended, -np.inf, self.low), np.where(open_ended, np.inf, self.high)


def fieller(
    estimator: Estimator,
    u: Combinations,
    v: Combinations,
    critical: float,
    constant: float = 0.0,
    variance: float = 0.0,
) -> Roots:
    """Solve the quadratic row by row. `constant` and `variance` are added to u and to Var(u)."""
    fit = estimator.fit
    white_u, white_v = fit.whiten(u), fit.whiten(v)
    top, bottom = fit.estimate(u) + constant, fit.estimate(v)
    uu = estimator.covariances(white_u, white_u) + variance
    uv = estimator.covariances(white_u, white_v)
    vv = estimator.covariances(white_v, white_v)
    t2 = critical**2
    a, b, c = bottom**2 - t2 * vv, top * bottom - t2 * uv, top**2 - t2 * uu
    # b² - ac, with the terms that cancel taken out.
    discriminant = t2 * (
        bottom**2 * uu - 2 * top * bottom * uv + top**2 * vv - t2 * (uu * vv - uv**2)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        far = b + np.copysign(np.sqrt(discriminant), b)
        roots = np.where(vv > 0, [far / a, c / far], np.nan)
        return Roots(
            top / bottom,
            roots.min(axis=0),
            roots.max(axis=0),
            a > 0,
            np.abs(top) - critical * np.sqrt(uu),
            top,
        )
