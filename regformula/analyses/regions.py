"""Johnson-Neyman regions: the x at which two lines differ significantly."""

import numpy as np
import pandas as pd
from scipy import special

from regformula.analyses.lines import LineAnalysis
from regformula.analyses.pairs import Pairs
from regformula.analyses.tables import table
from regformula.arrays import Array
from regformula.errors import RegformulaError
from regformula.formula.model import DIFFERENT
from regformula.inference.linear_fit import Estimates
from regformula.inference.quadratic import fieller


def pairs_of_lines(line: LineAnalysis, reference: object = None) -> Pairs:
    """Pair the groups' lines."""
    line.require_differences(list(filter(None, [line.model.groups])), None)
    return Pairs.of(line.sums.levels, reference)


def band_multiplier(line: LineAnalysis, simultaneous: bool) -> float:
    """Give the half-width of a band in standard errors: t, or Scheffé's value over all x."""
    fit, level = line.fit, line.options.level
    if simultaneous and line.model.kind == DIFFERENT and not fit.exact:
        return float(np.sqrt(2 * special.fdtri(2, fit.error.df, level)))
    return fit.critical(level)


def regions(line: LineAnalysis, simultaneous: bool, pairs: Pairs | None = None) -> pd.DataFrame:
    """Tabulate, for each pair, the x at which the two lines differ significantly."""
    line.require_common_scale()
    pairs = pairs or pairs_of_lines(line)
    if line.fit.exact:
        raise RegformulaError(
            "The lines fit exactly, so there is no error from which to find regions."
        )
    centre, critical = line.mean_x, band_multiplier(line, simultaneous)
    heights, slopes = line.heights(centre), line.slopes()

    def solve(left: Array, right: Array) -> Estimates:
        gap = heights[left] - heights[right]
        line.require_estimable(gap, "The gaps between the lines")
        roots = fieller(line.fit, gap, slopes[left] - slopes[right], critical)
        without_roots = np.where(roots.margin > 0, "everywhere", "nowhere")
        with_roots = np.where(roots.bounded, "outside", "inside")
        differ = np.where(np.isnan(roots.low), without_roots, with_roots)
        return {"low": centre - roots.high, "high": centre - roots.low, "differ": differ}

    columns, notes = pairs.in_blocks(solve), []
    if line.spread is not None:
        first = np.maximum(line.spread.low[pairs.left], line.spread.low[pairs.right])
        last = np.minimum(line.spread.high[pairs.left], line.spread.high[pairs.right])
        low, high = ((columns[end] < first) | (columns[end] > last) for end in ("low", "high"))
        subjects = np.array(["", "low is", "high is", "both limits are"], object)[low + 2 * high]
        notes = [subject and f"{subject} outside the shared data" for subject in subjects]
    adjust = "all x" if simultaneous else "none"
    return table({**columns, "adjust": adjust}, pairs.labels(), notes=notes)
