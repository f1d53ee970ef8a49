"""The operators between terms, which expand the right side of a formula within the size limits."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import comb

from regformula import limits
from regformula.formula.syntax import Node, Text
from regformula.formula.terms import Factor, Name, Term, as_groups, columns_of, term_name

OPERATORS = ("+", "-", "*", "/", ":", "**", "%in%")


def joins_terms(node: Node) -> bool:
    """Whether a node is an operator between terms, which g %in% c("a", "b") is not."""
    return node.is_infix(*OPERATORS) and not (
        node.text == "%in%" and node.args[1].text in ("c", "[") and node.args[1].args
    )


def is_sign_or_bracket(node: Node) -> bool:
    """Whether a node holds one operand that is itself made of terms."""
    return node.kind == "bracket" or (node.text in ("+", "-") and len(node.args) == 1)


@dataclass
class Sum:
    """Terms in the order written, with the offsets and the last word on the intercept."""

    terms: dict[frozenset[Factor], Term] = field(default_factory=dict)
    offsets: tuple[Factor, ...] = ()
    intercept: bool | None = None

    def add(self, terms: Iterable[Term]) -> "Sum":
        """Append the terms that are new."""
        for term in terms:
            self.terms.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
        return self


class Expansion:
    """Expands a tree, in which `leaf` gives the terms of each node that is not an operator."""

    def __init__(self, text: Text, leaf: Callable[[Node], Sum]) -> None:
        self._text = text
        self._leaf = leaf
        self.assumed_labels: dict[str, None] = {}

    def expand(self, node: Node) -> Sum:
        """Expand a node. A long sum leans left, so its left operands are a loop."""
        waiting = []
        while joins_terms(node):
            waiting.append(node)
            node = node.args[0]
        total = self._operand(node)
        for operator in reversed(waiting):
            if operator.text in ("+", "-"):
                total = self._add_or_remove(operator, total)
            else:
                total = self._cross(operator, total)
            self._check_count(len(total.terms), operator)
        return total

    def _operand(self, node: Node) -> Sum:
        if node.kind == "number":
            if node.text not in ("0", "1"):
                problem = "A number is not a term. Put arithmetic inside I(), as in I(2 * x)."
                raise self._text.error(problem, node)
            return Sum(intercept=node.text == "1")
        if node.kind == "bracket":
            return self.expand(node.args[0])
        found = self._add_or_remove(node, Sum()) if is_sign_or_bracket(node) else self._leaf(node)
        self._check_count(len(found.terms), node)
        return found

    def _add_or_remove(self, node: Node, total: Sum) -> Sum:
        operand = node.args[-1]
        right = self.expand(operand)
        if right.intercept is False and operand.kind == "bracket":
            self._require_no_intercept(right, operand)
        if right.intercept is not None:
            total.intercept = right.intercept == (node.text == "+")
        if node.text == "+":
            total.offsets = tuple(dict.fromkeys(total.offsets + right.offsets))
            return total.add(right.terms.values())
        self._require_no_offset(right, operand)
        unwanted = [found for term in right.terms for found in self._alike(term, total, node)]
        for term in unwanted:
            total.terms.pop(term, None)
        return total

    def _alike(self, term: frozenset[Factor], total: Sum, node: Node) -> list[frozenset[Factor]]:
        """Find a term to remove, however it is spelt. y ~ a - b must not silently be y ~ a."""
        if term in total.terms:
            return [term]
        alike = [other for other in total.terms if _bare(other) == _bare(term)]
        if not alike:
            typed = self._text.typed(node)
            raise self._text.error(
                "A minus sign removes a term, and this one is not in the model. "
                f"For arithmetic write I({typed}); for a column with this name write `{typed}`.",
                node,
            )
        respelt = (factor.expression for other in alike for factor in other ^ term)
        self.assumed_labels |= dict.fromkeys(sorted(columns_of(*respelt)))
        return alike

    def _cross(self, node: Node, first: Sum) -> Sum:
        second = Sum() if node.text == "**" else self.expand(node.args[1])
        for side, operand in zip((first, second), node.args, strict=True):
            self._require_no_intercept(side, operand)
            self._require_no_offset(side, operand)
        left, right = list(first.terms.values()), list(second.terms.values())
        if node.text == "**":
            return self._power(node, left)
        if node.text == "%in%":
            return self._products([sum(right, ())], left, node)
        if node.text == "/":
            return first.add(self._products([sum(left, ())], right, node).terms.values())
        self._check_count(len(left) * len(right), node)
        products = self._products(left, right, node)
        return products if node.text == ":" else first.add([*right, *products.terms.values()])

    def _power(self, node: Node, terms: list[Term]) -> Sum:
        base, exponent = map(self._text.typed, node.args)
        if len(terms) == 1 and "." not in self._text.tokens[node.first : node.last]:
            raise self._text.error(
                "In a formula, ^ and ** cross terms with each other and do not raise to a power. "
                f"Write I({base}**{exponent}).",
                node,
            )
        exponent = exponent.strip("() L")
        if not exponent.isdecimal() or not float(exponent):
            raise self._text.error("Terms are crossed to a whole power, as in (a + b)^2.", node)
        order = int(min(len(terms), float(exponent)))
        self._check_count(sum(comb(len(terms), size + 1) for size in range(min(order, 12))), node)
        total, highest = Sum().add(terms), terms
        for _ in range(1, order):
            highest = list(self._products(terms, highest, node).terms.values())
            total.add(highest)
        return total

    def _products(self, left: Sequence[Term], right: Sequence[Term], node: Node) -> Sum:
        products = Sum().add(a + b for a in left for b in right)
        longest = max(products.terms.values(), key=len, default=())
        if len(longest) > (most := limits.INTERACTION_ORDER):
            problem = f"{term_name(longest)} has more than the limit of {most} factors."
            raise self._text.error(problem, node)
        return products

    def _require_no_intercept(self, side: Sum, node: Node) -> None:
        if side.intercept is not None:
            raise self._text.error(
                "R and patsy read a 0 or 1 here differently. To drop the intercept, end the "
                "formula with - 1, outside any brackets. For arithmetic, write I(x - 1).",
                node,
            )

    def _require_no_offset(self, side: Sum, node: Node) -> None:
        if side.offsets:
            raise self._text.error("An offset can only be added, as in y ~ x + offset(-z).", node)

    def _check_count(self, terms: int, node: Node) -> None:
        if terms > limits.TERMS:
            problem = f"This expands to more than the limit of {limits.TERMS:,} terms."
            raise self._text.error(problem, node)


def _bare(term: frozenset[Factor]) -> set[Factor]:
    """Spell each C(g) as g, which is the same if g holds labels."""
    columns = {factor: Factor(factor.title, Name(factor.title)) for factor in term}
    return {
        column if factor == Factor("", as_groups(column.expression)) else factor
        for factor, column in columns.items()
    }
