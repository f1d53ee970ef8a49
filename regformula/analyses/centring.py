"""Columns that were centred within groups: recovering x where possible, and noticing where not."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from regformula.analyses.study import LostMeans, finite
from regformula.analyses.sums import GroupSums
from regformula.arrays import EPSILON, Array
from regformula.data.batch import Request
from regformula.data.table import Source, Table
from regformula.engine.sample import MeasureSpread, Sample
from regformula.engine.summary import Summary
from regformula.errors import RegformulaError, listed
from regformula.formula.evaluate import Recipe
from regformula.formula.model import Model
from regformula.formula.terms import (
    CENTRED,
    RESTORED,
    Call,
    Expression,
    Factor,
    Formula,
    Name,
    as_groups,
    columns_of,
    quoted,
)

SUFFIX = "_c"
_COLUMNS_SEARCHED = 50
_VALUES_INSPECTED = 10_000


def raw_name(column: str) -> str | None:
    """Give 'x' for 'x_c'."""
    return column.removesuffix(SUFFIX) or None if column.endswith(SUFFIX) else None


def candidate_groups(formula: Formula, column: str, named: Factor | None) -> list[Factor]:
    """List the formula's factors within which a column may have been centred."""
    groups = [factor for factor in formula.factors if factor.categorical]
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


def computed(column: str, raw: str, groups: Sequence[Factor]) -> tuple[Expression, str]:
    """Define an x_c that the data lack (rule 1), with a note."""
    if len(groups) > 1:
        raise RegformulaError(
            f"{column} could be {raw} centred within {listed(group.title for group in groups)}. "
            f"Name the group with group=, or use {raw} itself."
        )
    if not groups:
        return Call(
            "center", (Name(raw),)
        ), f"{column} was computed as {raw} minus its overall mean."
    note = f"{column} was computed as {raw} minus its mean in each group of {groups[0].title}."
    return Call(CENTRED, (Name(raw), groups[0].expression)), note


def recovered(
    sample: Sample, table: Table, column: str, raw: str, groups: Sequence[Factor]
) -> tuple[Expression, str] | None:
    """Define x_c through x, if the two differ by a constant in each group (rule 2), with a note."""
    for group in groups:
        offsets = _offsets(sample, column, raw, group.expression)
        if offsets is not None:
            note = (
                f"{column} is {raw} centred within {group.title}, so {raw} was used to compare "
                "the groups."
            )
            return Call(CENTRED, (Name(raw), group.expression), (("offsets", offsets),)), note
    if groups:
        return None
    if _offsets(sample, column, raw, None) is not None or any(
        _offsets(other, column, raw, group.expression) is not None
        for other, group in _other_groupings(table, [column, raw], sample.source.request.weights)
    ):
        note = (
            f"{column} is {raw} with means taken off, so {raw} was used, centred about its "
            "overall mean."
        )
        return Call("center", (Name(raw),)), note
    return None


def restored(sample: Sample, model: Model, x_means: Any) -> tuple[str, Expression, str]:
    """Define a centred column through the x that the user's group means give back, with a note."""
    x = None if model.x is None else model.x.expression
    if not isinstance(x, Name) or model.group is None:
        raise RegformulaError(
            "x_means= applies to lines whose x is a column centred within groups. "
            "Put the group in the formula, or name it with group=."
        )
    group = model.group.expression
    sample.learn([group])
    spread = sample.run(MeasureSpread(x, group))
    if isinstance(x_means, Real):
        x_means = dict.fromkeys(spread.levels, x_means)
    elif not hasattr(x_means, "items"):
        raise RegformulaError('x_means must map each group to its mean, as in {"A": 3.5}, or be 0.')
    elif not raw_name(x.name) and not _near_zero(spread.means, _head(sample, x)):
        raise RegformulaError(f"x_means= was given, but {x.name} is not centred within groups.")
    given: Mapping[Any, Any] = {str(key): mean for key, mean in x_means.items()} | dict(
        x_means.items()
    )
    for level in spread.levels:
        if level not in given and str(level) not in given:
            raise RegformulaError(f"x_means has no mean for the group {level!r}.")
    means = tuple(
        (level, finite(f"x_means[{level!r}]", given.get(level, given.get(str(level)))))
        for level in spread.levels
    )
    raw = Call(RESTORED, (x, group), (("offsets", means),))
    note = f"Each group's mean from x_means was added back to {x.name} to compare the groups."
    return x.name, Call(CENTRED, (raw, group), (("offsets", means),)), note


def lost_means(sample: Sample, summary: Summary, model: Model, table: Table) -> list[LostMeans]:
    """Find the columns of a model that look centred within its groups (rule 3)."""
    if model.x is not None and model.group is not None:
        x = model.raw_x.expression
        suspects = [name for name in columns_of(x) if raw_name(name) or x == Name(name)]
        sums = GroupSums.of(summary, model)
        means, deviation = sums.x_mean + sums.x_origin, sums.x_deviation
        if isinstance(x, Name) and not raw_name(x.name):
            small = deviation and (np.abs(means) <= 0.05 * deviation / np.sqrt(sums.n)).all()
            if small and _are_zero(means, sums.n, _head(sample, x)):
                return [LostMeans(x.name, model.group)]
            if sample.source.request.weights is None:  # otherwise the plain means may be zero
                return []
        groups = [model.group]
    else:
        numeric = [factor.expression for factor in model.formula.factors if not factor.categorical]
        suspects = [name for name in columns_of(*numeric) if raw_name(name)]
        groups = [factor for factor in model.formula.factors if factor.categorical]
    suspects = [
        name for name in suspects if isinstance(sample.source.first.columns[name], np.ndarray)
    ]
    if not groups and model.x is not None:
        for name in suspects:
            _refuse_pooling(table, name)
    return [
        LostMeans(n, group)
        for n in suspects
        for group in groups
        if _looks_centred(sample, n, group)
    ]


def _looks_centred(sample: Sample, column: str, group: Factor) -> bool:
    spread, head = (
        sample.run(MeasureSpread(Name(column), group.expression)),
        _head(sample, Name(column)),
    )
    if _are_zero(spread.means, spread.count, head):
        return True
    only_overall = _are_zero(np.array([spread.mean]), spread.count.sum(keepdims=True), head)
    return bool(raw_name(column)) and not only_overall and _near_zero(spread.means, head)


def _refuse_pooling(table: Table, column: str) -> None:
    """Refuse one line through a column that was centred within groups the formula leaves out."""
    alone = Sample(Source(table, Request({column: "any"})), Recipe())
    overall, head = alone.run(MeasureSpread(Name(column))), _head(alone, Name(column))
    if not _are_zero(overall.means, overall.count, head):
        return
    for sample, group in _other_groupings(table, [column], None):
        spread = sample.run(MeasureSpread(Name(column), group.expression))
        if _are_zero(spread.means, spread.count, head):
            raise RegformulaError(f"This is not the single line. {LostMeans(column, group).reason}")


def _other_groupings(
    table: Table, columns: Sequence[str], weights: str | None
) -> Iterator[tuple[Sample, Factor]]:
    """Read some columns beside each other column that could be a group."""
    others = [name for name in table.names if name and name not in (*columns, weights)]
    for name in others[:_COLUMNS_SEARCHED]:
        group = Factor(quoted(name), as_groups(Name(name)))
        with suppress(RegformulaError):  # a column that cannot be read is not the group
            request = Request({**dict.fromkeys(columns, "any"), name: "labels"})
            sample = Sample(Source(table, request), Recipe())
            if 2 * len(sample.first.labels(group.expression).levels) <= len(sample.first):
                yield sample, group


def _offsets(
    sample: Sample, column: str, raw: str, group: Expression | None
) -> tuple[tuple[Hashable, float], ...] | None:
    """Give x - x_c for each group, if it is constant in each to the digits stored."""
    stored = [sample.source.first.columns[name] for name in (column, raw)]
    if not all(isinstance(values, np.ndarray) for values in stored):
        return None
    sample.learn([group] if group else [])
    spread = sample.run(MeasureSpread(Call("-", (Name(raw), Name(column))), group))
    centred, uncentred = _head(sample, Name(column)), _head(sample, Name(raw))
    rounding = min(_last_digit(centred) + _last_digit(uncentred), 0.25 * float(centred.std()))
    tolerance = 1.001 * rounding + _storage_error(centred) + _storage_error(uncentred)
    if (spread.high - spread.low).max() > tolerance:
        return None
    return tuple(zip(spread.levels, spread.means.tolist(), strict=True))


def _head(sample: Sample, column: Expression) -> Array:
    """Take values from all over the first batch."""
    values = sample.first.numbers(column)
    return values[:: max(1, len(values) // _VALUES_INSPECTED)]


def _near_zero(means: Array, values: Array) -> bool:
    return bool((np.abs(means) <= 0.5 * values.std(ddof=len(values) > 1)).all())


def _are_zero(means: Array, counts: Array, values: Array) -> bool:
    """Whether means are zero to the digits stored, and closer to it than chance would put them."""
    deviation = float(values.std())
    rounding = np.minimum(0.501 * _last_digit(values), 0.05 * deviation / np.sqrt(counts))
    return deviation > 0 and bool((np.abs(means) <= rounding + 1e-6 * deviation).all())


def _last_digit(values: Array) -> float:
    """Find the unit of the last digit that the largest values were rounded to, or 0."""
    sizes = np.abs(values.astype(float))
    if not sizes.max():
        return 0.0
    exponent = int(np.floor(np.log10(sizes.max())))
    largest = sizes[sizes >= 10.0**exponent][:200]
    for power in range(min(exponent, 0), exponent - 13, -1):
        scaled = largest / 10.0**power
        if np.abs(scaled - np.rint(scaled)).max() <= _storage_error(values) / 10.0**power:
            return float(10.0**power)
    return 0.0


def _storage_error(values: Array) -> float:
    resolution = 2 * float(np.finfo(np.float32).eps) if values.dtype == np.float32 else 32 * EPSILON
    return resolution * float(np.abs(values.astype(float)).max())
