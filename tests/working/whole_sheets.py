"""Simulated students who hand in a whole sheet, written apart from the package's formulas.

Each has a number of digits, a habit of rounding, a choice of routes, a way of typing, and perhaps
one slip. Every later step uses the student's own values.
"""

from collections import Counter
from itertools import count
from math import floor, log10, sqrt

import numpy as np
import pandas as pd
from scipy import special

import regformula as rf

CREDITED = {"right", "rounding", "follows", "reversed"}
HABITS = ("every operation", "each step", "a spare digit", "calculator's memory")


def _transposed(value):
    digits, exponent = f"{abs(value):.5e}".replace(".", "").split("e")
    return np.sign(value) * float(f"{digits[1]}.{digits[0]}{digits[2:]}e{exponent}")


# Slips that the checker has no formula for. Each may strike any step.
UNNAMED = {
    "5% high": lambda value: 1.05 * value,
    "a fifth low": lambda value: 0.8 * value,
    "doubled": lambda value: 2 * value,
    "sign": lambda value: -value,
    "decimal point": lambda value: 10 * value,
    "digits transposed": _transposed,
}


class Student:
    def __init__(self, random, digits, slip=None, at=None):
        self.digits, self.slip, self.at, self.sheet, self.counts = digits, slip, at, {}, set()
        self.habit = HABITS[random.integers(len(HABITS))]
        self.typing = int(random.integers(3))
        self.routes, self._choices = random.integers(0, 60, 200).tolist(), count()

    def r(self, value):
        """Round an intermediate result, if that is the habit."""
        return float(f"{value:.{self.digits}g}") if self.habit == HABITS[0] else value

    def either(self, *routes):
        return routes[self.routes[next(self._choices)] % len(routes)]

    def row(self, df):
        """Find the degrees of freedom on a calculator, or the nearest row of a printed table."""
        return self.either(df, min([*range(1, 31), 40, 60, 120], key=lambda row: abs(row - df)))

    def step(self, name, value, **slips):
        """Write a step down, and give the value that is carried on."""
        if name == self.at:
            value = UNNAMED[self.slip](value) if self.slip in UNNAMED else slips[self.slip]
        self.sheet[name] = (value, list(slips))
        kept = self.digits + {HABITS[2]: 1, HABITS[3]: 12}.get(self.habit, 0)
        return float(f"{value:.{kept}g}")

    def count(self, name, value, **slips):
        self.counts.add(name)
        return self.step(name, value, **slips)

    def written(self):
        """Type the sheet as text, as text without trailing zeros, or as floats."""
        form = f"{'#' * (self.typing == 0)}.{self.digits}g"
        texts = {name: format(value, form).rstrip(".") for name, (value, _) in self.sheet.items()}
        typed = {name: float(text) if self.typing == 2 else text for name, text in texts.items()}
        return typed | {name: round(self.sheet[name][0]) for name in self.counts}

    def sums(self, rows, name, a, b):
        centred = (rows[a] - rows[a].mean()) @ (rows[b] - rows[b].mean())
        return self.step(name, centred, uncentred=rows[a] @ rows[b])

    def error(self, rss, rows, parameters, own=""):
        df = self.count(f"df{own}", rows - parameters, df=rows - parameters + 1)
        s2 = self.step(f"s2{own}", rss / df, divisor=rss / (rows - 1), root=sqrt(abs(rss / df)))
        t = special.stdtrit(self.row(df), [0.975, 0.95])
        return df, s2, self.step(f"t_crit{own}", round(t[0], 3), z=1.96, one_sided=t[1])

    def se(self, name, s2, factor):
        r, s2, factor = self.r, abs(s2), abs(factor)
        value = self.either(sqrt(r(s2 * factor)), r(sqrt(s2)) * r(sqrt(factor)))
        return self.step(name, value, no_root=s2 * factor, no_s=sqrt(factor))

    def limits(self, name, estimate, t, se):
        self.step(f"{name}_low", estimate - self.r(t * se), no_t=estimate - se)
        self.step(f"{name}_high", estimate + self.r(t * se))

    def anova(self, ssr, rss, sst, k, df, s2):
        self.step("R2", self.either(ssr / sst, 1 - self.r(rss / sst)), unexplained=rss / sst)
        msr = self.step("MSR", ssr / k)
        f = self.step("F", msr / s2, upside_down=s2 / msr)
        points = special.fdtri(k, self.row(df), [0.95, 0.99])
        self.step("F_crit", round(points[0], 2), one_percent=points[1])
        self.step("p", special.fdtrc(k, df, max(f, 0)))


def one_line(me, rows):
    r, n = me.r, me.count("n", len(rows))
    xbar, ybar = (me.step(f"{v}bar", rows[v].mean()) for v in "xy")
    sxx, sxy, syy = (me.sums(rows, f"S{a}{b}", a, b) for a, b in ("xx", "xy", "yy"))
    b1 = me.step("b1", sxy / sxx, x_on_y=sxy / syy)
    b0 = me.step("b0", ybar - r(b1 * xbar), added=ybar + b1 * xbar)
    explained = me.either(r(b1 * sxy), r(r(sxy**2) / sxx), r(r(b1**2) * sxx))
    rss = me.step("SSE", syy - explained, not_squared=syy - sxy / sxx)
    df, s2, t = me.error(rss, n, 2)
    se = me.se("se_b1", s2, r(1 / sxx))
    me.step("t1", b1 / se)
    me.limits("beta", b1, t, se)
    me.se("se_b0", s2, r(r(1 / n) + r(r(xbar**2) / sxx)))
    me.anova(me.step("SSR", syy - rss), rss, syy, 1, df, s2)
    yhat = me.step("yhat", me.either(b0 + r(b1 * 12), ybar + r(b1 * r(12 - xbar))))
    factor = r(r(1 / n) + r(r(r(12 - xbar) ** 2) / sxx))
    me.limits("mean", yhat, t, me.se("yhat_se", s2, factor))
    me.limits("pred", yhat, t, me.se("pred_se", s2, r(1 + factor)))


def two_lines(me, frame):
    r, sums = me.r, []
    for i, (_, rows) in enumerate([*frame.groupby("g")][:: me.either(1, 1, -1)], 1):
        means = [me.step(f"{v}bar{i}", rows[v].mean()) for v in "xy"]
        centred = [me.sums(rows, f"S{a}{b}{i}", a, b) for a, b in ("xx", "xy", "yy")]
        sums.append([me.count(f"n{i}", len(rows)), *means, *centred])
    n, xbar, ybar, sxx, sxy, syy = zip(*sums, strict=True)
    beta = [me.step(f"beta{i + 1}", sxy[i] / sxx[i], inverted=sxx[i] / sxy[i]) for i in (0, 1)]
    explained = me.either(
        *zip(*((beta[i] * sxy[i], r(sxy[i] ** 2) / sxx[i]) for i in (0, 1)), strict=True)
    )
    own = [me.step(f"RSS{i + 1}", syy[i] - r(explained[i])) for i in (0, 1)]
    rss = me.step("RSS", sum(own))
    _, s2, t = me.error(rss, sum(n), 4)
    difference = me.step("slope_diff", beta[0] - beta[1])
    se = me.se("slope_diff_se", s2, r(r(1 / sxx[0]) + r(1 / sxx[1])))
    me.limits("slope_diff", difference, t, se)
    xx, xy, yy = (r(sum(each)) for each in (sxx, sxy, syy))
    common = me.step("beta", xy / xx, averaged=sum(beta) / 2)
    parallel = me.step("RSS_parallel", yy - r(me.either(common * xy, r(xy**2) / xx)))
    me.step("F_slopes", me.either(r(parallel - rss) / s2, r(difference / se) ** 2))
    _, s2, t = me.error(parallel, sum(n), 3, "_parallel")
    shift, raw = r(xbar[1] - xbar[0]), r(ybar[0] - ybar[1])
    gap = me.step("gap", raw + r(common * shift), raw=raw)
    factor = r(r(1 / n[0]) + r(1 / n[1]) + r(r(shift**2) / xx))
    me.limits("gap", gap, t, me.se("gap_se", s2, factor))


def two_factors(me, rows):
    r, n = me.r, me.count("n", len(rows))
    columns = {"1": "x", "2": "z", "y": "y"}
    x1, x2, ybar = (
        me.step(name, rows[v].mean()) for name, v in (("x1bar", "x"), ("x2bar", "z"), ("ybar", "y"))
    )
    s11, s12, s22, s1y, s2y, syy = (
        me.sums(rows, f"S{a}{b}", columns[a], columns[b])
        for a, b in ("11", "12", "22", "1y", "2y", "yy")
    )
    d = me.step("D", r(s11 * s22) - r(s12**2), no_s12=s11 * s22)
    b1 = me.step("beta1", r(r(s22 * s1y) - r(s12 * s2y)) / d, alone=s1y / s11)
    b2 = me.either(r(r(s11 * s2y) - r(s12 * s1y)) / d, r(s2y - r(s12 * b1)) / s22)
    b2 = me.step("beta2", b2, alone=s2y / s22)
    me.step("beta0", r(ybar - r(b1 * x1)) - r(b2 * x2), one_factor=ybar - b1 * x1)
    explained = r(r(b1 * s1y) + r(b2 * s2y))
    rss = me.step("RSS", syy - explained, one_factor=syy - b1 * s1y)
    df, s2, _ = me.error(rss, n, 3)
    me.anova(me.step("SSR", syy - rss), rss, syy, 2, df, s2)
    for j, b, other in ((1, b1, s22), (2, b2, s11)):
        me.step(f"t{j}", b / me.se(f"se{j}", s2, r(other / d)))


def one_way(me, frame):
    r, groups = me.r, list(enumerate((rows for _, rows in frame.groupby("g")), 1))
    n = np.array([me.count(f"n{i}", len(rows)) for i, rows in groups])
    means = [me.step(f"ybar{i}", rows.y.mean()) for i, rows in groups]
    within = [me.sums(rows, f"Syy{i}", "y", "y") for i, rows in groups]
    ybar = me.step("ybar", r(sum(map(r, n * means))) / n.sum(), unweighted=np.mean(means))
    squares = np.array([r(r(mean - ybar) ** 2) for mean in means])
    ssr = me.step("SSB", sum(map(r, n * squares)), unweighted=squares.sum())
    rss = me.step("SSW", sum(within))
    df, s2, _ = me.error(rss, n.sum(), len(n))
    me.anova(ssr, rss, me.step("SST", ssr + rss), len(n) - 1, df, s2)


QUESTIONS = [
    ("y ~ x", one_line, 1, {"at": 12}),
    ("y ~ g * x", two_lines, 2, {}),
    ("y ~ x + z", two_factors, 1, {}),
    ("y ~ g", one_way, 3, {}),
]


def _data(random, groups):
    codes = np.repeat(np.arange(groups), random.integers(6, 25, groups))
    x = random.normal(10 + random.normal(0, 2, groups)[codes], 2.5).round(1)
    z = (0.4 * x + random.normal(3, 1.5, len(x))).round(1)
    y = random.normal(0, 2, groups)[codes] + random.normal(1, 0.3, groups)[codes] * x + 0.5 * z
    y = (y + random.normal(0, random.uniform(0.7, 3), len(x))) * 10.0 ** random.integers(-1, 3)
    return pd.DataFrame({"g": [f"g{code}" for code in codes], "x": x, "z": z, "y": y.round(2)})


def _beyond_rounding(work, frame, slipped, careful, random):
    """Whether a slip moves its step over twice as far as rounding moves it in eight other hands."""
    name = slipped.at
    others = [Student(random, digits) for digits in [15, *[slipped.digits] * 8]]
    for other in others:
        other.routes[0] = slipped.routes[0]  # the order of two groups
        work(other, frame)
    exact, *rounded = (student.sheet[name][0] for student in (*others, careful))
    unit = 10.0 ** (floor(log10(abs(exact) or 1)) + 1 - slipped.digits)
    reach = 2 * (max(abs(value - exact) for value in rounded) + unit)
    return abs(slipped.sheet[name][0] - exact) > reach


def _is_allowed(name, value, exact, df):
    """Whether a changed value is still a right use of a table, or a p-value to two decimals."""
    if name == "p":
        return round(value, 2) == round(exact, 2) and len(f"{value:.3g}") <= 4
    return "crit" in name and df > 30 and abs(value / exact - 1) < 0.03


def simulated_sheets(seeds, report=lambda *_: None):
    """Count valid sheets that lose a mark, and slips that are credited or penalised twice."""
    counts = Counter()
    for seed in seeds:
        formula, work, groups, options = QUESTIONS[seed % len(QUESTIONS)]
        random = np.random.default_rng(seed)
        frame, digits = _data(random, groups), int(random.integers(3, 6))
        result = rf.fit(formula, frame)
        careful = Student(np.random.default_rng([seed, 1]), digits)
        try:
            work(careful, frame)
            name = random.choice([n for n in careful.sheet if not n.startswith("n")])
            named = careful.sheet[name][1]
            slip = random.choice(
                named if named and (random.integers(2) or name in careful.counts) else list(UNNAMED)
            )
            slipped = Student(np.random.default_rng([seed, 1]), digits, str(slip), str(name))
            work(slipped, frame)
            beyond = _beyond_rounding(work, frame, slipped, careful, random)
        except ZeroDivisionError:  # rounding left nothing of RSS, and the student gave up
            continue
        for student in (careful, slipped):
            found = result.check(student.written(), **options)
            lost = found[~found["verdict"].isin(CREDITED)]
            outcomes = {"valid": True, "valid, lost a mark": len(lost) > 0}
            if student is slipped:
                is_slip = beyond and not _is_allowed(name, *found.loc[name][:2], result.df_resid)
                outcomes = {"slip": is_slip, "slip, credited": is_slip and name not in lost.index}
                outcomes["slip, penalised twice"] = is_slip and len(lost) > 1
            for outcome in filter(outcomes.get, outcomes):
                counts[outcome] += 1
                if "," in outcome:
                    report(seed, outcome, student, found)
    return counts
