"""Writing output files so that a failure never damages what is already there."""

import csv
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

import pandas as pd

from regformula.data.stored import explained, full_path
from regformula.errors import RegformulaError


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its target first, and only then move them all into place."""
    with ExitStack() as cleanup:
        ready = []
        for path, data in contents.items():
            with explained(f"write {path}", RuntimeError):  # a loop of links, before Python 3.13
                target = full_path(path).resolve()
                if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
                    raise RegformulaError(
                        f"Cannot write {path}: it is not a file that may be replaced."
                    )
                # Whatever tempfile makes is private to its owner, and stays so when it is moved.
                draft = target.with_name(f".{uuid4().hex}.tmp")
                with draft.open("xb") as stream:
                    cleanup.callback(draft.unlink, missing_ok=True)
                    stream.write(data)
                if target.exists():
                    shutil.copymode(target, draft)
                ready.append((draft, target))
        for draft, target in ready:
            with explained(f"write {target}"):
                draft.replace(target)


def spreadsheet_csv(table: pd.DataFrame) -> bytes:
    """Write a table as CSV in which no text can be taken for a spreadsheet formula."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"[\t\r]|\s*[-=+@]", cell) else cell

    cells = table.reset_index(allow_duplicates=True).map(as_text).rename(columns=as_text)
    return cells.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")
