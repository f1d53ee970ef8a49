"""One problem for models that were fitted apart, if their rows are the same."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regformula.arrays import Array
from regformula.data.columns import Labels, Values, decoded
from regformula.engine.sample import Sample
from regformula.engine.variables import Variables
from regformula.errors import RegformulaError
from regformula.formula.evaluate import Recipe
from regformula.formula.model import Model
from regformula.formula.terms import columns_of
from regformula.prepare.options import Options
from regformula.prepare.problem import Problem
from regformula.prepare.rows import require_same_response, summarised

_USE_FORMULAS = "Pass their formulas with data=, and they are compared on their common rows."


def joined(problems: Sequence[Problem], models: Sequence[Model], error: str) -> Problem:
    """Build the problem in which all the models can be fitted."""
    require_same_response([model.formula for model in models])
    first = problems[0]
    if len({(problem.weights, problem.options.cov) for problem in problems}) > 1:
        raise RegformulaError("The results differ in weights= or cov=. Fit them all the same way.")
    traced = {found.column for problem in problems for found in problem.centrings}
    used = columns_of(*(whole for model in models for whole in model.formula.expressions))
    if mixed := traced.intersection(used):
        raise RegformulaError(
            f"{min(mixed)} was traced back to its raw column in only some of the results. "
            f"{_USE_FORMULAS}"
        )
    options = Options.checked(first.options.level, first.options.alpha, error, first.options.cov)
    samples = [problem.sample for problem in problems if problem.sample is not None]
    if not samples:
        covered = first.summary.variables.covers(Variables.of(*models))
        if not covered or not all(_same_sums(first, problem) for problem in problems):
            raise RegformulaError(
                "The results were made from different sums, so they cannot be compared."
            )
        return replace(first, options=options)
    if len(samples) < len(problems):
        raise RegformulaError("A result made from sums cannot be compared with one made from rows.")
    shared = all(sample is samples[0] for sample in samples)
    return replace(
        summarised(samples[0] if shared else _side_by_side(samples, models), models, options),
        notes=tuple(dict.fromkeys(note for problem in problems for note in problem.notes)),
        lost=list(dict.fromkeys(found for problem in problems for found in problem.lost)),
    )


def _same_sums(first: Problem, second: Problem) -> bool:
    a, b = first.summary, second.summary
    return (
        a.levels == b.levels
        and np.array_equal(a.origin, b.origin)
        and np.array_equal(a.rows.values, b.rows.values)
    )


def _side_by_side(samples: Sequence[Sample], models: Sequence[Model]) -> Sample:
    """Put the columns of several samples together, checking that their rows agree."""
    if not all(sample.whole for sample in samples):
        raise RegformulaError(
            f"Results that were fitted in batches cannot be joined. {_USE_FORMULAS}"
        )
    first, recipe = samples[0].first.batch, Recipe()
    columns: dict[str, Values] = {}
    units: dict[str, str] = {}
    for sample, model in zip(samples, models, strict=True):
        batch = sample.first.batch
        if len(batch) != len(first):
            raise RegformulaError(
                f"The results were fitted to different rows ({len(first):,} and {len(batch):,}). "
                f"{_USE_FORMULAS}"
            )
        order: slice | Array = slice(None)
        if not batch.rows.index.equals(first.rows.index) and batch.rows.index.is_unique:
            matched = batch.rows.index.get_indexer(first.rows.index)
            order = matched if matched.min() >= 0 else order
        read = {name: batch.columns[name] for name in columns_of(*Variables.of(model).expressions)}
        if batch.weights is not None:
            read["the weights"] = batch.weights
        for name, values in read.items():
            held = columns.setdefault(name, values[order])
            if not np.array_equal(decoded(held), decoded(values[order])):
                raise RegformulaError(
                    f"The results were fitted to different rows: their values of {name} differ. "
                    f"{_USE_FORMULAS}"
                )
            if isinstance(held, Labels):  # numbers serve as groups too, but not the reverse
                columns[name] = values[order]
        for name, function in sample.recipe.functions.items():
            if recipe.functions.get(name, function) is not function:
                raise RegformulaError(
                    f"The results use different functions named {name}(). Rename one."
                )
        units |= batch.units
        recipe.functions = {**recipe.functions, **sample.recipe.functions}
        recipe.names |= sample.recipe.names
        recipe.states |= sample.recipe.states
    source = samples[0].source.with_batch(replace(first, columns=columns, units=units))
    return Sample(source, recipe)
