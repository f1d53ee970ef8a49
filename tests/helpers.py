import numpy as np
import pandas as pd
import pytest

import regformula as rf
from regformula.prepare.options import DataOptions, Options
from regformula.prepare.rows import from_rows


def close(actual, expected, rtol=1e-8, atol=1e-11):
    np.testing.assert_allclose(np.asarray(actual, float), np.asarray(expected, float), rtol, atol)


def same_numbers(actual, expected, rtol=1e-8, atol=1e-10):
    assert list(actual.index) == list(expected.index)
    close(actual.select_dtypes("number"), expected.select_dtypes("number"), rtol, atol)


def refused(match):
    return pytest.raises(rf.RegformulaError, match=match)


def simulated(seed, groups=3, least=5, most=15):
    """Unbalanced lines with a block, a covariate and weights."""
    random = np.random.default_rng(seed)
    codes = np.repeat(np.arange(groups), random.integers(least, most + 1, groups))
    n = len(codes)
    x = random.normal(10 + random.normal(0, 2, groups)[codes], 2)
    y = (
        random.normal(0, 2, groups)[codes]
        + random.normal(1, 0.2, groups)[codes] * x
        + random.normal(size=n)
    )
    columns = {"g": [f"g{code:02}" for code in codes], "x": x, "y": y, "z": random.normal(3, 1, n)}
    return pd.DataFrame(columns | {"w": random.uniform(0.5, 2, n), "b": np.resize(list("pqr"), n)})


def resolved(formula, frame, cov=None):
    """Give the problem and the model behind a fit."""
    problem, (model,) = from_rows([formula], frame, Options(cov=cov), DataOptions())
    return problem, model
