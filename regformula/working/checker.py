"""Verdicts on hand-calculated answers, from rounding bounds carried through the working."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from math import isfinite, isnan
from numbers import Integral, Real
from typing import Any

import pandas as pd
from tabulate import tabulate

from regformula.analyses.tables import table
from regformula.errors import RegformulaError, listed, unknown
from regformula.working.bounds import Bounded
from regformula.working.graph import Graph, HandCalculation

_PARTNERS = re.compile(r"(_low|_high|\d)$")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}((,\d{3})+\.\d*|(,\d{3}){2,}|( \d{3})+(\.\d*)?)")
TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Answer:
    """A value as written, which stands for anything within half a unit of its last digit."""

    value: float
    half_unit: float

    @classmethod
    def read(cls, name: str, written: Any) -> "Answer":
        """Read a number, or text that spells one."""
        text = str(written).strip().replace("−", "-").replace("–", "-")
        if TWO_WAYS.fullmatch(text):
            raise RegformulaError(
                f"{name}={text!r} can be read two ways. Write it with a decimal point, or with no "
                "comma."
            )
        text = re.sub("[, ]", "", text) if _GROUPED.fullmatch(text) else text.replace(",", ".")
        if (
            not isinstance(written, str | Real | Decimal)
            or not _NUMBER.fullmatch(text)
            or not isfinite(float(text))
        ):
            raise RegformulaError(f"{name}={written!r:.60} is not a number.")
        half_unit = float(Decimal(5).scaleb(int(Decimal(text).as_tuple().exponent) - 1))
        return cls(float(text), half_unit)

    def miss(self, target: Bounded) -> float:
        """Give the distance from a target, as a share of what rounding allows."""
        radius = target.radius
        # Where rounding could destroy a value altogether, it cannot vouch for just any answer.
        allowed = (
            self.half_unit
            + (radius if isfinite(radius) else abs(target.value))
            + 1e-11 * abs(target.value)
        )
        distance = abs(self.value - target.value) / (allowed or 1e-300)
        return float("inf") if isnan(distance) else distance


@dataclass(frozen=True)
class Mark:
    """The verdict on one answer."""

    given: float
    exact: float
    verdict: str
    explanation: str


class Verdicts(pd.DataFrame):
    """A DataFrame that is displayed whole, since pandas would cut each explanation short.

    Any operation on it gives an ordinary DataFrame.
    """

    def __repr__(self) -> str:
        cells = self.map(lambda cell: f"{cell:.7g}" if isinstance(cell, float) else cell)
        align = ["right" if dtype.kind in "fi" else "left" for dtype in self.dtypes]
        return tabulate(
            cells.itertuples(name=None),
            [str(self.index.name or ""), *self.columns],
            "plain",
            disable_numparse=True,
            colalign=["left", *align],
        )

    def _repr_html_(self) -> str:
        html = self.to_html(classes="tex2jax_ignore mathjax_ignore")
        return re.sub("<(t[dh])>", r'<\1 style="text-align: left">', html)


def checked_digits(digits: Any) -> int:
    """Check the number of significant digits that a hand calculation keeps."""
    if not isinstance(digits, Integral) or not 2 <= int(digits) <= 15:
        raise RegformulaError(f"digits must be a whole number from 2 to 15, not {digits!r}.")
    return int(digits)


def check(graph: Graph, answers: Mapping[str, Any], digits: int) -> pd.DataFrame:
    """Tabulate verdicts, in the order of the working."""
    if not answers:
        raise RegformulaError(
            f"Give answers by name. The names are {listed(graph.quantities, 30)}."
        )
    for name in answers:
        require_quantity(graph, name)
    marks = mark(
        graph, {name: Answer.read(name, written) for name, written in answers.items()}, digits
    )
    first_wrong = next((found for found in marks.values() if found.verdict == "wrong"), None)
    reasons = (
        "first step to go wrong: " * (found is first_wrong) + found.explanation
        for found in marks.values()
    )
    columns = {
        field: [getattr(found, field) for found in marks.values()]
        for field in ("given", "exact", "verdict")
    }
    columns["explanation"] = [f"{reason[0].upper()}{reason[1:]}." for reason in reasons]
    return Verdicts(table(columns, marks))


def require_quantity(graph: Graph, name: str) -> None:
    """Refuse a name that has no value in this working."""
    if name not in graph.quantities:
        raise RegformulaError(
            f"{unknown('working value', name, graph.quantities)} {graph.limitation}".strip()
        )
    if isnan(graph.values[name]):
        raise RegformulaError(f"{name} has no value for these data, so it cannot be checked.")


def mark(graph: Graph, answers: Mapping[str, Answer], digits: int) -> dict[str, Mark]:
    """Judge each answer, in the light of the same student's earlier ones."""
    marks: dict[str, Mark] = {}
    earlier: dict[str, Bounded] = {}
    # A zero has no significant digit, so it stands only for a value that is zero.
    largest = max(abs(graph.values[n]) for n, q in graph.quantities.items() if q.formula is None)
    answers = {
        name: answer if answer.value else Answer(0.0, min(answer.half_unit, 1e-13 * largest))
        for name, answer in answers.items()
    }
    for name in filter(answers.__contains__, graph.quantities):
        answer = answers[name]
        verdict, explanation = _Judge(graph, digits, name, answer, earlier).verdict()
        if verdict == "reversed" and (other := _fixes_order(graph, answers, digits, name)):
            verdict = "wrong"
            explanation = f"this takes the groups in the opposite order to your {other}"
        marks[name] = Mark(answer.value, graph.values[name], verdict, explanation)
        own = Bounded(answer.value)
        if not graph.quantities[name].whole:
            # A value that is off may have been carried on with more digits than were written.
            own = own.rounded(digits).widened(
                0 if verdict in ("right", "rounding") else answer.half_unit
            )
        if answer.value or verdict != "wrong":  # nothing follows from a row of zeros
            earlier[name] = own
    return marks


def _fixes_order(graph: Graph, answers: Mapping[str, Answer], digits: int, name: str) -> str | None:
    """Find an answer like this one, such as the other limit, that needs the usual group order."""
    for other, answer in answers.items():
        if _PARTNERS.sub("", other) == _PARTNERS.sub("", name):
            judge = _Judge(graph, digits, other, answer, {})
            if judge.reached({}, mirrored=False) and not judge.reached({}, mirrored=True):
                return other
    return None


@dataclass(frozen=True)
class _Judge:
    graph: Graph
    digits: int
    name: str
    answer: Answer
    earlier: Mapping[str, Bounded]

    def verdict(self) -> tuple[str, str]:
        exact = self.graph.values[self.name]
        if self.answer.miss(Bounded(exact)) <= 1:
            return "right", "exact to the digits given"
        if self.reached({}, mirrored=False):
            off = abs(self.answer.value - exact)
            return (
                "rounding",
                f"off by {off:.2g}, which keeping {self.digits} digits at each step can cause",
            )
        if self.graph.mirror and self.reached({}, mirrored=True):
            return "reversed", "right for the groups taken in the opposite order"
        if self.earlier and (way := self.reached(self.earlier, mirrored=False)):
            own = [name for name in self.earlier if name in way.used]
            off_values = [
                n
                for n in own
                if abs(self.earlier[n].value - self.graph.values[n])
                > 1e-3 * abs(self.graph.values[n])
            ]
            return "follows", f"right given your own {listed(off_values or own)}"
        if not self.answer.value:
            return "wrong", "the value is not zero; give at least one significant digit"
        if slips := list(self._slips()):
            return "wrong", min(slips)[-1]
        if namesake := self._namesake():
            return "wrong", f"this is the value of {namesake}"
        if self.answer.miss(Bounded(-exact).rounded(self.digits)) <= 1:
            return "wrong", "the sign is wrong"
        if any(
            self.answer.miss(Bounded(exact * 10.0**power)) <= 1 for power in (-3, -2, -1, 1, 2, 3)
        ):
            return "wrong", "the digits are right, but the decimal point is misplaced"
        formula = self.graph.quantities[self.name].formula
        return "wrong", "no usual slip gives this value; " + (
            f"it should be {formula}"
            if formula and len(formula) < 80
            else "work it out again from the data"
        )

    def reached(self, fixed: Mapping[str, Bounded], mirrored: bool) -> HandCalculation | None:
        """Find a right route that leads to the answer."""
        routes = self.graph.routes
        for route in ({}, *routes, ChainMap(*map(dict, routes))):
            way = HandCalculation(self.graph, self.digits, route, fixed, mirrored)
            if self.answer.miss(way.value(self.name)) <= 1:
                return way
        return None

    def _namesake(self) -> str | None:
        """Find a similarly named value, such as RSS_single for RSS, equal to three digits."""
        if self.answer.half_unit > 0.005 * abs(self.answer.value):
            return None
        stem = re.split(r"[_\d]", self.name)[0]
        matching = (
            name
            for name, value in self.graph.values.items()
            if name.startswith(stem) and self.answer.miss(Bounded(value)) <= 1
        )
        return next(matching, None)

    def _slips(self) -> Iterator[tuple[float, int, str]]:
        """Find the known slips that give the answer, to be ranked by nearness, then simplicity."""
        usual = HandCalculation(self.graph, self.digits, {}, {})
        usual.value(self.name)
        starts = [(self.earlier, False), ({}, False), ({}, True)][
            not self.earlier : 2 + bool(self.graph.mirror)
        ]
        for slip in self.graph.slips:
            if usual.used.isdisjoint(slip.formulas):
                continue
            for fixed, mirrored in starts:
                value = HandCalculation(
                    self.graph, self.digits, slip.formulas, fixed, mirrored
                ).value(self.name)
                # A slip explains an answer only by landing near it, not by having loose bounds.
                distance = abs(value.value / self.answer.value - 1)
                if distance <= 0.05 and self.answer.miss(value) <= 1:
                    yield (
                        distance,
                        len(slip.formulas),
                        slip.explanation + ", with the groups in the opposite order" * mirrored,
                    )
