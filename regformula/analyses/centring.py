"""Defining a centred column, such as x_c, through x itself."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from regformula.analyses.digits import last_digit, some_values, storage_error
from regformula.analyses.study import Centring, finite
from regformula.arrays import Array
from regformula.data.batch import Request
from regformula.data.source import Source
from regformula.data.table import Table
from regformula.engine.sample import MeasureSpread, Sample
from regformula.errors import RegformulaError, listed
from regformula.formula.evaluate import Recipe
from regformula.formula.model import Model
from regformula.formula.terms import (
    CENTRED,
    RESTORED,
    Call,
    Constant,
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


def computed(column: str, raw: str, groups: Sequence[Factor]) -> Centring:
    """Define an x_c that the data lack."""
    if len(groups) > 1:
        raise RegformulaError(
            f"{column} could be {raw} centred within {listed(group.title for group in groups)}. "
            f"Name the group with group=, or use {raw} itself."
        )
    centred, mean = Call("center", (Name(raw),)), "overall mean"
    if groups:
        centred = Call(CENTRED, (Name(raw), groups[0].expression))
        mean = f"mean in each group of {groups[0].title}"
    note = f"{column} was computed as {raw} minus its {mean}."
    return Centring(column, raw, centred, centred, note)


def recovered(
    sample: Sample,
    table: Table,
    column: str,
    groups: Sequence[Factor],
    elsewhere: Sequence[Factor],
) -> Centring | None:
    """Define x_c through x, if the two differ by a constant in each group.

    `groups` are the formula's own. `elsewhere` are those of the formulas it is compared with.
    """
    raw = column.removesuffix(SUFFIX)
    for group in groups:
        if stored := _as_stored(sample, column, group):
            note = (
                f"{column} is {raw} centred within {group.title}, so {raw} was used to compare "
                "the groups."
            )
            return Centring(column, raw, stored, stored, note)
    candidates: Iterable[tuple[Sample, Factor | None]] = [(sample, group) for group in elsewhere]
    if not groups:
        others = other_groupings(table, [column, raw], sample.source.request.weights)
        candidates = chain([(sample, None)], candidates, others)
    for rows, other in candidates:
        if stored := _as_stored(rows, column, other):
            note = (
                f"{column} is {raw} with means taken off, so in a model without those groups "
                f"{raw} was used, centred about its overall mean."
            )
            return Centring(column, raw, Call("center", (Name(raw),)), stored, note)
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
    elif not raw_name(x.name) and not near_zero(spread.means, some_values(sample, x.name)):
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


def other_groupings(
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


def near_zero(means: Array, values: Array) -> bool:
    """Whether every mean is within half a standard deviation of zero."""
    return bool((np.abs(means) <= 0.5 * values.std(ddof=len(values) > 1)).all())


def _as_stored(sample: Sample, column: str, group: Factor | None) -> Call | None:
    """Write x_c in terms of x, if x - x_c is constant in each group to the digits stored."""
    raw, groups = column.removesuffix(SUFFIX), None if group is None else group.expression
    if not all(isinstance(sample.source.first.columns[n], np.ndarray) for n in (column, raw)):
        return None
    sample.learn([groups] if groups else [])
    spread = sample.run(MeasureSpread(Call("-", (Name(raw), Name(column))), groups))
    both = [some_values(sample, name) for name in (column, raw)]
    fine, coarse = sorted(map(last_digit, both))
    rounding = min(1.001 * coarse + 0.99 * fine, 0.6 * float(both[0].std()))
    if (spread.high - spread.low).max() > rounding + sum(map(storage_error, both)):
        return None
    if groups is None:
        return Call("-", (Name(raw), Constant(spread.mean)))
    offsets = tuple(zip(spread.levels, spread.means.tolist(), strict=True))
    return Call(CENTRED, (Name(raw), groups), (("offsets", offsets),))
