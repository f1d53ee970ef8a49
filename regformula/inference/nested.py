"""F tests: of two nested fits through anova_lm, and of several linear functions through f_test."""

import numpy as np
from statsmodels.stats.anova import anova_lm

from regformula.arrays import Array
from regformula.engine.design import Design
from regformula.formula.terms import Term
from regformula.inference.functions import LinearFunctions
from regformula.inference.linear_fit import FTest, LinearFit
from regformula.inference.regression import ErrorTerm
from regformula.threads import serial_blas


def compare_fits(reduced: LinearFit, full: LinearFit, error: ErrorTerm) -> FTest:
    """Test the fall in the residual sum of squares between two fits against an error term."""
    df, gain = full.rank - reduced.rank, max(reduced.rss - full.rss, 0.0)
    if error.sum_sq == 0:
        return FTest(df, error.df, gain)
    # anova_lm takes the error's df from the larger of the two fits, so that must carry the error.
    left_over = ErrorTerm(error.sum_sq + gain, error.df + df)
    if error == full.residual_error:
        left_over = reduced.residual_error
    table = anova_lm(reduced.ols(left_over), full.ols(error))
    row = dict(zip(table.columns.tolist(), table.to_numpy()[1], strict=True))
    return FTest(df, error.df, gain, max(float(row["F"]), 0.0), float(row["Pr(>F)"]))


@serial_blas
def f_test(fit: LinearFit, expressed: LinearFunctions, given: int = 0) -> FTest:
    """Test that independent functions of the regression's parameters are all zero.

    The first `given` of them are taken to be zero already, and only what the rest add is tested.
    """
    df, error = len(expressed) - given, fit.error
    if fit.exact:
        return FTest(df, error.df, np.nan)
    ols, matrix, constant, robust = fit.ask(expressed)
    # On orthonormal rows with the same span, no direction is too small for f_test's pseudo-inverse.
    axes, triangle = np.linalg.qr(matrix.T)
    rows = np.column_stack([axes.T, np.linalg.solve(triangle.T, constant)])
    if robust is not None or given:
        covariance = ols.cov_params(axes.T, cov_p=robust) / error.variance
        if np.linalg.eigvalsh(covariance)[0] <= 1e-13 * max(np.trace(covariance) / len(rows), 1):
            return FTest(df, error.df, np.nan)
        slopes = np.linalg.solve(covariance[:given, :given], covariance[:given, given:])
        rows = rows[given:] - slopes.T @ rows[:given]
    test = ols.f_test((rows[:, :-1], -rows[:, -1]), cov_p=robust)
    sum_sq = test.fvalue * df * error.variance if robust is None else np.nan
    return FTest(df, error.df, sum_sq, float(test.fvalue), float(test.pvalue))


@serial_blas
def wald_test(reduced: LinearFit, larger: LinearFit, full: LinearFit) -> FTest:
    """Test what a larger model adds to a reduced one, with the full model's robust covariance."""
    if full.exact:
        return compare_fits(reduced, larger, full.error)
    # The restrictions that give a submodel are the directions that its columns do not reach.
    inside = _coefficients(reduced, full)
    if larger.rank < full.rank:
        outer = np.linalg.qr(_coefficients(larger, full))[0]
        inside = np.hstack([inside, outer @ _complement(outer.T @ inside)])
    axes = np.linalg.qr(inside, "complete")[0][:, reduced.rank :]
    size, count = full.design.size, len(full.design.local)
    rows = axes.T[::-1]  # those that the larger model lacks too come first
    restrictions = LinearFunctions(
        np.broadcast_to(np.arange(size), (len(rows), size)),
        rows[:, : size * count].reshape(len(rows), size, count),
        rows[:, size * count :],
        np.zeros(len(rows)),
    )
    if not reduced.design.local:  # only without a constant does the origin of y matter
        restrictions = full.regression.from_zero(restrictions)
    return f_test(full, restrictions, full.rank - larger.rank)


def _complement(columns: Array) -> Array:
    return np.linalg.qr(columns, "complete")[0][:, columns.shape[1] :]


def _coefficients(small: LinearFit, large: LinearFit) -> Array:
    """Regress each column of one model on the columns of a model that contains it."""
    own, other = _summary_rows(large), _summary_rows(small)
    return large.solve(own.gram(large.design.size, other, small.design.size, np.ones(len(own))))


def _summary_rows(fit: LinearFit) -> LinearFunctions:
    return fit.regression.express(LinearFunctions.of_rows(fit.design, fit.design.summary.rows))


@serial_blas
def term_outside(small: Design, large: LinearFit) -> Term | None:
    """Find a term of one design that is not in the column space of a fitted one.

    A random mixture of a term's columns lies in a space only if they all do.
    """
    rows, random = small.summary.rows, np.random.default_rng(0)
    block, groups, local = small.block(rows), small.groups(rows), len(small.local)
    by_group = () if small.group is None else (small.group,)
    own: list[Term] = [by_group, (*by_group, small.slope)] if small.slope else [by_group]
    probes = [(own[i], block[i] * random.normal(size=small.size)[groups]) for i in range(local)]
    for subterm, place in small.places:
        columns = block[local:][place]
        lengths = np.linalg.norm(columns, axis=1)
        mixture = random.normal(size=subterm.width) / (lengths + (lengths == 0))
        probes.append((subterm.term, mixture @ columns))
    x = _summary_rows(large)
    local_x = x.sparse_local(large.design.size)
    constant = rows.values[0] / np.linalg.norm(rows.values[0])
    for term, probe in probes:
        # Judged against its spread, a column with a large offset cannot pass for a constant.
        spread = np.linalg.norm(probe - constant * (constant @ probe))
        rest = probe[:, None]
        for _ in range(2):  # the second time removes the rounding error of the first
            slopes = large.solve(np.vstack([local_x.T @ rest, x.shared.T @ rest]))
            rest = (
                rest - local_x @ slopes[: local_x.shape[1]] - x.shared @ slopes[local_x.shape[1] :]
            )
        if np.linalg.norm(rest) > 1e-7 * spread + 1e-12 * np.linalg.norm(probe):
            return term
    return None
