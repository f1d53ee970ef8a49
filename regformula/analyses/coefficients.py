"""A formula's own coefficients, for a design that gives each group a constant of its own.

For y ~ g * x with groups A and B, the design has each group's height at x = 0 and its slope. The
formula codes the heights as Intercept and g[T.B], by the matrix [[1, 0], [1, 1]]. Its inverse gives
Intercept = height A, and g[T.B] = height B - height A. The slopes become x and g[T.B]:x likewise.
"""

import numpy as np
from scipy.sparse import csc_array
from scipy.sparse.linalg import splu

from regformula import limits
from regformula.arrays import Array
from regformula.engine.design import Design, coded, level_columns
from regformula.errors import RegformulaError
from regformula.formula.coding import Subterm
from regformula.formula.model import Model


def recode(model: Model, design: Design, slopes: int) -> tuple[list[str], Array]:
    """Name the coefficients, and give each as a row of weights.

    The weights are on each group's height where every column is zero, then on this many slopes
    of the model's x, and then on the design's other shared columns.
    """
    size, group, x = design.size, design.group, model.x
    if size > limits.CODED_GROUPS:
        raise RegformulaError(
            f"The formula's own coefficients are limited to {limits.CODED_GROUPS:,} groups, and "
            f"there are {size:,}. Use means() and slopes(), or for lines, parameters."
        )
    subterms = coded(design.summary, model.formula.terms)
    codes = {} if group is None else {group.expression: np.arange(size)}
    on_heights = [s for s in subterms if {f.expression for f in s.term} <= codes.keys()]
    on_slopes = [s for s in subterms if x and x.expression in (f.expression for f in s.term)]
    others = [s for s in subterms if s not in on_heights and s not in on_slopes]

    def coding(parts: list[Subterm], count: int) -> Array:
        columns = (level_columns(subterm, codes) * np.ones(count) for subterm in parts)
        return np.vstack([np.zeros((0, count)), *columns]).T

    shared = [s for s in design.subterms if s.term in {other.term for other in others}]
    width = size + slopes + sum(subterm.width for subterm in shared)
    rows = np.split(np.eye(width)[size + slopes :], np.cumsum([s.width for s in shared]))
    by_term: dict[object, list[Array]] = {}
    for subterm, own in zip(shared, rows, strict=False):
        by_term.setdefault(subterm.term, []).append(own)
    heights, blocks = coding(on_heights, size), {}
    if heights.shape[1] < size:  # with no intercept, the first other factor carries the constant
        weights = _inverse(np.hstack([np.ones((size, 1)), heights])) @ np.eye(size, width)
        blocks[others[0]] = _carrying(others[0], shared, weights[0], by_term.pop(others[0].term))
        blocks |= _split(on_heights, weights[1:])
    else:
        blocks |= _split(on_heights, np.pad(_inverse(heights), ((0, 0), (0, width - size))))
    blocks |= {subterm: by_term[subterm.term].pop(0) for subterm in others if subterm not in blocks}
    inverse = _inverse(coding(on_slopes, slopes))
    blocks |= _split(on_slopes, np.pad(inverse, ((0, 0), (size, width - size - slopes))))
    names = [name for subterm in subterms for name in subterm.names()]
    return names, np.vstack([blocks[subterm] for subterm in subterms])


def _carrying(own: Subterm, shared: list[Subterm], constant: Array, rows: list[Array]) -> Array:
    """Recode a term that has a column for every level, from the constant and its usual columns."""
    crossed = np.indices([len(member.levels) for member in own.factors]).reshape(
        len(own.factors), -1
    )
    codes = {member.factor.expression: c for member, c in zip(own.factors, crossed, strict=True)}
    usual = np.vstack([level_columns(s, codes) for s in shared if s.term == own.term])
    return np.linalg.solve(level_columns(own, codes).T, constant + usual.T @ np.vstack(rows))


def _inverse(coding: Array) -> Array:
    """Invert a coding matrix. That of many groups is mostly zeros, which saves cubic time."""
    if np.count_nonzero(coding) < coding.size / 50:
        return np.asarray(splu(csc_array(coding)).solve(np.eye(len(coding))))
    return np.linalg.inv(coding)


def _split(subterms: list[Subterm], rows: Array) -> dict[Subterm, Array]:
    return dict(zip(subterms, np.split(rows, np.cumsum([s.width for s in subterms])), strict=False))
