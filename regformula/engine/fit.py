"""Least squares for one design, from the summary alone, with its rank decided first.

With X = QR, the effects Q'y are independent with variance σ², and b'θ = (R⁻ᵀb)'Q'y. So a
combination is "whitened" to R⁻ᵀb, and all inference happens on the orthonormal columns Q.

A column is redundant when what is left of it, after the earlier columns, is no larger than the
rounding error of the numbers that went into it. The same test on y detects an exact fit.
"""

from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtrs

from regformula.arrays import Array, slices
from regformula.engine.combinations import Combinations
from regformula.engine.design import Design
from regformula.engine.needs import numeric_part
from regformula.engine.triangle import accumulate, triangulate
from regformula.errors import RegformulaError, counted, listed
from regformula.formula.terms import SPLINES, calls, term_name

_NEGLIGIBLE = 1e-7


class CannotFitError(RegformulaError):
    """These rows do not determine this model, though they may determine a smaller one."""


class Fit:
    """A solved design."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.n = design.summary.n
        self._locals = len(design.local)
        rows, columns = design.summary.rows, self._locals + design.width + 1
        chunks = (
            rows[chunk] for chunk in slices(len(rows), max(2**23 // columns, 4 * design.size))
        )
        triangle = accumulate(
            triangulate(design.block(chunk), design.groups(chunk), design.size, self._locals)
            for chunk in chunks
        )
        self._local = triangle.local
        self._lengths = np.sqrt(
            (self._local[:, :, self._locals :] ** 2).sum(axis=(0, 1))
            + (triangle.pooled**2).sum(axis=0)
        )
        noise = self._noise()
        self._solve(triangle.pooled, noise)
        self.rank = design.size * self._locals + len(self._kept)
        self.df_resid = self.n - self.rank
        if self.df_resid < 1:
            raise CannotFitError(_too_few_rows(design))
        for vector, column in enumerate(self._redundant):
            self._require_coding_only(vector, column)

    @property
    def exact(self) -> bool:
        """Whether the residuals are only rounding error."""
        return self.rss == 0

    @property
    def redundant(self) -> int:
        """The number of columns that the coding of factors makes redundant."""
        return len(self._redundant)

    @cached_property
    def effects(self) -> Array:
        """Q'y: the local effects, group by group, then the shared ones."""
        return np.concatenate([self._local[:, :, -1].ravel(), self._shared_effects])

    def whiten(self, rows: Combinations) -> Combinations:
        """Re-express combinations of the parameters as combinations of the effects."""
        factor = self._local[rows.groups]
        local = rows.local.astype(float)
        for i in range(self._locals):
            for earlier in range(i):
                local[..., i] -= factor[..., earlier, i] * local[..., earlier]
            local[..., i] /= factor[..., i, i]
        shared = rows.shared - np.einsum("mtl,mtlq->mq", local, factor[..., self._locals : -1])
        return Combinations(rows.groups, local, shared[:, self._kept] @ self._inverse)

    def shifted_estimate(self, rows: Combinations) -> Array:
        """Evaluate combinations at a least-squares solution for y less its shift."""
        return rows.dot(*self._solution)

    def estimate(self, rows: Combinations) -> Array:
        """Estimate combinations, giving NaN for those that the data do not determine."""
        shift = rows.local[:, :, :1].sum(axis=(1, 2)) * self.design.y_shift
        return np.where(self.estimable(rows), self.shifted_estimate(rows) + shift, np.nan)

    def estimable(self, rows: Combinations) -> Array:
        """Say which combinations have the same value in every least-squares solution."""
        if not self._redundant:
            return np.ones(len(rows), dtype=bool)
        local, shared = self._null_vectors
        sizes = Combinations(rows.groups, np.abs(rows.local), np.abs(rows.shared))
        tolerance = _NEGLIGIBLE * sizes.dot(np.abs(local), np.abs(shared))
        return np.asarray((np.abs(rows.dot(local, shared)) <= tolerance).all(axis=1))

    def _noise(self) -> Array:
        """Bound the rounding error in each shared column and in y, refusing a flat group."""
        design, summary = self.design, self.design.summary
        root_weight = np.sqrt((self._local[:, :1, 0] ** 2).sum())
        raw = self._lengths + np.abs([*design.shift, design.y_shift]) * root_weight
        noise: Array = (
            summary.resolution[[*design.sources, -1]] * raw + summary.rounding * self._lengths
        )
        if design.slope is None:
            return noise
        x = design.local[1]
        root_weights, centres, spreads = (
            self._local[:, 0, 0],
            self._local[:, 0, 1],
            self._local[:, 1, 1],
        )
        lengths = np.hypot(centres, spreads)
        x_noise = summary.resolution[x] * (lengths + abs(summary.origin[x]) * root_weights)
        x_noise += summary.rounding * lengths
        if (spreads <= x_noise).any():
            raise CannotFitError(_no_slope(design, spreads <= x_noise))
        noise += np.linalg.norm(self._local[:, 1, 2:] * (x_noise / spreads)[:, None], axis=0)
        return noise

    def _solve(self, pooled: Array, noise: Array) -> None:
        """Invert the shared triangle column by column, setting redundant columns aside."""
        width = len(pooled) - 1
        inverse = np.zeros((width, width))
        kept: list[int] = []
        self._redundant: dict[int, Array] = {}
        for j in range(width + 1):
            rank = len(kept)
            if rank < j:
                _reflect(pooled[rank : j + 1, j:])
            slopes, rest = inverse[:rank, :rank] @ pooled[:rank, j], pooled[rank, j]
            is_noise = abs(rest) <= noise[j] + np.abs(slopes) @ noise[kept]
            if j == width:
                self.rss = 0.0 if is_noise else float(rest**2)
            elif is_noise:
                self._redundant[j] = slopes
            else:
                inverse[:rank, rank], inverse[rank, rank] = -slopes / rest, 1 / rest
                kept.append(j)
        self._kept = np.array(kept, dtype=np.intp)
        self._inverse = inverse[: len(kept), : len(kept)]
        self._shared_effects = pooled[: len(kept), -1]
        self._pooled = pooled[: len(kept), kept]

    @cached_property
    def _solution(self) -> tuple[Array, Array]:
        """The local and shared parameters, by back substitution, which keeps the most digits."""
        shared = np.zeros(self.design.width)
        if len(self._kept):
            shared[self._kept] = dtrtrs(self._pooled, self._shared_effects)[0]
        local = self._local[:, :, -1] - self._local[:, :, self._locals : -1] @ shared
        for i in reversed(range(self._locals)):
            local[:, i] -= (self._local[:, i, i + 1 : self._locals] * local[:, i + 1 :]).sum(axis=1)
            local[:, i] /= self._local[:, i, i]
        return local, shared

    @cached_property
    def _null_vectors(self) -> tuple[Array, Array]:
        """For each redundant column, the change of parameters that leaves the fit as it is."""
        shared = np.zeros((self.design.width, self.redundant))
        for vector, (column, slopes) in enumerate(self._redundant.items()):
            kept = self._kept[: len(slopes)]
            matters = np.abs(slopes) * self._lengths[kept] > _NEGLIGIBLE * self._lengths[column]
            shared[column, vector] = 1
            shared[kept, vector] = -slopes * matters
        coupling = self._local[:, :, self._locals : -1]
        local = -coupling @ shared
        scale = _NEGLIGIBLE * np.maximum(
            np.abs(coupling) @ np.abs(shared), 1e-4 * self._lengths[list(self._redundant)]
        )
        for i in reversed(range(self._locals)):
            for later in range(i + 1, self._locals):
                local[:, i] -= self._local[:, i, later, None] * local[:, later]
            local[:, i] *= (np.abs(local[:, i]) > scale[:, i]) / self._local[:, i, i, None]
        return local, shared

    def _require_coding_only(self, vector: int, column: int) -> None:
        """Refuse a redundancy among numeric columns. Nested factors and empty cells may stay."""
        design = self.design
        local, shared = (part[..., vector] for part in self._null_vectors)
        subterms = [design.subterm_at(int(j)) for j in np.flatnonzero(shared)]
        parts = {numeric_part(member.factor for member in s.factors) for s in subterms}
        part = numeric_part(member.factor for member in design.subterm_at(column).factors)
        on_slopes = design.slope is not None and local[:, 1].any()
        moved = design.shift * shared
        on_constant = (np.abs(local[:, :1] - moved.sum()) > _NEGLIGIBLE * np.abs(moved).sum()).any()
        is_spline = any(calls(member, *SPLINES) for member in part)
        if is_spline:  # some bases add up to a constant
            parts.discard(())
        by_level = any(member.factor.categorical for s in subterms for member in s.factors)
        if (
            parts == {part}
            and not on_slopes
            and (is_spline or not part or (by_level and not on_constant))
        ):
            return
        names = list(dict.fromkeys(term_name(subterm.term) for subterm in subterms))
        if design.slope is not None and on_slopes:
            names.append(design.slope.name)
        if (
            design.group is not None
            and local.any()
            and np.ptp(local, axis=0).max() > _NEGLIGIBLE * np.abs(local).max()
        ):
            names.append(design.group.name)
        if len(names) == 1 and len(subterms) == 1:
            raise CannotFitError(
                f"{names[0]} has the same value in every row, to the digits stored, so it has no "
                "slope. Take it out of the formula."
            )
        if len(names) == 1:
            raise CannotFitError(
                f"There are too few distinct values to estimate all of {names[0]}."
            )
        raise CannotFitError(
            f"{listed(names)} determine each other exactly, so their effects cannot be told apart. "
            "Take one of them out of the formula."
        )


def _reflect(rows: Array) -> None:
    """Rotate rows in place so that their first column is zero below the top."""
    mirror = rows[:, 0].copy()
    mirror[0] += np.copysign(np.linalg.norm(mirror), mirror[0])
    if mirror[0]:
        mirror /= np.linalg.norm(mirror)
        rows -= np.outer(2 * mirror, mirror @ rows)


def _id_hint(design: Design) -> str:
    factors = [
        f
        for f in (design.group, *(f for term in design.terms for f in term))
        if f and f.categorical
    ]
    for factor in factors:
        count = len(design.summary.levels[factor.expression])
        if count > max(3, 0.9 * design.summary.n):
            return (
                f" {factor.title} has {count:,} different values in {design.summary.n:,} rows, so "
                "it looks like an id or a measurement, not a group."
            )
    return ""


def _too_few_rows(design: Design) -> str:
    parameters = design.size * len(design.local) + design.width
    return (
        f"Too few rows: the model has {counted(parameters, 'parameter')} and needs at least "
        f"{parameters + 1:,} complete rows to estimate the error, but there are "
        f"{design.summary.n:,}." + (_id_hint(design) or " Add rows, or fit a smaller model.")
    )


def _no_slope(design: Design, flat: Array) -> str:
    assert design.group is not None and design.slope is not None
    levels = design.summary.levels[design.group.expression]
    names = [repr(levels[i]) for i in np.flatnonzero(flat)]
    subject = f"Group {names[0]} has" if len(names) == 1 else f"Groups {listed(names, 5)} have"
    return f"{subject} only one distinct value of {design.slope.title}, and a slope needs two." + (
        _id_hint(design) or " Leave such groups out, or fit parallel lines."
    )
