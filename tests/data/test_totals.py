"""A closing block of sums or means is refused, and ordinary rows are not."""

import io

import numpy as np
import pandas as pd
import pytest
from helpers import refused
from saved_files import cells, csv, fit_text, frame, xlsx

import regformula as rf
from regformula.data.batch import Request
from regformula.data.columns import Column, RowNames
from regformula.data.files import open_table
from regformula.data.totals import Totals


@pytest.mark.parametrize("n", [8, 24, 1000])
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ g", "y ~ g * x"])
@pytest.mark.parametrize(
    ("foot", "below"),
    [
        ("Total,{x},{y}\nSource: lab\n" + "A note\n" * 30, 0),
        ("Total (n=24),{x},{y}\n", 0),
        ("\nSumme,{x},{y}\n", 1),
        ("合計,,{y}\n", 0),
        (",{x},{y}\n", 0),
        ("B,{x},{y}\n", 0),
        ("Gesamt,0.37,{y}\n", 0),
        ("Moyenne,{xbar:.2f},{ybar:.2f}\nÉcart,7.07,7.29\nMin,1,0\nMax,24,24.75\n", 0),
        ("Anzahl,{n},{n}\nMin,1,0\nMittel,{xbar:.1f},{ybar:.1f}\n", 2),
        (",{xbar},{ybar:.6f}\n", 0),
        ("Total,999999,888888\n", 0),
    ],
)
def test_a_closing_block_is_refused(n, formula, foot, below):
    d = frame(n)
    foot = foot.format(n=n, x=d.x.sum(), y=d.y.sum(), xbar=d.x.mean(), ybar=d.y.mean())
    with refused(f"row {n + 2 + below} of the input are totals or means"):
        fit_text(formula, csv(d) + foot)


def test_totals_in_a_workbook_with_no_labels():
    d = frame()[["x", "y"]] / 3
    for row in (d.sum(), d.mean()):
        with refused("row 26 of the input are totals"):
            rf.fit("y ~ x", xlsx([*cells(d), row.tolist()]))


def test_totals_of_cells_that_were_rounded_afterwards():
    d = frame().assign(x=np.sqrt(np.arange(24) + 2), y=np.log(np.arange(24) + 2))
    d.loc[24] = ["Suma", d.x.sum(), d.y.sum()]
    with refused("are totals"):
        fit_text("y ~ x", csv(d, sep=";", decimal=",", float_format="%.1f"))


def test_a_grand_total_below_subtotals():
    parts = [
        f"{csv(p, header=False)}{g} alle,{p.x.sum()},{p.y.sum()}\n" for g, p in frame().groupby("g")
    ]
    with refused("are totals"):
        fit_text("y ~ x", "".join(["g,x,y\n", *parts, f"Gesamt,300,{frame().y.sum()}\n"]))


@pytest.mark.parametrize(
    "rows",
    [
        [*(f"s{i},{i % 5 + 1},{i * 2 % 5 + 1}" for i in range(20)), "s20,3,3"],
        [
            *(f"{'abcdefghijklmnopqrst'[i]}x,{i % 5 + 1},{i * 2 % 5 + 1}" for i in range(20)),
            "zz,3,3",
        ],
        ["a,1.25,2.17", "b,2.31,3.08", "c,3.56,5.25"],
        ["Shell,31,17", "Esso,24,12", "Avia,12,19", "Total,27,14"],
        [
            f"{g},{x * k},{(x + 3) * k}"
            for x in (1, 4, 2)
            for g, k in (("N", 1), ("S", 2), ("Total", 3))
        ],
        [f"{'Shell' if i < 8 else 'Total'},{i % 3 + 1},{i * 2 % 3 + 1}" for i in range(12)],
        [f"d,{2**i},{3 * 2**i}" for i in range(16)],
        ["e,-1.414,8.1", "e,1.414,9.7", "e,-1,8.8", "e,1,9.1", "centre,0,11.2"],
    ],
)
def test_rows_that_only_resemble_totals_are_data(rows):
    assert fit_text("y ~ x", "\n".join(["id,x,y", *rows])).n == len(rows)


def test_a_centre_point_is_data():
    corners = [f"{a},{b},{7 * a + 30 * b + i}" for i in (0, 1) for a in (1, 2) for b in (0.1, 0.2)]
    assert fit_text("y ~ a + b", "\n".join(["a,b,y", *corners, "1.5,0.15,17.8"])).n == 9
    d = frame(9).assign(x=np.log([1, 2, 8, 16, 32, 64, 0.5, 0.25, 4]))
    assert fit_text("y ~ x", csv(d)).n == 9


def test_a_spare_column_is_no_evidence():
    rows = csv(frame()) + "B,300,4\n"
    request = Request({"x": "any", "y": "any"}, spare=frozenset("x"))
    assert len(next(open_table(io.StringIO(rows), "xy").pieces(request))[1]) == 25


def test_at_most_one_ordinary_table_in_a_thousand_is_refused():
    random = np.random.default_rng(0)
    numbers = [
        lambda n: random.integers(1, 6, n),
        lambda n: random.integers(1, 6, n),
        lambda n: random.poisson(2, n),
        lambda n: random.normal(0, 1, n).round(2),
        lambda n: random.lognormal(2, 1.5, n).round(1),
        lambda n: np.arange(n),
    ]
    labels = [
        lambda n: [f"s{i}" for i in range(n)],
        lambda n: np.sort(random.choice(["control", "low", "high"], n)),
        lambda n: random.choice(["m", "f", ""], n, p=[0.48, 0.48, 0.04]),
    ]
    refusals = 0
    for _ in range(2000):
        n = random.choice([4, 6, 10, 20, 40])
        values = [random.choice(numbers)(n).astype(float) for _ in range(random.integers(1, 4))]
        written = zip(
            *([f"{v:g}" for v in c] for c in values), random.choice(labels)(n), strict=True
        )
        columns = {str(i): Column(column) for i, column in enumerate(values)}
        try:
            Totals({name: int(name) for name in columns}).add(
                columns, list(written), RowNames(pd.RangeIndex(n))
            )
        except rf.RegformulaError:
            refusals += 1
    assert refusals <= 2
