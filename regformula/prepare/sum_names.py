"""The names under which sums are typed, and the check that some data could have given them."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import combinations_with_replacement
from math import sqrt
from typing import TypeAlias
from unicodedata import normalize

import numpy as np

from regformula.arrays import EPSILON, Array
from regformula.errors import RegformulaError, listed

LINE_VARIABLES = ("x", "y")
FACTOR_VARIABLES = ("x1", "x2", "y")

# The variables that are multiplied in a sum: none for n, one for a mean, two for a product.
Which: TypeAlias = tuple[str, ...]


def _key(name: str) -> str:
    """Reduce the ways of writing a sum to one: Σx², sum_x2 and Sum(x^2) are all 'sumx2'."""
    name = re.sub("[\u0304\u0305](\\d?)", r"\1bar", normalize("NFKD", name))  # x̄, x̄₁
    return re.sub(r"[^a-z0-9]", "", re.sub("[Σ∑]", "sum", name).lower())


def _spellings(variables: Sequence[str]) -> dict[Which, tuple[list[str], list[str]]]:
    """Give each sum's centred names and its raw names, the usual one first."""
    names: dict[Which, tuple[list[str], list[str]]] = {(): (["n"], [])}
    for v in variables:
        names[v,] = ([f"{v}bar", f"mean_{v}", f"{v}_mean"], [f"sum_{v}"])
    for which in combinations_with_replacement(variables, 2):
        a, b = sorted(which)
        products = [a[-1] + b[-1], b[-1] + a[-1], a + b, b + a]
        centred = [f"{start}{product}" for product in products for start in ("S", "SS", "SP")]
        squares = [f"sum_{a}2", f"sum_{a}sq"] if a == b else [f"sum_{b}{a}"]
        names[which] = ([*centred, *[f"SS{a}"] * (a == b)], [f"sum_{a}{b}", *squares])
    return names


def _keys(variables: Sequence[str]) -> set[str]:
    return {_key(name) for centred, raw in _spellings(variables).values() for name in centred + raw}


_LINE_KEYS, _FACTOR_KEYS = _keys(LINE_VARIABLES), _keys(FACTOR_VARIABLES)


def is_sum(column: str) -> bool:
    """Whether a column is named as one of the sums."""
    return _key(column) in _LINE_KEYS | _FACTOR_KEYS


def has_line_sums(columns: Sequence[str]) -> bool:
    """Whether any column is a sum that only lines have."""
    return any(_key(column) in _LINE_KEYS - _FACTOR_KEYS for column in columns)


def find_sums(
    columns: Sequence[str], variables: Sequence[str]
) -> dict[Which, tuple[str | None, str | None]]:
    """Find the column of each centred sum and of each raw one. One of the two is needed."""

    def column_for(names: list[str]) -> str | None:
        keys = set(map(_key, names))
        matching = [column for column in columns if _key(column) in keys]
        if len(matching) > 1:
            raise RegformulaError(
                f"{listed(map(repr, matching))} would all be read as {names[0]}. Keep one."
            )
        return matching[0] if matching else None

    spellings = _spellings(variables)
    found = {which: (column_for(c), column_for(raw)) for which, (c, raw) in spellings.items()}
    if lacking := [spellings[which][0][0] for which in found if not any(found[which])]:
        raise RegformulaError(
            f"The sums lack {listed(lacking, 10)}. Give "
            f"{listed((centred[0] for centred, _ in spellings.values()), 10)}, or in their place "
            f"the raw sums {listed((raw[0] for _, raw in spellings.values() if raw), 10)}."
        )
    return found


def centred_factor(
    given: Mapping[Which, tuple[Decimal | None, Decimal | None]],
    variables: Sequence[str],
    where: str,
) -> tuple[int, Array, Array]:
    """Give n, the means and the Cholesky factor of the centred sums, worked in exact fractions."""
    n = Fraction(given[()][0] or 0)
    if n.denominator != 1 or n < 1:
        raise RegformulaError(f"n must be a positive whole number, but it is {float(n):g}{where}.")
    means = {v: _mean(v, *given[v,], n, where) for v in variables}
    names = {which: centred[0] for which, (centred, _) in _spellings(variables).items()}
    size = len(variables)
    sums, slack = np.zeros((size, size), object), np.zeros(size)
    pairs = list(combinations_with_replacement(enumerate(variables), 2))
    for (i, a), (j, b) in pairs:
        centred, raw = given[a, b]
        value = Fraction(raw or 0) if centred is None else Fraction(centred)
        sums[i, j] = value - n * means[a] * means[b] * (centred is None)
        if i == j:
            slack[i] = 16 * EPSILON * abs(float(value))
            if sums[i, i] < -slack[i] or (n == 1 and sums[i, i] > slack[i]):
                problem = (
                    "a sum of squares cannot be negative"
                    if sums[i, i] < 0
                    else "one row has no spread"
                )
                raise RegformulaError(
                    f"{names[a, a]} is {float(sums[i, i]):g}{where}, but {problem}."
                )
    for (i, a), (j, b) in pairs:
        if i < j and sums[i, j] ** 2 > (sums[i, i] + slack[i]) * (sums[j, j] + slack[j]):
            raise RegformulaError(
                f"{names[a, b]}² is larger than {names[a, a]}·{names[b, b]}{where}, "
                "which no data can give. Check these sums."
            )
    factor = np.zeros((size, size))
    for i in range(size):
        if sums[i, i] < -64 * slack[i]:
            raise RegformulaError(
                "No data can give these sums: S12, S1y and S2y would explain more than all of Syy. "
                "Check them, and their signs."
            )
        if sums[i, i] > slack[i]:
            factor[i, i:] = [float(value) / sqrt(sums[i, i]) for value in sums[i, i:]]
            sums[i + 1 :, i + 1 :] -= np.outer(sums[i, i + 1 :], sums[i, i + 1 :]) / sums[i, i]
    return int(n), np.array([float(mean) for mean in means.values()]), factor


def _mean(
    variable: str, mean: Decimal | None, total: Decimal | None, n: Fraction, where: str
) -> Fraction:
    """Take a mean from its total where both are given, since the mean may have been rounded."""
    if total is None:
        return Fraction(mean or 0)
    exact = Fraction(total) / n
    if mean is not None:
        last_digit = 10.0 ** min(0, int(mean.normalize().as_tuple().exponent))
        if abs(float(exact) - float(mean)) > last_digit + 1e-4 * abs(float(mean)):
            raise RegformulaError(
                f"{variable}bar is {mean}{where}, but sum_{variable} / n is {float(exact):g}. "
                "Correct one of them."
            )
    return exact
