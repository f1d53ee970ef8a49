"""A table inside a grid of text cells. These rules hold for text files and workbooks alike.

The grid arrives in blocks: Arrow tables of the rows' numbers and then their cells, which are null
where a row has ended. Each row below the header is empty, or counted in a note, or data.
"""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from regformula.arrays import Array
from regformula.data.batch import Request
from regformula.data.cells import CellReader
from regformula.data.columns import Column, RowNames
from regformula.data.header import Row, find_header, holds_values, is_filled, match_names
from regformula.data.missing import MissingCodes
from regformula.data.series import Role
from regformula.data.table import NAMED_ROWS, Piece, Table
from regformula.data.totals import Totals
from regformula.errors import RegformulaError, counted

# Footnotes and totals are sought among this many of the last rows.
FOOT_ROWS = 300
_RULE = re.compile(r"\s*([-:=_`+]{3,}|\x1a)?\s*")  # or the end-of-file mark of DOS
_ENDS_A_VALUE = np.array([bytes([byte]).isalnum() for byte in range(256)])


def numbered(numbers: Array, columns: Sequence[pa.Array]) -> pa.Table:
    """Make a block."""
    return pa.table([numbers, *columns], ["row", *map(str, range(len(columns)))])


def rows_of(block: pa.Table) -> list[Row]:
    """Give a block's cells, row by row."""
    rows = zip(*(cells.to_pylist() for cells in block.columns[1:]), strict=True)
    return [[cell for cell in row if cell is not None] for row in rows]


def may_hold(cells: pa.ChunkedArray, character: str) -> bool:
    """Look for a rare ASCII character in a column's bytes, which is far quicker than by cell."""
    texts = (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in cells.chunks)
    return any((text == ord(character)).any() for text in texts)


def is_remark(row: Row) -> bool:
    """Whether a row is prose: words in one cell, or words after an opening such as 'Note:'."""
    filled = [cell.strip() for cell in row if cell.strip()]
    if len(filled) == 1:
        return bool(re.search(r"^#|[^\W\d]{3}", filled[0]))
    return bool(re.match(r"(#+|[^\W\d]+:) ", " ".join(filled))) and not holds_values(filled)


class GridTable(Table):
    """Rows of text cells under a header."""

    short_rows_allowed = True
    points_in_doubt = False

    def __init__(
        self, head: Sequence[Row], wanted: Collection[str], columns: Sequence[str] | None, name: str
    ) -> None:
        if not any(map(is_filled, head)):
            raise RegformulaError(f"There is no data in {name}.")
        header = find_header(head, wanted, columns)
        if columns is not None and not header.fit[0]:
            raise RegformulaError(
                f"columns= has {counted(len(columns), 'name')}, but the first rows of {name} do "
                "not have that many cells. Name every column, in order."
            )
        self.place = f" of {name}"
        self.header_rows = header.rows
        self.names, self.notes = match_names(header.names, wanted, self.place)
        self._readers: dict[tuple[str, Role, MissingCodes], CellReader] = {}

    @abstractmethod
    def blocks(self) -> Iterator[pa.Table]:
        """Read every row of the grid, from the top."""

    def require(self, names: Iterable[str]) -> None:
        """Refuse unknown names, with the cause if the first row is data."""
        if not set(names := list(names)) & set(self.names) and holds_values(self.names):
            raise RegformulaError(
                f"Row {self.header_rows}{self.place} holds values, and not the formula's names. If "
                "the file has no header, name its columns in order with columns= (on the command "
                "line, --columns)."
            )
        super().require(names)

    def written(self) -> Iterator[tuple[int, Row]]:
        """Give each filled row below the header, with its number, just as it is written."""
        for block in self._below_header():
            rows = zip(block["row"].to_pylist(), rows_of(block), strict=True)
            yield from ((number, row) for number, row in rows if is_filled(row))

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Read and interpret the cells of the requested columns."""
        positions = {name: self.names.index(name) for name in request.roles}
        totals = Totals({n: i for n, i in positions.items() if n not in request.spare})
        start = 0
        for block, foot in self._batches({0, *positions.values()}):
            rows = self._row_names(block, start, with_ids=0 not in positions.values())
            start += len(block)
            columns = {
                name: request.read(name, self._read, _cells(block, position), rows)
                for name, position in positions.items()
            }
            totals.add(columns, foot, rows)
            yield columns, rows

    def _read(
        self, name: str, cells: pa.Array, role: Role, rows: RowNames, codes: MissingCodes
    ) -> Column:
        batches = partial(self._look_ahead, name)
        reader = CellReader(name, role, self.points_in_doubt, codes, batches)
        return self._readers.setdefault((name, role, codes), reader).read(cells, rows)

    def _look_ahead(self, name: str) -> Iterator[tuple[pa.Array, RowNames]]:
        position = self.names.index(name)
        for block, _ in () if self.in_memory else self._batches({position}):
            yield _cells(block, position), self._row_names(block, 0, with_ids=False)

    def _row_names(self, block: pa.Table, start: int, with_ids: bool) -> RowNames:
        ids = None
        if with_ids and self.in_memory and self.names[0] and len(block) <= NAMED_ROWS:
            ids = pc.utf8_trim_whitespace(_cells(block, 0)).to_pandas().rename(self.names[0])
            ids = None if ids.str.fullmatch(r"-?\d*[.,]\d+").any() else ids
        index = pd.RangeIndex(start, start + len(block))
        return RowNames(index, pd.Index(block["row"].to_numpy()), self.place, ids)

    def _batches(self, positions: set[int]) -> Iterator[tuple[pa.Table, list[Row]]]:
        """Give some columns of the rows of data. With the last batch come its last rows, whole."""
        parts, names = [], ["row", *map(str, positions)]
        for block, is_foot in self._data_blocks():
            parts.append(self._with_headers_width(block).select(names))
            if is_foot or not self.in_memory:
                if len(batch := pa.concat_tables(parts)):
                    yield batch, rows_of(block) if is_foot else []
                parts = []

    def _data_blocks(self) -> Iterator[tuple[pa.Table, bool]]:
        """Leave out and count the rows that are not data, and say which block is the foot."""
        skipped: Counter[str] = Counter()
        several_columns = sum(map(bool, self.names)) > 1
        foot = numbered(np.empty(0, np.int64), [])
        for block in self._below_header():
            block = _without_lines(block, several_columns, skipped)
            block = pa.concat_tables([foot, block], promote_options="default")
            cut = max(0, len(block) - FOOT_ROWS)
            foot = block.slice(cut)
            yield block.slice(0, cut), False
        rows = rows_of(foot)
        while several_columns and rows and is_remark(rows[-1]):
            skipped["of text below the table"] += 1
            rows.pop()
        notes = (f"Skipped {counted(count, 'row')} {kind}." for kind, count in skipped.items())
        self.notes = list(dict.fromkeys([*self.notes, *notes]))
        yield foot.slice(0, len(rows)), True

    def _below_header(self) -> Iterator[pa.Table]:
        above = self.header_rows
        for block in self.blocks():
            yield block.slice(min(above, len(block)))
            above = max(0, above - len(block))

    def _with_headers_width(self, block: pa.Table) -> pa.Table:
        """Refuse a row whose cells may have shifted, and fill a short row with empty cells."""
        width = len(self.names)
        columns = [*block.columns[1:], *[pa.nulls(len(block), pa.string())] * width]
        beyond = (pc.not_equal(pc.utf8_trim_whitespace(c), "") for c in block.columns[1 + width :])
        short = [] if self.short_rows_allowed else [columns[width - 1].is_null()]
        faults = [pc.index(flags, True).as_py() for flags in (*beyond, *short)]
        if faults := [position for position in faults if position >= 0]:
            row = block.slice(min(faults), 1)
            raise RegformulaError(
                f"There are {counted(len(rows_of(row)[0]), 'cell')} in row {row['row'][0]}"
                f"{self.place}, but {counted(width, 'column')}. Put quotes around a cell that "
                "contains the separator, write NA for a missing value, and name every column."
            )
        return numbered(block["row"], columns[:width])


def _joined(cells: pa.ChunkedArray) -> pa.Array:
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def _cells(block: pa.Table, position: int) -> pa.Array:
    cells = _joined(block[str(position)])
    return cells.fill_null("") if cells.null_count else cells


def _without_lines(block: pa.Table, comments: bool, skipped: Counter[str]) -> pa.Table:
    """Leave out the empty rows, and leave out and count ruled lines and comments."""
    comment = may_hold(block["0"], "#") and pc.starts_with(block["0"], "#").to_numpy()
    valued, kept = np.zeros(len(block), dtype=bool), np.zeros(len(block), dtype=bool)
    for cells in block.columns[1:]:
        if not valued.all():
            valued |= _ends_like_a_value(cells := _joined(cells))
        if not valued.all():
            cells = pc.ascii_trim_whitespace(cells).fill_null("")
            valued |= _ends_like_a_value(cells)
            kept |= np.asarray(pc.not_equal(cells, ""))
    kept |= valued
    positions = np.flatnonzero((kept & ~valued) | comment)
    for position, row in zip(positions, rows_of(block.take(positions)), strict=True):
        ruled = all(map(_RULE.fullmatch, row))
        if ruled or (comments and row[0].startswith("#") and is_remark(row)):
            kept[position] = False
            if is_filled(row):
                skipped["of ruling" if ruled else "of comment"] += 1
    return block if kept.all() else block.filter(kept)


def _ends_like_a_value(cells: pa.Array) -> Array:
    """Flag cells that end in a letter or a digit. A pattern would double the time to read them."""
    _, offsets, data = cells.buffers()
    if not data:
        return np.zeros(len(cells), dtype=bool)
    ends = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    flags: Array = _ENDS_A_VALUE.take(np.frombuffer(data, np.uint8).take(ends[1:] - 1))
    return flags & (ends[1:] > ends[:-1])
