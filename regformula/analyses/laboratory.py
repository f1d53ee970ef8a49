"""Calibration, shelf life, potency and equivalence of slopes, all by Fieller's quadratic."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regformula.analyses.lines import Line
from regformula.analyses.pairs import Pairs
from regformula.analyses.prediction import new_reading_variance
from regformula.analyses.study import finite, probability
from regformula.analyses.tables import table
from regformula.arrays import Array
from regformula.data.columns import DATE
from regformula.engine.combinations import Combinations
from regformula.errors import RegformulaError, require_choice
from regformula.formula.model import DIFFERENT, PARALLEL
from regformula.formula.terms import Call, Constant, Expression
from regformula.inference.contrasts import Estimates
from regformula.inference.quadratic import fieller

_LOG_BASES = {"log": np.e, "log2": 2.0, "log10": 10.0}
_EQUIVALENCE_LEVEL = 0.90
_UNBOUNDED = "unbounded: the slope is not significant"


def crossing(line: Line, y: Any, interval: str, weight: Any) -> pd.DataFrame:
    """Tabulate the x at which each line reaches y, with Fieller's limits."""
    require_choice("interval", interval, ("prediction", "confidence"))
    line.require_common_scale()
    variance = 0.0
    if interval == "prediction":
        weights = None if weight is None else np.array([finite("weight", weight)])
        variance = float(new_reading_variance(line, weights, "Give the new reading's weight=")[0])
    heights = line.heights(line.centres)
    line.require_estimable(heights, "The lines' heights")
    critical = line.estimator.critical(line.options.level)
    roots = fieller(line.estimator, heights, line.slopes(), critical, -finite("y", y), variance)
    low, high = roots.limits()
    start = line.centres + line.sums.x_origin
    notes = np.where(
        line.outside(line.centres - roots.ratio), f"{line.x.title} is outside this group's data", ""
    )
    notes = np.where(np.isinf(low), _UNBOUNDED, notes)
    notes = np.where(np.isfinite(roots.ratio), notes, "the line is flat")
    columns = {
        "estimate": np.where(np.isfinite(roots.ratio), start - roots.ratio, np.nan),
        "df": line.estimator.error.df,
        "ci_low": start - high,
        "ci_high": start - low,
    }
    return line.by_group(columns, notes.tolist())


def shelf_life(line: Line, lower: Any, upper: Any, alpha: Any) -> pd.DataFrame:
    """Tabulate the time at which each batch's confidence bound first reaches a limit."""
    given = {
        side: finite(side, v) for side, v in (("lower", lower), ("upper", upper)) if v is not None
    }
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
    pooled = type(line)(replace(line.study, options=options), line.model)
    if line.model.group is not None:
        pooled.member(DIFFERENT)  # pooling starts from the slopes, so each batch needs its own
        pooled = pooled.member(pooled.chosen.kind)
    if pooled.estimator.exact:
        raise RegformulaError(
            "The lines fit exactly, so there is no error from which to make a bound."
        )
    level = options.level if len(given) == 2 else 2 * options.level - 1
    if level <= 0:
        raise RegformulaError("A one-sided bound needs a level above 0.5.")
    start = (0.0 if line.spread is None else min(0.0, line.spread.low.min())) - line.sums.x_origin
    times = np.array([_time_to_limit(pooled, start, level, side, v) for side, v in given.items()])
    elapsed = times.min(axis=0)
    notes = np.select(
        [np.isinf(elapsed), elapsed == 0, pooled.outside(start + elapsed)],
        [
            "the bound never reaches the limit",
            "the bound is past the limit from the start",
            f"{line.x.title} is outside this batch's data",
        ],
        "",
    )
    columns = {
        "estimate": (start + line.sums.x_origin) + elapsed,
        "limit": np.where(np.isinf(elapsed), "none", np.array(list(given))[times.argmin(axis=0)]),
        "model": pooled.model.kind,
    }
    return line.by_group(columns, notes.tolist())


def _time_to_limit(line: Line, start: float, level: float, side: str, limit: float) -> Array:
    """Find how long after the start each bound reaches one limit."""
    heights = line.heights(start)
    line.require_estimable(heights, "The lines' heights")
    roots = fieller(line.estimator, heights, line.slopes(), line.estimator.critical(level), -limit)
    within = (roots.margin > 0) & ((roots.numerator > 0) == (side == "lower"))
    # A band that starts clear of the limit first meets it with its nearer bound.
    times = -np.array([roots.low, roots.high])
    return np.where(within, np.where(times > 0, times, np.inf).min(axis=0), 0.0)


def potency(line: Line, reference: Any, log_base: Any) -> pd.DataFrame:
    """Tabulate each preparation's potency relative to the reference."""
    if line.model.kind != PARALLEL:
        raise RegformulaError(
            "Relative potency is the horizontal distance between parallel lines, and this result "
            f"is for {line.model.kind}. Check parallelism with equivalence(), then use "
            ".parallel.potency()."
        )
    line.require_common_scale()
    base = _log_base(line, log_base)
    pairs = Pairs.of(line, line.sums.levels[0] if reference is None else reference)
    gaps = line.heights(line.mean_x).differences(pairs.left, pairs.right)
    line.require_estimable(gaps, "The gaps between the lines")
    slope = Combinations(gaps.groups, np.zeros_like(gaps.local), line.slopes().shared[pairs.left])
    roots = fieller(line.estimator, gaps, slope, line.estimator.critical(line.options.level))
    with np.errstate(over="ignore"):
        estimate, limits = base**roots.ratio, np.sort(base ** np.array(roots.limits()), axis=0)
    unbounded = np.isinf(roots.limits()[0])
    notes = np.where(unbounded, _UNBOUNDED, "")
    columns = {
        "estimate": estimate,
        "df": line.estimator.error.df,
        "ci_low": limits[0],
        "ci_high": limits[1],
    }
    return table(columns, (left for left, _ in pairs), line.group_name, notes.tolist())


def _log_base(line: Line, given: Any) -> float:
    written = _base_of(line.x.expression)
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


def _base_of(x: Expression) -> float | None:
    """Read the base from a logarithm in the formula."""
    if not isinstance(x, Call) or x.function not in _LOG_BASES:
        return None
    base = x.args[1] if len(x.args) > 1 else Constant(_LOG_BASES[x.function])
    return float(base.value) if isinstance(base, Constant) else None


def equivalence(line: Line, margins: Any, reference: Any) -> pd.DataFrame:
    """Tabulate each ratio of slopes, and whether its 90% interval lies within the margins."""
    ends = [finite("A margin", end) for end in margins] if np.iterable(margins) else []
    if len(ends) != 2 or not ends[0] < 1 < ends[1]:
        raise RegformulaError(
            f"margins must be two ratios on either side of 1, such as (0.8, 1.25), not {margins!r}."
        )
    line = line.member(DIFFERENT)
    pairs, slopes = Pairs.of(line, reference), line.slopes()
    critical = line.estimator.critical(_EQUIVALENCE_LEVEL)

    def solve(left: Array, right: Array) -> Estimates:
        both = slopes.differences(left, right)
        top, bottom = (
            replace(both, local=both.local * np.array(keep)[:, None]) for keep in ([1, 0], [0, -1])
        )
        roots = fieller(line.estimator, top, bottom, critical)
        low, high = roots.limits()
        return {
            "estimate": roots.ratio,
            "df": np.full(len(low), line.estimator.error.df),
            "ci_low": low,
            "ci_high": high,
        }

    columns = pairs.in_blocks(solve)
    columns["equivalent"] = (columns["ci_low"] >= ends[0]) & (columns["ci_high"] <= ends[1])
    notes = np.where(
        np.isinf(columns["ci_low"]),
        "unbounded: the second slope is not significant",
        "",
    )
    return table(columns, pairs.labels("/"), notes=notes.tolist())
