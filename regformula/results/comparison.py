"""The result of comparing nested models."""

import pandas as pd

from regformula.analyses import tables
from regformula.analyses.comparison import Nested
from regformula.report.comparison import comparison_overview
from regformula.report.document import Document
from regformula.report.wording import closing
from regformula.results.base import Immutable


class Comparison(Immutable):
    """Nested models on the same rows, from the smallest up. Make one with `compare`."""

    _nested: Nested

    def __init__(self, nested: Nested) -> None:
        vars(self)["_nested"] = nested

    @property
    def n(self) -> int:
        """The number of rows that the models share."""
        return self._nested.problem.summary.n

    @property
    def models(self) -> pd.DataFrame:
        """A row for each model, labelled by its formula."""
        return tables.models_table(self._nested.problem, self._nested.models)

    @property
    def tests(self) -> pd.DataFrame:
        """The F test of each model against the one before it, labelled by the larger."""
        return tables.tests_table(self._nested.tests)

    @property
    def notes(self) -> list[str]:
        """What was done to the data."""
        return self._nested.notes()

    def report(self) -> Document:
        """Give the printed comparison as a document."""
        return Document([*comparison_overview(self._nested), *closing([], self.notes)])

    def __repr__(self) -> str:
        return self.report().to_text()

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()
