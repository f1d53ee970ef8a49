"""Sums typed in from a textbook or an exam, turned into the summary that rows would have given."""

from collections.abc import Hashable, Mapping, Sequence
from decimal import Context, Decimal, localcontext
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regformula import limits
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
from regformula.formula.model import Model, recognise
from regformula.formula.parse import parse
from regformula.formula.terms import (
    CENTRED,
    Call,
    Expression,
    Factor,
    Formula,
    Name,
    columns_of,
    term_name,
    walk,
)
from regformula.prepare.centring.raw_column import (
    candidate_groups,
    centred_within,
    raw_name,
    substituted,
)
from regformula.prepare.moments import Given, Moments, matrix_sums, moments, named_matrices
from regformula.prepare.options import Options, group_factor
from regformula.prepare.problem import Problem
from regformula.prepare.rows import with_categoricals
from regformula.prepare.sum_names import (
    LINE_VARIABLES,
    MOST_NAMED,
    RSS,
    factor_variables,
    find_sums,
    has_line_sums,
    is_line_sum,
)


class FromSums(NamedTuple):
    """A model with its problem. Without Syy or RSS, the problem has no error left."""

    problem: Problem
    model: Model
    has_error: bool


def from_sums(text: str, sums: Any, options: Options, group: str | None) -> FromSums:
    """Build the problem for lines, numeric factors or one group from its sums or matrices."""
    formula = parse(text).formula()
    if isinstance(sums, pd.Series):
        sums = sums.to_dict()
    if isinstance(sums, pd.DataFrame) and sums.index.name not in (None, *sums):
        sums = sums.reset_index()
    matrices = named_matrices(sums)
    table = (
        None
        if matrices
        else open_table(sums, ["n", "Sxx", "S11", *columns_of(*formula.expressions)])
    )
    model = recognise(formula) if table is None else _recognise(formula, table, group_factor(group))
    _require_summable(model)
    model = _resolve_centring(model)
    notes = ["Computed from sums alone, so the residuals could not be checked."]
    variables = _variables(model, notes, in_order=table is None)
    levels: dict[Expression, tuple[Hashable, ...]] = {}
    cells = np.zeros((0, 1), np.intp)
    with localcontext(Context(prec=60)):
        if table is not None:
            groups, levels, cells = _read(model, table, variables)
        elif _group(model) or len(variables) < 2:
            raise RegformulaError(
                "XtX and XtY are for numeric factors. For groups, give their sums."
            )
        else:
            groups = {"": matrix_sums(matrices, variables)}
        found = [moments(given, variables, where) for where, given in groups.items()]
    if abs(found[0].weight / found[0].n - 1) > 1e-9:
        notes.append(
            f"XtX_inv is rounded: it implies n = {found[0].weight:.7g}, which the working calls w. "
            "It is used as given, so SST and R² carry its rounding too."
        )
    summary = _assemble(model, levels, cells, found)
    if (factor := _group(model)) is not None:
        require_two_levels(summary, factor)
    if model.x is not None and model.raw_x != model.x:
        if len(summary.counts) > 1 and not _has_x_means(summary):
            raise RegformulaError(
                "Every xbar is zero, so these are sums of x_c. Give each group's mean of x itself."
            )
        notes.append(f"{model.x.name} was taken as {model.raw_x.name} centred, with xbar its mean.")
    problem = Problem(summary, None, _recipe(model, summary), options, model, tuple(notes))
    return FromSums(problem, model, all(g["y", "y"] or g[RSS] for g in groups.values()))


def _group(model: Model) -> Factor | None:
    """Give the groups of lines, or of a one-way layout."""
    return model.group or next((f for f in model.formula.factors if f.categorical), None)


def _variables(model: Model, notes: list[str], in_order: bool) -> Sequence[str]:
    """Say what the sums call each numeric term, and the response."""
    if model.x is not None:
        return LINE_VARIABLES
    names = [] if _group(model) else [term_name(term) for term in model.formula.terms if term]
    if len(names) > (most := limits.TYPED_FACTORS if in_order else MOST_NAMED):
        raise RegformulaError(
            f"Named sums serve up to {MOST_NAMED} factors, and XtX up to {limits.TYPED_FACTORS}. "
            f"The formula has more than {most}."
        )
    *usual, y = factor_variables(len(names))
    own = [name.casefold() for name in names]
    free = (v for v in usual if v not in own)
    variables = (
        usual
        if in_order
        else [v if v in usual and own.count(v) == 1 else next(free, "") for v in own]
    )
    if in_order:
        notes.append(f"The matrices were read in the order: constant, {', '.join(names)}.")
    elif variables != own:
        notes.append(f"In the sums, {listed(map('{} is {}'.format, variables, names), 9)}.")
    return [*variables, y]


def _recognise(formula: Formula, table: Table, named: Factor | None) -> Model:
    """Find the model, taking a predictor that is a column of the sums for the groups."""
    predictors = columns_of(*formula.expressions[1:])
    formula = with_categoricals(formula, lambda name: name in table.names and name != "n")
    model = recognise(formula, named)
    two_numeric = [factor.categorical for factor in formula.factors] == [False, False]
    if two_numeric and has_line_sums(table.names):
        raise RegformulaError(
            f"These are sums for lines, so one of {listed(map(repr, predictors))} must be the "
            f"column of groups. The columns are {listed(map(repr, table.names), 12)}."
        )
    labels = [name for name in table.names if not is_line_sum(name)]
    if model.x is not None and model.group is None and len(labels) == 1:
        rows = next(table.pieces(Request({labels[0]: "labels"})))[1]
        if len(rows) > 1:
            return recognise(formula, group_factor(labels[0]))
    return model


def _require_summable(model: Model) -> None:
    formula, group = model.formula, _group(model)
    numeric = [factor for factor in formula.factors if not factor.categorical]
    is_plain = () in formula.terms and not group and not any(f.is_basis for f in numeric)
    if (
        model.nuisance
        or formula.offsets
        or not (model.x or is_plain or list(formula.factors) == [group])
    ):
        raise RegformulaError(
            "from_summary fits lines, such as y ~ C(g) * x, numeric factors with a constant, such "
            f"as y ~ x1 + x2, and one-way layouts, y ~ g. {formula.text} is none of these."
        )
    for factor in (formula.response, *(numeric if model.x is None else [model.raw_x])):
        if any(map(learns, walk(factor.expression))):
            raise RegformulaError(
                f"{factor.name} would need the rows. Name the variable that was summed instead."
            )
    call = group and group.expression
    if isinstance(call, Call) and not (
        isinstance(call.args[0], Name) and set(dict(call.keywords)) <= {"first", "levels"}
    ):
        raise RegformulaError("With sums, the group must be a column of them, as in C(g).")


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


def _read(
    model: Model, table: Table, variables: Sequence[str]
) -> tuple[dict[str, Given], dict[Expression, tuple[Hashable, ...]], Array]:
    """Give each group's sums, keyed by words for where they are, with the levels and cells."""
    factor = _group(model)
    group = None if factor is None else columns_of(factor.expression)[0]
    found = find_sums([name for name in table.names if name != group], variables)
    roles: dict[str, Role] = {name: "any" for forms in found.values() for name in forms.values()}
    if group is not None:
        roles[group] = "labels"
    table.require(roles)
    batch = complete_rows(*next(table.pieces(Request(roles))), Request(roles))
    if batch.dropped.incomplete or not len(batch):
        raise RegformulaError(
            f"The sums have missing values in {listed(batch.dropped.by_column or roles)}."
        )
    labels: Any = factor and ModelFrame(batch, Recipe()).labels(factor.expression)
    found_levels = labels.decode().tolist() if group else [None]
    if len(set(found_levels)) != len(batch):
        raise RegformulaError(
            "Give one row of sums for each group, and name the group in the formula."
        )

    def typed(name: str, row: int) -> Decimal:
        if isinstance(column := batch.columns[name], Labels):
            raise RegformulaError(f"{name} must be a number.")
        return Decimal(str(column[row]))

    groups: dict[str, Given] = {
        f" in group {level!r}" * bool(group): {
            which: {form: typed(name, row) for form, name in forms.items()}
            for which, forms in found.items()
        }
        for row, level in enumerate(found_levels)
    }
    if factor is None:
        return groups, {}, np.zeros((0, 1), np.intp)
    order = level_order(factor.expression, found_levels, labels.levels if labels.ordered else None)
    return groups, {factor.expression: order}, np.array([positions(found_levels, order)])


def _assemble(
    model: Model,
    levels: Mapping[Expression, tuple[Hashable, ...]],
    cells: Array,
    groups: Sequence[Moments],
) -> Summary:
    variables = Variables.of(model)
    counts, weights, means, factors = (np.array(values) for values in zip(*groups, strict=True))
    origin = np.clip(0, means.min(axis=0), means.max(axis=0))
    size, local = len(origin) + 1, 1 + len(variables.varying)
    whole = np.zeros((len(counts), size, size))
    whole[:, 0] = np.sqrt(weights)[:, None] * np.hstack([np.ones((len(counts), 1)), means - origin])
    whole[:, 1:, 1:] = factors
    leftover = whole[:, -1, -1] ** 2
    pooled = np.sqrt([[leftover.sum()]]) if local == size - 1 else whole[0, 1:, 1:]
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
