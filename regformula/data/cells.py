"""A file's column of text cells, as numbers, dates or labels."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from regformula.arrays import Array
from regformula.data import spelling
from regformula.data.columns import DATE, Column, Labels, RowNames
from regformula.data.series import Role, read_times
from regformula.data.spelling import matches
from regformula.data.table import ReadAgain
from regformula.errors import RegformulaError

_HEAD = 1000
_BLANK = ["", "NA"]
# Among numbers or dates these are missing too. Among labels they are labels.
_NO_VALUE = r"(?i:n/?a|nan|nat|null|none|#n/a|<na>)|\."
_TRUTH = "(?i:true|false)"


@dataclass(frozen=True)
class _Distinct:
    """A column's distinct cells, trimmed, without the blank ones."""

    text: pa.Array
    codes: Array  # each row's position in `text`, or -1
    rows: RowNames

    @classmethod
    def of(cls, cells: pa.Array, rows: RowNames) -> "_Distinct":
        encoded = cells.dictionary_encode()
        text = pc.replace_substring_regex(encoded.dictionary, r"[\x{a0}\x{202f}\x{2009}]", " ")
        text = pc.utf8_trim(text, " \t\r\n\u200b\ufeff")
        if pc.any(pc.invert(pc.string_is_ascii(text))).as_py():  # Arrow's NFC is wrong before 26
            text = pa.array([normalize("NFC", word) for word in text.to_pylist()])
        trimmed = _blanks_as_null(text).dictionary_encode()
        codes = trimmed.indices.fill_null(-1).to_numpy()[encoded.indices.to_numpy()]
        return cls(trimmed.dictionary, codes, rows)

    def cite(self, flagged: Array) -> str:
        """Name the first flagged cell and its row."""
        code = int(np.argmax(flagged))
        row = self.rows.describe(int(np.argmax(self.codes == code)))
        return f"{row} has {self.text[code].as_py()!r}"

    def spread(self, numbers: Array) -> Array:
        """Give each row the number of its cell."""
        return np.append(numbers, np.nan)[self.codes]


class CellReader:
    """Reads one column, batch after batch, holding later batches to what earlier ones showed."""

    def __init__(self, name: str, role: Role, points_in_doubt: bool) -> None:
        self._name = name
        self._role = role
        self._points_in_doubt = points_in_doubt
        self._kind: str | None = None
        self._conventions: dict[str, bool] = {}
        self._spellings: dict[Hashable, str] = {}

    def read(self, cells: pa.Array, rows: RowNames) -> Column:
        """Interpret the next batch of cells."""
        if self._role == "any" and self._kind in (None, "number"):
            with suppress(pa.ArrowInvalid):
                return self._read_plain_numbers(cells)
        distinct = _Distinct.of(cells, rows)
        if not len(distinct.text):
            return Column(np.full(len(cells), np.nan))
        self._kind = self._kind or self._choose_kind(distinct)
        if self._kind == "number":
            return Column(distinct.spread(self._numbers(distinct)))
        if self._kind == "date":
            return Column(distinct.spread(self._days(distinct)), unit=DATE)
        return Column(Labels(distinct.codes, self._levels(distinct)))

    def _read_plain_numbers(self, cells: pa.Array) -> Column:
        """Read numbers with no thousands separators at once, or raise ArrowInvalid."""
        if matches(cells[:_HEAD], " .*|.* ").any():
            cells = pc.ascii_trim_whitespace(cells)
        commas = bool(matches(cells[:_HEAD], r"-?\d+,(\d\d?|\d{4,})").any())
        if commas:
            if (
                self._conventions.get("decimal mark")
                or pc.any(pc.match_substring(cells, ".")).as_py()
            ):
                raise pa.ArrowInvalid
            cells = pc.replace_substring(cells, ",", ".")
        elif not self._conventions.get("decimal mark", not self._points_in_doubt):
            raise pa.ArrowInvalid
        values = _as_floats(cells)
        if self._kind is None and not np.isfinite(values).any():  # the labels Nan and Inf, perhaps
            raise pa.ArrowInvalid
        self._kind = "number"
        if "decimal mark" not in self._conventions and (
            commas or (values != np.rint(values))[np.isfinite(values)].any()
        ):
            self._conventions["decimal mark"] = not commas
        return Column(values)

    def _choose_kind(self, distinct: _Distinct) -> str:
        text = distinct.text
        if matches(text, _TRUTH).all():
            return "truth"
        if self._role == "labels":
            return "code" if matches(text, spelling.NUMBER).all() else "label"
        valued = ~matches(text, _NO_VALUE)
        counts = np.bincount(distinct.codes[distinct.codes >= 0])[valued]
        text = _with_plain_minus(text.filter(valued))
        if spelling.prevails(matches(text, spelling.DATE), counts):
            return "date"
        # One number beside 'None' is a pair of labels, not a constant with gaps.
        return "number" if len(text) > 1 and spelling.holds_measurements(text, counts) else "label"

    def _levels(self, distinct: _Distinct) -> tuple[Hashable, ...]:
        words: list[str] = distinct.text.to_pylist()
        if self._kind != "label":
            pattern = _TRUTH if self._kind == "truth" else spelling.NUMBER
            if not matches(distinct.text, pattern).all():
                self._kind, self._spellings = "label", {}
                raise ReadAgain
        if self._kind == "truth":
            truths = np.array([word.lower() == "true" for word in words])
            distinct.codes[:] = np.append(truths, -1)[distinct.codes]
            return (False, True)
        levels: list[Hashable] = list(words)
        keys: list[Hashable] = [spelling.folded(word) for word in words]
        if self._kind == "code":
            whole = matches(distinct.text, r"[+-]?\d+").all()
            keys = levels = [*map(int, words)] if whole else self._numbers(distinct).tolist()
        for code, (key, word) in enumerate(zip(keys, words, strict=True)):
            first = self._spellings.setdefault(key, word)
            if first != word:
                how = (
                    "how the number is written"
                    if self._kind == "code"
                    else "letter case or spacing"
                )
                self._refuse(
                    f"has the labels {first!r} and {word!r}, which differ only in {how}: "
                    f"{distinct.cite(np.arange(len(words)) == code)}. "
                    "Spell them alike if they are one group, or rename one if they are two."
                )
        return tuple(levels)

    def _numbers(self, distinct: _Distinct) -> Array:
        text = _with_plain_minus(distinct.text)
        point, comma = matches(text, spelling.POINT_NUMBER), matches(text, spelling.COMMA_NUMBER)
        self._require_all(distinct, point | comma, "numbers")
        uses_point = self._settle("decimal mark", distinct, point & ~comma, comma & ~point)
        two_ways = point & comma & matches(text, ".*[.,].*" if self._points_in_doubt else ".*,.*")
        if uses_point is None and two_ways.any():
            self._refuse(
                f"can be read two ways: {distinct.cite(two_ways)}, where the mark may be a decimal "
                "mark or a thousands separator. Save the column without thousands separators, "
                "or with a different number of decimals."
            )
        text = pc.replace_substring_regex(text, "[. '’]" if uses_point is False else "[, '’]", "")
        text = pc.if_else(point | comma, pc.replace_substring(text, ",", "."), None)
        return np.asarray(text.cast(pa.float64()).to_numpy(zero_copy_only=False))

    def _days(self, distinct: _Distinct) -> Array:
        text = distinct.text
        remedy = "Write dates with the year first, as in 2026-04-03."
        dated = matches(text, spelling.DATE)
        self._require_all(distinct, dated, "dates")
        short_year = dated & ~matches(text, spelling.READABLE_DATE)
        if short_year.any():
            self._refuse(f"has dates with a two-digit year: {distinct.cite(short_year)}. {remedy}")
        year_last = matches(text, spelling.YEAR_LAST_DATE)
        past_twelve = r"(1[3-9]|[23]\d)"
        day_first = self._settle(
            "order of day and month",
            distinct,
            year_last & matches(text, rf"{past_twelve}\D.*"),
            year_last & matches(text, rf"\d+\D{past_twelve}\D.*"),
        )
        if day_first is None and year_last.any():
            self._refuse(
                f"can be read two ways: {distinct.cite(year_last)}, "
                f"where the day may come first or second. {remedy}"
            )
        order = r"\3-\2-\1" if day_first else r"\3-\1-\2"
        text = pc.replace_substring_regex(text, r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})", order)
        words = pc.if_else(dated, text, None).to_pandas()
        style = "ISO8601" if matches(text, r"\d{4}-\d\d-\d\d[-+\d:.TZ ]*")[dated].all() else "mixed"
        dates = pd.to_datetime(words, format=style, utc=True, errors="coerce")
        self._require_all(distinct, dates.notna().to_numpy(), "dates")
        return np.asarray(read_times(dates).values)

    def _settle(self, matter: str, distinct: _Distinct, pro: Array, contra: Array) -> bool | None:
        """Decide between two conventions from the cells that fit only one of them."""
        for verdict, cells in sorted(
            [(True, pro), (False, contra)], key=lambda side: -side[1].sum()
        ):
            if cells.any() and self._conventions.setdefault(matter, verdict) != verdict:
                self._refuse(
                    f"is not consistent in its {matter}: {distinct.cite(cells)}, unlike other "
                    "rows. Write them all the same way."
                )
        return self._conventions.get(matter)

    def _require_all(self, distinct: _Distinct, readable: Array, what: str) -> None:
        strays = ~readable & ~matches(distinct.text, _NO_VALUE)
        if strays.any():
            self._refuse(
                f"holds {what}, but {distinct.cite(strays)}. Correct that cell or leave it empty. "
                f"If the values are groups, write C({self._name})."
            )

    def _refuse(self, problem: str) -> NoReturn:
        raise RegformulaError(f"Column {self._name!r} {problem}")


def _as_floats(cells: pa.Array) -> Array:
    """Cast cells to numbers. Arrow is slow over cells that fail, so a few are tried first."""
    if not _blanks_as_null(cells[:_HEAD]).cast(pa.float64()).null_count:
        with suppress(pa.ArrowInvalid):
            return np.asarray(cells.cast(pa.float64()))
    return np.asarray(_blanks_as_null(cells).cast(pa.float64()))


def _blanks_as_null(text: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(text, pa.array(_BLANK)), None, text)


def _with_plain_minus(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, "^[−–]", "-")
