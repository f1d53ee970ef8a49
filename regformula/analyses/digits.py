"""How finely a column's values were stored, which says how nearly an identity can hold."""

import numpy as np

from regformula.arrays import EPSILON, Array
from regformula.engine.sample import Sample
from regformula.formula.terms import Name

_PLACES = np.sort(np.arange(4000) * 5**0.5 % 1)


def some_values(sample: Sample, column: str) -> Array:
    """Take values from all over the first batch, at steps that no design's period can match."""
    values = sample.first.numbers(Name(column))
    if len(values) <= len(_PLACES):
        return values
    return values[(_PLACES * len(values)).astype(np.intp)]


def last_digit(values: Array) -> float:
    """Find the unit of the last digit that the largest values were rounded to, or 0."""
    sizes = np.abs(values.astype(float))
    if not sizes.max():
        return 0.0
    exponent = int(np.floor(np.log10(sizes.max())))
    largest = sizes[sizes >= 10.0**exponent][:200]
    for power in range(min(exponent, 0), exponent - 13, -1):
        scaled = largest / 10.0**power
        if np.abs(scaled - np.rint(scaled)).max() <= storage_error(values) / 10.0**power:
            return float(10.0**power)
    return 0.0


def storage_error(values: Array) -> float:
    """Bound the error that binary floats add to these values."""
    resolution = 2 * float(np.finfo(np.float32).eps) if values.dtype == np.float32 else 32 * EPSILON
    return resolution * float(np.abs(values.astype(float)).max())
