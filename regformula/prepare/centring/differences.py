"""What x - x_c says about how x_c was made, to the digits that the two were stored with."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regformula import limits
from regformula.arrays import Array
from regformula.data.columns import Labels
from regformula.data.spread import Spread
from regformula.engine.sample import MeasureSpread, Sample
from regformula.errors import RegformulaError
from regformula.formula.evaluate import ModelFrame
from regformula.formula.terms import Expression, Name
from regformula.prepare.centring.glimpse import TakeGlimpse


@dataclass(frozen=True)
class _MeasureDifferences:
    """The job of finding the spread of x - x_c, and of x_c, in the rows that have x.

    Rows are sorted into groups, or else into bins of x - x_c. With too many it gives up.
    """

    column: str
    raw: str
    groups: Expression | None = None
    bin_width: float = np.inf

    def of(self, frame: ModelFrame) -> list[Spread]:
        centred = frame.numbers(Name(self.column)).astype(float)
        differences = frame.numbers(Name(self.raw)) - centred
        known = np.isfinite(differences)
        differences, centred = differences[known], centred[known]
        if self.groups is None:
            labels = Labels.of(np.rint(differences / self.bin_width) + 0.0)
        else:
            labels = frame.labels(self.groups)[known]
        if len(labels.levels) > limits.GROUPS:
            return []
        return [Spread.of(differences, labels), Spread.of(centred, labels)]

    def merge(self, parts: Sequence[list[Spread]]) -> list[Spread]:
        return [Spread.merge(spreads) for spreads in zip(*parts, strict=False)]


class Differences:
    """The differences between a raw column and a centred one, over all the rows."""

    def __init__(self, sample: Sample, column: str, raw: str) -> None:
        self._sample, self._column, self._raw = sample, column, raw
        self._centred, self._x = (sample.run(TakeGlimpse(name)) for name in (column, raw))
        self.exist = len(self._x.values) > 1

    @cached_property
    def overall(self) -> Spread:
        """Their mean and range."""
        return self._measure()[0]

    def change_the_origin(self) -> bool:
        """Whether they are one constant that no value of x is near, as from Kelvin to Celsius."""
        if self.overall.high[0] - self.overall.low[0] > self._tolerances[1]:
            return False
        spread = self._sample.run(MeasureSpread(Name(self._column)))
        return bool(max(spread.low[0], -spread.high[0]) > self._x.storage_error)

    def by_group(self, groups: Expression) -> dict[Hashable, float] | None:
        """Give each group's difference, if it is one constant in every group."""
        spread = self._measure(groups)[0]
        in_use = self._sample.run(MeasureSpread(Name(self._column), groups)).levels
        if (spread.high - spread.low).max() > self._tolerances[1] or len(in_use) > len(spread.low):
            return None
        return dict(zip(spread.levels, spread.means.tolist(), strict=True))

    def are_one_constant(self, groups: Expression) -> bool:
        """Whether the groups' constants differ by much less than rounding does within a group."""
        spread = self._measure(groups)[0]
        return bool(np.ptp(spread.means) <= (spread.high - spread.low).max() / 4 + self._storage)

    def count_hidden_groups(self) -> int:
        """Count the constants that were taken off x, or give 0 if x_c is something else."""
        for tolerance in self._tolerances:
            count = self._count_constants(tolerance)
            if count > 1 and self.overall.count[0] < self._x.total:
                break  # without the groups, a missing x cannot be worked out
            if count:
                return count
        else:
            if not self._leave_doubt():
                return 0
        raise RegformulaError(
            f"{self._column} may be {self._raw} centred within groups that the formula leaves out, "
            f"and then this is not the single line. Name them with group=, or use {self._raw} "
            f"itself. If {self._column} is another variable, rename it."
        )

    def _count_constants(self, tolerance: float) -> int:
        """Count the tight, well separated clusters of differences, if x_c is centred in them."""
        spreads = self._measure(bin_width=tolerance / 4)
        if not spreads:
            return 0
        bins, centred = spreads
        order = np.argsort(bins.low)
        low, high = bins.low[order], bins.high[order]
        starts = np.flatnonzero(np.append(True, low[1:] - high[:-1] > tolerance))
        if (np.maximum.reduceat(high, starts) - low[starts]).max() > tolerance:
            return 0
        counts, totals = (np.add.reduceat(v[order], starts) for v in (centred.count, centred.total))
        means = totals / counts
        between = counts @ (means - centred.mean) ** 2 / counts.sum()
        # Two unrelated columns have as many differences as values, and a drift sorts x_c by them.
        varied = len(np.unique(self._centred.values)) > len(starts)
        overlapping = varied and between < self._centred.deviation**2 / 2
        are_groups = 2 * len(starts) <= counts.sum() and (
            overlapping or np.abs(means).max() <= tolerance / 2
        )
        return len(starts) if are_groups or len(starts) == 1 else 0

    def _leave_doubt(self) -> bool:
        """Whether x moves one for one with x_c, and rounding may have run the groups together."""
        known = np.isfinite(self._x.rows)
        x, centred = self._x.values, self._centred.values[known]
        bins: Array = np.unique(np.rint((x - centred) / self._tolerances[1]))
        if not self._centred.has_both_signs or 2 * len(bins) > len(x):
            return False
        centred = centred - centred.mean()
        return bool(0.5 * (centred @ centred) < centred @ x < 1.5 * (centred @ centred))

    @property
    def _storage(self) -> float:
        return self._centred.storage_error + self._x.storage_error or 1e-300

    @cached_property
    def _tolerances(self) -> tuple[float, float]:
        """How far rounding can spread one constant: that of x_c alone, and that of both."""
        fine, coarse = sorted([self._centred.last_digit, self._x.last_digit])
        most = 0.6 * self._centred.deviation
        alone, both = 0.999 * self._centred.last_digit, 1.001 * coarse + 0.99 * fine
        return min(alone, most) + self._storage, min(both, most) + self._storage

    def _measure(self, groups: Expression | None = None, bin_width: float = np.inf) -> list[Spread]:
        return self._sample.run(_MeasureDifferences(self._column, self._raw, groups, bin_width))
