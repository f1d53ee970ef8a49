"""The methods of a result that show and check its hand calculation."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import Any

import pandas as pd

from regformula.errors import RegformulaError
from regformula.report.blocks import Block, Heading
from regformula.report.document import Document
from regformula.results.base import Shown
from regformula.working import combinations, marking, verdicts
from regformula.working.base import Working


class Worked(Shown):
    """A fitted model with its working."""

    @property
    def quantities(self) -> "pd.Series[float]":
        """Every named value in the working. `check` takes these names, and a textbook's."""
        graph, labels = self._working.graph, self._working.labels
        names = {name: name for name in graph.quantities} | labels
        return pd.Series({label: graph[name] for label, name in names.items()}, name="value")

    @property
    def matrices(self) -> Mapping[str, Any]:
        """``X, Y, XtX, XtX_inv, XtY``, labelled, in the order of `parameters`.

        Examples
        --------
        >>> import regformula as rf
        >>> rf.fit("Y ~ X1 + X2", rf.example("phosphorus")).matrices["XtX"].round(1)
               beta0    beta1    beta2
        beta0   18.0    215.0    758.0
        beta1  215.0   4321.0  10139.5
        beta2  758.0  10139.5  35076.0
        """
        return self._working.equations

    def steps(self, contrast: Any = None, *, at: Any = None) -> Document:
        """Show the hand calculation, with this data's numbers in it.

        Parameters
        ----------
        contrast : optional
            Anything that `contrast` takes, to see that interval worked instead.
        at : optional
            Anything that `predict` takes, to see that fitted value and its intervals instead.
        """
        working, account = self._working, self._account()
        asked = [] if contrast is None else combinations.read_contrasts(working, contrast)
        asked += [] if at is None else combinations.read_points(working, at)
        body = combinations.combination_steps(working, asked) if asked else self._steps()
        title, conclusion = f"Working. {account.title}", "" if asked else account.conclusion
        return self._document(
            account._replace(title=title, body=_numbered(body), conclusion=conclusion)
        )

    def check(
        self,
        answers: Mapping[str, Any] | None = None,
        /,
        *,
        digits: int | None = None,
        at: Any = None,
        contrast: Any = None,
        **named: Any,
    ) -> pd.DataFrame:
        """Check hand-calculated values, and name the first step that went wrong.

        Parameters
        ----------
        answers, **named : float, str or matrix, in a mapping or as keywords
            Values under the names of `quantities` or `matrices`, or a textbook's names for them.
            Text keeps trailing zeros.
        digits : int, optional
            The significant digits kept at each step. By default, those that the answers show.
        at : optional
            A point, which adds ``yhat, mean_low, mean_high, pred_low, pred_high``.
        contrast : optional
            A contrast, which adds ``estimate, se, t, p_t, ci_low, ci_high``.

        Returns
        -------
        pandas.DataFrame
            ``given, exact, verdict, explanation``, in the order of the working. A verdict is
            ``right``, ``rounding``, ``follows``, ``reversed``, ``imprecise`` or ``wrong``.

        Examples
        --------
        >>> import regformula as rf
        >>> r = rf.fit("Y ~ X1 + X2", rf.example("phosphorus"))
        >>> r.check(b1="1.79", b0="56.26", F_crit="6.36")["verdict"].tolist()
        ['right', 'rounding', 'wrong']
        """
        if answers is not None and not hasattr(answers, "items"):
            raise RegformulaError("Give each answer by name, as in check(beta1=1.79).")
        named = named if answers is None else {**answers, **named}
        return verdicts.check(verdicts.Question(self._working, digits, at, contrast), named)

    def mark(
        self,
        answers: Any,
        digits: int | None = None,
        *,
        student: str | None = None,
        at: Any = None,
        contrast: Any = None,
    ) -> marking.Marks:
        """Check a whole class.

        Parameters
        ----------
        answers : frame, dict of columns or path
            A row for each student. Columns with names that `check` takes are marked.
        digits, at, contrast
            As in `check`.
        student : str, optional
            The column of ids. By default, the first other column that is not a time or a date.

        Returns
        -------
        pandas.DataFrame
            A row for each student: a verdict for each answer (also ``blank`` or ``unreadable``),
            the number ``credited``, ``comments``, and what was written, as ``beta1 (given)``.
            Its ``slips`` counts the students who made each slip.

        Examples
        --------
        >>> import regformula as rf
        >>> r = rf.fit("Y ~ X1 + X2", rf.example("phosphorus"))
        >>> r.mark({"student": ["s1", "s2"], "beta1": ["1.79", "1.843"]})["beta1"].tolist()
        ['right', 'wrong']
        """
        question = verdicts.Question(self._working, digits, at, contrast)
        return marking.mark_class(question, answers, student)

    def _steps(self) -> Iterator[Block]:
        return self._working.steps()

    @cached_property
    def _working(self) -> Working:
        return self._family.work(self._analysis)


def _numbered(blocks: Iterable[Block]) -> Iterator[Block]:
    numbers = count(1)
    for block in blocks:
        yield Heading(f"{next(numbers)}. {block.text}") if isinstance(block, Heading) else block
