"""Linear combinations of a model's parameters, stored by the groups that they touch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from regformula.arrays import Array


@dataclass(frozen=True, eq=False)
class Combinations:
    """One combination in each row. Means, slopes, contrasts and predictions are all these.

    A row lists the groups that it touches, each once, with its loadings on their intercepts and
    slopes, and then its loadings on the parameters that all groups share.
    """

    groups: Array  # rows x touched
    local: Array  # rows x touched x local parameters
    shared: Array  # rows x shared parameters

    @classmethod
    def stack(cls, parts: Sequence["Combinations"]) -> "Combinations":
        """Put combinations below one another."""
        fields = zip(*((part.groups, part.local, part.shared) for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: Array | slice) -> "Combinations":
        return Combinations(self.groups[rows], self.local[rows], self.shared[rows])

    def differences(self, left: Array, right: Array) -> "Combinations":
        """Subtract rows from rows that touch other groups."""
        a, b = self[left], self[right]
        return Combinations(
            np.hstack([a.groups, b.groups]), np.hstack([a.local, -b.local]), a.shared - b.shared
        )

    def mixed(self, weights: Array) -> "Combinations":
        """Form weighted sums of rows that touch one group each."""
        used = np.flatnonzero(weights.any(axis=0))
        used = used[np.argsort(self.groups[used, 0], kind="stable")]
        groups, starts = np.unique(self.groups[used, 0], return_index=True)
        local = np.add.reduceat(weights[:, used, None] * self.local[used, 0], starts, axis=1)
        return Combinations(
            np.tile(groups, (len(weights), 1)), local, weights[:, used] @ self.shared[used]
        )

    def dot(self, local: Array, shared: Array) -> Array:
        """Evaluate each row at values of the local and shared parameters."""
        own = np.einsum("mtl,mtl...->m...", self.local, local[self.groups])
        return np.asarray(own + self.shared @ shared)

    def inner(self, other: "Combinations") -> Array:
        """Multiply row by row with combinations that touch the same groups."""
        own = np.einsum("mtl,mtl->m", self.local, other.local)
        return np.asarray(own + np.einsum("mq,mq->m", self.shared, other.shared))

    def dense(self, size: int) -> tuple[Array, Array]:
        """Give the positions of the parameters that are touched, and a matrix over just those."""
        groups, places = np.unique(self.groups, return_inverse=True)
        width = self.local.shape[2]
        local = np.zeros((len(self), len(groups), width))
        local[np.arange(len(self))[:, None], places.reshape(self.groups.shape)] = self.local
        columns = np.concatenate(
            [
                (groups[:, None] * width + np.arange(width)).ravel(),
                size * width + np.arange(self.shared.shape[1]),
            ]
        )
        matrix = np.hstack([local.reshape(len(self), -1), self.shared])
        touched = matrix.any(axis=0)
        return columns[touched], matrix[:, touched]

    def gram(self, size: int, other: "Combinations", other_size: int, scale: Array) -> Array:
        """Sum the outer products of these rows with the other's, each times its `scale`."""
        left = (self._sparse_local(size).T, self.shared.T)
        right = (other._sparse_local(other_size, scale), other.shared * scale[:, None])
        products = [[a @ b for b in right] for a in left]
        products[0][0] = products[0][0].toarray()
        return np.block(products)

    def _sparse_local(self, size: int, scale: Array | None = None) -> Any:
        rows, touched, width = self.local.shape
        values = self.local if scale is None else self.local * scale[:, None, None]
        columns = self.groups[:, :, None] * width + np.arange(width)
        pointers = np.arange(rows + 1) * touched * width
        return sparse.csr_array((values.ravel(), columns.ravel(), pointers), (rows, size * width))
