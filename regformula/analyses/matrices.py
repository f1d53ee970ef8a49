"""X, X'X, its inverse and X'Y in the parameters that users see. No estimate comes from them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from regformula import limits
from regformula.analyses.analysis import Analysis
from regformula.arrays import Array
from regformula.engine.summary import Rows
from regformula.errors import RegformulaError
from regformula.formula.evaluate import ModelFrame
from regformula.inference.functions import LinearFunctions

MATRIX_NAMES = ("X", "Y", "XtX", "XtX_inv", "XtY")


class NormalEquations(Mapping[str, Any]):
    """The labelled matrices of least squares, each made when it is asked for.

    With weights, the products are X'WX and X'WY.
    """

    def __init__(
        self, analysis: Analysis, names: Sequence[str] = (), basis: LinearFunctions | None = None
    ) -> None:
        self.analysis = analysis
        self.names = list(names or analysis.parameter_names)
        if len(self.names) > limits.WORKED_PARAMETERS:
            raise RegformulaError(
                f"The matrices are limited to {limits.WORKED_PARAMETERS:,} parameters, and this "
                f"model has {len(self.names):,}."
            )
        self.parameters = analysis.parameters if basis is None else basis

    def __getitem__(self, name: str) -> Any:
        if name not in MATRIX_NAMES:
            raise KeyError(name)
        if name in ("X", "Y"):
            return self._data(name)
        if name == "XtY":
            return pd.Series(self.products[:-1, -1], self.names, name=name, copy=True)
        values = self.products[:-1, :-1] if name == "XtX" else self.inverse
        return pd.DataFrame(values, self.names, self.names, copy=True)

    def __iter__(self) -> Iterator[str]:
        lacking = ["X", "Y"] * (self.analysis.problem.sample is None)
        lacking += ["XtX_inv"] * bool(self.analysis.fit.reduced.redundant)
        return (name for name in MATRIX_NAMES if name not in lacking)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __repr__(self) -> str:
        small = self.analysis.fit.n * len(self.names) <= limits.CHECKED_ENTRIES
        return "\n\n".join(f"{name}\n{self[name]}" for name in self if small or len(name) > 1)

    @cached_property
    def products(self) -> Array:
        """The products of every pair of the columns of X, and then of Y."""
        reduced, design = self.analysis.fit.reduced, self.analysis.fit.design
        count = len(design.local)
        own = block_diag(*reduced.local[:, :, :count]) if count else np.zeros((0, 0))
        upper = np.hstack([own, reduced.local[:, :, count:].reshape(len(own), design.width + 1)])
        rows = np.vstack([upper, np.pad(reduced.pooled, ((0, 0), (len(own), 0)))])
        y = rows[:, -1] + design.y_shift * rows[:, : len(own) : count or 1].sum(axis=1)
        columns = np.column_stack([rows[:, :-1] @ self._to_parameters, y])
        products = _tidied(columns.T @ columns)
        products[-1, -1] += reduced.rss
        return products

    @cached_property
    def inverse(self) -> Array:
        """(X'X)⁻¹."""
        fit = self.analysis.fit
        if fit.reduced.redundant:
            raise RegformulaError("Some columns of X are redundant, so X'X has no inverse.")
        return _tidied(fit.using(fit.error).covariance(self.parameters))

    def rows(self, frame: ModelFrame, places: Array | None = None, response: bool = True) -> Array:
        """Give the rows of X in a batch, or those at some sorted places, and then Y."""
        design, parts = self.analysis.fit.design, []
        for chunk, rows in design.summary.observations(frame, design.variables, response):
            if places is not None:
                wanted: Any = places[(chunk.start <= places) & (places < chunk.stop)] - chunk.start
                rows = Rows(rows.values[:, wanted], {f: c[wanted] for f, c in rows.codes.items()})
            y = rows.values[-1] + design.summary.origin[-1]
            parts.append(np.column_stack([self.of_rows(rows), y]))
        return np.vstack(parts)

    def of_rows(self, rows: Rows) -> Array:
        """Give the row of X for each of some rows of the summary's columns."""
        on_design = self._full_width(LinearFunctions.of_rows(self.analysis.fit.design, rows))
        x = on_design @ self._to_parameters
        return np.where(np.abs(x) > 1e-13 * (np.abs(on_design) @ np.abs(self._to_parameters)), x, 0)

    def _data(self, name: str) -> Any:
        problem, width = self.analysis.problem, len(self.names)
        sample = problem.all_rows(f"The matrix {name}")
        if name == "X" and problem.summary.n * width > limits.MATRIX_ENTRIES:
            raise RegformulaError(
                f"X would have {problem.summary.n * width:,} entries; the limit is "
                f"{limits.MATRIX_ENTRIES:,}. XtX, XtX_inv and XtY are still available."
            )

        def of(frame: ModelFrame) -> pd.DataFrame:
            index = frame.batch.rows.index
            if name == "X":
                return pd.DataFrame(self.rows(frame)[:, :-1], index, self.names, copy=False)
            return pd.DataFrame({"Y": frame.numbers(problem.summary.variables.response)}, index)

        table = sample.tabulate(of)
        return table if name == "X" else table["Y"].astype(float)

    @cached_property
    def _to_parameters(self) -> Array:
        """Turns a row of the design's own columns into a row of X."""
        inverse = np.linalg.inv(self._full_width(self.parameters))
        whole = np.rint(inverse)
        return np.where(np.abs(inverse - whole) <= 1e-13 * np.abs(whole), whole, inverse)

    def _full_width(self, functions: LinearFunctions) -> Array:
        local = functions.sparse_local(self.analysis.fit.design.size).toarray()
        return np.hstack([local, functions.shared])


def _tidied(symmetric: Array) -> Array:
    """Show as zero what is only rounding error."""
    sizes = np.sqrt(np.diag(symmetric))
    return np.where(np.abs(symmetric) > 1e-13 * np.outer(sizes, sizes), symmetric, 0)
