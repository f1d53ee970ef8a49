"""The functions that take or give labels, and the order of a factor's levels."""

from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise, product
from math import prod
from typing import Any

import numpy as np

from regformula import limits
from regformula.arrays import Array
from regformula.data.columns import Labels, positions, sorted_levels
from regformula.errors import RegformulaError, counted, listed, unknown
from regformula.formula.terms import Call, Expression, columns_of

_TRUTHS = {"TRUE": 1.0, "FALSE": 0.0}


def level_order(
    expression: Expression, used: list[Any], chosen: tuple[Any, ...] | None
) -> tuple[Any, ...]:
    """Order the levels in use: as the user chose or else sorted, with relevel()'s level first."""
    present = set(used)
    levels = sorted_levels(used) if chosen is None else list(chosen)
    if len(set(map(type, used))) > 1 and len(set(map(str, present))) < len(present):
        raise RegformulaError(
            f"{', '.join(columns_of(expression))} has labels of different types that look the "
            "same, such as 1 and '1'. Convert the column to one type."
        )
    options = dict(expression.keywords) if isinstance(expression, Call) else {}
    for ref in options.get("first", ()):
        levels.insert(0, levels.pop(_reference(ref, levels)))
        if levels[0] not in present:
            raise unknown("level", ref, [level for level in levels if level in present])
    return tuple(level for level in levels if level in present)


def _reference(ref: Any, levels: Sequence[Hashable]) -> int:
    """Find relevel()'s level by its name, or by its position from 1 as R does."""
    named = int(_find([ref], levels)[0])
    counts = type(ref) in (int, float) and ref in range(1, len(levels) + 1)
    place = int(ref) - 1 if counts else named
    if place < 0:
        raise unknown("level", ref, levels)
    if named not in (-1, place):
        raise RegformulaError(
            f'ref={ref} is one level by name and another by position. Write ref="{_spelt(ref)}" '
            f'for the level of that name, or ref="{_spelt(levels[place])}" for the one in that '
            "position, which R would take."
        )
    return place


def _spelt(label: Any) -> str:
    """Write a label as R does, which makes 2, 2.0 and "2" one level."""
    if isinstance(label, bool | np.bool_):
        return str(label).upper()
    if isinstance(label, float):
        return str(int(label)) if label.is_integer() else f"{label:.15g}"
    return str(label)


def _find(labels: Sequence[Any], levels: Sequence[Any]) -> Array:
    return positions(map(_spelt, labels), list(map(_spelt, levels)))


def with_levels(labels: Labels, levels: tuple[Any, ...], noun: str) -> Labels:
    """Recode labels to these levels, refusing one that is not among them."""
    codes = _find(labels.levels, levels)[labels.codes]
    if codes.min() < 0:
        raise unknown(noun, labels.decode()[codes.argmin()], levels)
    return Labels(codes, levels, ordered=True)


def _is_text(values: Any) -> bool:
    if isinstance(values, Labels):
        return not values.logical
    return np.asarray(values).dtype.kind not in "biuf"


def _texts(values: Any) -> Array:
    if not isinstance(values, Labels | np.ndarray):
        return np.array(_spelt(values), object)
    labels = Labels.of(values)
    return Labels(labels.codes, tuple(map(_spelt, labels.levels))).decode()


def _numbers(values: Any) -> Any:
    if isinstance(values, Labels):
        return np.array(values.levels, float)[values.codes]
    try:
        return float(_TRUTHS.get(values.upper(), values)) if isinstance(values, str) else values
    except ValueError:
        raise ValueError(f"it compares numbers with the text {values!r}.") from None


def _require_one_each(*sides: Any) -> None:
    if any(side is None or isinstance(side, tuple) for side in sides):
        raise ValueError("it needs one value for each row. To look among several, use %in%.")


def _equal(left: Any, right: Any) -> Any:
    _require_one_each(left, right)
    if not any(_is_text(side) and not isinstance(side, str) for side in (left, right)):
        return np.equal(_numbers(left), _numbers(right))
    if isinstance(left, bool) or isinstance(right, bool):
        raise ValueError("it compares labels with true or false. Put a label in quotes.")
    return np.equal(_texts(left), _texts(right))


def _among(values: Any, choices: Any) -> Any:
    choices = join(choices)
    if not _is_text(values):
        return np.isin(_numbers(values), [_numbers(choice) for choice in choices])
    labels = Labels.of(values)
    return (_find(labels.levels, choices) >= 0)[labels.codes]


def _where(test: Array, yes: Any, no: Any) -> Any:
    _require_one_each(yes, no)
    if _is_text(yes) or _is_text(no):
        return Labels.of(np.where(_numbers(test), _texts(yes), _texts(no)))
    return np.where(_numbers(test), _numbers(yes), _numbers(no)).astype(float)


def _as_numeric(values: Any) -> Any:
    if isinstance(values, Labels) and values.ordered:
        return values.codes + 1.0
    if _is_text(values):
        raise ValueError("its labels are text. To number them in order, use as.numeric(factor(g)).")
    return np.asarray(_numbers(values), float)


def _relabel(labels: Labels, names: Any) -> Labels:
    """Rename the levels in order, merging those that get the same name."""
    names, count = join(names), len(labels.levels)
    if len(names) == 1 < count:
        names = tuple(f"{_spelt(names[0])}{i + 1}" for i in range(count))
    if len(names) != count:
        raise ValueError(
            f"labels= has {counted(len(names), 'name')} for the levels {listed(labels.levels)}."
        )
    merged = tuple(dict.fromkeys(names))
    return Labels(positions(names, merged)[labels.codes], merged, ordered=True)


def _interaction(separator: str, last_fastest: bool, *factors: Labels) -> Labels:
    turn = 1 if last_fastest else -1
    sizes = [len(factor.levels) for factor in factors[::turn]]
    if prod(sizes) > limits.GROUPS:
        raise ValueError(f"it has more than the limit of {limits.GROUPS:,} combinations.")
    cells = product(*(map(_spelt, factor.levels) for factor in factors[::turn]))
    names = tuple(separator.join(cell[::turn]) for cell in cells)
    if len(set(names)) < len(names):
        raise ValueError("two combinations get the same name. Choose another sep=.")
    codes = np.ravel_multi_index([factor.codes for factor in factors[::turn]], sizes)
    return Labels(np.asarray(codes), names, ordered=True)


def _even_breaks(low: float, high: float, intervals: int) -> tuple[float, ...]:
    margin = ((high - low) or abs(low) or 1) / 1000
    inner = np.linspace(low, high, intervals + 1)[1:-1]
    return (low - margin, *inner.tolist(), high + margin)


def _cut(x: Array, breaks: Any, include_lowest: bool, right: bool, digits: int) -> Labels:
    """Label each value by its interval, with the code -1 outside the breaks."""
    edges = np.sort(np.array(breaks, float, ndmin=1)) + 0.0
    if len(edges) < 2 or not (edges[:-1] < edges[1:]).all():
        raise ValueError("it needs two or more breaks, all different.")
    infinite = {-np.inf: "-Inf", np.inf: " Inf" if edges[0] == -np.inf else "Inf"}  # as R pads it
    for shown in (*range(digits, 13), 17):
        ends = [infinite.get(edge, f"{edge:.{shown}g}") for edge in edges]
        if len(set(ends)) == len(ends):
            break
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(ends)]
    codes = np.searchsorted(edges, x, "left" if right else "right") - 1
    if include_lowest:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
        codes[x == edges[end]] = end % len(names)
    return Labels(np.where(codes < len(names), codes, -1), tuple(names), ordered=True)


def join(*items: Any) -> tuple[Any, ...]:
    """Join values and lists into one list, as R's c() does."""
    return tuple(v for item in items for v in (item if isinstance(item, tuple) else (item,)))


# These take their arguments as they are: numbers, labels, or lists as tuples.
LABEL_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "==": _equal, "!=": lambda left, right: ~_equal(left, right), "%in%": _among, "where": _where,
    "as.numeric": _as_numeric, "relabel": _relabel, "interaction": _interaction,
    "cut": _cut, "even breaks": _even_breaks, "c": join,
}  # fmt: skip
