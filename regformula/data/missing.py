"""Values that stand for a missing one: those that the user names, and those that look like it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from regformula.data import spelling
from regformula.data.columns import Column, Labels, RowNames, Values, positions
from regformula.errors import RegformulaError, listed

_USUAL_CODES = (-999, -9999, -99999)
_ERROR = re.compile(spelling.ERROR)


@dataclass(frozen=True)
class MissingCodes:
    """The values of missing=, as text and, where they spell one, as numbers."""

    words: frozenset[str] = frozenset()
    numbers: tuple[float, ...] = ()

    @classmethod
    def of(cls, given: Collection[Any] | None) -> "MissingCodes":
        """Check the user's list."""
        if given is None:
            return cls()
        given = given.tolist() if isinstance(given, np.ndarray) else given
        is_list = isinstance(given, Collection) and not isinstance(given, str | bytes | Mapping)
        if not is_list or not all(isinstance(code, str | Real) for code in given):
            raise RegformulaError(
                f"missing= must be a list of numbers or text, such as [-999], not {given!r}."
            )
        words = [str(code).strip() for code in given]
        numbers = pd.to_numeric(pd.Series(words, dtype=object), errors="coerce").dropna()
        whole = [f"{number:.0f}" for number in numbers if number % 1 == 0]
        return cls(frozenset(words + whole), tuple(numbers))

    def from_labels(self, labels: Labels) -> Labels:
        """Remove the levels that mean missing."""
        absent = {"", "#N/A", *self.words, *(() if labels.logical else self.numbers)}
        if absent.isdisjoint(labels.levels):
            return labels
        kept = [level for level in labels.levels if level not in absent]
        places = np.append(positions(labels.levels, kept), -1)
        return replace(labels, codes=places[labels.codes], levels=tuple(kept))

    def from_numbers(self, column: Column) -> Column:
        """Mark the numbers that mean missing."""
        values = column.values
        if isinstance(values, Labels) or column.unit or not self.numbers:
            return column
        precision = values.dtype if values.dtype.kind == "f" else float
        coded = np.isin(values, np.array(self.numbers, precision))
        return replace(column, values=np.where(coded, np.nan, values)) if coded.any() else column


@dataclass(frozen=True)
class Suspects:
    """The usual codes for a missing value in one column, and the range of its other values."""

    rows: Mapping[int, str]  # where each code is first found
    low: float = np.inf
    high: float = -np.inf

    @classmethod
    def of(cls, values: Values, rows: RowNames) -> "Suspects":
        """Search one batch."""
        if isinstance(values, Labels):
            places = positions([*_USUAL_CODES, *map(str, _USUAL_CODES)], values.levels)
            spelled = zip(_USUAL_CODES * 2, places, strict=True)
            flags = {code: values.codes == place for code, place in spelled if place >= 0}
            rest = np.empty(0)
        elif (low := float(values.min())) > max(_USUAL_CODES):
            return cls({}, low, float(values.max()))
        else:
            flags = {code: values == code for code in _USUAL_CODES}
            rest = values[~np.logical_or.reduce(list(flags.values()))].astype(float)
        found = {code: rows.describe(int(at.argmax())) for code, at in flags.items() if at.any()}
        return cls(found, rest.min(initial=np.inf), rest.max(initial=-np.inf))

    @classmethod
    def merge(cls, parts: Sequence["Suspects"]) -> "Suspects":
        """Combine several batches."""
        rows = {code: row for part in reversed(parts) for code, row in part.rows.items()}
        return cls(rows, min(part.low for part in parts), max(part.high for part in parts))

    def refuse(self, name: str) -> None:
        """Refuse a code that is further below the rest than their range, or than half its size."""
        far = [
            code
            for code in _USUAL_CODES
            if code in self.rows and self.low - code > min(self.high - self.low, -code / 2)
        ]
        if far:
            raise RegformulaError(
                f"Column {name!r} has {listed(far)}, far below its other values, first in "
                f"{self.rows[far[0]]}. If that means missing, give missing={far} (on the command "
                f"line, --missing={','.join(map(str, far))}). If it is a real value, give "
                'missing=[] (--missing="").'
            )


def refuse_errors(name: str, values: Values, rows: RowNames) -> None:
    """Keep a spreadsheet's error, such as #REF!, from becoming a group."""
    if not isinstance(values, Labels):
        return
    for code, level in enumerate(values.levels):
        if isinstance(level, str) and _ERROR.fullmatch(level) and code in values.codes:
            raise RegformulaError(
                f"Column {name!r} holds a spreadsheet's error: "
                f"{rows.describe(int(np.argmax(values.codes == code)))} has {level!r}. "
                "Correct that cell or leave it empty."
            )
