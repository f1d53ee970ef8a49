"""Matching a call's arguments to a function's parameters, as R does.

A function's Python signature is its signature in a formula, with _ for R's dots. Each annotation
says what the argument may be: `Array` or `Expression` for anything, `Fixed` or `Numbers` for what
is the same in every row, such as median(x), and any other type for a constant of that type.
"""

from collections.abc import Sequence
from inspect import Parameter, Signature
from typing import Annotated, Any, TypeAlias

from regformula.errors import RegformulaError
from regformula.formula.syntax import Node
from regformula.formula.terms import Call, Constant, Expression

Fixed: TypeAlias = Annotated[Expression, "the same in every row"]
Numbers: TypeAlias = float | tuple[float, ...] | None
Coding: TypeAlias = Call | Constant | None


def match_arguments(
    typed: str, signature: Signature, nodes: Sequence[Node]
) -> dict[Parameter, list[Node]]:
    """Match by name, or the start of one, and give the parameters left to the rest in order."""
    parameters = list(signature.parameters.values())
    ordinary = [p for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    any_number = [p for p in parameters if p.kind is p.VAR_POSITIONAL]
    matched: dict[Parameter, list[Node]] = {}

    def refusal(problem: str) -> RegformulaError:
        names = ("..." if p in any_number else shown(p) for p in parameters)
        return RegformulaError(f"{typed}() {problem}. It takes {typed}({', '.join(names)}).")

    for node in (node for node in nodes if node.keyword):
        name = node.keyword.replace(".", "_").lower()
        found = [p for p in parameters if p.name == name and p not in any_number]
        found = found or [p for p in ordinary if p.name.startswith(name)]
        if len(found) != 1 or found[0] in matched:
            raise refusal(f"cannot take {node.keyword}= here")
        matched[found[0]] = [node]
    for node in (node for node in nodes if not node.keyword):
        free = [p for p in ordinary if p not in matched] or any_number
        if not free:
            raise refusal("has too many arguments")
        matched.setdefault(free[0], []).append(node)
    for parameter in ordinary:
        if parameter.default is parameter.empty and parameter not in matched:
            raise refusal(f"needs {shown(parameter)}")
    return matched


def shown(parameter: Parameter) -> str:
    """Name a parameter as a formula spells it."""
    name = parameter.name.strip("_").replace("_", ".")
    return name if parameter.default is parameter.empty else f"{name}="


def checked(value: Any, parameter: Parameter) -> Any:
    """Refuse a constant that is not of its parameter's type."""
    kind = parameter.annotation
    numbers = value if isinstance(value, tuple) else (value,)
    if kind is Any or (value is None and parameter.default is None):
        return value
    if kind is bool:
        fits, wanted = value in (True, False), "TRUE or FALSE"
    elif kind in (int, int | None):
        fits, wanted = type(value) in (int, float) and value % 1 == 0, "a whole number"
        value = int(value) if fits else value
    elif kind is str:
        fits, wanted = isinstance(value, str), "text in quotes"
    elif kind == Numbers:
        fits, wanted = all(type(number) in (int, float) for number in numbers), "numbers"
    else:
        fits, wanted = type(value) in (int, float), "a number"
    if not fits:
        raise RegformulaError(f"{shown(parameter)} must be {wanted}, not {value!r:.40}.")
    return value
