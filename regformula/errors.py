"""The errors that a user can cause, and the wording that every layer shares."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real
from sys import float_info


class RegformulaError(ValueError):
    """A problem with a formula, data or option: what is wrong, where, and what to do."""


class NotOnThisModelError(RegformulaError, AttributeError):
    """A method of one kind of model was asked of another kind."""


def listed(items: Iterable[object], most: int = 8) -> str:
    """Join items as prose, shortening a long list."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: int, noun: str) -> str:
    """Write a count with its noun, such as '1 row' or '2 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(fraction: float) -> str:
    """Write 0.95 as 95%."""
    return f"{100 * fraction:.6g}%"


def unknown(noun: str, name: object, known: Iterable[object]) -> RegformulaError:
    """Build the error for a name that does not exist, with the nearest one that does."""
    names = [str(item) for item in known]
    by_folded = {item.casefold(): item for item in names[:5000]}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    choices = f" The {noun}s are {listed(map(repr, names), 12)}." if names else ""
    return RegformulaError(f"There is no {noun} {name!r}.{hint}{choices}")


def require_choice(option: str, value: object, choices: tuple[str | None, ...]) -> None:
    """Refuse an option whose value is not one of its choices."""
    if not isinstance(value, str | None) or value not in choices:
        allowed = ", ".join(map(repr, choices))
        raise RegformulaError(f"{option}={value!r} is not known. Use one of {allowed}.")


def finite(name: str, value: object) -> float:
    """Check an argument that must be one finite number."""
    if not isinstance(value, Real) or not -float_info.max <= value <= float_info.max:  # type: ignore[operator]
        raise RegformulaError(f"{name} must be one finite number, not {value!r:.40}.")
    return float(value)


def probability(name: str, value: object) -> float:
    """Check an option that must lie strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < finite(name, value) < 1:
        example = "0.95" if name == "level" else "0.05"
        raise RegformulaError(f"{name} must be between 0 and 1, such as {example}, not {value!r}.")
    return float(value)
