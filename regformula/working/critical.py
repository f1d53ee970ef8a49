"""Critical values in the working, each with the wrong entries of a table that get read for it."""

from regformula.errors import percent
from regformula.working.graph import Graph

_USUAL_LEVELS = (0.1, 0.05, 0.025, 0.01, 0.001)


def _below(tail: float) -> str:
    return f"{1 - tail:.12g}"


def define_t(graph: Graph, name: str, df: str, level: float) -> None:
    """Add the two-sided t value for an interval."""
    tail = round(1 - level, 12)
    graph.define(name, "t^{*}", f"t({df}, {_below(tail / 2)})")
    graph.slip("the normal z was used in place of t", **{name: f"z({_below(tail / 2)})"})
    graph.slip(
        f"a one-sided t was used; a {percent(level)} interval leaves {percent(tail / 2)} in "
        "each tail",
        **{name: f"t({df}, {_below(tail)})"},
    )
    for other in {0.1, 0.05, 0.02, 0.01, 0.001} - {tail, 2 * tail}:
        graph.slip(
            f"the t value for a {percent(1 - other)} interval was used, not for {percent(level)}",
            **{name: f"t({df}, {_below(other / 2)})"},
        )


def define_f(graph: Graph, name: str, df: int, df_resid: str, alpha: float) -> None:
    """Add the critical value of an F test."""
    graph.define(name, "F^{*}", f"F({df}, {df_resid}, {_below(alpha)})")
    for other in set(_USUAL_LEVELS) - {alpha}:
        graph.slip(
            f"the {percent(other)} point of F was used, not the {percent(alpha)} point",
            **{name: f"F({df}, {df_resid}, {_below(other)})"},
        )
    graph.slip(
        "the two degrees of freedom of F were swapped",
        **{name: f"F({df_resid}, {df}, {_below(alpha)})"},
    )
    graph.slip(
        "F was given the wrong numerator degrees of freedom",
        **{name: f"F({df + 1}, {df_resid}, {_below(alpha)})"},
    )


def add_df_slips(graph: Graph, name: str, rows: str, parameters: int) -> None:
    """Record the wrong counts of parameters, once everything that uses the df is defined."""
    users = {
        key: q.formula for key, q in graph.quantities.items() if q.formula and name in q.inputs
    }
    for count in sorted(
        {0, 1, 2, 3, parameters // 2, parameters - 1, parameters + 1} - {parameters}
    ):
        wrong = f"{rows} - {count}" if count else rows
        explanation = f"the degrees of freedom were taken as {wrong}, not {rows} - {parameters}"
        graph.slip(explanation, **{name: wrong})
        for key, formula in users.items():
            graph.slip(explanation, **{key: formula.replace(name, f"({wrong})")})
