"""The hand formulas for the two-factor model."""

import decimal
import operator
from decimal import Decimal
from functools import partial

from regformula.analyses.factors import TwoFactorAnalysis
from regformula.working.critical import add_df_slips, define_f, define_t
from regformula.working.factors_steps import two_factor_steps
from regformula.working.general import Working, general_working, hand_formulas_fail
from regformula.working.graph import PRECISE, Graph, unless_noise

_VARIABLES = {"1": "x1bar", "2": "x2bar", "y": "ybar"}
_PAIRS = ("11", "12", "22", "1y", "2y", "yy")
_EACH_WITH_OTHER = (("1", "2"), ("2", "1"))


def two_factor_working(analysis: TwoFactorAnalysis) -> Working:
    """Build the working for y ~ x1 + x2."""
    if hand_formulas_fail(analysis):
        return general_working(analysis)
    graph = Graph()
    _sums(graph, analysis)
    _estimates(graph)
    _tests(graph, analysis)
    return Working(graph, partial(two_factor_steps, analysis, graph))


def _sums(graph: Graph, analysis: TwoFactorAnalysis) -> None:
    means, factor = analysis.centred
    graph.give("n", "n", analysis.fit.n, whole=True)
    rows = factor[:2] if analysis.fit.exact else factor
    columns = {
        v: [Decimal(value) for value in column]
        for v, column in zip(_VARIABLES, rows.T, strict=True)
    }
    with decimal.localcontext(PRECISE):
        sums = {
            pair: sum(map(operator.mul, columns[pair[0]], columns[pair[1]]), Decimal(0))
            for pair in _PAIRS
        }
        symbols = ("X}_{1", "X}_{2", "Y")
        for (v, name), symbol, mean in zip(_VARIABLES.items(), symbols, means, strict=True):
            square = sums[v * 2] / Decimal(analysis.total_weight)
            graph.give(name, rf"\bar{{{symbol}}}", unless_noise(Decimal(mean), square))
        for (a, b), total in zip(map(tuple, sums), sums.values(), strict=True):
            graph.give(f"S{a}{b}", f"S_{{{a}{b}}}", unless_noise(total, sums[a * 2] * sums[b * 2]))
    weight = repr(analysis.total_weight)
    graph.slip(
        "uncentred sums were used; take squares and products about the means",
        **{f"S{p}": f"S{p} + {weight} * {_VARIABLES[p[0]]} * {_VARIABLES[p[1]]}" for p in _PAIRS},
    )
    for pair in ("12", "1y", "2y"):
        spreads = f"S{pair[0] * 2} * S{pair[1] * 2}"
        graph.define(f"r{pair}", f"r_{{{pair}}}", f"S{pair} / sqrt({spreads})")
        graph.slip(
            "the square root was left out of the correlation",
            **{f"r{pair}": f"S{pair} / ({spreads})"},
        )


def _estimates(graph: Graph) -> None:
    graph.define("D", "D", "S11 * S22 - S12 ** 2")
    graph.slip("S12² was left out of D", D="S11 * S22")
    graph.slip("S12 was not squared in D", D="S11 * S22 - S12")
    for j, k in _EACH_WITH_OTHER:
        graph.define(f"beta{j}", rf"\hat{{\beta}}_{{{j}}}", f"(S{k}{k} * S{j}y - S12 * S{k}y) / D")
        graph.slip(
            "the two products in the slope were added, not subtracted",
            **{f"beta{j}": f"(S{k}{k} * S{j}y + S12 * S{k}y) / D"},
        )
    alone = (
        "a one-factor slope was used for a partial one; it lets the other factor float instead of "
        "holding it fixed"
    )
    for chosen in ("12", "1", "2"):
        graph.slip(alone, **{f"beta{j}": f"S{j}y / S{j}{j}" for j in chosen})
    graph.define("beta0", r"\hat{\beta}_{0}", "ybar - beta1 * x1bar - beta2 * x2bar")
    graph.slip(
        "the contributions were added to the mean, not subtracted",
        beta0="ybar + beta1 * x1bar + beta2 * x2bar",
    )
    for j in "12":
        graph.define(f"contribution{j}", f"C_{{{j}}}", f"beta{j} * x{j}bar")
    for j, k in _EACH_WITH_OTHER:
        graph.define(f"slope{j}_alone", f"b_{{{j}}}", f"S{j}y / S{j}{j}")
        graph.define(f"intercept{j}_alone", f"a_{{{j}}}", f"ybar - slope{j}_alone * x{j}bar")
        graph.define(f"RSS{j}_alone", rf"\mathrm{{RSS}}_{{{j}}}", f"Syy - S{j}y ** 2 / S{j}{j}")
        graph.define(f"slope{j}_floating", f"b_{{{j}}}", f"beta{j} + beta{k} * S12 / S{j}{j}")
        graph.slip(
            "the partial slope was used for the one-factor slope", **{f"slope{j}_alone": f"beta{j}"}
        )
    graph.routes.append({f"RSS{j}_alone": f"Syy - slope{j}_alone * S{j}y" for j in "12"})


def _tests(graph: Graph, analysis: TwoFactorAnalysis) -> None:
    options = analysis.options
    graph.define("RSS", r"\mathrm{RSS}", "Syy - beta1 * S1y - beta2 * S2y")
    graph.slip(
        "the regression sum of squares was used in place of the residual one",
        RSS="beta1 * S1y + beta2 * S2y",
    )
    graph.define("df", r"\nu", "n - 3", whole=True)
    graph.define("s2", "s^{2}", "RSS / df")
    graph.slip("the value of s was given where its square is wanted", s2="sqrt(RSS / df)")
    graph.define("F", "F", "(Syy - RSS) / 2 / s2")
    graph.slip("the regression sum of squares was not divided by its 2 df", F="(Syy - RSS) / s2")
    define_f(graph, "F_crit", 2, "df", options.alpha)
    for j, k in _EACH_WITH_OTHER:
        graph.define(f"F{j}", f"F_{{{j}}}", f"(RSS{k}_alone - RSS) / s2")
        graph.slip(
            "the factor was tested alone, not given the other",
            **{f"F{j}": f"(Syy - RSS{j}_alone) / (RSS{j}_alone / (n - 2))"},
        )
        graph.slip(
            "the wrong one-factor model was taken as the reduced one",
            **{f"F{j}": f"(RSS{j}_alone - RSS) / s2"},
        )
    define_f(graph, "F_partial_crit", 1, "df", options.alpha)
    define_t(graph, "t_crit", "df", options.level)
    for j, k in _EACH_WITH_OTHER:
        graph.define(f"se{j}", rf"\mathrm{{se}}(\hat{{\beta}}_{{{j}}})", f"sqrt(s2 * S{k}{k} / D)")
        graph.define(f"t{j}", f"t_{{{j}}}", f"beta{j} / se{j}")
        graph.slip(
            "the square root was left out of the standard error", **{f"se{j}": f"s2 * S{k}{k} / D"}
        )
        graph.slip(
            "the one-factor standard error was used, which ignores collinearity",
            **{f"se{j}": f"sqrt(s2 / S{j}{j})"},
        )
        graph.slip(
            "S11 and S22 were swapped in the standard error",
            **{f"se{j}": f"sqrt(s2 * S{j}{j} / D)"},
        )
    graph.routes.append({f"F{j}": f"t{j} ** 2" for j in "12"})
    graph.define("VIF", r"\mathrm{VIF}", "1 / (1 - r12 ** 2)")
    add_df_slips(graph, "df", "n", 3)
