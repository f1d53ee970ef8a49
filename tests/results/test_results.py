"""One contract for every kind of result, contrasts, and comparisons."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import close, refused, same_numbers

import regformula as rf

VOCABULARY = ["estimate", "std_error", "df", "statistic", "p_value", "ci_low", "ci_high"]


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("y ~ g * x", "alpha1 beta1 alpha2 beta2"),
        ("y ~ g + x", "alpha1 alpha2 beta"),
        ("y ~ x", "alpha beta"),
        ("y ~ z + g * x", "alpha1 beta1 alpha2 beta2 z"),
        ("y ~ x + z", "beta0 beta1 beta2"),
        ("y ~ x + z + w", "beta0 beta1 beta2 beta3"),
        ("y ~ x * z", "Intercept x z x:z"),
    ],
)
def test_contract(two_groups, formula, names):
    result = rf.fit(formula, two_groups)
    assert list(result.parameters.index) == names.split()
    assert list(result.parameters) == list(result.coefficients) == VOCABULARY
    assert list(result.models) == ["formula", "df_resid", "rss", "r_squared"]
    assert list(result.tests) == [
        "reduced",
        "full",
        "df",
        "df_resid",
        "sum_sq",
        "statistic",
        "p_value",
    ]
    same_numbers(result.contrast(np.eye(len(names.split()))), result.parameters)
    same_numbers(result.contrast(list(result.coefficients.index)), result.coefficients)
    close(result.predict(two_groups)["estimate"], result.diagnostics()["fitted"])
    close(result.sigma**2, result.to_statsmodels().scale)
    assert isinstance(result.chosen, rf.Result) and result.chosen.n == result.n
    assert "<table" in result._repr_html_() and "<math" in result.steps()._repr_html_()
    assert not re.search(r"are equal|\bnan\b", str(result) + str(result.steps()))


def test_contrast_spellings_and_labels(two_groups):
    result = rf.fit("y ~ C(g) * x", two_groups)
    expected = result.contrast([0, 1, 0, -1])
    assert list(expected.index) == ["beta1 - beta2"]
    for spec in (
        "beta1 = beta2",
        "β1 − β2",
        "-C(g)[T.c]:x",
        {"beta1": 1, "beta2": -1},
        "(2*beta1 - 2*beta2) / 2",
        "x - beta2",
    ):
        close(result.contrast(spec), expected)
    assert list(result.contrast("2 * beta1 = 1, alpha2").index) == ["2*beta1 - 1", "alpha2"]
    assert "not the gap" in result.contrast("alpha1 - alpha2")["note"].item()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ([1, -1], "needs 4 numbers"),
        ([0, 0, 0, 0], "all zero"),
        ([0, np.nan, 0, 1], "finite"),
        ("beta1 - beta3", "no parameter 'beta3'"),
        ("beta1 * beta2", "not a linear"),
        ("", "not a linear"),
        ("beta1 / 0", "finite"),
        ("beta1 - beta1", "not a linear"),
        (None, "finite"),
        ({"beta1": [1, 2]}, "one number"),
        ([0, 10**400, 0, 1], "must be numbers"),
        ("3", "not a linear"),
    ],
)
def test_bad_contrasts(two_groups, spec, message):
    with refused(message):
        rf.fit("y ~ g * x", two_groups).contrast(spec)


def test_alpha_governs_the_choice(two_groups):
    p = rf.fit("y ~ g * x", two_groups).tests["p_value"]
    kinds = [
        rf.fit("y ~ g * x", two_groups, alpha=alpha).chosen.kind
        for alpha in (p["slopes"] * 1.01, p["slopes"] * 0.99, p["intercepts"] * 0.99)
    ]
    assert kinds == ["different lines", "parallel lines", "single line"]


def test_backward_elimination_refits(data):
    """Two near copies of x are each needless given the other, but one of them must stay."""
    frame = data.assign(twin=data.x + data.w / 50)
    result = rf.fit("y ~ x + twin + flag", frame)
    assert (result.tests.loc[["x", "twin"], "p_value"] > 0.05).all()
    assert result.chosen.formula in ("y ~ x", "y ~ twin")
    assert (
        rf.fit("y ~ g + x + z", data).without("z").gaps().equals(rf.fit("y ~ g + x", data).gaps())
    )


def test_a_method_of_another_kind_is_explained(data):
    result = rf.fit("y ~ g + block + x", data)
    assert not hasattr(result, "regions")
    with refused("group="):
        result.regions()
    with refused("no group"):
        _ = rf.fit("y ~ x", data).parallel


def test_predict_keeps_rows_in_place(data):
    result = rf.fit("y ~ g * log(z)", data)
    new = data[:3].assign(z=[1, np.nan, 2]).set_axis([*"pqr"])
    assert result.predict(new)["estimate"].isna().to_dict() == {"p": False, "q": True, "r": False}
    with refused("no level 'e'"):
        result.predict({"g": "e", "z": 1})
    with refused("no column 'z'"):
        result.predict({"g": "a"})


def test_compare_results_as_formulas(data):
    formulas = ["y ~ g * x + z", "y ~ 1", "y ~ x", "y ~ x + g"]
    expected = rf.compare(*formulas, data=data)
    assert list(expected.models.index) == ["y ~ 1", "y ~ x", "y ~ x + g", "y ~ g * x + z"]
    results = [
        rf.fit(formula, data.sample(frac=1, random_state=i)) for i, formula in enumerate(formulas)
    ]
    same_numbers(rf.compare(*results).tests, expected.tests)
    assert "fits better" in str(expected) and "<table" in expected._repr_html_()
    close(
        rf.compare("y ~ dose", "y ~ C(dose)", data=data).tests["statistic"],
        rf.fit("y ~ dose", data, error="pure").tests.loc["lack of fit", "statistic"],
    )


@pytest.mark.parametrize(
    ("formulas", "message"),
    [
        (["y ~ g * x", "y ~ g / x"], "same model"),
        (["y ~ x", "y ~ 0 + x + z + w"], "lacks Intercept"),
        (["y ~ g + x", "y ~ block * x + z"], "lacks g"),
        (["y ~ I(z + 1e9)", "y ~ x + w"], "lacks I"),
        (["y ~ x"], "two or more"),
    ],
)
def test_compare_refusals(data, formulas, message):
    with refused(message):
        rf.compare(*formulas, data=data)


def test_compare_refuses_results_on_other_data(data):
    small = rf.fit("y ~ x", data)
    with refused("values of y differ"):
        rf.compare(small, rf.fit("y ~ x + z", data.assign(y=data.y + 1)))
    with refused("weights"):
        rf.compare(small, rf.fit("y ~ x + z", data, weights="w"))


def test_a_labelled_contrast_goes_by_its_labels(two_groups):
    result = rf.fit("y ~ g * x", two_groups)
    spec = pd.DataFrame([[1, -1, 0], [0, 0, 1]], columns=["beta1", "beta2", "alpha1"])
    same_numbers(result.contrast(spec), result.contrast([[0, 1, 0, -1], [1, 0, 0, 0]]))


def test_the_conclusion_mentions_lack_of_fit():
    x = np.repeat([1, 2, 3, 4, 5], 4)
    frame = {"g": [*"ab"] * 10, "x": x, "y": (x - 2) ** 2 + np.sin(np.arange(20)) / 10}
    assert "shows lack of fit" in " ".join(str(rf.fit("y ~ g * x", frame, error="pure")).split())


def test_a_term_is_removed_under_either_spelling_only_if_they_mean_the_same(data):
    assert rf.fit("y ~ g + x - C(g)", data).kind == "single line"
    with refused("dose is numeric"):
        rf.fit("y ~ dose + x - C(dose)", data)


def test_a_numeric_reference_level_may_be_quoted(data):
    quoted, plain = (rf.fit(f"y ~ C(dose, Treatment({v}))", data) for v in ("'2'", 2))
    close(quoted.coefficients, plain.coefficients)


@pytest.mark.parametrize("cov", [None, "HC3"])
@pytest.mark.parametrize("formula", ["y ~ g * x", "y ~ x + z", "y ~ 0 + block + g + z + x"])
def test_a_timestamp_changes_neither_the_tests_nor_the_exported_fit(data, formula, cov):
    plain = rf.fit(formula, data, cov=cov)
    stamped = rf.fit(formula, data.assign(x=1.7e9 + 3600 * data.x, y=data.y + 1e7), cov=cov)
    close(stamped.tests["statistic"], plain.tests["statistic"], 1e-6)
    exported = stamped.to_statsmodels()
    close([exported.ssr, exported.df_resid], [plain.rss, plain.df_resid], 1e-6)
    close([exported.params, exported.bse], stamped.coefficients[["estimate", "std_error"]].T, 1e-4)


def test_the_exported_fit_keeps_missing_rows_and_refuses_unknown_levels(data):
    exported = rf.fit("y ~ g * x", data).to_statsmodels()
    new = pd.DataFrame({"g": ["a", "a", None], "x": [5, np.nan, 5]})
    assert exported.predict(new).isna().tolist() == [False, True, True]
    with pytest.raises(Exception, match="'A'"):
        exported.predict(new.assign(g="A"))


def test_a_number_too_large_for_a_float_is_refused(data):
    with refused("finite number"):
        rf.fit("y ~ g * x", data).means(at=10**400)
