"""Calibration, shelf life, potency and equivalence of slopes, all by Fieller's quadratic."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regformula.analyses.lines import LineAnalysis
from regformula.analyses.prediction import new_reading_variance
from regformula.analyses.regions import pairs_of_lines
from regformula.analyses.scales import log_base as written_base
from regformula.analyses.tables import table
from regformula.arrays import Array
from regformula.data.columns import DATE
from regformula.errors import RegformulaError, finite, probability, require_choice
from regformula.formula.model import DIFFERENT, PARALLEL
from regformula.formula.terms import calls
from regformula.inference.linear_fit import Estimates
from regformula.inference.quadratic import fieller

_EQUIVALENCE_LEVEL = 0.90
_UNBOUNDED = "unbounded: the slope is not significant"


def _columns(line: LineAnalysis, estimate: Array, low: Array, high: Array) -> Estimates:
    df = np.full(len(estimate), line.fit.error.df)
    return {"estimate": estimate, "df": df, "ci_low": low, "ci_high": high}


def crossing(line: LineAnalysis, y: Any, interval: str, weight: Any) -> pd.DataFrame:
    """Tabulate the x at which each line reaches y, with Fieller's limits."""
    require_choice("interval", interval, ("prediction", "confidence"))
    line.require_common_scale()
    variance = 0.0
    if interval == "prediction":
        weights = None if weight is None else np.array([finite("weight", weight)])
        variance = float(new_reading_variance(line, weights, "Give the new reading's weight=")[0])
    heights = line.heights(line.centres)
    line.require_estimable(heights, "The lines' heights")
    critical = line.fit.critical(line.options.level)
    roots = fieller(line.fit, heights.plus(-finite("y", y)), line.slopes(), critical, variance)
    low, high = roots.limits()
    x, flat = line.centres - roots.ratio, ~np.isfinite(roots.ratio)
    notes = np.select(
        [flat, np.isinf(low), line.x_outside(x)],
        ["the line is flat", _UNBOUNDED, f"{line.x.title} is outside this group's data"],
        "",
    )
    columns = _columns(line, np.where(flat, np.nan, x), line.centres - high, line.centres - low)
    return table(columns, line.sums.levels, line.group_name, notes.tolist())


def shelf_life(line: LineAnalysis, lower: Any, upper: Any, alpha: Any) -> pd.DataFrame:
    """Tabulate the time at which each batch's confidence bound first reaches a limit."""
    sides = {"lower": lower, "upper": upper}
    given = {side: finite(side, limit) for side, limit in sides.items() if limit is not None}
    if not given or given.get("lower", -np.inf) >= given.get("upper", np.inf):
        raise RegformulaError(
            "Give a specification limit as lower= or upper=, or both with lower < upper."
        )
    line.require_common_scale()
    if line.unit == DATE:
        raise RegformulaError(
            f"{line.x.title} holds dates. Shelf life needs each batch's age, such as its months "
            "in storage."
        )
    error = "pair" if line.options.cov else "largest"
    options = replace(line.options, alpha=probability("alpha", alpha), error=error)
    pooled = LineAnalysis(replace(line.problem, options=options), line.model)
    if line.model.group is not None:
        pooled.member(DIFFERENT)  # pooling starts from the slopes, so each batch needs its own
        pooled = pooled.member(pooled.chosen.kind)
    if pooled.fit.exact:
        raise RegformulaError(
            "The lines fit exactly, so there is no error from which to make a bound."
        )
    level = options.level if len(given) == 2 else 2 * options.level - 1
    if level <= 0:
        raise RegformulaError("A one-sided bound needs a level above 0.5.")
    start = 0.0 if line.spread is None else min(0.0, line.spread.low.min())
    times = np.array([_time_to_limit(pooled, start, level, side, v) for side, v in given.items()])
    elapsed = times.min(axis=0)
    notes = np.select(
        [np.isinf(elapsed), elapsed == 0, pooled.x_outside(start + elapsed)],
        [
            "the bound never reaches the limit",
            "the bound is past the limit from the start",
            f"{line.x.title} is outside this batch's data",
        ],
        "",
    )
    columns = {
        "estimate": start + elapsed,
        "limit": np.where(np.isinf(elapsed), "none", np.array(list(given))[times.argmin(axis=0)]),
        "model": pooled.model.kind,
    }
    return table(columns, line.sums.levels, line.group_name, notes.tolist())


def _time_to_limit(
    line: LineAnalysis, start: float, level: float, side: str, limit: float
) -> Array:
    """Find how long after the start each bound reaches one limit."""
    heights = line.heights(start)
    line.require_estimable(heights, "The lines' heights")
    roots = fieller(line.fit, heights.plus(-limit), line.slopes(), line.fit.critical(level))
    within = (roots.margin > 0) & ((roots.numerator > 0) == (side == "lower"))
    # A band that starts clear of the limit first meets it with its nearer bound.
    times = -np.array([roots.low, roots.high])
    return np.where(within, np.where(times > 0, times, np.inf).min(axis=0), 0.0)


def potency(line: LineAnalysis, reference: Any, log_base: Any) -> pd.DataFrame:
    """Tabulate each preparation's potency relative to the reference."""
    if line.model.kind != PARALLEL:
        raise RegformulaError(
            "Relative potency is the horizontal distance between parallel lines, and this result "
            f"is for {line.model.kind}. Check parallelism with equivalence(), then use "
            ".parallel.potency()."
        )
    line.require_common_scale()
    base = _log_base(line, log_base)
    pairs = pairs_of_lines(line, line.sums.levels[0] if reference is None else reference)
    heights = line.heights(line.mean_x)
    gaps = heights[pairs.left] - heights[pairs.right]
    line.require_estimable(gaps, "The gaps between the lines")
    slope = line.slopes()[pairs.left]
    roots = fieller(line.fit, gaps, slope, line.fit.critical(line.options.level))
    with np.errstate(over="ignore"):
        limits = np.sort(base ** np.array(roots.limits()), axis=0)
        columns = _columns(line, base**roots.ratio, *limits)
    notes = np.where(np.isinf(roots.limits()[0]), _UNBOUNDED, "")
    return table(
        columns, (pairs.levels[i] for i in pairs.left.tolist()), line.group_name, notes.tolist()
    )


def _log_base(line: LineAnalysis, given: Any) -> float:
    written = None if calls(line.x.expression, "log1p") else written_base(line.x.expression)
    if given is None:
        if written is None:
            raise RegformulaError(
                f"Potency needs x to be a log dose, and the formula does not show the base of "
                f"{line.x.title}. Give log_base=, such as 10 or math.e, or write log(dose) in the "
                "formula."
            )
        return written
    base = finite("log_base", given)
    if base <= 0 or base == 1:
        raise RegformulaError(f"log_base must be positive and not 1, but it is {given!r}.")
    if written is not None and not np.isclose(base, written, rtol=1e-3):
        raise RegformulaError(
            f"log_base={given!r} contradicts {line.x.title} in the formula. Leave it out."
        )
    return written or base


def equivalence(line: LineAnalysis, margins: Any, reference: Any) -> pd.DataFrame:
    """Tabulate each ratio of slopes, and whether its 90% interval lies within the margins."""
    ends = [finite("A margin", end) for end in margins] if np.iterable(margins) else []
    if len(ends) != 2 or not ends[0] < 1 < ends[1]:
        raise RegformulaError(
            f"margins must be two ratios on either side of 1, such as (0.8, 1.25), not {margins!r}."
        )
    line = line.member(DIFFERENT)
    pairs, slopes = pairs_of_lines(line, reference), line.slopes()
    critical = line.fit.critical(_EQUIVALENCE_LEVEL)

    def solve(left: Array, right: Array) -> Estimates:
        roots = fieller(line.fit, slopes[left], slopes[right], critical)
        return _columns(line, roots.ratio, *roots.limits())

    columns = pairs.in_blocks(solve)
    columns["equivalent"] = (columns["ci_low"] >= ends[0]) & (columns["ci_high"] <= ends[1])
    unbounded = np.isinf(columns["ci_low"])
    notes = np.where(unbounded, "unbounded: the second slope is not significant", "")
    return table(columns, pairs.labels("/"), notes=notes.tolist())
