"""From text to a Formula, through patsy's parser and term algebra, within the size limits."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from math import comb
from typing import Any, NoReturn

import patsy
from patsy.desc import Evaluator, IntermediateExpr
from patsy.parse_formula import parse_formula

from regformula import limits
from regformula.errors import RegformulaError
from regformula.formula.expressions import FactorReader
from regformula.formula.terms import Factor, Formula, Name, as_groups, columns_of, quoted, term_name
from regformula.formula.tokens import FormulaText

_SHAPE = "A formula needs a response, a ~ and terms, as in y ~ x."
_PATSY_ADVICE = {
    "numbers besides": "A number is not a term. Put arithmetic inside I(), as in I(2 * x).",
    "expected a noun": "A term is missing here.",
    "expected an operator": "An operator such as + is missing here.",
}


def parse(typed: str, own: Collection[str] = ()) -> "ParsedFormula":
    """Parse a formula that may call the functions named in `own`."""
    if not isinstance(typed, str):
        raise RegformulaError(
            f"The formula must be text such as 'y ~ x', not {type(typed).__name__}."
        )
    return _parse(typed, frozenset(own))


@lru_cache(maxsize=128)
def _parse(typed: str, own: frozenset[str]) -> "ParsedFormula":
    text = FormulaText(typed)
    if "~" not in text.code:
        raise text.error(_SHAPE, 0, len(text.code))
    with _explaining(text):
        return ParsedFormula(text, parse_formula(text.code), own)


@contextmanager
def _explaining(text: FormulaText) -> Iterator[None]:
    try:
        yield
    except patsy.PatsyError as error:
        advice = [said for start, said in _PATSY_ADVICE.items() if error.message.startswith(start)]
        problem = advice[0] if advice else f"{error.message[0].upper()}{error.message[1:]}."
        span = (error.origin.start, error.origin.end) if error.origin else (0, len(text.code))
        raise text.error(problem, *span) from None


def _typed(text: FormulaText, node: Any) -> str:
    code = text.code[node.origin.start : node.origin.end]
    return text.restore(re.sub(r" ?(\b_\d+_\b) ?", r"\1", code))


class ParsedFormula:
    """A formula whose factors are read, and whose terms wait for the data's columns."""

    def __init__(self, text: FormulaText, tree: Any, own: Collection[str]) -> None:
        if len(tree.args) != 2 or tree.type != "~":
            raise text.error(_SHAPE, 0, len(text.code))
        left, self._right = tree.args
        if left.type != "PYTHON_EXPR":
            typed = _typed(text, left)
            raise text.error(
                f"The left side must be one response. For a column with this name write `{typed}` "
                f'or Q("{typed}"). For arithmetic write I({typed}).',
                left.origin.start,
                left.origin.end,
            )
        leaves = [node for node in _inner_first(self._right) if node.type == "PYTHON_EXPR"]
        named = [node for node in leaves if text.restore(node.token.extra) != "."]
        self._text = text
        self._has_dot = len(named) < len(leaves)
        self._factors = {
            node.token.extra: FactorReader(text, (node.origin.start, node.origin.end), own).read(
                node.token.extra
            )
            for node in (left, *named)
        }
        self._response = self._factors[left.token.extra]
        self._expanded = lru_cache(maxsize=4)(self._expand)
        self.columns = tuple(columns_of(*(f.expression for f in self._factors.values())))

    def formula(self, columns: Sequence[str] = ()) -> Formula:
        """Expand the terms. A dot stands for the `columns` that the response does not use."""
        return self._expanded(tuple(columns) if self._has_dot else ())

    def _expand(self, columns: tuple[str, ...]) -> Formula:
        with _explaining(self._text):
            expansion = _Expansion(self._text, self._factors, columns)
            return expansion.formula(self._response, self._right)


class _Expansion(Evaluator):  # type: ignore[misc]
    """patsy's term algebra, run without recursion and stopped before it grows too large."""

    def __init__(
        self, text: FormulaText, factors: dict[str, Factor], others: Sequence[str]
    ) -> None:
        super().__init__()
        self._text = text
        self._others = others
        self._factors = dict(factors)
        self._done: dict[int, Any] = {}
        self._has_dot = False
        self._assumed_labels: dict[str, None] = {}

    def formula(self, response: Factor, right: Any) -> Formula:
        self._response_columns = columns_of(response.expression)
        for node in _inner_first(right):
            self._done[id(node)] = self._expand(node)
        expanded = self._done[id(right)] or super().eval(right)
        terms = [tuple(self._factors[f.code] for f in term.factors) for term in expanded.terms]
        for term in terms:
            if response in term:
                self._refuse(f"The response {response.name} cannot also explain itself.", right)
            if len(term) > limits.INTERACTION_ORDER:
                limit = limits.INTERACTION_ORDER
                self._refuse(
                    f"{term_name(term)} has more than the limit of {limit} factors.", right
                )
        if expanded.intercept_removed and not terms:
            self._refuse("This leaves the model with nothing to fit.", right)
        intercept = [] if expanded.intercept_removed else [()]
        text = self._text.typed.strip()
        return Formula(response, (*intercept, *terms), text, tuple(self._assumed_labels))

    def eval(self, tree: Any, require_evalexpr: bool = True) -> Any:  # noqa: ARG002
        return self._done[id(tree)]

    def _refuse(self, problem: str, node: Any) -> NoReturn:
        raise self._text.error(problem, node.origin.start, node.origin.end)

    def _expand(self, node: Any) -> Any:
        if node.type == "NUMBER":
            return None  # an exponent, or else refused by the operator above it
        if node.type == "~":
            self._refuse("A formula has only one ~.", node)
        if node.type == "PYTHON_EXPR" and self._text.restore(node.token.extra) == ".":
            return self._expand_dot(node)
        self._check_operands(node)
        return super().eval(node)

    def _expand_dot(self, node: Any) -> Any:
        self._has_dot = True
        names = [name for name in self._others if name and name not in self._response_columns]
        self._check_count(len(names), node)
        terms = []
        for name in names:
            factor = patsy.EvalFactor(self._text.code_for(quoted(name)).strip())
            self._factors.setdefault(factor.code, Factor(quoted(name), Name(name)))
            terms.append(patsy.Term([factor]))
        return IntermediateExpr(False, None, False, terms)

    def _check_operands(self, node: Any) -> None:
        operands = [self._done[id(arg)] for arg in node.args]
        for arg, operand in zip(node.args, operands[: 1 if node.type == "**" else 2], strict=False):
            if operand is None:
                super().eval(arg)  # raises patsy's error for a stray number
        if len(operands) != 2:
            return
        left, right = (len(operand.terms) if operand else 0 for operand in operands)
        if node.type == "**":
            self._check_power(node, left)
        elif node.type == "-":
            self._check_removal(node, *operands)
        else:
            count = {"*": left * right + left + right, ":": left * right}.get(
                node.type, left + right
            )
            self._check_count(count, node)

    def _check_power(self, node: Any, terms: int) -> None:
        base, exponent = (_typed(self._text, arg) for arg in node.args)
        if terms == 1 and not self._has_dot:
            self._refuse(
                "In a formula, ^ and ** cross terms with each other and do not raise to a power. "
                f"Write I({base}**{exponent}).",
                node,
            )
        order = min(terms, int(exponent)) if exponent.isdecimal() and len(exponent) < 10 else terms
        self._check_count(sum(comb(terms, size) for size in range(1, min(order, 12) + 1)), node)

    def _check_removal(self, node: Any, kept: Any, removed: Any) -> None:
        """Refuse y ~ a - b, which is silently y ~ a, and take out terms however they are spelt."""

        def meaning(term: Any) -> frozenset[Factor]:
            return frozenset(self._factors[factor.code] for factor in term.factors)

        present = set(map(meaning, kept.terms))
        unwanted = set()
        for term in map(meaning, removed.terms):
            alike = [term] if term in present else [t for t in present if _bare(t) == _bare(term)]
            if not alike:
                typed = _typed(self._text, node)
                self._refuse(
                    "A minus sign removes a term, and this one is not in the model. For arithmetic "
                    f"write I({typed}); for a column with this name write `{typed}`.",
                    node,
                )
            unwanted.update(alike)
            respelt = (factor.expression for other in alike for factor in other ^ term)
            self._assumed_labels |= dict.fromkeys(sorted(columns_of(*respelt)))
        removed.terms = tuple(term for term in kept.terms if meaning(term) in unwanted)

    def _check_count(self, terms: int, node: Any) -> None:
        if terms > limits.TERMS:
            self._refuse(f"This expands to more than the limit of {limits.TERMS:,} terms.", node)


def _bare(term: frozenset[Factor]) -> set[Factor]:
    """Spell each C(g) as g, which is the same if g holds labels."""
    columns = {factor: Factor(factor.title, Name(factor.title)) for factor in term}
    return {
        column if factor == Factor("", as_groups(column.expression)) else factor
        for factor, column in columns.items()
    }


def _inner_first(root: Any) -> Iterator[Any]:
    order, waiting = [], [root]
    while waiting:
        order.append(waiting.pop())
        waiting += order[-1].args
    return iter(order[::-1])
