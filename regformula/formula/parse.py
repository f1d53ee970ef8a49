"""From text to a Formula, through patsy's parser and term algebra, within the size limits."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from math import comb
from typing import Any, NoReturn

import patsy
from patsy.desc import Evaluator, IntermediateExpr
from patsy.parse_formula import parse_formula

from regformula import limits
from regformula.errors import RegformulaError
from regformula.formula.expressions import FactorReader
from regformula.formula.terms import Factor, Formula, Name, columns_of, quoted, term_name
from regformula.formula.tokens import FormulaText

_SHAPE = "A formula needs a response, a ~ and terms, as in y ~ x."
_PATSY_ADVICE = {
    "numbers besides": "A number is not a term. Put arithmetic inside I(), as in I(2 * x).",
    "expected a noun": "A term is missing here.",
    "expected an operator": "An operator such as + is missing here.",
}


@lru_cache(maxsize=128)
def _parse(typed: str, own: frozenset[str], others: tuple[str, ...] | None) -> Formula:
    text = FormulaText(typed)
    if "~" not in text.code:
        raise text.error(_SHAPE, 0, len(text.code))
    try:
        return _Expansion(text, own, others).formula(parse_formula(text.code))
    except patsy.PatsyError as error:
        advice = [said for start, said in _PATSY_ADVICE.items() if error.message.startswith(start)]
        problem = advice[0] if advice else f"{error.message[0].upper()}{error.message[1:]}."
        span = (error.origin.start, error.origin.end) if error.origin else (0, len(text.code))
        raise text.error(problem, *span) from None


def parse(typed: str, own: Collection[str] = (), columns: Sequence[str] | None = None) -> Formula:
    """Parse a formula that may call the functions named in `own`.

    A dot stands for the `columns` that the response does not use. While the columns are not
    known, it stands for nothing.
    """
    if not isinstance(typed, str):
        raise RegformulaError(
            f"The formula must be text such as 'y ~ x', not {type(typed).__name__}."
        )
    others = tuple(columns) if columns is not None and "." in typed else None
    return _parse(typed, frozenset(own), others)


class _Expansion(Evaluator):  # type: ignore[misc]
    """patsy's term algebra, run without recursion and stopped before it grows too large."""

    def __init__(
        self, text: FormulaText, own: Collection[str], others: Sequence[str] | None
    ) -> None:
        super().__init__()
        self._text = text
        self._own = own
        self._others = others
        self._factors: dict[str, Factor] = {}
        self._done: dict[int, Any] = {}
        self._has_dot = False

    def formula(self, tree: Any) -> Formula:
        if len(tree.args) != 2 or tree.type != "~":
            raise self._text.error(_SHAPE, 0, len(self._text.code))
        left, right = tree.args
        response = self._read_response(left)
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
        if expanded.intercept_removed and not terms and not self._has_dot:
            self._refuse("This leaves the model with nothing to fit.", right)
        intercept = [] if expanded.intercept_removed else [()]
        return Formula(response, (*intercept, *terms), self._text.typed.strip())

    def eval(self, tree: Any, require_evalexpr: bool = True) -> Any:  # noqa: ARG002
        return self._done[id(tree)]

    def _refuse(self, problem: str, node: Any) -> NoReturn:
        raise self._text.error(problem, node.origin.start, node.origin.end)

    def _typed(self, node: Any) -> str:
        code = self._text.code[node.origin.start : node.origin.end]
        return self._text.restore(re.sub(r" ?(\b_\d+_\b) ?", r"\1", code))

    def _read_factor(self, node: Any) -> Factor:
        span = (node.origin.start, node.origin.end)
        return FactorReader(self._text, span, self._own).read(node.token.extra)

    def _read_response(self, node: Any) -> Factor:
        if node.type != "PYTHON_EXPR":
            typed = self._typed(node)
            self._refuse(
                f"The left side must be one response. For a column with this name write `{typed}` "
                f'or Q("{typed}"). For arithmetic write I({typed}).',
                node,
            )
        return self._read_factor(node)

    def _expand(self, node: Any) -> Any:
        if node.type == "NUMBER":
            return None  # an exponent, or else refused by the operator above it
        if node.type == "~":
            self._refuse("A formula has only one ~.", node)
        if node.type == "PYTHON_EXPR":
            if self._text.restore(node.token.extra) == ".":
                return self._expand_dot(node)
            self._factors[node.token.extra] = self._read_factor(node)
        self._check_operands(node)
        return super().eval(node)

    def _expand_dot(self, node: Any) -> Any:
        self._has_dot = True
        names = [name for name in self._others or () if name and name not in self._response_columns]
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
        base, exponent = map(self._typed, node.args)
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

        unwanted = set(map(meaning, removed.terms))
        found = tuple(term for term in kept.terms if meaning(term) in unwanted)
        if len(set(map(meaning, found))) < len(unwanted) and not (
            self._has_dot and self._others is None
        ):
            typed = self._typed(node)
            self._refuse(
                "A minus sign removes a term, and this one is not in the model. "
                f"For arithmetic write I({typed}); for a column with this name write `{typed}`.",
                node,
            )
        removed.terms = found

    def _check_count(self, terms: int, node: Any) -> None:
        if terms > limits.TERMS:
            self._refuse(f"This expands to more than the limit of {limits.TERMS:,} terms.", node)


def _inner_first(root: Any) -> Iterator[Any]:
    order, waiting = [], [root]
    while waiting:
        order.append(waiting.pop())
        waiting += order[-1].args
    return iter(order[::-1])
