"""The model answer for comparing regression lines."""

from collections.abc import Iterator
from math import isnan

import numpy as np

from regformula.analyses.lines import LineAnalysis
from regformula.errors import listed, percent
from regformula.formula.model import DIFFERENT, PARALLEL, SINGLE
from regformula.report import wording
from regformula.report.blocks import Block, Heading, Inline, Math, Matrices, Paragraph, Table
from regformula.report.numbers import number, p_equals
from regformula.working.general_steps import normal_equations
from regformula.working.graph import Graph
from regformula.working.typeset import derivation, matrix, value

_GROUPS_WORKED = 4
_SUMS = {
    "n": "n",
    "w": "W",
    "xbar": r"\bar{x}",
    "ybar": r"\bar{y}",
    "Sxx": "S_{xx}",
    "Sxy": "S_{xy}",
    "Syy": "S_{yy}",
}
_MEAN = r"E(y_{ij}) = "
_C = Math("c = b'(X'X)⁻¹b", "c = b'(X'X)^{-1}b")


def line_steps(line: LineAnalysis, graph: Graph) -> Iterator[Block]:
    """Work from the sums to the choice of model."""
    yield from _sums(line, graph)
    if line.model.group is None:
        yield from _one_line(line, graph)
        return
    if DIFFERENT in line.models:
        yield from _different(line, graph)
    if PARALLEL in line.models:
        yield from _parallel(line, graph)
    if SINGLE in line.models:
        yield from _single(line, graph)


def _sums(line: LineAnalysis, graph: Graph) -> Iterator[Block]:
    grouped, weighted = line.model.group is not None, line.problem.weights is not None
    yield Heading("The sums")
    titles = {"x": line.x.title, "y": line.model.formula.response.title}
    renamed = [f"{symbol} for {title}" for symbol, title in titles.items() if symbol != title]
    w = "w" * weighted
    product = Math(
        f"Sxy = Σ {w}(x - xbar)(y - ybar)", rf"S_{{xy}} = \sum {w}(x - \bar{{x}})(y - \bar{{y}})"
    )
    yield Paragraph(
        f"Write {listed(renamed)}. " * bool(renamed),
        f"Everything follows from {'each group' if grouped else 'the sample'}'s size, its means, "
        "and its sums of squares and products about those means, such as ",
        product,
        ". The means are weighted too, and W, the sum of the weights, replaces n in variances."
        if weighted
        else ".",
    )
    names = [name for name in _SUMS if weighted or name != "w"]
    rows = [
        [
            str(i),
            str(level),
            *(value(graph, f"{name}{i if grouped else ''}").text for name in names),
        ]
        for i, level in enumerate(line.sums.levels[: wording.ROWS_SHOWN], 1)
    ]
    header: list[Inline] = [Math("i", "i"), line.group_name or "Rows"]
    header += [Math(name, _SUMS[name]) for name in names]
    yield Table(header, wording.shortened(rows, len(line.sums.levels)), "ll" + "r" * len(names))


def _one_line(line: LineAnalysis, graph: Graph) -> Iterator[Block]:
    yield Heading("The line")
    model = Math("E(y) = alpha + beta (x - xbar)", r"E(y) = \alpha + \beta(x - \bar{x})")
    yield Paragraph(
        "The model is ", model, ". Centring x makes X'X diagonal, so each estimate is one division."
    )
    yield from normal_equations(line)
    yield derivation(graph, "alpha", "beta", "intercept")
    yield Heading("The error")
    yield Paragraph("Two parameters were fitted, so two degrees of freedom are lost.")
    yield derivation(graph, "RSS", "df", "s2")
    if not line.fit.exact:
        yield Heading("Is there a slope?")
        yield derivation(graph, "beta_se", "t_crit", "beta_low", "beta_high")
        yield _reading(line, graph, "beta", "y changes with x")
        yield Paragraph(
            "The F test against the mean alone is the same test, since F is the square of t."
        )
        yield derivation(graph, "F", "F_crit")


def _different(lines: LineAnalysis, graph: Graph) -> Iterator[Block]:
    k = len(lines.sums.levels)
    worked = range(1, min(k, _GROUPS_WORKED) + 1)
    yield Heading("Model 1: different lines")
    model = Math(
        "E(y_ij) = alpha_i + beta_i (x_ij - xbar_i)",
        _MEAN + r"\alpha_{i} + \beta_{i}(x_{ij} - \bar{x}_{i})",
    )
    yield Paragraph(
        "Start from the most general model, ",
        model,
        ", with independent normal errors of one variance.",
    )
    yield from normal_equations(lines.member(DIFFERENT))
    others = " The other groups follow in the same way." * (k > _GROUPS_WORKED)
    yield Paragraph(
        "X'X is diagonal because x is centred in each group, so each line is just as if its "
        f"group were fitted alone.{others}"
    )
    yield derivation(graph, *(f"{name}{i}" for i in worked for name in ("alpha", "beta")))
    yield Paragraph(
        f"The groups' residual sums of squares are pooled, and {2 * k} parameters were fitted."
    )
    yield derivation(graph, *(f"RSS{i}" for i in worked), "RSS", "df", "s2")
    if k == 2 and graph.values["s2"]:
        yield Heading("Do the slopes differ?")
        yield Paragraph(
            "The difference of the slopes is the combination b of the parameters. Its variance is "
            "s² times ",
            _C,
            ".",
        )
        yield Matrices([(Math("b'", "b'"), matrix(np.array([[0, 1, 0, -1]])))])
        yield derivation(
            graph,
            "slope_diff",
            "slope_diff_factor",
            "slope_diff_se",
            "t_crit",
            "slope_diff_low",
            "slope_diff_high",
        )
        yield _reading(lines, graph, "slope_diff", "the slopes differ")


def _parallel(lines: LineAnalysis, graph: Graph) -> Iterator[Block]:
    yield Heading("Model 2: parallel lines")
    model = Math(
        "E(y_ij) = alpha_i + beta (x_ij - xbar_i)",
        _MEAN + r"\alpha_{i} + \beta(x_{ij} - \bar{x}_{i})",
    )
    yield Paragraph("Now give the groups one slope: ", model, ".")
    yield from normal_equations(lines.member(PARALLEL))
    yield Paragraph(
        "Each alpha is still its group's mean of y. The common slope pools the groups' sums."
    )
    yield derivation(graph, "beta", "RSS_parallel", "df_parallel", "s2_parallel")
    yield from _f_test(
        lines,
        graph,
        "slopes",
        "the slopes differ",
        "Forcing one slope raises the RSS. The F test asks whether it rises by more than chance "
        "would explain.",
    )
    if "gap" in graph.quantities and graph.values["s2_parallel"]:
        yield Heading("Do the parallel lines differ in height?")
        if lines.chosen.kind == DIFFERENT:
            yield Paragraph(
                "The procedure has already stopped at different lines. The remaining steps are "
                "shown for completeness."
            )
        yield Paragraph(
            Math("alpha1 - alpha2", r"\alpha_{1} - \alpha_{2}"),
            " compares the groups at two different values of x. The gap compares them at the "
            "same x, so it needs a term in the slope. Its variance is again s² times ",
            _C,
            ".",
        )
        shift = graph.values["xbar2"] - graph.values["xbar1"]
        yield Matrices(
            [
                (
                    Math(
                        "b' = (1, -1, xbar2 - xbar1)",
                        r"b' = (1,\ {-1},\ \bar{x}_{2} - \bar{x}_{1})",
                    ),
                    matrix(np.array([[1, -1, shift]])),
                )
            ]
        )
        yield derivation(
            graph, "gap", "gap_factor", "gap_se", "t_crit_parallel", "gap_low", "gap_high"
        )
        yield _reading(lines, graph, "gap", "the lines differ in height")


def _single(lines: LineAnalysis, graph: Graph) -> Iterator[Block]:
    yield Heading("Model 3: a single line")
    model = Math(
        "E(y_ij) = alpha + beta (x_ij - xbar)", _MEAN + r"\alpha + \beta(x_{ij} - \bar{x})"
    )
    yield Paragraph(
        "One line for all the rows is ",
        model,
        ". Its sums are taken about the overall means, so each adds the spread between groups to "
        "the spread within them.",
    )
    yield derivation(graph, "xbar", "ybar")
    yield derivation(graph, "Sxx_between", "Sxy_between", "Syy_between", "Sxx", "Sxy", "Syy")
    yield derivation(graph, "beta_single", "RSS_single")
    yield from _f_test(
        lines,
        graph,
        "intercepts",
        "the lines differ in height",
        "The F test compares this line with the parallel lines.",
    )


def _f_test(lines: LineAnalysis, graph: Graph, name: str, claim: str, why: str) -> Iterator[Block]:
    named = lines.tests.get(name)
    if named is None or isnan(named.test.p_value):
        return
    same = len(lines.sums.levels) == 2 and (name == "slopes" or lines.options.error == "pair")
    yield Paragraph(
        why + " With two groups F is the square of t, so this agrees with the interval." * same
    )
    yield derivation(graph, f"F_{name}", f"F_{name}_crit")
    verdict = "exceeds" if named.test.rejects(lines.options.alpha) else "is below"
    evidence = "evidence" if verdict == "exceeds" else "no evidence"
    yield Paragraph(
        f"F {verdict} its {percent(lines.options.alpha)} point ({p_equals(named.test.p_value)}), "
        f"so there is {evidence} that {claim}."
    )


def _reading(line: LineAnalysis, graph: Graph, name: str, claim: str) -> Paragraph:
    low, high = graph.values[f"{name}_low"], graph.values[f"{name}_high"]
    reading = (
        "contains 0, so there is no evidence"
        if low <= 0 <= high
        else "excludes 0, so there is evidence"
    )
    return Paragraph(
        f"The {percent(line.options.level)} interval, {number(low)} to {number(high)}, {reading} "
        f"that {claim}."
    )
