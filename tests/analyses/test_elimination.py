"""Models of many terms are eliminated and tabulated without refits, to the same answers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import close, refused, same_numbers

import regformula as rf
from regformula.analyses import analysis, elimination

XS = " + ".join(f"x{i}" for i in range(14))


def wide(seed, columns=14, rows=300):
    random = np.random.default_rng(seed)
    x = random.normal(3, 1, (rows, columns)) + random.normal(size=(rows, 1))
    frame = pd.DataFrame(x).add_prefix("x")
    for name, size in {"a": 2, "b": 3, "c": 3, "block": 26}.items():
        frame[name] = [f"{name}{i}" for i in random.integers(0, size, rows)]
    signal = frame.x1 + 0.15 * frame.x2 + 0.3 * (frame.a == "a1") * frame.x3
    return frame.assign(y=signal + random.normal(size=rows))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("error", ["pair", "largest"])
@pytest.mark.parametrize(
    "terms",
    [
        XS,
        f"0 + {XS}",
        f"block + {XS}",
        "(a + b + c + x1 + x3)^2",
        f"{XS} + I(x0^2) + a:I(x0^2) + a + poly(x13, 3) - x13",
    ],
)
def test_the_steps_are_those_of_refitting(terms, error, seed, monkeypatch):
    def steps():
        r = rf.fit(f"y ~ {terms}", wide(seed), error=error)
        return dict(r._analysis.eliminated[0]), r.chosen.formula

    with monkeypatch.context() as patch:
        patch.setattr(elimination.limits, "ELIMINATED_TERMS", 0)  # refitting is refused
        quick, formula = steps()
    monkeypatch.setattr(elimination, "_FEW_TERMS", 100)
    slow, expected = steps()
    assert (list(quick), formula) == (list(slow), expected)
    close(list(quick.values()), list(slow.values()))


@pytest.mark.parametrize("options", [{}, {"cov": "HC1"}])
def test_the_table_of_models_is_that_of_refitting(options, monkeypatch):
    formula = f"y ~ a * b + block + {XS}"
    quick = rf.fit(formula, wide(0), **options).models
    close(quick["rss"].iloc[-2], smf.ols(quick["formula"].iloc[-2], wide(0)).fit().ssr)
    monkeypatch.setattr(analysis, "_FEW_MODELS", 100)
    same_numbers(quick, rf.fit(formula, wide(0), **options).models)


def test_long_work_by_refitting_is_refused():
    frame = wide(0, columns=150)
    formula = "y ~ " + " + ".join(frame.columns[:150])
    with refused("limited to 50 terms"):
        _ = rf.fit(formula, frame, cov="HC1").chosen
    with refused("150 more fits of 150 columns"):
        rf.fit(formula, frame.assign(y=frame.x0)).anova()
