"""Rewriting a centred column, such as x_c, in terms of x itself."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from regformula.data.batch import Batch, Request
from regformula.engine.sample import MeasureSpread, Sample
from regformula.errors import RegformulaError, finite, listed
from regformula.formula.evaluate import ModelFrame
from regformula.formula.model import recognise
from regformula.formula.terms import (
    CENTRED,
    Call,
    Constant,
    Expression,
    Factor,
    Formula,
    Name,
    columns_of,
    rewrite,
)
from regformula.prepare.centring.differences import Differences
from regformula.prepare.centring.glimpse import TakeGlimpse


def raw_name(column: str) -> str | None:
    """Give 'x' for 'x_c'."""
    return column.removesuffix("_c") or None if column.endswith("_c") else None


@dataclass(frozen=True)
class Centring:
    """What a column such as x_c holds, in terms of x."""

    column: str
    raw: str
    held: Call | None  # None where the groups that it was centred in are not known
    trust_raw: bool = True  # or else x is always worked out from x_c

    def __call__(self, frame: ModelFrame) -> Batch:
        """Work out x from x_c, in the rows that lack it."""
        batch, raw = frame.batch, frame.batch.columns.get(self.raw)
        known = np.isfinite(raw) if self.trust_raw and isinstance(raw, np.ndarray) else np.False_
        if self.held is None or known.all():
            return batch
        zeros: dict[Expression, Any] = {Name(self.raw): np.zeros(len(batch))}
        values = frame.numbers(Name(self.column)) - frame.assuming(zeros).numbers(self.held)
        values = np.where(known, raw, values) if known.any() else values  # type: ignore[arg-type]
        return replace(batch, columns={**batch.columns, self.raw: values})


class CentredColumns:
    """The centred columns of some formulas: first what to read for them, then what they mean."""

    def __init__(
        self,
        formulas: Sequence[Formula],
        request: Request,
        available: Collection[str],
        group: Factor | None,
    ) -> None:
        self._group = group
        self._available = available
        self._raw = {
            column: raw
            for column in columns_of(*(f.expression for each in formulas for f in each.factors))
            if (raw := raw_name(column)) and raw in available and request.roles[column] == "any"
        }
        absent = {column for column in self._raw if column not in available}
        roles = {name: role for name, role in request.roles.items() if name not in absent}
        # An x that proves unrelated must not cost any rows.
        spare = {raw for column, raw in self._raw.items() if column not in absent} - set(roles)
        roles |= dict.fromkeys(self._raw.values(), "any")
        computed = {self._raw[column] for column in absent}
        self.request = replace(
            request,
            roles=roles,
            spare=request.spare | spare,
            conditions=request.conditions - computed,
        )
        self.found: list[Centring] = []
        self.notes: list[str] = []

    def settle(
        self, sample: Sample, formulas: Sequence[Formula], x_means: Any
    ) -> tuple[Sample, list[Formula]]:
        """Rewrite each centred column in the formulas, and give rows that have its x."""
        formulas = list(formulas)
        for column in self._raw:
            users = [i for i, f in enumerate(formulas) if column in columns_of(*f.expressions[1:])]
            stored = self._stored(sample, column, formulas) if column in self._available else None
            for i in users if stored or column not in self._available else ():
                groups = candidate_groups(formulas[i], column, self._group)
                meaning = self._meaning(stored, groups) if stored else self._define(column, groups)
                formulas[i] = substituted(formulas[i], column, meaning)
        if x_means is not None and self.found:
            self.notes.append("x_means was not needed, because the raw column is there.")
        elif x_means is not None and not (isinstance(x_means, int | float) and x_means == 0):
            formulas[0] = self._restore(sample, formulas[0], x_means)
        stored_here = [found for found in self.found if found.column in self._available]
        sample.learn(found.held for found in stored_here if found.held)
        if stored_here:
            sample = Sample(sample.source, sample.recipe, stored_here)
        return sample, formulas

    def _define(self, column: str, groups: Sequence[Factor]) -> Expression:
        """Define an x_c that the data lack."""
        raw = self._raw[column]
        meaning = centred_within(column, raw, groups)
        mean = f"mean in each group of {groups[0].title}" if groups else "overall mean"
        self.notes.append(f"{column} was computed as {raw} minus its {mean}.")
        self.found.append(Centring(column, raw, meaning))
        return meaning

    def _stored(self, sample: Sample, column: str, formulas: Sequence[Formula]) -> Centring | None:
        """Find out how a stored x_c was made from x, if it was."""
        raw = self._raw[column]
        groups = [g for formula in formulas for g in candidate_groups(formula, column, self._group)]
        if len(formulas) > 1:
            groups += [factor for formula in formulas for factor in formula.categoricals]
        found = _relate(sample, column, raw, [*groups, *filter(None, [self._group])])
        if found is None:
            self.notes.append(
                f"{column} is not {raw} centred within the model's groups, so it was used as it is."
            )
        else:
            self.found.append(found)
        return found

    def _meaning(self, stored: Centring, groups: Sequence[Factor]) -> Expression:
        """Say what stands for a stored x_c in a formula that has these groups."""
        column, raw, held = stored.column, stored.raw, stored.held
        if held is not None and isinstance(held.args[1], Constant):
            self.notes.append(
                f"{column} is {raw} minus {held.args[1].value:.10g}. It was used as it is, and "
                f"values of x are on the scale of {raw}."
            )
            return held
        for group in groups:
            if held is not None and held.args[1] == group.expression:
                self.notes.append(
                    f"{column} is {raw} centred within {group.title}, so {raw} was used to compare "
                    "the groups."
                )
                return held
        self.notes.append(
            f"{column} is {raw} with means taken off, so in a model without those groups {raw} was "
            "used, centred about its overall mean."
        )
        return Call("center", (Name(raw),))

    def _restore(self, sample: Sample, formula: Formula, x_means: Any) -> Formula:
        """Define x by adding back the means that the user gives."""
        model = recognise(formula, self._group)
        x, groups = model.x and model.x.expression, model.groups
        if not isinstance(x, Name) or groups is None:
            raise RegformulaError(
                "x_means= applies to lines whose x is a column centred within groups. "
                "Put the group in the formula, or name it with group=."
            )
        sample.learn([groups])
        spread, glimpse = sample.run(MeasureSpread(x, groups)), sample.run(TakeGlimpse(x.name))
        raw = raw_name(x.name)
        is_centred = raw or np.abs(spread.means).max() <= glimpse.deviation / 2
        if not is_centred and hasattr(x_means, "items"):
            raise RegformulaError(f"x_means= was given, but {x.name} is not centred within groups.")
        raw = raw if raw and raw not in self._available else f"uncentred {x.name}"
        held = Call(CENTRED, (Name(raw), groups))
        sample.recipe.states[held] = _read_means(x_means, spread.levels)
        self.found.append(Centring(x.name, raw, held, trust_raw=False))
        self.notes.append(
            f"Each group's mean from x_means was added back to {x.name} to compare the groups."
        )
        in_formula = any(factor.expression == groups for factor in formula.factors)
        return substituted(formula, x.name, held if in_formula else Call("center", (Name(raw),)))


def _relate(sample: Sample, column: str, raw: str, groups: Sequence[Factor]) -> Centring | None:
    """Find whether x - x_c is a constant in each group, in groups not named, or in all the rows."""
    if not (sample.is_numeric(column) and sample.is_numeric(raw)):
        return None
    differences = Differences(sample, column, raw)
    if not differences.exist or differences.change_the_origin():
        return None
    for group in dict.fromkeys(group.expression for group in groups):
        sample.learn([group])
        if (offsets := differences.by_group(group)) is not None:
            if differences.are_one_constant(group):
                break
            held = Call(CENTRED, (Name(raw), group))
            sample.recipe.states[held] = offsets
            return Centring(column, raw, held)
    else:
        count = 0 if groups else differences.count_hidden_groups()
        if count != 1:
            return Centring(column, raw, None) if count else None
    shifted = Call(CENTRED, (Name(raw), Constant(differences.overall.mean)))
    return Centring(column, raw, shifted, trust_raw=False)


def _read_means(x_means: Any, levels: Sequence[Hashable]) -> dict[Hashable, float]:
    if isinstance(x_means, Real):
        x_means = dict.fromkeys(levels, x_means)
    if not hasattr(x_means, "items"):
        raise RegformulaError('x_means must map each group to its mean, as in {"A": 3.5}, or be 0.')
    given = {str(key): mean for key, mean in x_means.items()} | dict(x_means.items())
    for level in levels:
        if level not in given and str(level) not in given:
            raise RegformulaError(f"x_means has no mean for the group {level!r}.")
    return {v: finite(f"x_means[{v!r}]", given.get(v, given.get(str(v)))) for v in levels}


def candidate_groups(formula: Formula, column: str, named: Factor | None) -> list[Factor]:
    """List the formula's factors within which a column may have been centred."""
    groups = formula.categoricals
    if named is not None:
        return [factor for factor in groups if factor.expression == named.expression]
    crossed = [
        factor
        for term in formula.terms
        if column in columns_of(*(member.expression for member in term if not member.categorical))
        for factor in term
        if factor.categorical
    ]
    return list({factor.expression: factor for factor in crossed or groups}.values())


def centred_within(column: str, raw: str, groups: Sequence[Factor]) -> Call:
    """Write x centred within the one group, or about its overall mean if there is none."""
    if len(groups) > 1:
        raise RegformulaError(
            f"{column} could be {raw} centred within {listed(group.title for group in groups)}. "
            f"Name the group with group=, or use {raw} itself."
        )
    if groups:
        return Call(CENTRED, (Name(raw), groups[0].expression))
    return Call("center", (Name(raw),))


def substituted(formula: Formula, column: str, expression: Expression) -> Formula:
    """Put an expression in the place of a column."""
    return formula.with_factors(
        lambda whole: rewrite(whole, lambda part: expression if part == Name(column) else part)
    )
