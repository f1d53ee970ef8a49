"""Below the header, a row is empty, or fitted, or counted in a note, or refused by its number."""

import pytest
from helpers import close, refused
from saved_files import cells, csv, fit_text, frame, xlsx

import regformula as rf
from regformula.data import text

SIZES = [24, 1000]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 2000)


def with_notes(n, notes):
    rows = (f"{r.g},{r.x},{r.y},{notes.get(r.Index, 'ok')}\n" for r in frame(n).itertuples())
    return "".join(["g,x,y,note\n", *rows])


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("later", ["ok", '6" pipe', '6"', '"', '"ok"'])
@pytest.mark.parametrize("distance", [1, 10, 500])
def test_a_stray_quote_in_an_unused_column_is_refused(n, later, distance):
    with refused("quote opened in row 11 "):
        fit_text("y ~ g * x", with_notes(n, {9: '"5 inch', 9 + distance: later}))


def test_a_stray_quote_in_a_short_row():
    notes = dict.fromkeys(range(24), "ok,a,b") | {9: '"5 inch', 10: '6" pipe'}
    with refused("quote opened in row 11 "):
        fit_text("y ~ x", with_notes(24, notes).replace("note", "note,a,b"))


def test_an_open_quote_in_a_title():
    with refused("quote opened in row 1 "):
        fit_text("y ~ x", f'"Pipes\n{csv(frame())}')


def test_an_open_quote_is_not_followed_to_the_end_of_the_file(monkeypatch):
    monkeypatch.setattr(text, "_LONGEST_ROW", 3000)
    with refused("quote opened in row 11 "):
        fit_text("y ~ g * x", with_notes(1000, {9: '"5 inch'}))


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize(
    "note", ['5" pipe', '"two\nlines, or\n3"', ' "a, b"', '"say ""no"", twice"', '"\n"', "#"]
)
def test_quotes_that_lose_nothing(n, note):
    rows = with_notes(n, dict.fromkeys(range(n), note))
    assert fit_text("y ~ g * x", rows).n == n
    with refused(f"row {n + 2} of the input has '1O'"):
        fit_text("y ~ g * x", f"{rows}A,1O,2\n")


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize(
    ("foot", "note"),
    [
        (",,\nSource: lab book,,\n", "Skipped 1 row of text below the table."),
        ("Note: weighed, then dried, twice, by hand\n* a guess\n", "Skipped 2 rows of text below"),
        ("-----\n", "Skipped 1 row of ruling."),
        ("# rinsed, then dried\n,1,A\n", "Skipped 1 row of comment."),
    ],
)
def test_what_is_skipped_is_counted(n, foot, note):
    result = fit_text("y ~ g + x", csv(frame(n)[["y", "x", "g"]]) + foot)
    assert result.n == n and result.notes[0].startswith(note)


@pytest.mark.parametrize("n", SIZES)
def test_a_row_that_is_empty_only_in_the_formulas_columns_is_counted(n):
    result = fit_text("y ~ x", with_notes(n, {5: "ok\nA,,,lost"}))
    assert result.notes == ["Dropped 1 row with missing values in x (1) and y (1)."]


@pytest.mark.parametrize("n", SIZES)
def test_an_id_that_starts_with_a_hash_is_not_a_comment(n):
    lines = [f"#{r.Index},{r.x},{r.y}" + ",ok" * (r.Index % 2) for r in frame(n).itertuples()]
    assert fit_text("y ~ x", "\n".join(["id,x,y,note", *lines])).n == n


def test_a_second_header_does_not_hide_the_rows_above_it():
    with refused("row 26 of the input has 'y'"):
        fit_text("y ~ x", csv(frame().assign(**{"": ""})) + csv(frame().assign(note="ok")))


@pytest.mark.parametrize("separator", ["  ", ",", "\t", ";"])
def test_a_file_with_no_header(separator):
    rows = "".join(f"  {r.y:7.2f}{separator}{r.x:4d}\n" for r in frame().itertuples())
    with refused("no header.*columns="):
        fit_text("y ~ x", rows)
    close(fit_text("y ~ x", rows, columns=["y", "x"]).rss, rf.fit("y ~ x", frame()).rss)
    with refused("columns= has 3 names"):
        fit_text("y ~ x", rows, columns=["y", "x", "z"])


def test_decimal_commas_with_no_header():
    rows = csv(frame()[["y", "x"]], sep=";", decimal=",", header=False)
    close(fit_text("y ~ x", rows, columns=["y", "x"]).rss, rf.fit("y ~ x", frame()).rss)


def test_a_sheet_with_no_header():
    rows = [[], *([None, *row] for row in cells(frame())[1:])]
    with refused("no header"):
        rf.fit("y ~ x", xlsx(rows))
    assert rf.fit("y ~ g * x", xlsx(rows), columns=["g", "x", "y"]).n == 24


def test_columns_is_only_for_a_file_with_no_header():
    with refused("row 1 of the input has 'y'"):
        fit_text("y ~ x", csv(frame()), columns=["g", "x", "y"])
    with refused("names its columns"):
        rf.fit("y ~ x", frame(), columns=["g", "x", "y"])
    with refused("must be a list of names"):
        fit_text("y ~ x", csv(frame()), columns="gxy")


def test_unquoted_row_names_with_commas():
    rows = "g,x,y\n" + csv(frame().set_axis(range(1, 25)), index=True, header=False)
    close(fit_text("y ~ g + x", rows + "Source: R\n").rss, rf.fit("y ~ g + x", frame()).rss)


@pytest.mark.parametrize("first", ["", "s"])
def test_unquoted_decimal_commas_are_not_taken_for_row_names(first):
    with refused("2 cells in row 2"):
        fit_text("y ~ 1", "y\n1,5\n2,7\n3,9\n")
    with refused("4 cells in row 2"):
        fit_text("y ~ x", "id,x,y\n" + "".join(f"{first}{i},{i % 5},{i},5\n" for i in range(1, 9)))


@pytest.mark.parametrize(
    ("header", "merged"),
    [
        ([["x", "y"], []], ["A1:A2", "B1:B2"]),
        ([["x", "y", "place"], [None, None, "room"]], ["A1:A2", "B1:B2"]),
        ([["x", "measured"], [None, "y"]], ["A1:A2"]),
    ],
)
def test_a_header_merged_over_two_rows(header, merged):
    assert rf.fit("y ~ x", xlsx([*header, *cells(frame()[["x", "y"]])[1:]], merged)).n == 24


def test_a_row_merged_with_the_next_is_one_row():
    assert rf.fit("y ~ x", xlsx([*cells(frame()), []], ["A25:A26", "B25:B26", "C25:C26"])).n == 24
