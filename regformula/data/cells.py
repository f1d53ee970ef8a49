"""A file's column of text cells, as numbers, dates, durations or labels."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import NoReturn
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from regformula.arrays import Array
from regformula.data import spelling
from regformula.data.columns import DATE, DURATION, Column, Labels, RowNames
from regformula.data.missing import MissingCodes
from regformula.data.series import Role, read_times
from regformula.data.spelling import matches
from regformula.data.table import ReadAgain
from regformula.errors import RegformulaError

_HEAD = 1000
_MANY_LABELS = 50
_BLANK = ("", "NA", "#N/A")
# Among numbers or dates these are missing too. Among labels they are labels.
_NO_VALUE = r"(?i:n/?a|nan|nat|null|none|#n/a|<na>)|[.*]"
_TRUTH = "(?i:true|false)"


@dataclass(frozen=True)
class _Distinct:
    """A column's distinct cells, trimmed, without the blank ones."""

    text: pa.Array
    codes: Array  # each row's position in `text`, or -1
    rows: RowNames

    @classmethod
    def of(cls, cells: pa.Array, rows: RowNames, blank: Iterable[str]) -> "_Distinct":
        encoded = cells.dictionary_encode()
        text = pc.replace_substring_regex(encoded.dictionary, r"[\x{a0}\x{202f}\x{2009}]", " ")
        text = pc.utf8_trim(text, " \t\r\n\u200b\ufeff")
        if pc.any(pc.invert(pc.string_is_ascii(text))).as_py():  # Arrow's NFC is wrong before 26
            text = pa.array([normalize("NFC", word) for word in text.to_pylist()])
        trimmed = pc.if_else(pc.is_in(text, pa.array([*blank])), None, text).dictionary_encode()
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
    """Reads one column, batch after batch, holding later batches to what earlier ones showed.

    Where a batch leaves a doubt, it looks through `all_batches` for one that settles it.
    """

    def __init__(
        self,
        name: str,
        role: Role,
        points_in_doubt: bool,
        codes: MissingCodes,
        all_batches: Callable[[], Iterator[tuple[pa.Array, RowNames]]],
    ) -> None:
        self._name = name
        self._role = role
        self._points_in_doubt = points_in_doubt
        self._codes = codes
        self._blank = {*_BLANK, *codes.words}
        self._all_batches = all_batches
        self._kind: str | None = None  # number, date, duration, truth, label, or a group's code
        self._conventions: dict[str, bool] = {}
        self._spellings: dict[Hashable, str] = {}

    def read(self, cells: pa.Array, rows: RowNames) -> Column:
        """Interpret the next batch of cells."""
        may_be_numbers = self._role == "any" and self._kind in (None, "number")
        if may_be_numbers and (plain := self._plain_numbers(cells)) is not None:
            return Column(plain)
        distinct = _Distinct.of(cells, rows, self._blank)
        if self._kind is None and len(distinct.text):
            telling = (batch for batch in self._starting_with(distinct) if _shows_kind(batch.text))
            self._kind = self._choose_kind(next(telling, distinct))
        if self._kind == "code":  # Minitab's * among numbered groups
            distinct = _Distinct.of(cells, rows, {*self._blank, "*"})
        if not len(distinct.text):
            return Column(np.full(len(cells), np.nan))
        if self._kind == "number":
            return Column(distinct.spread(self._numbers(distinct)))
        if self._kind == "date":
            return Column(distinct.spread(self._dates(distinct)), unit=DATE)
        if self._kind == "duration":
            return Column(distinct.spread(self._durations(distinct)), unit=DURATION)
        self._confirm_kind(distinct)
        return Column(self._codes.from_labels(Labels(distinct.codes, self._levels(distinct))))

    def _starting_with(self, distinct: _Distinct) -> Iterator[_Distinct]:
        yield distinct
        yield from (_Distinct.of(*batch, self._blank) for batch in self._all_batches())

    def _plain_numbers(self, cells: pa.Array) -> Array | None:
        """Read numbers at once, if they have one decimal mark and no thousands separators."""
        head = cells[:_HEAD]
        if matches(head, " .*|.* ").any():
            cells = pc.ascii_trim_whitespace(cells)
        commas = bool(matches(head, r" *-?\d+,(\d\d?|\d{4,}) *").any())
        uses_point = self._conventions.get("decimal mark")
        if commas:
            if uses_point or pc.any(pc.match_substring(cells, ".")).as_py():
                return None
        elif uses_point is False or (uses_point is None and self._points_in_doubt):
            return None
        spelled = pc.replace_substring(cells, ",", ".") if commas else cells
        if (values := _as_floats(spelled)) is None:
            values = _as_floats(pc.if_else(pc.is_in(cells, pa.array(self._blank)), None, spelled))
        # Nan and Inf alone may be labels.
        if values is None or (self._kind is None and not np.isfinite(values).any()):
            return None
        self._kind = "number"
        if uses_point is None and (
            commas or (values != np.rint(values))[np.isfinite(values)].any()
        ):
            self._conventions["decimal mark"] = not commas
        return values

    def _choose_kind(self, distinct: _Distinct) -> str:
        text = distinct.text
        if matches(text, _TRUTH).all():
            return "truth"
        if self._role == "labels":
            starred = matches(text, r"\*")
            numbers = matches(text, spelling.NUMBER)
            return "code" if numbers.any() and (numbers | starred).all() else "label"
        valued = ~matches(text, _NO_VALUE)
        counts = np.bincount(distinct.codes[distinct.codes >= 0])[valued]
        text = spelling.with_plain_minus(text.filter(valued))
        for kind, pattern in (("date", spelling.DATE), ("duration", spelling.DURATION)):
            if spelling.prevails(matches(text, pattern), counts):
                return kind
        # One number beside 'None' is a pair of labels, not a constant with gaps.
        return "number" if len(text) > 1 and spelling.holds_measurements(text, counts) else "label"

    def _confirm_kind(self, distinct: _Distinct) -> None:
        """Start again if a batch of groups is unlike the first one."""
        kind = self._kind
        if kind != "label":
            pattern = _TRUTH if kind == "truth" else spelling.NUMBER
            kind = kind if matches(distinct.text, pattern).all() else "label"
        elif self._role == "any" and self._spellings and len(distinct.text) > _MANY_LABELS:
            kind = self._choose_kind(distinct)
        if kind != self._kind:
            self._kind, self._spellings = kind, {}
            raise ReadAgain

    def _levels(self, distinct: _Distinct) -> tuple[Hashable, ...]:
        words: list[str] = distinct.text.to_pylist()
        if self._kind == "truth":
            truths = np.array([word.lower() == "true" for word in words])
            distinct.codes[:] = np.append(truths, -1)[distinct.codes]
            return (False, True)
        levels: list[Hashable] = list(words)
        keys: list[Hashable] = [spelling.folded(word) for word in words]
        how = "letter case or spacing"
        if self._kind == "code":
            how = "how the number is written"
            whole = matches(distinct.text, r"[+-]?\d+").all()
            keys = levels = [*map(int, words)] if whole else self._numbers(distinct).tolist()
        for code, (key, word) in enumerate(zip(keys, words, strict=True)):
            first = self._spellings.setdefault(key, word)
            if first != word:
                self._refuse(
                    f"has the labels {first!r} and {word!r}, which differ only in {how}: "
                    f"{distinct.cite(np.arange(len(words)) == code)}. "
                    "Spell them alike if they are one group, or rename one if they are two."
                )
        return tuple(levels)

    def _numbers(self, distinct: _Distinct) -> Array:
        text = spelling.with_plain_minus(distinct.text)
        point, comma = spelling.decimal_marks(text)
        self._require_all(distinct, point | comma, "numbers")
        two_ways = point & comma & matches(text, ".*[.,].*" if self._points_in_doubt else ".*,.*")
        uses_point = self._settle("decimal mark", distinct, spelling.decimal_marks, two_ways)
        if uses_point is None and two_ways.any():
            self._refuse(
                f"can be read two ways: {distinct.cite(two_ways)}, where the mark may be a decimal "
                "mark or a thousands separator. Save the column without thousands separators, "
                "or with a different number of decimals."
            )
        text = pc.replace_substring_regex(text, "[. '’]" if uses_point is False else "[, '’]", "")
        text = pc.if_else(point | comma, pc.replace_substring(text, ",", "."), None)
        return np.asarray(text.cast(pa.float64()).to_numpy(zero_copy_only=False))

    def _dates(self, distinct: _Distinct) -> Array:
        text = distinct.text
        remedy = "Write dates with the year first, as in 2026-04-03."
        dated = matches(text, spelling.DATE)
        self._require_all(distinct, dated, "dates")
        short_year = dated & ~matches(text, spelling.READABLE_DATE)
        if short_year.any():
            self._refuse(f"has dates with a two-digit year: {distinct.cite(short_year)}. {remedy}")
        year_last = matches(text, spelling.YEAR_LAST_DATE)
        day_first = self._settle("order of day and month", distinct, spelling.day_places, year_last)
        if day_first is None and year_last.any():
            self._refuse(
                f"can be read two ways: {distinct.cite(year_last)}, "
                f"where the day may come first or second. {remedy}"
            )
        order = r"\3-\2-\1" if day_first else r"\3-\1-\2"
        text = pc.replace_substring_regex(text, r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})", order)
        text = spelling.with_plain_zones(text)
        dated &= matches(text, rf"[^:]*({spelling.READABLE_TIME})?")
        words = pc.if_else(dated, text, None).to_pandas()
        style = "ISO8601" if matches(text, r"\d{4}-\d\d-\d\d[-+\d:.TZ ]*")[dated].all() else "mixed"
        dates = pd.to_datetime(words, format=style, utc=True, errors="coerce")
        self._require_all(distinct, dates.notna().to_numpy(), "dates")
        return np.asarray(read_times(dates).values)

    def _durations(self, distinct: _Distinct) -> Array:
        text = pc.if_else(matches(distinct.text, spelling.DURATION), distinct.text, None)
        # pandas reads ISO 8601 only up to 99 hours, but 100h5min it reads.
        for iso, plain in (("[PT]", ""), ("H", "h"), ("M", "min"), ("S", "s")):
            text = pc.replace_substring_regex(text, iso, plain)
        spans = pd.to_timedelta(text.to_pandas(), errors="coerce")
        self._require_all(distinct, spans.notna().to_numpy(), "durations")
        return np.asarray(read_times(spans).values)

    def _settle(
        self,
        matter: str,
        distinct: _Distinct,
        fits: Callable[[pa.Array], tuple[Array, Array]],
        doubtful: Array,
    ) -> bool | None:
        """Decide between two conventions from the cells that fit only one of them."""
        for batch in self._starting_with(distinct):
            first, second = fits(batch.text)
            sides = [(True, first & ~second), (False, second & ~first)]
            for verdict, cells in sorted(sides, key=lambda side: -side[1].sum()):
                if cells.any() and self._conventions.setdefault(matter, verdict) != verdict:
                    self._refuse(
                        f"is not consistent in its {matter}: {batch.cite(cells)}, unlike other "
                        "rows. Write them all the same way."
                    )
            if matter in self._conventions or not doubtful.any():
                break
        return self._conventions.get(matter)

    def _require_all(self, distinct: _Distinct, readable: Array, what: str) -> None:
        strays = ~readable & ~matches(distinct.text, _NO_VALUE)
        if strays.any():
            self._refuse(
                f"holds {what}, but {distinct.cite(strays)}. Correct that cell, leave it empty "
                f"or name it in missing=. If the values are groups, write C({self._name})."
            )

    def _refuse(self, problem: str) -> NoReturn:
        raise RegformulaError(f"Column {self._name!r} {problem}")


def _as_floats(cells: pa.Array) -> Array | None:
    """Cast cells to numbers, if they all are. Arrow is slow over failures, so a few go first."""
    try:
        cells[:_HEAD].cast(pa.float64())
        return np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _shows_kind(text: pa.Array) -> bool:
    """Whether cells are more than words for no value and one number, which could be either kind."""
    valued = text.filter(~matches(text, _NO_VALUE))
    return len(valued) > 1 or not matches(valued, spelling.NUMBER).all()
