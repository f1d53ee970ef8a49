"""Which working suits a result: a textbook's hand formulas, or the general matrix form."""

from regformula.analyses.analysis import Analysis
from regformula.analyses.factors import Factors
from regformula.analyses.lines import Line
from regformula.formula.model import TWO_FACTOR
from regformula.working.critical import add_df_slips, define_t
from regformula.working.factors import two_factor_graph
from regformula.working.graph import Graph
from regformula.working.lines import lines_graph


def graph_of(analysis: Analysis) -> Graph:
    """Build the graph of quantities for a result."""
    options = analysis.options
    if options.cov is not None:
        return _general_graph(
            analysis,
            "The hand formulas assume one variance, so they do not apply with "
            f"cov={options.cov!r}.",
        )
    if options.error == "pure":
        return _general_graph(
            analysis,
            "The hand formulas use the residual error, so they do not apply with pure error.",
        )
    if isinstance(analysis, Line) and not analysis.model.further:
        return lines_graph(analysis)
    if isinstance(analysis, Factors) and analysis.model.kind == TWO_FACTOR:
        return two_factor_graph(analysis)
    return _general_graph(
        analysis,
        "The hand formulas cover plain lines and two factors, and this model has other terms.",
    )


def _general_graph(analysis: Analysis, limitation: str) -> Graph:
    graph, fit, error = Graph(limitation=limitation), analysis.fit, analysis.estimator.error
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
