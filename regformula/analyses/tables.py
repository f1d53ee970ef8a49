"""The shapes of the tables that users get."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from regformula.analyses.study import Study
from regformula.data.columns import label_index
from regformula.formula.model import Model
from regformula.inference.nested import FTest

LACK_OF_FIT = "lack of fit"
_TEST_NUMBERS = ("df", "df_resid", "sum_sq", "statistic", "p_value")


def table(
    columns: Mapping[str, Any],
    labels: Iterable[Hashable],
    name: str | None = None,
    notes: Iterable[str] = (),
) -> pd.DataFrame:
    """Build a table. `notes` has one entry for each row, and becomes a column if any is filled."""
    remarks = list(notes)
    columns = {**columns, "note": remarks} if any(remarks) else columns
    return pd.DataFrame(columns, index=label_index(labels, name), copy=False)


@dataclass(frozen=True)
class NamedTest:
    """An F test with the labels of its two models."""

    reduced: str
    full: str
    test: FTest


def with_lack_of_fit(
    study: Study, tests: dict[str, NamedTest], label: str, model: Model
) -> dict[str, NamedTest]:
    """Add the test of a table's largest model against pure error, where that is in use."""
    test = study.lack_of_fit(model)
    return (
        tests if test is None else tests | {LACK_OF_FIT: NamedTest(label, "replicate means", test)}
    )


def tests_table(tests: Mapping[str, NamedTest]) -> pd.DataFrame:
    """Tabulate F tests."""
    rows = tests.values()
    columns: dict[str, Any] = {"reduced": [r.reduced for r in rows], "full": [r.full for r in rows]}
    return table(
        columns | {name: [getattr(r.test, name) for r in rows] for name in _TEST_NUMBERS}, tests
    )


def models_table(study: Study, models: Mapping[str, Model]) -> pd.DataFrame:
    """Tabulate a family of models."""
    columns = {
        "formula": [model.formula.text for model in models.values()],
        "df_resid": [study.fit(model).df_resid for model in models.values()],
        "rss": [study.fit(model).rss for model in models.values()],
        "r_squared": [study.r_squared(model) for model in models.values()],
    }
    return table(columns, models)
