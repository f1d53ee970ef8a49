"""The model answer for the two-factor model."""

from collections.abc import Iterator

import numpy as np

from regformula.analyses.factors import TwoFactorAnalysis
from regformula.report.blocks import Block, Equations, Heading, Math, Matrices, Paragraph
from regformula.report.numbers import number
from regformula.report.terms import four_models, null_hypothesis
from regformula.working import shared_steps
from regformula.working.base import Working
from regformula.working.graph import Graph
from regformula.working.typeset import chain, derivation, matrix, symbol


def two_factor_steps(analysis: TwoFactorAnalysis, working: Working) -> Iterator[Block]:
    """Work from the sums to the choice among the four models."""
    graph = working.graph
    yield from _estimates(analysis, graph)
    yield Heading("Why a one-factor slope differs")
    yield Paragraph("Fitted alone, each factor has its own slope and intercept.")
    yield derivation(graph, "slope1_alone", "intercept1_alone", "slope2_alone", "intercept2_alone")
    yield Paragraph(
        "A partial slope holds the other factor fixed. Alone, the other factor floats with this "
        "one and brings its own effect along. The two slopes agree only if that extra term is "
        "zero."
    )
    floating = {f"slope{j}_alone": graph.quantities[f"slope{j}_floating"].formula for j in "12"}
    yield Equations([chain(graph, name, formula) for name, formula in floating.items()])
    yield Heading("The four models")
    yield Paragraph(
        "The mean alone leaves ",
        symbol("Syy"),
        " unexplained. Each factor takes a share of it.",
    )
    yield derivation(graph, "RSS1_alone", "RSS2_alone", "RSS", "df", "s2", "s")
    yield four_models(analysis)
    yield from _tests(analysis, working)
    yield Heading("Collinearity")
    yield derivation(graph, "VIF")
    yield Paragraph(
        f"The variance of each slope is {number(graph['VIF'], 4)} times what it would be "
        "if the factors were uncorrelated. Above about 10, their separate effects are hard to "
        "tell apart."
    )
    yield Heading("The same fit in matrix form")
    yield from shared_steps.normal_equations(working.equations, "RSS")


def _estimates(analysis: TwoFactorAnalysis, graph: Graph) -> Iterator[Block]:
    first, second = analysis.names
    yield Heading("The model and the sums")
    model = Math(
        "E(Y) = beta0 + beta1 X1 + beta2 X2", r"E(Y) = \beta_{0} + \beta_{1}X_{1} + \beta_{2}X_{2}"
    )
    product = Math(
        "S1y = Σ (X1 - x1bar)(Y - ybar)", r"S_{1y} = \sum (X_{1} - \bar{X}_{1})(Y - \bar{Y})"
    )
    yield Paragraph(
        "The model is ",
        model,
        f", where factor 1 is {first}, factor 2 is {second} and the response is "
        f"{analysis.model.formula.response.title}. "
        "It needs the means, and the sums of squares and products about them, such as ",
        product,
        ". Each mean and sum is weighted." if analysis.problem.weights else ".",
    )
    yield shared_steps.value_table(graph, "n", "w", "x1bar", "x2bar", "ybar")
    yield shared_steps.value_table(graph, "S11", "S12", "S22", "S1y", "S2y", "Syy")
    yield Paragraph(
        "The correlations show how each factor moves with the response, and with the other factor."
    )
    yield derivation(graph, "r12", "r1y", "r2y")
    yield Heading("The normal equations")
    equations = Math("S (beta1, beta2)' = Sy", r"S\,(\hat{\beta}_{1}, \hat{\beta}_{2})' = S_{y}")
    yield Paragraph(
        "About the means, the intercept drops out and two equations are left: ", equations, "."
    )
    sums = np.array(
        [[graph[name] for name in row] for row in (("S11", "S12", "S1y"), ("S12", "S22", "S2y"))]
    )
    yield Matrices(
        [(Math("S", "S"), matrix(sums[:, :2])), (Math("Sy", "S_{y}"), matrix(sums[:, 2]))]
    )
    yield Paragraph(
        "Solve them with the determinant D. The plane passes through the point of means, which "
        "gives the intercept."
    )
    yield derivation(graph, "D", "beta1", "beta2", "beta0")
    yield Heading("The contributions")
    yield Paragraph(
        "A slope times its factor's mean is what that factor adds to the average response."
    )
    yield derivation(graph, "contribution1", "contribution2")


def _tests(analysis: TwoFactorAnalysis, working: Working) -> Iterator[Block]:
    graph, alpha = working.graph, analysis.options.alpha
    yield Heading("The ANOVA table")
    yield Paragraph("Do the two factors together explain more than chance would?")
    yield derivation(graph, "SST", "SSR")
    yield from shared_steps.anova(working, "at least one factor has an effect")
    yield Heading("The t tests")
    yield from shared_steps.parameters(working)
    if analysis.fit.exact:
        return
    yield Heading("Each factor, given the other")
    yield Paragraph(
        "A factor is needed if the RSS rises by more than chance would explain when it alone is "
        "dropped. This is its t test again: F is the square of t."
    )
    yield derivation(graph, "F1", "F2", "F_partial_crit")
    yield Paragraph(
        " ".join(
            f"The hypothesis that {null_hypothesis(analysis, name)} is "
            f"{'' if analysis.tests[name].test.rejects(alpha) else 'not '}rejected."
            for name in list(analysis.tests)[1:3]
        )
    )
