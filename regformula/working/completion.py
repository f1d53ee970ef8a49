"""Filling the blanks of a printout, by solving the working's formulas for whatever is missing.

Given SSR = 120 and R2 = 0.6, the formula R2 = SSR / SST has one unknown, and is turned round to
SST = SSR / R2. Each value carries the rounding of those that it came from. So the most precise
way to a blank is the one taken, and a conflict is told apart from rounding.
"""

import ast
from collections.abc import Iterator, Mapping
from decimal import Decimal
from math import inf, isfinite
from typing import Any

import pandas as pd

from regformula.analyses.tables import table
from regformula.errors import RegformulaError, listed
from regformula.working import formulas
from regformula.working.answers import Answer
from regformula.working.bounds import Bounded
from regformula.working.graph import Graph, Quantity, calculate, inputs, parsed
from regformula.working.hand import HandCalculation, Precision
from regformula.working.names import Names
from regformula.working.typeset import chain, written
from regformula.working.verdicts import Verdicts

_NAMES = (
    "n", "k", "df", "df_total", "SSR", "RSS", "SST", "MSR", "s2", "s", "F", "p", "R2", "R2_adj",
    "estimate", "se", "t", "p_t", "t_crit", "ci_low", "ci_high",
    "RSS_reduced", "df_reduced", "F_partial", "p_partial",
)  # fmt: skip
_COUNTS = {"n", "k", "df", "df_total", "df_reduced"}
_RANGES: dict[str, tuple[float, float]] = {  # of those that are not just positive
    **dict.fromkeys(_COUNTS, (1, inf)),
    **dict.fromkeys(("p", "p_t", "p_partial", "R2"), (0, 1)),
    **dict.fromkeys(("estimate", "t", "ci_low", "ci_high"), (-inf, inf)),
    "R2_adj": (-inf, 1),
}
# Where two blanks would have to be found together, these have only one.
_COMBINED = [
    ("R2", "1 / (1 + df / (k * F))"),
    ("R2_adj", "1 - (1 - R2) * (1 + k / df)"),
    ("F", "R2 / (1 - R2) * (df_total / k - 1)"),
    ("ci_high", "ci_low + 2 * t_crit * se"),
    ("estimate", "(ci_low + ci_high) / 2"),
    ("F_partial", "(RSS_reduced / RSS - 1) * df / (df_reduced - df)"),
]
# For a op b = result: a, and then b.
_UNDONE = {
    ast.Add: ("{result} - {b}", "{result} - {a}"),
    ast.Sub: ("{result} + {b}", "{a} - {result}"),
    ast.Mult: ("{result} / {b}", "{result} / {a}"),
    ast.Div: ("{result} * {b}", "{a} / {result}"),
}


def complete(known: Mapping[str, Any], level: float) -> pd.DataFrame:
    """Tabulate the values given, and every value that follows from them."""
    printout = _Printout(_relations(level))
    graph = Graph(dict.fromkeys(_NAMES, Quantity()), aliases={"df_model": "k", "b": "estimate"})
    names = Names(graph)
    for key, typed in known.items():
        if typed is not None and typed == typed and str(typed).strip() not in ("", "?"):
            printout.give(names.require(key), Answer.read(key, typed))
    if not printout.values:
        raise RegformulaError(f"Give some values by name. The names are {listed(_NAMES, 30)}.")
    printout.fill()
    found = [name for name in _NAMES if name in printout.values]
    values = [printout.graph[name] for name in found]
    working = [printout.working(name) for name in found]
    return Verdicts(table({"value": values, "working": working}, found))


def _relations(level: float) -> list[tuple[str, str]]:
    """Collect the formulas that the working has for an ANOVA table, a coefficient and a test."""
    graph = Graph()
    graph.define("df_total", "n - 1")
    graph.define("df", "df_total - df_model")
    formulas.add_error(graph, level)
    formulas.add_anova(graph, 1 - level)
    formulas.add_test(graph, "estimate", formulas.CONTRAST)
    formulas.add_extra_sum_test(
        graph, "_partial", "RSS_reduced - RSS", "df_reduced - df", 1 - level
    )
    found = [(name, quantity.formula or "") for name, quantity in graph.quantities.items()]
    found += (pair for route in graph.routes for pair in route.formulas.items())
    return [(n, f.replace("df_model", "k")) for n, f in found if n in _NAMES] + _COMBINED


def _solved(name: str, node: ast.expr, result: str) -> str | None:
    """Turn node = result round into a formula for a name that the node has once."""
    match node:
        case ast.Name():
            return ast.unparse(parsed(result))
        case ast.BinOp(left=a, op=op, right=b) if type(op) in _UNDONE:
            is_right = name in inputs(ast.unparse(b))
            parts = {
                "a": f"({ast.unparse(a)})",
                "b": f"({ast.unparse(b)})",
                "result": f"({result})",
            }
            return _solved(name, b if is_right else a, _UNDONE[type(op)][is_right].format(**parts))
        case ast.Call(func=ast.Name(id="sqrt"), args=[inner]):
            return _solved(name, inner, f"({result}) ** 2")
        case ast.Call(func=ast.Name(id="P_F" | "P_t" as tail), args=[*df, ast.Name(id=last)]) if (
            last == name
        ):
            below = f"1 - {result}" + " / 2" * (tail == "P_t")
            return f"{tail[-1]}({', '.join(map(ast.unparse, df))}, {below})"
    return None


class _Printout:
    def __init__(self, relations: list[tuple[str, str]]) -> None:
        self._relations = relations
        self.graph = Graph()
        self.values: dict[str, Bounded] = {}
        self._sources: dict[str, set[str]] = {}

    def give(self, name: str, answer: Answer) -> None:
        if name in self.values:
            raise RegformulaError(f"{name} is given twice, under two names.")
        if name in _COUNTS and not answer.value.is_integer():
            raise RegformulaError(f"{name} must be a whole number, not {answer.value:g}.")
        if answer.is_bound:  # p < 0.001 gives no value, so it is left for the others to fill
            return
        # A number such as 2.0 has lost its zero, and only a p-value is printed to one digit.
        answer = answer.padded(2) if answer.hidden_zeros and name[0] != "p" else answer
        half_unit = min(answer.half_unit, 0.5) * (name not in _COUNTS)
        self.graph.give(name, Decimal(repr(answer.value)))
        self._add(name, Bounded(answer.value).widened(half_unit), {name})

    def fill(self) -> None:
        """Fill one blank at a time: a count if possible, or else the most precise."""
        self._require_agreement()
        while options := list(self._options()):
            _, name, formula, value = min(options, key=lambda option: option[0])
            if name in _COUNTS:
                self.graph.give(name, value.value, formula)
            else:
                self.graph.define(name, formula)
            self._add(name, value, self._behind(formula))
            self._require_agreement()

    def working(self, name: str) -> str:
        """Show how a value followed."""
        formula = self.graph.quantities[name].formula
        if formula is None:
            return "given"
        exact = self.graph.changed({name: Quantity(formula)})
        text = " = ".join(side.text for side in chain(exact, name))
        return text + f", so {self.graph[name]:g}" * (abs(exact[name] - self.graph[name]) > 1e-6)

    def _options(self) -> Iterator[tuple[tuple[bool, bool, float], str, str, Bounded]]:
        for left, right in self._relations:
            names = [left, *inputs(right)]
            if len(blanks := [name for name in names if name not in self.values]) != 1:
                continue
            (name,) = blanks
            formula = right if name == left else _solved(name, parsed(right), left)
            if formula and name == "t" and left == "p_t":  # a p-value has lost the sign
                sign = self.values.get("estimate")
                formula = "-1 * " * (sign.value < 0) + formula if sign else None
            if not formula or not calculate(formula, self.graph.exact).is_finite():
                continue
            value = self._evaluate(formula)
            if name in _COUNTS:
                whole = round(value.value)
                if abs(value.value - whole) > value.radius + 1e-9:
                    self._refuse(self._behind(formula), f"{name} would be {value.value:.4g}")
                if value.radius >= 0.5 and abs(value.value - whole) > 1e-9:
                    continue  # rounding leaves several counts possible
                value = Bounded(float(whole))
            share = value.radius / (abs(value.value) or 1)
            # Ways that are about as precise are taken in the order of the working.
            is_last_resort = (left, right) in _COMBINED or (name != left and "P_" in right)
            rank = (
                name not in _COUNTS,
                is_last_resort,
                max(share, 0.02) if isfinite(share) else inf,
            )
            yield rank, name, formula, value

    def _evaluate(self, formula: str) -> Bounded:
        way = HandCalculation(self.graph, Precision(15), {}, self.values, tables=False)
        return way.evaluate(parsed(formula))

    def _add(self, name: str, value: Bounded, sources: set[str]) -> None:
        self.values[name], self._sources[name] = value, sources
        low, high = _RANGES.get(name, (0, inf))
        room = 0 if sources == {name} else value.radius + 1e-9
        if not low - room <= value.value <= high + room:
            if sources == {name}:
                raise RegformulaError(f"{name} cannot be {value.value:g}.")
            self._refuse(sources, f"{name} would be {value.value:.4g}")

    def _behind(self, formula: str) -> set[str]:
        return {source for name in inputs(formula) for source in self._sources[name]}

    def _require_agreement(self) -> None:
        for name, formula in self._relations:
            if {name, *inputs(formula)} <= self.values.keys():
                own, other = self.values[name], self._evaluate(formula)
                room = (own - other).radius + 1e-9 * abs(own.value)
                if abs(own.value - other.value) > room:
                    found = (
                        f"{name} is {own.value:.6g}, but {written(formula)} gives {other.value:.6g}"
                    )
                    self._refuse(self._behind(f"{name} + {formula}"), found)
        if {"df", "df_reduced"} <= self.values.keys() and self.graph["df_reduced"] <= self.graph[
            "df"
        ]:
            self._refuse(self._behind("df + df_reduced"), "a reduced model must have more df")

    def _refuse(self, names: set[str], reason: str) -> None:
        given = listed((f"{n} = {self.graph[n]:.10g}" for n in _NAMES if n in names), 30)
        raise RegformulaError(f"{given} conflict by more than their rounding: {reason}.")
