"""Rounding for display, which is the only rounding there is."""

from collections.abc import Sequence
from math import floor, isfinite, isnan, log10

from regformula.report.blocks import Math


def number(value: float, digits: int = 5) -> str:
    """Write a number to some significant digits, but never round off its whole part."""
    if isnan(value):
        return "n/a"
    if 10**digits <= abs(value) + 0.5 < 1e15:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def beside(value: float, scale: float, digits: int = 5) -> str:
    """Write a number with enough digits to show differences the size of `scale`."""
    if scale > 0 and value and isfinite(value):
        digits = max(digits, min(15, 3 + floor(log10(abs(value))) - floor(log10(scale))))
    return number(value, digits)


def aligned(values: Sequence[float]) -> list[str]:
    """Write a column to seven digits, with one number of decimals, where the sizes allow."""
    sizes = [abs(value) for value in values if value and isfinite(value)]
    if not sizes or min(sizes) < 1e-3 or max(sizes) > 1e12:
        return [number(value, 7) for value in values]
    decimals = max(0, min(5, 6 - floor(log10(min(sizes)))))
    return [f"{value:.{decimals}f}" if isfinite(value) else number(value) for value in values]


def p_value(p: float) -> str:
    """Write a p-value, without claiming that it is zero."""
    return "< 1e-300" if p < 1e-300 else number(p, 3)


def p_equals(p: float) -> str:
    """Write 'p = 0.03'."""
    text = p_value(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def as_math(value: float, digits: int = 6) -> Math:
    """Write a number for use in a formula."""
    text = number(value, digits)
    mantissa, _, exponent = text.partition("e")
    tex = rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else text
    tex = f"{{{tex}}}" if value < 0 else tex  # a sign, not a subtraction
    return Math(text, tex if isfinite(value) else r"\mathrm{n/a}")


def linear(constant: str, terms: Sequence[tuple[float, str]], digits: int = 5) -> str:
    """Write 'constant + a x - b z'."""
    signed = (f"{'-' if a < 0 else '+'} {number(abs(a), digits)} {x}" for a, x in terms)
    return " ".join([constant, *signed])
