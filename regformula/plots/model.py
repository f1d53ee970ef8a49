"""The picture of a general model: its curves, its means, or else its fitted values."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from regformula.analyses.analysis import Analysis
from regformula.analyses.profiles import Profiles, choose_profiles
from regformula.data.columns import DATE
from regformula.errors import percent
from regformula.plots import canvas
from regformula.plots.residuals import plot_observed

_LEVELS_NAMED = 40


def plot_model(analysis: Analysis, given: Any) -> Axes:
    """Draw the mean response across one variable, with a trace for each level of another."""
    profiles = choose_profiles(analysis, len(canvas.COLOURS))
    if profiles is None:
        return plot_observed(analysis, given)
    (ax,) = canvas.panels(given, 1)
    level = percent(analysis.options.level)
    if profiles.levels is None:
        handles, title = _curves(ax, profiles), f"Fitted curve, with its {level} confidence band"
        if len(handles) > 1:
            title = f"Fitted curves, with {level} confidence bands"
    else:
        kind = "Adjusted means" if profiles.adjusted else "Means"
        handles, title = _means(ax, profiles), f"{kind}, with {level} confidence intervals"
    if len(handles) > 1:
        names = [canvas.literal(str(trace), 24) for trace in profiles.traces]
        canvas.legend(ax, handles, names, "best", profiles.trace_name)
    response = analysis.model.formula.response.title + " (adjusted)" * profiles.adjusted
    canvas.label(ax, title, profiles.name, response)
    canvas.note_sample(ax, len(profiles.points), analysis.fit.n)
    return ax


def _curves(ax: Axes, profiles: Profiles) -> list[Any]:
    handles, points, dates = [], profiles.points, profiles.unit == DATE
    for trace, colour in enumerate(canvas.colours(len(profiles.traces))):
        means, own = (rows[rows["trace"] == trace] for rows in (profiles.means, points))
        style = {"color": colour, "marker": canvas.MARKERS[trace]}
        dots = canvas.scatter(ax, canvas.on_axis(own["x"], dates), own["y"], len(points), **style)
        x = canvas.on_axis(means["x"], dates)
        ax.fill_between(x, means["ci_low"], means["ci_high"], color=colour, alpha=0.15, linewidth=0)
        handles.append((dots, *ax.plot(x, means["estimate"], color=colour, linewidth=1.8)))
    canvas.date_ticks(ax, dates)
    return handles


def _means(ax: Axes, profiles: Profiles) -> list[Any]:
    handles, points, count = [], profiles.points, len(profiles.traces)
    levels, width = profiles.levels or (), 0.5 / count if count > 1 else 0.4
    jitter = np.random.default_rng(0).uniform(-0.3 * width, 0.3 * width, len(points))
    for trace, colour in enumerate(canvas.colours(count)):
        means, own = profiles.means[profiles.means["trace"] == trace], points["trace"] == trace
        shift = (trace - (count - 1) / 2) * width
        x = (points["x"] + jitter + shift)[own]
        canvas.scatter(ax, x, points["y"][own], len(points), color=colour).set_alpha(0.3)
        margins = np.abs(means[["ci_low", "ci_high"]].to_numpy().T - means["estimate"].to_numpy())
        size, cap = (7, 4) if len(levels) <= _LEVELS_NAMED else (2, 0)
        style: dict[str, Any] = {"marker": canvas.MARKERS[trace], "ms": size, "capsize": cap}
        style |= {"color": colour if count > 1 else "black", "linestyle": "-" if count > 1 else ""}
        handles.append(ax.errorbar(means["x"] + shift, means["estimate"], margins, **style))
    ticks = range(0, len(levels), -(-len(levels) // _LEVELS_NAMED))
    names = [canvas.literal(str(levels[i]), 20) for i in ticks]
    crowded = len(names) * max(map(len, names)) > 70
    slant: dict[str, Any] = (
        {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    )
    ax.set_xticks(ticks, names, parse_math=False, usetex=False, **slant)
    ax.set_xlim(-0.6, len(levels) - 0.4)
    return handles
