"""The columns that patsy gives each term, described without building them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import patsy
from patsy.contrasts import code_contrast_matrix
from patsy.redundancy import pick_contrasts_for_term

from regformula.arrays import Array
from regformula.errors import RegformulaError, listed
from regformula.formula.terms import Call, Constant, Factor, Term


def patsy_coding(factor: Factor, levels: Sequence[Hashable]) -> Any:
    """Build the coding that a factor asks for, as patsy's C() takes it."""
    coding = factor.coding
    if isinstance(coding, Call):
        # A numeric level may be named in quotes.
        quoted = {f"{v:.15g}": v for v in levels if isinstance(v, int | float)}
        args = [quoted.get(a.value, a.value) for a in coding.args if isinstance(a, Constant)]
        options = {name: quoted.get(value, value) for name, value in coding.keywords}
        return getattr(patsy, coding.function)(*args, **options)
    return None if coding is None else np.array(coding.value, dtype=float, ndmin=2)


@dataclass(frozen=True, eq=False)
class CodedFactor:
    """A factor within a term: some numeric columns, or levels with full or reduced coding."""

    factor: Factor
    width: int
    levels: Sequence[Hashable] = ()
    full: bool = False

    @cached_property
    def contrast(self) -> tuple[Array, list[str]]:
        """The coding matrix, with a row for each level, and the suffix of each column's name."""
        try:
            coding = patsy_coding(self.factor, self.levels)
            coded = code_contrast_matrix(self.full, list(self.levels), coding, patsy.Treatment)
            if coded.matrix.shape != (len(self.levels), self.width):
                raise ValueError("it needs one row for each level")
        except (patsy.PatsyError, TypeError, ValueError) as error:
            raise RegformulaError(
                f"The coding in {self.factor.name} does not fit the levels "
                f"{listed(map(repr, self.levels))}: {error}."
            ) from error
        return coded.matrix, coded.column_suffixes

    def names(self) -> list[str]:
        """Name each column."""
        name = self.factor.name
        if self.factor.categorical:
            return [name + suffix for suffix in self.contrast[1]]
        return [name] if self.width == 1 else [f"{name}[{i}]" for i in range(self.width)]


@dataclass(frozen=True, eq=False)
class Subterm:
    """All products of one column from each factor, with the first factor changing fastest."""

    term: Term
    factors: tuple[CodedFactor, ...]

    @property
    def width(self) -> int:
        """The number of columns."""
        return prod(factor.width for factor in self.factors)

    @property
    def categorical(self) -> bool:
        """Whether its columns depend on the level of some factor."""
        return any(member.factor.categorical for member in self.factors)

    def picks(self) -> Iterator[tuple[CodedFactor, Array]]:
        """Pair each factor with the column of it that each product uses."""
        stride = 1
        for factor in self.factors:
            yield factor, np.arange(self.width) // stride % factor.width
            stride *= factor.width

    def names(self) -> list[str]:
        """Name each column as patsy does."""
        pieces = [np.array(factor.names(), object)[picks] for factor, picks in self.picks()]
        return [":".join(names) for names in zip(*pieces, strict=True)] or ["Intercept"]


def code_terms(
    terms: Sequence[Term],
    levels: Callable[[Factor], Sequence[Hashable]],
    width: Callable[[Factor], int],
) -> list[Subterm]:
    """Order and code terms as patsy does, so that factors add no redundant columns."""
    by_numeric: dict[frozenset[Factor], list[Term]] = {frozenset(): []}
    for term in terms:
        by_numeric.setdefault(frozenset(f for f in term if not f.categorical), []).append(term)

    def coded(factor: Factor, full: bool) -> CodedFactor:
        if not factor.categorical:
            return CodedFactor(factor, width(factor))
        columns = len(levels(factor)) - (not full)
        if isinstance(factor.coding, Constant):
            columns = max(1, np.size(np.array(factor.coding.value[:1], object)))
        return CodedFactor(factor, columns, levels(factor), full)

    subterms = []
    for numeric, bucket in by_numeric.items():
        used: set[Any] = set()
        for term in sorted(bucket, key=len):
            for full in pick_contrasts_for_term(patsy.Term(term), numeric, used):
                present = [f for f in term if f in numeric or f in full]
                subterms.append(Subterm(term, tuple(coded(f, full.get(f, False)) for f in present)))
    return subterms
