"""One student's answers, from their names as written to a table of verdicts."""

import re
from collections.abc import Mapping
from math import isnan
from typing import Any

import pandas as pd
from tabulate import tabulate

from regformula.analyses.matrices import MATRIX_NAMES
from regformula.analyses.tables import table
from regformula.errors import RegformulaError, listed
from regformula.working.answers import Answer, checked_digits
from regformula.working.base import Working
from regformula.working.checker import CREDITED, Mark, Sheet, better_order
from regformula.working.combinations import extended, read_contrasts, read_points
from regformula.working.graph import Graph
from regformula.working.matrix_answers import MatrixSheet, read_matrix
from regformula.working.names import Names


class Verdicts(pd.DataFrame):
    """A DataFrame that is displayed whole, since pandas would cut each explanation short.

    Any operation on it gives an ordinary DataFrame.
    """

    def __repr__(self) -> str:
        cells = self.map(lambda c: "" if c != c else f"{c:.7g}" if isinstance(c, float) else c)
        align = ["right" if dtype.kind in "fi" else "left" for dtype in self.dtypes]
        return tabulate(
            cells.itertuples(name=None),
            [str(self.index.name or ""), *self.columns],
            "plain",
            disable_numparse=True,
            colalign=["left", *align],
        )

    def _repr_html_(self) -> str:
        html = self.to_html(classes="tex2jax_ignore mathjax_ignore", na_rep="")
        return re.sub("<(t[dh])>", r'<\1 style="text-align: left">', html)


class Question:
    """What answers are judged against: a working, with any contrast and point that were set."""

    def __init__(self, working: Working, digits: Any, at: Any, contrast: Any) -> None:
        points = [] if at is None else read_points(working, at)
        rows = [] if contrast is None else read_contrasts(working, contrast)
        if len(points) > 1 or len(rows) > 1:
            raise RegformulaError("Answers are checked for one point and one contrast at a time.")
        self._working, self._digits = working, checked_digits(digits)
        self.graph = extended(working, *rows, *points)
        self._mirrored = self.graph.changed(self.graph.mirror) if self.graph.mirror else None
        self.names = Names(self.graph, MATRIX_NAMES)

    def require(self, written: object) -> str:
        """Give the working's own name for a value, refusing one that cannot be checked."""
        name = self.names.require(written)
        if name in MATRIX_NAMES:
            self._working.equations[name]
        elif isnan(self.graph[name]):
            raise RegformulaError(
                f"{written} has no value for these data, so it cannot be checked. "
                f"{self.graph.limitation}".strip()
            )
        return name

    @staticmethod
    def read(name: str, written: Any) -> Any:
        """Read a number, or a matrix."""
        return (read_matrix if name in MATRIX_NAMES else Answer.read)(name, written)

    def mark(self, answers: Mapping[str, Any]) -> dict[str, Mark]:
        """Judge the answers that `read` gave, by the working's own names."""
        marks = self._mark(self.graph, answers)
        if self._mirrored and any(mark.verdict not in CREDITED for mark in marks.values()):
            return better_order(marks, self._mark(self._mirrored, answers))
        return marks

    def _mark(self, graph: Graph, answers: Mapping[str, Any]) -> dict[str, Mark]:
        matrices = {name: answers[name] for name in MATRIX_NAMES if name in answers}
        numbers = {name: answer for name, answer in answers.items() if name not in matrices}
        if not matrices:
            return Sheet(graph, numbers, self._digits).mark()
        own = MatrixSheet(self._working, matrices, graph is self._mirrored)
        graph = graph.changed({})
        own.add_routes(graph)
        sheet = Sheet(graph, numbers, self._digits)
        return own.mark(sheet) | sheet.mark()


def check(question: Question, answers: Mapping[str, Any]) -> pd.DataFrame:
    """Tabulate verdicts in the order of the working, under the names that were written."""
    if not answers:
        names = listed(question.graph.quantities, 30)
        raise RegformulaError(f"Give answers by name. The names are {names}.")
    written: dict[str, str] = {}
    for key in answers:
        if (first := written.setdefault(question.require(key), key)) != key:
            raise RegformulaError(f"{first} and {key} are two names for one value. Give one.")
    marks = question.mark(
        {name: question.read(name, answers[key]) for name, key in written.items()}
    )
    first_wrong = next((found for found in marks.values() if found.verdict == "wrong"), None)
    reasons = (
        "first step to go wrong: " * (found is first_wrong) + found.explanation
        for found in marks.values()
    )
    columns = {field: [getattr(found, field) for found in marks.values()] for field in Mark._fields}
    columns["explanation"] = [f"{reason[0].upper()}{reason[1:]}." for reason in reasons]
    return Verdicts(table(columns, [written[name] for name in marks]))
