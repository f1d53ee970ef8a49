"""Recognising models, R's spellings, what a formula may not do, and the limits."""

import numpy as np
import pandas as pd
import pytest
from helpers import close, refused, same_numbers

import regformula as rf


@pytest.mark.parametrize(
    ("formula", "group", "kind"),
    [
        ("y ~ g * log(z)", None, "different lines"),
        ("y ~ C(block) + z + C(g) * x", None, "different lines"),
        ("y ~ g + C(g):x", None, "different lines"),
        ("y ~ C(block) + C(g) + x", "g", "parallel lines"),
        ("y ~ dose + x", "dose", "parallel lines"),
        ("y ~ I(z > 1) + x", None, "parallel lines"),
        ("y ~ x", None, "single line"),
        ("y ~ x", "g", "single line"),
        ("y ~ x + sqrt(z)", None, "two-factor"),
        ("y ~ x + z + w", None, "multi-factor"),
        *(
            (f, None, "general")
            for f in [
                "y ~ C(block) + C(g) + x",
                "y ~ x + C(g):x",
                "y ~ g * block",
                "y ~ g + x + z",
                "y ~ 0 + x",
                "y ~ x + I(x**2)",
                "y ~ g * x + I(x**2)",
                "y ~ g * poly(x, 2)",
                "y ~ 1",
                "y ~ x * z",
                "y ~ cr(x, df=4)",
            ]
        ),
    ],
)
def test_kinds(data, formula, group, kind):
    result = rf.fit(formula, data, group=group)
    assert result.kind == kind
    chooses = kind not in ("general", "multi-factor")
    assert ("Conclusion" in str(result)) == ("Conclusion" in str(result.steps())) == chooses


@pytest.mark.parametrize(
    "name",
    [
        "Sepal.Length",
        "größe",
        "µ",
        "温度",
        "वज़न",
        "lambda",
        "C",
        "I",
        "log",
        "_0_",
        "2nd",
        "np",
        "Sum",
    ],
)
def test_bare_names(data, name):
    result = rf.fit(f"y ~ C(g, Sum) * {name} + log(z)", data.rename(columns={"x": name}))
    assert result.rss == rf.fit("y ~ g * x + log(z)", data).rss
    assert result.coefficients.index[4] == name
    close(result.contrast(name)["estimate"], result.slopes()["estimate"].mean())


def test_dot_takes_the_other_columns(data):
    frame = data[["y", "x", "g", "w"]].rename(columns={"x": "x (cm)"})
    assert rf.fit("y ~ .", frame, weights="w").kind == "parallel lines"
    assert rf.fit("log(y) ~ (. - w)^2", frame).kind == "different lines"
    assert rf.fit("y ~ . - `x (cm)` - C(g)".replace("C(g)", "g"), frame).kind == "single line"


@pytest.mark.parametrize(
    "term",
    [
        "__import__('os').getcwd()",
        "open('made', 'w')",
        "x.__class__()",
        "I(x).real",
        "I(x[0])",
        "I([v for v in x])",
        "I((lambda: 1)())",
        "np.load('made')",
        "np.log(x, out=z)",
        "sqrt(x, z)",
        "I(f'{x}')",
        "eval('1')",
        "C(g, print('hi'))",
        "I(x if z else w)",
        "I(x := 1)",
        "I(x @ x)",
        "I('a' * 10**10 + x)",
        "I(x + 9**9**9**9)",
        "I([0] * 10**10 + x)",
        "log(*x)",
        "log(**x)",
    ],
)
def test_a_formula_is_not_a_program(data, tmp_path, monkeypatch, capsys, term):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(rf.RegformulaError):
        rf.fit(f"y ~ {term}", data)
    assert not list(tmp_path.iterdir()) and not capsys.readouterr().out


def test_own_functions(data):
    def spoil(values):
        values[:] = 0
        return values

    result = rf.fit("y ~ g + per(x, by=2)", data, functions={"per": lambda x, by: x / by})
    close(result.predict(data[:3]), rf.fit("y ~ g + x", data).predict(data[:3]))
    close(
        rf.fit("y ~ I(spoil(x) + x)", data, functions={"spoil": spoil}).rss,
        rf.fit("y ~ x", data).rss,
    )
    with refused("uses other rows"):
        rf.fit("y ~ mid(x)", data, functions={"mid": lambda x: x - x.mean()}).predict({"x": [1]})
    with refused(r"bad\(x\) cannot be computed: division by zero"):
        rf.fit("y ~ bad(x)", data, functions={"bad": lambda _: 1 / 0})


def test_transforms_see_only_the_rows_kept(data):
    gappy = data.assign(y=data.y.mask(data.x > 10))
    for formula in (
        "y ~ center(x) * z",
        "y ~ poly(x, 2)",
        "y ~ I((x - mean(x)) / sd(x))",
        "y ~ g * x_c",
    ):
        same_numbers(
            rf.fit(formula, gappy).coefficients, rf.fit(formula, gappy.dropna()).coefficients
        )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x +", "missing here.\n    y ~ x \\+\n          \\^$"),
        ("y ~ (x + z", "never closed.\n    y ~ \\(x \\+ z\n        \\^$"),
        ("y ~ `a b` + lgo(x)", "Did you mean log\\(\\)\\?\n.*\n {16}\\^{6}$"),
        ("y ~ blok", "Did you mean 'block'"),
        ("y ~ X", "Did you mean 'x'"),
        ("x + z", "needs a response"),
        ("~ x", "needs a response"),
        ("y ~ 2 * x", "inside I"),
        ("y ~ x - z", "not in the model"),
        ("y ~ x + y", "explain itself"),
        ("y ~ my col", "backticks"),
        ("y ~ x + (1 | g)", "Random effects"),
        ("y ~ log(g)", "g holds labels"),
        ("y ~ log(x - 6)", "undefined in row"),
        ("y ~ C(g, Treatment('e')) + z + x", "does not fit the levels"),
        ("y ~ C(g, levels=['a', 'b'])", "no listed level"),
        ("y ~ poly(dose, 3)", "needs 4 distinct"),
        ("y ~ g + I(g == 'a'):z + I(3 * (g == 'b'))", "determine each other"),
        (None, "must be text"),
    ],
)
def test_mistakes_are_named(data, formula, message):
    with refused(message):
        rf.fit(formula, data)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ " + "x + " * 6000 + "z",
        "y ~ " + "(" * 200 + "x" + ")" * 200,
        "y ~ I(" + "-" * 500 + "x)",
        "y ~ I(" + "x + " * 500 + "x)",
        "y ~ " + "*".join(f"v{i}" for i in range(40)),
        "y ~ (" + "+".join(f"v{i}" for i in range(40)) + ")**30",
        "y ~ " + ":".join(f"v{i}" for i in range(40)),
        "y ~ poly(x, 1000000000)",
        "y ~ C(x):C(z):C(w)",
    ],
    ids=lambda formula: formula[:16],
)
def test_limits(data, formula):
    with refused("limit"):
        rf.fit(formula, data)


def test_limits_on_groups_and_pairs():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=150_000), "y": random.normal(size=150_000)})
    for rows in (frame, frame[:300]):
        for formula in ("y ~ C(id) * x", "y ~ C(id) + x", "y ~ C(id)"):
            with refused("an id"):
                rf.fit(formula, rows.assign(id=rows.index))
    many = rf.fit("y ~ C(g) * x", frame.assign(g=frame.index % 5000))
    assert len(many.slopes()) == 5000 and "4,988 more" in str(many)
    with refused("pairs; the limit"):
        many.gaps()
    with refused("at most 200 columns"):
        rf.fit("y ~ bs(x, df=10000000)", frame)


def test_a_formula_of_hundreds_of_terms_fits():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 401))).add_prefix("v")
    assert rf.fit("v0 ~ " + " + ".join(frame.columns[1:]), frame).df_resid == 99
