"""Tables over pandas, polars, Arrow and Dask frames, and over dicts of columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from regformula.data.arrow import ArrowTable
from regformula.data.batch import Batch, Request, complete_rows
from regformula.data.columns import RowNames
from regformula.data.series import from_arrow, in_native_order, read_series
from regformula.data.stored import explained
from regformula.data.table import NAMED_ROWS, Piece, T, Table
from regformula.errors import RegformulaError, listed


class PandasTable(Table):
    """A pandas DataFrame."""

    def __init__(self, frame: pd.DataFrame, place: str = "") -> None:
        self._frame = frame
        self._place = place
        self._keys = frame.columns.tolist()
        self.names = [str(key) for key in self._keys]

    def require(self, names: Iterable[str]) -> None:
        """Refuse unknown names, with a hint where one is the index."""
        for name in names:
            if name not in self.names and name in self._frame.index.names:
                raise RegformulaError(
                    f"{name!r} is the frame's index, not a column. Call reset_index() first."
                )
            super().require([name])

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Copy the requested columns."""
        rows = self._rows(request)
        columns = {
            name: request.read(name, read_series, self._series(name, request), rows)
            for name in request.roles
        }
        yield columns, rows

    def _series(self, name: str, request: Request) -> "pd.Series[Any]":  # noqa: ARG002
        series: pd.Series[Any] = self._frame[self._keys[self.names.index(name)]]
        return series

    def _rows(self, request: Request) -> RowNames:
        ids = None
        if len(self._frame) <= NAMED_ROWS and self.names and self.names[0] not in request.roles:
            first = self._frame.iloc[:, 0]
            ids = in_native_order(first).copy() if first.dtype.kind in "iuOU" else None
        return RowNames(in_native_order(self._frame.index), place=self._place, ids=ids)


class MappingTable(Table):
    """A dict of columns. A single value stands for a column of that value."""

    def __init__(self, columns: Mapping[Any, Any]) -> None:
        self._columns = {str(key): values for key, values in columns.items()}
        self.names = [str(key) for key in columns]

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Copy the requested columns."""
        given = {name: self._columns[name] for name in request.roles or self.names[:1]}
        try:
            series = {
                name: _as_series(values)
                for name, values in given.items()
                if pd.api.types.is_list_like(values)
            }
        except (TypeError, ValueError) as error:
            raise RegformulaError(f"Each column must be a flat list of values: {error}") from error
        if len({len(column) for column in series.values()}) > 1:
            lengths = listed(f"{name} has {len(column)}" for name, column in series.items())
            raise RegformulaError(f"The columns differ in length: {lengths} values.")
        indexes = [values.index for values in given.values() if isinstance(values, pd.Series)]
        if not all(index.equals(indexes[0]) for index in indexes):
            raise RegformulaError(
                "The columns are Series with different indexes, so their rows may not match. "
                "Join them in a DataFrame first."
            )
        index = indexes[0] if indexes else range(max(map(len, series.values()), default=1))
        aligned = {name: column.set_axis(index) for name, column in series.items()}
        return PandasTable(pd.DataFrame(given | aligned, index=index, copy=False)).pieces(request)


def _as_series(values: Any) -> "pd.Series[Any]":
    if hasattr(values, "to_arrow"):  # older polars does not mark an Enum as ordered
        return from_arrow(values.to_arrow(), type(values.dtype).__name__ == "Enum")
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return from_arrow(values)
    return pd.Series(values, copy=False)


class ArrowLikeTable(Table):
    """A polars frame, or any other that narwhals knows."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.names = list(frame.collect_schema().names())

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Copy the requested columns."""
        frame = self._frame.lazy().select(list(request.roles) or self.names[:1]).collect()
        with explained(f"read {listed(frame.columns)} from the frame"):
            return ArrowTable(frame.to_arrow()).pieces(request)


class DaskTable(Table):
    """A Dask DataFrame. Each partition is reduced where it lives."""

    in_memory = False

    def __init__(self, frame: Any) -> None:
        self._frame = frame.copy()
        self.names = [str(key) for key in frame.columns]

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Fetch the partitions one at a time."""
        return (piece.compute() for piece in self._delayed_pieces(request))

    def map(self, request: Request, work: Callable[[Batch], T]) -> Iterable[T]:
        """Apply a function to each partition, on the workers."""
        import dask

        def reduce(piece: Piece) -> T:
            return work(complete_rows(*piece, request, partial=True))

        results: Iterable[T] = dask.compute(
            *map(dask.delayed(reduce), self._delayed_pieces(request))
        )
        return results

    def _delayed_pieces(self, request: Request) -> list[Any]:
        import dask

        keys = {name: self._frame.columns[self.names.index(name)] for name in request.roles}
        frame = self._frame[list(keys.values())]
        read = dask.delayed(_read_partition)
        return [
            read(partition, number, dask.delayed(request, traverse=False))
            for number, partition in enumerate(frame.to_delayed())
        ]


def _read_partition(partition: pd.DataFrame, number: int, request: Request) -> Piece:
    return next(PandasTable(partition, f" of partition {number}").pieces(request))


def open_frame(data: Any) -> Table:
    """Wrap any supported frame, a dict of columns, or a list of dicts."""
    if isinstance(data, pd.DataFrame):
        return PandasTable(data)
    if isinstance(data, Mapping):
        return MappingTable(data)
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        return PandasTable(pd.DataFrame(data))
    if isinstance(data, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        return ArrowTable(pa.table(data))
    import narwhals

    if narwhals.dependencies.is_dask_dataframe(data):
        return DaskTable(data)
    frame = narwhals.from_native(data, pass_through=True)
    if isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame):
        return ArrowLikeTable(frame)
    raise RegformulaError(
        "The data must be a pandas, polars, Arrow or Dask frame, a dict of columns or a file's "
        f"path, not {type(data).__name__}."
    )
