"""What all the plots share: colours, figures, literal text and points."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

from regformula.errors import RegformulaError
from regformula.report.blocks import printable

# Okabe and Ito's colours, which stay distinct with the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
MARKERS = "os^DvPX*"
GREY = "#666666"
SIZE = (7.2, 4.8)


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


def on_axis(x: Any, dates: bool) -> Any:
    """Show days since 1970 as dates."""
    return (np.asarray(x) * 86_400e3).astype("datetime64[ms]") if dates else x


def date_ticks(ax: Axes, dates: bool) -> None:
    """Label an axis of dates briefly."""
    if dates:
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]


def note_sample(ax: Axes, drawn: int, total: int) -> None:
    """Say so when only some of the rows are drawn."""
    if drawn < total:
        note(ax, f"{drawn:,} of {total:,} rows: a random sample and the extremes")


def note(ax: Axes, words: str) -> None:
    """Write a small remark in the corner."""
    place: dict[str, Any] = {"transform": ax.transAxes, "ha": "right", "va": "bottom"}
    ax.text(0.99, 0.01, words, fontsize="x-small", color=GREY, **place)
