"""The names under which sums are typed."""

import re
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import TypeAlias
from unicodedata import normalize

from regformula.errors import RegformulaError, listed

LINE_VARIABLES = ("x", "y")
MOST_NAMED = 9  # factors whose sums have names, such as S19
_GREEK = str.maketrans(
    {"Σ": "sum", "∑": "sum", "α": "alpha", "β": "beta", "γ": "gamma", "σ": "sigma", "ν": "nu"}
)

# The variables that are multiplied in a sum: none for n, one for a mean, two for a product.
Which: TypeAlias = tuple[str, ...]
RSS: Which = ("residual",)


def name_key(name: str) -> str:
    """Reduce the ways of writing a name to one: Σx², sum_x2 and Sum(x^2) are all 'sumx2'."""
    name = re.sub("[\u0304\u0305](\\d?)", r"\1bar", normalize("NFKD", name))  # x̄, x̄₁
    name = re.sub("y\u0302", "yhat", name.translate(_GREEK).lower())
    return re.sub(r"(?:(?<=beta)|(?<=alpha)|(?<=\d))_?hat|[^a-z0-9]", "", name)


def factor_variables(count: int) -> list[str]:
    """Name some factors and the response as the sums do."""
    return [*(f"x{j + 1}" for j in range(count)), "y"]


def sum_name(*which: str) -> str:
    """Name a centred sum, such as Sxy or S12."""
    return "S" + "".join(v[1:] or v for v in sorted(which))


def _spellings(variables: Sequence[str]) -> dict[Which, dict[str, list[str]]]:
    """Give the names of each sum in each of its forms, the usual one first."""
    names: dict[Which, dict[str, list[str]]] = {(): {"centred": ["n"]}}
    alone = len(variables) == 1
    for v in variables:
        means = [f"{v}bar", f"mean_{v}", f"{v}_mean", *["mean"] * alone]
        names[v,] = {"centred": means, "raw": [f"sum_{v}", *["total", "sum"] * alone]}
    for which in combinations_with_replacement(variables, 2):
        a, b = sorted(which)
        products = [a[-1] + b[-1], b[-1] + a[-1], a + b, b + a]
        centred = [f"{start}{product}" for product in products for start in ("S", "SS", "SP")]
        names[which] = {"centred": centred, "raw": [f"sum_{a}{b}", f"sum_{b}{a}"]}
        if a != b:
            names[which]["r"] = [f"r{p}" for p in products] + ["r"] * (len(variables) == 2)
            continue
        centred.append(f"SS{a}")
        names[which]["raw"] += [f"sum_{a}2", f"sum_{a}sq"]
        names[which]["sd"] = [f"s{a}", f"sd_{a}", f"{a}_sd", *["sd", "s", "std"] * alone]
        names[which]["variance"] = [f"var_{a}", f"{a}_var", *["var", "variance", "s2"] * alone]
    return names | {RSS: {"centred": ["RSS", "SSE"]}}


def _keys(variables: Sequence[str]) -> set[str]:
    forms = (names for forms in _spellings(variables).values() for names in forms.values())
    return {name_key(name) for names in forms for name in names}


_LINE_KEYS, _FACTOR_KEYS = _keys(LINE_VARIABLES), _keys(factor_variables(2))


def is_line_sum(column: str) -> bool:
    """Whether a column is named as one of the sums of a line."""
    return name_key(column) in _LINE_KEYS


def has_line_sums(columns: Sequence[str]) -> bool:
    """Whether any column is a sum that only lines have."""
    return any(name_key(column) in _LINE_KEYS - _FACTOR_KEYS for column in columns)


def find_sums(columns: Sequence[str], variables: Sequence[str]) -> dict[Which, dict[str, str]]:
    """Find the column of each form of each sum. Only Syy and RSS may have none."""
    spellings = _spellings(variables)
    found: dict[Which, dict[str, str]] = {which: {} for which in spellings}
    keys = {column: name_key(column) for column in columns}
    for which, forms in spellings.items():
        for form, names in forms.items():
            matching = [column for column in columns if keys[column] in map(name_key, names)]
            if len(matching) > 1:
                raise RegformulaError(
                    f"{listed(map(repr, matching))} would all be read as {names[0]}. Keep one."
                )
            if matching:
                found[which][form] = matching[0]
    needs_sy = any("y" in which and set(forms) == {"r"} for which, forms in found.items())
    optional = [RSS] if needs_sy else [RSS, ("y", "y")]
    if lacking := [w for w in found if not found[w] and w not in optional]:

        def usual(form: str, sums: Sequence[Which] = tuple(spellings)[:-1]) -> str:
            return listed((spellings[w][form][0] for w in sums if form in spellings[w]), 12)

        raise RegformulaError(
            f"The sums lack {usual('centred', lacking)}. Give {usual('centred')}. In their place "
            f"may stand the raw sums {usual('raw')}, or {usual('sd')} {usual('r') and 'with '}"
            f"{usual('r')}".strip()
            + "."
        )
    return found
