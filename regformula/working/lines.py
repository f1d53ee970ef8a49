"""The hand formulas for different, parallel and single lines."""

import decimal
from collections.abc import Callable
from decimal import Decimal
from functools import partial

from regformula.analyses.lines import LineAnalysis
from regformula.formula.model import DIFFERENT, PARALLEL, SINGLE
from regformula.working.critical import add_df_slips, define_f, define_t
from regformula.working.general import Working, general_working, hand_formulas_fail
from regformula.working.graph import PRECISE, Graph, unless_noise
from regformula.working.lines_steps import line_steps

_SUMS = ("n", "w", "xbar", "ybar", "Sxx", "Sxy", "Syy")


def lines_working(line: LineAnalysis) -> Working:
    """Build the working for a line model and its family."""
    if line.model.nuisance or hand_formulas_fail(line):
        return general_working(line)
    working = _Formulas(line)
    with decimal.localcontext(PRECISE):
        working.group_sums()
    if line.model.group is None:
        working.one_line()
    else:
        working.family()
    return Working(working.graph, partial(line_steps, line, working.graph))


class _Formulas:
    def __init__(self, line: LineAnalysis) -> None:
        self.graph = Graph()
        self._line = line
        self._k = len(line.sums.levels)
        self._numbers = [""] if line.model.group is None else [str(i + 1) for i in range(self._k)]
        self._w = "n" if line.problem.weights is None else "w"
        self._level, self._alpha = line.options.level, line.options.alpha

    def _total(self, term: str) -> str:
        """Write the sum over groups of a term in which # stands for the group's number."""
        return f"sum({', '.join(term.replace('#', i) for i in self._numbers)})"

    def _each(self, formulas: Callable[[str], dict[str, str]]) -> dict[str, str]:
        return {name: formula for i in self._numbers for name, formula in formulas(i).items()}

    def group_sums(self) -> None:
        graph, sums, w = self.graph, self._line.sums, self._w
        different = self._line.model.group and self._line.model.as_kind(DIFFERENT)
        problem = self._line.problem
        exact = self._line.fit.exact or (
            different and not problem.obstacle(different) and problem.plain_fit(different).exact
        )
        for g, i in enumerate(self._numbers):
            root, along = Decimal(sums.root_sxx[g]), Decimal(sums.along_x[g])
            sub = f"_{{{i}}}" if i else ""
            graph.give(f"n{i}", f"n{sub}", int(sums.n[g]), whole=True)
            if w == "w":
                graph.give(f"w{i}", f"W{sub}", sums.weight[g])
            centred = {
                "xx": root * root,
                "xy": root * along,
                "yy": along * along + Decimal(0 if exact else sums.rss[g]),
            }
            for v, origin, mean in (
                ("x", sums.x_origin, sums.x_mean[g]),
                ("y", sums.y_origin, sums.y_mean[g]),
            ):
                square = centred[v * 2] / Decimal(sums.weight[g])
                value = unless_noise(Decimal(origin) + Decimal(mean), square)
                graph.give(f"{v}bar{i}", rf"\bar{{{v}}}{sub}", value)
            for pair, value in centred.items():
                graph.give(f"S{pair}{i}", f"S_{{{pair}{',' * bool(i)}{i}}}", value)
        for pairs in (["xx", "xy", "yy"], ["xx", "xy"], ["xx"], ["xy"], ["yy"]):
            uncentred = {
                f"S{a}{b}{i}": f"S{a}{b}{i} + {w}{i} * {a}bar{i} * {b}bar{i}"
                for i in self._numbers
                for a, b in map(tuple, pairs)
            }
            graph.slip(
                "uncentred sums were used; take squares and products about the means", **uncentred
            )
        if self._k == 2:
            graph.mirror = {f"{name}{i}": f"{name}{3 - i}" for name in _SUMS for i in (1, 2)}

    def _own_lines(self) -> None:
        graph = self.graph
        for i in self._numbers:
            sub = f"_{{{i}}}" if i else ""
            graph.define(f"alpha{i}", rf"\hat{{\alpha}}{sub}", f"ybar{i}")
            graph.define(f"beta{i}", rf"\hat{{\beta}}{sub}", f"Sxy{i} / Sxx{i}")
            graph.define(f"RSS{i}", rf"\mathrm{{RSS}}{sub}", f"Syy{i} - Sxy{i} ** 2 / Sxx{i}")
        graph.routes.append(self._each(lambda i: {f"RSS{i}": f"Syy{i} - beta{i} * Sxy{i}"}))
        for explanation, name, formula in (
            (
                "the intercept at x = 0 was given; alpha is the height at the mean of x",
                "alpha#",
                "ybar# - beta# * xbar#",
            ),
            ("Sxy was divided by Syy, which regresses x on y", "beta#", "Sxy# / Syy#"),
            ("the slope was turned upside down; it is Sxy / Sxx", "beta#", "Sxx# / Sxy#"),
            ("Sxy was not squared in the residual sum of squares", "RSS#", "Syy# - Sxy# / Sxx#"),
            (
                "the regression sum of squares was used in place of the residual one",
                "RSS#",
                "Sxy# ** 2 / Sxx#",
            ),
        ):
            graph.slip(
                explanation,
                **{name.replace("#", i): formula.replace("#", i) for i in self._numbers},
            )

    def _interval(self, name: str, symbol: str, variance: str, t: str) -> None:
        graph = self.graph
        graph.define(f"{name}_se", rf"\mathrm{{se}}({symbol})", f"sqrt({variance})")
        graph.define(f"{name}_low", r"\mathrm{lower}", f"{name} - {t} * {name}_se")
        graph.define(f"{name}_high", r"\mathrm{upper}", f"{name} + {t} * {name}_se")
        graph.slip("the square root was left out of the standard error", **{f"{name}_se": variance})

    def one_line(self) -> None:
        graph = self.graph
        self._own_lines()
        graph.define("intercept", r"\hat{\beta}_{0}", "ybar - beta * xbar")
        graph.define("df", r"\nu", "n - 2", whole=True)
        graph.define("s2", "s^{2}", "RSS / df")
        define_t(graph, "t_crit", "df", self._level)
        self._interval("beta", r"\hat{\beta}", "s2 / Sxx", "t_crit")
        graph.define("F", "F", "(Syy - RSS) / s2")
        define_f(graph, "F_crit", 1, "df", self._alpha)
        add_df_slips(graph, "df", "n", 2)

    def family(self) -> None:
        kinds = self._line.models
        self.graph.define("N", "N", self._total("n#"), whole=True)
        if DIFFERENT in kinds:
            self._different()
        if PARALLEL in kinds:
            self._parallel(DIFFERENT in kinds)
        if SINGLE in kinds:
            self._single(PARALLEL in kinds)
        for name, parameters in (("df", 2 * self._k), ("df_parallel", self._k + 1)):
            if name in self.graph.quantities:
                add_df_slips(self.graph, name, "N", parameters)

    def _different(self) -> None:
        graph = self.graph
        self._own_lines()
        graph.define("RSS", r"\mathrm{RSS}", self._total("RSS#"))
        graph.define("df", r"\nu", f"N - {2 * self._k}", whole=True)
        graph.define("s2", "s^{2}", "RSS / df")
        graph.slip("the value of s was given where its square is wanted", s2="sqrt(RSS / df)")
        define_t(graph, "t_crit", "df", self._level)
        if self._k > 2:
            return
        graph.define("slope_diff", "d", "beta1 - beta2")
        graph.define("slope_diff_factor", "c", "1 / Sxx1 + 1 / Sxx2")
        self._interval("slope_diff", "d", "s2 * slope_diff_factor", "t_crit")
        graph.slip(
            "each group's own variance was used; the model pools them into one s²",
            slope_diff_se="sqrt(RSS1 / (n1 - 2) / Sxx1 + RSS2 / (n2 - 2) / Sxx2)",
        )
        graph.slip(
            "the groups' variances were averaged, not pooled by their df",
            s2="(RSS1 / (n1 - 2) + RSS2 / (n2 - 2)) / 2",
        )
        graph.slip(
            "1/(Sxx1 + Sxx2) was used in place of 1/Sxx1 + 1/Sxx2",
            slope_diff_factor="1 / (Sxx1 + Sxx2)",
        )
        graph.slip(
            "under the square root, s was used in place of s²",
            slope_diff_se="sqrt(sqrt(s2) * slope_diff_factor)",
        )
        graph.slip(
            "the square root of c was not taken", slope_diff_se="sqrt(s2) * slope_diff_factor"
        )

    def _parallel(self, tested: bool) -> None:
        graph, k, total, w = self.graph, self._k, self._total, self._w
        graph.define("beta", r"\hat{\beta}", f"{total('Sxy#')} / {total('Sxx#')}")
        graph.define(
            "RSS_parallel",
            r"\mathrm{RSS}_{P}",
            f"{total('Syy#')} - {total('Sxy#')} ** 2 / {total('Sxx#')}",
        )
        graph.routes.append({"RSS_parallel": f"{total('Syy#')} - beta * {total('Sxy#')}"})
        graph.define("df_parallel", r"\nu_{P}", f"N - {k + 1}", whole=True)
        graph.define("s2_parallel", "s_{P}^{2}", "RSS_parallel / df_parallel")
        if tested:
            graph.slip(
                "the slopes were averaged; the common slope weights each by its Sxx",
                beta=f"{total('beta#')} / {k}",
            )
            self._f_test("F_slopes", "RSS_parallel - RSS", "s2", "df")
            graph.slip(
                "F was divided by the smaller model's variance",
                F_slopes=f"(RSS_parallel - RSS) / {k - 1} / s2_parallel",
            )
            if k == 2:
                graph.routes.append({"F_slopes": "(slope_diff / slope_diff_se) ** 2"})
                graph.slip(
                    "the value of t was given where F = t² is wanted",
                    F_slopes="sqrt((slope_diff / slope_diff_se) ** 2)",
                )
        if k > 2 or self._line.problem.lost:
            return
        define_t(graph, "t_crit_parallel", "df_parallel", self._level)
        graph.define("gap", "g", "ybar1 - ybar2 + beta * (xbar2 - xbar1)")
        graph.define(
            "gap_factor", "c", f"1 / {w}1 + 1 / {w}2 + (xbar2 - xbar1) ** 2 / (Sxx1 + Sxx2)"
        )
        self._interval("gap", "g", "s2_parallel * gap_factor", "t_crit_parallel")
        raw = (
            "the difference alpha1 - alpha2 was taken for the gap; add beta (xbar2 - xbar1), as "
            "the means of x differ"
        )
        graph.slip(raw, gap="ybar1 - ybar2")
        graph.slip(raw, gap="ybar1 - ybar2", gap_factor=f"1 / {w}1 + 1 / {w}2")
        graph.slip(
            "the term beta (xbar2 - xbar1) has the wrong sign",
            gap="ybar1 - ybar2 - beta * (xbar2 - xbar1)",
        )
        graph.slip(
            "the (xbar2 - xbar1)² term was left out of the gap's variance",
            gap_factor=f"1 / {w}1 + 1 / {w}2",
        )
        if tested:
            graph.routes.append({"gap": "alpha1 - alpha2 + beta * (xbar2 - xbar1)"})
            other = "the variance of the different-lines model was used for the parallel one"
            graph.slip(other, s2_parallel="s2")
            graph.slip(other, s2_parallel="s2", t_crit_parallel="t_crit")

    def _single(self, tested: bool) -> None:
        graph, total, w = self.graph, self._total, self._w
        weight = "N" if w == "n" else total("w#")
        for v in "xy":
            graph.define(f"{v}bar", rf"\bar{{{v}}}", f"{total(f'{w}# * {v}bar#')} / {weight}")
        for a, b in ("x", "x"), ("x", "y"), ("y", "y"):
            product = f"({a}bar# - {a}bar)" + (" ** 2" if a == b else f" * ({b}bar# - {b}bar)")
            graph.define(f"S{a}{b}_between", f"B_{{{a}{b}}}", total(f"{w}# * {product}"))
            graph.define(f"S{a}{b}", f"S_{{{a}{b}}}", f"{total(f'S{a}{b}#')} + S{a}{b}_between")
        graph.define("beta_single", r"\hat{\beta}_{S}", "Sxy / Sxx")
        graph.define("RSS_single", r"\mathrm{RSS}_{S}", "Syy - Sxy ** 2 / Sxx")
        graph.routes.append({"RSS_single": "Syy - beta_single * Sxy"})
        graph.slip(
            "the sums were taken within groups; the single line needs them about the overall means",
            Sxx=total("Sxx#"),
            Sxy=total("Sxy#"),
        )
        if not tested:
            return
        by_largest = self._line.options.error == "largest" and "s2" in graph.quantities
        own, other = ("s2", "s2_parallel") if by_largest else ("s2_parallel", "s2")
        self._f_test("F_intercepts", "RSS_single - RSS_parallel", own, own.replace("s2", "df"))
        if other in graph.quantities:
            graph.slip(
                f"F was divided by {other}; this analysis divides by {own}",
                F_intercepts=f"(RSS_single - RSS_parallel) / {self._k - 1} / {other}",
            )
        if self._k == 2 and not by_largest:
            graph.routes.append({"F_intercepts": "(gap / gap_se) ** 2"})

    def _f_test(self, name: str, gain: str, variance: str, df: str) -> None:
        self.graph.define(name, "F", f"({gain}) / {self._k - 1} / {variance}")
        define_f(self.graph, f"{name}_crit", self._k - 1, df, self._alpha)
        if self._k > 2:
            self.graph.slip(
                "the extra sum of squares was not divided by its df",
                **{name: f"({gain}) / {variance}"},
            )
