"""Documents as plain text and as Markdown."""

import re
from collections.abc import Callable, Sequence
from textwrap import TextWrapper

from tabulate import tabulate

from regformula.report.blocks import (
    Block,
    Bullets,
    Equations,
    Finding,
    Heading,
    Inline,
    Math,
    Matrices,
    Paragraph,
    Table,
    printable,
)

WIDTH = 92


def _tabulated(table: Table, inline: Callable[[Inline], str], style: str) -> str:
    header, *rows = ([*map(inline, row)] for row in (table.header, *table.rows))
    sides = ["right" if side == "r" else "left" for side in table.align]
    return tabulate(rows, header, style, colalign=sides if rows else None, disable_numparse=True)


def _plain(part: Inline) -> str:
    return part.text if isinstance(part, Math) else printable(part)


def _wrapped(text: str, first: str, rest: str) -> str:
    wrapper = TextWrapper(WIDTH, first, rest, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(text)


def to_text(blocks: Sequence[Block]) -> str:
    """Render for a terminal. A section's heading sits directly above its first block."""
    pieces = []
    for block in blocks:
        if text := _text_block(block):
            pieces += [text, "\n" if isinstance(block, Heading) else "\n\n"]
    return "".join(pieces[:-1])


def _text_block(block: Block) -> str:
    match block:
        case Heading(text, 1):
            return f"{printable(text)}\n{'=' * min(len(text), WIDTH)}"
        case Heading(text):
            return printable(text)
        case Paragraph(parts):
            return _wrapped("".join(map(_plain, parts)), "  ", "  ")
        case Finding(lead, details):
            lines = [_wrapped(printable(detail), "    ", "      ") for detail in details]
            return "\n".join([_wrapped(printable(lead), "  ", "  "), *lines])
        case Bullets(items):
            return "\n".join(_wrapped(printable(item), "  - ", "    ") for item in items)
        case Table():
            lines = _tabulated(block, _plain, "plain").split("\n")
            return "\n".join(f"  {line}".rstrip() for line in lines)
        case Equations():
            return "\n".join(f"    {a.text} {b.text}" for a, b in block.lines(WIDTH - 2))
        case Matrices(named):
            return "\n\n".join(_text_matrix(name.text, rows) for name, rows in named)
    return ""


def _text_matrix(name: str, rows: Sequence[Sequence[Math]]) -> str:
    widths = [max(len(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(cell.text.rjust(w) for cell, w in zip(row, widths, strict=True)) for row in rows
    ]
    label = f"    {name} = "
    return "\n".join(
        f"{' ' * len(label) if i else label}[ {line} ]" for i, line in enumerate(lines)
    )


def _markdown(part: Inline) -> str:
    if isinstance(part, Math):
        return f"${part.tex}$"
    text = printable(part).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*_\[\]|$#~@]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)


def _line(text: str) -> str:
    """Keep a line's first characters from starting a list or a code block."""
    return re.sub(r"^(\d*)([-+.)=])(?=[\s=-]|$)", r"\1\\\2", text.lstrip())


def to_markdown(blocks: Sequence[Block]) -> str:
    """Render as GitHub-flavoured Markdown, with mathematics between dollar signs."""
    return "\n\n".join(filter(None, map(_markdown_block, blocks))) + "\n"


def _markdown_block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {_markdown(text)}"
        case Paragraph(parts):
            return _line("".join(map(_markdown, parts)))
        case Finding(lead, details):
            return f"{_line(_markdown(lead))}\n\n{_markdown_block(Bullets(details))}"
        case Bullets(items):
            return "\n".join(f"- {_line(_markdown(item))}" for item in items)
        case Table():
            return _tabulated(block, _markdown, "pipe")
        case Equations():
            return f"$$\n\\begin{{aligned}}\n{block.tex}\n\\end{{aligned}}\n$$"
        case Matrices():
            return f"$$\n{block.tex}\n$$"
    return ""
