"""Fieller's quadratic: the values r for which u - r·v does not differ significantly from zero.

Limits for a ratio, Johnson-Neyman regions, calibration, shelf life and potency all come from it.
"""

from dataclasses import dataclass

import numpy as np

from regformula.arrays import Array
from regformula.inference.functions import LinearFunctions
from regformula.inference.linear_fit import LinearFit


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
    fit: LinearFit, u: LinearFunctions, v: LinearFunctions, critical: float, scatter: float = 0.0
) -> Roots:
    """Solve the quadratic row by row. `scatter` is a further variance of u, divided by σ²."""
    top, bottom = fit.estimate(u), fit.estimate(v)
    u, v = fit.regression.express(u), fit.regression.express(v)
    with np.errstate(divide="ignore", invalid="ignore"):
        # In units of their standard errors, so that no power of them can overflow.
        size_u, size_v = np.sqrt(fit.inner(u, u) + scatter), np.sqrt(fit.inner(v, v))
        p, q = top / (size_u * fit.sigma), bottom / (size_v * fit.sigma)
        correlation, t2 = fit.inner(u, v) / size_u / size_v, critical**2
        a, b, c = q**2 - t2, p * q - t2 * correlation, p**2 - t2
        # b² - ac, with the terms that cancel taken out.
        discriminant = t2 * (p**2 + q**2 - 2 * p * q * correlation - t2 * (1 - correlation**2))
        far = b + np.copysign(np.sqrt(discriminant), b)
        roots = np.array([far / a, c / far]) * (size_u / size_v)
        margin = np.abs(p) - critical
        return Roots(top / bottom, roots.min(axis=0), roots.max(axis=0), a > 0, margin, top)
