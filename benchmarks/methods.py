"""Time every public method, and the command line, on small and large inputs, in milliseconds.

Usage: python benchmarks/methods.py
"""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib
import numpy as np
from common import make_rows, timed
from matplotlib import pyplot
from tabulate import tabulate

import regformula as rf

matplotlib.use("Agg")


def drawn(axes):
    """Render a plot, as showing it would."""
    np.ravel(axes)[0].figure.canvas.draw()
    pyplot.close("all")


METHODS = {
    "tests": lambda r, _: r.tests,
    "parameters": lambda r, _: r.parameters,
    "coefficients": lambda r, _: r.coefficients,
    "print": lambda r, _: str(r),
    "steps": lambda r, _: str(r.steps()),
    "check": lambda r, _: r.check(RSS=1),
    "means": lambda r, _: r.means(),
    "gaps, Tukey": lambda r, _: r.gaps(),
    "gaps, Dunnett": lambda r, _: r.gaps(reference="g00000"),
    "regions": lambda r, _: r.regions(),
    "crossing": lambda r, _: r.crossing(30, "confidence"),
    "shelf_life": lambda r, _: r.shelf_life(upper=60),
    "potency": lambda r, _: r.parallel.potency(log_base=2),
    "equivalence": lambda r, _: r.equivalence((0.8, 1.25)),
    "predict, all rows": lambda r, frame: r.predict(frame),
    "diagnostics": lambda r, _: r.diagnostics(),
    "plot": lambda r, _: drawn(r.plot()),
    "plot_residuals": lambda r, _: drawn(r.plot_residuals()),
    "pickle": lambda r, _: pickle.dumps(r),
}


def inputs():
    """Give each input's name, formula, rows and options."""
    messy = make_rows(1_000_000, 20, text=True)
    messy = messy.assign(y=messy.y.mask(messy.z > 3), w=1 + messy.x % 1, b=messy.index % 5)
    yield "50 × 2", "y ~ g * x", make_rows(50, 2), {}
    yield "1M × 20", "y ~ g * x", make_rows(1_000_000, 20), {}
    yield "1M × 20 messy", "y ~ C(b) + z + g * x", messy, {"weights": "w"}
    yield "1M × 20 HC3", "y ~ g * x", make_rows(1_000_000, 20), {"cov": "HC3"}
    yield "100k × 200", "y ~ g * x", make_rows(100_000, 200), {}
    yield "1M × 2,000", "y ~ g * x", make_rows(1_000_000, 2000), {}
    yield "1M, two factors", "y ~ x + z", make_rows(1_000_000, 0), {}


def column(formula, frame, options):
    """Time each method on a fresh result, so that nothing is cached."""
    times = [timed(lambda: rf.fit(formula, frame, **options), 0.2)[0]]
    for method in METHODS.values():
        try:
            fresh = [rf.fit(formula, frame, **options) for _ in range(2)]
            times.append(min(timed(lambda r=r, m=method: m(r, frame), 0)[0] for r in fresh))
        except rf.RegformulaError:  # not for this kind of model, or past a limit
            times.append(None)
    return times


def command_line():
    """Time whole runs, imports included."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        make_rows(1_000_000, 20).to_csv(path, index=False)
        for arguments in (["--help"], ["--example", "whiteside"], ["y ~ g * x", path]):
            command = [sys.executable, "-m", "regformula", *arguments]
            ms, _ = timed(lambda c=command: subprocess.run(c, capture_output=True, check=True), 4)
            print(f"regformula {' '.join(map(str, arguments)).replace(folder, '.')}: {ms:,.0f}")


if __name__ == "__main__":
    str(rf.fit("y ~ g * x", make_rows(50, 2)))  # so that importing is not timed
    columns = {name: column(*case) for name, *case in inputs()}
    print(tabulate({"": ["fit", *METHODS], **columns}, "keys", "github", floatfmt=",.0f"))
    command_line()
