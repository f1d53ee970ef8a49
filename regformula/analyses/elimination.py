"""Backward elimination: dropping the weakest term, while it is not significant."""

import numpy as np

from regformula.analyses.term_tests import droppable, test_terms
from regformula.formula.model import Model, recognise
from regformula.formula.terms import Formula, Name, Term, columns_of
from regformula.inference.linear_fit import FTest
from regformula.prepare.problem import Problem


def eliminate(problem: Problem, model: Model) -> tuple[list[tuple[Term, float]], Model]:
    """Give the terms that are dropped, each with its p, and the model that is left."""
    dropped: list[tuple[Term, float]] = []
    current = model
    while candidates := _candidates(current.formula):
        found = test_terms(problem, current, candidates, problem.judge(current, model))
        tests = {term: test for term, test in found.items() if test is not None}
        weakest = max(tests, key=lambda term: _weakness(tests[term]), default=None)
        if weakest is None or tests[weakest].rejects(problem.options.alpha):
            break
        dropped.append((weakest, tests[weakest].p_value))
        current = current.without(weakest)
    return dropped, recognise(current.formula) if dropped else model


def _candidates(formula: Formula) -> list[Term]:
    """List the terms that may go. Beside a function of x, x stays, or its origin would matter."""
    numeric = [factor for factor in formula.factors if not factor.categorical]
    functions = (f.expression for f in numeric if not isinstance(f.expression, Name))
    inside = set(map(Name, columns_of(*functions)))
    underlying = {(factor,) for factor in numeric if factor.expression in inside}
    return [
        term for term in droppable(formula) if term not in underlying and len(formula.terms) > 1
    ]


def _weakness(test: FTest) -> float:
    return float(test.sum_sq == 0) if np.isnan(test.p_value) else test.p_value
