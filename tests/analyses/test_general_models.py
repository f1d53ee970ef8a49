"""Tables of terms, means and tests for any model. R's commands are in general_models.json."""

import json
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from helpers import close, refused, same_numbers, simulated
from hypothesis import given
from hypothesis import strategies as st

import regformula as rf

_STORED = json.loads(Path(__file__).with_name("general_models.json").read_text())
R = {name: np.array(entry["value"], dtype=float) for name, entry in _STORED.items()}
ESTIMATES = ["estimate", "std_error", "ci_low", "ci_high", "p_value"]
WEIGHTED, ROBUST = {"weights": "w"}, {"cov": "HC3"}


@pytest.fixture
def rows(data):
    return data.assign(
        b=np.array([*"qrp"])[data.groupby("g").cumcount() % 3], plot=data.g + data.block
    )


@pytest.fixture(params=["in memory", "in batches"])
def fit(request, rows):
    def fit(name, formula, **options):
        frame = rows.query("g != 'b' or b != 'q'") if "empty_cell" in name else rows
        in_batches = request.param == "in batches" and "ns(" not in formula
        return rf.fit(formula, dd.from_pandas(frame, 3) if in_batches else frame, **options)

    return fit


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        *((f"type{kind}_weighted", "y ~ x + g * b + z", WEIGHTED) for kind in (1, 2, 3)),
        *((f"type{kind}_robust", "y ~ g * b + x * z", ROBUST) for kind in (2, 3)),
        ("type1_lines", "y ~ z + g / x", {}),
        ("type1_lines", "y ~ z + C(g) + C(g):x_c", {}),
        *(
            (f"type{kind}_lines", formula, {})
            for kind in (2, 3)
            for formula in ("y ~ g * x", "y ~ C(g) + C(g):x_c", "y ~ 0 + g + g:center(x)")
        ),
        ("type2_lines_robust", "y ~ z + g / x", ROBUST),
        ("type3_poly", "y ~ g * poly(x, 2)", {}),
        ("type3_ns", "y ~ b * ns(x, 2)", {}),
        *((f"type{kind}_empty_cell", "y ~ g * b + x", {}) for kind in (1, 2)),
        ("type1_nested", "y ~ x + plot + g + z", {}),
        ("type1_offset", "y ~ g + x + offset(log(z))", {}),
    ],
)
def test_tables_of_terms_match_r(fit, name, formula, options):
    result = fit(name, formula, **options)
    table = result.anova(int(name[4]))
    close(table[["df", "statistic", "p_value"]][:-1], R[name], 1e-7)
    close(table.loc["residual", ["df", "sum_sq"]], [result.df_resid, result.rss])


@pytest.mark.parametrize(
    ("name", "formula", "options", "call"),
    [
        ("means_by", "y ~ g * b + x", {}, lambda r: r.means(of="g", by="b")),
        ("gaps_by", "y ~ g * b + x", {}, lambda r: r.gaps(by="b")),
        ("means_of_two", "y ~ g + b + x", {}, lambda r: r.means(of=["g", "b"])),
        ("means_robust", "y ~ g * b + x", WEIGHTED | ROBUST, lambda r: r.means(of="b")),
        ("means_at_list", "y ~ g * poly(x, 2)", {}, lambda r: r.means({"x": [5, 8]})),
        ("means_by_number", "y ~ g * poly(x, 2)", {}, lambda r: r.means({"x": [5, 8]}, by="x")),
        ("means_at_level", "y ~ g * b + flag", {"group": "g"}, lambda r: r.means({"b": "q"})),
        ("means_of_dose", "y ~ g + factor(dose) + log(z)", {}, lambda r: r.means(of="dose")),
        ("gaps_at_column", "y ~ g * log(z)", {}, lambda r: r.gaps({"z": 2.5})),
        ("gaps_at_column", "y ~ g * log(z)", {}, lambda r: r.gaps({"log(z)": np.log(2.5)})),
        ("means_threshold", "y ~ g + x + I(x > 6)", {}, lambda r: r.means(of="g")),
        ("means_offset", "y ~ g + x + offset(2 * z)", {}, lambda r: r.means()),
        ("means_nested", "y ~ g + plot + x + z", {}, lambda r: r.means(of="g")),
        ("means_nested_plots", "y ~ g + plot + x + z", {}, lambda r: r.means(of="plot")),
        ("means_nested_by_formula", "y ~ g / block + x + z", {}, lambda r: r.means(of="g")),
        ("gaps_nested_lines", "y ~ plot + g * x", {}, lambda r: r.gaps()),
        ("means_empty_cell", "y ~ g * b", {}, lambda r: r.means(of="g")),
        *(
            (f"means_{name}", f"{y} ~ g + b", {}, lambda r: r.means(of="g", scale="response"))
            for name, y in [
                ("log", "log(y)"),
                ("log10", "log10(y)"),
                ("sqrt", "sqrt(y)"),
                ("log_shifted", "log(y + 2)"),
                ("reciprocal", "1/y"),
            ]
        ),
        ("ratios", "log(y) ~ g + b", {}, lambda r: r.gaps(of="g", scale="response")),
        ("slopes_curve", "y ~ g * poly(x, 2)", {}, lambda r: r.slopes(at=6)),
        ("slopes_by_column", "y ~ g * log(z)", {}, lambda r: r.slopes(x="z")),
        ("slopes_averaged", "y ~ (g + b + z) * x", {}, lambda r: r.slopes(x="x", of="b")),
        ("slope_pairs_by", "y ~ (g + b) * x", {}, lambda r: r.slope_differences(by="g")),
    ],
)
def test_means_and_slopes_match_emmeans(fit, name, formula, options, call):
    found, expected = call(fit(name, formula, **options))[ESTIMATES], R[name]
    expected[:, 2:4].sort()  # emmeans leaves a reciprocal's limits the wrong way round
    close(found, expected, 1e-5, 1e-7)  # R's qtukey, and its slopes by differences


def test_measures_and_covariances(fit):
    result = fit("", "y ~ g * b + x", weights="w")
    close([result.adj_r_squared, result.aic, result.bic], R["measures"])
    close(fit("", "y ~ g * x").vcov, R["vcov"])
    close(fit("", "y ~ g + x + z", **WEIGHTED, **ROBUST).vcov, R["vcov_robust"])


def test_joint_and_one_sided_tests(fit):
    result, columns = fit("", "y ~ g + x + z"), ["df", "sum_sq", "statistic", "p_value"]
    close(result.hypothesis(["x", "z"], [1, 0.2])[columns].iloc[0], R["joint"])
    close(result.hypothesis("x = 1, z = 0.2, x + z = 1.2")[columns].iloc[0], R["joint"])
    robust = fit("", "y ~ g + x + z", **ROBUST).hypothesis("x = 1, z = 0.2")
    close(robust[["df", "statistic", "p_value"]].iloc[0], R["joint_robust"])
    assert list(robust) == list(result.tests)
    with refused("contradict"):
        result.hypothesis("x = 1, 2 * x = 3")
    greater = fit("", "y ~ 1").contrast([1], 11, "greater").iloc[0]
    close(greater[["p_value", "ci_low", "ci_high"]], [*R["one_sided"], np.inf])
    less = fit("", "y ~ 1").contrast([-1], -11, alternative="less").iloc[0]
    close(less[["p_value", "ci_low", "ci_high"]], [R["one_sided"][0], -np.inf, -R["one_sided"][1]])


def test_an_offset_is_added_back(fit, rows):
    result = fit("", "y ~ g + offset(x)")
    predicted = result.predict(rows[:3], "prediction")
    close(predicted[["estimate", "ci_low", "ci_high"]], R["offset_prediction"])
    close(result.fitted, R["offset_fitted"])
    close(result.fitted + result.residuals, rows.y)
    close(result.without("g").fitted, rows.x + (rows.y - rows.x).mean())
    with refused("different offsets"):
        rf.compare("y ~ offset(x)", "y ~ x", data=rows)
    with refused("no offset"):
        result.to_statsmodels()


@given(st.integers(0, 10**6), st.permutations(["g", "b", "x", "z", "g:b", "x:b"]))
def test_sequential_sums_of_squares_add_up(seed, terms):
    frame = simulated(seed, least=9)
    table = rf.fit(f"y ~ {' + '.join(terms)}", frame).anova(1)
    close(table["sum_sq"].sum(), frame.y.var(ddof=0) * len(frame))
    assert table["df"].sum() == len(frame) - 1


def test_tables_of_terms_follow_the_rules_for_centred_columns(rows):
    both = rows.assign(x_c=rows.x - rows.groupby("g").x.transform("mean"))
    for kind in (1, 2, 3):
        found, raw = (rf.fit(f"y ~ {x} + g * b + z", both).anova(kind) for x in ("x_c", "x"))
        close(found["sum_sq"], raw["sum_sq"])
        lost = rf.fit("y ~ x_c + g * b + z", both.drop(columns="x")).anova(kind)
        assert np.isnan(lost.loc["g", "p_value"]) and "centred" in lost.loc["g", "note"]
        close(lost.loc[["z", "g:b"], "p_value"], raw.loc[["z", "g:b"], "p_value"])
    with refused("x_means"):
        rf.fit("y ~ x_c + g * b + z", both.drop(columns="x")).means(of="g")


def test_tables_say_how_they_might_be_misread(rows):
    notes = rf.fit("y ~ g / x", rows).anova(1)["note"]
    assert "not adjusted for x" in notes["g"] and "not that they are equal" in notes["g:x"]
    assert rf.fit("y ~ g * x", rows).anova(3).loc["g", "note"] == "tested at x = 0"
    means = rf.fit("y ~ g * b + log(z) + flag", rows).means(of="g").iloc[0]
    assert (means["held"], means["averaged_over"]) == (f"z = {rows.z.mean():.6g}", "b, flag")
    assert "g interacts with b" in means["note"]
    assert "note" not in rf.fit("y ~ g + b", rows).gaps(of="g")
    gappy = rf.fit("y ~ g * b", rows.query("g != 'b' or b != 'q'"))
    assert "not estimable" in gappy.gaps(of="g").loc["a - b", "note"]
    assert gappy.means(of="g", by="b").index.names == ["b", "g"]


def test_reused_labels_of_a_nested_factor_come_with_their_nest(rows):
    means = rf.fit("y ~ g / block", rows).means(of="block")["estimate"]
    pd.testing.assert_series_equal(means, rows.groupby(["g", "block"]).y.mean(), check_names=False)


@pytest.mark.parametrize(
    ("formula", "call", "message"),
    [
        ("y ~ g * b", lambda r: r.means(), "of=. The factors are g and b"),
        ("y ~ g * b", lambda r: r.means(of="G"), "Did you mean 'g'"),
        ("y ~ g * b", lambda r: r.means(of="g", by="g"), "both of= and by="),
        ("y ~ g * b", lambda r: r.means({"b": "s"}, of="g"), "no level 's'"),
        ("y ~ g * b", lambda r: r.means(3, of="g"), "no numeric column"),
        ("y ~ g * b", lambda r: r.slopes(of="g"), "no slope"),
        ("y ~ g * b", lambda r: r.anova(4), "1, 2 or 3"),
        ("y ~ g * log(z)", lambda r: r.gaps(2.5), r'\{"z": 2.5\} or at=\{"log\(z\)": 2.5\}'),
        ("y ~ g * log(z)", lambda r: r.means({"z": -1}), "no value there"),
        ("y ~ g * log(z)", lambda r: r.means({"z": 1, "log(z)": 0}), "depends on z"),
        ("y ~ g + x + z", lambda r: r.means(5), "more than one thing"),
        ("y ~ g + x + z", lambda r: r.slopes(), "x=. The choices are x and z"),
        ("y ~ g + x + z", lambda r: r.means(by="x"), "give its values"),
        ("y ~ x + z", lambda r: r.gaps(), "no factor"),
        ("y ~ x + z", lambda r: r.predict(5), "one predictor"),
        ("y ~ g", lambda r: r.gaps(scale="response"), "need a log"),
        ("exp(y / 9) ~ g", lambda r: r.means(scale="response"), "none of these"),
        ("y ~ g + plot", lambda r: r.anova(3), "undefined"),
    ],
)
def test_what_cannot_be_answered_is_refused_by_name(rows, formula, call, message):
    with refused(message):
        call(rf.fit(formula, rows))


def test_sequential_tests_have_no_robust_form(rows):
    with refused("type=2 or type=3"):
        rf.fit("y ~ g * b", rows, cov="HC3").anova(1)


def test_predict_takes_bare_numbers_and_notes_extrapolation(rows):
    result = rf.fit("y ~ poly(x, 2)", rows)
    same_numbers(result.predict(6), result.predict({"x": [6]}))
    assert "note" not in result.predict(6)
    assert result.predict([6, np.nan, 60])["note"].tolist() == ["", "", "outside the data in x"]


def test_a_table_of_models_has_one_baseline(rows):
    shares = rf.compare("y ~ 0 + x", "y ~ x", data=rows).models["r_squared"]
    total = rf.fit("y ~ 1", rows).rss
    close(shares, [1 - rf.fit(formula, rows).rss / total for formula in shares.index])


def test_curvature_is_flagged_about_once_in_a_hundred_straight_samples():
    random = np.random.default_rng(0)
    x, z = random.uniform(0, 10, (2, 30))

    def flagged(formula, mean):
        result = rf.fit(formula, {"x": x, "z": z, "y": mean + random.normal(size=30)})
        return [caution for caution in result.cautions if caution.startswith("Curvature")]

    assert 1 <= sum(bool(flagged("y ~ x + z", x)) for _ in range(600)) <= 13
    assert "follow z" in flagged("y ~ x + z", 5 * x + (z - 5) ** 2 / 4)[0]
    assert not flagged("y ~ x + poly(z, 2)", 5 * x + (z - 5) ** 2 / 4)
    assert "Curvature" in str(rf.fit("y ~ x", {"x": x, "y": x**2}))


@pytest.mark.parametrize(
    ("formula", "name", "values", "noted"),
    [
        ("y ~ {}", "variety", range(1, 9), True),
        ("y ~ b + {}", "variety", range(1, 9), True),
        ("y ~ b * {}", "dose", range(1, 5), False),
        ("y ~ {}", "nitrogen", [0, 20, 40, 60], False),
        ("y ~ x + {}", "male", [0, 1], False),
    ],
)
def test_codes_are_noted_and_designed_amounts_are_not(rows, formula, name, values, noted):
    result = rf.fit(formula.format(name), rows.assign(**{name: np.resize(values, len(rows))}))
    assert any(f"write C({name})" in note for note in result.notes) == noted


def test_a_general_model_prints_its_terms_and_makes_no_choice(rows):
    text = str(rf.fit("w ~ block + g", rows))
    assert "Analysis of variance" in text and "Estimates" in text and "Choose" not in text
    assert "Adjusted means" in str(rf.fit("y ~ g + x + z", rows))
    summary = rf.fit("y ~ g + x + z", rows).summary().to_text()
    assert all(part in summary for part in ("Median", "g[T.b]", "adjusted", "F(5, 45)"))


def test_a_time_zone_in_at_is_read_as_it_is_in_a_file():
    frame = simulated(0).assign(t=lambda d: pd.Timestamp("2024") + pd.to_timedelta(d.x, "D"))
    r = rf.fit("y ~ g * t", frame)
    same_numbers(r.means(at="2024-01-09 12:00 UTC+2"), r.means(at="2024-01-09 10:00"))


@pytest.mark.parametrize("formula", ["y ~ g + {}(x)", "y ~ g + z + {}(x)", "y ~ g + x + {}(x)"])
def test_a_slope_is_taken_through_the_callers_function(rows, formula):
    own = rf.fit(formula.format("f"), rows, functions={"f": np.sqrt})
    same_numbers(own.slopes(x="x"), rf.fit(formula.format("sqrt"), rows).slopes(x="x"))


def test_a_term_with_labels_that_are_no_factor_is_not_silently_held_still(rows):
    result = rf.fit("y ~ g + z + I(x * (b == 'p'))", rows)
    for ask in ({"at": {"x": 1}}, {"by": "b"}):
        with refused("not a factor of the model"):
            result.means(**ask)
    with refused("cannot follow x"):
        result.slopes(x="x")
    stored = rf.fit("y ~ g + z + u", rows.assign(u=rows.x * (rows.b == "p")))
    same_numbers(result.means(), stored.means())


def test_a_condition_on_labels_that_are_no_factor_is_averaged_over(rows):
    result = rf.fit("y ~ g + x + I(x > 6 & b == 'p')", rows)
    stored = rf.fit("y ~ g + x + u", rows.assign(u=(rows.x > 6) & (rows.b == "p")))
    same_numbers(result.means(of="g"), stored.means(of="g"))


def test_nested_levels_that_never_occur_together_are_refused(rows):
    result, elsewhere = rf.fit("y ~ g / plot", rows), rows["plot"][rows.g == "b"].iloc[0]
    for table in (result.means, result.gaps):
        with refused("never occur together"):
            table({"g": "a", "plot": elsewhere}, of="plot", by="g")


@pytest.mark.parametrize(
    "group", ["interaction(g, z > median(z))", "C(ifelse(g == 'a', 'one', 'rest'))"]
)
def test_x_may_be_centred_within_computed_groups(rows, group):
    rows = rows.drop(columns="x_c", errors="ignore")
    result = rf.fit(f"y ~ {group} * x_c", rows)
    close(result.coefficients["estimate"], result.to_statsmodels().params)


def test_means_are_adjusted_for_x_centred_within_computed_groups(rows):
    rows = rows.drop(columns="x_c", errors="ignore")
    groups = ("factor(g, labels='level')", "g")
    computed, plain = (rf.fit(f"y ~ {g} * x_c + z:x_c", rows).means() for g in groups)
    close(computed[ESTIMATES], plain[ESTIMATES])


def test_a_factor_computed_from_another_follows_it(rows):
    result = rf.fit("y ~ I(g == 'a') + g:z", rows)
    predicted = result.predict({"g": sorted(set(rows.g)), "z": 2})
    close(result.means({"z": 2}, of="g")["estimate"], predicted["estimate"])


def test_means_ignore_a_factor_that_was_dropped(rows):
    rows = rows.assign(k=np.resize([1, 2, 4, 8], len(rows)))
    smaller = rf.fit("y ~ g + C(k) + k:z", rows).without("C(k)")
    same_numbers(smaller.means(), rf.fit("y ~ g + k:z", rows).means())


@pytest.mark.parametrize("terms", ["t + I(t^2)", "poly(t, 2, raw=TRUE)", "t + I(t * t)"])
def test_the_slope_of_a_curve_in_a_timestamp_keeps_its_digits(terms):
    t = np.arange(0.0, 1800, 9)
    y = 1 + t / 900 + (t / 1000) ** 2 + np.random.default_rng(0).normal(0, 0.1, len(t))
    found = rf.fit(f"y ~ {terms}", {"t": t + 1.7e9, "y": y}).slopes(x="t")
    coefficients, covariance = np.polyfit(t - t.mean(), y, 2, cov=True)
    close(found[["estimate", "std_error"]], [[coefficients[1], covariance[1, 1] ** 0.5]], 1e-4)


@pytest.mark.parametrize("term", ["floor(x)", "x + pmax(x - 10, 0)", "abs(x - 10)"])
def test_there_is_no_slope_at_a_step_or_a_corner(term):
    r = rf.fit(f"y ~ {term} + z + w", simulated(0))
    with refused("a step or a corner at 10"):
        r.slopes(x="x", at={"x": 10})
    line = r.predict({"x": [10.2, 10.7], "z": [0, 0], "w": [0, 0]})["estimate"]
    close(r.slopes(x="x", at={"x": 10.5})["estimate"], 2 * line.diff().iloc[1], atol=1e-8)


@pytest.mark.parametrize("kind", [1, 2, 3])
def test_a_factor_that_carries_the_constant_is_noted(kind):
    notes = rf.fit("y ~ 0 + g + x + z", simulated(0)).anova(kind)["note"]
    assert ["levels are zero" in note for note in notes] == [True, False, False, False]
    assert "note" not in rf.fit("y ~ g + x + z", simulated(0)).anova(kind)


def test_a_nested_level_is_not_averaged_over_its_nest():
    frame = simulated(0, groups=4).assign(s=lambda d: d.g < "g02")
    assert not {"averaged_over", "note"} & {*rf.fit("y ~ s / g + x + z", frame).means(of="g")}


def test_terms_of_one_column_that_overlap_get_their_own_remedy():
    frame = simulated(0).assign(dose=lambda d: d.index % 3, t=lambda d: 1.7e9 + d.x)
    with refused("lack of fit"):
        rf.fit("y ~ g + dose + factor(dose)", frame)
    with refused("centre it"):
        rf.fit("y ~ t + I(t^2)", frame)


@pytest.mark.parametrize(
    "terms", ["g + relevel(g, 'b'):z", "relevel(g, 'b'):z + g", "g + z + f(z, g)"]
)
def test_every_term_of_a_factor_follows_its_level(rows, terms):
    result = rf.fit(f"y ~ {terms}", rows, functions={"f": lambda z, g: z * (g == "a")})
    predicted = result.predict({"g": sorted(set(rows.g)), "z": rows.z.mean()})
    close(result.means(of="g")["estimate"].sort_index(), predicted["estimate"])


def test_a_factor_computed_from_another_cannot_be_set_alone(rows):
    with refused("is computed from g"):
        rf.fit("y ~ I(g == 'a') + g:z", rows).means(of="I(g == 'a')")
