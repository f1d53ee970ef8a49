"""The result of sums that lack Syy: estimates, with nothing about their error."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from regformula.errors import NotOnThisModelError
from regformula.report.blocks import Block, Bullets, Heading, Paragraph, Table
from regformula.report.document import Document
from regformula.report.numbers import number
from regformula.report.wording import Account
from regformula.results.result import Result
from regformula.results.worked import Worked
from regformula.working import shared_steps
from regformula.working.base import Working
from regformula.working.graph import inputs
from regformula.working.typeset import derivation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NEEDS_ERROR = "Standard errors, intervals, tests and R² need Syy, or else sum_yy, sy, YtY or RSS."
_KNOWN = {"kind", "formula", "n", "df_resid", "vif", "effects"}
_TABLES = {"parameters", "coefficients"}
_METHODS = {"contrast", "predict", "means", "gaps", "slopes", "slope_differences"}
_MEMBERS = {"different", "parallel", "single"}


class Estimates(Worked):
    """What `from_summary` gives without Syy.

    It has the estimates of a result, its working and its plot. In tables, whatever rests on the
    error is NaN. Anything else is refused.

    Examples
    --------
    >>> import regformula as rf
    >>> r = rf.from_summary("y ~ x", {"n": 5, "xbar": 3, "ybar": 4, "Sxx": 10, "Sxy": 6})
    >>> r.coefficients[["estimate", "std_error"]]
               estimate  std_error
    Intercept       2.2        NaN
    x               0.6        NaN
    """

    _exact: Result  # fitted as if no error were left, which leaves every estimate as it is

    def __init__(self, exact: Result) -> None:
        super().__init__(exact._analysis, exact._family)
        vars(self).update(_exact=exact)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in _KNOWN | _TABLES | _METHODS | _MEMBERS and hasattr(type(self._exact), name):
            raise NotOnThisModelError(f"The sums lack Syy, so there is no {name}. {NEEDS_ERROR}")
        found = getattr(self._exact, name)
        if name in _METHODS:
            return lambda *args, **options: _without_error(found(*args, **options))
        return (
            _without_error(found)
            if name in _TABLES
            else Estimates(found)
            if name in _MEMBERS
            else found
        )

    @property
    def notes(self) -> list[str]:
        """How the sums were read, and what more is needed."""
        return [*self._analysis.problem.notes, NEEDS_ERROR]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the fitted lines, without bands."""
        from regformula.plots.lines import plot_lines

        if self._analysis.model.x is None:
            return super().plot(ax)
        return plot_lines(self._analysis, ax, bands=False)  # type: ignore[arg-type]

    @cached_property
    def _working(self) -> Working:
        working = self._family.work(self._analysis)
        working.forget_error(NEEDS_ERROR)
        return working

    def _account(self) -> Account:
        rows = [[str(name), number(value)] for name, value in self.coefficients["estimate"].items()]
        body: list[Block] = [Heading("Estimates"), Table(["Term", "Estimate"], rows, "lr")]
        return self._family.describe(self._analysis)._replace(body=body, conclusion="")

    def _document(self, account: Account, picture: bool = True) -> Document:  # noqa: ARG002
        return Document([*account.blocks(self._analysis), Heading("Notes"), Bullets(self.notes)])

    def _steps(self) -> Iterator[Block]:
        graph, wanted = self._working.graph, list(self._working.tested)[:12]
        for name in wanted:
            wanted += (n for n in inputs(graph.quantities[name].formula) if n not in wanted)
        yield Heading("The estimates")
        yield Paragraph("They need only the means, and the sums that involve the predictors.")
        yield derivation(graph, *(name for name in graph.quantities if name in wanted))
        yield Heading("In matrix form")
        yield from shared_steps.normal_equations(self._working.usual_form[0], None)


def _without_error(table: pd.DataFrame) -> pd.DataFrame:
    unknown = ("std_error", "statistic", "p_value", "ci_low", "ci_high")
    return table.assign(**{column: np.nan for column in unknown if column in table})
