"""The model answer in matrix form."""

from collections.abc import Iterator, Mapping

from regformula.report.blocks import Block, Heading, Math, Paragraph
from regformula.working import shared_steps
from regformula.working.base import Working
from regformula.working.typeset import derivation, symbol

_SANDWICHES = {"HC0": "e²", "HC1": "e² n/df", "HC2": "e²/(1 - h)", "HC3": "e²/(1 - h)²"}


def general_steps(working: Working, tests: Mapping[str, str]) -> Iterator[Block]:
    """Work through any linear model, and some F tests, which are given by suffix with a label."""
    graph, options, count = working.graph, working.options, len(working.analysis.parameter_names)
    yield Heading("The normal equations")
    yield Paragraph(
        graph.limitation + " " * bool(graph.limitation),
        "In matrix form the model is ",
        Math("E(Y) = Xβ", r"E(Y) = X\beta"),
        ".",
    )
    if count > shared_steps.MATRICES_SHOWN:
        yield Paragraph(f"With {count:,} parameters, the matrices are not shown.")
    else:
        yield from shared_steps.normal_equations(working.equations, "RSS")
    if working.entry(0) in graph:
        yield Paragraph(
            f"Number the rows and columns from {working.first}, and call the entries of the "
            "inverse ",
            symbol(working.entry(0, 0)),
            " and so on. Written out, these products are as follows.",
        )
        yield derivation(graph, *working.parameters[:4], "RSS")
    yield Heading("The error")
    pure = options.error == "pure"
    source = "the scatter of replicates about their own means" if pure else "the residuals"
    yield Paragraph(f"The variance is estimated from {source}.")
    yield derivation(graph, "SS_pure", "df", "s2", "s")
    yield Heading("The ANOVA table")
    if options.cov:
        yield Paragraph("With robust errors each F is a Wald test, not a ratio of mean squares.")
    yield derivation(graph, "SST", "SSR")
    yield from shared_steps.anova(working, "some term has an effect")
    yield Heading("Each parameter")
    yield _covariance(working)
    yield from shared_steps.parameters(working)
    if tests:
        yield Heading("The other F tests")
    for name, label in tests.items():
        given = ", given the terms that do not contain it" * name.startswith("_term")
        yield Paragraph(
            f"The test of {label}{given}.",
            " SS is the rise in RSS under the null hypothesis." * (f"SS{name}" in graph),
        )
        yield derivation(graph, f"SS{name}", f"F{name}", f"F{name}_crit", f"p{name}")


def _covariance(working: Working) -> Paragraph:
    cov, weighted = working.options.cov, working.analysis.problem.weights is not None
    inverse = Math(f"(X'{'W' * weighted}X)⁻¹", f"(X'{'W' * weighted}X)^{{-1}}")
    if cov is None:
        return Paragraph("Each variance is s² times a diagonal entry of ", inverse, ".")
    return Paragraph(
        f"With {cov} the covariance is the sandwich ",
        Math(f"V = {inverse.text} X' D X {inverse.text}", f"V = {inverse.tex} X'DX {inverse.tex}"),
        f", where D is diagonal with {_SANDWICHES[cov]} for each row, e is the "
        f"{'weight times the ' * weighted}residual and h the leverage.",
    )
