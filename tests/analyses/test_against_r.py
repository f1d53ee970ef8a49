"""Values from R. Each stands beside its command in data/from_r.json."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import close
from scipy import stats

import regformula as rf
from regformula.inference.largest_t import dunnett, tukey

R = {
    k: v["value"]
    for k, v in json.loads((Path(__file__).parents[1] / "data/from_r.json").read_text()).items()
}
EMMEANS = ["estimate", "std_error", "df", "ci_low", "ci_high", "p_value"]
NEW = {"g": ["b", "d"], "x": [4, 12], "z": [1, 2], "block": ["p", "r"], "w": [1, 2]}


@pytest.mark.parametrize(
    ("name", "formula", "options", "method", "arguments"),
    [
        ("means", "y ~ g * x", {}, "means", {}),
        ("means_at", "y ~ g + x", {}, "means", {"at": 3}),
        ("slopes", "y ~ g * x", {}, "slopes", {}),
        ("slopes_tukey", "y ~ g * x", {}, "slope_differences", {}),
        ("gaps_tukey", "y ~ g + x", {}, "gaps", {}),
        ("gaps_holm", "y ~ g + x", {}, "gaps", {"adjust": "holm"}),
        ("gaps_bonferroni", "y ~ g * x", {}, "gaps", {"adjust": "bonferroni", "at": 6}),
        ("gaps_none", "y ~ g * x", {}, "gaps", {"adjust": "none"}),
        ("further_means", "y ~ block + z + g * x", {}, "means", {}),
        (
            "further_transformed_means",
            "y ~ block * log(z) + flag + g * x",
            {"group": "g"},
            "means",
            {},
        ),
        ("weighted_means", "y ~ z + g * x", {"weights": "w"}, "means", {}),
        ("weighted_gaps", "y ~ g + x", {"weights": "w"}, "gaps", {}),
        ("HC3_gaps", "y ~ block + g * x", {"cov": "HC3"}, "gaps", {}),
    ],
)
def test_tables_match_emmeans(data, name, formula, options, method, arguments):
    table = getattr(rf.fit(formula, data, **options), method)(**arguments)
    close(table[EMMEANS], R[name], rtol=2e-6, atol=1e-8)  # qtukey has about 7 digits


def test_parallel_member_keeps_further_terms(data):
    result = rf.fit("y ~ block + z + g * x", data)
    close(result.parallel.gaps()[EMMEANS], R["further_gaps"], rtol=2e-6, atol=1e-8)
    close(result.tests.loc["slopes", ["statistic", "p_value"]], R["further_slopes_test"])


def test_dunnett_matches_mvtnorm_and_repeats(data):
    result = rf.fit("y ~ g * x", data)
    gaps = result.parallel.gaps(reference="b")
    assert list(gaps.index) == ["a - b", "c - b", "d - b"]
    assert set(gaps["adjust"]) == {"dunnett"}
    for table, name in ((gaps, "gaps"), (result.slope_differences(reference="a"), "slopes")):
        expected = np.array(R[f"{name}_dunnett"])
        close(table[EMMEANS[:-1]], expected[:, :-1], rtol=0, atol=1e-4)
        close(table["p_value"], expected[:, -1], rtol=1e-3, atol=1e-6)  # both integrate by sampling
    assert gaps.equals(rf.fit("y ~ g + x", data).gaps(reference="b"))


@pytest.mark.parametrize("kind", ["HC0", "HC1", "HC2", "HC3"])
def test_wald_tests_match_sandwich(data, kind):
    tests = rf.fit("y ~ g * x", data, cov=kind).tests
    close(tests.loc["slopes", ["statistic", "p_value"]], R[f"{kind}_slopes_test"])


@pytest.mark.parametrize(
    ("name", "formula", "options", "row"),
    [
        ("HC3_weighted_test", "y ~ g + x", {"cov": "HC3", "weights": "w"}, "intercepts"),
        ("largest", "y ~ g + x", {"error": "largest"}, "intercepts"),
        ("lack_of_fit", "y ~ g * dose", {"error": "pure"}, "lack of fit"),
    ],
)
def test_f_tests(data, name, formula, options, row):
    close(rf.fit(formula, data, **options).tests.loc[row, ["statistic", "p_value"]], R[name])


def test_compare_reproduces_anova_of_three_models(data):
    found = rf.compare("y ~ g * x", "y ~ x", "y ~ g + x", data=data, error="largest")
    close(found.tests.iloc[0][["statistic", "p_value"]], R["largest"])


def test_diagnostics_match_rstudent(data):
    close(rf.fit("y ~ block + z + g * x", data).diagnostics(), R["rows"])
    close(rf.fit("y ~ g * x", data, weights="w").diagnostics(), R["weighted_rows"])


def test_predictions(data):
    limits = ["estimate", "ci_low", "ci_high"]
    close(rf.fit("y ~ block + z + g * x", data).predict(NEW, "prediction")[limits], R["prediction"])
    close(rf.fit("y ~ poly(x, 3) + g", data).predict(NEW)[limits], R["confidence"])
    close(
        rf.fit("y ~ g * x", data, weights="w").predict(NEW, "prediction")[limits],
        R["weighted_prediction"],
    )


def test_vif_and_term_tests(data):
    close(rf.fit("y ~ x + z + w", data).vif, R["vif"])
    tests = rf.fit("y ~ g * block + x + z", data).tests
    close(tests.loc[["x", "z", "g:block"], ["df", "statistic", "p_value"]], R["drop_terms"])


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("poly", "y ~ poly(x, 3)"),
        ("relevel", "y ~ relevel(g, ref='c') + x"),
        ("logic", "y ~ I(x > 6 & z < 1 | !(w > 1))"),
    ],
)
def test_r_spellings(data, name, formula):
    close(rf.fit(formula, data).coefficients["estimate"], R[name])


def test_studentised_range():
    t = np.array([1, 3, 4.5, 6]) / np.sqrt(2)
    close(np.transpose([tukey(k, 30).sf(t) for k in (3, 20, 200)]), R["tukey_tail"], rtol=1e-5)


@pytest.mark.parametrize(("groups", "df"), [(3, 1), (5, 2), (12, 7), (400, 3), (30, 5000)])
def test_studentised_range_against_scipy(groups, df):
    t = np.array([0.5, 2, 3.5])
    family = tukey(groups, df)
    close(family.sf(t), stats.studentized_range.sf(t * np.sqrt(2), groups, df), rtol=1e-6)
    close(family.sf(np.tile(t, 400))[:3], family.sf(t), rtol=1e-6)


def test_far_tails_approach_bonferroni():
    t = np.array([25.0])
    raw = 2 * stats.t.sf(t, 10**6)
    close(tukey(5, 10**6).sf(t) / raw, [10], rtol=1e-4)
    close(dunnett(0.5 + 0.5 * np.eye(4), 10**6).sf(t) / raw, [4], rtol=1e-3)
