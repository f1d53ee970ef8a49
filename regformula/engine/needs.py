"""What a summary must hold for a model, and its relatives, to be fitted from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from regformula.formula.model import Model, without_terms
from regformula.formula.terms import CENTRED, Expression, Factor, Term, calls, walk

# The numeric factors of a term. Their product gives one or more columns of the summary.
Part: TypeAlias = tuple[Expression, ...]


def numeric_part(factors: Iterable[Factor]) -> Part:
    """Give the numeric factors in one fixed order, so that x:z and z:x share their columns."""
    part = [factor.expression for factor in factors if not factor.categorical]
    return tuple(sorted(part, key=repr) if len(part) > 1 else part)


@dataclass(frozen=True)
class Needs:
    """The factors whose combinations make the cells, and the numeric columns summed in them."""

    response: Expression
    factors: tuple[Expression, ...]
    varying: tuple[Part, ...]  # those whose coefficient may differ between cells
    common: tuple[Part, ...]

    @classmethod
    def of_terms(cls, response: Expression, terms: Iterable[Term]) -> "Needs":
        """Collect what some terms need."""
        factors: dict[Expression, None] = {}
        varying: dict[Part, None] = {}
        common: dict[Part, None] = {}
        for term in terms:
            levels = {factor.expression: None for factor in term if factor.categorical}
            factors |= levels
            if len(levels) < len(term) and (part := numeric_part(term)):
                (varying if levels else common)[part] = None
        return cls(
            response, tuple(factors), tuple(varying), tuple(p for p in common if p not in varying)
        )

    @classmethod
    def of(cls, *models: Model) -> "Needs":
        """Collect what models need, with all the models that they are tested against."""
        terms = [term for model in models for term in _family_terms(model)]
        return cls.of_terms(models[0].formula.response.expression, terms)

    @property
    def parts(self) -> tuple[Part, ...]:
        """The numeric parts, in the summary's order."""
        return self.varying + self.common

    @property
    def expressions(self) -> list[Expression]:
        """Everything that has to be evaluated."""
        return [self.response, *self.factors, *(member for part in self.parts for member in part)]

    def covers(self, other: "Needs") -> bool:
        """Whether a summary that meets these needs meets the others too."""
        return (
            set(other.factors) <= set(self.factors)
            and set(other.varying) <= set(self.varying)
            and set(other.common) <= set(self.parts)
        )


def _family_terms(model: Model) -> list[Term]:
    if model.x is not None:
        return [(model.group, model.raw_x) if model.group else (model.raw_x,), *model.further]
    formula = model.formula
    terms = list(formula.terms)
    if any(calls(part, CENTRED) for whole in formula.expressions for part in walk(whole)):
        terms += [
            term for dropped in formula.terms for term in without_terms(formula, dropped).terms
        ]
    return terms
