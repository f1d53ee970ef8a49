"""The public functions that start from what a question gives, and not from rows."""

from typing import Any

import pandas as pd

from regformula.errors import probability
from regformula.prepare.options import Options
from regformula.prepare.sums import from_sums
from regformula.results import FactorResult, LineResult, Result
from regformula.results.estimates import Estimates
from regformula.results.families import Family
from regformula.working import completion


def from_summary(
    formula: str,
    summary: Any,
    *,
    level: float = 0.95,
    alpha: float | None = None,
    error: str = "pair",
    group: str | None = None,
) -> LineResult | FactorResult | Result | Estimates:
    """Fit a model from what an exam question gives: sums, means with SDs, or matrices.

    Parameters
    ----------
    formula : str
        A formula for different, parallel or single lines, numeric factors, or one group.
    summary : frame, dict or path
        For lines, a row for each group: the group's column and ``n, xbar, ybar, Sxx, Sxy, Syy``.
        For factors: ``n, x1bar, x2bar, ybar, S11, S12, S22, S1y, S2y, Syy`` and so on. For
        ``y ~ g``: the group's column and ``n, ybar, Syy``. Raw sums such as ``sum_xy`` may stand
        in for centred ones, and so may ``sx, sy, r``. Or, for numeric factors, a dict of ``XtX``
        (or ``XtX_inv`` and ``n``), ``XtY``, and ``YtY`` or ``RSS``, with the constant first.
    level, alpha, error, group
        As in `fit`. Pure error needs the rows.

    Returns
    -------
    Result or Estimates
        The same as `fit` gives, except that whatever needs rows is refused. Without Syy or RSS,
        the estimates alone.

    Examples
    --------
    >>> import regformula as rf
    >>> sums = {"g": ["A", "B"], "n": [6, 6], "xbar": [3.5, 7.5], "ybar": [7.3, 13.3],
    ...         "Sxx": [17.5, 17.5], "Sxy": [25.65, 26.95], "Syy": [38.2, 42.4]}
    >>> rf.from_summary("y ~ C(g) * x", sums).chosen.kind
    'single line'
    """
    options = Options.checked(level, alpha, error, None)
    problem, model, has_error = from_sums(formula, summary, options, group)
    result = Family.result_of(problem, model)
    return result if has_error else Estimates(result)


def complete(*, level: float = 0.95, **known: Any) -> pd.DataFrame:
    """Fill the blanks of an ANOVA table or a printout, for a model with a constant.

    Parameters
    ----------
    **known : float or str
        Of the table: ``n, k`` (predictors), ``df, SSR, RSS, SST, MSR, s2, s, F, p, R2, R2_adj``.
        Of one coefficient: ``estimate, se, t, p_t, ci_low, ci_high``. Of a reduced model:
        ``RSS_reduced, df_reduced, F_partial, p_partial``. A textbook's names, such as ``SSE``,
        work too. Each value is good to half a unit of its last digit, and text keeps its zeros.
    level : float
        The confidence level of the interval.

    Returns
    -------
    pandas.DataFrame
        The ``value`` and ``working`` of each name that is given or follows.

    Examples
    --------
    >>> import regformula as rf
    >>> rf.complete(n=23, k=2, SSR=120, SST=200).loc["F", "working"]
    'F = MSR / s2 = 60 / 4 = 15'
    """
    return completion.complete(known, probability("level", level))
