"""From text to a Formula, or to one Factor."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from regformula.errors import RegformulaError
from regformula.formula.algebra import Expansion, Sum, is_sign_or_bracket, joins_terms
from regformula.formula.expressions import Reader, unprefixed, with_constants
from regformula.formula.syntax import Node, Text
from regformula.formula.terms import Factor, Formula, Name, columns_of, quoted

_SHAPE = "A formula needs a response, a ~ and terms, as in y ~ x."
_OTHER_MODELS = {
    "cbind": "cbind() binds several responses into one model, and regformula fits one response. "
    "Fit each in turn, which gives the same estimates. On the right, join columns with +.",
    "Error": "Error() sets error strata, as for split plots or repeated measures, and regformula "
    "has one error term. For complete blocks, add the block as a term, as in y ~ C(block) + "
    "treatment. Otherwise use a mixed model, such as statsmodels' MixedLM.",
}


def parse(typed: str, own: Collection[str] = ()) -> "ParsedFormula":
    """Parse a formula that may call the functions named in `own`."""
    if not isinstance(typed, str):
        raise RegformulaError(
            f"The formula must be text such as 'y ~ x', not {type(typed).__name__}."
        )
    return _parse(typed, frozenset(own))


def parse_expression(
    typed: str, own: Collection[str] = (), columns: Collection[str] | None = None
) -> Factor:
    """Parse one expression, such as a condition on rows, as it would be read inside I().

    Given the data's `columns`, pi, Inf, T and F are constants unless they are among them.
    Otherwise they are taken for columns.
    """
    text = Text(typed)
    factor = Reader(text, own).factor(text.tree())
    return factor if columns is None else with_constants(factor, columns)


class ParsedFormula:
    """A formula whose factors are read, and whose terms wait for the data's columns."""

    def __init__(self, typed: str, own: Collection[str]) -> None:
        self._typed = typed.strip()
        self._text = text = Text(typed)
        for call in text.calls():
            if call.text in _OTHER_MODELS and call.text not in own:
                raise text.error(_OTHER_MODELS[call.text], call)
        if "~" not in text.tokens or not (tree := text.tree()).is_infix("~"):
            raise text.error(_SHAPE)
        self._left, self._right = tree.args
        reader = Reader(text, own)
        self._factors = {self._left: reader.factor(self._left)}
        self._offsets = set()
        for node in _leaves(self._right):
            if node.kind == "call" and node.text not in own and unprefixed(node.text) == "offset":
                self._offsets.add(node)
                self._factors[node] = reader.offset(node)
            elif (node.kind, node.text) != ("name", "."):
                self._require_one_term(node)
                self._factors[node] = reader.factor(node)
        self._expanded = lru_cache(maxsize=4)(self._expand)
        self.columns = tuple(columns_of(*(f.expression for f in self._factors.values())))

    def formula(self, columns: Sequence[str] = (), not_in_dot: Collection[str] = ()) -> Formula:
        """Expand the terms, given all the data's `columns`.

        A dot stands for those that the response does not use, less those `not_in_dot`. A column
        also takes the place of the constant pi, Inf, T or F.
        """
        return self._expanded(tuple(columns), frozenset(not_in_dot))

    def _expand(self, columns: tuple[str, ...], not_in_dot: frozenset[str]) -> Formula:
        known = set(columns)
        self._require_one_response(known)
        response = with_constants(self._factors[self._left], known)
        skipped = {"", *not_in_dot, *columns_of(response.expression)}

        def leaf(node: Node) -> Sum:
            if node not in self._factors:
                return Sum().add((Factor(quoted(c), Name(c)),) for c in columns if c not in skipped)
            factor = with_constants(self._factors[node], known)
            return Sum(offsets=(factor,)) if node in self._offsets else Sum().add([(factor,)])

        expansion = Expansion(self._text, leaf)
        total = expansion.expand(self._right)
        if response in frozenset().union(*total.terms):
            problem = f"The response {response.name} cannot also explain itself."
            raise self._text.error(problem, self._right)
        terms = (*([] if total.intercept is False else [()]), *total.terms.values())
        if not terms:
            raise self._text.error("This leaves the model with nothing to fit.", self._right)
        return Formula(response, terms, self._typed, tuple(expansion.assumed_labels), total.offsets)

    def _require_one_response(self, columns: Collection[str]) -> None:
        typed = self._text.typed(self._left)
        for name in (typed, "".join(typed.split())):
            if self._left.kind == "operator" and name in columns:
                raise self._text.error(
                    f"The left side could be a column or arithmetic. For the column write `{name}` "
                    f'or Q("{name}"). For arithmetic write I({typed}).',
                    self._left,
                )

    def _require_one_term(self, node: Node) -> None:
        """Refuse y ~ z + x > 0, which has one term in R and two in patsy."""
        if node.is_infix("|") and node.args[0].text in ("0", "1", "+"):
            problem = "Random effects are not supported. For a fixed effect, use C(g)."
            raise self._text.error(problem, node)
        operators = [node] if node.kind == "operator" else []
        for operator in operators:
            if joins_terms(operator):
                raise self._text.error(
                    "It is unclear where this term starts and ends. Put it inside I(), as in "
                    "z + I(x > 0) or I(z + x > 0).",
                    node,
                )
            operators += [arg for arg in operator.args if arg.kind == "operator"]


_parse = lru_cache(maxsize=128)(ParsedFormula)


def _leaves(root: Node) -> Iterator[Node]:
    """Visit, from left to right, what the operators between terms act on."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if joins_terms(node) or is_sign_or_bracket(node):
            waiting += node.args[:1] if node.text == "**" else reversed(node.args)
        elif node.kind != "number":
            yield node
