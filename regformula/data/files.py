"""Opening any data: frames, text files, workbooks and Parquet."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from regformula.data.batch import Request
from regformula.data.columns import RowNames
from regformula.data.frames import open_frame
from regformula.data.grid import HEAD_ROWS, GridTable, Row, find_header, match_names
from regformula.data.series import from_arrow, read_series
from regformula.data.stored import StoredFile
from regformula.data.table import Piece, Table
from regformula.errors import RegformulaError, listed, unknown

# A longer Parquet file is reduced in batches, and its rows are not kept.
IN_MEMORY_ROWS = 5_000_000
BATCH_ROWS = 500_000
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Layout:
    """What the user says about a file: its sheet, and its columns if it has no header."""

    sheet: str | None = None
    columns: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.sheet, str | None):
            raise RegformulaError(
                f"sheet= must be a name, as text, not {type(self.sheet).__name__}."
            )


def open_table(data: Any, wanted: Collection[str], layout: Layout | None = None) -> Table:
    """Open a frame, a path or a stream. In a file, `wanted` names locate the header."""
    sheet = (layout or Layout()).sheet
    is_file = isinstance(data, str | os.PathLike) or hasattr(type(data), "readline")
    file = StoredFile(data) if is_file else None
    signature = file.read(4) if file else b""
    if file and signature in _WORKBOOK_SIGNATURES:
        return SheetTable(file, wanted, sheet)
    if sheet is not None:
        raise RegformulaError(f"The sheet {sheet!r} was asked for, but the data is not a workbook.")
    if file is None:
        return open_frame(data)
    if signature == b"PAR1":
        return ParquetTable(file, wanted)
    from regformula.data.text import TextTable

    return TextTable(file, wanted)


class SheetTable(GridTable):
    """The sheet of an Excel or ODS workbook that is named, or else that has the columns."""

    def __init__(self, file: StoredFile, wanted: Collection[str], sheet: str | None) -> None:
        sheets = _read_sheets(file, sheet)
        found = {
            name: find_header(rows[:HEAD_ROWS], wanted).names_found for name, rows in sheets.items()
        }
        best = [name for name in found if found[name] == max(found.values())]
        if len(best) > 1 and found[best[0]]:
            raise RegformulaError(
                f"The sheets {listed(map(repr, best))} of {file.name} all have the formula's "
                "columns. Name one with sheet= (on the command line, --sheet)."
            )
        self._rows = sheets[best[0]]
        super().__init__(self._rows[:HEAD_ROWS], wanted, f" of {file.name}")
        self.refuse_totals(self._rows[-HEAD_ROWS:])
        if len(sheets) > 1:
            self.notes = [f"Read the sheet {best[0]!r}.", *self.notes]

    def rows(self) -> Iterator[Row]:
        """Give the sheet's rows."""
        return iter(self._rows)


def _read_sheets(file: StoredFile, sheet: str | None) -> dict[str, list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    with _explained(file, "a workbook", CalamineError), file.open() as stream:
        book = CalamineWorkbook.from_filelike(stream)
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names)
        names = book.sheet_names if sheet is None else [sheet]
        return {name: _sheet_rows(book, name) for name in names}


def _sheet_rows(book: Any, name: str) -> list[Row]:
    """Give a sheet's cells as text. A cell merged down a column stands in each of its rows."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # ODS
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[_cell_text(cell) for cell in row] for row in cells]
    for (top, left), (bottom, right) in merged:
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = rows[top][left : left + 1]
    return list(rows)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return str(getattr(cell, "value", cell))  # an error such as #DIV/0! has its text in `value`


class ParquetTable(Table):
    """A Parquet file."""

    def __init__(self, file: StoredFile, wanted: Collection[str]) -> None:
        self._file = file
        with self._reader() as reader:
            self._stored_names = reader.schema_arrow.names
            self.in_memory = reader.metadata.num_rows <= IN_MEMORY_ROWS
        self.names, self.notes = match_names(self._stored_names, wanted, f" of {file.name}")
        self.names = ["" if name.startswith("__index_level_") else name for name in self.names]

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Read just the requested columns, in batches if the file is long."""
        stored = {name: self._stored_names[self.names.index(name)] for name in request.roles}
        columns = list(stored.values())
        with (
            self._reader() as reader,
            self._file.progress(reader.metadata.num_rows, " rows") as bar,
        ):
            start = 0
            for batch in (
                [reader.read(columns)]
                if self.in_memory
                else reader.iter_batches(BATCH_ROWS, columns=columns)
            ):
                index = pd.RangeIndex(start, start + len(batch))
                rows = RowNames(index, index + 1, f" of {self._file.name}")
                start += len(batch)
                bar.update(len(batch))
                yield (
                    {
                        name: request.read(name, read_series, from_arrow(batch[stored[name]]), rows)
                        for name in request.roles
                    },
                    rows,
                )

    @contextmanager
    def _reader(self) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        with _explained(self._file, "Parquet", pa.ArrowException), self._file.open() as stream:
            yield ParquetFile(stream, buffer_size=2**20, pre_buffer=False)


@contextmanager
def _explained(file: StoredFile, form: str, failure: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (failure, OSError) as error:
        raise RegformulaError(f"Cannot read {file.name} as {form}: {error}") from error
