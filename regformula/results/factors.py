"""The result for two or more numeric factors."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd

from regformula.analyses.factors import FactorAnalysis
from regformula.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class FactorResult(Result):
    """A two-factor or multi-factor model, with all that `Result` offers.

    Examples
    --------
    >>> import regformula as rf
    >>> r = rf.fit("Y ~ X1 + X2", rf.example("phosphorus"))
    >>> r.effects.round(3)
        partial_slope  slope_alone  contribution
    X1          1.790        1.843        21.378
    X2          0.087        0.702         3.649
    >>> r.chosen.formula
    'Y ~ X1'
    """

    _analysis: FactorAnalysis

    @property
    def vif(self) -> "pd.Series[float]":
        """Each factor's variance inflation factor."""
        return self._analysis.vif()

    @property
    def effects(self) -> pd.DataFrame:
        """Each factor's partial slope, its slope alone, and its slope times its mean."""
        return self._analysis.effects()

    def plot_added(self, axes: Any = None) -> "list[Axes]":
        """Draw an added-variable plot for each factor. The slope in each is the partial slope."""
        from regformula.plots.residuals import plot_added

        return plot_added(self._analysis, axes)

    def _tables(self) -> dict[str, Callable[[], pd.DataFrame]]:
        return super()._tables() | {"effects": self._analysis.effects, "vif": self.vif.to_frame}
