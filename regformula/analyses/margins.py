"""What of=, by=, at= and x= ask for: the rows of a table, and where everything else stands."""

import datetime
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from regformula import limits
from regformula.analyses.analysis import Analysis
from regformula.analyses.grid import Grid, crossed
from regformula.analyses.pairs import find_level
from regformula.arrays import Array
from regformula.data.columns import DATE
from regformula.data.series import read_times
from regformula.data.spelling import with_plain_zones
from regformula.errors import RegformulaError, finite, listed, unknown
from regformula.formula.terms import Call, Expression, Factor, Name, columns_of, walk

_TIMES = str | datetime.date | datetime.timedelta | np.datetime64 | np.timedelta64


class Margins:
    """The rows of a table of means or slopes. Those of one level of `by` are together."""

    def __init__(
        self,
        analysis: Analysis,
        of: Any = None,
        by: Any = None,
        at: Any = None,
        x: Any = None,
        slopes: bool = False,
    ) -> None:
        self._analysis, self._problem, self._model = analysis, analysis.problem, analysis.model
        self._levels = self._problem.summary.levels
        self.slope = self._read_slope(x) if slopes else None
        self.by = self._read_variables("by", by)
        self.of = self._default_of() if of is None else self._read_variables("of", of)
        if twice := set(self.of) & set(self.by):
            raise RegformulaError(f"{self.name(twice.pop())} cannot be in both of= and by=.")
        self.given = self._read_at(at)
        self.grid = self._make_grid()
        for nest in self.grid.nests:  # plot 1 of one block has nothing to do with that of another
            if nest.reuses_labels and nest.factors[0] in self.of:
                self.of[:0] = [f for f in nest.factors[1:] if f not in (*self.of, *self.by)]
        self.rows = self._cross([*self.by, *self.of])

    def name(self, variable: Expression) -> str:
        """Name a variable as the user would."""
        return next(name for name, found in self._variables.items() if found == variable)

    def labels(self, variable: Expression, values: Array | None = None) -> list[Hashable]:
        """Give a variable's labels, or its numbers, by default in each row."""
        found = (self.rows[variable] if values is None else values).tolist()
        return [self._levels[variable][i] for i in found] if variable in self._levels else found

    @cached_property
    def others(self) -> dict[Expression, Array]:
        """The values of each variable that matters to the table, and is not in its rows."""
        involved: list[Expression] = []
        for term in self.grid.terms():
            variables = self.grid.variables(term, self.rows)
            if self.slope is None or self.slope in variables:
                involved += self.grid.variables((e for e in term if e != self.slope), self.rows)
        nests = (nest for nest in self.grid.nests if not nest.reuses_labels)
        fixed = {f for nest in nests if nest.factors[0] in self.rows for f in nest.factors}
        fixed |= {*self.rows}
        return {v: self.grid.values(v) for v in dict.fromkeys(involved) if v not in fixed}

    def interacting(self) -> Iterator[tuple[Expression, Expression]]:
        """Find each variable of `of` that interacts with one that is averaged over."""
        nested = {nest.factors[0] for nest in self.grid.nests}
        averaged = [v for v, values in self.others.items() if len(values) > 1 and v not in nested]
        for term in self.grid.terms() if averaged else ():
            variables = self.grid.variables(term, self.rows)
            if len(term) > 1 and (self.slope is None or self.slope in variables):
                yield from ((a, b) for a in self.of for b in averaged if {a, b} <= set(variables))

    @cached_property
    def _factors(self) -> list[Factor]:
        model = self._model
        return list(dict.fromkeys([*model.formula.factors, *filter(None, [model.group])]))

    @cached_property
    def _numeric(self) -> list[Factor]:
        """The numeric factors, with the x of lines uncentred."""
        model = self._model
        return [model.raw_x if f == model.x else f for f in self._factors if not f.categorical]

    @cached_property
    def _variables(self) -> dict[str, Expression]:
        """Every name that can be used: columns first, then terms."""
        factors = [factor for factor in self._factors if factor.categorical]
        offsets = self._model.formula.offsets
        numeric = columns_of(*(factor.expression for factor in (*self._numeric, *offsets)))
        taken = {*numeric, *(factor.title for factor in factors)}
        names: dict[str, Expression] = {}
        for factor in factors:
            columns = columns_of(factor.expression)
            if len(columns) == 1 and (columns[0] == factor.title or columns[0] not in taken):
                names.setdefault(columns[0], factor.expression)
        for name in numeric:
            names.setdefault(name, Name(name))
        for factor in (*factors, *(f for f in self._numeric if not f.is_basis)):
            names.setdefault(factor.name, factor.expression)
        return names

    def _find(self, option: str, name: Any) -> Expression:
        if not isinstance(name, str):
            raise RegformulaError(f"{option}= takes names of columns, as text, not {name!r:.40}.")
        squeezed = {_squeezed(known): found for known, found in self._variables.items()}
        found = self._variables.get(name) or squeezed.get(_squeezed(name))
        if found is None:
            names = dict.fromkeys(map(self.name, self._variables.values()))
            raise unknown("predictor", name, names)
        return found

    def _read_variables(self, option: str, names: Any) -> list[Expression]:
        names = [] if names is None else names if isinstance(names, list | tuple) else [names]
        return list(dict.fromkeys(self._find(option, name) for name in names))

    def _default_of(self) -> list[Expression]:
        factors = [f.expression for f in self._factors if f.categorical]
        factors = [factor for factor in dict.fromkeys(factors) if factor not in self.by]
        group = self._model.groups or self._variables.get(self._problem.group or "")
        if group is not None and group in factors:
            return [group]
        if len(factors) > 1:
            raise RegformulaError(
                f"Say which factor with of=. The factors are {listed(map(self.name, factors), 12)}."
            )
        return factors

    def _read_slope(self, x: Any) -> Expression:
        if x is None and self._model.x is not None:
            return self._model.raw_x.expression
        columns = columns_of(*(factor.expression for factor in self._numeric))
        columns = [name for name in columns if self._variables[name] not in self._levels]
        if not columns:
            raise RegformulaError("The model has no numeric column, so it has no slope.")
        if x is None and len(columns) > 1:
            raise RegformulaError(
                f"Say which slope with x=. The choices are {listed(columns, 12)}."
            )
        slope = self._find("x", columns[0] if x is None else x)
        if slope in self._levels:
            raise RegformulaError(f"{x} is a factor, so it has no slope. Use gaps(of={x!r}).")
        return slope

    def _read_at(self, at: Any) -> dict[Expression, Array]:
        if at is None:
            return {}
        if not isinstance(at, Mapping):
            variable = self._only_x(at)
            return {variable: np.array([self._read_number("at", variable, at)])}
        given = {}
        for name, values in at.items():
            variable = self._find("at", name)
            listing = list(values) if pd.api.types.is_list_like(values) else [values]
            if variable in self._levels:
                read = [find_level(self._levels[variable], value, "level") for value in listing]
            else:
                read = [self._read_number(f"at[{name!r}]", variable, v) for v in listing]  # type: ignore[misc]
            if not read or variable in given:
                raise RegformulaError(f"at= must give {name} one value, or one list of values.")
            given[variable] = np.array(list(dict.fromkeys(read)))
        return given

    def _only_x(self, at: Any) -> Expression:
        """Find the variable that a bare number refers to."""
        numeric = self._numeric if self._model.x is None else [self._model.raw_x]
        columns = columns_of(*(factor.expression for factor in numeric))
        if not columns:
            raise RegformulaError("The model has no numeric column for at= to set.")
        plain = (f.expression == Name(columns[0]) or f.is_basis for f in numeric)
        if len(columns) == 1 and (any(plain) or self._model.centres_within):
            return Name(columns[0])
        names = [columns[0], numeric[0].name] if len(numeric) == 1 else columns[:2]
        choices = " or ".join(f'at={{"{name}": {at!r:.40}}}' for name in dict.fromkeys(names))
        raise RegformulaError(f"at={at!r:.40} could mean more than one thing. Write {choices}.")

    def _read_number(self, option: str, variable: Expression, value: Any) -> float:
        unit = self._problem.unit(variable.name) if isinstance(variable, Name) else ""
        if unit and isinstance(value, _TIMES):
            if unit == DATE and isinstance(value, str):
                value = with_plain_zones(pa.array([value]))[0].as_py()
            try:
                time = pd.Timestamp(value) if unit == DATE else pd.Timedelta(value)
            except (TypeError, ValueError) as error:
                raise RegformulaError(f"{option}={value!r} cannot be read as {unit}.") from error
            value = np.asarray(read_times(pd.Series([time])).values)[0]
        return finite(option, value)

    def _make_grid(self) -> Grid:
        """Combine at= with the family's own settings. A term follows any column that is set."""
        asked = {*self.given, *self.of, *self.by, *filter(None, [self.slope])}
        for term in (variable for variable in self.given if isinstance(variable, Call)):
            if inner := asked.intersection(walk(term)) - {term}:
                raise RegformulaError(
                    f"{self.name(term)} depends on {self.name(inner.pop())}, so give at= for that."
                )
        own = self._analysis.settings.items()
        settings = {v: value for v, value in own if not asked.intersection(walk(v)) - {v}}
        if isinstance(self.slope, Call) and self.slope not in (*settings, *self.given):
            settings[self.slope] = np.zeros(1)  # a slope per unit of a term is the same anywhere
        grid = Grid(self._problem, self._analysis.fit, settings | self.given)
        for variable in asked & self._levels.keys():
            inputs = Grid(self._problem, self._analysis.fit, {}).variables([variable], ())
            if sources := [v for v in inputs if v in self._levels and v != variable]:
                raise RegformulaError(
                    f"{self.name(variable)} is computed from {self.name(sources[0])}, so it "
                    "cannot be set on its own. Ask for that factor's levels instead."
                )
        for factor in (*self._numeric, *self._model.formula.offsets):
            columns = [name for name in columns_of(factor.expression) if Name(name) in asked]
            if columns and not grid.variables([factor.expression], asked):
                raise RegformulaError(
                    f"{factor.name} uses labels that are not a factor of the model, so it cannot "
                    f"follow {columns[0]}. Add their column to the formula, or compute this term "
                    "as a column first."
                )
        if isinstance(self.slope, Name):  # or a term such as f(x) would stand still, at its mean
            settings[self.slope] = grid.values(self.slope)
        return Grid(self._problem, self._analysis.fit, settings | self.given)

    def _cross(self, variables: list[Expression]) -> dict[Expression, Array]:
        for variable in variables:
            is_set = variable in self._levels or variable in self.given
            if not is_set and (isinstance(variable, Call) or len(self.grid.values(variable)) < 2):
                name = self.name(variable)
                raise RegformulaError(
                    f'{name} is numeric, so give its values too, as in at={{"{name}": [1, 2]}}.'
                )
        values = {variable: self.grid.values(variable) for variable in variables}
        if (count := prod(map(len, values.values()))) > limits.GROUPS:
            raise RegformulaError(
                f"The table would have {count:,} rows; the limit is {limits.GROUPS:,}."
            )
        rows, exists = crossed(values), np.ones(count, dtype=bool)
        for nest in self.grid.nests:
            exists &= nest.holds(rows)
        if not exists.any():
            raise RegformulaError("The levels in at= never occur together. Choose others.")
        return {variable: column[exists] for variable, column in rows.items()}


def _squeezed(name: str) -> str:
    return name.replace(" ", "").replace("^", "**").replace("np.", "").replace("`", "")
