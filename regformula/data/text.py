"""Text files whose cells are split by commas, semicolons, tabs, bars or spaces."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from regformula.data.grid import GridTable, is_remark, may_hold, numbered, rows_of
from regformula.data.header import HEAD_ROWS, Row, find_header, holds_values, is_filled
from regformula.data.stored import StoredFile
from regformula.errors import RegformulaError

# A larger file is reduced in batches, and its rows are not kept.
IN_MEMORY_BYTES = 128 * 2**20
BLOCK_BYTES = 4 * 2**20
_PART_BYTES = 2**18  # decoding is several times faster in parts that fit the cache
_SAMPLE_BYTES = 2**20
_LONGEST_ROW = 4 * 2**20
_SEPARATORS = (",", ";", "\t", "|", " ")
_END = b"\0"


class TextTable(GridTable):
    """A delimited text file. The separator is the one under which the header is found."""

    def __init__(
        self, file: StoredFile, wanted: Collection[str], columns: Sequence[str] | None
    ) -> None:
        self._file = file
        self._encoding = _encoding(file)
        self.in_memory = not file.exceeds(IN_MEMORY_BYTES)
        with closing(self._parts()) as parts:
            lines = list(islice((line for part in parts for line in io.BytesIO(part)), HEAD_ROWS))
        if _END in (top := b"".join(lines)):
            raise RegformulaError(
                f"Cannot read {file.name} as text. Save it as CSV (UTF-8), Excel, ODS or Parquet."
            )
        marks = [mark for mark in _SEPARATORS if mark.encode() in top] or _SEPARATORS[:1]
        splits = {mark: _split(top, mark, 1) for mark in marks}
        heads = {mark: rows_of(block) for mark, (block, _) in splits.items()}
        self._separator = max(heads, key=lambda mark: find_header(heads[mark], wanted, columns).fit)
        head, unfinished = heads[self._separator], splits[self._separator][1]
        if unfinished and not any(map(holds_values, head)):
            raise self._unclosed_quote(len(head) + 1)
        super().__init__(head, wanted, columns, file.name)
        self.short_rows_allowed = self._separator != " "
        rows = [row for row in head[self.header_rows :] if is_filled(row) and not is_remark(row)]
        if columns is None and self._has_row_names(rows, lines[self.header_rows :]):
            self.names.insert(0, "")
        self._usual_width = Counter(map(len, rows or [self.names])).most_common(1)[0][0]
        self.points_in_doubt = self._may_group_digits_with_points(rows)

    def blocks(self) -> Iterator[pa.Table]:
        """Split the next block on another thread while the last one is being used."""
        with closing(self._blocks()) as blocks, ThreadPoolExecutor(1) as thread:
            coming = thread.submit(next, blocks, None)
            while (block := coming.result()) is not None:
                coming = thread.submit(next, blocks, None)
                yield block

    def _blocks(self) -> Generator[pa.Table, None, None]:
        done, unfinished = 0, b""
        with self._file.progress() as bar, closing(self._parts()) as parts:
            while some := list(islice(parts, max(1, BLOCK_BYTES // _PART_BYTES))):
                bar.update(sum(map(len, some)))
                text = b"".join([unfinished, *some])
                block, unfinished = _split(text, self._separator, self._usual_width, done)
                self._refuse_swallowed_rows(block)
                done += len(block)
                yield block
                if len(unfinished) > _LONGEST_ROW:
                    break
        if unfinished:
            raise self._unclosed_quote(done + 1)

    def _parts(self) -> Generator[bytes, None, None]:
        """Give the file as UTF-8, in parts that end where a line does."""
        with (
            self._file.open(f"{self._encoding} text throughout") as stream,
            io.TextIOWrapper(stream, self._encoding) as decoded,
        ):
            while text := decoded.read(min(_PART_BYTES, BLOCK_BYTES)) + decoded.readline():
                yield (text.removeprefix("\ufeff") + ("" if text.endswith("\n") else "\n")).encode()

    def _refuse_swallowed_rows(self, block: pa.Table) -> None:
        """Refuse a cell of several lines that holds a row's worth of cells, with a value in one.

        Even a short row has the cells up to the column in which the quote closed.
        """
        mark = f"[{self._separator}\n]"
        number = r"[-+−]?[\d.,]*\d([eE][-+]?\d+)?"
        value = rf'(^|{mark})[ "]*({number}|NA|(?i:true|false))[ "]*({mark}|$)'
        swallowing = [
            row
            for before, cells in enumerate(block.columns[1:])
            for row, cell in _cells_of_several_lines(block[0], cells)
            if cell.count(self._separator) >= min(self._usual_width - 1, max(before, 3))
            and re.search(value, cell)
        ]
        if swallowing:
            raise self._unclosed_quote(min(swallowing))

    def _unclosed_quote(self, row: int) -> RegformulaError:
        return RegformulaError(
            f"A quote opened in row {row} of {self._file.name} is not closed in that row. "
            "Close or remove that quote."
        )

    def _has_row_names(self, rows: Sequence[Row], lines: Sequence[bytes]) -> bool:
        """Whether each row starts with a name that has no header, as R's write.table leaves."""
        if not rows or any(len(row) != len(self.names) + 1 for row in rows):
            return False
        if not any(row[-1].strip() for row in rows) or len({row[0] for row in rows}) < len(rows):
            return False
        if self._separator != "," or lines[0].startswith(b'"'):
            return True
        # An unquoted decimal comma adds a cell too, so the rows must rule that out.
        if any(re.fullmatch(r" *-?\d*\.\d+ *", cell) for row in rows for cell in row):
            return True
        return not any(
            all(re.fullmatch(r" *-?\d+,\d+ *", f"{row[i]},{row[i + 1]}") for row in rows)
            for i in range(len(self.names))
        )

    def _may_group_digits_with_points(self, rows: Sequence[Row]) -> bool:
        """Whether 1.200 could mean 1200, as it does where the decimal mark is a comma."""
        cells = "\n".join(cell.strip() for row in rows for cell in row)
        if re.search(r"(?m)^-?(\d+,(\d\d?|\d{4,})|0,\d+)$", cells):
            return True
        decimal_points = re.search(r"(?m)^-?(\d+\.(\d\d?|\d{4,})|0\.\d+)$", cells)
        return self._separator == ";" and not decimal_points


def _encoding(file: StoredFile) -> str:
    """Name the encoding from the first lines that depend on it, since ASCII suits them all."""
    with file.open() as stream:
        parts = iter(lambda: stream.read(_SAMPLE_BYTES), b"")
        sample = next((part for part in parts if not part.isascii()), b"\n") + stream.readline()
        if len(sample) % 2 and stream.read(1) == b"\0":  # the rest of a line end in UTF-16
            sample += b"\0"
    from bs4 import UnicodeDammit  # slow to import, and frames never need it

    return str(UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"]).original_encoding)


def _split(text: bytes, separator: str, width: int, done: int = 0) -> tuple[pa.Table, bytes]:
    """Split lines into rows, mostly of one width, which are numbered on from `done`.

    Where the text ends inside quotes, the lines of its last row are given back instead.
    """
    text = _without_padding(text, separator.encode())
    # The extra row stands alone unless an open quote takes it in.
    rows, others = _parse(text + (separator.encode() * (width - 1) + _END), separator, width)
    numbers = np.arange(done + 1, done + 1 + len(rows) + len(others))
    regular = np.delete(numbers, [row.number - 1 for row in others]) if others else numbers
    parts = [numbered(regular, rows.columns)]
    by_width = defaultdict(list)
    for row in others:
        by_width[row.actual_columns].append(row)
    for size, alike in by_width.items():
        rows = _parse("\n".join(row.text for row in alike).encode(), separator, size)[0]
        parts.append(numbered(numbers[[row.number - 1 for row in alike]], rows.columns))
    block = pa.concat_tables(parts, promote_options="default")
    block = block.sort_by("row") if others else block
    open_lines = "".join(rows_of(block.slice(len(block) - 1))[0]).count("\n")
    unfinished = b"\n".join(text.split(b"\n")[-open_lines - 1 :]) if open_lines else b""
    return block.slice(0, len(block) - 1), unfinished


def _parse(text: bytes, separator: str, width: int) -> tuple[pa.Table, list[pa.csv.InvalidRow]]:
    """Give the rows that have `width` cells, and the text of the others."""
    others = []

    def set_aside(row: pa.csv.InvalidRow) -> str:
        others.append(row)
        return "skip"

    names = [str(column) for column in range(width)]
    rows = pa.csv.read_csv(
        pa.BufferReader(text),
        pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
        pa.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return rows, others


def _without_padding(text: bytes, separator: bytes) -> bytes:
    """Remove the spaces that the parser would take for cells, or that would hide a quote."""
    if separator == b" ":
        text = text.replace(b"\t", b" ")
        while b"  " in text:
            text = text.replace(b"  ", b" ")
        return text.replace(b" \n", b"\n").replace(b"\n ", b"\n").removeprefix(b" ")
    if b" " in text and b' "' in text:
        return re.sub(rb'(?<![^%s\n]) *("(?:[^"]++|"")*+"?)' % separator, rb"\1", text)
    return text


def _cells_of_several_lines(numbers: pa.Array, cells: pa.ChunkedArray) -> Iterator[tuple[int, str]]:
    if may_hold(cells, "\n"):
        found = pc.match_substring(cells, "\n")
        yield from zip(*(c.filter(found).to_pylist() for c in (numbers, cells)), strict=True)
