"""The one-screen account of a result: roles, equations, models, tests and the conclusion."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import pandas as pd

from regformula.analyses import pairs
from regformula.analyses.analysis import Analysis
from regformula.analyses.comparison import Nested
from regformula.analyses.factors import Factors
from regformula.analyses.lines import Line, Lines
from regformula.analyses.tables import LACK_OF_FIT, table
from regformula.errors import RegformulaError, counted, percent
from regformula.formula.model import DIFFERENT, PARALLEL, SINGLE, TWO_FACTOR
from regformula.report import wording
from regformula.report.blocks import Block, Bullets, Finding, Heading, Paragraph, Table
from regformula.report.numbers import number
from regformula.report.wording import ROWS_SHOWN

_GROUPS_WITH_PAIRS_SHOWN = 4
_PARAMETERS_SHOWN = 25
_QUESTIONS = {
    "slopes": "Do the slopes differ? Null hypothesis: the lines are parallel.",
    "intercepts": (
        "Taken as parallel, do the lines differ in height? Null hypothesis: they coincide."
    ),
    "lines": "Both at once. Null hypothesis: one line serves all the groups.",
    LACK_OF_FIT: "Do the means stray from straight lines? Null hypothesis: no lack of fit.",
}


def overview(analysis: Analysis) -> Iterator[Block]:
    """Describe a result."""
    yield Heading(wording.title(analysis), 1)
    yield Paragraph(wording.roles(analysis))
    if isinstance(analysis, Line):
        yield from _fitted_lines(analysis)
    yield from _line_family(analysis) if isinstance(analysis, Lines) else _terms(analysis)
    yield Heading("Conclusion")
    yield Paragraph(wording.conclusion(analysis))


def _fitted_lines(line: Line) -> Iterator[Block]:
    response, sums = line.model.formula.response.title, line.sums
    one = line.model.kind == SINGLE
    equations = wording.line_equations(line, 1 if one else ROWS_SHOWN)
    both = all(plain and len(response + centred + plain) < 62 for centred, plain in equations)
    texts = [
        f"{response} = " + (f"{centred} = {plain}" if both else plain or centred)
        for centred, plain in equations
    ]
    yield Heading("Fitted line" if one else "Fitted lines")
    if one:
        yield Paragraph(texts[0])
    else:
        rows = [
            [str(level), f"{n:,}", text]
            for level, n, text in zip(sums.levels, sums.n, texts, strict=False)
        ]
        yield Table(
            [line.group_name or "", "n", "Equation"],
            wording.shortened(rows, len(sums.levels)),
            "lrl",
        )


def _line_family(lines: Lines) -> Iterator[Block]:
    yield Heading("Models")
    formulas = [model.formula.text for model in lines.models.values()]
    yield wording.models_table(lines.study, lines.models, "Formula", formulas)
    yield Heading("Tests")
    for name, named in lines.tests.items():
        details = [wording.f_statement(named.test)]
        with suppress(RegformulaError):  # pairs that cannot be estimated are explained in the notes
            details += _pair_details(lines, name)
        if name == "intercepts" and lines.chosen.kind == DIFFERENT:
            details.append(
                "The slopes differ, so the gap changes with x: see gaps(at=) and regions()."
            )
        yield Finding(_QUESTIONS[name], details)


def _pair_details(lines: Lines, test: str) -> list[str]:
    if test not in ("slopes", "intercepts"):
        return []
    groups = len(lines.sums.levels)
    if groups > _GROUPS_WITH_PAIRS_SHOWN:
        return [
            "For each pair, see "
            f"{'different.slope_differences()' if test == 'slopes' else 'parallel.gaps()'}."
        ]
    if test == "slopes":
        what, found = (
            "Difference in slope",
            pairs.slope_differences(lines.member(DIFFERENT), "tukey", None),
        )
    else:
        what, found = "Gap", pairs.gaps(lines.member(PARALLEL), None, "tukey", None)
    adjusted = " (Tukey)" * (groups > 2)
    return [
        f"{what}, {label}: {wording.interval(row, lines.options.level)}{adjusted}"
        for label, row in found.iterrows()
    ]


def _terms(analysis: Analysis) -> Iterator[Block]:
    study, model, fit = analysis.study, analysis.model, analysis.fit
    names = analysis.parameter_names if isinstance(analysis, Line) else analysis.coefficient_map[0]
    shown = table(
        analysis.t_tests(analysis.parameters[:_PARAMETERS_SHOWN]), names[:_PARAMETERS_SHOWN]
    )
    if isinstance(analysis, Factors) and len(names) <= _PARAMETERS_SHOWN:
        yield Heading("Fitted equation")
        yield Paragraph(f"{model.formula.response.title} = {wording.fitted_equation(study, model)}")
    else:
        yield Heading("Estimates")
    yield wording.estimates_table(shown, "Term", analysis.options.level, len(names))
    if model.kind == TWO_FACTOR:
        yield Heading("Models")
        fits = [wording.fitted_equation(study, member) for member in analysis.models.values()]
        yield wording.models_table(study, analysis.models, "Fit", fits)
    else:
        sigma = number((fit.rss / fit.df_resid) ** 0.5)
        yield Paragraph(
            f"RSS = {number(fit.rss, 7)} on {fit.df_resid:,} df, s = {sigma}, R² = "
            f"{number(study.r_squared(model), 4)}."
        )
    tests = dict(list(analysis.tests.items())[:_PARAMETERS_SHOWN])
    if isinstance(analysis, Line):  # one slope: the overall test is the same test
        tests.pop("overall", None)
    if tests:
        yield Heading("Tests")
        yield wording.tests_table(
            tests, {name: null_hypothesis(analysis, name) for name in tests}, "Null hypothesis"
        )


def null_hypothesis(analysis: Analysis, name: str) -> str:
    """Put the null hypothesis of a term's test into words."""
    named = analysis.tests[name]
    if name == LACK_OF_FIT:
        return "no lack of fit"
    if name == "overall":
        return "no term has any effect (overall)"
    if named.reduced in ("mean only", "zero"):
        return f"{name} has no effect"
    return (
        f"{name} adds nothing to {named.reduced if len(named.reduced) < 30 else 'the other terms'}"
    )


def comparison_overview(nested: Nested) -> Iterator[Block]:
    """Describe a comparison of nested models."""
    study, alpha = nested.study, nested.study.options.alpha
    numbers = {label: str(i) for i, label in enumerate(nested.models, 1)}
    yield Heading("Comparison of nested models", 1)
    yield Paragraph(f"All the models are fitted to the same {counted(study.summary.n, 'row')}.")
    yield Heading("Models")
    yield wording.models_table(
        study,
        dict(zip(numbers.values(), nested.models.values(), strict=True)),
        "Formula",
        list(numbers),
    )
    questions = {
        name: "no lack of fit"
        if name == LACK_OF_FIT
        else f"model {numbers[t.full]} adds nothing to model {numbers[t.reduced]}"
        for name, t in nested.tests.items()
    }
    yield Heading("Tests")
    yield wording.tests_table(nested.tests, questions, "Null hypothesis")
    yield Heading(f"Conclusion at the {percent(alpha)} level")
    yield Bullets(
        [
            f"Model {numbers[t.full]} fits better than model {numbers[t.reduced]}."
            if t.test.rejects(alpha)
            else (
                f"There is no evidence that model {numbers[t.full]} fits better than model "
                f"{numbers[t.reduced]}."
            )
            for name, t in nested.tests.items()
            if name != LACK_OF_FIT
        ]
    )


def contrasts_overview(contrasts: pd.DataFrame, level: float) -> Iterator[Block]:
    """Lay out the contrasts that were asked for."""
    yield Heading("Contrasts")
    yield wording.estimates_table(contrasts, "Contrast", level)
    if "note" in contrasts:
        yield Bullets([f"{label} is {note}." for label, note in contrasts["note"].items() if note])


def marks_overview(marks: pd.DataFrame) -> Iterator[Block]:
    """Lay out a class's marks."""
    unmarked: Sequence[str] = marks.attrs["unmarked"]
    verdicts = marks.drop(columns=[*unmarked, "comments"])
    yield Heading("Marks")
    rows = [[str(student), *map(str, row)] for student, row in verdicts.iterrows()]
    yield Table([str(marks.index.name), *verdicts.columns], rows, "l" * len(verdicts.columns) + "r")
    comments = [
        f"{student}: {comment}" for student, comment in marks["comments"].items() if comment
    ]
    comments += [
        f"The column {name!r} is not a name in the working, so it was not marked."
        for name in unmarked
    ]
    if comments:
        yield Bullets(comments)
