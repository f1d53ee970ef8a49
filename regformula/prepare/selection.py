"""subset= and weights=, which are worked out before incomplete rows are dropped."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from regformula.arrays import Array
from regformula.data.batch import Batch, Request
from regformula.data.columns import gaps_in
from regformula.data.series import Role
from regformula.errors import RegformulaError
from regformula.formula import transforms
from regformula.formula.evaluate import ModelFrame, Recipe, learns
from regformula.formula.functions import OWN
from regformula.formula.parse import parse_expression
from regformula.formula.terms import Call, Expression, Factor, Name, calls, columns_of, walk
from regformula.prepare.options import DataOptions

_FORMS = {
    "weights": "weights= must be a column's name, an expression, or a number for each row.",
    "subset": 'subset= must be a condition as text, like "x > 0", or true or false for each row.',
}
_IS_NA = "is.na"
_WORD = re.compile(r"""'[^']*'|"[^"]*"|`([^`]+)`|([^\W\d][\w.]*+)(?!\s*\()""")


def names_in(given: DataOptions) -> list[str]:
    """List what may be columns in subset= and weights=, by which to find a file's header."""
    texts = [text for text in (given.weights, given.subset) if isinstance(text, str)]
    words = [word for text in texts for found in _WORD.findall(text) for word in found if word]
    return [*texts[: isinstance(given.weights, str)], *words]


def with_selection(request: Request, given: DataOptions, columns: list[str]) -> Request:
    """Add the weights and the subset to a request."""
    roles, weights = dict(request.roles), given.weights
    if isinstance(weights, str) and weights not in columns:
        weigh = Computed.of(weights, given.functions, columns)
        roles |= dict.fromkeys(weigh.columns, "any")
        request = replace(request, weights=weights, weigh=weigh.weights)
    elif isinstance(weights, str):
        roles[weights], request = "any", replace(request, weights=weights)
    elif weights is not None:
        name = "the given weights" if "weights" in columns else "weights"
        request = replace(request, weights=name, weigh=_EachRow("weights", weights))
    if isinstance(given.subset, str):
        subset = Computed.of(given.subset, given.functions, columns)
        conditions = frozenset(subset.columns) - set(roles)
        roles |= {name: subset.role(name, roles) for name in subset.columns}
        request = replace(request, select=subset.selects, conditions=conditions)
    elif given.subset is not None:
        request = replace(request, select=_EachRow("subset", given.subset))
    return replace(request, roles=roles)


@dataclass(frozen=True)
class Computed:
    """An expression that is evaluated on rows that may still have gaps."""

    factor: Factor
    recipe: Recipe

    @classmethod
    def of(
        cls, text: str, functions: Mapping[str, Callable[..., Any]], columns: list[str]
    ) -> "Computed":
        """Read the expression."""
        functions = {**functions, _IS_NA: _refuse_is_na}
        factor = parse_expression(text, functions, columns)
        names = dict.fromkeys(walk(factor.expression), text)
        return cls(factor, Recipe(dict(functions), names=names))

    @property
    def columns(self) -> list[str]:
        """The columns that it reads."""
        return columns_of(self.factor.expression)

    def role(self, column: str, roles: Mapping[str, Role]) -> Role:
        """Leave a column of groups as labels if it is only tested for equality."""
        parts = walk(self.factor.expression)
        users = (part for part in parts if isinstance(part, Call) and Name(column) in part.args)
        only_named = all(calls(user, "==", "!=", "%in%") for user in users)
        return roles.get(column, "any") if only_named else "any"

    def weights(self, batch: Batch) -> Array:
        """Give the weights. A row that lacks one of their columns is dropped for that column."""
        values, present = self._evaluate(self.factor.expression, batch)
        return np.where(present, np.where(np.isnan(values), -np.inf, values), 1.0)

    def selects(self, batch: Batch) -> Array:
        """Say where the condition is true. As in R, it may be so although a column is missing."""
        return np.asarray(self._truth(self.factor.expression, batch) == 1)

    def _truth(self, condition: Expression, batch: Batch) -> Array:
        """Give 1 for true, 0 for false, and a half for not known."""
        match condition:
            case Call("&" | "|" as operator, (left, right)):
                combine = np.minimum if operator == "&" else np.maximum
                return np.asarray(combine(self._truth(left, batch), self._truth(right, batch)))
            case Call("!", (inner,)):
                return 1 - self._truth(inner, batch)
            case Call(function, (Name(column),)) if function == OWN + _IS_NA:
                return gaps_in(batch.columns[column]).astype(float)
        values, present = self._evaluate(condition, batch)
        if not np.isin(values, (0, 1)).all():
            raise RegformulaError(
                f'subset must be a condition, such as "x > 0", not {self.factor.name}.'
            )
        return np.where(present, values, 0.0 if calls(condition, "%in%") else 0.5)

    def _evaluate(self, expression: Expression, batch: Batch) -> tuple[Array, Array]:
        columns = {name: batch.columns[name] for name in columns_of(expression)}
        gaps = map(gaps_in, columns.values())
        present, values = ~np.any([np.zeros(len(batch), bool), *gaps], axis=0), np.zeros(len(batch))
        if present.any():
            complete = {name: column[present] for name, column in columns.items()}
            rows = replace(batch, columns=complete, rows=batch.rows[present])
            frame = ModelFrame(rows, replace(self.recipe, states={}))
            for call in filter(learns, walk(expression)):
                frame.recipe.states[call] = self._learn(call, frame)
            if (found := frame.unchecked(expression)).ndim > 1:
                raise RegformulaError(f"{self.factor.name} must give one value for each row.")
            values[present] = found
        return values, present

    def _learn(self, call: Call, frame: ModelFrame) -> Any:
        if frame.batch.partial:
            raise RegformulaError(
                f"{self.factor.name} needs all the rows at once, and they are read in batches. "
                "Write the statistic as a number."
            )
        return transforms.learn(call, lambda work, _: work(*frame.arguments(call)))


def _refuse_is_na(*_: Any) -> None:
    raise RegformulaError("is.na() takes one column, in subset=, and joins others by !, & or |.")


class _EachRow:
    """Weights, or a subset's true and false, given with a value for each row of the data."""

    def __init__(self, option: str, values: Any) -> None:
        self._option = option
        self._index = values.index if isinstance(values, pd.Series) else None
        try:
            series = pd.Series(values)
            self._values = series.to_numpy(float, na_value=np.nan, copy=True)
        except (TypeError, ValueError) as error:
            raise RegformulaError(_FORMS[option]) from error
        if option == "subset":
            if series.dtype.kind != "b":  # R would take numbers for positions
                raise RegformulaError(_FORMS[option])
            self._values = self._values == 1

    def __call__(self, batch: Batch) -> Array:
        option = f"{self._option}="
        if batch.partial:
            raise RegformulaError(f"For data that are read in batches, {option} must be a column.")
        if len(self._values) != len(batch):
            raise RegformulaError(
                f"{option} has {len(self._values):,} values, and the data have {len(batch):,} rows."
            )
        if self._index is not None and not self._index.equals(batch.rows.index):
            raise RegformulaError(
                f"{option} is a Series with another index than the data, so their rows may not "
                "match. Make it a column of the data, or give its values."
            )
        return self._values
