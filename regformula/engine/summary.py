"""The summary of the rows: a triangular factor of [1, numeric columns, y] within each cell.

A cell is one combination of the categorical factors. Any model's columns are, within a cell, a
fixed multiple of these, so one summary serves every coding and every submodel. For lines it holds
just each group's n, means and centred sums.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import compress
from math import prod
from typing import Any

import numpy as np

from regformula import limits
from regformula.arrays import EPSILON, Array, slices
from regformula.data.columns import Labels, cells_of, positions
from regformula.engine.sample import Job, Sample
from regformula.engine.triangle import Triangle, factor_in_chunks, merge, triangulate
from regformula.engine.variables import Part, Variables
from regformula.errors import RegformulaError, unknown
from regformula.formula.evaluate import ModelFrame
from regformula.formula.levels import level_order
from regformula.formula.terms import Expression, columns_of

# Rows are worked on in chunks that fit the processor's cache.
CHUNK_ROWS = 32_768
# Numbers that were saved with 15 digits are this uncertain, relative to their size.
STORED_RESOLUTION = 16 * EPSILON


@dataclass(frozen=True, eq=False)
class Rows:
    """Observations, or rows of R that stand for them, in the summary's columns."""

    values: Array  # a row each for the constant, the numeric parts and y, less their origins
    codes: Mapping[Expression, Array]

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def __getitem__(self, rows: slice) -> "Rows":
        return Rows(self.values[:, rows], {key: code[rows] for key, code in self.codes.items()})


@dataclass(frozen=True, eq=False)
class Summary:
    """All that least squares needs to know about some rows."""

    variables: Variables
    widths: Mapping[Expression, int]
    levels: Mapping[Expression, tuple[Hashable, ...]]
    chosen_order: Mapping[Expression, tuple[Hashable, ...] | None]
    cells: Array  # factors x cells, as positions in `levels`
    counts: Array
    origin: Array  # subtracted from each column first, so that an offset costs no digits
    resolution: Array  # each column's relative rounding error, as stored
    triangle: Triangle

    @cached_property
    def n(self) -> int:
        """The number of rows."""
        return int(self.counts.sum())

    @cached_property
    def starts(self) -> dict[Part, int]:
        """The first column of each numeric part. The empty part is the constant."""
        starts, start = {(): 0}, 1  # type: tuple[dict[Part, int], int]
        for part in self.variables.parts:
            starts[part] = start
            start += prod(self.widths[member] for member in part)
        return starts

    @property
    def rounding(self) -> float:
        """A bound on the relative error that summing the rows added."""
        terms = min(int(self.counts.max()), CHUNK_ROWS)
        return EPSILON * (8 + (terms / 4 if len(self.counts) > 1 else terms**0.5))

    def totals(self, factor: Expression, column: int) -> tuple[Array, Array]:
        """Give the total weight at each level of a factor, and a column's weighted total there."""
        codes, first = self.cells[self.variables.factors.index(factor)], self.triangle.local[:, 0]
        weights = np.bincount(codes, first[:, 0] ** 2)
        shifted = np.bincount(codes, first[:, 0] * first[:, column])
        return weights, shifted + weights * self.origin[column]

    @cached_property
    def rows(self) -> Rows:
        """The rows of R. The pooled ones come last, and are zero wherever a cell would matter."""
        cell, local = self.triangle.local_rows()
        pooled = np.zeros((len(local), len(self.triangle.pooled)))
        pooled[-len(self.triangle.pooled) :] = self.triangle.pooled.T
        cell = np.concatenate([cell, np.zeros(pooled.shape[1], np.intp)])
        codes = dict(zip(self.variables.factors, self.cells[:, cell], strict=True))
        return Rows(np.hstack([local, pooled]), codes)

    def observations(
        self, frame: ModelFrame, variables: Variables, response: bool, width: int = 0
    ) -> Iterator[tuple[slice, Rows]]:
        """Lay out a batch's rows, unweighted, in chunks that suit a design of some `width`.

        Columns outside `variables` stay zero.
        """
        codes = {factor: self.codes(frame, factor) for factor in variables.factors}
        columns = {
            self.starts[part] + offset: column
            for part in variables.parts
            for offset, column in enumerate(_part_columns(frame, part))
        }
        if response:
            columns[len(self.origin) - 1] = frame.numbers(variables.response)
        for chunk in slices(len(frame), _chunk_rows(max(len(self.origin), width))):
            values = np.zeros((len(self.origin), chunk.stop - chunk.start))
            values[0] = 1
            for place, column in columns.items():
                np.subtract(column[chunk], self.origin[place], out=values[place], dtype=float)
            yield chunk, Rows(values, {factor: code[chunk] for factor, code in codes.items()})

    def codes(self, frame: ModelFrame, factor: Expression) -> Array:
        """Give the position of each row's level, refusing a level that was not fitted."""
        labels = frame.labels(factor)
        codes = labels.positions_in(self.levels[factor])
        if codes.min(initial=0) < 0:
            error = unknown("level", labels.decode()[codes.argmin()], self.levels[factor])
            raise RegformulaError(f"{frame.recipe.name(factor)}: {error}")
        return codes


def summarise(sample: Sample, variables: Variables, later: Iterable[Job[Any]] = ()) -> Summary:
    """Reduce the rows. Levels are put in order only once all of them have been seen."""
    sample.learn(variables.expressions)
    summary = sample.run(_Summarise(variables), later)
    levels, cells = {}, summary.cells.copy()
    for codes, (factor, found) in zip(cells, summary.levels.items(), strict=True):
        levels[factor] = level_order(factor, list(found), summary.chosen_order[factor])
        if levels[factor] != found:
            codes[:] = positions(found, levels[factor])[codes]
    return replace(summary, levels=levels, cells=cells)


@dataclass(frozen=True)
class _Summarise:
    """The job of reducing rows to a Summary."""

    variables: Variables

    def of(self, frame: ModelFrame) -> Summary:
        """Reduce one batch."""
        variables = self.variables
        numeric = dict.fromkeys(member for part in variables.parts for member in part)
        widths = {member: frame.numbers(member)[0].size for member in numeric}
        part_widths = [prod(widths[member] for member in part) for part in variables.parts]
        require_width(1 + sum(part_widths))
        local = 1 + sum(part_widths[: len(variables.varying)])
        labels = [_in_use(frame, factor) for factor in variables.factors]
        cell, table = np.zeros(0, np.intp), np.zeros((0, 1), np.intp)
        if labels:
            cell, table = cells_of([c.codes for c in labels], [len(c.levels) for c in labels])
        _require_size(table.shape[1], local, 2 + sum(part_widths))
        response = frame.numbers(variables.response)
        if response.ndim > 1:
            raise RegformulaError("The response must be one column.")
        sources = [(part, c) for part in variables.parts for c in _part_columns(frame, part)]
        sources.append(((variables.response,), response))
        origin = np.array([0.0, *(_origin(frame, *source) for source in sources)])
        resolution = np.array([0.0, *(_resolution(frame, *source) for source in sources)])
        size, weights = table.shape[1], frame.batch.weights
        if weights is not None:
            _require_scale("The weights", float(weights.max()))
        triangle = _factor([c for _, c in sources], origin, weights, cell, size, local)
        if weights is None:
            counts = np.rint(triangle.local[:, 0, 0] ** 2).astype(np.int64)
        else:
            counts = np.bincount(cell, minlength=size) if labels else np.array([len(frame)])
        by_factor = dict(zip(variables.factors, labels, strict=True))
        levels = {factor: c.levels for factor, c in by_factor.items()}
        chosen = {factor: c.levels if c.ordered else None for factor, c in by_factor.items()}
        return _without_empty_cells(
            Summary(variables, widths, levels, chosen, table, counts, origin, resolution, triangle)
        )

    def merge(self, parts: Sequence[Summary]) -> Summary:
        """Combine the summaries of several batches, whose levels may differ."""
        first = parts[0]
        levels, chosen, codes = {}, {}, []
        for i, factor in enumerate(self.variables.factors):
            levels[factor] = tuple(dict.fromkeys(v for part in parts for v in part.levels[factor]))
            _require_groups(", ".join(columns_of(factor)), len(levels[factor]))
            orders = {part.chosen_order[factor] for part in parts}
            chosen[factor] = orders.pop() if len(orders) == 1 else None
            codes.append(
                np.concatenate(
                    [positions(p.levels[factor], levels[factor])[p.cells[i]] for p in parts]
                )
            )
        cell, table = np.zeros(len(parts), np.intp), first.cells
        if codes:
            cell, table = cells_of(codes, [len(found) for found in levels.values()])
        size = table.shape[1]
        _require_size(size, *first.triangle.local.shape[1:])
        origins = np.array([part.origin for part in parts])
        origin = np.clip(0, origins.min(axis=0), origins.max(axis=0))
        moved = []
        for part in parts:
            rows = part.triangle.local.copy()
            rows[:, 0] += rows[:, 0, :1] * (part.origin - origin)
            moved.append(replace(part.triangle, local=rows))
        places = np.split(cell, np.cumsum([len(part.counts) for part in parts])[:-1])
        counts = np.bincount(cell, np.concatenate([part.counts for part in parts]), size)
        resolution = np.max([part.resolution for part in parts], axis=0)
        triangle = merge(moved, places, size)
        return _without_empty_cells(
            Summary(
                self.variables,
                first.widths,
                levels,
                chosen,
                table,
                counts.astype(np.int64),
                origin,
                resolution,
                triangle,
            )
        )


def require_width(columns: int) -> None:
    """Refuse a design that is too wide to factor."""
    if columns > limits.DESIGN_WIDTH:
        raise RegformulaError(
            f"The model needs {columns:,} columns; the limit is {limits.DESIGN_WIDTH:,}. "
            "Look for an id or a measurement that is being used as a factor."
        )


def _require_groups(name: str, count: int) -> None:
    if count > limits.GROUPS:
        raise RegformulaError(
            f"{name} has {count:,} different values; the limit is {limits.GROUPS:,} groups. "
            "It looks like an id or a measurement, not a group."
        )


def _require_size(cells: int, local: int, columns: int) -> None:
    if cells * local * columns > limits.SUMMARY_ENTRIES:
        raise RegformulaError(
            f"The factors make {cells:,} combinations, which with these terms is past the limit of "
            f"{limits.SUMMARY_ENTRIES:,} stored sums. Use fewer factors or interactions."
        )


def _require_scale(name: str, size: float) -> None:
    if size and not limits.SMALLEST_VALUE <= size <= limits.LARGEST_VALUE:
        raise RegformulaError(
            f"{name}: the largest value is {size:.3g} in size, outside the limits of "
            f"{limits.SMALLEST_VALUE:g} to {limits.LARGEST_VALUE:g}. Change its unit."
        )


def _in_use(frame: ModelFrame, factor: Expression) -> Labels:
    labels = frame.labels(factor)
    if len(labels.levels) > limits.GROUPS:
        _require_groups(frame.recipe.name(factor), int(np.count_nonzero(np.bincount(labels.codes))))
    return labels


def _part_columns(frame: ModelFrame, part: Part) -> list[Array]:
    """Multiply out a part's columns, with its first member changing fastest."""
    members = [frame.numbers(member).reshape(len(frame), -1).T for member in part]
    with np.errstate(over="ignore"):
        return list(
            reduce(
                lambda left, right: [np.multiply(a, b, dtype=float) for b in right for a in left],  # type: ignore[arg-type, return-value]
                members,
            )
        )


def _origin(frame: ModelFrame, part: Part, column: Array) -> float:
    """Choose the point of a column's range nearest zero, which no value can be smaller than."""
    low, high = float(column.min()), float(column.max())
    _require_scale(":".join(map(frame.recipe.name, part)), max(-low, high))
    return min(max(low, 0.0), high)


def _resolution(frame: ModelFrame, part: Part, column: Array) -> float:
    stored: list[Any] = [frame.batch.columns[name] for name in columns_of(*part)]
    head = column[:64].astype(float)
    if any(getattr(values, "dtype", None) == np.float32 for values in stored):
        whole_below, resolution = 2.0**20, float(np.finfo(np.float32).eps)
    else:
        whole_below, resolution = 2.0 ** (49 if column.dtype.kind == "f" else 53), STORED_RESOLUTION
    whole = np.abs(head).max() < whole_below and (head == np.rint(head)).all()
    return 0.0 if whole else resolution


def _chunk_rows(columns: int) -> int:
    return max(min(CHUNK_ROWS, 2**21 // columns), 2 * columns)


def _factor(
    columns: list[Array], origin: Array, weights: Array | None, cell: Array, size: int, local: int
) -> Triangle:
    def factor(chunk: slice) -> Triangle:
        block = np.empty((len(origin), chunk.stop - chunk.start))
        for row, column, start in zip(block[1:], columns, origin[1:], strict=True):
            np.subtract(column[chunk], start, out=row, dtype=float)
        if weights is not None:
            block[1:] *= np.sqrt(weights[chunk], out=block[0])
        return triangulate(block, cell[chunk], size, local, ones=weights is None)

    chunks = slices(len(columns[0]), max(_chunk_rows(len(origin)), 16 * size))
    return factor_in_chunks(factor, list(chunks), len(columns))


def _without_empty_cells(summary: Summary) -> Summary:
    """Drop the cells and levels that have no rows."""
    used, whole = slice(None) if summary.counts.all() else summary.counts > 0, summary.triangle
    cells, levels = summary.cells[:, used], {}
    for codes, (factor, found) in zip(cells, summary.levels.items(), strict=True):
        present = np.bincount(codes) > 0
        levels[factor] = tuple(compress(found, present.tolist()))
        if not present.all():
            codes[:] = (np.cumsum(present) - 1)[codes]
    triangle = Triangle(whole.local[used], whole.pooled, whole.leftover[used])
    counts = summary.counts[used]
    return replace(summary, levels=levels, cells=cells, counts=counts, triangle=triangle)
