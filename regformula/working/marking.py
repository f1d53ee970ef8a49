"""Marking a class: a table with a row of answers for each student."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from regformula.analyses.tables import table
from regformula.data.batch import Request
from regformula.data.columns import Labels
from regformula.data.files import open_table
from regformula.data.grid import GridTable
from regformula.data.table import Table
from regformula.errors import RegformulaError, listed
from regformula.report.blocks import Block, Bullets, Heading
from regformula.report.blocks import Table as TableBlock
from regformula.working.checker import TWO_WAYS, Answer, Verdicts, mark, require_quantity
from regformula.working.graph import Graph

CREDITED = ("right", "rounding", "follows", "reversed")
_ADDED = ("credited", "comments")


def mark_class(graph: Graph, answers: Any, digits: int) -> pd.DataFrame:
    """Give each student's verdicts, the number that earn credit, and comments."""
    source = open_table(answers, list(graph.quantities))
    asked = [name for name in graph.quantities if name in source.names]
    if not asked:
        raise RegformulaError(
            f"No column of the answers is named after a value in the working. The columns are "
            f"{listed(source.names)}; the names are {listed(graph.quantities, 30)}."
        )
    others = [name for name in source.names if name not in asked]
    source.require([*asked, *filter(None, others)])
    for name in asked:
        require_quantity(graph, name)
    carried = {f"{name} (given)" if name in _ADDED else name: name for name in others[1:] if name}
    written = list(_students(source))
    places = [source.names.index(name) for name in asked]
    commas = _has_decimal_commas([c[i] for _, c in written for i in places if i < len(c)])
    students, rows = [], []
    for label, cells in written:
        by_name = dict(zip(source.names, cells, strict=False))
        students.append(by_name.get(others[0], "").strip() if others else label)
        given = {name: by_name.get(name, "") for name in asked}
        if commas:
            given = {name: re.sub(r"(?<=\d),(?=\d)", ".", cell) for name, cell in given.items()}
        too_long = any(cell.strip() for cell in cells[len(source.names) :])
        rows.append(
            {column: by_name.get(name, "") for column, name in carried.items()}
            | _marks(graph, given, digits, too_long)
        )
    if not rows:
        raise RegformulaError("The answers have a header but no students.")
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    marks = Verdicts(table(columns, students, others[0] if others else "row"))
    marks.attrs["unmarked"] = list(carried)
    return marks


def _has_decimal_commas(cells: Sequence[str]) -> bool:
    """Whether 1,790 has a decimal comma: another answer must, and none has a point."""
    return not any(re.search(r"\.\d", cell) for cell in cells) and any(
        re.fullmatch(r"[-+−]?\d+,\d+", cell) and not TWO_WAYS.fullmatch(cell.replace("−", "-"))
        for cell in map(str.strip, cells)
    )


def _students(source: Table) -> Iterator[tuple[Any, Sequence[str]]]:
    """Give each row's label and its cells as written, since the digits given matter."""
    if isinstance(source, GridTable):
        yield from source.written()
        return
    for columns, rows in source.pieces(
        Request(dict.fromkeys(filter(None, source.names), "labels"))
    ):
        written = []
        for column in columns.values():
            assert isinstance(column.values, Labels)
            texts = [*map(str, column.values.levels), ""]
            written.append([texts[code] for code in column.values.codes])
        yield from zip(rows.index, map(list, zip(*written, strict=True)), strict=True)


def _marks(graph: Graph, cells: dict[str, str], digits: int, too_long: bool) -> dict[str, Any]:
    verdicts = dict.fromkeys(cells, "unreadable")
    comments, answers = [], {}
    if too_long:
        comments.append("This row has more cells than the header, perhaps from a decimal comma.")
    for name, cell in {} if too_long else cells.items():
        if cell.strip() in ("", "NA"):
            verdicts[name] = "blank"
            continue
        try:
            answers[name] = Answer.read(name, cell)
        except RegformulaError as error:
            comments.append(str(error))
    for name, found in mark(graph, answers, digits).items():
        verdicts[name] = found.verdict
        if found.verdict == "wrong":
            comments.append(
                f"{name} is {found.exact:.6g}, not {cells[name].strip()}: {found.explanation}."
            )
    return verdicts | {
        "credited": sum(v in CREDITED for v in verdicts.values()),
        "comments": " ".join(comments),
    }


def marks_overview(marks: pd.DataFrame) -> Iterator[Block]:
    """Lay out a class's marks."""
    unmarked: Sequence[str] = marks.attrs["unmarked"]
    verdicts = marks.drop(columns=[*unmarked, "comments"])
    yield Heading("Marks")
    rows = [[str(student), *map(str, row)] for student, row in verdicts.iterrows()]
    yield TableBlock(
        [str(marks.index.name), *verdicts.columns], rows, "l" * len(verdicts.columns) + "r"
    )
    comments = [
        f"{student}: {comment}" for student, comment in marks["comments"].items() if comment
    ]
    comments += [
        f"The column {name!r} is not a name in the working, so it was not marked."
        for name in unmarked
    ]
    if comments:
        yield Bullets(comments)
