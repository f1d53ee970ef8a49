"""Each group's n, means and centred sums, read off the summary."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from regformula.arrays import Array
from regformula.engine.summary import Summary
from regformula.engine.triangle import triangulate
from regformula.formula.model import Model

UNGROUPED = "all"


@dataclass(frozen=True, eq=False)
class GroupSums:
    """The sums of a line model, weighted if the fit is. Means are measured from the origins."""

    levels: tuple[Hashable, ...]
    n: Array
    weight: Array
    x_origin: float
    y_origin: float
    x_mean: Array
    y_mean: Array
    root_sxx: Array
    along_x: Array  # Sxy / √Sxx
    rss: Array  # about each group's own line; meaningless with nuisance terms

    @classmethod
    def of(cls, summary: Summary, model: Model) -> "GroupSums":
        """Collect the summary's cells into the model's groups."""
        x = summary.starts[(model.raw_x.expression,)]
        block = summary.rows.values[[0, x, -1]]
        if model.group is None:
            levels: tuple[Hashable, ...] = (UNGROUPED,)
            cell_groups = np.zeros(len(summary.counts), np.intp)
            whole = triangulate(block, cell_groups, 1, 2)
            rss = whole.leftover
        else:
            levels = summary.levels[model.group.expression]
            cell_groups = summary.cells[summary.variables.factors.index(model.group.expression)]
            local = slice(0, -len(summary.triangle.pooled))
            groups = summary.rows.codes[model.group.expression][local]
            whole = triangulate(block[:, local], groups, len(levels), 2)
            rss = whole.leftover + np.bincount(cell_groups, summary.triangle.leftover)
        means, spreads = whole.local[:, 0], whole.local[:, 1]
        return cls(
            levels,
            np.bincount(cell_groups, summary.counts).astype(np.int64),
            means[:, 0] ** 2,
            float(summary.origin[x]),
            float(summary.origin[-1]),
            means[:, 1] / means[:, 0],
            means[:, 2] / means[:, 0],
            spreads[:, 1],
            spreads[:, 2],
            rss,
        )

    @property
    def overall_x_mean(self) -> float:
        """The mean of x over all groups, from the origin."""
        return float(self.weight @ self.x_mean / self.weight.sum())

    @property
    def x_deviation(self) -> float:
        """The standard deviation of x over all groups."""
        squares = (self.root_sxx**2).sum() + self.weight @ (self.x_mean - self.overall_x_mean) ** 2
        n = self.n.sum()
        return float(np.sqrt(squares / self.weight.sum() * n / max(n - 1, 1)))
