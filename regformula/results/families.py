"""The one table of model families, from which each result gets its analysis and its wording."""

from collections.abc import Callable
from typing import Any, NamedTuple

from regformula.analyses.analysis import Analysis
from regformula.analyses.factors import FactorAnalysis, TwoFactorAnalysis
from regformula.analyses.lines import LineAnalysis
from regformula.errors import RegformulaError
from regformula.formula.model import (
    DIFFERENT,
    GENERAL,
    MULTI_FACTOR,
    PARALLEL,
    SINGLE,
    TWO_FACTOR,
    Model,
)
from regformula.prepare.problem import Problem
from regformula.report.lines import lines_account
from regformula.report.terms import factors_account, general_account, two_factor_account
from regformula.report.wording import Account
from regformula.results.factors import FactorResult
from regformula.results.lines import LineResult
from regformula.results.result import Result
from regformula.working.base import Working
from regformula.working.factors import two_factor_working
from regformula.working.lines import lines_working
from regformula.working.one_way import general_working


class Family(NamedTuple):
    """A family's statistics, its printed account, its working and its public methods."""

    analyse: type[Analysis]
    describe: Callable[[Any], Account]
    work: Callable[[Any], Working]
    result: type[Result]

    @staticmethod
    def result_of(problem: Problem, model: Model) -> Result:
        """Fit a model as a member of its own family."""
        family, problem = _FAMILIES[model.kind], problem.covering(model)
        if obstacle := problem.obstacle(model):
            dropped = [] if problem.sample is None else problem.sample.source.dropped.notes()
            raise RegformulaError(" ".join([*dropped, obstacle]))
        return family.result(family.analyse(problem, model), family)

    @staticmethod
    def kinds_with(method: str) -> list[str]:
        """List the kinds of model whose results have a method."""
        return [kind for kind, family in _FAMILIES.items() if hasattr(family.result, method)]


_LINES = Family(LineAnalysis, lines_account, lines_working, LineResult)
_FAMILIES = {
    DIFFERENT: _LINES,
    PARALLEL: _LINES,
    SINGLE: _LINES,
    TWO_FACTOR: Family(TwoFactorAnalysis, two_factor_account, two_factor_working, FactorResult),
    MULTI_FACTOR: Family(FactorAnalysis, factors_account, general_working, FactorResult),
    GENERAL: Family(Analysis, general_account, general_working, Result),
}
