"""The distribution of the largest |t| in a family of comparisons: Tukey's and Dunnett's.

Both are found as the "inflation" P(max |T| > t) / P(|T| > t), which is smooth and lies between 1
and the number of comparisons, so that tiny p-values keep their digits. It is tabulated once for
normal statistics, then averaged over the distribution of s for all the t values together.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import optimize, special, stats
from scipy.interpolate import CubicSpline

from regformula.arrays import Array

_FARTHEST = 30.0  # the inflation no longer changes past this many standard errors
_INTERPOLATE_ABOVE = 800


class LargestT:
    """The largest of several |t| statistics that share one estimate of σ."""

    def __init__(
        self, log_inflation: Callable[[Array], Array], comparisons: int, df: float
    ) -> None:
        self._log_inflation = log_inflation
        self._comparisons = comparisons
        self._df = df
        width = (2 * df) ** -0.5  # of log s
        self._steps = np.arange(-30 / df - 9 * width, min(10 * width, 3), min(width / 2, 0.04))

    def sf(self, t: Array) -> Array:
        """Give the chance that the largest |t| exceeds each value."""
        size = np.minimum(np.abs(np.nan_to_num(t)), 1e100)
        if len(size) > _INTERPOLATE_ABOVE:
            near = np.linspace(0, np.arcsinh(_FARTHEST), _INTERPOLATE_ABOVE)
            grid = np.append(near, np.geomspace(near[-1], 250, 200)[1:])
            inflation = CubicSpline(grid, self._averaged(np.sinh(grid)))(np.arcsinh(size))
        else:
            inflation = self._averaged(size)
        return np.asarray(
            np.minimum(2 * special.stdtr(self._df, -np.abs(t)) * np.exp(inflation), 1)
        )

    def critical(self, level: float) -> float:
        """Give the value that the largest |t| stays below with this probability."""
        tail = 1 - level
        single, bonferroni = -special.stdtrit(
            self._df, np.array([tail, tail / self._comparisons]) / 2
        )
        return float(
            optimize.brentq(
                lambda t: self.sf(np.array([t]))[0] - tail, 0.99 * single, 1.01 * bonferroni
            )
        )

    def _averaged(self, t: Array) -> Array:
        """Average the inflation over s, given that one |t| exceeds t, by the trapezoid rule."""
        df = self._df
        log_s = -0.5 * np.log1p(t[:, None] ** 2 / df) + self._steps
        z = t[:, None] * np.exp(log_s)
        log_density = df * (log_s - np.expm1(2 * log_s) / 2) + special.log_ndtr(-z)
        density = np.exp(log_density - log_density.max(axis=1, keepdims=True))
        inflated = density * np.exp(self._log_inflation(np.minimum(z, _FARTHEST)))
        return np.asarray(np.log(inflated.sum(axis=1) / density.sum(axis=1)))


def tukey(groups: int, df: float) -> LargestT:
    """Give the distribution for all pairs of groups: the studentised range over √2."""
    return LargestT(_range_inflation(groups), groups * (groups - 1) // 2, df)


@lru_cache(maxsize=16)
def _range_inflation(groups: int) -> Callable[[Array], Array]:
    z = np.concatenate([np.arange(0, 8, 0.04), np.arange(8, _FARTHEST + 0.1, 0.25)])
    width, step = z[:, None] * np.sqrt(2), 0.1
    top = width / 2 + np.arange(-9, 9, step)  # the largest of the groups
    log_below = special.log_ndtr(top)
    too_low = np.minimum(np.exp(special.log_ndtr(top - width) - log_below), 1 - 1e-16)
    some_too_low = -np.expm1((groups - 1) * np.log1p(-too_low))
    density = groups * np.exp((groups - 1) * log_below - top**2 / 2) / np.sqrt(2 * np.pi)
    tail = (density * some_too_low).sum(axis=1) * step
    spline: Callable[[Array], Array] = CubicSpline(z, np.log(tail / (2 * special.ndtr(-z))))
    return spline


def dunnett(covariance: Array, df: float) -> LargestT:
    """Give the distribution for comparisons with any correlation, such as with one reference.

    Of the events |Z_i| > z, P(any) = Σ P(each) · E[1 / number that occur], when one event, chosen
    at random, is forced to occur. That mean is taken over a fixed Sobol sequence.
    """
    count = len(covariance)
    deviations = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(deviations, deviations)
    variances, axes = np.linalg.eigh(correlation)
    exponent = int(np.clip(19 - np.log2(count), 13, 16))
    points = stats.qmc.Sobol(count + 2, seed=0).random_base2(exponent).clip(1e-12, 1 - 1e-12)
    forced = (points[:, 0] * count).astype(np.intp)
    free = special.ndtri(points[:, 2:]) @ (axes * np.sqrt(variances.clip(0)))[:, ::-1].T
    pull = correlation[forced]
    free -= pull * free[np.arange(len(free)), forced][:, None]
    grid = np.concatenate(
        [[0, 0.1], np.arange(0.2, 5, 0.2), [5, 5.5, 6, 7, 8, 10, 12, 15, 20, 25, _FARTHEST]]
    )
    inflation = []
    for z in grid:
        beyond = -special.ndtri(points[:, 1:2] * special.ndtr(-z))
        occurring = np.count_nonzero(np.abs(free + pull * beyond) > z, axis=1)
        inflation.append(count * np.mean(1 / np.maximum(occurring, 1)))
    return LargestT(CubicSpline(grid, np.log(inflation)), count, df)
