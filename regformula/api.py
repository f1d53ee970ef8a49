"""The public functions."""

from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from typing import Any

import pandas as pd

from regformula import examples
from regformula.analyses.comparison import Nested
from regformula.data.files import Layout
from regformula.errors import RegformulaError, unknown
from regformula.formula.model import Model
from regformula.formula.terms import columns_of
from regformula.prepare.joining import joined
from regformula.prepare.options import DataOptions, Options
from regformula.prepare.problem import Problem
from regformula.prepare.rows import from_rows
from regformula.prepare.sums import from_sums
from regformula.results import Comparison, FactorResult, LineResult, Result
from regformula.results.families import Family


def fit(
    formula: str,
    data: Any,
    *,
    level: float = 0.95,
    alpha: float | None = None,
    error: str = "pair",
    weights: str | None = None,
    cov: str | None = None,
    x_means: Mapping[Any, float] | float | None = None,
    group: str | None = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    sheet: str | None = None,
    columns: Sequence[str] | None = None,
    missing: Sequence[Any] | None = None,
) -> LineResult | FactorResult | Result:
    """Fit the model that a formula names.

    Parameters
    ----------
    formula : str
        A patsy formula, in which R's spellings work too. Names come from the data only.
    data : frame, dict of columns, or path
        A pandas, polars, Arrow or Dask frame, or a CSV, TSV, space-separated, Excel, ODS or
        Parquet file. It is never changed, and incomplete rows are dropped.
    level : float
        The confidence level of intervals.
    alpha : float, optional
        The significance level that governs the choice of model. By default, ``1 - level``.
    error : {"pair", "largest", "pure"}
        The denominator of each F test: the larger model of the pair, the largest model in the
        table (as R's ``anova``), or replicates. Pure error is used for intervals too.
    weights : str, optional
        The column of weights, inversely proportional to variance. Weight zero drops a row.
    cov : {"HC0", "HC1", "HC2", "HC3"}, optional
        Use robust standard errors and Wald F tests.
    x_means : dict or float, optional
        Each group's mean of x, when only a column centred within groups is at hand. 0 says that
        the column is already on one scale.
    group : str, optional
        The column that holds the groups, where the formula leaves that open.
    functions : dict, optional
        Further functions that the formula may call, by name. They get NumPy arrays.
    sheet : str, optional
        The sheet of a workbook. By default, the one that has the formula's columns.
    columns : list of str, optional
        The names of the columns of a file that has no header.
    missing : list, optional
        Further values that mean missing, such as ``[-999]``. ``[]`` says that there are none.

    Returns
    -------
    LineResult, FactorResult or Result
        According to the kind of model recognised.

    Raises
    ------
    RegformulaError
        For any problem with the formula, the data or an option.

    Examples
    --------
    >>> import regformula as rf
    >>> r = rf.fit("Gas ~ C(Insul) * Temp", rf.example("whiteside"))
    >>> r.kind, r.chosen.kind
    ('different lines', 'different lines')
    >>> r.slopes()["estimate"].round(3).to_dict()
    {'After': -0.278, 'Before': -0.393}
    """
    options = Options.checked(level, alpha, error, cov)
    given = DataOptions(weights, group, x_means, functions or {}, Layout(sheet, columns), missing)
    problem, (model,) = from_rows([formula], data, options, given)
    if group and not model.group and group not in columns_of(*model.formula.expressions):
        raise RegformulaError(
            f"group={group!r} is not in the formula, and {formula} is not a single line that it "
            "could divide. Add it to the formula, or leave group= out."
        )
    return _fitted(problem, model)


def compare(
    *models: str | Result,
    data: Any = None,
    error: str = "pair",
    alpha: float | None = None,
    weights: str | None = None,
    cov: str | None = None,
    group: str | None = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    sheet: str | None = None,
    columns: Sequence[str] | None = None,
    missing: Sequence[Any] | None = None,
) -> Comparison:
    """Compare nested models, given in any order.

    Parameters
    ----------
    *models : str or Result
        Two or more formulas, which are fitted to their common rows, or results of `fit` on the
        same rows. Nesting is judged by column space, not by the names of terms.
    data : frame, dict of columns, or path
        The data for formulas.
    error, alpha, weights, cov, group, functions, sheet, columns, missing
        As in `fit`. Results bring their own, apart from ``error``.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import regformula as rf
    >>> found = rf.compare("Y ~ X1 + X2", "Y ~ X1", data=rf.example("phosphorus"))
    >>> found.tests[["reduced", "statistic", "p_value"]].round(3)
                reduced  statistic  p_value
    Y ~ X1 + X2  Y ~ X1      0.044    0.837
    """
    results = [model for model in models if isinstance(model, Result)]
    formulas = [model for model in models if isinstance(model, str)]
    if len(models) < 2 or len(models) not in (len(results), len(formulas)):
        raise RegformulaError(
            "compare takes two or more formulas with data=, or two or more results of fit."
        )
    if results:
        if any(
            given is not None
            for given in (data, alpha, weights, cov, group, functions, sheet, columns, missing)
        ):
            raise RegformulaError(
                "Results bring their own data and options. To change those, compare their formulas."
            )
        fitted = [result._analysis.model for result in results]
        problems = [result._analysis.problem for result in results]
        return Comparison(Nested(joined(problems, fitted, error), fitted))
    if data is None:
        raise RegformulaError("Comparing formulas needs data=.")
    options = Options.checked(0.95, alpha, error, cov)
    given = DataOptions(weights, group, None, functions or {}, Layout(sheet, columns), missing)
    return Comparison(Nested(*from_rows(formulas, data, options, given)))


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
    return _fitted(*from_sums(formula, summary, options, group))


def example(name: str) -> pd.DataFrame:
    """Load a bundled data set.

    Parameters
    ----------
    name : {"phosphorus", "whiteside", "penguins"}

    Examples
    --------
    >>> import regformula as rf
    >>> rf.example("phosphorus").columns.tolist()
    ['soil', 'X1', 'X2', 'Y']
    """
    if not isinstance(name, str) or name not in examples.FORMULAS:
        raise unknown("example", name, examples.FORMULAS)
    with files(examples).joinpath(f"{name}.csv").open("rb") as stream:
        return pd.read_csv(stream)


def _fitted(problem: Problem, model: Model) -> Result:
    """Fit a model, mentioning any dropped rows if it cannot be fitted."""
    if obstacle := problem.obstacle(model):
        dropped = [] if problem.sample is None else problem.sample.source.dropped.notes()
        raise RegformulaError(" ".join([*dropped, obstacle]))
    return Family.result_of(problem, model)
