"""Verdicts on one student's answers, each judged in the light of that student's earlier ones.

Take RSS = 5.425, df = 54 and s2 = 0.1005, where df should be 52. RSS is right. No right route gives
54, so df is wrong, and the slip N - 2 explains it. s2 is off, but 5.425 / 54 gives it: it follows.
"""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from regformula.errors import listed
from regformula.working.answers import ENOUGH_DIGITS, Answer, digits_shown, precision_of
from regformula.working.bounds import Bounded
from regformula.working.graph import P_VALUES, QUANTILES, Graph, Route
from regformula.working.hand import HandCalculation, Precision
from regformula.working.slips import NAMESAKE, UNEXPLAINED, Fault

SOUND = ("right", "rounding", "reversed")
CREDITED = (*SOUND, "follows")
EXACT = "exact to the digits given"
REVERSED = "right for the groups taken in the opposite order"
_ROUTES_AT_ONCE = 2
_MATRIX_ENTRY = re.compile(r"C\d\d|XtY\d|YtY")


class Mark(NamedTuple):
    """The verdict on one answer."""

    given: float
    exact: float
    verdict: str
    explanation: str


class Sheet:
    """One student's answers, marked in the order of the working."""

    def __init__(self, graph: Graph, answers: Mapping[str, Answer], digits: int | None) -> None:
        shown, decimals = digits_shown(graph, answers)
        self.precision = precision_of(shown, decimals) if digits is None else Precision(digits)
        self.marks: dict[str, Mark] = {}
        self._graph, self._answers = graph, answers
        self._shown = shown if digits is None else digits
        units = (a.half_unit for n, a in answers.items() if not graph.quantities[n].calls(P_VALUES))
        self._finest = min(units, default=0)
        self._own: dict[str, Bounded] = {}  # what later steps may have used
        self._off: set[str] = set()  # those of them that rounding does not explain
        self._faults: list[Fault] = []

    def carry(self, name: str, value: float, half_unit: float, sound: bool) -> None:
        """Let later steps start from one of the student's values."""
        own = Bounded(value)
        is_exact = abs(value - self._graph[name]) <= 1e-12 * abs(value)
        if not is_exact and not self._graph.quantities[name].whole:
            own = own.widened(max(half_unit, self.precision.keep(own).radius))
        self._own[name] = own
        if not sound:
            self._off.add(name)

    def mark(self) -> dict[str, Mark]:
        """Judge every answer."""
        for name in filter(self._answers.__contains__, self._graph.quantities):
            answer = self._as_meant(name)
            verdict, explanation, answer = self._judge(name, answer)
            self.marks[name] = Mark(answer.value, self._graph[name], verdict, explanation)
            # Nothing follows from a guess, or from a row of zeros.
            is_guess = self._shown < ENOUGH_DIGITS and self._too_coarse(name, answer)
            if verdict in CREDITED or (answer.value and not is_guess):
                self.carry(name, answer.value, answer.half_unit, verdict in SOUND)
        return self.marks

    def _as_meant(self, name: str) -> Answer:
        """Give back the trailing zeros that a float or a whole number does not show."""
        answer, quantity = self._answers[name], self._graph.quantities[name]
        if quantity.whole:
            return answer._replace(half_unit=0)
        if quantity.calls(P_VALUES) and answer.hidden_zeros:
            return answer._replace(half_unit=min(answer.half_unit, 0.005))
        if answer.is_bound:
            half = answer.value / 2
            return Answer(half, half, 0) if quantity.calls(P_VALUES) else Answer(answer.value, 0, 0)
        if not answer.hidden_zeros:
            return answer
        shown = max(self._shown, 2) if quantity.calls(QUANTILES) else self._shown
        padded = answer.padded(min(shown, ENOUGH_DIGITS, answer.digits + answer.hidden_zeros))
        # On a sheet rounded to four decimals, 0.0099 has lost no zero.
        is_last_decimal = answer.half_unit == self._finest
        return answer if is_last_decimal and answer.digits > 1 else padded

    def _judge(self, name: str, answer: Answer) -> tuple[str, str, Answer]:
        exact = self._graph[name]
        # A coarse answer may only lack its trailing zeros, and is tried with them first.
        coarse = self._too_coarse(name, answer)
        fine = answer.padded(ENOUGH_DIGITS) if coarse else answer
        is_judged = not coarse or fine != answer or not answer.value
        if is_judged and (fine.fits(Bounded(exact)) or (not fine.value and self._vanishes(name))):
            return "right", EXACT, fine
        credit = self._credit(name, fine) if is_judged else None
        if credit and (not coarse or self._shown >= ENOUGH_DIGITS or credit[0] == "follows"):
            return *credit, fine
        if not answer.value:
            return "wrong", "the value is not zero; give at least two significant digits", answer
        if coarse and (answer.fits(Bounded(exact)) or self._credit(name, answer)):
            return "imprecise", "too few digits to tell; give three significant figures", answer
        starts = [self._own, *[self._sound] * bool(self._off)]
        fault = Fault(self._graph, self.precision, name, answer, [dict(start) for start in starts])
        for earlier in self._faults:
            if not coarse and earlier.explains(fault):
                if slip := earlier.repeated(fault):  # two answers tell slips apart better than one
                    self.marks[earlier.name] = self.marks[earlier.name]._replace(explanation=slip)
                return "follows", f"off by the same slip as your {earlier.name}", answer
        self._faults.append(fault)
        return "wrong", fault.explanation, answer

    def _vanishes(self, name: str) -> bool:
        """Whether a value is zero but for the rounding error of the data."""
        way = HandCalculation(self._graph, Precision(14), {}, {})
        return Answer(0, 0, 0).fits(way.value(name))

    def _too_coarse(self, name: str, answer: Answer) -> bool:
        """Whether the last digit is worth over a tenth of the value, or of a limit's interval."""
        graph, unit = self._graph, 2 * answer.half_unit * (1 - 1e-9)
        if graph.quantities[name].whole or answer.digits >= ENOUGH_DIGITS:
            return False
        if graph.quantities[name].calls(P_VALUES):
            return unit > 0.01
        if width := graph.width(name):
            return unit > 0.1 * width
        return unit > 0.1 * abs(answer.value) or not answer.value

    @property
    def _sound(self) -> dict[str, Bounded]:
        return {name: value for name, value in self._own.items() if name not in self._off}

    def _credit(self, name: str, answer: Answer) -> tuple[str, str] | None:
        """Reach the answer from the student's values, or failing that, from the sound ones."""
        for fixed in (self._own, *[self._sound] * bool(self._off)):
            for way in self._ways(name, fixed):
                if not answer.fits(way.value(name)):
                    continue
                if off := [n for n in fixed if n in way.used and n in self._off]:
                    return "follows", f"right given your own {listed(off)}"
                cause = f"keeping {self.precision.digits} digits at each step"
                if self._graph.quantities[name].calls(QUANTILES):
                    cause = "reading a printed table"
                distance = abs(answer.value - self._graph[name])
                return "rounding", f"off by {distance:.2g}, which {cause} can cause"
        return None

    @cached_property
    def _routes(self) -> list[Route]:
        """The graph's routes, and one from matrices that are rounded as this student would."""
        entries = filter(_MATRIX_ENTRY.fullmatch, self._graph.quantities)
        rounded = {name: f"{self._graph[name]:.{self.precision.digits}g}" for name in entries}
        return [*self._graph.routes, Route({n: v for n, v in rounded.items() if v != "nan"})]

    def _ways(self, name: str, fixed: Mapping[str, Bounded]) -> Iterator[HandCalculation]:
        """Work a quantity by the usual route, and then by others.

        Another route takes sound values just as written. With their half units, one that cancels
        digits would excuse real slips, and a student who kept more digits is near the usual route.
        """
        literal = {n: v if n in self._off else Bounded(v.value) for n, v in fixed.items()}
        usable = [route for route in self._routes if route.needs <= fixed.keys()]
        chosen: list[list[Route]] = [[]]
        for routes in chosen:
            formulas = ChainMap(*(dict(route.formulas) for route in routes))
            way = HandCalculation(
                self._graph, self.precision, formulas, literal if routes else fixed
            )
            way.value(name)
            yield way
            if len(routes) < _ROUTES_AT_ONCE:
                free = way.used.keys() - fixed.keys() - formulas.keys()
                chosen += ([*routes, r] for r in usable if not free.isdisjoint(r.formulas))


def better_order(usual: Mapping[str, Mark], mirrored: Mapping[str, Mark]) -> dict[str, Mark]:
    """Take two groups in whichever order loses fewer marks, the same on the whole sheet."""

    def losses(marks: Mapping[str, Mark]) -> tuple[int, ...]:
        lost = [mark for mark in marks.values() if mark.verdict not in CREDITED]
        unexplained = sum(mark.explanation.startswith((UNEXPLAINED, NAMESAKE)) for mark in lost)
        return sum(mark.verdict == "wrong" for mark in lost), len(lost), unexplained

    is_reversed = losses(mirrored) < losses(usual)
    chosen, other = (mirrored, usual) if is_reversed else (usual, mirrored)
    marks = dict(chosen)
    for name, mark in chosen.items():
        differs = abs(mark.exact - other[name].exact) > 1e-9 * abs(mark.exact)
        if mark.verdict == "wrong" and other[name].verdict == "right":
            mixed = "this takes the groups in the opposite order to the rest of the sheet"
            marks[name] = mark._replace(explanation=mixed)
        elif is_reversed and differs and mark.verdict in SOUND:
            marks[name] = Mark(mark.given, usual[name].exact, "reversed", REVERSED)
        elif is_reversed and differs and mark.verdict == "wrong":
            reason = f"{mark.explanation}, with the groups in the opposite order"
            marks[name] = mark._replace(explanation=reason)
    return marks
