"""What was done to the data, and what was left out of the analysis, in words."""

from collections.abc import Iterator, Sequence
from itertools import islice

from regformula.analyses.analysis import Analysis
from regformula.analyses.lines import Line, Lines
from regformula.analyses.study import Study
from regformula.engine.sample import FEW_VALUES, FindFewValues
from regformula.errors import counted, listed
from regformula.formula.model import DIFFERENT, GENERAL, PARALLEL, Model, recognise
from regformula.formula.terms import Name, term_name


def study_notes(study: Study, models: Sequence[Model]) -> Iterator[str]:
    """Describe the rows, the options and the fit of some models."""
    options, sample = study.options, study.sample
    if sample is not None:
        yield from sample.source.notes
        yield from dict.fromkeys(_possible_groups(study, models))
    yield from study.notes
    yield from (lost.reason for lost in study.lost)
    if study.weights is not None:
        yield (
            f"Rows are weighted by {study.weights}, taken as inversely proportional to their "
            "variance."
        )
    if options.cov is not None:
        yield f"Standard errors are robust ({options.cov}), and the F tests are Wald tests."
    if options.error == "largest":
        yield "Every F test uses the error of the largest model."
    if options.error == "pure":
        yield (
            f"Tests and intervals use pure error from replicates, on {study.pure_fit.df_resid:,} "
            "df."
        )
        if study.pure_fit.exact:
            yield (
                "The replicates agree exactly, so there is no pure error, and no test or interval "
                "is given."
            )
    exact = [model.formula.text for model in models if study.fit(model).exact]
    if exact:
        yield (
            f"The data lie exactly on {listed(exact, 3)}. What is left is rounding error, so no "
            "test or interval that rests on it is given."
        )


def analysis_notes(analysis: Analysis) -> list[str]:
    """Describe one result."""
    study, model = analysis.study, analysis.model
    family = list(analysis.models.values()) if isinstance(analysis, Lines) else [model]
    notes = list(study_notes(study, family))
    if isinstance(analysis, Lines):
        for kind in (PARALLEL, DIFFERENT):
            if obstacle := study.obstacle(model.as_kind(kind)):
                notes.append(
                    f"{kind.capitalize()} cannot be fitted, so their tests are left out. {obstacle}"
                )
                break
    if isinstance(analysis, Line) and model.further:
        notes.append(
            f"The lines are shown at the average of {listed(map(term_name, model.further))}: "
            "levels count equally, and a covariate is at its mean."
        )
    if analysis.fit.redundant:
        notes.append(
            "Nested factors, empty cells or a spline basis make "
            f"{counted(analysis.fit.redundant, 'column')} "
            "redundant. The degrees of freedom allow for that; what cannot be estimated is NaN."
        )
    if model.kind == GENERAL and (untested := analysis.untested()):
        notes.append(
            f"There is no test of {listed(untested)}: another factor is nested in it, or a column "
            "is centred within it."
        )
    groups = (factor for factor in model.formula.factors if factor.categorical)
    if model.kind == GENERAL and any(recognise(model.formula, g).group for g in islice(groups, 20)):
        notes.append(
            "More than one factor could be the group. To compare lines, name one with group=."
        )
    return notes


def _possible_groups(study: Study, models: Sequence[Model]) -> Iterator[str]:
    """Point out numeric columns that may be codes for groups."""
    assert study.sample is not None
    for model in models:
        terms = model.further if model.group else model.formula.terms
        for factor in (factor for term in terms for factor in term):
            column = factor.expression
            if isinstance(column, Name) and column.name not in study.sample.source.first.units:
                values = sorted(study.sample.run(FindFewValues(column.name)))
                if len(values) <= min(FEW_VALUES, study.summary.n / 2) and all(
                    v == int(v) for v in values
                ):
                    yield (
                        f"{column.name} is numeric, with only the whole values "
                        f"{listed(map(int, values))}, and was given a slope. If these are groups, "
                        f"write C({factor.name})."
                    )
