"""What every frame and file offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias, TypeVar

from regformula.data.batch import Batch, Request, complete_rows
from regformula.data.columns import Column, RowNames
from regformula.errors import RegformulaError, unknown

T = TypeVar("T")
Piece: TypeAlias = tuple[dict[str, Column], RowNames]

# Up to this many rows, the first column is kept to name rows in messages.
NAMED_ROWS = 100_000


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

    def whole(self, request: Request) -> Piece:
        """Read the requested columns of a table that is small enough to hold."""
        if not self.in_memory:
            raise RegformulaError("These rows must fit in memory. Give a part of them at a time.")
        self.require(request.roles)
        if (piece := next(self.pieces(request), None)) is None:
            raise RegformulaError("There are no rows.")
        return piece

    def map(self, request: Request, work: Callable[[Batch], T]) -> Iterable[T]:
        """Apply a function to the complete rows of each piece."""
        return (
            work(complete_rows(*piece, request, partial=True)) for piece in self.pieces(request)
        )

    def require(self, names: Iterable[str]) -> None:
        """Refuse names that are not exactly one column."""
        for name in names:
            if name not in self.names:
                raise unknown("column", name, filter(None, self.names))
            if self.names.count(name) > 1:
                raise RegformulaError(
                    f"More than one column is named {name!r}. Rename all but one."
                )
