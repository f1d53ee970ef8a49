"""Choosing and numbering the steps of a result's working."""

from collections.abc import Iterator
from itertools import count

from regformula.analyses.analysis import Analysis
from regformula.analyses.constraints import Contrast
from regformula.analyses.factors import Factors
from regformula.analyses.lines import Line
from regformula.report import wording
from regformula.report.blocks import Block, Heading, Paragraph
from regformula.report.steps_factors import two_factor_steps
from regformula.report.steps_lines import line_steps
from regformula.report.steps_matrix import contrast_steps, general_steps
from regformula.working.graph import Graph


def steps(analysis: Analysis, graph: Graph, contrast: Contrast | None) -> Iterator[Block]:
    """Lay out the working for a result, or for one contrast of it."""
    yield Heading(f"Working. {wording.title(analysis)}", 1)
    yield Paragraph(wording.roles(analysis))
    if contrast is not None:
        body = list(contrast_steps(analysis, contrast))
    else:
        if isinstance(analysis, Line) and not graph.limitation:
            body = list(line_steps(analysis, graph))
        elif isinstance(analysis, Factors) and not graph.limitation:
            body = list(two_factor_steps(analysis, graph))
        else:
            body = list(general_steps(analysis, graph))
        body += [Heading("Conclusion"), Paragraph(wording.conclusion(analysis))]
    numbers = count(1)
    for block in body:
        yield Heading(f"{next(numbers)}. {block.text}") if isinstance(block, Heading) else block
