"""Patterns for text that spells a number or a date, and the test for a column of such text."""

from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regformula.arrays import Array


def _number(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+)"
    return rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"


POINT_NUMBER = rf"{_number('.', ',')}|(?i:[+-]?inf(inity)?)"
COMMA_NUMBER = rf"{_number(',', '.')}|(?i:[+-]?inf(inity)?)"
NUMBER = f"{POINT_NUMBER}|{COMMA_NUMBER}"

_TIME = r"([ T]\d\d?:\d\d.*)?"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What follows the hour. The name of any other zone is ambiguous: three countries have an IST.
READABLE_TIME = r"(:\d\d)+([.,]\d+)?(?i: ?[AP]M)? ?(?i:Z|UTC|GMT|[-+]\d\d(:?\d\d)?)?"
YEAR_FIRST_DATE = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}"
YEAR_LAST_DATE = rf"\d\d?[-/.]\d\d?[-/.]\d{{4}}{_TIME}"
NAMED_MONTH_DATE = rf"(\d\d?[- ]{_MONTH}|{_MONTH}\.? \d\d?),?[- ]\d{{4}}{_TIME}"
READABLE_DATE = f"{YEAR_FIRST_DATE}|{YEAR_LAST_DATE}|{NAMED_MONTH_DATE}"
DATE = rf"{READABLE_DATE}|\d\d?(/\d\d?/|-\d\d?-|\.\d\d\.|[- ]{_MONTH}[- ])\d\d{_TIME}"

# 36:00:00 as a spreadsheet shows it, 1 days 12:00:00 as pandas does, and ISO 8601's PT36H.
DURATION = r"-?((\d+ days?,? \+?)?\d+:\d\d:\d\d(\.\d+)?|P(\d+D)?T([\d.]+[HMS])+)"
# A spreadsheet's errors, apart from #N/A, which is a missing value.
ERROR = r"#(?:DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC)!|#NAME\?|Err:\d{3}"

# A measurement with something attached: 12.5 kg, 12kg, $12, 12%, <0.1, (12), 12:30, ="12", 1.5*.
_UNIT = "(?i:[kmµμ]?g|[kcm]?m|[mµμ]l|lbs?|ft|in|m?s|sec|min|hrs?|yrs?)"
_DECORATED = (
    r"[-+]?[<>≤≥~$€£¥(] ?[-+]?[\d.,]+\)?|[-+]?[\d.,]+( ?[%€$£°]| \pL)\S*"
    rf"|[-+]?\d+{_UNIT}|\d+(:\d\d)+|=?[\"'][-+]?[\d.,]+[\"']?"
    r"|([A-Z]{3} )?[-+]?\d+[.,]\d+(\D*| ?(±|\+/-|\() ?[\d.,]+\)?)"
)
_FEW_LABELS = 8


def folded(text: str) -> str:
    """Remove the differences of letter case, letter width and spacing."""
    return " ".join(normalize("NFKC", text).casefold().split())


def matches(text: pa.Array, pattern: str) -> Array:
    """Say which strings match a pattern from end to end."""
    return np.asarray(pc.match_substring_regex(text, f"^({pattern})$"), dtype=bool)


def prevails(found: Array, counts: Array) -> bool:
    """Whether the flagged values make up most of a column, by cells or by distinct values.

    Two labels such as '0' and '10+' are an ordinary group, however the cells are split.
    """
    if found.all():
        return bool(found.any())
    if found.sum() < 2:
        return False
    return bool(2 * counts[found].sum() >= counts.sum() or 2 * found.sum() > len(found))


def holds_measurements(text: pa.Array, counts: Array) -> bool:
    """Whether distinct strings, with these counts, were meant as numbers rather than labels."""
    numbers = matches(text, NUMBER)
    decorated = matches(text, _DECORATED)
    if len(text) > _FEW_LABELS or matches(text, r"[-+]?\d*[.,]\d+").any():
        numbers = numbers | decorated
    return prevails(numbers, counts)


def decimal_marks(text: pa.Array) -> tuple[Array, Array]:
    """Flag the cells that are numbers with a decimal point, and with a decimal comma."""
    text = with_plain_minus(text)
    return matches(text, POINT_NUMBER), matches(text, COMMA_NUMBER)


def day_places(text: pa.Array) -> tuple[Array, Array]:
    """Flag the dates whose day can only come first, and only second."""
    dated, day = matches(text, YEAR_LAST_DATE), r"(1[3-9]|[23]\d)"
    return dated & matches(text, rf"{day}\D.*"), dated & matches(text, rf"\d+\D{day}\D.*")


def with_plain_minus(text: pa.Array) -> pa.Array:
    """Replace a typographic minus sign."""
    return pc.replace_substring_regex(text, "^[−–]", "-")


def with_plain_zones(text: pa.Array) -> pa.Array:
    """Write UTC+2 as +02. pandas would read it as POSIX does, two hours behind UTC."""
    text = pc.replace_substring_regex(text, r"(?i) ?(UTC|GMT) ?([-+]\d)", r"\2")
    return pc.replace_substring_regex(text, r"(:\d\d.*[-+])(\d(:\d\d)?)$", r"\10\2")
