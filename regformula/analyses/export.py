"""The same model as an ordinary statsmodels fit on the rows."""

from typing import Any

import numpy as np
import pandas as pd
import patsy
from patsy.categorical import C
from statsmodels.regression.linear_model import OLS, WLS

from regformula.analyses.analysis import Analysis
from regformula.analyses.prediction import read_new
from regformula.analyses.study import Study
from regformula.data.columns import Labels, label_index
from regformula.engine.sample import stacked
from regformula.engine.summary import require_width
from regformula.errors import RegformulaError
from regformula.formula.coding import patsy_coding
from regformula.formula.evaluate import Scope
from regformula.formula.terms import Factor


class _PatsyFactor:
    """A factor in patsy's protocol, evaluated by regformula, so that no formula text is run."""

    origin = None

    def __init__(self, study: Study, factor: Factor, fitted: pd.DataFrame) -> None:
        self._study = study
        self._factor = factor
        self._fitted = fitted

    def name(self) -> str:
        return self._factor.name

    def memorize_passes_needed(self, state: Any, environment: Any) -> int:  # noqa: ARG002
        return 0

    def eval(self, state: Any, data: Any) -> Any:  # noqa: ARG002
        expression = self._factor.expression
        sample = self._study.rows("to_statsmodels()")
        if data is self._fitted and sample.source.whole is not None:
            scope, index = sample.first, self._fitted.index
        else:
            scope, index = read_new(self._study, [expression], data)
        if len(scope) < len(index):
            raise RegformulaError(f"{self._factor.name} has missing values. Drop those rows first.")
        if not self._factor.categorical:
            values = scope.numbers(expression).astype(float)
            return pd.Series(values, index) if values.ndim == 1 else pd.DataFrame(values, index)
        levels = list(self._study.summary.levels[expression])
        codes = scope.labels(expression).positions_in(levels)
        labels = pd.Series(pd.Categorical.from_codes(codes, label_index(levels)), index)
        return C(labels, patsy_coding(self._factor), levels)


def to_statsmodels(analysis: Analysis) -> Any:
    """Fit the formula's own design to the rows that were kept."""
    study, formula = analysis.study, analysis.model.formula
    sample = study.all_rows("to_statsmodels()")
    require_width(analysis.fit.rank)
    sample.learn(formula.expressions)
    frame = sample.fold(_frame, stacked)
    factors = {f: _PatsyFactor(study, f, frame) for f in (formula.response, *formula.factors)}
    terms = [patsy.Term([factors[factor] for factor in term]) for term in formula.terms]
    description = patsy.ModelDesc([patsy.Term([factors[formula.response]])], terms)
    y, x = patsy.dmatrices(description, frame, NA_action="raise", return_type="dataframe")
    model = (
        OLS(y, x)
        if study.weights is None
        else WLS(y, x, weights=np.asarray(frame[study.weights], float))
    )
    # What from_formula records, so that predict() and anova_lm() know the terms.
    model.formula = model.data.formula = formula.text
    model.data.model_spec, model.data.frame = x.design_info, frame
    return model.fit(cov_type=study.options.cov or "nonrobust", use_t=True)


def _frame(scope: Scope) -> pd.DataFrame:
    batch = scope.batch
    columns = {n: v.decode() if isinstance(v, Labels) else v for n, v in batch.columns.items()}
    return pd.DataFrame(columns, batch.rows.index)
