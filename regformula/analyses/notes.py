"""What was done to the data, in words."""

import re
from collections.abc import Iterable, Iterator, Sequence

from regformula.engine.sample import FEW_VALUES, FindFewValues
from regformula.errors import listed
from regformula.formula.model import Model
from regformula.formula.terms import Name
from regformula.prepare.problem import Problem

# Names of amounts, which are often designed in equal steps.
_QUANTITY = re.compile(
    r"(?<![a-z])(dos(e|age)|conc\w*|amount|time|hour|day|week|month|age|temp\w*)s?(?![a-z])", re.I
)


def problem_notes(problem: Problem, models: Sequence[Model], coded: Iterable[str]) -> Iterator[str]:
    """Describe the rows, the options and the fit of some models."""
    options = problem.options
    if problem.sample is not None:
        yield from problem.sample.source.notes
    yield from dict.fromkeys(coded)
    yield from problem.notes
    yield from (lost.reason for lost in problem.lost)
    if problem.weights is not None:
        yield (
            f"Rows are weighted by {problem.weights}, taken as inversely proportional to their "
            "variance."
        )
    if options.cov is not None:
        yield f"Standard errors are robust ({options.cov}), and the F tests are Wald tests."
    if options.error == "largest":
        yield "Every F test uses the error of the largest model."
    if options.error == "pure":
        df = problem.pure_fit.df_resid
        yield f"Tests and intervals use pure error from replicates, on {df:,} df."
        if problem.pure_fit.exact:
            yield (
                "The replicates agree exactly, so there is no pure error, and no test or interval "
                "is given."
            )
    if exact := [model.formula.text for model in models if problem.plain_fit(model).exact]:
        yield (
            f"The data lie exactly on {listed(exact, 3)}. What is left is rounding error, so no "
            "test or interval that rests on it is given."
        )


def coded_group_notes(problem: Problem, models: Sequence[Model]) -> Iterator[str]:
    """Point out numeric columns that count 1, 2, 3 and so on, which may be codes for groups."""
    for model in models if problem.sample else ():
        for factor in model.formula.factors:
            column = factor.expression
            if not isinstance(column, Name) or problem.unit(column.name):
                continue
            if _QUANTITY.search(column.name) or (model.group and column.name.lower() == "x"):
                continue
            values = sorted(problem.rows("Notes").run(FindFewValues(column.name)))
            first, count = max(0, int(values[0])), len(values)
            counting = values == [*range(first, first + count)]
            if counting and 2 < count <= min(FEW_VALUES, problem.summary.n / 2):
                yield (
                    f"{column.name} is numeric, with only the whole values {first} to "
                    f"{first + count - 1}, and was given a slope. If these are groups, write "
                    f"C({factor.name})."
                )
