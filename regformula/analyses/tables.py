"""The shapes of the tables that users get."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from regformula.data.columns import label_index
from regformula.formula.model import Model
from regformula.inference.linear_fit import FTest
from regformula.inference.regression import ErrorTerm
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


def models_table(
    problem: Problem, models: Mapping[str, Model], known: Mapping[str, ErrorTerm] | None = None
) -> pd.DataFrame:
    """Tabulate a family of models, fitting those whose residual error is not `known`.

    R² has one baseline: the mean, if any of the models has a constant.
    """
    errors = [
        (known or {}).get(label) or problem.plain_fit(model).residual_error
        for label, model in models.items()
    ]
    with_constant = (model for model in models.values() if model.formula.has_constant)
    baseline = next(with_constant, next(iter(models.values()))).baseline
    columns = {
        "formula": [model.formula.text for model in models.values()],
        "df_resid": [error.df for error in errors],
        "rss": [error.sum_sq for error in errors],
        "r_squared": [problem.share_explained(error.sum_sq, baseline) for error in errors],
    }
    return table(columns, models)
