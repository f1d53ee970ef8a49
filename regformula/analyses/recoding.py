"""A line formula's own coefficients, as combinations of the textbook parameters."""

import numpy as np

from regformula import limits
from regformula.arrays import Array
from regformula.engine.design import Design, level_columns
from regformula.errors import RegformulaError
from regformula.formula.coding import Subterm, code_terms
from regformula.formula.model import Model


def coefficient_map(
    model: Model, design: Design, places: tuple[Array, Array], distances: Array, averages: Array
) -> tuple[list[str], Array]:
    """Name the coefficients, and give each as a vector over the parameters.

    `places` locates each line's alpha and beta. `distances` runs from each line's centre to the
    zero of the formula's x, and `averages` are the values of the further columns inside alpha.
    """
    size, summary = design.size, design.summary
    if size > limits.CODED_GROUPS:
        raise RegformulaError(
            f"The formula's own coefficients are limited to {limits.CODED_GROUPS:,} groups, and "
            f"there are {size:,}. Use parameters, which describe the same lines."
        )
    subterms = code_terms(
        model.formula.terms,
        lambda f: summary.levels[f.expression],
        lambda f: summary.widths.get(f.expression, 1),
    )
    alphas, betas = places
    first_further = betas[-1] + 1
    further = np.eye(len(averages), first_further + len(averages), first_further)
    on_slopes = [s for s in subterms if model.x in s.term]
    on_heights = [s for s in subterms if model.x not in s.term and s.term not in model.further]
    codes = {} if design.group is None else {design.group.expression: np.arange(size)}

    def coding(parts: list[Subterm]) -> Array:
        return np.vstack(
            [np.zeros((0, size)), *(level_columns(s, codes) * np.ones(size) for s in parts)]
        ).T

    heights = coding(on_heights)
    constant_elsewhere = heights.shape[1] < size
    inverse = np.linalg.inv(
        np.hstack([np.ones((size, 1)), heights]) if constant_elsewhere else heights
    )
    height_rows = -np.outer(inverse.sum(axis=1), averages @ further)
    height_rows[:, alphas] += inverse
    np.add.at(height_rows.T, betas, (inverse * distances).T)
    slopes = coding(on_slopes)[: len(set(betas.tolist()))]
    slope_rows = np.zeros((len(slopes), further.shape[1]))
    slope_rows[:, betas[: len(slopes)]] = np.linalg.inv(slopes)
    on_further = [s for s in subterms if s.term in model.further]
    if constant_elsewhere:
        further = _absorb_constant(design, on_further, height_rows[:1], further)
        height_rows = height_rows[1:]
    blocks: dict[Subterm, Array] = {}
    for parts, rows in ((on_heights, height_rows), (on_slopes, slope_rows), (on_further, further)):
        blocks.update(zip(parts, np.split(rows, np.cumsum([s.width for s in parts])), strict=False))
    return [name for s in subterms for name in s.names()], np.vstack([blocks[s] for s in subterms])


def _absorb_constant(design: Design, own: list[Subterm], constant: Array, further: Array) -> Array:
    """Recode the further factors where, with no intercept, one of them carries the constant."""
    rows = design.summary.rows

    def factor_columns(subterms: list[Subterm]) -> list[Array]:
        return [
            level_columns(s, rows.codes) for s in subterms if all(f.categorical for f in s.term)
        ]

    usual = np.vstack([np.ones(len(rows)), *factor_columns(design.subterms)])
    change = np.linalg.lstsq(np.vstack(factor_columns(own)).T, usual.T, rcond=None)[0]
    count = len(usual) - 1
    return np.vstack([change.round(12) @ np.vstack([constant, further[:count]]), further[count:]])
