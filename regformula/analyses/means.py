"""Tables of adjusted means and slopes, and of their differences in pairs."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from regformula.analyses.analysis import Analysis
from regformula.analyses.grid import count_rows
from regformula.analyses.group_sums import UNGROUPED
from regformula.analyses.margins import Margins
from regformula.analyses.pairs import Combination, Pairs, adjustment, require_few_pairs
from regformula.analyses.scales import to_ratios, to_response
from regformula.analyses.tables import table
from regformula.data.columns import label_index
from regformula.errors import RegformulaError, listed, require_choice
from regformula.formula.terms import Expression, Name
from regformula.inference.adjust import adjusted
from regformula.inference.functions import LinearFunctions
from regformula.inference.linear_fit import Estimates, joined

_NOT_ESTIMABLE = "not estimable: a combination of levels has no data"


def estimates(analysis: Analysis, margins: Margins, scale: str = "model") -> pd.DataFrame:
    """Tabulate the mean, or the slope, in each row of the margins."""
    require_choice("scale", scale, ("model", "response"))
    keys = [*margins.by, *margins.of]
    _require_common_scale(analysis, margins, keys)
    columns = analysis.t_test(margins.grid.functions(margins.rows, margins.slope))
    whose = "this group's" if analysis.model.groups in margins.of else "the"
    outside = _outside(analysis, margins)
    notes = [[f"{name} is outside {whose} data" * out for out in rows] for name, rows in outside]
    notes.append([_NOT_ESTIMABLE * bool(gap) for gap in np.isnan(columns["estimate"])])
    if scale == "response":
        columns = to_response(analysis.model.formula.response, columns)
    index = _index([margins.labels(key) for key in keys], list(map(margins.name, keys)))
    return _described(analysis, margins, columns, index, notes)


def differences(
    analysis: Analysis, margins: Margins, adjust: str, reference: Any, scale: str = "model"
) -> pd.DataFrame:
    """Tabulate the differences between the rows of the margins, within each level of `by`."""
    require_choice("scale", scale, ("model", "response"))
    _require_common_scale(analysis, margins, margins.of)
    analysis.require_differences(margins.of, margins.slope)
    if not margins.of:
        raise RegformulaError("The model has no factor whose levels could be compared.")
    labels: Sequence[Hashable] = margins.labels(margins.of[0])
    if len(margins.of) > 1:
        labels = list(map(Combination, zip(*map(margins.labels, margins.of), strict=True)))
    families = [
        (rows, Pairs.of(labels[rows], reference))
        for rows in _levels_of_by(margins, len(labels))
        if rows.stop - rows.start > 1
    ]
    if not families:
        raise RegformulaError(
            f"There is only one level of {margins.name(margins.of[0])} to compare."
        )
    require_few_pairs(sum(len(pairs) for _, pairs in families), len(labels))
    method = adjustment(adjust, reference, max(len(pairs) for _, pairs in families))
    left, right = (
        np.concatenate([rows.start + getattr(pairs, side) for rows, pairs in families])
        for side in ("left", "right")
    )
    pairs = Pairs(labels, left, right)
    functions = margins.grid.functions(margins.rows, margins.slope)
    columns = _compared(analysis, functions, pairs, [len(own) for _, own in families], method)
    notes = [_outside_pairs(name, rows, pairs) for name, rows in _outside(analysis, margins)]
    notes.append([_NOT_ESTIMABLE * bool(gap) for gap in np.isnan(columns["estimate"])])
    if scale == "response":
        columns, note = to_ratios(analysis.model.formula.response, columns)
        notes.append([note] * len(pairs))
    by = [margins.labels(key, margins.rows[key][left]) for key in margins.by]
    names = [*map(margins.name, margins.by), None]
    index = _index([*by, pairs.labels("/" if scale == "response" else "-")], names)
    shown = "holm (bonferroni intervals)" if method == "holm" else method
    return _described(analysis, margins, {**columns, "adjust": shown}, index, notes)


def _compared(
    analysis: Analysis, functions: LinearFunctions, pairs: Pairs, sizes: list[int], method: str
) -> Estimates:
    """Test all the pairs, and adjust each run of so many as one family."""
    gaps = pairs.differences(functions)
    columns = analysis.t_test(gaps)

    def family(rows: slice) -> Estimates:
        own = {name: column[rows] for name, column in columns.items()}
        tested = ~np.isnan(own["p_value"])
        groups = len(np.union1d(pairs.left[rows][tested], pairs.right[rows][tested]))
        level = analysis.options.level
        return adjusted(own, method, level, groups, lambda: analysis.fit.covariance(gaps[rows]))

    return joined(family(slice(*ends)) for ends in pairwise(np.cumsum([0, *sizes])))


def _levels_of_by(margins: Margins, count: int) -> list[slice]:
    changes = np.zeros(count - 1, dtype=bool)
    for key in margins.by:
        changes |= np.diff(margins.rows[key]) != 0
    return [slice(*ends) for ends in pairwise([0, *(np.flatnonzero(changes) + 1).tolist(), count])]


def _require_common_scale(analysis: Analysis, margins: Margins, keys: Sequence[Expression]) -> None:
    for lost in analysis.problem.lost if margins.slope is None else ():
        if lost.group.expression in keys:
            raise RegformulaError(lost.reason)


def _outside(analysis: Analysis, margins: Margins) -> list[tuple[str, list[bool]]]:
    """Say for each numeric variable that is set whether each row lies outside its data."""
    count, found = count_rows(margins.rows), []
    chosen = {*margins.given, *analysis.settings} - analysis.problem.summary.levels.keys()
    for variable, values in [*margins.rows.items(), *margins.others.items()]:
        if variable in chosen:
            ends = [values] if variable in margins.rows else [values.min(), values.max()]
            outside = np.any([analysis.outside(variable, end, margins.rows) for end in ends], 0)
            found.append((margins.name(variable), np.broadcast_to(outside, count).tolist()))
    return found


def _outside_pairs(name: str, outside: list[bool], pairs: Pairs) -> list[str]:
    notes = [""] * len(pairs)
    flags = np.array(outside)
    for i in np.flatnonzero(flags[pairs.left] | flags[pairs.right]).tolist():
        levels = [pairs.levels[row] for row in (pairs.left[i], pairs.right[i]) if outside[row]]
        notes[i] = f"{name} is outside the data of {listed(levels)}"
    return notes


def _index(labels: Sequence[Sequence[Hashable]], names: Sequence[str | None]) -> pd.Index:
    if len(labels) > 1:
        arrays = [label_index(column) for column in labels]
        levels = [array.unique() for array in arrays]  # in their own order, so it counts as sorted
        codes = [level.get_indexer(array) for level, array in zip(levels, arrays, strict=True)]
        return pd.MultiIndex(levels, codes, names=names)  # type: ignore[arg-type]
    return label_index(labels[0], names[0]) if labels else label_index([UNGROUPED])


def _described(
    analysis: Analysis,
    margins: Margins,
    columns: dict[str, Any],
    index: pd.Index,
    notes: Iterable[Sequence[str]],
) -> pd.DataFrame:
    """Build a table that says where the other variables were held, and which were averaged."""
    held, averaged = [], []
    for variable, values in margins.others.items():
        name, labels = margins.name(variable), margins.labels(variable, values)
        shown = [f"{label:.6g}" if isinstance(label, float) else str(label) for label in labels]
        if len(values) > 1:
            averaged.append(f"{name} ({', '.join(shown)})" if variable in margins.given else name)
        elif variable in analysis.settings:
            columns = {"at": float(values[0]), **columns}
            held += [] if isinstance(variable, Name) else [f"{name} = {shown[0]}"]
        else:
            held.append(f"{name} = {shown[0]}")
    said = {"held": ", ".join(held), "averaged_over": ", ".join(averaged)}
    warnings = dict.fromkeys(
        f"{margins.name(a)} interacts with {margins.name(b)}: try by={margins.name(b)!r}"
        for a, b in margins.interacting()
    )
    remarks = ["; ".join(filter(None, [*row, *warnings])) for row in zip(*notes, strict=True)]
    return table(columns | {k: words for k, words in said.items() if words}, index, notes=remarks)
