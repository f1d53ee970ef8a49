"""The rows that a request selects. No other layer knows whether they are held or read again."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property, partial
from typing import Any, NamedTuple

from regformula import limits
from regformula.data.batch import Batch, Dropped, Request, complete_rows
from regformula.data.missing import Suspects
from regformula.data.table import ReadAgain, Table
from regformula.errors import RegformulaError

_PARTS_HELD = 16


class Reduction(NamedTuple):
    """Work that is done on each batch that has rows, and the merging of its parts."""

    work: Callable[[Batch], Any]
    merge: Callable[[Sequence[Any]], Any]


class Source:
    """The complete rows of some columns: a private copy, or a table to read on each pass."""

    def __init__(self, table: Table, request: Request) -> None:
        table.require(request.roles)
        self.request = request
        self._held = table.in_memory
        self._table = table
        self._dropped: Dropped | None = None
        if self._held:
            self._dropped = self.first.dropped
            self._refuse_codes(_find_codes(request, self.first))
            del self._table
        self._notes = table.notes

    @cached_property
    def first(self) -> Batch:
        """The first batch that has rows. It shows each column's type."""
        batch = None
        try:
            for piece in self._table.pieces(self.request):
                batch = complete_rows(*piece, self.request, partial=not self._held)
                if len(batch):
                    return batch
        except ReadAgain:
            return self.first
        causes = batch.dropped.notes() if batch is not None else []
        raise RegformulaError(" ".join(["There are no complete rows to fit.", *causes]))

    @property
    def whole(self) -> Batch | None:
        """All the rows at once, where that takes no more reading."""
        return self.first if self._held else None

    @property
    def dropped(self) -> Dropped:
        """The rows that were left out."""
        if self._dropped is None:
            self._read([])
        assert self._dropped is not None
        return self._dropped

    @property
    def notes(self) -> list[str]:
        """Say how the rows were read."""
        units = [f"{name} is measured in {unit}." for name, unit in self.first.units.items()]
        batches = ["The rows were read in batches, and were not searched for outliers."]
        dropped = self.dropped.notes()  # its pass may add to the table's notes
        return [*self._notes, *dropped, *units, *([] if self._held else batches)]

    def with_batch(self, batch: Batch) -> "Source":
        """Give a source like this one, whose whole rows have other columns."""
        other = copy(self)
        other.first = batch
        return other

    def require_room(self, purpose: str, rows: int) -> None:
        """Refuse to gather more rows from batches than memory can be expected to hold."""
        if not self._held and rows > limits.GATHERED_ROWS:
            raise RegformulaError(
                f"{purpose} would load all {rows:,} rows; for data read in batches the limit is "
                f"{limits.GATHERED_ROWS:,}. Fit a part of the data instead."
            )

    def reduce(self, wanted: Reduction, later: Iterable[Reduction] = ()) -> list[Any]:
        """Make one pass. Where a pass means reading again, what is wanted `later` shares it."""
        return [wanted.work(self.first)] if self._held else self._read([wanted, *later])

    def _read(self, reductions: Sequence[Reduction]) -> list[Any]:
        every = [Reduction(partial(_find_codes, self.request), _merge_codes), *reductions]
        parts: list[list[Any]] = []
        try:
            for part in self._table.map(self.request, partial(_reduce, every)):
                parts.append(part)
                if len(parts) > _PARTS_HELD:
                    parts = [_merge(every, parts)]
        except ReadAgain:
            return self._read(reductions)
        self._dropped, suspects, *results = _merge(every, parts)
        self._notes = self._table.notes
        self._refuse_codes(suspects)
        return results

    def _refuse_codes(self, suspects: Mapping[str, Suspects]) -> None:
        """Refuse values such as -999, unless missing=[] says that no value means missing."""
        if self.request.missing is None or len(self.request.missing):
            for name, found in suspects.items():
                found.refuse(name)


def _find_codes(request: Request, batch: Batch) -> dict[str, Suspects]:
    names = [name for name in request.roles if name not in (*request.spare, *batch.units)]
    return {name: Suspects.of(batch.columns[name], batch.rows) for name in names}


def _merge_codes(parts: Sequence[Mapping[str, Suspects]]) -> dict[str, Suspects]:
    return {name: Suspects.merge([part[name] for part in parts]) for name in parts[0]}


def _reduce(reductions: Sequence[Reduction], batch: Batch) -> list[Any]:
    return [batch.dropped, *(work(batch) if len(batch) else None for work, _ in reductions)]


def _merge(reductions: Sequence[Reduction], batches: Sequence[list[Any]]) -> list[Any]:
    merges = [Dropped.merge, *(merge for _, merge in reductions)]
    found = ([part for part in parts if part is not None] for parts in zip(*batches, strict=True))
    return [
        merge(parts) if len(parts) > 1 else next(iter(parts), None)
        for merge, parts in zip(merges, found, strict=True)
    ]
