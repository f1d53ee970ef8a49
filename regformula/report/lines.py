"""The account of a line model: its equations, the three models, their tests and the choice."""

from collections.abc import Iterator
from itertools import chain
from math import isnan

from regformula.analyses import means
from regformula.analyses.lines import LineAnalysis
from regformula.analyses.margins import Margins
from regformula.analyses.tables import LACK_OF_FIT, table
from regformula.errors import listed
from regformula.formula.model import DIFFERENT, PARALLEL, SINGLE
from regformula.inference.functions import LinearFunctions
from regformula.report import terms, wording
from regformula.report.blocks import Block, Finding, Heading, Paragraph, Table
from regformula.report.numbers import beside, linear
from regformula.report.wording import ROWS_SHOWN, Account

_GROUPS_WITH_PAIRS_SHOWN = 4
_QUESTIONS = {
    "slopes": "Do the slopes differ? Null hypothesis: the lines are parallel.",
    "intercepts": (
        "Taken as parallel, do the lines differ in height? Null hypothesis: they coincide."
    ),
    "lines": "Both at once. Null hypothesis: one line serves all the groups.",
    LACK_OF_FIT: "Do the means stray from straight lines? Null hypothesis: no lack of fit.",
}


def lines_account(line: LineAnalysis) -> Account:
    """Describe a line model, with its family if it has groups."""
    model, own = line.model, [f"Numeric x: {line.x.title}."]
    if model.group is None:
        body, conclusion = _one_line(line), terms.choice(line)
    else:
        own.append(f"Groups: {model.group.title} ({listed(line.sums.levels, 6)}).")
        body, conclusion = _family(line), _choice(line)
    nuisance = dict.fromkeys(factor for term in model.nuisance for factor in term)
    roles = wording.roles(line, list(nuisance), own, ("Covariates", "Further factors"))
    return Account(model.kind.capitalize(), roles, chain(_fitted_lines(line), body), conclusion)


def line_equations(line: LineAnalysis, count: int, digits: int = 5) -> list[tuple[str, str | None]]:
    """Write the first few lines about their centres, and from x = 0 where that loses no digits."""
    x, deviation = line.x.title, line.sums.x_deviation
    heights, intercepts, slopes = (
        line.t_test(functions[:count])["estimate"]
        for functions in (line.heights(line.centres), line.heights(0.0), line.slopes())
    )
    equations: list[tuple[str, str | None]] = []
    for height, intercept, slope, centre in zip(
        heights, intercepts, slopes, line.centres, strict=False
    ):
        at_centre, at_zero = (
            beside(y, abs(slope) * deviation, digits) for y in (height, intercept)
        )
        if abs(centre) < 1e-9 * deviation:
            equations.append((linear(at_centre, [(slope, x)], digits), None))
            continue
        shifted = f"({x} {'+' if centre < 0 else '-'} {beside(abs(centre), deviation, digits)})"
        plain = linear(at_zero, [(slope, x)], digits) if abs(centre) < 50 * deviation else None
        equations.append((linear(at_centre, [(slope, shifted)], digits), plain))
    return equations


def _fitted_lines(line: LineAnalysis) -> Iterator[Block]:
    response, sums, one = line.model.formula.response.title, line.sums, line.model.kind == SINGLE
    equations = line_equations(line, 1 if one else ROWS_SHOWN)
    both = all(
        plain and (one or len(response + centred + plain) < 62) for centred, plain in equations
    )
    texts = [
        f"{response} = " + (f"{centred} = {plain}" if both else plain or centred)
        for centred, plain in equations
    ]
    yield Heading("Fitted line" if one else "Fitted lines")
    if one:
        yield Paragraph(texts[0])
        return
    rows = [
        [str(v), f"{n:,}", text] for v, n, text in zip(sums.levels, sums.n, texts, strict=False)
    ]
    header = [line.group_name or "", "n", "Equation"]
    yield Table(header, wording.shortened(rows, len(sums.levels)), "lrl")


def _one_line(line: LineAnalysis) -> Iterator[Block]:
    found = line.t_test(LinearFunctions.stack([line.heights(0.0), line.parameters]))
    x = line.x.title
    names = [f"intercept (at {x} = 0)", f"alpha (at the mean of {x})", "beta (slope)"]
    yield Heading("Estimates")
    yield wording.estimates_table(table(found, names), "Term", line.options.level)
    yield wording.fit_statement(line, overall=False)
    yield from terms.tests(line, overall=False)  # with one slope, that is the same test


def _family(line: LineAnalysis) -> Iterator[Block]:
    yield Heading("Models")
    formulas = [model.formula.text for model in line.models.values()]
    yield wording.models_table(line.problem, line.models, "Formula", formulas)
    yield Heading("Tests")
    for name, named in line.tests.items():
        details = [wording.f_statement(named.test)]
        if name in ("slopes", "intercepts"):
            details += _pair_details(line.member(named.full), slopes=name == "slopes")
        if name == "intercepts" and line.chosen.kind == DIFFERENT:
            details.append(
                "The slopes differ, so the gap changes with x: see gaps(at=) and regions()."
            )
        yield Finding(_QUESTIONS[name], details)


def _pair_details(line: LineAnalysis, slopes: bool) -> list[str]:
    groups = len(line.sums.levels)
    if groups > _GROUPS_WITH_PAIRS_SHOWN:
        method = "different.slope_differences()" if slopes else "parallel.gaps()"
        return [f"For each pair, see {method}."]
    found = means.differences(line, Margins(line, slopes=slopes), "tukey", None)
    what, adjusted = "Difference in slope" if slopes else "Gap", " (Tukey)" * (groups > 2)
    return [
        f"{what}, {label}: {wording.interval(row, line.options.level)}{adjusted}"
        for label, row in found.dropna(subset="estimate").iterrows()
    ]


def _choice(line: LineAnalysis) -> str:
    """Say which model the tests lead to, and why, without taking no evidence for equality."""
    kind, level = line.chosen.kind, wording.at_level(line)
    choice = f"Choose {'the ' * (kind == SINGLE)}{kind}"
    slopes, intercepts = line.tests.get("slopes"), line.tests.get("intercepts")
    if not line.problem.plain_fit(line.chosen).rss:
        lines = f"{'a ' * (kind == SINGLE)}{kind}"
        return f"The data lie exactly on {lines}, so no test is needed. {choice}."
    if any(named and isnan(named.test.p_value) for named in (slopes, intercepts)):
        return f"The tests cannot be made, so no simpler model can be accepted. Keep {kind}."
    if kind == DIFFERENT:
        return f"{level}, the slopes differ. {choice}." if slopes else f"{choice}."
    start = f"{level}, there is no evidence that the slopes differ"
    start = start if slopes else "The slopes cannot be compared"
    if intercepts is None:
        return f"{start}. The heights cannot be compared (see the notes). {choice}."
    if kind == PARALLEL:
        return f"{start}, but the lines differ in height. {choice}."
    joint = "and" if slopes else "and there is"
    return f"{start}, {joint} no evidence that the lines differ in height. {choice}."
