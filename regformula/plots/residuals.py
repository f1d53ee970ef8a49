"""Plots that suit any model: observed against fitted, residuals, and added variables."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from regformula import limits
from regformula.analyses.analysis import Analysis
from regformula.analyses.factors import FactorAnalysis
from regformula.analyses.points import cooks_contour, drawn_points, smoothed
from regformula.errors import RegformulaError
from regformula.plots import canvas
from regformula.report.numbers import number

_BLUE, _ORANGE = canvas.COLOURS[:2]


def plot_observed(analysis: Analysis, given: Any) -> Axes:
    """Draw the response against its fitted values."""
    points = drawn_points(analysis)
    (ax,) = canvas.panels(given, 1)
    fitted, response = points["fitted"], analysis.model.formula.response.title
    canvas.scatter(ax, fitted, fitted + points["residual"], len(points), color=_BLUE)
    ends = [fitted.min(), fitted.max()]
    r_squared = number(analysis.problem.r_squared(analysis.model), 3)
    diagonal = ax.plot(ends, ends, color=_ORANGE)
    canvas.legend(ax, diagonal, [f"observed = fitted (R² = {r_squared})"], "upper left")
    canvas.label(ax, analysis.model.formula.text, f"Fitted {response}", f"Observed {response}")
    canvas.note_sample(ax, len(points), analysis.fit.n)
    return ax


def plot_residuals(analysis: Analysis, given: Any) -> list[Axes]:
    """Draw studentised residuals against fitted values, normal quantiles and leverage."""
    factor = analysis.model.groups
    points = drawn_points(analysis, [factor] if factor else [])
    points, sampled = points[np.isfinite(points["studentized"])], len(points) < analysis.fit.n
    if points.empty:
        raise RegformulaError(
            "There are no studentised residuals to draw: the fit is exact, or has 1 df left."
        )
    axes = canvas.panels(given, 3)
    residual = points["studentized"].to_numpy()
    levels = analysis.problem.summary.levels[factor] if factor else ("",)
    across = points[["fitted", "quantile", "leverage"]].to_numpy().T
    titles = (
        ("Pattern or changing spread?", "Fitted value"),
        ("Normal errors?", "Normal quantile"),
        ("Influential rows?", "Leverage"),
    )
    palette, groups = np.array(canvas.colours(len(levels))), points[0].to_numpy() if factor else 0
    for ax, x, (title, name) in zip(axes, across, titles, strict=True):
        canvas.scatter(ax, x, residual, len(points), color=palette[groups] if factor else _BLUE)
        canvas.label(ax, title, name, "Studentised residual")
        for i in np.flatnonzero(points["name"] != ""):
            text = " " + canvas.literal(points["name"].iloc[i], 12) + " "
            side = "right" if x[i] > (x.min() + x.max()) / 2 else "left"
            ax.annotate(text, (x[i], residual[i]), size="x-small", ha=side, parse_math=False)
    axes[0].plot(*smoothed(across[0], residual), color="black", linewidth=1.2)
    _cooks_contours(analysis, axes[2], across[2].max())
    axes[1].axline((0, 0), slope=1, color=canvas.GREY, linewidth=0.8)
    for ax in axes[::2]:
        ax.axhline(0, color=canvas.GREY, linewidth=0.8)
    if 1 < len(levels) <= len(canvas.COLOURS):
        handles = [axes[1].scatter([], [], color=colour, s=20) for colour in palette]
        names = [canvas.literal(str(level), 24) for level in levels]
        canvas.legend(axes[1], handles, names, "upper left")
    if sampled:
        canvas.note_sample(axes[0], len(points), analysis.fit.n)
    return axes


def _cooks_contours(analysis: Analysis, ax: Axes, largest: float) -> None:
    """Draw where Cook's distance is 0.5 and 1, as far as that is in view."""
    ax.set_xlim(0, min(1.12 * largest, 1))
    ax.set_ylim(ax.get_ylim())
    leverage, handles = np.linspace(*ax.get_xlim(), 202)[1:-1], []
    for distance, dashes in ((0.5, ":"), (1, "--")):
        size = cooks_contour(analysis.fit, leverage, distance)
        both = np.column_stack([size, -size])
        drawn = ax.plot(leverage, both, color=canvas.GREY, linestyle=dashes, linewidth=1)
        if (size < np.abs(ax.get_ylim()).max()).any():
            handles.append(drawn[0])
    if handles:
        canvas.legend(ax, handles, ["Cook's 0.5", "Cook's 1"][: len(handles)], "lower left")


def plot_added(analysis: FactorAnalysis, given: Any) -> list[Axes]:
    """Draw each factor against the response, with the other factors taken out of both."""
    names, fit = analysis.names, analysis.fit
    if len(names) > limits.PANELS:
        raise RegformulaError(
            f"Added-variable plots are limited to {limits.PANELS} factors, and there are "
            f"{len(names)}."
        )
    points = drawn_points(analysis, [f.expression for f in analysis.model.formula.factors])
    unexplained = analysis.unexplained(points[list(range(len(names)))].to_numpy())
    axes, response = canvas.panels(given, len(names)), analysis.model.formula.response.title
    for ax, name, x, slope in zip(axes, names, unexplained.T, analysis.partial_slopes, strict=True):
        canvas.scatter(ax, x, slope * x + points["residual"], len(points), color=_BLUE)
        ends = np.array([x.min(), x.max()])
        ax.plot(ends, slope * ends, color=_ORANGE)
        others = names[1 - names.index(name)] if len(names) == 2 else "the others"
        title = f"Partial slope of {name}: {number(slope, 4)}"
        canvas.label(ax, title, f"{name}, given {others}", f"{response}, given {others}")
    canvas.note_sample(axes[0], len(points), fit.n)
    return axes
