"""X, X'X, its inverse and X'Y in the parameters that users see. They are for display only."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from regformula.analyses.analysis import Analysis
from regformula.arrays import Array
from regformula.engine.summary import Rows
from regformula.inference.functions import LinearFunctions

_ROWS_SHOWN = 8


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """The matrices of least squares."""

    xx: Array
    xy: Array
    inverse: Array
    to_parameters: Array  # turns a row of the regression's columns into a row of X

    @classmethod
    def of(cls, analysis: Analysis) -> "NormalEquations | None":
        """Build the matrices, unless X has redundant columns."""
        fit = analysis.fit
        if fit.reduced.redundant:
            return None
        regression = fit.regression
        to_parameters = np.linalg.inv(_full_width(analysis, analysis.parameters))
        factor = block_diag(np.diag(regression.local_x), regression.shared_x) @ to_parameters
        xx = _tidied(factor.T @ factor)
        inverse = _tidied(fit.using(fit.error).covariance(analysis.parameters))
        return cls(xx, xx @ fit.estimate(analysis.parameters), inverse, to_parameters)


def design_rows(
    analysis: Analysis, equations: NormalEquations
) -> tuple[Array, Array, list[int]] | None:
    """Give a few rows of X and Y, ordered by group, and the places where rows were left out."""
    sample, design = analysis.problem.sample, analysis.fit.design
    if sample is None or sample.whole is None:
        return None
    frame = sample.first
    groups = np.zeros(len(frame), np.intp)
    if design.group is not None:
        groups = frame.labels(design.group.expression).positions_in(
            design.summary.levels[design.group.expression]
        )
    order, n = np.argsort(groups, kind="stable"), len(frame)
    places = np.arange(n)
    if n > _ROWS_SHOWN:
        change = int(np.count_nonzero(groups == 0))
        places = np.unique(
            [0, 1, change - 1, *([change, change + 1] if change < n else [2]), n - 1]
        ).clip(0, n - 1)
    wanted, found = order[places], {}
    for chunk, rows in design.summary.observations(frame, design.variables, response=True):
        for row in wanted[(chunk.start <= wanted) & (wanted < chunk.stop)]:
            found[row] = rows[row - chunk.start : row - chunk.start + 1]
    picked = [found[row] for row in wanted]
    codes = {
        factor: np.concatenate([rows.codes[factor] for rows in picked])
        for factor in picked[0].codes
    }
    shown = Rows(np.hstack([rows.values for rows in picked]), codes)
    x = _full_width(analysis, LinearFunctions.of_rows(design, shown)) @ equations.to_parameters
    typical = np.sqrt(np.diag(equations.xx) / (design.summary.rows.values[0] ** 2).sum())
    return (
        np.where(np.abs(x) > 1e-9 * typical, x, 0),
        shown.values[-1] + design.summary.origin[-1],
        (np.flatnonzero(np.diff(places) > 1) + 1).tolist(),
    )


def _full_width(analysis: Analysis, functions: LinearFunctions) -> Array:
    """Write functions as a plain matrix over the regression's own parameters."""
    expressed = analysis.fit.regression.express(functions)
    return np.hstack([expressed.sparse_local(analysis.fit.design.size).toarray(), expressed.shared])


def _tidied(symmetric: Array) -> Array:
    """Show as zero what is only rounding error."""
    sizes = np.sqrt(np.diag(symmetric))
    return np.where(np.abs(symmetric) > 1e-9 * np.outer(sizes, sizes), symmetric, 0)
