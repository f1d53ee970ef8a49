"""Models whose factors are all numeric: collinearity, and what each factor contributes."""

from functools import cached_property

import numpy as np
import pandas as pd

from regformula.analyses.analysis import Analysis
from regformula.analyses.tables import table
from regformula.arrays import Array
from regformula.engine.triangle import triangulate


class Factors(Analysis):
    """A two-factor or multi-factor model."""

    @cached_property
    def centred(self) -> tuple[Array, Array]:
        """The means of the factors and of y, and the triangular factor of their centred columns."""
        design = self.fit.design
        rows = design.summary.rows
        triangle = triangulate(design.block(rows), design.groups(rows), 1, 1)
        first = triangle.local[0, 0]
        return first[1:] / first[0] + [*design.shift, design.y_shift], triangle.pooled

    @property
    def names(self) -> list[str]:
        """The names of the factors."""
        return self.fit.design.names

    @property
    def total_weight(self) -> float:
        """The sum of the weights, which without weights is n."""
        return float((self.study.summary.rows.values[0] ** 2).sum())

    def vif(self) -> "pd.Series[float]":
        """Give each factor's variance inflation, S_jj times the diagonal of the inverse."""
        whitened = self.fit.whiten(self.fit.design.shared_parameters())
        inflation = whitened.inner(whitened) * (self.centred[1][:, :-1] ** 2).sum(axis=0)
        return pd.Series(inflation, index=self.names, name="vif")

    def effects(self) -> pd.DataFrame:
        """Tabulate each factor's partial slope, slope alone and average contribution."""
        means, factor = self.centred
        slopes = self.fit.estimate(self.fit.design.shared_parameters())
        alone = factor[:, -1] @ factor[:, :-1] / np.sum(factor[:, :-1] ** 2, axis=0)
        columns = {
            "partial_slope": slopes,
            "slope_alone": alone,
            "contribution": slopes * means[:-1],
        }
        return table(columns, self.names)
