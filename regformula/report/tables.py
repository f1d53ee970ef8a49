"""An analysis of variance, or a table of means or gaps, laid out with what it says of itself."""

from collections.abc import Iterator

import pandas as pd

from regformula.report import wording
from regformula.report.blocks import Block, Bullets, Heading, Paragraph, Table
from regformula.report.numbers import number, p_value

_ROWS_SHOWN = 40
_GIVEN = {1: "those above it", 2: "all that do not contain it", 3: "all the others"}


def anova(table: pd.DataFrame, kind: int) -> Iterator[Block]:
    """Lay out the terms, and then the error."""
    shown, last = table[:-1][:_ROWS_SHOWN], table.iloc[-1]
    rows = [
        [str(name), f"{df:,}", number(total, 6), number(mean, 6), number(f), p_value(p)]
        for name, df, total, mean, f, p, *_ in shown.itertuples()
    ]
    error = [last.get("note") or "residual", f"{last['df']:,.0f}"]
    error += [number(last["sum_sq"], 6), number(last["mean_sq"], 6), "", ""]
    header = ["Term", "df", "Sum of squares", "Mean square", "F", "p"]
    yield Heading(f"Analysis of variance, type {kind}: each term given {_GIVEN[kind]}")
    yield Table(header, [*wording.shortened(rows, len(table) - 1), error], "lrrrrr")
    yield _notes(shown)


def estimates(table: pd.DataFrame, level: float, tested: bool = True) -> Iterator[Block]:
    """Lay out means or their differences."""
    shown, first = table[:_ROWS_SHOWN], table.iloc[0]
    if isinstance(shown.index, pd.MultiIndex):
        shown = shown.set_axis([", ".join(map(str, labels)) for labels in shown.index])
    label = ", ".join(str(name or "pair") for name in table.index.names)
    laid = wording.estimates_table(shown, label, level, len(table))
    yield laid if tested else Table(laid.header[:-1], [r[:-1] for r in laid.rows], laid.align[:-1])
    phrases = {"at": "At x = {:.6g}.", "held": "At {}.", "averaged_over": "Averaged over {}."}
    phrases["adjust"] = "Adjustment for several comparisons: {}."
    if said := [phrase.format(first[name]) for name, phrase in phrases.items() if name in table]:
        yield Paragraph(" ".join(said))
    yield _notes(shown)


def _notes(table: pd.DataFrame) -> Bullets:
    """Give each row's note, or just one if they all have the same."""
    notes = table["note"] if "note" in table else pd.Series(dtype=object)
    if len(notes) > 1 and notes.nunique() == 1 and notes.iloc[0]:
        return Bullets([f"{notes.iloc[0]}."])
    return Bullets([f"{label}: {note}." for label, note in notes.items() if note])
