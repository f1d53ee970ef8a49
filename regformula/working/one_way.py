"""The textbook's formulas for one-way analysis of variance, and its model answer."""

from collections.abc import Iterator
from decimal import Decimal, localcontext

import numpy as np

from regformula.analyses.analysis import Analysis
from regformula.arrays import Array
from regformula.engine.summary import Rows, summarise
from regformula.engine.variables import Variables
from regformula.report.blocks import Block, Equations, Heading, Paragraph
from regformula.working import formulas, shared_steps
from regformula.working.base import TERMS_WORKED, Working, orthogonal
from regformula.working.formulas import Parts, over_groups
from regformula.working.general import MatrixWorking, hand_formulas_fail
from regformula.working.graph import PRECISE, Graph, unless_noise
from regformula.working.typeset import chain, derivation


def general_working(analysis: Analysis) -> Working:
    """Use the formulas of one-way ANOVA where they apply, and otherwise the matrix form."""
    formula, summary = analysis.model.formula, analysis.problem.summary
    if [factor.categorical for factor in formula.factors] != [True]:
        return MatrixWorking(analysis)
    levels = len(summary.levels[formula.factors[0].expression])
    if (reason := hand_formulas_fail(analysis)) or analysis.fit.rank != levels:
        return MatrixWorking(analysis, reason)
    return OneWayWorking(analysis)


class OneWayWorking(Working):
    """Everything follows from each group's n, mean and sum of squares."""

    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis)
        self._group = analysis.model.formula.factors[0]
        self._levels = analysis.problem.summary.levels[self._group.expression]
        self._numbers = [str(i + 1) for i in range(len(self._levels))]
        self._sums()
        self._anova()
        self._parameters()
        formulas.add_df_slips(self.graph, "df", "N", len(self._levels))
        formulas.add_mirror(self.graph, self._numbers, ("n", "w", "ybar", "Syy"))

    def _sums(self) -> None:
        graph, problem, summary = self.graph, self.analysis.problem, self.analysis.problem.summary
        if len(summary.levels) > 1 or summary.variables.common:
            summary = summarise(problem.rows("The working"), Variables.of(self.analysis.model))
        for i, cell in zip(self._numbers, np.argsort(summary.cells[0]), strict=True):
            local = summary.triangle.local[cell]
            weight, squares = local[0, 0] ** 2, summary.triangle.leftover[cell]
            squares = 0 if self.analysis.fit.exact else squares + (local[1:, -1] ** 2).sum()
            graph.give(f"n{i}", summary.counts[cell], whole=True)
            self._w = self.give_weight(f"w{i}", weight, f"n{i}")[0]
            with localcontext(PRECISE):
                mean = Decimal(summary.origin[-1]) + Decimal(local[0, -1] / local[0, 0])
                graph.give(f"ybar{i}", unless_noise(mean, Decimal(squares / weight)))
            graph.give(f"Syy{i}", squares)

    def _anova(self) -> None:
        graph, w, k = self.graph, self._w, len(self._levels)

        def total(term: str) -> str:
            return over_groups(term, self._numbers)

        graph.define("N", total("n#"), whole=True)
        graph.define("ybar", f"{total(f'{w}# * ybar#')} / {'N' if w == 'n' else total('w#')}")
        graph.slip("the means were averaged without their sizes", ybar=f"{total('ybar#')} / {k}")
        graph.define("SSR", total(f"{w}# * (ybar# - ybar) ** 2"))
        graph.slip("the squares were not weighted by the sizes", SSR=total("(ybar# - ybar) ** 2"))
        graph.define("RSS", total("Syy#"))
        graph.slip("the groups' variances were added", RSS=total("Syy# / (n# - 1)"))
        graph.slip(formulas.EXPLAINED_FOR_RESIDUAL, RSS="SSR")
        graph.define("SST", "SSR + RSS")
        graph.route("SSR", RSS=f"{graph.changed({})['SST']!r} - SSR")
        graph.define("df_model", f"{k} - 1", whole=True)
        graph.slip("the df between groups are one fewer than the groups", df_model=str(k))
        graph.define("df_total", "N - 1", whole=True)
        graph.define("df", f"N - {k}", whole=True)
        formulas.add_error(graph, self.options.level)
        formulas.add_anova(graph, self.options.alpha)

    def _parameters(self) -> None:
        labels, k = self.analysis.parameter_names, len(self._levels)
        constant = np.eye(len(self.analysis.problem.summary.origin), 1) * np.ones(k)
        cells = self.equations.of_rows(Rows(constant, {self._group.expression: np.arange(k)}))
        self._on_means = np.linalg.inv(cells)
        self.first = int(labels[0] != "Intercept")
        self.parameters = [f"beta{self.first + j}" for j in range(k)]
        for j, name in enumerate(self.parameters):
            parts = Parts.of(name, self.first + j)
            self.add_estimate(self.graph, name, parts.se, np.eye(1, k, j)[0])
            self.test(name, None, parts, labels[j])
        self.name_parameters(self.parameters)

    def combine(self, graph: Graph, weights: Array) -> tuple[str, str] | None:  # noqa: ARG002
        """Go by way of the groups' means, which are independent."""
        on_means = weights @ self._on_means
        on_means[np.abs(on_means) < 1e-12 * np.abs(on_means).max()] = 0
        if np.count_nonzero(on_means) > TERMS_WORKED:
            return None
        means, sizes = ([f"{name}{i}" for i in self._numbers] for name in ("ybar", self._w))
        return orthogonal(on_means, means, sizes)

    def steps(self) -> Iterator[Block]:
        """Work from the groups' sums to the F test and the parameters."""
        graph = self.graph
        yield Heading("The groups")
        yield Paragraph(
            "Each group has its own mean, and all have one variance. Everything follows from each "
            "group's size, its mean, and its sum of squares about that mean, which is n - 1 times "
            "its variance.",
            shared_steps.WEIGHTED * (self._w == "w"),
        )
        yield shared_steps.group_table(
            graph, self._group.title, self._levels, ["n", "w", "ybar", "Syy"]
        )
        yield derivation(graph, "N", "ybar")
        yield Heading("Between and within the groups")
        yield Paragraph(
            "SSR measures how far the means lie from the overall mean, and RSS the scatter within "
            "the groups."
        )
        yield derivation(graph, "SSR", "RSS", "df_model", "df", "s2", "s")
        yield Heading("The ANOVA table")
        yield Equations([chain(graph, "SST")])
        yield from shared_steps.anova(self, "the means differ", ("Between groups", "Within groups"))
        yield Heading("The parameters")
        yield from shared_steps.normal_equations(self.equations, "RSS")
        yield Paragraph(
            "Each is a combination of the means, and its variance is s² times a factor."
        )
        yield from shared_steps.parameters(self, with_estimates=True)
