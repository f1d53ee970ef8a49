"""The count, mean and range of a column in each group, in a form that merges across batches."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from regformula.arrays import Array
from regformula.data.columns import Labels, positions


@dataclass(frozen=True, eq=False)
class Spread:
    """Unweighted statistics by level. Without groups there is one level, None."""

    levels: tuple[Hashable, ...]
    count: Array
    total: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, values: Array, groups: Labels | None = None) -> "Spread":
        """Measure one batch."""
        if groups is None:
            statistics = np.array([[len(values)], [values.sum()], [values.min()], [values.max()]])
            return cls((None,), *statistics)
        return _collect(groups.levels, groups.codes.astype(np.intp), None, values, values, values)

    @classmethod
    def merge(cls, parts: Sequence["Spread"]) -> "Spread":
        """Combine the statistics of several batches."""
        labels = [level for part in parts for level in part.levels]
        levels = tuple(dict.fromkeys(labels))
        statistics = np.hstack([[part.count, part.total, part.low, part.high] for part in parts])
        return _collect(levels, positions(labels, levels), *statistics)

    def select(self, levels: Sequence[Hashable]) -> "Spread":
        """Keep the given levels, in their order."""
        at = positions(levels, self.levels)
        return Spread(tuple(levels), self.count[at], self.total[at], self.low[at], self.high[at])

    @property
    def means(self) -> Array:
        """The mean in each group."""
        means: Array = self.total / self.count
        return means

    @property
    def mean(self) -> float:
        """The mean over all groups."""
        return float(self.total.sum() / self.count.sum())


def _collect(
    levels: Sequence[Hashable], codes: Array, n: Array | None, total: Array, low: Array, high: Array
) -> Spread:
    """Pool by level some sets of `n` rows each, or single rows, and drop the levels with none."""
    size = len(levels)
    lows, highs = np.full(size, np.inf), np.full(size, -np.inf)
    np.minimum.at(lows, codes, low)
    np.maximum.at(highs, codes, high)
    counts, totals = np.bincount(codes, n, size), np.bincount(codes, total, size)
    used = counts > 0
    return Spread(tuple(compress(levels, used)), *(v[used] for v in (counts, totals, lows, highs)))
