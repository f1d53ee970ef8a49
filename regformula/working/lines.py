"""The hand formulas for different, parallel and single lines."""

from collections.abc import Iterator, Sequence
from decimal import Decimal, localcontext

import numpy as np

from regformula.analyses.lines import LineAnalysis
from regformula.analyses.matrices import NormalEquations
from regformula.arrays import Array
from regformula.formula.model import DIFFERENT, PARALLEL, SINGLE
from regformula.inference.functions import LinearFunctions
from regformula.report.blocks import Block
from regformula.working import formulas, line_slips
from regformula.working.base import Working, orthogonal
from regformula.working.formulas import Parts, over_groups
from regformula.working.general import MatrixWorking, hand_formulas_fail
from regformula.working.graph import PRECISE, Graph, unless_noise
from regformula.working.lines_steps import SUMS, line_steps

_SUFFIXES = {DIFFERENT: "", PARALLEL: "_parallel", SINGLE: "_single"}


def lines_working(line: LineAnalysis) -> Working:
    """Build the working for a line model and its family."""
    further = "The hand formulas are for plain lines, and this model has further terms."
    reason = hand_formulas_fail(line) or further * bool(line.model.nuisance)
    if not reason:
        return LinesWorking(line)
    k = len(line.sums.levels)
    own = {DIFFERENT: 2 * k, PARALLEL: k + 1, SINGLE: 2}[line.model.kind]
    names = line.parameter_names[:own]
    names += [f"gamma{j + 1}" for j in range(len(line.parameter_names) - own)]
    tests = {name: named.test for name, named in line.tests.items()} if line.model.group else None
    working = MatrixWorking(line, reason, names, tests)
    graph = working.graph
    for kind in (PARALLEL, SINGLE) if line.model.group else ():
        if kind in line.models:
            graph.give(f"RSS{_SUFFIXES[kind]}", line.problem.plain_fit(line.models[kind]).rss)
    if line.model.kind == SINGLE:
        at_zero = np.append([1, -line.centres[0]], np.zeros(len(names) - 2))
        working.add_estimate(graph, "intercept", "intercept_se", at_zero)
        working.test("intercept", None)
    return working


class LinesWorking(Working):
    """Everything follows from each group's n, means and centred sums."""

    analysis: LineAnalysis

    def __init__(self, line: LineAnalysis) -> None:
        super().__init__(line)
        self._k = len(line.sums.levels)
        self._numbers = [""] if line.model.group is None else [str(i + 1) for i in range(self._k)]
        with localcontext(PRECISE):
            self._sums()
        if line.model.group is None:
            self._one_line()
        else:
            self._family()
        line_slips.record(self.graph, self._numbers, self._w)

    def steps(self) -> Iterator[Block]:
        """Work from the sums to the choice of model."""
        return line_steps(self.analysis, self)

    def combine(self, graph: Graph, weights: Array) -> tuple[str, str]:  # noqa: ARG002
        """Use the diagonal X'X."""
        return orthogonal(weights, self.parameters, self._diagonal)

    def fitted(self, graph: Graph, row: Array) -> tuple[str, str]:
        """Write the height of one line at x0, as a textbook does."""
        kind, names = self.analysis.model.kind, self.parameters
        a = next(j for j in np.flatnonzero(row).tolist() if names[j].startswith("alpha"))
        b = a + 1 if kind == DIFFERENT else len(names) - 1
        xbar = "xbar" if kind == SINGLE else names[a].replace("alpha", "xbar")
        graph.give("x0", float(f"{row[b] + graph[xbar]:.15g}"))
        if (intercept := names[a].replace("alpha", "intercept")) in graph and kind != PARALLEL:
            graph.route(yhat=f"{intercept} + {names[b]} * x0")
        for_height = f"1 / {self._diagonal[a]}"
        graph.slip("the (x0 - xbar)² term was left out of the variance", yhat_factor=for_height)
        graph.slip("x0 was not measured from the mean of x", yhat=f"{names[a]} + {names[b]} * x0")
        return (
            f"{names[a]} + {names[b]} * (x0 - {xbar})",
            f"{for_height} + (x0 - {xbar}) ** 2 / {self._diagonal[b]}",
        )

    @property
    def usual_form(self) -> tuple[NormalEquations, Sequence[str]]:
        """A single line is usually solved with X = [1, x]."""
        line = self.analysis
        if line.model.kind != SINGLE:
            return super().usual_form
        at_zero = LinearFunctions.stack([line.heights(0.0)[:1], line.slopes()[:1]])
        names = [f"intercept{self.suffix}", f"beta{self.suffix}"]
        return NormalEquations(line, names, at_zero), names

    def _total(self, term: str) -> str:
        return over_groups(term, self._numbers)

    def _sums(self) -> None:
        graph, line, sums = self.graph, self.analysis, self.analysis.sums
        different = line.model.group and line.model.as_kind(DIFFERENT)
        problem = line.problem
        exact = line.fit.exact or (
            different and not problem.obstacle(different) and problem.plain_fit(different).exact
        )
        for g, i in enumerate(self._numbers):
            root, along = Decimal(sums.root_sxx[g]), Decimal(sums.along_x[g])
            graph.give(f"n{i}", int(sums.n[g]), whole=True)
            self._w = self.give_weight(f"w{i}", sums.weight[g], f"n{i}")[0]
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
                graph.give(f"{v}bar{i}", unless_noise(Decimal(origin) + Decimal(mean), square))
            for pair, value in centred.items():
                graph.give(f"S{pair}{i}", value)
            means = {f"S{pair}{i}": (f"{pair[0]}bar{i}", f"{pair[1]}bar{i}") for pair in centred}
            formulas.add_shortcuts(graph, f"{self._w}{i}", means)
            graph.define(f"alpha{i}", f"ybar{i}")
        formulas.add_mirror(graph, self._numbers, SUMS)

    def _own_lines(self) -> None:
        graph = self.graph
        for i in self._numbers:
            graph.define(f"beta{i}", f"Sxy{i} / Sxx{i}")
            graph.define(f"intercept{i}", f"ybar{i} - beta{i} * xbar{i}")
            graph.define(f"RSS{i}", f"Syy{i} - Sxy{i} ** 2 / Sxx{i}")
        first = f"beta{self._numbers[0]}"
        for needs, explained in (([], "beta# * Sxy#"), ([first], "beta# ** 2 * Sxx#")):
            each = {f"RSS{i}": f"Syy# - {explained}".replace("#", i) for i in self._numbers}
            graph.route(*needs, **each)

    def _error(self, suffix: str, rows: str, parameters: int) -> None:
        self.graph.define(f"df{suffix}", f"{rows} - {parameters}", whole=True)
        formulas.add_error(self.graph, self.options.level, suffix)

    def _unless_exact(self, kind: str) -> None:
        """Make zero of a model's RSS where it is only the rounding error of the groups' sums."""
        line, name = self.analysis, f"RSS{_SUFFIXES[kind]}"
        if line.problem.plain_fit(line.models[kind]).exact:
            self.graph.give(name, 0, self.graph.quantities[name].formula)

    def _own_model(self, rows: str, diagonal: dict[str, str]) -> None:
        """Add the fitted model's tests and ANOVA table, given each parameter's entry of X'X."""
        graph, own = self.graph, self.suffix
        self.parameters, self._diagonal = list(diagonal), list(diagonal.values())
        for name, entry in diagonal.items():
            self.test(name, f"1 / {entry}")
        if self.analysis.model.kind == SINGLE:
            self.test(f"intercept{own}", f"1 / {self._diagonal[0]} + xbar ** 2 / Sxx")
            graph.aliases |= {"own slope": f"beta{own}", "own intercept": f"intercept{own}"}
        graph.define("SST", "Syy")
        graph.slip(formulas.EXPLAINED_FOR_RESIDUAL, **{f"RSS{own}": f"SST - RSS{own}"})
        graph.give("df_model", len(diagonal) - 1, whole=True)
        graph.define("df_total", f"{rows} - 1", whole=True)
        formulas.add_anova(graph, self.options.alpha, own)

    def _one_line(self) -> None:
        graph = self.graph
        graph.define("r", "Sxy / sqrt(Sxx * Syy)")
        self._own_lines()
        self._error("", "n", 2)
        self._own_model("n", {"alpha": self._w, "beta": "Sxx"})
        graph.route(SSR="beta * Sxy")
        graph.route(SSR="Sxy ** 2 / Sxx")
        graph.route("r", R2="r ** 2")
        graph.route("r", beta="r * sqrt(Syy / Sxx)")
        graph.route("r", RSS="Syy * (1 - r ** 2)")
        graph.route(F="beta_t ** 2")
        graph.aliases["t"] = "beta_t"
        formulas.add_df_slips(graph, "df", "n", 2)

    def _family(self) -> None:
        graph, kinds, kind, w = self.graph, self.analysis.models, self.analysis.model.kind, self._w
        self.suffix = _SUFFIXES[kind]
        graph.define("N", self._total("n#"), whole=True)
        if DIFFERENT in kinds:
            self._different()
        if PARALLEL in kinds:
            self._parallel(DIFFERENT in kinds)
        weight = "N" if w == "n" else self._total("w#")
        self._overall_sums(weight, "xy" if SINGLE in kinds else "y")
        if SINGLE in kinds:
            self._single(PARALLEL in kinds)
        diagonal = {"alpha_single": weight, "beta_single": "Sxx"}
        if kind == DIFFERENT:
            pairs = (("alpha", w), ("beta", "Sxx"))
            diagonal = {name + i: entry + i for i in self._numbers for name, entry in pairs}
        elif kind == PARALLEL:
            diagonal = {f"alpha{i}": w + i for i in self._numbers} | {"beta": self._total("Sxx#")}
        self._own_model("N", diagonal)
        if self._k == 2:
            self.swapped = {DIFFERENT: [2, 3, 0, 1], PARALLEL: [1, 0, 2], SINGLE: [0, 1]}[kind]
        for name, parameters in (
            ("df", 2 * self._k),
            ("df_parallel", self._k + 1),
            ("df_single", 2),
        ):
            if name in graph:
                formulas.add_df_slips(graph, name, "N", parameters)

    def _difference(self, name: str, formula: str, factor: str, suffix: str) -> None:
        self.graph.define(name, formula)
        self.graph.define(f"{name}_factor", factor)
        formulas.add_standard_error(self.graph, f"{name}_se", f"{name}_factor", suffix)
        formulas.add_test(self.graph, name, Parts.of(name), suffix)

    def _different(self) -> None:
        self._own_lines()
        self.graph.define("RSS", self._total("RSS#"))
        self._error("", "N", 2 * self._k)
        if self._k == 2:
            self._difference("slope_diff", "beta1 - beta2", "1 / Sxx1 + 1 / Sxx2", "")

    def _parallel(self, tested: bool) -> None:
        graph, k, total, w = self.graph, self._k, self._total, self._w
        graph.define("beta", f"{total('Sxy#')} / {total('Sxx#')}")
        graph.define("RSS_parallel", f"{total('Syy#')} - {total('Sxy#')} ** 2 / {total('Sxx#')}")
        graph.route(RSS_parallel=f"{total('Syy#')} - beta * {total('Sxy#')}")
        self._unless_exact(PARALLEL)
        self._error("_parallel", "N", k + 1)
        if tested:
            graph.route("df", df_parallel=f"df + {k - 1}")
            gain = "RSS_parallel - RSS"
            formulas.add_extra_sum_test(graph, "_slopes", gain, str(k - 1), self.options.alpha)
            if k == 2:
                graph.route(F_slopes="slope_diff_t ** 2")
        if k > 2 or self.analysis.problem.lost:
            return
        factor = f"1 / {w}1 + 1 / {w}2 + (xbar2 - xbar1) ** 2 / (Sxx1 + Sxx2)"
        self._difference("gap", "ybar1 - ybar2 + beta * (xbar2 - xbar1)", factor, "_parallel")
        graph.route(gap="alpha1 - alpha2 + beta * (xbar2 - xbar1)")
        graph.route(gap="(ybar1 - beta * xbar1) - (ybar2 - beta * xbar2)")

    def _overall_sums(self, weight: str, variables: str) -> None:
        graph, total, w = self.graph, self._total, self._w
        for v in variables:
            graph.define(f"{v}bar", f"{total(f'{w}# * {v}bar#')} / {weight}")
        for a, b in ("xx", "xy", "yy") if "x" in variables else ("yy",):
            product = f"({a}bar# - {a}bar)" + (" ** 2" if a == b else f" * ({b}bar# - {b}bar)")
            graph.define(f"S{a}{b}_between", total(f"{w}# * {product}"))
            graph.define(f"S{a}{b}", f"{total(f'S{a}{b}#')} + S{a}{b}_between")

    def _single(self, tested: bool) -> None:
        graph = self.graph
        graph.define("alpha_single", "ybar")
        graph.define("beta_single", "Sxy / Sxx")
        graph.define("intercept_single", "ybar - beta_single * xbar")
        graph.define("RSS_single", "Syy - Sxy ** 2 / Sxx")
        graph.route(RSS_single="Syy - beta_single * Sxy")
        self._unless_exact(SINGLE)
        self._error("_single", "N", 2)
        if not tested:
            return
        own = "" if self.options.error == "largest" and "s2" in graph else "_parallel"
        gain, df = "RSS_single - RSS_parallel", str(self._k - 1)
        formulas.add_extra_sum_test(graph, "_intercepts", gain, df, self.options.alpha, own)
        if self._k == 2 and own:
            graph.route(F_intercepts="gap_t ** 2")
