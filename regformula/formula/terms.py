"""A parsed formula as plain data: expressions, factors and terms."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, TypeGuard

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=", "%in%")
LOGIC = ("&", "|", "!")
SPLINES = ("bs", "ns", "cr", "cc", "te")
RESERVED = {"True": True, "False": False, "TRUE": True, "FALSE": False, "None": None}

# Functions that regformula writes for itself, and that no formula can spell.
CENTRED = "minus a constant, or a value per group"
COMBINED = "each combination of levels"
LEVELS = "with the levels of all the rows"


@dataclass(frozen=True)
class Name:
    """A column."""

    name: str


@dataclass(frozen=True)
class Constant:
    """A number, string, truth value or None, or a tuple of them."""

    value: Any


@dataclass(frozen=True)
class Call:
    """A function or operator, applied to expressions."""

    function: str
    args: tuple["Expression", ...]
    keywords: tuple[tuple[str, Any], ...] = ()


Expression: TypeAlias = Name | Constant | Call


def quoted(name: str) -> str:
    """Write a column's name as a formula needs it."""
    if re.fullmatch(r"[^\W\d][\w.]*", name) and name not in RESERVED:
        return name
    return f"Q({name!r})" if "`" in name else f"`{name}`"


def walk(*expressions: Expression) -> Iterator[Expression]:
    """Visit every part of some expressions, the inner ones first."""
    for expression in expressions:
        if isinstance(expression, Call):
            yield from walk(*expression.args)
        yield expression


def rewrite(expression: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """Rebuild an expression from the inside out, passing each part through `change`."""
    if isinstance(expression, Call):
        args = tuple(rewrite(arg, change) for arg in expression.args)
        expression = replace(expression, args=args)
    return change(expression)


def columns_of(*expressions: Expression) -> list[str]:
    """List the columns that expressions read, in order of appearance."""
    return list(dict.fromkeys(part.name for part in walk(*expressions) if isinstance(part, Name)))


def calls(expression: Expression, *functions: str) -> TypeGuard[Call]:
    """Whether the outermost step of an expression is one of these functions."""
    return isinstance(expression, Call) and expression.function in functions


def as_groups(expression: Expression) -> Expression:
    """Wrap an expression in C()."""
    return expression if calls(expression, "C") else Call("C", (expression,))


@dataclass(frozen=True)
class Factor:
    """One variable of a formula. Spellings that mean the same, like g and C(g), are equal."""

    name: str = field(compare=False)
    expression: Expression
    coding: Call | Constant | None = None

    @property
    def categorical(self) -> bool:
        """Whether its values are levels."""
        return calls(self.expression, "C")

    @property
    def is_basis(self) -> bool:
        """Whether it may expand to several numeric columns."""
        return any(calls(part, "poly", *SPLINES) for part in walk(self.expression))

    @property
    def title(self) -> str:
        """Its name in prose: the bare column where it is one."""
        inner = self.expression.args[0] if calls(self.expression, "C") else self.expression
        return inner.name if isinstance(inner, Name) else self.name


# An interaction of factors. The intercept is the empty term.
Term: TypeAlias = tuple[Factor, ...]


def term_name(term: Term) -> str:
    """Name a term as patsy does."""
    return ":".join(factor.name for factor in term) or "Intercept"


@dataclass(frozen=True)
class Formula:
    """A response and the terms that explain it.

    The terms are right only if the columns in `assumed_labels` hold labels, for a minus sign took
    their g and C(g) to be one term.
    """

    response: Factor
    terms: tuple[Term, ...]
    text: str = field(compare=False)
    assumed_labels: tuple[str, ...] = field(default=(), compare=False)
    offsets: tuple[Factor, ...] = ()  # added to the model with a coefficient of 1

    @classmethod
    def of(
        cls, response: Factor, terms: Iterable[Term], offsets: Iterable[Factor] = ()
    ) -> "Formula":
        """Build a formula, writing out its text."""
        terms, offsets = tuple(terms), tuple(offsets)
        names = ([] if () in terms else ["0"]) + [term_name(term) for term in terms if term]
        right = " + ".join(names + [offset.name for offset in offsets]) or "1"
        return cls(response, terms, f"{response.name} ~ {right}", offsets=offsets)

    @property
    def factors(self) -> list[Factor]:
        """The distinct factors on the right."""
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def categoricals(self) -> list[Factor]:
        """The factors that have levels."""
        return [factor for factor in self.factors if factor.categorical]

    @property
    def numeric_columns(self) -> list[str]:
        """The columns that the other factors read."""
        return columns_of(*(factor.expression for factor in self.factors if not factor.categorical))

    @property
    def expressions(self) -> list[Expression]:
        """The expressions of the response, of every factor and of any offsets."""
        return [factor.expression for factor in (self.response, *self.factors, *self.offsets)]

    @property
    def target(self) -> Expression:
        """What the terms explain: the response, less any offsets."""
        target = self.response.expression
        for offset in self.offsets:
            target = Call("-", (target, offset.expression))
        return target

    @property
    def has_constant(self) -> bool:
        """Whether the model can fit a constant, through an intercept or a factor's levels."""
        return any(
            all(factor.categorical and not isinstance(factor.coding, Constant) for factor in term)
            for term in self.terms
        )

    def with_factors(self, change: Callable[[Expression], Expression]) -> "Formula":
        """Change each factor's expression, merging terms that become the same."""
        terms: dict[frozenset[Factor], Term] = {}
        for term in self.terms:
            changed = [replace(factor, expression=change(factor.expression)) for factor in term]
            terms.setdefault(frozenset(changed), tuple(dict.fromkeys(changed)))
        return replace(self, terms=tuple(terms.values()))
