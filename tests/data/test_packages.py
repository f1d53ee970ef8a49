"""The files of Stata, SPSS and R."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from helpers import close, refused, same_numbers
from saved_files import frame

import regformula as rf

LABELS = {1: "placebo", 2: "low", 3: "high", 77: "refused"}


@pytest.fixture(params=["sav", "dta", "old dta"])
def save(request, tmp_path):
    def saved(table, labels):
        path = tmp_path / "rows"
        if request.param == "sav":
            pyreadstat.write_sav(table, path, variable_value_labels=labels)
        else:
            version = 114 if "old" in request.param else 118
            table.to_stata(path, write_index=False, value_labels=labels, version=version)
        return path

    return saved


def test_labelled_values_are_groups_in_their_own_order(save):
    d = frame().assign(g=[3, 1, 2, 77, 2, np.nan] * 4)
    path = save(d, {"g": LABELS})
    assert list(rf.fit("y ~ g + x", path).slopes().index) == list(LABELS.values())
    expected = rf.fit("y ~ g * x", d.assign(g=pd.Categorical(d.g.map(LABELS)).set_categories(
        ["placebo", "low", "high"]
    )))  # fmt: skip
    for missing in ([77], ["refused"]):
        same_numbers(rf.fit("y ~ g * x", path, missing=missing).slopes(), expected.slopes())


def test_a_measurement_with_one_labelled_value_is_not_groups(save):
    path = save(frame().assign(x=frame().x.replace(4, 99)), {"x": {99: "refused"}})
    with refused("holds numbers, but row 4 of rows has 'refused'"):
        rf.fit("y ~ x", path)
    result = rf.fit("y ~ x", path, missing=[99])
    assert (result.n, result.kind) == (23, "single line")


def test_spss_dates_and_durations_are_days(tmp_path):
    days = frame().x.mask(frame().index == 3) * 0.75
    d = frame().assign(x=days, span=days * 86400, date=(days + 141428) * 86400)
    formats = {"span": "TIME8", "date": "DATETIME20"}
    pyreadstat.write_sav(d, path := tmp_path / "rows.sav", variable_format=formats)
    for name in formats:
        result = rf.fit(f"y ~ {name}", path)
        close(result.coefficients["estimate"], rf.fit("y ~ x", d).coefficients["estimate"])
        assert any(note.startswith(f"{name} is measured in days") for note in result.notes)


def test_r_files(tmp_path):
    d = frame().assign(g=pd.Categorical(["high", "low"] * 12, ["low", "high"]))
    rdata.write_rds(tmp_path / "one.rds", d)
    rdata.write_rda(tmp_path / "one.RData", {"rows": d, "level": 0.95}, compression="xz")
    for name in ("one.rds", "one.RData"):
        same_numbers(rf.fit("y ~ g * x", tmp_path / name).slopes(), rf.fit("y ~ g * x", d).slopes())
    rdata.write_rda(tmp_path / "two.RData", {"first": d, "second": d})
    with refused("the data frames first and second"):
        rf.fit("y ~ x", tmp_path / "two.RData")
    rdata.write_rds(tmp_path / "none.rds", np.arange(3.0))
    with refused("no data frame"):
        rf.fit("y ~ x", tmp_path / "none.rds")


@pytest.mark.parametrize("x", ["date", "time", "hours", "big", "matrix"])
def test_rs_classes_keep_their_meaning(x):
    """classes.R makes the file, in which each of these columns is the same number of days."""
    path = Path(__file__).with_name("classes.rds")
    found, expected = (rf.fit(f"y ~ g + {name}", path) for name in (x, "days"))
    close(found.coefficients["estimate"], expected.coefficients["estimate"])
    assert list(found.slopes().index) == ["placebo", "low"] and found.n == 7


def test_a_library_that_is_not_installed_is_named(tmp_path, monkeypatch):
    rdata.write_rds(tmp_path / "rows.rds", frame()[["x", "y"]])
    monkeypatch.setitem(sys.modules, "rdata", None)
    with refused("needs rdata.*formats extra"):
        rf.fit("y ~ x", tmp_path / "rows.rds")
