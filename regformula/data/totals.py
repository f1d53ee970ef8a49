"""Refusing a closing block of sums or means, which would pass for data.

Such a row is known by its arithmetic, not by its words. Ordinary rows can match a sum or a mean
too, so each piece of evidence is weighed by the chance that an ordinary row would show it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import prod, sqrt
from typing import NamedTuple

import numpy as np

from regformula.arrays import Array
from regformula.data.columns import DATE, Column, Labels, RowNames
from regformula.data.header import Row, holds_values
from regformula.errors import RegformulaError

_LONGEST_BLOCK = 16
_UNROUNDED = 10  # decimals
_TOO_UNLIKELY = 0.015
# Designed values match to any number of digits: log 1 + log 2 + log 4 is log 8.
_LEAST_CHANCE = 1e-4
# A product of chances is smaller than the chance of so small a product, so each match pays this.
_DOUBT = 15
# The weight of a label such as Total, of extra digits, and, against, of a cell that does not match.
_STRONG = 1e-3
_USUAL_LABEL = re.compile(r"(grand |sub)?(totals?|sums?|means?|averages?|avg)\W*", re.IGNORECASE)


class _Match(NamedTuple):
    """A cell that equals its column's sum or mean."""

    chance: float
    stands_alone: bool  # it needs no label to support it
    is_new: bool  # of three or more rows above, none has this value
    is_mean: bool = False


@dataclass
class _Numbers:
    """A numeric column: the count and sum of all its rows, and its last values and cells."""

    count: int = 0
    total: float = 0.0
    values: Array = field(default_factory=lambda: np.empty(0))
    cells: Sequence[str] = ()

    def match(self, start: int, row: int, named: bool) -> _Match | None:
        """Compare one row with the sum and the mean of the rows above `start`."""
        value, above, block = self.values[row], self.values[:start], self.values[start:]
        above, block = above[np.isfinite(above)], block[np.isfinite(block)]
        count, total = self.count - len(block), self.total - block.sum()
        if len(above) < 2 or not above.any():
            return None
        size = float(abs(value) / np.nanmax(np.abs(self.values[:row])))
        if named and size > 2:  # a total that was not kept up to date
            return _Match(1 / size, False, True)
        step, is_new = self._steps[:start].min(), bool(count > 2 and value not in above)

        def chance_of(target: float, divisor: int, rounded_cells: bool) -> float:
            miss = max(0.0, abs(value - target) - 1e-12 * abs(self.total))
            if miss > self._steps[row] / 2 + rounded_cells * step * sqrt(count / 2) / divisor:
                return 0
            width = max(np.max(above), value) - min(np.min(above), value) + step
            return max(_LEAST_CHANCE, float(_DOUBT * (2 * miss + step / divisor) / width))

        # Each of a series of doublings is nearly the sum of the others, so there it must be exact.
        # A grand total is half the sum of rows that include subtotals.
        for target in (total, total / 2) if count > 5 and size > 1 else (total,):
            if chance := chance_of(target, 1, rounded_cells=not 1 < size < 2.5):
                usual_size = max(1, abs(above[-1]) / (np.abs(above[:-1]).max() + step))
                rarity = max(1.0, size / usual_size) ** -min(30, int(np.count_nonzero(above)))
                return _Match(chance * rarity, is_new and bool(value), is_new)
        if chance := chance_of(total / count, count, rounded_cells=True):
            digits, usual = _decimals(self.cells[row]), max(map(_decimals, self.cells[:start]))
            longer = digits > usual or (is_new and digits >= _UNROUNDED)
            return _Match(chance * (_STRONG if longer else 1), longer, is_new, is_mean=True)
        return None

    @cached_property
    def _steps(self) -> Array:
        """The unit of each value's last decimal."""
        written = (np.format_float_positional(value, trim="-") for value in self.values)
        return np.array([10.0 ** -_decimals(text) for text in written])


class Totals:
    """The running sums of a file's numeric columns, given each column's position by its name."""

    def __init__(self, positions: Mapping[str, int]) -> None:
        self._positions = positions
        self._numbers: dict[int, _Numbers] = {}

    def add(self, columns: Mapping[str, Column], foot: Sequence[Row], rows: RowNames) -> None:
        """Count a batch. With the last one comes `foot`, the cells of its last rows."""
        for name, position in self._positions.items():
            values = columns[name].values
            if not isinstance(values, Labels) and columns[name].unit != DATE:
                numbers = self._numbers.setdefault(position, _Numbers())
                finite = np.isfinite(values)
                known = values if finite.all() else values[finite]
                numbers.count += len(known)
                numbers.total += float(known.sum())
                numbers.values = values[len(values) - len(foot) :]
                numbers.cells = _column(foot, position)
        if foot and (row := self._find_summary(foot)) is not None:
            raise RegformulaError(
                f"The numbers in {rows.describe(len(rows) - len(foot) + row)} are totals or means "
                "of the rows above it. Delete that row and any others that are not data. If it is "
                "data, move it to the top."
            )

    def _find_summary(self, foot: Sequence[Row]) -> int | None:
        numeric = {i: n for i, n in self._numbers.items() if len(n.values) == len(foot)}
        labels = [_column(foot, i) for i in range(max(map(len, foot))) if i not in numeric]
        filled = np.flatnonzero(sum(np.isfinite(numbers.values) for numbers in numeric.values()))
        closing: list[int] = filled[-_LONGEST_BLOCK:].tolist()
        for i, start in enumerate(closing):
            # Below an ordinary row, the others are not compared with the rows above that one.
            for row in closing[i:] if _oddity(labels, start, start) <= 1 else [start]:
                if _is_summary(numeric.values(), labels, closing[i:], row):
                    return row
        return None


def _is_summary(
    numeric: Iterable[_Numbers], labels: Sequence[Sequence[str]], block: Sequence[int], row: int
) -> bool:
    """Weigh the evidence that one row of a closing block sums up the rows above the block."""
    named = any(_USUAL_LABEL.fullmatch(c[row]) and c.count(c[row]) == 1 for c in labels)
    found = [n.match(block[0], row, named) for n in numeric if np.isfinite(n.values[row])]
    if not any(found):
        return False
    oddity = _STRONG if named else _oddity(labels, block[0], row)
    matches, chance = [match for match in found if match], min(1, oddity)
    if not all(found):
        # The centre point of a design is the mean of its factors, though not of its response.
        matches = [m for m in matches if m.stands_alone and (oddity < 0.01 or not m.is_mean)]
        chance /= _STRONG
    is_one_more_name = oddity == 1 and all(match.is_new for match in matches)
    if not matches or not (oddity < 1 or is_one_more_name or any(m.stands_alone for m in matches)):
        return False
    chance *= prod(match.chance for match in matches)
    # Each ordinary-looking row makes it less likely that this is a closing block at all.
    others = [min(1, _oddity(labels, block[0], other)) for other in block if other != row]
    return chance * (8 ** others.count(1) if 1 in others else prod(others)) < _TOO_UNLIKELY


def _oddity(labels: Sequence[Sequence[str]], start: int, row: int) -> float:
    """Give the chance of a row's most unusual label, beside those above `start`."""
    return min((_label_chance(cells, start, row) for cells in labels), default=np.inf)


def _label_chance(cells: Sequence[str], start: int, row: int) -> float:
    """Estimate how often a label is as unlike those above it as this one.

    Gives 1 for one more name in a column of names, and infinity where there is nothing to remark.
    """
    label, above = cells[row], cells[:start]
    if label in above or holds_values([label]) or (label and cells.count(label) > 1):
        return np.inf
    chance = _novelty(label, above)
    if label and all(above):
        chance *= _novelty(_shape(label), [*map(_shape, above)])
    return np.inf if chance == 1 and re.search(r"\d", label) else chance


def _novelty(item: str, earlier: Sequence[str]) -> float:
    """Give Good and Turing's chance that the next item is a new one, if this one is."""
    counts = Counter(earlier)
    return 1 if item in counts else (list(counts.values()).count(1) + 1) / (len(earlier) + 1)


@lru_cache(4096)
def _shape(label: str) -> str:
    """Reduce a label to its pattern, so that s7 and s12 are alike."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", lambda word: "aa"[: len(word[0])], label))


def _decimals(cell: str) -> int:
    found = re.search(r"[.,](\d+)$", cell)
    return len(found[1]) if found else 0


def _column(rows: Sequence[Row], position: int) -> list[str]:
    return [row[position].strip() if position < len(row) else "" for row in rows]
