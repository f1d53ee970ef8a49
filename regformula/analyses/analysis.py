"""Any linear model: its parameters, the test of each term, and backward elimination."""

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

import numpy as np
import pandas as pd

from regformula.analyses.study import Study
from regformula.analyses.tables import NamedTest, table, with_lack_of_fit
from regformula.arrays import Array, slices
from regformula.engine.combinations import Combinations
from regformula.formula.model import (
    GENERAL,
    MULTI_FACTOR,
    TWO_FACTOR,
    Model,
    recognise,
    without_terms,
)
from regformula.formula.terms import Formula, Name, Term, columns_of, term_name
from regformula.inference.contrasts import BLOCK, Estimates, Estimator, joined
from regformula.inference.nested import term_outside


class Analysis:
    """One model in a study."""

    def __init__(self, study: Study, model: Model) -> None:
        self.study = study
        self.model = model
        self.options = study.options
        self.fit = study.fit(model)

    @property
    def estimator(self) -> Estimator:
        """The fit with the error that its intervals use."""
        return self.study.estimator(self.model)

    def t_tests(self, rows: Combinations, constants: Array | None = None) -> Estimates:
        """Estimate and test combinations at the chosen level."""
        return self.estimator.t_tests(rows, self.options.level, constants)

    @cached_property
    def parameters(self) -> Combinations:
        """The parameters that a contrast's vector refers to."""
        design = self.fit.design
        if not design.local:
            return design.shared_parameters()
        intercept = Combinations(np.zeros((1, 1), np.intp), np.ones((1, 1, 1)), -design.shift[None])
        return Combinations.stack([intercept, design.shared_parameters()])

    @cached_property
    def parameter_names(self) -> list[str]:
        """The names of the parameters."""
        if self.model.kind in (TWO_FACTOR, MULTI_FACTOR):
            return [f"beta{i}" for i in range(len(self.parameters))]
        return self.coefficient_map[0]

    @cached_property
    def coefficient_map(self) -> tuple[list[str], Array]:
        """The formula's own coefficients: their names, and each as a vector over the parameters."""
        design = self.fit.design
        names = ["Intercept"] * len(design.local) + design.names
        return names, np.eye(len(names))

    def contrasts(self, weights: Array, constants: Array | None = None) -> Estimates:
        """Estimate and test vectors over the parameters."""
        return joined(
            self.t_tests(
                self.parameters.mixed(weights[block]),
                None if constants is None else constants[block],
            )
            for block in slices(len(weights), BLOCK)
        )

    def parameter_table(self) -> pd.DataFrame:
        """Tabulate the parameters."""
        return table(self.t_tests(self.parameters), self.parameter_names)

    def coefficient_table(self) -> pd.DataFrame:
        """Tabulate the formula's own coefficients."""
        names, weights = self.coefficient_map
        return table(self.contrasts(weights), names)

    def caveat(self, weights: Array) -> str:  # noqa: ARG002
        """Say how a contrast might be misread, if it might."""
        return ""

    @cached_property
    def models(self) -> dict[str, Model]:
        """The family of models by label, from the smallest up."""
        if self.model.kind == TWO_FACTOR:
            return self._four_models()
        smaller = (reduced for reduced, _ in self._pairs.values())
        return {_label(model): model for model in (*smaller, self.model)}

    @cached_property
    def tests(self) -> dict[str, NamedTest]:
        """The overall test, and the test of each term that can be dropped, given the rest."""
        tests = {
            name: NamedTest(
                _label(reduced), _label(full), self.study.test(reduced, full, self.model)
            )
            for name, (reduced, full) in self._pairs.items()
        }
        return with_lack_of_fit(self.study, tests, _label(self.model), self.model)

    @cached_property
    def eliminated(self) -> tuple[list[tuple[Term, float]], Model]:
        """The terms that backward elimination drops, each with its p, and the model left."""
        dropped: list[tuple[Term, float]] = []
        current: Analysis = self
        while (weakest := current._weakest_term(self.model)) is not None:
            term, smaller = weakest
            test = current.study.test(smaller, current.model, self.model)
            if test.rejects(self.options.alpha):
                break
            dropped.append((term, test.p_value))
            current = Analysis(current.study, smaller)
        return dropped, recognise(current.model.formula) if dropped else self.model

    @property
    def chosen(self) -> Model:
        """The model that the tests lead to."""
        return self.eliminated[1]

    def droppable(self) -> Iterator[Term]:
        """List the terms that no interaction contains."""
        terms = [
            (term, frozenset(f.expression for f in term))
            for term in self.model.formula.terms
            if term
        ]
        crossed = [factors for _, factors in terms if len(factors) > 1]
        return (term for term, factors in terms if not any(factors < other for other in crossed))

    def _without(self, term: Term) -> Model:
        return Model(without_terms(self.model.formula, term), GENERAL)

    def _testable(self, reduced: Model) -> bool:
        study = self.study
        if study.withheld(reduced, self.model) or study.fit(reduced).rank >= self.fit.rank:
            return False
        # Without its group x_c is centred afresh, which can take the model outside this one.
        recentred = not set(reduced.formula.factors) <= set(self.model.formula.factors)
        return not recentred or term_outside(study.fit(reduced).design, self.fit) is None

    def untested(self) -> list[str]:
        """Name the terms that could be dropped, but whose test cannot be made."""
        return [
            term_name(term) for term in self.droppable() if not self._testable(self._without(term))
        ]

    @cached_property
    def _pairs(self) -> dict[str, tuple[Model, Model]]:
        baseline = self.study.baseline(self.model)
        reduced = [
            ("overall", baseline),
            *((term_name(t), self._without(t)) for t in self.droppable()),
        ]
        pairs: dict[str, tuple[Model, Model]] = {}
        for name, model in reduced:
            if self._testable(model):
                pairs[f"{name} (term)" if name in pairs else name] = (model, self.model)
        if self.model.kind == TWO_FACTOR:
            for label, model in list(self._four_models().items())[1:3]:
                pairs[f"{label} alone"] = (baseline, model)
        return pairs

    def _four_models(self) -> dict[str, Model]:
        first, second = self.droppable()
        models = [
            self.study.baseline(self.model),
            self._without(second),
            self._without(first),
            self.model,
        ]
        return {_label(model): model for model in models}

    def _weakest_term(self, largest: Model) -> tuple[Term, Model] | None:
        underlying = self._underlying_terms()
        terms = self._shortlist([term for term in self.droppable() if term not in underlying])
        candidates = [(term, self._without(term)) for term in terms]
        candidates = [
            pair for pair in candidates if pair[1].formula.terms and self._testable(pair[1])
        ]

        def weakness(candidate: tuple[Term, Model]) -> float:
            test = self.study.test(candidate[1], self.model, largest)
            return float(test.sum_sq == 0) if np.isnan(test.p_value) else test.p_value

        return max(candidates, key=weakness, default=None)

    def _underlying_terms(self) -> set[Term]:
        """Find each x beside a function of x. Dropping it would make the origin matter."""
        numeric = [factor for factor in self.model.formula.factors if not factor.categorical]
        inside = columns_of(*(f.expression for f in numeric if not isinstance(f.expression, Name)))
        columns = set(map(Name, inside))
        return {(factor,) for factor in numeric if factor.expression in columns}

    def _shortlist(self, terms: list[Term]) -> list[Term]:
        """Keep only the weakest of the lone numeric columns. Each one's F is a squared t."""
        design = self.fit.design
        if self.fit.redundant or self.fit.exact or self.study.lost or len(terms) < 2:
            return terms
        starts = accumulate((subterm.width for subterm in design.subterms), initial=0)
        columns = {
            subterm.term: start
            for subterm, start in zip(design.subterms, starts, strict=False)
            if subterm.width == 1 and not any(factor.categorical for factor in subterm.term)
        }
        ranked = [term for term in terms if term in columns]
        if len(ranked) < 2:
            return terms
        rows = design.shared_parameters()[np.array([columns[term] for term in ranked])]
        sizes = np.nan_to_num(np.abs(self.t_tests(rows)["statistic"]), nan=np.inf)
        return [ranked[sizes.argmin()], *(term for term in terms if term not in columns)]


def _label(model: Model) -> str:
    """Name a model by its terms."""
    if model.formula.terms in (((),), ()):
        return "mean only" if model.formula.terms else "zero"
    formula = model.formula
    return Formula.of(formula.response, formula.terms).text.removeprefix(
        f"{formula.response.name} ~ "
    )
