"""A model's columns, expressed through the columns of a summary."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from regformula.arrays import Array
from regformula.engine.combinations import Combinations
from regformula.engine.needs import Needs, Part, numeric_part
from regformula.engine.summary import Rows, Summary, require_width
from regformula.errors import RegformulaError
from regformula.formula.coding import Subterm, code_terms
from regformula.formula.model import DIFFERENT, SINGLE, Model
from regformula.formula.terms import Expression, Factor, Term


def coded(summary: Summary, terms: Sequence[Term]) -> list[Subterm]:
    """Code terms with a summary's levels."""
    return code_terms(
        terms, lambda f: summary.levels[f.expression], lambda f: summary.widths[f.expression]
    )


def level_columns(subterm: Subterm, codes: Mapping[Expression, Array]) -> Array:
    """Give the categorical part of a subterm's columns, with a row for each column."""
    product = np.ones((subterm.width, 1))
    for member, picks in subterm.picks():
        if member.factor.categorical:
            product = product * member.contrast[0][codes[member.factor.expression]].T[picks]
    return product


class Design:
    """Local columns (an intercept, and perhaps a slope, for each group) and shared ones.

    With an intercept, numeric columns and y stay shifted to the summary's origin.
    """

    def __init__(
        self,
        summary: Summary,
        terms: Sequence[Term],
        group: Factor | None = None,
        slope: Factor | None = None,
    ) -> None:
        self.summary = summary
        self.terms = tuple(terms)
        self.group = group
        self.slope = slope
        self.size = 1 if group is None else len(summary.levels[group.expression])
        intercept = () in terms
        self.local = [0] * intercept + ([summary.starts[numeric_part([slope])]] if slope else [])
        for factor in {factor for term in terms for factor in term if factor.categorical}:
            require_two_levels(summary, factor)
        self.subterms = [subterm for subterm in coded(summary, terms) if subterm.factors]
        self.width = sum(subterm.width for subterm in self.subterms)
        require_width(self.width + 1)
        self.sources = np.array([i for s in self.subterms for i in self._sources(s)], dtype=np.intp)
        self._by_level = [any(f.factor.categorical for f in s.factors) for s in self.subterms]
        shifted = self.per_column([intercept and not by_level for by_level in self._by_level])
        self.shift = summary.origin[self.sources] * shifted
        self.y_shift = float(summary.origin[-1]) * intercept

    @classmethod
    def of(cls, summary: Summary, model: Model) -> "Design":
        """Lay out a model. All spellings of a line model get the same columns, with x last."""
        if model.x is None:
            return cls(summary, model.formula.terms)
        if model.kind == DIFFERENT:
            return cls(summary, [(), *model.further], model.group, model.raw_x)
        group = None if model.kind == SINGLE else model.group
        return cls(summary, [(), *model.further, (model.raw_x,)], group)

    @cached_property
    def needs(self) -> Needs:
        """What this design alone reads."""
        own = tuple(factor for factor in (self.group, self.slope) if factor)
        return Needs.of_terms(self.summary.needs.response, [own, *self.terms])

    @property
    def names(self) -> list[str]:
        """The names of the shared columns."""
        return [name for subterm in self.subterms for name in subterm.names()]

    def per_column(self, values: Sequence[object]) -> Array:
        """Repeat one value for each subterm across its columns."""
        return np.repeat(np.array(values), [subterm.width for subterm in self.subterms]).astype(
            float
        )

    def subterm_at(self, column: int) -> Subterm:
        """Find the subterm that a shared column belongs to."""
        return self.subterms[int(self.per_column(range(len(self.subterms)))[column])]

    def groups(self, rows: Rows) -> Array:
        """Give each row's group."""
        return (
            np.zeros(len(rows), np.intp)
            if self.group is None
            else rows.codes[self.group.expression]
        )

    def block(self, rows: Rows) -> Array:
        """Build the local columns, the shared columns and y, with a row for each."""
        sources = np.concatenate([self.local, self.sources, [-1]]).astype(np.intp)
        block: Array = rows.values[sources]
        restored = self.summary.origin[sources]
        restored[: len(self.local)] = 0
        restored[len(self.local) :] -= [*self.shift, self.y_shift]
        for i in np.flatnonzero(restored):
            block[i] += restored[i] * rows.values[0]
        start = len(self.local)
        for subterm, by_level in zip(self.subterms, self._by_level, strict=True):
            if by_level:
                block[start : start + subterm.width] *= level_columns(subterm, rows.codes)
            start += subterm.width
        return block

    def combinations(self, rows: Rows) -> tuple[Combinations, Array]:
        """Give each row's mean as a combination of the parameters, and its y less `y_shift`."""
        block, local = self.block(rows).T, len(self.local)
        means = Combinations(self.groups(rows)[:, None], block[:, None, :local], block[:, local:-1])
        return means, block[:, -1]

    def shared_parameters(self) -> Combinations:
        """Give the coefficient of each shared column."""
        rows = self.width
        return Combinations(
            np.zeros((rows, 1), np.intp), np.zeros((rows, 1, len(self.local))), np.eye(rows)
        )

    def _sources(self, subterm: Subterm) -> Array:
        """Find the summary's column behind each of a subterm's columns."""
        part: Part = numeric_part(member.factor for member in subterm.factors)
        picks = {member.factor.expression: picked for member, picked in subterm.picks()}
        sources, stride = np.full(subterm.width, self.summary.starts[part]), 1
        for member in part:
            sources += stride * picks[member]
            stride *= self.summary.widths[member]
        return sources


def require_two_levels(summary: Summary, factor: Factor) -> None:
    """Refuse a factor that has nothing to compare."""
    levels = summary.levels[factor.expression]
    if len(levels) < 2:
        raise RegformulaError(
            f"{factor.title} has only one level, {levels[0]!r}, in the rows that are kept. "
            "Take it out of the formula, or add rows from another group."
        )
