"""The quick routes for large models give the answers of the plain ones."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import close, refused, same_numbers
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

import regformula as rf
from regformula.data.columns import cells_of
from regformula.engine import design


def blocked(rows=400, blocks=30, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(5, 2, (rows, 3)), columns=["x", "z", "y"])
    for name, size in {"b": blocks, "t": 3, "u": 2}.items():
        frame[name] = [f"{name}{i:02}" for i in random.integers(0, size, rows)]
    nest = frame.b.str[-1].map(lambda digit: "pq"[digit > "4"])
    return frame.assign(y=frame.y + frame.x, w=random.uniform(1, 2, rows), nest=nest)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"cov": "HC3"}, {"error": "largest"}])
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ b",
        "y ~ t * u + b",
        "y ~ 0 + b + t",
        "y ~ 0 + t + b",
        "y ~ x * u + C(b, Sum) + t * z",
        "y ~ nest + b + t",
        "y ~ b + poly(x, 2) + offset(z)",
    ],
)
def test_an_absorbed_factor_changes_no_table(formula, options, monkeypatch):
    def tables(absorbed):
        r = rf.fit(formula, blocked(), **options)
        assert (r._analysis.fit.design.group is not None) == absorbed
        kinds = [1] * ("cov" not in options) + [2] + [3] * ("nest" not in formula)
        found = [r.tests, r.models, r.means(of="b"), r.predict(blocked(seed=1)), r.diagnostics()]
        coded = [] if "nest" in formula else [r.coefficients, r.vcov, r.chosen.coefficients]
        return [*found, *coded, *map(r.anova, kinds)]

    quick = tables(True)
    monkeypatch.setattr(design, "ABSORBED_LEVELS", 1000)
    for found, expected in zip(quick, tables(False), strict=True):
        same_numbers(found, expected)


def test_a_factor_may_have_more_levels_than_a_design_has_columns():
    frame = blocked(20_000, 3000)
    r = rf.fit("y ~ b + t + x + z", frame)
    columns = pd.get_dummies(frame[["t", "x", "z", "y"]], drop_first=True, dtype=float)
    within = columns - columns.groupby(frame.b).transform("mean")
    rss = np.linalg.lstsq(within.drop(columns="y"), within.y)[1]
    close(r.anova().loc["residual", ["df", "sum_sq"]], [20_000 - frame.b.nunique() - 4, *rss])
    assert "Type 2" in str(r).title()


@pytest.mark.parametrize("overlap", [0, 0.99, 1 - 1e-6])
@pytest.mark.parametrize("noise", [1, 1e-7])
def test_many_rows_keep_their_digits_whatever_the_conditioning(overlap, noise):
    random = np.random.default_rng(1)
    x, z, e = random.normal(size=(3, 150_000))
    frame = pd.DataFrame({"x": x, "z": overlap * x + (1 - overlap) * z})
    frame = frame.assign(y=frame.x + 2 * frame.z + noise * e, g=np.sort(random.choice(3, len(x))))
    frame[["u", "v"]] = random.normal(size=(len(x), 2))
    formula = "y ~ C(g) + x + z + u + v"
    # statsmodels gets y less its known part, so that its own answer loses no digits.
    rest = frame.y.to_numpy(np.longdouble) - frame.x.to_numpy() - 2 * frame.z.to_numpy()
    r, expected = rf.fit(formula, frame), smf.ols(formula, frame.assign(y=rest.astype(float))).fit()
    close(r.rss, expected.ssr, 1e-9, 0)
    close(r.coefficients["std_error"], expected.bse, 1e-8, 0)
    errors = r.coefficients["estimate"] - [0, 0, 0, 1, 2, 0, 0] - expected.params
    close(errors / expected.bse, 0, atol=1e-4)


@given(st.lists(st.sampled_from([2, 5, 300, 10**5]), min_size=1, max_size=9), st.integers(0, 99))
def test_cells_tell_every_combination_apart(sizes, seed):
    codes = np.random.default_rng(seed).integers(0, sizes, (40, len(sizes))).repeat(2, axis=0).T
    cell, table = cells_of(list(codes), sizes)
    assert (table[:, cell] == codes).all()
    assert np.unique(table, axis=1).shape == table.shape


def test_fits_leave_the_threads_of_blas_as_they_were():
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        frame = blocked()
        assert len(set(pool.map(lambda _: rf.fit("y ~ b + x", frame).rss, range(20)))) == 1
        assert threadpool_info() == before


def test_work_on_every_pair_of_very_many_parameters_is_refused():
    frame = blocked(40_000, 1001)
    r = rf.fit("y ~ b * x", frame)
    for work in (lambda: r.vcov, lambda: r.anova(3), r.to_statsmodels):
        with refused("limited to 2,000 parameters, and this model has 2,002"):
            work()
    with refused("40,080,000 numbers"):
        r.parallel.to_statsmodels()


@pytest.mark.parametrize("options", [{}, {"cov": "HC1"}])
def test_many_predictions_are_those_made_a_few_at_a_time(options):
    frame = blocked(5000, 8)
    r = rf.fit("y ~ b * t + x + offset(z)", frame, **options)
    same_numbers(r.predict(frame).iloc[:20], r.predict(frame.iloc[:20]))


def test_the_coefficients_of_many_groups_are_those_of_statsmodels():
    frame, formula = blocked(3000, 150), "y ~ C(b, Treatment('b07')) * x"
    close(rf.fit(formula, frame).coefficients["estimate"], smf.ols(formula, frame).fit().params)
