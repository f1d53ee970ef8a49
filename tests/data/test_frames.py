"""Every kind of frame, dtype, label and index gives the same result."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import close, refused, same_numbers, simulated

import regformula as rf

FORMULA = "y ~ g * x"
FRAMES = {
    "polars": pl.from_pandas,
    "polars lazy": lambda d: pl.from_pandas(d).lazy(),
    "polars categorical": lambda d: pl.from_pandas(d).cast({"g": pl.Categorical}),
    "arrow": pa.Table.from_pandas,
    "dict of lists": lambda d: d.to_dict("list"),
    "dict of arrays": lambda d: {name: d[name].to_numpy() for name in d},
    "dict of series": dict,
    "dict of polars": lambda d: pl.from_pandas(d).to_dict(),
    "objects": lambda d: d.astype(object),
    "nullable": lambda d: d.convert_dtypes(),
    "arrow-backed": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "decimals": lambda d: d.assign(y=d.y.map(lambda v: Decimal(str(v)))),
    "sparse": lambda d: d.astype({"y": "Sparse[float]"}),
    "masked": lambda d: dict(d) | {"x": np.ma.masked_equal(d.x.fillna(-99).to_numpy(), -99)},
    "repeated index": lambda d: d.set_axis([7] * len(d)),
    "multi-index": lambda d: d.set_index(["block", "z"]),
    "number as a name": lambda d: d.rename(columns={"block": 0}),
}


@pytest.fixture
def gappy(data):
    return data.assign(x=data.x.mask(data.index == 3), g=data.g.mask(data.index == 5))


@pytest.mark.parametrize("form", FRAMES)
def test_frames_agree(gappy, form):
    before = gappy.copy()
    result, expected = rf.fit(FORMULA, FRAMES[form](gappy)), rf.fit(FORMULA, gappy)
    same_numbers(result.gaps(), expected.gaps())
    assert result.notes == ["Dropped 2 rows with missing values in g (1) and x (1)."]
    assert len(result.diagnostics()) == len(result.to_statsmodels().resid) == 49
    assert "Conclusion" in str(result)
    pd.testing.assert_frame_equal(gappy, before)


@pytest.mark.parametrize(
    "dtype", ["int8", "uint8", "int64", "Int32", "float16", "float32", "int16[pyarrow]"]
)
def test_narrow_numbers_do_not_wrap_and_are_copied(data, dtype):
    whole = data.assign(x=(data.x * 7).round().abs())
    frame = whole.astype({"x": dtype})
    result = rf.fit("y ~ x + I(x**2) + I(-x * z) + x:w", frame)
    frame.loc[:, "x"] = 1
    close(
        result.diagnostics(), rf.fit("y ~ x + I(x**2) + I(-x * z) + x:w", whole).diagnostics(), 1e-7
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t,
        lambda t: t.astype("datetime64[s]"),
        lambda t: t.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        lambda t: t.dt.date,
        lambda t: t.dt.to_period("D"),
        lambda t: t.astype("date32[pyarrow]"),
        lambda t: t - pd.Timestamp("1970-01-01"),
    ],
)
def test_times_are_days(data, convert):
    days = (data.x * 10).round().mask(data.index == 2) + 20_000
    result = rf.fit(FORMULA, data.assign(x=convert(pd.to_datetime(days, unit="D"))))
    same_numbers(result.coefficients, rf.fit(FORMULA, data.assign(x=days)).coefficients)


def test_dates_work_as_arguments(data):
    result = rf.fit(FORMULA, data.assign(x=pd.to_datetime(data.x + 20_000, unit="D")))
    day = datetime.date(2024, 10, 10)
    close(result.means(at=day)["estimate"], rf.fit(FORMULA, data).means(at=6)["estimate"])
    close(
        result.predict({"g": "a", "x": [day]})["estimate"],
        result.means(at="2024-10-10")["estimate"]["a"],
    )


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        ([10, 2, 1, -3], [-3, 1, 2, 10]),
        (["b", 2, "a", 1.5], [1.5, 2, "a", "b"]),
        ([(1, 2), (0, 5), (0, 1), (2, 2)], [(0, 1), (0, 5), (1, 2), (2, 2)]),
        (["None", "nan", "NA", "a"], ["NA", "None", "a", "nan"]),
    ],
)
def test_labels_are_sorted(data, labels, order):
    result = rf.fit(
        "y ~ C(g) * x", data.assign(g=data.g.map(dict(zip("abcd", labels, strict=True))))
    )
    assert list(result.slopes().index) == order
    close(
        result.slopes()["estimate"].iloc[order.index(labels[0])],
        rf.fit(FORMULA, data).slopes()["estimate"]["a"],
    )
    assert len(result.gaps(reference=labels[0])) == 3 and len(result.coefficients) == 8


def test_categorical_order_is_kept(data):
    order = ["d", "unused", "b", "a", "c"]
    ordered = data.astype({"g": pd.CategoricalDtype(order)})
    for frame in (
        ordered,
        pa.Table.from_pandas(ordered),
        pl.from_pandas(data).cast({"g": pl.Enum(order)}),
    ):
        assert list(rf.fit(FORMULA, frame).slopes().index) == ["d", "b", "a", "c"]


def test_zero_weights_are_absent_rows(data):
    frame = data.assign(w=data.w.where(data.g != "b", 0))
    result = rf.fit("y ~ g * center(x)", frame, weights="w")
    same_numbers(
        result.coefficients,
        rf.fit("y ~ g * center(x)", data[data.g != "b"], weights="w").coefficients,
    )
    assert "Dropped 14 rows of weight zero." in result.notes


def test_float32_rounding_is_not_a_signal(data):
    frame = data.assign(x=data.x.astype("float32"), z=(data.x / 3).astype("float32"))
    with refused("determine each other"):
        rf.fit("y ~ x + z", frame)
    assert rf.fit("z ~ g * x", frame).tests["p_value"].isna().all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: d.assign(x=d.x.astype(str)), {}, "numbers as text"),
        (
            lambda d: d.assign(x=np.resize(["2024-01-05", "2024-02-01"], len(d))),
            {},
            "dates as text",
        ),
        (lambda d: d.assign(x=d.x + 1j), {}, "complex"),
        (lambda d: d.assign(g=[[1]] * len(d)), {}, "containers"),
        (lambda d: d.assign(x=np.nan), {}, r"no complete rows.*x \(51\)"),
        (lambda d: d.assign(g="a"), {}, "only one level"),
        (lambda d: d.assign(g=np.resize(np.array([1, "1"], object), len(d))), {}, "look the same"),
        (lambda d: d.assign(x=d.x * 1e200), {}, "Change its unit"),
        (lambda d: d.assign(y=d.y * 1e-200), {}, "Change its unit"),
        (lambda d: d.assign(w=-d.w), {"weights": "w"}, "row 0. Weights cannot be negative"),
        (lambda d: d, {"weights": "block"}, "must be numbers"),
        (lambda d: d, {"weights": [1, 2]}, "has 2 values, and the data have 51 rows"),
        (lambda d: d, {"level": 95}, "between 0 and 1"),
        (lambda d: d, {"cov": "HC9"}, "not known"),
        (lambda d: d, {"cov": "HC3", "error": "largest"}, "cannot be combined"),
        (lambda d: d.assign(x=range(len(d))), {"error": "pure"}, "needs replicates"),
        (lambda d: d.groupby("g").head(2), {}, "Too few rows"),
        (lambda d: d.set_index("x"), {}, "reset_index"),
        (lambda d: d.to_numpy(), {}, "must be a pandas"),
        (lambda _: {"g": "ab", "x": [1, 2], "y": [1, 2, 3]}, {}, "differ in length"),
        (lambda d: {"g": d.g, "x": d.x, "y": d.y[::-1]}, {}, "different indexes"),
    ],
)
def test_refusals(data, change, options, message):
    with refused(message):
        rf.fit(FORMULA, change(data), **options)


def test_nested_factors_and_empty_cells_fit(data):
    nested = rf.fit("y ~ g + plot + x + z", data.assign(plot=data.g + data.block))
    assert nested.df_resid == len(data) - 11 - 2
    assert "g" not in nested.tests.index and nested.tests.loc["plot", "df"] == 7
    full = data.assign(block=np.resize(list("pqr"), len(data)))
    gappy = full[(full.g != "b") | (full.block != "q")]
    result = rf.fit("y ~ g * block", gappy)
    assert result.tests.loc["g:block", "df"] == 5
    means = gappy.groupby(["g", "block"]).y.mean()
    close(result.contrast("g[T.b]")["estimate"], means["b", "p"] - means["a", "p"])
    with refused("cannot be estimated"):
        result.contrast("g[T.b]:block[T.q]")
    with refused("cannot be estimated"):
        result.predict({"g": ["b"], "block": ["q"]})
    lines = rf.fit("y ~ plot + g * x", data.assign(plot=data.g + data.block))
    assert lines.slopes()["estimate"].notna().all() and "Conclusion" in lines.report().to_html()
    assert lines.gaps()["estimate"].notna().all()


@pytest.mark.parametrize(
    "formula", ["y ~ g * x_c", "y ~ x + z", "y ~ b * bs(x, df=4)", "y ~ g + half(x)"]
)
def test_results_are_immutable_and_can_be_pickled(formula):
    frame = simulated(1, least=9)
    result = rf.fit(formula, frame, functions={"half": lambda x: x / 2}, cov="HC1")
    text = str(result)
    for table in (result.tests, result.parameters):
        table.iloc[0, -1] = -1
    result.notes.append("edited")
    with pytest.raises(AttributeError, match="immutable"):
        result.rss = 0
    copy = pickle.loads(pickle.dumps(result))
    assert str(copy) == str(result) == text
    same_numbers(copy.diagnostics(), result.diagnostics())
