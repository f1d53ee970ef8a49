"""Array vocabulary that every layer shares."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

EPSILON = float(np.finfo(float).eps)


def slices(length: int, step: int) -> Iterator[slice]:
    """Cut range(length) into consecutive slices of at most `step`."""
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
