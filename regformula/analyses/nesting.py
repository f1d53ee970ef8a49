"""Factors whose levels belong to those of other factors, such as plots within blocks."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from regformula.arrays import Array
from regformula.engine.summary import summarise
from regformula.engine.variables import Variables
from regformula.formula.terms import Expression
from regformula.inference.linear_fit import LinearFit
from regformula.prepare.problem import Problem


@dataclass(frozen=True, eq=False)
class Nest:
    """A nested factor, and then the factors that it is nested in."""

    factors: tuple[Expression, ...]
    sizes: tuple[int, ...]
    cells: Array  # the combinations that have rows, as sorted positions in the full crossing

    @property
    def reuses_labels(self) -> bool:
        """Whether a label means nothing without its nest, as plot 1 of each block."""
        return len(self.cells) > self.sizes[0]

    def shares(self, codes: Mapping[Expression, Array]) -> Array:
        """Give each level's equal share of its nest, or 0 where it is not in that nest."""
        cells = np.ravel_multi_index([codes[factor] for factor in self.factors], self.sizes)
        nests = int(np.prod(self.sizes[1:]))
        members = np.bincount(self.cells % nests, minlength=nests)
        return np.asarray(np.isin(cells, self.cells) / np.maximum(members[cells % nests], 1))

    def holds(self, codes: Mapping[Expression, Array]) -> Array | bool:
        """Say which combinations of the nested factor with some of the others exist."""
        places = [i for i, factor in enumerate(self.factors) if factor in codes]
        if len(places) < 2 or places[0]:
            return True
        sizes, existing = [self.sizes[i] for i in places], np.unravel_index(self.cells, self.sizes)
        asked = np.ravel_multi_index([codes[self.factors[i]] for i in places], sizes)
        return np.isin(asked, np.ravel_multi_index([existing[i] for i in places], sizes))


def linked(
    nests: Sequence[Nest], variables: Collection[Expression], given: Collection[Expression]
) -> list[Nest]:
    """Find the nests that bear on some variables: their own, and those of a given factor."""
    reached, found = set(variables), []
    for _ in nests:
        found = [
            nest
            for nest in nests
            if reached.intersection(nest.factors if nest.factors[0] in given else nest.factors[:1])
        ]
        reached.update(factor for nest in found for factor in nest.factors)
    return found


def find_nests(problem: Problem, fit: LinearFit) -> list[Nest]:
    """Find each factor that the formula nests, as in a / b, or whose levels imply another's."""
    factors = fit.design.variables.factors
    if len(factors) < 2:
        return []
    terms = [{f.expression for f in term} for term in fit.design.span.all_terms]
    # A factor's parents are in every term that it is in, but not the other way round.
    parents = {f: set(factors).intersection(*(t for t in terms if f in t)) - {f} for f in factors}
    parents = {f: {p for p in found if f not in parents[p]} for f, found in parents.items()}
    if not fit.reduced.redundant and not any(parents.values()):
        return []
    summary = problem.summary
    if not set(factors) <= set(summary.variables.factors):
        crossed = Variables(summary.variables.response, factors, (), ())
        summary = summarise(problem.rows("Nesting"), crossed)
    codes = dict(zip(summary.variables.factors, summary.cells, strict=True))

    def nest(*members: Expression) -> Nest:
        sizes = tuple(len(summary.levels[member]) for member in members)
        cells = np.ravel_multi_index([codes[member] for member in members], sizes)
        return Nest(members, sizes, np.unique(cells))

    def is_within(inner: Expression, outer: Expression) -> bool:
        return inner != outer and (outer in parents[inner] or not nest(inner, outer).reuses_labels)

    around = {f: [outer for outer in factors if is_within(f, outer)] for f in factors}
    return [nest(f, *outers) for f, outers in around.items() if outers]
