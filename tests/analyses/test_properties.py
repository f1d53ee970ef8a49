"""What must hold on any data."""

import pickle
from contextlib import suppress

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.formula.api as smf
from helpers import close, same_numbers, simulated
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.anova import anova_lm

import regformula as rf

seeds = st.integers(0, 10**6)
frames = st.builds(simulated, seeds, st.integers(2, 5))
SPELLINGS = {
    "different lines": [
        "y ~ C(g) + C(g):x_c",
        "y ~ C(g) * x",
        "y ~ x * g",
        "y ~ g / x",
        "y ~ 0 + C(g) + C(g):x",
        "y ~ C(g, Sum) * center(x)",
        "y ~ factor(g) + x + x:g",
        "y ~ (g + x)^2",
    ],
    "parallel lines": ["y ~ C(g) + x_c", "y ~ x + g", "y ~ 0 + C(g) + x", "y ~ g * x - g:x"],
}
PATSY_FORMULAS = [
    "y ~ C(g) * x",
    "y ~ g / x",
    "y ~ 0 + g + g:x",
    "y ~ C(g, Sum) * center(x)",
    "y ~ x",
    "y ~ 1",
    "y ~ C(g, Helmert) + x",
    "y ~ C(g, Poly) * x",
    "y ~ 0 + C(g, Diff) + x",
    "y ~ x + z",
    "y ~ 0 + x",
    "y ~ b + z + g * x",
    "y ~ 0 + b + g * x",
    "y ~ 0 + g * x + b + b:z",
    "y ~ x + C(g):x",
    "y ~ g * b",
    "y ~ x * z",
    "y ~ g:b + x",
    "y ~ C(g, Treatment('g01')) * standardize(x)",
    "y ~ 0 + g",
    "y ~ 0 + g:b + x",
    "y ~ 0 + C(b, Sum) + g + x + z",
    "np.exp(y / 9) ~ np.log(w) + z + x",
    "y ~ b * bs(x, df=3)",
    "y ~ I(x > 10) * z",
]


@given(frames, st.sampled_from(list(SPELLINGS)))
@settings(max_examples=12)
def test_all_spellings_agree(frame, kind):
    first, *others = (rf.fit(formula, frame) for formula in SPELLINGS[kind])
    for other in others:
        assert other.kind == first.kind == kind
        for table in (
            lambda r: r.tests,
            lambda r: r.parameters,
            lambda r: r.gaps(),
            lambda r: r.means(),
            lambda r: r.single.parameters,
        ):
            pd.testing.assert_frame_equal(table(other), table(first))


@pytest.mark.parametrize("formula", PATSY_FORMULAS)
@given(seeds, st.booleans(), st.sampled_from([None, "HC1", "HC3"]))
@settings(max_examples=5)
def test_results_equal_plain_statsmodels(formula, seed, weighted, cov):
    frame = simulated(seed, least=9)
    result = rf.fit(formula, frame, weights="w" if weighted else None, cov=cov)
    plain = smf.wls(formula, frame, weights=frame.w if weighted else 1.0).fit(
        cov_type=cov or "nonrobust", use_t=True
    )
    found = result.coefficients
    assert list(found.index) == list(plain.params.index)
    close(
        found[["estimate", "std_error", "p_value"]].T,
        [plain.params, plain.bse, plain.pvalues],
        1e-6,
        1e-9,
    )
    close(found[["ci_low", "ci_high"]], plain.conf_int(), 1e-6, 1e-9)
    close(
        [result.rss, result.df_resid, result.r_squared], [plain.ssr, plain.df_resid, plain.rsquared]
    )
    close(
        result.predict(frame[:4])[["ci_low", "ci_high"]],
        plain.get_prediction(frame[:4]).conf_int(),
        1e-6,
    )
    exported = result.to_statsmodels()
    assert list(exported.params.index) == list(plain.params.index)
    close([exported.params, exported.bse], [plain.params, plain.bse], 1e-6, 1e-9)


@given(
    frames,
    st.sampled_from(
        ["y ~ g * x", "y ~ z + g * x", "y ~ x + z", "y ~ x + z + w", "y ~ g + b + x * z"]
    ),
)
def test_each_test_equals_anova_of_its_two_models(frame, formula):
    result = rf.fit(formula, frame)
    fits = {label: smf.ols(text, frame).fit() for label, text in result.models["formula"].items()}
    for _, test in result.tests.iterrows():
        plain = anova_lm(fits[test["reduced"]], fits[test["full"]]).iloc[1]
        close(test[["df", "statistic", "p_value"]], plain[["df_diff", "F", "Pr(>F)"]], 1e-6, 1e-9)


@given(
    frames,
    st.sampled_from(["y ~ g * x", "y ~ g + x_c", "y ~ x + z", "y ~ x + z + w"]),
    st.lists(st.sampled_from([0, -3e4, 1.7e9, 1e12]), min_size=2, max_size=2),
    st.lists(st.sampled_from([1, -(2.0**-70), 2.0**60]), min_size=2, max_size=2),
)
def test_order_names_origin_and_unit_change_no_test(frame, formula, origins, units):
    frame[["x", "y"]] = (frame[["x", "y"]] * 64).round()  # so that moving the origin is exact
    moved = frame.sample(frac=1, random_state=1)
    moved["g"] = moved["g"].map(lambda name: 99 - int(name[1:])).astype("category")
    moved[["x", "y"]] = (moved[["x", "y"]] + origins) * units
    columns = ["df", "df_resid", "statistic", "p_value"]
    same_numbers(rf.fit(formula, moved).tests[columns], rf.fit(formula, frame).tests[columns], 1e-7)


@pytest.mark.parametrize("noise", [1e-6, 1e-9, 1e-11])
def test_a_nearly_perfect_fit_keeps_its_digits(noise):
    frame = simulated(3, groups=2)
    small = frame.assign(y=5 + 2 * frame.x + noise * frame.z)
    expected = rf.fit("z ~ g * x", frame)
    found = rf.fit("y ~ g * x", small)
    close(found.tests["statistic"], expected.tests["statistic"], 3e-14 / noise)
    close(found.quantities["F_slopes"], found.tests.loc["slopes", "statistic"], 3e-14 / noise)


@pytest.mark.parametrize("rows", [12, 1000, 200_000])
def test_exact_relations_are_found_at_any_size(rows):
    random = np.random.default_rng(rows)
    frame = pd.DataFrame(
        {"x": random.normal(1e3, 1, rows), "z": random.normal(size=rows), "g": np.arange(rows) % 2}
    )
    frame["y"] = 0.1 + frame.x / 3
    assert rf.fit("y ~ C(g) * x", frame).rss == 0
    with pytest.raises(rf.RegformulaError, match="determine each other"):
        rf.fit("z ~ x + y", frame)
    with pytest.raises(rf.RegformulaError, match="Group 1 has only one distinct"):
        rf.fit("z ~ C(g) * x", frame.assign(x=np.where(frame.g, 0.1, frame.z - 7)))


ATOMS = [
    "x",
    "z",
    "g",
    "b",
    "C(k)",
    "k",
    "log(w)",
    "I(x**2)",
    "center(z)",
    "t",
    "C(g, Sum)",
    "I(2 * x)",
]
terms = st.lists(st.sampled_from(ATOMS), min_size=1, max_size=2, unique=True).flatmap(
    lambda atoms: st.sampled_from([":".join(atoms), "*".join(atoms)])
)


@given(
    seeds, st.lists(terms, min_size=1, max_size=3), st.booleans(), st.sampled_from([0, 0.1, 0.4])
)
@settings(max_examples=250)
def test_generated_formulas_are_right_or_refused(seed, chosen, intercept, missing):
    random = np.random.default_rng(seed)
    frame = simulated(seed, least=1, most=14)
    frame["k"], frame["t"] = random.integers(0, 3, len(frame)), random.random(len(frame)) < 0.4
    frame.index = random.integers(0, 9, len(frame))
    frame["x"] = (
        frame["x"].round(int(random.integers(0, 2))).mask(random.random(len(frame)) < missing)
    )
    formula = f"y ~ {'' if intercept else '0 + '}{' + '.join(chosen)}"
    kept = frame.dropna() if "x" in formula else frame
    try:
        result = rf.fit(formula, frame)
    except rf.RegformulaError:
        if len(kept) and all(kept[name].nunique() > 1 for name in "gbkt"):
            x = patsy.dmatrices(
                formula, kept.reset_index(), eval_env=patsy.EvalEnvironment([{"log": np.log}])
            )[1]
            assert np.linalg.matrix_rank(x) < min(x.shape[1], len(x)) or len(x) <= x.shape[1]
        return
    y, x = patsy.dmatrices(
        formula, kept.reset_index(), eval_env=patsy.EvalEnvironment([{"log": np.log}])
    )
    solution, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-11)
    assert (result.n, result.df_resid) == (len(kept), len(kept) - rank)
    close(result.diagnostics()["fitted"], (x @ solution).ravel(), 1e-6, 1e-7)
    if rank == x.shape[1]:
        close(np.sort(result.coefficients["estimate"]), np.sort(solution.ravel()), 1e-5, 1e-7)
    assert (
        str(result.steps())
        and str(result.chosen)
        and str(pickle.loads(pickle.dumps(result))) == str(result)
    )


PIECES = [
    *"xyzg~+-*/:^()[],.`'\"=<>&|!%01 2",
    "C(",
    "I(",
    "log(",
    "poly(",
    "Q(",
    "x_c",
    "1e999",
    "é",
    "**",
    "bs(",
    "Sum",
    "\n",
]


@given(
    st.lists(st.sampled_from(PIECES), max_size=9),
    st.sampled_from(["", "y ~ ", "y ~ I(", "y ~ x + C(g, "]),
)
@settings(max_examples=1200)
def test_any_text_gives_a_result_or_a_regformula_error(pieces, start):
    with suppress(rf.RegformulaError):
        assert rf.fit(start + "".join(pieces) + ")" * start.count("("), simulated(0)).n > 0


def test_default_tests_and_intervals_hold_their_level():
    """With one true line, 600 samples should err 30 times; 14 to 48 is 3 SD either way."""
    frame, random = simulated(5, groups=4, least=3, most=6), np.random.default_rng(2024)
    errors = []
    for _ in range(600):
        result = rf.fit(
            "y ~ g * x", frame.assign(y=2 + 3 * frame.x + random.normal(size=len(frame)))
        )
        intervals = [result.slope_differences(), result.parallel.gaps()]
        x = result.crossing(2 + 3 * 11 + random.normal()).iloc[0]
        errors.append(
            [
                *(result.tests["p_value"] < 0.05),
                *(((table["ci_low"] > 0) | (table["ci_high"] < 0)).any() for table in intervals),
                not x["ci_low"] < 11 < x["ci_high"],
                result.regions(simultaneous=True)["differ"].iloc[0] != "nowhere",
            ]
        )
    assert all(14 <= count <= 48 for count in np.sum(errors, axis=0))


@given(st.integers(0, 10**6), st.sampled_from([{}, {"weights": "w"}, {"cov": "HC3"}]))
def test_elimination_drops_the_weakest_term_each_time(seed, options):
    frame, terms = simulated(seed), ["g", "b", "x", "z", "log(w)"]
    chosen = rf.fit(f"y ~ {' + '.join(terms)}", frame, alpha=0.001, **options).chosen
    while terms:
        formulas = {t: " + ".join(["y ~ 1", *(u for u in terms if u != t)]) for t in [*terms, None]}
        p = {
            t: rf.compare(formulas[t], formulas[None], data=frame, **options)
            .tests["p_value"]
            .item()
            for t in terms
        }
        if max(p.values()) <= 0.001:
            break
        terms.remove(max(p, key=p.get))
    assert chosen.formula == f"y ~ {' + '.join(terms) or 1}"


@pytest.mark.parametrize("formula", ["y ~ C(k)", "y ~ 0 + C(k):x", "y ~ C(k) + z + g * x"])
@pytest.mark.parametrize("weights", [None, "w"])
def test_diagnostics_of_wide_designs_equal_statsmodels(formula, weights):
    frame = simulated(3, least=300, most=400).assign(k=lambda d: d.index % 30, y=lambda d: d.y + 50)
    result = rf.fit(formula, frame, weights=weights)
    plain = smf.wls(formula, frame, weights=frame.w if weights else 1.0).fit()
    rows = result.diagnostics()
    close(rows["residual"], plain.resid)
    close(rows["leverage"], (np.linalg.qr(plain.model.wexog)[0] ** 2).sum(axis=1))
