"""The result for different, parallel and single lines."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from regformula.analyses import laboratory, regions
from regformula.analyses.lines import LineAnalysis
from regformula.formula.model import DIFFERENT, PARALLEL, SINGLE
from regformula.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class LineResult(Result):
    """A line model, with all that `Result` offers.

    Every x that its own methods give is on the scale of the formula's x, without any centring: for
    ``log(dose)`` it is a log dose.

    Examples
    --------
    >>> import regformula as rf
    >>> r = rf.fit("Gas ~ C(Insul) + C(Insul):Temp_c", rf.example("whiteside"))
    >>> r.tests["statistic"].round(3).to_dict()
    {'slopes': 12.893, 'intercepts': 260.088, 'lines': 165.672}
    """

    _analysis: LineAnalysis

    def _member(self, kind: str) -> "LineResult":
        return self if kind == self.kind else LineResult(self._analysis.member(kind), self._family)

    @property
    def different(self) -> "LineResult":
        """The model with a slope and a height for each group."""
        return self._member(DIFFERENT)

    @property
    def parallel(self) -> "LineResult":
        """The model with one slope, and a height for each group."""
        return self._member(PARALLEL)

    @property
    def single(self) -> "LineResult":
        """The model with one line for all the groups."""
        return self._member(SINGLE)

    def regions(self, simultaneous: bool = False) -> pd.DataFrame:
        """Find, for each pair, the x at which the lines differ significantly (Johnson-Neyman).

        Parameters
        ----------
        simultaneous : bool
            Make the statement hold over all x at once. Neither form adjusts for other pairs.

        Returns
        -------
        pandas.DataFrame
            The limits ``low`` and ``high``, and where the lines ``differ``: ``"inside"`` or
            ``"outside"`` the limits, ``"nowhere"`` or ``"everywhere"``.
        """
        return regions.regions(self._analysis, simultaneous)

    def crossing(
        self, y: float, interval: str = "prediction", weight: float | None = None
    ) -> pd.DataFrame:
        """Find the x at which each line reaches y, with Fieller's limits.

        Parameters
        ----------
        y : float
            On the scale of the formula's response.
        interval : {"prediction", "confidence"}
            For one new reading, whose own error counts, or for the mean line.
        weight : float, optional
            The new reading's weight, which a weighted fit needs. Without weights, the mean of m
            readings has weight m.

        Returns
        -------
        pandas.DataFrame
            A row for each group. Limits that are unbounded are infinite.
        """
        return laboratory.crossing(self._analysis, y, interval, weight)

    def shelf_life(
        self, lower: float | None = None, upper: float | None = None, alpha: float = 0.25
    ) -> pd.DataFrame:
        """Find when each batch's confidence bound first reaches a limit, as ICH Q1E describes.

        Parameters
        ----------
        lower, upper : float, optional
            The specification limits. One gives a one-sided bound at ``level``; both, a two-sided.
        alpha : float
            The level at which batches are pooled, with the error of the largest model.

        Returns
        -------
        pandas.DataFrame
            A row for each batch, with the ``estimate``, the ``limit`` reached and the ``model``
            used. The product's shelf life is the smallest estimate. It is infinite if the bound
            never reaches a limit, and the start if the bound is already past one.
        """
        return laboratory.shelf_life(self._analysis, lower, upper, alpha)

    def potency(self, reference: Any = None, log_base: float | None = None) -> pd.DataFrame:
        """Give each preparation's potency relative to a reference, from parallel lines.

        Parameters
        ----------
        reference : label, optional
            The standard. By default, the first group.
        log_base : float, optional
            The base of x as a log dose. It is read from a log in the formula, if there is one.
        """
        return laboratory.potency(self._analysis, reference, log_base)

    def equivalence(self, margins: tuple[float, float], reference: Any = None) -> pd.DataFrame:
        """Test whether ratios of slopes lie within margins, by Fieller's 90% interval.

        The slopes are those of different lines, whichever member of the family this is.

        Parameters
        ----------
        margins : (float, float)
            The smallest and largest acceptable ratio, such as ``(0.8, 1.25)``.
        reference : label, optional
            Divide each other slope by this group's. By default, the earlier by the later.
        """
        return laboratory.equivalence(self._analysis, margins, reference)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the points, lines and bands, with the equations in the legend. Returns the Axes."""
        from regformula.plots.lines import plot_lines

        return plot_lines(self._analysis, ax)

    def plot_models(self, axes: Any = None) -> "list[Axes]":
        """Draw the different, parallel and single lines side by side."""
        from regformula.plots.lines import plot_models

        return plot_models(self._analysis, axes)

    def plot_difference(
        self,
        groups: tuple[Any, Any] | None = None,
        simultaneous: bool = False,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the difference between two lines, with its band and the range of their data.

        Parameters
        ----------
        groups : (label, label), optional
            The first minus the second. Needed when there are more than two.
        simultaneous : bool
            As in `regions`.
        ax : matplotlib.axes.Axes, optional
        """
        from regformula.plots.lines import plot_difference

        return plot_difference(self._analysis, groups, simultaneous, ax)

    def _can_plot(self) -> bool:
        return bool(self._analysis.fit.estimable(self._analysis.heights(0.0)).all())
