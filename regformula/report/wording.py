"""Sentences and tables that every family shares, in its account and in its working."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import isnan
from typing import NamedTuple

import pandas as pd

from regformula.analyses import tables
from regformula.analyses.analysis import Analysis
from regformula.analyses.goodness import adjusted_r_squared
from regformula.analyses.tables import LACK_OF_FIT, NamedTest
from regformula.errors import counted, listed, percent
from regformula.formula.model import Model
from regformula.formula.terms import Factor
from regformula.inference.linear_fit import FTest
from regformula.prepare.problem import Problem
from regformula.report.blocks import Block, Bullets, Heading, Paragraph, Table
from regformula.report.numbers import aligned, beside, number, p_equals, p_value

ROWS_SHOWN = 12


class Account(NamedTuple):
    """What a family has to say about one of its models. The working has the same frame."""

    title: str
    roles: str
    body: Iterable[Block]
    conclusion: str

    def blocks(self, analysis: Analysis) -> Iterator[Block]:
        """Lay it out."""
        yield Heading(f"{self.title}: {analysis.model.formula.text}", 1)
        yield Paragraph(self.roles)
        yield from self.body
        if self.conclusion:
            yield Heading("Conclusion")
            yield Paragraph(self.conclusion, _lack_of_fit(analysis))


def _lack_of_fit(analysis: Analysis) -> str:
    if analysis.options.error != "pure" or not analysis.rejects(LACK_OF_FIT):
        return ""
    p = p_equals(analysis.tests[LACK_OF_FIT].test.p_value)
    return (
        f" But even the largest model shows lack of fit ({p}), so look at plot_residuals() before "
        "relying on any of them."
    )


def roles(
    analysis: Analysis,
    factors: Sequence[Factor],
    first: Sequence[str] = (),
    nouns: tuple[str, str] = ("Numeric", "Categorical"),
) -> str:
    """Say what each variable is in the model."""
    response, levels = analysis.model.formula.response.title, analysis.problem.summary.levels
    numeric = [factor.name for factor in factors if not factor.categorical]
    groups = [f"{f.title} ({len(levels[f.expression]):,} levels)" for f in factors if f.categorical]
    named = zip(nouns, (numeric, groups), strict=True)
    rest = [f"{noun}: {listed(names)}." for noun, names in named if names]
    return " ".join([f"{counted(analysis.fit.n, 'row')}. Response: {response}.", *first, *rest])


def at_level(analysis: Analysis) -> str:
    """Open a conclusion."""
    return f"At the {percent(analysis.options.alpha)} level"


def fit_statement(analysis: Analysis, overall: bool = True) -> Bullets:
    """Say how well a model fits."""
    fit, test = analysis.fit, overall and analysis.overall_test()
    shares = analysis.problem.r_squared(analysis.model), adjusted_r_squared(analysis)
    lines = [
        f"Residual SD {number(fit.residual_error.variance**0.5)}, on {fit.df_resid:,} df",
        "R² = {}, adjusted {}".format(*(number(share, 4) for share in shares)),
    ]
    if test and fit.rss:
        lines.append(f"All the terms at once: {f_statement(test)}")
    return Bullets(lines)


def f_statement(test: FTest) -> str:
    """Write an F test."""
    if isnan(test.statistic):
        return "No test: there is no error to test against"
    return f"F({test.df}, {test.df_resid}) = {number(test.statistic)}, {p_equals(test.p_value)}"


def interval(row: "pd.Series[float]", level: float) -> str:
    """Write an estimate with its interval."""
    if isnan(row["ci_low"]):
        return number(row["estimate"])
    return f"{beside(row['estimate'], row['std_error'])}, {percent(level)} interval {_limits(row)}"


def _limits(row: "pd.Series[float]") -> str:
    low, high = (beside(row[end], row["std_error"]) for end in ("ci_low", "ci_high"))
    return "n/a" if isnan(row["ci_low"]) else f"{low} to {high}"


def shortened(rows: Sequence[Sequence[str]], total: int) -> list[Sequence[str]]:
    """Close a table of which only the first rows are shown."""
    if total <= len(rows):
        return list(rows)
    return [*rows, [f"({total - len(rows):,} more)", *[""] * (len(rows[0]) - 1)]]


def estimates_table(table: pd.DataFrame, label: str, level: float, total: int = 0) -> Table:
    """Lay out estimates with their intervals."""
    rows = []
    for name, row in table.iterrows():
        estimate, error = beside(row["estimate"], row["std_error"]), number(row["std_error"], 4)
        rows.append([str(name), estimate, error, _limits(row), p_value(row["p_value"])])
    header = [label, "Estimate", "Std error", f"{percent(level)} interval", "p"]
    return Table(header, shortened(rows, total), "lrrrr")


def models_table(
    problem: Problem, models: Mapping[str, Model], column: str, texts: Sequence[str]
) -> Table:
    """Lay out a family of models side by side."""
    found = tables.models_table(problem, models)
    columns = (models, texts, aligned(found["rss"].tolist()), found["df_resid"], found["r_squared"])
    rows = [
        [label, text, rss, str(df), number(share, 4)]
        for label, text, rss, df, share in zip(*columns, strict=True)
    ]
    return Table(["Model", column, "RSS", "df", "R²"], rows, "llrrr")


def tests_table(tests: Mapping[str, NamedTest], questions: Mapping[str, str]) -> Table:
    """Lay out F tests, each beside what it asks."""
    rows = [
        [questions[name], f"{t.df}, {t.df_resid}", number(t.statistic), p_value(t.p_value)]
        for name, (_, _, t) in tests.items()
    ]
    return Table(["Null hypothesis", "df", "F", "p"], rows, "lrrr")


def closing(cautions: Sequence[str], notes: Sequence[str]) -> Iterator[Block]:
    """End a document with what is worth checking, and the notes."""
    for heading, items in (("Worth checking", cautions), ("Notes", notes)):
        if items:
            yield Heading(heading)
            yield Bullets(items)
