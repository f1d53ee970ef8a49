"""Linear functions of a model's parameters: contrasts, means, slopes, gaps and predictions.

With different lines in 1,000 groups, the gap between groups 3 and 7 at x = 5 involves four of the
2,000 parameters. So a row lists only the groups that it touches, here (3, 7), with its weights on
their constants and slopes, here ((1, 5), (-1, -5)). Its weights on the shared columns follow.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from regformula.arrays import Array
from regformula.engine.design import Design
from regformula.engine.summary import Rows


@dataclass(frozen=True, eq=False)
class LinearFunctions:
    """One function in each row. A group may be listed twice in a row, and its weights then add."""

    groups: Array  # rows x touched
    local: Array  # rows x touched x local columns
    shared: Array  # rows x shared columns
    constant: Array  # a known number that each row adds

    @classmethod
    def of_shared(cls, design: Design, weights: Array) -> "LinearFunctions":
        """Weigh the shared columns alone."""
        rows = len(weights)
        local = np.zeros((rows, 1, len(design.local)))
        return cls(np.zeros((rows, 1), np.intp), local, weights, np.zeros(rows))

    @classmethod
    def of_rows(cls, design: Design, rows: Rows) -> "LinearFunctions":
        """Give the mean response in each of some rows."""
        block, local = design.block(rows).T, len(design.local)
        groups = design.groups(rows)[:, None]
        return cls(groups, block[:, None, :local], block[:, local:-1], np.zeros(len(rows)))

    @classmethod
    def stack(cls, parts: Sequence["LinearFunctions"]) -> "LinearFunctions":
        """Put functions that touch equally many groups below one another."""
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: Array | slice) -> "LinearFunctions":
        return LinearFunctions(*(field[rows] for field in vars(self).values()))

    def __sub__(self, other: "LinearFunctions") -> "LinearFunctions":
        rest = (self.shared - other.shared, self.constant - other.constant)
        if not np.array_equal(self.groups, other.groups):
            groups = np.hstack([self.groups, other.groups])
            return LinearFunctions(groups, np.hstack([self.local, -other.local]), *rest)
        local = self.local - other.local
        touched = slice(None if local.any() else 1)
        return LinearFunctions(self.groups[:, touched], local[:, touched], *rest)

    def plus(self, constant: Array | float) -> "LinearFunctions":
        """Add known numbers."""
        return replace(self, constant=self.constant + constant)

    def mixed(self, weights: Array) -> "LinearFunctions":
        """Form a weighted sum of the rows for each row of `weights`."""
        used = np.flatnonzero(weights.any(axis=0))
        weights, parts = weights[:, used], self[used]
        counted: Any = parts.local.any(axis=2)
        counted[0, 0] = True  # so that some group is listed
        rows, places = np.nonzero(counted)
        order = np.argsort(parts.groups[rows, places], kind="stable")
        rows, places = rows[order], places[order]
        groups, starts = np.unique(parts.groups[rows, places], return_index=True)
        return LinearFunctions(
            np.broadcast_to(groups, (len(weights), len(groups))),
            np.add.reduceat(weights[:, rows, None] * parts.local[rows, places], starts, axis=1),
            weights @ parts.shared,
            weights @ parts.constant,
        )

    def local_times(self, values: Array) -> Array:
        """Apply the local weights to values that are given by group and local column."""
        if self.groups.shape[1] <= 2 or not values.size:
            return np.asarray(np.einsum("mtl,mtl...->m...", self.local, values[self.groups]))
        return np.asarray(self.sparse_local(len(values)) @ values.reshape(-1, *values.shape[2:]))

    def sparse_local(self, size: int) -> Any:
        """Give the local weights as a sparse matrix over the parameters of `size` groups."""
        rows, touched, width = self.local.shape
        columns = self.groups[:, :, None] * width + np.arange(width)
        pointers = np.arange(rows + 1) * touched * width
        return sparse.csr_array(
            (self.local.ravel(), columns.ravel(), pointers), (rows, size * width)
        )

    def dense_local(self) -> tuple[Array, Array]:
        """Give the positions of the local parameters that matter, and a matrix over just those."""
        width = self.local.shape[2]
        rows, places, columns = np.nonzero(self.local)
        touched, at = np.unique(self.groups[rows, places] * width + columns, return_inverse=True)
        size = len(self) * len(touched)
        matrix = np.bincount(rows * len(touched) + at, self.local[rows, places, columns], size)
        return touched, matrix.reshape(len(self), len(touched)).astype(float, copy=False)

    def gram(self, size: int, other: "LinearFunctions", other_size: int, scale: Array) -> Array:
        """Sum the outer products of these rows with the other's, each times its `scale`."""
        scaled = replace(other, local=other.local * scale[:, None, None])
        left = (self.sparse_local(size).T, self.shared.T)
        right = (scaled.sparse_local(other_size), other.shared * scale[:, None])
        products = [[a @ b for b in right] for a in left]
        products[0][0] = products[0][0].toarray()
        return np.block(products)


@dataclass(frozen=True)
class Deferred:
    """Many linear functions, which are made a slice at a time, as they might not fit in memory."""

    count: int
    make: Callable[[slice], LinearFunctions]

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: slice) -> LinearFunctions:
        return self.make(rows)
