"""The test of each term, given every term that does not contain it."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from regformula import limits
from regformula.arrays import Array
from regformula.errors import RegformulaError
from regformula.formula.model import Model
from regformula.formula.terms import Formula, Term
from regformula.inference.functions import LinearFunctions
from regformula.inference.linear_fit import FTest, LinearFit
from regformula.inference.nested import f_test, term_outside
from regformula.prepare.problem import Problem

_WORTH_KEEPING = 1000  # columns, over all the smaller models


def containing(formula: Formula) -> dict[Term, list[Term]]:
    """List, for each term but the intercept, the interactions that contain it."""
    factors = {term: frozenset(f.expression for f in term) for term in formula.terms if term}
    crossed = [(term, own) for term, own in factors.items() if len(own) > 1]
    return {term: [t for t, other in crossed if own < other] for term, own in factors.items()}


def droppable(formula: Formula) -> list[Term]:
    """List the terms that no interaction contains."""
    return [term for term, interactions in containing(formula).items() if not interactions]


def own_columns(problem: Problem, model: Model, fit: LinearFit) -> dict[Term, Array]:
    """Find the terms whose removal is just the removal of their own shared columns.

    Those can be tested on the model's one fit. Any other needs a fit of the model without it.
    """
    if not fit.rss or problem.fit(model).exact or problem.lost or model.centres_within:
        return {}
    places = fit.design.places
    others = {subterm.term for subterm, _ in places if any(f.full for f in subterm.factors)}
    if () not in model.formula.terms:  # some factor carries the constant
        others |= {term for term in model.formula.terms if all(f.categorical for f in term)}
    if fit.reduced.redundant:
        others |= {subterm.term for subterm, at in places if fit.reduced.null_vectors[1][at].any()}
    return {s.term: np.arange(at.start, at.stop) for s, at in places if s.term not in others}


def tests_of_terms(
    problem: Problem,
    model: Model,
    terms: Sequence[Term],
    judge: Model | None = None,
    submodel: Callable[[Sequence[Term]], Model] | None = None,
) -> dict[Term, FTest | None]:
    """Test some terms by the error of the `judge`. One whose test cannot be made gets None."""
    fit, interactions = problem.fit(model), containing(model.formula)
    columns, unit = own_columns(problem, model, fit), np.eye(fit.design.width)
    if judge is not None and not problem.options.cov:
        fit = fit.using(problem.fit(judge).error)
    refitted = [t for t in terms if not all(each in columns for each in (t, *interactions[t]))]
    require_refits(len(refitted), fit)
    hypotheses, tests, keep = {}, {}, submodel or model.keeping
    for term in refitted:
        rest = [t for t in model.formula.terms if t not in interactions[term]]
        pair = keep([t for t in rest if t != term]), keep(rest) if interactions[term] else model
        kept = problem if len(refitted) * fit.design.width < _WORTH_KEEPING else problem.scratch()
        tests[term] = refitted_test(kept, *pair, judge or model)
    for term in (term for term in terms if term not in tests):
        given = [columns[member] for member in interactions[term]]
        hypotheses[term] = (unit[np.concatenate([*given, columns[term]])], sum(map(len, given)))
    tests |= tests_of_rows(fit, hypotheses)
    return {term: tests[term] for term in terms}


def require_refits(terms: int, fit: LinearFit) -> None:
    """Refuse to refit a wide model once for each of many terms."""
    if terms * fit.design.width > limits.REFITTED_COLUMNS:
        raise RegformulaError(
            f"Testing these terms needs {terms:,} more fits of {fit.design.width:,} columns, and "
            f"their product is limited to {limits.REFITTED_COLUMNS:,}. Fit fewer terms, or test "
            "one at a time with compare()."
        )


def tests_of_rows(
    fit: LinearFit, hypotheses: Mapping[Term, tuple[Array, int]]
) -> Mapping[Term, FTest]:
    """Test rows of weights on the shared columns, each set given some of its first rows."""
    tests = {}
    sound = not fit.reduced.redundant
    single = {term: rows for term, (rows, _) in hypotheses.items() if len(rows) == 1 and sound}
    if single:  # one call of t_test serves them all, since F is the square of t
        rows = LinearFunctions.of_shared(fit.design, np.vstack(list(single.values())))
        found = fit.t_test(rows, 0.95)
        variance = np.nan if fit.robust is not None else fit.error.variance
        for term, t, p in zip(single, found["statistic"], found["p_value"], strict=True):
            tests[term] = FTest(1, fit.error.df, t * t * variance, t * t, p)
    for term, (weights, given) in hypotheses.items():
        if term not in single:
            rows = fit.regression.express(LinearFunctions.of_shared(fit.design, weights))
            tests[term] = f_test(fit, rows, given)
    return tests


def refitted_test(problem: Problem, reduced: Model, larger: Model, judge: Model) -> FTest | None:
    """Test one model against another, unless it is withheld, or is not a smaller part of it."""
    if problem.withheld(reduced, judge) or problem.obstacle(reduced):
        return None
    small, large = problem.plain_fit(reduced), problem.plain_fit(larger)
    # Without its group x_c is centred afresh, which can take a model outside the larger one.
    if small.rank >= large.rank or (judge.centres_within and term_outside(small.design, large)):
        return None
    return problem.test(reduced, larger, judge)
