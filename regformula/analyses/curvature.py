"""Looking for a curve where the model has a straight line, by adding the square of each x."""

from collections import Counter

import numpy as np

from regformula import limits
from regformula.analyses.analysis import Analysis
from regformula.engine.design import Design
from regformula.engine.rank import Reduced
from regformula.engine.summary import summarise
from regformula.engine.variables import Variables
from regformula.formula.terms import Call, Constant, Factor, columns_of
from regformula.inference.functions import LinearFunctions
from regformula.inference.linear_fit import LinearFit

_LEVEL = 0.01
_MOST_TERMS = 30
# With very many rows any curve is significant, so it must explain this share of the RSS too.
_SMALLEST_SHARE = 0.001


def curvature(analysis: Analysis) -> list[str]:
    """Mention the x whose square improves the fit most, if that is significant among them all."""
    design, sample = analysis.fit.design, analysis.problem.rows("Cautions")
    summary, span = design.summary, design.span
    numeric = dict.fromkeys(f for term in span.all_terms for f in term if not f.categorical)
    uses = Counter(name for factor in numeric for name in columns_of(factor.expression))
    straight = [
        factor
        for factor in numeric
        if summary.widths[factor.expression] == 1
        and all(uses[name] == 1 for name in columns_of(factor.expression))
    ]
    if not 0 < len(straight) <= min(_MOST_TERMS, limits.DESIGN_WIDTH - design.width - 1):
        return []
    squares = [(_square(factor, sample.first.numbers(factor.expression)),) for factor in straight]
    span = span._replace(terms=(*span.terms, *squares))
    wider = summarise(sample, Variables.of_terms(summary.variables.response, span.all_terms))
    reduced = Reduced(Design(wider, span))
    added = [i for i in range(-len(squares), 0) if reduced.design.width + i in reduced.kept]
    if (
        not added
        or reduced.rank >= summary.n
        or reduced.rss > (1 - _SMALLEST_SHARE) * analysis.fit.rss
    ):
        return []
    rows = LinearFunctions.of_shared(reduced.design, np.eye(reduced.design.width)[added])
    p = np.nan_to_num(LinearFit(reduced).t_test(rows, 0.95)["p_value"], nan=float(reduced.rss > 0))
    if len(added) * p.min() >= _LEVEL:
        return []
    name = straight[added[int(p.argmin())]].name
    return [
        f"Curvature: the response does not follow {name} in a straight line (adding its square "
        f"gives p = {len(added) * p.min():.2g}). Try poly({name}, 2) or a transform, and look at "
        "plot_residuals()."
    ]


def _square(factor: Factor, values: np.ndarray) -> Factor:
    """Square a factor, moved to the range from 0 to 1 so that its size costs no digits."""
    low, high = float(values.min()), float(values.max())
    moved = Call("/", (Call("-", (factor.expression, Constant(low))), Constant(high - low or 1.0)))
    return Factor(f"the square of {factor.name}", Call("*", (moved, moved)))
