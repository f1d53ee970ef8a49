"""The four rules for a column such as x_c."""

import pytest
from helpers import close, refused, same_numbers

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
