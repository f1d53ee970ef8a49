"""The hand formulas for the two-factor model."""

import operator
from collections.abc import Iterator
from decimal import Decimal, localcontext

from regformula.analyses.factors import TwoFactorAnalysis
from regformula.arrays import Array
from regformula.report.blocks import Block
from regformula.working import formulas
from regformula.working.base import Working, row_letter
from regformula.working.factors_steps import two_factor_steps
from regformula.working.formulas import Parts, combination
from regformula.working.general import MatrixWorking, hand_formulas_fail
from regformula.working.graph import PRECISE, Graph, unless_noise

_VARIABLES = {"1": "x1bar", "2": "x2bar", "y": "ybar"}
_PAIRS = ("11", "12", "22", "1y", "2y", "yy")
_EACH_WITH_OTHER = (("1", "2"), ("2", "1"))


def two_factor_working(analysis: TwoFactorAnalysis) -> Working:
    """Build the working for y ~ x1 + x2."""
    reason = hand_formulas_fail(analysis)
    return MatrixWorking(analysis, reason) if reason else TwoFactorWorking(analysis)


class TwoFactorWorking(Working):
    """Everything follows from the means and the six centred sums."""

    analysis: TwoFactorAnalysis

    def __init__(self, analysis: TwoFactorAnalysis) -> None:
        super().__init__(analysis)
        self.parameters = ("beta0", "beta1", "beta2")
        self._sums()
        _estimates(self.graph)
        self._tests()

    def steps(self) -> Iterator[Block]:
        """Work from the sums to the choice among the four models."""
        return two_factor_steps(self.analysis, self)

    def combine(self, graph: Graph, weights: Array) -> tuple[str, str]:
        """Measure b from the point of means, as bd1 and bd2, and go by the row b'(X'X)⁻¹."""
        constant, *others = weights.tolist()
        letter = row_letter(graph)
        for j, weight in zip("12", others, strict=True):
            graph.define(f"{letter}d{j}", combination([weight, -constant], ["", f"x{j}bar"]))
        for j, k in _EACH_WITH_OTHER:
            graph.define(f"{letter}C{j}", f"(S{k}{k} * {letter}d{j} - S12 * {letter}d{k}) / D")
        terms = [f"1 / {self._w}", *(f"{letter}d{j} * {letter}C{j}" for j in "12")]
        return combination(weights, self.parameters), combination([constant**2, 1, 1], terms)

    def _sums(self) -> None:
        graph, analysis = self.graph, self.analysis
        means, factor = analysis.centred
        graph.give("n", analysis.fit.n, whole=True)
        self._w = self.give_weight("w", analysis.total_weight, "n")
        rows = factor[:2] if analysis.fit.exact else factor
        columns = {
            v: [Decimal(value) for value in column]
            for v, column in zip(_VARIABLES, rows.T, strict=True)
        }
        with localcontext(PRECISE):
            sums = {
                pair: sum(map(operator.mul, columns[pair[0]], columns[pair[1]]), Decimal(0))
                for pair in _PAIRS
            }
            for (v, name), mean in zip(_VARIABLES.items(), means, strict=True):
                square = sums[v * 2] / Decimal(analysis.total_weight)
                graph.give(name, unless_noise(Decimal(mean), square))
            for (a, b), total in zip(map(tuple, sums), sums.values(), strict=True):
                graph.give(f"S{a}{b}", unless_noise(total, sums[a * 2] * sums[b * 2]))
        of_means = {f"S{p}": (_VARIABLES[p[0]], _VARIABLES[p[1]]) for p in _PAIRS}
        formulas.add_shortcuts(graph, self._w, of_means)
        uncentred = {name: f"{name} + {self._w} * {a} * {b}" for name, (a, b) in of_means.items()}
        graph.slip(formulas.UNCENTRED, **uncentred)
        for pair in ("12", "1y", "2y"):
            spreads = f"S{pair[0] * 2} * S{pair[1] * 2}"
            graph.define(f"r{pair}", f"S{pair} / sqrt({spreads})")
            graph.slip(
                "the square root was left out of the correlation",
                **{f"r{pair}": f"S{pair} / ({spreads})"},
            )

    def _tests(self) -> None:
        graph, options, explained = self.graph, self.options, "beta1 * S1y + beta2 * S2y"
        graph.define("RSS", "Syy - beta1 * S1y - beta2 * S2y")
        graph.route("beta1", RSS=f"Syy - ({explained})")
        graph.slip(formulas.EXPLAINED_FOR_RESIDUAL, RSS=explained)
        graph.define("df", "n - 3", whole=True)
        formulas.add_error(graph, options.level)
        graph.define("SST", "Syy")
        graph.give("df_model", 2, whole=True)
        graph.define("df_total", "n - 1", whole=True)
        formulas.add_anova(graph, options.alpha)
        graph.route(SSR=explained)
        spread = "S22 * x1bar ** 2 - 2 * S12 * x1bar * x2bar + S11 * x2bar ** 2"
        graph.define("beta0_factor", f"1 / {self._w} + ({spread}) / D")
        self.test("beta0", "beta0_factor", Parts.of("beta0", 0))
        for j, k in _EACH_WITH_OTHER:
            self.test(f"beta{j}", f"S{k}{k} / D", Parts.of(f"beta{j}", int(j)))
            graph.define(f"F{j}", f"(RSS{k}_alone - RSS) / s2")
            graph.route(**{f"F{j}": f"t{j} ** 2"})
            for name, explanation, formula in (
                (
                    "se",
                    "the one-factor standard error was used, which ignores collinearity",
                    f"sqrt(s2 / S{j}{j})",
                ),
                ("se", "S11 and S22 were swapped in the standard error", f"sqrt(s2 * S{j}{j} / D)"),
                (
                    "F",
                    "the factor was tested alone, not given the other",
                    f"(Syy - RSS{j}_alone) / (RSS{j}_alone / (n - 2))",
                ),
                (
                    "F",
                    "the wrong one-factor model was taken as the reduced one",
                    f"(RSS{j}_alone - RSS) / s2",
                ),
            ):
                graph.slip(explanation, **{name + j: formula})
        formulas.add_f_critical(graph, "F_partial_crit", "1", "df", options.alpha)
        graph.define("VIF", "1 / (1 - r12 ** 2)")
        graph.route(VIF="S11 * S22 / D")
        formulas.add_df_slips(graph, "df", "n", 3)


def _estimates(graph: Graph) -> None:
    graph.define("D", "S11 * S22 - S12 ** 2")
    graph.slip("S12² was left out of D", D="S11 * S22")
    graph.slip("S12 was not squared in D", D="S11 * S22 - S12")
    for j, k in _EACH_WITH_OTHER:
        graph.define(f"beta{j}", f"(S{k}{k} * S{j}y - S12 * S{k}y) / D")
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
    graph.define("beta0", "ybar - beta1 * x1bar - beta2 * x2bar")
    graph.slip(
        "the contributions were added to the mean, not subtracted",
        beta0="ybar + beta1 * x1bar + beta2 * x2bar",
    )
    for j in "12":
        graph.define(f"contribution{j}", f"beta{j} * x{j}bar")
    for j, k in _EACH_WITH_OTHER:
        graph.define(f"slope{j}_alone", f"S{j}y / S{j}{j}")
        graph.define(f"intercept{j}_alone", f"ybar - slope{j}_alone * x{j}bar")
        graph.define(f"RSS{j}_alone", f"Syy - S{j}y ** 2 / S{j}{j}")
        graph.define(f"slope{j}_floating", f"beta{j} + beta{k} * S12 / S{j}{j}")
        graph.slip(
            "the partial slope was used for the one-factor slope", **{f"slope{j}_alone": f"beta{j}"}
        )
    graph.route(**{f"RSS{j}_alone": f"Syy - slope{j}_alone * S{j}y" for j in "12"})
    graph.route("beta1", beta2="(S2y - S12 * beta1) / S22")
