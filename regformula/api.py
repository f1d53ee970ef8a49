"""The public functions that start from rows."""

from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from typing import Any

import pandas as pd

from regformula import examples
from regformula.analyses.comparison import Nested
from regformula.data.files import Layout
from regformula.errors import RegformulaError, unknown
from regformula.formula.terms import columns_of
from regformula.prepare.joining import joined
from regformula.prepare.options import DataOptions, Options
from regformula.prepare.rows import from_rows
from regformula.results import Comparison, FactorResult, LineResult, Result
from regformula.results.families import Family


def fit(
    formula: str,
    data: Any,
    *,
    level: float = 0.95,
    alpha: float | None = None,
    error: str = "pair",
    weights: Any = None,
    subset: Any = None,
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
        A pandas, polars, Arrow or Dask frame, or a text, Excel, ODS, Parquet, Feather, Stata, SPSS
        or R file. It is never changed, and incomplete rows are dropped.
    level : float
        The confidence level of intervals.
    alpha : float, optional
        The significance level that governs the choice of model. By default, ``1 - level``.
    error : {"pair", "largest", "pure"}
        The denominator of each F test: the larger model of the pair, the largest model in the
        table (as R's ``anova``), or replicates. Pure error is used for intervals too.
    weights : str or array, optional
        A column, an expression such as ``"1 / x^2"``, or a number for each row. Weights are
        inversely proportional to variance, and weight zero drops a row.
    subset : str or array, optional
        The rows to use: a condition such as ``"age > 20 & sex == 'F'"``, or a boolean for each row.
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
    given = DataOptions(
        weights, group, x_means, functions or {}, Layout(sheet, columns), missing, subset
    )
    problem, (model,) = from_rows([formula], data, options, given)
    if group and not model.group and group not in columns_of(*model.formula.expressions):
        raise RegformulaError(
            f"group={group!r} is not in the formula, and {formula} is not a single line that it "
            "could divide. Add it to the formula, or leave group= out."
        )
    return Family.result_of(problem, model)


def compare(
    *models: str | Result,
    data: Any = None,
    error: str = "pair",
    alpha: float | None = None,
    weights: Any = None,
    subset: Any = None,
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
    error, alpha, weights, subset, cov, group, functions, sheet, columns, missing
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
            for given in (
                data,
                alpha,
                weights,
                subset,
                cov,
                group,
                functions,
                sheet,
                columns,
                missing,
            )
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
    given = DataOptions(
        weights, group, None, functions or {}, Layout(sheet, columns), missing, subset
    )
    return Comparison(Nested(*from_rows(formulas, data, options, given)))


def example(name: str) -> pd.DataFrame:
    """Load a bundled data set.

    Parameters
    ----------
    name : {"phosphorus", "whiteside", "penguins", "warpbreaks"}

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
