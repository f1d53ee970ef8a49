"""Predictions on a grid of predictor values, averaged over whatever was not asked about.

For y ~ a * b + log(x), the adjusted mean of a = "lo" is the prediction at each level of b, with x
at its mean, averaged with equal weights. A prediction is a sum over terms, so each term is averaged
over its own variables alone: a:b over b, and log(x) over nothing. The whole grid is never built.

A variable is an expression that is set directly: a factor, by the positions of its levels, or else
a numeric column or term, by its values.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from math import prod
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from regformula.analyses.nesting import Nest, find_nests, linked
from regformula.arrays import Array
from regformula.data.batch import Batch
from regformula.data.columns import Labels, RowNames
from regformula.engine.sample import FindFewValues, MeasureSpread
from regformula.errors import RegformulaError
from regformula.formula.coding import Subterm
from regformula.formula.derivatives import exact_derivative
from regformula.formula.evaluate import ModelFrame, is_own
from regformula.formula.terms import (
    Call,
    Constant,
    Expression,
    Name,
    calls,
    columns_of,
    rewrite,
    walk,
)
from regformula.inference.functions import LinearFunctions
from regformula.inference.linear_fit import LinearFit
from regformula.prepare.problem import Problem

Settings: TypeAlias = Mapping[Expression, Array]
Given: TypeAlias = Container[Expression]  # the variables that have a value in each row
_COLUMNS_CROSSED = 8


def count_rows(settings: Settings) -> int:
    """Count the rows of some settings. With no variables there is one row."""
    return max(map(len, settings.values()), default=1)


def crossed(settings: Settings) -> dict[Expression, Array]:
    """Give a row for each combination of values, with the last variable changing fastest."""
    columns = np.meshgrid(*settings.values(), indexing="ij")
    return {variable: column.ravel() for variable, column in zip(settings, columns, strict=True)}


class _Points(NamedTuple):
    """The points at which one term is evaluated, for each distinct row that is asked for."""

    values: Settings
    weights: Array  # distinct rows x points; zero where a row has fewer points than another
    distinct: Array | slice  # the distinct row behind each row that is asked for

    def average(self, columns: Array) -> Array:
        """Average columns that have a row for each point."""
        by_row = columns.reshape(*self.weights.shape, -1)
        return np.asarray(np.einsum("up,upc->uc", self.weights, by_row)[self.distinct])


class Grid:
    """The values of a model's variables: those in `settings`, or else their defaults."""

    def __init__(self, problem: Problem, fit: LinearFit, settings: Settings) -> None:
        self._problem = problem
        self._fit = fit
        self._design = fit.design
        self._levels = problem.summary.levels
        self._settings = settings
        self._offsets = [offset.expression for offset in problem.offsets]
        self._defaults: dict[Expression, Array] = {}

    def functions(self, rows: Settings, slope: Expression | None = None) -> LinearFunctions:
        """Give the mean in each of some rows of settings, or its derivative by one variable."""
        design, count = self._design, count_rows(rows)
        shared = np.zeros((count, design.width))
        for subterm, place in design.places:
            variables = self.variables((m.factor.expression for m in subterm.factors), rows)
            if slope is None or slope in variables:
                points = self._points(variables, rows)
                shared[:, place] = points.average(self._columns(subterm, points.values, slope))
        if slope is None:
            shared -= design.shift
        constant = np.zeros(count)
        for offset in self._offsets:
            points = self._points(self.variables([offset], rows), rows)
            if slope is None:
                constant += points.average(self.evaluate(offset, points.values))[:, 0]
            else:
                constant += points.average(self._derivative(offset, points.values, slope))[:, 0]
        return LinearFunctions(*self._local(rows, count, slope), shared, constant)

    def terms(self) -> list[list[Expression]]:
        """List the expressions in each term, counting each offset as one."""
        terms = [[factor.expression for factor in term] for term in self._design.span.all_terms]
        return [*terms, *([offset] for offset in self._offsets)]

    def variables(self, expressions: Iterable[Expression], given: Given) -> list[Expression]:
        """List the variables that some expressions depend on."""
        return list(dict.fromkeys(v for e in expressions for v in self._inputs(e, given)))

    def values(self, variable: Expression) -> Array:
        """Give the values over which a variable is averaged.

        A numeric column stands at its mean, unless it has only two values, as emmeans has it.
        """
        if variable in self._settings:
            return self._settings[variable]
        if variable in self._levels:
            return np.arange(len(self._levels[variable]))
        if variable not in self._defaults:
            assert isinstance(variable, Name)
            sample = self._problem.rows(f"The mean of {variable.name}")
            few = sample.run(FindFewValues(variable.name))
            found = sorted(few) if len(few) == 2 else [sample.run(MeasureSpread(variable)).mean]
            self._defaults[variable] = np.array(found, dtype=float)
        return self._defaults[variable]

    @cached_property
    def nests(self) -> list[Nest]:
        """The factors whose levels belong to those of others."""
        return find_nests(self._problem, self._fit)

    def evaluate(self, expression: Expression, values: Settings) -> Array:
        """Give an expression's values, or a factor's codes, at some points."""
        if expression in values:
            return values[expression]
        count = count_rows(values)
        if not self._inputs(expression, values):
            return np.tile(self._mean_over_rows(expression), (count, 1))
        frame = self._frame(expression, values, count)
        try:
            if expression in self._levels:
                return self._design.summary.codes(frame, expression)
            return frame.numbers(expression)
        except RegformulaError as error:
            name = self._problem.recipe.name(expression)
            raise RegformulaError(f"{name} has no value there. Choose others with at=.") from error

    def _frame(self, expression: Expression, values: Settings, count: int) -> ModelFrame:
        known: dict[Expression, Array | Labels] = dict(values)
        for factor in self._levels.keys() & values.keys():
            known[factor] = Labels(values[factor], self._levels[factor])
        for column, factor in self._factor_of.items():
            if factor in values and column not in values:
                labels = Labels(values[factor], self._levels[factor])
                numeric = all(isinstance(level, Real) for level in labels.levels)
                known[column] = labels.decode().astype(float) if numeric else labels
        self._problem.learn([expression])
        rows = RowNames(pd.RangeIndex(count))
        return ModelFrame(Batch({}, rows), self._problem.recipe).assuming(known)

    @cached_property
    def _factor_of(self) -> dict[Name, Expression]:
        """The model's factors whose levels are simply the values of a column: the first of each."""
        factors = (f for f in reversed(self._design.variables.factors) if isinstance(f, Call))
        return {factor.args[0]: factor for factor in factors if isinstance(factor.args[0], Name)}

    @cached_property
    def _own_columns(self) -> set[Expression]:
        """The columns that have values of their own, as numbers or as the levels of a factor."""
        members = (member for part in self._design.variables.parts for member in part)
        return {*map(Name, columns_of(*members)), *self._factor_of}

    def _inputs(self, expression: Expression, given: Given) -> list[Expression]:
        """List the variables behind an expression. With none, it stands at its mean."""
        if expression in given or expression in self._settings:
            return [expression]
        if isinstance(expression, Constant):
            return []
        if isinstance(expression, Name):
            return [self._factor_of.get(expression, expression)]
        columns = [Name(name) for name in columns_of(expression)]
        is_set = any(part in given or part in self._settings for part in walk(expression))
        if expression in self._levels:  # I(x > 0) follows x, if x has a value of its own
            follows = is_set or not self._own_columns.isdisjoint(columns)
            if not follows or expression in self._factor_of.values():
                return [expression]
            return self.variables(expression.args, given) or [expression]
        by_level = not self._factor_of.keys().isdisjoint(columns)
        computable = self._is_computable(expression, is_set or by_level)
        return self.variables(expression.args, given) if computable else []

    def _is_computable(self, call: Call, is_set: bool) -> bool:
        """Whether a term is worked out from its columns' values, or else stands at its own mean.

        It stands there if it needs labels that are no factor. Unless a column is set, it also does
        if it calls the user's function, or has too many columns to cross.
        """
        if (sample := self._problem.sample) is None:
            return True
        # A factor within it, such as the groups of x_c, is set by its levels and not its columns.
        columns = columns_of(rewrite(call, lambda p: Constant(0) if p in self._levels else p))
        if not all(sample.is_numeric(name) or Name(name) in self._factor_of for name in columns):
            return calls(call, "C")
        own = list(filter(is_own, walk(call)))
        for function in own if is_set else ():
            sample.first.require_row_by_row(function)
        return is_set or not (own or len(columns) > _COLUMNS_CROSSED)

    def _mean_over_rows(self, expression: Expression) -> Array:
        total = self._problem.rows("A mean").fold(
            lambda frame: frame.numbers(expression).sum(axis=0), lambda parts: np.sum(parts, axis=0)
        )
        return np.asarray(total / self._fit.n)

    def _points(self, variables: Sequence[Expression], rows: Settings) -> _Points:
        """Cross the distinct rows with the values of the variables that they leave open."""
        nests = linked(self.nests, variables, {*rows, *self._settings})
        variables = list(dict.fromkeys([*variables, *(f for nest in nests for f in nest.factors)]))
        given = {variable: rows[variable] for variable in variables if variable in rows}
        free = {variable: self.values(variable) for variable in variables if variable not in rows}
        size = prod(map(len, free.values()))
        distinct: Array | slice = slice(None)
        if given and size > 1:
            table = np.column_stack(list(given.values()))
            _, firsts, inverse = np.unique(table, True, True, axis=0)
            given, distinct = {v: column[firsts] for v, column in given.items()}, inverse.ravel()
        count = count_rows(given)
        values = {variable: np.repeat(column, size) for variable, column in given.items()}
        values |= {variable: np.tile(column, count) for variable, column in crossed(free).items()}
        if not nests:
            return _Points(values, np.full((count, size), 1 / size), distinct)
        # Keep in each row only the points that exist, so that nests cost no more than their cells.
        weights = np.prod([nest.shares(values) for nest in nests], axis=0).reshape(count, size)
        used = np.argsort(weights == 0, axis=1)[:, : max(1, (weights > 0).sum(axis=1).max())]
        places = (used + size * np.arange(count)[:, None]).ravel()
        weights = np.take_along_axis(weights, used, axis=1)
        with np.errstate(invalid="ignore"):
            weights /= weights.sum(axis=1, keepdims=True)
        return _Points({v: column[places] for v, column in values.items()}, weights, distinct)

    def _columns(self, subterm: Subterm, values: Settings, slope: Expression | None) -> Array:
        """Give a subterm's columns at some points, or their derivative by the product rule."""
        product, derivative = np.ones((1, 1)), np.zeros((1, 1))
        for member, picks in subterm.picks():
            expression = member.factor.expression
            own, change = self.evaluate(expression, values), np.zeros((1, 1))
            if member.factor.categorical:
                own = member.contrast[0][own]
            elif slope is not None:
                change = self._derivative(expression, values, slope)
                change = change[:, picks % change.shape[1]]
            own = own.reshape(len(own), -1)[:, picks]
            product, derivative = product * own, derivative * own + product * change
        return product if slope is None else derivative

    def _derivative(self, expression: Expression, values: Settings, slope: Expression) -> Array:
        if expression == slope or slope not in self._inputs(expression, values):
            return np.full((count_rows(values), 1), float(expression == slope))
        x, spread = values[slope], self._problem.rows("A slope").run(MeasureSpread(slope))
        scale = np.full(len(x), spread.high[0] - spread.low[0])
        if spread.low[0] * spread.high[0] > 0:  # a log or a root changes fastest near zero
            scale = np.minimum(scale, np.abs(x) + (x == 0) * scale)
        points = x + np.outer([-10, -1, 0, 1, 10], np.maximum(1e-5 * scale, np.spacing(abs(x))))
        far_low, low, middle, high, far_high = (
            self.evaluate(expression, {**values, slope: at}).reshape(len(x), -1).astype(float)
            for at in points
        )
        step = points[3] - points[1]
        exact = exact_derivative(self._frame(expression, values, len(x)), expression, slope, step)
        if exact is not None:
            return exact
        # On a smooth curve, a step a tenth as long has a hundredth of the bend.
        changes = [high + low - 2 * middle, far_high + far_low - 2 * middle, high - low]
        bend, far_bend, rise = np.linalg.norm(changes, axis=2)
        if (sharp := (bend > far_bend / 20) & (bend > rise / 100)).any():
            raise RegformulaError(
                f"{self._problem.recipe.name(expression)} has a step or a corner at "
                f"{x[sharp][0]:g}, so it has no one slope there. Give at= a value on either side."
            )
        return np.asarray((high - low) / step[:, None])

    def _local(self, rows: Settings, count: int, slope: Expression | None) -> tuple[Array, Array]:
        """Give the groups that each row touches, and its weights on their own columns."""
        design = self._design
        own = [factor.expression for factor in (design.group, design.slope) if factor]
        points = self._points(self.variables(own, rows), rows)
        shape = points.weights.shape
        groups = self.evaluate(own[0], points.values) if own else np.zeros(1, np.intp)
        local = np.full((len(groups), len(design.local)), float(slope is None))
        if design.slope is not None and slope is None:
            x = self.evaluate(own[1], points.values)
            local[:, 1] = x.ravel() - design.summary.origin[design.local[1]]
        elif design.slope is not None and slope is not None:
            local[:, 1] = self._derivative(own[1], points.values, slope).ravel()
        local = (local.reshape(*shape, -1) * points.weights[:, :, None])[points.distinct]
        groups = groups.reshape(shape)[points.distinct]
        local = np.broadcast_to(local, (count, *local.shape[1:]))
        return np.broadcast_to(groups, (count, shape[1])), local
