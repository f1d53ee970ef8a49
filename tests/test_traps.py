"""Inputs on which plain statsmodels and patsy mislead. R's commands are in data/traps.json."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import close, refused

import regformula as rf

_FILE = json.loads((Path(__file__).parent / "data/traps.json").read_text())
CASES = {case["id"]: case for case in (_FILE if isinstance(_FILE, list) else _FILE["cases"])}
COLUMNS = {
    "F": "statistic",
    "p": "p_value",
    "df": "df",
    "est": "estimate",
    "lo": "ci_low",
    "hi": "ci_high",
}


@pytest.fixture
def case(request):
    return CASES[request.node.name.removeprefix("test_").replace("_", "-")]


@pytest.fixture
def right(case):
    return case["right"]


@pytest.fixture
def rows(case):
    dtypes = {
        name: pd.CategoricalDtype(**dtype) if isinstance(dtype, dict) else dtype
        for name, dtype in case.get("dtypes", {}).items()
    }
    return pd.DataFrame(case["data"]).astype(dtypes)


def agrees(row, expected):
    row = row.iloc[0] if isinstance(row, pd.DataFrame) else row
    close([row[COLUMNS[key]] for key in expected], list(expected.values()))


def test_every_case_has_a_test():
    assert len(CASES) == 27
    assert all(f"test_{name.replace('-', '_')}" in globals() for name in CASES)


def test_within_group_centring(rows, right):
    for frame in (rows, rows.drop(columns="x_c")):
        close(rf.fit("y ~ x_c", frame).rss, right["single_rss"])
        agrees(rf.fit("y ~ C(g) + x_c", frame).gaps(), right["gap_A_minus_B"])
        agrees(
            rf.compare("y ~ x_c", "y ~ C(g) + x_c", data=frame).tests, right["single_vs_parallel"]
        )
    centred = rows.drop(columns="x")
    with refused("means of x are lost"):
        rf.fit("y ~ C(g) + x_c", centred).gaps()
    with refused("means of x are lost"):
        rf.fit("y ~ x_c", centred)
    agrees(
        rf.fit("y ~ C(g) + x_c", centred, x_means={"A": 3.5, "B": 7.5}).gaps(),
        right["gap_A_minus_B"],
    )


def test_slope_row_is_not_parallelism(rows, right):
    result = rf.fit("y ~ C(g) + C(g):x_c", rows)
    agrees(result.tests.loc["slopes"], right["equal_slopes"])
    agrees(result.contrast([0, 1, 0, -1]), right["slope_A_minus_B"])


def test_three_model_p_value(case, rows, right):
    agrees(rf.compare(*case["formulas"], data=rows).tests, right["pairwise"])
    agrees(rf.compare(*case["formulas"], data=rows, error="largest").tests, right["middle_row"])


def test_rows_differ_after_nan(case, rows, right):
    found = rf.compare(*case["formulas"], data=rows)
    agrees(found.tests, right["common_rows"])
    assert "Dropped 1 row with missing values in z (1)." in found.notes
    with refused("different rows"):
        rf.compare(*(rf.fit(formula, rows) for formula in case["formulas"]))


def test_non_nested(case, rows):
    with refused(r"y ~ z is not nested in y ~ C\(g\) \+ x, which lacks z"):
        rf.compare(*case["formulas"], data=rows)
    assert rf.compare("y ~ I(x + z)", "y ~ x + z", data=rows).tests["df"].item() == 1


def test_different_response(case, rows):
    with refused("different responses"):
        rf.compare(*case["formulas"], data=rows)


def test_type1_reordered(rows, right):
    agrees(rf.fit("y ~ x + C(g)", rows).tests.loc["intercepts"], right["sequential"])


def test_group_row_depends_on_spelling(case, rows, right):
    results = [rf.fit(formula, rows) for formula in case["formulas"]]
    for result in results:
        pd.testing.assert_frame_equal(result.tests, results[0].tests)
        agrees(result.gaps(), right["gap_at_mean_x_A_minus_B"])
        assert result.gaps()["at"].item() == pytest.approx(5.5)


def test_robust_ignored_and_z(case, rows, right):
    results = [rf.fit(formula, rows, cov="HC3") for formula in case["formulas"]]
    agrees(rf.compare(*results).tests, right["comparison"])
    agrees(results[1].tests.loc["slopes"], right["comparison"])
    agrees(results[1].slope_differences(), right["slope_A_minus_B"])


def test_weights_type1(rows, right):
    for scale in (1, 1e-9, 1e12):
        result = rf.fit("y ~ C(g) * x", rows.assign(w=rows.w * scale), weights="w")
        agrees(result.tests.loc["slopes"], right["typ1"])
        close(result.single.slopes()["estimate"], right["slope"])


def test_power_operators(case, rows, right):
    for formula in case["formulas"][:2]:
        with refused(r"I\(x\*\*2\)"):
            rf.fit(formula, rows)
    close(
        rf.fit("y ~ x + I(x^2)", rows).coefficients["estimate"], list(right["quadratic"].values())
    )


def test_numeric_group_codes(rows, right):
    result = rf.fit("y ~ g + x", rows)
    assert result.kind == "two-factor"
    assert "Numeric: g and x" in str(result)
    assert any("write C(g)" in note for note in result.notes)
    agrees(rf.fit("y ~ C(g) + x", rows).tests.loc["intercepts"], right["group_test_with_C(g)"])


def test_datetime_x(rows, right):
    result = rf.fit("y ~ x", rows)
    close(result.slopes()["estimate"], right["slope_per_day"])
    assert result.df_resid == right["df_resid"]
    assert "x is measured in days since 1970-01-01." in result.notes


def test_exact_fit(case, rows):
    for formula in case["formulas"]:
        result = rf.fit(formula, rows)
        close(result.slopes()["estimate"], 0.3)
        assert result.tests[["statistic", "p_value"]].isna().all(axis=None)
        assert result.gaps()[["p_value", "ci_low", "ci_high"]].isna().all(axis=None)
        assert result.chosen.kind == "single line"
        assert "rounding error" in " ".join(result.notes)


def test_inf_response(rows):
    with refused("'y' is infinite in row 2"):
        rf.fit("y ~ x", rows)
    with refused(r"log\(x - 1\) is infinite in row 0"):
        rf.fit("y ~ log(x - 1)", rows.drop(index=2))


def test_caller_namespace(rows, right):
    C, x_c, z = 3, np.arange(12.0), np.arange(12.0)  # noqa: F841, N806
    close(rf.fit("y ~ C(g) + C(g):x_c", rows).slopes()["estimate"], right["slopes"])
    with refused("no column 'z'"):
        rf.fit("y ~ z", rows)


def test_awkward_names(rows, right):
    with refused("`post-pre`"):
        rf.fit("post-pre ~ C(g)", rows)
    for formula in ("`post-pre` ~ C(g)", "Q('post-pre') ~ class", "I(post - pre) ~ C(class)"):
        close(rf.fit(formula, rows).coefficients["estimate"].iloc[1], right["hyphen"])
    assert rf.fit("post ~ a.b", rows).rss == rf.fit("post ~ `a b`", rows).rss


def test_pickle_re_evaluates(rows, right):
    result = rf.fit("y ~ center(x)", rows)
    rows.loc[:, "x"] = rows["x"] * 100
    for held in (result, pickle.loads(pickle.dumps(result))):
        close(held.predict({"x": [5]})["estimate"], right["prediction_at_5"])
        close(held.to_statsmodels().predict(pd.DataFrame({"x": [5]})), right["prediction_at_5"])


def test_t_test_constant(rows, right):
    result = rf.fit("y ~ C(g) + C(g):x", rows)
    for spec in ("beta1 = 1", "beta1 - 1", "C(g)[<5, low]:x = 1"):
        agrees(result.contrast(spec), right["slope_minus_1"])
    agrees(result.contrast([0, 1, 0, 0], value=1), right["slope_minus_1"])
    close(result.contrast("C(g)[<5, low]:x - C(g)[a-b=c]:x"), result.contrast("beta1 - beta2"))


def test_timestamp_offset(rows, right):
    result = rf.fit("y ~ C(g) * x", rows)
    agrees(result.contrast([0, 3600, 0, -3600]), right["slope_per_hour_A_minus_B"])
    assert result.df_resid == right["df_resid"]


def test_unused_level(rows, right):
    result = rf.fit("y ~ C(g) + x", rows)
    agrees(result.coefficients.loc["C(g)[T.C]"], right["coef_C"])
    agrees(result.tests.loc["intercepts"], right["typ2"])


def test_non_estimable_contrast(rows):
    with refused("Group 'B' has only one distinct value of x"):
        rf.fit("y ~ C(g) + C(g):x_c", rows)
    parallel = rf.fit("y ~ C(g) + x_c", rows)
    assert list(parallel.tests.index) == ["intercepts"]
    assert "Group 'B'" in str(parallel) and "Group 'B'" in str(parallel.steps())


def test_collinear_predictors(rows):
    with refused("x1 and x2 determine each other"):
        rf.fit("y ~ x1 + x2", rows)


def test_reversed_order(case, rows, right):
    agrees(rf.compare(*case["formulas"], data=rows).tests, right["comparison"] | {"df": 1})


def test_bool_or_string_response(rows, right):
    close(rf.fit("y ~ x", rows).coefficients["estimate"], right["bool"])
    for text in ("yes", rows["y"].map({True: "yes", False: "no"})):
        with refused("y holds labels"):
            rf.fit("y ~ x", rows.assign(y=text))


def test_nullable_dtypes(rows, right):
    for frame in (rows, rows.convert_dtypes(), rows.convert_dtypes(dtype_backend="pyarrow")):
        close(rf.fit("y ~ C(g) + x", frame).slopes()["estimate"], right["slope"])


def test_dot_formula(rows, right):
    close(rf.fit("y ~ .", rows).coefficients["estimate"], list(right["coef"].values()))
