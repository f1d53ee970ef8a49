"""The mean response, or a new reading, at new values of the predictors."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regformula.analyses.analysis import Analysis
from regformula.analyses.study import Study
from regformula.arrays import Array
from regformula.data.batch import Batch, Request, complete_rows
from regformula.data.files import open_table
from regformula.data.series import Role
from regformula.errors import RegformulaError, require_choice
from regformula.formula.evaluate import Recipe, Scope
from regformula.formula.functions import OWN
from regformula.formula.terms import Call, Expression, Name, columns_of, walk


def new_reading_variance(analysis: Analysis, weights: Array | None, remedy: str) -> Array:
    """Give the variance of new readings about the mean, where the options define one."""
    if analysis.options.cov is not None:
        raise RegformulaError(
            f"With cov={analysis.options.cov!r} the variance of a new reading is not estimated. "
            'Use interval="confidence", or fit without cov=.'
        )
    if analysis.study.weights is not None and weights is None:
        raise RegformulaError(
            "With weights= the variance of a new reading depends on its own weight. "
            f'{remedy}, or use interval="confidence".'
        )
    if weights is not None and weights.min() <= 0:
        raise RegformulaError("The weight of a new reading must be positive.")
    return analysis.estimator.error.variance / (np.ones(1) if weights is None else weights)


def predict(analysis: Analysis, new: Any, interval: str) -> pd.DataFrame:
    """Tabulate predictions. A row with a missing predictor gives a row of NaN."""
    require_choice("interval", interval, ("confidence", "prediction"))
    fit, estimator = analysis.fit, analysis.estimator
    design = fit.design
    weights = analysis.study.weights if interval == "prediction" else None
    scope, index = read_new(analysis.study, design.needs.expressions[1:], new, weights)
    estimate, variance = np.empty(len(scope)), np.empty(len(scope))
    chunks = design.summary.observations(scope, design.needs, response=False) if len(scope) else ()
    for chunk, rows in chunks:
        means = design.combinations(rows)[0]
        if not (estimable := fit.estimable(means)).all():
            row = scope.batch.rows.describe(chunk.start + int(estimable.argmin()))
            raise RegformulaError(
                f"The mean in {row} cannot be estimated: the data have no such combination of "
                "levels."
            )
        whitened = fit.whiten(means)
        estimate[chunk] = fit.estimate(means)
        variance[chunk] = estimator.covariances(whitened, whitened)
    if interval == "prediction" and len(scope):
        variance += new_reading_variance(
            analysis, scope.batch.weights, f"Add the column {weights!r} to the new rows"
        )
    std_error = np.sqrt(variance.clip(0))
    margin = estimator.critical(analysis.options.level) * std_error
    values = np.full((4, len(index)), np.nan)
    kept = slice(None) if scope.batch.kept is None else scope.batch.kept
    values[:, kept] = estimate, std_error, estimate - margin, estimate + margin
    table = pd.DataFrame(values.T, index, ["estimate", "std_error", "ci_low", "ci_high"])
    table.insert(2, "df", estimator.error.df)
    return table


def read_new(
    study: Study, expressions: list[Expression], new: Any, weights: str | None = None
) -> tuple[Scope, pd.Index]:
    """Read new rows as the fitted ones were read: their complete rows, and the index of all."""
    wanted = columns_of(*expressions)
    table = open_table(
        new, [*wanted, *(found.column for found in study.centred), *filter(None, [weights])]
    )
    if not table.in_memory:
        raise RegformulaError("New rows must fit in memory. Predict a part of them at a time.")
    sample = study.sample
    # Where the new rows have x_c but not x, the centring is undone.
    uncentre = {
        found.raw: (found.column, found.stored)
        for found in study.centred
        if found.raw in wanted and found.raw not in table.names and found.column in table.names
    }
    names = [
        n for n in columns_of(*expressions, *(c for _, c in uncentre.values())) if n not in uncentre
    ]
    groups = columns_of(*study.summary.needs.factors)
    fitted_roles: dict[str, Role] = (
        dict.fromkeys(groups, "labels") if sample is None else dict(sample.source.request.roles)
    )
    roles = {
        name: fitted_roles.get(name, "any") for name in [*names, *(c for c, _ in uncentre.values())]
    }
    weights = weights if weights in table.names else None
    request = Request({**roles, weights: "any"} if weights else roles, weights)
    table.require(request.roles)
    columns, rows = next(table.pieces(request), (None, None))
    if columns is None or rows is None:
        raise RegformulaError("There are no new rows.")
    batch = complete_rows(columns, rows, request)
    if sample is None:
        return Scope(batch, Recipe()), rows.index
    _require_same_units(batch, sample.source.first)
    sample.learn([*expressions, *(centring for _, centring in uncentre.values())])
    for call in (part for whole in expressions for part in walk(whole)):
        if isinstance(call, Call) and call.function.startswith(OWN):
            sample.first.require_row_by_row(call)
    for raw, (column, centring) in uncentre.items():
        at_zero = Scope(
            replace(batch, columns={**batch.columns, raw: np.zeros(len(batch))}), sample.recipe
        )
        values = at_zero.numbers(Name(column)) - at_zero.numbers(centring)
        batch = replace(batch, columns={**batch.columns, raw: values})
    return Scope(batch, sample.recipe), rows.index


def _require_same_units(new: Batch, fitted: Batch) -> None:
    for name, unit in new.units.items():
        if name in fitted.columns and fitted.units.get(name) != unit:
            raise RegformulaError(
                f"{name} holds dates or durations in the new rows, unlike the fitted rows."
            )
