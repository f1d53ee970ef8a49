"""The formulas that every model shares: its error, its ANOVA table, and tests of its estimates.

A family of lines has several errors. Their names take a suffix, as in RSS_parallel, s2_parallel.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from regformula.errors import percent
from regformula.working.graph import P_VALUES, Graph, inputs

_USUAL_LEVELS = (0.1, 0.05, 0.025, 0.01, 0.001)
UNCENTRED = "uncentred sums were used; take squares and products about the means"
EXPLAINED_FOR_RESIDUAL = "the regression sum of squares was used in place of the residual one"


class Parts(NamedTuple):
    """The names of an estimate's standard error, its test and its interval."""

    se: str
    t: str
    p: str
    low: str
    high: str

    @classmethod
    def of(cls, name: str, number: int | None = None) -> "Parts":
        """Name them after the estimate, as beta_se, or by its number, as se1."""
        parts = cls(*(f"{name}_{part}" for part in cls._fields))
        return (
            parts if number is None else cls(f"se{number}", f"t{number}", f"p{number}", *parts[3:])
        )


CONTRAST = Parts("se", "t", "p_t", "ci_low", "ci_high")


def combination(weights: Iterable[float], terms: Sequence[str]) -> str:
    """Write a weighted sum, such as 2 * beta1 - beta2. An empty term stands for 1."""
    pieces = []
    for weight, term in sorted(zip(weights, terms, strict=True), key=lambda each: each[0] < 0):
        size = f"{abs(weight):.15g}"
        if weight:
            product = term if size == "1" and term else f"{size} * {term}" if term else size
            pieces.append(f"{'-' if weight < 0 else '+'} {product}".replace("* 1 /", "/"))
    text = " ".join(pieces) or "+ 0"
    return text[2:] if text[0] == "+" else f"0 {text}"


def _below(tail: float) -> str:
    return f"{1 - tail:.12g}"


def add_error(graph: Graph, level: float, suffix: str = "", total: str = "") -> None:
    """Add the variance and the t value, given the df and RSS, or some other total."""
    total, df, s2, t_crit = total or f"RSS{suffix}", f"df{suffix}", f"s2{suffix}", f"t_crit{suffix}"
    graph.define(s2, f"{total} / {df}")
    graph.slip(
        "the value of s was given where its square is wanted", **{s2: f"sqrt({total} / {df})"}
    )
    graph.define(f"s{suffix}", f"sqrt({s2})")
    graph.slip("the value of s² was given where its square root is wanted", **{f"s{suffix}": s2})
    tail = round(1 - level, 12)
    graph.define(t_crit, f"t({df}, {_below(tail / 2)})")
    graph.slip("the normal z was used in place of t", **{t_crit: f"z({_below(tail / 2)})"})
    graph.slip(
        f"a one-sided t was used; a {percent(level)} interval leaves {percent(tail / 2)} in "
        "each tail",
        **{t_crit: f"t({df}, {_below(tail)})"},
    )
    for other in sorted({0.1, 0.05, 0.02, 0.01, 0.001} - {tail, 2 * tail}):
        graph.slip(
            f"the t value for a {percent(1 - other)} interval was used, not for {percent(level)}",
            **{t_crit: f"t({df}, {_below(other / 2)})"},
        )


def add_anova(graph: Graph, alpha: float, suffix: str = "", wald: float | None = None) -> None:
    """Add the ANOVA table and R², given SST, df_model, df_total and the error."""
    rss, s2, df = f"RSS{suffix}", f"s2{suffix}", f"df{suffix}"
    graph.aliases |= {f"own {name}": f"{name}{suffix}" for name in ("RSS", "s2", "s", "df")}
    if "SSR" not in graph:
        graph.define("SSR", f"SST - {rss}")
    graph.slip("this is the residual sum of squares; SSR means the regression sum here", SSR=rss)
    graph.define("R2", "SSR / SST")
    graph.route(R2=f"1 - {rss} / SST")
    graph.slip("the unexplained share was given; R² is SSR / SST", R2=f"{rss} / SST")
    graph.slip("the value of R was given where its square is wanted", R2="sqrt(SSR / SST)")
    graph.define("R2_adj", "1 - (1 - R2) * df_total / (df_total - df_model)")
    graph.slip("R² was not adjusted", R2_adj="R2")
    graph.define("MSR", "SSR / df_model")
    graph.slip("the regression sum of squares was not divided by its df", MSR="SSR")
    if wald is not None:
        graph.give("F", wald)
    else:
        graph.define("F", f"MSR / {s2}")
        graph.slip("F was turned upside down", F=f"{s2} / MSR")
        graph.slip("sums of squares were compared; F compares mean squares", F=f"SSR / {rss}")
    if wald is None and graph.quantities[s2].formula == f"{rss} / {df}":
        graph.route(R2_adj=f"1 - {s2} / (SST / df_total)")
        graph.route("R2", F=f"R2 / df_model / ((1 - R2) / {df})")
    add_f_tail(graph, "", "df_model", df, alpha)


def add_extra_sum_test(
    graph: Graph, name: str, gain: str, df: str, alpha: float, suffix: str = ""
) -> None:
    """Add the test F{name} of a fall in RSS, which has some df, against an error."""
    graph.define(f"F{name}", f"({gain}) / ({df}) / s2{suffix}")
    graph.slip(
        "the extra sum of squares was not divided by its df",
        **{f"F{name}": f"({gain}) / s2{suffix}"},
    )
    add_f_tail(graph, name, df, f"df{suffix}", alpha)


def add_f_tail(graph: Graph, name: str, df: str, df_resid: str, alpha: float) -> None:
    """Add the critical value and the p-value of the statistic F{name}."""
    add_f_critical(graph, f"F{name}_crit", df, df_resid, alpha)
    graph.define(f"p{name}", f"P_F({df}, {df_resid}, F{name})")


def add_f_critical(graph: Graph, name: str, df: str, df_resid: str, alpha: float) -> None:
    """Add a critical value of F, with the wrong entries of a table that get read for it."""
    graph.define(name, f"F({df}, {df_resid}, {_below(alpha)})")
    wrong = {
        f"the {percent(other)} point of F was used, not the {percent(alpha)} point": (
            f"F({df}, {df_resid}, {_below(other)})"
        )
        for other in _USUAL_LEVELS
        if other != alpha
    }
    wrong["the two degrees of freedom of F were swapped"] = f"F({df_resid}, {df}, {_below(alpha)})"
    wrong["F was given the wrong numerator df"] = f"F({df} + 1, {df_resid}, {_below(alpha)})"
    for explanation, formula in wrong.items():
        graph.slip(explanation, **{name: formula})


def add_standard_error(graph: Graph, name: str, factor: str, suffix: str = "") -> None:
    """Add the standard error of an estimate whose variance is s² times a factor."""
    s2, s = f"s2{suffix}", f"s{suffix}"
    over = re.fullmatch(r"1 / (\w+)", factor)
    scaled = f"/ {over[1]}" if over else f"* ({factor})" if "+" in factor else f"* {factor}"
    graph.define(name, f"sqrt({s2} {scaled})")
    for shown in (s, s2, f"RSS{suffix}"):  # else the doubt in RSS outweighs the order of the steps
        graph.route(shown, **{name: f"{s} * sqrt({factor})"})
        if over:
            graph.route(shown, **{name: f"{s} / sqrt({over[1]})"})
    for explanation, formula in (
        ("the square root was left out of the standard error", f"{s2} {scaled}"),
        ("under the square root, s was used in place of s²", f"sqrt({s} {scaled})"),
        ("the square root was taken of s² alone", f"{s} {scaled}"),
        ("s² was used in place of s, outside the square root", f"{s2} * sqrt({factor})"),
    ):
        graph.slip(explanation, **{name: formula})


def add_test(graph: Graph, name: str, parts: Parts, suffix: str = "") -> None:
    """Add an estimate's t test and its interval, given its standard error."""
    graph.aliases |= {f"{name}_{part}": own for part, own in parts._asdict().items()}
    graph.define(parts.t, f"{name} / {parts.se}")
    graph.define(parts.p, f"P_t(df{suffix}, {parts.t})")
    graph.slip(
        "the p-value is one-sided; double it", **{parts.p: f"P_t(df{suffix}, {parts.t}) / 2"}
    )
    add_interval(graph, name, parts, suffix)


def add_interval(graph: Graph, name: str, parts: Parts, suffix: str = "") -> None:
    """Add an estimate's interval, given its standard error."""
    margin = f"t_crit{suffix} * {parts.se}"
    graph.define(parts.low, f"{name} - {margin}")
    graph.define(parts.high, f"{name} + {margin}")
    graph.route(parts.low, **{parts.high: f"{name} + ({name} - {parts.low})"})
    for explanation, low, high in (
        ("the standard error was not multiplied by t", f"- {parts.se}", f"+ {parts.se}"),
        ("the two limits were swapped", f"+ {margin}", f"- {margin}"),
    ):
        graph.slip(explanation, **{parts.low: f"{name} {low}", parts.high: f"{name} {high}"})


def add_df_slips(graph: Graph, name: str, rows: str, parameters: int) -> None:
    """Record the wrong counts of parameters, once everything that uses the df is defined."""
    users = {
        key: quantity.formula or ""
        for key, quantity in graph.quantities.items()
        if not quantity.calls(P_VALUES) and name in inputs(quantity.formula)
    }
    for count in sorted(
        {0, 1, 2, 3, parameters // 2, parameters - 1, parameters + 1} - {parameters}
    ):
        wrong = f"{rows} - {count}" if count else rows
        explanation = f"the degrees of freedom were taken as {wrong}, not {rows} - {parameters}"
        graph.slip(explanation, **{name: wrong})
        for key, formula in users.items():
            graph.slip(explanation, **{key: re.sub(rf"\b{name}\b", f"({wrong})", formula)})


def add_shortcuts(graph: Graph, weight: str, sums: dict[str, tuple[str, str]]) -> None:
    """Allow for sums worked as Σxy - n x̄ ȳ from the student's own means, which are rounded."""
    for name, (a, b) in sums.items():
        x, y = repr(graph[a]), repr(graph[b])
        graph.route(a, b, **{name: f"{name} + {weight} * (({x} - {a}) * {y} + ({y} - {b}) * {a})"})


def over_groups(term: str, numbers: Sequence[str]) -> str:
    """Write the sum over groups of a term in which # stands for the group's number."""
    return f"sum({', '.join(term.replace('#', i) for i in numbers)})"


def add_mirror(graph: Graph, numbers: Sequence[str], sums: Sequence[str]) -> None:
    """Allow for two groups taken in the other order."""
    if len(numbers) == 2:
        pairs = ((f"{name}{i}", f"{name}{3 - i}") for name in sums for i in (1, 2))
        graph.mirror = {name: graph.quantities[other] for name, other in pairs if name in graph}
