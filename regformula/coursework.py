"""The public functions that start from what a question gives, and not from rows."""

from typing import Any

from regformula.prepare.options import Options
from regformula.prepare.sums import from_sums
from regformula.results import FactorResult, LineResult, Result
from regformula.results.families import Family


def from_summary(
    formula: str,
    summary: Any,
    *,
    level: float = 0.95,
    alpha: float | None = None,
    error: str = "pair",
    group: str | None = None,
) -> LineResult | FactorResult | Result:
    """Fit lines or two factors from sums alone, as an exam question gives them.

    Parameters
    ----------
    formula : str
        A formula for different, parallel or single lines, or for two factors.
    summary : frame, dict or path
        For lines, a row for each group: the group's column and ``n, xbar, ybar, Sxx, Sxy, Syy``.
        For two factors: ``n, x1bar, x2bar, ybar, S11, S12, S22, S1y, S2y, Syy``. Any mean or
        centred sum may be given raw instead, as ``sum_x, sum_xx, sum_xy, sum_x1x2`` and so on.
    level, alpha, error, group
        As in `fit`. Pure error needs the rows.

    Returns
    -------
    LineResult or FactorResult
        The same as `fit` gives, except that whatever needs rows is refused.

    Examples
    --------
    >>> import regformula as rf
    >>> sums = {"g": ["A", "B"], "n": [6, 6], "xbar": [3.5, 7.5], "ybar": [7.3, 13.3],
    ...         "Sxx": [17.5, 17.5], "Sxy": [25.65, 26.95], "Syy": [38.2, 42.4]}
    >>> rf.from_summary("y ~ C(g) * x", sums).chosen.kind
    'single line'
    """
    options = Options.checked(level, alpha, error, None)
    return Family.result_of(*from_sums(formula, summary, options, group))
