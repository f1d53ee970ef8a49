"""From the statistics that a question prints to the triangular factor that rows would have given.

With n = 5, sx = 2, sy = 3 and r = 0.5, the centred sums are Sxx = 16, Sxy = 12 and Syy = 36. Their
Cholesky factor has the rows (4, 3) and (0, √27), and 27 is the RSS. X'X, X'Y and Y'Y are raw sums,
so they go the same way. The caller's decimal context must have digits enough for what cancels.
"""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import combinations_with_replacement
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from regformula.arrays import EPSILON, Array
from regformula.errors import RegformulaError, listed
from regformula.prepare.sum_names import RSS, Which, name_key, sum_name

# Each sum in the forms that were given: centred, raw, sd, variance or r.
Given: TypeAlias = Mapping[Which, Mapping[str, Decimal]]
_MATRICES = {"xtx": "XtX", "xtxinv": "XtX_inv", "xty": "XtY", "yty": "YtY", "rss": "RSS", "n": "n"}
_MATRICES |= {"xx": "XtX", "xx1": "XtX_inv", "xy": "XtY", "yy": "YtY", "sse": "RSS"}


class Moments(NamedTuple):
    """One group's size, its means, and the Cholesky factor of its centred sums."""

    n: int
    weight: float  # n, unless a rounded inverse implies another
    means: Array
    factor: Array


def moments(given: Given, variables: Sequence[str], where: str) -> Moments:
    """Reduce one group's sums, refusing any that no data could give. y may lack its own."""
    n = given[()]["centred"]
    if n != n.to_integral_value() or n < 1:
        raise RegformulaError(f"n must be a positive whole number, but it is {float(n):g}{where}.")
    weight = given[()].get("raw", n)
    means = {v: _mean(v, given[v,], weight, where) for v in variables}
    size = len(variables)
    sums, slack = np.zeros((size, size), object), np.zeros(size, object)
    for i, v in enumerate(variables):
        forms, name = given[v, v], sum_name(v, v)
        if not forms:
            continue
        if forms.get("sd", 0) < 0:
            raise RegformulaError(f"s{v} is {forms['sd']}{where}, but an SD cannot be negative.")
        sums[i, i] = _centred(name, forms, weight * means[v] ** 2, n - 1, where)
        slack[i] = 16 * Decimal(EPSILON) * abs(forms.get("centred", forms.get("raw", sums[i, i])))
        if sums[i, i] < -slack[i] or (n == 1 and sums[i, i] > slack[i]):
            why = (
                "a sum of squares cannot be negative" if sums[i, i] < 0 else "one row has no spread"
            )
            raise RegformulaError(f"{name} is {float(sums[i, i]):g}{where}, but {why}.")
    for (i, a), (j, b) in combinations_with_replacement(enumerate(variables), 2):
        if i == j:
            continue
        forms, most = given[a, b], Decimal((sums[i, i] + slack[i]) * (sums[j, j] + slack[j]))
        if not -1 <= forms.get("r", 0) <= 1:
            raise RegformulaError(
                f"A correlation is {forms['r']}{where}, but must be from -1 to 1."
            )
        spread = Decimal(abs(sums[i, i] * sums[j, j])).sqrt()
        sums[i, j] = _centred(sum_name(a, b), forms, weight * means[a] * means[b], spread, where)
        if given[b, b] and sums[i, j] ** 2 > most:
            raise RegformulaError(
                f"{sum_name(a, b)}² is larger than {sum_name(a, a)}·{sum_name(b, b)}{where}, "
                "which no data can give. Check these sums."
            )
    factor = _cholesky(sums, slack, bool(given["y", "y"]), given[RSS].get("centred"), where)
    return Moments(int(n), float(weight), np.array([*means.values()], float), factor)


def _cholesky(sums: Array, slack: Array, has_total: bool, rss: Decimal | None, where: str) -> Array:
    factor, total = np.zeros(sums.shape), sums[-1, -1]
    for i in range(len(sums)):
        if i == len(sums) - 1 and not has_total:
            sums[i, i] = rss or 0
        if sums[i, i] < -64 * slack[i]:
            what = (
                "the RSS would be negative" if i == len(sums) - 1 else "the factors' own conflict"
            )
            raise RegformulaError(
                f"No data can give these sums{where}: {what}. Check them, their signs, and that "
                "they have enough digits."
            )
        if sums[i, i] > slack[i]:
            factor[i, i:] = sums[i, i:] / Decimal(sums[i, i]).sqrt()
            sums[i + 1 :, i + 1 :] -= np.outer(sums[i, i + 1 :], sums[i, i + 1 :]) / sums[i, i]
    if has_total and rss is not None and abs(sums[-1, -1] - rss) > _unit(rss) + total / 100:
        raise RegformulaError(
            f"RSS is {rss}{where}, but the other sums make it {float(sums[-1, -1]):g}. Correct one."
        )
    return factor


def _unit(typed: Decimal) -> Decimal:
    """Give the worth of a number's last digit."""
    return Decimal(1).scaleb(min(0, int(typed.normalize().as_tuple().exponent)))


def _mean(variable: str, forms: Mapping[str, Decimal], n: Decimal, where: str) -> Decimal:
    """Take a mean from its total where both are given, since the mean may have been rounded."""
    if "raw" not in forms:
        return forms["centred"]
    exact = forms["raw"] / n
    mean = forms.get("centred", exact)
    if abs(exact - mean) > _unit(mean) + abs(mean) / 10_000:
        raise RegformulaError(
            f"{variable}bar is {mean}{where}, but sum_{variable} / n is {float(exact):g}. "
            "Correct one of them."
        )
    return exact


def _centred(
    name: str, forms: Mapping[str, Decimal], correction: Decimal, scale: Decimal, where: str
) -> Decimal:
    """Give a centred sum from its most exact form. A variance or r is a share of `scale`."""
    found = [forms["centred"]] if "centred" in forms else []
    found += [forms["raw"] - correction] if "raw" in forms else []
    for form, power in (("variance", 1), ("r", 1), ("sd", 2)):
        if (typed := forms.get(form)) is not None:
            found.append(scale * typed**power)
            room = scale * ((abs(typed) + _unit(typed)) ** power - abs(typed) ** power)
            if abs(found[-1] - found[0]) > room + abs(found[0]) / 100:
                raise RegformulaError(
                    f"{name} is {float(found[0]):g}{where}, but the {form} given makes it "
                    f"{float(found[-1]):g}. Correct one of them."
                )
    return found[0]


def named_matrices(summary: Any) -> dict[str, Any]:
    """Give a summary's entries under their usual names, if it has X'X, its inverse or X'Y."""
    keys = list(summary) if isinstance(summary, Mapping) else []
    found = {_MATRICES.get(name_key(str(key)), ""): summary[key] for key in keys}
    return found if found.keys() & {"XtX", "XtX_inv", "XtY"} else {}


def matrix_sums(typed: Mapping[str, Any], variables: Sequence[str]) -> Given:
    """Read X'X or its inverse, with the constant first, and X'Y, as raw sums."""
    size, name = len(variables), "XtX" if "XtX" in typed else "XtX_inv"
    if lacking := [key for key in (name, "XtY", *["n"] * (name != "XtX")) if key not in typed]:
        raise RegformulaError(
            f"The summary lacks {listed(lacking)}. Give XtX, or XtX_inv and n; XtY; and YtY or RSS."
        )
    matrix, xy = _decimals(name, typed[name], size, size), _decimals("XtY", typed["XtY"], size)
    for i, j in np.argwhere(abs(matrix - matrix.T) > abs(matrix) / 10**6):
        raise RegformulaError(
            f"{name} must be symmetric, but row {i + 1}, column {j + 1} is {matrix[i, j]} and row "
            f"{j + 1}, column {i + 1} is {matrix[j, i]}."
        )
    xx = matrix if name == "XtX" else _inverse(matrix)
    n = _decimals("n", typed["n"]).item() if "n" in typed else xx[0, 0]
    # Rounding an inverse moves 1/n, which is the variance of the fit at the means, this far.
    means = abs(xx[0] / (xx[0, 0] or 1))
    room = 0 if name == "XtX" else means @ np.vectorize(_unit)(matrix) @ means + Decimal("1e-9")
    if n > 0 and abs(xx[0, 0] - n) > room * n * xx[0, 0]:
        raise RegformulaError(
            f"n is {n}, but {name} implies {float(xx[0, 0]):.6g}. Check it, and put the constant "
            "first."
        )
    given: dict[Which, dict[str, Decimal]] = {(): {"centred": n, "raw": xx[0, 0]}}
    columns = np.column_stack([xx, xy])
    for i, a in enumerate(("", *variables[:-1])):
        for j, b in enumerate(variables[max(i - 1, 0) :], max(i, 1)):
            given[(a, b) if a else (b,)] = {"raw": columns[i, j]}
    for which, key, form in ((("y", "y"), "YtY", "raw"), (RSS, "RSS", "centred")):
        given[which] = {form: _decimals(key, typed[key]).item()} if key in typed else {}
    return given


def _decimals(name: str, typed: Any, *shape: int) -> Array:
    try:
        values = np.squeeze(np.array(typed, dtype=float))
    except (TypeError, ValueError) as error:
        raise RegformulaError(f"{name} must be numbers, in rows of one length.") from error
    if values.shape != shape or not np.isfinite(values).all():
        wanted = " by ".join(map(str, shape)) + " finite numbers" if shape else "one finite number"
        why = ", for the constant and then each term" * bool(shape)
        raise RegformulaError(f"{name} must be {wanted}{why}.")
    return np.array([Decimal(str(value)) for value in values.ravel()]).reshape(shape)


def _inverse(matrix: Array) -> Array:
    """Invert by Gauss and Jordan's method."""
    both = np.hstack([matrix, np.eye(len(matrix), dtype=int).astype(object)])
    for i in range(len(matrix)):
        if both[i, i] <= 0:
            raise RegformulaError(
                "No data can give this XtX_inv, as it is not positive definite. Check it, and "
                "that it has enough digits."
            )
        row = both[i] / both[i, i]
        both -= np.outer(both[:, i], row)
        both[i] = row
    return both[:, len(matrix) :]
