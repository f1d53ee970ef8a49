"""Reading a tree into an expression, refusing whatever is not in the tables."""

import ast
import re
import warnings
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache
from inspect import BoundArguments, Parameter, signature
from itertools import islice
from typing import Any

import numpy as np

from regformula import limits
from regformula.arrays import Array
from regformula.errors import RegformulaError
from regformula.formula.functions import OWN, ROW_FUNCTIONS
from regformula.formula.signatures import Coding, Fixed, Numbers, checked, match_arguments
from regformula.formula.spellings import ALIASES, CODINGS, SPELLINGS
from regformula.formula.syntax import Node, Text
from regformula.formula.terms import (
    RESERVED,
    Call,
    Constant,
    Expression,
    Factor,
    Name,
    calls,
    columns_of,
    rewrite,
    walk,
)
from regformula.formula.transforms import AT_ONCE, STATISTICS

_CONSTANTS = {**RESERVED, "np.pi": np.pi, "np.e": np.e}
# These are constants in an option. Elsewhere a column of the same name comes first.
_YIELDING = {"pi": np.pi, "Inf": np.inf, "T": True, "F": False, "NULL": None}
_FUNCTIONS: dict[str, Callable[..., Any]] = {**ROW_FUNCTIONS, **AT_ONCE, **SPELLINGS}
_PREFIX_OPERATORS = {"-": "negative", "!": "!", "~": "!"}
_signature = cache(signature)
_ADVICE = {
    "offset": "An offset is a term of its own, as in y ~ x + offset(z).",
    "ln": "The natural logarithm is log().",
}


def unprefixed(function: str) -> str:
    """Name a function without its package."""
    return re.sub(r"^(np\.|numpy\.|base::|stats::|splines::)", "", function)


def with_constants(factor: Factor, columns: Collection[str]) -> Factor:
    """Give pi, Inf, T and F their values, unless they are columns or the factor has no other."""
    absent = {n for n in columns_of(factor.expression) if n in _YIELDING and n not in columns}

    def valued(part: Expression) -> Expression:
        if not isinstance(part, Call):
            return part
        # In arithmetic, a T is far more likely to be a column that is missing.
        names = absent if calls(part, "==", "!=", "where") else absent & {"pi", "Inf"}
        values: dict[Expression, Expression] = {Name(n): Constant(_YIELDING[n]) for n in names}
        return replace(part, args=tuple(values.get(arg, arg) for arg in part.args))

    expression = rewrite(factor.expression, valued) if absent else factor.expression
    return replace(factor, expression=expression) if columns_of(expression) else factor


class Reader:
    """Reads the factors of one text, which may call the functions named in `own`."""

    def __init__(self, text: Text, own: Collection[str]) -> None:
        self._text = text
        self._own = own
        self._depth = 0

    def factor(self, node: Node) -> Factor:
        """Read one factor, with its coding set apart from its values."""
        return self._factor(node, self._expression(node))

    def offset(self, node: Node) -> Factor:
        """Read a call of offset()."""
        if len(node.args) != 1 or node.args[0].keyword not in ("", "object"):
            raise self._text.error("offset() takes one argument.", node)
        return self._factor(node, self._expression(node.args[0]))

    def _factor(self, node: Node, expression: Expression) -> Factor:
        if not columns_of(expression):
            raise self._text.error("This term uses no column of the data.", node)
        coding = None
        if calls(expression, "C"):
            options = dict(expression.keywords)
            coding = options.pop("coding", None)
            expression = replace(expression, keywords=tuple(options.items()))
        return Factor(self._text.spelling(node), expression, coding)

    def _expression(self, node: Node) -> Expression:
        if self._depth > limits.NESTING:
            raise self._text.error(f"This nests past the limit of {limits.NESTING}.", node)
        self._depth += 1
        try:
            return self._read(node)
        except RegformulaError as error:
            # A function's refusal is underlined once, at the innermost node.
            raise error if "\n" in str(error) else self._text.error(str(error), node) from None
        finally:
            self._depth -= 1

    def _read(self, node: Node) -> Expression:
        text = node.text
        if node.kind == "name":
            if text == ".":
                raise RegformulaError(
                    "The dot stands for the other columns only as a term on the right."
                )
            return Constant(_CONSTANTS[text]) if text in _CONSTANTS else Name(text.strip("`"))
        if node.kind in ("number", "string"):
            return Constant(_literal(node))
        if node.kind == "list":
            return Constant(tuple(map(self._constant, node.args)))
        if node.kind == "call":
            return self._call(node)
        if len(node.args) == 1:
            operand = self._expression(node.args[0])
            if text == "-" and node.args[0].kind == "number":
                return Constant(-_literal(node.args[0]))
            function = _PREFIX_OPERATORS.get(text)
            return Call(function, (operand,)) if function else operand
        if text == "~":
            raise RegformulaError("A formula has only one ~, and an expression has none.")
        if (text := ALIASES.get(text, text)) in SPELLINGS:
            return self._bound(text, node)
        return Call(text, tuple(map(self._expression, node.args)))

    def _call(self, node: Node) -> Expression:
        if node.text in self._own:
            args = tuple(self._expression(arg) for arg in node.args if not arg.keyword)
            return Call(OWN + node.text, args, self._keywords(node))
        name = unprefixed(node.text)
        if node.text.startswith(("np.", "numpy.")) and f"np.{name}" in _FUNCTIONS:
            name = f"np.{name}"
        if (name := ALIASES.get(name, name)) in _FUNCTIONS:
            return self._bound(name, node)
        # Only a slip in typing gets a suggestion: a name that is merely near is another function.
        same = [known for known in (*_FUNCTIONS, *ALIASES) if _letters(known) == _letters(name)]
        advice = f"Did you mean {same[0]}()?" if same else "Pass your own with functions=."
        raise RegformulaError(
            f"{node.text}() is not a function that a formula may call. {_ADVICE.get(name, advice)}"
        )

    def _bound(self, name: str, node: Node) -> Expression:
        """Read a call of a function in the tables, so that equal calls come out equal."""
        function = _FUNCTIONS[name]
        bound = BoundArguments(_signature(function), {})
        for parameter, nodes in match_arguments(node.text, bound.signature, node.args).items():
            values = tuple(self._argument(arg, parameter) for arg in nodes)
            many = parameter.kind is parameter.VAR_POSITIONAL
            bound.arguments[parameter.name] = values if many else values[0]
        bound.apply_defaults()
        if name in SPELLINGS:
            expression: Expression = function(*bound.args, **bound.kwargs)
            # A spelling may repeat its argument, so nested ones could double again and again.
            if next(islice(walk(expression), limits.TERMS, None), None):
                raise RegformulaError(f"This has more than the limit of {limits.TERMS:,} parts.")
            return expression
        args = [arg if isinstance(arg, Expression) else Constant(arg) for arg in bound.args]
        defaults = [Constant(p.default) for p in bound.signature.parameters.values()]
        while args and args[-1:] == defaults[len(args) - 1 : len(args)]:
            args.pop()
        return Call(name, tuple(args), tuple(bound.kwargs.items()))

    def _argument(self, node: Node, parameter: Parameter) -> Any:
        kind = parameter.annotation
        if kind in (Array, Expression):
            return self._expression(node)
        if kind == Coding:
            return self._coding(node)
        if kind in (Fixed, Numbers):
            fixed = _fixed(self._expression(node))
            if kind == Fixed or not isinstance(fixed, Constant):
                return fixed
            return checked(fixed.value, parameter)
        return checked(self._constant(node), parameter)

    def _constant(self, node: Node) -> Any:
        expression = _fixed(self._expression(node))
        if not isinstance(expression, Constant):
            raise self._text.error("This must be plain numbers or quoted text.", node)
        return expression.value

    def _keywords(self, node: Node) -> tuple[tuple[str, Any], ...]:
        named = [(arg.keyword, self._constant(arg)) for arg in node.args if arg.keyword]
        if len(dict(named)) < len(named):
            raise RegformulaError(f"{node.text}() has the same argument twice.")
        return tuple(named)

    def _coding(self, node: Node) -> Call | Constant:
        if node.kind == "list":
            return Constant(self._constant(node))
        name = unprefixed(node.text.strip("'\""))
        if name not in CODINGS or (node.args and CODINGS[name] != name):
            patsys = ", ".join(dict.fromkeys(CODINGS.values()))
            raise self._text.error(f"A coding must be one of {patsys}, or a matrix.", node)
        args = tuple(Constant(self._constant(arg)) for arg in node.args if not arg.keyword)
        return Call(CODINGS[name], args, self._keywords(node))


def _literal(node: Node) -> Any:
    if node.kind == "number":
        digits = node.text.removesuffix("L")
        return int(digits) if digits.isdecimal() and len(digits) < 19 else float(digits)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(node.text)
    except (SyntaxError, ValueError):
        raise RegformulaError("This text has a stray backslash or control character.") from None


def _letters(name: str) -> list[str]:
    return sorted(name.replace("_", ".").casefold())


def _fixed(expression: Expression) -> Expression:
    """Refuse an option that differs from row to row, and work out its arithmetic if it can be."""
    if isinstance(expression, Name):
        if expression.name not in _YIELDING:
            raise RegformulaError(
                f"This needs fixed numbers or quoted text, and {expression.name} is a column."
            )
        return Constant(_YIELDING[expression.name])
    if isinstance(expression, Constant) or calls(expression, *STATISTICS):
        return expression
    args = tuple(map(_fixed, expression.args))
    values = [arg.value for arg in args if isinstance(arg, Constant)]
    if len(values) < len(args) or expression.function not in ROW_FUNCTIONS:
        return replace(expression, args=args)
    try:
        with np.errstate(all="ignore"):
            result = ROW_FUNCTIONS[expression.function](*(np.array(v, float) for v in values))
    except (TypeError, ValueError):
        raise RegformulaError("This arithmetic needs numbers, in lists of one length.") from None
    return Constant(tuple(result.ravel().tolist()) if np.ndim(result) else result.item())
