"""The working in matrix form, which serves any linear model."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal, localcontext

import numpy as np

from regformula import limits
from regformula.analyses.analysis import Analysis
from regformula.analyses.anova import anova_table
from regformula.analyses.tables import LACK_OF_FIT
from regformula.arrays import Array
from regformula.inference.linear_fit import FTest
from regformula.report.blocks import Block
from regformula.working import formulas
from regformula.working.base import TERMS_WORKED, Working, row_letter
from regformula.working.formulas import Parts, combination
from regformula.working.general_steps import general_steps
from regformula.working.graph import PRECISE, Graph

_TESTS_WORKED = 12


def hand_formulas_fail(analysis: Analysis) -> str:
    """Say why a textbook's hand formulas are ruled out, if they are."""
    if (cov := analysis.options.cov) is not None:
        return f"The hand formulas assume one variance, so they do not apply with cov={cov!r}."
    if analysis.options.error == "pure":
        return "The hand formulas use the residual error, so they do not apply with pure error."
    if max(map(len, analysis.problem.summary.levels.values()), default=0) > limits.WORKED_GROUPS:
        return f"The hand formulas are worked for at most {limits.WORKED_GROUPS} groups."
    return ""


class MatrixWorking(Working):
    """From X'X and X'Y to every test. The parameters are beta0, beta1, …, unless named."""

    def __init__(
        self,
        analysis: Analysis,
        limitation: str = "",
        names: Sequence[str] = (),
        tests: Mapping[str, FTest] | None = None,
    ) -> None:
        super().__init__(analysis)
        self.graph.limitation = limitation
        labels = analysis.parameter_names[: limits.WORKED_PARAMETERS]
        self.first = int(not names and labels[:1] not in (["Intercept"], ["beta0"]))
        numbers = range(self.first, self.first + len(labels))
        self.parameters = names[: len(labels)] or [f"beta{j}" for j in numbers]
        self.in_full = 0 < len(labels) <= TERMS_WORKED and not analysis.fit.reduced.redundant
        self.test_labels: dict[str, str] = {}
        self._estimates()
        self._error()
        self._parameter_tests(labels, [None] * len(labels) if names else numbers)
        self._anova()
        for i, (label, test) in enumerate((self._terms() if tests is None else tests).items(), 1):
            self._f_test(
                f"_term{i}" if tests is None else f"_{label.replace(' ', '_')}", label, test
            )
        if self.options.error != "pure":
            formulas.add_df_slips(self.graph, "df", "n", analysis.fit.rank)
        self.name_parameters(self.parameters)

    def steps(self) -> Iterator[Block]:
        """Work through the model."""
        return general_steps(self, self.test_labels)

    def combine(self, graph: Graph, weights: Array) -> tuple[str, str] | None:
        """Go by way of the row b'(X'X)⁻¹, whose entries are bC0, bC1 and so on."""
        if not self.in_full or not self._is_well_conditioned:
            return None
        places = range(len(weights))
        row = [f"{row_letter(graph)}C{self.first + j}" for j in places]
        for j in np.flatnonzero(weights).tolist():
            graph.define(row[j], combination(weights, [self.entry(i, j) for i in places]))
        return combination(weights, self.parameters), combination(weights, row)

    @property
    def _is_well_conditioned(self) -> bool:
        """Whether sums over the entries of (X'X)⁻¹ keep enough digits."""
        equations = self.equations
        return bool((np.diag(equations.inverse) * np.diag(equations.products)[:-1]).max() < 1e7)

    def _estimates(self) -> None:
        graph, analysis, fit = self.graph, self.analysis, self.analysis.fit
        graph.give("n", fit.n, whole=True)
        baseline = Analysis(analysis.problem.covering(analysis.model), analysis.model.baseline)
        total, total_formula = Decimal(baseline.fit.rss), "YtY"
        with localcontext(PRECISE):
            if baseline.fit.rank:
                mean, plain = baseline.parameters, baseline.fit.using(baseline.fit.error)
                weight = self.give_weight("w", 1 / plain.covariance(mean)[0, 0], "n")
                graph.give("ybar", plain.estimate(mean)[0])
                total += graph.exact(weight) * graph.exact("ybar") ** 2
                total_formula = f"YtY - {weight} * ybar ** 2"
        graph.give("YtY", total)
        worked = self.add_entries(graph) if self.in_full else {}
        estimates = fit.estimate(analysis.parameters[: len(self.parameters)])
        for name, estimate in zip(self.parameters, estimates, strict=True):
            graph.give(name, estimate, worked.get(name))
        graph.give("RSS", fit.rss, worked.get("RSS"))
        graph.slip(formulas.EXPLAINED_FOR_RESIDUAL, RSS=f"{baseline.fit.rss!r} - RSS")
        graph.give("SST", baseline.fit.rss, total_formula)
        graph.slip("Y'Y was not corrected for the mean", SST="YtY")
        graph.give("df_model", fit.rank - baseline.fit.rank, whole=True)
        graph.define("df_total", "n - 1" if baseline.fit.rank else "n", whole=True)

    def _error(self) -> None:
        graph, error, pure = self.graph, self.analysis.fit.error, self.options.error == "pure"
        if pure:
            graph.give("SS_pure", error.sum_sq)
            graph.give("df", error.df, whole=True)
        else:
            graph.define("df", f"n - {self.analysis.fit.rank}", whole=True)
        formulas.add_error(graph, self.options.level, total="SS_pure" * pure)

    def _parameter_tests(self, labels: Sequence[str], numbers: Sequence[int | None]) -> None:
        graph, fit, own = self.graph, self.analysis.fit, self.analysis.parameters[: len(labels)]
        expressed = fit.regression.express(own)
        factors = np.where(fit.estimable(own), fit.inner(expressed, expressed), np.nan)
        for j, name in enumerate(self.parameters):
            parts, factor = Parts.of(name, numbers[j]), self.entry(j, j)
            if fit.robust is not None:
                graph.give(parts.se, fit.sigma * np.sqrt(max(factors[j], 0)))
            elif not self.in_full:
                graph.give(factor, factors[j])
            self.test(name, factor if fit.robust is None else None, parts, labels[j])

    def _anova(self) -> None:
        overall = self.analysis.overall_test() if self.options.cov else None
        wald = (overall.statistic if overall else np.nan) if self.options.cov else None
        formulas.add_anova(self.graph, self.options.alpha, wald=wald)

    def _terms(self) -> dict[str, FTest]:
        """Test a few terms given the others, where t tests would not do, and any lack of fit."""
        analysis, tests = self.analysis, {}
        formula = analysis.model.formula
        has_wide_terms = any(factor.categorical or factor.is_basis for factor in formula.factors)
        if has_wide_terms and 1 < sum(map(bool, formula.terms)) <= _TESTS_WORKED:
            for term, row in anova_table(analysis, 2)[:-1].query("df > 0").iterrows():
                tests[str(term)] = FTest(
                    int(row.df), analysis.fit.error.df, row.sum_sq, row.statistic
                )
        if lack := analysis.problem.lack_of_fit(analysis.model):
            tests[LACK_OF_FIT] = lack
        return tests

    def _f_test(self, name: str, label: str, test: FTest) -> None:
        graph, alpha = self.graph, self.options.alpha
        graph.give(f"df{name}", test.df, whole=True)
        if self.options.cov or test.df_resid != self.analysis.fit.error.df:
            graph.give(f"F{name}", test.statistic)
            formulas.add_f_tail(graph, name, f"df{name}", str(test.df_resid), alpha)
        else:
            graph.give(f"SS{name}", test.sum_sq)
            formulas.add_extra_sum_test(graph, name, f"SS{name}", f"df{name}", alpha)
        own = (part for part in ("SS", "df", "F", "p") if f"{part}{name}" in graph)
        graph.aliases |= {f"{part}_{label}": f"{part}{name}" for part in own}
        self.test_labels[name] = label
