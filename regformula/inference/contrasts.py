"""Estimates, tests and intervals for linear combinations, through statsmodels' t_test."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from regformula.arrays import Array, slices
from regformula.engine.combinations import Combinations
from regformula.engine.fit import Fit
from regformula.inference.ols import ErrorTerm, small_ols

Estimates: TypeAlias = dict[str, Array]

COLUMNS = ("estimate", "std_error", "df", "statistic", "p_value", "ci_low", "ci_high")
# t_test forms the covariance of all its rows, so it is given a few at a time.
BLOCK = 64


@dataclass(frozen=True, eq=False)
class Estimator:
    """A fit with its error term, or with the robust covariance of its effects."""

    fit: Fit
    error: ErrorTerm
    robust: Array | None = None

    @property
    def exact(self) -> bool:
        """Whether there is no error from which to make tests or intervals."""
        return self.error.sum_sq == 0

    def t_tests(
        self, rows: Combinations, level: float, constants: Array | None = None
    ) -> Estimates:
        """Test each combination, plus its constant, against zero. One not estimable is NaN."""
        added = np.zeros(len(rows)) if constants is None else constants
        return joined(
            self._t_test(rows[block], level, added[block]) for block in slices(len(rows), BLOCK)
        )

    def critical(self, level: float) -> float:
        """Give the half-width of a two-sided interval in standard errors. NaN if exact."""
        unit = ErrorTerm(self.error.df, self.error.df).ols
        return np.nan if self.exact else float(unit.t_test(np.eye(1)).conf_int(1 - level)[0, 1])

    def covariances(self, left: Combinations, right: Combinations) -> Array:
        """Give the covariance, row by row, of whitened combinations that touch the same groups."""
        if self.robust is None:
            return left.inner(right) * self.error.variance
        parts = []
        for block in slices(len(left), 16 * BLOCK):
            (rows, a), (columns, b) = (
                side[block].dense(self.fit.design.size) for side in (left, right)
            )
            parts.append(np.einsum("mp,mp->m", a @ self.robust[np.ix_(rows, columns)], b))
        return np.concatenate(parts)

    def covariance_matrix(self, rows: Combinations) -> Array:
        """Give the covariance of every pair of combinations."""
        touched, matrix = self.fit.whiten(rows).dense(self.fit.design.size)
        if self.robust is None:
            return np.asarray(matrix @ matrix.T * self.error.variance)
        return np.asarray(matrix @ self.robust[np.ix_(touched, touched)] @ matrix.T)

    def _t_test(self, rows: Combinations, level: float, constants: Array) -> Estimates:
        fit = self.fit
        touched, matrix = fit.whiten(rows).dense(fit.design.size)
        estimate = fit.estimate(rows) + constants
        estimable = ~np.isnan(estimate)
        if not len(touched):
            touched, matrix = np.zeros(1, np.intp), np.zeros((len(rows), 1))
        effects = fit.effects[touched]
        robust = None if self.robust is None else self.robust[np.ix_(touched, touched)]
        if len(touched) > BLOCK:  # turn to the few directions that these rows span
            basis, triangle = np.linalg.qr(matrix.T)
            matrix, effects = triangle.T, effects @ basis
            robust = None if robust is None else basis.T @ robust @ basis
        # What the effects leave out: the shift of y, the constants, and the last digits.
        offset = np.where(estimable, estimate - matrix @ effects, 0)
        with np.errstate(invalid="ignore"):
            test = small_ols(effects, self.error).t_test((matrix, -offset), cov_p=robust)
        low, high = test.conf_int(1 - level).T + offset
        std_error = np.ravel(test.sd)
        # A robust variance is mere rounding where the rows behind it are fitted exactly.
        floor = 1e-7 * np.linalg.norm(matrix, axis=1) * self.error.variance**0.5
        has_error = estimable & (std_error > floor)
        inference = (
            np.where(has_error, np.ravel(v), np.nan) for v in (test.tvalue, test.pvalue, low, high)
        )
        values = (
            estimate,
            np.where(estimable, np.where(has_error, std_error, 0.0), np.nan),
            np.full(len(rows), self.error.df),
            *inference,
        )
        return dict(zip(COLUMNS, values, strict=True))


def joined(parts: Iterable[Estimates]) -> Estimates:
    """Put tables of estimates below one another."""
    tables = list(parts)
    return {column: np.concatenate([table[column] for table in tables]) for column in tables[0]}
