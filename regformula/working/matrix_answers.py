"""Verdicts on a student's matrices, each naming the first entry that is wrong."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from regformula import limits
from regformula.analyses.matrices import MATRIX_NAMES, NormalEquations
from regformula.arrays import Array
from regformula.errors import RegformulaError
from regformula.working.answers import ENOUGH_DIGITS, Answer
from regformula.working.base import TERMS_WORKED, Working
from regformula.working.checker import EXACT, SOUND, Mark, Sheet
from regformula.working.graph import Graph

# A value and its half unit in each entry.
Entries = tuple[Array, Array]


def read_matrix(name: str, written: Any) -> Entries:
    """Read a matrix or a vector: a frame, an array, lists, or text with rows ended by ;."""
    if isinstance(written, str):
        written = [row.replace(",", " ").split() for row in written.strip("[] ").split(";")]
    cells = np.array(written, dtype=object)
    if not 1 <= cells.ndim <= 2 or not 0 < cells.size <= limits.CHECKED_ENTRIES:
        raise RegformulaError(
            f"{name} must be rows of numbers, with at most {limits.CHECKED_ENTRIES:,} entries."
        )
    cells = (
        cells.reshape(-1, 1) if name.endswith("Y") and 1 in (cells.ndim, *cells.shape) else cells
    )
    answers = [Answer.read(name, cell) for cell in cells.ravel()]
    finest = min(0.5, *(answer.half_unit for answer in answers))
    answers = [a.padded(ENOUGH_DIGITS) if a.hidden_zeros or a.digits < 2 else a for a in answers]
    values, half_units = np.array([answer[:2] for answer in answers]).T
    if finest <= 0.05 * np.abs(values).max():  # it may be rounded to one number of decimals
        half_units = np.maximum(half_units, finest)
    return values.reshape(len(cells), -1), half_units.reshape(len(cells), -1)


class MatrixSheet:
    """The matrices on one answer sheet."""

    def __init__(self, working: Working, answers: Mapping[str, Entries], mirrored: bool) -> None:
        self._working, self._answers = working, answers
        self._usual, self._names = working.usual_form
        self._order = np.array(working.swapped) if mirrored and working.swapped else slice(None)
        self._in_usual_form: set[str] = set()
        self.marks: dict[str, Mark] = {}

    def add_routes(self, graph: Graph) -> None:
        """Let the estimates, RSS and standard errors follow from the matrices."""
        working = self._working
        if self._is_small and working.entry(0) not in graph:
            formulas, first = working.add_entries(graph), working.entry(0, 0)
            rss = {f"RSS{working.suffix}": formulas.pop(f"RSS{working.suffix}")}
            errors = {
                working.tested[name].parts.se: f"sqrt(s2{working.suffix} * {working.entry(j, j)})"
                for j, name in enumerate(self._names)
            }
            graph.route(first, **formulas, **errors)
            graph.route(working.entry(0), **formulas, **rss)

    @property
    def _is_small(self) -> bool:
        return len(self._names) <= TERMS_WORKED and "XtX_inv" in self._usual

    def mark(self, sheet: Sheet) -> dict[str, Mark]:
        """Judge each matrix, and carry its entries on to the rest of the sheet."""
        for name in filter(self._answers.__contains__, MATRIX_NAMES):
            self.marks[name] = self._judge(name, sheet.precision.digits)
        for name in ("XtX", "XtX_inv", "XtY") if self._is_small else ():
            if name in self._in_usual_form:
                self._carry(sheet, name)
        return self.marks

    def _carry(self, sheet: Sheet, name: str) -> None:
        (values, half_units), sound = self._answers[name], self.marks[name].verdict in SOUND
        if name == "XtX" and sound:
            return
        if name == "XtX":
            values = np.linalg.pinv(values)
            half_units = np.abs(values) * 10.0 ** (1 - sheet.precision.digits)
        for i, j in np.ndindex(values.shape):
            entry = self._working.entry(*([i] if name == "XtY" else [i, j]))
            sheet.carry(entry, float(values[i, j]), float(half_units[i, j]), sound)

    def _forms(self, name: str) -> Iterator[tuple[NormalEquations, pd.DataFrame]]:
        """Give the right forms of a matrix: for a single line, X may be centred or not."""
        for equations in {id(e): e for e in (self._usual, self._working.equations)}.values():
            table = pd.DataFrame(equations[name])
            table = table if name in ("X", "Y") else table.iloc[self._order]
            yield equations, table if name.endswith("Y") else table.iloc[:, self._order]

    def _judge(self, name: str, digits: int) -> Mark:
        values, half_units = self._answers[name]
        forms = list(self._forms(name))
        if values.shape != (shape := forms[0][1].shape):
            size = "it should be {} by {}, not {} by {}".format(*shape, *values.shape)
            return Mark(np.nan, np.nan, "wrong", size)

        def misses(target: Any, share: float) -> Array:
            target = np.asarray(target)
            return np.asarray(np.abs(values - target) > half_units + share * np.abs(target))

        rounding = 10.0 ** (1 - digits)
        equations, exact = min(forms, key=lambda form: misses(form[1], rounding).sum())
        if equations is self._usual:
            self._in_usual_form.add(name)
        if not misses(exact, 1e-9).any():
            return Mark(np.nan, np.nan, "right", EXACT)
        kept = Mark(np.nan, np.nan, "rounding", f"within what keeping {digits} digits can cause")
        if not (wrong := misses(exact, rounding)).any():
            return kept
        for source, target in self._from_own(name, equations, digits):
            if target.shape == values.shape and not misses(target, 2 * rounding).any():
                if source not in self.marks or self.marks[source].verdict in SOUND:
                    return kept
                return Mark(np.nan, np.nan, "follows", f"right given your own {source}")
        i, j = np.argwhere(wrong)[0]
        place = f"row {i + 1}, column {j + 1} ({exact.index[i]}, {exact.columns[j]})"
        if name.endswith("Y"):
            place = f"row {i + 1} ({exact.index[i]})"
        right, count = float(exact.to_numpy()[i, j]), int(wrong.sum())
        others = f", and it is one of {count:,} wrong entries" * (count > 1)
        reason = f"the entry in {place} should be {right:.6g}, not {values[i, j]:.6g}{others}"
        return Mark(values[i, j], right, "wrong", reason)

    def _from_own(
        self, name: str, equations: NormalEquations, digits: int
    ) -> Iterator[tuple[str, Array]]:
        """Work a matrix from the student's earlier ones, or from a rounded X'X."""
        own = {key: values for key, (values, _) in self._answers.items()}
        with suppress(ValueError):  # matrices of the wrong size, or with no inverse
            if name == "XtX_inv":
                rounded = np.vectorize(lambda value: float(f"{value:.{digits}g}"))
                yield (
                    "XtX",
                    np.linalg.inv(own["XtX"] if "XtX" in own else rounded(equations["XtX"])),
                )
            elif name.startswith("Xt") and own.keys() & {"X", name[-1]}:
                left, right = (
                    own[key] if key in own else equations[key] for key in ("X", name[-1])
                )
                product = np.asarray(left).T @ np.asarray(right).reshape(len(right), -1)
                off = (
                    key
                    for key in ("X", name[-1])
                    if key in own and self.marks[key].verdict not in SOUND
                )
                if self._working.analysis.problem.weights is None:
                    yield next(off, ""), product
