"""Verdicts that a teacher can defend."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import refused
from whole_sheets import CREDITED, simulated_sheets

import regformula as rf
from regformula.cli import main

GAS = rf.fit("Gas ~ C(Insul) * Temp", rf.example("whiteside"))
LINE = rf.fit("y ~ x", {"x": [0, 2, 4, 6, 8, 10, 12], "y": [2.1, 5, 9, 12.6, 17.3, 21, 24.7]})


def test_a_one_digit_guess_earns_nothing():
    assert set(GAS.check(slope_diff_low="0.1", slope_diff_high="0.2").verdict) == {"imprecise"}
    assert set(GAS.check(slope_diff_low="0.05", slope_diff_high="0.18").verdict) == {"right"}
    assert LINE.check(df=5).verdict["df"] == "right"


def test_a_step_is_judged_against_the_students_own_values():
    assert LINE.check(RSS="0.9368", df=5, s2="0.1561").verdict["s2"] == "wrong"


def test_the_groups_are_reversed_on_the_whole_sheet_or_not_at_all():
    assert GAS.check(n1=30, Sxx1="198.5", Sxy1="-55.18", beta1="-0.393").verdict["beta1"] == "wrong"
    assert set(GAS.check(n1=26, Sxx1="206.3", Sxy1="-81.14", beta1="-0.393").verdict) <= CREDITED


@pytest.mark.parametrize(
    "answer", [{"t_crit": "2.009"}, {"t_crit": "2.000"}, {"F_slopes_crit": "4.00"}]
)
def test_the_nearest_row_of_a_printed_table_is_credited(answer):
    assert set(GAS.check(**answer).verdict) <= CREDITED


def test_no_slip_is_invented():
    assert "decimal point" not in GAS.check(df=1).explanation["df"]


def test_a_textbooks_names_and_a_students_typing():
    answers = {"b0": "1.518", "b1": "216.2/112", "SSE": "≈0.937", "mse": "0.1874", "R2": "0.9978"}
    assert set(LINE.check(**answers).verdict) <= CREDITED
    assert GAS.check(Sx1x1="198.5").verdict.iloc[0] == "right"


PLANE = rf.fit("Y ~ X1 + X2", rf.example("phosphorus"))
CUBIC = rf.fit("Y ~ X1 + X2 + I(X1^2)", rf.example("phosphorus"))


def verdicts(result, answers=None, /, **named):
    return result.check(answers, **named)["verdict"].tolist()


def test_a_simulated_class_with_whole_sheets():
    counts = simulated_sheets(range(200))
    assert counts["valid, lost a mark"] <= 0.01 * counts["valid"]
    assert counts["slip, credited"] <= 0.01 * counts["slip"]
    assert counts["slip, penalised twice"] <= 0.01 * counts["slip"]
    assert counts["slip"] > 180


def test_a_sheet_of_guesses_earns_nothing():
    guesses = {"beta1": -0.3, "beta2": -0.4, "slope_diff": 0.1, "RSS": 5, "s2": 0.1, "F_slopes": 10}
    for sheet in (guesses, {name: str(value) for name, value in guesses.items()}):
        assert set(verdicts(GAS, sheet)) == {"imprecise"}


def test_precision_is_read_from_the_sheet_unless_it_is_given():
    assert verdicts(PLANE, beta0="56.4") == ["rounding"]
    assert verdicts(PLANE, beta0="56.400") == ["wrong"] == verdicts(PLANE, beta0="56.4", digits=5)
    assert verdicts(GAS, beta1=-0.28, beta2=-0.3932, RSS=5.425) == ["wrong", "right", "right"]
    assert verdicts(GAS, beta1="-0.28", beta2="-0.3932", RSS="5.425") == ["right"] * 3
    assert verdicts(PLANE, D="4350000", beta1="1.79") == ["right", "right"]


def test_a_student_may_keep_to_decimals():
    sheet = {"beta1": "-0.2779", "RSS": "5.4252", "s2": "0.1043", "slope_diff_se": "0.0321"}
    sheet |= {"F_slopes": "12.8926", "RSS_parallel": "6.7704", "SST": "75.0143"}
    assert set(verdicts(GAS, sheet)) <= CREDITED


def test_floats_may_be_rounded_to_decimals():
    sheet = GAS.quantities[["beta1", "RSS", "s2", "slope_diff_factor"]].round(4).to_dict()
    assert verdicts(GAS, sheet) == ["right"] * 4
    assert verdicts(PLANE, XtX_inv=PLANE.matrices["XtX_inv"].round(4)) == ["right"]


def test_sums_may_be_worked_from_rounded_means():
    # 4321.02 - 18 × 11.94², where the mean is 11.944
    assert verdicts(PLANE, x1bar="11.94", S11="1754.9") == ["right", "rounding"]
    assert verdicts(PLANE, x1bar="11.94", S11="1751.1") == ["right", "wrong"]


def test_one_slip_costs_one_mark_and_two_cost_two():
    assert verdicts(PLANE, beta1="1.843", beta2="0.7023") == ["wrong", "follows"]
    assert verdicts(PLANE, se1="0.6695", se2="0.4990") == ["wrong", "follows"]  # one wrong s
    assert verdicts(PLANE, se1="0.6695", se2="0.4700") == ["wrong", "wrong"]


@pytest.mark.parametrize(
    ("written", "verdict"),
    [("0.01", "right"), ("<0.01", "right"), ("p < 0.05", "imprecise"), ("<0.001", "wrong")],
)
def test_p_values(written, verdict):
    assert verdicts(PLANE, p=written) == [verdict]


def test_z_is_a_row_of_the_table_only_for_large_samples():
    large = rf.fit("body_mass_g ~ flipper_length_mm", rf.example("penguins"))
    assert verdicts(large, t_crit="1.96") == ["rounding"]
    assert verdicts(GAS, t_crit="1.96") == ["wrong"] == verdicts(LINE, t_crit="2.447")


@pytest.mark.parametrize(
    ("result", "names"),
    [
        (LINE, {"β̂₁": "beta", "a": "intercept", "SE(b0)": "intercept_se", "t": "beta_t"}),
        (LINE, {"R²": "R2", "x̄": "xbar", "SSxy": "Sxy", "TSS": "SST", "t_1": "beta_t"}),
        (PLANE, {"Sx1x2": "S12", "sx2y": "S2y", "s_b2": "se2", "adj R2": "R2_adj", "S21": "S12"}),
        (GAS, {"Sx2y2": "Sxy2", "x2bar": "xbar2", "SSE1": "RSS1", "se(β2)": "beta2_se"}),
        (GAS.parallel, {"SSE": "RSS_parallel", "MSE": "s2_parallel", "dfE": "df_parallel"}),
        (GAS.single, {"b1": "beta_single", "b0": "intercept_single", "SSE": "RSS_single"}),
        (CUBIC, {"Intercept": "beta0", "X2": "beta2", "se(X2)": "se2", "B3": "beta3"}),
    ],
)
def test_a_textbooks_names(result, names):
    for written, name in names.items():
        assert result.check({written: 1.234}).loc[written, "exact"] == result.quantities[name]


@pytest.mark.parametrize("written", ["β1 = 1.79", "≈1.79", "179/100", "179%", "1.79×10⁰", " +1,79"])
def test_typing(written):
    assert verdicts(PLANE, beta1=written) == ["right"]


@pytest.mark.parametrize("written", ["1/0", "1/2/3", "", "1e999", None, [1.79], "about 2"])
def test_what_is_not_a_number(written):
    with refused("not a number"):
        PLANE.check(beta1=written)


def test_ssr_is_the_regression_sum():
    assert "residual sum of squares; SSR means" in PLANE.check(SSR="6414")["explanation"].item()


def test_a_wrong_entry_of_a_matrix_is_named_and_carried_on():
    xx, xy = np.array([[7, 42], [42, 346]]), [91.7, 766.4]
    inverse = np.linalg.inv(xx).round(6)
    found = LINE.check(XtX=xx, XtX_inv=inverse, XtY=xy, b1=f"{inverse[1] @ xy:.4f}")
    assert found["verdict"].tolist() == ["wrong", "follows", "right", "follows"]
    assert "row 2, column 2 (beta, beta) should be 364, not 346" in found["explanation"]["XtX"]
    assert verdicts(LINE, XtX="7 0; 0 112") == ["right"] == verdicts(LINE, {"X'X": "7 42; 42 364"})
    assert "should be 2 by 2" in LINE.check(XtX=np.eye(3))["explanation"].item()


def test_the_matrix_form_does_not_excuse_just_any_answer():
    for name in ("RSS", "beta1", "beta2", "SST"):
        assert verdicts(CUBIC, {name: f"{1.25 * CUBIC.quantities[name]:.4g}"}) == ["wrong"]


def test_a_fitted_value_is_for_its_own_group_in_either_order():
    at = {"Insul": "After", "Temp": 5}
    assert verdicts(GAS, at=at, beta1="-0.3932", yhat="3.334") == ["reversed", "right"]
    assert verdicts(GAS, at=at, yhat="4.888") == ["wrong"]


def test_marks_hold_what_was_written_and_the_common_slips(tmp_path):
    path = tmp_path / "form.csv"
    path.write_text(
        "Timestamp,id,b1,F_crit,mood\n9:00,s1,1.843,6.36,ok\n"
        "9:05,s2,β1 = 1.790,6.36,\n9:09,s3,2,,\n",
        encoding="utf-8",
    )
    marks = PLANE.mark(path, student="id")
    assert marks.equals(PLANE.mark(path))
    assert marks["b1"].to_dict() == {"s1": "wrong", "s2": "right", "s3": "imprecise"}
    assert marks["b1 (given)"].tolist() == ["1.843", "β1 = 1.790", "2"]
    assert marks.slips.iloc[0].tolist()[::2] == ["F_crit", 2]
    assert all(part in str(marks) for part in ("'mood' was not marked", "Common slips", "1% point"))
    with refused("no column 'name'"):
        PLANE.mark(path, student="name")


def test_a_students_text_stays_text():
    page = PLANE.mark({"id": ["<b>s1"], "b1": ["<script>"], "<i>": ["x"]})._repr_html_()
    assert not any(tag in page for tag in ("<b>", "<script>", "<i>"))


def test_a_class_predictions_on_the_command_line(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("group,id,yhat\nA,s1,4.035\nA,s2,5.486\n")
    arguments = ["Gas ~ Temp", "--example", "whiteside", "--at", "5", "--json"]
    output = CliRunner().invoke(main, [*arguments, "--check", str(path), "--student", "id"]).stdout
    found = json.loads(output)
    assert [found["marks"][student]["yhat"] for student in ("s1", "s2")] == ["right", "wrong"]
    assert found["slips"]["0"]["students"] == 1
