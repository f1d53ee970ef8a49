"""The parts of a model answer that every family has: matrices, ANOVA table and parameters."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from math import isnan

import numpy as np

from regformula.analyses.matrices import NormalEquations
from regformula.errors import listed, percent
from regformula.report import wording
from regformula.report.blocks import Block, Equations, Inline, Math, Matrices, Paragraph, Table
from regformula.report.numbers import beside, p_equals, p_value
from regformula.working.base import Working
from regformula.working.graph import Graph
from regformula.working.typeset import chain, derivation, matrix, symbol, value

WEIGHTED = " The means and sums are weighted, and w, the total weight, replaces n in variances."
MATRICES_SHOWN = 200
_PARAMETERS_WORKED = 4
_ROWS_SHOWN = 8


def notation(equations: NormalEquations, template: str) -> Math:
    """Write matrix algebra. In the template, ' is followed by W if there are weights."""
    text = template.replace("~", "W" * (equations.analysis.problem.weights is not None))
    return Math(text, text.replace("⁻¹", "^{-1}").replace("β", r"\hat{\beta}").replace("²", "^{2}"))


def group_table(graph: Graph, title: str, levels: Sequence[Hashable], sums: Sequence[str]) -> Table:
    """Lay out each group's sums."""
    names = [name for name in sums if f"{name}1" in graph]
    rows = [
        [str(i), str(level), *(value(graph, f"{name}{i}").text for name in names)]
        for i, level in enumerate(levels[: wording.ROWS_SHOWN], 1)
    ]
    header: list[Inline] = [Math("i", "i"), title, *map(symbol, names)]
    return Table(header, wording.shortened(rows, len(levels)), "ll" + "r" * len(names))


def value_table(graph: Graph, *names: str) -> Table:
    """Lay out some values side by side."""
    known = [name for name in names if name in graph and not isnan(graph[name])]
    return Table(
        [*map(symbol, known)], [[value(graph, name).text for name in known]], "r" * len(known)
    )


def normal_equations(equations: NormalEquations, rss: str | None) -> Iterator[Block]:
    """Show X, X'X, its inverse, X'Y and the estimates, and from them the RSS of this name."""
    analysis, names = equations.analysis, equations.names
    if not 0 < len(names) <= MATRICES_SHOWN:
        yield Paragraph(f"With {len(names):,} parameters, the matrices are not shown.")
        return
    yield Paragraph(
        f"The columns of X follow the parameters: {listed(names)}.",
        " W is the diagonal matrix of the weights." * (analysis.problem.weights is not None),
    )
    yield from _design(equations)
    xx, xy = equations.products[:-1, :-1], equations.products[:-1, -1]
    yield Matrices(
        [(notation(equations, "X'~X"), matrix(xx)), (notation(equations, "X'~Y"), matrix(xy))]
    )
    if analysis.fit.reduced.redundant:
        yield Paragraph(
            "Some columns of X are redundant, so X'X has no inverse. Only estimable combinations "
            "are given."
        )
        return
    estimates = analysis.fit.estimate(equations.parameters)
    yield Matrices([(notation(equations, "(X'~X)⁻¹"), matrix(equations.inverse))])
    yield Matrices([(notation(equations, "β = (X'~X)⁻¹X'~Y"), matrix(estimates))])
    if rss:
        totals = Graph()
        totals.give("Y", equations.products[-1, -1])
        totals.give("X", equations.products[-1, -1] - analysis.fit.rss)
        totals.give(rss, analysis.fit.rss)
        name, _, *numbers = chain(totals, rss, "Y - X")
        yield Equations([[name, notation(equations, "Y'~Y - Y'~Xβ"), *numbers]])


def _design(equations: NormalEquations) -> Iterator[Block]:
    """Show a few rows of X and Y, from each side of the first change of group."""
    sample, design = equations.analysis.problem.sample, equations.analysis.fit.design
    if sample is None or sample.whole is None:
        return
    frame = sample.first
    places, n = np.arange(len(frame)), len(frame)
    if n > _ROWS_SHOWN:
        codes = [design.summary.codes(frame, factor) for factor in design.variables.factors[:1]]
        change = int((codes[0] != codes[0][0]).argmax()) if codes else 2
        places = np.unique(np.clip([0, 1, change - 1, change, change + 1, n - 1], 0, n - 1))
    rows = equations.rows(frame, places)
    columns = [matrix(rows[:, :-1]), matrix(rows[:, -1])]
    for cells in columns:
        for position in np.flatnonzero(np.diff(places) > 1)[::-1] + 1:
            cells.insert(position, [Math(":", r"\vdots")] * len(cells[0]))
    yield Matrices([(Math("X", "X"), columns[0]), (Math("Y", "Y"), columns[1])])


def anova(
    working: Working, claim: str, sources: tuple[str, str] = ("Regression", "Residual")
) -> Iterator[Block]:
    """Work the ANOVA table and R², from the sums of squares."""
    graph, own = working.graph, working.suffix
    error = ("SS_pure", "Pure error") if "SS_pure" in graph else (f"RSS{own}", sources[1])
    yield derivation(graph, "MSR", "F", "F_crit", "p", "R2", "R2_adj")
    rows = [
        [sources[0], "df_model", "SSR", "MSR", "F", "p"],
        [error[1], f"df{own}", error[0], f"s2{own}", "", ""],
        ["Total", "df_total", "SST", "", "", ""],
    ]
    yield Table(
        ["Source", "df", "Sum of squares", "Mean square", "F", "p"],
        [[source, *(_cell(graph, name) for name in names)] for source, *names in rows],
        "lrrrrr",
    )
    yield from f_reading(working, "", claim)


def _cell(graph: Graph, name: str) -> str:
    return name and (p_value(graph[name]) if name[0] == "p" else value(graph, name).text)


def f_reading(working: Working, name: str, claim: str) -> Iterator[Block]:
    """Say what the test F{name} shows."""
    p, alpha = working.graph[f"p{name}"], working.options.alpha
    if not isnan(p):
        verdict, evidence = ("exceeds", "evidence") if p <= alpha else ("is below", "no evidence")
        yield Paragraph(
            f"F {verdict} its {percent(alpha)} point ({p_equals(p)}), so there is {evidence} that "
            f"{claim}."
        )


def interval_reading(graph: Graph, name: str, level: float, claim: str) -> Iterator[Block]:
    """Say what the interval from {name}_low to {name}_high shows."""
    low, high = graph[f"{name}_low"], graph[f"{name}_high"]
    reading = "contains 0, so there is no" if low <= 0 <= high else "excludes 0, so there is"
    if low < high:
        ends = " to ".join(beside(end, high - low) for end in (low, high))
        yield Paragraph(f"The {percent(level)} interval, {ends}, {reading} evidence that {claim}.")


def parameters(working: Working, with_estimates: bool = False) -> Iterator[Block]:
    """Work the first few parameters' tests, and tabulate them."""
    graph, tested = working.graph, working.tested
    if not tested:
        return
    if not working.analysis.fit.exact:
        yield derivation(graph, f"t_crit{working.suffix}")
    for name, (_, parts) in islice(tested.items(), _PARAMETERS_WORKED):
        before = [name] * with_estimates + [f"{name}_factor"] * (not working.options.cov)
        yield derivation(graph, *before, *(parts[:1] if working.analysis.fit.exact else parts))
    rows = []
    for name, (label, parts) in islice(tested.items(), 2 * wording.ROWS_SHOWN):
        se = graph[parts.se]
        ends = " to ".join(beside(graph[end], se) for end in parts[3:]) if se > 0 else "n/a"
        numbers = [beside(graph[name], se, 6), *(value(graph, part).text for part in parts[:2])]
        rows.append(
            [name + f": {label}" * (label != name), *numbers, p_value(graph[parts.p]), ends]
        )
    header = [
        "Parameter",
        "Estimate",
        "Std error",
        "t",
        "p",
        f"{percent(working.options.level)} interval",
    ]
    count = max(len(tested), len(working.analysis.parameter_names))
    yield Table(header, wording.shortened(rows, count), "lrrrrr")
