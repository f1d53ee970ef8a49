"""Recognising the model that a formula names, by the meaning of its terms."""

from dataclasses import dataclass, replace
from functools import cached_property

from regformula.formula.terms import (
    CENTRED,
    RESTORED,
    Call,
    Constant,
    Expression,
    Factor,
    Formula,
    Name,
    Term,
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


@dataclass(frozen=True)
class Model:
    """A formula with the role of each term.

    Line models have an `x`, as written, and may have `further` additive terms. A single line
    has a `group` only when it stands in a family with the other two.
    """

    formula: Formula
    kind: str
    x: Factor | None = None
    group: Factor | None = None
    further: tuple[Term, ...] = ()

    @cached_property
    def raw_x(self) -> Factor:
        """x without any centring, so that all spellings share one scale."""
        assert self.x is not None
        expression = self.x.expression
        if not isinstance(expression, Call) or not calls(expression, "center", CENTRED):
            return self.x
        inner, name = expression.args[0], self.x.name
        if isinstance(inner, Name):
            name = quoted(inner.name)
        elif calls(inner, RESTORED):
            name = name.removesuffix("_c")
        elif name.startswith("center("):
            name = name.removeprefix("center(").removesuffix(")")
        return Factor(name, inner)

    @property
    def groups(self) -> Expression | None:
        """The expression that gives each row's group, if there are groups."""
        return None if self.group is None else self.group.expression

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
        formula = Formula.of(self.formula.response, [(), *self.further, *lines[kind]])
        return replace(self, formula=formula, kind=kind, x=x)


def without_terms(formula: Formula, *removed: Term) -> Formula:
    """Remove terms. Once its group has gone, x_c is centred about the overall mean."""
    smaller = Formula.of(formula.response, [t for t in formula.terms if t not in removed])
    remaining = {factor.expression for factor in smaller.factors}

    def recentre(part: Expression) -> Expression:
        if isinstance(part, Call) and part.function == CENTRED and part.args[1] not in remaining:
            return Call("center", part.args[:1])
        return part

    return smaller.with_factors(lambda expression: rewrite(expression, recentre))


def recognise(formula: Formula, group: Factor | None = None) -> Model:
    """Find the kind of model. `group` settles which factor is the group."""
    terms = [term for term in formula.terms if term]
    lines = _as_lines(formula, terms, group) if formula.has_constant else None
    if lines is not None:
        return lines
    factors = formula.factors
    columns = [name for factor in factors for name in columns_of(factor.expression)]
    additive = () in formula.terms and all(len(term) == 1 for term in terms)
    if (
        additive
        and len(factors) > 1
        and all(map(_is_plain, factors))
        and len(set(columns)) == len(columns)
    ):
        return Model(formula, TWO_FACTOR if len(factors) == 2 else MULTI_FACTOR)
    return Model(formula, GENERAL)


def _is_plain(factor: Factor) -> bool:
    return not factor.categorical and not factor.is_basis


def _as_lines(formula: Formula, terms: list[Term], named: Factor | None) -> Model | None:
    crossed = [
        sorted(term, key=_is_plain)
        for term in terms
        if len(term) == 2 and any(map(_is_plain, term)) and any(f.categorical for f in term)
    ]
    groups = [factor for factor in formula.factors if factor.categorical]
    xs = [factor for factor in formula.factors if _is_plain(factor)]
    if named is not None:
        groups = [factor for factor in groups if factor.expression == named.expression] or [named]
        crossed = [pair for pair in crossed if pair[0] in groups]
    if len(crossed) == 1:
        groups, xs = crossed[0][:1], crossed[0][1:]
    if len(crossed) > 1 or len(groups) > 1 or len(xs) != 1:
        return None
    if any(calls(part, CENTRED) for part in list(walk(xs[0].expression))[:-1]):
        return None  # a function of x_c is not on one scale across the groups
    x, group = xs[0], groups[0] if groups else None
    own = {x.expression: "x"} | ({group.expression: "g"} if group else {})
    own_columns = set(columns_of(*own))
    shapes, further = [], []
    for term in terms:
        if any(isinstance(factor.coding, Constant) for factor in term):
            return None
        if all(factor.expression in own for factor in term):
            shapes.append("".join(sorted(own[factor.expression] for factor in term)))
        elif own_columns.isdisjoint(columns_of(*(factor.expression for factor in term))):
            further.append(term)
        else:
            return None
    kinds = {"g gx": DIFFERENT, "g gx x": DIFFERENT, "g x": PARALLEL, "x": SINGLE}
    kind = kinds.get(" ".join(sorted(shapes)))
    if kind is None or (group is None and further):
        return None
    return Model(formula, kind, x, group, tuple(further))
