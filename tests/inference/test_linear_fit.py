"""statsmodels solves, and every route through it gives the answer of the plain regression."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from helpers import close, resolved, simulated
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.anova import anova_lm

import regformula as rf
from regformula.inference import nested, regression
from regformula.inference.functions import LinearFunctions


@pytest.mark.parametrize(
    ("formula", "groups"),
    [("y ~ g * x", 2), ("y ~ z + g * x", 90), ("y ~ x + z", 2), ("y ~ g * b + x", 2)],
)
def test_stretching_y_on_its_way_into_ols_stretches_every_estimate(monkeypatch, formula, groups):
    frame = simulated(1, groups, least=9)

    def tables():
        result = rf.fit(formula, frame)
        found = [result.parameters, result.coefficients, result.predict(frame[:3])]
        found.append(result.contrast(np.ones(len(result.parameters))))
        if "lines" in result.kind:
            found += [result.means(), result.slopes(), result.gaps(adjust="none")]
        return np.vstack([table[["estimate", "std_error", "ci_low"]] for table in found])

    before = tables()
    monkeypatch.setattr(regression, "OLS", lambda y, x, **options: OLS(3 * y, x, **options))
    close(tables(), 3 * before)


def test_anova_lm_gets_two_fits_with_their_own_columns(two_groups, monkeypatch):
    widths = []

    def recorded(*fits):
        widths.append([fit.model.exog.shape[1] for fit in fits])
        return anova_lm(*fits)

    monkeypatch.setattr(nested, "anova_lm", recorded)
    assert len(rf.fit("y ~ g * x", two_groups).tests) == 3
    assert widths == [[3, 4], [2, 3], [2, 4]]


def random_functions(random, design, rows, touched):
    return LinearFunctions(
        random.integers(0, design.size, (rows, touched)),
        random.normal(size=(rows, touched, 2)),
        random.normal(size=(rows, 1)),
        random.normal(size=rows),
    )


@given(
    st.integers(0, 10**6),
    st.sampled_from([3, 100]),
    st.sampled_from([(1, 1), (70, 2), (5, 150), (900, 1)]),
    st.sampled_from([None, "HC3"]),
)
@settings(max_examples=25)
def test_any_functions_match_the_regression_on_all_columns(seed, groups, shape, cov):
    frame, random = simulated(seed, groups), np.random.default_rng(seed)
    problem, model = resolved("y ~ z + g * x", frame, cov=cov)
    fit = problem.fit(model)
    functions = random_functions(random, fit.design, *shape)
    _, x_origin, z_origin, _ = problem.summary.origin
    plain = smf.ols("y ~ 0 + g + g:x + z", frame.assign(x=frame.x - x_origin, z=frame.z - z_origin))
    plain = plain.fit(cov_type=cov or "nonrobust", use_t=True)
    local = functions.sparse_local(groups).toarray()
    matrix = np.hstack([local[:, ::2], local[:, 1::2], functions.shared])
    expected, found = plain.t_test((matrix, -functions.constant)), fit.t_test(functions, 0.95)
    estimates, errors = expected.effect + functions.constant, np.ravel(expected.sd)
    close([found["estimate"], found["std_error"]], [estimates, errors], 1e-7, 1e-9)
    close(found["p_value"], np.ravel(expected.pvalue), 1e-6)
    close(fit.estimate_with_error(functions), [estimates, errors], 1e-7, 1e-9)
    covariance = fit.covariance(functions[:4]) * fit.error.variance
    close(covariance, matrix[:4] @ np.asarray(plain.cov_params()) @ matrix[:4].T, 1e-7, 1e-9)
    joint = nested.f_test(fit, fit.regression.express(functions[:2]))
    close(joint.statistic, plain.f_test((matrix[:2], -functions.constant[:2])).fvalue, 1e-6)


@given(st.integers(0, 10**6))
def test_functions_subtract_and_mix_as_their_matrices_do(seed):
    random = np.random.default_rng(seed)
    problem, model = resolved("y ~ z + g * x", simulated(0))
    design = problem.fit(model).design
    a, b = (random_functions(random, design, 5, touched) for touched in (1, 4))

    def matrix(f):
        return np.column_stack([f.sparse_local(design.size).toarray(), f.shared, f.constant])

    weights = random.normal(size=(3, 5)) * (random.random((3, 5)) < 0.7)
    close(matrix(a - b), matrix(a) - matrix(b))
    close(matrix(b - b), 0)
    close(matrix(b.mixed(weights)), weights @ matrix(b))
