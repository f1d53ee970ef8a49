"""Arrow tables, and the Feather and Parquet files that hold them."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa

from regformula.data.batch import Request
from regformula.data.columns import RowNames
from regformula.data.header import match_names
from regformula.data.series import from_arrow, read_series
from regformula.data.stored import StoredFile
from regformula.data.table import Piece, Table

# A longer Parquet file is reduced in batches, and its rows are not kept.
IN_MEMORY_ROWS = 5_000_000
BATCH_ROWS = 500_000


class ArrowTable(Table):
    """An Arrow table. One that was read from a file is given the file's name."""

    def __init__(self, table: pa.Table, wanted: Collection[str] = (), name: str = "") -> None:
        self._table = table
        self._place = f" of {name}" if name else ""
        names = table.column_names
        if name:
            names, self.notes = match_names(names, wanted, self._place)
        self.names = ["" if name.startswith("__index_level_") else name for name in names]
        # pandas and polars note which columns have an order, since the type may not show it.
        described = (table.schema.pandas_metadata or {}).get("columns", ())
        by_pandas = {c["field_name"] for c in described if c["pandas_type"] == "categorical"}
        by_polars = {f.name for f in table.schema if b"_PL_ENUM" in b" ".join(f.metadata or ())}
        self._categorical = by_pandas | by_polars

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Copy the requested columns."""
        stored = {name: self._table.column_names[self.names.index(name)] for name in request.roles}
        start = 0
        for batch in self._batches(list(stored.values())):
            index = pd.RangeIndex(start, start + len(batch))
            rows = RowNames(index, index + 1 if self._place else None, self._place)
            start += len(batch)
            series = {
                name: from_arrow(batch[key], key in self._categorical)
                for name, key in stored.items()
            }
            yield {n: request.read(n, read_series, s, rows) for n, s in series.items()}, rows

    def _batches(self, columns: list[str]) -> Iterable[pa.Table]:
        return [self._table.select(columns)]


class ParquetTable(ArrowTable):
    """A Parquet file, of which only the requested columns are read."""

    def __init__(self, file: StoredFile, wanted: Collection[str]) -> None:
        self._file = file
        with self._reader() as reader:
            schema = reader.schema_arrow
            self.in_memory = reader.metadata.num_rows <= IN_MEMORY_ROWS
        super().__init__(pa.Table.from_batches([], schema), wanted, file.name)

    def _batches(self, columns: list[str]) -> Iterator[pa.Table]:
        with self._reader() as reader, self._file.progress(reader.metadata.num_rows) as bar:
            if self.in_memory:
                yield reader.read(columns)
                return
            for batch in reader.iter_batches(BATCH_ROWS, columns=columns):
                bar.update(len(batch))
                yield batch

    @contextmanager
    def _reader(self) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        with self._file.open("Parquet", pa.ArrowException) as stream:
            yield ParquetFile(stream, buffer_size=2**20, pre_buffer=False)


def open_feather(file: StoredFile, wanted: Collection[str]) -> Table:
    """Read a Feather file, which is also called Arrow IPC."""
    with file.open("Feather", pa.ArrowException) as stream:
        return ArrowTable(pa.ipc.open_file(stream.read()).read_all(), wanted, file.name)
