"""Large files and Dask frames give the in-memory results."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import refused, same_numbers, simulated

import regformula as rf
from regformula.data import arrow, text

FITS = [
    ("y ~ g * x", {}),
    ("y ~ C(k) + C(k):x_c", {"weights": "w"}),
    ("y ~ b + log(w) + g * center(x)", {"cov": "HC3"}),
    ("y ~ x + z", {}),
    ("y ~ g * b + poly(x, 2) + standardize(z)", {}),
    ("y ~ g * dose", {"error": "pure"}),
]


@pytest.fixture(scope="module")
def frame():
    """Sorted by group, in reverse, so that most batches lack most groups."""
    rows = simulated(4, groups=5, least=300, most=500)[::-1].reset_index(drop=True)
    rows = rows.assign(k=rows.g.str[1:].astype(int) * 5, dose=rows.x.round(), x=rows.x + 1000)
    return rows.assign(y=rows.y.mask((rows.index < 300) | (rows.index % 50 == 0)))


@pytest.fixture
def small_batches(monkeypatch):
    for module, name, value in [
        (text, "IN_MEMORY_BYTES", 0), (text, "BLOCK_BYTES", 8000),
        (arrow, "IN_MEMORY_ROWS", 0), (arrow, "BATCH_ROWS", 100),
    ]:  # fmt: skip
        monkeypatch.setattr(module, name, value)


def agree(found, expected):
    for name in ("parameters", "coefficients", "tests", "models"):
        same_numbers(getattr(found, name), getattr(expected, name), 1e-9, 1e-12)
    assert found.chosen.formula == expected.chosen.formula
    assert set(expected.notes) < set(found.notes)
    assert str(found).split("\n\n")[:3] == str(expected).split("\n\n")[:3]
    if "lines" in found.kind:
        same_numbers(found.gaps(), expected.gaps(), 1e-9)


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(("formula", "options"), FITS)
def test_files_in_batches(tmp_path, frame, suffix, formula, options):
    path = tmp_path / f"rows.{suffix}"
    getattr(frame, f"to_{suffix}")(path, index=False)
    found, expected = rf.fit(formula, path, **options), rf.fit(formula, frame, **options)
    agree(pickle.loads(pickle.dumps(found)), expected)
    same_numbers(found.diagnostics(), expected.diagnostics())


@pytest.mark.usefixtures("small_batches")
def test_late_rows_in_a_file(tmp_path, frame):
    path = tmp_path / "rows.csv"
    last = len(frame) - 2

    def fit(column, cell, formula="y ~ g * x"):
        changed = frame.astype(object)
        changed.loc[last, column] = cell
        path.write_text(changed.to_csv(index=False).replace('"', ""))
        return rf.fit(formula, path)

    for cell, message in (
        ("1O.2", f"row {last + 2} of rows.csv has '1O.2'"),
        ("inf", f"infinite in row {last + 2}"),
        ("3,5", f"cells in row {last + 2}"),
    ):
        with refused(message):
            fit("x", cell)
    with refused("'g04' and 'G04'"):
        fit("g", "G04")
    assert list(fit("k", "5b", "y ~ C(k) + x").slopes().index) == ["0", "10", "15", "20", "5", "5b"]
    with refused("cannot be fitted in batches"):
        fit("x", 1010, "y ~ bs(x, df=4)")
    with refused("uses other rows"):
        rf.fit("y ~ mid(x)", path, functions={"mid": lambda x: x - x.mean()})
    result = fit("x", 1010)
    path.write_text("g,x,y\n")
    assert len(result.means()) == 5 and "Conclusion" in str(result)
    with refused("has changed"):
        result.diagnostics()


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_dask_on_two_worker_processes(frame):
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, Client(cluster):
        lazy = dd.from_pandas(frame, npartitions=7)
        for formula, options in FITS:
            agree(rf.fit(formula, lazy, **options), rf.fit(formula, frame, **options))
        own = {"functions": {"half": lambda x: x / 2}}
        agree(
            rf.fit("y ~ g * half(x)", lazy.astype({"g": "category"}), **own),
            rf.fit("y ~ g * half(x)", frame, **own),
        )
        same_numbers(*(rf.compare("y ~ x", "y ~ g * x", data=rows).tests for rows in (lazy, frame)))
        with refused("infinite in row 1201 of partition"):
            rf.fit(
                "y ~ x",
                dd.from_pandas(
                    frame.assign(x=frame.x.mask(frame.index == 1201, np.inf)), npartitions=3
                ),
            )


def test_chunks_of_rows_merge_exactly():
    frame = simulated(8, groups=3, least=30_000, most=40_000)
    slopes = frame.groupby("g").apply(lambda rows: np.polyfit(rows.x, rows.y, 1, w=rows.w**0.5)[0])
    found = rf.fit("y ~ g * x", frame, weights="w").slopes()["estimate"]
    pd.testing.assert_series_equal(found, slopes, check_names=False, rtol=1e-11)
