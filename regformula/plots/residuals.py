"""Plots that suit any model: observed against fitted, residuals, and added variables."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from regformula import limits
from regformula.analyses.analysis import Analysis
from regformula.analyses.diagnostics import diagnostics
from regformula.analyses.factors import Factors
from regformula.analyses.lines import Lines
from regformula.errors import RegformulaError
from regformula.plots import canvas
from regformula.report.numbers import number

_BLUE, _ORANGE = canvas.COLOURS[:2]


def plot_observed(analysis: Analysis, given: Any) -> Axes:
    """Draw the response against its fitted values."""
    points = canvas.points(analysis)
    (ax,) = canvas.panels(given, 1)
    fitted, response = points["fitted"], analysis.model.formula.response.title
    canvas.scatter(ax, fitted, fitted + points["residual"], len(points), color=_BLUE)
    ends = [fitted.min(), fitted.max()]
    r_squared = number(analysis.study.r_squared(analysis.model), 3)
    canvas.legend(
        ax,
        ax.plot(ends, ends, color=_ORANGE),
        [f"observed = fitted (R² = {r_squared})"],
        "upper left",
    )
    canvas.label(ax, analysis.model.formula.text, f"Fitted {response}", f"Observed {response}")
    canvas.note_sample(ax, len(points), analysis.fit.n)
    return ax


def plot_residuals(analysis: Analysis, given: Any) -> list[Axes]:
    """Draw studentised residuals against fitted values, normal quantiles and leverage."""
    points = canvas.points(analysis)
    points = points[np.isfinite(points["studentized"])]
    if points.empty:
        raise RegformulaError(
            "There are no studentised residuals to draw: the fit is exact, or has 1 df left."
        )
    axes = canvas.panels(given, 3)
    residual, total = points["studentized"].to_numpy(), analysis.fit.n
    levels = analysis.sums.levels if isinstance(analysis, Lines) else ("",)
    # In a sample with the extremes added, a residual's rank among all the rows is not known.
    everything = analysis.study.rows("A plot").source.whole is not None and len(points) < total
    ordered = np.sort(diagnostics(analysis)["studentized"].dropna() if everything else residual)
    chances = (np.searchsorted(ordered, residual) + 0.5) / len(ordered)
    across = (
        points["fitted"].to_numpy(),
        special.ndtri(chances.clip(max=1 - 0.5 / len(ordered))),
        points["leverage"].to_numpy(),
    )
    titles = (
        ("Pattern or changing spread?", "Fitted value"),
        ("Normal errors?", "Normal quantile"),
        ("Influential rows?", "Leverage"),
    )
    palette, groups = np.array(canvas.colours(len(levels))), points["group"].to_numpy()
    for ax, x, (title, name) in zip(axes, across, titles, strict=True):
        canvas.scatter(ax, x, residual, len(points), color=palette[groups])
        canvas.label(ax, title, name, "Studentised residual")
        for i in np.flatnonzero(points["name"] != ""):
            text = " " + canvas.literal(points["name"].iloc[i], 20)
            ax.annotate(text, (x[i], residual[i]), size="x-small", va="center", parse_math=False)
    axes[1].axline((0, 0), slope=1, color=canvas.GREY, linewidth=0.8)
    for ax in axes[::2]:
        ax.axhline(0, color=canvas.GREY, linewidth=0.8)
    if 1 < len(levels) <= len(canvas.COLOURS):
        handles = [axes[1].scatter([], [], color=colour, s=20) for colour in palette]
        canvas.legend(
            axes[1], handles, [canvas.literal(str(level), 24) for level in levels], "upper left"
        )
    canvas.note_sample(axes[0], len(points), total if total > 10_000 else 0)
    return axes


def plot_added(analysis: Factors, given: Any) -> list[Axes]:
    """Draw each factor against the response, with the other factors taken out of both."""
    names, fit = analysis.names, analysis.fit
    if len(names) > limits.PANELS:
        raise RegformulaError(
            f"Added-variable plots are limited to {limits.PANELS} factors, and there are "
            f"{len(names)}."
        )
    points = canvas.points(
        analysis, [factor.expression for factor in analysis.model.formula.factors]
    )
    parameters = fit.design.shared_parameters()
    inverse = (whitened := fit.whiten(parameters).shared) @ whitened.T
    centred = points[list(range(len(names)))].to_numpy() - analysis.centred[0][:-1]
    unexplained = centred @ inverse / np.diag(inverse)  # each factor's residual on the others
    axes, response = canvas.panels(given, len(names)), analysis.model.formula.response.title
    for ax, name, x, slope in zip(
        axes, names, unexplained.T, fit.estimate(parameters), strict=True
    ):
        canvas.scatter(ax, x, slope * x + points["residual"], len(points), color=_BLUE)
        ends = np.array([x.min(), x.max()])
        ax.plot(ends, slope * ends, color=_ORANGE)
        others = names[1 - names.index(name)] if len(names) == 2 else "the others"
        canvas.label(
            ax,
            f"Partial slope of {name}: {number(slope, 4)}",
            f"{name}, given {others}",
            f"{response}, given {others}",
        )
    canvas.note_sample(axes[0], len(points), fit.n)
    return axes
