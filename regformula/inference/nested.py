"""F tests between nested models, through statsmodels' anova_lm, two models at a time."""

from dataclasses import dataclass, replace

import numpy as np
from statsmodels.stats.anova import anova_lm

from regformula.arrays import Array
from regformula.engine.combinations import Combinations
from regformula.engine.design import Design
from regformula.engine.fit import Fit
from regformula.formula.terms import Term
from regformula.inference.contrasts import Estimator
from regformula.inference.ols import ErrorTerm


@dataclass(frozen=True)
class FTest:
    """The test of a reduced model against a full one."""

    df: int
    df_resid: int
    sum_sq: float
    statistic: float = np.nan
    p_value: float = np.nan

    def rejects(self, alpha: float) -> bool:
        """Whether the full model is needed. With no error to test against, any gain counts."""
        return self.sum_sq != 0 if np.isnan(self.p_value) else self.p_value <= alpha


def f_test(reduced: ErrorTerm, full: ErrorTerm, error: ErrorTerm) -> FTest:
    """Test the fall in the residual sum of squares between two models against an error term."""
    df, gain = reduced.df - full.df, max(reduced.sum_sq - full.sum_sq, 0.0)
    if error.sum_sq == 0:
        return FTest(df, error.df, gain)
    if error != full:  # both models must carry this error, for the denominator to have its df
        reduced, full = ErrorTerm(error.sum_sq + gain, error.df + df), error
    table = anova_lm(reduced.ols, full.ols)
    row = dict(zip(table.columns.tolist(), table.to_numpy()[1], strict=True))
    return FTest(df, error.df, gain, max(float(row["F"]), 0.0), float(row["Pr(>F)"]))


def wald_test(reduced: Fit, full: Estimator) -> FTest:
    """Test, with a robust covariance, the directions that the reduced model lacks."""
    assert full.robust is not None
    if full.exact:
        return f_test(ErrorTerm(reduced.rss, reduced.df_resid), full.error, full.error)
    rows = full.fit.design.summary.rows
    large, small = (fit.whiten(fit.design.combinations(rows)[0]) for fit in (full.fit, reduced))
    overlap = large.gram(full.fit.design.size, small, reduced.design.size, np.ones(len(rows)))
    extra = np.linalg.qr(overlap, "complete")[0][:, reduced.rank :]
    variances, axes = np.linalg.eigh(extra.T @ full.robust @ extra)
    df = len(variances)
    if variances[0] <= 1e-13 * max(variances[-1], full.error.variance):
        return FTest(df, full.error.df, np.nan)
    # On these axes the effects are independent with unit variance, so Wald's F is an ordinary F.
    effects = full.fit.effects @ extra @ axes / np.sqrt(variances)
    unit = ErrorTerm(full.error.df, full.error.df)
    test = f_test(ErrorTerm(unit.sum_sq + float(effects @ effects), unit.df + df), unit, unit)
    return replace(test, sum_sq=np.nan)


def term_outside(small: Design, large: Fit) -> Term | None:
    """Find a term of one design that is not in the column space of a fitted one.

    A random mixture of a term's columns lies in a space only if they all do.
    """
    rows = small.summary.rows
    basis = large.whiten(large.design.combinations(rows)[0])
    block, groups, local = small.block(rows), small.groups(rows), len(small.local)
    random = np.random.default_rng(0)
    by_group = () if small.group is None else (small.group,)
    own: list[Term] = [by_group, (*by_group, small.slope)] if small.slope else [by_group]
    probes = [(own[i], block[i] * random.normal(size=small.size)[groups]) for i in range(local)]
    for subterm in small.subterms:
        columns = block[local : local + subterm.width]
        lengths = np.linalg.norm(columns, axis=1)
        probes.append(
            (subterm.term, random.normal(size=subterm.width) / (lengths + (lengths == 0)) @ columns)
        )
        local += subterm.width
    constant = rows.values[0] / np.linalg.norm(rows.values[0])
    for term, probe in probes:
        # Judged against its spread, a column with a large offset cannot pass for a constant.
        spread = np.linalg.norm(probe - constant * (constant @ probe))
        tolerance = 1e-7 * spread + 1e-12 * np.linalg.norm(probe)
        if np.linalg.norm(_residual(_residual(probe, basis, large), basis, large)) > tolerance:
            return term
    return None


def _residual(vector: Array, basis: Combinations, fit: Fit) -> Array:
    local = np.zeros((fit.design.size, basis.local.shape[2]))
    np.add.at(local, basis.groups[:, 0], basis.local[:, 0] * vector[:, None])
    return np.asarray(vector - basis.dot(local, vector @ basis.shared))
