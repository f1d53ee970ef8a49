"""What is behind a wrong answer, and whether a later wrong answer has the same cause."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite, nan

from regformula.working.answers import Answer
from regformula.working.bounds import Bounded
from regformula.working.graph import Graph, Slip
from regformula.working.hand import HandCalculation, Precision
from regformula.working.typeset import written

UNEXPLAINED = "no usual slip gives this value"
NAMESAKE = "this is the value of"
# A slip explains an answer only by landing this near it, not by having loose bounds.
_NEAR = 0.05
_MOST_SUSPECTS = 60


@dataclass(frozen=True)
class Fault:
    """A wrong answer, with the sets of the student's earlier values that it may have come from."""

    graph: Graph
    precision: Precision
    name: str
    answer: Answer
    starts: Sequence[Mapping[str, Bounded]]

    @property
    def explanation(self) -> str:
        """Name the slip, if it has a name."""
        quantity, answer, exact = (
            self.graph.quantities[self.name],
            self.answer,
            self.graph[self.name],
        )
        if self._slips:
            return self._slips[0].explanation
        if not quantity.whole and answer.digits > 1:
            if namesake := self._namesake():
                return f"{NAMESAKE} {namesake}"
            if answer.fits(self.precision.keep(Bounded(-exact))):
                return "the sign is wrong"
            if any(answer.fits(Bounded(exact * 10.0**power)) for power in (-3, -2, -1, 1, 2, 3)):
                return "the digits are right, but the decimal point is misplaced"
        if quantity.formula and len(quantity.formula) < 80:
            return f"{UNEXPLAINED}; it should be {written(quantity.formula)}"
        return f"{UNEXPLAINED}; work it out again"

    def explains(self, later: "Fault") -> bool:
        """Whether a later answer repeats this slip, or rests on the same unwritten wrong value."""
        if self._slips:
            return self.repeated(later) is not None
        for name, ends in self._suspects.items():
            found = [later._supposing(name, end) for end in ends]
            kept = later.precision.keep(Bounded(found[0].value).widened(1e-300)).radius
            implied = Bounded.spanning([each.value for each in found])
            if later.answer.fits(implied.widened(min(found[0].radius, 4 * kept))):
                return True
        return False

    def repeated(self, later: "Fault") -> str | None:
        """Name the likeliest of its slips that gives a later answer too."""
        named = [slip.explanation for slip in self._slips]
        repeats = later._distances(slip for slip in self.graph.slips if slip.explanation in named)
        return min((slip.explanation for _, slip in repeats), key=named.index, default=None)

    def _by(self, formulas: Mapping[str, str], fixed: Mapping[str, Bounded]) -> Bounded:
        return HandCalculation(self.graph, self.precision, formulas, fixed).value(self.name)

    def _supposing(self, name: str, value: float) -> Bounded:
        fixed = {**self.starts[0], name: Bounded(value)}
        return HandCalculation(self.graph, self.precision, {}, fixed, tables=False).value(self.name)

    @cached_property
    def _unwritten(self) -> list[str]:
        """The quantities behind the answer that the sheet does not give, itself included."""
        way = HandCalculation(self.graph, self.precision, {}, self.starts[-1])
        way.value(self.name)
        return [name for name in way.used if name not in self.starts[-1]]

    def _distances(self, slips: Iterable[Slip]) -> list[tuple[float, Slip]]:
        """Find the slips that give the answer, each with how far off it lands."""
        unwritten = set(self._unwritten)
        size = max(abs(self.answer.value), self.graph.width(self.name) / 2)
        return [
            (abs(value.value - self.answer.value) / size, slip)
            for slip in slips
            if not unwritten.isdisjoint(slip.formulas)
            for fixed in self.starts
            if self.answer.fits(value := self._by(slip.formulas, fixed))
        ]

    @cached_property
    def _slips(self) -> list[Slip]:
        """The known slips that give the answer, by nearness, and then the most direct first."""
        if self.answer.digits == 1 and self.answer.half_unit:
            return []
        found = self._distances(self.graph.slips)
        found.sort(key=lambda each: (self.name not in each[1].formulas, len(each[1].formulas)))
        found.sort(key=lambda each: round(each[0], 9))
        return [slip for distance, slip in found if distance <= _NEAR]

    @cached_property
    def _suspects(self) -> dict[str, list[float]]:
        """For each unwritten value, between what ends it would have to be to give the answer."""
        names = [name for name in self._unwritten if name not in self.starts[0]]
        if len(names) > _MOST_SUSPECTS:
            return {}
        ends = [self.answer.value + side * self.answer.half_unit for side in (-1, 1)]
        found = {n: [self._solve(n, end) for end in ends] for n in names if n != self.name}
        return {name: values for name, values in found.items() if all(map(isfinite, values))}

    def _solve(self, name: str, target: float) -> float:
        """Use the secant method."""

        def miss(value: float) -> float:
            return self._supposing(name, value).value - target

        a, b = self.graph[name], 1.01 * self.graph[name]
        at_a = miss(a)
        for _ in range(12):
            at_b = miss(b)
            if abs(at_b) <= 0.1 * self.answer.half_unit:
                return b
            if at_a == at_b or not isfinite(at_b - at_a):
                break
            a, at_a, b = b, at_b, b - at_b * (b - a) / (at_b - at_a)
        return nan

    def _namesake(self) -> str | None:
        """Find a similarly named value, such as RSS_single for RSS, equal to three digits."""
        stem = re.split(r"[_\d]", self.name)[0]
        similar = (name for name in self.graph.quantities if re.split(r"[_\d]", name)[0] == stem)
        matching = (name for name in similar if self.answer.fits(Bounded(self.graph[name])))
        return next(matching, None) if self.answer.digits > 2 else None
