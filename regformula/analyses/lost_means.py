"""Noticing a column that was centred within groups, whose means in those groups are lost."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy import special

from regformula.analyses.centring import near_zero, other_groupings, raw_name
from regformula.analyses.digits import last_digit, some_values
from regformula.analyses.study import LostMeans
from regformula.arrays import Array
from regformula.data.batch import Request
from regformula.data.columns import Labels
from regformula.data.source import Source
from regformula.data.table import Table
from regformula.engine.sample import FindFewValues, MeasureSpread, Sample
from regformula.engine.summary import Summary
from regformula.errors import RegformulaError
from regformula.formula.evaluate import Recipe
from regformula.formula.model import Model
from regformula.formula.terms import Factor, Name, columns_of

_SUGGESTS_CENTRING = re.compile("c$|cent", re.IGNORECASE)
_CODED_LEVELS = 5
_BY_CHANCE = 0.02


def lost_means(sample: Sample, summary: Summary, model: Model, table: Table) -> Iterator[LostMeans]:
    """Find the columns of a model that look centred within its groups."""
    factors = model.formula.factors
    groups = [model.group] if model.group else [f for f in factors if f.categorical]
    x = [] if model.x is None else columns_of(model.raw_x.expression)
    if not groups:
        for column in filter(raw_name, x):
            if _may_be_centred(sample, column):
                _refuse_pooling(table, column)
        return
    grouping = columns_of(*(group.expression for group in groups))
    for column in columns_of(*(factor.expression for factor in factors if not factor.categorical)):
        if column in grouping or not _may_be_centred(sample, column):
            continue
        if column in x or raw_name(column) or not _is_coded(sample, column):
            yield from (
                LostMeans(column, group)
                for group in groups
                if _looks_centred(sample, summary, table, column, group)
            )


def _may_be_centred(sample: Sample, column: str) -> bool:
    """Rule out most columns without a pass over the rows."""
    if isinstance(sample.source.first.columns[column], Labels):
        return False
    values = some_values(sample, column)
    return sample.source.whole is None or bool(values.min() < 0 < values.max())


def _is_coded(sample: Sample, column: str) -> bool:
    """Whether a column is like the -1, 0, 1 of a design, whose mean is zero in every block."""
    return len(sample.run(FindFewValues(column))) <= _CODED_LEVELS


def _looks_centred(
    sample: Sample, summary: Summary, table: Table, column: str, group: Factor
) -> bool:
    values = some_values(sample, column)
    means, counts = _means(sample, summary, column, group)
    if not near_zero(means, values):
        return False
    if _are_zero(column, means, counts, values):
        return True
    if raw_name(column) and not _only_overall_is_zero(means, counts, values):
        return True
    if not sample.dropped.notes():
        return False
    with suppress(RegformulaError):  # it was perhaps centred before rows were dropped
        roles = sample.source.request.roles
        request = Request(
            {name: roles[name] for name in columns_of(Name(column), group.expression)}
        )
        whole = Sample(Source(table, request), sample.recipe)
        spread = whole.run(MeasureSpread(Name(column), group.expression))
        return _are_zero(column, spread.means, spread.count, values)
    return False


def _means(sample: Sample, summary: Summary, column: str, group: Factor) -> tuple[Array, Array]:
    """Give each group's plain mean and size, from the summary if it holds them."""
    place = summary.starts.get((Name(column),))
    if place is None or sample.source.request.weights is not None:
        spread = sample.run(MeasureSpread(Name(column), group.expression))
        return spread.means, spread.count
    codes = summary.cells[summary.needs.factors.index(group.expression)]
    first = summary.triangle.local[:, 0]
    counts = np.bincount(codes, summary.counts)
    totals = np.bincount(codes, first[:, 0] * first[:, place])
    return totals / counts + summary.origin[place], counts


def _are_zero(column: str, means: Array, counts: Array, values: Array) -> bool:
    """Whether means are zero to the digits stored.

    Rounding shifts a whole group alike, so its effect on a mean does not shrink with n. With
    coarse digits or many rows, raw values about zero pass that test too. The means must then be
    nearer zero than chance would put them, unless the column's name suggests centring.
    """
    deviation, digit = float(values.std()), last_digit(values)
    if not deviation or (np.abs(means) > 0.501 * digit + 1e-6 * deviation).any():
        return False
    if _SUGGESTS_CENTRING.search(column) and digit <= deviation / 4:
        return True
    return bool(special.chdtr(len(means), counts @ (means / deviation) ** 2) < _BY_CHANCE)


def _only_overall_is_zero(means: Array, counts: Array, values: Array) -> bool:
    """Whether the overall mean is zero, while the groups' are too far out for that to be luck."""
    overall, digit = abs(counts @ means / counts.sum()), last_digit(values)
    return bool(
        overall <= 1e-6 * values.std()
        or (overall <= 0.501 * digit and np.abs(means).max() > 3 * digit)
    )


def _refuse_pooling(table: Table, column: str) -> None:
    """Refuse one line through a column that was centred within groups the formula leaves out."""
    alone = Sample(Source(table, Request({column: "any"})), Recipe())
    overall, values = alone.run(MeasureSpread(Name(column))), some_values(alone, column)
    if not _are_zero(column, overall.means, overall.count, values):
        return
    for sample, group in other_groupings(table, [column], None):
        spread = sample.run(MeasureSpread(Name(column), group.expression))
        if _are_zero(column, spread.means, spread.count, values):
            raise RegformulaError(f"This is not the single line. {LostMeans(column, group).reason}")
