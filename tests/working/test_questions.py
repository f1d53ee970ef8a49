"""Twenty questions of a first course, each answered in at most three lines.

The expected values are from R 4.2, by the command beside each. There, `d` is STUDY, and `o`, `l`
and `p` are rows built to have the sums of YIELDS, COMPOSTS and PRINTED.
"""

import pytest
from helpers import close

import regformula as rf

STUDY = {
    "x": [1, 2, 3, 4, 5, 6, 7, 8],
    "z": [3, 1, 4, 1, 5, 9, 2, 6],
    "u": [0, 1, 0, 1, 1, 0, 0, 1],
    "y": [52, 55, 61, 60, 68, 71, 73, 80],
}
TOTALS = {"n": 8, "Σx": 36, "Σy": 520, "Σx²": 204, "Σxy": 2502, "Σy²": 34444}
PRODUCTS = {
    "XtX": [[8, 36, 31, 4], [36, 204, 162, 19], [31, 162, 173, 13], [4, 19, 13, 4]],
    "XtY": [520, 2502, 2120, 263],
    "YtY": 34444,
}
INVERSE = [
    [0.65966754156, -0.08792650919, -0.03587051619],
    [-0.08792650919, 0.03083989501, -0.01312335958],
    [-0.03587051619, -0.01312335958, 0.02449693788],
]
PRINTED = {"n": 12, "xbar": 5, "ybar": 20, "sx": 2, "sy": 6, "r": 0.8}
YIELDS = {"g": list("abc"), "n": [5, 6, 4], "ybar": [10.2, 12.5, 9.1], "sy": [1.2, 1.5, 1.1]}
COMPOSTS = {
    "g": ["loam", "peat"],
    "n": [10, 12],
    "xbar": [5.2, 6.9],
    "ybar": [21.4, 20.3],
    "Sxx": [48.6, 61.3],
    "Sxy": [77.9, 84.2],
    "Syy": [149.7, 146.1],
}


def matches(found, *expected):
    close(found, expected, 1e-5)


def all_right(verdicts):
    assert set(verdicts["verdict"]) == {"right"}, verdicts


def test_fit_a_line_from_totals_and_give_both_standard_errors():  # summary(lm(y ~ x, d))
    found = rf.from_summary("y ~ x", TOTALS).quantities
    names = ["intercept", "intercept_se", "beta", "beta_se"]
    matches(found[names], 47.6428571, 1.39178836, 3.8571429, 0.27561516)


def test_fit_a_line_when_the_sum_of_squares_of_y_is_not_given():  # coef(lm(y ~ x, d))
    found = rf.from_summary("y ~ x", {name: TOTALS[name] for name in list(TOTALS)[:-1]})
    matches(found.coefficients["estimate"], 47.6428571, 3.8571429)


def test_give_an_interval_for_the_slope():  # confint(lm(y ~ x, d))
    matches(rf.fit("y ~ x", STUDY).quantities[["beta_low", "beta_high"]], 3.1827368, 4.5315489)


def test_draw_up_the_anova_table_of_a_line():  # anova(lm(y ~ x, d))
    found = rf.from_summary("y ~ x", TOTALS).quantities
    matches(found[["SSR", "RSS", "F", "p"]], 624.857, 19.1429, 195.851, 8.3007e-06)


def test_predict_with_both_intervals():  # predict(m, data.frame(x = 6.5), interval = "c"), and "p"
    answers = {"mean_low": "70.663", "mean_high": "74.765", "pred_low": "67.886"}
    all_right(rf.from_summary("y ~ x", TOTALS).check(answers, yhat="72.714", at=6.5))


def test_regress_from_means_sds_and_a_correlation():  # summary(lm(y ~ x, p))
    found = rf.from_summary("y ~ x", PRINTED).quantities
    matches(found[["intercept", "beta", "beta_t", "beta_p"]], 8, 2.4, 4.2163702, 0.00178184)


def test_fit_a_line_through_the_origin():  # summary(lm(y ~ 0 + x, d))
    all_right(rf.fit("y ~ 0 + x", STUDY).check(b1="12.265", se1="1.6222", t1="7.5607"))


def test_write_down_the_matrices():  # X <- model.matrix(~ x + z + u, d); crossprod(X)
    all_right(rf.fit("y ~ x + z + u", STUDY).check(XtX=PRODUCTS["XtX"], XtY=PRODUCTS["XtY"]))


def test_solve_the_normal_equations_of_three_predictors():  # m3 <- lm(y ~ x + z + u, d)
    found = rf.from_summary("y ~ x + z + u", PRODUCTS).quantities
    matches(found[["beta3", "se3", "t3", "p3"]], 0.28414345, 1.24623459, 0.22800157, 0.83082586)


def test_give_adjusted_r_squared_and_the_overall_test():  # summary(m3)
    found = rf.from_summary("y ~ x + z + u", PRODUCTS).quantities
    matches(found[["R2_adj", "RSS", "F"]], 0.97044994, 10.87442209, 77.62871719)


def test_whether_two_coefficients_are_equal():  # car::linearHypothesis(m3, "x = z")
    found = rf.from_summary("y ~ x + z + u", PRODUCTS)
    all_right(found.check(contrast="beta1 - beta2", estimate="3.1327", t="6.248", p_t="0.003345"))


def test_predict_from_matrices():  # predict(m3, data.frame(x = 4, z = 4, u = 1), interval = "p")
    found, at = rf.from_summary("y ~ x + z + u", PRODUCTS), {"x": 4, "z": 4, "u": 1}
    all_right(found.check(at=at, yhat="63.400", pred_low="58.177", pred_high="68.624"))


def test_use_a_given_inverse():  # summary(lm(y ~ x + z, d))
    given = {"n": 8, "XtX_inv": INVERSE, "XtY": [520, 2502, 2120], "RSS": 11.015748}
    found = rf.from_summary("y ~ x + z", given).quantities
    matches(found[["beta0", "se0", "beta2", "p2"]], 46.9895013, 1.20554813, 0.44619423, 0.11283599)


def test_analyse_a_one_way_layout_from_means_and_sds():  # anova(lm(y ~ g, o))
    all_right(rf.from_summary("y ~ g", YIELDS).check(SSB="30.689", MSW="1.72", F="8.9213"))


def test_compare_one_mean_with_the_average_of_two():  # emmeans::contrast, with c(-.5, 1, -.5)
    found = rf.from_summary("y ~ g", YIELDS)
    all_right(found.check(contrast=[0, 1, -0.5], estimate="2.85", se="0.693", ci_high="4.36"))


def test_compare_two_slopes_and_then_the_heights():  # confint(lm(y ~ g * x, l)), and of g + x
    found = rf.from_summary("y ~ g * x", COMPOSTS).quantities
    matches(found[["slope_diff_low", "gap_low", "gap_high"]], -0.47784147, 1.9519227, 5.263)


def test_analyse_a_factorial():  # anova(lm(breaks ~ wool * tension, warpbreaks))
    found = rf.fit("breaks ~ wool * tension", rf.example("warpbreaks"))
    all_right(found.check(F_wool="3.765", SS_tension="2034.3", F_term3="4.189", MSE="119.69"))


def test_complete_an_anova_table():  # pf(15, 2, 20, lower.tail = FALSE)
    found = rf.complete(n=23, k=2, SSR=120, SST=200)["value"]
    matches(found[["df", "RSS", "s", "F", "p", "R2_adj"]], 20, 80, 2, 15, 0.0001048576, 0.56)


def test_complete_a_row_of_coefficients():  # 2 * pt(-2.5, 18); 1.5 - qt(0.975, 18) * 0.6
    found = rf.complete(df=18, estimate=1.5, t=2.5)["value"]
    matches(found[["se", "p_t", "ci_low"]], 0.6, 0.0223080202, 0.2394467759)


def test_whether_two_further_predictors_are_needed():  # anova(lm(y ~ x, d), m3)
    found = rf.complete(RSS_reduced=19.1429, df_reduced=6, RSS=10.8744, df=4)["value"]
    assert found[["F_partial", "p_partial"]].tolist() == pytest.approx([1.52071, 0.3227], abs=5e-5)
