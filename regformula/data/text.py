"""Text files whose cells are split by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import islice

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from regformula.data.grid import HEAD_ROWS, Cells, GridTable, Row, find_header
from regformula.data.stored import StoredFile
from regformula.errors import RegformulaError

# A larger file is reduced in batches, and its rows are not kept.
IN_MEMORY_BYTES = 128 * 2**20
# From this size, Arrow's parser reads as far as the rows are regular.
FAST_PARSER_BYTES = 2**18
BLOCK_BYTES = 4 * 2**20
_ENCODING_SAMPLE_BYTES = 16 * 2**20
_TAIL_BYTES = 2**14
_SEPARATORS = (",", ";", "\t", "|", " ")


class TextTable(GridTable):
    """A delimited text file. The separator is the one under which the header is found."""

    def __init__(self, file: StoredFile, wanted: Collection[str]) -> None:
        self._file = file
        self._encoding = _encoding(file)
        self.in_memory = file.size <= IN_MEMORY_BYTES
        lines = list(islice(self._lines(), HEAD_ROWS))
        heads = {separator: _split_leniently(lines, separator) for separator in _SEPARATORS}
        self._separator = max(heads, key=lambda mark: find_header(heads[mark], wanted)[:2])
        super().__init__(heads[self._separator], wanted, f" of {file.name}")
        self.ragged_rows_allowed = self._separator != " "
        if self._has_row_names(lines):
            self.names.insert(0, "")
        self.points_in_doubt = self._may_group_digits_with_points()
        tail = file.read(_TAIL_BYTES, max(0, file.size - _TAIL_BYTES) // 2 * 2)
        tail_lines = tail.decode(self._encoding, "ignore").splitlines()[-HEAD_ROWS:]
        self.refuse_totals(_split_leniently(tail_lines, self._separator))

    def rows(self) -> Iterator[Row]:
        """Split the file into rows of cells."""
        number = 0
        try:
            for row in _split(self._lines(), self._separator):
                number += 1
                if len(max(row, key=len, default="").splitlines()) > 1:
                    self._refuse_unclosed_quote(row, number)
                yield row
        except csv.Error as error:
            raise RegformulaError(
                f"Cannot read row {number + 1}{self.place}: {error}. Look for an unclosed quote."
            ) from error

    def cells(self, columns: Sequence[int]) -> Iterator[Cells]:
        """Read the cells of some columns, quickly while the rows are regular."""
        done = self.header_row + 1
        if self._file.size >= FAST_PARSER_BYTES:
            # At an irregular row, the row-by-row reader takes over, and explains it if need be.
            with suppress(pa.ArrowInvalid, UnicodeError):
                for arrays in self._regular_blocks(columns):
                    lines = pd.RangeIndex(done + 1, done + 1 + len(arrays[0]))
                    done += len(lines)
                    yield _without_empty_rows(arrays, lines)
                return
        yield from self.cells_after(columns, done)

    def _regular_blocks(self, columns: Sequence[int]) -> Iterator[list[pa.Array]]:
        wanted = [str(column) for column in columns]
        with self._file.open() as stream, self._file.progress(self._file.size, "B") as bar:
            blocks = pyarrow.csv.open_csv(
                stream,
                read_options=pyarrow.csv.ReadOptions(
                    column_names=[str(column) for column in range(len(self.names))],
                    skip_rows=self._header_lines(),
                    block_size=BLOCK_BYTES,
                    encoding="utf8" if self._encoding == "utf_8_sig" else self._encoding,
                ),
                parse_options=pyarrow.csv.ParseOptions(
                    delimiter=self._separator, ignore_empty_lines=False, newlines_in_values=True
                ),
                convert_options=pyarrow.csv.ConvertOptions(
                    include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
                ),
            )
            for block in blocks:
                bar.update(min(BLOCK_BYTES, self._file.size - bar.n))
                if any(_may_hold_rows(cells) for cells in block.columns):
                    raise pa.ArrowInvalid
                yield block.columns

    def _header_lines(self) -> int:
        reader = csv.reader(self._lines(), delimiter=self._separator)
        for _ in islice(reader, self.header_row + 1):
            pass
        return reader.line_num

    def _lines(self) -> Iterator[str]:
        with io.TextIOWrapper(self._file.open(), self._encoding, newline="") as text:
            try:
                yield from text
            except UnicodeError as error:
                raise RegformulaError(
                    f"{self._file.name} changes its text encoding part of the way through. "
                    "Save it as UTF-8."
                ) from error

    def _refuse_unclosed_quote(self, row: Row, number: int) -> None:
        """Refuse a cell that has swallowed whole rows."""
        for line in max(row, key=len).splitlines()[1:]:
            if line.count(self._separator) >= len(self.names) - 1 > 0 and re.search(r"\d", line):
                raise RegformulaError(
                    f"A quote opened in row {number}{self.place} runs on into the rows below it. "
                    "Close or remove that quote."
                )

    def _has_row_names(self, lines: Sequence[str]) -> bool:
        """Whether each row starts with a name that has no header, as R's write.table leaves."""
        rows = self.head[:-1] or self.head  # the last may have been cut short
        if not rows or any(len(row) != len(self.names) + 1 for row in rows):
            return False
        if not any(row[-1].strip() for row in rows) or len({row[0] for row in rows}) < len(rows):
            return False
        # An unquoted decimal comma adds a cell too, so with commas the names must not be numbers.
        return self._separator != "," or not re.match(r"\s*-?\d", lines[self.header_row + 1])

    def _may_group_digits_with_points(self) -> bool:
        """Whether 1.200 could mean 1200, as it does where the decimal mark is a comma."""
        cells = "\n".join(cell.strip() for row in self.head for cell in row)
        if re.search(r"(?m)^-?(\d+,(\d\d?|\d{4,})|0,\d+)$", cells):
            return True
        decimal_points = re.search(r"(?m)^-?(\d+\.(\d\d?|\d{4,})|0\.\d+)$", cells)
        return self._separator == ";" and not decimal_points


def _encoding(file: StoredFile) -> str:
    sample = file.read(_ENCODING_SAMPLE_BYTES)
    if len(sample) < file.size:  # end on a whole line, with both bytes of a UTF-16 newline
        end = sample.rfind(b"\n", 0, -1) + 1
        sample = sample[: end + (end % 2 and sample[end] == 0)]
    match = charset_normalizer.from_bytes(
        sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10.0
    ).best()
    if match is None or "\0" in str(match):
        raise RegformulaError(
            f"Cannot read {file.name} as text. Save it as CSV (UTF-8), Excel, ODS or Parquet."
        )
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split_leniently(lines: Iterable[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(csv.Error):
        rows.extend(_split(lines, separator))
    return rows


def _may_hold_rows(cells: pa.Array) -> bool:
    """Whether a cell has a line break or a quote in it, which need the row-by-row reader."""
    text = cells.buffers()[2].to_pybytes()
    return b"\n" in text or b'"' in text


def _without_empty_rows(arrays: list[pa.Array], lines: pd.Index) -> Cells:
    if pc.min(pc.binary_length(arrays[0])).as_py():
        return arrays, lines
    filled = np.asarray(reduce(pc.add, map(pc.binary_length, arrays))) > 0
    return [cells.filter(filled) for cells in arrays], lines[filled]
