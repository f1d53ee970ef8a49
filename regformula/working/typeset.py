"""The working's formulas and matrices, written out in symbols and in numbers."""

import ast
from collections.abc import Callable, Sequence

from regformula.arrays import Array
from regformula.report.blocks import Equations, Math
from regformula.report.numbers import as_math
from regformula.working.graph import QUANTILES, Graph, parsed

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_MATRIX_SHOWN = 8
DOTS = Math("...", r"\cdots")


def derivation(graph: Graph, *names: str) -> Equations:
    """Write each quantity as symbol = formula = the formula in numbers = result."""
    chains = []
    for name in names:
        quantity = graph.quantities[name]
        sides = [symbol(graph, name)]
        if quantity.formula is not None:
            tree = parsed(quantity.formula)
            sides.append(_write(tree, lambda key: symbol(graph, key), r"\,")[0])
            sides.append(_write(tree, lambda key: value(graph, key), r" \times ")[0])
        sides.append(value(graph, name))
        chains.append([side for i, side in enumerate(sides) if not i or side != sides[i - 1]])
    return Equations(chains)


def symbol(graph: Graph, name: str) -> Math:
    """Give a quantity's symbol. In plain text that is the name that check() takes."""
    return Math(name, graph.quantities[name].symbol)


def value(graph: Graph, name: str) -> Math:
    """Give a quantity's value. Sums and means get more digits, as differences are taken of them."""
    return as_math(
        graph.values[name], 7 if name.startswith(("S", "RSS", "alpha")) or "bar" in name else 6
    )


def matrix(values: Array) -> list[list[Math]]:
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
            gap[i is None, j is None] if i is None or j is None else as_math(float(values[i, j]))
            for j in columns
        ]
        for i in rows
    ]


def _shown_positions(size: int) -> Sequence[int | None]:
    """Choose the rows or columns to show, with None where some are left out."""
    return range(size) if size <= _MATRIX_SHOWN else [0, 1, 2, 3, None, size - 2, size - 1]


def _bracketed(written: tuple[Math, int], tightest: int) -> Math:
    math, binding = written
    return math if binding >= tightest else Math(f"({math.text})", rf"\left({math.tex}\right)")


def _over_count(node: ast.BinOp, write: Callable[[ast.expr], tuple[Math, int]]) -> tuple[Math, int]:
    """Write a mean square with a slash, so that a fraction of it is not three storeys high."""
    count = ast.unparse(node.right)
    if not isinstance(node.op, ast.Div) or count == "1":
        return write(node)
    total = _bracketed(write(node.left), _PRODUCT)
    return Math(f"{total.text} / {count}", f"{total.tex} / {count}"), _PRODUCT


def _write(node: ast.expr, leaf: Callable[[str], Math], times: str) -> tuple[Math, int]:
    """Write a formula, and say how tightly it binds."""

    def write(child: ast.expr) -> tuple[Math, int]:
        return _write(child, leaf, times)

    match node:
        case ast.Name(id=name):
            math = leaf(name)
            return math, _SUM if math.text.startswith(
                "-"
            ) else _PRODUCT if "times" in math.tex else _ATOM
        case ast.BinOp(left=left, op=ast.Pow()):
            base = _bracketed(write(left), _ATOM)
            return Math(f"{base.text}²", f"{{{base.tex}}}^{{2}}"), _POWER
        case ast.BinOp(left=left, op=ast.Div(), right=ast.Constant(value=1)):
            return write(left)
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            top, bottom = write(left), write(right)
            text = f"{_bracketed(top, _PRODUCT).text} / {_bracketed(bottom, _POWER).text}"
            if isinstance(left, ast.BinOp) and isinstance(left.right, ast.Constant):
                top = _over_count(left, write)
            return Math(text, rf"\frac{{{top[0].tex}}}{{{bottom[0].tex}}}"), _PRODUCT
        case ast.BinOp(left=left, op=ast.Mult(), right=right):
            a, b = _bracketed(write(left), _PRODUCT), _bracketed(write(right), _PRODUCT)
            return Math(f"{a.text} × {b.text}", a.tex + times + b.tex), _PRODUCT
        case ast.BinOp(left=left, op=op, right=right):
            sign, a, b = (
                " + " if isinstance(op, ast.Add) else " - ",
                write(left)[0],
                _bracketed(write(right), _PRODUCT),
            )
            return Math(a.text + sign + b.text, a.tex + sign + b.tex), _SUM
        case ast.Call(func=ast.Name(id="sqrt"), args=[inner]):
            math = write(inner)[0]
            return Math(f"sqrt({math.text})", rf"\sqrt{{{math.tex}}}"), _ATOM
        case ast.Call(func=ast.Name(id=function), args=args) if function in QUANTILES:
            *df, point = (write(arg)[0] for arg in args)
            text, tex = ", ".join(m.text for m in df), r",\,".join(m.tex for m in df)
            return Math(
                f"{function}({text}; {point.text})", rf"{function}({tex};\,{point.tex})"
            ), _ATOM
        case ast.Call(args=args):
            few = len(args) <= (3 if isinstance(args[0], ast.Name) else 2)
            written = [write(arg) for arg in (args if few else (args[0], args[-1]))]
            terms = [
                written[0][0],
                *(_bracketed(w, _PRODUCT) if w[0].text[0] == "-" else w[0] for w in written[1:]),
            ]
            terms = terms if few else [terms[0], DOTS, terms[1]]
            return Math(" + ".join(m.text for m in terms), " + ".join(m.tex for m in terms)), _SUM
    return Math(ast.unparse(node), ast.unparse(node)), _ATOM
