"""A table inside a grid of text cells: its header, found by the formula's names, and its rows."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from regformula.data.batch import Request
from regformula.data.cells import CellReader
from regformula.data.columns import Column, RowNames
from regformula.data.series import Role
from regformula.data.spelling import folded
from regformula.data.table import NAMED_ROWS, Piece, Table
from regformula.errors import RegformulaError, counted, listed

Row: TypeAlias = Sequence[str]
# The cells of some columns, and each row's number in the file.
Cells: TypeAlias = tuple[list[pa.Array], pd.Index]

HEAD_ROWS = 200
_BATCH_ROWS = 100_000
_RULE = re.compile(r"\s*([-:=_`+]{3,}|\x1a)\s*")  # or the end-of-file mark of DOS
_TOTAL = re.compile(r"(grand |sub)?(totals?|sums?|means?|averages?|avg)\s*:?", re.IGNORECASE)


class Header(NamedTuple):
    """A candidate for the header row. The best one is the largest."""

    names_found: int
    rows_agree: bool
    names: int
    earliness: int

    @property
    def row(self) -> int:
        """The position of the row in the grid."""
        return -self.earliness


def find_header(head: Sequence[Row], wanted: Collection[str]) -> Header:
    """Choose the row that holds the most wanted names, with rows of its own width below it."""
    names = {folded(name) for name in wanted}
    filled = [(number, row) for number, row in enumerate(head) if _filled(row)]
    candidates = [
        Header(
            len(names & {folded(cell) for cell in row}),
            len(row) > 1
            and any(len(below) - len(row) in (0, 1) for _, below in filled[i + 1 : i + 3]),
            sum(any(map(str.isalpha, cell)) for cell in row),
            -number,
        )
        for i, (number, row) in enumerate(filled)
    ]
    return max(candidates, default=Header(0, False, 0, 0))


def match_names(header: Row, wanted: Collection[str], place: str) -> tuple[list[str], list[str]]:
    """Give the column names, in the formula's spelling where only the case differs, and notes."""
    names, notes = [cell.strip() for cell in header], []
    for name in wanted:
        alike = [cell for cell in names if folded(cell) == folded(name) and cell not in wanted]
        if name in names or not alike:
            continue
        if len(alike) > 1:
            raise RegformulaError(
                f"{name!r} could be any of the columns {listed(map(repr, alike))}{place}. "
                "Write it exactly as the header does."
            )
        names[names.index(alike[0])] = name
        notes.append(f"The column {alike[0]!r} was read as {name!r}.")
    return names, notes


def _filled(row: Row) -> bool:
    return bool("".join(row).strip())


class GridTable(Table):
    """Rows of text cells under a header."""

    ragged_rows_allowed = True

    def __init__(self, head: Sequence[Row], wanted: Collection[str], place: str) -> None:
        if not any(map(_filled, head)):
            raise RegformulaError(f"There is no data in{place.removeprefix(' of')}.")
        self.place = place
        self.header_row = find_header(head, wanted).row
        self.names, self.notes = match_names(head[self.header_row], wanted, place)
        self.head = [row for row in head[self.header_row + 1 :] if _filled(row)]
        self.points_in_doubt = False
        self._readers: dict[tuple[str, str], CellReader] = {}

    def rows(self) -> Iterator[Row]:
        """Read every row of the grid, from the top."""
        raise NotImplementedError

    def cells(self, columns: Sequence[int]) -> Iterator[Cells]:
        """Read the cells of some columns, in batches."""
        return self.cells_after(columns, self.header_row + 1)

    def cells_after(self, columns: Sequence[int], skipped: int) -> Iterator[Cells]:
        """Read the cells of some columns row by row, after the first `skipped` rows."""
        numbered = self._data_rows(islice(enumerate(self.rows(), 1), skipped, None))
        while batch := list(islice(numbered, _BATCH_ROWS)):
            arrays = [
                pa.array([row[column] for _, row in batch], pa.string()) for column in columns
            ]
            yield arrays, pd.Index(np.array([number for number, _ in batch]))

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Read and interpret the cells of the requested columns."""
        columns = [self.names.index(name) for name in request.roles]
        with_ids = self.in_memory and 0 not in columns and bool(self.names[0])
        batches = self.cells([*columns, 0] if with_ids else columns)
        start = 0
        for arrays, lines in _joined(list(batches)) if self.in_memory else batches:
            ids = None
            if with_ids and len(lines) <= NAMED_ROWS:
                ids = pc.utf8_trim_whitespace(arrays[-1]).to_pandas().rename(self.names[0])
                ids = None if ids.str.fullmatch(r"-?\d*[.,]\d+").any() else ids
            rows = RowNames(pd.RangeIndex(start, start + len(lines)), lines, self.place, ids)
            start += len(lines)
            named = zip(request.roles, arrays, strict=False)
            yield {name: request.read(name, self._read, cells, rows) for name, cells in named}, rows

    def _read(self, name: str, cells: pa.Array, role: Role, rows: RowNames) -> Column:
        reader = CellReader(name, role, self.points_in_doubt)
        return self._readers.setdefault((name, role), reader).read(cells, rows)

    def refuse_totals(self, tail: Sequence[Row]) -> None:
        """Refuse a row of totals or means at the foot of the table, which would pass for data."""
        tail = [row for row in tail if _filled(row)]
        for row in tail[-4:]:
            for column, cell in enumerate(row):
                if not _TOTAL.fullmatch(cell.strip()) or not re.search(r"\d", "".join(row)):
                    continue
                others = [other for other in [*self.head, *tail] if list(other) != list(row)]
                if not any(cell in other[column : column + 1] for other in others):
                    raise RegformulaError(
                        f"The row marked {cell.strip()!r} at the foot{self.place} looks like a "
                        "summary of the rows above it. Delete that row, or rename it if it is data."
                    )

    def _data_rows(self, numbered: Iterable[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
        """Skip empty rows, rules, comments and footnotes, and give the rest the header's width."""
        width = len(self.names)
        named = max((i + 1 for i, name in enumerate(self.names) if name), default=0)
        remarks: list[tuple[int, Row]] = []
        for number, row in numbered:
            filled = [cell for cell in row if cell.strip()]
            if all(map(_RULE.fullmatch, filled)) or (
                filled[0].startswith("#") and len(row) != width
            ):
                continue
            if len(filled) == 1 < named and re.search(r"[^\W\d]{3}", filled[0]):
                remarks.append((number, row))  # a footnote, unless data follows
                continue
            for line, cells in [*remarks, (number, row)]:
                yield line, cells if len(cells) == width else self._resized(line, cells)
            remarks.clear()
        if remarks:
            note = f"Skipped {counted(len(remarks), 'row')} of text below the table."
            self.notes = list(dict.fromkeys([*self.notes, note]))

    def _resized(self, number: int, row: Row) -> Row:
        width = len(self.names)
        if _filled(row[width:]) or not self.ragged_rows_allowed:
            raise RegformulaError(
                f"There are {counted(len(row), 'cell')} in row {number}{self.place}, but the "
                f"header has {width}. Put quotes around a cell that contains the separator, and "
                "write NA for a missing value."
            )
        return [*row, *[""] * (width - len(row))]


def _joined(batches: Sequence[Cells]) -> list[Cells]:
    if len(batches) < 2:
        return list(batches)
    by_column = zip(*(arrays for arrays, _ in batches), strict=True)
    lines = batches[0][1].append([lines for _, lines in batches[1:]])
    return [([pa.concat_arrays(parts) for parts in by_column], lines)]
