"""The shapes of the tables that users get."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from regformula.data.columns import label_index
from regformula.formula.model import Model
from regformula.inference.linear_fit import FTest
from regformula.prepare.problem import Problem

LACK_OF_FIT = "lack of fit"


def table(
    columns: Mapping[str, Any],
    labels: Iterable[Hashable],
    name: str | None = None,
    notes: Iterable[str] = (),
) -> pd.DataFrame:
    """Build a table. `notes` has one entry for each row, and becomes a column if any is filled."""
    remarks = list(notes)
    columns = {**columns, "note": remarks} if any(remarks) else columns
    index = labels if isinstance(labels, pd.Index) else label_index(labels, name)
    return pd.DataFrame(columns, index=index, copy=False)


class NamedTest(NamedTuple):
    """An F test with the labels of its two models."""

    reduced: str
    full: str
    test: FTest


def lack_of_fit(problem: Problem, label: str, model: Model) -> dict[str, NamedTest]:
    """Test a table's largest model against pure error, where that is in use."""
    test = problem.lack_of_fit(model)
    return {} if test is None else {LACK_OF_FIT: NamedTest(label, "replicate means", test)}


def tests_table(tests: Mapping[str, NamedTest]) -> pd.DataFrame:
    """Tabulate F tests."""
    rows = tests.values()
    columns: dict[str, Any] = {"reduced": [r.reduced for r in rows], "full": [r.full for r in rows]}
    numbers = {name: [getattr(r.test, name) for r in rows] for name in FTest.__dataclass_fields__}
    return table(columns | numbers, tests)


def models_table(problem: Problem, models: Mapping[str, Model]) -> pd.DataFrame:
    """Tabulate a family of models."""
    fits = [problem.plain_fit(model) for model in models.values()]
    columns = {
        "formula": [model.formula.text for model in models.values()],
        "df_resid": [fit.df_resid for fit in fits],
        "rss": [fit.rss for fit in fits],
        "r_squared": problem.r_squared_together(models.values()),
    }
    return table(columns, models)
