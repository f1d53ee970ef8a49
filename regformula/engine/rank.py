"""A design's triangular factor, with its redundant columns found and set aside.

statsmodels would split an effect between columns that determine each other, or discard a real
direction when x is a timestamp. So rank is decided here. A column is redundant when what is left
of it, after the earlier columns, is no larger than the rounding error of the numbers that went
into it. The same test on y detects an exact fit.

Take x = (1.1, 2.2, 3.3) and z = 3x. After the constant and x, about 1e-15 is left of z. Each value
of z may be off by that much, and so may three times each value of x, so z is redundant. Its null
vector, -3 on x and 1 on z, is the change of parameters that leaves every fitted value as it is.
"""

from functools import cached_property

import numpy as np

from regformula.arrays import Array, slices
from regformula.engine.design import Design
from regformula.engine.triangle import Triangle, factor_in_chunks, triangulate
from regformula.threads import serial_blas

NEGLIGIBLE = 1e-7


class Reduced:
    """The few rows that stand for all the data in one design, and which of its columns count."""

    local: Array  # groups x local columns x all columns, of which y is last
    pooled: Array  # a row for each kept shared column, over all the shared columns and y
    kept: Array
    inverse: Array  # of the kept columns' triangle
    rss: float  # zero where only rounding error is left

    @serial_blas
    def __init__(self, design: Design) -> None:
        self.design = design
        rows, local = design.summary.rows, len(design.local)
        step = max(2**20 // (local + design.width + 1), 4 * design.size, 4 * design.width)

        def factor(chunk: slice) -> Triangle:
            some = rows[chunk]
            return triangulate(design.block(some), design.groups(some), design.size, local)

        triangle = factor_in_chunks(factor, list(slices(len(rows), step)), design.width)
        self.local = triangle.local
        self.lengths = np.sqrt(
            (self.local[:, :, local:] ** 2).sum(axis=(0, 1)) + (triangle.pooled**2).sum(axis=0)
        )
        self.flat = np.zeros(design.size, dtype=bool)  # the groups whose x does not vary
        self.redundant: dict[int, Array] = {}  # each such column's slopes on the kept ones
        self._set_aside(triangle.pooled, self._noise())
        self.rank = design.size * local + len(self.kept)

    @cached_property
    def null_vectors(self) -> tuple[Array, Array]:
        """The local and shared parts of the null vector of each redundant column."""
        count = len(self.design.local)
        shared = np.zeros((self.design.width, len(self.redundant)))
        for vector, (column, slopes) in enumerate(self.redundant.items()):
            kept = self.kept[: len(slopes)]
            matters = np.abs(slopes) * self.lengths[kept] > NEGLIGIBLE * self.lengths[column]
            shared[column, vector] = 1
            shared[kept, vector] = -slopes * matters
        coupling = self.local[:, :, count:-1]
        local = -coupling @ shared
        scale = NEGLIGIBLE * np.maximum(
            np.abs(coupling) @ np.abs(shared), 1e-4 * self.lengths[list(self.redundant)]
        )
        for i in reversed(range(count)):
            for later in range(i + 1, count):
                local[:, i] -= self.local[:, i, later, None] * local[:, later]
            local[:, i] *= (np.abs(local[:, i]) > scale[:, i]) / self.local[:, i, i, None]
        return local, shared

    def _noise(self) -> Array:
        """Bound the rounding error in each shared column and in y."""
        design, summary = self.design, self.design.summary
        root_weights = self.local[:, :1, 0].ravel()
        shifts = np.abs(np.append(design.shift, design.y_shift))
        raw = self.lengths + shifts * np.sqrt(root_weights @ root_weights)
        resolution = summary.resolution[np.append(design.sources, -1)]
        noise: Array = resolution * raw + summary.rounding * self.lengths
        if design.slope is None:
            return noise
        x, spreads = design.local[1], self.local[:, 1, 1]
        lengths = np.hypot(self.local[:, 0, 1], spreads)
        x_noise = summary.resolution[x] * (lengths + abs(summary.origin[x]) * root_weights)
        x_noise += summary.rounding * lengths
        self.flat = spreads <= x_noise
        if not self.flat.any():
            noise += np.linalg.norm(self.local[:, 1, 2:] * (x_noise / spreads)[:, None], axis=0)
        return noise

    def _set_aside(self, pooled: Array, noise: Array) -> None:
        """Go through the shared columns in order, keeping those that add something."""
        width = len(pooled) - 1
        inverse = np.zeros((width, width))
        leading = _invert_leading(pooled[:width, :width], noise, inverse)
        kept = list(range(leading))
        for j in range(leading, width + 1):
            rank = len(kept)
            if rank < j:
                _reflect(pooled[rank : j + 1, j:])
            slopes, rest = inverse[:rank, :rank] @ pooled[:rank, j], pooled[rank, j]
            is_noise = abs(rest) <= noise[j] + np.abs(slopes) @ noise[kept]
            if j == width:
                self.rss = 0.0 if is_noise else float(rest**2)
            elif is_noise:
                self.redundant[j], pooled[rank:, j] = slopes, 0
            else:
                inverse[:rank, rank], inverse[rank, rank] = -slopes / rest, 1 / rest
                kept.append(j)
        self.kept = np.array(kept, dtype=np.intp)
        self.inverse = inverse[: len(kept), : len(kept)]
        self.pooled = pooled[: len(kept)]


def _invert_leading(triangle: Array, noise: Array, inverse: Array) -> int:
    """Fill in the inverse for all the columns before the first redundant one, and count them."""
    size = int(np.argmax(np.append(np.abs(np.diag(triangle)) <= noise[:-1], True)))
    if size:
        found = np.linalg.inv(triangle[:size, :size])
        with np.errstate(over="ignore", invalid="ignore"):
            size = int(np.argmin(np.append(noise[:size] @ np.abs(found) < 1, False)))
        inverse[:size, :size] = found[:size, :size]
    return size


def _reflect(rows: Array) -> None:
    """Rotate rows in place so that their first column is zero below the top."""
    mirror = rows[:, 0].copy()
    mirror[0] += np.copysign(np.linalg.norm(mirror), mirror[0])
    if mirror[0]:
        mirror /= np.linalg.norm(mirror)
        rows -= np.outer(2 * mirror, mirror @ rows)
