"""The working's formulas and matrices, written out in symbols and in numbers."""

import ast
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import TypeAlias

from regformula.arrays import Array
from regformula.report.blocks import Equations, Math
from regformula.report.numbers import as_math
from regformula.working.graph import P_VALUES, QUANTILES, Graph, calculate, parsed

Written: TypeAlias = tuple[Math, int]  # with how tightly it binds
_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_MATRIX_SHOWN = 8
DOTS = Math("...", r"\cdots")
# The stem of a name, as its letter and its subscripts. Read aloud, a symbol is its name.
_STEMS = {
    r"(alpha|beta|gamma)(\d*)": (r"\\hat{\\\1}", r"\2"),
    r"([xy])(\d?)bar(\d*)": (r"\\bar{\1}", r"\2\3"),
    r"yhat": (r"\\hat{y}", ""),
    r"([sR])2": (r"\1^{2}", ""),
    r"S([xy\d]{2})(\d*)": ("S", r"\1 \2"),
    r"([XY])t([XY])(\d+)": (r"(\1'\2)", r"\3"),
    r"([XY])t([XY])": (r"\1'\2", ""),
    r"([A-Za-z])(\d*|\dy)": (r"\1", r"\2"),
    r"(.+?)(\d*)": (r"\\mathrm{\1}", r"\2"),
}


def symbol(name: str) -> Math:
    """Give a quantity's symbol. In plain text that is the name that check() takes."""
    stem, *words = re.split("_(?!diff)", name)
    if words and words[-1] in ("se", "t", "p") and name != "p_t":
        inner = symbol(name.rpartition("_")[0]).tex
        return Math(name, rf"\mathrm{{{words[-1]}}}({inner})")
    match = next(filter(None, (re.fullmatch(pattern, stem) for pattern in _STEMS)))
    letter, indices = map(match.expand, _STEMS[match.re.pattern])
    below = ",".join([*indices.split(), *(rf"\mathrm{{{word}}}" for word in words)])
    return Math(name, letter.replace("_", r"\_") + f"_{{{below}}}" * bool(below))


def value(graph: Graph, name: str, digits: int = 0) -> Math:
    """Give a quantity's value. Sums and means get more digits, as differences are taken of them."""
    if graph.quantities[name].calls(P_VALUES) and graph[name] < 1e-300:
        return Math("less than 1e-300", r"\text{less than } 10^{-300}")
    is_sum = re.match(r"S|RSS|X|Y|.*bar|alpha\d*$", name)
    return as_math(graph[name], max(digits, 7 if is_sum else 6))


def written(formula: str) -> str:
    """Write a formula as the plain text of the working has it."""
    return _Writer(symbol, "", 6).write(parsed(formula))[0].text


def derivation(graph: Graph, *names: str) -> Equations:
    """Work each of these quantities that has a value."""
    found = (name for name in names if name in graph and graph.exact(name).is_finite())
    return Equations([chain(graph, name) for name in found])


def chain(graph: Graph, name: str, formula: str | None = None) -> list[Math]:
    """Write symbol = formula = the formula in numbers = result, by its own formula or another."""
    formula = formula or graph.quantities[name].formula
    sides = [symbol(name)]
    if formula is not None:
        sides.append(_Writer(symbol, r"\,", 6).write(parsed(formula))[0])
        if digits := _digits_needed(graph, name, formula):
            numbers = _Writer(lambda key: value(graph, key, digits), r" \times ", digits)
            sides.append(numbers.write(parsed(formula))[0])
    sides.append(value(graph, name))
    return [side for i, side in enumerate(sides) if not i or side.text != sides[i - 1].text]


def _digits_needed(graph: Graph, name: str, formula: str) -> int | None:
    """Find the digits with which a calculator gets the printed result, if any will do."""
    exact = graph[name]
    for digits in range(6, 17):

        def shown(key: str, digits: int = digits) -> Decimal:
            return Decimal(value(graph, key, digits).text.replace("n/a", "NaN"))

        if abs(float(calculate(formula, shown, digits)) - exact) <= 1e-5 * abs(exact):
            return digits
    return None


def matrix(values: Array, digits: int = 7) -> list[list[Math]]:
    """Write a matrix, or a vector as a column, leaving out the middle of a large one."""
    values = values[:, None] if values.ndim == 1 else values
    rows, columns = (_shown_positions(size) for size in values.shape)
    gap = {
        (True, False): Math(":", r"\vdots"),
        (False, True): DOTS,
        (True, True): Math("", r"\ddots"),
    }
    return [
        [
            gap[i is None, j is None]
            if i is None or j is None
            else as_math(float(values[i, j]), digits)
            for j in columns
        ]
        for i in rows
    ]


def _shown_positions(size: int) -> Sequence[int | None]:
    """Choose the rows or columns to show, with None where some are left out."""
    return range(size) if size <= _MATRIX_SHOWN else [0, 1, 2, 3, None, size - 2, size - 1]


def _bracketed(written: Written, tightest: int) -> Math:
    math, binding = written
    return math if binding >= tightest else Math(f"({math.text})", rf"\left({math.tex}\right)")


def _joined(parts: Sequence[Math], text: str, tex: str = "") -> Math:
    return Math(text.join(m.text for m in parts), (tex or text).join(m.tex for m in parts))


class _Writer:
    """Writes a formula with its names as symbols, or as numbers."""

    def __init__(self, leaf: Callable[[str], Math], times: str, digits: int) -> None:
        self._leaf, self._times, self._digits = leaf, times, digits

    def write(self, node: ast.expr) -> Written:
        match node:
            case ast.BinOp(left=left, op=ast.Pow()):
                base = _bracketed(self.write(left), _ATOM)
                return Math(f"{base.text}²", f"{{{base.tex}}}^{{2}}"), _POWER
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                return self._fraction(left, right)
            case ast.BinOp(left=left, op=ast.Mult(), right=right):
                factors = [_bracketed(self.write(side), _PRODUCT) for side in (left, right)]
                return _joined(factors, " × ", self._times), _PRODUCT
            case ast.BinOp(left=left, op=op, right=right):
                terms = [self.write(left)[0], _bracketed(self.write(right), _PRODUCT)]
                return _joined(terms, " + " if isinstance(op, ast.Add) else " - "), _SUM
            case ast.Call(func=ast.Name(id="sum"), args=args):
                return self._sum(args), _SUM
            case ast.Call(func=ast.Name(id=function), args=args):
                return _call(function, [self.write(arg)[0] for arg in args]), _ATOM
            case ast.Name(id=name):
                math = self._leaf(name)
            case _:
                math = as_math(float(ast.unparse(node)), self._digits)
        return math, _SUM if math.text[0] == "-" else _PRODUCT if "times" in math.tex else _ATOM

    def _fraction(self, left: ast.expr, right: ast.expr) -> Written:
        if ast.unparse(right) == "1":
            return self.write(left)
        top, bottom = self.write(left), self.write(right)
        text = f"{_bracketed(top, _PRODUCT).text} / {_bracketed(bottom, _POWER).text}"
        above = top[0].tex
        match left:  # a mean square takes a slash, so that the fraction has not three storeys
            case ast.BinOp(op=ast.Div()) if ast.unparse(left.right) != "1":
                parts = (self.write(left.left), self.write(left.right))
                above = " / ".join(_bracketed(part, _POWER).tex for part in parts)
        return Math(text, rf"\frac{{{above}}}{{{bottom[0].tex}}}"), _PRODUCT

    def _sum(self, args: Sequence[ast.expr]) -> Math:
        few = len(args) <= (6 if isinstance(args[0], ast.Name) else 4)
        first, *rest = map(self.write, args if few else (args[0], args[-1]))
        terms = [_bracketed(w, _PRODUCT) if w[0].text[0] == "-" else w[0] for w in rest]
        return _joined([first[0], *[DOTS] * (not few), *terms], " + ")


def _call(function: str, arguments: Sequence[Math]) -> Math:
    last, df = arguments[-1], _joined(arguments[:-1], ", ", r",\,")
    if function in QUANTILES:
        return Math(f"{function}({df.text}; {last.text})", rf"{function}({df.tex};\,{last.tex})")
    if function in P_VALUES:
        form = "P(|t({})| > |{}|)" if function == "P_t" else "P(F({}) > {})"
        return Math(form.format(df.text, last.text), form.format(df.tex, last.tex))
    return Math(f"sqrt({last.text})", rf"\sqrt{{{last.tex}}}")
