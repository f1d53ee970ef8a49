"""Results from matrices, from SDs and correlations, and from sums that lack Syy."""

import pickle

import numpy as np
import pytest
from helpers import close, refused, same_numbers, simulated
from hypothesis import given, settings
from hypothesis import strategies as st

import regformula as rf

seeds = st.integers(0, 10**6)
LINE = {"n": 5, "xbar": 3, "ybar": 4, "Sxx": 10, "Sxy": 6}
PRODUCTS = {"XtX": [[5, 15], [15, 55]], "XtY": [20, 66], "YtY": 86}


def same_result(found, expected):
    for name in ("parameters", "coefficients", "tests"):
        same_numbers(getattr(found, name), getattr(expected, name), 1e-6)
    close(found.quantities, expected.quantities, 1e-6, 1e-9)


@pytest.mark.parametrize("terms", ["x", "x + z", "z + w + x", "x + I(x^2)", "x + z + x:z"])
@settings(max_examples=6)
@given(seeds, st.sampled_from(["XtX", "XtX_inv"]), st.sampled_from(["YtY", "RSS"]))
def test_matrices_give_the_same_result_as_rows(terms, seed, matrix, total):
    frame = simulated(seed)
    expected = rf.fit(f"y ~ {terms}", frame)
    x, y = expected.to_statsmodels().model.exog, frame["y"]
    known = {"XtX": x.T @ x, "XtX_inv": np.linalg.inv(x.T @ x), "YtY": y @ y, "RSS": expected.rss}
    typed = {matrix: known[matrix], total: known[total], "XtY": x.T @ y, "n": len(y)}
    found = rf.from_summary(f"y ~ {terms}", typed)
    same_numbers(found.coefficients, expected.coefficients, 1e-6)
    close(found.predict(frame[:2], "prediction"), expected.predict(frame[:2], "prediction"), 1e-6)
    close(found.r_squared, expected.r_squared, 1e-6)


def test_a_rounded_inverse_is_used_as_given():
    inverse, xy = np.array([[0.6071, -0.1071], [-0.1071, 0.0238]]), np.array([520, 2502])
    found = rf.from_summary("y ~ x", {"n": 8, "XtX_inv": inverse, "XtY": xy, "RSS": 18})
    close(found.coefficients["estimate"], inverse @ xy)
    close(found.quantities[["intercept_se", "beta_se"]], np.sqrt(3 * np.diag(inverse)))
    assert found.n == 8 and "XtX_inv is rounded" in found.notes[-1]


@settings(max_examples=8)
@given(seeds)
def test_sds_and_correlations_give_the_same_result_as_rows(seed):
    frame = simulated(seed)
    groups = frame.groupby("g")
    printed = groups.agg(n=("y", "size"), ybar=("y", "mean"), sy=("y", "std"))
    same_result(rf.from_summary("y ~ g", printed), rf.fit("y ~ g", frame))
    printed = printed.assign(xbar=groups.x.mean(), sx=groups.x.std(), r=groups.x.corr(frame.y))
    same_result(rf.from_summary("y ~ g * x", printed), rf.fit("y ~ g * x", frame))
    columns = frame[["x", "z", "w", "y"]].set_axis(["x1", "x2", "x3", "y"], axis=1)
    sums = {"n": len(frame)} | columns.mean().add_suffix("bar").to_dict()
    sums |= columns.std().add_prefix("s").to_dict()
    sums |= {f"r{a[-1]}{b[-1]}": r for (a, b), r in columns.corr().stack().items() if a < b}
    same_result(rf.from_summary("y ~ x3 + x1 + x2", sums), rf.fit("y ~ x3 + x1 + x2", columns))


@pytest.mark.parametrize(
    ("formula", "sums", "message"),
    [
        ("y ~ x", PRODUCTS | {"XtX": [[5, 15], [16, 55]]}, "symmetric, but row 1, column 2"),
        ("y ~ x + z", PRODUCTS, "XtX must be 3 by 3"),
        ("y ~ x", PRODUCTS | {"XtY": ["a", 1]}, "XtY must be numbers"),
        ("y ~ x", PRODUCTS | {"n": 6}, "n is 6.0, but XtX implies 5"),
        ("y ~ x", PRODUCTS | {"YtY": 81}, "no data can give"),
        ("y ~ x", PRODUCTS | {"RSS": 5.5}, "other sums make it 2.4"),
        ("y ~ x", {"XtX_inv": np.eye(2), "XtY": [1, 2]}, "lacks n"),
        ("y ~ x", {"XtX_inv": [[1, 2], [2, 1]], "XtY": [1, 2], "n": 5}, "not positive definite"),
        ("y ~ C(g)", PRODUCTS, "For groups, give their sums"),
        ("y ~ x", LINE | {"sy": -1}, "SD cannot be negative"),
        ("y ~ x", LINE | {"sx": 2.5}, "Sxx is 10, but the sd given makes it 25"),
        ("y ~ x", {"n": 5, "xbar": 3, "ybar": 4, "sx": 1, "sy": 1, "r": 1.2}, "from -1 to 1"),
        ("y ~ x", {"n": 5, "xbar": 3, "ybar": 4, "sx": 1, "r": 0.2}, "lack Syy"),
        ("y ~ 0 + x", LINE, "none of these"),
    ],
)
def test_refusals(formula, sums, message):
    with refused(message):
        rf.from_summary(formula, sums)


@pytest.mark.parametrize("formula", ["y ~ g * x", "y ~ g + x", "y ~ g"])
def test_without_syy_there_are_estimates_and_nothing_else(formula):
    sums = {"g": ["a", "b"], "n": [5, 6], "xbar": [3, 4], "ybar": [4, 7]}
    sums |= {"Sxx": [10, 12], "Sxy": [6, 3]}
    found = pickle.loads(pickle.dumps(rf.from_summary(formula, sums)))
    full = rf.from_summary(formula, sums | {"Syy": [9, 8]})
    for table in (lambda r: r.parameters, lambda r: r.gaps(), lambda r: r.contrast("Intercept")):
        close(table(found)["estimate"], table(full)["estimate"])
        assert table(found)[["std_error", "p_value"]].isna().all(axis=None)
    known = found.quantities.dropna()
    close(known, full.quantities[known.index])
    assert "need Syy" in str(found) and "need Syy" in str(found.steps(at={"g": "a", "x": 1}))
    assert "RSS" not in str(found.steps()).partition("Notes")[0]
    for ask in (lambda: found.rss, lambda: found.tests, lambda: found.check(F=1.23)):
        with refused("need Syy"):
            ask()


def test_lines_are_plotted_from_sums():
    for sums, bands in ((LINE, False), (LINE | {"Syy": 6}, True)):
        ax = rf.from_summary("y ~ x", sums).plot()
        x, y = ax.lines[0].get_data()
        close(y, 2.2 + 0.6 * x)
        assert x.min() < 3 < x.max() and ("bands" in ax.get_title()) == bands
