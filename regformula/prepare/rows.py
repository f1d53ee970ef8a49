"""From formulas and data to recognised models and the problem that fits them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from regformula.data.batch import Request
from regformula.data.files import open_table
from regformula.data.series import Role
from regformula.data.source import Source
from regformula.data.table import Table
from regformula.engine.design import require_two_levels
from regformula.engine.sample import FindFewValues, Job, MeasureSpread, Sample
from regformula.engine.summary import summarise
from regformula.engine.variables import Variables
from regformula.errors import RegformulaError
from regformula.formula.evaluate import Recipe
from regformula.formula.model import Model, recognise
from regformula.formula.parse import parse
from regformula.formula.terms import (
    COMPARISONS,
    LOGIC,
    Expression,
    Formula,
    Name,
    as_groups,
    calls,
    columns_of,
    walk,
)
from regformula.prepare.centring.glimpse import TakeGlimpse
from regformula.prepare.centring.lost_means import SpreadAsRead, find_lost_means
from regformula.prepare.centring.raw_column import CentredColumns, raw_name
from regformula.prepare.options import DataOptions, Options, group_factor
from regformula.prepare.problem import Problem
from regformula.prepare.selection import names_in, with_selection


def from_rows(
    texts: Sequence[str], data: Any, options: Options, given: DataOptions
) -> tuple[Problem, list[Model]]:
    """Read the data once for some formulas, and summarise the rows that are complete for all."""
    parsed = [parse(text, given.functions) for text in texts]
    named = [name for each in parsed for name in each.columns]
    wanted = filter(None, [*named, *map(raw_name, named), *names_in(given), given.group])
    table = open_table(data, list(dict.fromkeys(wanted)), given.layout)
    not_in_dot = [given.weights] if isinstance(given.weights, str) else []
    formulas = [each.formula(table.names, not_in_dot) for each in parsed]
    require_same_response(formulas)

    group = group_factor(given.group)
    request = with_selection(_request(formulas, given), given, table.names)
    centred = CentredColumns(formulas, request, table.names, group)
    sample = Sample(Source(table, centred.request), _recipe(formulas, given))
    formulas = [_typed(formula, sample, table) for formula in formulas]
    sample, formulas = centred.settle(sample, formulas, given.x_means)
    models = [recognise(formula, group) for formula in formulas]
    problem = summarised(sample, models, options)
    doubted = models if given.x_means is None else []
    lost, assumed = find_lost_means(sample, problem.summary, doubted, table)
    notes = tuple(dict.fromkeys([*centred.notes, *assumed]))
    problem = replace(problem, notes=notes, centrings=centred.found, lost=lost, group=given.group)
    return problem, models


def summarised(sample: Sample, models: Sequence[Model], options: Options) -> Problem:
    """Reduce the rows for some models, in one pass where no transform has to learn first."""
    variables = Variables.of(*models)
    summary = summarise(sample, variables, _descriptive_jobs(sample, models))
    for model in models:
        if model.group is not None:
            require_two_levels(summary, model.group)
    return Problem(summary, sample, sample.recipe, options, models[0])


def require_same_response(formulas: Sequence[Formula]) -> None:
    """Refuse to compare models of different things."""
    for formula in formulas[1:]:
        if formula.response != formulas[0].response:
            raise RegformulaError(
                f"The models have different responses, {formulas[0].response.name} and "
                f"{formula.response.name}, so their sums of squares cannot be compared."
            )
        if set(formula.offsets) != set(formulas[0].offsets):
            raise RegformulaError(
                "The models have different offsets. To test that a slope has a given value, use "
                'contrast(), as in contrast("x = 1").'
            )


def with_categoricals(formula: Formula, is_group: Callable[[str], bool]) -> Formula:
    """Wrap in C() the factors that are groups without it: labels, and true or false."""

    def wrapped(expression: Expression) -> Expression:
        labelled = isinstance(expression, Name) and is_group(expression.name)
        is_factor = labelled or calls(expression, *COMPARISONS, *LOGIC)
        return as_groups(expression) if is_factor else expression

    return formula.with_factors(wrapped)


def _request(formulas: Sequence[Formula], given: DataOptions) -> Request:
    """List the columns, marking those that are only ever groups, which need no other reading."""
    roles: dict[str, Role] = {}
    for whole in (whole for formula in formulas for whole in formula.expressions):
        parts = list(walk(whole))
        groups = [part.args[0] for part in parts if calls(part, "C")]
        for name in columns_of(whole):
            only_group = groups.count(Name(name)) == parts.count(Name(name))
            roles[name] = roles.get(name, "labels") if only_group else "any"
    if given.group is not None:
        roles[given.group] = "labels"
    return Request(roles, missing=given.missing)


def _recipe(formulas: Sequence[Formula], given: DataOptions) -> Recipe:
    recipe = Recipe(dict(given.functions))
    for formula in formulas:
        for factor in (formula.response, *formula.factors, *formula.offsets):
            for part in (*walk(factor.expression), as_groups(factor.expression)):
                recipe.names.setdefault(part, factor.name)
    return recipe


def _typed(formula: Formula, sample: Sample, table: Table) -> Formula:
    """Settle what depends on the types of the columns."""
    missing = sample.source.request.missing
    for name in formula.assumed_labels:
        alone = Sample(Source(table, Request({name: "any"}, missing=missing)), Recipe())
        if alone.is_numeric(name):
            raise RegformulaError(
                f"{name} is numeric, so {name} and C({name}) are different terms, and removing "
                "one leaves the other. Spell the term in the same way both times."
            )
    read = sample.first.batch.columns
    return with_categoricals(formula, lambda name: name in read and not sample.is_numeric(name))


def _descriptive_jobs(sample: Sample, models: Sequence[Model]) -> Iterator[Job[Any]]:
    """List what notes and means may ask for, so that a large file need not be read again."""
    for model in models:
        if model.x is not None:
            yield MeasureSpread(model.raw_x.expression, model.groups)
        for name in filter(sample.is_numeric, model.formula.numeric_columns):
            yield from (FindFewValues(name), MeasureSpread(Name(name)))
            yield from (TakeGlimpse(name), SpreadAsRead(name))
