"""From text to a tree, by R's grammar with Python's spellings beside it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from regformula import limits
from regformula.errors import RegformulaError

_LETTER = r"[A-Za-z0-9_.]|[^\x00-\x7f\s−–∼˜～“”‘’×]"
_NAME = rf"`[^`]+`|(?:{_LETTER})+"
_TOKEN = re.compile(
    r"""(?P<string>'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
    rf"|(?P<number>(?:[0-9]+L|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)(?!{_LETTER}))"
    rf"|(?:(?P<frame>{_NAME})\s*\$\s*)?(?P<name>(?:[A-Za-z][A-Za-z0-9.]*::)?(?:{_NAME}))"
    r"|(?P<symbol>[<>=!]=|\*\*|//|%(?:/|in)?%|&&|\|\||\S)"
)
_SYNONYMS = {"^": "**", "−": "-", "–": "-", "∼": "~", "˜": "~", "～": "~"}
# How tightly each operator binds. Python's % and // bind as * does, and R's %% and %/% tighter.
_INFIX = {
    symbol: power
    for power, symbols in {
        1: "~", 2: "|", 3: "&", 5: "< <= > >= == !=", 6: "+ -", 7: "* / // %",
        8: "%% %/% %in%", 9: ":", 11: "**",
    }.items()
    for symbol in symbols.split()
}  # fmt: skip
_PREFIX = {"!": 4, "+": 10, "-": 10, "~": 10}
_CLOSERS = {"(": ")", "[": "]"}
_SYMBOLS = {*_INFIX, *_PREFIX, *"()[],="}
_STRAYS = {
    **dict.fromkeys("'\"`", "This quote is never closed."),
    "&&": "&& is for single values. To join conditions on rows, write &.",
    "||": "|| is for single values. To join conditions on rows, write |.",
}
_SHOWN = 70


@dataclass(eq=False)
class Node:
    """A name, number, string, call, list, bracket or operator, from one token to another."""

    kind: str
    text: str
    first: int
    last: int
    args: tuple["Node", ...] = ()
    keyword: str = ""  # its name, as an argument

    def is_infix(self, *symbols: str) -> bool:
        """Whether it is one of these operators, between two operands."""
        return self.kind == "operator" and len(self.args) == 2 and self.text in symbols


class Text:
    """Typed text in tokens, which can be parsed, respelt and pointed at."""

    def __init__(self, typed: str) -> None:
        if len(typed) > limits.FORMULA_LENGTH:
            raise RegformulaError(
                f"The formula has {len(typed):,} characters; the limit is "
                f"{limits.FORMULA_LENGTH:,}."
            )
        self._typed = typed
        self._matches = list(_TOKEN.finditer(typed))
        self._kinds = [match.lastgroup or "" for match in self._matches]
        tokens = (match[kind] for match, kind in zip(self._matches, self._kinds, strict=True))
        self.tokens = [_SYNONYMS.get(token, token) for token in tokens]
        self._spaced = list(self.tokens)
        self._next = 0

    def calls(self) -> Iterator[Node]:
        """Find the name of each function that is called, even if the text cannot be parsed."""
        for i, token in enumerate(self.tokens[:-1]):
            if self._kinds[i] == "name" and self.tokens[i + 1] == "(":
                yield Node("name", token, i, i)

    def tree(self) -> Node:
        """Parse the whole text."""
        self._check_tokens()
        tree = self._expression(0, 0)
        self._expect("")
        return tree

    def typed(self, node: Node) -> str:
        """Give a node as it was typed."""
        return self._typed[self._matches[node.first].start() : self._matches[node.last].end()]

    def spelling(self, node: Node) -> str:
        """Give a node with patsy's spacing, which names its coefficients."""
        return "".join(self._spaced[node.first : node.last + 1])

    def error(self, problem: str, node: Node | None = None) -> RegformulaError:
        """Build an error that underlines a node, or else everything."""
        return self._error(problem, *((node.first, node.last) if node else (0, -1)))

    def _error(self, problem: str, first: int, last: int | None = None) -> RegformulaError:
        if not self._matches:
            return RegformulaError(problem)
        start = self._matches[first].start()
        end = self._matches[first if last is None else last].end()
        left = max(0, start - _SHOWN // 2) if len(self._typed) > _SHOWN else 0
        shown = re.sub(r"\s", " ", self._typed[left : left + _SHOWN])
        underline = " " * (start - left) + "^" * (min(end, left + _SHOWN) - start)
        return RegformulaError(f"{problem}\n    {shown}\n    {underline}")

    def _check_tokens(self) -> None:
        opened: list[int] = []
        frame = None
        for i, token in enumerate(self.tokens):
            prefix = self._matches[i]["frame"]
            frame = frame or prefix
            if prefix not in (None, frame):
                problem = f"{frame}$ and {prefix}$ name two tables. Put the columns in one."
                raise self._error(problem, i)
            if self._kinds[i] == "symbol" and token not in _SYMBOLS:
                problem = (
                    f"{token!r} is not allowed here. Put a name that contains it in backticks."
                )
                raise self._error(_STRAYS.get(token, problem), i)
            if token in _CLOSERS:
                opened.append(i)
            elif token in _CLOSERS.values() and (
                not opened or _CLOSERS[self.tokens[opened.pop()]] != token
            ):
                raise self._error("This bracket closes nothing.", i)
        if opened:
            raise self._error("This bracket is never closed.", opened[-1])

    def _peek(self, ahead: int = 0) -> str:
        place = self._next + ahead
        return self.tokens[place] if place < len(self.tokens) else ""

    def _expect(self, token: str) -> None:
        if self._peek() != token:
            problem = {
                "[": "A formula cannot index. Name a column, and choose rows with subset=.",
                "=": "To compare, write ==.",
            }.get(self._peek(), "Join terms with +, and put a name that has spaces in backticks.")
            raise self._error(f"An operator is missing here. {problem}", self._next)
        self._next += 1

    def _expression(self, looser: int, depth: int) -> Node:
        """Read operands for as long as their operators bind more tightly than `looser`."""
        if depth > limits.NESTING:
            raise self._error(f"This nests past the limit of {limits.NESTING}.", self._next - 1)
        left = self._operand(depth + 1)
        while (power := _INFIX.get(symbol := self._peek(), 0)) > looser:
            if power == _INFIX["<"] and left.kind == "operator" and _INFIX.get(left.text) == power:
                raise self._error("Join comparisons with &, as in 0 < x & x < 1.", self._next)
            self._spaced[self._next] = symbol if symbol == ":" else f" {symbol} "
            self._next += 1
            right = self._expression(power - (symbol == "**"), depth + 1)
            left = Node("operator", symbol, left.first, right.last, (left, right))
        return left

    def _operand(self, depth: int) -> Node:
        first, token = self._next, self._peek()
        if not token or (token in _SYMBOLS and token not in _PREFIX and token not in _CLOSERS):
            raise self._error("A term is missing here.", min(first, len(self.tokens) - 1))
        self._next += 1
        kind, args = self._kinds[first], list[Node]()
        if token in _PREFIX:
            kind, args = "operator", [self._expression(_PREFIX[token], depth)]
        elif token in _CLOSERS:
            args = self._items(_CLOSERS[token], depth, named=False)
            kind = "bracket" if token == "(" and len(args) == 1 else "list"
        elif kind == "name" and self._peek() == "(":
            self._next += 1
            kind, args = "call", self._items(")", depth, named=True)
        return Node(kind, token, first, self._next - 1, tuple(args))

    def _items(self, closer: str, depth: int, named: bool) -> list[Node]:
        items = []
        while self._peek() != closer:
            keyword = ""
            if named and self._peek(1) == "=" and self._kinds[self._next] == "name":
                keyword = self._peek()
                self._next += 2
            items.append(self._expression(0, depth))
            items[-1].keyword = keyword
            if self._peek() != closer:
                self._expect(",")
                self._spaced[self._next - 1] = ", "
        self._next += 1
        return items
