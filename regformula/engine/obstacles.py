"""Why some rows do not determine a model, in words.

Some redundancy is only a matter of coding, and may stay. If plots 1 and 2 are in block A and plots
3 and 4 in block B, the column for B is the sum of those for 3 and 4. Every cell mean can still be
estimated. Its null vector involves the levels of factors alone, or one numeric column split by
those levels. But if z = 3x, or z is constant within each group, the null vector ties one numeric
column to something else. No slope of z then means anything, so the model is refused.
"""

import numpy as np

from regformula.engine.design import Design
from regformula.engine.rank import NEGLIGIBLE, Reduced
from regformula.engine.variables import numeric_part
from regformula.errors import counted, listed
from regformula.formula.coding import Subterm
from regformula.formula.terms import SPLINES, calls, columns_of, term_name


def find_obstacle(reduced: Reduced) -> str | None:
    """Say why a design cannot be fitted, if it cannot."""
    if reduced.flat.any():
        return _no_slope(reduced)
    if reduced.design.summary.n <= reduced.rank:
        return _too_few_rows(reduced.design)
    for vector, column in enumerate(reduced.redundant):
        shared = reduced.null_vectors[1][:, vector]
        involved = [reduced.design.subterm_at(int(j)) for j in np.flatnonzero(shared)]
        if not _is_coding_only(reduced, vector, reduced.design.subterm_at(column), involved):
            return _collinear(reduced, vector, involved)
    return None


def _is_coding_only(reduced: Reduced, vector: int, own: Subterm, involved: list[Subterm]) -> bool:
    local, shared = (part[..., vector] for part in reduced.null_vectors)
    part = numeric_part(member.factor for member in own.factors)
    others = {numeric_part(member.factor for member in s.factors) for s in involved} - {part}
    if local[:, 1:].any():  # it involves the groups' slopes
        return False
    if any(calls(member, *SPLINES) for member in part):  # some bases add up to a constant
        return others <= {()}
    if others or not part:
        return not others
    moved = reduced.design.shift * shared
    on_constant = (np.abs(local - moved.sum()) > NEGLIGIBLE * np.abs(moved).sum()).any()
    return any(subterm.categorical for subterm in involved) and not on_constant


def _collinear(reduced: Reduced, vector: int, involved: list[Subterm]) -> str:
    design, local = reduced.design, reduced.null_vectors[0][..., vector]
    names = list(dict.fromkeys(term_name(subterm.term) for subterm in involved))
    if design.slope is not None and local[:, 1].any():
        names.append(design.slope.name)
    if design.group is not None and np.ptp(local, axis=0).max() > NEGLIGIBLE * np.abs(local).max():
        names.append(design.group.name)
    factors = {member.factor for subterm in involved for member in subterm.factors}
    factors |= {design.group} if design.group and design.group.name in names else set()
    column, *more = columns_of(*(factor.expression for factor in factors))
    if len(names) > 1 and not more:
        remedy = f"If {column} is far from zero, centre it or use poly()"
        if any(factor.categorical for factor in factors):
            remedy = 'To test for lack of fit, use compare() or error="pure"'
        return (
            f"{listed(names)} determine each other, wholly or in part, to the digits stored. "
            f"{remedy}. Otherwise, take one of them out of the formula."
        )
    if len(names) > 1:
        return (
            f"{listed(names)} determine each other exactly, so their effects cannot be told apart. "
            "Take one of them out of the formula."
        )
    if len(involved) > 1:
        return f"There are too few distinct values to estimate all of {names[0]}."
    return (
        f"{names[0]} has the same value in every row, to the digits stored, so it has no slope. "
        "Take it out of the formula."
    )


def _id_hint(design: Design) -> str:
    for factor in (design.group, *(factor for term in design.terms for factor in term)):
        count = len(design.summary.levels.get(factor.expression, ())) if factor else 0
        if factor and count > max(3, 0.9 * design.summary.n):
            return (
                f" {factor.title} has {count:,} different values in {design.summary.n:,} rows, so "
                "it looks like an id or a measurement, not a group."
            )
    return ""


def _too_few_rows(design: Design) -> str:
    parameters = design.size * len(design.local) + design.width
    return (
        f"Too few rows: the model has {counted(parameters, 'parameter')} and needs at least "
        f"{parameters + 1:,} complete rows to estimate the error, but there are "
        f"{design.summary.n:,}." + (_id_hint(design) or " Add rows, or fit a smaller model.")
    )


def _no_slope(reduced: Reduced) -> str:
    design = reduced.design
    assert design.group is not None and design.slope is not None
    levels = design.summary.levels[design.group.expression]
    names = [repr(levels[i]) for i in np.flatnonzero(reduced.flat)]
    subject = f"Group {names[0]} has" if len(names) == 1 else f"Groups {listed(names, 5)} have"
    return f"{subject} only one distinct value of {design.slope.title}, and a slope needs two." + (
        _id_hint(design) or " Leave such groups out, or fit parallel lines."
    )
