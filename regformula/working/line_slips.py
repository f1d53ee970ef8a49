"""The usual mistakes in working lines by hand."""

from collections.abc import Sequence

from regformula.working.formulas import EXPLAINED_FOR_RESIDUAL, UNCENTRED, over_groups
from regformula.working.graph import Graph, inputs

_RAW_GAP = (
    "the difference alpha1 - alpha2 was taken for the gap; add beta (xbar2 - xbar1), as the means "
    "of x differ"
)
_OTHER_VARIANCE = "the variance of the different-lines model was used for the parallel one"
# In each formula, # is a group's number, and @ is n, or w if there are weights.
_SLIPS: list[tuple[str, dict[str, str]]] = [
    *(
        (UNCENTRED, {f"S{p}#": f"S{p}# + @# * {p[0]}bar# * {p[1]}bar#" for p in pairs})
        for pairs in (["xx", "xy", "yy"], ["xx", "xy"], ["xx"], ["xy"], ["yy"])
    ),
    (
        "the intercept at x = 0 was given; alpha is the height at the mean of x",
        {"alpha#": "ybar# - Sxy# / Sxx# * xbar#"},
    ),
    ("beta xbar was added to the mean, not subtracted", {"intercept#": "ybar# + beta# * xbar#"}),
    ("the mean of y is the height at xbar, not at x = 0", {"intercept#": "ybar#"}),
    ("Sxy was divided by Syy, which regresses x on y", {"beta#": "Sxy# / Syy#"}),
    ("the slope was turned upside down; it is Sxy / Sxx", {"beta#": "Sxx# / Sxy#"}),
    ("Sxy was not squared in the residual sum of squares", {"RSS#": "Syy# - Sxy# / Sxx#"}),
    (EXPLAINED_FOR_RESIDUAL, {"RSS#": "Sxy# ** 2 / Sxx#"}),
    ("the square root was left out of the correlation", {"r": "Sxy / (Sxx * Syy)"}),
    ("the value of r² was given where r is wanted", {"r": "Sxy ** 2 / (Sxx * Syy)"}),
    (
        "each group's own variance was used; the model pools them into one s²",
        {"slope_diff_se": "sqrt(RSS1 / (n1 - 2) / Sxx1 + RSS2 / (n2 - 2) / Sxx2)"},
    ),
    (
        "the groups' variances were averaged, not pooled by their df",
        {"s2": "(RSS1 / (n1 - 2) + RSS2 / (n2 - 2)) / 2"},
    ),
    (
        "1/(Sxx1 + Sxx2) was used in place of 1/Sxx1 + 1/Sxx2",
        {"slope_diff_factor": "1 / (Sxx1 + Sxx2)"},
    ),
    ("the value of t was given where F = t² is wanted", {"F_slopes": "sqrt(slope_diff_t ** 2)"}),
    (_RAW_GAP, {"gap": "ybar1 - ybar2"}),
    (_RAW_GAP, {"gap": "ybar1 - ybar2", "gap_factor": "1 / @1 + 1 / @2"}),
    (
        "the term beta (xbar2 - xbar1) has the wrong sign",
        {"gap": "ybar1 - ybar2 - beta * (xbar2 - xbar1)"},
    ),
    (
        "the (xbar2 - xbar1)² term was left out of the gap's variance",
        {"gap_factor": "1 / @1 + 1 / @2"},
    ),
    (_OTHER_VARIANCE, {"s2_parallel": "s2"}),
    (_OTHER_VARIANCE, {"s2_parallel": "s2", "t_crit_parallel": "t_crit"}),
]


def record(graph: Graph, numbers: Sequence[str], weight: str) -> None:
    """Add the slips whose quantities this working has."""
    for explanation, templates in [*_SLIPS, *_between_groups(graph, numbers)]:
        formulas = {
            name.replace("#", i): formula.replace("#", i).replace("@", weight)
            for name, formula in templates.items()
            for i in (numbers if "#" in name else [""])
        }
        if all(n in graph for name, formula in formulas.items() for n in (name, *inputs(formula))):
            graph.slip(explanation, **formulas)


def _between_groups(graph: Graph, numbers: Sequence[str]) -> list[tuple[str, dict[str, str]]]:
    k = len(numbers)
    if k == 1:
        return []
    slips = [
        (
            "the slopes were averaged; the common slope weights each by its Sxx",
            {"beta": f"{over_groups('beta#', numbers)} / {k}"},
        ),
        (
            "the sums were taken within groups; the single line needs them about the overall means",
            {name: over_groups(f"{name}#", numbers) for name in ("Sxx", "Sxy")},
        ),
        (
            "F was divided by the smaller model's variance",
            {"F_slopes": f"(RSS_parallel - RSS) / {k - 1} / s2_parallel"},
        ),
    ]
    if "F_intercepts" in graph:
        gain, _, own = (graph.quantities["F_intercepts"].formula or "").rpartition(" / ")
        slips += (
            (
                f"F was divided by {other}; this analysis divides by {own}",
                {"F_intercepts": f"{gain} / {other}"},
            )
            for other in ("s2", "s2_parallel", "s2_single")
            if other != own
        )
    return slips
