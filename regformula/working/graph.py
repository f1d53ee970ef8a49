"""Named quantities, each given or defined by one formula that is computed, printed and checked.

>>> graph = Graph()
>>> graph.give("RSS", 12)
>>> graph.give("df", 8, whole=True)
>>> graph.define("s2", "RSS / df")
>>> graph.slip("the df were taken as one more", s2="RSS / (df + 1)")
>>> graph["s2"]
1.5
"""

import ast
import decimal
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from scipy import special

OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
}  # fmt: skip
# Each takes degrees of freedom, and then the probability below a point, or a statistic.
QUANTILES: dict[str, Callable[..., Any]] = {
    "t": special.stdtrit,
    "F": special.fdtri,
    "z": special.ndtri,
}
P_VALUES: dict[str, Callable[..., Any]] = {
    "P_t": lambda df, t: 2 * special.stdtr(df, -abs(t)),
    "P_F": lambda df, df_resid, f: special.fdtrc(df, df_resid, max(f, 0)),
}
# With these digits, Syy - Sxy²/Sxx survives a nearly perfect fit. Nothing here raises.
PRECISE = decimal.Context(prec=60, traps=[])


@lru_cache(maxsize=2**14)
def parsed(formula: str) -> ast.expr:
    """Parse one of the working's own formulas. No text of the user's comes here."""
    return ast.parse(formula, mode="eval").body


def inputs(formula: str | None) -> list[str]:
    """List the quantities that a formula uses."""
    return re.findall(r"\b[A-Za-z]\w*\b(?!\()", formula or "")


def unless_noise(value: Decimal, square: Decimal) -> Decimal:
    """Give 0 for a value that is only the rounding error in numbers with this mean square."""
    return value if value**2 > square * Decimal("1e-28") else Decimal(0)


class Quantity(NamedTuple):
    """A value from the data, or a formula in earlier ones.

    A step of the matrix form has both: its formula cancels too many digits to be its source.
    """

    formula: str | None = None
    given: Decimal | None = None
    whole: bool = False  # a count, which nobody rounds

    def calls(self, functions: Mapping[str, Any]) -> bool:
        """Whether the formula is a call of one of these functions."""
        return (self.formula or "").partition("(")[0] in functions


class Route(NamedTuple):
    """Other right formulas, in earlier quantities. It may need some to be on the answer sheet."""

    formulas: Mapping[str, str]
    needs: frozenset[str] = frozenset()


class Slip(NamedTuple):
    """A usual mistake: how to explain it, and the formulas that it replaces."""

    explanation: str
    formulas: Mapping[str, str]


@dataclass
class Graph:
    """Quantities in the order of the working, with other right routes and known wrong ones."""

    quantities: dict[str, Quantity] = field(default_factory=dict)
    routes: list[Route] = field(default_factory=list)
    slips: list[Slip] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)  # this model's own further names
    mirror: dict[str, Quantity] = field(default_factory=dict)  # under the other order of two groups
    limitation: str = ""  # why some usual quantities are absent, if they are
    _exact: dict[str, Decimal] = field(default_factory=dict)

    def give(
        self, name: str, value: float | Decimal, formula: str | None = None, whole: bool = False
    ) -> None:
        """Add a value that comes from the data, with any formula for working it by hand."""
        given = value if isinstance(value, Decimal) else Decimal(float(value))
        self.quantities[name] = Quantity(formula, given, whole)

    def define(self, name: str, formula: str, whole: bool = False) -> None:
        """Add a computed value."""
        self.quantities[name] = Quantity(formula, whole=whole)

    def route(self, *needs: str, **formulas: str) -> None:
        """Record another right way to some quantities."""
        self.routes.append(Route(formulas, frozenset(needs)))

    def slip(self, explanation: str, **formulas: str) -> None:
        """Record a mistake. In its formulas, a given quantity's own name is its true value."""
        self.slips.append(Slip(explanation, formulas))

    def changed(self, quantities: Mapping[str, Quantity]) -> "Graph":
        """Give a copy with some quantities replaced, less the routes that would undo that."""
        defined = {name for name, quantity in quantities.items() if quantity.formula}
        return Graph(
            {**self.quantities, **quantities},
            [route for route in self.routes if defined.isdisjoint(route.formulas)],
            list(self.slips),
            dict(self.aliases),
            dict(self.mirror),
            self.limitation,
        )

    def __contains__(self, name: str) -> bool:
        return name in self.quantities

    def __getitem__(self, name: str) -> float:
        return float(self.exact(name))

    def width(self, name: str) -> float:
        """Give the width of the interval of which a quantity is a limit, or else 0."""
        stem, _, end = name.rpartition("_")
        return self[f"{stem}_high"] - self[f"{stem}_low"] if end in ("low", "high") else 0

    def exact(self, name: str) -> Decimal:
        """Give a quantity's value. One that divides by zero is NaN."""
        if name not in self._exact:
            formula, given, _ = self.quantities[name]
            self._exact[name] = calculate(formula or "", self.exact) if given is None else given
        return self._exact[name]


def calculate(
    formula: str, value_of: Callable[[str], Decimal], digits: int = PRECISE.prec
) -> Decimal:
    """Evaluate a formula, whose own constants may be cut to some digits."""

    def evaluate(node: ast.expr) -> Decimal:
        match node:
            case ast.Name(id=name):
                return value_of(name)
            case ast.BinOp(left=left, op=ast.Pow()):
                return evaluate(left) ** 2
            case ast.BinOp(left=left, op=op, right=right):
                a, b = evaluate(left), evaluate(right)
                result: Decimal = OPERATORS[type(op)](a, b)
                # What is left of a difference beyond the working digits is nothing.
                vanishes = isinstance(op, ast.Sub) and abs(result) < abs(a) * Decimal("1e-45")
                return Decimal(0) if vanishes else result
            case ast.Call(func=ast.Name(id=function), args=args):
                values = [evaluate(arg) for arg in args]
                if table := QUANTILES.get(function) or P_VALUES.get(function):
                    return Decimal(float(table(*map(float, values))))
                return values[0].sqrt() if function == "sqrt" else sum(values, Decimal(0))
        return Decimal(f"{Decimal(ast.unparse(node)):.{digits}g}")

    with decimal.localcontext(PRECISE):
        value = evaluate(parsed(formula))
    return value if value.is_finite() else Decimal("NaN")
