"""The same model as an ordinary statsmodels fit on the rows."""

from typing import Any

import numpy as np
import pandas as pd
import patsy
from patsy.categorical import C
from statsmodels.regression.linear_model import OLS, WLS, RegressionResultsWrapper

from regformula import limits
from regformula.analyses.analysis import Analysis
from regformula.data.columns import decoded, label_index
from regformula.errors import RegformulaError
from regformula.formula.coding import patsy_coding
from regformula.formula.evaluate import ModelFrame
from regformula.formula.terms import Factor
from regformula.inference.regression import power_of_two
from regformula.prepare.new_rows import read_new
from regformula.prepare.problem import Problem

# Columns that differ in size by more than this are scaled for statsmodels' pseudo-inverse.
_UNEVEN_SIZES = 1e4


class _PatsyFactor:
    """A factor in patsy's protocol, evaluated by regformula, so that no formula text is run."""

    origin = None

    def __init__(self, problem: Problem, factor: Factor, fitted: pd.DataFrame) -> None:
        self._problem = problem
        self._factor = factor
        self._fitted = fitted

    def name(self) -> str:
        return self._factor.name

    def memorize_passes_needed(self, state: Any, environment: Any) -> int:  # noqa: ARG002
        return 0

    def eval(self, state: Any, data: Any) -> Any:  # noqa: ARG002
        expression, summary = self._factor.expression, self._problem.summary
        whole = self._problem.rows("to_statsmodels()").whole
        if data is self._fitted and whole is not None:
            rows, index, kept = whole, self._fitted.index, None
        else:
            rows, index = read_new(self._problem, [expression], data)
            kept = rows.batch.kept
        present = slice(None) if kept is None else kept
        if self._factor.categorical:
            levels, codes = list(summary.levels[expression]), np.full(len(index), -1)
            codes[present] = summary.codes(rows, expression)
            labels = pd.Series(pd.Categorical.from_codes(codes, label_index(levels)), index)
            return C(labels, patsy_coding(self._factor, levels), levels)
        found = rows.numbers(expression)
        values = np.full((len(index), *found.shape[1:]), np.nan)
        values[present] = found
        return pd.Series(values, index) if values.ndim == 1 else pd.DataFrame(values, index)


def to_statsmodels(analysis: Analysis) -> Any:
    """Fit the formula's own design to the rows that were kept."""
    problem, formula = analysis.problem, analysis.model.formula
    if formula.offsets:
        raise RegformulaError(
            "statsmodels' OLS has no offset. Move it to the left, as in I(y - z) ~ x."
        )
    sample = problem.all_rows("to_statsmodels()")
    analysis.fit.require_few_parameters("to_statsmodels()")
    if (size := analysis.fit.n * analysis.fit.rank) > limits.EXPORTED_ENTRIES:
        raise RegformulaError(
            f"to_statsmodels() would write out {size:,} numbers, a row by a parameter; the limit "
            f"is {limits.EXPORTED_ENTRIES:,}. Fit a sample of the rows."
        )
    sample.learn(formula.expressions)
    frame = sample.tabulate(_frame)
    factors = {f: _PatsyFactor(problem, f, frame) for f in (formula.response, *formula.factors)}
    terms = [patsy.Term([factors[factor] for factor in term]) for term in formula.terms]
    description = patsy.ModelDesc([patsy.Term([factors[formula.response]])], terms)
    y, x = patsy.dmatrices(description, frame, NA_action="raise", return_type="dataframe")
    weights = None if problem.weights is None else np.asarray(frame[problem.weights], float)
    constant = formula.has_constant
    model = (
        OLS(y, x, hasconst=constant) if weights is None else WLS(y, x, weights, hasconst=constant)
    )
    # What from_formula records, so that predict() and anova_lm() know the terms.
    model.formula = model.data.formula = formula.text
    model.data.model_spec, model.data.frame = x.design_info, frame
    result = _fit(model, problem.options.cov or "nonrobust")
    agrees = analysis.fit.rss == 0 or abs(result.ssr / analysis.fit.rss - 1) < 1e-3
    if not agrees or result.df_resid != analysis.fit.df_resid:
        raise RegformulaError(
            "statsmodels cannot reproduce this fit from the formula's own columns, which are too "
            "nearly collinear. Centre the numeric columns, with center() or poly(), and fit again."
        )
    return result


def _fit(model: Any, cov: str) -> Any:
    """Fit a model. Its pseudo-inverse would drop a direction beside a timestamp, unless scaled."""
    sizes = power_of_two(np.linalg.norm(model.wexog, axis=0))
    if sizes.max() < _UNEVEN_SIZES * sizes.min():
        return model.fit(cov_type=cov, use_t=True)
    scaled = OLS(model.wendog, model.wexog / sizes, hasconst=False).fit()
    model.rank, model.pinv_wexog = scaled.model.rank, scaled.model.pinv_wexog / sizes[:, None]
    inverse = model.normalized_cov_params = model.pinv_wexog @ model.pinv_wexog.T
    params = scaled.params / sizes
    params += model.pinv_wexog @ (model.wendog - model.wexog @ params)  # refined once
    results = type(scaled._results)(model, params, inverse, cov_type=cov, use_t=True)
    return RegressionResultsWrapper(results)


def _frame(rows: ModelFrame) -> pd.DataFrame:
    columns = {name: decoded(values) for name, values in rows.batch.columns.items()}
    return pd.DataFrame(columns, rows.batch.rows.index)
