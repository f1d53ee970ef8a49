"""Rewriting R's spellings so that patsy and Python can parse them, and pointing back at errors."""

import keyword
import re

from regformula import limits
from regformula.errors import RegformulaError

_STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_NAME_CHARACTER = r"[A-Za-z0-9_.]|[^\x00-\x7f\s−–∼˜～“”‘’×]"
_TOKEN = re.compile(
    rf"(?P<string>{_STRING})|(?P<quoted>`[^`]+`)"
    rf"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?!{_NAME_CHARACTER}))"
    rf"|(?P<name>(?:{_NAME_CHARACTER})+)|(?P<space>\s+)|(?P<symbol>!=|%%|&&|\|\||.)"
)
# Python's word operators bind as loosely as R's symbols do; its own & and | bind too tightly.
_SYMBOLS = {
    "^": "**", "%%": "%", "&": " and ", "&&": " and ", "|": " or ", "||": " or ", "!": " not ",
    "−": "-", "–": "-", "∼": "~", "˜": "~", "～": "~",
}  # fmt: skip
_ALLOWED_SYMBOLS = {*"~+-*/:%<>=,()[]", "!="}
_PLACEHOLDER = re.compile(rf"{_STRING}|\b(?:_\d+_|and|or|not)\b")
_CLOSERS = {")": "(", "]": "["}
_SHOWN = 70


class FormulaText:
    """A formula as typed, beside a form in which awkward names are placeholders."""

    def __init__(self, typed: str) -> None:
        if len(typed) > limits.FORMULA_LENGTH:
            raise RegformulaError(
                f"The formula has {len(typed):,} characters; the limit is "
                f"{limits.FORMULA_LENGTH:,}."
            )
        self.typed = typed
        self._spellings = {"and": "&", "or": "|", "not": "~"}
        self._placeholders: dict[str, str] = {}
        self._origins: list[tuple[int, int]] = []
        self._open: list[re.Match[str]] = []
        pieces = []
        for token in _TOKEN.finditer(typed):
            pieces.append(self._translate(token))
            self._origins += [token.span()] * len(pieces[-1])
        if self._open:
            raise self._underlined("This bracket is never closed.", *self._open[-1].span())
        code = "".join(pieces)
        self._origins = self._origins[len(code) - len(code.lstrip()) :]
        self.code = code.strip()

    def _translate(self, token: re.Match[str]) -> str:
        text = token.group()
        if token.lastgroup == "space":
            return " "
        if token.lastgroup == "symbol":
            self._track_brackets(token)
            if text not in _SYMBOLS and text not in _ALLOWED_SYMBOLS:
                problem = (
                    "This quote is never closed."
                    if text in "'\"`"
                    else (
                        f"{text!r} is not allowed here. Put a name that contains it in backticks."
                    )
                )
                raise self._underlined(problem, *token.span())
            return _SYMBOLS.get(text, text)
        if token.lastgroup == "string":
            return f"{text} "  # so that two strings cannot run together as a triple quote
        return text if token.lastgroup == "number" else self.code_for(text)

    def code_for(self, name: str) -> str:
        """Give a name itself if Python can read it, or else its placeholder."""
        if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) and not keyword.iskeyword(name):
            return name
        placeholder = self._placeholders.setdefault(name, f"_{len(self._placeholders)}_")
        self._spellings[placeholder] = name
        return f" {placeholder} "

    def _track_brackets(self, token: re.Match[str]) -> None:
        if token.group() in "([":
            self._open.append(token)
            if len(self._open) > limits.NESTING:
                raise self._underlined(
                    f"Brackets nest past the limit of {limits.NESTING}.", *token.span()
                )
        elif token.group() in _CLOSERS and (
            not self._open or self._open.pop().group() != _CLOSERS[token.group()]
        ):
            raise self._underlined("This bracket closes nothing.", *token.span())

    def restore(self, code: str) -> str:
        """Put the typed names back into a piece of the rewritten formula."""
        return _PLACEHOLDER.sub(
            lambda found: self._spellings.get(found.group(), found.group()), code
        )

    def error(self, problem: str, start: int, end: int) -> RegformulaError:
        """Build an error that underlines a span of the rewritten formula, as it was typed."""
        origins = self._origins[start:end] or self._origins[-1:] or [(0, 1)]
        return self._underlined(problem, origins[0][0], origins[-1][1])

    def _underlined(self, problem: str, start: int, end: int) -> RegformulaError:
        first = max(0, start - _SHOWN // 2) if len(self.typed) > _SHOWN else 0
        shown = re.sub(r"\s", " ", self.typed[first : first + _SHOWN])
        underline = " " * (start - first) + "^" * (min(end, first + _SHOWN) - start)
        return RegformulaError(f"{problem}\n    {shown}\n    {underline}")
