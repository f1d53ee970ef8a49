"""Answers as students type them, and the precision that a sheet of them shows."""

import re
from collections.abc import Mapping
from decimal import Decimal
from math import floor, inf, isfinite, isnan, log10
from numbers import Integral, Real
from statistics import median_high, median_low
from typing import Any, NamedTuple
from unicodedata import normalize

from regformula.errors import RegformulaError
from regformula.working.bounds import Bounded
from regformula.working.graph import P_VALUES, QUANTILES, Graph
from regformula.working.hand import Precision

ENOUGH_DIGITS = 3
_USUAL_DIGITS, _MOST_DIGITS = 4, 6
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}((,\d{3})+\.\d*|(,\d{3}){2,}|( \d{3})+(\.\d*)?)")
TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Answer(NamedTuple):
    """A value as written, which stands for anything within half a unit of its last digit."""

    value: float
    half_unit: float
    digits: int  # significant ones, less any trailing zeros in doubt; 0 where none are shown
    hidden_zeros: float = 0  # how many more there may be: two in 1200, and any number in a float

    @classmethod
    def read(cls, name: str, written: Any) -> "Answer":
        """Read a number, or text such as 0.86, β1 = 0.86, ≈59, 4/5, 97.2% or <0.001."""
        unreadable = RegformulaError(f"{name}={written!r:.60} is not a number.")
        if not isinstance(written, str | Real | Decimal):
            raise unreadable
        text = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹]+$", r"^\g<0>", str(written).strip()[-200:])
        text = re.sub("[−–]", "-", normalize("NFKC", text)).replace("⁄", "/")
        text = re.split("[=≈≃~]", re.sub(r"^p\s*<|<=|≤", "<", text))[-1].strip()
        text = re.sub(r"\s*[×x*·]\s*10\^\(?([+-]?\d+)\)?$", r"e\1", text)
        parts = [
            _decimal(name, part) for part in text.removeprefix("<").removesuffix("%").split("/")
        ]
        if len(parts) > 2 or not all(part.is_finite() for part in parts) or 0 in parts[1:]:
            raise unreadable
        number = parts[0].scaleb(-2 * text.endswith("%"))
        value = float(number / parts[1] if parts[1:] else number)
        if not isfinite(value):
            raise unreadable
        if text.startswith("<"):
            return cls(value, value, 0)
        if parts[1:]:
            return cls(value, _half_unit(value, _USUAL_DIGITS), 0)
        hidden = inf if isinstance(written, Real) else 0
        if hidden or "." not in text.replace(",", "."):
            hidden = hidden or len(number.as_tuple().digits) - len(_bare(number))
            digits = len(_bare(number)) * bool(value)
            return cls(value, _half_unit(value, digits) if value else 0.5, digits, hidden)
        half_unit = float(Decimal(5).scaleb(int(number.as_tuple().exponent) - 1))
        return cls(value, half_unit, len(number.as_tuple().digits) * bool(value))

    @property
    def is_bound(self) -> bool:
        """Whether it was written as a bound, as in <0.001."""
        return not self.digits and self.half_unit == self.value > 0

    def padded(self, digits: float) -> "Answer":
        """Take it to have been written with zeros up to this many digits. Zero becomes exact."""
        if not self.value:
            return Answer(0.0, 0.0, 0)
        if not 0 < self.digits < digits:
            return self
        return Answer(self.value, _half_unit(self.value, int(digits)), int(digits))

    def fits(self, target: Bounded) -> bool:
        """Whether it is within what rounding allows of a target."""
        radius = target.radius
        # Where rounding could destroy a value altogether, it cannot vouch for just any answer.
        slack = (radius if isfinite(radius) else abs(target.value)) + 1e-11 * abs(target.value)
        distance = abs(self.value - target.value)
        return not isnan(distance) and distance <= self.half_unit + slack


def _decimal(name: str, text: str) -> Decimal:
    text = re.sub(r"^([+-])\s+", r"\1", text.strip())
    if TWO_WAYS.fullmatch(text):
        raise RegformulaError(
            f"{name}={text!r} can be read two ways. Write it with a decimal point, or with no "
            "comma."
        )
    text = re.sub("[, ]", "", text) if _GROUPED.fullmatch(text) else text.replace(",", ".")
    return Decimal(text if _NUMBER.fullmatch(text) else "NaN")


def _bare(number: Decimal) -> tuple[int, ...]:
    return number.normalize().as_tuple().digits


def _half_unit(value: float, digits: int) -> float:
    return 0.5 * 10.0 ** (floor(log10(abs(value))) - digits + 1) if value else 0.0


def checked_digits(digits: Any) -> int | None:
    """Check the number of significant digits that a hand calculation is said to keep."""
    if digits is not None and (not isinstance(digits, Integral) or not 2 <= int(digits) <= 15):
        raise RegformulaError(f"digits must be a whole number from 2 to 15, not {digits!r}.")
    return None if digits is None else int(digits)


def digits_shown(graph: Graph, answers: Mapping[str, Answer]) -> tuple[int, int | None]:
    """Give the digits that a sheet usually has, and its decimals if it keeps to those instead.

    Counts, p-values and entries of tables say nothing. Sums, which are often copied from the
    question, and values that end early because they are exact, count only if there is no other.
    """
    ranked: dict[tuple[bool, ...], list[Answer]] = {}
    for name, answer in answers.items():
        quantity = graph.quantities[name]
        if answer.digits and not quantity.whole and not quantity.calls(QUANTILES | P_VALUES):
            is_exact = abs(answer.value - graph[name]) <= 1e-12 * abs(answer.value)
            ends_early = is_exact and answer.digits < _MOST_DIGITS
            rank = (ends_early, quantity.formula is None, 0 < answer.hidden_zeros < inf)
            ranked.setdefault(rank, []).append(answer)
    telling = ranked[min(ranked)] if ranked else []
    digits = [answer.digits for answer in telling]
    if any(answer.hidden_zeros for answer in telling) or not telling:
        return median_high(digits or [0]), None
    decimals = {round(-log10(2 * answer.half_unit)) for answer in telling}
    is_fixed = len(decimals) == 1 and len(digits) > 3 and len(set(digits)) > 1
    return median_low(digits), decimals.pop() if is_fixed else None


def precision_of(shown: int, decimals: int | None) -> Precision:
    """Give the precision of the steps that were not written down."""
    return Precision(
        min(shown, _MOST_DIGITS) if shown >= ENOUGH_DIGITS else _USUAL_DIGITS, decimals
    )
