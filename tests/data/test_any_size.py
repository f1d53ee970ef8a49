"""Random tables, saved in every form and cut into blocks anywhere, read as they do in memory."""

import bz2
import gzip
import io
import lzma
import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from helpers import close, refused, same_numbers
from hypothesis import given, settings
from hypothesis import strategies as st
from saved_files import cells, csv, fit_text, ods, xlsx

import regformula as rf
from regformula.data import arrow, grid, header, text
from regformula.data.batch import Request
from regformula.data.files import open_table

FORMULA = "y ~ g * x"


def written(write):
    def save(table):
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, "rows"), table)
            return path.read_bytes()

    return save


TEXT = {
    "commas": lambda d: csv(d).encode(),
    "no last line end": lambda d: csv(d).rstrip("\n").encode(),
    "quoted": lambda d: csv(d, quoting=1).encode("utf-8-sig"),
    "padded quotes": lambda d: csv(d, quoting=1).replace('","', '" , "').encode(),
    "short rows": lambda d: re.sub("(?m),+$", "", csv(d)).encode(),
    "semicolons": lambda d: csv(d, sep=";", decimal=",", lineterminator="\r\n").encode("cp1252"),
    "tabs": lambda d: csv(d, sep="\t").encode("utf-16"),
    "bars": lambda d: csv(d, sep="|").replace("\n", "\r").encode(),
    "spaces": lambda d: csv(d, sep=" ", na_rep="NA").replace(" ", "   ").encode(),
    "gzip": lambda d: gzip.compress(csv(d).encode()),
    "bzip2": lambda d: bz2.compress(csv(d).encode()),
    "xz": lambda d: lzma.compress(csv(d).encode(), preset=0),
}
GRIDS = TEXT | {"xlsx": lambda d: xlsx(cells(d)).read(), "ods": lambda d: ods(cells(d)).read()}
FORMS = GRIDS | {
    "parquet": lambda d: d.to_parquet(row_group_size=50),
    "feather": written(lambda path, d: d.to_feather(path)),
    "stata": written(lambda path, d: d.fillna({"note": ""}).to_stata(path, version=118)),
    "spss": written(lambda path, d: pyreadstat.write_sav(d, path)),
    "rds": written(
        lambda path, d: rdata.write_rds(path, d.astype({"g": "category"}).drop(columns="note"))
    ),
}


@st.composite
def tables(draw):
    edges = [12, header.HEAD_ROWS - 1, grid.FOOT_ROWS, 2 * grid.FOOT_ROWS]
    n = draw(st.sampled_from(edges)) + draw(st.integers(-2, 2))
    random = np.random.default_rng(draw(st.integers(0, 999)))
    d = pd.DataFrame(
        {
            "g": np.resize(["Größe", "b"], n),
            "x": random.normal(5, 3, n).round(2),
            "y": random.normal(20, 5, n).round(1),
            "note": random.choice(["ok", None, 'a "5", b', "two\nlines", "#1"], n),
        }
    )
    d.loc[random.integers(n), "y"] = np.nan
    return d


@st.composite
def block_sizes(draw):
    size = draw(st.integers(300, 3000) | st.just(text.BLOCK_BYTES))
    held = 10**9 * draw(st.booleans())
    return [
        (text, "BLOCK_BYTES", size), (text, "_SAMPLE_BYTES", size // 2 * 2),
        (text, "IN_MEMORY_BYTES", held), (arrow, "IN_MEMORY_ROWS", held),
        (arrow, "BATCH_ROWS", size // 10),
    ]  # fmt: skip


def fit_in_blocks(contents, sizes):
    with pytest.MonkeyPatch.context() as patch:
        for setting in sizes:
            patch.setattr(*setting)
        result = rf.fit(FORMULA, io.BytesIO(contents))
        return result.coefficients, result.notes


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=6)
@given(tables(), block_sizes())
def test_a_sound_table(form, table, sizes):
    coefficients, notes = fit_in_blocks(FORMS[form](table), sizes)
    expected = rf.fit(FORMULA, table)
    same_numbers(coefficients, expected.coefficients)
    assert [note for note in notes if "in batches" not in note] == expected.notes


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=10)
@given(tables(), block_sizes(), st.floats(0, 1), st.data())
def test_a_table_with_a_fault(form, table, sizes, place, data):
    faults = ["code", "error", *["stray", "total"] * (form in GRIDS)]
    fault = data.draw(st.sampled_from(faults + ["quote", "long"] * (form in ("commas", "gzip"))))
    row = int(place * (len(table) - 1))
    table.loc[row, "y"] = 21.5
    if fault == "total":
        table.loc[row := len(table)] = [
            "Summe",
            table.x.sum().round(2),
            table.y.sum().round(1),
            None,
        ]
    elif fault in ("quote", "long"):
        table["note"] = np.where(table.index == row, "FAULT", "ok")
    else:
        column, cell = {"code": ("x", -999), "error": ("g", "#REF!"), "stray": ("x", "1O")}[fault]
        table[column] = table[column].mask(table.index == row, cell)
    contents = FORMS[form](table)
    if fault in ("quote", "long"):
        contents = csv(table).replace("FAULT", '"5 inch' if fault == "quote" else "a,b").encode()
        contents = gzip.compress(contents) if form == "gzip" else contents
    cause = {
        "code": "far below", "error": "spreadsheet's error", "stray": "holds numbers",
        "total": "are totals", "quote": "quote opened", "long": "5 cells",
    }[fault]  # fmt: skip
    with refused(rf"(?=.*{cause})(?=.*row {row + 1 + (form in GRIDS)} of the input)"):
        fit_in_blocks(contents, sizes)


@pytest.mark.parametrize("size", range(1, 60))
def test_a_block_may_end_at_any_character(monkeypatch, size):
    monkeypatch.setattr(text, "BLOCK_BYTES", size)
    rows = 'x,y,note\r\n1,2, "a,\r\n\r\n""b"""\r\n\r\n3,"4"\r\n5,6,é,\r\n"7",8,"\r\n"'
    assert list(open_table(io.BytesIO(rows.encode()), "xy").written()) == [
        (2, ["1", "2", 'a,\n\n"b"']),
        (4, ["3", "4"]),
        (5, ["5", "6", "é", ""]),
        (6, ["7", "8", "\n"]),
    ]


@pytest.fixture
def in_batches(monkeypatch):
    monkeypatch.setattr(text, "IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(text, "BLOCK_BYTES", 2000)


def column_of(early, late):
    x = [*np.resize(early, 900), *np.resize(late, 900)]
    return "y|x\n" + "".join(f"{i * 7 % 13}|{cell}\n" for i, cell in enumerate(x))


@pytest.mark.parametrize(
    ("early", "late"),
    [
        (["1,200", "950"], ["2,5", "7"]),
        (["1,200", "950"], ["1,000,000", "7"]),
        (["03/04/2026", "04/04/2026"], ["13/04/2026"]),
        (["n/a"], ["1", "2", "4"]),
        (["None"], ["low", "high"]),
        (["1 000"], ["2 000", "3"]),
        (["TRUE", "FALSE"], ["unsure"]),
    ],
)
def test_late_rows_settle_how_early_ones_are_read(request, early, late):
    expected = fit_text("y ~ x", column_of(early, late))
    request.getfixturevalue("in_batches")
    found = fit_text("y ~ x", column_of(early, late))
    assert (found.n, found.kind) == (expected.n, expected.kind)
    close(found.rss, expected.rss)


@pytest.mark.usefixtures("in_batches")
def test_numbers_after_a_batch_of_text_do_not_become_groups():
    with refused("holds numbers, but row 2 of the input has '<LOD'"):
        fit_text("y ~ x", column_of(["<LOD"], np.arange(200) / 8))


@pytest.mark.usefixtures("in_batches")
def test_a_footnote_is_counted_in_batches():
    result = fit_text("y ~ x", column_of([1, 2], [3, 5]) + "Source: the lab book\n")
    assert result.notes[0] == "Skipped 1 row of text below the table."


def test_every_published_file_loads_by_its_path(reference):
    paths = sorted(reference.rglob("*.csv"))
    assert paths
    for path in paths:
        expected = pd.read_csv(path)
        names = list(expected.select_dtypes("number"))
        for wanted in (names, *([name] for name in names)):
            table = open_table(path, wanted or list(expected))
            columns, rows = next(table.pieces(Request(dict.fromkeys(wanted, "any"))))
            assert len(rows) == len(expected), path.name
            for name in wanted:
                close(columns[name].values, expected[name], 1e-14, 0)
