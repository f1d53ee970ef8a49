"""Time every public method, and the command line, on small and large inputs, in milliseconds.

Usage: python benchmarks/methods.py [path to Rscript]
"""

import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib
import numpy as np
import statsmodels.formula.api as smf
from common import additive, in_r, make_rows, timed
from matplotlib import pyplot
from statsmodels.stats.anova import anova_lm
from tabulate import tabulate

import regformula as rf

matplotlib.use("Agg")


def drawn(axes):
    """Render a plot, as showing it would."""
    np.ravel(axes)[0].figure.canvas.draw()
    pyplot.close("all")


METHODS = {
    "tests": lambda r, _: r.tests,
    "anova": lambda r, _: r.anova(),
    "anova, type 1": lambda r, _: r.anova(1),
    "anova, type 3": lambda r, _: r.anova(3),
    "models": lambda r, _: r.models,
    "chosen": lambda r, _: r.chosen,
    "hypothesis": lambda r, _: r.hypothesis(np.eye(2, len(r._analysis.parameters))),
    "parameters": lambda r, _: r.parameters,
    "coefficients": lambda r, _: r.coefficients,
    "print": lambda r, _: str(r),
    "summary": lambda r, _: str(r.summary()),
    "steps": lambda r, _: str(r.steps()),
    "check": lambda r, _: r.check(RSS=1),
    "means": lambda r, _: r.means(),
    "gaps, Tukey": lambda r, _: r.gaps(),
    "gaps, Dunnett": lambda r, _: r.gaps(reference="g00000"),
    "slopes": lambda r, _: r.slopes(),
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
    yield "2,000, 200 covariates", *additive(2000, 200, []), {}
    yield "1M, factorial", "y ~ f0 * f1 * f2 + x0", additive(1_000_000, 1, [4, 3, 5])[1], {}
    yield "100k, blocks", *additive(100_000, 0, [1500, 5]), {}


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


def beside_emmeans(rscript):
    """Time a fit, its adjusted means and their pairs by Tukey's method."""

    def work(frame):
        result = rf.fit("y ~ g * x", frame)
        return result.means()["estimate"].iloc[0], result.gaps()["p_value"].iloc[0]

    for rows, groups in [(60, 3), (1000, 20), (100_000, 50)]:
        frame = make_rows(rows, groups)
        own, answers = timed(lambda f=frame: work(f))
        for ms, found in in_r(rscript, frame, "means").values():
            np.testing.assert_allclose(found, answers, rtol=1e-6, atol=1e-6)
            print(f"Means and pairs, {rows:,} × {groups}: {own:,.1f}, emmeans {ms:,.0f}")


def subsets():
    """Time the test of slopes in each of 1,000 small subsets."""
    frame = make_rows(40_000, 2)
    parts = [part for _, part in frame.groupby(frame.index // 40)]
    own, found = timed(lambda: [rf.fit("y ~ g * x", p).tests["p_value"].iloc[0] for p in parts])
    fits = ([smf.ols(f, part).fit() for f in ("y ~ g + x", "y ~ g * x")] for part in parts)
    by_hand, expected = timed(lambda: [anova_lm(*pair)["Pr(>F)"].iloc[1] for pair in fits], 0)
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    print(f"1,000 subsets of 40 rows: {own:,.0f}, statsmodels {by_hand:,.0f}")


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
    beside_emmeans(sys.argv[1] if sys.argv[1:] else shutil.which("Rscript"))
    subsets()
    command_line()
