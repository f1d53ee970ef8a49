"""The triangular factor R of a matrix whose first columns belong to each group separately.

Least squares needs only R, since R'R = X'X. When the first few columns ("local": the constant,
and x for different lines) are separate for each group, R has a few rows per group and one shared
triangle below them. Gram-Schmidt within groups gives the first, and Householder QR the second.
Both work on residuals and never subtract sums of squares, so a nearly perfect fit keeps its digits.

R's rows can stand in for the rows they came from. Merging two factors, and fitting a smaller
model, are therefore the same operation again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dgeqrf

from regformula.arrays import Array

_FEW = 4


@dataclass(frozen=True, eq=False)
class Triangle:
    """R, in two parts."""

    local: Array  # groups x local columns x all columns
    pooled: Array  # the square triangle of the other columns, of which the response is last
    leftover: Array  # where only the response is pooled, its sum of squares by group

    def local_rows(self) -> tuple[Array, Array]:
        """Give the group of each local row, and those rows as a block with a row per column."""
        groups, local, columns = self.local.shape
        return np.repeat(np.arange(groups), local), self.local.reshape(-1, columns).T.copy()


class _ManyGroups:
    """Sums within groups, and the reverse: giving each observation its group's value."""

    def __init__(self, groups: Array, size: int) -> None:
        self._groups = groups.astype(np.intp, copy=False)
        self._size = size

    def counts(self) -> Array:
        return np.bincount(self._groups, minlength=self._size)

    def sums(self, values: Array) -> Array:
        return np.bincount(self._groups, values, self._size)

    def spread(self, values: Array, out: Array) -> Array:
        return np.asarray(values.take(self._groups, out=out, mode="clip"))


class _FewGroups:
    """The same through indicator columns. With few groups, bincount waits on its own writes."""

    def __init__(self, groups: Array, size: int, length: int) -> None:
        self._size = size
        self._length = length
        if size > 1:
            self._masks = groups == np.arange(size, dtype=groups.dtype)[:, None]
            self._indicators = self._masks.astype(float)

    def counts(self) -> Array:
        if self._size == 1:
            return np.array([self._length])
        return np.array([np.count_nonzero(mask) for mask in self._masks])

    def sums(self, values: Array) -> Array:
        return np.atleast_1d(values.sum() if self._size == 1 else self._indicators @ values)

    def spread(self, values: Array, out: Array) -> Array:
        return values if self._size == 1 else np.matmul(values, self._indicators, out=out)


def triangulate(block: Array, groups: Array, size: int, local: int, ones: bool = False) -> Triangle:
    """Factor a block that has one row per column of the matrix. The block is overwritten.

    `groups` numbers each observation's group below `size`. `ones` says that the first column is
    all ones, so that it need not be read.
    """
    rows = np.zeros((size, local, len(block)))
    scratch = np.empty(block.shape[1])
    by_group = _FewGroups(groups, size, len(scratch)) if size <= _FEW else _ManyGroups(groups, size)

    def sums(left: Array | None, right: Array) -> Array:
        return by_group.sums(right if left is None else np.multiply(left, right, out=scratch))

    for i in range(local):
        pivot = None if ones and i == 0 else block[i]
        squares = by_group.counts() if pivot is None else sums(pivot, pivot)
        rows[:, i, i] = length = np.sqrt(squares)
        squares[squares == 0] = 1
        for j in range(i + 1, len(block)):
            slopes = sums(pivot, block[j]) / squares
            rows[:, i, j] = slopes * length
            fitted = by_group.spread(slopes, scratch)
            block[j] -= fitted if pivot is None else np.multiply(fitted, pivot, out=scratch)
    if len(block) - local > 1:
        return Triangle(rows, _upper_factor(block[local:].T), np.zeros(size))
    leftover = sums(block[-1], block[-1])
    return Triangle(rows, np.sqrt([[leftover.sum()]]), leftover)


def merge(parts: Sequence[Triangle], places: Sequence[Array], size: int) -> Triangle:
    """Factor the union of several parts' rows. `places` renumbers each part's groups."""
    local = parts[0].local.shape[1]
    place = np.concatenate(places)
    stacked = np.concatenate([part.local for part in parts])
    between = triangulate(
        stacked.reshape(-1, stacked.shape[2]).T.copy(), np.repeat(place, local), size, local
    )
    pooled = _upper_factor(np.vstack([between.pooled, *(part.pooled for part in parts)]))
    within = np.bincount(place, np.concatenate([part.leftover for part in parts]), size)
    return Triangle(between.local, pooled, between.leftover + within)


def accumulate(parts: Iterable[Triangle]) -> Triangle:
    """Merge parts that share one numbering of groups, holding only a few at a time."""
    held: list[Triangle] = []

    def merged() -> Triangle:
        size = len(held[0].local)
        return held[0] if len(held) == 1 else merge(held, [np.arange(size)] * len(held), size)

    for part in parts:
        held.append(part)
        if len(held) * (part.local.size + part.pooled.size) > 2**20:
            held = [merged()]
    return merged()


def _upper_factor(matrix: Array) -> Array:
    width = matrix.shape[1]
    factor = np.zeros((width, width))
    if len(matrix):
        top = dgeqrf(matrix, lwork=64 * width, overwrite_a=True)[0][:width]
        factor[: len(top)] = np.triu(top)
    return factor
