"""A sequence of nested models, on the same rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from regformula.analyses.notes import coded_group_notes, problem_notes
from regformula.analyses.tables import NamedTest, lack_of_fit
from regformula.errors import RegformulaError
from regformula.formula.model import Model
from regformula.formula.terms import term_name
from regformula.inference.nested import term_outside
from regformula.prepare.problem import Problem


class Nested:
    """Models from the smallest up, each of which lies within the next."""

    def __init__(self, problem: Problem, models: Sequence[Model]) -> None:
        ordered = sorted(models, key=lambda model: problem.plain_fit(model).rank)
        for small, large in pairwise(ordered):
            _require_nested(problem, small, large)
        self.problem = replace(problem, replicates_of=ordered[-1])
        self.models = {model.formula.text: model for model in ordered}

    @cached_property
    def tests(self) -> dict[str, NamedTest]:
        """The test of each model against the one before, labelled by the larger."""
        problem, models, tests = self.problem, self.models, {}
        last, largest = list(models.items())[-1]
        for reduced, full in pairwise(models):
            test = problem.test(models[reduced], models[full], problem.judge(models[full], largest))
            tests[full] = NamedTest(reduced, full, test)
        return tests | lack_of_fit(problem, last, largest)

    def notes(self) -> list[str]:
        """Say what was done to the data."""
        models = list(self.models.values())
        return list(problem_notes(self.problem, models, coded_group_notes(self.problem, models)))


def _require_nested(problem: Problem, small: Model, large: Model) -> None:
    first, second = small.formula.text, large.formula.text
    if lost := problem.withheld(small, large):
        raise RegformulaError(f"{first} cannot be tested against {second}. {lost.reason}")
    inner, outer = problem.plain_fit(small), problem.plain_fit(large)
    if (term := term_outside(inner.design, outer)) is not None:
        raise RegformulaError(
            f"{first} is not nested in {second}, which lacks {term_name(term)}. An F test needs "
            "the larger model to contain the smaller: add that term to it."
        )
    if inner.rank == outer.rank:
        raise RegformulaError(
            f"{first} and {second} are the same model, so there is nothing to test."
        )
