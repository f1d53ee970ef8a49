"""Backward elimination: dropping the weakest term, while it is not significant."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from scipy import special

from regformula import limits
from regformula.analyses.term_tests import containing, own_columns, tests_of_terms
from regformula.arrays import Array
from regformula.errors import RegformulaError
from regformula.formula.model import Model, recognise
from regformula.formula.terms import Formula, Name, Term, columns_of
from regformula.inference.linear_fit import FTest, LinearFit
from regformula.prepare.problem import Problem
from regformula.threads import serial_blas

Dropped: TypeAlias = list[tuple[Term, float]]  # each term with its p

_FEW_TERMS = 12


def eliminate(problem: Problem, model: Model) -> tuple[Dropped, Model]:
    """Give the terms that are dropped, and the model that is left."""
    dropped: Dropped = []
    count = len(model.formula.terms) - (() in model.formula.terms)
    if count > _FEW_TERMS and not problem.options.cov:
        fit = problem.written_out(model)
        columns = {} if fit is None else own_columns(problem, model, fit)
        if fit is not None and len(columns) == count and not fit.reduced.redundant:
            dropped = _without_refitting(problem, model, fit, columns)
            count = 0
    if count > limits.ELIMINATED_TERMS:
        raise RegformulaError(
            f"chosen would have to refit this model of {count} terms at every step, which is "
            f"limited to {limits.ELIMINATED_TERMS} terms. Read anova(), or fit fewer terms."
        )
    current = model.without(*(term for term, _ in dropped)) if dropped else model
    while candidates := [term for term, first in _blockers(current.formula) if not first]:
        scratch = problem.scratch()
        found = tests_of_terms(scratch, current, candidates, problem.judge(current, model))
        tests = {term: test for term, test in found.items() if test is not None}
        weakest = max(tests, key=lambda term: _weakness(tests[term]), default=None)
        if weakest is None or tests[weakest].rejects(problem.options.alpha):
            break
        dropped.append((weakest, tests[weakest].p_value))
        current = current.without(weakest)
    return dropped, recognise(current.formula) if dropped else model


def _blockers(formula: Formula) -> Iterator[tuple[Term, set[Term]]]:
    """Give each term the terms that must go first: its interactions, and for x, functions of x.

    Beside a function of x, x stays, or its origin would matter.
    """
    uses: dict[Name, set[Term]] = {}
    for term in formula.terms:
        numeric = (factor.expression for factor in term if not factor.categorical)
        for column in columns_of(*(part for part in numeric if not isinstance(part, Name))):
            uses.setdefault(Name(column), set()).add(term)
    for term, interactions in containing(formula).items() if len(formula.terms) > 1 else ():
        alone = term[0].expression if len(term) == 1 and not term[0].categorical else None
        yield term, {*interactions, *(uses.get(alone, ()) if isinstance(alone, Name) else ())}


def _weakness(test: FTest) -> float:
    return float(test.sum_sq == 0) if np.isnan(test.p_value) else test.p_value


@serial_blas
def _without_refitting(
    problem: Problem, model: Model, fit: LinearFit, columns: dict[Term, Array]
) -> Dropped:
    """Take the same steps on one fit, where dropping a term only drops its own columns.

    With R the triangle and z its column for y, the coefficients are R⁻¹z. A term's sum of squares
    is the part of z in the span of its rows of R⁻¹, and dropping it removes that span.
    """
    terms, blockers = zip(*_blockers(model.formula), strict=True)
    position = {term: i for i, term in enumerate(terms)}
    waits_for = np.zeros((len(terms), len(terms)), dtype=bool)
    for row, first in zip(waits_for, blockers, strict=True):
        row[[position[term] for term in first]] = True
    widths = np.array([len(columns[term]) for term in terms])
    starts = np.array([columns[term][0] for term in terms])
    inverse, z = fit.reduced.inverse.copy(), fit.reduced.pooled[:, -1]
    (sum_sq, df), dropped = problem.fit(model).error, []
    present = np.ones(len(terms), dtype=bool)
    while present.sum() + (() in model.formula.terms) > 1:
        free, gains = present & ~waits_for[:, present].any(axis=1), np.zeros(len(terms))
        for width in np.unique(widths[free]):
            some = free & (widths == width)
            spans = _orthonormal(inverse[starts[some, None] + np.arange(width)])
            gains[some] = ((spans @ z) ** 2).sum(axis=1)
        p = np.where(free, special.fdtrc(widths, df, gains / widths / (sum_sq / df)), -1)
        weakest = int(p.argmax())
        if p[weakest] <= problem.options.alpha:
            break
        dropped.append((terms[weakest], float(p[weakest])))
        present[weakest] = False
        span = _orthonormal(inverse[None, columns[terms[weakest]]])[0]
        inverse -= inverse @ span.T @ span
        if problem.options.error == "pair":
            sum_sq, df = sum_sq + gains[weakest], df + widths[weakest]
    return dropped


def _orthonormal(stacks: Array) -> Array:
    """Give orthonormal rows with the same span, for each of several matrices."""
    if stacks.shape[1] == 1:
        return np.asarray(stacks / np.linalg.norm(stacks, axis=2, keepdims=True))
    return np.linalg.qr(stacks.mT)[0].mT
