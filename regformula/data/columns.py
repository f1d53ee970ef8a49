"""The two kinds of column, numbers and labels, and how their rows are named."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from regformula.arrays import Array

DATE = "days since 1970-01-01"
DURATION = "days"
_SMALL_GRID = 1024


@dataclass(frozen=True, eq=False)
class Labels:
    """A categorical column. Some levels may be unused.

    `ordered` says that the user chose the order of the levels. Otherwise they get sorted.
    """

    codes: Array
    levels: tuple[Hashable, ...]
    ordered: bool = False

    @classmethod
    def of(cls, values: Any) -> "Labels":
        """Encode an array or Series, unless it is labels already. Gaps get the code -1."""
        if isinstance(values, Labels):
            return values
        codes, levels = pd.factorize(values)
        return cls(codes.astype(np.min_scalar_type(-len(levels) - 1)), tuple(levels.tolist()))

    @property
    def logical(self) -> bool:
        """Whether the levels are true and false."""
        return all(isinstance(level, bool | np.bool_) for level in self.levels)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array | slice) -> "Labels":
        return replace(self, codes=self.codes[rows])

    def positions_in(self, levels: Sequence[Hashable]) -> Array:
        """Find each row's label among other levels, giving -1 where it is absent."""
        return positions(self.levels, levels)[self.codes]

    def decode(self) -> Array:
        """Give each row's label, as objects."""
        return np.fromiter(self.levels, object, len(self.levels))[self.codes]


Values: TypeAlias = Array | Labels


@dataclass(frozen=True, eq=False)
class Column:
    """A column as read, before incomplete rows are dropped."""

    values: Values
    missing: Array | None = None  # NaN and the code -1 are missing too
    unit: str = ""


@dataclass(frozen=True, eq=False)
class RowNames:
    """What to call each row in a table or a message."""

    index: pd.Index
    lines: pd.Index | None = None  # row numbers in a file, as a spreadsheet shows them
    place: str = ""
    ids: "pd.Series[Any] | None" = None  # a first column that may identify the rows

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Array) -> "RowNames":
        return RowNames(
            self.index[rows],
            None if self.lines is None else self.lines[rows],
            self.place,
            None if self.ids is None else self.ids.iloc[rows],
        )

    def describe(self, position: int) -> str:
        """Name one row, such as 'soil 17 (row 18 of soils.csv)'."""
        own, number = self._id(position), self._number(position)
        if self.ids is None or not own:
            return f"row {number}"
        row = "row index" if self.lines is None else "row"
        return f"{self.ids.name} {own} ({row} {number})"

    def label(self, position: int) -> str:
        """Name one row briefly, such as '17'."""
        return self._id(position) or self._number(position)

    def _id(self, position: int) -> str:
        ids = self.ids
        return str(ids.iloc[position]) if ids is not None and ids.astype(str).is_unique else ""

    def _number(self, position: int) -> str:
        numbers = self.index if self.lines is None else self.lines
        return f"{numbers[position : position + 1].tolist()[0]}{self.place}"


def decoded(values: Values) -> Array:
    """Give numbers as they are, and labels as objects."""
    return values.decode() if isinstance(values, Labels) else values


def gaps_in(values: Values) -> Array:
    """Flag NaN, or the code -1."""
    return values.codes < 0 if isinstance(values, Labels) else np.isnan(values)


def positions(labels: Iterable[Hashable], levels: Sequence[Hashable]) -> Array:
    """Find labels among levels, giving -1 where one is absent."""
    place = {level: i for i, level in enumerate(levels)}
    return np.array([place.get(label, -1) for label in labels], dtype=np.intp)


def cells_of(codes: Sequence[Array], sizes: Sequence[int]) -> tuple[Array, Array]:
    """Enumerate the combinations of several codes.

    Gives each row's cell, and each cell's codes as the columns of a matrix. Cells may be unused.
    """
    if len(codes) == 1:
        return codes[0], np.arange(sizes[0])[None, :]
    cell, count = codes[0].astype(np.int64), sizes[0]
    for code, size in zip(codes[1:], sizes[1:], strict=True):
        if count * size >= 2**63:
            cell, count = pd.factorize(cell)[0], len(cell)
        cell *= size
        cell += code
        count *= size
    if count <= _SMALL_GRID:
        return cell, np.indices(sizes).reshape(len(sizes), -1)
    cell, used = pd.factorize(cell)
    example = np.empty(len(used), np.intp)
    example[cell] = np.arange(len(cell))
    return cell, np.array([code[example] for code in codes], np.min_scalar_type(-max(sizes)))


def combine_labels(columns: Sequence[Labels]) -> Labels:
    """Label each row by its combination of levels."""
    cell, table = cells_of([c.codes for c in columns], [len(c.levels) for c in columns])
    parts = (Labels(codes, c.levels).decode() for codes, c in zip(table, columns, strict=True))
    return Labels(cell, tuple(zip(*parts, strict=True)), ordered=True)


def sorted_levels(levels: Iterable[Any]) -> list[Hashable]:
    """Sort labels. Where types are mixed, numbers come first."""
    levels = list(levels)
    try:
        return sorted(levels)
    except TypeError:
        return sorted(levels, key=lambda v: (0, v, "") if isinstance(v, Real) else (1, 0, str(v)))


def label_index(labels: Iterable[Hashable], name: str | None = None) -> pd.Index:
    """Make a flat index, even of tuples."""
    return pd.Index(list(labels), name=name, tupleize_cols=False)
