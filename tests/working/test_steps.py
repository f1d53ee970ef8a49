"""The working of every kind of model agrees with its fit, and with a calculator."""

import re
from math import sqrt

import numpy as np
import pandas as pd
import pytest
from helpers import close, refused, simulated
from hypothesis import given, settings
from hypothesis import strategies as st

import regformula as rf
from regformula import limits
from regformula.working.typeset import symbol

seeds = st.integers(0, 10**6)
FORMULAS = ["y ~ x", "y ~ g * x", "y ~ g + x", "y ~ x + z", "y ~ g", "y ~ 0 + g", "y ~ x * z"]
FORMULAS += ["y ~ g * b", "y ~ b + g * x", "y ~ 0 + x", "y ~ x + offset(z)", "y ~ g * poly(x, 3)"]
OPTIONS = st.sampled_from([{}, {"weights": "w"}, {"cov": "HC1"}])


@pytest.mark.parametrize("formula", FORMULAS)
@settings(max_examples=4)
@given(seeds, OPTIONS)
def test_the_working_agrees_with_the_fit(formula, seed, options):
    frame = simulated(seed, least=9)
    result = rf.fit(formula, frame, **options)
    found, working = result.quantities, result._working
    close(found[["R2", "R2_adj"]], [result.r_squared, result.adj_r_squared])
    close(found["SST"] - found["SSR"], result.rss)
    for name, (_, row) in zip(working.parameters, result.parameters.iterrows(), strict=True):
        close(found[[name, *working.tested[name].parts]], row.drop("df"), 1e-6)
    weights = np.random.default_rng(seed).integers(1, 4, len(result.parameters))
    contrast, mean = result.contrast(weights).iloc[0], result.predict(frame[:1]).iloc[0]
    answers = contrast[["estimate", "std_error", "p_value", "ci_low"]].to_dict()
    answers |= {"yhat": mean["estimate"], "mean_high": mean["ci_high"]}
    if "cov" not in options:
        answers["pred_low"] = result.predict(frame[:1], "prediction")["ci_low"].item()
    checked = result.check(answers, contrast=weights, at=frame[:1])
    close(checked["exact"], checked["given"], 1e-6)


@pytest.mark.parametrize("formula", FORMULAS)
def test_the_matrices_give_the_parameters(formula):
    frame = simulated(1, least=9)
    result = rf.fit(formula, frame, weights="w")
    x, y, xx, inverse, xy = result.matrices.values()
    assert list(x) == list(xx.index) == list(result.parameters.index)
    close((x.T * frame["w"]) @ x, xx, atol=1e-9)
    close((x.T * frame["w"]) @ y, xy, atol=1e-9)
    close(inverse @ xy, result.parameters["estimate"], 1e-6)


@pytest.mark.parametrize("formula", FORMULAS[:7])
@settings(max_examples=5)
@given(seeds, st.sampled_from([1, 1e-2, 1e-4]))
def test_each_line_comes_to_its_result_on_a_calculator(formula, seed, noise):
    frame = simulated(seed, groups=2)
    fitted = rf.fit(formula, frame).fitted
    result = rf.fit(formula, frame.assign(y=fitted + noise * (frame["y"] - fitted)))
    text = re.sub(r"\n\s+= ", " = ", f"{result.steps()}\n{result.steps(at=frame[:1])}")
    lines = re.findall(r"= ((?:sqrt|[-+×/²()\d.e ])+) = ([-+\d.e]+)$", text, re.MULTILINE)
    assert len(lines) > 15
    for numbers, printed in lines:
        found = eval(numbers.replace("×", "*").replace("²", "**2"), {"sqrt": sqrt})
        assert found == pytest.approx(float(printed), rel=2e-5, abs=0)


@pytest.mark.parametrize("formula", FORMULAS)
def test_each_symbol_reads_as_a_name_that_check_takes(formula):
    result = rf.fit(formula, simulated(2, groups=2, least=9))
    graph = result._working.graph
    read = {
        re.sub(r"\\mathrm|\\hat(?={\\)", "", symbol(name).tex): name for name in graph.quantities
    }
    read = {re.sub(r"\\(bar|hat){(.)}", r"\2\1", tex): name for tex, name in read.items()}
    found = result.check({tex: graph[name] for tex, name in read.items()})
    assert len(found) == len(graph.quantities) and set(found["verdict"]) == {"right"}


def test_the_notation_of_the_course():
    line = " ".join(str(rf.fit("Gas ~ Temp", rf.example("whiteside")).steps()).split())
    assert "X = [ 1 -0.8 ]" in line and "X = [ 1 -5.675 ]" in line
    assert "RSS = Y'Y - Y'Xβ =" in line and "intercept_se =" in line and "theta" not in line
    assert "b'(X'X)⁻¹ = [ 0 0.00" in " ".join(
        str(rf.fit("Gas ~ Insul * Temp", rf.example("whiteside")).steps()).split()
    )


def test_many_groups_keep_their_tests_and_refuse_their_matrices():
    random, count = np.random.default_rng(0), limits.WORKED_PARAMETERS // 2 + 1
    frame = pd.DataFrame(random.normal(size=(3 * count, 2)), columns=["x", "y"])
    result = rf.fit("y ~ C(g) * x", frame.assign(g=np.arange(3 * count) // 3))
    found = result.quantities
    close(found[["F_slopes", "F_intercepts"]], result.tests["statistic"][:2])
    close(found[["RSS", "RSS_parallel", "RSS_single"]], result.models["rss"])
    assert "at most 200 groups" in str(result.steps())
    with refused("limited to 2,000 parameters"):
        _ = result.matrices
