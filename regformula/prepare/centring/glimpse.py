"""A few thousand values from all over a column, which show its spread and how it was rounded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regformula.arrays import EPSILON, Array
from regformula.formula.evaluate import ModelFrame
from regformula.formula.terms import Name

_SIZE = 4000
# Places at steps that no design's period can match.
_PLACES = np.sort(np.arange(_SIZE) * 5**0.5 % 1)


@dataclass(frozen=True, eq=False)
class Glimpse:
    """Some rows of a column. Glimpses of two columns hold the same rows."""

    rows: Array
    total: int

    @cached_property
    def values(self) -> Array:
        """Those that are not missing."""
        return np.asarray(self.rows[np.isfinite(self.rows)], dtype=float)

    @cached_property
    def deviation(self) -> float:
        """The standard deviation."""
        return float(self.values.std(ddof=len(self.values) > 1))

    @property
    def has_both_signs(self) -> bool:
        """Whether it could be centred at all."""
        return bool(self.values.min() < 0 < self.values.max())

    @cached_property
    def storage_error(self) -> float:
        """A bound on the error that binary floats add."""
        single = self.rows.dtype == np.float32
        resolution = 2 * float(np.finfo(np.float32).eps) if single else 32 * EPSILON
        return resolution * float(np.abs(self.values).max())

    @cached_property
    def last_digit(self) -> float:
        """The unit of the last digit that the largest values were rounded to, or 0."""
        sizes = np.abs(self.values)
        if not sizes.max():
            return 0.0
        exponent = int(np.floor(np.log10(sizes.max())))
        largest = sizes[sizes >= 10.0**exponent]
        for power in range(min(exponent, 0), exponent - 13, -1):
            scaled = largest / 10.0**power
            if np.abs(scaled - np.rint(scaled)).max() <= self.storage_error / 10.0**power:
                return float(10.0**power)
        return 0.0


@dataclass(frozen=True)
class TakeGlimpse:
    """The job of taking a glimpse of a numeric column."""

    column: str

    def of(self, frame: ModelFrame) -> Glimpse:
        """Reduce one batch."""
        return Glimpse(_thinned(frame.numbers(Name(self.column)), _SIZE), len(frame))

    def merge(self, parts: Sequence[Glimpse]) -> Glimpse:
        """Combine the results of several batches, each in proportion to its rows."""
        total = sum(part.total for part in parts)
        shares = [_thinned(part.rows, 1 + _SIZE * part.total // total) for part in parts]
        return Glimpse(np.concatenate(shares), total)


def _thinned(values: Array, size: int) -> Array:
    if len(values) <= size:
        return values
    return values[(_PLACES[:: max(1, _SIZE // size)] * len(values)).astype(np.intp)]
