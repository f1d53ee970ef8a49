"""Sums typed in from a textbook or an exam, turned into the summary that rows would have given."""

from collections.abc import Hashable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from regformula.arrays import Array
from regformula.data.batch import Request, complete_rows
from regformula.data.columns import Labels, positions
from regformula.data.files import open_table
from regformula.data.series import Role
from regformula.data.table import Table
from regformula.engine.design import require_two_levels
from regformula.engine.summary import STORED_RESOLUTION, Summary
from regformula.engine.triangle import Triangle
from regformula.engine.variables import Variables
from regformula.errors import RegformulaError, listed
from regformula.formula.evaluate import ModelFrame, Recipe, learns
from regformula.formula.levels import level_order
from regformula.formula.model import TWO_FACTOR, Model, recognise
from regformula.formula.parse import parse
from regformula.formula.terms import (
    CENTRED,
    Call,
    Expression,
    Factor,
    Formula,
    Name,
    columns_of,
    walk,
)
from regformula.prepare.centring.raw_column import (
    candidate_groups,
    centred_within,
    raw_name,
    substituted,
)
from regformula.prepare.options import Options, group_factor
from regformula.prepare.problem import Problem
from regformula.prepare.rows import with_categoricals
from regformula.prepare.sum_names import (
    FACTOR_VARIABLES,
    LINE_VARIABLES,
    centred_factor,
    find_sums,
    has_line_sums,
    is_sum,
)


def from_sums(text: str, sums: Any, options: Options, group: str | None) -> tuple[Problem, Model]:
    """Build the problem for a line or two-factor formula from its sums."""
    formula = parse(text).formula()
    if isinstance(sums, pd.Series):
        sums = sums.to_dict()
    if isinstance(sums, pd.DataFrame) and sums.index.name not in (None, *sums):
        sums = sums.reset_index()
    table = open_table(sums, ["n", "Sxx", "S11", *columns_of(*formula.expressions)])
    model = _resolve_centring(_recognise(formula, table, group_factor(group)))
    notes = ["Computed from sums alone, so the residuals could not be checked."]
    variables: Sequence[str] = LINE_VARIABLES
    if model.x is None:
        names = [factor.name for factor in formula.factors]
        first, second = (name.casefold() for name in names)
        variables = ("x2", "x1", "y") if first == "x2" or second == "x1" else FACTOR_VARIABLES
        if {first, second} != {"x1", "x2"}:
            notes.append(
                f"In the sums, {variables[0]} is {names[0]} and {variables[1]} is {names[1]}."
            )
    summary = _summary(model, table, variables)
    if model.group is not None:
        require_two_levels(summary, model.group)
    if model.x is not None and model.raw_x != model.x:
        if len(summary.counts) > 1 and not _has_x_means(summary):
            raise RegformulaError(
                "Every xbar is zero, so these are sums of x_c. Give each group's mean of x itself."
            )
        notes.append(f"{model.x.name} was taken as {model.raw_x.name} centred, with xbar its mean.")
    return Problem(summary, None, _recipe(model, summary), options, model, tuple(notes)), model


def _recognise(formula: Formula, table: Table, named: Factor | None) -> Model:
    """Find the model, taking any column that is not a sum for the groups."""
    labels = [name for name in table.names if not is_sum(name)]
    formula = with_categoricals(formula, labels.__contains__)
    model = recognise(formula, named)
    two_numeric = [factor.categorical for factor in formula.factors] == [False, False]
    if two_numeric and has_line_sums(table.names):
        columns = listed(map(repr, columns_of(*formula.expressions[1:])))
        raise RegformulaError(
            f"These are sums for lines, so one of {columns} must be the column of groups. "
            f"The columns are {listed(map(repr, table.names), 12)}."
        )
    if model.nuisance or formula.offsets or not (model.x or model.kind == TWO_FACTOR):
        raise RegformulaError(
            "from_summary fits lines, such as y ~ C(g) * x, and two factors, y ~ x1 + x2. "
            f"{formula.text} is neither."
        )
    for factor in (formula.response, *(formula.factors if model.x is None else [model.raw_x])):
        if any(map(learns, walk(factor.expression))):
            raise RegformulaError(
                f"{factor.name} would need the rows. Name the variable that was summed instead."
            )
    group = model.groups
    if isinstance(group, Call) and not (
        isinstance(group.args[0], Name) and set(dict(group.keywords)) <= {"first", "levels"}
    ):
        raise RegformulaError("With sums, the group must be a column of them, as in C(g).")
    if model.x is not None and model.group is None and len(labels) == 1:
        rows = next(table.pieces(Request({labels[0]: "labels"})))[1]
        if len(rows) > 1:
            return recognise(formula, group_factor(labels[0]))
    return model


def _has_x_means(summary: Summary) -> bool:
    return bool(summary.origin[1] or summary.triangle.local[:, 0, 1].any())


def _resolve_centring(model: Model) -> Model:
    """Read x_c as x centred, since the sums give the means of x itself."""
    x = None if model.x is None else model.x.expression
    if not isinstance(x, Name) or not (raw := raw_name(x.name)):
        return model
    groups = candidate_groups(model.formula, x.name, model.group)
    centred = centred_within(x.name, raw, groups)
    return recognise(substituted(model.formula, x.name, centred), model.group)


def _recipe(model: Model, summary: Summary) -> Recipe:
    """Give centring the means that it would have learnt from the rows."""
    if model.x is None:
        return Recipe()
    x, first = model.raw_x.expression, summary.triangle.local[:, 0]
    means = first[:, 1] / first[:, 0] + summary.origin[1]
    recipe = Recipe(states={Call("center", (x,)): summary.counts @ means / summary.n})
    if model.groups is not None:
        levels = (summary.levels[model.groups][code] for code in summary.cells[0])
        recipe.states[Call(CENTRED, (x, model.groups))] = dict(zip(levels, means, strict=True))
    return recipe


def _summary(model: Model, table: Table, variables: Sequence[str]) -> Summary:
    found = find_sums(table.names, variables)
    group = None if model.group is None else columns_of(model.group.expression)[0]
    roles: dict[str, Role] = {name: "any" for pair in found.values() for name in pair if name}
    if group is not None:
        roles[group] = "labels"
    table.require(roles)
    batch = complete_rows(*next(table.pieces(Request(roles))), Request(roles))
    if batch.dropped.incomplete or not len(batch):
        raise RegformulaError(
            f"The sums have missing values in {listed(batch.dropped.by_column or roles)}."
        )
    labels: Any = model.groups and ModelFrame(batch, Recipe()).labels(model.groups)
    found_levels = labels.decode().tolist() if group else [None]
    if len(set(found_levels)) != len(batch):
        raise RegformulaError(
            "Give one row of sums for each group, and name the group in the formula."
        )

    def typed(name: str | None, row: int) -> Decimal | None:
        column = None if name is None else batch.columns[name]
        if isinstance(column, Labels):
            raise RegformulaError(f"{name} must be a number.")
        return None if column is None else Decimal(str(column[row]))

    triangles = []
    for row, level in enumerate(found_levels):
        given = {which: (typed(c, row), typed(raw, row)) for which, (c, raw) in found.items()}
        triangles.append(
            centred_factor(given, variables, "" if level is None else f" in group {level!r}")
        )
    levels = {}
    cells = np.zeros((0, 1), np.intp)
    if model.group is not None:
        order = level_order(
            model.group.expression, found_levels, labels.levels if labels.ordered else None
        )
        levels = {model.group.expression: order}
        cells = np.array([positions(found_levels, order)])
    return _assemble(model, levels, cells, triangles)


def _assemble(
    model: Model,
    levels: Mapping[Expression, tuple[Hashable, ...]],
    cells: Array,
    groups: Sequence[tuple[int, Array, Array]],
) -> Summary:
    variables = Variables.of(model)
    counts, means, factors = (np.array(values) for values in zip(*groups, strict=True))
    origin = np.clip(0, means.min(axis=0), means.max(axis=0))
    size, local = len(origin) + 1, 1 + len(variables.varying)
    whole = np.zeros((len(counts), size, size))
    whole[:, 0] = np.sqrt(counts)[:, None] * np.hstack([np.ones((len(counts), 1)), means - origin])
    whole[:, 1:, 1:] = factors
    leftover = whole[:, -1, -1] ** 2
    pooled = np.sqrt([[leftover.sum()]]) if variables.varying else whole[0, 1:, 1:]
    return Summary(
        variables,
        {member: 1 for part in variables.parts for member in part},
        levels,
        dict(levels),
        cells,
        counts,
        np.append(0.0, origin),
        np.full(size, STORED_RESOLUTION),
        Triangle(whole[:, :local], pooled, leftover),
    )
