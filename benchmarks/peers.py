"""Time the same jobs against whichever peers are installed, and check that their answers agree.

Usage: python benchmarks/peers.py [path to Rscript]
"""

import shutil
import sys
import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np
import statsmodels.formula.api as smf
from common import additive, in_r, job, make_rows, timed, timed_in_turn
from statsmodels.stats.anova import anova_lm
from tabulate import tabulate

import regformula as rf

PEERS = ["statsmodels", "lm", "pyfixest", "fixest", "sums alone"]
# Rows, groups (0 for two factors), whether the groups are text, and the speed-ups aimed at.
LINES = [
    (50, 2, False, {"statsmodels": 2.5}),
    (1_000_000, 2, False, {"statsmodels": 60, "fixest": 8}),
    (1_000_000, 2, True, {"statsmodels": 60, "fixest": 8}),
    (1_000_000, 20, False, {"statsmodels": 200, "fixest": 8}),
    (100_000, 200, False, {"statsmodels": 200, "fixest": 4}),
    (1_000_000, 1000, False, {"fixest": 8}),
    (1_000_000, 0, False, {"statsmodels": 4}),
]
# Rows, covariates, the levels of each factor, and the speed-ups aimed at.
GENERAL = [
    (100, 8, [], {"statsmodels": 3}),
    (2000, 100, [], {"statsmodels": 5, "fixest": 2}),
    (1_000_000, 20, [], {"statsmodels": 20, "fixest": 6}),
    (100_000, 200, [], dict.fromkeys(PEERS[:4], 5)),
    (200_000, 0, [6] * 8, {"statsmodels": 5, "fixest": 4}),
    (100_000, 0, [300, 200], {"statsmodels": 20, "lm": 10}),
    (100_000, 0, [1500, 5], {"fixest": 1}),
    (1_000_000, 0, [1000], {"fixest": 2}),
]
MOST_DUMMIES = 999  # for the peers that write every column out


def lines_by_hand(frame, groups):
    """Do the job for lines in statsmodels."""
    if groups:
        formulas, pairs = ["0 + C(g) + C(g):x", "C(g) + x", "x"], [(1, 0), (2, 1), (2, 0)]
    else:
        formulas, pairs = ["x + z", "1", "x", "z"], [(1, 0), (2, 0), (3, 0), (1, 2), (1, 3)]
    fits = [smf.ols(f"y ~ {formula}", frame).fit() for formula in formulas]
    tests = [anova_lm(fits[small], fits[large]) for small, large in pairs]
    weights = np.zeros(len(fits[0].params))
    weights[[groups, groups + 1] if groups else [1, 2]] = 1, -1
    contrast = fits[0].t_test(weights)
    contrast.conf_int()
    return tests[0]["F"].iloc[1], contrast.effect[0]


def pyfixest_rss(formula, frame):
    """Fit one model in pyfixest."""
    from pyfixest import feols

    with warnings.catch_warnings(action="ignore"):
        return np.sum(feols(formula, frame, vcov="iid").resid() ** 2)


def lines_in_pyfixest(frame, groups):
    """Fit the models of the job for lines in pyfixest."""
    formulas = ["i(g, x) | g", "x | g", "x"] if groups else ["x + z", "1", "x", "z"]
    rss = [pyfixest_rss(f"y ~ {formula}", frame) for formula in formulas]
    df, df_resid = (groups - 1, len(frame) - 2 * groups) if groups else (2, len(frame) - 3)
    return ((rss[1] - rss[0]) / df / (rss[0] / df_resid),)


def sums_alone(frame, groups):
    """Take the bare sums, with no checks and no tests: the floor for one pass in NumPy."""
    if not groups:
        columns = frame.to_numpy()
        columns = columns - columns.mean(axis=0)
        return columns.T @ columns
    codes = frame["g"].astype("category").cat.codes.to_numpy(np.intp)
    x, y = frame["x"].to_numpy(), frame["y"].to_numpy()
    return [np.bincount(codes, values) for values in (None, x, y, x * x, x * y, y * y)]


def lines_row(rows, groups, text, targets, rscript):
    """Time fit, tests and one contrast. The answers are the first F and the contrast."""
    frame, dense = make_rows(rows, groups, text), groups <= MOST_DUMMIES
    works = {"regformula": partial(job, frame, groups)}
    if dense:
        works["statsmodels"] = partial(lines_by_hand, frame, groups)
    if dense and find_spec("pyfixest"):
        lines_in_pyfixest(frame[:1000], groups)  # so that importing and compiling are not timed
        works["pyfixest"] = partial(lines_in_pyfixest, frame, groups)
    found = timed_in_turn(works) | in_r(rscript, frame, "lines", groups, dense)
    floor = timed(partial(sums_alone, frame if groups else frame.drop(columns="g"), groups))
    name = f"{rows:,} × {groups:,}{', text' * text}" if groups else f"{rows:,}, two factors"
    return [name, *compared(found | {"sums alone": (floor[0], ())}, targets)]


def general_row(rows, covariates, levels, targets, rscript):
    """Time a fit and its table of terms. The answers are the RSS and the last term's F."""
    formula, frame = additive(rows, covariates, levels)
    dense, terms = sum(levels) <= MOST_DUMMIES, frame.columns[:-1]

    def own():
        table = rf.fit(formula, frame).anova()
        return table["sum_sq"].iloc[-1], table["statistic"].iloc[-2]

    def by_hand():
        table = anova_lm(smf.ols(formula, frame).fit())
        return table["sum_sq"].iloc[-1], table["F"].iloc[-2]

    works = {"regformula": own} | ({"statsmodels": by_hand} if dense else {})
    if find_spec("pyfixest"):
        absorbed = f"y ~ 1 | {' + '.join(terms)}" if levels else formula
        works["pyfixest"] = lambda: (pyfixest_rss(absorbed, frame),)
    found = timed_in_turn(works) | in_r(rscript, frame, "general", dense)
    if covariates:
        found["sums alone"] = timed(partial(sums_alone, frame, 0))[0], ()
    shape = " × ".join(f"{size:,}" for size in levels)
    shape = shape if len(levels) < 3 else f"{len(levels)} factors of {levels[0]}"
    name = f"{rows:,}, " + (f"{shape} levels" if levels else f"{covariates} covariates")
    return [name, *compared(found, targets)]


def compared(found, targets):
    """Check the peers' answers, and give the times with a verdict on each target."""
    own, expected = found["regformula"]
    for name, (_, answers) in found.items():
        np.testing.assert_allclose(answers, expected[: len(answers)], rtol=1e-6, err_msg=name)
    times = {name: ms for name, (ms, _) in found.items()}
    ratios = {name: times[name] / own for name in targets if name in times}
    verdicts = (
        f"{ratio:,.{ratio < 100:d}f}× {name} ({'**missed**: ' * (ratio < targets[name])}"
        f"{targets[name]}×)"
        for name, ratio in ratios.items()
    )
    shown = {name: f"{ms:,.{ms < 100:d}f}" for name, ms in times.items()}
    return [*(shown.get(name, "") for name in ["regformula", *PEERS]), ", ".join(verdicts)]


if __name__ == "__main__":
    r = sys.argv[1] if sys.argv[1:] else shutil.which("Rscript")
    table = [*(lines_row(*case, r) for case in LINES), *(general_row(*case, r) for case in GENERAL)]
    header = ["Rows, model", "regformula", *PEERS, "Speed-up (target)"]
    print(tabulate(table, header, "github", disable_numparse=True))
