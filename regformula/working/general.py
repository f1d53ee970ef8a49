"""The quantities of the working for any linear model, and what a family's working consists of."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from regformula.analyses.analysis import Analysis
from regformula.report.blocks import Block
from regformula.working.critical import add_df_slips, define_t
from regformula.working.general_steps import general_steps
from regformula.working.graph import Graph


class Working(NamedTuple):
    """A hand calculation: its quantities, and the steps that show them."""

    graph: Graph
    steps: Callable[[], Iterator[Block]]


def general_working(analysis: Analysis) -> Working:
    """Work in matrix form, saying why there are no hand formulas."""
    other = "The hand formulas cover plain lines and two factors, and this model has other terms."
    graph = _general_graph(analysis, hand_formulas_fail(analysis) or other)
    return Working(graph, partial(general_steps, analysis, graph))


def hand_formulas_fail(analysis: Analysis) -> str:
    """Say why the options rule out a textbook's hand formulas, if they do."""
    if (cov := analysis.options.cov) is not None:
        return f"The hand formulas assume one variance, so they do not apply with cov={cov!r}."
    if analysis.options.error == "pure":
        return "The hand formulas use the residual error, so they do not apply with pure error."
    return ""


def _general_graph(analysis: Analysis, limitation: str) -> Graph:
    graph, fit, error = Graph(limitation=limitation), analysis.fit, analysis.fit.error
    graph.give("n", "n", fit.n, whole=True)
    graph.give("RSS", r"\mathrm{RSS}", fit.rss)
    if analysis.options.error == "pure":
        graph.give("SS_pure", r"\mathrm{SS}_{\mathrm{pure}}", error.sum_sq)
        graph.give("df", r"\nu", error.df, whole=True)
        graph.define("s2", "s^{2}", "SS_pure / df")
    else:
        graph.define("df", r"\nu", f"n - {fit.rank}", whole=True)
        graph.define("s2", "s^{2}", "RSS / df")
    define_t(graph, "t_crit", "df", analysis.options.level)
    add_df_slips(graph, "df", "n", fit.rank)
    for name, value in zip(
        analysis.parameter_names, fit.estimate(analysis.parameters), strict=True
    ):
        graph.give(f"{name} (term)" if name in graph.quantities else name, r"\hat{\theta}", value)
    return graph
