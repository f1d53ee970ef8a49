"""A graph worked as a student would work it, with a bound on what rounding can do to each value.

Bounds start afresh at each value that the student wrote. If a sheet has RSS = 0.9368 and df = 5,
then s2 must be within a hair of 0.18736, however uncertain RSS itself was.
"""

import ast
from collections.abc import Mapping, Sequence
from itertools import product
from math import floor, isfinite, log10
from typing import NamedTuple

from regformula.working.bounds import Bounded
from regformula.working.graph import OPERATORS, P_VALUES, QUANTILES, Graph, inputs, parsed

# Beyond 30 df, the rows that every printed table has. The last stands for infinity.
_TABLE_ROWS = (30, 40, 60, 120, 10**9)
_TABLE_DECIMALS = {"t": 3, "F": 2, "z": 2}
# The matrix form can lose every digit. Unless its inputs are shown, rounding excuses this share.
_MATRIX_SLACK = 0.05


class Precision(NamedTuple):
    """What a student keeps: significant digits, or fewer where they keep to fixed decimals."""

    digits: int
    decimals: int | None = None

    def keep(self, value: Bounded) -> Bounded:
        """Allow for rounding a value."""
        if self.decimals is None or not value.value or not isfinite(value.value):
            return value.rounded(self.digits)
        left = floor(log10(abs(value.value))) + 1 + self.decimals
        return value.rounded(min(self.digits, max(left, 2)))


class HandCalculation:
    """One way through a graph, by some replaced formulas and from some values taken as fixed."""

    def __init__(
        self,
        graph: Graph,
        precision: Precision,
        formulas: Mapping[str, str],
        fixed: Mapping[str, Bounded],
        tables: bool = True,
    ) -> None:
        self._tables = tables  # whether critical values come from printed tables
        self._graph = graph
        self._precision = precision
        self._formulas = formulas
        self._fixed = fixed
        self.used: dict[str, Bounded] = {}

    def value(self, name: str) -> Bounded:
        """Give a quantity, with the bounds that rounding puts on it."""
        if name not in self.used:
            self.used[name] = self._fixed[name] if name in self._fixed else self._work(name)
        return self.used[name]

    def _work(self, name: str) -> Bounded:
        quantity = self._graph.quantities[name]
        formula = self._formulas.get(name, quantity.formula)
        value = (
            Bounded(self._graph[name])
            if formula is None
            else self.evaluate(parsed(formula), name, quantity.whole)
        )
        if formula and quantity.given is not None and set(inputs(formula)) - self._fixed.keys():
            value = _limited(value, self._graph[name])
        return value if quantity.whole else self._precision.keep(value)

    def evaluate(self, node: ast.expr, own: str = "", whole: bool = False) -> Bounded:
        """Work a formula, in which each intermediate result may have been rounded."""

        def operand(child: ast.expr) -> Bounded:
            value = self.evaluate(child, own, whole)
            is_count = not value.errors and value.value.is_integer()
            is_step = isinstance(child, ast.BinOp | ast.Call) and not whole and not is_count
            return self._precision.keep(value) if is_step else value

        match node:
            case ast.Name(id=name):
                return Bounded(self._graph[name]) if name == own else self.value(name)
            case ast.BinOp(left=left, op=ast.Pow()):
                base = operand(left)
                return base * base
            case ast.BinOp(left=left, op=op, right=right):
                result: Bounded = OPERATORS[type(op)](operand(left), operand(right))
                return result
            case ast.Call(func=ast.Name(id=function), args=args):
                return _call(function, [operand(arg) for arg in args], self._tables)
        return Bounded(float(ast.unparse(node)))


def _limited(value: Bounded, exact: float) -> Bounded:
    slack = _MATRIX_SLACK * abs(exact)
    if value.radius <= slack:
        return value
    explained = abs(value.value - exact) <= value.radius
    return Bounded.spanning([value.value, exact if explained else value.value]).widened(slack)


def _call(function: str, arguments: Sequence[Bounded], tables: bool) -> Bounded:
    *df, last = arguments
    if function in QUANTILES and not tables:
        around = (min(max(last.value + side * last.radius, 0), 1 - 1e-16) for side in (-1, 0, 1))
        low, point, high = (float(QUANTILES[function](*(d.value for d in df), x)) for x in around)
        return Bounded(point).widened(max(point - low, high - point))
    if function in QUANTILES:
        rows = product(*(_table_rows(each.value) for each in df))
        points = [float(QUANTILES[function](*row, last.value)) for row in rows]
        printed = [round(point, _TABLE_DECIMALS[function]) for point in points]
        return Bounded.spanning(points + printed)
    if function in P_VALUES:
        size = abs(last.value) if function == "P_t" else last.value
        ends = (max(size - last.radius, 0), size + last.radius)
        return Bounded.spanning(
            [float(P_VALUES[function](*(d.value for d in df), x)) for x in ends]
        )
    if function == "sqrt":
        return last.sqrt()
    return Bounded.linear(sum(v.value for v in arguments), [(1, v) for v in arguments])


def _table_rows(df: float) -> list[float]:
    """Give the rows of a printed table that may be read for these degrees of freedom."""
    if not _TABLE_ROWS[0] < df < _TABLE_ROWS[-1] or df in _TABLE_ROWS:
        return [df]
    return [max(r for r in _TABLE_ROWS if r < df), min(r for r in _TABLE_ROWS if r > df)]
