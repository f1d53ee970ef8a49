"""New rows, read as the fitted ones were."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from regformula.data.batch import Batch, Request, complete_rows
from regformula.data.files import open_table
from regformula.data.series import Role
from regformula.engine.sample import framed
from regformula.errors import RegformulaError
from regformula.formula.evaluate import ModelFrame, is_own
from regformula.formula.terms import Expression, columns_of, walk
from regformula.prepare.options import DataOptions
from regformula.prepare.problem import Problem
from regformula.prepare.selection import names_in, with_selection


def read_new(
    problem: Problem, expressions: Sequence[Expression], new: Any, weights: str | None = None
) -> tuple[ModelFrame, pd.Index]:
    """Give the new rows that are complete for some expressions, and the index of all of them."""
    wanted, sample = columns_of(*expressions), problem.sample
    centred = [found.column for found in problem.centrings]
    given = DataOptions(weights, functions=problem.recipe.functions)
    table = open_table(new, [*wanted, *centred, *names_in(given)])
    # Where the new rows have x_c and lack x, x is worked out from it.
    absent = set(wanted) - set(table.names)
    derived = [
        c for c in problem.centrings if c.held and c.raw in absent and c.column in table.names
    ]
    expressions = [*expressions, *(found.held for found in derived if found.held)]
    names = [name for name in columns_of(*expressions) if all(name != d.raw for d in derived)]
    groups: dict[str, Role] = dict.fromkeys(columns_of(*problem.summary.levels), "labels")
    fitted = Request(groups) if sample is None else sample.source.request
    names += [found.column for found in derived]
    request = Request({name: fitted.roles.get(name, "any") for name in names})
    inputs = [name for name in names_in(given) if name in fitted.roles]
    if weights in table.names or (inputs and set(inputs) <= set(table.names)):
        request = with_selection(request, given, table.names)
    request = replace(request, missing=fitted.missing)
    columns, rows = table.whole(request)
    batch = complete_rows(columns, rows, request)
    problem.learn(expressions)
    if sample is not None:
        _require_same_units(batch, sample.first.batch)
        for call in filter(is_own, walk(*expressions)):
            sample.first.require_row_by_row(call)
    return framed(batch, problem.recipe, derived), rows.index


def _require_same_units(new: Batch, fitted: Batch) -> None:
    for name, unit in new.units.items():
        if name in fitted.columns and fitted.units.get(name) != unit:
            raise RegformulaError(
                f"{name} holds dates or durations in the new rows, unlike the fitted rows."
            )
