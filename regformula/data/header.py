"""Finding a table's header, among the first rows of a file, by the formula's names."""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import NamedTuple, TypeAlias

from regformula.data.spelling import folded
from regformula.errors import RegformulaError, listed

Row: TypeAlias = Sequence[str]

HEAD_ROWS = 200
_VALUE = re.compile(r"\s*([-+−]?[.,]?\d[-+\d.,:/e ]*|true|false)\s*", re.IGNORECASE)


class Header(NamedTuple):
    """The names of the columns, and the number of rows above the data.

    Among the ways to read a file, such as its separators or sheets, the largest `fit` is best.
    """

    names: Row
    rows: int
    fit: tuple[int, ...]


def is_filled(row: Row) -> bool:
    """Whether any cell has more than spaces in it."""
    return bool("".join(row).strip())


def holds_values(row: Row) -> bool:
    """Whether any cell is a number, a date, true or false."""
    return any(map(_VALUE.fullmatch, row))


def find_header(
    head: Sequence[Row], wanted: Collection[str], columns: Sequence[str] | None
) -> Header:
    """Choose the row that holds the most wanted names, with rows of its own width below it."""
    filled = [(number, row) for number, row in enumerate(head) if is_filled(row)]
    if not filled:
        return Header((), 0, (0, 0))
    if columns is not None:
        return _given_header([row for _, row in filled], columns)
    names = {folded(name) for name in wanted}
    fits = [
        (
            len(names & {folded(cell) for cell in row}),
            len(row) > 1
            and any(len(below) - len(row) in (0, 1) for _, below in filled[i + 1 : i + 3]),
        )
        for i, (_, row) in enumerate(filled)
    ]
    # A later row that fits as well is preferred, but never at the cost of a row of values.
    first = fits.index(best := max(fits))
    rivals = takewhile(lambda i: not holds_values(filled[i][1]), range(first, len(filled)))
    chosen = max(
        (i for i in rivals if fits[i] == best),
        key=lambda i: (sum(any(map(str.isalpha, cell)) for cell in filled[i][1]), i),
        default=first,
    )
    number, row = filled[chosen]
    return Header(row, number + 1, best)


def _given_header(rows: Sequence[Row], columns: Sequence[str]) -> Header:
    """Put the user's names over the columns, from the first that is not empty."""
    spans = [[i for i, cell in enumerate(row) if cell.strip()] for row in rows]
    margin = min(span[0] for span in spans)
    widths = [span[-1] + 1 - margin for span in spans]
    fit = (widths.count(len(columns)), sum(bool(_VALUE.fullmatch(c)) for r in rows for c in r))
    return Header([*[""] * margin, *columns], 0, fit)


def match_names(header: Row, wanted: Collection[str], place: str) -> tuple[list[str], list[str]]:
    """Give the column names, in the formula's spelling where only the case differs, and notes."""
    names, notes = [cell.strip() for cell in header], []
    for name in wanted:
        alike = [cell for cell in names if folded(cell) == folded(name) and cell not in wanted]
        if name in names or not alike:
            continue
        if len(alike) > 1:
            raise RegformulaError(
                f"{name!r} could be any of the columns {listed(map(repr, alike))}{place}. "
                "Write it exactly as the header does."
            )
        names[names.index(alike[0])] = name
        notes.append(f"The column {alike[0]!r} was read as {name!r}.")
    return names, notes
