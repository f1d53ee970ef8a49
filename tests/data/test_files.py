"""Files as people save them give the clean file's result, or a message that names the cause."""

import io

import pandas as pd
import pytest
from helpers import close, refused, same_numbers

import regformula as rf

FORMULA = "y ~ g * x"


@pytest.fixture
def clean(data):
    return data[["g", "x", "y"]].replace({"g": {"b": "Größe"}})


@pytest.fixture
def fit_text(tmp_path):
    def fit(text, formula=FORMULA, encoding="utf-8", **options):
        path = tmp_path / "rows.csv"
        path.write_bytes(text.encode(encoding))
        return rf.fit(formula, path, **options)

    return fit


def csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


SAVED = {
    "plain": csv,
    "semicolons and decimal commas": lambda d: csv(d, sep=";", decimal=","),
    "quoted decimal commas": lambda d: csv(d, decimal=","),
    "tabs": lambda d: csv(d, sep="\t"),
    "aligned with spaces": lambda d: d.to_string(index=False),
    "R row names, spaces": lambda d: csv(d, sep=" ", index=True, index_label=False),
    "R row names, commas": lambda d: csv(
        d.rename(index=str), index=True, index_label=False, quoting=2
    ),
    "R write.csv": lambda d: csv(d, index=True),
    "titles": lambda d: f"y against x by g\nSaved; today, by hand\n\n{csv(d)}",
    "empty rows": lambda d: csv(d).replace("\n", "\n\n,,\n"),
    "padded": lambda d: csv(d).replace(",", " ,  ").replace("\n", "\u00a0\n"),
    "from B3": lambda d: ",,,\n,,,\n" + "".join(f",{line}\n" for line in csv(d).splitlines()),
    "upper-case header": lambda d: csv(d.rename(columns=str.upper)),
    "carriage returns": lambda d: csv(d, lineterminator="\r"),
    "trailing separators": lambda d: csv(d).replace("\n", ",\n").replace(",\n", "\n", 1),
    "footnote": lambda d: f"{csv(d[['x', 'g', 'y']])}\nSource: the lab book\n",
    "fenced": lambda d: f"```csv\n{csv(d)}```\n",
    "typographic minus": lambda d: csv(d).replace("-", "−"),
}


@pytest.mark.parametrize("copies", [1, 500])  # the larger takes the fast parser
@pytest.mark.parametrize("form", SAVED)
def test_saved_forms(fit_text, clean, form, copies):
    frame = pd.concat([clean.assign(x=(clean.x - 6).round(2))] * copies, ignore_index=True)
    result, expected = fit_text(SAVED[form](frame)), rf.fit(FORMULA, frame)
    same_numbers(result.slopes(), expected.slopes())
    assert not any("Dropped" in note for note in result.notes)


@pytest.mark.parametrize("copies", [1, 500])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(fit_text, clean, encoding, copies):
    frame = pd.concat([clean] * copies)
    same_numbers(fit_text(csv(frame), encoding=encoding).slopes(), rf.fit(FORMULA, frame).slopes())


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_workbooks(tmp_path, clean, suffix):
    path = tmp_path / f"book.{suffix}"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["notes"]}).to_excel(book, sheet_name="Read me")
        clean.to_excel(book, sheet_name="Trial", index=False, startrow=2, startcol=1)
        clean.rename(columns={"y": "y2"})[:30].to_excel(book, sheet_name="Other", index=False)
    same_numbers(rf.fit(FORMULA, path).slopes(), rf.fit(FORMULA, clean).slopes())
    with refused("'Trial' and 'Other'"):
        rf.fit("x ~ g", path)
    assert rf.compare("x ~ 1", "x ~ g", data=path, sheet="Other").n == 30
    with refused("Did you mean 'Trial'"):
        rf.fit(FORMULA, path, sheet="trail")


def test_parquet_and_streams(tmp_path, clean):
    clean.to_parquet(tmp_path / "rows.parquet")
    for source in (
        tmp_path / "rows.parquet",
        io.StringIO(csv(clean)),
        io.BytesIO(clean.to_parquet()),
    ):
        same_numbers(rf.fit(FORMULA, source).slopes(), rf.fit(FORMULA, clean).slopes())


def test_only_blank_and_na_are_missing_in_a_group(fit_text):
    rows = "".join(
        f"{g},{x},{x * x % 7}\n" for g in ("None", "Nan", "null", "NA", "") for x in range(4)
    )
    result = fit_text(f"g,x,y\n{rows}")
    assert list(result.slopes().index) == ["Nan", "None", "null"]
    assert result.notes == ["Dropped 8 rows with missing values in g (8)."]


@pytest.mark.parametrize("cell", ["12.5 kg", "<0.1", "1O.5", "-", "#DIV/0!"])
@pytest.mark.parametrize("column", ["x", "y"])
def test_a_stray_cell_is_named(fit_text, clean, cell, column):
    frame = clean.astype(object)
    frame.loc[7, column] = cell
    with refused(f"'{column}' holds numbers, but row 9 of rows.csv has '{cell}'"):
        fit_text(csv(frame))
    with refused(f"'{column}' holds numbers, but row 7 has '{cell}'"):
        rf.fit(FORMULA, frame)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,200", "950", "2,400.5", "7"], [1200, 950, 2400.5, 7]),
        (["1,200", "950", "2,4", "7"], [1.2, 950, 2.4, 7]),
        (["1.200,5", "950", "1.100", "7"], [1200.5, 950, 1100, 7]),
        (["1 200", "950", "1,000,000", "7"], [1200, 950, 1e6, 7]),
        (["03/04/1970", "13/04/1970", "01/01/1970", "02/01/1970"], [92, 102, 0, 1]),
        (["03/04/1970", "01/13/1970", "01/01/1970", "02/01/1970"], [62, 12, 0, 31]),
        (["1970-01-02 12:00", "1970-01-05", "3 Feb 1970", "1970/01/09"], [1.5, 4, 33, 8]),
        (["1,200", "950", "2,400", "7"], "read two ways: row 2 of rows.csv has '1,200'"),
        (["1.200", "950", "2.400", "7"], "read two ways: row 2 of rows.csv has '1.200'"),
        (["1,25", "9,5", "2.5", "7"], "decimal mark: row 4 of rows.csv has '2.5'"),
        (["03/04/2026", "04/04/2026", "05/04/2026", "06/04/2026"], "read two ways: row 2"),
        (["13/04/2026", "04/13/2026", "05/04/2026", "06/04/2026"], "order of day and month"),
        (["13/04/26", "14/04/26", "15/04/26", "16/04/26"], "two-digit year"),
        (["2026-02-30", "2026-02-01", "2026-02-02", "2026-02-03"], "holds dates, but row 2"),
    ],
)
def test_the_column_settles_a_number_or_date(fit_text, cells, expected):
    text = "y;x\n" + "".join(f"{y};{x}\n" for y, x in zip([1, 3, 2, 7], cells, strict=True))
    if isinstance(expected, list):
        close(fit_text(text, "y ~ x").rss, rf.fit("y ~ x", {"y": [1, 3, 2, 7], "x": expected}).rss)
    else:
        with refused(expected):
            fit_text(text, "y ~ x")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("g,x,y\nA,1,2\na,2,3\n", "'A' and 'a', which differ only in letter case"),
        ("g,x,y\nA,1,2\nB,2,3,5\nB,3,1\n", "4 cells in row 3"),
        ("g x y\nA 1 2\nB 3\nB 3 1\n", "2 cells in row 3"),
        ("g,x,y\nA,1,2\nB,2,3\nTotal,3,5\n", "row 4 of rows.csv are totals"),
        ('g,x,y\nA,1,2\n"B,2,3\nB,3,5\n', "quote opened in row 3"),
        ("g,x,y,y\nA,1,2,3\n", "More than one column is named 'y'"),
        ("g,x,Y, Y\nA,1,2,3\n", "could be any of the columns"),
        ("g,xx,y\nA,1,2\n", "Did you mean 'xx'"),
        ("g,x,y\n", "no complete rows"),
        ("\n\n", "no data in rows.csv"),
        ("", "no data in rows.csv"),
    ],
)
def test_refusals(fit_text, text, message):
    with refused(message):
        fit_text(text)


def test_measurements_with_units_are_not_groups(fit_text, clean):
    for style in ("{} kg", "${}", "{}%"):
        with refused("holds numbers, but row 2"):
            fit_text(csv(clean.assign(x=clean.x.map(style.format))))


def test_merged_cells_hold_their_label_in_every_row(tmp_path, clean):
    clean.sort_values("g").set_index(["g", "x"]).to_excel(tmp_path / "merged.xlsx")
    same_numbers(
        rf.fit(FORMULA, tmp_path / "merged.xlsx").slopes(), rf.fit(FORMULA, clean).slopes()
    )


def test_unreadable_files(tmp_path):
    for name, contents in {
        "a.xlsx": b"PK\x03\x04junk",
        "a.parquet": b"PAR1junk",
        "a.png": b"\x89PNG\0\0\x81",
    }.items():
        (tmp_path / name).write_bytes(contents)
        with refused(f"Cannot read {name}"):
            rf.fit(FORMULA, tmp_path / name)
    for path in (tmp_path, tmp_path / "absent.csv"):
        with refused("Cannot read"):
            rf.fit(FORMULA, path)


def test_markdown_table(fit_text, clean):
    same_numbers(fit_text(clean.to_markdown(index=False)).tests, rf.fit(FORMULA, clean).tests)


@pytest.mark.parametrize(
    "style", ['="{:.1f}"', "'{:.1f}", "{:.0f}kg", "EUR {:.2f}", "{:.1f}*", "{:.1f} ± 0.2"]
)
def test_decorated_numbers_never_become_groups(fit_text, clean, style):
    frame = clean.assign(x=(10 * clean.x).map(style.format))
    for run in (lambda: fit_text(csv(frame)), lambda: rf.fit(FORMULA, frame)):
        with refused("'x' holds numbers"):
            run()


def test_a_refusal_mentions_the_dropped_rows_behind_it(fit_text, clean):
    with refused(r"Dropped \d+ rows with missing values in g .* only one distinct value"):
        fit_text(csv(clean.assign(g=clean.g.mask(clean.g.duplicated()))))


def test_a_web_address_is_not_fetched():
    with refused("web address"):
        rf.fit(FORMULA, "https://example.invalid/rows.csv")


def test_a_spreadsheet_error_is_not_a_missing_value(tmp_path, clean):
    clean.assign(x=clean.x.astype(object).mask(clean.index == 3, "#DIV/0!")).to_excel(
        tmp_path / "book.xlsx", index=False
    )
    with refused("row 5 of book.xlsx has '#DIV/0!'"):
        rf.fit(FORMULA, tmp_path / "book.xlsx")
