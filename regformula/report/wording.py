"""Sentences and tables that the overview and the working share."""

from collections.abc import Iterator, Mapping, Sequence
from math import isnan

import pandas as pd

from regformula.analyses.analysis import Analysis
from regformula.analyses.factors import Factors
from regformula.analyses.lines import Line, Lines
from regformula.analyses.study import Study
from regformula.analyses.tables import LACK_OF_FIT, NamedTest
from regformula.errors import counted, listed, percent
from regformula.formula.model import DIFFERENT, GENERAL, PARALLEL, SINGLE, Model
from regformula.formula.terms import term_name
from regformula.inference.nested import FTest
from regformula.report.blocks import Block, Bullets, Heading, Table
from regformula.report.numbers import aligned, beside, linear, number, p_equals, p_value

ROWS_SHOWN = 12


def title(analysis: Analysis) -> str:
    """Name the model that was recognised."""
    kind = analysis.model.kind
    name = (
        kind
        if isinstance(analysis, Line)
        else f"{kind} linear model"
        if kind == GENERAL
        else f"{kind} model"
    )
    return f"{name.capitalize()}: {analysis.model.formula.text}"


def roles(analysis: Analysis) -> str:
    """Say what each variable is in the model."""
    model, levels = analysis.model, analysis.study.summary.levels
    parts = [f"{counted(analysis.fit.n, 'row')}. Response: {model.formula.response.title}."]
    factors = model.formula.factors
    if isinstance(analysis, Line):
        parts.append(f"Numeric x: {analysis.x.title}.")
        if model.group is not None:
            parts.append(f"Groups: {model.group.title} ({listed(analysis.sums.levels, 6)}).")
        factors = list(dict.fromkeys(factor for term in model.further for factor in term))
    numeric = [factor.name for factor in factors if not factor.categorical]
    groups = [f"{f.title} ({len(levels[f.expression]):,} levels)" for f in factors if f.categorical]
    further = isinstance(analysis, Line)
    for role, names in (
        ("Covariates" if further else "Numeric", numeric),
        ("Further factors" if further else "Categorical", groups),
    ):
        if names:
            parts.append(f"{role}: {listed(names)}.")
    return " ".join(parts)


def line_equations(line: Line, count: int, digits: int = 5) -> list[tuple[str, str | None]]:
    """Write the first few lines about their centres, and from x = 0 where that loses no digits."""
    sums, x = line.sums, line.x.title
    heights = line.fit.estimate(line.heights(line.centres)[:count])
    slopes = line.fit.estimate(line.slopes()[:count])
    equations: list[tuple[str, str | None]] = []
    for height, slope, centre in zip(heights, slopes, line.centres + sums.x_origin, strict=False):
        start = beside(height, abs(slope) * sums.x_deviation, digits)
        if abs(centre) < 1e-9 * sums.x_deviation:
            equations.append((linear(start, [(slope, x)], digits), None))
            continue
        shifted = (
            f"({x} {'+' if centre < 0 else '-'} {beside(abs(centre), sums.x_deviation, digits)})"
        )
        intercept = beside(height - slope * centre, abs(slope) * sums.x_deviation, digits)
        near = abs(centre) < 50 * sums.x_deviation
        equations.append(
            (
                linear(start, [(slope, shifted)], digits),
                linear(intercept, [(slope, x)], digits) if near else None,
            )
        )
    return equations


def fitted_equation(study: Study, model: Model) -> str:
    """Write the right side of a fitted model that has an intercept and numeric terms."""
    analysis = Analysis(study, Model(model.formula, GENERAL))
    intercept, *slopes = analysis.fit.estimate(analysis.parameters)
    return linear(
        number(intercept, 6), list(zip(slopes, analysis.fit.design.names, strict=True)), 6
    )


def f_statement(test: FTest) -> str:
    """Write an F test."""
    if isnan(test.statistic):
        return "No test: there is no error to test against"
    return f"F({test.df}, {test.df_resid}) = {number(test.statistic)}, {p_equals(test.p_value)}"


def interval(row: "pd.Series[float]", level: float) -> str:
    """Write an estimate with its interval."""
    if isnan(row["ci_low"]):
        return number(row["estimate"])
    low, high = (beside(row[end], row["std_error"]) for end in ("ci_low", "ci_high"))
    return f"{beside(row['estimate'], row['std_error'])}, {percent(level)} interval {low} to {high}"


def shortened(rows: Sequence[Sequence[str]], total: int) -> list[Sequence[str]]:
    """Close a table of which only the first rows are shown."""
    more = (
        [[f"({total - len(rows):,} more)", *[""] * (len(rows[0]) - 1)]] if total > len(rows) else []
    )
    return [*rows, *more]


def estimates_table(table: pd.DataFrame, label: str, level: float, total: int = 0) -> Table:
    """Lay out estimates with their intervals."""
    rows = [
        [
            str(name),
            beside(row["estimate"], row["std_error"]),
            number(row["std_error"], 4),
            "n/a"
            if isnan(row["ci_low"])
            else " to ".join(beside(row[end], row["std_error"]) for end in ("ci_low", "ci_high")),
            p_value(row["p_value"]),
        ]
        for name, row in table.iterrows()
    ]
    return Table(
        [label, "Estimate", "Std error", f"{percent(level)} interval", "p"],
        shortened(rows, total),
        "lrrrr",
    )


def models_table(
    study: Study, models: Mapping[str, Model], column: str, texts: Sequence[str]
) -> Table:
    """Lay out a family of models side by side."""
    fits = [study.fit(model) for model in models.values()]
    rows = [
        [label, text, rss, str(fit.df_resid), number(study.r_squared(model), 4)]
        for (label, model), text, fit, rss in zip(
            models.items(), texts, fits, aligned([fit.rss for fit in fits]), strict=True
        )
    ]
    return Table(["Model", column, "RSS", "df", "R²"], rows, "llrrr")


def tests_table(tests: Mapping[str, NamedTest], questions: Mapping[str, str], label: str) -> Table:
    """Lay out F tests, each beside what it asks."""
    rows = [
        [
            questions[name],
            f"{test.df}, {test.df_resid}",
            number(test.statistic),
            p_value(test.p_value),
        ]
        for name, test in ((name, named.test) for name, named in tests.items())
    ]
    return Table([label, "df", "F", "p"], rows, "lrrr")


def conclusion(analysis: Analysis) -> str:
    """Say which model the tests lead to, and why, without taking no evidence for equality."""
    level = f"At the {percent(analysis.options.alpha)} level"
    if isinstance(analysis, Lines):
        choice = _lines_conclusion(analysis, level)
    else:
        choice = _terms_conclusion(analysis, level)
    if not _rejected(analysis, LACK_OF_FIT):
        return choice
    lack = analysis.tests[LACK_OF_FIT].test
    return (
        f"{choice} But even the largest model shows lack of fit ({p_equals(lack.p_value)}), so "
        "look at plot_residuals() before relying on any of them."
    )


def _terms_conclusion(analysis: Analysis, level: str) -> str:
    dropped, chosen = analysis.eliminated
    kept = [term_name(term) for term in chosen.formula.terms if term]
    if analysis.fit.exact:
        return f"The data lie exactly on {chosen.formula.text}, so no test is needed."
    if not dropped:
        needed = [n for n in map(term_name, analysis.droppable()) if _rejected(analysis, n)]
        reason = (
            f"{level}, there is evidence that the model needs {listed(needed)}."
            if needed
            else "There is no term that can be tested and dropped."
        )
        return f"{reason} Keep {chosen.formula.text}."
    without = listed(f"{term_name(term)} ({p_equals(p)})" for term, p in dropped)
    order = ", dropped in that order" if len(dropped) > 1 else ""
    what = "the mean only" if not kept else f"{kept[0]} alone" if len(kept) == 1 else listed(kept)
    equation = chosen.formula.text
    if isinstance(analysis, Factors) and len(kept) <= 4:
        equation = f"{chosen.formula.response.title} = {fitted_equation(analysis.study, chosen)}"
    return (
        f"{level}, there is no evidence that the model needs {without}{order}. Choose {what}: "
        f"{equation}."
    )


def _rejected(analysis: Analysis, name: str) -> bool:
    return name in analysis.tests and analysis.tests[name].test.p_value <= analysis.options.alpha


def _lines_conclusion(lines: Lines, level: str) -> str:
    kind = lines.chosen.kind
    choice = f"Choose {'the ' * (kind == SINGLE)}{kind}"
    slopes, intercepts = lines.test("slopes"), lines.test("intercepts")
    if lines.study.fit(lines.chosen).exact:
        return (
            f"The data lie exactly on {'a ' * (kind == SINGLE)}{kind}, so no test is needed. "
            f"{choice}."
        )
    if any(named and isnan(named.test.p_value) for named in (slopes, intercepts)):
        return f"The tests cannot be made, so no simpler model can be accepted. Keep {kind}."
    if kind == DIFFERENT:
        return f"{level}, the slopes differ. {choice}." if slopes else f"{choice}."
    start = (
        f"{level}, there is no evidence that the slopes differ"
        if slopes
        else "The slopes cannot be compared"
    )
    if intercepts is None:
        return f"{start}. The heights cannot be compared (see the notes). {choice}."
    if kind == PARALLEL:
        return f"{start}, but the lines differ in height. {choice}."
    joint = "and" if slopes else "and there is"
    return f"{start}, {joint} no evidence that the lines differ in height. {choice}."


def closing(cautions: Sequence[str], notes: Sequence[str]) -> Iterator[Block]:
    """End a document with what is worth checking, and the notes."""
    for heading, items in (("Worth checking", cautions), ("Notes", notes)):
        if items:
            yield Heading(heading)
            yield Bullets(items)
