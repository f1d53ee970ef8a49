"""The methods of a result that give adjusted means and slopes, and compare them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import pandas as pd

from regformula.analyses import means
from regformula.analyses.margins import Margins
from regformula.results.base import Shown

Names: TypeAlias = str | Sequence[str] | None


class Marginal(Shown):
    """A fitted model with what emmeans would give for it."""

    def means(
        self, at: Any = None, *, of: Names = None, by: Names = None, scale: str = "model"
    ) -> pd.DataFrame:
        """Give adjusted means. The table says what was ``held``, and what was ``averaged_over``.

        Parameters
        ----------
        at : dict, float or date, optional
            Values by column, such as ``{"dose": 2}``. A list is averaged over, unless its column
            is in ``of`` or ``by``. A bare number is the only x, if that is not transformed. Other
            numeric columns stand at their means, and the levels of other factors count equally.
        of : str or list of str, optional
            The columns whose levels get a mean. By default, the group or the only factor.
        by : str or list of str, optional
            Give the means within each level of these.
        scale : {"model", "response"}
            ``"response"`` undoes a log, square root or reciprocal. Tests stay on the model's scale.

        Examples
        --------
        >>> import regformula as rf
        >>> r = rf.fit("Gas ~ Insul + Temp", rf.example("whiteside"))
        >>> r.means()["estimate"].round(3).to_dict()
        {'After': 3.345, 'Before': 4.91}
        """
        return means.estimates(self._analysis, Margins(self._analysis, of, by, at), scale)

    def gaps(
        self,
        at: Any = None,
        adjust: str = "tukey",
        reference: Any = None,
        *,
        of: Names = None,
        by: Names = None,
        scale: str = "model",
    ) -> pd.DataFrame:
        """Compare adjusted means in pairs, the earlier level minus the later.

        Parameters
        ----------
        at, of, by
            As in `means`. Each level of ``by`` is adjusted as a family of its own.
        adjust : {"tukey", "dunnett", "holm", "bonferroni", "none"}
            Applies to intervals and p-values alike. Holm's method takes Bonferroni's intervals.
        reference : label, optional
            Compare each other level with this one. Dunnett's method then replaces Tukey's.
        scale : {"model", "response"}
            With a log of the response, ``"response"`` gives ratios.

        Examples
        --------
        >>> import regformula as rf
        >>> r = rf.fit("Gas ~ Insul * Temp", rf.example("whiteside"))
        >>> r.gaps(at=0)[["estimate", "ci_low", "ci_high"]].round(2)
                        estimate  ci_low  ci_high
        After - Before     -2.13   -2.49    -1.77
        """
        margins = Margins(self._analysis, of, by, at)
        return means.differences(self._analysis, margins, adjust, reference, scale)

    def slopes(
        self, *, x: str | None = None, of: Names = None, by: Names = None, at: Any = None
    ) -> pd.DataFrame:
        """Give the slope of the mean response, for each level.

        Parameters
        ----------
        x : str, optional
            The column by which to take the derivative. By default a line's slope is per unit of
            its term, such as ``log(dose)``, and any other model's is by its only numeric column.
        of, by, at
            As in `means`.
        """
        return means.estimates(self._analysis, Margins(self._analysis, of, by, at, x, slopes=True))

    def slope_differences(
        self,
        adjust: str = "tukey",
        reference: Any = None,
        *,
        x: str | None = None,
        of: Names = None,
        by: Names = None,
        at: Any = None,
    ) -> pd.DataFrame:
        """Compare slopes in pairs, the earlier level minus the later.

        Parameters
        ----------
        adjust, reference
            As in `gaps`.
        x, of, by, at
            As in `slopes`.
        """
        margins = Margins(self._analysis, of, by, at, x, slopes=True)
        return means.differences(self._analysis, margins, adjust, reference)
