"""From formulas and data to recognised models and the study that fits them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from regformula.analyses import centring
from regformula.analyses.lost_means import lost_means
from regformula.analyses.study import Centring, Options, Study
from regformula.data.batch import Request
from regformula.data.columns import Labels
from regformula.data.files import Layout, open_table
from regformula.data.series import Role
from regformula.data.source import Source
from regformula.data.table import Table
from regformula.engine.design import require_two_levels
from regformula.engine.needs import Needs
from regformula.engine.sample import FindFewValues, Job, MeasureSpread, Sample
from regformula.engine.summary import Summarise
from regformula.errors import RegformulaError
from regformula.formula.evaluate import Recipe
from regformula.formula.model import Model, recognise
from regformula.formula.parse import parse
from regformula.formula.terms import (
    COMPARISONS,
    LOGIC,
    Call,
    Expression,
    Factor,
    Formula,
    Name,
    as_groups,
    calls,
    columns_of,
    quoted,
    rewrite,
    walk,
)


@dataclass(frozen=True)
class Reading:
    """The user's arguments that say how to read formulas against data."""

    weights: str | None = None
    group: str | None = None
    x_means: Any = None
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    layout: Layout | None = None
    missing: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        for option in ("weights", "group"):
            value = getattr(self, option)
            if not isinstance(value, str | None):
                raise RegformulaError(
                    f"{option}= must be a name, as text, not {type(value).__name__}."
                )
        if not isinstance(self.functions, Mapping) or not all(
            map(callable, self.functions.values())
        ):
            raise RegformulaError('functions= must map names to functions, as in {"logit": logit}.')

    @property
    def named_group(self) -> Factor | None:
        """The factor that group= names."""
        if self.group is None:
            return None
        return Factor(f"C({quoted(self.group)})", as_groups(Name(self.group)))


def prepare(
    texts: Sequence[str], data: Any, options: Options, reading: Reading
) -> tuple[Study, list[Model]]:
    """Read the data once for some formulas, and summarise the rows that are complete for all."""
    parsed = [parse(text, reading.functions) for text in texts]
    used = [name for each in parsed for name in each.columns]
    wanted = [*used, *map(centring.raw_name, used), reading.weights, reading.group]
    table = open_table(data, list(dict.fromkeys(filter(None, wanted))), reading.layout)
    formulas = [each.formula(table.names, [reading.weights or ""]) for each in parsed]
    if any(formula.offsets for formula in formulas):
        raise RegformulaError("Move an offset to the left, as in I(y - z) ~ x.")
    require_same_response(formulas)
    return _Preparation(table, formulas, reading).study(options)


def require_same_response(formulas: Sequence[Formula]) -> None:
    """Refuse to compare models of different things."""
    for formula in formulas[1:]:
        if formula.response != formulas[0].response:
            raise RegformulaError(
                f"The models have different responses, {formulas[0].response.name} and "
                f"{formula.response.name}, so their sums of squares cannot be compared."
            )


def with_categoricals(formula: Formula, is_group: Callable[[str], bool]) -> Formula:
    """Wrap in C() the factors that are groups without it: labels, and true or false."""

    def wrapped(expression: Expression) -> Expression:
        labelled = isinstance(expression, Name) and is_group(expression.name)
        return (
            as_groups(expression)
            if labelled or calls(expression, *COMPARISONS, *LOGIC)
            else expression
        )

    return formula.with_factors(wrapped)


class _Preparation:
    """Loads the columns, resolves each x_c and recognises the models."""

    def __init__(self, table: Table, formulas: Sequence[Formula], reading: Reading) -> None:
        self._table = table
        self._formulas = formulas
        self._reading = reading
        self._roles = self._find_roles()
        predictors = columns_of(*(factor.expression for f in formulas for factor in f.factors))
        self._raw = {
            column: raw
            for column in predictors
            if (raw := centring.raw_name(column))
            and raw in table.names
            and self._roles[column] == "any"
        }
        self._notes: list[str] = []
        self._centred: list[Centring] = []

    def study(self, options: Options) -> tuple[Study, list[Model]]:
        sample, formulas = self._load()
        group = self._reading.named_group
        models = [recognise(formula, group) for formula in formulas]
        x_means = self._reading.x_means
        if x_means is not None and self._centred:
            self._notes.append("x_means was not needed, because the raw column is there.")
        elif x_means is not None and not (isinstance(x_means, int | float) and x_means == 0):
            column, expression, note = centring.restored(sample, models[0], x_means)
            self._notes.append(note)
            models = [recognise(_substituted(formulas[0], column, expression), group)]
        notes = [*(found.note for found in self._centred), *self._notes]
        study = summarise(sample, models, options, notes)
        lost = []
        if x_means is None:
            lost = [
                found for m in models for found in lost_means(sample, study.summary, m, self._table)
            ]
        return replace(study, lost=tuple(dict.fromkeys(lost)), centred=tuple(self._centred)), models

    def _find_roles(self) -> dict[str, Role]:
        """Mark the columns that are only ever used as groups, which need no other reading."""
        roles: dict[str, Role] = {}
        for formula in self._formulas:
            parts = [part for whole in formula.expressions for part in walk(whole)]
            groups = [p.args[0] for p in parts if isinstance(p, Call) and p.function == "C"]
            for name in columns_of(*formula.expressions):
                only_group = groups.count(Name(name)) == parts.count(Name(name))
                roles[name] = roles.get(name, "labels") if only_group else "any"
        if self._reading.group is not None:
            roles[self._reading.group] = "labels"
        if self._reading.weights is not None:
            roles[self._reading.weights] = "any"
        return roles

    def _sample(self) -> Sample:
        absent = [column for column in self._raw if column not in self._table.names]
        roles = {name: role for name, role in self._roles.items() if name not in absent}
        request = Request(
            {**roles, **dict.fromkeys(self._raw.values(), "any")},
            self._reading.weights,
            missing=self._reading.missing,
        )
        recipe = Recipe(dict(self._reading.functions))
        for formula in self._formulas:
            for factor in (formula.response, *formula.factors):
                for part in (*walk(factor.expression), as_groups(factor.expression)):
                    recipe.names.setdefault(part, factor.name)
        return Sample(Source(self._table, request), recipe)

    def _load(self) -> tuple[Sample, list[Formula]]:
        """Load the rows and resolve x_c. An x that proves unrelated must not cost any rows."""
        paired = [column for column in self._raw if column in self._table.names]
        sample = None
        with suppress(*[RegformulaError] if paired else []):
            sample = self._sample()
        unrelated = paired
        if sample is not None:
            columns = sample.source.first.columns
            typed = [
                with_categoricals(f, lambda n: isinstance(columns.get(n), Labels))
                for f in self._formulas
            ]
            formulas = [self._resolved(sample, formula, typed) for formula in typed]
            unrelated = [
                column for column in paired if column not in {c.column for c in self._centred}
            ]
            if not unrelated:
                return sample, formulas
        for column in unrelated:
            raw = self._raw.pop(column)
            self._notes.append(
                f"{column} is not {raw} centred within the model's groups, so it was used as it is."
            )
        self._centred.clear()
        return self._load()

    def _resolved(self, sample: Sample, formula: Formula, compared: Sequence[Formula]) -> Formula:
        elsewhere = [
            f for other in compared if other is not formula for f in other.factors if f.categorical
        ]
        for column, raw in self._raw.items():
            if column not in columns_of(*formula.expressions[1:]):
                continue
            groups = centring.candidate_groups(formula, column, self._reading.named_group)
            if column in self._table.names:
                found = centring.recovered(sample, self._table, column, groups, elsewhere)
            else:
                found = centring.computed(column, raw, groups)
            if found is not None:
                formula = _substituted(formula, column, found.used)
                self._centred.append(found)
        return formula


def _substituted(formula: Formula, column: str, expression: Expression) -> Formula:
    return formula.with_factors(
        lambda whole: rewrite(whole, lambda part: expression if part == Name(column) else part)
    )


def summarise(
    sample: Sample, models: Sequence[Model], options: Options, notes: Sequence[str]
) -> Study:
    """Reduce the rows for some models, in one pass where no transform has to learn first."""
    needs = Needs.of(*models)
    for factor in (factor for model in models for factor in model.formula.factors):
        sample.recipe.names.setdefault(factor.expression, factor.name)
    sample.learn(needs.expressions)
    later = [] if sample.source.whole is not None else _descriptive_jobs(sample, models)
    summary = sample.run(Summarise(needs), *later)
    for model in models:
        if model.group is not None:
            require_two_levels(summary, model.group)
    return Study(summary, sample, options, tuple(dict.fromkeys(notes)), replicates_of=models[0])


def _descriptive_jobs(sample: Sample, models: Sequence[Model]) -> list[Job[Any]]:
    """List what notes and means may ask for, so that a large file need not be read again."""
    jobs: list[Job[Any]] = []
    for model in models:
        if model.x is not None:
            jobs.append(MeasureSpread(model.raw_x.expression, model.groups))
        terms = model.further if model.group else model.formula.terms
        for name in columns_of(
            *(f.expression for term in terms for f in term if not f.categorical)
        ):
            if not isinstance(sample.source.first.columns[name], Labels):
                jobs += [FindFewValues(name), MeasureSpread(Name(name))]
    return jobs
