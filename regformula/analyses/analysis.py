"""The general family: any linear model, tested against itself less one term.

The other families, lines and factors, override what differs: the members and their tests, the
choice among them, and the parameters.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from regformula.analyses.coefficients import recode
from regformula.analyses.elimination import eliminate
from regformula.analyses.grid import Settings
from regformula.analyses.notes import coded_group_notes, problem_notes
from regformula.analyses.tables import NamedTest, lack_of_fit, models_table, table
from regformula.analyses.term_tests import (
    droppable,
    own_columns,
    refitted_test,
    tests_of_rows,
    tests_of_terms,
)
from regformula.arrays import Array
from regformula.engine.sample import MeasureSpread
from regformula.errors import counted, listed
from regformula.formula.model import Model, recognise
from regformula.formula.terms import Expression, Term, term_name
from regformula.inference.functions import Deferred, LinearFunctions
from regformula.inference.linear_fit import Estimates, FTest
from regformula.inference.regression import ErrorTerm
from regformula.prepare.options import Options
from regformula.prepare.problem import Problem

_FEW_MODELS = 12


class Analysis:
    """One model of a problem."""

    def __init__(self, problem: Problem, model: Model) -> None:
        self.problem = problem
        self.model = model
        self.options = problem.options
        self.fit = problem.fit(model)

    def t_test(self, functions: LinearFunctions | Deferred) -> Estimates:
        """Estimate and test linear functions at the chosen level."""
        return self.fit.t_test(functions, self.options.level)

    # Parameters

    @property
    def parameters(self) -> LinearFunctions:
        """The parameters that a contrast's vector refers to."""
        return self._own_coefficients[1]

    @property
    def parameter_names(self) -> list[str]:
        """The names of the parameters."""
        return self._own_coefficients[0]

    @property
    def coefficient_map(self) -> tuple[list[str], Array]:
        """The formula's own coefficients: their names, and each as a vector over the parameters."""
        return self._own_coefficients[0], np.eye(len(self.parameters))

    @cached_property
    def _own_coefficients(self) -> tuple[list[str], LinearFunctions]:
        design = self.fit.design
        shared = LinearFunctions.of_shared(design, np.eye(design.width))
        if not design.local:
            return design.names, shared
        size = design.size
        at_zero = np.broadcast_to(-design.shift, (size, design.width))
        heights = LinearFunctions(
            np.arange(size)[:, None], np.ones((size, 1, 1)), at_zero, np.zeros(size)
        )
        if design.group is None and () in self.model.formula.terms:
            return ["Intercept", *design.names], LinearFunctions.stack([heights, shared])
        names, weights = recode(self.model, design, slopes=0)
        return names, LinearFunctions.stack([heights, shared]).mixed(weights)

    def contrasts(self, weights: Array, constants: Array | None = None) -> Estimates:
        """Estimate and test vectors over the parameters, each plus a constant."""
        added = np.zeros(len(weights)) if constants is None else constants
        mixed = self.parameters.mixed
        return self.t_test(Deferred(len(weights), lambda i: mixed(weights[i]).plus(added[i])))

    def parameter_table(self, most: int | None = None) -> pd.DataFrame:
        """Tabulate the parameters, or the first few."""
        return table(self.t_test(self.parameters[:most]), self.parameter_names[:most])

    def coefficient_table(self) -> pd.DataFrame:
        """Tabulate the formula's own coefficients."""
        names, weights = self.coefficient_map
        return table(self.contrasts(weights), names)

    def coefficient_covariance(self) -> pd.DataFrame:
        """Give the covariance of the coefficients, which is NaN for those not estimable."""
        self.fit.require_few_parameters("vcov")
        names, weights = self.coefficient_map
        functions = self.parameters.mixed(weights)
        known = np.where(self.fit.estimable(functions), self.fit.sigma, np.nan)
        return pd.DataFrame(self.fit.covariance(functions) * np.outer(known, known), names, names)

    def caveat(self, weights: Array) -> str:  # noqa: ARG002
        """Say how a contrast might be misread, if it might."""
        return ""

    # The family

    @cached_property
    def models(self) -> dict[str, Model]:
        """The family of models by label, from the smallest up."""
        smaller = [self.model.without(term) for term, test in self._term_tests.items() if test]
        members = [*[self.model.baseline] * ("overall" in self.tests), *smaller, self.model]
        return {model_label(model.formula.terms): model for model in members}

    def models_table(self) -> pd.DataFrame:
        """Tabulate the family. Of many members, each one's RSS follows from its term's test."""
        known = {}
        if len(self.models) > _FEW_MODELS:
            sum_sq, df = self.fit.residual_error
            tests = Analysis(replace(self.problem, options=Options()), self.model).tests.values()
            known = {t.reduced: ErrorTerm(sum_sq + t.test.sum_sq, df + t.test.df) for t in tests}
        return models_table(self.problem, self.models, known)

    @cached_property
    def tests(self) -> dict[str, NamedTest]:
        """The overall test, and the test of each term that can be dropped, given the rest."""
        terms = self.model.formula.terms
        names, full = [term_name(term) if term else "" for term in terms], model_label(terms)
        tests = {}
        if (overall := self.overall_test()) is not None:
            tests["overall"] = NamedTest(
                model_label(self.model.baseline.formula.terms), full, overall
            )
        for term, test in self._term_tests.items():
            if test is not None:
                name = term_name(term)
                reduced = _label([other for other in names if other != name])
                tests[f"{name} (term)" if name in tests else name] = NamedTest(reduced, full, test)
        return tests | lack_of_fit(self.problem, full, self.model)

    @cached_property
    def _term_tests(self) -> dict[Term, FTest | None]:
        return tests_of_terms(self.problem, self.model, droppable(self.model.formula))

    def overall_test(self) -> FTest | None:
        """Test all the terms at once."""
        design, model = self.fit.design, self.model
        plain = design.local and design.group is None and not self.fit.reduced.redundant
        if plain and own_columns(self.problem, model, self.fit):
            return tests_of_rows(self.fit, {(): (np.eye(design.width), 0)})[()]
        return refitted_test(self.problem, model.baseline, model, model)

    @cached_property
    def eliminated(self) -> tuple[list[tuple[Term, float]], Model]:
        """The terms that backward elimination drops, each with its p, and the model left."""
        return eliminate(self.problem, self.model)

    @property
    def chosen(self) -> Model:
        """The model that the tests lead to."""
        return self.eliminated[1]

    @property
    def standard_model(self) -> Model:
        """The model in the spelling whose terms are tested given each other."""
        return self.model

    def submodel(self, terms: Sequence[Term]) -> Model:
        """Give the model of some of the terms."""
        return self.model.keeping(terms)

    def rejects(self, test: str) -> bool:
        """Whether a test was made, and is significant."""
        return test in self.tests and self.tests[test].test.p_value <= self.options.alpha

    # What means and slopes need to know

    @property
    def settings(self) -> Settings:
        """The variables that stand somewhere else than the grid would put them."""
        return {}

    def outside(self, variable: Expression, values: Array | float, rows: Settings) -> Array:  # noqa: ARG002
        """Say whether values of a variable lie outside the data of some rows of the grid."""
        if self.problem.sample is None:
            return np.zeros(np.shape(values), dtype=bool)
        spread = self.problem.sample.run(MeasureSpread(variable))
        return is_outside(values, spread.low[0], spread.high[0])

    def require_differences(self, factors: Sequence[Expression], slope: Expression | None) -> None:
        """Refuse to compare the means, or slopes, of levels that the family gives the same."""

    # Words

    def notes(self) -> list[str]:
        """Say what was done to the data, and what was left out of the analysis."""
        coded = coded_group_notes(self.problem, [self.model])
        notes = [*problem_notes(self.problem, self._described(), coded), *self._family_notes()]
        if redundant := len(self.fit.reduced.redundant):
            notes.append(
                "Nested factors, empty cells or a spline basis make "
                f"{counted(redundant, 'column')} redundant. The degrees of freedom allow for that; "
                "what cannot be estimated is NaN."
            )
        return notes

    def _described(self) -> Sequence[Model]:
        return [self.model]

    def _family_notes(self) -> Iterator[str]:
        formula = self.model.formula
        if untested := [term_name(term) for term, test in self._term_tests.items() if not test]:
            yield (
                f"There is no test of {listed(untested)}: another factor is nested in it, or a "
                "column is centred within it."
            )
        if any(recognise(formula, group).group for group in formula.categoricals[:20]):
            yield "More than one factor could be the group. To compare lines, name one with group=."

    def cautions(self) -> list[str]:
        """Give the doubts that are particular to this family."""
        return []


def is_outside(values: Array | float, low: Array | float, high: Array | float) -> Array:
    """Say whether values lie beyond a range by more than rounding error."""
    margin = 1e-9 * (np.max(high) - np.min(low))
    return np.asarray((values < low - margin) | (values > high + margin))


def model_label(terms: Sequence[Term]) -> str:
    """Name a model by its terms."""
    return _label([term_name(term) if term else "" for term in terms])


def _label(names: Sequence[str]) -> str:
    written = [name for name in names if name]
    if len(written) < len(names):
        return " + ".join(written) or "mean only"
    return " + ".join(["0", *written]) if written else "zero"
