"""Documents as LaTeX that compiles with pdflatex, xelatex or lualatex."""

import unicodedata
from collections.abc import Sequence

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

_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho
varsigma sigma tau upsilon phi chi psi omega"""
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*-,!?"}  # not options, nor ligatures
    | {chr(0x3B1 + i): f"$\\{name}$" for i, name in enumerate(_GREEK.split()) if name != "o"}
    | {
        "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
        "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}",
        "`": r"\textasciigrave{}", "'": r"\textquotesingle{}", "−": "$-$", "≤": r"$\le$",
        "≥": r"$\ge$", "Δ": r"$\Delta$", "Σ": r"$\Sigma$", "Ω": r"$\Omega$",
    }
)  # fmt: skip
_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[margin=2cm]{geometry}
\usepackage{iftex,amsmath,booktabs,longtable,array,graphicx}
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \usepackage{lmodern}
  \newcommand{\otherscript}[2]{\ifcsname u8:\detokenize{#1}\endcsname#1\else{[U+#2]}\fi}
\else
  \usepackage{fontspec}
  \newcommand{\otherscript}[2]{\iffontchar\font"#2 #1\else{[U+#2]}\fi}
\fi
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.6em}
\allowdisplaybreaks
\setcounter{LTchunksize}{1000}
\sloppy
"""
_LINE_CHARACTERS = 100
_ROWS_KEPT_TOGETHER = 15


def to_latex(blocks: Sequence[Block]) -> str:
    """Render a whole document. A character that the font lacks is shown by its code."""
    body = "\n\n".join(filter(None, map(_block, blocks)))
    return f"{_PREAMBLE}\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n"


def _inline(part: Inline) -> str:
    if isinstance(part, Math):
        return f"${part.tex}$"
    text = unicodedata.normalize("NFC", printable(part)).translate(_ESCAPES)
    text = text.replace("{-}", "-").replace("--", "-{}-").replace("{,}", ",").replace(",,", ",{},")
    return "".join(c if c <= "ÿ" else rf"\otherscript{{{c}}}{{{ord(c):04X}}}" for c in text)


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"\\{'sub' * (level - 1)}section*{{{_inline(text)}}}"
        case Paragraph(parts):
            return "".join(map(_inline, parts))
        case Finding(lead, details):
            return f"{_inline(lead)}\n{_block(Bullets(details))}"
        case Bullets(items) if items:
            lines = "".join(f"\\item {_inline(item)}\n" for item in items)
            return f"\\begin{{itemize}}\\setlength{{\\itemsep}}{{0pt}}\n{lines}\\end{{itemize}}"
        case Table():
            return _table(block)
        case Equations():
            return f"\\begin{{align*}}\n{block.tex}\n\\end{{align*}}"
        case Matrices():  # shrunk to the line if too wide for it
            return (
                f"\\[\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}"
                f"{{$\\displaystyle {block.tex}$}}\\]"
            )
    return ""


def _table(table: Table) -> str:
    """Lay out a table, wrapping its widest column where it would overrun the page."""
    columns = list(table.align)
    widths = [
        max(len(cell.text if isinstance(cell, Math) else cell) for cell in column) + 3
        for column in zip(table.header, *table.rows, strict=True)
    ]
    if sum(widths) > _LINE_CHARACTERS:
        share = max(0.25, 1 - (sum(widths) - max(widths)) / _LINE_CHARACTERS)
        columns[widths.index(max(widths))] = (
            rf">{{\raggedright\arraybackslash}}p{{{share:.2f}\linewidth}}"
        )
    header, *rows = (" & ".join(map(_inline, row)) + r" \\" for row in (table.header, *table.rows))
    kind, place = ("longtable", "[l]") if len(rows) > _ROWS_KEPT_TOGETHER else ("tabular", "")
    lines = [rf"\begin{{{kind}}}{place}{{{''.join(columns)}}}", r"\toprule", header, r"\midrule"]
    return "\n".join([*lines, *rows, r"\bottomrule", rf"\end{{{kind}}}"])
