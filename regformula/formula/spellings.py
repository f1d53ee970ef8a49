"""The functions that are rewritten, as a formula is read, in terms of simpler ones."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import comb, floor
from typing import Any

from regformula import limits
from regformula.errors import RegformulaError
from regformula.formula.functions import POLYNOMIAL_PRODUCTS
from regformula.formula.levels import join
from regformula.formula.signatures import Coding, Fixed
from regformula.formula.terms import (
    COMPARISONS,
    LEVELS,
    LOGIC,
    Call,
    Constant,
    Expression,
    Name,
    as_groups,
    calls,
)

_TRUE = Constant(True)
_POLY = Call("Poly", ())


def _call(function: str, *args: Any) -> Call:
    return Call(function, tuple(a if isinstance(a, Expression) else Constant(a) for a in args))


def _itself(x: Expression) -> Expression:
    return x


def _column(name: str) -> Expression:
    return Name(name)


def _plainly(function: str) -> Callable[..., Expression]:
    """Spell a function of x alone. NumPy's further arguments mean something else than R's."""

    def build(x: Expression) -> Expression:
        return _call(function, x)

    return build


# Lists


def _c(*items: Fixed) -> Expression:
    values = [item.value for item in items if isinstance(item, Constant)]
    return Constant(join(*values)) if len(values) == len(items) else Call("c", items)


def _seq(
    from_: float, to: float, by: float | None = None, length_out: int | None = None
) -> Expression:
    if length_out is None:
        by = (1 if to >= from_ else -1) if by is None else by
        steps = (to - from_) / by + 1e-10 if by else -1
    elif by is None:
        by, steps = (to - from_) / max(length_out - 1, 1), length_out - 1
    else:
        raise RegformulaError("Give by= or length.out=, not both.")
    if not 0 <= steps < limits.CODED_GROUPS:
        raise RegformulaError(
            f"A sequence must reach its end within the limit of {limits.CODED_GROUPS:,} values."
        )
    values = [from_ + i * by for i in range(floor(steps) + 1)]
    if steps >= 1 and (length_out or (values[-1] - to) * by > 0):
        values[-1] = to
    return Constant(tuple(values))


def _among(x: Expression, table: Fixed) -> Expression:
    return _call("%in%", x, table)


# Statistics and transforms. They see only complete rows, so na.rm= holds either way.


def _statistic(function: str, *options: Any) -> Callable[..., Expression]:
    def build(x: Expression, na_rm: bool = False) -> Expression:  # noqa: ARG001
        return _call(function, x, *options)

    return build


def _pooled(function: str, combine: str) -> Callable[..., Expression]:
    """Spell a statistic of all its arguments together, such as max(x, 0)."""

    def build(x: Expression, *others: Expression, na_rm: bool = False) -> Expression:  # noqa: ARG001
        parts = [p if isinstance(p, Constant) else _call(function, p) for p in (x, *others)]
        return _call(combine, *parts) if others else parts[0]

    return build


def _mean(x: Expression, trim: float = 0, na_rm: bool = False) -> Expression:  # noqa: ARG001
    if not 0 <= trim <= 0.5:
        raise RegformulaError("trim= must be from 0 to 0.5.")
    return _call("trimmed mean", x, trim) if trim else _call("mean", x)


def _std(x: Expression, *, ddof: int = 0) -> Expression:
    return _call("std", x, ddof)


def _standardize(
    x: Expression, center: bool = True, rescale: bool = True, ddof: int = 0
) -> Expression:
    moved = _call("-", x, _call("mean", x)) if center else x
    return _call("/", moved, _std(x, ddof=ddof)) if rescale else moved


def _scale(
    x: Expression,
    center: Fixed = _TRUE,
    scale: Fixed = _TRUE,
    *,
    rescale: bool = True,
    ddof: int | None = None,
) -> Expression:
    """R's scale(), but that the standard deviation is patsy's, which divides by n - ddof."""
    centres, scales = (
        option.value if isinstance(option, Constant) and isinstance(option.value, bool) else None
        for option in (center, scale)
    )
    if ddof is not None or not rescale:
        if centres is None or not scales:
            raise RegformulaError("rescale= and ddof= go only with center=TRUE or FALSE.")
        return _standardize(x, centres, rescale, ddof or 0)
    if centres and scales:
        return _standardize(x)
    moved = x if centres is False else _call("-", x, _call("mean", x) if centres else center)
    divisor = _call("root mean square", moved) if scales else scale
    return moved if scales is False else _call("/", moved, divisor)


def _poly(
    x: Expression, *more: Expression, degree: int | None = None, raw: bool = False
) -> Expression:
    size: Any = 1 if degree is None else degree
    if degree is None and len(more) == 1 and isinstance(more[0], Constant):
        size, more = more[0].value, ()
    if any(isinstance(other, Constant) for other in more):
        raise RegformulaError("Write poly(x, 2), poly(x, 2, raw=TRUE) or poly(x, z, degree=2).")
    if size not in range(1, limits.POLYNOMIAL_DEGREE + 1):
        raise RegformulaError(
            f"The degree must be a whole number from 1 to the limit of {limits.POLYNOMIAL_DEGREE}."
        )
    if comb(int(size) + len(more) + 1, int(size)) > limits.SPLINE_COLUMNS:
        raise RegformulaError(f"This has more than the limit of {limits.SPLINE_COLUMNS} columns.")
    bases = [_call("poly", variable, int(size), raw) for variable in (x, *more)]
    return _call(POLYNOMIAL_PRODUCTS, *bases) if more else bases[0]


# Groups. Each gives a call of C, whose coding the reader then sets apart.


def _categorical(data: Expression, contrast: Coding = None, levels: Any = None) -> Call:
    groups = data if calls(data, "C") else _call("C", data)
    options = dict(groups.keywords)
    if levels is not None:
        if not isinstance(levels, tuple) or len(set(levels)) < len(levels):
            raise RegformulaError("levels= must be a list of distinct labels.")
        options.pop("first", None)
        options["levels"] = levels
    if contrast is not None:
        options["coding"] = contrast
    return replace(groups, keywords=tuple(sorted(options.items())))


def _factor(
    x: Expression, levels: Any = None, labels: Any = None, *, ordered: bool = False
) -> Expression:
    groups: Expression = _categorical(x, None, levels)
    if labels is not None:
        groups = _call("relabel", groups if levels else _call(LEVELS, groups), labels)
    return _categorical(groups, _POLY if ordered else None)


def _as_factor(x: Expression) -> Expression:
    return _categorical(x)


def _relevel(x: Expression, ref: Any) -> Expression:
    groups = _categorical(x)
    options = dict(groups.keywords)
    if "coding" in options:
        raise RegformulaError('Put the coding outside relevel(), as in C(relevel(g, "b"), Sum).')
    if len(join(ref)) != 1:
        raise RegformulaError("ref= must be one level.")
    options["first"] = (*options.get("first", ()), *join(ref))
    return replace(groups, keywords=tuple(sorted(options.items())))


def _interaction(
    x: Expression, *others: Expression, drop: bool = False, sep: str = ".", lex_order: bool = False
) -> Expression:
    factors = (_call(LEVELS, as_groups(factor)) for factor in (x, *others))
    groups = _call("C", _call("interaction", sep, lex_order, *factors))
    return _call("C", groups) if drop else groups


def _cut(
    x: Expression,
    breaks: Fixed,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int = 3,
    ordered_result: bool = False,
) -> Expression:
    if isinstance(breaks, Constant) and len(given := join(breaks.value)) == 1:
        if given[0] not in range(2, limits.CODED_GROUPS + 1):
            raise RegformulaError(
                f"Give the breaks, or from 2 to the limit of {limits.CODED_GROUPS:,} intervals."
            )
        breaks = _call("even breaks", _call("min", x), _call("max", x), int(given[0]))
    if dig_lab not in range(1, 13):
        raise RegformulaError("dig.lab= must be from 1 to 12.")
    groups = _call("cut", _call("positive", x), breaks, include_lowest, right, dig_lab)
    if labels is False:
        return _call("as.numeric", groups)
    named = groups if labels is None else _call("relabel", groups, labels)
    return _categorical(named, _POLY if ordered_result else None)


def _ifelse(test: Expression, yes: Expression, no: Expression) -> Expression:
    condition = test if calls(test, *COMPARISONS, *LOGIC) else _call("!=", _call("abs", test), 0)
    labelled = any(
        calls(side, "C") or (isinstance(side, Constant) and isinstance(side.value, str))
        for side in (yes, no)
    )
    chosen = _call("where", condition, yes, no)
    return as_groups(chosen) if labelled else chosen


def _as_numeric(x: Expression) -> Expression:
    may_be_labels = isinstance(x, Name) or calls(x, "C")
    return _call("as.numeric", _call(LEVELS, x) if may_be_labels else x)


def _as_integer(x: Expression) -> Expression:
    return _call("trunc", _as_numeric(x))


SPELLINGS: dict[str, Callable[..., Expression]] = {
    "I": _itself, "Q": _column, "c": _c, "seq": _seq, "%in%": _among, "ifelse": _ifelse,
    "mean": _mean, "median": _statistic("quantile", 0.5), "sd": _statistic("std", 1), "std": _std,
    "var": _statistic("var", 1), "sum": _statistic("sum"),
    "min": _pooled("min", "minimum"), "max": _pooled("max", "maximum"),
    **{f"np.{name}": _plainly(name) for name in ("log", "mean", "min", "max", "sum", "var")},
    "center": _plainly("center"), "standardize": _standardize, "scale": _scale, "poly": _poly,
    "C": _categorical, "factor": _factor, "ordered": partial(_factor, ordered=True),
    "as.factor": _as_factor, "relevel": _relevel, "interaction": _interaction, "cut": _cut,
    "as.numeric": _as_numeric, "as.integer": _as_integer,
}  # fmt: skip
ALIASES = {
    "%%": "%", "%/%": "//", ":": "seq", "where": "ifelse", "polym": "poly",
    "droplevels": "as.factor", "as.ordered": "ordered", "as.double": "as.numeric",
    "ceiling": "ceil", "absolute": "abs", "logb": "log", "pmin": "minimum", "pmax": "maximum",
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
}  # fmt: skip
# Each spelling of a coding, with patsy's name for it.
CODINGS = {
    spelling: name
    for name in ("Treatment", "Sum", "Helmert", "Poly")
    for spelling in (name, name.lower(), f"contr.{name.lower()}")
} | {"Diff": "Diff"}
