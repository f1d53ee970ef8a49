"""Data and timing that the benchmarks share."""

import gc
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from regformula import fit


def make_rows(rows, groups, text=False, seed=1):
    """Simulate lines in shuffled groups, with a second factor z."""
    random = np.random.default_rng(seed)
    codes = random.permutation(np.arange(rows) % max(groups, 1))
    x = random.normal(50, 10, rows) + codes % 5
    z = random.normal(size=rows) + 0.02 * x
    y = 3 + codes % 3 + (0.5 + 0.001 * (codes % 2)) * x + 0.1 * z + random.normal(size=rows)
    g = pd.Categorical.from_codes(codes, [f"g{i:05}" for i in range(max(groups, 1))])
    return pd.DataFrame({"g": g.astype(str) if text else g, "x": x, "z": z, "y": y})


def additive(rows, covariates, levels, seed=1):
    """Simulate a model of some covariates and crossed factors. Gives its formula and rows."""
    random = np.random.default_rng(seed)
    x = random.normal(random.uniform(0, 5, covariates), size=(rows, covariates))
    frame, y = pd.DataFrame(x).add_prefix("x"), x[:, :3].sum(axis=1) + random.normal(size=rows)
    for i, size in enumerate(levels):
        codes = random.integers(0, size, rows)
        frame[f"f{i}"] = pd.Categorical.from_codes(codes, [f"g{j:05}" for j in range(size)])
        y += codes % 3 / 10
    return f"y ~ {' + '.join(frame.columns)}", frame.assign(y=y)


def in_r(rscript, frame, name, *arguments):
    """Time a job of peers.R, if there is an R. Its factors are made before the clock starts."""
    if not rscript:
        return {}
    codes = {column: pd.Categorical(frame[column]).codes for column in frame if column[0] in "fg"}
    with tempfile.NamedTemporaryFile() as file:
        frame.assign(**codes).to_numpy(float).T.tofile(file.name)
        command = [rscript, Path(__file__).with_name("peers.R"), file.name, ",".join(frame), name]
        printed = subprocess.check_output([*command, *(f"{a:d}" for a in arguments)], text=True)
    lines = map(str.split, printed.splitlines())
    return {peer: (float(ms), [*map(float, answers)]) for peer, ms, *answers in lines}


def job(frame, groups):
    """Run fit, tests and one slope contrast. Gives the first F and the contrast's estimate."""
    result = fit("y ~ C(g) * x" if groups else "y ~ x + z", frame)
    weights = np.zeros(2 * groups or 3)
    weights[[1, 3 if groups else 2]] = 1, -1
    return result.tests["statistic"].iloc[0], result.contrast(weights)["estimate"].iloc[0]


def timed(work, seconds=2.0):
    """Give the best time in milliseconds of as many runs as fit in the time, and the answer."""
    gc.collect()
    times, deadline = [], time.perf_counter() + seconds
    while not times or time.perf_counter() < deadline:
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return 1000 * min(times), answer


def timed_in_turn(works, seconds=3.0):
    """Time several jobs in short turns, so that a slow spell of the machine falls on them all."""
    best, spent = {}, dict.fromkeys(works, 0.0)
    while waiting := [name for name in works if spent[name] < seconds]:
        for name in waiting:
            start = time.perf_counter()
            found = timed(works[name], seconds / 10)
            spent[name] += time.perf_counter() - start
            best[name] = min(found, best.get(name, found), key=lambda pair: pair[0])
    return best
