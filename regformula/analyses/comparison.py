"""A sequence of nested models, on the same rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from regformula.analyses.analysis import Analysis
from regformula.analyses.prepare import require_same_response, summarise
from regformula.analyses.study import Options, Study
from regformula.analyses.tables import NamedTest, with_lack_of_fit
from regformula.data.columns import Labels, Values
from regformula.data.source import Source
from regformula.engine.needs import Needs
from regformula.engine.sample import Sample
from regformula.errors import RegformulaError
from regformula.formula.evaluate import Recipe
from regformula.formula.model import Model
from regformula.formula.terms import columns_of, term_name
from regformula.inference.nested import term_outside

_USE_FORMULAS = "Pass their formulas with data=, and they are compared on their common rows."


class Nested:
    """Models from the smallest up, each of which lies within the next."""

    def __init__(self, study: Study, models: Sequence[Model]) -> None:
        ordered = sorted(models, key=lambda model: study.fit(model).rank)
        self.study = replace(study, replicates_of=ordered[-1])
        for small, large in pairwise(ordered):
            _require_nested(study, small, large)
        self.models = {model.formula.text: model for model in ordered}

    @cached_property
    def tests(self) -> dict[str, NamedTest]:
        """The test of each model against the one before, labelled by the larger."""
        last, largest = list(self.models.items())[-1]
        tests = {
            full: NamedTest(
                reduced, full, self.study.test(self.models[reduced], self.models[full], largest)
            )
            for reduced, full in pairwise(self.models)
        }
        return with_lack_of_fit(self.study, tests, last, largest)


def _require_nested(study: Study, small: Model, large: Model) -> None:
    first, second = small.formula.text, large.formula.text
    if lost := study.withheld(small, large):
        raise RegformulaError(f"{first} cannot be tested against {second}. {lost.reason}")
    term = term_outside(study.fit(small).design, study.fit(large))
    if term is not None:
        raise RegformulaError(
            f"{first} is not nested in {second}, which lacks {term_name(term)}. An F test needs "
            "the larger model to contain the smaller: add that term to it."
        )
    if study.fit(small).rank == study.fit(large).rank:
        raise RegformulaError(
            f"{first} and {second} are the same model, so there is nothing to test."
        )


def joint_study(analyses: Sequence[Analysis], error: str) -> Study:
    """Build one study for results that were fitted apart, if their rows are the same."""
    models, studies = [a.model for a in analyses], [a.study for a in analyses]
    require_same_response([model.formula for model in models])
    first = studies[0]
    if len({(study.weights, study.options.cov) for study in studies}) > 1:
        raise RegformulaError("The results differ in weights= or cov=. Fit them all the same way.")
    resolved = {found.column for study in studies for found in study.centred}
    if mixed := resolved.intersection(
        columns_of(*(e for m in models for e in m.formula.expressions))
    ):
        raise RegformulaError(
            f"{min(mixed)} was traced back to its raw column in only some of the results. "
            f"{_USE_FORMULAS}"
        )
    options = Options.checked(first.options.level, first.options.alpha, error, first.options.cov)
    notes = tuple(dict.fromkeys(note for study in studies for note in study.notes))
    lost = tuple(dict.fromkeys(found for study in studies for found in study.lost))
    samples = [study.sample for study in studies if study.sample is not None]
    if not samples:
        if not all(_same_sums(first, study) for study in studies) or not first.summary.needs.covers(
            Needs.of(*models)
        ):
            raise RegformulaError(
                "The results were made from different sums, so they cannot be compared."
            )
        return replace(first, options=options)
    if len(samples) < len(studies):
        raise RegformulaError("A result made from sums cannot be compared with one made from rows.")
    sample = samples[0] if all(s is samples[0] for s in samples) else _joined(samples)
    return replace(summarise(sample, models, options, notes), lost=lost)


def _same_sums(first: Study, second: Study) -> bool:
    a, b = first.summary, second.summary
    return (
        a.levels == b.levels
        and np.array_equal(a.origin, b.origin)
        and np.array_equal(a.rows.values, b.rows.values)
    )


def _joined(samples: Sequence[Sample]) -> Sample:
    """Put the columns of several samples side by side, checking that their rows agree."""
    if all(sample.source.whole is None for sample in samples):
        raise RegformulaError(
            f"Results that were fitted in batches cannot be joined. {_USE_FORMULAS}"
        )
    first = samples[0].source.first
    columns: dict[str, Values] = {}
    units: dict[str, str] = {}
    recipe = Recipe({})
    for sample in samples:
        batch = sample.source.first
        if len(batch) != len(first):
            raise RegformulaError(
                f"The results were fitted to different rows ({len(first):,} and {len(batch):,}). "
                f"{_USE_FORMULAS}"
            )
        order: slice | np.ndarray = slice(None)
        if not batch.rows.index.equals(first.rows.index) and batch.rows.index.is_unique:
            matched = batch.rows.index.get_indexer(first.rows.index)
            order = matched if matched.min() >= 0 else order
        for name, values in batch.columns.items():
            held = columns.setdefault(name, values[order])
            if not np.array_equal(_plain(held), _plain(values[order])):
                raise RegformulaError(
                    f"The results were fitted to different rows: their values of {name} differ. "
                    f"{_USE_FORMULAS}"
                )
            if isinstance(held, Labels):  # numbers serve as groups too, but not the reverse
                columns[name] = values[order]
        units |= batch.units
        for name, function in sample.recipe.functions.items():
            if recipe.functions.get(name, function) is not function:
                raise RegformulaError(
                    f"The results use different functions named {name}(). Rename one."
                )
        recipe.functions = {**recipe.functions, **sample.recipe.functions}
        recipe.names |= sample.recipe.names
    source: Source = samples[0].source.with_batch(replace(first, columns=columns, units=units))
    return Sample(source, recipe)


def _plain(values: Values) -> np.ndarray:
    return values.decode() if isinstance(values, Labels) else values
