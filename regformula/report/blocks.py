"""The parts of a document. A plain string is always text, and is escaped by every renderer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

TEX_WIDTH = 105


@dataclass(frozen=True)
class Math:
    """Mathematics, spelt twice. It never holds the user's text."""

    text: str
    tex: str


Inline: TypeAlias = str | Math


@dataclass(frozen=True)
class Heading:
    """A title (level 1) or the start of a section (level 2)."""

    text: str
    level: int = 2


@dataclass(frozen=True, init=False)
class Paragraph:
    """Running text, with any mathematics inside it."""

    parts: tuple[Inline, ...]

    def __init__(self, *parts: Inline) -> None:
        object.__setattr__(self, "parts", parts)


@dataclass(frozen=True)
class Finding:
    """A line of text with indented lines below it."""

    lead: str
    details: Sequence[str]


@dataclass(frozen=True)
class Bullets:
    """A list."""

    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    """Cells under a header. `align` has an l or an r for each column."""

    header: Sequence[Inline]
    rows: Sequence[Sequence[Inline]]
    align: str


@dataclass(frozen=True)
class Equations:
    """Chains of equal expressions, such as symbol = formula = numbers = result."""

    chains: Sequence[Sequence[Math]]

    def lines(self, width: int) -> Iterator[tuple[Math, Math]]:
        """Give the left and right sides of lines of about this many characters.

        Where a chain runs on to another line, the left side is blank.
        """
        for first, *sides in self.chains:
            lines: list[list[Math]] = [[]]
            for side in sides:
                if lines[-1] and sum(len(p.text) + 3 for p in (first, *lines[-1], side)) > width:
                    lines.append([])
                lines[-1].append(side)
            for number, line in enumerate(lines):
                text = " ".join(f"= {side.text}" for side in line)
                tex = " ".join(f"= {side.tex}" for side in line)
                yield Math(" " * len(first.text), "") if number else first, Math(text, tex)

    @property
    def tex(self) -> str:
        """The body of an aligned environment."""
        return " \\\\\n".join(f"{left.tex} &{right.tex}" for left, right in self.lines(TEX_WIDTH))


@dataclass(frozen=True)
class Matrices:
    """Named matrices, side by side."""

    named: Sequence[tuple[Math, Sequence[Sequence[Math]]]]

    @property
    def tex(self) -> str:
        """All of them on one line."""
        bodies = (
            r" \\ ".join(" & ".join(cell.tex for cell in row) for row in rows)
            for _, rows in self.named
        )
        return r" \qquad ".join(
            rf"{name.tex} = \begin{{pmatrix}} {body} \end{{pmatrix}}"
            for (name, _), body in zip(self.named, bodies, strict=True)
        )


@dataclass(frozen=True)
class Picture:
    """A PNG image, drawn only by a format that can hold it."""

    draw: Callable[[], bytes]
    description: str


Block: TypeAlias = Heading | Paragraph | Finding | Bullets | Table | Equations | Matrices | Picture


def printable(text: str) -> str:
    """Show control characters, such as a line break in a label, as escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
