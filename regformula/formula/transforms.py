"""Transforms that learn from all the rows that are kept, and reuse it for new rows."""

from collections.abc import Callable, Sequence
from functools import partial
from math import fsum
from typing import Any, TypeAlias

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg import solve_triangular

from regformula.arrays import Array
from regformula.data.columns import Labels, positions
from regformula.data.spread import Spread
from regformula.errors import RegformulaError, unknown
from regformula.formula.levels import level_order, with_levels
from regformula.formula.signatures import Numbers
from regformula.formula.splines import BASES
from regformula.formula.terms import CENTRED, LEVELS, Call, Constant, Name, calls

# survey(work, merge) is one pass over the rows. `work` gets the values of a transform's arguments.
Survey: TypeAlias = Callable[[Callable[..., Any], Callable[[Sequence[Any]], Any]], Any]


def _quantile(x: Array, probs: Numbers = (0, 0.25, 0.5, 0.75, 1), na_rm: bool = False) -> Any:  # noqa: ARG001
    found = np.quantile(x, np.array(probs, float))
    return tuple(found.tolist()) if found.size > 1 else found.item()


def _trimmed_mean(x: Array, trim: float) -> Any:
    cut = min(int(len(x) * trim), (len(x) - 1) // 2)
    return np.sort(x)[cut : len(x) - cut].mean()


# These need all their values at once. The other transforms merge over batches.
AT_ONCE: dict[str, Callable[..., Any]] = {
    "quantile": _quantile, "trimmed mean": _trimmed_mean, **BASES,
}  # fmt: skip
STATISTICS = (
    "mean", "min", "max", "sum", "var", "std", "root mean square", "quantile", "trimmed mean",
)  # fmt: skip
TRANSFORMS = ("center", "poly", LEVELS, *STATISTICS, *BASES)


def learn(call: Call, survey: Survey) -> Any:
    """Work out what a transform needs to know about the rows, in a form that can be pickled."""
    function = call.function
    if function in AT_ONCE:
        work = partial(AT_ONCE[function], **dict(call.keywords))
        return survey(work, partial(_refuse_merge, function))
    if function == LEVELS:
        return _learn_levels(call, survey)
    options = [arg.value for arg in call.args[1:] if isinstance(arg, Constant)]
    spread = survey(lambda x, *_: Spread.of(x), Spread.merge)
    mean, low, high, n = spread.mean, spread.low[0], spread.high[0], spread.count[0]
    if function == "poly":
        return _learn_poly(survey, low, high, *options)
    if function in ("center", "mean", "min", "max", "sum"):
        return {"min": low, "max": high, "sum": n * mean}.get(function, mean)
    about, lost_df = (0.0, 1) if function == "root mean square" else (mean, sum(options))
    variance = survey(lambda x, *_: float(((x - about) ** 2).sum()), fsum) / (n - lost_df)
    return variance if function == "var" else np.sqrt(variance)


def apply(call: Call, state: Any, args: Sequence[Any]) -> Any:
    """Transform rows with what was learnt."""
    x = args[0]
    if call.function in BASES:
        return state(*args) if call.function == "te" else state(x)
    if call.function == CENTRED:
        return x - (_by_group(state, args[1]) if isinstance(args[1], Labels) else args[1])
    if call.function == "center":
        return x - state
    if call.function == LEVELS:
        if state is None:
            return x
        return with_levels(Labels.of(x), state, "level")
    if call.function == "poly":
        low, high, degree, factor = state
        if factor is None:
            return x[:, None] ** np.arange(1, degree + 1)
        return solve_triangular(factor, _legendre(x, low, high, degree).T, trans="T")[1:].T
    return state


def _learn_levels(call: Call, survey: Survey) -> tuple[Any, ...] | None:
    """List the levels that R's factor would have, in order, or give None if it is no factor."""
    inner = call.args[0]

    def of(values: Any) -> set[tuple[Any, Any]]:
        if not isinstance(values, Labels) or not (values.ordered or calls(inner, "C")):
            return set()
        used = frozenset(values.levels[code] for code in np.unique(values.codes))
        return {(used, values.levels if values.ordered else None)}

    batches = survey(of, lambda parts: set().union(*parts))
    if not batches:
        return None
    used, orders = zip(*batches, strict=True)
    chosen = orders[0] if len(set(orders)) == 1 else None
    # R's factor() drops unused levels, unless levels= lists them.
    args = inner.args if isinstance(inner, Call) and not inner.keywords else ()
    drops = args and all(isinstance(arg, Name) or calls(arg, "C") for arg in args)
    return level_order(inner, list(set().union(*used) if drops or not chosen else chosen), chosen)


def _by_group(offsets: dict[Any, float], groups: Labels) -> Array:
    places = positions(groups.levels, list(offsets))[groups.codes]
    if (places < 0).any():
        raise unknown("group", groups.decode()[np.argmin(places)], offsets)
    return np.array(list(offsets.values()))[places]


def _legendre(x: Array, low: float, high: float, degree: int) -> Array:
    return np.asarray(legvander(((x - low) - (high - x)) / ((high - low) or 1.0), degree))


def _learn_poly(survey: Survey, low: float, high: float, degree: int, raw: bool) -> Any:
    """Learn R's orthonormal polynomials, by a QR factorisation of a well-conditioned basis."""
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


def _refuse_merge(function: str, _: Sequence[Any]) -> Any:
    what, instead = ("A spline", "use poly()")
    if function not in BASES:
        what, instead = ("A median, quantile or trimmed mean", "write its value as a number")
    raise RegformulaError(
        f"{what} needs all its values at once, so it cannot be fitted in batches. "
        f"Load the columns into memory, or {instead}."
    )
