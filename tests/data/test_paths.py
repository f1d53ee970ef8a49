"""Paths and streams that cannot be read, and files that are written."""

import gzip
import io
import os
import stat
from pathlib import Path

import pytest
from helpers import refused
from saved_files import csv, frame

import regformula as rf

BAD = ["~nobody9/a.txt", "\0.txt", "a" * 5000 + ".txt", "absent/a.txt", "\ud800/a.txt"]


@pytest.mark.parametrize("path", BAD, ids=range(len(BAD)))
def test_a_bad_path(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with refused("Cannot read"):
        rf.fit("y ~ x", path)
    with refused("Cannot write"):
        rf.fit("y ~ x", frame()).report().save(path)
    assert not list(tmp_path.iterdir())


def test_a_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~old.csv").write_text(csv(frame()))
    assert rf.fit("y ~ x", "~old.csv").n == 24


def test_a_closed_stream():
    with io.StringIO(csv(frame())) as stream:
        pass
    with refused("Cannot read the input"):
        rf.fit("y ~ x", stream)


@pytest.mark.parametrize(
    "contents",
    [
        gzip.compress(csv(frame(5000)).encode())[:-100],
        b"\x1f\x8bjunk",
        b"ARROW1\0\0junk",
        b"<stata_dta>junk",
        b"$FL2junk",
        b"RDX3\njunk",
        b"\xd0\xcf\x11\xe0junk",
    ],
    ids=range(7),
)
def test_a_damaged_file(contents):
    with refused("Cannot read the input"):
        rf.fit("y ~ x", io.BytesIO(contents))


def test_a_saved_report_has_an_ordinary_files_permissions(tmp_path, monkeypatch):
    """On Windows a file takes them from the folder in which it is made."""
    drafts, replace = [], os.replace
    monkeypatch.setattr(os, "replace", lambda old, new: (drafts.append(old), replace(old, new)))
    (tmp_path / "ordinary.txt").touch()
    rf.fit("y ~ x", frame()).report().save(tmp_path / "report.txt")
    assert [Path(draft).parent for draft in drafts] == [tmp_path.resolve()]
    assert len({stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}) == 1
