"""What every source of rows offers, and the selection of one formula's columns from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import TypeAlias, TypeVar

from regformula.data.batch import Batch, Request, complete_rows
from regformula.data.columns import Column, RowNames
from regformula.errors import RegformulaError, unknown

T = TypeVar("T")
Piece: TypeAlias = tuple[dict[str, Column], RowNames]

# Up to this many rows, the first column is kept to name rows in messages.
NAMED_ROWS = 100_000
_PARTS_HELD = 16


class ReadAgain(Exception):  # noqa: N818
    """A late batch changed a column's type, so the pass must start again."""


class Table(ABC):
    """Named columns, in memory as one piece or read in many."""

    names: list[str]
    notes: Sequence[str] = ()
    in_memory = True

    @abstractmethod
    def pieces(self, request: Request) -> Iterator[Piece]:
        """Read the requested columns, a piece at a time."""

    def map(self, request: Request, work: Callable[[Batch], T]) -> Iterable[T]:
        """Apply a function to the complete rows of each piece."""
        return (work(complete_rows(*piece, request.weights)) for piece in self.pieces(request))

    def require(self, names: Iterable[str]) -> None:
        """Refuse names that are not exactly one column."""
        for name in names:
            if name not in self.names:
                raise unknown("column", name, filter(None, self.names))
            if self.names.count(name) > 1:
                raise RegformulaError(
                    f"More than one column is named {name!r}. Rename all but one."
                )


class Source:
    """The complete rows of some columns: a private copy, or a table to read on each pass."""

    def __init__(self, table: Table, request: Request) -> None:
        table.require(request.roles)
        self.request = request
        self.in_memory = table.in_memory
        self._table = table
        if self.in_memory:
            _ = self.first
            del self._table
        self.notes = tuple(table.notes)

    @cached_property
    def first(self) -> Batch:
        """The first batch that has rows. In memory, that is all of them."""
        batch = None
        for piece in self._table.pieces(self.request):
            batch = complete_rows(*piece, self.request.weights)
            if len(batch):
                return batch
        causes = batch.dropped.notes() if batch is not None else []
        raise RegformulaError(" ".join(["There are no complete rows to fit.", *causes]))

    def with_batch(self, batch: Batch) -> "Source":
        """Give an in-memory source like this one, with other columns."""
        other = copy(self)
        other.first = batch
        return other

    def fold(self, work: Callable[[Batch], T | None], merge: Callable[[Sequence[T]], T]) -> T:
        """Reduce each batch with `work`, which may skip one by giving None, and merge the parts."""
        parts: list[T] = []
        try:
            results = [work(self.first)] if self.in_memory else self._table.map(self.request, work)
            for part in results:
                if part is not None:
                    parts = [*parts, part] if len(parts) < _PARTS_HELD else [merge(parts), part]
        except ReadAgain:
            return self.fold(work, merge)
        return parts[0] if len(parts) == 1 else merge(parts)
