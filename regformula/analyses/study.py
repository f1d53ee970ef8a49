"""One summary of the rows with the user's options: every fit and test comes from here, once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from regformula import limits
from regformula.engine.design import Design
from regformula.engine.fit import CannotFitError, Fit
from regformula.engine.needs import Needs
from regformula.engine.sample import Sample
from regformula.engine.summary import Summarise, Summary
from regformula.errors import RegformulaError, require_choice
from regformula.formula.model import GENERAL, Model
from regformula.formula.terms import (
    COMBINED,
    Call,
    Expression,
    Factor,
    Formula,
    Name,
    as_groups,
    columns_of,
)
from regformula.inference import robust
from regformula.inference.contrasts import Estimator
from regformula.inference.nested import FTest, f_test, wald_test
from regformula.inference.ols import ErrorTerm


def probability(name: str, value: Any) -> float:
    """Check an option that must lie strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        example = "0.95" if name == "level" else "0.05"
        raise RegformulaError(f"{name} must be between 0 and 1, such as {example}, not {value!r}.")
    return float(value)


def finite(name: str, value: Any) -> float:
    """Check an argument that must be one finite number."""
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise RegformulaError(f"{name} must be one finite number, not {value!r}.")
    return float(value)


@dataclass(frozen=True)
class Options:
    """How tests and intervals are made."""

    level: float = 0.95
    alpha: float = 0.05
    error: str = "pair"
    cov: str | None = None

    @classmethod
    def checked(cls, level: float, alpha: float | None, error: str, cov: str | None) -> "Options":
        """Build the options from the user's arguments."""
        level = probability("level", level)
        require_choice("error", error, ("pair", "largest", "pure"))
        require_choice("cov", cov, (None, *robust.KINDS))
        if cov is not None and error != "pair":
            raise RegformulaError(
                f"cov={cov!r} makes Wald tests, which have no error term, so it cannot be "
                f"combined with error={error!r}. Use one or the other."
            )
        return cls(
            level,
            round(1 - level, 15) if alpha is None else probability("alpha", alpha),
            error,
            cov,
        )


@dataclass(frozen=True)
class Centring:
    """A column such as x_c, resolved to x."""

    column: str
    raw: str
    used: Expression  # what stands for the column in the model
    stored: Expression  # what the column itself holds
    note: str


@dataclass(frozen=True)
class LostMeans:
    """A column that was centred within groups, whose means in those groups are not known."""

    column: str
    group: Factor

    @property
    def reason(self) -> str:
        """Why heights cannot be compared, and the remedy."""
        return (
            f"{self.column} looks centred within each group of {self.group.title}, so the groups' "
            "means of x are lost and the heights of their lines cannot be compared. Use the raw "
            'column, or give the means as x_means={"A": 3.5, ...}, or x_means=0 if the column is '
            "already on one scale (on the command line, --x-means)."
        )


@dataclass(frozen=True, eq=False)
class Study:
    """The data as summarised, and what has been worked out from it so far."""

    summary: Summary
    sample: Sample | None
    options: Options
    notes: tuple[str, ...] = ()
    lost: tuple[LostMeans, ...] = ()
    centred: Sequence[Centring] = ()
    replicates_of: Model | None = None  # the model whose cells give pure error
    _cache: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def weights(self) -> str | None:
        """The name of the weights column."""
        return None if self.sample is None else self.sample.source.request.weights

    def rows(self, purpose: str) -> Sample:
        """Give the rows, or say that something cannot be done without them."""
        if self.sample is None:
            raise RegformulaError(
                f"{purpose} needs the individual rows, and this result was made from sums alone. "
                "Use fit() on the data."
            )
        return self.sample

    def all_rows(self, purpose: str) -> Sample:
        """Give the rows, for something that holds them all in memory."""
        sample = self.rows(purpose)
        sample.source.require_room(purpose, self.summary.n)
        return sample

    def covering(self, model: Model) -> "Study":
        """Give a study of the same rows in which a model and its relatives can be fitted."""
        needs = Needs.of(model)
        if self.summary.needs.covers(needs):
            return self
        return replace(self, summary=self._summarise(needs, "Fitting this model"))

    def fit(self, model: Model) -> Fit:
        """Fit a model."""
        key = (
            (model.kind, model.group, model.raw_x, model.further)
            if model.x
            else model.formula.terms
        )
        if key not in self._cache:
            self._cache[key] = Fit(Design.of(self.summary, model))
        fit: Fit = self._cache[key]
        return fit

    def obstacle(self, model: Model) -> str | None:
        """Say why a model cannot be fitted, if it cannot."""
        try:
            self.fit(model)
        except CannotFitError as error:
            return str(error)
        return None

    def estimator(self, model: Model) -> Estimator:
        """Give a model's fit with the error that its intervals use."""
        fit = self.fit(model)
        if fit not in self._cache:
            source = self.pure_fit if self.options.error == "pure" else fit
            cov = self.options.cov
            matrix = robust.robust_covariance(fit, self.rows(f"cov={cov!r}"), cov) if cov else None
            self._cache[fit] = Estimator(fit, self._error(source), matrix)
        estimator: Estimator = self._cache[fit]
        return estimator

    def test(self, reduced: Model, full: Model, largest: Model) -> FTest:
        """Test a reduced model against a full one, in a table whose largest model is given."""
        small, large = self.fit(reduced), self.fit(full)
        source = {"pair": large, "largest": self.fit(largest)}.get(
            self.options.error
        ) or self.pure_fit
        if (small, large, source) not in self._cache:
            self._cache[small, large, source] = (
                wald_test(small, self.estimator(full))
                if self.options.cov
                else f_test(*map(self._error, (small, large, source)))
            )
        test: FTest = self._cache[small, large, source]
        return test

    def withheld(self, reduced: Model, full: Model) -> LostMeans | None:
        """Find lost means that a comparison would need: it drops their group and keeps their x."""
        for lost in self.lost:
            had, has = ({f.expression for f in model.formula.factors} for model in (full, reduced))
            if lost.group.expression in had - has and lost.column in columns_of(*has):
                return lost
        return None

    def baseline(self, model: Model) -> Model:
        """Give the model that R² and the overall test are measured from."""
        formula = model.formula
        return Model(Formula.of(formula.response, [()] if formula.has_constant else []), GENERAL)

    def r_squared(self, model: Model) -> float:
        """Give the share of the baseline's sum of squares that a model explains."""
        total = self.fit(self.baseline(model)).rss
        return max(1 - self.fit(model).rss / total, 0.0) if total else np.nan

    @cached_property
    def pure_fit(self) -> Fit:
        """The fit of one mean to each set of replicates, with any further terms of lines."""
        model = self.replicates_of
        assert model is not None
        if model.x is None:
            factors = [as_groups(Name(n)) for n in columns_of(*model.formula.expressions[1:])]
        else:
            factors = [as_groups(f.expression) for f in (model.group, model.raw_x) if f]
        cells = (
            Factor("the replicates", as_groups(Call(COMBINED, tuple(factors)))) if factors else None
        )
        terms = [(), *model.further]
        needs = Needs.of_terms(self.summary.needs.response, [(cells,) if cells else (), *terms])
        self.rows('error="pure"')
        try:
            return Fit(Design(self._summarise(needs, 'error="pure"'), terms, cells))
        except RegformulaError as error:
            raise RegformulaError(
                'error="pure" needs replicates: several rows with the same group and x, in at most '
                f'{limits.GROUPS:,} such sets. These rows do not have them. Use error="pair".'
            ) from error

    def lack_of_fit(self, model: Model) -> FTest | None:
        """Test a model against one mean for each set of replicates, where pure error is in use."""
        fit = self.fit(model)
        if self.options.error != "pure" or fit.df_resid <= self.pure_fit.df_resid:
            return None
        return f_test(*map(self._error, (fit, self.pure_fit, self.pure_fit)))

    def _error(self, fit: Fit) -> ErrorTerm:
        error: ErrorTerm = self._cache.setdefault(("error", fit), ErrorTerm(fit.rss, fit.df_resid))
        return error

    def _summarise(self, needs: Needs, purpose: str) -> Summary:
        sample = self.rows(purpose)
        sample.learn(needs.expressions)
        return sample.run(Summarise(needs))
