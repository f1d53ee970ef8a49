"""A value keeps its meaning on every route."""

import datetime
import io

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import close, refused, same_numbers
from saved_files import cells, csv, fit_text, frame, ods, xlsx

import regformula as rf
from regformula.data import text
from regformula.data.batch import Request
from regformula.data.files import open_table
from regformula.data.source import Source

ROUTES = {
    "frame": lambda d: d,
    "objects": lambda d: d.astype(object),
    "nullable": lambda d: d.convert_dtypes(),
    "polars": pl.from_pandas,
    "dask": lambda d: dd.from_pandas(d, npartitions=6),
    "csv": lambda d: io.StringIO(csv(d)),
    "decimal commas": lambda d: io.StringIO(csv(d, sep=";", decimal=",")),
    "xlsx": lambda d: xlsx(cells(d)),
    "parquet": lambda d: io.BytesIO(d.to_parquet()),
}


def with_values(column, value, d=None):
    d = frame() if d is None else d
    return d.assign(**{column: d[column].mask(d.index // 4 == 2, value)})


def slope(data, **options):
    return rf.fit("y ~ g + x", data, **options).slopes()["estimate"].iloc[0]


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
@pytest.mark.parametrize(("column", "code"), [("y", -999), ("x", -9999)])
def test_a_missing_value_code_is_not_a_measurement(route, column, code):
    d = with_values(column, code)
    for missing in (None, ["?"]):
        with refused(rf"'{column}' has {code}, far below .* row (8|9|10)\b.*missing=\[{code}\]"):
            slope(route(d), missing=missing)
    for spelled in (code, float(code), str(code)):
        close(slope(route(d), missing=[spelled]), slope(with_values(column, np.nan)))
    assert rf.fit("y ~ x", route(d), missing=[]).n == 24


@pytest.mark.parametrize(
    ("low", "high", "is_code"),
    [(20_000, 900_000, True), (-800, -700, True), (-1500, 400, False), (-950, 900, False)],
)
def test_a_code_is_far_below_the_rest(low, high, is_code):
    d = with_values("x", -999, frame().assign(x=np.linspace(low, high, 24)))
    if is_code:
        with refused("far below"):
            slope(d)
    else:
        assert rf.fit("y ~ x", d).n == 24


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_codes_among_groups(route):
    numbered = with_values("g", -999, frame().assign(g=np.arange(24) % 2))
    with refused("'g' has -999"):
        rf.fit("y ~ C(g) + x", route(numbered))
    assert rf.fit("y ~ C(g) + x", route(numbered), missing=["-999"]).n == 20
    assert rf.fit("y ~ g + x", route(with_values("g", "?")), missing=["?"]).n == 20
    assert rf.fit("y ~ g + x", route(with_values("g", "#N/A"))).n == 20
    with refused("spreadsheet's error: row .* has '#REF!'"):
        slope(route(with_values("g", "#REF!")))


def test_missing_names_text_among_numbers_and_leaves_true_and_false_alone():
    d = with_values("x", "<LOD", frame().astype(object))
    for data in (d, io.StringIO(csv(d))):
        assert rf.fit("y ~ x", data, missing=["<LOD"]).n == 20
    assert rf.fit("x ~ g", frame().assign(g=frame().g == "A"), missing=[0]).n == 24
    coded = with_values("y", -99.9).astype({"y": "float32"})
    assert rf.fit("y ~ x", coded, missing=[-99.9]).n == 20
    for bad in ("drop", -999, np.array(3), [None], {"y": [-999]}):
        with refused("missing= must be a list"):
            rf.fit("y ~ x", frame(), missing=bad)


@pytest.mark.parametrize("value", [-999, "#REF!", "12 kg"])
def test_a_spare_column_costs_no_row(value):
    table = open_table(io.StringIO(csv(with_values("x", value, frame().astype(object)))), "xy")
    assert len(Source(table, Request({"x": "any", "y": "any"}, spare=frozenset("x"))).first) == 24


def test_minitabs_star_is_missing_among_numbers():
    d = frame().assign(g=np.arange(24) % 2).astype(object)
    for column in "gy":
        assert fit_text("y ~ C(g) + x", csv(with_values(column, "*", d), sep="\t")).n == 20
    assert "*" in fit_text("y ~ g + x", csv(with_values("g", "*"))).slopes().index


def at_mean(times):
    rows = (f"2026-04-{day:02d} {times},{day * 7 % 13}" for day in range(1, 13))
    return fit_text("y ~ x", "\n".join(["x,y", *rows])).means()["at"].iloc[0]


@pytest.mark.parametrize(
    ("written", "in_utc"),
    [
        ("10:00 UTC+2", "08:00"),
        ("10:00:00 GMT-0500", "15:00"),
        ("10:00 utc+5:30", "04:30"),
        ("10:00+02:00", "08:00"),
        ("10:00 +02", "08:00"),
        ("2:00 PM GMT+1", "13:00"),
        ("10:00:00.0Z", "10:00"),
        ("10:00 UTC", "10:00"),
    ],
)
def test_time_zones(written, in_utc):
    close(at_mean(written), at_mean(in_utc), 1e-14)


def test_a_zones_name_is_ambiguous():
    with refused("row 2 of the input has '2026-04-01 10:00 IST'"):
        at_mean("10:00 IST")


def clock(hours):
    return f"{int(hours)}:{hours % 1 * 60:02.0f}:00"


def ods_time(hours):
    value = f"{'-' * (hours < 0)}PT{int(abs(hours)):02}H{abs(hours) % 1 * 60:02.0f}M00S"
    return f'office:value-type="time" office:time-value="{value}"', "shown"


@pytest.mark.parametrize(
    ("save", "spell", "scale", "start"),
    [
        (xlsx, lambda h: datetime.timedelta(hours=h), 7.5, -20),
        (xlsx, lambda h: datetime.time(int(h), int(h % 1 * 60)), 0.5, 0),
        (ods, ods_time, 7.5, -20),
        (lambda rows: io.StringIO("\n".join(",".join(map(str, r)) for r in rows)), clock, 7.5, 0),
    ],
)
def test_durations_are_days(save, spell, scale, start):
    d = frame().assign(x=frame().x * scale + start)
    rows = [list(d), *([r.g, spell(r.x), r.y] for r in d.itertuples())]
    result = rf.fit("y ~ g + x", save(rows))
    same_numbers(result.coefficients, rf.fit("y ~ g + x", d.assign(x=d.x / 24)).coefficients)
    assert "x is measured in days." in result.notes


def test_durations_from_frames():
    d = frame().assign(x=pd.to_timedelta(frame().x * 50, unit="min"))
    times = d.assign(x=(pd.Timestamp(0) + d.x).dt.time)
    for data in (io.StringIO(csv(d)), times, pa.Table.from_pandas(times)):
        close(slope(data), slope(d))


@pytest.mark.parametrize(
    "stored",
    [
        'office:value-type="string" office:string-value="" calcext:value-type="error"',
        'office:value-type="float" office:value="0" calcext:value-type="error"',
        'office:value-type="float" office:value="0"',
        'office:value-type="error"',
    ],
)
def test_errors_in_an_ods_file(stored):
    def book(column, shown):
        rows = cells(frame())
        rows[4][column] = (f'table:formula="of:=A1" {stored}', shown)
        return ods(rows)

    for column in (0, 1):
        assert rf.fit("y ~ g + x", book(column, "#N/A")).n == 23
        for shown in ("#DIV/0!", "Err:502"):
            with refused(f"row 5 of the input has '{shown}'"):
                slope(book(column, shown))


def through_every_route(table, tmp_path):
    pa.parquet.write_table(table, path := tmp_path / "rows.parquet", row_group_size=10)
    with pa.ipc.new_file(feather := tmp_path / "rows.feather", table.schema) as writer:
        writer.write_table(table)
    return [table, table.to_batches()[0], table.to_reader(), path, feather]


ORDER = ["placebo", "low", "high"]


@pytest.mark.parametrize("ordered", [False, True])
def test_a_categorical_keeps_its_order(tmp_path, ordered):
    d = frame().assign(g=pd.Categorical(["low", "high", "placebo"] * 8, [*ORDER, "z"], ordered))
    enum = pl.from_pandas(d.astype({"g": str})).cast({"g": pl.Enum(ORDER)})
    enum.write_parquet(tmp_path / "enum.parquet")
    routes = through_every_route(pa.Table.from_pandas(d), tmp_path)
    lazy = [dd.read_parquet(tmp_path / "rows.parquet"), dd.from_pandas(d, npartitions=5)]
    for data in (*routes, *lazy, enum, enum.lazy(), enum.to_dict(), tmp_path / "enum.parquet"):
        assert list(rf.fit("y ~ g * x", data).slopes().index) == ORDER


def test_a_categorical_of_numbers_stays_groups(tmp_path):
    d = frame().assign(g=pd.Categorical([5, 10, 20] * 8))
    for data in through_every_route(pa.Table.from_pandas(d), tmp_path):
        assert list(rf.fit("y ~ g * x", data).slopes().index) == [5, 10, 20]


def test_a_dictionary_with_no_order_is_only_storage(tmp_path):
    plain = frame().assign(g=list("cab") * 8)
    encoded = pa.table({name: pa.array(plain[name]).dictionary_encode() for name in plain})
    labelled = pl.from_pandas(plain).cast({"g": pl.Categorical})
    labelled.write_parquet(path := tmp_path / "polars.parquet")
    backed = encoded.to_pandas(types_mapper=pd.ArrowDtype)
    for data in (
        *through_every_route(encoded, tmp_path),
        labelled,
        labelled.to_dict(),
        path,
        backed,
    ):
        same_numbers(rf.fit("y ~ g * x", data).slopes(), rf.fit("y ~ g * x", plain).slopes())


@pytest.mark.parametrize("index", [pa.int8(), pa.uint32(), pa.uint64()], ids=str)
@pytest.mark.parametrize(
    "values",
    [
        pa.array(["c", "a", None, "b", "a"]),
        pa.array(["c", "a", None, "b", "a"], pa.large_string()),
        pa.array(["c", "a", None, "b", "a"], pa.string_view()),
        pa.array([3, 1, None, 7, 1], pa.uint8()),
        pa.array([3.5, 1, None, 7, float("nan")], pa.float32()),
        pa.array([True, False, None, True, False]),
        pa.array([3, 1, None, 7, 1], pa.date32()),
        pa.array([3, 1, None, 7, 1], pa.duration("s")),
        pa.array([3, 1, None, 7, 1], pa.decimal128(5, 2)),
    ],
    ids=lambda values: str(values.type),
)
def test_each_kind_of_dictionary(values, index):
    codes = [0, 1, 2, 3, 4, None] * 2
    entries = [values, pa.array(values.to_pylist()[::-1], values.type)]
    chunks = [pa.DictionaryArray.from_arrays(pa.array(codes, index), e) for e in entries]
    plain = pa.array([value for chunk in chunks for value in chunk.to_pylist()], values.type)
    found, expected = (
        rf.fit("y ~ v", pa.table({"y": frame().y, "v": v}))
        for v in (pa.chunked_array(chunks), plain)
    )
    same_numbers(found.coefficients, expected.coefficients)
    assert found.notes == expected.notes


@pytest.mark.parametrize("dtype", [">f8", ">f4", ">i2", ">u4", ">M8[s]", ">m8[s]"])
@pytest.mark.parametrize("formula", ["y ~ g * x", "y ~ C(x)"])
def test_byte_order(dtype, formula):
    x = (np.arange(24) % 5).astype(dtype)
    native = x.astype(x.dtype.newbyteorder())
    found, expected = (rf.fit(formula, dict(frame()) | {"x": values}) for values in (x, native))
    same_numbers(found.coefficients, expected.coefficients)


def test_byte_order_of_an_index_and_an_id():
    ids = np.arange(24, dtype=">i4")
    d = pd.DataFrame({"id": ids, **with_values("y", np.nan)}).set_axis(ids)
    assert len(rf.fit("y ~ x", d).diagnostics()) == 20


@pytest.mark.parametrize("labels", [["WT", "Δ1"], ["Ж", "М"], ["é", "ü"], ["上", "下"]])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_unicode_is_read_as_it_was_saved(labels, encoding):
    rows = csv(frame(12).replace(dict(zip("AB", labels, strict=True))))
    result = fit_text("y ~ g * x", "\ufeff" * (encoding == "utf-16-be") + rows, encoding)
    assert list(result.slopes().index) == labels


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("sample", [100, 102, 104, 106])
def test_the_first_accent_may_come_late(monkeypatch, encoding, sample):
    monkeypatch.setattr(text, "_SAMPLE_BYTES", sample)
    rows = csv(frame(60).assign(g=["A"] * 30 + ["ééé"] * 30))
    assert list(fit_text("y ~ g * x", rows, encoding).slopes().index) == ["A", "ééé"]
