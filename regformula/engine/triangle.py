"""The triangular factor R of a matrix whose first columns belong to each group separately.

Least squares needs only R, since R'R = X'X. When the first few columns ("local": the constant,
and x for different lines) are separate for each group, R has a few rows per group and one shared
triangle below them. For [1, x, y] in one group, the rows are (√n, √n xbar, √n ybar), then
(0, √Sxx, Sxy/√Sxx), and the shared triangle is √RSS.

Gram-Schmidt within groups and Householder QR work on residuals, and never subtract sums of squares,
so a nearly perfect fit keeps its digits. For many rows, the Cholesky factor of the cross-products
is the same triangle at a fraction of the cost. It is used where it loses at most four digits.

R's rows can stand in for the rows they came from. Merging two factors, and fitting a smaller
model, are therefore the same operation again.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg.lapack import dgeqrf

from regformula.arrays import Array, slices
from regformula.threads import in_parallel

_FEW_GROUPS = 4
_SHARES = 4
_THREADED_COLUMNS = 32  # with fewer, threads spend their time waiting for the interpreter
_MANY_ROWS, _MANY_COLUMNS = 1000, 5  # from here, cross-products are quicker than QR
_LARGEST_INFLATION = 1e4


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

    def products(self, pivot: Array | None, columns: Array) -> Array:
        return np.column_stack([self.sums(c if pivot is None else c * pivot) for c in columns])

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

    def products(self, pivot: Array | None, columns: Array) -> Array:
        weights = self._indicators if self._size > 1 else np.ones((1, self._length))
        return np.asarray((weights if pivot is None else weights * pivot) @ columns.T)

    def spread(self, values: Array, out: Array) -> Array:
        return values if self._size == 1 else np.matmul(values, self._indicators, out=out)


def triangulate(block: Array, groups: Array, size: int, local: int, ones: bool = False) -> Triangle:
    """Factor a block that has one row per column of the matrix. The block is overwritten.

    `groups` numbers each observation's group below `size`. `ones` says that the first column is
    all ones, so that it need not be read.
    """
    rows, scratch = np.zeros((size, local, len(block))), np.empty(block.shape[1])
    by_group = (
        _FewGroups(groups, size, len(scratch)) if size <= _FEW_GROUPS else _ManyGroups(groups, size)
    )
    pivots = [None if ones and i == 0 else block[i] for i in range(local)]
    squares = np.empty((local, size))

    def sums(left: Array | None, right: Array) -> Array:
        return by_group.sums(right if left is None else np.multiply(left, right, out=scratch))

    def take_out(i: int, j: int) -> None:
        """Replace column j by what is left of it after local column i."""
        slopes = sums(pivots[i], block[j]) / squares[i]
        rows[:, i, j] = slopes * rows[:, i, i]
        fitted, pivot = by_group.spread(slopes, scratch), pivots[i]
        block[j] -= fitted if pivot is None else np.multiply(fitted, pivot, out=scratch)

    for i, pivot in enumerate(pivots):
        squares[i] = by_group.counts() if pivot is None else sums(pivot, pivot)
        rows[:, i, i] = np.sqrt(squares[i])
        squares[i, squares[i] == 0] = 1
        for j in range(i + 1, local):
            take_out(i, j)
    shared = block[local:]
    if len(shared) >= _MANY_COLUMNS and len(scratch) >= _MANY_ROWS:
        for i, pivot in enumerate(pivots):
            rows[:, i, local:] = by_group.products(pivot, shared) / np.sqrt(squares[i])[:, None]
        pooled = _cholesky_factor(shared, rows[:, :, local:].reshape(-1, len(shared)))
        if pooled is not None:
            return Triangle(rows, pooled, np.zeros(size))
    for i, j in product(range(local), range(local, len(block))):
        take_out(i, j)
    if len(shared) > 1:
        return Triangle(rows, _upper_factor(shared.T), np.zeros(size))
    leftover = sums(block[-1], block[-1])
    return Triangle(rows, np.sqrt([[leftover.sum()]]), leftover)


def _cholesky_factor(columns: Array, explained: Array) -> Array | None:
    """Factor what is left of the columns' cross-products, unless too many digits would cancel."""
    products = columns @ columns.T
    used = np.flatnonzero(np.diag(products))  # a level may be absent from these rows
    within = (products - explained.T @ explained)[np.ix_(used, used)]
    try:
        factor = np.linalg.cholesky(within, upper=True)
    except np.linalg.LinAlgError:
        return None
    with np.errstate(over="ignore"):
        inflation = (np.linalg.inv(factor) ** 2).sum(axis=1) * np.diag(products)[used]
    if not inflation.max(initial=0) <= _LARGEST_INFLATION:
        return None
    pooled = np.zeros(products.shape)
    pooled[np.ix_(used, used)] = factor
    return pooled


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


def factor_in_chunks(
    work: Callable[[slice], Triangle], chunks: Sequence[slice], columns: int
) -> Triangle:
    """Factor each chunk of some rows, and merge them. The result is the same on any machine."""
    if columns < _THREADED_COLUMNS:
        return _accumulate(map(work, chunks))
    shares = [chunks[i] for i in slices(len(chunks), max(-(-len(chunks) // _SHARES), 3))]
    return _accumulate(in_parallel(lambda share: _accumulate(map(work, share)), shares))


def _accumulate(parts: Iterable[Triangle]) -> Triangle:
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
