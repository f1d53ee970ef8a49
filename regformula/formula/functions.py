"""The functions of numbers that work on each row alone."""

from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
from scipy import special

from regformula.arrays import Array

# A function from `functions=` is stored under this prefix, so it may reuse any other name.
OWN = "own "
POLYNOMIAL_PRODUCTS = "products of polynomials"


# A formula reads each function's signature, so NumPy's own, with its out= and where=, will not do.
def _of_one(function: Callable[[Array], Any]) -> Callable[..., Any]:
    def apply(x: Array) -> Any:
        return function(x)

    return apply


def _of_many(function: Callable[[Array, Array], Any]) -> Callable[..., Any]:
    def apply(first: Array, *others: Array) -> Any:
        return reduce(function, others, first)

    return apply


def _log(x: Array, base: Array = np.e) -> Any:  # type: ignore[assignment]
    """Take logarithms, which for the bases 2 and 10 are exact at whole powers."""
    exact = None if np.ndim(base) else {np.e: np.log, 2: np.log2, 10: np.log10}.get(float(base))
    return exact(x) if exact else np.log(x) / np.log(base)


def _round(x: Array, digits: Array = 0) -> Any:  # type: ignore[assignment]
    """Take the nearer candidate as R does, and the even one at a tie. NumPy rounds 0.15 up."""
    size, unit = np.abs(x), 10.0 ** np.floor(digits + 0.5)
    steps = np.floor(size * unit)
    down, up = steps / unit, np.ceil(size * unit) / unit
    lower = (size - down < up - size) | ((size - down == up - size) & (steps % 2 == 0))
    return np.where(size * unit < 1e15, np.copysign(np.where(lower, down, up), x), x)


def _numpy_round(a: Array, decimals: int = 0) -> Any:
    return np.round(a, int(decimals))


def _clip(a: Array, a_min: Array, a_max: Array) -> Any:
    return np.clip(a, a_min, a_max)


def _power(first: Array, second: Array) -> Any:
    return np.power(first, second)


def _atan2(y: Array, x: Array) -> Any:
    return np.arctan2(y, x)


def _polynomial_products(*bases: Array) -> Array:
    """Multiply polynomials in several variables up to their total degree, in R's order."""
    degree = bases[0].shape[1]
    powers: list[tuple[int, ...]] = [()]
    for _ in bases:
        powers = [(*p, n) for n, p in product(range(degree + 1), powers) if sum(p) + n <= degree]
    columns = ([b[:, n - 1] for b, n in zip(bases, p, strict=True) if n] for p in powers[1:])
    return np.column_stack([np.prod(factors, axis=0) for factors in columns])


_AS_IN_NUMPY = """log2 log10 log1p exp exp2 expm1 sqrt cbrt square reciprocal abs sign floor ceil
trunc sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh radians degrees
negative positive"""
_AS_IN_SCIPY = {"qlogis": "logit", "plogis": "expit", "qnorm": "ndtri", "pnorm": "ndtr"}

ROW_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "//": np.floor_divide,
    "%": np.mod, "**": np.power,
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "&": np.logical_and, "|": np.logical_or, "!": np.logical_not,
    **{name: _of_one(getattr(np, name)) for name in _AS_IN_NUMPY.split()},
    **{name: _of_one(getattr(special, scipys)) for name, scipys in _AS_IN_SCIPY.items()},
    "power": _power, "minimum": _of_many(np.minimum), "maximum": _of_many(np.maximum),
    "log": _log, "round": _round, "np.round": _numpy_round, "clip": _clip, "arctan2": _atan2,
    POLYNOMIAL_PRODUCTS: _polynomial_products,
}  # fmt: skip
