"""The user's options: how tests are made, and how a formula is read against data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from regformula.data.files import Layout
from regformula.errors import RegformulaError, probability, require_choice
from regformula.formula.terms import Factor, Name, as_groups, quoted
from regformula.inference.residuals import LEVERAGE_POWERS


@dataclass(frozen=True)
class Options:
    """How tests and intervals are made."""

    level: float = 0.95
    alpha: float = 0.05
    error: str = "pair"
    cov: str | None = None

    @classmethod
    def checked(cls, level: float, alpha: float | None, error: str, cov: str | None) -> "Options":
        """Build the options from the user's arguments."""
        level = probability("level", level)
        require_choice("error", error, ("pair", "largest", "pure"))
        require_choice("cov", cov, (None, *LEVERAGE_POWERS))
        if cov is not None and error != "pair":
            raise RegformulaError(
                f"cov={cov!r} makes Wald tests, which have no error term, so it cannot be "
                f"combined with error={error!r}. Use one or the other."
            )
        alpha = round(1 - level, 15) if alpha is None else probability("alpha", alpha)
        return cls(level, alpha, error, cov)


@dataclass(frozen=True)
class DataOptions:
    """Which rows and columns to use, and how."""

    weights: Any = None
    group: str | None = None
    x_means: Any = None
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    layout: Layout | None = None
    missing: Sequence[Any] | None = None
    subset: Any = None

    def __post_init__(self) -> None:
        if not isinstance(self.group, str | None):
            raise RegformulaError(
                f"group= must be a name, as text, not {type(self.group).__name__}."
            )
        functions = self.functions
        if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
            raise RegformulaError('functions= must map names to functions, as in {"logit": logit}.')


def group_factor(column: str | None) -> Factor | None:
    """Give the factor that group= names."""
    return None if column is None else Factor(f"C({quoted(column)})", as_groups(Name(column)))
