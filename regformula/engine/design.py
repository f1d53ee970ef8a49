"""A model's columns, expressed through the columns of a summary.

Columns are of two sorts. Local ones are each group's own constant, and perhaps its own slope: they
are zero outside the group, and are never written out in full. Shared ones are all the rest. For
y ~ z + g * x with three groups, there are 3 × 2 local columns and one shared column, z. In a model
that is not lines, a factor with many levels serves as the groups. Without groups, the intercept is
the local column of a single group.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from regformula.arrays import Array
from regformula.engine.summary import Rows, Summary, require_width
from regformula.engine.variables import Variables, numeric_part
from regformula.errors import RegformulaError
from regformula.formula.coding import Subterm, code_terms
from regformula.formula.model import Span
from regformula.formula.terms import Constant, Expression, Factor, Term

ABSORBED_LEVELS = 24


def coded(summary: Summary, terms: Sequence[Term]) -> list[Subterm]:
    """Code terms with a summary's levels."""
    return code_terms(
        terms, lambda f: summary.levels[f.expression], lambda f: summary.widths.get(f.expression, 1)
    )


def level_columns(subterm: Subterm, codes: Mapping[Expression, Array]) -> Array:
    """Give the categorical part of a subterm's columns, with a row for each column."""
    product: Array | None = None
    for member, picks in subterm.picks():
        if member.factor.categorical:
            columns = member.contrast[0].T[picks].take(codes[member.factor.expression], axis=1)
            product = columns if product is None else product * columns
    return np.ones((subterm.width, 1)) if product is None else product


class Design:
    """The local and shared columns of one model.

    With a constant, numeric columns and y are measured from the summary's origin. The shared
    columns are in patsy's order, unless an `order` of terms is given.
    """

    def __init__(self, summary: Summary, span: Span, order: Sequence[Term] = ()) -> None:
        self.summary = summary
        self.span = _absorbing(summary, span) if span.may_absorb else span
        self.terms, self.group, self.slope, _ = self.span
        self.size = 1 if self.group is None else len(summary.levels[self.group.expression])
        constant = () in self.terms
        slopes = [summary.starts[numeric_part([self.slope])]] if self.slope else []
        self.local = [0] * constant + slopes
        for factor in (factor for term in self.terms for factor in term if factor.categorical):
            require_two_levels(summary, factor)
        self.subterms = [subterm for subterm in coded(summary, self.terms) if subterm.factors]
        if order:
            position = {term: i for i, term in enumerate(order)}
            self.subterms.sort(key=lambda subterm: position[subterm.term])
        self._starts = list(accumulate((s.width for s in self.subterms), initial=0))
        self.width = self._starts[-1]
        require_width(self.width + 1)
        self.sources = np.array([i for s in self.subterms for i in self._sources(s)], dtype=np.intp)
        self._by_level = [(s, place) for s, place in self.places if s.categorical]
        self.shift = summary.origin[self.sources] * constant
        for _, place in self._by_level:
            self.shift[place] = 0
        self.y_shift = float(summary.origin[-1]) * constant

    @cached_property
    def places(self) -> list[tuple[Subterm, slice]]:
        """Each subterm, with its place among the shared columns."""
        ends = zip(self.subterms, self._starts, self._starts[1:], strict=False)
        return [(subterm, slice(start, stop)) for subterm, start, stop in ends]

    @cached_property
    def variables(self) -> Variables:
        """What this design alone reads."""
        return Variables.of_terms(self.summary.variables.response, self.span.all_terms)

    @property
    def names(self) -> list[str]:
        """The names of the shared columns."""
        return [name for subterm in self.subterms for name in subterm.names()]

    def subterm_at(self, column: int) -> Subterm:
        """Find the subterm that a shared column belongs to."""
        return self.subterms[int(np.searchsorted(self._starts, column, "right")) - 1]

    def groups(self, rows: Rows) -> Array:
        """Give each row's group."""
        if self.group is None:
            return np.zeros(len(rows), np.intp)
        return rows.codes[self.group.expression]

    def block(self, rows: Rows) -> Array:
        """Build the local columns, the shared columns and y, with a row for each."""
        local = len(self.local)
        sources = np.concatenate([self.local, self.sources, [-1]]).astype(np.intp)
        block: Array = rows.values[sources]
        shared = block[local:]
        restored = self.summary.origin[sources[local:]] - np.append(self.shift, self.y_shift)
        for i in np.flatnonzero(restored):
            shared[i] += restored[i] * rows.values[0]
        for subterm, place in self._by_level:
            shared[place] *= level_columns(subterm, rows.codes)
        return block

    def _sources(self, subterm: Subterm) -> Sequence[int]:
        """Find the summary's column behind each of a subterm's columns."""
        part = numeric_part(member.factor for member in subterm.factors)
        start = self.summary.starts[part]
        if subterm.width == 1:
            return [start]
        picks = {member.factor.expression: picked for member, picked in subterm.picks()}
        sources, stride = np.full(subterm.width, start), 1
        for member in part:
            sources += stride * picks[member]
            stride *= self.summary.widths[member]
        return list(sources)


def _absorbing(summary: Summary, span: Span) -> Span:
    """Make the widest additive factor the group, so that its levels cost linear time."""
    uses = Counter(f.expression for term in span.terms for f in term if f.categorical)
    sizes = {
        term[0]: len(summary.levels[term[0].expression])
        for term in span.terms
        if len(term) == 1 and uses[term[0].expression] == 1
        if not isinstance(term[0].coding, Constant)
    }
    if () not in span.terms or max(sizes.values(), default=0) < ABSORBED_LEVELS:
        return span
    group = max(sizes, key=sizes.__getitem__)
    return Span(tuple(term for term in span.terms if term != (group,)), group)


def require_two_levels(summary: Summary, factor: Factor) -> None:
    """Refuse a factor that has nothing to compare."""
    levels = summary.levels[factor.expression]
    if len(levels) < 2:
        raise RegformulaError(
            f"{factor.title} has only one level, {levels[0]!r}, in the rows that are kept. "
            "Take it out of the formula, or add rows from another group."
        )
