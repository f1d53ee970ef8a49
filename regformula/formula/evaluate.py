"""Computing a factor's values on a batch of rows."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeGuard

import numpy as np

from regformula.arrays import Array
from regformula.data.batch import Batch, require_finite
from regformula.data.columns import Labels, combine_labels
from regformula.errors import RegformulaError
from regformula.formula import transforms
from regformula.formula.functions import OWN, ROW_FUNCTIONS
from regformula.formula.levels import LABEL_FUNCTIONS, with_levels
from regformula.formula.terms import (
    CENTRED,
    COMBINED,
    COMPARISONS,
    LEVELS,
    LOGIC,
    Call,
    Constant,
    Expression,
    Factor,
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

    def __getstate__(self) -> dict[str, Any]:
        """Leave out functions that cannot be pickled. Their values on the fitted rows are kept."""
        functions = {name: f for name, f in self.functions.items() if _can_pickle(f)}
        return vars(self) | {"functions": functions}


def _can_pickle(function: object) -> bool:
    try:
        pickle.dumps(function)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return True


def is_own(expression: Expression) -> TypeGuard[Call]:
    """Whether the outermost step of an expression is a function from functions=."""
    return isinstance(expression, Call) and expression.function.startswith(OWN)


def learns(expression: Expression) -> TypeGuard[Call]:
    """Whether the outermost step of an expression is a transform that learns from the rows."""
    return calls(expression, CENTRED, *transforms.TRANSFORMS)


class ModelFrame:
    """The values of expressions on one batch. Each is computed once."""

    def __init__(self, batch: Batch, recipe: Recipe) -> None:
        self.batch = batch
        self.recipe = recipe
        self._values: dict[Expression, Any] = {}

    def __len__(self) -> int:
        return len(self.batch)

    def assuming(self, values: Mapping[Expression, Any]) -> "ModelFrame":
        """Give the same rows, with the values of some expressions or columns set outright."""
        other = ModelFrame(self.batch, self.recipe)
        other._values.update(values)
        return other

    def numbers(self, expression: Expression) -> Array:
        """Give a numeric expression's values: finite, with a row for each row of the batch."""
        values = self.unchecked(expression)
        if np.shape(values)[:1] != (len(self),):
            raise RegformulaError(
                f"{self.recipe.name(expression)} must give one value for each row."
            )
        if not isinstance(expression, Name):
            require_finite(self.recipe.name(expression), values, self.batch.rows)
        return values

    def total(self, factors: Iterable[Factor]) -> Array | float:
        """Add up some numeric factors, such as the offsets."""
        return sum((self.numbers(factor.expression) for factor in factors), 0.0)

    def labels(self, expression: Expression) -> Labels:
        """Give the values of an expression wrapped in C()."""
        labels: Labels = self._value(expression)
        return labels

    def arguments(self, call: Call) -> list[Any]:
        """Give the arguments of a transform: the numbers that it acts on, then the rest."""
        count = {"te": len(call.args), LEVELS: 0}.get(call.function, 1)
        numbers = [self.numbers(arg).astype(float, copy=False) for arg in call.args[:count]]
        if call.function != "te" and any(values.ndim > 1 for values in numbers):
            raise RegformulaError(f"{self.recipe.name(call)} must transform one column at a time.")
        return [*numbers, *map(self._value, call.args[count:])]

    def require_row_by_row(self, call: Call) -> None:
        """Refuse a caller's function whose value in one row depends on the other rows."""
        whole = self._call_own(call, slice(None))
        for rows in (slice(0, 1), slice(len(self) // 2, None)):
            part, expected = self._call_own(call, rows), whole[rows]
            numeric = part.dtype.kind == "f" and part.shape == expected.shape
            close = numeric and np.allclose(part, expected, rtol=1e-12, atol=0, equal_nan=True)
            if not (close or np.array_equal(part, expected)):
                raise RegformulaError(
                    f"{call.function.removeprefix(OWN)}() uses other rows than its own, so it "
                    "cannot be applied to batches or to new rows. Compute it as a column first."
                )

    def _value(self, expression: Expression) -> Any:
        if isinstance(expression, Name) and expression not in self._values:
            return self.batch.columns[expression.name]
        if isinstance(expression, Constant):
            return expression.value
        if isinstance(expression, Call) and expression not in self._values:
            with self.recipe.explaining(expression):
                self._values[expression] = self._compute(expression)
        return self._values[expression]

    def unchecked(self, expression: Expression) -> Array:
        """Give an expression's values as numbers, which may be infinite or undefined."""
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
        if is_own(call):
            if self.batch.partial:
                self.require_row_by_row(call)
            return self._call_own(call, slice(None))
        if learns(call):
            return transforms.apply(call, self.recipe.states[call], self.arguments(call))
        if function in COMPARISONS:
            for arg in call.args:
                if isinstance(side := self._value(arg), np.ndarray | np.floating):
                    require_finite(self.recipe.name(arg), np.atleast_1d(side), self.batch.rows)
        if function in LABEL_FUNCTIONS:
            values = LABEL_FUNCTIONS[function](*map(self._value, call.args))
            if function == "cut":
                self._require_labelled(call, values, ", whose value is outside the breaks")
            return values
        operands = [self.unchecked(arg) for arg in call.args]
        if function in LOGIC and not all(np.isin(operand, (0, 1)).all() for operand in operands):
            raise RegformulaError(f"{function} joins comparisons, as in (x > 0) & (z > 0).")
        if len({operand.ndim for operand in operands} - {0}) > 1:
            raise ValueError("it mixes one column with several. Use : for their products.")
        # Floats cannot wrap round, as narrow integers do.
        return ROW_FUNCTIONS[function](*(operand.astype(float, copy=False) for operand in operands))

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
        self._require_labelled(call, labels)
        levels = dict(call.keywords).get("levels")
        return labels if levels is None else with_levels(labels, levels, "listed level")

    def _require_labelled(self, call: Call, labels: Labels, reason: str = "") -> None:
        if labels.codes.min(initial=0) < 0:
            row = self.batch.rows.describe(int(labels.codes.argmin()))
            raise RegformulaError(f"{self.recipe.name(call)} gives no label in {row}{reason}.")
