"""The model answer for comparing regression lines."""

from collections.abc import Iterator

import numpy as np

from regformula.analyses.lines import LineAnalysis
from regformula.analyses.matrices import NormalEquations
from regformula.errors import listed
from regformula.formula.model import DIFFERENT, PARALLEL, SINGLE
from regformula.report.blocks import Block, Heading, Math, Paragraph
from regformula.working import shared_steps
from regformula.working.base import Working
from regformula.working.combinations import weights_steps
from regformula.working.formulas import Parts
from regformula.working.graph import Graph
from regformula.working.shared_steps import normal_equations
from regformula.working.typeset import derivation

SUMS = ("n", "w", "xbar", "ybar", "Sxx", "Sxy", "Syy")
_GROUPS_WORKED = 4
_MEAN = r"E(y_{ij}) = "


def line_steps(line: LineAnalysis, working: Working) -> Iterator[Block]:
    """Work from the sums to the choice of model."""
    graph = working.graph
    yield from _sums(line, graph)
    if line.model.group is None:
        yield from _one_line(working)
        return
    if DIFFERENT in line.models:
        yield from _different(line, graph)
    if PARALLEL in line.models:
        yield from _parallel(line, working)
    if SINGLE in line.models:
        yield from _single(working)
    yield Heading(f"The ANOVA table of the {line.model.kind}")
    unworked = ("ybar", "Syy_between", "Syy") if SINGLE not in line.models else ()
    error = ("df_single", "s2_single") if line.model.kind == SINGLE else ()
    yield derivation(graph, *unworked, *error, "SST", "SSR")
    yield from shared_steps.anova(working, "the model explains more than the mean alone")
    yield Heading(f"The parameters of the {line.model.kind}")
    yield Paragraph("X'X is diagonal, so each variance is s² over the parameter's own entry.")
    yield from shared_steps.parameters(working, with_estimates=line.model.kind == SINGLE)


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
        ".",
        shared_steps.WEIGHTED * weighted,
    )
    if line.group_name is None:
        yield shared_steps.value_table(graph, *SUMS)
    else:
        yield shared_steps.group_table(graph, line.group_name, line.sums.levels, SUMS)


def _one_line(working: Working) -> Iterator[Block]:
    graph = working.graph
    yield Heading("The line")
    model = Math("E(y) = alpha + beta (x - xbar)", r"E(y) = \alpha + \beta(x - \bar{x})")
    yield Paragraph(
        "The model is ",
        model,
        ". Its height at the mean of x is alpha, and at x = 0 the intercept.",
    )
    yield derivation(graph, "alpha", "beta", "intercept", "r")
    yield Heading("The matrices")
    yield Paragraph("With X = [1, x], the normal equations give the intercept and the slope.")
    yield from normal_equations(working.usual_form[0], "RSS")
    yield Paragraph("Centring x makes X'X diagonal, so that each estimate is one division.")
    yield from normal_equations(working.equations, None)
    yield Heading("The error")
    yield Paragraph("Two parameters were fitted, so two degrees of freedom are lost.")
    yield derivation(graph, "RSS", "df", "s2", "s")
    yield Heading("The parameters")
    yield from shared_steps.parameters(working)
    yield from shared_steps.interval_reading(
        graph, "beta", working.options.level, "y changes with x"
    )
    yield Heading("The ANOVA table")
    yield Paragraph("The F test is the slope's test again, since F is the square of t.")
    yield derivation(graph, "SST", "SSR")
    yield from shared_steps.anova(working, "y changes with x")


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
    equations = NormalEquations(lines.member(DIFFERENT))
    yield from normal_equations(equations, "RSS")
    others = " The other groups follow in the same way." * (k > _GROUPS_WORKED)
    yield Paragraph(
        "X'X is diagonal because x is centred in each group, so each line is just as if its "
        f"group were fitted alone.{others}"
    )
    yield derivation(
        graph, *(f"{name}{i}" for i in worked for name in ("alpha", "beta", "intercept"))
    )
    yield Paragraph(
        f"The groups' residual sums of squares are pooled, and {2 * k} parameters were fitted."
    )
    yield derivation(graph, *(f"RSS{i}" for i in worked), "RSS", "df", "s2")
    if k == 2 and graph["s2"]:
        yield Heading("Do the slopes differ?")
        yield from weights_steps(equations, np.array([0, 1, 0, -1]), "slope_diff")
        yield from _interval(lines, graph, "slope_diff", "t_crit", "the slopes differ")


def _parallel(lines: LineAnalysis, working: Working) -> Iterator[Block]:
    graph, equations = working.graph, NormalEquations(lines.member(PARALLEL))
    yield Heading("Model 2: parallel lines")
    model = Math(
        "E(y_ij) = alpha_i + beta (x_ij - xbar_i)",
        _MEAN + r"\alpha_{i} + \beta(x_{ij} - \bar{x}_{i})",
    )
    yield Paragraph("Now give the groups one slope: ", model, ".")
    yield from normal_equations(equations, "RSS_parallel")
    yield Paragraph(
        "Each alpha is still its group's mean of y. The common slope pools the groups' sums."
    )
    yield derivation(graph, "beta", "RSS_parallel", "df_parallel", "s2_parallel")
    yield from _f_test(
        working,
        "slopes",
        "the slopes differ",
        "Forcing one slope raises the RSS. The F test asks whether it rises by more than chance "
        "would explain.",
    )
    if "gap" in graph and graph["s2_parallel"]:
        yield Heading("Do the parallel lines differ in height?")
        if lines.chosen.kind == DIFFERENT:
            yield Paragraph(
                "The procedure has already stopped at different lines. The remaining steps are "
                "shown for completeness."
            )
        yield Paragraph(
            Math("alpha1 - alpha2", r"\alpha_{1} - \alpha_{2}"),
            " compares the groups at two different values of x. The gap compares them at the "
            "same x, so it needs a term in the slope: ",
            Math("b' = (1, -1, xbar2 - xbar1)", r"b' = (1,\ {-1},\ \bar{x}_{2} - \bar{x}_{1})"),
            ".",
        )
        yield from weights_steps(
            equations, np.array([1, -1, graph["xbar2"] - graph["xbar1"]]), "gap"
        )
        yield from _interval(lines, graph, "gap", "t_crit_parallel", "the lines differ in height")


def _single(working: Working) -> Iterator[Block]:
    graph = working.graph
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
        working,
        "intercepts",
        "the lines differ in height",
        "The F test compares this line with the parallel lines.",
    )


def _f_test(working: Working, name: str, claim: str, why: str) -> Iterator[Block]:
    graph = working.graph
    if f"F_{name}" in graph and graph.exact(f"F_{name}").is_finite():
        same = bool(graph.mirror) and (name == "slopes" or working.options.error == "pair")
        yield Paragraph(
            why + " With two groups F is the square of t, so this agrees with the interval." * same
        )
        yield derivation(graph, f"F_{name}", f"F_{name}_crit", f"p_{name}")
        yield from shared_steps.f_reading(working, f"_{name}", claim)


def _interval(lines: LineAnalysis, graph: Graph, name: str, t: str, claim: str) -> Iterator[Block]:
    se, *test, low, high = Parts.of(name)
    yield derivation(graph, name, f"{name}_factor", se, *test, t, low, high)
    yield from shared_steps.interval_reading(graph, name, lines.options.level, claim)
