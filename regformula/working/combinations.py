"""A contrast or a fitted value, worked on from a model's own quantities."""

import re
from collections.abc import Iterator
from contextlib import suppress
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np

from regformula import limits
from regformula.analyses import contrasts, prediction
from regformula.analyses.matrices import NormalEquations
from regformula.arrays import Array
from regformula.errors import RegformulaError, percent
from regformula.report.blocks import Block, Heading, Math, Matrices, Paragraph
from regformula.report.numbers import beside
from regformula.report.wording import ROWS_SHOWN
from regformula.working import formulas, shared_steps
from regformula.working.base import Working
from regformula.working.formulas import CONTRAST, Parts
from regformula.working.graph import Graph, Quantity
from regformula.working.typeset import derivation, matrix

_MEAN = Parts("yhat_se", "", "", "mean_low", "mean_high")
_NEW_READING = Parts("pred_se", "", "", "pred_low", "pred_high")


class Combination(NamedTuple):
    """Weights b on the parameters, plus a known number."""

    label: str
    weights: Array
    added: float
    is_point: bool = False
    scatter: float | str = ""  # a new reading's variance over σ², or why there is none


def read_contrasts(working: Working, spec: Any) -> list[Combination]:
    """Read each row of a contrast, refusing one that cannot be estimated."""
    contrast = contrasts.read_contrast(working.analysis, spec)
    contrasts.contrast_table(working.analysis, contrast)
    labels = (shorten(label, 200, placeholder=" ...") for label in contrast.labels)
    rows = zip(labels, contrast.weights, contrast.constants.tolist(), strict=True)
    return [Combination(*row) for row in rows]


def read_points(working: Working, at: Any) -> list[Combination]:
    """Read each point at which to predict, refusing one that cannot be estimated."""
    analysis, problem = working.analysis, working.analysis.problem
    frame, index = prediction.read_points(analysis, at, problem.weights)
    if not 0 < len(frame) == len(index) <= ROWS_SHOWN:
        raise RegformulaError(f"at= needs from 1 to {ROWS_SHOWN} points, with no missing value.")
    if len(analysis.parameter_names) > limits.WORKED_PARAMETERS:
        raise RegformulaError(
            f"at= is limited to {limits.WORKED_PARAMETERS:,} parameters. Use predict()."
        )
    table = prediction.predict(analysis, at, "confidence")
    scatter: Any
    try:
        remedy = f"Give {problem.weights!r} in at="
        scatter = prediction.new_reading_variance(analysis, frame.batch.weights, remedy)
    except RegformulaError as error:
        scatter = str(error).replace('interval="confidence"', "the interval for the mean")
    rows = working.equations.rows(frame, response=False)[:, :-1]
    offsets, scatters = (
        np.broadcast_to(v, len(rows)) for v in (frame.total(problem.offsets), scatter)
    )
    notes = table.get("note", [""] * len(rows))
    return [
        Combination(note, row, offset, True, own)
        for note, row, offset, own in zip(
            notes, rows, offsets.tolist(), scatters.tolist(), strict=True
        )
    ]


def extended(working: Working, *asked: Combination) -> Graph:
    """Give the working's graph with a contrast, a fitted value or both."""
    graph = working.graph.changed({})
    for each in asked:
        (_add_point if each.is_point else _add_contrast)(working, graph, each)
    return graph


def _add_contrast(working: Working, graph: Graph, contrast: Combination) -> None:
    working.add_estimate(graph, "estimate", CONTRAST.se, contrast.weights, contrast.added)
    formulas.add_test(graph, "estimate", CONTRAST, working.suffix)
    graph.aliases |= {"c": "estimate_factor", "contrast": "estimate"}


def _add_point(working: Working, graph: Graph, point: Combination) -> None:
    earlier, suffix = set(graph.quantities), working.suffix
    working.add_estimate(graph, "yhat", _MEAN.se, point.weights, point.added, point=True)
    formulas.add_interval(graph, "yhat", _MEAN, suffix)
    graph.aliases |= {"mean_se": _MEAN.se, "se_fit": _MEAN.se, "h": "yhat_factor"}
    if isinstance(point.scatter, str):
        graph.limitation = f"{graph.limitation} {point.scatter}".strip()
    else:
        factor = f"{point.scatter:.15g} + yhat_factor"
        formulas.add_standard_error(graph, _NEW_READING.se, factor, suffix)
        graph.route(pred_se=f"sqrt(s2{suffix} * {point.scatter:.15g} + yhat_se ** 2)")
        formulas.add_interval(graph, "yhat", _NEW_READING, suffix)
        graph.slip("this is for the mean; a new reading adds its own variance", pred_se="yhat_se")
        graph.slip(
            "this is for a new reading; the mean has no variance of its own to add",
            yhat_se=f"sqrt(s2{suffix} * ({factor}))",
        )
    # The point names its group, which a student who swaps two groups calls by the other number.
    for name in (graph.quantities.keys() - earlier) if graph.mirror else ():
        if (formula := graph.quantities[name].formula) != (swapped := _swapped(formula)):
            graph.mirror[name] = Quantity(swapped)


def _swapped(formula: str | None) -> str | None:
    numbered = r"\b(n|w|xbar|ybar|Sxx|alpha|beta)([12])\b"
    return formula and re.sub(numbered, lambda found: f"{found[1]}{3 - int(found[2])}", formula)


def combination_steps(working: Working, asked: list[Combination]) -> Iterator[Block]:
    """Work through the interval for each."""
    analysis, own, level = working.analysis, working.suffix, working.options.level
    shown = len(analysis.parameter_names) <= shared_steps.MATRICES_SHOWN
    rss = f"RSS{own}" if working.graph.exact(f"RSS{own}").is_finite() else None
    yield Heading("The model")
    if shown:
        yield from shared_steps.normal_equations(working.equations, rss)
    yield derivation(working.graph, f"df{own}", f"s2{own}", f"t_crit{own}")
    for each in asked[: 2 * ROWS_SHOWN]:
        graph = extended(working, each)
        name = "yhat" if each.is_point else "estimate"
        yield Heading("The fitted value" if each.is_point else f"The contrast {each.label}")
        if analysis.fit.robust is not None:
            yield Paragraph(
                f"Its standard error is sqrt(b'Vb), with V the {working.options.cov} covariance."
            )
        elif shown:
            yield from weights_steps(working.equations, each.weights, name)
        added = [n for n in graph.quantities if n not in working.graph]
        yield derivation(graph, *(n for n in added if not (working.options.cov and "factor" in n)))
        if each.is_point:
            yield _point_reading(graph, each, level)
            continue
        yield from shared_steps.interval_reading(graph, "ci", level, f"{each.label} differs from 0")
        if caveat := analysis.caveat(each.weights):
            yield Paragraph(f"Take care: {each.label} is {caveat}.")


def weights_steps(equations: NormalEquations, weights: Array, name: str) -> Iterator[Block]:
    """Show b' and the row b'(X'X)⁻¹, from which the variance of an estimate follows."""
    factor = shared_steps.notation(equations, "b'(X'~X)⁻¹b")
    yield Paragraph(
        f"{name} is the combination b of the parameters. Its variance is s² times {name}_factor, "
        "which is ",
        factor,
        ".",
    )
    yield Matrices([(Math("b'", "b'"), matrix(weights[None]))])
    with suppress(RegformulaError):  # where there is no inverse
        row = weights[None] @ equations.inverse
        yield Matrices([(shared_steps.notation(equations, "b'(X'~X)⁻¹"), matrix(row))])


def _point_reading(graph: Graph, point: Combination, level: float) -> Paragraph:
    def between(parts: Parts) -> str:
        return " and ".join(beside(graph[end], graph[parts.se]) for end in parts[3:])

    if not graph["yhat_se"] > 0:
        return Paragraph("There is no estimate of error, so there is no interval.")
    reading = point.scatter
    if not isinstance(reading, str):
        reading = (
            f"One new reading has its own scatter too, and lies between {between(_NEW_READING)}."
        )
    return Paragraph(
        f"With {percent(level)} confidence, the mean there is between {between(_MEAN)}. {reading}",
        f" The point is {point.label}." * bool(point.label),
    )
