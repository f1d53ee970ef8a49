"""Published data sets, read from the folder that REGFORMULA_REFERENCE names."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from helpers import refused

import regformula as rf

NIST_DIGITS = {
    "Norris": 12, "Pontius": 11.5, "NoInt1": 14, "NoInt2": 14, "Filip": 7, "Longley": 12.5,
    "Wampler1": 9, "Wampler2": 12, "Wampler3": 9, "Wampler4": 7, "Wampler5": 5.5,
    "SiRstv": 12.5, "SmLs01": 12.5, "SmLs02": 12.5, "SmLs03": 12.5,
    "AtmWtAg": 9.5, "SmLs04": 9.5, "SmLs05": 9.5, "SmLs06": 9.5,
    "SmLs07": 4, "SmLs08": 4, "SmLs09": 4,
}  # fmt: skip


def printed(values, text):
    """Check values against figures as they were printed, to the last digit."""
    for value, figure in zip(np.ravel(values), text.split(), strict=True):
        assert abs(value - float(figure)) <= 0.501 * 10.0 ** Decimal(figure).as_tuple().exponent


@pytest.fixture
def book(reference):
    return lambda name: pd.read_csv(reference / "textbook" / f"{name}.csv")


@pytest.mark.parametrize("from_path", [True, False])
@pytest.mark.parametrize("name", NIST_DIGITS)
def test_nist(reference, name, from_path):
    case = json.loads((reference / "nist/certified.json").read_text())[name]
    path = reference / "nist" / case["file"]
    result = rf.fit(case["formula"], path if from_path else pd.read_csv(path, dtype=str).map(float))
    if case["kind"] == "anova":
        found, certified = result.tests.loc["overall", "statistic"], float(case["f"])
    else:
        found, certified = (
            result.coefficients["estimate"].to_numpy(),
            np.array(case["coefficients"], float),
        )
        errors = np.array(case["standard_errors"], float)
        np.testing.assert_allclose(result.coefficients["std_error"], errors, rtol=1e-6)
    assert np.max(np.abs(found / certified - 1)) <= 10 ** -NIST_DIGITS[name]
    assert result.df_resid == case["df_resid"]
    assert result.r_squared == pytest.approx(float(case["r_squared"]), rel=1e-4)


def test_predictions_on_filip_keep_their_standard_errors(reference):
    """The leverages of an orthogonal polynomial fit give the same standard errors."""
    case = json.loads((reference / "nist/certified.json").read_text())["Filip"]
    rows = pd.read_csv(reference / "nist" / case["file"])
    result = rf.fit(case["formula"], rows)
    basis = np.polynomial.legendre.legvander((rows.x - rows.x.mean()) / 3, 10)
    expected = result.sigma * np.linalg.norm(np.linalg.qr(basis)[0], axis=1)
    np.testing.assert_allclose(result.predict(rows)["std_error"], expected, rtol=1e-5)


def test_phosphorus():
    result = rf.fit("Y ~ X1 + X2", rf.example("phosphorus"))
    printed(result.parameters["estimate"], "56.2510 1.78977 0.086649")
    printed(result.models["rss"], "12389.611 6432.589 10832.903 6413.943")
    printed(
        result.tests.loc[["overall", "X2", "X1", "X1 alone"], "statistic"],
        "6.9875 0.04361 10.334 14.817",
    )
    printed(result.effects["contribution"], "21.378 3.649")
    printed(result.vif, "1.271 1.271")
    assert result.chosen.formula == "Y ~ X1"
    printed(result.chosen.coefficients["estimate"], "59.2590 1.84344")
    assert "soil 17" in str(result)


@pytest.mark.parametrize("name", ["phosphorus", "whiteside", "penguins"])
def test_examples_are_the_published_data(book, name):
    pd.testing.assert_frame_equal(rf.example(name), book(name))


def test_gulls(book):
    result = rf.fit("weight ~ C(month) + C(month):hab_c", book("gulls"))
    printed(
        result.quantities[["n1", "n2", "Sxx1", "Sxx2", "Sxy1", "Sxy2", "Syy1", "Syy2"]],
        "14 10 333.5 78.9 5100 2404 120642.9 105340.0",
    )
    printed(result.contrast([0, 1, 0, -1])[["ci_low", "ci_high"]], "-31.1410541 0.7878656")
    printed(
        result.parallel.gaps()[["estimate", "ci_low", "ci_high"]], "-65.79673 -122.13260 -9.46086"
    )
    assert result.chosen.kind == "parallel lines"


def test_soap_whiteside_and_cats(book):
    # Published as 22.646, cut short. R: anova(lm(scrap ~ speed), lm(scrap ~ line * speed))
    printed(
        rf.fit("scrap ~ line * speed", book("soap")).tests.loc[["lines", "slopes"], "statistic"],
        "22.6465343 1.8802",
    )
    whiteside = rf.fit("Gas ~ Insul / Temp", book("whiteside"))
    printed(whiteside.models["rss"][:2], "5.4252 6.7704")
    printed(whiteside.tests.loc["slopes", ["statistic", "p_value"]], "12.893 0.0007307")
    printed(rf.fit("Hwt ~ Bwt * Sex", book("cats")).tests.loc["slopes", "p_value"], "0.0472246")


def test_cholesterol_and_penguins(book):
    result = rf.fit("Cholesterol ~ Location * Age", book("cholesterol"))
    printed(result.tests.loc["slopes", "p_value"], "0.5425")
    printed(result.parallel.means()["estimate"], "195.5 224.2")
    penguins = rf.fit(
        "body_mass_g ~ flipper_length_mm + species * bill_length_mm", book("penguins")
    )
    assert (penguins.kind, penguins.n) == ("different lines", 342)
    printed(penguins.coefficients["estimate"][3:], "27.263 72.692 -41.035 -1.163")


def test_johnson_neyman(book):
    result = rf.fit("justify ~ C(frame) * skeptic", book("jn_disaster"))
    printed(result.tests.loc["slopes", "statistic"], "13.25")
    printed(result.regions()[["low", "high"]], "1.17 3.93")
    assert result.regions()["differ"].item() == "outside"


@pytest.mark.parametrize(
    ("batches", "model", "months", "test", "statistic"),
    [
        ("b2 b5 b7", "single line", "26.0", None, None),
        ("b3 b4 b5", "parallel lines", "23.4", "intercepts", "21.738"),
        ("b4 b5 b8", "different lines", "15.6", "slopes", "1.955"),
    ],
)
@pytest.mark.parametrize("formula", ["Potency ~ Batch * Month", "Potency ~ Batch + Month"])
def test_shelf_lives(book, formula, batches, model, months, test, statistic):
    rows = book("stability_potency").query(f"Batch in {batches.split()}")
    life = rf.fit(formula, rows).shelf_life(lower=95)
    assert set(life["model"]) == {model}
    printed(life["estimate"].min(), months)
    if test:
        printed(rf.fit(formula, rows, error="largest").tests.loc[test, "statistic"], statistic)


def test_two_sided_and_jmp_shelf_lives(book):
    moisture = rf.fit("Moisture ~ Batch * Month", book("stability_moisture")).shelf_life(
        lower=1.5, upper=3.5
    )
    printed(moisture["estimate"].min(), "45.35")
    assert set(moisture["limit"]) == {"upper"}
    printed(
        rf.fit("Conc ~ Batch * Month", book("stability_jmp"))
        .shelf_life(lower=95)["estimate"]
        .min(),
        "23.47505",
    )


def test_assays(book):
    limits = ["estimate", "ci_low", "ci_high"]
    rows = book("pheur_corticotrophin")
    all_three = rf.fit("response ~ prep * np.log(rel_dose)", rows, error="pure")
    printed(all_three.tests.loc["slopes", "statistic"], "5.367")
    with refused("parallel lines"):
        all_three.potency("S")
    two = rf.fit("response ~ prep + log(rel_dose)", rows[rows.prep != "U"], error="pure")
    printed(two.potency("S")[limits], "1.11181 0.824973 1.51357")
    blocks = rf.fit(
        "response ~ C(block) + prep + log10(rel_dose)",
        book("pheur_turbidimetric"),
        error="pure",
        group="prep",
    )
    printed(blocks.potency("S")[limits] * 17902.4, "19228.5 18423.4 20075.2")
    vaccine = (
        20
        * rf.fit(
            "log(response) ~ prep + log2(rel_dose)", book("pheur_hepatitis_b"), error="pure"
        ).potency("S")[limits]
    )
    printed(vaccine.loc["T"], "43.4196 40.5448 46.5397")
    printed(vaccine["estimate"][1:], "35.1630 39.4017")
