"""The family of different, parallel and single lines: parameters, heights, slopes and tests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from regformula.analyses.analysis import Analysis, is_outside
from regformula.analyses.coefficients import recode
from regformula.analyses.grid import Grid, Settings
from regformula.analyses.group_sums import GroupSums
from regformula.analyses.tables import NamedTest, lack_of_fit
from regformula.arrays import Array
from regformula.data.spread import Spread
from regformula.engine.sample import MeasureSpread
from regformula.errors import RegformulaError, listed
from regformula.formula.model import DIFFERENT, PARALLEL, SINGLE, Model
from regformula.formula.terms import Expression, Factor, Formula, Name, Term, term_name
from regformula.inference.functions import LinearFunctions
from regformula.prepare.problem import Problem

# Each test's reduced and full model.
_TESTS = {
    "slopes": (PARALLEL, DIFFERENT),
    "intercepts": (SINGLE, PARALLEL),
    "lines": (SINGLE, DIFFERENT),
}


class LineAnalysis(Analysis):
    """A line model. Without groups it has no rivals, and is tested as any other model is."""

    def __init__(self, problem: Problem, model: Model) -> None:
        super().__init__(problem, model)
        self.x = model.raw_x
        self.group_name = None if model.group is None else model.group.title
        self._grid = Grid(problem, self.fit, {})

    # x

    @cached_property
    def sums(self) -> GroupSums:
        """Each group's n, means and centred sums."""
        return GroupSums.of(self.problem.summary, self.model)

    @cached_property
    def spread(self) -> Spread | None:
        """The unweighted mean and the range of x in each group, where there are rows."""
        if self.problem.sample is None:
            return None
        spread = self.problem.sample.run(MeasureSpread(self.x.expression, self.model.groups))
        return spread if self.model.group is None else spread.select(self.sums.levels)

    @property
    def unit(self) -> str:
        """The unit of an x that was read from dates or durations."""
        x = self.x.expression
        return self.problem.unit(x.name) if isinstance(x, Name) else ""

    @property
    def mean_x(self) -> float:
        """The overall mean of x. As in emmeans, it is not weighted."""
        if self.problem.weights is None or self.spread is None:
            return self.sums.x_origin + self.sums.overall_x_mean
        return self.spread.mean

    @property
    def centres(self) -> Array:
        """The x at which each group's alpha is the height of its line."""
        sums = self.sums
        means = sums.overall_x_mean if self.model.kind == SINGLE else sums.x_mean
        return np.asarray(np.full(len(sums.levels), sums.x_origin) + means)

    @property
    def settings(self) -> Settings:
        """The textbook's adjusted means are at the mean of the term, such as mean(log x)."""
        return {self.x.expression: np.array([self.mean_x])}

    def outside(self, variable: Expression, values: Array | float, rows: Settings) -> Array:
        """Judge x against each group's own data, where the groups have their own lines."""
        groups, spread = self.model.groups if self.fit.design.group else None, self.spread
        if variable != self.x.expression or spread is None or not groups or groups not in rows:
            return super().outside(variable, values, rows)
        return is_outside(values, spread.low[rows[groups]], spread.high[rows[groups]])

    def x_outside(self, x: Array) -> Array:
        """Say for each group whether its x lies outside its data."""
        return self.outside(self.x.expression, x, self._rows(x, None))

    # The lines

    def heights(self, x: Array | float, groups: Array | None = None) -> LinearFunctions:
        """Give each group's mean response at x, with any nuisance terms at their average."""
        return self._grid.functions(self._rows(x, groups))

    def slopes(self) -> LinearFunctions:
        """Give each group's slope."""
        return self._grid.functions(self._rows(0.0, None), self.x.expression)

    def _rows(self, x: Array | float, groups: Array | None) -> Settings:
        groups = np.arange(len(self.sums.levels)) if groups is None else groups
        rows = {self.x.expression: np.full(len(groups), x, dtype=float)}
        return rows if self.model.groups is None else rows | {self.model.groups: groups}

    def band(self, functions: LinearFunctions, multiplier: float) -> tuple[Array, Array]:
        """Give estimates, and the half-width of a band of so many standard errors about them."""
        estimates, errors = self.fit.estimate_with_error(functions)
        return estimates, multiplier * errors

    def require_common_scale(self) -> None:
        """Refuse to compare heights where the groups' means of x are lost."""
        if self.problem.lost:
            raise RegformulaError(self.problem.lost[0].reason)

    def require_estimable(self, functions: LinearFunctions, what: str) -> None:
        """Refuse what a nuisance factor makes impossible to estimate."""
        if not self.fit.estimable(functions).all():
            raise RegformulaError(
                f"{what} cannot be estimated, because a further factor has empty cells. Take that "
                "factor out of the formula."
            )

    def require_differences(self, factors: Sequence[Expression], slope: Expression | None) -> None:
        """Refuse gaps in a single line, and differences of slope in parallel lines."""
        if any(factor != self.model.groups for factor in factors):
            return
        if self.model.kind == SINGLE:
            hint = "Use .parallel or .different." if factors else "Add a group to the formula."
            raise RegformulaError(f"A single line has no groups to compare. {hint}")
        if slope is not None and self.model.kind == PARALLEL:
            raise RegformulaError(
                "Parallel lines share one slope. Use .different.slope_differences()."
            )

    # Parameters

    @cached_property
    def _places(self) -> tuple[Array, Array]:
        """The position among the parameters of each line's alpha, and of each line's beta."""
        lines = np.arange(self.fit.design.size)
        if self.model.kind == DIFFERENT:
            return 2 * lines, 2 * lines + 1
        return lines, np.full(len(lines), len(lines))

    @property
    def _nuisance_columns(self) -> int:
        design = self.fit.design
        return design.width - (design.slope is None)

    @cached_property
    def parameters(self) -> LinearFunctions:
        design, (alphas, betas) = self.fit.design, self._places
        size = design.size
        lines = LinearFunctions.stack([self.heights(self.centres)[:size], self.slopes()[:size]])
        order = np.empty(betas[-1] + 1, np.intp)
        order[alphas], order[betas] = np.arange(size), size + np.arange(size)
        nuisance = LinearFunctions.of_shared(design, np.eye(self._nuisance_columns, design.width))
        return LinearFunctions.stack([lines[order], nuisance])

    @cached_property
    def parameter_names(self) -> list[str]:
        numbers = range(1, self.fit.design.size + 1)
        names = ["alpha", "beta"]
        if self.model.kind == DIFFERENT:
            names = [f"{letter}{i}" for i in numbers for letter in names]
        elif self.model.kind == PARALLEL:
            names = [*(f"alpha{i}" for i in numbers), "beta"]
        nuisance = self.fit.design.names[: self._nuisance_columns]
        return names + [f"{name} (term)" if name in names else name for name in nuisance]

    @cached_property
    def coefficient_map(self) -> tuple[list[str], Array]:
        assert self.model.x is not None
        design, (alphas, betas), nuisance = self.fit.design, self._places, self._nuisance_columns
        size, slopes = design.size, np.unique(betas)
        names, on_natural = recode(self.model, design, len(slopes))
        on_heights = on_natural[:, :size]
        # A height where the formula's own x, perhaps centred, and the other columns are zero.
        zeros = -self._grid.evaluate(self.model.x.expression, self._rows(0.0, None))
        averages = (self.parameters.shared[alphas] + design.shift)[:, :nuisance]
        weights = np.zeros(on_natural.shape)
        weights[:, alphas] = on_heights
        weights[:, slopes] = on_natural[:, size : size + len(slopes)]
        np.add.at(weights.T, betas, (on_heights * (zeros - self.centres)[:size]).T)
        rest = slice(size + len(slopes), None)
        weights[:, rest] = on_natural[:, rest] - on_heights @ averages
        return names, weights

    def caveat(self, weights: Array) -> str:
        """Point out that a difference of alphas is not a gap."""
        alphas, betas = (weights[place] for place in self._places)
        is_difference = (
            np.count_nonzero(alphas) > 1 and abs(alphas.sum()) <= 1e-9 * abs(alphas).sum()
        )
        if betas.any() or not is_difference:
            return ""
        at_one_x = abs(alphas @ self.sums.x_mean) <= 1e-9 * self.sums.x_deviation
        if at_one_x and not self.problem.lost:
            return ""
        return "not the gap: each group is at its own mean of x"

    # The family

    def member(self, kind: str) -> "LineAnalysis":
        """Give another member of the family."""
        if kind == self.model.kind:
            return self
        if self.model.group is None:
            raise RegformulaError(
                f"The formula has no group, so there are no {kind}. Add one, as in y ~ C(g) * x, "
                "or name it with group=."
            )
        if kind == SINGLE:
            self.require_common_scale()
        return LineAnalysis(self.problem, self.model.as_kind(kind))

    @cached_property
    def models(self) -> dict[str, Model]:
        if self.model.group is None:
            return super().models
        kinds = (DIFFERENT, PARALLEL) if self.problem.lost else (DIFFERENT, PARALLEL, SINGLE)
        members = {kind: self.model.as_kind(kind) for kind in kinds}
        return {kind: model for kind, model in members.items() if not self.problem.obstacle(model)}

    @cached_property
    def tests(self) -> dict[str, NamedTest]:
        if self.model.group is None:
            return super().tests
        problem, models, tests = self.problem, self.models, {}
        label, largest = next(iter(models.items()))
        ranks = {kind: problem.plain_fit(model).rank for kind, model in models.items()}
        for name, (reduced, full) in _TESTS.items():
            if {reduced, full} <= models.keys() and ranks[reduced] < ranks[full]:
                judge = problem.judge(models[full], largest)
                test = problem.test(models[reduced], models[full], judge)
                tests[name] = NamedTest(reduced, full, test)
        return tests | lack_of_fit(problem, label, largest)

    @property
    def chosen(self) -> Model:
        """The simplest member reached by testing the slopes, then the heights."""
        if self.model.group is None:
            return super().chosen
        model = next(iter(self.models.values()))
        for named in filter(None, map(self.tests.get, ("slopes", "intercepts"))):
            if named.test.rejects(self.options.alpha):
                break
            model = self.models[named.reduced]
        return model

    @cached_property
    def standard_model(self) -> Model:
        """g + x + g:x, whatever the spelling, since g + g:x would not adjust the groups for x."""
        model = self.model.recoded(self._uncentred)
        terms = [(), *filter(None, model.formula.terms)]
        if model.kind == DIFFERENT and (self.x,) not in terms:
            terms.append((self.x,))
        return replace(model, formula=Formula.of(model.formula.response, terms))

    def submodel(self, terms: Sequence[Term]) -> Model:
        """Give the model of some of the terms, as lines if it has both the groups and x."""
        model, kept = self.model, [tuple(map(self._uncentred, term)) for term in terms]
        formula = Formula.of(model.formula.response, kept)
        nuisance = tuple(term for term in kept if term in model.nuisance)
        own = [term for term in kept if term and term not in nuisance]
        if len(own) < 2:
            return Model(formula)
        kind = DIFFERENT if max(map(len, own)) > 1 else PARALLEL
        return Model(formula, kind, self.x, model.group, nuisance)

    def _uncentred(self, factor: Factor) -> Factor:
        return self.x if factor == self.model.x else factor

    def _described(self) -> Sequence[Model]:
        return list(self.models.values()) if self.model.group else [self.model]

    def _family_notes(self) -> Iterator[str]:
        for kind in (PARALLEL, DIFFERENT) if self.model.group else ():
            if obstacle := self.problem.obstacle(self.model.as_kind(kind)):
                left_out = f"{kind.capitalize()} cannot be fitted, so their tests are left out."
                yield f"{left_out} {obstacle}"
                break
        if names := listed(map(term_name, self.model.nuisance)):
            yield (
                f"The lines are shown at the average of {names}: levels count equally, and a "
                "covariate is at its mean."
            )
