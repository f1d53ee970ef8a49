"""The account of a model that is tested term by term: a general one, or one of numeric factors."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from regformula import limits
from regformula.analyses import means
from regformula.analyses.analysis import Analysis
from regformula.analyses.anova import anova_table
from regformula.analyses.factors import FactorAnalysis, TwoFactorAnalysis
from regformula.analyses.margins import Margins
from regformula.analyses.tables import LACK_OF_FIT
from regformula.analyses.term_tests import droppable
from regformula.errors import listed
from regformula.formula.model import Model
from regformula.formula.terms import term_name
from regformula.report import tables, wording
from regformula.report.blocks import Block, Heading, Paragraph, Table
from regformula.report.numbers import linear, number, p_equals
from regformula.report.wording import Account

_PARAMETERS_SHOWN = 25


def general_account(analysis: Analysis) -> Account:
    """Describe any linear model. It makes no choice, since a term may be there by design."""
    roles = wording.roles(analysis, analysis.model.formula.factors)
    body = chain(_anova(analysis), _coefficients(analysis), _means(analysis))
    return Account("General linear model", roles, body, "")


def factors_account(analysis: FactorAnalysis) -> Account:
    """Describe a model of three or more numeric factors."""
    roles = wording.roles(analysis, analysis.model.formula.factors)
    return Account("Multi-factor model", roles, chain(_anova(analysis), _equation(analysis)), "")


def two_factor_account(analysis: TwoFactorAnalysis) -> Account:
    """Describe a model of two numeric factors."""
    roles = wording.roles(analysis, analysis.model.formula.factors)
    conclusion = choice(analysis, partial(_fitted, analysis))
    return Account("Two-factor model", roles, _two_factors(analysis), conclusion)


def _anova(analysis: Analysis) -> Iterator[Block]:
    if analysis.model.formula.factors:
        yield from tables.anova(anova_table(analysis, 2), 2)
    yield wording.fit_statement(analysis)
    if (lack := analysis.problem.lack_of_fit(analysis.model)) is not None:
        yield Paragraph(f"Lack of fit, against the replicates: {wording.f_statement(lack)}.")


def _coefficients(analysis: Analysis) -> Iterator[Block]:
    if analysis.fit.design.size <= limits.CODED_GROUPS:
        yield Heading("Estimates")
        yield _estimates(analysis, analysis.parameter_names)


def _means(analysis: Analysis) -> Iterator[Block]:
    factors = {factor.expression for factor in analysis.model.formula.categoricals}
    if len(factors) == 1 and not analysis.problem.lost:
        found = means.estimates(analysis, Margins(analysis))
        yield Heading("Adjusted means" if len(analysis.model.formula.factors) > 1 else "Means")
        yield from tables.estimates(found, analysis.options.level, tested=False)
        yield Paragraph("To compare them in pairs, see gaps().")


def _two_factors(analysis: TwoFactorAnalysis) -> Iterator[Block]:
    yield from _equation(analysis)
    yield Heading("Models")
    yield four_models(analysis)
    yield from tests(analysis)


def four_models(analysis: TwoFactorAnalysis) -> Table:
    """Lay out the four models of two factors."""
    fits = [_right_side(analysis, member) for member in analysis.models.values()]
    return wording.models_table(analysis.problem, analysis.models, "Fit", fits)


def _equation(analysis: FactorAnalysis) -> Iterator[Block]:
    if len(analysis.names) < _PARAMETERS_SHOWN:
        yield Heading("Fitted equation")
        yield Paragraph(_fitted(analysis, analysis.model))
    else:
        yield Heading("Estimates")
    yield _estimates(analysis, ["Intercept", *analysis.names])


def _fitted(analysis: FactorAnalysis, model: Model) -> str:
    return f"{model.formula.response.title} = {_right_side(analysis, model)}"


def _right_side(analysis: FactorAnalysis, model: Model) -> str:
    intercept, *slopes = analysis.estimates_of(model)
    names = [factor.name for factor in model.formula.factors]
    return linear(number(intercept, 6), list(zip(slopes, names, strict=True)), 6)


def _estimates(analysis: Analysis, names: list[str]) -> Table:
    shown = analysis.parameter_table(_PARAMETERS_SHOWN).set_axis(names[:_PARAMETERS_SHOWN])
    return wording.estimates_table(shown, "Term", analysis.options.level, len(names))


def tests(analysis: Analysis, overall: bool = True) -> Iterator[Block]:
    """Lay out the tests of the terms."""
    shown = {name: test for name, test in analysis.tests.items() if overall or name != "overall"}
    yield Heading("Tests")
    yield wording.tests_table(shown, {name: null_hypothesis(analysis, name) for name in shown})


def null_hypothesis(analysis: Analysis, name: str) -> str:
    """Put the null hypothesis of a term's test into words."""
    reduced = analysis.tests[name].reduced
    if name == LACK_OF_FIT:
        return "no lack of fit"
    if name == "overall":
        return "no term has any effect (overall)"
    if reduced in ("mean only", "zero"):
        return f"{name} has no effect"
    return f"{name} adds nothing to {reduced if len(reduced) < 30 else 'the other terms'}"


def choice(analysis: Analysis, write: Callable[[Model], str] | None = None) -> str:
    """Say which model backward elimination leads to, without taking no evidence for equality."""
    (dropped, chosen), level = analysis.eliminated, wording.at_level(analysis)
    kept = [term_name(term) for term in chosen.formula.terms if term]
    if not analysis.fit.rss:
        return f"The data lie exactly on {chosen.formula.text}, so no test is needed."
    if not dropped:
        needed = list(filter(analysis.rejects, map(term_name, droppable(chosen.formula))))
        reason = f"{level}, there is evidence that the model needs {listed(needed)}."
        reason = reason if needed else "There is no term that can be tested and dropped."
        return f"{reason} Keep {chosen.formula.text}."
    without = listed(f"{term_name(term)} ({p_equals(p)})" for term, p in dropped)
    order = ", dropped in that order" if len(dropped) > 1 else ""
    what = "the mean only" if not kept else f"{kept[0]} alone" if len(kept) == 1 else listed(kept)
    return (
        f"{level}, there is no evidence that the model needs {without}{order}. Choose {what}: "
        f"{write(chosen) if write else chosen.formula.text}."
    )
