"""The count, mean and range of a column in each group, in a form that merges across batches."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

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
        return cls._collect(
            groups.levels, groups.codes.astype(np.intp), None, values, values, values
        )

    @classmethod
    def merge(cls, parts: Sequence["Spread"]) -> "Spread":
        """Combine the statistics of several batches."""
        labels = [level for part in parts for level in part.levels]
        levels = tuple(dict.fromkeys(labels))
        columns = zip(
            *((part.count, part.total, part.low, part.high) for part in parts), strict=True
        )
        count, total, low, high = map(np.concatenate, columns)
        return cls._collect(levels, positions(labels, levels), count, total, low, high)

    @classmethod
    def _collect(
        cls,
        levels: tuple[Hashable, ...],
        codes: Array,
        count: Array | None,
        total: Array,
        low: Array,
        high: Array,
    ) -> "Spread":
        size = len(levels)
        lows, highs = np.full(size, np.inf), np.full(size, -np.inf)
        np.minimum.at(lows, codes, low)
        np.maximum.at(highs, codes, high)
        everything = cls(
            levels, np.bincount(codes, count, size), np.bincount(codes, total, size), lows, highs
        )
        return everything.select([levels[i] for i in np.flatnonzero(everything.count)])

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
