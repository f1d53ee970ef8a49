"""Excel and ODS workbooks."""

import datetime
import io
import re
from collections.abc import Collection, Iterator, Sequence
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

from regformula.data import spelling
from regformula.data.grid import GridTable, numbered
from regformula.data.header import HEAD_ROWS, Row, find_header, is_filled
from regformula.data.stored import StoredFile
from regformula.errors import RegformulaError, listed, unknown

_ODS_CELLS = "content.xml"
_ODS_ERROR = re.compile(
    rb"<table:table-cell\b([^>]*)(?<!/)>(?=\s*<text:p>(?:%s|#N/A)</text:p>)"
    % spelling.ERROR.encode()
)


class SheetTable(GridTable):
    """The sheet of a workbook that is named, or else that has the columns."""

    def __init__(
        self,
        file: StoredFile,
        wanted: Collection[str],
        columns: Sequence[str] | None,
        sheet: str | None,
    ) -> None:
        with file.open("a workbook", CalamineError, BadZipFile, KeyError) as stream:
            book = CalamineWorkbook.from_filelike(_with_errors_as_text(stream))
            if sheet is not None and sheet not in book.sheet_names:
                raise unknown("sheet", sheet, book.sheet_names)
            sheets = {n: _rows(book, n) for n in book.sheet_names if sheet in (None, n)}
        found = {
            n: find_header(rows[:HEAD_ROWS], wanted, columns).fit[0] for n, rows in sheets.items()
        }
        enough = max(found.values()) if columns is None else int(any(found.values()))
        best = [name for name in found if found[name] >= enough]
        if len(best) > 1 and enough:
            raise RegformulaError(
                f"The sheets {listed(map(repr, best))} of {file.name} all have the formula's "
                "columns. Name one with sheet= (on the command line, --sheet)."
            )
        rows = sheets[best[0]]
        super().__init__(rows[:HEAD_ROWS], wanted, columns, file.name)
        cells = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
        self._block = numbered(np.arange(1, len(rows) + 1), cells)
        if len(sheets) > 1:
            self.notes = [f"Read the sheet {best[0]!r}.", *self.notes]

    def blocks(self) -> Iterator[pa.Table]:
        """Give the whole sheet."""
        yield self._block


def _rows(book: CalamineWorkbook, name: str) -> list[Row]:
    """Give a sheet's cells as text. A cell merged down a column stands in each row that is used."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # ODS
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[_text(cell) for cell in row] for row in cells]
    for (top, left), (bottom, right) in merged:
        for row in filter(is_filled, rows[top + 1 : bottom + 1] if left == right else ()):
            row[left : left + 1] = rows[top][left : left + 1]
    return list(rows)


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        return str(pd.Timedelta(cell))
    return str(getattr(cell, "value", cell))  # an error such as #DIV/0! has its text in `value`


def _with_errors_as_text(stream: IO[bytes]) -> IO[bytes]:
    """Retype the error cells of an ODS file, which some programs store as the number 0."""
    if is_zipfile(stream) and _ODS_CELLS in (book := ZipFile(stream)).namelist():
        with ZipFile(stream := io.BytesIO(), "w") as copy:
            copy.writestr("mimetype", book.read("mimetype"))
            copy.writestr("META-INF/manifest.xml", book.read("META-INF/manifest.xml"))
            copy.writestr(_ODS_CELLS, _ODS_ERROR.sub(_as_text_cell, book.read(_ODS_CELLS)))
    stream.seek(0)
    return stream


def _as_text_cell(cell: re.Match[bytes]) -> bytes:
    layout = b"".join(re.findall(rb' table:number-[\w-]+="\d+"', cell[1]))
    return b'<table:table-cell office:value-type="string"%s>' % layout
