"""The mean response across one variable, for each level of another: what a general plot shows."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from regformula.analyses.analysis import Analysis
from regformula.analyses.grid import Grid
from regformula.analyses.points import drawn_points
from regformula.engine.sample import MeasureSpread
from regformula.formula.terms import Expression, Factor, Name, columns_of
from regformula.inference.functions import LinearFunctions

_STEPS = 120
_MOST_MEANS = 5000


class Profiles(NamedTuple):
    """Means and points, each with its `trace` and its `x`: a number, or a level's position."""

    name: str
    levels: Sequence[Hashable] | None  # None where x is numeric
    unit: str
    trace_name: str | None
    traces: Sequence[Hashable]
    means: pd.DataFrame
    points: pd.DataFrame
    adjusted: bool  # other terms have been taken out of the points


def choose_profiles(analysis: Analysis, most_traces: int) -> Profiles | None:
    """Trace the one numeric column, or else one or two factors. Other models have no profiles."""
    problem, formula = analysis.problem, analysis.model.formula
    levels, sample = problem.summary.levels, problem.rows("A plot")
    factors = list({f.expression: f for f in formula.categoricals}.values())
    numeric = list(filter(sample.is_numeric, formula.numeric_columns))
    adjusted = bool(formula.offsets)
    if len(numeric) == 1 and len(factors) < 2 and _traceable(analysis, numeric[0]):
        factors = [f for f in factors if numeric[0] not in columns_of(f.expression)]
        across = Factor(numeric[0], Name(numeric[0]))
    elif len(factors) in (1, 2) and not problem.lost:
        factors.sort(key=lambda factor: -len(levels[factor.expression]))
        across, adjusted = factors.pop(0), adjusted or bool(numeric)
    else:
        return None
    trace = factors[0].expression if factors else None
    traces, own = levels[trace] if trace else ("",), levels.get(across.expression)
    if len(traces) > most_traces or len(traces) * len(own or ()) > _MOST_MEANS:
        return None
    means, points = _evaluate(analysis, across.expression, trace, len(traces))
    name, unit = factors[0].title if factors else None, problem.unit(across.name)
    return Profiles(across.title, own, unit, name, traces, means, points, adjusted)


def _traceable(analysis: Analysis, column: str) -> bool:
    """Whether every term can be computed at new values of a column."""
    grid, x = Grid(analysis.problem, analysis.fit, {}), Name(column)
    numeric = (f.expression for f in analysis.model.formula.factors if not f.categorical)
    return all(x in grid.variables([expression], {}) for expression in numeric)


def _evaluate(
    analysis: Analysis, across: Expression, trace: Expression | None, traces: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    grid, levels = Grid(analysis.problem, analysis.fit, {}), analysis.problem.summary.levels
    points = drawn_points(analysis, [across, *filter(None, [trace])])
    points = points.assign(x=points[0], trace=points[1] if trace else 0)
    if across in levels:
        x = [np.arange(len(levels[across]))] * traces
    else:
        spread = analysis.problem.rows("A plot").run(MeasureSpread(across, trace))
        spread = spread.select(levels[trace]) if trace else spread
        x = list(np.linspace(spread.low, spread.high, _STEPS).T)
    means = pd.DataFrame({"x": np.concatenate(x), "trace": np.repeat(np.arange(traces), len(x[0]))})

    def functions(rows: pd.DataFrame) -> LinearFunctions:
        settings = {across: rows["x"].to_numpy()}
        return grid.functions(settings | ({trace: rows["trace"].to_numpy()} if trace else {}))

    means = means.assign(**analysis.t_test(functions(means)))
    if across in levels:  # each point goes with the mean of its own cell
        place = points["trace"].to_numpy() * len(x[0]) + points["x"].to_numpy()
        at_points = means["estimate"].to_numpy()[place]
    else:
        at_points = analysis.fit.estimate(functions(points))
    return means, points.assign(y=at_points + points["residual"].to_numpy())
