"""Tables of terms: sequential (type 1), given the rest (type 2), and given everything (type 3)."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from regformula.analyses.analysis import Analysis
from regformula.analyses.tables import table
from regformula.analyses.term_tests import containing, refitted_test, tests_of_rows, tests_of_terms
from regformula.engine.design import Design, coded
from regformula.engine.rank import Reduced
from regformula.errors import RegformulaError, listed
from regformula.formula.model import Model
from regformula.formula.terms import (
    CENTRED,
    Call,
    Constant,
    Factor,
    Name,
    Term,
    columns_of,
    term_name,
)
from regformula.inference.linear_fit import FTest, LinearFit
from regformula.inference.nested import f_test, term_outside

Tests: TypeAlias = Mapping[Term, FTest | None]


def anova_table(analysis: Analysis, kind: Any) -> pd.DataFrame:
    """Tabulate each term, in R's order, and then the error."""
    if isinstance(kind, bool) or not isinstance(kind, int | np.integer) or kind not in (1, 2, 3):
        raise RegformulaError(f"type={kind!r} is not known. Use 1, 2 or 3.")
    if kind == 1 and analysis.options.cov:
        raise RegformulaError(
            "Sequential sums of squares have no robust form. With cov=, use type=2 or type=3."
        )
    model = analysis.model if kind == 1 else analysis.standard_model
    terms = sorted(filter(None, model.formula.terms), key=len)
    tests = (_sequential, _given_the_rest, _given_everything)[kind - 1](analysis, model, terms)
    error, none = analysis.fit.error, FTest(0, 0, np.nan)
    rows = [*(test or none for test in tests.values()), FTest(error.df, 0, error.sum_sq)]
    df, sum_sq = np.array([row.df for row in rows]), np.array([row.sum_sq for row in rows])
    columns = {
        "df": df,
        "sum_sq": sum_sq,
        "mean_sq": sum_sq / np.maximum(df, 1),
        "statistic": [row.statistic for row in rows],
        "p_value": [row.p_value for row in rows],
    }
    names = [f"{name} (term)" if name == "residual" else name for name in map(term_name, tests)]
    notes = [
        *_notes(analysis, model, tests, int(kind)),
        "pure error" * (analysis.options.error == "pure"),
    ]
    return table(columns, [*names, "residual"], notes=notes)


def _sequential(analysis: Analysis, model: Model, terms: list[Term]) -> Tests:
    """Test each term given those before it. One that adds nothing is left out."""
    problem, fit, first = analysis.problem, analysis.fit, [()] * (() in model.formula.terms)
    # The rows of the triangle test the terms that follow the constant and the groups' own columns.
    start, group = len(terms), fit.design.group
    if first and not (fit.exact or problem.lost or model.centres_within or model.x):
        start = terms.index((group,)) + 1 if group else 0
    steps = [analysis.submodel([*first, *terms[:count]]) for count in range(start + 1)]
    tests: dict[Term, FTest | None] = {}
    for term, (reduced, larger) in zip(terms, pairwise(steps), strict=False):
        if problem.withheld(larger, model) or problem.withheld(reduced, model):
            tests[term] = None
        elif problem.plain_fit(reduced).rank < problem.plain_fit(larger).rank:
            tests[term] = refitted_test(problem, reduced, larger, model)
    if start < len(terms):
        tests |= _by_effects(fit, terms[start:], [*first, *terms])
    return tests


def _by_effects(fit: LinearFit, terms: list[Term], order: list[Term]) -> Tests:
    """Test terms in sequence on one fit, whose columns are put in their order."""
    design = Design(fit.design.summary, fit.design.span, order)
    if [s.term for s in design.subterms] != [s.term for s in fit.design.subterms]:
        fit = LinearFit(Reduced(design)).using(fit.error)
    position = {term: i for i, term in enumerate(terms)}
    owners = np.repeat(
        [position.get(s.term, -1) for s in design.subterms], [s.width for s in design.subterms]
    )[fit.reduced.kept]
    rows = {term: fit.reduced.pooled[owners == i, :-1] for term, i in position.items()}
    tests = tests_of_rows(fit, {term: (own, 0) for term, own in rows.items() if len(own)})
    return {term: tests[term] for term in terms if term in tests}


def _given_the_rest(analysis: Analysis, model: Model, terms: list[Term]) -> Tests:
    return tests_of_terms(analysis.problem, model, terms, submodel=analysis.submodel)


def _given_everything(analysis: Analysis, model: Model, terms: list[Term]) -> Tests:
    """Test that a term's coefficients are zero, with every factor coded to sum to zero."""
    problem, interactions = analysis.problem, containing(model.formula)
    if analysis.fit.reduced.redundant:
        raise RegformulaError(
            "Type 3 tests are undefined where empty cells, nested factors or a spline basis make "
            "columns redundant. Use type=2."
        )
    tests = dict(_given_the_rest(analysis, model, [t for t in terms if not interactions[t]]))
    if len(tests) == len(terms):
        return tests
    analysis.fit.require_few_parameters("A type 3 table with interactions")
    # Beside x_c, a group would be tested at its own mean of x. It is tested at the overall mean.
    common = model.about_overall_means()
    same = common is model or not term_outside(problem.plain_fit(common).design, analysis.fit)
    summed = type(analysis)(problem, (common if same else model).recoded(_sum_coded))
    weights, subterms = (
        summed.coefficient_map[1],
        coded(problem.summary, summed.model.formula.terms),
    )
    original = dict(zip(summed.model.formula.terms, model.formula.terms, strict=True))
    owners = [original[subterm.term] for subterm in subterms for _ in range(subterm.width)]
    for term in (term for term in terms if term not in tests):
        rows = summed.parameters.mixed(weights[[owner == term for owner in owners]])
        withheld = _needs_lost_means(analysis, term, interactions[term]) or (
            not same and any(factor.categorical for factor in term)
        )
        tests[term] = None if withheld else f_test(summed.fit, summed.fit.regression.express(rows))
    return {term: tests[term] for term in terms}


def _sum_coded(factor: Factor) -> Factor:
    usual = factor.categorical and isinstance(factor.coding, Call | None)
    return replace(factor, coding=Call("Sum", ())) if usual else factor


def _needs_lost_means(analysis: Analysis, term: Term, interactions: list[Term]) -> bool:
    def columns(*terms: Term) -> list[str]:
        return columns_of(*(factor.expression for each in terms for factor in each))

    return any(
        lost.group.expression in (factor.expression for factor in term)
        and lost.column not in columns(term)
        and (len(term) == 1 or lost.column in columns(*interactions))
        for lost in analysis.problem.lost
    )


def _notes(analysis: Analysis, model: Model, tests: Tests, kind: int) -> Iterator[str]:
    """Say why a term has no test, or how its test might be misread."""
    interactions = containing(model.formula)
    present = {frozenset(term) for term in model.formula.terms}

    def lone_slopes(term: Term) -> list[str]:
        numeric = frozenset(factor for factor in term if not factor.categorical)
        return [factor.name for factor in numeric] if numeric not in present else []

    for term, test in tests.items():
        crossed = [f for t in interactions[term] for f in t if f not in term and not f.categorical]
        unadjusted = [name for larger in interactions[term] for name in lone_slopes(larger)]
        if test is None and (analysis.problem.lost or model.centres_within):
            yield "no test: a column is centred within groups"
        elif test is None:
            yield "no test: the other terms already contain it"
        elif _carries_constant(model, term, list(tests), kind):
            yield "tests that all the levels are zero, not that they are equal"
        elif kind == 3 and crossed:
            yield f"tested {listed(dict.fromkeys(map(_where_zero, crossed)))}"
        elif lone_slopes(term) and any(factor.categorical for factor in term):
            yield "tests that all the slopes are zero, not that they are equal"
        elif unadjusted and all(factor.categorical for factor in term):
            yield f"not adjusted for {listed(dict.fromkeys(unadjusted))}"
        else:
            yield ""


def _carries_constant(model: Model, term: Term, order: list[Term], kind: int) -> bool:
    """Whether, with no intercept, a term of factors is tested against a model with no constant."""
    if () in model.formula.terms or not all(factor.categorical for factor in term):
        return False
    larger = containing(model.formula)[term]
    in_order = kind == 1 or (kind == 3 and larger)
    given = order[: order.index(term)] if in_order else {*order} - {term, *larger}
    return not model.keeping(given).formula.has_constant


def _where_zero(factor: Factor) -> str:
    """Say where a numeric factor's columns are zero."""
    match factor.expression:
        case Call("poly", (*_, Constant(False))):
            return f"at the means of the columns of {factor.name}"
        case Call("ns"):
            return f"at the lower boundary knot of {factor.name}"
        case Call(function, (Name(column), Call())) if function == CENTRED:
            return f"at the overall mean of {column}"
    return f"at {factor.name} = 0"
