"""Computing a factor's values on a batch of rows."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regformula.arrays import Array
from regformula.data.batch import Batch, require_finite
from regformula.data.columns import Labels, combine_labels, positions, sorted_levels
from regformula.errors import RegformulaError, unknown
from regformula.formula import transforms
from regformula.formula.functions import OPERATORS, OWN, ROW_FUNCTIONS, TRANSFORMS
from regformula.formula.terms import (
    CENTRED,
    COMBINED,
    COMPARISONS,
    LOGIC,
    RESTORED,
    Call,
    Constant,
    Expression,
    Name,
    calls,
    columns_of,
)


@dataclass
class Recipe:
    """What turns any rows into factor values: the caller's functions and what transforms learnt."""

    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    states: dict[Expression, Any] = field(default_factory=dict)
    names: dict[Expression, str] = field(default_factory=dict)

    def name(self, expression: Expression) -> str:
        """Name an expression as the formula does, or else by its columns."""
        if isinstance(expression, Name):
            return expression.name
        return self.names.get(expression) or f"The term in {', '.join(columns_of(expression))}"

    @contextmanager
    def explaining(self, expression: Expression) -> Iterator[None]:
        """Turn a failure to compute an expression into an error that names it."""
        try:
            with np.errstate(all="ignore"):
                yield
        except RegformulaError:
            raise
        except Exception as error:  # the caller's own functions may raise anything
            raise RegformulaError(f"{self.name(expression)} cannot be computed: {error}") from error


def learns(expression: Expression) -> bool:
    """Whether the outermost step of an expression is a transform that learns from the rows."""
    return calls(expression, CENTRED, RESTORED, *TRANSFORMS)


class Scope:
    """The values of expressions on one batch. Each is computed once."""

    def __init__(self, batch: Batch, recipe: Recipe, partial: bool = False) -> None:
        self.batch = batch
        self.recipe = recipe
        self._partial = partial
        self._values: dict[Expression, Any] = {}

    def __len__(self) -> int:
        return len(self.batch)

    def numbers(self, expression: Expression) -> Array:
        """Give a numeric expression's values: finite, with a row for each row of the batch."""
        values = self._as_numbers(expression)
        if np.shape(values)[:1] != (len(self),):
            raise RegformulaError(
                f"{self.recipe.name(expression)} must give one value for each row."
            )
        if not isinstance(expression, Name):
            require_finite(self.recipe.name(expression), values, self.batch.rows)
        return values

    def labels(self, expression: Expression) -> Labels:
        """Give the values of an expression wrapped in C()."""
        labels: Labels = self._value(expression)
        return labels

    def arguments(self, call: Call) -> list[Any]:
        """Give the arguments of a transform."""
        return [
            self._value(arg)
            if isinstance(arg, Constant) or (position and calls(call, CENTRED, RESTORED))
            else self.numbers(arg).astype(float, copy=False)
            for position, arg in enumerate(call.args)
        ]

    def require_row_by_row(self, call: Call) -> None:
        """Refuse a caller's function whose value in one row depends on the other rows."""
        whole = self._call_own(call, slice(None))
        for rows in (slice(0, 1), slice(len(self) // 2, None)):
            part, expected = self._call_own(call, rows), whole[rows]
            numeric = part.dtype.kind == "f" and part.shape == expected.shape
            if not (
                np.allclose(part, expected, 1e-12, 0, True)
                if numeric
                else np.array_equal(part, expected)
            ):
                raise RegformulaError(
                    f"{call.function.removeprefix(OWN)}() uses other rows than its own, so it "
                    "cannot be applied to batches or to new rows. Compute it as a column first."
                )

    def _value(self, expression: Expression) -> Any:
        if isinstance(expression, Name):
            return self.batch.columns[expression.name]
        if isinstance(expression, Constant):
            return expression.value
        if expression not in self._values:
            with self.recipe.explaining(expression):
                self._values[expression] = self._compute(expression)
        return self._values[expression]

    def _as_numbers(self, expression: Expression) -> Array:
        values = self._value(expression)
        if isinstance(values, Labels):
            if values.logical:
                return np.array(values.levels, dtype=float)[values.codes]
            raise RegformulaError(
                f"{self.recipe.name(expression)} holds labels such as "
                f"{values.levels[values.codes[0]]!r}, but the formula needs numbers there."
            )
        numbers = np.asarray(values)
        if numbers.dtype.kind not in "biuf" or isinstance(values, tuple):
            raise RegformulaError(
                f"{self.recipe.name(expression)} gives {values!r:.40} where numbers are needed. "
                "Wrap a term that gives labels in C()."
            )
        return numbers

    def _compute(self, call: Call) -> Any:
        function = call.function
        if function == "C":
            return self._categorical(call)
        if function == COMBINED:
            return combine_labels([self.labels(arg) for arg in call.args])
        if function.startswith(OWN):
            if self._partial:
                self.require_row_by_row(call)
            return self._call_own(call, slice(None))
        if learns(call):
            return transforms.apply(call, self.recipe.states[call], self.arguments(call))
        if function in COMPARISONS:
            return self._compare(call)
        if function == "where" and isinstance(self._value(call.args[1]), str):
            return np.where(*map(self._value, call.args))
        operands = [self._as_numbers(arg) for arg in call.args]
        if function in LOGIC and not all(np.isin(operand, (0, 1)).all() for operand in operands):
            raise RegformulaError(f"{function} joins comparisons, as in (x > 0) & (z > 0).")
        apply = OPERATORS[function] if function in OPERATORS else ROW_FUNCTIONS[function].apply
        # Floats cannot wrap round, as narrow integers do.
        return apply(*(operand.astype(float, copy=False) for operand in operands))

    def _compare(self, call: Call) -> Any:
        compare = OPERATORS[call.function]
        sides = [self._value(arg) for arg in call.args]
        if not any(isinstance(side, Labels) and not side.logical for side in sides):
            numbers = [self._as_numbers(arg) for arg in call.args]
            for arg, side in zip(call.args, numbers, strict=True):
                require_finite(self.recipe.name(arg), np.atleast_1d(side), self.batch.rows)
            return compare(*numbers)
        if call.function not in ("==", "!="):
            raise RegformulaError(f"Labels can be compared with == and !=, not {call.function}.")
        return compare(
            *(s.decode() if isinstance(s, Labels) else np.array(s, object) for s in sides)
        )

    def _call_own(self, call: Call, rows: slice) -> Array:
        name = call.function.removeprefix(OWN)
        if name not in self.recipe.functions:
            raise RegformulaError(f"{name}() could not be pickled with this result. Fit it again.")

        def private(value: Any) -> Any:
            if isinstance(value, Labels):
                return value[rows].decode()
            if isinstance(value, np.ndarray) and value.ndim:
                return value[rows].astype(float if value.dtype.kind in "iu" else value.dtype)
            return value

        with self.recipe.explaining(call):
            args = [private(self._value(arg)) for arg in call.args]
            return np.array(self.recipe.functions[name](*args, **dict(call.keywords)))

    def _categorical(self, call: Call) -> Labels:
        labels = self._value(call.args[0])
        if not isinstance(labels, Labels):
            if np.shape(labels) != (len(self),):
                raise RegformulaError(f"{self.recipe.name(call)} must give one label for each row.")
            require_finite(self.recipe.name(call), labels, self.batch.rows)
            labels = Labels.of(labels)
            if labels.codes.min() < 0:
                row = self.batch.rows.describe(int(labels.codes.argmin()))
                raise RegformulaError(f"{self.recipe.name(call)} gives no label in {row}.")
        levels = dict(call.keywords).get("levels")
        if levels is None:
            return labels
        codes = positions(labels.levels, levels)[labels.codes]
        if codes.min() < 0:
            raise unknown("listed level", labels.decode()[codes.argmin()], levels)
        return Labels(codes, levels, ordered=True)


def level_order(
    expression: Expression, used: list[Any], chosen: tuple[Any, ...] | None
) -> tuple[Any, ...]:
    """Order the levels in use: as the user chose or else sorted, with relevel()'s level first."""
    present = set(used)
    levels = sorted_levels(used) if chosen is None else [v for v in chosen if v in present]
    if len(set(map(type, levels))) > 1 and len(set(map(str, levels))) < len(levels):
        raise RegformulaError(
            f"{', '.join(columns_of(expression))} has labels of different types that look the "
            "same, such as 1 and '1'. Convert the column to one type."
        )
    options = dict(expression.keywords) if isinstance(expression, Call) else {}
    if "first" in options:
        if options["first"] not in present:
            raise unknown("level", options["first"], levels)
        levels.sort(key=lambda level: level != options["first"])
    return tuple(levels)
