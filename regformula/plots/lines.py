"""Fitted lines with their points and bands, and the difference between two lines."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from regformula.analyses.lines import LineAnalysis
from regformula.analyses.pairs import Pairs, find_level
from regformula.analyses.points import line_points
from regformula.analyses.regions import band_multiplier, pairs_of_lines, regions
from regformula.arrays import Array
from regformula.data.columns import DATE
from regformula.errors import RegformulaError, percent
from regformula.formula.model import SINGLE
from regformula.plots import canvas
from regformula.report.lines import line_equations
from regformula.report.numbers import beside, number

_GRID = 60


def plot_lines(line: LineAnalysis, ax: Any, bands: bool = True) -> Axes:
    """Draw each group's points, line and confidence band."""
    points = _points(line)
    (axes,) = canvas.panels(ax, 1)
    bands = bands and len(line.sums.levels) <= len(canvas.COLOURS) and not line.fit.exact
    title = (
        line.model.kind.capitalize()
        + f", with {percent(line.options.level)} confidence bands" * bands
    )
    _draw(line, axes, points, title, equations=True, bands=bands)
    return axes


def _points(line: LineAnalysis) -> pd.DataFrame:
    """Give the rows to draw, or from sums alone, each group's point of means."""
    if line.spread is not None:
        return line_points(line)
    sums = line.sums
    means = {"x": sums.x_origin + sums.x_mean, "y": sums.y_origin + sums.y_mean}
    return pd.DataFrame(means | {"group": np.arange(len(sums.levels))})


def _ranges(line: LineAnalysis) -> Array:
    """Give the ends of each group's x. From sums, they are those of an even spread."""
    if line.spread is not None:
        return np.column_stack([line.spread.low, line.spread.high])
    sums = line.sums
    reach = sums.root_sxx * np.sqrt(3 / sums.n)
    return np.asarray(sums.x_origin + sums.x_mean[:, None] + np.outer(reach, [-1, 1]))


def plot_models(line: LineAnalysis, given: Any) -> list[Axes]:
    """Draw the members of the family side by side."""
    if line.model.group is None:
        raise RegformulaError(
            "A single line with no group has no other models to draw. Use plot()."
        )
    members = [line.member(kind) for kind in line.models]
    points = _points(members[0])
    axes = canvas.panels(given, len(members), share=True)
    for member, ax in zip(members, axes, strict=True):
        kind, fit = member.model.kind, member.fit
        chosen = " (chosen)" * (kind == line.chosen.kind)
        title = f"{kind.capitalize()}{chosen}: RSS {number(fit.rss, 4)}, {fit.df_resid:,} df"
        _draw(member, ax, points, title, equations=False, with_legend=member is members[0])
    return axes


def _draw(
    line: LineAnalysis,
    ax: Axes,
    points: pd.DataFrame,
    title: str,
    equations: bool,
    with_legend: bool = True,
    bands: bool = True,
) -> None:
    levels, ends = line.sums.levels, _ranges(line)
    if line.model.kind == SINGLE:
        ends = np.array([[ends.min(), ends.max()]])
    handles, drawn = _draw_points(line, ax, points), _draw_lines(line, ax, ends, bands)
    response, labels = line.model.formula.response.title, list(map(str, levels[: len(handles)]))
    forms = line_equations(line, len(drawn), 4) if drawn else []
    texts = [f"{response} = {plain or centred}" for centred, plain in forms]
    if line.model.kind != SINGLE and drawn:
        handles = list(zip(handles, drawn, strict=True))
        if equations:
            labels = [f"{canvas.literal(a, 24)}: {b}" for a, b in zip(labels, texts, strict=True)]
    elif drawn and equations:
        keep = len(levels) > 1
        handles, labels = [*handles * keep, *drawn], [*labels * keep, *texts]
    if handles and with_legend:
        corner = "upper left" if line.fit.estimate(line.slopes()).mean() > 0 else "upper right"
        low, high = ax.get_ylim()
        room = (high - low) * 0.045 * len(handles) * equations
        ax.set_ylim(low, high + room)
        canvas.legend(ax, handles, labels, corner, line.group_name)
    title += f" ({len(levels):,} groups)" * (len(levels) > len(canvas.COLOURS))
    canvas.label(ax, title, line.x.title, response + " (adjusted)" * bool(line.model.nuisance))
    if line.spread is None:
        canvas.note(ax, "From sums: the points are means, and the range of x is estimated")
    else:
        canvas.note_sample(ax, len(points), line.fit.n)
    canvas.date_ticks(ax, line.unit == DATE)


def _draw_points(line: LineAnalysis, ax: Axes, points: pd.DataFrame) -> list[Any]:
    """Draw the rows. Gives each group's handle for the legend, if the groups are few."""
    palette = canvas.colours(len(line.sums.levels))

    def scatter(own: pd.DataFrame, **style: Any) -> Any:
        x = canvas.on_axis(own["x"], line.unit == DATE)
        return canvas.scatter(ax, x, own["y"], len(points), **style)

    if len(palette) > len(canvas.COLOURS):
        scatter(points, color=np.array(palette)[points["group"]])
        return []
    return [
        scatter(points[points["group"] == group], color=colour, marker=canvas.MARKERS[group])
        for group, colour in enumerate(palette)
    ]


def _draw_lines(line: LineAnalysis, ax: Axes, ends: Array, bands: bool) -> list[Any]:
    """Draw a line between each pair of ends. Gives their handles, if they are few."""
    count, drawn = len(ends), []
    palette = canvas.colours(count) if count == len(line.sums.levels) else ["black"]
    if count > len(canvas.COLOURS):
        x = ends.ravel()  # matplotlib too counts dates in days since 1970
        heights = line.fit.estimate(line.heights(x, np.repeat(np.arange(count), 2)))
        segments = list(np.column_stack([x, heights]).reshape(count, 2, 2))
        alpha = max(0.15, min(1, 30 / count))
        ax.add_collection(LineCollection(segments, colors=palette, linewidths=1, alpha=alpha))
        return []
    critical = line.fit.critical(line.options.level) if bands else np.nan
    for group, ((low, high), colour) in enumerate(zip(ends, palette, strict=True)):
        x = np.linspace(low, high, _GRID)
        y, margin = line.band(line.heights(x, np.full(_GRID, group)), critical)
        shown = canvas.on_axis(x, line.unit == DATE)
        ax.fill_between(shown, y - margin, y + margin, color=colour, alpha=0.15, linewidth=0)
        drawn += ax.plot(shown, y, color=colour, linewidth=1.8)
    return drawn


def plot_difference(line: LineAnalysis, groups: Any, simultaneous: bool, given: Any) -> Axes:
    """Draw the difference between two lines, its band, and where it is significant."""
    line.problem.rows("A plot")
    if groups is None:
        pair = pairs_of_lines(line)
        if len(pair.left) > 1:
            raise RegformulaError(
                "There are more than two groups. Name two, as in plot_difference(('A', 'B'))."
            )
    else:
        levels = pairs_of_lines(line, line.sums.levels[0]).levels
        found = (
            [find_level(levels, group) for group in groups]
            if isinstance(groups, list | tuple)
            else []
        )
        if len(found) != 2 or found[0] == found[1]:
            raise RegformulaError(f"Name two different groups, as in ('A', 'B'), not {groups!r}.")
        pair = Pairs(levels, np.array(found[:1]), np.array(found[1:]))
    region = regions(line, simultaneous, pair).iloc[0]
    both, spread = np.append(pair.left, pair.right), line.spread
    assert spread is not None
    low, high = spread.low[both].min(), spread.high[both].max()
    x = np.linspace(low - 0.05 * (high - low), high + 0.05 * (high - low), 5 * _GRID)
    heights = line.heights(np.tile(x, 2), np.repeat(both, len(x)))
    y, margin = line.band(
        heights[: len(x)] - heights[len(x) :], band_multiplier(line, simultaneous)
    )
    (ax,) = canvas.panels(given, 1)
    on_axis = partial(canvas.on_axis, dates=line.unit == DATE)
    shown, blue, orange = on_axis(x), *canvas.COLOURS[:2]
    ax.axhline(0, color=canvas.GREY, linewidth=0.8)
    handles: list[Any] = [
        ax.fill_between(shown, y - margin, y + margin, color=blue, alpha=0.18, linewidth=0)
    ]
    labels = [
        f"{percent(line.options.level)} band, {'over all x' if simultaneous else 'pointwise'}"
    ]
    ax.plot(shown, y, color=blue, linewidth=1.2)
    if (differ := np.abs(y) > margin).any():
        handles += ax.plot(shown, np.where(differ, y, np.nan), color=orange, linewidth=3)
        labels.append("the lines differ")
    limits = [limit for limit in (region["low"], region["high"]) if x[0] <= limit <= x[-1]]
    if limits:
        marks = [ax.axvline(on_axis(limit), color=orange, linestyle=":") for limit in limits]
        handles.append(marks[0])
        words = (
            str(on_axis(v))[:10] if line.unit == DATE else beside(v, high - low, 4) for v in limits
        )
        labels.append(f"{line.x.title} = {' and '.join(words)}")
    for height, group, colour in zip((0.045, 0.02), both, ("black", "#999999"), strict=True):
        span = on_axis(np.array([spread.low[group], spread.high[group]]))
        handles += ax.plot(
            span,
            [height] * 2,
            color=colour,
            linewidth=3,
            transform=ax.get_xaxis_transform(),
            scaley=False,
        )
        labels.append(f"data of {line.sums.levels[group]}")
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom - 0.05 * (top - bottom), top + 0.15 * (top - bottom))
    canvas.legend(ax, handles, labels, "upper left" if y[-1] > y[0] else "upper right")
    response = line.model.formula.response.title
    canvas.label(
        ax,
        f"Difference between the lines: {pair.labels()[0]}",
        line.x.title,
        f"Difference in {response}",
    )
    canvas.date_ticks(ax, line.unit == DATE)
    return ax
