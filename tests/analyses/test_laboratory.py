"""Regions, calibration, shelf life, potency and cautions, checked against their definitions."""

import numpy as np
import pytest
from helpers import close, refused, simulated
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import regformula as rf

seeds = st.integers(0, 10**6)
options = st.sampled_from([{}, {"weights": "w"}, {"cov": "HC3"}])


@given(seeds, options, st.booleans())
def test_regions_are_where_the_gap_is_significant(seed, chosen, simultaneous):
    result = rf.fit("y ~ b + g * x", simulated(seed, groups=2, least=8), **chosen)
    region = result.regions(simultaneous).iloc[0]
    df = result.df_resid
    critical = np.sqrt(2 * stats.f.ppf(0.95, 2, df)) if simultaneous else stats.t.ppf(0.975, df)
    for x in (-1e3, 0, 8, 10, 12, 1e3):
        between = region["low"] < x < region["high"]
        expected = {"inside": between, "outside": not between, "nowhere": False}[region["differ"]]
        assert (abs(result.gaps(at=x)["statistic"].item()) > critical) == expected
    for x in region[["low", "high"]].dropna():
        close(abs(result.gaps(at=x)["statistic"].item()), critical, 1e-6)


def test_parallel_lines_differ_everywhere_or_nowhere(data):
    result = rf.fit("y ~ g + x", data)
    significant = result.gaps(adjust="none")["p_value"] < 0.05
    assert (
        result.regions()["differ"].tolist()
        == np.where(significant, "everywhere", "nowhere").tolist()
    )


@pytest.mark.parametrize("interval", ["prediction", "confidence"])
@pytest.mark.parametrize("formula", ["y ~ g * x", "y ~ g + x_c", "y ~ x"])
def test_crossing_inverts_the_band(data, formula, interval):
    result = rf.fit(formula, data)
    row = result.crossing(11, interval).iloc[-1]
    band = result.predict(
        {"g": "d", "x": row[["ci_low", "estimate", "ci_high"]].tolist()}, interval
    )
    close([band["ci_high"][0], band["estimate"][1], band["ci_low"][2]], 11)


@pytest.mark.parametrize(("y_unit", "x_unit"), [(1e-99, 1), (1e80, 1), (1e90, 1e-90)])
def test_fieller_limits_do_not_depend_on_the_units(data, y_unit, x_unit):
    scaled = rf.fit("y ~ g * x", data.assign(y=data.y * y_unit, x=data.x * x_unit))
    plain, limits = rf.fit("y ~ g * x", data), ["ci_low", "ci_high"]
    close(scaled.crossing(9 * y_unit)[limits] / x_unit, plain.crossing(9)[limits])
    close(scaled.regions()[["low", "high"]] / x_unit, plain.regions()[["low", "high"]])
    close(scaled.equivalence((0.5, 2))[limits], plain.equivalence((0.5, 2))[limits])
    close(scaled.slopes()[limits] * (x_unit / y_unit), plain.slopes()[limits])


def test_a_flat_line_has_unbounded_limits(data):
    result = rf.fit("w ~ g + log(z)", data)
    for table, low in ((result.crossing(50), -np.inf), (result.potency("a"), 0)):
        assert (table["ci_low"] == low).all() and (table["ci_high"] == np.inf).all()
        assert table["note"].str.contains("unbounded").all()
    assert not result.equivalence((0.8, 1.25))["equivalent"].any()


def test_a_new_reading_needs_a_variance(data):
    weighted = rf.fit("y ~ g * x", data, weights="w")
    with refused("weights="):
        weighted.crossing(10)
    with refused("weights="):
        weighted.predict({"g": "a", "x": 1}, "prediction")
    with refused("cov='HC3'"):
        rf.fit("y ~ g * x", data, cov="HC3").crossing(10)
    scaled = rf.fit("y ~ g * x", data.assign(w=data.w * 100), weights="w")
    close(weighted.crossing(10, weight=2)["ci_low"], scaled.crossing(10, weight=200)["ci_low"])


def test_shelf_life_is_where_the_bound_meets_the_limit(data):
    result = rf.fit("y ~ g + x", data.assign(y=110 - data.y))
    life = result.shelf_life(lower=95)
    assert set(life["model"]) == {"different lines"}
    bound = rf.fit("y ~ g * x", data.assign(y=110 - data.y), level=0.9)
    close(bound.predict({"g": life.index, "x": life["estimate"].to_numpy()})["ci_low"], 95)
    past, never = result.shelf_life(lower=120), result.shelf_life(upper=150)
    assert (past["estimate"] == 0).all() and past["note"].str.contains("from the start").all()
    assert never.loc["d", "estimate"] == np.inf and "never" in never.loc["d", "note"]
    for limits in ({}, {"lower": 5, "upper": 4}):
        with refused("specification limit"):
            result.shelf_life(**limits)


def test_potency_does_not_depend_on_the_base(data):
    frame = data.assign(y=data.y + 9 * np.log(data.dose), ld=np.log2(data.dose))
    expected = rf.fit("y ~ g + log(dose)", frame).potency("b")
    assert list(expected.index) == ["a", "c", "d"]
    for formula, base in (
        ("y ~ g + log(dose, 5)", None),
        ("y ~ g + ld", 2),
        ("y ~ g + I(-ld)", 0.5),
    ):
        close(rf.fit(formula, frame).potency("b", base), expected)
    with refused("log_base"):
        rf.fit("y ~ g + ld", frame).potency("b")
    with refused("contradicts"):
        rf.fit("y ~ g + log(dose)", frame).potency("b", 10)


def test_equivalence_uses_the_90_percent_limits(data):
    result = rf.fit("y ~ g * x", data)
    found = result.parallel.equivalence((0.5, 3), reference="d")
    for limit in found.loc["b / d", ["ci_low", "ci_high"]]:
        close(result.contrast({"beta2": 1, "beta4": -limit})["p_value"], 0.10)
    assert (
        found["equivalent"].tolist()
        == ((found["ci_low"] >= 0.5) & (found["ci_high"] <= 3)).tolist()
    )
    assert found.loc["c / d", "equivalent"] and not found.loc["b / d", "equivalent"]


def test_tables_say_when_x_is_outside_the_data(data):
    result = rf.fit("y ~ g * x", data)
    assert "note" not in result.means(at=7.5)
    assert "outside" in result.means(at=40).loc["a", "note"]
    assert result.gaps(at=40).loc["a - b", "note"] == "x is outside the data of a and b"


@pytest.mark.parametrize(
    ("formula", "change", "caution"),
    [
        ("y ~ g * x", lambda d: d, None),
        ("y ~ x + z", lambda d: d.assign(y=d.x + d.e), None),
        ("y ~ g * x", lambda d: d.assign(y=d.y + 9 * (d.index == 4)), "Outlier: row 4"),
        (
            "y ~ x",
            lambda d: d.assign(x=d.x.mask(d.index == 2, 80), y=d.e + 5 * (d.index == 2)),
            "Influential point: row 2",
        ),
        (
            "y ~ g * x",
            lambda d: d.assign(y=d.x + d.e * np.where(d.g == "g00", 1, 6)),
            "Unequal variances",
        ),
        ("y ~ x", lambda d: d.assign(y=3 * d.x + np.sign(d.e) * (d.x - d.x.min())), "spread more"),
        ("y ~ x + z", lambda d: d.assign(z=d.x + d.z / 9, y=d.e), "Strong collinearity"),
    ],
)
def test_cautions_appear_only_when_earned(formula, change, caution):
    frame = simulated(2, groups=2, least=25, most=30)[["x", "g", "y", "z"]]
    frame["e"] = np.random.default_rng(1).normal(size=len(frame))
    result = rf.fit(formula, change(frame))
    assert caution in result.cautions[0] if caution else not result.cautions
    assert ("Unequal" in str(result)) == (caution in ("Unequal variances", "spread more"))
    assert ("Worth checking" in str(result)) == bool(caution)
