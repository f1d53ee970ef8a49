"""The working in general matrix form, for any model and any contrast."""

from collections.abc import Iterator

import numpy as np

from regformula.analyses.analysis import Analysis
from regformula.analyses.contrasts import Contrast, contrast_table
from regformula.analyses.matrices import NormalEquations, design_rows
from regformula.analyses.tables import NamedTest
from regformula.errors import listed, percent
from regformula.report import wording
from regformula.report.blocks import Block, Equations, Heading, Math, Matrices, Paragraph
from regformula.report.numbers import as_math, p_equals
from regformula.working.graph import Graph
from regformula.working.typeset import derivation, matrix

THETA = Math("theta", r"\hat{\theta}")
_PARAMETERS_WORKED = 200
_TESTS_WORKED = 12


def normal_equations(analysis: Analysis) -> Iterator[Block]:
    """Show X, X'X, its inverse and X'Y."""
    names = analysis.parameter_names
    if len(names) > _PARAMETERS_WORKED:
        yield Paragraph(f"With {len(names):,} parameters, the matrices are too large to show.")
        return
    equations = NormalEquations.of(analysis)
    w = "W" * (analysis.problem.weights is not None)
    if equations is None:
        yield Paragraph(
            "Some columns of X are redundant, so X'X has no inverse. Only estimable combinations "
            "are given."
        )
        return
    order = f"The columns of X follow the parameters: {listed(names)}."
    weighted = " W is the diagonal matrix of the weights." if w else ""
    shown = design_rows(analysis, equations)
    if shown is None:
        yield Paragraph(
            f"{order} X itself needs the rows, but X'{w}X and X'{w}Y follow from the "
            f"sums.{weighted}"
        )
    else:
        yield Paragraph(order + weighted)
        columns = [matrix(values) for values in shown[:2]]
        for cells in columns:
            for position in reversed(shown[2]):
                cells.insert(position, [Math(":", r"\vdots")] * len(cells[0]))
        yield Matrices([(Math("X", "X"), columns[0]), (Math("Y", "Y"), columns[1])])
    yield Matrices(
        [
            (Math(f"X'{w}X", f"X'{w}X"), matrix(equations.xx)),
            (Math(f"X'{w}Y", f"X'{w}Y"), matrix(equations.xy)),
        ]
    )
    yield Matrices([(_inverse(analysis), matrix(equations.inverse))])


def _inverse(analysis: Analysis) -> Math:
    w = "W" * (analysis.problem.weights is not None)
    return Math(f"(X'{w}X)⁻¹", f"(X'{w}X)^{{-1}}")


def general_steps(analysis: Analysis, graph: Graph) -> Iterator[Block]:
    """Work through any linear model."""
    options, inverse = analysis.options, _inverse(analysis)
    w = "W" * (analysis.problem.weights is not None)
    yield Heading("The model")
    yield Paragraph(
        graph.limitation,
        " In matrix form the model is ",
        Math("E(Y) = X theta", r"E(Y) = X\theta"),
        ".",
    )
    yield from normal_equations(analysis)
    yield Heading("The estimates")
    yield Paragraph("Least squares solves the normal equations.")
    estimates = analysis.fit.estimate(analysis.parameters)
    yield Matrices(
        [
            (
                Math(f"theta = {inverse.text} X'{w}Y", rf"\hat{{\theta}} = {inverse.tex} X'{w}Y"),
                matrix(estimates),
            )
        ]
    )
    yield from _error(analysis, graph)
    shown = analysis.parameter_table(2 * wording.ROWS_SHOWN)
    yield wording.estimates_table(shown, "Parameter", options.level, len(analysis.parameters))
    if analysis.tests:
        yield Heading("The tests")
        if options.cov:
            wald = Math(
                "F = (L theta)'(L V L')⁻¹(L theta) / q",
                r"F = (L\hat{\theta})'(LVL')^{-1}(L\hat{\theta})/q",
            )
            yield Paragraph(
                "Each is a Wald test, ",
                wald,
                ", where the q rows of L are the restrictions that give the smaller model.",
            )
        else:
            yield Paragraph(
                "Each F is the fall in RSS for each parameter added, divided by an estimate of "
                "the error variance."
            )
        for name, named in list(analysis.tests.items())[:_TESTS_WORKED]:
            yield from _f_test(name, named)


def _error(analysis: Analysis, graph: Graph) -> Iterator[Block]:
    options, inverse = analysis.options, _inverse(analysis)
    yield Heading("The error")
    source = (
        "the scatter of replicates about their own means"
        if options.error == "pure"
        else "the residual sum of squares"
    )
    yield Paragraph(f"The variance is estimated from {source}.")
    yield derivation(graph, "df", "s2", "t_crit")
    if options.cov is None:
        yield Paragraph(
            "The covariance of the estimates is ",
            Math(f"V = s² {inverse.text}", f"V = s^{{2}}{inverse.tex}"),
            ".",
        )
    else:
        scale = {"HC0": "e²", "HC1": "e² n/df", "HC2": "e²/(1 - h)", "HC3": "e²/(1 - h)²"}[
            options.cov
        ]
        sandwich = Math(
            f"V = {inverse.text} X' D X {inverse.text}", f"V = {inverse.tex} X'DX {inverse.tex}"
        )
        residual = "weight times the residual" if analysis.problem.weights else "residual"
        yield Paragraph(
            f"With {options.cov} the covariance is the sandwich ",
            sandwich,
            f", where D is diagonal with {scale} for each row, e is the {residual} and h the "
            "leverage.",
        )


def _f_test(name: str, named: NamedTest) -> Iterator[Block]:
    test = named.test
    yield Paragraph(f"{name}: {named.reduced} against {named.full}. {wording.f_statement(test)}.")
    if test.statistic > 0 and not np.isnan(test.sum_sq):
        gain, variance = as_math(test.sum_sq), as_math(test.sum_sq / test.df / test.statistic)
        ratio = Math(
            f"({gain.text} / {test.df}) / {variance.text}",
            rf"\frac{{{gain.tex} / {test.df}}}{{{variance.tex}}}",
        )
        yield Equations([[Math("F", "F"), ratio, as_math(test.statistic)]])


def contrast_steps(analysis: Analysis, contrast: Contrast) -> Iterator[Block]:
    """Work through the interval for each row of a contrast."""
    results, fit, level = (
        contrast_table(analysis, contrast),
        analysis.fit,
        analysis.options.level,
    )
    yield Heading("The model")
    yield from normal_equations(analysis)
    yield Matrices([(THETA, matrix(analysis.fit.estimate(analysis.parameters)))])
    t, inverse, s2 = (
        as_math(fit.critical(level)),
        _inverse(analysis),
        as_math(fit.error.variance),
    )
    for weights, constant, (label, row) in zip(
        contrast.weights, contrast.constants, results.iterrows(), strict=True
    ):
        yield Heading(f"The contrast {label}")
        yield Matrices([(Math("b'", "b'"), matrix(weights[None]))])
        estimate, se = as_math(row["estimate"]), as_math(row["std_error"])
        added = f" {'-' if constant < 0 else '+'} " if constant else ""
        size = as_math(abs(constant)) if constant else Math("", "")
        chains = [
            [
                Math("estimate", r"\mathrm{estimate}"),
                Math(f"b'theta{added}{size.text}", rf"b'\hat{{\theta}}{added}{size.tex}"),
                estimate,
            ]
        ]
        error = Math("se", r"\mathrm{se}")
        if fit.robust is None:
            factor = as_math(fit.covariance(analysis.parameters.mixed(weights[None]))[0, 0])
            chains.append([Math("c", "c"), Math(f"b'{inverse.text}b", f"b'{inverse.tex}b"), factor])
            numbers = Math(
                f"sqrt({s2.text} × {factor.text})", rf"\sqrt{{{s2.tex} \times {factor.tex}}}"
            )
            chains.append([error, Math("sqrt(s² c)", r"\sqrt{s^{2}c}"), numbers, se])
        else:
            yield Paragraph(f"V is the {analysis.options.cov} covariance of the estimates.")
            chains.append([error, Math("sqrt(b'Vb)", r"\sqrt{b'Vb}"), se])
        point = f"{(1 + level) / 2:.12g}"
        chains.append(
            [
                Math("t_crit", "t^{*}"),
                Math(f"t({fit.error.df}; {point})", rf"t({fit.error.df};\,{point})"),
                t,
            ]
        )
        low, high = as_math(row["ci_low"]), as_math(row["ci_high"])
        chains.append(
            [
                Math("interval", r"\mathrm{interval}"),
                Math(
                    f"{estimate.text} ± {t.text} × {se.text}",
                    rf"{estimate.tex} \pm {t.tex} \times {se.tex}",
                ),
                Math(f"({low.text}, {high.text})", rf"({low.tex},\ {high.tex})"),
            ]
        )
        yield Equations(chains)
        if not np.isnan(row["p_value"]):
            reading = (
                "excludes 0, so there is evidence"
                if row["p_value"] < 1 - level
                else "contains 0, so there is no evidence"
            )
            yield Paragraph(
                f"The {percent(level)} interval {reading} that {label} differs from 0 "
                f"({p_equals(row['p_value'])})."
            )
        if caveat := analysis.caveat(weights):
            yield Paragraph(f"Take care: {label} {caveat}.")
