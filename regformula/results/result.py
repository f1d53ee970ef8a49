"""What every fitted model offers."""

from collections.abc import Callable
from functools import partial
from math import log
from typing import TYPE_CHECKING, Any, NoReturn

import pandas as pd

from regformula.analyses import contrasts, diagnostics, export, goodness, prediction, tables
from regformula.analyses.anova import anova_table
from regformula.errors import NotOnThisModelError, RegformulaError, unknown
from regformula.formula.model import Model, recognise
from regformula.formula.terms import term_name
from regformula.report import wording
from regformula.report.document import Document
from regformula.report.summary import summary
from regformula.results.marginal import Marginal
from regformula.results.worked import Worked

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Result(Worked, Marginal):
    """A fitted linear model. Make one with `fit` or `from_summary`.

    Printing it gives the model recognised, its tests and its estimates. It is immutable and can
    be pickled. Each table is a new, unrounded DataFrame, built when it is asked for.

    Examples
    --------
    >>> import regformula as rf
    >>> r = rf.fit("body_mass_g ~ species * sex", rf.example("penguins"))
    >>> r.kind, r.n
    ('general', 333)
    >>> r.tests[["df", "statistic"]].round(2)
                 df  statistic
    overall       5     384.34
    species:sex   2       8.76
    """

    def _relative(self, model: Model) -> "Result":
        """Fit another model to the same rows."""
        return self._family.result_of(self._analysis.problem, model)

    @property
    def kind(self) -> str:
        """The model recognised, such as ``"different lines"`` or ``"two-factor"``."""
        return self._analysis.model.kind

    @property
    def formula(self) -> str:
        """The formula, as text."""
        return self._analysis.model.formula.text

    @property
    def n(self) -> int:
        """The number of rows used."""
        return self._analysis.fit.n

    @property
    def df_resid(self) -> int:
        """The residual degrees of freedom."""
        return self._analysis.fit.df_resid

    @property
    def rss(self) -> float:
        """The residual sum of squares, weighted if the fit is."""
        return self._analysis.fit.rss

    @property
    def sigma(self) -> float:
        """The residual standard deviation."""
        return float((self.rss / self.df_resid) ** 0.5)

    @property
    def r_squared(self) -> float:
        """R², about the mean, or about zero for a model with no constant."""
        return self._analysis.problem.r_squared(self._analysis.model)

    @property
    def adj_r_squared(self) -> float:
        """R², adjusted for the number of parameters."""
        return goodness.adjusted_r_squared(self._analysis)

    @property
    def aic(self) -> float:
        """Akaike's information criterion. As in R, σ counts as a parameter."""
        return goodness.information_criterion(self._analysis, 2)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion. As in R, σ counts as a parameter."""
        return goodness.information_criterion(self._analysis, log(self.n))

    @property
    def fitted(self) -> "pd.Series[float]":
        """The fitted values, on the index of the rows that were used."""
        return self.diagnostics()["fitted"]

    @property
    def residuals(self) -> "pd.Series[float]":
        """The response less the fitted values, on the index of the rows that were used."""
        return self.diagnostics()["residual"]

    @property
    def vcov(self) -> pd.DataFrame:
        """The covariance of `coefficients`."""
        return self._analysis.coefficient_covariance()

    @property
    def parameters(self) -> pd.DataFrame:
        """The parameters in textbook order, which is the order of a contrast's vector."""
        return self._analysis.parameter_table()

    @property
    def coefficients(self) -> pd.DataFrame:
        """The formula's own coefficients, as patsy names them."""
        return self._analysis.coefficient_table()

    @property
    def models(self) -> pd.DataFrame:
        """The family of models that the tests compare."""
        return self._analysis.models_table()

    @property
    def tests(self) -> pd.DataFrame:
        """The F tests. ``reduced`` and ``full`` are row labels of `models`."""
        return tables.tests_table(self._analysis.tests)

    @property
    def chosen(self) -> "Result":
        """The model that the tests lead to, at ``alpha``."""
        model = self._analysis.chosen
        return self if model == self._analysis.model else self._relative(model)

    def anova(self, type: int = 2) -> pd.DataFrame:
        """Give the analysis of variance: a row for each term, and last the ``residual``.

        Parameters
        ----------
        type : {1, 2, 3}
            Each term is tested given those before it (1), those that do not contain it (2), or all
            the others, with factors coded to sum to zero (3). For lines, types 2 and 3 are those of
            ``g + x + g:x``, whatever the spelling.

        Examples
        --------
        >>> import regformula as rf
        >>> r = rf.fit("body_mass_g ~ species * sex", rf.example("penguins"))
        >>> r.anova()[["df", "statistic"]].round(1)
                      df  statistic
        species        2      749.0
        sex            1      387.5
        species:sex    2        8.8
        residual     327        NaN
        """
        return anova_table(self._analysis, type)

    def summary(self) -> Document:
        """Give what R's ``summary`` shows: residuals, coefficients and measures of fit."""
        return Document([*summary(self._analysis), *wording.closing([], self.notes)])

    def hypothesis(self, spec: Any, value: Any = 0) -> pd.DataFrame:
        """Test all the rows of a contrast at once, by one F test.

        Parameters
        ----------
        spec, value
            As in `contrast`.

        Examples
        --------
        >>> import regformula as rf
        >>> r = rf.fit("Y ~ X1 + X2", rf.example("phosphorus"))
        >>> r.hypothesis("beta1 = 0, beta2 = 0")[["df", "statistic"]].round(3)
                              df  statistic
        beta1 = 0, beta2 = 0   2      6.988
        """
        read = contrasts.read_contrast(self._analysis, spec, value)
        return contrasts.joint_table(self._analysis, read)

    def contrast(self, spec: Any, value: Any = 0, alternative: str = "two-sided") -> pd.DataFrame:
        """Estimate and test linear combinations of the parameters.

        Parameters
        ----------
        spec : vector, matrix, str, list of str or dict
            Weights over `parameters`, or text in the names of `parameters` or `coefficients`.
        value : float or sequence of float
            The hypothesised value. It is subtracted, so that the estimate, the interval and the
            p-value all describe the quantity in the row's label.
        alternative : {"two-sided", "less", "greater"}
            A one-sided test has a one-sided interval.

        Returns
        -------
        pandas.DataFrame
            A row for each combination, with no adjustment for their number.

        Examples
        --------
        >>> import regformula as rf
        >>> r = rf.fit("Gas ~ Insul * Temp", rf.example("whiteside"))
        >>> r.contrast([0, 1, 0, -1])[["estimate", "ci_low", "ci_high"]].round(4)
                       estimate  ci_low  ci_high
        beta1 - beta2    0.1153  0.0509   0.1797
        """
        read = contrasts.read_contrast(self._analysis, spec, value)
        return contrasts.contrast_table(self._analysis, read, alternative)

    def predict(self, new: Any, interval: str = "confidence") -> pd.DataFrame:
        """Predict the response, on the formula's scale, for new rows.

        Parameters
        ----------
        new : frame, dict of columns or path
            With one predictor, a number or a list of them will do. A row with a missing
            predictor gives NaN, and one outside the data gets a ``note``.
        interval : {"confidence", "prediction"}
            For the mean, or for one new reading. With weights, a new reading needs its weight in
            the same column.

        Examples
        --------
        >>> import regformula as rf
        >>> r = rf.fit("Gas ~ Insul * Temp", rf.example("whiteside"))
        >>> r.predict({"Insul": ["After"], "Temp": [5]}, "prediction").round(3)
           estimate  std_error  df  ci_low  ci_high
        0     3.334      0.329  52   2.675    3.994
        """
        return prediction.predict(self._analysis, new, interval)

    def without(self, term: str) -> "Result":
        """Refit on the same rows with one term left out.

        Examples
        --------
        >>> import regformula as rf
        >>> rf.fit("Y ~ X1 + X2", rf.example("phosphorus")).without("X2").formula
        'Y ~ X1'
        """
        formula = self._analysis.model.formula
        terms = {term_name(found): found for found in formula.terms if found}
        by_title = {":".join(factor.title for factor in found): found for found in terms.values()}
        squeezed = {name.replace(" ", ""): found for name, found in (by_title | terms).items()}
        removed = squeezed.get(str(term).replace(" ", "").replace("^", "**"))
        if removed is None:
            raise unknown("term", term, terms)
        smaller = recognise(self._analysis.model.without(removed).formula)
        if not smaller.formula.terms:
            raise RegformulaError(f"Without {term} the model has nothing to fit.")
        if lost := self._analysis.problem.withheld(smaller, self._analysis.model):
            raise RegformulaError(lost.reason)
        return self._relative(smaller)

    def diagnostics(self) -> pd.DataFrame:
        """Give each observation's fitted value, residual, studentised residual and influence.

        ``studentized`` is external, as R's ``rstudent``. The index is the data's own.

        Examples
        --------
        >>> import regformula as rf
        >>> rows = rf.fit("Y ~ X1 + X2", rf.example("phosphorus")).diagnostics()
        >>> print(rows["studentized"].round(2).max())
        5.36
        """
        return diagnostics.diagnostics(self._analysis)

    def plot_residuals(self, axes: Any = None) -> "list[Axes]":
        """Draw residuals against fitted values, normal quantiles and leverage, on three Axes."""
        from regformula.plots.residuals import plot_residuals

        return plot_residuals(self._analysis, axes)

    def to_statsmodels(self) -> Any:
        """Give an ordinary statsmodels fit of the formula on the same rows.

        Examples
        --------
        >>> import regformula as rf
        >>> rf.fit("Y ~ X1", rf.example("phosphorus")).to_statsmodels().params.round(3).tolist()
        [59.259, 1.843]
        """
        return export.to_statsmodels(self._analysis)

    def _tables(self) -> dict[str, Callable[[], pd.DataFrame]]:
        """Name every table that needs no argument."""
        names = ("parameters", "models", "tests", "coefficients")
        methods = ("anova", "means", "gaps", "slopes", "slope_differences")
        tables = {name: partial(getattr, self, name) for name in names}
        return tables | {name: getattr(self, name) for name in methods}

    if not TYPE_CHECKING:  # type checkers should still catch a misspelt name

        def __getattr__(self, name: str) -> NoReturn:
            is_own = name.startswith("_") or hasattr(type(self), name)
            if is_own or not (kinds := self._family.kinds_with(name)):
                return object.__getattribute__(self, name)
            hint = " If the formula has lines among other terms, name their group=."
            raise NotOnThisModelError(
                f"{name} is for these kinds of model: {', '.join(kinds)}. {self.formula} is "
                f"{self.kind}.{hint * (type(self) is Result)}"
            )
