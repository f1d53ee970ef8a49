"""Recognising the model that a formula names, by the meaning of its terms."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeGuard

from regformula.formula.terms import (
    CENTRED,
    Call,
    Constant,
    Expression,
    Factor,
    Formula,
    Name,
    Term,
    as_groups,
    calls,
    columns_of,
    quoted,
    rewrite,
    walk,
)

DIFFERENT = "different lines"
PARALLEL = "parallel lines"
SINGLE = "single line"
TWO_FACTOR = "two-factor"
MULTI_FACTOR = "multi-factor"
GENERAL = "general"


class Span(NamedTuple):
    """A model's columns: some terms, and perhaps a constant and a slope for each group."""

    terms: tuple[Term, ...]
    group: Factor | None = None
    slope: Factor | None = None
    may_absorb: bool = False  # a wide factor among the terms may be made the group

    @property
    def all_terms(self) -> list[Term]:
        """The terms, with the groups' own as one more."""
        return [tuple(factor for factor in (self.group, self.slope) if factor), *self.terms]


@dataclass(frozen=True)
class Model:
    """A formula with the role of each term.

    Line models have an `x`, as written, and may have additive `nuisance` terms such as blocks. A
    single line has a `group` only when it stands in a family with the other two.
    """

    formula: Formula
    kind: str = GENERAL
    x: Factor | None = None
    group: Factor | None = None
    nuisance: tuple[Term, ...] = ()

    @cached_property
    def raw_x(self) -> Factor:
        """x without any centring, so that all spellings share one scale."""
        assert self.x is not None
        expression = self.x.expression
        if not calls(expression, "center", CENTRED):
            return self.x
        inner, name = expression.args[0], self.x.name
        if isinstance(inner, Name):
            name = quoted(inner.name)
        elif name.startswith("center("):
            name = name.removeprefix("center(").removesuffix(")")
        return Factor(name, inner)

    @property
    def groups(self) -> Expression | None:
        """The expression that gives each row's group, if there are groups."""
        return None if self.group is None else self.group.expression

    @cached_property
    def span(self) -> Span:
        """The columns to fit. All spellings of a line model get the same ones, with x last."""
        if self.x is None:
            # A constant is fitted as an intercept, so that no column need carry an offset.
            formula = self.formula
            custom = any(isinstance(factor.coding, Constant) for factor in formula.factors)
            implied = () not in formula.terms and formula.has_constant and not custom
            return Span(((), *formula.terms) if implied else formula.terms, may_absorb=True)
        if self.kind == DIFFERENT:
            return Span(((), *self.nuisance), self.group, self.raw_x)
        group = self.group if self.kind == PARALLEL else None
        return Span(((), *self.nuisance, (self.raw_x,)), group)

    @property
    def family_terms(self) -> list[Term]:
        """The terms of this model and of every model that it is tested against."""
        if self.x is not None:
            return [(self.group, self.raw_x) if self.group else (self.raw_x,), *self.nuisance]
        terms = list(self.formula.terms)
        return terms + [_recentred(term, set()) for term in terms] if self.centres_within else terms

    @property
    def replicate_key(self) -> list[Expression]:
        """What two rows must share to be replicates."""
        if self.x is None:
            return [as_groups(Name(name)) for name in columns_of(*self.formula.expressions[1:])]
        return [as_groups(factor.expression) for factor in (self.group, self.raw_x) if factor]

    @cached_property
    def centres_within(self) -> bool:
        """Whether a column is centred within groups, so that it changes when they are dropped."""
        parts = walk(*(factor.expression for factor in self.formula.factors))
        return any(calls(part, CENTRED) for part in parts)

    @cached_property
    def baseline(self) -> "Model":
        """The model that R² and the overall test are measured from."""
        return self.keeping([()] if self.formula.has_constant else [])

    def keeping(self, terms: Iterable[Term]) -> "Model":
        """Keep some terms. Once its group has gone, x_c is centred about the overall mean."""
        terms = list(terms)
        if self.centres_within:
            present = {factor.expression for term in terms for factor in term}
            terms = [_recentred(term, present) for term in terms]
        return Model(Formula.of(self.formula.response, terms, self.formula.offsets))

    def without(self, *terms: Term) -> "Model":
        """Leave some terms out."""
        removed = set(terms)
        return self.keeping(term for term in self.formula.terms if term not in removed)

    def recoded(self, change: Callable[[Factor], Factor]) -> "Model":
        """Replace factors by others that span the same model."""

        def changed(terms: Iterable[Term]) -> tuple[Term, ...]:
            return tuple(tuple(map(change, term)) for term in terms)

        formula = replace(self.formula, terms=changed(self.formula.terms))
        x, group = (factor and change(factor) for factor in (self.x, self.group))
        return Model(formula, self.kind, x, group, changed(self.nuisance))

    def about_overall_means(self) -> "Model":
        """Centre each x_c about its overall mean, and not within groups."""
        return self.recoded(lambda f: _recentred((f,), set())[0]) if self.centres_within else self

    def as_kind(self, kind: str) -> "Model":
        """Give another member of this family of line models."""
        if kind == self.kind:
            return self
        assert self.x is not None and self.group is not None
        x = self.raw_x if kind == SINGLE else self.x
        lines: dict[str, list[Term]] = {
            DIFFERENT: [(self.group,), (self.group, x)],
            PARALLEL: [(self.group,), (x,)],
            SINGLE: [(x,)],
        }
        formula = Formula.of(self.formula.response, [(), *self.nuisance, *lines[kind]])
        return replace(self, formula=formula, kind=kind, x=x)


def _recentred(term: Term, present: set[Expression]) -> Term:
    """Centre about the overall mean whatever is centred within groups that are not present."""

    def recentre(part: Expression) -> Expression:
        if _is_within_groups(part) and part.args[1] not in present:
            return Call("center", part.args[:1])
        return part

    return tuple(replace(f, expression=rewrite(f.expression, recentre)) for f in term)


def _is_within_groups(part: Expression) -> TypeGuard[Call]:
    return calls(part, CENTRED) and calls(part.args[1], "C")


def recognise(formula: Formula, group: Factor | None = None) -> Model:
    """Find the kind of model. `group` settles which factor is the group."""
    if formula.offsets:
        return Model(formula)
    terms = [term for term in formula.terms if term]
    lines = _as_lines(formula, terms, group) if formula.has_constant else None
    if lines is not None:
        return lines
    factors = formula.factors
    columns = [name for factor in factors for name in columns_of(factor.expression)]
    additive = () in formula.terms and all(len(term) == 1 for term in terms)
    separate = all(map(_is_plain, factors)) and len(set(columns)) == len(columns)
    if additive and separate and len(factors) > 1:
        return Model(formula, TWO_FACTOR if len(factors) == 2 else MULTI_FACTOR)
    return Model(formula)


def _is_plain(factor: Factor) -> bool:
    return not factor.categorical and not factor.is_basis


def _as_lines(formula: Formula, terms: list[Term], named: Factor | None) -> Model | None:
    """Find the one group and the one x, and tell the kind of lines from the terms made of them."""
    crossed = [
        sorted(term, key=_is_plain)
        for term in terms
        if len(term) == 2 and any(map(_is_plain, term)) and any(f.categorical for f in term)
    ]
    groups, xs = formula.categoricals, list(filter(_is_plain, formula.factors))
    if named is not None:
        groups = [factor for factor in groups if factor.expression == named.expression] or [named]
        crossed = [pair for pair in crossed if pair[0] in groups]
    if len(crossed) == 1:
        groups, xs = crossed[0][:1], crossed[0][1:]
    if len(crossed) > 1 or len(groups) > 1 or len(xs) != 1:
        return None
    if any(map(_is_within_groups, list(walk(xs[0].expression))[:-1])):
        return None  # a function of x_c is not on one scale across the groups
    x, group = xs[0], groups[0] if groups else None
    own = {x.expression: "x"} | ({group.expression: "g"} if group else {})
    own_columns = set(columns_of(*own))
    shapes, nuisance = [], []
    for term in terms:
        if any(isinstance(factor.coding, Constant) for factor in term):
            return None
        if all(factor.expression in own for factor in term):
            shapes.append("".join(sorted(own[factor.expression] for factor in term)))
        elif own_columns.isdisjoint(columns_of(*(factor.expression for factor in term))):
            nuisance.append(term)
        else:
            return None
    kinds = {"g gx": DIFFERENT, "g gx x": DIFFERENT, "g x": PARALLEL, "x": SINGLE}
    kind = kinds.get(" ".join(sorted(shapes)))
    if kind is None or (group is None and nuisance):
        return None
    return Model(formula, kind, x, group, tuple(nuisance))
