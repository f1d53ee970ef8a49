"""Documents as HTML that needs no network: MathML for formulas, and pictures inlined."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape

from regformula.report.blocks import (
    TEX_WIDTH,
    Block,
    Bullets,
    Equations,
    Finding,
    Heading,
    Inline,
    Math,
    Matrices,
    Paragraph,
    Picture,
    Table,
    printable,
)

# Every rule is scoped to .regformula, so that a notebook's other output is left alone.
_STYLE = """
.regformula { max-width: 54em; line-height: 1.45; }
.regformula h1 { font-size: 1.45em; margin: 0.4em 0; }
.regformula h2 { font-size: 1.12em; margin: 1.2em 0 0.3em; }
.regformula p, .regformula ul { margin: 0.45em 0; }
.regformula .wide { overflow-x: auto; overflow-y: hidden; margin: 0.6em 0; }
.regformula table { border-collapse: collapse; margin: 0; font-variant-numeric: tabular-nums; }
.regformula th, .regformula td { padding: 0.2em 0.7em; }
.regformula th { border-bottom: 1px solid #888; }
.regformula table .l { text-align: left; }
.regformula table .r { text-align: right; white-space: nowrap; }
.regformula .working { margin-left: 1.5em; }
.regformula .working td { padding: 0.3em 0.15em; vertical-align: baseline; }
.regformula table.working tr { background: none; }
.regformula math { font-size: 1.08em; }
.regformula mtd { padding: 0.15em 0.45em; }
.regformula img { max-width: 100%; width: 44em; }
"""
_PAGE_STYLE = (
    "body { font-family: Georgia, serif; max-width: 54em; margin: 2em auto; padding: 0 1em; }"
)


def to_fragment(blocks: Sequence[Block]) -> str:
    """Render for a notebook. The classes keep MathJax away from dollar signs in the user's text."""
    body = "\n".join(map(_block, blocks))
    classes = "regformula tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}">\n<style>{_STYLE}</style>\n{body}\n</div>'


def to_page(blocks: Sequence[Block]) -> str:
    """Render a whole page."""
    title = next((block.text for block in blocks if isinstance(block, Heading)), "regformula")
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_inline(title)}</title>\n<style>{_PAGE_STYLE}</style>\n</head>\n"
        f"<body>\n{to_fragment(blocks)}\n</body>\n</html>\n"
    )


def _mathml(tex: str, large: bool = False) -> str:
    from latex2mathml.converter import convert

    markup = convert(tex).replace(' xmlns="http://www.w3.org/1998/Math/MathML"', "")
    return markup.replace("<math", '<math displaystyle="true"', 1) if large else markup


def _inline(part: Inline) -> str:
    return _mathml(part.tex) if isinstance(part, Math) else escape(printable(part))


def _row(tag: str, cells: Sequence[str], align: str) -> str:
    sides = zip(cells, align, strict=True)
    body = "".join(f'<{tag} class="{side}">{cell}</{tag}>' for cell, side in sides)
    return f"<tr>{body}</tr>"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"<h{level}>{_inline(text)}</h{level}>"
        case Paragraph(parts):
            return f"<p>{''.join(map(_inline, parts))}</p>"
        case Finding(lead, details):
            return f"<p>{_inline(lead)}</p>\n{_block(Bullets(details))}"
        case Bullets(items):
            return "<ul>" + "".join(f"<li>{_inline(item)}</li>" for item in items) + "</ul>"
        case Table(header, rows, align):
            body = "\n".join(_row("td", [*map(_inline, row)], align) for row in rows)
            head = _row("th", [*map(_inline, header)], align)
            table = f"<table><thead>{head}</thead><tbody>\n{body}\n</tbody></table>"
            return f'<div class="wide">{table}</div>'
        case Equations():
            lines = (
                [left.tex and _mathml(left.tex, True), _mathml("{}" + right.tex, True)]
                for left, right in block.lines(TEX_WIDTH)
            )
            body = "\n".join(_row("td", line, "rl") for line in lines)
            return f'<div class="wide"><table class="working">\n{body}\n</table></div>'
        case Matrices():
            return f'<div class="wide"><div class="working">{_mathml(block.tex, True)}</div></div>'
        case Picture(draw, description):
            data = b64encode(draw()).decode()
            return f'<p><img alt="{_inline(description)}" src="data:image/png;base64,{data}"></p>'
