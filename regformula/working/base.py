"""What the working of every model consists of."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regformula.analyses.analysis import Analysis
from regformula.analyses.matrices import NormalEquations
from regformula.arrays import Array
from regformula.report.blocks import Block
from regformula.working.formulas import Parts, add_standard_error, add_test, combination
from regformula.working.graph import Graph

# Up to this many, the entries of matrices are quantities, and weighted sums are written out.
TERMS_WORKED = 9


class Tested(NamedTuple):
    """An estimate that the working tests: what the result calls it, and the names of its parts."""

    label: str
    parts: Parts


class Working(ABC):
    """A hand calculation: its quantities, the steps that show them, and its matrices."""

    suffix = ""  # of the names of this model's own error, such as RSS_parallel
    first = 0  # the number of the first parameter, in names such as XtY0
    swapped: Sequence[int] = ()  # the parameters' places if two groups are taken the other way

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.options = analysis.options
        self.graph = Graph()
        self.parameters: Sequence[str] = ()  # their names in the graph
        self.tested: dict[str, Tested] = {}
        self.labels: dict[str, str] = {}  # further names that `quantities` lists

    @abstractmethod
    def steps(self) -> Iterator[Block]:
        """Give the model answer."""

    @abstractmethod
    def combine(self, graph: Graph, weights: Array) -> tuple[str, str] | None:
        """Write b'β and b'(X'X)⁻¹b, where they can be worked by hand. Steps may be added."""

    def fitted(self, graph: Graph, row: Array) -> tuple[str, str] | None:
        """Do the same for a row of X."""
        return self.combine(graph, row)

    @cached_property
    def equations(self) -> NormalEquations:
        """The matrices, in the order of the parameters."""
        return NormalEquations(self.analysis)

    @property
    def usual_form(self) -> tuple[NormalEquations, Sequence[str]]:
        """The matrices that a student would solve, and the names of the estimates they give."""
        return self.equations, self.parameters

    def entry(self, *places: int) -> str:
        """Name an entry of X'Y, or of (X'X)⁻¹."""
        numbers = "".join(str(self.first + place) for place in sorted(places))
        return f"XtY{numbers}" if len(places) == 1 else f"C{numbers}"

    def add_entries(self, graph: Graph) -> dict[str, str]:
        """Add the entries of the matrices. Give the estimates and RSS in terms of them."""
        equations, names = self.usual_form
        places, formulas = range(len(names)), {}
        for j, name in enumerate(names):
            graph.give(self.entry(j), equations.products[j, -1])
            for i in places[j:]:
                graph.give(self.entry(j, i), equations.inverse[j, i])
            products = (f"{self.entry(j, i)} * {self.entry(i)}" for i in places)
            formulas[name] = f"sum({', '.join(products)})"
        if "YtY" not in graph:
            graph.give("YtY", equations.products[-1, -1])
        explained = (f"{name} * {self.entry(j)}" for j, name in enumerate(names))
        return formulas | {f"RSS{self.suffix}": f"YtY - sum({', '.join(explained)})"}

    def add_estimate(
        self,
        graph: Graph,
        name: str,
        se: str,
        weights: Array,
        added: float = 0,
        point: bool = False,
    ) -> None:
        """Add b'β plus a known number, its factor b'(X'X)⁻¹b, and its standard error."""
        fit, factor = self.analysis.fit, f"{name}_factor"
        few = np.count_nonzero(weights) <= TERMS_WORKED
        formulas = (self.fitted if point else self.combine)(graph, weights) if few else None
        functions = self.analysis.parameters.mixed(weights[None])
        if formulas is None:
            graph.give(name, fit.estimate(functions)[0] + added)
            graph.give(factor, fit.using(fit.error).covariance(functions)[0, 0])
        else:
            graph.define(name, formulas[0] + f" {'-+'[added > 0]} {abs(added)!r}" * bool(added))
            graph.define(factor, formulas[1])
        if fit.robust is None:
            add_standard_error(graph, se, factor, self.suffix)
        else:
            graph.give(se, fit.estimate_with_error(functions)[1][0])

    def test(
        self, name: str, factor: str | None, parts: Parts | None = None, label: str = ""
    ) -> None:
        """Test a parameter, first adding its standard error if the factor for that is given."""
        parts = parts or Parts.of(name)
        if factor:
            add_standard_error(self.graph, parts.se, factor, self.suffix)
        add_test(self.graph, name, parts, self.suffix)
        self.tested[name] = Tested(label or name, parts)

    def name_parameters(self, names: Sequence[str]) -> None:
        """Let the result's own names for the parameters stand for these."""
        for name, label in zip(names, self.analysis.parameter_names, strict=False):
            if label != name:
                self.labels[f"{label} (term)" if label in self.graph else label] = name
        self.graph.aliases |= self.labels

    def give_weight(self, name: str, weight: float, count: str) -> str:
        """Add a total weight, unless that is the count. Give the name to use for it."""
        if self.analysis.problem.weights is None and abs(weight / self.graph[count] - 1) < 1e-9:
            return count
        self.graph.give(name, weight)
        return name

    def forget_error(self, reason: str) -> None:
        """Make NaN of all that rests on Syy, when that was not given."""
        unknown = {
            name: quantity._replace(given=Decimal("NaN"))
            for name, quantity in self.graph.quantities.items()
            if quantity.given is not None and name.startswith(("Syy", "YtY", "RSS", "SS", "F"))
        }
        self.graph = self.graph.changed(unknown)
        self.graph.limitation = reason


def row_letter(graph: Graph) -> str:
    """Start the names of the steps of a combination: b, or x for a point beside a contrast."""
    return "x" if "estimate" in graph else "b"


def orthogonal(weights: Array, names: Sequence[str], diagonal: Sequence[str]) -> tuple[str, str]:
    """Write b'β and b'(X'X)⁻¹b where X'X is diagonal."""
    return combination(weights, names), combination(weights**2, [f"1 / {d}" for d in diagonal])
