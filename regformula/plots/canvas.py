"""What all the plots share: colours, figures, literal text and a bounded number of points."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regformula.analyses.analysis import Analysis
from regformula.analyses.diagnostics import LARGE_COOKS_DISTANCE, batch_diagnostics
from regformula.arrays import Array
from regformula.engine.fit import Fit
from regformula.engine.sample import stacked
from regformula.errors import RegformulaError
from regformula.formula.evaluate import Scope
from regformula.formula.terms import Expression
from regformula.report.blocks import printable

# Okabe and Ito's colours, which stay distinct with the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
MARKERS = "os^DvPX*"
GREY = "#666666"
SIZE = (7.2, 4.8)
_POINTS_DRAWN = 10_000
_EXTREMES_DRAWN = 50
_POINTS_NAMED = 5


def colours(count: int) -> list[Any]:
    """Give one colour for each group."""
    if count <= len(COLOURS):
        return list(COLOURS[:count])
    return list(matplotlib.colormaps["viridis"](np.linspace(0, 0.9, count)))


def panels(given: Any, count: int, share: bool = False) -> list[Axes]:
    """Check the user's axes, or make a figure with this many."""
    if given is None:
        from matplotlib import pyplot

        across = min(count, 3)
        down = -(-count // across)
        size = SIZE if count == 1 else (4.1 * across, 3.9 * down)
        figure = pyplot.figure(figsize=size, layout="constrained")
        axes = [figure.add_subplot(down, across, 1)]
        shared = {"sharex": axes[0], "sharey": axes[0]} if share else {}
        return axes + [figure.add_subplot(down, across, i + 1, **shared) for i in range(1, count)]
    axes = list(np.ravel(np.asarray(given, dtype=object)))
    if len(axes) != count or not all(isinstance(ax, Axes) for ax in axes):
        raise RegformulaError(f"This plot needs {count} matplotlib Axes to draw on.")
    return axes


def rendered(draw: Callable[[Axes], Any], form: str) -> bytes:
    """Draw on a figure that pyplot does not know of, and give the image."""
    figure = Figure(SIZE, layout="constrained")
    if form not in (forms := ("png", "pdf", "svg", "jpg", "jpeg")):
        raise RegformulaError(f"A plot's file name must end in one of .{', .'.join(forms)}.")
    draw(figure.add_subplot())
    image = io.BytesIO()
    figure.savefig(image, format=form, dpi=130)
    return image.getvalue()


def literal(text: str, longest: int = 70) -> str:
    """Make the user's text printable, and short enough for a label."""
    text = printable(text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def label(ax: Axes, title: str, x: str, y: str) -> None:
    """Title the axes, without reading dollar signs as mathematics."""
    style: dict[str, Any] = {"parse_math": False, "usetex": False}
    ax.set_title(literal(title), fontsize="medium", **style)
    ax.set_xlabel(literal(x), **style)
    ax.set_ylabel(literal(y), **style)
    ax.spines[["top", "right"]].set_visible(False)


def legend(
    ax: Axes, handles: Sequence[Any], labels: Sequence[str], place: Any, title: str | None = None
) -> None:
    """Add a legend of literal text."""
    box = ax.legend(
        handles, ["x"] * len(labels), loc=place, fontsize="small", framealpha=0.85, alignment="left"
    )
    box.set_title(literal(title or ""))
    box.get_title().set_fontsize("small")
    for text, words in zip(box.get_texts(), labels, strict=True):
        text.set_text(literal(words, 90))
    for text in (box.get_title(), *box.get_texts()):
        text.set(parse_math=False, usetex=False)


def scatter(ax: Axes, x: Any, y: Any, total: int, **style: Any) -> Any:
    """Draw points, smaller and fainter the more of them there are in all."""
    size, alpha = (24, 0.85) if total <= 200 else (11, 0.55) if total <= 2000 else (3, 0.3)
    return ax.scatter(x, y, s=size, alpha=alpha, linewidths=0, rasterized=total > 2000, **style)


def note_sample(ax: Axes, drawn: int, total: int) -> None:
    """Say so when only some of the rows are drawn."""
    if drawn < total:
        words = f"{drawn:,} of {total:,} rows: a random sample and the extremes"
        ax.text(
            0.99,
            0.01,
            words,
            transform=ax.transAxes,
            ha="right",
            va="bottom",
            fontsize="x-small",
            color=GREY,
        )


def points(analysis: Analysis, numeric: Sequence[Expression] = ()) -> pd.DataFrame:
    """Give diagnostics, `group`, `name` and numeric columns (0, 1, ...) for the rows to draw."""
    work = partial(_batch_points, analysis.fit, analysis.model.groups, numeric)
    return analysis.study.rows("A plot").fold(work, stacked)


def _batch_points(
    fit: Fit, group: Expression | None, numeric: Sequence[Expression], scope: Scope
) -> pd.DataFrame:
    table = batch_diagnostics(fit, scope)
    rows: Array = np.arange(len(table))
    if fit.n > _POINTS_DRAWN:
        share = len(table) / fit.n
        rows = np.random.default_rng(0).choice(
            len(table), int(_POINTS_DRAWN * share), replace=False, shuffle=False
        )
        extremes = int(np.ceil(_EXTREMES_DRAWN * share))
        for column in ("residual", "leverage"):
            rows = np.union1d(
                rows, np.argpartition(np.abs(table[column].to_numpy()), -extremes)[-extremes:]
            )
    table = table.iloc[rows].copy()
    table["group"] = (
        0
        if group is None
        else scope.labels(group)[rows].positions_in(fit.design.summary.levels[group])
    )
    unusual = (table["studentized"].abs() > 3) | (table["cooks_distance"] > LARGE_COOKS_DISTANCE)
    names = np.full(len(rows), "", dtype=object)
    if unusual.sum() <= _POINTS_NAMED:
        for i in np.flatnonzero(unusual):
            names[i] = scope.batch.rows.describe(rows[i]).partition(" (")[0]
    table["name"] = names
    for position, expression in enumerate(numeric):
        table[position] = scope.numbers(expression)[rows].astype(float)
    return table
