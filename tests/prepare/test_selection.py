"""subset=, and weights as an expression or an array."""

import io
import json
import pickle
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pytest
from helpers import close, refused, same_numbers

import regformula as rf

R = json.loads((Path(__file__).parents[1] / "analyses/general_models.json").read_text())
ROUTES = [lambda d: d, lambda d: dd.from_pandas(d, 4), lambda d: io.StringIO(d.to_csv(index=False))]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("subset", {"subset": "x > 6 & g != 'c' | flag == 1"}),
        ("weights_expression", {"weights": "1 / x^2"}),
    ],
)
def test_against_r(data, route, name, options):
    result = pickle.loads(pickle.dumps(rf.fit("y ~ x + z", route(data), **options)))
    close(result.coefficients["estimate"], R[name]["value"])


def test_rows_outside_the_subset_are_counted_and_not_judged(data):
    frame = data.assign(y=data.y.mask(data.g == "a", np.inf).mask(data.index == 1), w=data.x - 2)
    frame.loc[frame.g == "a", "w"] = -1
    result = rf.fit("y ~ g * poly(x, 1)", frame, subset="g %in% c('b', 'c', 'd')", weights="w")
    expected = rf.fit("y ~ g * poly(x, 1)", frame[frame.g != "a"], weights="w")
    same_numbers(result.coefficients, expected.coefficients)
    assert result.notes[:2] == ["Left out 9 rows that subset= does not select.", expected.notes[0]]
    assert result.residuals.index.equals(expected.residuals.index)


def test_a_condition_can_be_true_beside_a_missing_value(data):
    frame = data.assign(z=data.z.mask(data.index < 20))
    for condition, rows in [
        ("z > 1 | x > 6", (frame.z > 1) | (frame.x > 6)),
        ("!(z > 1)", frame.z <= 1),
        ("x > median(x)", frame.x > frame.x.median()),
        ("dose > 1", frame.dose > 1),
    ]:
        assert rf.fit("y ~ C(dose)", frame, subset=condition).n == rows.sum()


def test_a_subset_does_not_hide_centring(data):
    frame = data.assign(v=data.x - data.groupby("g").x.transform("mean"))
    with refused("looks centred"):
        rf.fit("y ~ g + v", frame, subset="z < 2").gaps()


def test_weights_as_an_array_or_an_expression(data):
    expected = rf.fit("y ~ g * x", data.assign(w=1 / data.x), weights="w")
    new = {"g": ["a"], "x": [5]}
    band = expected.predict(new | {"w": [0.2]}, "prediction")
    for weights in (1 / data.x, list(1 / data.x), "1 / x"):
        result = rf.fit("y ~ g * x", data, weights=weights)
        same_numbers(result.tests, expected.tests)
        given = new if isinstance(weights, str) else new | {"weights": [0.2]}
        same_numbers(result.predict(given, "prediction"), band)
        assert len(rf.compare(result, rf.fit("y ~ x", data, weights=weights)).tests) == 1
        close(result.to_statsmodels().ssr, expected.rss)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subset": "x + 1"}, "must be a condition"),
        ({"subset": [True, False]}, "has 2 values"),
        ({"subset": [1, 0]}, "true or false"),
        ({"subset": "is.na(x) == 1"}, "joins others"),
        ({"subset": "q > 1"}, "no column 'q'"),
        ({"subset": "x > 99"}, "no complete rows.*subset="),
        ({"weights": "ww"}, "no column 'ww'"),
        ({"weights": "1 / flag"}, "infinite in row 0"),
        ({"weights": "x - 6"}, "cannot be negative"),
        ({"weights": "poly(x, 2)"}, "one value for each row"),
        ({"subset": "poly(x, 2) > 0"}, "one value for each row"),
        ({"weights": ["a"] * 51}, "a number for each row"),
    ],
)
def test_refusals(data, options, message):
    with refused(message):
        rf.fit("y ~ x", data, **options)


def test_what_needs_all_the_rows_is_refused_in_batches(data):
    lazy = dd.from_pandas(data, 3)
    with refused("all the rows at once"):
        rf.fit("y ~ x", lazy, subset="x > mean(x)")
    with refused("must be a column"):
        rf.fit("y ~ x", lazy, weights=data.w.to_numpy())
    with refused("another index"):
        rf.fit("y ~ x", data, weights=data.w[::-1])


def test_a_subset_may_ask_for_gaps_or_be_given_row_by_row(data):
    data = data.assign(w=data.z.mask(data.index % 3 == 0), g=data.g.mask(data.index % 5 == 0))
    wanted = data.w.notna() | data.g.isna()
    expected = rf.fit("y ~ x", data[wanted]).coefficients
    for subset in ("!is.na(w) | is.na(g)", wanted, wanted.tolist(), wanted.astype("boolean")):
        same_numbers(rf.fit("y ~ x", data, subset=subset).coefficients, expected)
