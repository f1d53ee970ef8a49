"""Named quantities, each given or defined by one formula that is both computed and printed."""

import ast
import decimal
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any

from scipy import special

from regformula.working.bounds import Bounded

_OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
}  # fmt: skip
# Points of a distribution, by their degrees of freedom and then the probability below them.
QUANTILES: dict[str, Callable[..., Any]] = {
    "t": special.stdtrit,
    "F": special.fdtri,
    "z": special.ndtri,
}
# With these digits, Syy - Sxy²/Sxx survives a nearly perfect fit. Nothing here raises.
PRECISE = decimal.Context(prec=60, traps=[])


@lru_cache(maxsize=2**14)
def parsed(formula: str) -> ast.expr:
    """Parse one of the working's own formulas. No text of the user's comes here."""
    return ast.parse(formula, mode="eval").body


@dataclass(frozen=True)
class Quantity:
    """A value in the working: given, or else computed by a formula from earlier ones."""

    symbol: str  # LaTeX
    formula: str | None = None
    given: Decimal | None = None
    whole: bool = False  # a count, which nobody rounds

    @cached_property
    def inputs(self) -> list[str]:
        """The quantities that its formula uses."""
        return re.findall(r"\b[A-Za-z]\w*\b(?!\()", self.formula or "")


def unless_noise(value: Decimal, square: Decimal) -> Decimal:
    """Give 0 for a value that is only the rounding error in numbers with this mean square."""
    return value if value**2 > square * Decimal("1e-28") else Decimal(0)


@dataclass(frozen=True)
class Slip:
    """A usual mistake: the formulas that it replaces, and how to explain it."""

    explanation: str
    formulas: Mapping[str, str]


@dataclass
class Graph:
    """Quantities in the order of the working, with other right routes and known wrong ones."""

    quantities: dict[str, Quantity] = field(default_factory=dict)
    routes: list[Mapping[str, str]] = field(default_factory=list)
    slips: list[Slip] = field(default_factory=list)
    mirror: dict[str, str] = field(default_factory=dict)  # given values under the other group order
    limitation: str = ""  # why the usual hand formulas are absent, if they are

    def give(self, name: str, symbol: str, value: float | Decimal, whole: bool = False) -> None:
        """Add a value that comes from the data."""
        given = value if isinstance(value, Decimal) else Decimal(float(value))
        self.quantities[name] = Quantity(symbol, given=given, whole=whole)

    def define(self, name: str, symbol: str, formula: str, whole: bool = False) -> None:
        """Add a computed value."""
        self.quantities[name] = Quantity(symbol, formula, whole=whole)

    def slip(self, explanation: str, **formulas: str) -> None:
        """Record a mistake, in those of its quantities that this graph has."""
        known = {name: formula for name, formula in formulas.items() if name in self.quantities}
        if known:
            self.slips.append(Slip(explanation, known))

    @cached_property
    def values(self) -> dict[str, float]:
        """The exact value of every quantity. One that divides by zero is NaN."""
        exact: dict[str, Decimal] = {}
        with decimal.localcontext(PRECISE):
            for name, quantity in self.quantities.items():
                value = (
                    quantity.given
                    if quantity.formula is None
                    else _exact(parsed(quantity.formula), exact)
                )
                exact[name] = value if value is not None and value.is_finite() else Decimal("NaN")
        return {name: float(value) for name, value in exact.items()}


def _exact(node: ast.expr, known: Mapping[str, Decimal]) -> Decimal:
    match node:
        case ast.Name(id=name):
            return known[name]
        case ast.BinOp(left=left, op=ast.Pow()):
            return _exact(left, known) ** 2
        case ast.BinOp(left=left, op=op, right=right):
            a, b = _exact(left, known), _exact(right, known)
            result: Decimal = _OPERATORS[type(op)](a, b)
            # What is left of a difference beyond the working digits is nothing.
            vanishes = isinstance(op, ast.Sub) and abs(result) < abs(a) * Decimal("1e-45")
            return Decimal(0) if vanishes else result
        case ast.Call(func=ast.Name(id=function), args=args):
            values = [_exact(arg, known) for arg in args]
            if function in QUANTILES:
                return Decimal(float(QUANTILES[function](*map(float, values))))
            return values[0].sqrt() if function == "sqrt" else sum(values, Decimal(0))
    return Decimal(ast.unparse(node))


class HandCalculation:
    """One way of working through a graph by hand, rounding after every operation."""

    def __init__(
        self,
        graph: Graph,
        digits: int,
        formulas: Mapping[str, str],
        fixed: Mapping[str, Bounded],
        mirrored: bool = False,
    ) -> None:
        self._graph = graph
        self._digits = digits
        self._formulas = formulas
        self._known = dict(fixed)
        self._mirror = graph.mirror if mirrored else {}
        self.used: set[str] = set()

    def value(self, name: str) -> Bounded:
        """Give a quantity, with the bounds that rounding puts on it."""
        self.used.add(name)
        if name not in self._known:
            quantity = self._graph.quantities[name]
            formula = self._formulas.get(name, quantity.formula)
            if formula is None:
                value = self._given(name)
            else:
                value = self._evaluate(parsed(formula), name, quantity.whole)
            self._known[name] = value if quantity.whole else value.rounded(self._digits)
        return self._known[name]

    def _given(self, name: str) -> Bounded:
        return Bounded(self._graph.values[self._mirror.get(name, name)])

    def _evaluate(self, node: ast.expr, own: str, whole: bool) -> Bounded:
        def operand(child: ast.expr) -> Bounded:
            value = self._evaluate(child, own, whole)
            is_count = not value.errors and value.value.is_integer()
            is_step = isinstance(child, ast.BinOp | ast.Call) and not whole and not is_count
            return value.rounded(self._digits) if is_step else value

        match node:
            case ast.Name(id=name):  # in a slip's formula, a quantity's own name is its true value
                return self._given(name) if name == own else self.value(name)
            case ast.BinOp(left=left, op=ast.Pow()):
                base = operand(left)
                return base * base
            case ast.BinOp(left=left, op=op, right=right):
                result: Bounded = _OPERATORS[type(op)](operand(left), operand(right))
                return result
            case ast.Call(func=ast.Name(id=function), args=args):
                values = [operand(arg) for arg in args]
                if function in QUANTILES:
                    return Bounded(float(QUANTILES[function](*(v.value for v in values))))
                if function == "sqrt":
                    return values[0].sqrt()
                return Bounded.linear(sum(v.value for v in values), [(1, v) for v in values])
        return Bounded(float(ast.unparse(node)))
