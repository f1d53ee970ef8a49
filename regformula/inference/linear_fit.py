"""One model's fit. Every estimate, standard error and test of a linear function is asked of it."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import special

from regformula import limits
from regformula.arrays import Array, slices
from regformula.engine.rank import NEGLIGIBLE, Reduced
from regformula.errors import RegformulaError
from regformula.inference.functions import Deferred, LinearFunctions
from regformula.inference.regression import ErrorTerm, Regression, power_of_two
from regformula.threads import serial_blas

Estimates: TypeAlias = dict[str, Array]

# t_test forms the covariance of all its rows, so it is given a few at a time.
_BLOCK = 64
_COLUMNS = ("estimate", "std_error", "df", "statistic", "p_value", "ci_low", "ci_high")


@dataclass(frozen=True)
class FTest:
    """The test of a reduced model against a full one, or of several linear functions at once."""

    df: int
    df_resid: int
    sum_sq: float
    statistic: float = np.nan
    p_value: float = np.nan

    def rejects(self, alpha: float) -> bool:
        """Whether the full model is needed. With no error to test against, any gain counts."""
        return self.sum_sq != 0 if np.isnan(self.p_value) else self.p_value <= alpha


class Question(NamedTuple):
    """Linear functions, ready for statsmodels."""

    ols: Any
    matrix: Array  # over the columns of `ols`
    constant: Array
    robust: Array | None  # the covariance to use in place of its own


class Solution(NamedTuple):
    """statsmodels' parameters and (X'X)⁻¹, gathered for work on very many rows."""

    local: Array
    local_inverse: Array  # the diagonal, which is all there is
    shared: Array
    shared_inverse: Array


class LinearFit:
    """A model's OLS, with its null space and the covariance that its tests use."""

    def __init__(self, reduced: Reduced) -> None:
        self.reduced = reduced
        self.design = reduced.design
        self.regression = Regression(reduced)
        self.n, self.rank, self.rss = self.design.summary.n, reduced.rank, reduced.rss
        self.df_resid = self.n - self.rank
        self.error = self.residual_error = ErrorTerm(self.rss, self.df_resid)
        self.robust: Array | None = None  # a sandwich covariance, divided by σ²
        self._locals = len(self.regression.local_x)
        self._fitted: dict[tuple[int, ErrorTerm], Any] = {}

    def using(self, error: ErrorTerm, robust: Array | None = None) -> "LinearFit":
        """Give the same fit with another estimate of σ², or with a robust covariance."""
        other = copy(self)
        other.error, other.robust = error, robust
        return other

    @property
    def exact(self) -> bool:
        """Whether there is no error from which to make tests or intervals."""
        return self.error.sum_sq == 0

    def require_few_parameters(self, purpose: str) -> None:
        """Refuse work that holds a number for every pair of very many parameters."""
        if self.rank > limits.DESIGN_WIDTH:
            raise RegformulaError(
                f"{purpose} is limited to {limits.DESIGN_WIDTH:,} parameters, and this model has "
                f"{self.rank:,}."
            )

    def ols(self, error: ErrorTerm, every_group: bool = False) -> Any:
        """Give statsmodels' fit. Of many groups it has only the first, unless all are asked for."""
        count = self._locals if every_group or self._locals <= _BLOCK else len(self.design.local)
        if (count, error) not in self._fitted:
            own = (self.regression.local_x[:count], self.regression.local_y[:count])
            self._fitted[count, error] = self.regression.fit(*own, error)
        return self._fitted[count, error]

    def estimable(self, functions: LinearFunctions) -> Array:
        """Say which functions have the same value in every least-squares solution."""
        if not self.reduced.redundant:
            return np.ones(len(functions), dtype=bool)
        local, shared = self.reduced.null_vectors
        sizes = LinearFunctions(functions.groups, np.abs(functions.local), *[np.zeros(0)] * 2)
        size = sizes.local_times(np.abs(local)) + np.abs(functions.shared) @ np.abs(shared)
        drift = functions.local_times(local) + functions.shared @ shared
        return np.asarray((np.abs(drift) <= NEGLIGIBLE * size).all(axis=1))

    @serial_blas
    def t_test(self, functions: LinearFunctions | Deferred, level: float) -> Estimates:
        """Estimate each function and test it against zero. One that is not estimable is NaN."""
        blocks = list(slices(len(functions), _BLOCK))
        # One OLS of every group may cost less than a small one for each block.
        every_group = self.rank**3 <= len(blocks) * (2 * _BLOCK + self.design.width) ** 3
        return joined(self._t_test(functions[block], level, every_group) for block in blocks)

    def _t_test(self, functions: LinearFunctions, level: float, every_group: bool) -> Estimates:
        ols, matrix, constant, robust = self.ask(self.regression.express(functions), every_group)
        unit = power_of_two(np.abs(matrix).max(axis=1))  # so that b'Vb cannot overflow
        matrix = matrix / unit[:, None]
        with np.errstate(invalid="ignore"):
            test = ols.t_test((matrix, -constant / unit), cov_p=robust)
        low, high = test.conf_int(1 - level).T * unit + constant
        # A robust variance is mere rounding where the rows behind it are fitted exactly.
        floor = 1e-7 * np.linalg.norm(matrix, axis=1) * self.error.variance**0.5
        estimable, sd = self.estimable(functions), np.ravel(test.sd)
        tested = estimable & (sd > floor) & (not self.exact)
        values = (
            np.where(estimable, test.effect * unit + constant, np.nan),
            np.where(estimable, np.where(tested, sd * unit, 0.0), np.nan),
            np.full(len(functions), self.error.df),
            *(np.where(tested, np.ravel(v), np.nan) for v in (test.tvalue, test.pvalue, low, high)),
        )
        return dict(zip(_COLUMNS, values, strict=True))

    def ask(self, expressed: LinearFunctions, every_group: bool = False) -> Question:
        """Choose the OLS that answers for functions of the regression's own parameters."""
        regression, (touched, local) = self.regression, expressed.dense_local()
        if every_group or self._locals <= _BLOCK or not len(touched):
            ols = self.ols(self.error, every_group and bool(len(touched)))
            own = np.arange(len(ols.params) - len(regression.shared_x))
            touched, local, given = own, np.zeros((len(local), len(own))), (touched, local)
            local[:, given[0]] = given[1]
            return self._question(ols, expressed, local, self._robust_on(touched))
        x, y = regression.local_x[touched], regression.local_y[touched]
        robust = self._robust_on(touched)
        if len(touched) > 2 * _BLOCK:  # mix the groups' columns into the few that these rows need
            directions, triangle = np.linalg.qr((local / x).T)
            if robust is not None:
                mixing = (directions * x[:, None]).T
                for _ in range(2):  # on both sides
                    robust = np.vstack([mixing @ robust[: len(x)], robust[len(x) :]]).T
            x, y, local = np.ones(len(triangle)), y @ directions, triangle.T
        return self._question(regression.fit(x, y, self.error), expressed, local, robust)

    def _question(
        self, ols: Any, expressed: LinearFunctions, local: Array, robust: Array | None
    ) -> Question:
        scaled = None if robust is None else robust * ols.scale
        return Question(ols, np.hstack([local, expressed.shared]), expressed.constant, scaled)

    def _robust_on(self, touched: Array, other: Array | None = None) -> Array | None:
        if self.robust is None:
            return None
        shared = np.arange(self._locals, self.rank)
        columns = touched if other is None else other
        return self.robust[np.ix_(np.append(touched, shared), np.append(columns, shared))]

    def critical(self, level: float) -> float:
        """Give the half-width of a two-sided interval in standard errors. NaN if exact."""
        return np.nan if self.exact else -float(special.stdtrit(self.error.df, (1 - level) / 2))

    @cached_property
    def solution(self) -> Solution:
        """All the parameters. t_test is too slow for a million predictions, so they use these."""
        regression, shape = self.regression, (self.design.size, len(self.design.local))
        whole, own = self.ols(self.residual_error), self._locals
        parts = [whole]
        if own > _BLOCK:
            x, y, own = regression.local_x, regression.local_y, shape[1]
            blocks = slices(len(x), _BLOCK // 2)
            parts = [regression.fit(x[i], y[i], self.residual_error, shared=False) for i in blocks]
        local = np.concatenate([part.params for part in parts])[: self._locals]
        inverse = np.concatenate([np.diag(part.normalized_cov_params) for part in parts])
        shared = slice(own, own + len(regression.shared_x))
        return Solution(
            local.reshape(shape),
            inverse[: self._locals].reshape(shape),
            whole.params[shared],
            whole.normalized_cov_params[shared, shared],
        )

    def estimate(self, functions: LinearFunctions) -> Array:
        """Give just the estimates, which are NaN where they are not estimable."""
        values = self.evaluate(self.regression.express(functions))
        return np.where(self.estimable(functions), values, np.nan)

    def evaluate(self, expressed: LinearFunctions) -> Array:
        """Evaluate functions of the regression's own parameters."""
        local = expressed.local_times(self.solution.local)
        return np.asarray(local + expressed.shared @ self.solution.shared + expressed.constant)

    @serial_blas
    def estimate_with_error(self, functions: LinearFunctions) -> tuple[Array, Array]:
        """Give just the estimates and their standard errors."""
        expressed = self.regression.express(functions)
        estimates = np.where(self.estimable(functions), self.evaluate(expressed), np.nan)
        return estimates, np.sqrt(self.inner(expressed, expressed).clip(0)) * self.sigma

    @property
    def sigma(self) -> float:
        """The estimate of σ that standard errors use."""
        return 0.0 if self.exact else float(np.sqrt(self.ols(self.error).scale))

    def inner(self, left: LinearFunctions, right: LinearFunctions) -> Array:
        """Give the covariance over σ², row by row, of functions of the regression's parameters."""
        if self.robust is not None or left.groups.shape[1] > 2:
            blocks = slices(len(left), 16 * _BLOCK)
            pairs = (self._halves(left[block], right[block]) for block in blocks)
            return np.concatenate([np.einsum("mp,mp->m", *pair) for pair in pairs])
        _, local_inverse, _, shared_inverse = self.solution
        same = left.groups[:, :, None] == right.groups[:, None, :]
        own = np.einsum(
            "msl,mtl,mst->m", left.local * local_inverse[left.groups], right.local, same
        )
        return np.asarray(own + np.einsum("mq,mq->m", left.shared @ shared_inverse, right.shared))

    def covariance(self, functions: LinearFunctions) -> Array:
        """Give the covariance over σ² of every pair of functions."""
        expressed = self.regression.express(functions)
        weighted, plain = self._halves(expressed, expressed)
        return np.asarray(weighted @ plain.T)

    def _halves(self, left: LinearFunctions, right: LinearFunctions) -> tuple[Array, Array]:
        """Give left × V and right, over the same parameters. Without `robust`, left is right."""
        (rows, a), (columns, b) = left.dense_local(), right.dense_local()
        if self.robust is not None:
            weighted = np.hstack([a, left.shared]) @ self._robust_on(rows, columns)
        else:
            local = a * self.solution.local_inverse.ravel()[rows]
            weighted = np.hstack([local, left.shared @ self.solution.shared_inverse])
        return weighted, np.hstack([b, right.shared])

    def solve(self, products: Array) -> Array:
        """Multiply by (X'X)⁻¹ a matrix that has a row for each of the regression's parameters."""
        local = self.solution.local_inverse.reshape(-1, 1) * products[: self._locals]
        return np.vstack([local, self.solution.shared_inverse @ products[self._locals :]])


def joined(parts: Iterable[Estimates]) -> Estimates:
    """Put tables of estimates below one another."""
    tables = list(parts)
    return {column: np.concatenate([table[column] for table in tables]) for column in tables[0]}
