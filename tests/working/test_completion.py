"""Filling the blanks of a printout."""

import pytest
from helpers import close, refused, simulated
from hypothesis import given
from hypothesis import strategies as st

import regformula as rf

TABLE = ["SSR", "RSS", "SST", "MSR", "s2", "s", "F", "p", "R2", "R2_adj"]


def printout(seed):
    result = rf.fit("y ~ x + z + w", simulated(seed))
    found, smaller = result.quantities, rf.fit("y ~ x", simulated(seed))
    values = found[["n", "df", *TABLE]].to_dict() | {"k": 3, "RSS_reduced": smaller.rss}
    row = found[["beta2", "se2", "t2", "p2", "beta2_low", "beta2_high"]]
    values |= dict(zip(["estimate", "se", "t", "p_t", "ci_low", "ci_high"], row, strict=True))
    test = result.hypothesis("beta2, beta3").iloc[0]
    partial = {"F_partial": test["statistic"], "p_partial": test["p_value"]}
    return values | partial | {"df_reduced": smaller.df_resid}


@pytest.mark.parametrize(
    "names",
    [
        "n k SST RSS estimate se RSS_reduced df_reduced",
        "df k F s estimate p_t F_partial df_reduced",
        "SSR MSR RSS s2 ci_low ci_high p_partial df_reduced",
        "n R2 R2_adj SST t se RSS_reduced df_reduced",
        "n R2 F MSR ci_high se RSS_reduced df_reduced",
        "k R2 R2_adj s2 estimate ci_low RSS_reduced df_reduced",
        "n k R2 RSS_reduced F_partial df_reduced estimate t",
    ],
)
def test_every_blank_is_filled(names):
    whole = printout(0)
    found = rf.complete(**{name: whole[name] for name in names.split()})
    close(found["value"][list(whole)], list(whole.values()), 1e-7)
    assert set(found.index[found["working"] == "given"]) == set(names.split())


@given(st.integers(0, 10**6), st.integers(3, 6), st.randoms())
def test_rounding_is_never_a_conflict(seed, digits, random):
    whole = printout(seed)
    names = random.sample(list(whole), random.randint(1, len(whole)))
    found = rf.complete(**{name: f"{whole[name]:.{digits}g}" for name in names})
    counts = found.index.intersection(["n", "k", "df", "df_reduced"])
    assert all(found["value"][name] == whole[name] for name in counts)


@pytest.mark.parametrize(
    ("known", "message"),
    [
        (
            {"SSR": 120, "RSS": 85, "SST": 200, "n": 9},
            "^SSR = 120, RSS = 85 and SST = 200 conflict",
        ),
        ({"n": 23, "k": 2, "R2": "0.600", "F": 17.2}, "^n = 23, k = 2, F = 17.2 and R2 = 0.6 conf"),
        ({"SSR": 220, "SST": 200}, "conflict.*would be"),
        ({"RSS": "80.0", "s2": "4.100"}, "df would be 19.51"),
        ({"df": 9, "df_reduced": 8}, "reduced model must have more df"),
        ({"estimate": 2, "se": 1, "t": 3}, "conflict"),
        ({"R2": 1.2}, "R2 cannot be 1.2"),
        ({"n": 4.5}, "whole number"),
        ({"RSS": 1, "SSE": 1}, "twice"),
        ({"slope": 1}, "no working value 'slope'"),
        ({}, "Give some values"),
    ],
)
def test_refusals(known, message):
    with refused(message):
        rf.complete(**known)


def test_what_does_not_follow_is_left_out():
    assert list(rf.complete(se=2, p_t=0.03, df=9, F=None).index) == ["df", "se", "p_t", "t_crit"]
