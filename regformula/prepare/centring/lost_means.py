"""Noticing a column that was centred within groups, whose means in those groups are lost."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from regformula.arrays import Array
from regformula.data.batch import Request
from regformula.data.columns import Labels
from regformula.data.series import Role
from regformula.data.source import Source
from regformula.data.spread import Spread
from regformula.data.table import Table
from regformula.engine.sample import FindFewValues, MeasureSpread, Sample
from regformula.engine.summary import Summary
from regformula.errors import RegformulaError
from regformula.formula.evaluate import ModelFrame, Recipe
from regformula.formula.model import Model
from regformula.formula.terms import Factor, Name, as_groups, columns_of, quoted
from regformula.prepare.centring.glimpse import Glimpse, TakeGlimpse
from regformula.prepare.centring.raw_column import raw_name

_SUGGESTIVE_NAME = re.compile(
    r"(?i:^xc$|_c$)|(?:(?<![A-Za-z])(?i:c)|(?<=[a-z])C)(?i:ent(?:red|ered))(?![a-z])"
)
_CODED_LEVELS = 5
_BY_CHANCE = 0.002
_ROWS_REMOVED = 3
_COLUMNS_SEARCHED = 50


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


def find_lost_means(
    sample: Sample, summary: Summary, models: Sequence[Model], table: Table
) -> tuple[list[LostMeans], list[str]]:
    """Find the columns that look centred within groups, and note each x_c that does not."""
    lost = [found for model in models for found in _in_model(sample, summary, model, table)]
    numeric = dict.fromkeys(name for model in models for name in model.formula.numeric_columns)
    notes = [
        f"{column} was taken as written. There is no column {raw} to confirm that it is on one "
        "scale for all rows, and not centred within groups."
        for column in filter(sample.is_numeric, numeric)
        if (raw := raw_name(column))
        and raw not in table.names
        and all(found.column != column for found in lost)
    ]
    return list(dict.fromkeys(lost)), notes


def _in_model(sample: Sample, summary: Summary, model: Model, table: Table) -> Iterator[LostMeans]:
    groups = [model.group] if model.group else model.formula.categoricals
    x = [] if model.x is None else columns_of(model.raw_x.expression)
    grouping = columns_of(*(group.expression for group in groups))
    suspects = model.formula.numeric_columns if groups else filter(raw_name, x)
    for column in filter(sample.is_numeric, suspects):
        glimpse = sample.run(TakeGlimpse(column))
        if column in grouping or not (glimpse.has_both_signs or _balanced_as_read(sample, column)):
            continue
        if not groups and raw_name(column) not in table.names:
            _refuse_pooling(sample, table, column)
        # The -1, 0 and 1 of a design have a mean of zero in every block.
        named = column in x or raw_name(column)
        if named or len(sample.run(FindFewValues(column))) > _CODED_LEVELS:
            centred_in = (g for g in groups if _looks_centred(sample, summary, column, g))
            yield from (LostMeans(column, group) for group in centred_in)


def _balanced_as_read(sample: Sample, column: str) -> bool:
    """Whether rows were left out, and with them the column's mean is near zero."""
    if not sample.source.dropped.notes() or not sample.run(TakeGlimpse(column)).deviation:
        return False
    spread = sample.run(SpreadAsRead(column))
    low, high = spread.low[0], spread.high[0]
    return bool(low < 0 < high and abs(spread.mean) < (high - low) / 4)


def _looks_centred(sample: Sample, summary: Summary, column: str, group: Factor) -> bool:
    """Whether a column's means are zero in each group, in the rows kept or in those read."""
    glimpse = sample.run(TakeGlimpse(column))
    place = summary.starts.get((Name(column),))
    if place is None or sample.source.request.weights is not None:
        spread = sample.run(MeasureSpread(Name(column), group.expression))
        counts, totals = spread.count, spread.total
    else:
        counts, totals = summary.totals(group.expression, place)
    if raw_name(column) and not glimpse.last_digit and min(abs(totals)) < 1e-9 * glimpse.deviation:
        return True  # no row has been removed from that group
    tallies, sources = [(counts, totals)], columns_of(group.expression)
    if len(sources) == 1 and _balanced_as_read(sample, column):
        before = sample.run(SpreadAsRead(column, sources[0]))
        tallies.append((before.count, before.total))
    near = (abs(t) <= np.maximum(n / 2, _ROWS_REMOVED) * glimpse.deviation for n, t in tallies)
    if not any(map(np.all, near)):
        return False
    if any(_are_zero(column, *tally, glimpse) for tally in tallies):
        return True
    # Removing rows moves the means of an x_c, so it is doubted unless it was centred overall.
    return bool(raw_name(column)) and not any(_only_overall(*tally, glimpse) for tally in tallies)


@dataclass(frozen=True)
class SpreadAsRead:
    """The job of finding a column's spread by group, counting the rows that were left out."""

    column: str
    group: str | None = None
    merge = staticmethod(Spread.merge)

    def of(self, frame: ModelFrame) -> Spread:
        """Reduce one batch."""
        parts = []
        for columns in filter(None, (frame.batch.columns, frame.batch.left_out)):
            values = np.asarray(columns[self.column], dtype=float)
            known, labels = np.isfinite(values), None
            if self.group is not None:
                labels = Labels.of(columns[self.group])
                known &= labels.codes >= 0
            if known.any():
                rows = slice(None) if known.all() else known
                parts.append(Spread.of(values[rows], None if labels is None else labels[rows]))
        return Spread.merge(parts or [Spread((), *np.empty((4, 0)))])


def _are_zero(column: str, counts: Array, totals: Array, glimpse: Glimpse) -> bool:
    """Whether the groups' means are zero to the digits stored.

    Rounding shifts a whole group alike, so its effect on a mean does not shrink with n. With
    coarse digits or many rows, raw values about zero pass that test too. The means must then be
    nearer zero than chance would put them, unless the column's name suggests centring.
    """
    means, deviation = totals / counts, glimpse.deviation
    by_chance = special.chdtr(max(len(means) - 1, 1), counts @ (means / deviation) ** 2)
    if by_chance >= _BY_CHANCE and not _SUGGESTIVE_NAME.search(column):
        return False
    within_rounding = np.abs(means).max() <= 0.501 * glimpse.last_digit + 1e-6 * deviation
    return bool(within_rounding and (by_chance < _BY_CHANCE or glimpse.last_digit <= deviation / 4))


def _only_overall(counts: Array, totals: Array, glimpse: Glimpse) -> bool:
    """Whether the overall mean is zero, while the groups' are too far out for that to be luck."""
    overall, digit = abs(totals.sum() / counts.sum()), glimpse.last_digit
    rounded = overall <= 0.501 * digit and np.abs(totals / counts).max() > 3 * digit
    return bool(overall <= 1e-6 * glimpse.deviation or rounded)


def _refuse_pooling(sample: Sample, table: Table, column: str) -> None:
    """Refuse one line through a column that is visibly centred within another column's groups."""
    glimpse, overall = sample.run(TakeGlimpse(column)), sample.run(SpreadAsRead(column))
    if not _are_zero(column, overall.count, overall.total, glimpse):
        return
    others = [name for name in table.names if name and table.names.count(name) == 1]
    others = [name for name in others if name != column][:_COLUMNS_SEARCHED]
    roles: dict[str, Role] = {column: "any", **dict.fromkeys(others, "labels")}
    request = Request(roles, spare=frozenset(others), missing=sample.source.request.missing)
    beside = Sample(Source(table, request), Recipe())
    jobs = [SpreadAsRead(column, name) for name in others]
    for name, job in zip(others, jobs, strict=True):
        spread = beside.run(job, jobs)
        are_groups = 1 < len(spread.levels) <= glimpse.total / 2
        if are_groups and _are_zero(column, spread.count, spread.total, glimpse):
            lost = LostMeans(column, Factor(quoted(name), as_groups(Name(name))))
            raise RegformulaError(f"This is not the single line. {lost.reason}")
