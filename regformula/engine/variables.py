"""The variables that a summary must hold for a model and its family to be fitted from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from regformula.formula.model import Model
from regformula.formula.terms import Expression, Factor, Term

# The numeric factors of a term. Their product gives one or more columns of the summary.
Part: TypeAlias = tuple[Expression, ...]


def numeric_part(factors: Iterable[Factor]) -> Part:
    """Give the numeric factors in one fixed order, so that x:z and z:x share their columns."""
    part = [factor.expression for factor in factors if not factor.categorical]
    return tuple(sorted(part, key=repr) if len(part) > 1 else part)


@dataclass(frozen=True)
class Variables:
    """The factors whose combinations make the cells, and the numeric columns summed in them."""

    response: Expression
    factors: tuple[Expression, ...]
    varying: tuple[Part, ...]  # those whose coefficient may differ between cells
    common: tuple[Part, ...]

    @classmethod
    def of_terms(cls, response: Expression, terms: Iterable[Term]) -> "Variables":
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
    def of(cls, *models: Model) -> "Variables":
        """Collect what models need, with all the models that they are tested against."""
        terms = [term for model in models for term in model.family_terms]
        return cls.of_terms(models[0].formula.target, terms)

    @property
    def parts(self) -> tuple[Part, ...]:
        """The numeric parts, in the summary's order."""
        return self.varying + self.common

    @property
    def expressions(self) -> list[Expression]:
        """Everything that has to be evaluated."""
        return [self.response, *self.factors, *(member for part in self.parts for member in part)]

    def covers(self, other: "Variables") -> bool:
        """Whether a summary of these variables holds the others too."""
        return (
            set(other.factors) <= set(self.factors)
            and set(other.varying) <= set(self.varying)
            and set(other.common) <= set(self.parts)
        )
