"""Sums typed in from a textbook or an exam, turned into the summary that rows would have given."""

import re
from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from itertools import combinations_with_replacement
from math import sqrt
from typing import Any

import numpy as np
import pandas as pd

from regformula.analyses.prepare import with_categoricals
from regformula.analyses.study import Options, Study
from regformula.arrays import EPSILON, Array
from regformula.data.batch import Request, complete_rows
from regformula.data.columns import Labels
from regformula.data.files import open_table
from regformula.data.table import Table
from regformula.engine.design import require_two_levels
from regformula.engine.needs import Needs
from regformula.engine.summary import STORED_RESOLUTION, Summary
from regformula.engine.triangle import Triangle
from regformula.errors import RegformulaError, listed
from regformula.formula.evaluate import level_order
from regformula.formula.model import TWO_FACTOR, Model, recognise
from regformula.formula.parse import parse
from regformula.formula.terms import (
    CENTRED,
    Call,
    Expression,
    Factor,
    Name,
    as_groups,
    columns_of,
    quoted,
)

_LINE_VARIABLES = ("x", "y")
_FACTOR_VARIABLES = ("x1", "x2", "y")


def study_from_sums(
    text: str, sums: Any, options: Options, group: str | None
) -> tuple[Study, Model]:
    """Build the study for a line or two-factor formula from its sums."""
    formula = parse(text)
    if isinstance(sums, pd.Series):
        sums = sums.to_dict()
    if (
        isinstance(sums, pd.DataFrame)
        and sums.index.name is not None
        and sums.index.name not in sums
    ):
        sums = sums.reset_index()
    table = open_table(sums, ["n", "Sxx", "S11", *columns_of(*formula.expressions)])
    named = None if group is None else Factor(f"C({quoted(group)})", as_groups(Name(group)))
    is_sum = {*_spellings_of(_LINE_VARIABLES), *_spellings_of(_FACTOR_VARIABLES)}
    labels = [name for name in table.names if _key(name) not in is_sum]
    formula = with_categoricals(formula, labels.__contains__)
    model = recognise(formula, named)
    if model.further or not (model.x or model.kind == TWO_FACTOR):
        raise RegformulaError(
            f"from_summary fits lines, such as y ~ C(g) * x, and two factors, y ~ x1 + x2. {text} "
            "is neither."
        )
    if model.x is not None and model.group is None and len(labels) == 1:
        with_group = Factor(f"C({quoted(labels[0])})", as_groups(Name(labels[0])))
        if len(next(table.pieces(Request({labels[0]: "labels"})))[1]) > 1:
            model = recognise(formula, with_group)
    model = _resolve_centring(model)
    summary = _summary(model, table)
    if model.group is not None:
        require_two_levels(summary, model.group)
    if (
        model.x is not None
        and model.raw_x != model.x
        and len(summary.counts) > 1
        and not _has_x_means(summary)
    ):
        raise RegformulaError(
            "Every xbar is zero, so these are sums of x_c. Give each group's mean of x itself."
        )
    notes = ("Computed from sums alone, so the residuals could not be checked.",)
    return Study(summary, None, options, notes, replicates_of=model), model


def _has_x_means(summary: Summary) -> bool:
    return bool(summary.origin[1] or summary.triangle.local[:, 0, 1].any())


def _resolve_centring(model: Model) -> Model:
    """Read x_c as x centred, since the sums give the means of x itself."""
    x = None if model.x is None else model.x.expression
    if not isinstance(x, Name) or not x.name.endswith("_c"):
        return model
    raw = Name(x.name.removesuffix("_c"))
    grouped = model.group is not None and model.group in model.formula.factors
    centred = (
        Call(CENTRED, (raw, model.group.expression))
        if grouped and model.group
        else Call("center", (raw,))
    )
    return recognise(model.formula.with_factors(lambda e: centred if e == x else e), model.group)


def _key(name: str) -> str:
    """Reduce the ways of writing a sum to one: Σx², sum_x2 and Sum(x^2) are all 'sumx2'."""
    name = name.replace("Σ", "sum").replace("∑", "sum").translate(str.maketrans("²₁₂", "212"))
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _names(variables: Sequence[str]) -> dict[tuple[str, ...], tuple[str, list[str]]]:
    """For each mean and product, give its centred name and the names of its raw sum."""
    names: dict[tuple[str, ...], tuple[str, list[str]]] = {
        (v,): (f"{v}bar", [f"sum_{v}"]) for v in variables
    }
    for a, b in combinations_with_replacement(variables, 2):
        squares = [f"sum_{a}2", f"sum_{a}sq"] if a == b else [f"sum_{b}{a}"]
        centred = "S" + "".join(v[-1] for v in (a, b))
        names[a, b] = (centred, [f"sum_{a}{b}", *squares])
    return names


def _spellings_of(variables: Sequence[str]) -> list[str]:
    return [
        "n",
        *(_key(name) for centred, raw in _names(variables).values() for name in (centred, *raw)),
    ]


def _summary(model: Model, table: Table) -> Summary:
    variables = _FACTOR_VARIABLES if model.x is None else _LINE_VARIABLES
    present = {_key(name): name for name in table.names}
    needed = {(): ("n", []), **_names(variables)}  # type: dict[tuple[str, ...], tuple[str, list[str]]]
    chosen = {}
    for which, (centred, raw) in needed.items():
        found = [present[_key(name)] for name in (centred, *raw) if _key(name) in present]
        if not found:
            raise RegformulaError(
                f"The sums lack {centred}. Give {listed(c for c, _ in needed.values())}, or in "
                "their place the raw sums "
                f"{listed((raw[0] for _, raw in needed.values() if raw), 12)}."
            )
        chosen[which] = (found[0], _key(found[0]) != _key(centred))
    group = None if model.group is None else columns_of(model.group.expression)[0]
    roles = {name: "any" for name, _ in chosen.values()} | ({group: "labels"} if group else {})
    table.require(roles)
    batch = complete_rows(*next(table.pieces(Request(roles))), None)  # type: ignore[arg-type]
    if batch.dropped.incomplete or not len(batch):
        raise RegformulaError(
            f"The sums have missing values in {listed(batch.dropped.by_column or roles)}."
        )
    labels: Any = batch.columns[group] if group else None
    found_levels = labels.decode().tolist() if group else [None]
    if len(set(found_levels)) != len(batch):
        raise RegformulaError(
            "Give one row of sums for each group, and name the group in the formula."
        )
    triangles = []
    for row, level in enumerate(found_levels):
        given = {}
        for which, (name, is_raw) in chosen.items():
            column = batch.columns[name]
            if isinstance(column, Labels):
                raise RegformulaError(f"{name} must be a number.")
            given[which] = (Fraction(str(column[row])), is_raw)
        triangles.append(_factor(given, variables, "" if level is None else f" in group {level!r}"))
    levels = {}
    cells = np.zeros((0, 1), np.intp)
    if model.group is not None:
        order = level_order(
            model.group.expression, found_levels, labels.levels if labels.ordered else None
        )
        levels = {model.group.expression: order}
        cells = np.array([[order.index(level) for level in found_levels]])
    return _assemble(model, levels, cells, triangles)


def _factor(
    given: Mapping[tuple[str, ...], tuple[Fraction, bool]], variables: Sequence[str], where: str
) -> tuple[int, Array, Array]:
    """Give n, the means and the Cholesky factor of the centred sums, worked in exact fractions."""
    n = given[()][0]
    if n.denominator != 1 or n < 1:
        raise RegformulaError(f"n must be a positive whole number, but it is {float(n):g}{where}.")
    means = {v: given[v,][0] / (n if given[v,][1] else 1) for v in variables}
    names, size = _names(variables), len(variables)
    sums, slack = np.zeros((size, size), object), np.zeros(size)
    for (i, a), (j, b) in combinations_with_replacement(enumerate(variables), 2):
        value, is_raw = given[a, b]
        sums[i, j] = value - n * means[a] * means[b] * is_raw
        if i == j:
            slack[i] = 16 * EPSILON * abs(float(value))
            if sums[i, i] < -slack[i] or (n == 1 and sums[i, i] > slack[i]):
                problem = (
                    "a sum of squares cannot be negative"
                    if sums[i, i] < 0
                    else "one row has no spread"
                )
                raise RegformulaError(
                    f"{names[a, a][0]} is {float(sums[i, i]):g}{where}, but {problem}."
                )
    for (i, a), (j, b) in combinations_with_replacement(enumerate(variables), 2):
        if i < j and sums[i, j] ** 2 > (sums[i, i] + slack[i]) * (sums[j, j] + slack[j]):
            raise RegformulaError(
                f"{names[a, b][0]}² is larger than {names[a, a][0]}·{names[b, b][0]}{where}, "
                "which no data can give. Check these sums."
            )
    factor = np.zeros((size, size))
    for i, variable in enumerate(variables):
        if sums[i, i] < -64 * slack[i]:
            raise RegformulaError(
                f"No data can give these sums: S12, S1y and S2y would explain more than all of "
                f"{names[variable, variable][0]}. Check them, and their signs."
            )
        if sums[i, i] > slack[i]:
            factor[i, i:] = [float(value) / sqrt(sums[i, i]) for value in sums[i, i:]]
            sums[i + 1 :, i + 1 :] -= np.outer(sums[i, i + 1 :], sums[i, i + 1 :]) / sums[i, i]
    return int(n), np.array([float(mean) for mean in means.values()]), factor


def _assemble(
    model: Model,
    levels: Mapping[Expression, tuple[Hashable, ...]],
    cells: Array,
    groups: Sequence[tuple[int, Array, Array]],
) -> Summary:
    needs = Needs.of(model)
    counts, means, factors = (np.array(values) for values in zip(*groups, strict=True))
    origin = np.clip(0, means.min(axis=0), means.max(axis=0))
    size, local = len(origin) + 1, 1 + len(needs.varying)
    whole = np.zeros((len(counts), size, size))
    whole[:, 0] = np.sqrt(counts)[:, None] * np.hstack([np.ones((len(counts), 1)), means - origin])
    whole[:, 1:, 1:] = factors
    leftover = whole[:, -1, -1] ** 2
    pooled = np.sqrt([[leftover.sum()]]) if needs.varying else whole[0, 1:, 1:]
    return Summary(
        needs,
        {member: 1 for part in needs.parts for member in part},
        levels,
        dict(levels),
        cells,
        counts,
        np.append(0.0, origin),
        np.full(size, STORED_RESOLUTION),
        Triangle(whole[:, :local], pooled, leftover),
    )
