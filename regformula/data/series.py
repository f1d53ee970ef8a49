"""A pandas Series of any dtype, as numbers or labels."""

import datetime
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from regformula.arrays import slices
from regformula.data import spelling
from regformula.data.columns import DATE, DURATION, Column, Labels, RowNames
from regformula.data.missing import MissingCodes
from regformula.errors import RegformulaError

# "labels" for a column that is only used as a group; "any" where its contents decide.
Role: TypeAlias = Literal["labels", "any"]
Indexed = TypeVar("Indexed", "pd.Series[Any]", "pd.Index[Any]")

_LEVELS_INSPECTED = 2000
_ROWS_PER_THREAD = 100_000


def from_arrow(values: pa.Array | pa.ChunkedArray, categorical: bool = False) -> "pd.Series[Any]":
    """Give an Arrow column the pandas dtype that has its meaning.

    A dictionary may be no more than a way to store values. Its order is the groups' only if it is
    marked as ordered, or the column is known to be `categorical`.
    """
    values = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    if pa.types.is_run_end_encoded(values.type):
        values = pc.run_end_decode(values)
    if pa.types.is_dictionary(values.type):
        return _from_dictionary(values, categorical or values.type.ordered)
    if pa.types.is_string_view(values.type):
        values = values.cast(pa.large_string())
    series = pd.Series(pd.arrays.ArrowExtensionArray(values))
    if series.dtype.kind not in "iubU":
        series = values.to_pandas(date_as_object=False)
    return series.astype("category") if categorical else series


def _from_dictionary(values: pa.ChunkedArray, ordered: bool) -> "pd.Series[Any]":
    kind = values.type.value_type
    entries = from_arrow(pa.chunked_array([chunk.dictionary for chunk in values.chunks], kind))
    starts = np.cumsum([0, *(len(chunk.dictionary) for chunk in values.chunks)])
    places = [
        pc.add(chunk.indices.cast(pa.int64()), start)
        for chunk, start in zip(values.chunks, starts, strict=False)
    ]
    rows = pa.chunked_array(places, pa.int64()).fill_null(-1).to_numpy()
    if ordered or entries.dtype.kind == "U":
        codes, levels = pd.factorize(entries, sort=not ordered)
        entries = pd.Series(pd.Categorical.from_codes(codes, levels))
    return pd.Series(entries.array.take(rows, allow_fill=True))


def read_series(
    name: str, series: "pd.Series[Any]", role: Role, rows: RowNames, codes: MissingCodes
) -> Column:
    """Copy a Series into a column, so that later edits to it change nothing."""
    series = _plain(series)
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categorical: Any = series.array
        labels = Labels(categorical.codes.copy(), tuple(dtype.categories.tolist()), True)
        return Column(codes.from_labels(labels))
    if role == "labels" or dtype.kind in "bOUS":
        labels = codes.from_labels(_encode(name, series))
        return Column(labels) if role == "labels" else _interpret(name, labels, rows)
    if dtype.kind in "Mm":
        return read_times(series)
    if dtype.kind in "fiu":
        stored: Any = getattr(dtype, "numpy_dtype", dtype)
        if stored.kind == "f":
            stored = np.dtype(np.float64 if stored.itemsize >= 8 else np.float32)
        if isinstance(dtype, np.dtype) or not series.hasnans:
            return Column(np.asarray(series).astype(stored))  # astype copies; to_numpy may not
        return Column(series.to_numpy(stored, na_value=0).copy(), series.isna().to_numpy())
    raise RegformulaError(f"Column {name!r} holds {dtype} values. Give it real numbers or labels.")


def read_times(series: "pd.Series[Any]") -> Column:
    """Turn dates or durations into days."""
    unit = DURATION
    if series.dtype.kind == "M":
        series = pd.to_datetime(series, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
        unit = DATE
    return Column(np.array(series.to_numpy() / np.timedelta64(1, "D"), dtype=float), unit=unit)


def _plain(series: "pd.Series[Any]") -> "pd.Series[Any]":
    """Replace the rarer dtypes by the common ones with the same meaning."""
    dtype = series.dtype
    if isinstance(dtype, pd.SparseDtype):
        return pd.Series(np.asarray(series))
    if isinstance(dtype, pd.ArrowDtype):
        return from_arrow(pa.array(series.array))
    return in_native_order(series)


def in_native_order(values: Indexed) -> Indexed:
    """Swap the bytes of numbers from another kind of machine, which pandas cannot select from."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and not dtype.isnative:
        return type(values)(np.asarray(values).astype(dtype.newbyteorder()), name=values.name)
    return values


def _interpret(name: str, labels: Labels, rows: RowNames) -> Column:
    """Read objects as numbers, dates or durations if they are all of one such kind."""
    levels: Any = labels.levels
    if labels.logical:
        return Column(labels)
    if all(isinstance(level, Real | Decimal) for level in levels):
        return Column(np.array([*levels, np.nan], dtype=float)[labels.codes])
    if all(isinstance(level, pd.Period) for level in levels):
        return _read_objects(labels, pd.to_datetime([level.start_time for level in levels]))
    if all(isinstance(level, datetime.date | np.datetime64) for level in levels):
        return _read_objects(labels, pd.to_datetime(list(levels), utc=True))
    if all(isinstance(level, datetime.timedelta | datetime.time) for level in levels):
        spans = [f"{v:%H:%M:%S.%f}" if isinstance(v, datetime.time) else v for v in levels]
        return _read_objects(labels, pd.to_timedelta(spans))
    _refuse_values_as_text(name, labels, rows)
    return Column(labels)


def _encode(name: str, series: "pd.Series[Any]") -> Labels:
    """Find the distinct values. Hashing long text is the slowest step, so it uses every core."""
    in_arrow = isinstance(series.array, pd.arrays.ArrowExtensionArray)
    if len(series) < 2 * _ROWS_PER_THREAD or not in_arrow or series.dtype.kind not in "OU":
        try:
            return Labels.of(series)
        except (TypeError, pa.ArrowException) as error:
            raise RegformulaError(
                f"Column {name!r} holds lists or other containers. Give it one value in each row."
            ) from error
    values = pa.chunked_array(pa.array(series.array))
    step = max(_ROWS_PER_THREAD, -(-len(values) // pa.cpu_count()))
    with ThreadPoolExecutor() as pool:
        parts = pool.map(lambda rows: values[rows].dictionary_encode(), slices(len(values), step))
        encoded = pa.chunked_array([c for part in parts for c in part.chunks]).combine_chunks()
    return Labels(encoded.indices.fill_null(-1).to_numpy(), tuple(encoded.dictionary.to_pylist()))


def _read_objects(labels: Labels, times: pd.Index) -> Column:
    return read_times(pd.Series(times.array.take(labels.codes, allow_fill=True)))


def _refuse_values_as_text(name: str, labels: Labels, rows: RowNames) -> None:
    """Keep numbers and dates that arrived as text from becoming a set of groups."""
    words = [str(level).strip() for level in labels.levels[:_LEVELS_INSPECTED]]
    if sum(any(map(str.isdigit, word)) for word in words) < 2:
        return
    codes = np.flatnonzero([bool(word) for word in words])
    text = pa.array([words[code] for code in codes])
    counts = np.bincount(labels.codes[labels.codes >= 0])[codes]
    remedy = f"or write C({name}) if its values are groups."
    if spelling.prevails(spelling.matches(text, spelling.DATE), counts):
        raise RegformulaError(
            f"Column {name!r} holds dates as text, such as {words[codes[0]]!r}. "
            f"Convert it with pandas.to_datetime, {remedy}"
        )
    if not spelling.holds_measurements(text, counts):
        return
    strays = codes[~spelling.matches(text, spelling.NUMBER)]
    if len(strays):
        row = rows.describe(int(np.argmax(labels.codes == strays[0])))
        raise RegformulaError(
            f"Column {name!r} holds numbers, but {row} has {words[strays[0]]!r}. "
            "Correct that cell or name it in missing=, and convert any text with "
            f"pandas.to_numeric, {remedy}"
        )
    if not spelling.matches(text, r"\d+").all():  # whole numbers as text are codes for groups
        raise RegformulaError(
            f"Column {name!r} holds numbers as text, such as {words[codes[0]]!r}. "
            f"Convert it with pandas.to_numeric, {remedy}"
        )
