"""Simulated students, written apart from the package's formulas, who round at every step."""

from math import sqrt

from scipy import stats

_SLOPES = ["slope_diff_low", "slope_diff_high"]
# Each slip: the answers handed in, and words that its explanation should have.
LINE_SLIPS = {
    "z": (_SLOPES, "normal z"),
    "one-sided": (_SLOPES, "one-sided"),
    "99%": (_SLOPES, "99% interval"),
    "df": (_SLOPES, "degrees of freedom"),
    "unpooled": (["slope_diff_se"], "own variance"),
    "uncentred": (["beta1", "beta2"], "uncentred"),
    "no root": (["slope_diff_se"], "square root"),
    "raw gap": (["gap"], "taken for the gap"),
    "no x term": (["gap_se"], "left out"),
}
PLANE_SLIPS = {
    "alone": (["beta1", "beta2"], "one-factor slope"),
    "uncentred": (["beta1", "beta2"], "uncentred"),
    "df": (["s2", "F"], "degrees of freedom"),
    "1%": (["F_crit"], "1% point"),
    "no root": (["t1", "t2"], "square root"),
}


def _rounding(digits):
    return lambda value: float(f"{value:.{digits}g}")


def _product(rows, a, b, centred):
    return float((rows[a] - rows[a].mean() * centred) @ (rows[b] - rows[b].mean() * centred))


def _written(answers, digits):
    return {name: f"{value:#.{digits}g}".rstrip(".") for name, value in answers.items()}


def lines_by_hand(frame, digits, other_route, slip=None):
    r, found = _rounding(digits), {}
    groups = [rows for _, rows in frame.groupby("g")]
    n = [len(rows) for rows in groups]
    xbar, ybar = ([r(rows[v].mean()) for rows in groups] for v in "xy")
    sxx, sxy, syy = (
        [r(_product(rows, a, b, slip != "uncentred")) for rows in groups]
        for a, b in ("xx", "xy", "yy")
    )
    beta = [r(sxy[i] / sxx[i]) for i in (0, 1)]
    rss = [
        r(syy[i] - r(beta[i] * sxy[i] if other_route else r(sxy[i] ** 2) / sxx[i])) for i in (0, 1)
    ]
    df = sum(n) - (2 if slip == "df" else 4)
    s2 = r(r(sum(rss)) / df)
    point = {"one-sided": 0.95, "99%": 0.995}.get(slip, 0.975)
    t = 1.96 if slip == "z" else r(stats.t.ppf(point, df))
    variance = r(s2 * r(r(1 / sxx[0]) + r(1 / sxx[1])))
    if slip == "unpooled":
        variance = sum(r(r(rss[i] / (n[i] - 2)) / sxx[i]) for i in (0, 1))
    se = variance if slip == "no root" else r(sqrt(abs(variance)))
    difference = r(beta[0] - beta[1])
    found |= {
        "beta1": beta[0],
        "beta2": beta[1],
        "RSS1": rss[0],
        "RSS": sum(rss),
        "s2": s2,
        "slope_diff_se": se,
    }
    found |= {"slope_diff_low": difference - r(t * se), "slope_diff_high": difference + r(t * se)}
    common = r(r(sum(sxy)) / r(sum(sxx)))
    parallel = r(r(sum(syy)) - r(common * r(sum(sxy))))
    shift = r(xbar[1] - xbar[0])
    gap = r(r(ybar[0] - ybar[1]) + r(common * shift) * (slip != "raw gap"))
    factor = r(r(1 / n[0]) + r(1 / n[1]) + r(r(shift**2) / r(sum(sxx))) * (slip != "no x term"))
    gap_se = r(r(sqrt(abs(r(parallel / (sum(n) - 3))))) * r(sqrt(factor)))
    found |= {"beta": common, "RSS_parallel": parallel, "gap": gap, "gap_se": gap_se}
    found["gap_low"] = gap - r(r(stats.t.ppf(0.975, sum(n) - 3)) * gap_se)
    found["F_slopes"] = r(difference / se) ** 2 if other_route else r(parallel - r(sum(rss))) / s2
    return _written(found, digits)


def plane_by_hand(frame, digits, other_route, slip=None):
    r, n = _rounding(digits), len(frame)
    s11, s12, s22, s1y, s2y, syy = (
        r(_product(frame, a, b, slip != "uncentred"))
        for a, b in ("xx", "xz", "zz", "xy", "zy", "yy")
    )
    d = r(r(s11 * s22) - r(s12**2))
    b1, b2 = r(r(r(s22 * s1y) - r(s12 * s2y)) / d), r(r(r(s11 * s2y) - r(s12 * s1y)) / d)
    if other_route:  # by substitution into the second normal equation
        b2 = r(r(s2y - r(s12 * b1)) / s22)
    if slip == "alone":
        b1, b2 = r(s1y / s11), r(s2y / s22)
    explained = r(r(b1 * s1y) + r(b2 * s2y))
    s2 = r(r(syy - explained) / (n - (2 if slip == "df" else 3)))
    variances = [abs(r(s2 * r(s / d))) for s in (s22, s11)]
    errors = variances if slip == "no root" else [r(sqrt(v)) for v in variances]
    found = {"D": d, "beta1": b1, "beta2": b2, "RSS": syy - explained, "s2": s2}
    found["beta0"] = r(frame.y.mean()) - r(b1 * r(frame.x.mean())) - r(b2 * r(frame.z.mean()))
    if s2:
        found |= {"F": r(explained / 2) / s2, "t1": b1 / errors[0], "t2": b2 / errors[1]}
    found["F_crit"] = stats.f.ppf(0.99 if slip == "1%" else 0.95, 2, n - 3)
    return _written(found, digits)
