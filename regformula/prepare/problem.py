"""One summary of the rows with the user's options. Every model is fitted from here, once."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from regformula import limits
from regformula.engine.design import Design
from regformula.engine.obstacles import find_obstacle
from regformula.engine.rank import Reduced
from regformula.engine.sample import Sample
from regformula.engine.summary import Summary, summarise
from regformula.engine.variables import Variables
from regformula.errors import RegformulaError
from regformula.formula.evaluate import Recipe
from regformula.formula.model import Model, Span
from regformula.formula.terms import COMBINED, Call, Expression, Factor, as_groups, columns_of
from regformula.inference.linear_fit import FTest, LinearFit
from regformula.inference.nested import compare_fits, wald_test
from regformula.inference.residuals import robust_covariance
from regformula.prepare.centring.lost_means import LostMeans
from regformula.prepare.centring.raw_column import Centring
from regformula.prepare.options import Options


@dataclass(frozen=True, eq=False)
class Problem:
    """The data as summarised, with everything about the input settled."""

    summary: Summary
    sample: Sample | None  # None where only sums were given
    recipe: Recipe
    options: Options
    replicates_of: Model  # the model whose replicates give pure error
    notes: tuple[str, ...] = ()
    centrings: Sequence[Centring] = ()
    lost: Sequence[LostMeans] = ()
    group: str | None = None  # the column that group= names
    _solved: dict[Span, LinearFit | str] = field(default_factory=dict, init=False)
    _with_options: dict[LinearFit, LinearFit] = field(default_factory=dict, init=False)

    @property
    def weights(self) -> str | None:
        """The name of the weights."""
        return None if self.sample is None else self.sample.source.request.weights

    @property
    def offsets(self) -> tuple[Factor, ...]:
        """The offsets, which all the models share."""
        return self.replicates_of.formula.offsets

    def unit(self, column: str) -> str:
        """Give the unit of a column that was read from dates or durations."""
        return "" if self.sample is None else self.sample.first.batch.units.get(column, "")

    def rows(self, purpose: str) -> Sample:
        """Give the rows, or say that something cannot be done without them."""
        if self.sample is None:
            raise RegformulaError(
                f"{purpose} needs the individual rows, and this result was made from sums alone. "
                "Use fit() on the data."
            )
        return self.sample

    def all_rows(self, purpose: str) -> Sample:
        """Give the rows, for something that holds them all at once."""
        sample = self.rows(purpose)
        sample.source.require_room(purpose, self.summary.n)
        return sample

    def learn(self, expressions: Iterable[Expression]) -> None:
        """Make the recipe ready for these expressions."""
        if self.sample is not None:
            self.sample.learn(expressions)

    def covering(self, model: Model) -> "Problem":
        """Give a problem on the same rows in which a model and its family can be fitted."""
        variables = Variables.of(model)
        if self.summary.variables.covers(variables):
            return self
        return replace(self, summary=summarise(self.rows("Fitting this model"), variables))

    def obstacle(self, model: Model) -> str | None:
        """Say why a model cannot be fitted, if it cannot."""
        found = self._solve(model.span)
        return found if isinstance(found, str) else None

    def plain_fit(self, model: Model) -> LinearFit:
        """Fit a model with its own residual error, whatever the options."""
        found = self._solve(model.span)
        if isinstance(found, str):
            raise RegformulaError(found)
        return found

    def written_out(self, model: Model) -> LinearFit | None:
        """Fit a model with no factor absorbed, so that every term has columns, if they are few."""
        fit = self.plain_fit(model)
        if fit.design.group is None:
            return fit
        if model.x is not None or fit.rank >= limits.DESIGN_WIDTH:
            return None
        found = self.scratch()._solve(model.span._replace(may_absorb=False))
        return None if isinstance(found, str) else found

    def scratch(self) -> "Problem":
        """Give a copy for fits that need not be kept."""
        other = copy(self)
        vars(other).update(_solved={**self._solved}, _with_options={**self._with_options})
        return other

    def fit(self, model: Model) -> LinearFit:
        """Fit a model, with the error or the robust covariance that the options ask for."""
        plain, cov = self.plain_fit(model), self.options.cov
        if plain not in self._with_options:
            error = self.pure_fit.error if self.options.error == "pure" else plain.error
            robust = robust_covariance(plain, self.rows(f"cov={cov!r}"), cov) if cov else None
            self._with_options[plain] = plain.using(error, robust)
        return self._with_options[plain]

    def test(self, reduced: Model, larger: Model, judge: Model) -> FTest:
        """Test what a larger model adds to a reduced one, by the error of the `judge`."""
        fits, judging = (self.plain_fit(reduced), self.plain_fit(larger)), self.fit(judge)
        return wald_test(*fits, judging) if self.options.cov else compare_fits(*fits, judging.error)

    def judge(self, larger: Model, largest: Model) -> Model:
        """Choose the model whose error tests a pair, in a table with this largest model."""
        return largest if self.options.error == "largest" else larger

    def withheld(self, reduced: Model, full: Model) -> LostMeans | None:
        """Find lost means that a comparison would need: it drops their group and keeps their x."""
        for lost in self.lost:
            had, has = ({f.expression for f in model.formula.factors} for model in (full, reduced))
            if lost.group.expression in had - has and lost.column in columns_of(*has):
                return lost
        return None

    def r_squared(self, model: Model) -> float:
        """Give a model's R²."""
        return self.share_explained(self.plain_fit(model).rss, model.baseline)

    def share_explained(self, rss: float, baseline: Model) -> float:
        """Give the share of a baseline's sum of squares that is not left in `rss`."""
        total = self.plain_fit(baseline).rss
        share = 1 - rss / total if total else np.nan
        return 0.0 if -1e-12 < share < 0 else share

    @cached_property
    def pure_fit(self) -> LinearFit:
        """The fit of one mean to each set of replicates, with any nuisance terms of lines."""
        model, sample = self.replicates_of, self.rows('error="pure"')
        key = as_groups(Call(COMBINED, tuple(model.replicate_key)))
        cells = Factor("the replicates", key) if model.replicate_key else None
        span = Span(((), *model.nuisance), cells)
        variables = Variables.of_terms(self.summary.variables.response, span.all_terms)
        try:
            reduced = Reduced(Design(summarise(sample, variables), span))
            if obstacle := find_obstacle(reduced):
                raise RegformulaError(obstacle)
        except RegformulaError as error:
            raise RegformulaError(
                'error="pure" needs replicates: several rows with the same group and x, in at most '
                f'{limits.GROUPS:,} such sets. These rows do not have them. Use error="pair".'
            ) from error
        return LinearFit(reduced)

    def lack_of_fit(self, model: Model) -> FTest | None:
        """Test a model against one mean for each set of replicates, where pure error is in use."""
        fit = self.plain_fit(model)
        if self.options.error != "pure" or fit.rank >= self.pure_fit.rank:
            return None
        return compare_fits(fit, self.pure_fit, self.pure_fit.error)

    def _solve(self, span: Span) -> LinearFit | str:
        found = self._solved.get(span)
        if found is None:
            reduced = Reduced(Design(self.summary, span))
            found = self._solved[span] = find_obstacle(reduced) or LinearFit(reduced)
        return found
