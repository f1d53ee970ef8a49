"""A batch of complete rows, and the count of the rows that were left out."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from regformula.arrays import Array
from regformula.data.columns import Column, Labels, RowNames, Values, gaps_in
from regformula.data.missing import MissingCodes, refuse_errors
from regformula.data.series import Role
from regformula.errors import RegformulaError, counted, listed


@dataclass(frozen=True)
class Request:
    """The columns to read, and which of them holds the weights.

    A `spare` column is only looked at. It costs no row and is never refused: where it has no
    usable value it holds NaN, or the code -1. `missing` lists further values that mean missing.

    `select` picks the rows to use, and `weigh` gives weights that are not a column. Both get every
    row as read. The columns that only `select` needs are its `conditions`, whose gaps cost no row.
    """

    roles: Mapping[str, Role]
    weights: str | None = None
    spare: frozenset[str] = frozenset()
    missing: Sequence[Any] | None = None
    select: "Callable[[Batch], Array] | None" = None
    conditions: frozenset[str] = frozenset()
    weigh: "Callable[[Batch], Array] | None" = None

    @cached_property
    def codes(self) -> MissingCodes:
        """The values of `missing`, checked."""
        return MissingCodes.of(self.missing)

    def read(
        self,
        name: str,
        reader: Callable[[str, Any, Role, RowNames, MissingCodes], Column],
        cells: Any,
        rows: RowNames,
    ) -> Column:
        """Interpret one column's cells."""
        codes = self.codes  # a fault in missing= is refused even for a spare column
        try:
            column = reader(name, cells, self.roles[name], rows, codes)
            refuse_errors(name, column.values, rows)
            return codes.from_numbers(column)
        except RegformulaError:
            if name not in self.spare:
                raise
            return Column(np.full(len(rows), np.nan))


@dataclass(frozen=True)
class Dropped:
    """How many rows were left out, and why."""

    incomplete: int = 0
    by_column: Counter[str] = field(default_factory=Counter)
    weightless: int = 0
    unselected: int = 0

    @classmethod
    def merge(cls, parts: Sequence["Dropped"]) -> "Dropped":
        """Add up the counts of several batches."""
        return cls(
            sum(part.incomplete for part in parts),
            sum((part.by_column for part in parts), Counter()),
            sum(part.weightless for part in parts),
            sum(part.unselected for part in parts),
        )

    def notes(self) -> list[str]:
        """Say what was left out."""
        notes = []
        if self.unselected:
            notes.append(
                f"Left out {counted(self.unselected, 'row')} that subset= does not select."
            )
        if self.incomplete:
            causes = listed(f"{name} ({count:,})" for name, count in sorted(self.by_column.items()))
            notes.append(
                f"Dropped {counted(self.incomplete, 'row')} with missing values in {causes}."
            )
        if self.weightless:
            notes.append(f"Dropped {counted(self.weightless, 'row')} of weight zero.")
        return notes


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows with no missing or infinite value, and with positive weights."""

    columns: Mapping[str, Values]
    rows: RowNames
    weights: Array | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    dropped: Dropped = field(default_factory=Dropped)
    kept: Array | None = None  # which of the rows read these are, unless they are all
    left_out: Mapping[str, Values] | None = None  # the other rows, with NaN or -1 for their gaps
    partial: bool = False  # there are other batches

    def __len__(self) -> int:
        return len(self.rows)


def complete_rows(
    columns: Mapping[str, Column], rows: RowNames, request: Request, partial: bool = False
) -> Batch:
    """Drop the rows that are unselected, incomplete or weightless, and refuse infinite values."""
    weights, selected = request.weights, None
    if request.select or request.weigh:
        gappy = {name: _with_gaps(column, slice(None)) for name, column in columns.items()}
        as_read = Batch(gappy, rows, partial=partial)
        selected = request.select(as_read) if request.select else None
        if request.weigh and weights:
            columns = {**columns, weights: Column(request.weigh(as_read))}
    optional = request.spare | request.conditions
    needed = {name: column for name, column in columns.items() if name not in optional}
    values = {
        name: column.values if name in needed else _with_gaps(column, slice(None))
        for name, column in columns.items()
    }
    unfinished = [name for name in needed if not _all_present(values[name])]
    gaps = {name: _missing(column, name in unfinished) for name, column in needed.items()}
    masks = {name: mask for name, mask in gaps.items() if mask is not None and mask.any()}
    if selected is not None:
        masks = {name: mask & selected for name, mask in masks.items() if (mask & selected).any()}
    absent = np.logical_or.reduce(list(masks.values())) if masks else None
    incomplete = 0 if absent is None else int(np.count_nonzero(absent))
    unselected = 0 if selected is None else len(rows) - int(np.count_nonzero(selected))
    if selected is not None:
        absent = ~selected if absent is None else absent | ~selected
    if weights is not None:
        zero = _checked_weights(weights, columns[weights], rows, absent) == 0
        if zero.any():
            absent = zero if absent is None else absent | zero
    kept = None if absent is None else ~absent
    dropped = Dropped(
        incomplete,
        Counter({name: int(np.count_nonzero(mask)) for name, mask in masks.items()}),
        0 if absent is None else int(np.count_nonzero(absent)) - incomplete - unselected,
        unselected,
    )
    left_out = None
    if kept is not None:
        left_out = {name: _with_gaps(column, ~kept) for name, column in columns.items()}
        values = {name: column[kept] for name, column in values.items()}
        rows = rows[kept]
    for name in unfinished:
        require_finite(f"Column {name!r}", values[name], rows)
    units = {name: column.unit for name, column in needed.items() if column.unit}
    row_weights = None if weights is None else np.asarray(values[weights], dtype=float)
    return Batch(values, rows, row_weights, units, dropped, kept, left_out, partial)


def _with_gaps(column: Column, rows: Array | slice) -> Values:
    """Give some rows of a column, with NaN or the code -1 wherever a value is missing."""
    values = column.values[rows]
    if column.missing is None:
        return values
    if isinstance(values, Labels):
        return replace(values, codes=np.where(column.missing[rows], -1, values.codes))
    return np.where(column.missing[rows], np.nan, values)


def require_finite(subject: str, values: Values, rows: RowNames) -> None:
    """Refuse infinite or undefined numbers, naming the first row that has one."""
    if isinstance(values, Labels) or _all_present(values):
        return
    first = tuple(np.argwhere(~np.isfinite(values))[0])
    state = "undefined" if np.isnan(values[first]) else "infinite"
    raise RegformulaError(
        f"{subject} is {state} in {rows.describe(int(first[0]))}. Correct or remove that row."
    )


def _all_present(values: Values) -> bool:
    if isinstance(values, Labels):
        return bool(values.codes.min(initial=0) >= 0)
    return values.dtype.kind != "f" or bool(np.isfinite(values).all())


def _missing(column: Column, unfinished: bool) -> Array | None:
    if not unfinished:
        return column.missing
    mask = gaps_in(column.values)
    return mask if column.missing is None else mask | column.missing


def _checked_weights(name: str, column: Column, rows: RowNames, absent: Array | None) -> Array:
    weights = column.values
    if isinstance(weights, Labels) and absent is not None and absent.all():
        return np.ones(len(rows))
    if isinstance(weights, Labels) or column.unit:
        raise RegformulaError(f"The weights in {name!r} must be numbers.")
    negative = weights < 0 if absent is None else (weights < 0) & ~absent
    if negative.any():
        first = int(np.argmax(negative))
        raise RegformulaError(
            f"The weight in {name!r} is {weights[first]:g} in {rows.describe(first)}. "
            "Weights cannot be negative."
        )
    return weights
