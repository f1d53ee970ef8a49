"""Changing p-values and intervals together: for a family of comparisons, or for one side."""

from collections.abc import Callable

import numpy as np
from scipy import special
from statsmodels.stats.multitest import multipletests

from regformula.arrays import Array
from regformula.inference import largest_t
from regformula.inference.linear_fit import Estimates

METHODS = ("tukey", "dunnett", "holm", "bonferroni", "none")


def adjusted(
    table: Estimates, method: str, level: float, groups: int, covariance: Callable[[], Array]
) -> Estimates:
    """Adjust p-values and intervals. Holm's method has no intervals, and takes Bonferroni's."""
    p, t, df = table["p_value"], table["statistic"], float(table["df"][0])
    testable = ~np.isnan(p)
    count = int(testable.sum())
    if method == "none" or count < 2:
        return table
    if method in ("holm", "bonferroni"):
        critical = -float(special.stdtrit(df, (1 - level) / (2 * count)))
        p = p.copy()
        p[testable] = multipletests(p[testable], method=method)[1]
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


def one_sided(table: Estimates, level: float, greater: bool) -> Estimates:
    """Turn two-sided tests and intervals into one-sided ones."""
    sign, half = 1 if greater else -1, table["p_value"] / 2
    margin = np.where(np.isnan(half), np.nan, special.stdtrit(table["df"], level))
    ends = [table["estimate"] - sign * margin * table["std_error"], sign * np.inf + half]
    p = np.where(sign * table["statistic"] > 0, half, 1 - half)
    return table | {"p_value": p, "ci_low": ends[not greater], "ci_high": ends[greater]}
