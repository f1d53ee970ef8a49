"""The rules for a column such as x_c."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from helpers import close, refused, same_numbers, simulated
from hypothesis import given
from hypothesis import strategies as st

import regformula as rf

FORMULA = "y ~ C(g) + C(g):x_c"


@pytest.fixture
def both(data):
    return data.assign(x_c=data.x - data.groupby("g").x.transform("mean"))


@pytest.mark.parametrize(
    "stored",
    [
        lambda c: c,
        lambda c: c.round(1),
        lambda c: c.astype("float32"),
        lambda c: c.map(lambda v: float(f"{v:.3g}")),
    ],
)
@pytest.mark.parametrize("rows", ["x > -99", "y > 8"])
def test_x_is_used_when_both_columns_agree(both, stored, rows):
    frame = both.assign(x_c=stored(both.x_c)).query(rows)
    same_numbers(rf.fit(FORMULA, frame).gaps(), rf.fit("y ~ g * x", frame).gaps())
    close(rf.fit("y ~ x_c", frame).rss, rf.fit("y ~ x", frame).rss)


def test_coefficients_and_predictions_follow_the_users_column(both):
    frame = both.query("y > 8")
    result, literal = (
        rf.fit(FORMULA, frame),
        rf.fit("y ~ C(g) + C(g):v", frame.rename(columns={"x_c": "v"})),
    )
    close(result.coefficients, literal.coefficients)
    for column in ("x", "x_c"):
        close(result.predict(frame[["g", column]])["estimate"], literal.diagnostics()["fitted"])


@pytest.mark.parametrize(("name", "rows"), [("x_c", "y > -99"), ("x_c", "z < 3"), ("v", "y > -99")])
def test_lost_means_withhold_heights(both, name, rows):
    frame = both.query(rows)
    centred = frame.drop(columns="x").rename(columns={"x_c": name})
    result, raw = rf.fit(f"y ~ g * {name}", centred), rf.fit("y ~ g * x", frame)
    same_numbers(result.slopes(), raw.slopes())
    assert list(result.tests.index) == ["slopes"] and "single line" not in result.models.index
    assert rf.fit(f"z ~ g * {name}", centred, alpha=1e-9).chosen.kind == "parallel lines"
    assert "gap" not in result.quantities and "lost" in str(result.steps())
    for call in (
        result.gaps,
        result.means,
        result.regions,
        lambda: result.single,
        lambda: result.crossing(9),
        lambda: result.shelf_life(lower=1),
        lambda: result.parallel.potency(log_base=2),
        lambda: result.parallel.without("g"),
    ):
        with refused("x_means"):
            call()
    with refused("x_means"):
        rf.compare(f"y ~ {name}", f"y ~ g + {name}", data=centred)
    restored = rf.fit(f"y ~ g * {name}", centred, x_means=both.groupby("g").x.mean())
    same_numbers(restored.tests, raw.tests)
    same_numbers(restored.gaps(), raw.gaps())
    close(restored.single.parameters, raw.single.parameters)
    close(restored.coefficients, result.coefficients)


def test_a_coded_dose_needs_x_means_zero():
    frame = {"g": [*"aaabbb"], "dose": [-1, 0, 1] * 2, "y": [1, 2.2, 2.9, 2, 3.1, 4.3]}
    with refused("x_means=0"):
        rf.fit("y ~ g + dose", frame).gaps()
    close(rf.fit("y ~ g + dose", frame, x_means=0).gaps()["estimate"], -1.1)


def test_other_columns_are_ordinary(data):
    expected = rf.fit("y ~ g * x", data).tests
    celsius = data.assign(temp_c=data.x, temp=(32 + 1.8 * data.x).mask(data.index < 5))
    for frame in (
        celsius,
        celsius.drop(columns="temp"),
        data.assign(temp_c=data.x - data.x.mean()),
    ):
        same_numbers(rf.fit("y ~ g * temp_c", frame).tests, expected)


def test_general_models_adjust_the_group_for_x_itself(data, both):
    expected = rf.fit("y ~ g + x + z", data).tests.loc["g", "statistic"]
    for frame in (data, both):
        close(rf.fit("y ~ g + x_c + z", frame).tests.loc["g", "statistic"], expected)
    assert "g" not in rf.fit("y ~ g + x_c + z", both.drop(columns="x")).tests.index
    with refused("centred within block and g"):
        rf.fit("y ~ block + g + x_c", data)
    scaled = rf.fit("y ~ g + I(x_c / 10)", data).tests
    close(
        scaled.loc["g", "statistic"], rf.fit("y ~ g + x", data).tests.loc["intercepts", "statistic"]
    )
    curved = rf.fit("y ~ g + x_c + I(x_c**2)", data)
    assert "g" not in curved.tests.index and "no test of g" in curved.notes[-1]
    with refused("x_means"):
        rf.fit("y ~ g + I(x_c / 10)", both.drop(columns="x")).gaps()


def test_bad_x_means(both):
    centred = both.drop(columns="x")
    with refused("no mean for the group"):
        rf.fit(FORMULA, centred, x_means={"a": 1})
    with refused("not centred"):
        rf.fit("y ~ g * x", both, x_means=dict.fromkeys("abcd", 1))


def recorded(seed, rows):
    """Two groups on one line, with x recorded to one decimal and centred within the groups."""
    random = np.random.default_rng(seed)
    g = np.arange(rows) % 2
    frame = pd.DataFrame({"g": g.astype(str), "x": (random.uniform(0, 10, rows) + 6 * g).round(1)})
    frame["y"], frame["z"] = frame.x + random.normal(size=rows), random.normal(size=rows)
    return frame.assign(x_c=frame.x - frame.groupby("g").x.transform("mean"))


@given(st.integers(0, 10**6), st.sampled_from([12, 28, 400]), st.sampled_from(["x_c", "xc"]))
def test_rounding_does_not_hide_centring(seed, rows, name):
    frame = recorded(seed, rows)
    frame = frame[["g", "y"]].assign(**{name: frame.x_c.round(1)})
    assert list(rf.fit(f"y ~ g * {name}", frame).tests.index) == ["slopes"]
    with refused("not the single line"):
        rf.fit("y ~ x_c", frame.rename(columns={name: "x_c"}))


def test_raw_values_about_zero_are_seldom_taken_for_centred():
    random, withheld = np.random.default_rng(0), []
    for rows, decimals in [(20, 0), (200, 1), (20_000, 2)] * 40:
        u, y = random.normal(size=(2, rows)).round(decimals)
        frame = {"g": np.arange(rows) % 2, "u": u, "y": y}
        withheld.append("intercepts" not in rf.fit("y ~ C(g) * u", frame).tests.index)
    assert np.mean(withheld) <= 0.01


def test_a_column_centred_overall_is_ordinary_when_rounded():
    gas = rf.example("whiteside")
    centred = gas.assign(Temp_c=(gas.Temp - gas.Temp.mean()).round(1)).drop(columns="Temp")
    same_numbers(
        rf.fit("Gas ~ Insul * Temp_c", centred).tests, rf.fit("Gas ~ Insul * Temp", gas).tests
    )


@pytest.mark.parametrize(
    "formula", ["y ~ g * v", "y ~ g + z + v", "y ~ g * I(v / 10)", "y ~ v + g * z"]
)
@pytest.mark.parametrize("gap", ["y", "w", "unused"])
def test_lost_means_under_any_name_in_any_model(formula, gap):
    frame = recorded(1, 30).drop(columns="x").rename(columns={"x_c": "v"}).assign(w=1.0)
    frame.loc[3, gap] = 0 if gap == "w" else np.nan
    result = rf.fit(formula, frame, weights="w" if gap == "w" else None)
    assert not {"g", "intercepts"} & set(result.tests.index)
    assert any("v looks centred" in note for note in result.notes)


def test_coded_factors_in_blocks_are_not_centred_columns():
    design = pd.DataFrame({"block": [*"aaaabbbb"], "p": [-1, 1] * 4, "q": [-1, -1, 1, 1] * 2})
    assert "block" in rf.fit("y ~ block + p + q", design.assign(y=np.arange(8.0) ** 2)).tests.index


def test_compared_models_agree_on_x_c(both):
    formulas = ["y ~ block + x_c", "y ~ block + g + x_c"]
    expected = rf.compare("y ~ block + x", "y ~ block + g + x", data=both).tests
    close(rf.compare(*formulas, data=both).tests["statistic"], expected["statistic"])
    with refused("only some of the results"):
        rf.compare(*(rf.fit(formula, both) for formula in formulas))


def test_x_c_in_whole_numbers_is_traced_to_x():
    frame = recorded(2, 30).round({"x_c": 0})
    same_numbers(rf.fit(FORMULA, frame).gaps(), rf.fit("y ~ g * x", frame).gaps())


@pytest.mark.parametrize("centre", [lambda d: d.x_c, lambda d: d.x - 5])
def test_a_single_line_predicts_from_the_stored_x_c(both, centre):
    frame = both.assign(x_c=centre(both))
    result = rf.fit("y ~ x_c", frame, group="g")
    close(result.predict(frame.drop(columns="x"))["estimate"], result.diagnostics()["fitted"])


def test_group_must_have_a_place_in_the_model(data):
    with refused("not in the formula"):
        rf.fit("y ~ g * x", data, group="block")


def test_lost_means_in_a_long_regular_design():
    rows = np.arange(120_000)
    frame = {"g": rows // 60_000, "v": rows % 12 - 5.5, "y": np.sin(rows)}
    assert list(rf.fit("y ~ C(g) * v", frame).tests.index) == ["slopes"]


def test_labels_named_like_a_centred_column_are_left_alone(data):
    result = rf.fit('y ~ I(x * (g_c == "a"))', data.rename(columns={"g": "g_c"}))
    close(result.rss, rf.fit('y ~ I(x * (g == "a"))', data).rss)


@pytest.mark.parametrize("formula", ["y ~ t_c", "y ~ 0 + t_c", "y ~ g * t_c", "y ~ log(t_c)"])
@pytest.mark.parametrize("decimals", [0, 9])
def test_celsius_beside_kelvin_is_taken_as_written(data, formula, decimals):
    celsius = data.assign(t_c=data.x + 15)
    found = rf.fit(formula, celsius.assign(t=(celsius.t_c + 273.15).round(decimals)))
    expected = rf.fit(formula, celsius)
    same_numbers(found.coefficients, expected.coefficients)
    same_numbers(found.predict({"g": "a", "t_c": [20]}), expected.predict({"g": "a", "t_c": [20]}))
    assert "taken as written" in expected.notes[0]


@pytest.mark.parametrize(
    "formula", ["y ~ x_c", "y ~ 0 + x_c", "y ~ g * x_c", "y ~ g + x_c", "y ~ g * x_c + I(x_c**2)"]
)
def test_a_constant_inside_the_range_keeps_the_coefficients_as_written(data, formula):
    frame = data.assign(x_c=data.x - 5)
    literal = rf.fit(formula.replace("x_c", "v"), frame.assign(v=frame.x_c))
    result = rf.fit(formula, frame)
    close(result.coefficients, literal.coefficients)
    close(result.rss, literal.rss)
    for column in ("x", "x_c"):
        close(result.predict(frame[["g", column]])["estimate"], literal.diagnostics()["fitted"])


def test_a_constant_inside_the_range_is_asked_about_on_the_scale_of_x(data):
    result, raw = rf.fit(FORMULA, data.assign(x_c=data.x - 5)), rf.fit("y ~ g * x", data)
    same_numbers(result.means(at=3), raw.means(at=3))
    same_numbers(result.crossing(9), raw.crossing(9))


def test_whole_numbers_whose_group_means_are_close_are_still_centred_within():
    frame = pd.DataFrame({"g": [*"aaaabbbb"], "x": [1, 3, 6, 9, 2, 3, 7, 9]})
    frame = frame.assign(y=frame.x + np.sin(frame.index))
    frame["x_c"] = frame.x - frame.groupby("g").x.transform("mean")
    same_numbers(rf.fit("y ~ g + x_c", frame).gaps(), rf.fit("y ~ g + x", frame).gaps())
    close(rf.fit("y ~ x_c", frame).rss, rf.fit("y ~ x", frame).rss)


def test_a_gap_in_x_alone_costs_no_row(both):
    gappy = both.assign(x=both.x.mask(both.index == 4))
    same_numbers(rf.fit(FORMULA, gappy).gaps(), rf.fit("y ~ g * x", both).gaps())
    with refused("group="):
        rf.fit("y ~ x_c", gappy)


def test_the_single_line_depends_only_on_x_and_x_c(both):
    expected = rf.fit("y ~ x", both).rss
    close(rf.fit("y ~ x_c", both[["y", "x", "x_c"]]).rss, expected)
    for unrelated in (both.z, 32 + 1.8 * both.x_c, both.dose, both.block):
        frame = both.assign(x=unrelated)
        close(rf.fit("y ~ x_c", frame).rss, rf.fit("y ~ v", frame.assign(v=both.x_c)).rss)


def test_groups_that_rounding_runs_together_leave_doubt():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"g": np.arange(400) % 20, "x": random.normal(10, 3, 400).round(2)})
    frame["x_c"] = (frame.x - frame.groupby("g").x.transform("mean")).round(1)
    frame["y"] = frame.x + random.normal(size=400)
    with refused("Name them with group="):
        rf.fit("y ~ x_c", frame)
    close(rf.fit("y ~ x_c", frame, group="g").rss, rf.fit("y ~ x", frame).rss)


@given(st.integers(0, 10**6))
def test_a_column_centred_overall_survives_a_missing_response(seed):
    frame = recorded(seed, 30).assign(x=np.random.default_rng(seed).uniform(1, 9, 30))
    frame = frame.assign(age_c=frame.x - frame.x.mean(), y=frame.y.mask(frame.index == 1))
    result = rf.fit("y ~ g + age_c", frame)
    close(result.gaps()["estimate"], rf.fit("y ~ g + x", frame).gaps()["estimate"])
    assert "taken as written" in result.notes[-1]


@given(st.integers(0, 10**6), st.sampled_from([14, 30, 200]), st.integers(1, 3))
def test_x_c_is_caught_after_a_few_rows_were_removed(seed, rows, removed):
    frame = recorded(seed, rows).drop(columns="x")[removed:]
    assert list(rf.fit("y ~ g * x_c", frame).tests.index) == ["slopes"]


@pytest.mark.parametrize(("name", "digits"), [("score", 1), ("score", 2), ("percent", 0)])
def test_ordinary_values_about_zero_are_not_taken_for_centred(name, digits):
    withheld = 0
    for seed in range(200):
        x, y = np.random.default_rng(seed).normal(0, 8, (2, 40))
        x = x if name == "percent" else (x - x.mean()) / x.std(ddof=1)
        result = rf.fit(f"y ~ g + {name}", {"g": list("AB") * 20, name: x.round(digits), "y": y})
        withheld += any("looks centred" in note for note in result.notes)
    assert withheld <= 2


@pytest.mark.parametrize(
    ("name", "caught"),
    [("xc", True), ("age_centred", True), ("ageCentered", True), ("Centred", True)]
    + [(name, False) for name in ("percent", "per_cent", "zinc", "concentrated", "decentred")],
)
def test_only_some_names_suggest_centring(name, caught):
    frame = recorded(5, 400)
    result = rf.fit(f"y ~ g * {name}", frame[["g", "y"]].assign(**{name: frame.x_c.round(1)}))
    assert ("intercepts" not in result.tests.index) == caught


def test_batches_are_judged_on_all_their_rows():
    rows = [
        (g, v, base + v, 2 * (base + v) + i % 3)
        for v in (-3, -1, 1, 3)
        for g, base in (("A", 10), ("B", 20))
        for i in range(25)
    ]
    frame = pd.DataFrame(rows, columns=["g", "x_c", "x", "y"])
    lazy = dd.from_pandas(frame, npartitions=4)
    with refused("centred"):
        rf.fit("y ~ g + x_c", lazy.drop(columns="x")).gaps()
    same_numbers(rf.fit("y ~ g + x_c", lazy).gaps(), rf.fit("y ~ g + x", frame).gaps())
    close(rf.fit("y ~ x_c", lazy).rss, rf.fit("y ~ x", frame).rss)


def test_x_c_beside_an_interaction(data):
    result = rf.fit("y ~ g * z + x_c", data, alpha=1e-6)
    assert "x_c" in str(result) and "x_c" in str(result.steps())
    close(result.chosen.rss, rf.fit(result.chosen.formula.replace("x_c", "x"), data).rss)
    noise = rf.fit("w ~ g * z + x_c", data, alpha=1e-6)
    assert noise.chosen.formula == "w ~ 1"


@pytest.mark.parametrize("name", ["x_c", "u"])
@pytest.mark.parametrize("least", [-0.3, 0.5])
@pytest.mark.parametrize("group", ["C(g)", "relevel(factor(g), ref='g01')"])
@pytest.mark.parametrize("how", ["subset", "missing", "weights", "batches"])
def test_a_centred_column_is_caught_however_many_rows_the_fit_leaves_out(name, least, group, how):
    frame = simulated(0, least=40, most=60)
    frame[name] = frame.x - frame.groupby("g").x.transform("mean")
    frame, kept = frame.drop(columns="x"), frame[name] > least
    data, options = {
        "subset": (frame, {"subset": f"{name} > {least}"}),
        "missing": (frame.assign(y=frame.y.where(kept)), {}),
        "weights": (frame.assign(w=kept * 1.0), {"weights": "w"}),
        "batches": (dd.from_pandas(frame.assign(y=frame.y.where(kept)), 4), {}),
    }[how]
    result = rf.fit(f"y ~ {group} * {name}", data, **options)
    assert list(result.tests.index) == ["slopes"]
    with refused("looks centred"):
        result.gaps()
