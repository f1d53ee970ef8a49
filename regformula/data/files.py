"""Opening any data. A file's form is told from its first bytes."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from regformula.data.arrow import ParquetTable, open_feather
from regformula.data.frames import open_frame
from regformula.data.packages import open_r, open_spss, open_stata
from regformula.data.stored import StoredFile
from regformula.data.table import Table
from regformula.errors import RegformulaError

_WORKBOOK = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
# The forms that store their columns' names and types.
_TYPED: dict[bytes, Callable[[StoredFile, Collection[str]], Table]] = {
    rb"PAR1": ParquetTable,
    rb"ARROW1\0": open_feather,
    rb"<stata_dta>|[f-s][\1\2]\x01": open_stata,
    rb"\$FL[23]": open_spss,
    rb"RD[XA][23]\n|X\n\0|A\n[23]\n\d{6}\n": open_r,
}


@dataclass(frozen=True)
class Layout:
    """What the user says about a file: its sheet, and its columns if it has no header."""

    sheet: str | None = None
    columns: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.sheet, str | None):
            raise RegformulaError(
                f"sheet= must be a name, as text, not {type(self.sheet).__name__}."
            )
        names = self.columns
        if names is not None and not (
            pd.api.types.is_list_like(names, allow_sets=False)
            and isinstance(names, Collection)
            and all(isinstance(name, str) for name in names)
        ):
            raise RegformulaError(
                f'columns= must be a list of names, such as ["y", "x"], not {names!r}.'
            )


def open_table(data: Any, wanted: Collection[str], layout: Layout | None = None) -> Table:
    """Open a frame, a path or a stream. In a file, `wanted` names locate the header."""
    sheet, columns = (layout.sheet, layout.columns) if layout else (None, None)
    is_file = isinstance(data, str | os.PathLike) or hasattr(type(data), "readline")
    file = StoredFile(data) if is_file else None
    if file and file.starts(_WORKBOOK):
        from regformula.data.sheets import SheetTable

        return SheetTable(file, wanted, columns, sheet)
    if sheet is not None:
        raise RegformulaError(f"The sheet {sheet!r} was asked for, but the data is not a workbook.")
    typed = next((form for mark, form in _TYPED.items() if file and file.starts(mark)), None)
    if file and not typed:
        from regformula.data.text import TextTable

        return TextTable(file, wanted, columns)
    if columns is not None:
        raise RegformulaError(
            "columns= is for a text file or workbook with no header. This data names its columns."
        )
    return typed(file, wanted) if file and typed else open_frame(data)
