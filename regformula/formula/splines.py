"""Spline bases. Each function takes all the values, and gives the basis as a function of x."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any, TypeAlias

import numpy as np
import patsy
from scipy.interpolate import BSpline

from regformula import limits
from regformula.arrays import Array
from regformula.errors import RegformulaError
from regformula.formula.signatures import Numbers

Basis: TypeAlias = Callable[..., Any]


def bs(
    x: Array,
    df: int | None = None,
    knots: Numbers = None,
    degree: int = 3,
    intercept: bool = False,
    boundary_knots: Numbers = None,
    *,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> Basis:
    """Learn R's B-splines. The last three arguments are patsy's names for R's."""
    if degree < 0:
        raise ValueError("degree= cannot be negative.")
    if boundary_knots is None:
        boundary_knots = (
            x.min() if lower_bound is None else lower_bound,
            x.max() if upper_bound is None else upper_bound,
        )
    elif (lower_bound, upper_bound) != (None, None):
        raise ValueError("give Boundary.knots= or the bounds, not both.")
    intercept = intercept or include_intercept
    basis: Basis = _b_splines(x, df, knots, degree, intercept, boundary_knots, degree + intercept)
    return basis


def ns(
    x: Array,
    df: int | None = None,
    knots: Numbers = None,
    intercept: bool = False,
    boundary_knots: Numbers = None,
) -> Basis:
    """Learn R's natural splines: the cubic B-splines with no curvature at either boundary."""
    ends = (x.min(), x.max()) if boundary_knots is None else boundary_knots
    cubics = _b_splines(x, df, knots, 3, intercept, ends, 1 + intercept)
    curvature = cubics(cubics.t[[0, -1]], nu=2)
    straight = np.linalg.qr(curvature.T + 0.0, "complete").Q[:, 2:]
    return partial(_straight_outside, BSpline(cubics.t, cubics.c @ straight, 3))


def _straight_outside(spline: Any, x: Array) -> Any:
    inside = np.clip(x, spline.t[0], spline.t[-1])
    return spline(inside) + (x - inside)[:, None] * spline(inside, nu=1)


def _b_splines(
    x: Array, df: int | None, knots: Any, degree: int, intercept: bool, ends: Any, least_df: int
) -> BSpline:
    """Place the knots, at quantiles if none are given. With no knots there are `least_df` df."""
    if np.shape(ends) != (2,) or ends[0] == ends[1] or not np.isfinite(ends).all():
        raise ValueError("it needs two different boundary knots.")
    low, high = sorted(ends)
    count = np.size(knots) if knots is not None else 0 if df is None else df - least_df
    _require_width(count + least_df)
    if count < 0:
        raise ValueError(f"df= must be at least {least_df}.")
    if df not in (None, count + least_df):
        raise ValueError(f"these knots give df={count + least_df}, not {df}.")
    if knots is None:
        knots = np.quantile(x[(low <= x) & (x <= high)], np.linspace(0, 1, count + 2)[1:-1])
    inner = np.sort(np.ravel(knots))
    if not ((low < inner) & (inner < high)).all():
        raise ValueError(
            f"the knots must lie between the boundaries, {low:g} and {high:g}. "
            "Give other knots=, or a smaller df=."
        )
    padded = np.r_[[low] * (degree + 1), inner, [high] * (degree + 1)]
    return BSpline(padded, np.eye(count + degree + 1)[:, not intercept :], degree)


def _cubic(name: str) -> Callable[..., Basis]:
    def learn(
        x: Array,
        df: int | None = None,
        knots: Numbers = None,
        lower_bound: Numbers = None,
        upper_bound: Numbers = None,
        constraints: Any = None,
    ) -> Basis:
        _require_width(max(df or 0, np.size(knots or ())))
        bounds = {"lower_bound": lower_bound, "upper_bound": upper_bound}
        return _from_patsy(name, x, df=df, knots=knots, constraints=constraints, **bounds)

    return learn


def te(first: Array, *others: Array, constraints: Any = None) -> Basis:
    """Learn patsy's tensor product of several bases."""
    _require_width(prod(np.size(basis[0]) for basis in (first, *others)))
    return _from_patsy("te", first, *others, constraints=constraints)


def _from_patsy(name: str, *values: Array, **options: Any) -> Basis:
    spline = getattr(patsy, name).__patsy_stateful_transform__()
    spline.memorize_chunk(*values, **options)
    spline.memorize_finish()
    return partial(_by_patsy, name, dict(vars(spline)))  # patsy's own objects cannot be pickled


def _by_patsy(name: str, state: dict[str, Any], *values: Array) -> Any:
    spline = getattr(patsy, name).__patsy_stateful_transform__()
    vars(spline).update(state)
    return spline.transform(*values)


def _require_width(columns: int) -> None:
    if columns > limits.SPLINE_COLUMNS:
        raise RegformulaError(f"A spline may have at most {limits.SPLINE_COLUMNS} columns.")


BASES: dict[str, Callable[..., Basis]] = {
    "bs": bs, "ns": ns, "cr": _cubic("cr"), "cc": _cubic("cc"), "te": te,
}  # fmt: skip
