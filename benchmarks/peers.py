"""Time fit, tests and one contrast against whichever peers are installed, and check their answers.

Usage: python benchmarks/peers.py [path to Rscript]
"""

import shutil
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import statsmodels.formula.api as smf
from common import job, make_rows, timed
from statsmodels.stats.anova import anova_lm
from tabulate import tabulate

# Rows, groups (0 for two factors), whether the groups are text, and the speed-ups aimed at.
CASES = [
    (50, 2, False, {"statsmodels": 2}),
    (1_000_000, 2, False, {"statsmodels": 60, "fixest": 5}),
    (1_000_000, 2, True, {"statsmodels": 60, "fixest": 5}),
    (1_000_000, 20, False, {"statsmodels": 200, "fixest": 5}),
    (100_000, 200, False, {"statsmodels": 200, "fixest": 2}),
    (1_000_000, 1000, False, {"fixest": 5}),
    (1_000_000, 0, False, {"statsmodels": 4}),
]
PEERS = ["statsmodels", "lm", "pyfixest", "fixest", "sums alone"]


def by_hand(frame, groups):
    """Do the same job in statsmodels."""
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


def with_pyfixest(frame, groups):
    """Fit the same models in pyfixest."""
    from pyfixest import feols

    formulas = ["i(g, x) | g", "x | g", "x"] if groups else ["x + z", "1", "x", "z"]
    with warnings.catch_warnings(action="ignore"):
        rss = [np.sum(feols(f"y ~ {f}", frame, vcov="iid").resid() ** 2) for f in formulas]
    df, df_resid = (groups - 1, len(frame) - 2 * groups) if groups else (2, len(frame) - 3)
    return ((rss[1] - rss[0]) / df / (rss[0] / df_resid),)


def sums_alone(frame, groups):
    """Take the bare sums, with no checks and no tests: the floor for one pass in NumPy."""
    if not groups:
        columns = frame[["x", "z", "y"]].to_numpy()
        columns = columns - columns.mean(axis=0)
        return columns.T @ columns
    codes = frame["g"].astype("category").cat.codes.to_numpy(np.intp)
    x, y = frame["x"].to_numpy(), frame["y"].to_numpy()
    return [np.bincount(codes, values) for values in (None, x, y, x * x, x * y, y * y)]


def in_r(rscript, frame, groups, dense):
    """Time R's lm and fixest. The groups are a factor before the clock starts."""
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(f"{folder}/rows.csv", index=False)
        script = Path(__file__).with_suffix(".R")
        command = [rscript, script, f"{folder}/rows.csv", str(groups), "dense" * dense or "no"]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {name: (float(ms), (float(f),)) for name, ms, f in map(str.split, lines.splitlines())}


def measure(rows, groups, text, targets, rscript):
    """Make one row of the table."""
    frame, dense = make_rows(rows, groups, text), groups < 1000
    own, answer = timed(partial(job, frame, groups))
    peers = in_r(rscript, frame, groups, dense) if rscript else {}
    if dense:
        peers["statsmodels"] = timed(partial(by_hand, frame, groups))
    if dense and find_spec("pyfixest"):
        with_pyfixest(frame[:1000], groups)  # so that importing and compiling are not timed
        peers["pyfixest"] = timed(partial(with_pyfixest, frame, groups))
    for name, (_, found) in peers.items():
        np.testing.assert_allclose(found, answer[: len(found)], rtol=1e-6, err_msg=name)
    times = {name: ms for name, (ms, _) in peers.items()}
    times["sums alone"] = timed(partial(sums_alone, frame, groups))[0]
    verdicts = [
        f"{times[name] / own:.1f}× {name} ({'met' if times[name] / own >= aim else 'missed'}: "
        f"{aim}×)"
        for name, aim in targets.items()
        if name in times
    ]
    size = f"{rows:,} × {groups:,}{', text' * text}" if groups else f"{rows:,}, two factors"
    shown = (f"{times[name]:,.{times[name] < 100:d}f}" if name in times else "" for name in PEERS)
    return [size, f"{own:.1f}", *shown, ", ".join(verdicts)]


if __name__ == "__main__":
    found = sys.argv[1] if sys.argv[1:] else shutil.which("Rscript")
    table = [measure(*case, found) for case in CASES]
    header = ["Rows × groups", "regformula", *PEERS, "Speed-up (target)"]
    print(tabulate(table, header, "github", disable_numparse=True))
