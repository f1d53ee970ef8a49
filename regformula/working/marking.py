"""Marking a class: a table with a row of answers for each student."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from regformula.analyses.tables import table
from regformula.data.batch import Request
from regformula.data.columns import Labels
from regformula.data.files import open_table
from regformula.data.grid import GridTable
from regformula.data.table import Table
from regformula.data.text import TextTable
from regformula.errors import RegformulaError, listed, unknown
from regformula.report import blocks
from regformula.report.document import Document
from regformula.working.answers import TWO_WAYS
from regformula.working.checker import CREDITED
from regformula.working.slips import UNEXPLAINED
from regformula.working.verdicts import Question, Verdicts

_ADDED = ("credited", "comments")
_GIVEN = " (given)"
_TIMES = re.compile(r"time ?stamp|\b(time|date|submitted)\b", re.IGNORECASE)


class Marks(Verdicts):
    """A class's marks, displayed with the slips that were made and any column left unmarked."""

    @property
    def slips(self) -> pd.DataFrame:
        """Each slip with the answer that it was in, and how many students made it, most first."""
        return pd.DataFrame(self.attrs["slips"], columns=["answer", "slip", "students"])

    def __repr__(self) -> str:
        return Document(marks_overview(self)).to_text()

    def _repr_html_(self) -> str:
        return Document(marks_overview(self))._repr_html_()


def mark_class(question: Question, answers: Any, student: str | None) -> Marks:
    """Give each student's verdicts, what they wrote, the number that earn credit, and comments."""
    source = open_table(answers, [*question.graph.quantities, *filter(None, [student])])
    if student is not None and student not in source.names:
        raise unknown("column", student, source.names)
    asked, unmarked = _columns(
        question, [name for name in source.names if name not in ("", student)]
    )
    source.require([*asked.values(), *unmarked])
    if student is None:
        student = min(unmarked, key=lambda name: bool(_TIMES.search(name)), default=None)
        unmarked.pop(student or "", None)
    written = list(_students(source))
    places = [source.names.index(column) for column in asked.values()]
    commas = _has_decimal_commas([str(c[i]) for _, c in written for i in places if i < len(c)])
    taken = {*_ADDED, *(column + _GIVEN for column in asked.values())}
    carried = {name + _GIVEN * (name in taken): name for name in unmarked}
    students, rows, slips = [], [], Counter[tuple[str, str]]()
    for label, cells in written:
        by_name = dict.fromkeys(source.names, "") | dict(zip(source.names, cells, strict=False))
        students.append(label if student is None else str(by_name[student]).strip())
        too_long = any(str(cell).strip() for cell in cells[len(source.names) :])
        rows.append(
            {column: str(by_name[name]) for column, name in carried.items()}
            | _marks(question, asked, {} if too_long else by_name, commas, slips)
            | {column + _GIVEN: str(by_name[column]).strip() for column in asked.values()}
        )
    if not rows:
        raise RegformulaError("The answers have a header but no students.")
    marks = Marks(
        table({name: [row[name] for row in rows] for name in rows[0]}, students, student or "row")
    )
    marks.attrs["unmarked"] = {column: unmarked[name] for column, name in carried.items()}
    marks.attrs["slips"] = [(*slip, count) for slip, count in slips.most_common()]
    return marks


def _columns(question: Question, names: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Find the column of each value to mark, in the working's order, and why not of the others."""
    asked: dict[str, str] = {}
    unmarked = {}
    for column in sorted(names, key=lambda column: column not in question.graph):
        try:
            name = question.names.find(column) and question.require(column)
        except RegformulaError as error:
            unmarked[column] = str(error)
            continue
        if not name:
            unmarked[column] = "It is not a name in the working."
        elif asked.setdefault(name, column) != column:
            unmarked[column] = f"It is another name for {asked[name]!r}."
    if not asked:
        raise RegformulaError(
            f"No column of the answers is named after a value in the working. The columns are "
            f"{listed(names)}; the names are {listed(question.graph.quantities, 30)}."
        )
    order = [name for name in asked if name not in question.graph] + list(question.graph.quantities)
    return {name: asked[name] for name in order if name in asked}, unmarked


def _has_decimal_commas(cells: Sequence[str]) -> bool:
    """Whether 1,790 has a decimal comma: another answer must, and none has a point."""
    return not any(re.search(r"\.\d", cell) for cell in cells) and any(
        re.fullmatch(r"[-+−]?\d+,\d+", cell) and not TWO_WAYS.fullmatch(cell.replace("−", "-"))
        for cell in map(str.strip, cells)
    )


def _students(source: Table) -> Iterator[tuple[Any, Sequence[Any]]]:
    """Give each row's label and its cells, as text only where trailing zeros were kept."""
    if isinstance(source, TextTable):
        yield from source.written()
    elif isinstance(source, GridTable):
        yield from ((number, [*map(_stored, row)]) for number, row in source.written())
    else:
        request = Request(dict.fromkeys(filter(None, source.names), "labels"))
        for columns, rows in source.pieces(request):
            written = []
            for column in columns.values():
                assert isinstance(column.values, Labels)
                levels = [*column.values.levels, ""]
                written.append([levels[code] for code in column.values.codes])
            yield from zip(rows.index, map(list, zip(*written, strict=True)), strict=True)


def _stored(cell: str) -> Any:
    """Take a workbook's cell for a number, if it is written just as a number would be."""
    if not re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d*[1-9])?", cell):
        return cell
    return float(cell) if "." in cell else int(cell)


def _marks(
    question: Question,
    asked: Mapping[str, str],
    cells: Mapping[str, Any],
    commas: bool,
    slips: Counter[tuple[str, str]],
) -> dict[str, Any]:
    verdicts, answers = dict.fromkeys(asked.values(), "unreadable"), {}
    comments = ["This row has more cells than the header, perhaps from a decimal comma."] * (
        not cells
    )
    for name, column in asked.items() if cells else ():
        cell = cells[column]
        if str(cell).strip() in ("", "NA"):
            verdicts[column] = "blank"
            continue
        try:
            is_text = commas and isinstance(cell, str)
            answers[name] = question.read(
                name, re.sub(r"(?<=\d),(?=\d)", ".", cell) if is_text else cell
            )
        except RegformulaError as error:
            comments.append(str(error))
    for name, found in question.mark(answers).items():
        column = asked[name]
        verdicts[column] = found.verdict
        if found.verdict not in CREDITED:
            is_number = name in question.graph
            wrote = f" is {found.exact:.6g}, not {str(cells[column]).strip()}" * is_number
            comments.append(f"{column}{wrote}: {found.explanation}.")
            slip = found.explanation.removesuffix(", with the groups in the opposite order")
            slips[
                column, UNEXPLAINED if slip.startswith(UNEXPLAINED) or not is_number else slip
            ] += 1
    credited = sum(verdict in CREDITED for verdict in verdicts.values())
    return verdicts | {"credited": credited, "comments": " ".join(comments)}


def marks_overview(marks: Marks) -> Iterator[blocks.Block]:
    """Lay out a class's marks, with what each student wrote, and then the slips."""
    unmarked: Mapping[str, str] = marks.attrs["unmarked"]
    asked = [name for name in map(str, marks) if f"{name}{_GIVEN}" in marks and name not in _ADDED]
    yield blocks.Heading("Marks")
    rows = [
        [
            str(student),
            *(f"{row[name + _GIVEN]} {row[name]}".strip() for name in asked),
            str(row["credited"]),
        ]
        for student, row in marks.iterrows()
    ]
    yield blocks.Table([str(marks.index.name), *asked, "credited"], rows, "l" * len(asked) + "lr")
    comments = [f"{student}: {text}" for student, text in marks["comments"].items() if text]
    comments += (f"The column {name!r} was not marked. {why}" for name, why in unmarked.items())
    if comments:
        yield blocks.Bullets(comments)
    if slips := marks.attrs["slips"]:
        yield blocks.Heading("Common slips")
        rows = [[str(count), answer, slip] for answer, slip, count in slips]
        yield blocks.Table(["Students", "Answer", "Slip"], rows, "rll")
