"""The functions that a formula may call. Nothing outside these tables is ever run."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regformula.formula.terms import SPLINES


class RowFunction(NamedTuple):
    """A function that works on each row alone, with its least and most arguments."""

    apply: Callable[..., Any]
    least: int = 1
    most: int = 1
    keywords: tuple[str, ...] = ()


def _log(x: Any, base: Any = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _round(x: Any, digits: Any = 0) -> Any:
    return np.round(x, int(digits))


_UNARY = """log2 log10 log1p exp exp2 expm1 sqrt cbrt square reciprocal abs sign floor ceil
sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh radians degrees"""

ROW_FUNCTIONS = {
    **{name: RowFunction(getattr(np, name)) for name in _UNARY.split()},
    **{name: RowFunction(getattr(np, name), 2, 2) for name in ("power", "minimum", "maximum")},
    "log": RowFunction(_log, 1, 2, ("base",)),
    "round": RowFunction(_round, 1, 2, ("digits",)),
    "clip": RowFunction(np.clip, 3, 3),
    "where": RowFunction(np.where, 3, 3),
}
OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "//": np.floor_divide,
    "%": np.mod, "**": np.power, "negative": np.negative,
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "==": np.equal, "!=": np.not_equal,
    "&": np.logical_and, "|": np.logical_or, "!": np.logical_not,
}  # fmt: skip
STATISTICS = ("mean", "min", "max", "sd", "std")
# These learn something from all the rows that are kept, and reuse it for new rows.
TRANSFORMS = ("center", "standardize", "poly", *STATISTICS, *SPLINES)
ALIASES = {
    "factor": "C", "as.factor": "C", "scale": "standardize", "ifelse": "where",
    "ceiling": "ceil", "absolute": "abs", "pmin": "minimum", "pmax": "maximum",
    "asin": "arcsin", "acos": "arccos", "atan": "arctan",
    "asinh": "arcsinh", "acosh": "arccosh", "atanh": "arctanh",
}  # fmt: skip
CONSTANTS = {
    "True": True, "False": False, "TRUE": True, "FALSE": False, "None": None,
    "np.pi": np.pi, "np.e": np.e,
}  # fmt: skip
# A function from `functions=` is stored under this prefix, so it may reuse any name above.
OWN = "own "
