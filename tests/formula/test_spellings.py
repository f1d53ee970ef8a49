"""A spelling has R's meaning or is refused. spellings.R records R's values."""

import json
import pickle
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from helpers import close, refused

import regformula as rf

IN_R = json.loads((Path(__file__).parent / "spellings.json").read_text())


@pytest.fixture
def rows():
    return pd.DataFrame(IN_R["data"]).astype({"f": pd.CategoricalDtype(["low", "high"])})


def design(terms, rows):
    columns = rf.fit(f"y ~ {terms}", rows).to_statsmodels().model.data.orig_exog
    return columns.drop(columns="Intercept", errors="ignore")


@pytest.mark.parametrize("spelling", IN_R["spellings"])
def test_a_spelling_gives_rs_columns(rows, spelling):
    in_r, columns = IN_R["spellings"][spelling], design(spelling, rows)
    close(columns.to_numpy().ravel("F"), in_r["design"])
    if "levels" in in_r:
        assert [name.split("[T.")[1][:-1] for name in columns] == in_r["levels"]
    result = pickle.loads(pickle.dumps(rf.fit(f"y ~ {spelling}", rows)))
    close(result.predict(rows[-1:])["estimate"], result.predict(rows)["estimate"][-1:])
    if "beyond" in in_r:
        close(result.predict(IN_R["beyond"])["estimate"], in_r["beyond"], 1e-7)


@pytest.mark.parametrize(
    ("spelling", "meaning"),
    [
        ("I(2 * x % 3)", "I((2 * x) %% 3)"),
        ("I(2 * x // 3)", "I((2 * x) %/% 3)"),
        ("I(~b & (x > 2))", "I(!b & x > 2)"),
        ("scale(x)", "I((x - mean(x)) / np.std(x))"),
        ("scale(x, TRUE, TRUE)", "scale(x)"),
        ("scale(x, ddof=1)", "I((x - mean(x)) / sd(x))"),
        ("standardize(x, False)", "I(x / std(x))"),
        ("I(x / np.var(x))", "I(x / std(x)^2)"),
        ("np.round(x, decimals=1)", "I(round(10 * x) / 10)"),
        ("np.clip(x, a_max=5, a_min=1)", "pmin(pmax(x, 1), 5)"),
        ("np.where(b, x, z)", "ifelse(b, x, z)"),
        ("bs(x, 4, lower_bound=-3)", "bs(x, 4, Boundary.knots=c(-3, 12))"),
        ("0 + bs(x, 4, include_intercept=True)", "0 + bs(x, 4, intercept=TRUE)"),
        ("cr(x, 4, constraints='center')", "cr(x, constraints='center', df=4)"),
        ("C(g, levels=('c', 'a', 'b'))", "relevel(g, 'c')"),
        ("C(g, Treatment(reference='c'))", "relevel(g, 'c')"),
        ("relevel(factor(k), ref=8)", "C(k, levels=[8, 4, 6])"),
        ("relevel(factor(k / 2 - 1), ref=2)", "C(k, levels=[6, 4, 8])"),
        ("g %in% c('a', 'b')", "I(g != 'c')"),
        ("log(d$z)", "log(z)"),
    ],
)
def test_spellings_that_mean_the_same(rows, spelling, meaning):
    close(design(spelling, rows), design(meaning, rows))


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("relevel(factor(k / 2), ref=2)", 'ref="2" for the level of that name, or ref="3"'),
        ("relevel(g, 4)", "no level 4"),
        ("relevel(g, c('a', 'b'))", "one level"),
        ("relevel(C(g, Sum), 'b')", "coding outside"),
        ("C(g, Sum, 1)", "list of distinct"),
        ("C(g, base=2)", "cannot take base="),
        ("C(g, contr.treatment(3, base=2))", "A coding must be"),
        ("factor(g, exclude='a')", "cannot take exclude="),
        ("factor(g, labels=c('p', 'q'))", "2 names for the levels a, b and c"),
        ("cut(x, c(0, 5, 20))", "row 0, whose value is outside the breaks"),
        ("cut(x, c(-5, 5, 10))", "row 13, whose value is outside the breaks"),
        ("cut(x, c(-5, 5, 5, 20))", "all different"),
        ("cut(x, 1)", "intervals"),
        ("cut(g, 2)", "g holds labels"),
        ("cut(x, z)", "z is a column"),
        ("as.numeric(g)", r"as.numeric\(factor"),
        ("interaction(ifelse(b, 'a.b', 'a'), ifelse(b, 'c', 'b.c'))", "same name"),
        ("pmin(x, z, na.rm=TRUE)", "cannot take na.rm="),
        ("log(z, 2, base=3)", "too many"),
        ("log(base=2)", "needs x"),
        ("round(x, digits=1, digits=2)", "cannot take digits="),
        ("I(x - np.max(x, 0))", "too many"),
        ("max(x, 0)", "one value for each row"),
        ("I(x - sd(x, z))", "z is a column"),
        ("standardize(x, 5, 2)", "TRUE or FALSE"),
        ("scale(x, 5, ddof=1)", "go only with"),
        ("scale(x, c(1, 2))", "where numbers are needed"),
        ("scale(poly(x, 2, raw=TRUE))", "one column at a time"),
        ("center(x, 5)", "too many"),
        ("poly(x, 2, 3)", r"Write poly\(x, 2\)"),
        ("poly(x, 2, raw='no')", "TRUE or FALSE"),
        ("poly(x, 2.5)", "whole number"),
        ("I(z * poly(x, 2))", "one column with several"),
        ("ns(x, df=4, knots=3)", "give df=2, not 4"),
        ("bs(x, df=2)", "at least 3"),
        ("ns(x, knots=20)", "between the boundaries"),
        ("ns(x, degree=2)", "cannot take degree="),
        ("I(x > 0 && z > 1)", "write &"),
        ("I(0 < x < 5)", "Join comparisons"),
        ("I(g == c('a', 'b'))", "use %in%"),
        ("I(g %in% f)", "f is a column"),
        ("I(g == F)", "label in quotes"),
        ("I(x == 'a')", "numbers with the text 'a'"),
        ("I(g < 'b')", "g holds labels"),
        ("I(log(x) > 0)", "undefined in row 0"),
        ("ifelse(log(x), 1, 0)", "undefined in row 0"),
        ("I(x / T)", "no column 'T'"),
        ("I(x %*% z)", "missing here"),
        ("cut(x, 1:1e9)", "limit"),
        ("scale(" * 30 + "x" + ")" * 30, "limit"),
    ],
)
def test_what_has_no_one_meaning_is_refused(rows, terms, message):
    with refused(message):
        rf.fit(f"y ~ {terms}", rows)


def test_a_column_comes_before_a_constant(rows):
    named = rows.rename(columns={"x": "pi", "k": "T"})
    close(design("I(pi * z) + I(T == z + 1)", named), design("I(x * z) + I(k == z + 1)", rows))
    close(design("poly(T, 2, raw=T)", named), design("k + I(k^2)", rows))
    close(design("I(T * pi)", named.drop(columns="pi")), rows[["k"]] * np.pi)
    weighted = rf.fit("y ~ I(x * pi)", rows.rename(columns={"z": "pi"}), weights="pi")
    close(weighted.rss, rf.fit("y ~ I(x * z)", rows, weights="z").rss)


@pytest.mark.parametrize("left", ["100/z", "(x + z)/2", "z + 10", "z^2", "-z", "x-z"])
def test_the_left_side_is_arithmetic(rows, left):
    close(rf.fit(f"{left} ~ k", rows).rss, rf.fit(f"I({left}) ~ k", rows).rss)


@pytest.mark.parametrize(
    "terms",
    [
        "cut(x, 3)",
        "interaction(g, f)",
        "factor(k, labels=c('s', 'm', 'l'))",
        "as.numeric(factor(k))",
        "scale(x, center=FALSE)",
    ],
)
def test_batches_learn_what_all_the_rows_would(rows, terms):
    ordered = rows.sort_values(["g", "k"], ascending=False)
    parts = dd.from_pandas(ordered.reset_index(drop=True), npartitions=3)
    whole, batched = (rf.fit(f"y ~ {terms}", d).coefficients for d in (rows, parts))
    assert list(batched.index) == list(whole.index)
    close(batched["estimate"], whole["estimate"])


@pytest.mark.parametrize("terms", ["ns(x, 3)", "I(x > median(x))"])
def test_batches_refuse_what_needs_all_the_values(rows, terms):
    with refused("all its values at once"):
        rf.fit(f"y ~ {terms}", dd.from_pandas(rows, npartitions=2))
