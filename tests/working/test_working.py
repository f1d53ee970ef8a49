"""The hand formulas, results from sums, and the checker."""

import numpy as np
import pandas as pd
import pytest
from helpers import close, refused, same_numbers, simulated
from hypothesis import given
from hypothesis import strategies as st
from students import LINE_SLIPS, PLANE_SLIPS, lines_by_hand, plane_by_hand

import regformula as rf

seeds = st.integers(0, 10**6)


@pytest.fixture
def phosphorus():
    return rf.fit("Y ~ X1 + X2", rf.example("phosphorus"))


@pytest.fixture
def lines(two_groups):
    return rf.fit("y ~ g * x", two_groups)


def group_sums(frame, raw=False):
    def sums(rows):
        x, y = rows.x, rows.y
        if raw:
            return pd.Series(
                {
                    "n": len(x),
                    "Σx": x.sum(),
                    "sum_y": y.sum(),
                    "Σx²": x @ x,
                    "sum_xy": x @ y,
                    "sum_yy": y @ y,
                }
            )
        dx, dy = x - x.mean(), y - y.mean()
        return pd.Series(
            {
                "n": len(x),
                "xbar": x.mean(),
                "ybar": y.mean(),
                "Sxx": dx @ dx,
                "Sxy": dx @ dy,
                "Syy": dy @ dy,
            }
        )

    return frame.groupby("g").apply(sums).reset_index()


@given(seeds, st.integers(2, 4), st.sampled_from([None, "w"]), st.sampled_from(["pair", "largest"]))
def test_line_formulas_agree_with_the_fit(seed, groups, weights, error):
    result = rf.fit("y ~ g * x", simulated(seed, groups), weights=weights, error=error)
    hand = result.quantities
    close(hand[result.parameters.index], result.parameters["estimate"])
    close(hand[["RSS", "RSS_parallel", "RSS_single"]], result.models["rss"])
    close(hand[["F_slopes", "F_intercepts"]], result.tests["statistic"][:2], atol=1e-9)
    if groups == 2:
        for name, table in (
            ("slope_diff", result.slope_differences()),
            ("gap", result.parallel.gaps()),
        ):
            names = [name + ending for ending in ("", "_se", "_low", "_high")]
            close(hand[names], table[["estimate", "std_error", "ci_low", "ci_high"]].iloc[0])


@given(seeds, st.sampled_from([None, "w"]))
def test_two_factor_formulas_agree_with_the_fit(seed, weights):
    result = rf.fit("y ~ x + z", simulated(seed), weights=weights)
    hand = result.quantities
    close(hand[["beta0", "beta1", "beta2"]], result.parameters["estimate"])
    close(hand[["t1", "t2"]], result.parameters["statistic"][1:])
    close(hand[["F", "F1", "F2"]], result.tests["statistic"][:3], atol=1e-9)
    close(hand[["Syy", "RSS1_alone", "RSS2_alone", "RSS"]], result.models["rss"])
    close(hand[["slope1_floating", "slope2_alone"]], result.effects["slope_alone"])
    close(hand[["contribution1", "contribution2"]], result.effects["contribution"])
    close(hand["VIF"], result.vif["x"])
    close(hand[["intercept1_alone", "slope1_alone"]], result.without("z").coefficients["estimate"])
    alone = result.without("z")
    close(
        alone.quantities[["beta_low", "beta_high"]], alone.slopes()[["ci_low", "ci_high"]].iloc[0]
    )


def test_steps_show_formula_numbers_and_result(phosphorus, lines):
    text = " ".join(str(phosphorus.steps()).split())
    assert "D = S11 × S22 - S12² = 1752.964 × 3155.778 - 1085.611² = 4353415" in text
    assert "[ 0 1 0 -1 ]" in " ".join(str(lines.steps()).split())
    assert "b'(X'X)⁻¹b" in str(lines.steps("alpha1 - alpha2")) and "not the gap" in " ".join(
        str(lines.steps([1, 0, -1, 0])).split()
    )


def test_hand_formulas_stand_aside_for_robust_errors(two_groups):
    result = rf.fit("y ~ g * x", two_groups, cov="HC3")
    assert "do not apply" in str(result.steps()) and "sqrt(b'Vb)" in str(result.steps("beta1"))
    with refused("do not apply with cov"):
        result.check(slope_diff_se=1)


@given(seeds, st.booleans(), st.sampled_from(["y ~ g * x", "y ~ C(g) + C(g):x_c", "y ~ g + x"]))
def test_sums_give_the_same_result_as_rows(seed, raw, formula):
    frame = simulated(seed)
    found, expected = rf.from_summary(formula, group_sums(frame, raw)[::-1]), rf.fit(formula, frame)
    for name in ("parameters", "coefficients", "tests", "models"):
        same_numbers(getattr(found, name), getattr(expected, name), 1e-7)
    same_numbers(found.gaps(), expected.gaps(), 1e-7)
    close(found.quantities, expected.quantities, 1e-7)
    close(found.predict(frame[:3], "prediction"), expected.predict(frame[:3], "prediction"), 1e-7)
    close(rf.from_summary("y ~ x", group_sums(frame, raw)).rss, expected.single.rss)


def test_two_factors_from_sums(phosphorus):
    names = ["n", "x1bar", "x2bar", "ybar", "S11", "S12", "S22", "S1y", "S2y", "Syy"]
    rows = rf.example("phosphorus").rename(columns=str.lower)
    raw = {"n": 18} | {f"sum_{a}": rows[a].sum() for a in ("x1", "x2", "y")}
    raw |= {
        f"sum_{a}{b}": rows[a] @ rows[b]
        for a, b in [("x1", "x1"), ("x1", "x2"), ("x2", "x2"), ("x1", "y"), ("x2", "y"), ("y", "y")]
    }
    for sums in (phosphorus.quantities[names].to_dict(), raw):
        found = rf.from_summary("Y ~ X1 + X2", sums)
        same_numbers(found.tests, phosphorus.tests)
        same_numbers(found.chosen.parameters, phosphorus.chosen.parameters)
        assert "Collinearity" in found.steps().to_html() and "Conclusion" in str(
            found.chosen.steps()
        )
        assert len(rf.compare(found, found.chosen).tests) == 1
    with refused("No data can give"):
        rf.from_summary("Y ~ X1 + X2", phosphorus.quantities[names].to_dict() | {"S2y": -4000})


def test_what_needs_rows_is_refused(two_groups):
    result = rf.from_summary("y ~ g * x", group_sums(two_groups))
    for call in (result.diagnostics, result.plot_difference, result.to_statsmodels):
        with refused("made from sums alone"):
            call()
    with refused("made from sums alone"):
        rf.from_summary("y ~ g * x", group_sums(two_groups), error="pure")
    assert "<img" not in result.report().to_html()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Sxx": [-1, 2]}, "Sxx is -1 in group 'a'"),
        ({"Sxy": [1e4, 2]}, "Sxy² is larger than Sxx·Syy in group 'a'"),
        ({"n": [4.5, 5]}, "whole number"),
        ({"Syy": [np.nan, 5]}, "missing values in Syy"),
        ({"g": ["a", "a"]}, "one row of sums for each group"),
        ({"Sxx": [0, 30], "Sxy": [0, 1]}, "only one distinct value"),
    ],
)
def test_impossible_sums(two_groups, change, message):
    with refused(message):
        rf.from_summary("y ~ g * x", group_sums(two_groups).assign(**change))


def test_phosphorus_notes_are_checked(phosphorus):
    found = phosphorus.check(beta1="1.79", beta0="56.26", F_crit="6.36")
    assert found["verdict"].to_dict() == {"beta1": "right", "beta0": "rounding", "F_crit": "wrong"}
    assert "1% point" in found.loc["F_crit", "explanation"]
    assert "decimal point" in phosphorus.check(beta2=0.87)["explanation"].item()
    assert phosphorus.check(beta1="1,79", S11="1,752.96")["verdict"].tolist() == ["right", "right"]


def test_follows_and_reversed(lines):
    exact = lines.quantities
    margin = 1.96 * exact["slope_diff_se"]
    found = lines.check(slope_diff_low=f"{exact['slope_diff'] - margin:.4g}", t_crit="1.96")
    assert found["verdict"].tolist() == ["wrong", "follows"]
    assert found["explanation"].iloc[0].startswith("First step to go wrong: the normal z")
    assert "t_crit" in found["explanation"].iloc[1]
    swapped = lines.check(gap_low=round(-exact["gap_high"], 3), beta1=round(exact["beta2"], 3))
    assert set(swapped["verdict"]) == {"reversed"}


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"beta7": 1}, "no working value 'beta7'. The names are n, "),
        ({"beta1": 1, "b1": 1}, "two names for one value"),
        ({"beta1": "1.2 kg"}, "not a number"),
        ({"D": "1,200"}, "two ways"),
        ({}, "Give answers"),
    ],
)
def test_unreadable_answers(phosphorus, answers, message):
    with refused(message):
        phosphorus.check(**answers)


def simulated_class(seed_range):
    """Count valid answers rejected, wrong methods accepted, and slips named."""
    valid, wrong, named = [], [], []
    for seed in seed_range:
        random = np.random.default_rng(seed)
        frame = simulated(seed, groups=2, least=5, most=14)
        frame["z"] += 0.4 * frame["x"]
        frame["y"] = (frame["y"] + frame["z"]) * 10 ** random.uniform(-1, 2)
        for formula, by_hand, slips in (
            ("y ~ g * x", lines_by_hand, LINE_SLIPS),
            ("y ~ x + z", plane_by_hand, PLANE_SLIPS),
        ):
            result = rf.fit(formula, frame)
            answers = by_hand(frame, int(random.integers(4, 7)), bool(random.integers(2)))
            valid += result.check(**answers)["verdict"].isin(["right", "rounding"]).tolist()
            slip = list(slips)[seed % len(slips)]
            asked, words = slips[slip]
            answers = by_hand(frame, 4, bool(random.integers(2)), slip)
            found = result.check(**{name: answers[name] for name in asked})
            wrong.append("wrong" not in found["verdict"].tolist())
            named.append(words in " ".join(found["explanation"]))
    return 1 - np.mean(valid), np.mean(wrong), np.mean(named)


def test_simulated_students():
    rejected, accepted, named = simulated_class(range(200))
    assert rejected <= 0.01
    assert accepted <= 0.03
    assert named >= 0.9


def test_marking_a_class(phosphorus, tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text(
        "Week 3\nname,beta1,F_crit,tutor\ns1,1.790,3.68,t\n"
        "s2,,six,t\ns3,1,79,3,68,t\ns4,1.843,6.36,t\nstudent five\n"
    )
    marks = phosphorus.mark(path)
    assert marks[["beta1", "F_crit"]].to_numpy().tolist() == [
        ["right", "right"],
        ["blank", "unreadable"],
        ["unreadable"] * 2,
        ["wrong"] * 2,
        ["blank"] * 2,
    ]
    assert marks["credited"].tolist() == [2, 0, 0, 0, 0]
    assert "one-factor slope" in marks.loc["s4", "comments"]


@pytest.fixture
def whiteside():
    return rf.fit("Gas ~ Insul * Temp", rf.example("whiteside"))


def test_zero_is_right_only_for_zero(whiteside):
    found = whiteside.check({"slope_diff": 0, "slope_diff_low": "0.0"}, F_slopes=0, RSS=0)
    assert set(found["verdict"]) == {"wrong"}
    assert found["explanation"].str.contains("not zero").all()
    design = {"a": [0.1, 0.1, 0.7, 0.7] * 3, "b": [0.3, 1.1] * 6, "y": np.sin(np.arange(12))}
    orthogonal = rf.fit("y ~ a + b", design)
    assert set(orthogonal.check(S12=0, r12="0.00")["verdict"]) == {"right"}
    assert orthogonal.quantities["S12"] == 0


def test_the_order_of_groups_cannot_be_mixed(whiteside):
    for answers in (
        {"beta1": -0.2779, "beta2": -0.2779},
        {"slope_diff_high": 0.1797, "slope_diff_low": -0.1797},
    ):
        assert sorted(whiteside.check(answers)["verdict"]) == ["right", "wrong"]
    found = whiteside.check(beta1=-0.2779, slope_diff_low=-0.1797, slope_diff_high=-0.0509)
    assert found["verdict"].tolist() == ["right", "wrong", "follows"]
    assert "opposite order to the rest" in found.loc["slope_diff_low", "explanation"]


def test_a_value_under_another_name_is_pointed_out(whiteside):
    found = whiteside.single.check(RSS=39.99)
    assert "this is the value of RSS_single" in found["explanation"].item()
    assert found["explanation"].item() in str(found) and "RSS_single" in found._repr_html_()


def test_marking_keeps_a_teachers_comments_and_reads_decimal_commas(phosphorus, tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("name;beta1;F_crit;comments\ns1;1,790;3,68;late\n")
    marks = phosphorus.mark(path).loc["s1"]
    assert (marks["credited"], marks["comments (given)"]) == (2, "late")


def test_factors_named_x1_and_x2_keep_their_own_sums(phosphorus):
    found = rf.from_summary("Y ~ X2 + X1", phosphorus.quantities[:10])
    same_numbers(found.coefficients, rf.fit("Y ~ X2 + X1", rf.example("phosphorus")).coefficients)
    assert (
        "x1 is a and x2 is b" in rf.from_summary("Y ~ a + b", phosphorus.quantities[:10]).notes[1]
    )
    with refused("would need the rows"):
        rf.from_summary("Y ~ center(X1) + X2", phosphorus.quantities[:10])


def test_an_exact_total_beats_a_rounded_mean(two_groups):
    sums = group_sums(two_groups, raw=True).join(group_sums(two_groups)[["xbar", "ybar"]].round(1))
    same_numbers(rf.from_summary("y ~ g * x", sums).tests, rf.fit("y ~ g * x", two_groups).tests)
    with refused("xbar is 1.5 in group 'a', but sum_x / n"):
        rf.from_summary("y ~ g * x", sums.assign(xbar=1.5))


def test_other_names_for_the_sums(two_groups):
    sums = group_sums(two_groups)
    renamed = sums.rename(columns={"xbar": "x̄", "ybar": "ȳ", "Sxx": "SSx", "Sxy": "S_yx"})
    found = rf.from_summary("y ~ g * x", renamed.to_dict("records"))
    same_numbers(found.tests, rf.fit("y ~ g * x", two_groups).tests)
    for formula, given_sums, message in [
        ("y ~ g * x", sums.assign(sxx=1), "would all be read as Sxx"),
        ("y ~ group * x", sums, "must be the column of groups"),
        ("y ~ g * scale(x)", sums, "would need the rows"),
    ]:
        with refused(message):
            rf.from_summary(formula, given_sums)
