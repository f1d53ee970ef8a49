"""Comparisons of lines in pairs: differences of slope, gaps, and where two lines differ."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from regformula import limits
from regformula.analyses.lines import Line
from regformula.analyses.tables import table
from regformula.arrays import Array, slices
from regformula.engine.combinations import Combinations
from regformula.errors import RegformulaError, listed, require_choice
from regformula.formula.model import DIFFERENT, SINGLE
from regformula.inference.adjust import METHODS, adjusted
from regformula.inference.contrasts import Estimates, joined
from regformula.inference.quadratic import fieller


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs of groups, each taken as left minus right."""

    line: Line
    left: Array
    right: Array

    @classmethod
    def of(cls, line: Line, reference: Any = None) -> "Pairs":
        """Pair each group with every later one, or else with the reference."""
        if line.model.kind == SINGLE:
            hint = (
                "Use .parallel or .different."
                if line.model.group
                else "Add a group to the formula."
            )
            raise RegformulaError(f"A single line has no groups to compare. {hint}")
        size = len(line.sums.levels)
        if reference is not None:
            position = line.position(reference)
            return cls(line, np.delete(np.arange(size), position), np.full(size - 1, position))
        if (count := size * (size - 1) // 2) > limits.PAIRS:
            raise RegformulaError(
                f"{size:,} groups make {count:,} pairs; the limit is {limits.PAIRS:,}. "
                "Compare the groups with one reference= instead, or use contrast()."
            )
        return cls(line, *np.triu_indices(size, 1))

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        levels = self.line.sums.levels
        return (
            (levels[i], levels[j])
            for i, j in zip(self.left.tolist(), self.right.tolist(), strict=True)
        )

    def labels(self, sign: str = "-") -> list[str]:
        """Name each pair."""
        return [f"{left} {sign} {right}" for left, right in self]

    def in_blocks(self, work: Callable[[Array, Array], Estimates]) -> Estimates:
        """Work through the pairs a few thousand at a time."""
        return joined(
            work(self.left[block], self.right[block]) for block in slices(len(self.left), 4096)
        )


def slope_differences(line: Line, adjust: str, reference: Any) -> pd.DataFrame:
    """Tabulate the differences between slopes."""
    pairs = Pairs.of(line, reference)
    if line.model.kind != DIFFERENT:
        raise RegformulaError("Parallel lines share one slope. Use .different.slope_differences().")
    return table(_differences(pairs, line.slopes(), adjust, reference), pairs.labels())


def gaps(line: Line, at: Any, adjust: str, reference: Any) -> pd.DataFrame:
    """Tabulate the vertical distances between lines at one x."""
    line.require_common_scale()
    pairs, x = Pairs.of(line, reference), line.read_x(at)
    columns = _differences(pairs, line.heights(x), adjust, reference)
    outside = {level for level, out in zip(line.sums.levels, line.outside(x), strict=True) if out}
    notes = (
        f"{line.x.title} is outside the data of {listed(found)}"
        if (found := [g for g in pair if g in outside])
        else ""
        for pair in (pairs if outside else ())
    )
    return table({"at": line.shown_x(at, x), **columns}, pairs.labels(), notes=notes)


def _differences(pairs: Pairs, rows: Combinations, adjust: str, reference: Any) -> dict[str, Any]:
    require_choice("adjust", adjust, METHODS)
    if adjust == "dunnett" and reference is None:
        raise RegformulaError(
            "Dunnett's method compares each group with one. Name it with reference=."
        )
    method = "dunnett" if adjust == "tukey" and reference is not None else adjust
    if method == "dunnett" and len(pairs.left) > limits.DUNNETT_COMPARISONS:
        raise RegformulaError(
            f"Dunnett's method is limited to {limits.DUNNETT_COMPARISONS} comparisons. "
            'Use adjust="holm".'
        )
    line = pairs.line

    def estimate(left: Array, right: Array) -> Estimates:
        differences = rows.differences(left, right)
        line.require_estimable(differences, "The differences between groups")
        return line.t_tests(differences)

    columns = adjusted(
        pairs.in_blocks(estimate),
        method,
        line.options.level,
        len(rows),
        lambda: line.estimator.covariance_matrix(rows.differences(pairs.left, pairs.right)),
    )
    return {**columns, "adjust": "holm (bonferroni intervals)" if method == "holm" else method}


def band_multiplier(line: Line, simultaneous: bool) -> float:
    """Give the half-width of a band in standard errors: t, or Scheffé's value over all x."""
    estimator, level = line.estimator, line.options.level
    if simultaneous and line.model.kind == DIFFERENT and not estimator.exact:
        return float(np.sqrt(2 * special.fdtri(2, estimator.error.df, level)))
    return estimator.critical(level)


def regions(line: Line, simultaneous: bool, pairs: Pairs | None = None) -> pd.DataFrame:
    """Tabulate, for each pair, the x at which the two lines differ significantly."""
    line.require_common_scale()
    pairs = pairs or Pairs.of(line)
    if line.estimator.exact:
        raise RegformulaError(
            "The lines fit exactly, so there is no error from which to find regions."
        )
    centre, critical = line.mean_x, band_multiplier(line, simultaneous)
    heights, slopes = line.heights(centre), line.slopes()

    def solve(left: Array, right: Array) -> Estimates:
        gap = heights.differences(left, right)
        line.require_estimable(gap, "The gaps between the lines")
        roots = fieller(line.estimator, gap, slopes.differences(left, right), critical)
        without_roots = np.where(roots.margin > 0, "everywhere", "nowhere")
        differ = np.where(
            np.isnan(roots.low), without_roots, np.where(roots.bounded, "outside", "inside")
        )
        start = centre + line.sums.x_origin
        return {"low": start - roots.high, "high": start - roots.low, "differ": differ}

    columns = pairs.in_blocks(solve)
    notes = []
    if line.spread is not None:
        low, high = line.spread.low, line.spread.high
        first, last = (
            np.maximum(low[pairs.left], low[pairs.right]),
            np.minimum(high[pairs.left], high[pairs.right]),
        )
        beyond = [(columns[end] < first) | (columns[end] > last) for end in ("low", "high")]
        wording = np.array(["", "low is", "high is", "both limits are"], dtype=object)[
            beyond[0] + 2 * beyond[1]
        ]
        notes = [words and f"{words} outside the shared data" for words in wording]
    return table(
        {**columns, "adjust": "all x" if simultaneous else "none"}, pairs.labels(), notes=notes
    )
