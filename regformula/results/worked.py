"""The methods of a result that show and check its hand calculation."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any

import pandas as pd

from regformula.analyses import contrasts
from regformula.errors import RegformulaError
from regformula.report.blocks import Block, Heading
from regformula.report.document import Document
from regformula.results.base import Shown
from regformula.working import checker, marking
from regformula.working.general import Working
from regformula.working.general_steps import contrast_steps

if TYPE_CHECKING:
    pass


class Worked(Shown):
    """A fitted model with its working."""

    @property
    def quantities(self) -> "pd.Series[float]":
        """Every named value in the working. These are the names that `check` takes."""
        return pd.Series(self._working.graph.values, name="value")

    def steps(self, contrast: Any = None) -> Document:
        """Show the hand calculation, with this data's numbers in it.

        Parameters
        ----------
        contrast : optional
            Anything that `contrast` takes, to see that interval worked in matrix form instead.
        """
        analysis = self._analysis
        account = self._family.describe(analysis)
        if contrast is None:
            body = self._working.steps()
        else:
            body = contrast_steps(analysis, contrasts.read_contrast(analysis, contrast))
            account = account._replace(conclusion="")
        title = f"Working. {account.title}"
        return self._document(account._replace(title=title, body=_numbered(body)))

    def check(
        self, answers: Mapping[str, Any] | None = None, /, *, digits: int = 4, **named: Any
    ) -> pd.DataFrame:
        """Check hand-calculated values, and name the first step that went wrong.

        Parameters
        ----------
        answers, **named : float or str, in a mapping or as keywords
            Values under the names of `quantities`. Text keeps trailing zeros.
        digits : int
            The significant digits that the calculation kept at each step.

        Returns
        -------
        pandas.DataFrame
            ``given, exact, verdict, explanation``, in the order of the working. A verdict is
            ``right``, ``rounding``, ``follows``, ``reversed`` or ``wrong``.

        Examples
        --------
        >>> import regformula as rf
        >>> r = rf.fit("Y ~ X1 + X2", rf.example("phosphorus"))
        >>> r.check(beta1="1.79", beta0="56.26", F_crit="6.36")["verdict"].tolist()
        ['right', 'rounding', 'wrong']
        """
        if answers is not None and not hasattr(answers, "items"):
            raise RegformulaError("Give each answer by name, as in check(beta1=1.79).")
        named = named if answers is None else {**answers, **named}
        return checker.check(self._working.graph, named, checker.checked_digits(digits))

    def mark(self, answers: Any, digits: int = 4) -> pd.DataFrame:
        """Check a whole class.

        Parameters
        ----------
        answers : frame, dict of columns or path
            A row for each student. Columns named as in `quantities` are marked, and the first
            other column names the student.
        digits : int
            As in `check`.

        Returns
        -------
        pandas.DataFrame
            A row for each student: a verdict for each answer (also ``blank`` or ``unreadable``),
            the number ``credited``, and ``comments``.

        Examples
        --------
        >>> import regformula as rf
        >>> r = rf.fit("Y ~ X1 + X2", rf.example("phosphorus"))
        >>> r.mark({"student": ["s1", "s2"], "beta1": ["1.79", "1.843"]})["beta1"].tolist()
        ['right', 'wrong']
        """
        return marking.mark_class(self._working.graph, answers, checker.checked_digits(digits))

    @cached_property
    def _working(self) -> Working:
        return self._family.work(self._analysis)


def _numbered(blocks: Iterable[Block]) -> Iterator[Block]:
    numbers = count(1)
    for block in blocks:
        yield Heading(f"{next(numbers)}. {block.text}") if isinstance(block, Heading) else block
