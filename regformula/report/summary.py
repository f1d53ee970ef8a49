"""What R's summary() of a linear model shows."""

from collections.abc import Iterator

from regformula.analyses.analysis import Analysis
from regformula.analyses.diagnostics import residual_quartiles
from regformula.report import wording
from regformula.report.blocks import Block, Heading, Table
from regformula.report.numbers import beside, number, p_value


def summary(analysis: Analysis) -> Iterator[Block]:
    """Give the residuals' quartiles, the coefficients with their tests, and the fit."""
    yield Heading(f"Summary: {analysis.model.formula.text}", 1)
    if quartiles := residual_quartiles(analysis):
        yield Heading("Weighted residuals" if analysis.problem.weights else "Residuals")
        header = ["Min", "1Q", "Median", "3Q", "Max"]
        yield Table(header, [[number(value, 4) for value in quartiles]], "rrrrr")
    yield Heading("Coefficients")
    columns = analysis.coefficient_table()[["estimate", "std_error", "statistic", "p_value"]]
    rows = [
        [str(name), beside(estimate, error), number(error, 4), number(t, 4), p_value(p)]
        for name, estimate, error, t, p in columns.itertuples()
    ]
    yield Table(["Term", "Estimate", "Std error", "t", "p"], rows, "lrrrr")
    yield wording.fit_statement(analysis)
