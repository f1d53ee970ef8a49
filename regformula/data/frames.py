"""Tables over pandas, polars, Arrow and Dask frames, and over dicts of columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from regformula.data.batch import Batch, Request, complete_rows
from regformula.data.columns import Labels, RowNames
from regformula.data.series import from_arrow, read_series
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
        rows = RowNames(self._frame.index, place=self._place, ids=self._ids(request))
        columns = {
            name: request.read(name, read_series, self._series(name), rows)
            for name in request.roles
        }
        yield columns, rows

    def _series(self, name: str) -> "pd.Series[Any]":
        series: pd.Series[Any] = self._frame[self._keys[self.names.index(name)]]
        return series

    def _ids(self, request: Request) -> "pd.Series[Any] | None":
        if len(self._frame) > NAMED_ROWS or not self.names or self.names[0] in request.roles:
            return None
        first = self._frame.iloc[:, 0]
        return first.copy() if first.dtype.kind in "iuOU" else None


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
    if hasattr(values, "to_arrow"):
        values = values.to_arrow()
    if type(values).__module__.startswith("pyarrow"):
        return from_arrow(values)
    return pd.Series(values, copy=False)


class ArrowLikeTable(Table):
    """A polars or Arrow frame, or any other that narwhals knows."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.names = list(frame.collect_schema().names())

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Copy the requested columns."""
        import narwhals

        frame = self._frame.lazy().select(list(request.roles) or self.names[:1]).collect()
        columns, rows = next(MappingTable(frame.to_dict()).pieces(request))
        if frame.implementation.is_polars():  # there, only an Enum has an order of its own
            _forget_order(columns, [n for n in columns if frame.schema[n] == narwhals.Categorical])
        yield columns, rows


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
        unknown_order = [
            name
            for name, key in keys.items()
            if isinstance(frame[key].dtype, pd.CategoricalDtype) and not frame[key].cat.known
        ]
        read = dask.delayed(_read_partition)
        return [
            read(partition, number, dask.delayed(request, traverse=False), unknown_order)
            for number, partition in enumerate(frame.to_delayed())
        ]


def _read_partition(
    partition: pd.DataFrame, number: int, request: Request, unknown_order: list[str]
) -> Piece:
    columns, rows = next(PandasTable(partition, f" of partition {number}").pieces(request))
    _forget_order(columns, unknown_order)
    return columns, rows


def _forget_order(columns: dict[str, Any], names: Iterable[str]) -> None:
    for name in names:
        labels = columns[name].values
        columns[name] = replace(columns[name], values=Labels(labels.codes, labels.levels))


def open_frame(data: Any) -> Table:
    """Wrap any supported frame, a dict of columns, or a list of dicts."""
    if isinstance(data, pd.DataFrame):
        return PandasTable(data)
    if isinstance(data, Mapping):
        return MappingTable(data)
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        return PandasTable(pd.DataFrame(data))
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
