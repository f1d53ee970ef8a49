"""The data files of Stata, SPSS and R."""

import re
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from regformula.data.batch import Request
from regformula.data.columns import RowNames
from regformula.data.frames import PandasTable
from regformula.data.header import match_names
from regformula.data.stored import StoredFile
from regformula.data.table import Table
from regformula.errors import RegformulaError, listed

_SPSS_EPOCH = pd.Timestamp("1582-10-14").as_unit("ms")
_R_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}
# The classes that R stores as plain numbers with another meaning, given their attributes.
_R_CLASSES: dict[str, Callable[[Any, Any], Any]] = {
    "Date": lambda days, _: pd.to_datetime(_floats(days), unit="D"),
    "POSIXct": lambda seconds, _: pd.to_datetime(_floats(seconds), unit="s"),
    "difftime": lambda n, about: pd.to_timedelta(_floats(n) * _R_SECONDS[about["units"][0]], "s"),
    "integer64": lambda bits, _: np.where(bits.view("i8") > -(2**63), bits.view("i8"), np.nan),
    "haven_labelled": lambda codes, about: _with_r_labels(codes, about.get("labels")),
}


class LabelledTable(PandasTable):
    """A file's table, with the labels of some columns' values."""

    def __init__(
        self,
        frame: pd.DataFrame,
        labels: Mapping[str, Mapping[Any, str]],
        wanted: Collection[str],
        name: str,
    ) -> None:
        super().__init__(frame.reset_index(drop=True), f" of {name}")
        self._labels = [labels.get(name, {}) for name in self.names]
        self.names, self.notes = match_names(self.names, wanted, f" of {name}")

    def _rows(self, request: Request) -> RowNames:
        return replace(super()._rows(request), lines=self._frame.index + 1)

    def _series(self, name: str, request: Request) -> "pd.Series[Any]":
        codes = super()._series(name, request)
        labels = self._labels[self.names.index(name)]
        if not labels:
            return codes
        named = [code for code, label in labels.items() if label in request.codes.words]
        return _with_labels(codes.mask(codes.isin([*request.codes.numbers, *named])), labels)


def _with_labels(codes: "pd.Series[Any]", labels: Mapping[Any, str]) -> "pd.Series[Any]":
    """Give groups in the order of their codes. If only some values have a label, give a mixture."""
    used = sorted(codes.dropna().unique())
    values = codes.map({code: labels.get(code, code) for code in used})
    if not all(code in labels for code in used):
        return values
    return values.astype(pd.CategoricalDtype(list(dict.fromkeys(labels[code] for code in used))))


def open_stata(file: StoredFile, wanted: Collection[str]) -> Table:
    """Read a .dta file."""
    with file.open("a Stata file", Exception) as stream:
        reader: Any = pd.read_stata(stream, iterator=True)
        with reader:
            frame, sets = reader.read(convert_categoricals=False), reader.value_labels()
    # pandas has no public link from a column to its labels, short of losing the codes.
    names = dict(zip(frame, reader._lbllist, strict=True))
    return LabelledTable(frame, {c: sets.get(names[c], {}) for c in frame}, wanted, file.name)


def open_spss(file: StoredFile, wanted: Collection[str]) -> Table:
    """Read a .sav file. The values that it declares missing are missing."""
    pyreadstat = _optional("pyreadstat", file)
    with file.open("an SPSS file", Exception) as stream:
        frame, about = pyreadstat.read_sav(stream, disable_datetime_conversion=True)
        # Both are stored as seconds. pyreadstat would read 36 hours as 12 o'clock.
        for name, shown in about.original_variable_types.items():
            if re.match("[DM]?TIME", shown):
                frame[name] = pd.to_timedelta(frame[name], "s")
            elif re.match("[AEJS]?DATE|YMDHMS|QYR|MOYR|WKYR", shown):
                frame[name] = _SPSS_EPOCH + (1000 * frame[name]).round().astype("m8[ms]")
    return LabelledTable(frame, about.variable_value_labels, wanted, file.name)


def open_r(file: StoredFile, wanted: Collection[str]) -> Table:
    """Read the one data frame in an .rds or .RData file."""
    rdata = _optional("rdata", file)
    usual = rdata.conversion.DEFAULT_CLASS_MAP

    def data_frame(columns: Mapping[str, Any], about: Any) -> Any:
        """Flatten the one-column matrices that scale() leaves."""
        flat = {n: np.ravel(c) for n, c in columns.items() if getattr(c, "shape", ())[1:] == (1,)}
        return usual["data.frame"]({**columns, **flat}, about)

    classes = {**usual, **_R_CLASSES, "data.frame": data_frame}
    # rdata warns of each class that it reads as a simpler one, such as a tibble.
    with file.open("an R file", Exception) as stream, warnings.catch_warnings(action="ignore"):
        saved = rdata.read_rds(stream, constructor_dict=classes)
    objects = saved if isinstance(saved, dict) else {"": saved}
    frames = {str(name): one for name, one in objects.items() if isinstance(one, pd.DataFrame)}
    if len(frames) != 1:
        held = f"the data frames {listed(frames)}" if frames else "no data frame"
        raise RegformulaError(f"{file.name} holds {held}. Save one alone, with saveRDS().")
    return LabelledTable(frames.popitem()[1], {}, wanted, file.name)


def _floats(numbers: Any) -> Any:
    return np.ma.filled(numbers.astype(float), np.nan)


def _with_r_labels(codes: Any, labels: Any) -> Any:
    names = {} if labels is None else dict(zip(labels.values, labels.dim_0.values, strict=True))
    return _with_labels(pd.Series(codes), names).array


def _optional(library: str, file: StoredFile) -> Any:
    if find_spec(library) is None:
        raise RegformulaError(
            f"Reading {file.name} needs {library}, which comes with regformula's formats extra. "
            f"Install that extra, or run: pip install {library}"
        )
    return import_module(library)
