"""Writing output files so that a failure never damages what is already there."""

import csv
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from regformula.errors import RegformulaError


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its target first, and only then move them all into place."""
    with ExitStack() as cleanup:
        ready = []
        try:
            for path, data in contents.items():
                target = path.expanduser().resolve()
                if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
                    raise RegformulaError(
                        f"Cannot write {path}: it is not a file that may be replaced."
                    )
                folder = cleanup.enter_context(
                    tempfile.TemporaryDirectory(dir=target.parent, prefix=".")
                )
                draft = Path(folder, target.name)
                draft.write_bytes(data)
                if target.exists():
                    shutil.copymode(target, draft)
                ready.append((draft, target))
            for draft, path in ready:
                draft.replace(path)
        except OSError as error:
            raise RegformulaError(f"Cannot write {path}: {error.strerror}.") from error


def spreadsheet_csv(table: pd.DataFrame) -> bytes:
    """Write a table as CSV in which no text can be taken for a spreadsheet formula."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"[\t\r]|\s*[-=+@]", cell) else cell

    cells = table.reset_index(allow_duplicates=True).map(as_text).rename(columns=as_text)
    return cells.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")
