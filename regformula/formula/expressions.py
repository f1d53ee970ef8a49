"""Reading one factor's text into an expression, refusing whatever is not on the lists."""

import ast
import warnings
from collections.abc import Collection
from difflib import get_close_matches
from functools import reduce
from typing import Any

from regformula import limits
from regformula.errors import RegformulaError
from regformula.formula.functions import ALIASES, CONSTANTS, OWN, ROW_FUNCTIONS, TRANSFORMS
from regformula.formula.terms import (
    CODINGS,
    Call,
    Constant,
    Expression,
    Factor,
    Name,
    calls,
    columns_of,
)
from regformula.formula.tokens import FormulaText

_SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.USub: "negative", ast.Not: "!", ast.Invert: "!", ast.And: "&", ast.Or: "|",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip
_FUNCTIONS = ("I", "Q", "C", "c", "relevel", *ROW_FUNCTIONS, *TRANSFORMS, *ALIASES)
_ADVICE = {
    "offset": "Move an offset to the left, as in I(y - z) ~ x.",
    "ln": "The natural logarithm is log().",
    "ns": "For a natural spline, use cr().",
}


class FactorReader:
    """Reads the factor at one span of a formula."""

    def __init__(self, text: FormulaText, span: tuple[int, int], own: Collection[str]) -> None:
        self._text = text
        self._span = span
        self._own = own
        self._coding: Call | Constant | None = None

    def read(self, code: str) -> Factor:
        """Read the factor, which patsy has spelt as `code`."""
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(code.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self._error(
                "This is not a term. Join terms with +, and put a name that has spaces in "
                "backticks."
            ) from None
        expression = self._expression(tree, 0)
        if not columns_of(expression):
            raise self._error("This term uses no column of the data.")
        coding = self._coding if calls(expression, "C") else None
        return Factor(self._text.restore(code), expression, coding)

    def _error(self, problem: str) -> RegformulaError:
        return self._text.error(problem, *self._span)

    def _expression(self, node: ast.expr, depth: int) -> Expression:
        if depth > limits.NESTING:
            raise self._error(f"This term nests past the limit of {limits.NESTING} operations.")

        def read(*children: ast.expr) -> tuple[Expression, ...]:
            return tuple(self._expression(child, depth + 1) for child in children)

        match node:
            case ast.Name(id=code):
                name = self._text.restore(code)
                if name == ".":
                    raise self._error(
                        "The dot stands for the other columns only as a term on the right."
                    )
                return Constant(CONSTANTS[name]) if name in CONSTANTS else Name(name.strip("`"))
            case ast.Constant(value=int() | float() | str() as value):
                return Constant(value)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return Constant(tuple(self._constant(item, depth) for item in items))
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return read(operand)[0]
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as value)):
                return Constant(-value)
            case ast.UnaryOp(op=op, operand=operand):
                return Call(_SYMBOLS[type(op)], read(operand))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _SYMBOLS:
                return Call(_SYMBOLS[type(op)], read(left, right))
            case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _SYMBOLS:
                return Call(_SYMBOLS[type(op)], read(left, right))
            case ast.BoolOp(op=op, values=values) if len(values) <= limits.NESTING - depth:
                if isinstance(values[0], ast.Constant):
                    raise self._error(
                        "Random effects are not supported. For a fixed effect, use C(g)."
                    )
                symbol = _SYMBOLS[type(op)]
                operands = (self._expression(value, depth + len(values)) for value in values)
                return reduce(lambda left, right: Call(symbol, (left, right)), operands)
            case ast.Call(func=ast.Name(id=code)):
                return self._call(self._text.restore(code), node, depth)
        raise self._error(
            "A term may use only columns, arithmetic, comparisons and listed functions."
        )

    def _constant(self, node: ast.expr, depth: int) -> Any:
        expression = self._expression(node, depth + 1)
        if not isinstance(expression, Constant):
            raise self._error("An option or list here must be plain numbers or quoted text.")
        return expression.value

    def _keywords(self, node: ast.Call, depth: int) -> tuple[tuple[str, Any], ...]:
        return tuple(
            (self._text.restore(item.arg or ""), self._constant(item.value, depth))
            for item in node.keywords
        )

    def _call(self, typed: str, node: ast.Call, depth: int) -> Expression:
        function = self._function(typed)
        if function == "C":
            return self._categorical(node, depth)
        args = tuple(self._expression(arg, depth + 1) for arg in node.args)
        keywords = self._keywords(node, depth)
        match function, args, keywords:
            case "I", [inner], []:
                return inner
            case "Q", [Constant(value=str() as name)], []:
                return Name(name)
            case "c", _, []:
                return Constant(tuple(self._constant(arg, depth) for arg in node.args))
            case ("relevel", [inner], [("ref", first)]) | (
                "relevel",
                [inner, Constant(value=first)],
                [],
            ):
                inner = inner.args[0] if isinstance(inner, Call) and calls(inner, "C") else inner
                return Call("C", (inner,), (("first", first),))
        if function in ROW_FUNCTIONS:
            _, least, most, options = ROW_FUNCTIONS[function]
            if least <= len(args) <= most - len(keywords) and set(dict(keywords)) <= set(options):
                return Call(function, (*args, *(Constant(value) for _, value in keywords)))
        if not args or not (function in TRANSFORMS or function.startswith(OWN)):
            raise self._error(f"{typed}() does not take these arguments.")
        return Call(function, args, keywords)

    def _function(self, typed: str) -> str:
        if typed in self._own:
            return OWN + typed
        name = typed.removeprefix("np.").removeprefix("numpy.")
        if name not in _FUNCTIONS:
            nearest = get_close_matches(name, _FUNCTIONS, n=1)
            advice = _ADVICE.get(name) or (f"Did you mean {nearest[0]}()?" if nearest else "")
            raise self._error(
                f"{typed}() is not a function that a formula may call. "
                + (advice or "Pass your own with functions=.")
            )
        return ALIASES.get(name, name)

    def _categorical(self, node: ast.Call, depth: int) -> Expression:
        options = dict(zip(("data", "contrast", "levels"), node.args, strict=False))
        options |= {item.arg or "": item.value for item in node.keywords}
        if (
            "data" not in options
            or not set(options) <= {"data", "contrast", "levels"}
            or node.args[3:]
        ):
            raise self._error("C() takes a column, then optionally a coding and levels=[...].")
        inner = self._expression(options["data"], depth + 1)
        if "contrast" in options:
            self._coding = self._read_coding(options["contrast"], depth)
        if "levels" not in options:
            return Call("C", (inner,))
        levels = self._constant(options["levels"], depth)
        if not isinstance(levels, tuple) or len(set(levels)) < len(levels):
            raise self._error("levels= must be a list of distinct labels.")
        return Call("C", (inner,), (("levels", levels),))

    def _read_coding(self, node: ast.expr, depth: int) -> Call | Constant:
        match node:
            case ast.Name(id=name) if name in CODINGS:
                return Call(name, ())
            case ast.Call(func=ast.Name(id=name)) if name in CODINGS:
                args = tuple(Constant(self._constant(arg, depth)) for arg in node.args)
                return Call(name, args, self._keywords(node, depth))
            case ast.List():
                return Constant(self._constant(node, depth))
        raise self._error(f"A coding must be one of {', '.join(CODINGS)}, or a matrix.")
