"""The family of different, parallel and single lines: parameters, heights, slopes and tests."""

import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regformula.analyses.analysis import Analysis
from regformula.analyses.further import average_columns
from regformula.analyses.recoding import coefficient_map
from regformula.analyses.study import Study, finite
from regformula.analyses.sums import GroupSums
from regformula.analyses.tables import NamedTest, table, with_lack_of_fit
from regformula.arrays import Array
from regformula.data.columns import DATE, positions
from regformula.data.series import read_times
from regformula.data.spread import Spread
from regformula.engine.combinations import Combinations
from regformula.engine.sample import MeasureSpread
from regformula.errors import RegformulaError, unknown
from regformula.formula.model import DIFFERENT, PARALLEL, SINGLE, Model
from regformula.formula.terms import CENTRED, Call, Name

# Each test's reduced and full model.
TESTS = {
    "slopes": (PARALLEL, DIFFERENT),
    "intercepts": (SINGLE, PARALLEL),
    "lines": (SINGLE, DIFFERENT),
}


class Line(Analysis):
    """A line model. Inside this class, x is measured from the summary's origin."""

    def __init__(self, study: Study, model: Model) -> None:
        super().__init__(study, model)
        self.x = model.raw_x
        self.group_name = None if model.group is None else model.group.title

    @cached_property
    def sums(self) -> GroupSums:
        """Each group's n, means and centred sums."""
        return GroupSums.of(self.study.summary, self.model)

    @cached_property
    def spread(self) -> Spread | None:
        """The unweighted mean and the range of raw x in each group, where there are rows."""
        if self.study.sample is None:
            return None
        group = self.model.groups
        spread = self.study.sample.run(MeasureSpread(self.x.expression, group))
        return spread if group is None else spread.select(self.sums.levels)

    @property
    def unit(self) -> str:
        """The unit of an x that was read from dates or durations."""
        sample, x = self.study.sample, self.x.expression
        return sample.source.first.units.get(x.name, "") if sample and isinstance(x, Name) else ""

    @property
    def mean_x(self) -> float:
        """The overall mean of x. As in emmeans, it is not weighted."""
        if self.study.weights is None or self.spread is None:
            return self.sums.overall_x_mean
        return self.spread.mean - self.sums.x_origin

    @property
    def centres(self) -> Array:
        """The x at which each group's alpha is the height of its line."""
        sums = self.sums
        return (
            np.full(len(sums.levels), sums.overall_x_mean)
            if self.model.kind == SINGLE
            else sums.x_mean
        )

    def heights(self, x: Array | float, groups: Array | None = None) -> Combinations:
        """Give each group's mean response at x, with any further terms at their average."""
        return self._rows(1.0, x, groups)

    def slopes(self) -> Combinations:
        """Give each group's slope."""
        return self._rows(0.0, 1.0, None)

    def _rows(self, height: float, x: Array | float, groups: Array | None) -> Combinations:
        design = self.fit.design
        groups = np.arange(len(self.sums.levels)) if groups is None else groups
        local = np.full((len(groups), 1, len(design.local)), height)
        shared = np.zeros((len(groups), design.width))
        if height and self.model.further:
            shared[:] = self.averages - design.shift
        if design.slope is None:
            shared[:, -1] = x
        else:
            local[:, 0, 1] = x
        return Combinations(groups[:, None] * (design.group is not None), local, shared)

    @cached_property
    def averages(self) -> Array:
        """The average value of each shared column."""
        return average_columns(self.study, self.fit.design)

    @property
    def further_columns(self) -> int:
        """The number of parameters that belong to further terms."""
        design = self.fit.design
        return design.width - (design.slope is None)

    @cached_property
    def places(self) -> tuple[Array, Array]:
        """The position among the parameters of each line's alpha, and of each line's beta."""
        lines = np.arange(self.fit.design.size)
        return (
            (2 * lines, 2 * lines + 1)
            if self.model.kind == DIFFERENT
            else (lines, np.full(len(lines), len(lines)))
        )

    @cached_property
    def parameters(self) -> Combinations:
        size = self.fit.design.size
        alphas, betas = self.heights(self.centres)[:size], self.slopes()[:size]
        further = self.fit.design.shared_parameters()[: self.further_columns]
        order = np.empty(self.places[1][-1] + 1, np.intp)
        order[self.places[0]], order[self.places[1]] = np.arange(size), size + np.arange(size)
        return Combinations.stack([Combinations.stack([alphas, betas])[order], further])

    @cached_property
    def parameter_names(self) -> list[str]:
        numbers = range(1, self.fit.design.size + 1)
        if self.model.kind == DIFFERENT:
            names = [f"{letter}{i}" for i in numbers for letter in ("alpha", "beta")]
        else:
            names = (
                [*(f"alpha{i}" for i in numbers), "beta"]
                if self.model.kind == PARALLEL
                else ["alpha", "beta"]
            )
        further = self.fit.design.names[: self.further_columns]
        return names + [f"{name} (term)" if name in names else name for name in further]

    @cached_property
    def coefficient_map(self) -> tuple[list[str], Array]:
        distances = (self.formula_zero - self.centres)[: self.fit.design.size]
        averages = self.averages[: self.further_columns] if self.model.further else np.zeros(0)
        return coefficient_map(self.model, self.fit.design, self.places, distances, averages)

    @property
    def formula_zero(self) -> Array:
        """For each group, the x at which the formula's own x, perhaps centred, is zero."""
        assert self.model.x is not None
        sums, own = self.sums, self.model.x.expression
        if own == self.x.expression or not isinstance(own, Call):
            return np.full(len(sums.levels), -sums.x_origin)
        if own.function != CENTRED:
            return np.full(len(sums.levels), self.mean_x)
        if own.keywords:
            offsets = dict(own.keywords[0][1])
            return np.array([offsets[level] - sums.x_origin for level in sums.levels])
        if self.study.weights is None or self.spread is None:
            return sums.x_mean
        return np.asarray(self.spread.means - sums.x_origin)

    def caveat(self, weights: Array) -> str:
        """Point out that a difference of alphas is not a gap."""
        alphas, betas = (weights[place] for place in self.places)
        if (
            betas.any()
            or np.count_nonzero(alphas) < 2
            or abs(alphas.sum()) > 1e-9 * np.abs(alphas).sum()
        ):
            return ""
        if not self.study.lost and abs(alphas @ self.centres) <= 1e-9 * self.sums.x_deviation:
            return ""
        return "not the gap: each group is at its own mean of x"

    def read_x(self, at: Any) -> float:
        """Turn the user's x, which may be a date, into a distance from the origin."""
        if at is None:
            return self.mean_x
        if self.unit and isinstance(
            at, str | datetime.date | datetime.timedelta | np.datetime64 | np.timedelta64
        ):
            try:
                time = pd.Timestamp(at) if self.unit == DATE else pd.Timedelta(at)  # type: ignore[arg-type]
            except (TypeError, ValueError) as error:
                raise RegformulaError(f"at={at!r} cannot be read as {self.unit}.") from error
            at = np.asarray(read_times(pd.Series([time])).values)[0]
        return finite("at", at) - self.sums.x_origin

    def position(self, group: Any) -> int:
        """Find a group by its label, or by its label as text."""
        levels = self.sums.levels
        texts = [str(level) for level in levels]
        found = positions([group], levels)[0] if pd.api.types.is_hashable(group) else -1
        if found < 0 and str(group) not in texts:
            raise unknown("group", group, levels)
        return int(found) if found >= 0 else texts.index(str(group))

    def outside(self, x: Array | float) -> Array:
        """Say for each group whether x lies outside its data."""
        if self.spread is None:
            return np.zeros(len(self.sums.levels), dtype=bool)
        low, high = self.spread.low, self.spread.high
        if self.model.kind == SINGLE:
            low, high = np.full_like(low, low.min()), np.full_like(high, high.max())
        margin = 1e-9 * self.sums.x_deviation
        raw = x + self.sums.x_origin
        return np.asarray((raw < low - margin) | (raw > high + margin))

    def require_common_scale(self) -> None:
        """Refuse to compare heights where the groups' means of x are lost."""
        if self.study.lost:
            raise RegformulaError(self.study.lost[0].reason)

    def require_estimable(self, rows: Combinations, what: str) -> None:
        """Refuse what a further factor makes impossible to estimate."""
        if not self.fit.estimable(rows).all():
            raise RegformulaError(
                f"{what} cannot be estimated, because a further factor is nested with the groups "
                "or has empty cells. Take that factor out of the formula."
            )

    def member(self, kind: str) -> "Line":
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
        return type(self)(self.study, self.model.as_kind(kind))

    def by_group(self, columns: dict[str, Any], notes: Any = ()) -> pd.DataFrame:
        """Build a table with a row for each group."""
        return table(columns, self.sums.levels, self.group_name, notes)

    def slope_table(self) -> pd.DataFrame:
        """Tabulate each group's slope."""
        return self.by_group(self.t_tests(self.slopes()))

    def mean_table(self, at: Any) -> pd.DataFrame:
        """Tabulate each group's adjusted mean."""
        self.require_common_scale()
        x = self.read_x(at)
        rows = self.heights(x)
        self.require_estimable(rows, "The adjusted means")
        notes = np.where(self.outside(x), f"{self.x.title} is outside this group's data", "")
        return self.by_group({"at": self.shown_x(at, x), **self.t_tests(rows)}, notes.tolist())

    def shown_x(self, at: Any, x: float) -> float:
        """Give x on its own scale, exactly as the user gave it if that was a number."""
        return float(at) if isinstance(at, int | float) else x + self.sums.x_origin


class Lines(Line):
    """A line model with groups, tested against the other members of its family."""

    @cached_property
    def models(self) -> dict[str, Model]:
        kinds = (DIFFERENT, PARALLEL) if self.study.lost else (DIFFERENT, PARALLEL, SINGLE)
        members = {kind: self.model.as_kind(kind) for kind in kinds}
        return {
            kind: model for kind, model in members.items() if self.study.obstacle(model) is None
        }

    @cached_property
    def tests(self) -> dict[str, NamedTest]:
        tests = {name: test for name in TESTS if (test := self.test(name)) is not None}
        return with_lack_of_fit(self.study, tests, *next(iter(self.models.items())))

    def test(self, name: str) -> NamedTest | None:
        """Make one of the three tests, if both its models can be fitted and they differ."""
        reduced, full = TESTS[name]
        models, study = self.models, self.study
        if (
            not {reduced, full} <= models.keys()
            or study.fit(models[reduced]).rank == study.fit(models[full]).rank
        ):
            return None
        return NamedTest(
            reduced, full, study.test(models[reduced], models[full], next(iter(models.values())))
        )

    @property
    def chosen(self) -> Model:
        """The simplest member reached by testing the slopes, then the heights."""
        model = next(iter(self.models.values()))
        for name in ("slopes", "intercepts"):
            named = self.test(name)
            if named is not None:
                if named.test.rejects(self.options.alpha):
                    break
                model = self.models[named.reduced]
        return model
