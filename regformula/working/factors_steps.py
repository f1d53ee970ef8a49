"""The model answer for the two-factor model."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from regformula.analyses.factors import TwoFactorAnalysis
from regformula.errors import percent
from regformula.report.blocks import Block, Equations, Heading, Math, Matrices, Paragraph, Table
from regformula.report.numbers import number, p_value
from regformula.report.terms import four_models, null_hypothesis
from regformula.working.graph import Graph
from regformula.working.typeset import derivation, matrix, symbol, value


def two_factor_steps(analysis: TwoFactorAnalysis, graph: Graph) -> Iterator[Block]:
    """Work from the sums to the choice among the four models."""
    yield from _estimates(analysis, graph)
    yield Heading("Why a one-factor slope differs")
    yield Paragraph("Fitted alone, each factor has its own slope and intercept.")
    yield derivation(graph, "slope1_alone", "intercept1_alone", "slope2_alone", "intercept2_alone")
    yield Paragraph(
        "A partial slope holds the other factor fixed. Alone, the other factor floats with this "
        "one and brings its own effect along. The two slopes agree only if that extra term is "
        "zero."
    )
    floating = derivation(graph, "slope1_floating", "slope2_floating").chains
    yield Equations(
        [[symbol(graph, f"slope{j}_alone"), *chain[1:]] for j, chain in enumerate(floating, 1)]
    )
    yield Heading("The four models")
    yield Paragraph(
        "The mean alone leaves ",
        symbol(graph, "Syy"),
        " unexplained. Each factor takes a share of it.",
    )
    yield derivation(graph, "RSS1_alone", "RSS2_alone", "RSS", "df", "s2")
    yield four_models(analysis)
    if not analysis.fit.exact:
        yield from _tests(analysis, graph)
    yield Heading("Collinearity")
    yield derivation(graph, "VIF")
    yield Paragraph(
        f"The variance of each slope is {number(graph.values['VIF'], 4)} times what it would be "
        "if the factors were uncorrelated. Above about 10, their separate effects are hard to "
        "tell apart."
    )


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
    for names in (("n", "x1bar", "x2bar", "ybar"), ("S11", "S12", "S22", "S1y", "S2y", "Syy")):
        yield Table(
            [symbol(graph, name) for name in names],
            [[value(graph, name).text for name in names]],
            "r" * len(names),
        )
    yield Paragraph(
        "The correlations show how each factor moves with the response, and with the other factor."
    )
    yield derivation(graph, "r12", "r1y", "r2y")
    yield Heading("The normal equations")
    equations = Math("S (beta1, beta2)' = Sy", r"S\,(\hat{\beta}_{1}, \hat{\beta}_{2})' = S_{y}")
    yield Paragraph(
        "About the means, the intercept drops out and two equations are left: ", equations, "."
    )
    sums = graph.values
    yield Matrices(
        [
            (
                Math("S", "S"),
                matrix(np.array([[sums["S11"], sums["S12"]], [sums["S12"], sums["S22"]]])),
            ),
            (Math("Sy", "S_{y}"), matrix(np.array([sums["S1y"], sums["S2y"]]))),
        ]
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


def _tests(analysis: TwoFactorAnalysis, graph: Graph) -> Iterator[Block]:
    sums, alpha = graph.values, analysis.options.alpha
    yield Heading("The overall F test")
    yield Paragraph("Do the two factors together explain more than chance would?")
    yield derivation(graph, "F", "F_crit")
    overall, df = analysis.tests["overall"].test, analysis.fit.df_resid
    residual = ["Residual", str(df), number(sums["RSS"], 7), number(sums["s2"], 6), "", "", ""]
    header = ["Source", "df", "Sum of squares", "Mean square", "F", f"{percent(alpha)} point", "p"]

    def row(source: str, name: str) -> list[str]:
        test = analysis.tests[name].test
        critical = special.fdtri(test.df, test.df_resid, 1 - alpha)
        numbers = [
            number(test.sum_sq, 7),
            number(test.sum_sq / test.df, 6),
            number(test.statistic),
            number(critical, 4),
        ]
        return [source, str(test.df), *numbers, p_value(test.p_value)]

    total = ["Total", str(df + overall.df), number(sums["Syy"], 7), "", "", "", ""]
    yield Table(header, [row("Both factors", "overall"), residual, total], "lrrrrrr")
    yield Heading("Each factor, given the other")
    yield Paragraph(
        "A factor is needed if the RSS rises by more than chance would explain when it alone is "
        "dropped."
    )
    yield derivation(graph, "F1", "F2", "F_partial_crit")
    names = list(analysis.tests)[1:3]
    rows = [
        row(f"{own} after {other}", name)
        for name, own, other in zip(names, analysis.names, analysis.names[::-1], strict=True)
    ]
    yield Table(header, [*rows, residual], "lrrrrrr")
    yield Paragraph(
        " ".join(
            f"The hypothesis that {null_hypothesis(analysis, name)} is "
            f"{'' if analysis.tests[name].test.rejects(alpha) else 'not '}rejected."
            for name in names
        )
    )
    yield Heading("The t tests")
    yield Paragraph(
        "Each slope over its standard error is the same test again: t squared is the F above."
    )
    yield derivation(graph, "se1", "t1", "se2", "t2", "t_crit")
