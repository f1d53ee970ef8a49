"""Adjusting a family of comparisons, so that intervals and p-values hold together."""

from collections.abc import Callable

import numpy as np
from scipy import special

from regformula.arrays import Array
from regformula.inference import largest_t
from regformula.inference.contrasts import Estimates

METHODS = ("tukey", "dunnett", "holm", "bonferroni", "none")


def adjusted(
    table: Estimates, method: str, level: float, groups: int, covariance: Callable[[], Array]
) -> Estimates:
    """Adjust p-values and intervals. Holm's method has no intervals, and takes Bonferroni's."""
    p, t, df = table["p_value"], table["statistic"], float(table["df"][0])
    count, testable = len(p), ~np.isnan(p)
    if method == "none" or count == 1 or not testable.any():
        return table
    if method in ("holm", "bonferroni"):
        critical = -float(special.stdtrit(df, (1 - level) / (2 * count)))
        p = np.minimum(_holm(p) if method == "holm" else count * p, 1)
    else:
        if method == "tukey":
            family = largest_t.tukey(groups, df)
        else:
            family = largest_t.dunnett(covariance()[np.ix_(testable, testable)], df)
        critical, p = family.critical(level), family.sf(t)
    margin = np.where(testable, critical * table["std_error"], np.nan)
    return table | {
        "p_value": p,
        "ci_low": table["estimate"] - margin,
        "ci_high": table["estimate"] + margin,
    }


def _holm(p: Array) -> Array:
    order = np.argsort(p)
    stepped = np.empty_like(p)
    stepped[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return stepped
