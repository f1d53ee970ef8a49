"""Transforms that learn from all the rows that are kept: centring, polynomials and splines."""

from collections.abc import Callable, Sequence
from math import fsum
from typing import Any, Protocol, TypeVar

import numpy as np
import patsy
from numpy.polynomial.legendre import legvander
from scipy.linalg import solve_triangular

from regformula import limits
from regformula.arrays import Array
from regformula.data.columns import Labels, positions
from regformula.data.spread import Spread
from regformula.errors import RegformulaError, unknown
from regformula.formula.terms import CENTRED, RESTORED, SPLINES, Call, Constant

T = TypeVar("T")

_OPTIONS: dict[str, dict[str, Any]] = {
    "standardize": {"center": True, "rescale": True, "ddof": 0},
    "poly": {"degree": 1, "raw": False},
}


class Survey(Protocol):
    """One pass over the rows, in which `work` gets the values of a transform's arguments."""

    def __call__(self, work: Callable[..., T], merge: Callable[[Sequence[T]], T]) -> T:
        """Run the pass."""


def learn(call: Call, survey: Survey) -> Any:
    """Work out what a transform needs to know about the rows, as plain data."""
    if call.function in SPLINES:
        return survey(lambda *args: _learn_spline(call, args), _refuse_merge)
    if call.function in (CENTRED, RESTORED):
        if call.keywords:
            return dict(call.keywords[0][1])
        by_group = survey(Spread.of, Spread.merge)
        return dict(zip(by_group.levels, by_group.means, strict=True))
    options = _options(call)
    spread = survey(lambda x, *_: Spread.of(x), Spread.merge)
    mean, low, high, n = spread.mean, spread.low[0], spread.high[0], spread.count[0]
    if call.function == "poly":
        return _learn_poly(survey, low, high, **options)
    if call.function in ("center", "mean", "min", "max"):
        return {"min": low, "max": high}.get(call.function, mean)
    squares = survey(lambda x, *_: float(((x - mean) ** 2).sum()), fsum)
    deviation = np.sqrt(squares / (n - options.get("ddof", call.function == "sd")))
    if call.function != "standardize":
        return deviation
    return (mean if options["center"] else 0.0, deviation if options["rescale"] else 1.0)


def apply(call: Call, state: Any, args: Sequence[Any]) -> Any:
    """Transform rows with what was learnt."""
    x = args[0]
    if call.function in SPLINES:
        spline = _new_spline(call)
        vars(spline).update(state)
        return spline.transform(*args, **dict(call.keywords))
    if call.function == CENTRED:
        return x - _by_group(state, args[1])
    if call.function == RESTORED:
        return x + _by_group(state, args[1])
    if call.function == "center":
        return x - state
    if call.function == "standardize":
        return (x - state[0]) / state[1]
    if call.function == "poly":
        low, high, degree, factor = state
        if factor is None:
            return x[:, None] ** np.arange(1, degree + 1)
        return solve_triangular(factor, _legendre(x, low, high, degree).T, trans="T")[1:].T
    return np.float64(state)


def _options(call: Call) -> dict[str, Any]:
    defaults = _OPTIONS.get(call.function, {})
    given = [arg.value for arg in call.args[1:] if isinstance(arg, Constant)]
    options = dict(zip(defaults, given, strict=False)) | dict(call.keywords)
    if len(call.args) - 1 + len(call.keywords) > len(options) or set(options) - set(defaults):
        takes = "".join(f", {name}={value}" for name, value in defaults.items())
        raise RegformulaError(f"The arguments must be as in {call.function}(x{takes}).")
    return defaults | options


def _by_group(offsets: dict[Any, float], groups: Labels) -> Array:
    places = positions(groups.levels, list(offsets))[groups.codes]
    if (places < 0).any():
        raise unknown("group", groups.decode()[np.argmin(places)], offsets)
    return np.array(list(offsets.values()))[places]


def _legendre(x: Array, low: float, high: float, degree: int) -> Array:
    return np.asarray(legvander(((x - low) - (high - x)) / ((high - low) or 1.0), degree))


def _learn_poly(survey: Survey, low: float, high: float, degree: Any, raw: bool) -> Any:
    """Learn R's orthonormal polynomials, by a QR factorisation of a well-conditioned basis."""
    if degree not in range(1, limits.POLYNOMIAL_DEGREE + 1):
        raise RegformulaError(
            f"The degree must be a whole number from 1 to the limit of {limits.POLYNOMIAL_DEGREE}."
        )
    degree = int(degree)
    if raw:
        return low, high, degree, None
    factor = survey(
        lambda x, *_: np.linalg.qr(_legendre(x, low, high, degree), "r"),
        lambda parts: np.linalg.qr(np.vstack(parts), "r"),
    )
    diagonal = np.diag(factor)
    if len(diagonal) <= degree or np.abs(diagonal).min() < 1e-10 * abs(diagonal[0]):
        raise RegformulaError(
            f"A polynomial of degree {degree} needs {degree + 1} distinct values."
        )
    return low, high, degree, factor * np.sign(diagonal)[:, None]


def _new_spline(call: Call) -> Any:
    return getattr(patsy, call.function).__patsy_stateful_transform__()


def _learn_spline(call: Call, args: Sequence[Any]) -> dict[str, Any]:
    options = dict(call.keywords)
    sizes = [options.get("df"), options.get("degree"), len(options.get("knots") or ())]
    sizes += [len(arg) if isinstance(arg, tuple) else arg for arg in args[1:]]
    if call.function == "te":
        sizes = [int(np.prod([np.shape(arg)[1:] or (1,) for arg in args], dtype=float))]
    if any(isinstance(size, int | float) and size > limits.SPLINE_COLUMNS for size in sizes):
        raise RegformulaError(f"A spline may have at most {limits.SPLINE_COLUMNS} columns.")
    spline = _new_spline(call)
    spline.memorize_chunk(*args, **options)
    spline.memorize_finish()
    return dict(vars(spline))  # patsy's own objects cannot be pickled


def _refuse_merge(_: Sequence[Any]) -> Any:
    raise RegformulaError(
        "A spline needs all its values at once, so it cannot be fitted in batches. "
        "Load the columns into memory, or use poly()."
    )
