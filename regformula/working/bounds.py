"""Numbers that carry a bound on what rounding may have done to them (affine arithmetic).

Each rounding is an unknown between -1 and 1 with a coefficient. Because a value that is used twice
carries the same unknowns both times, errors that cancel in the algebra cancel here too.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from math import floor, inf, isfinite, log10, nan, sqrt


@dataclass(frozen=True)
class Bounded:
    """A value, plus a sum of unknown rounding errors."""

    value: float
    errors: Mapping[object, float] = field(default_factory=dict)

    @property
    def radius(self) -> float:
        """The farthest that the errors can take it from its value."""
        return sum(map(abs, self.errors.values()))

    @staticmethod
    def spanning(values: Collection[float]) -> "Bounded":
        """Build a value that may be anywhere from the least of some numbers to the greatest."""
        return Bounded((min(values) + max(values)) / 2).widened((max(values) - min(values)) / 2)

    def widened(self, error: float) -> "Bounded":
        """Add a new, independent error."""
        return Bounded(self.value, {**self.errors, object(): error}) if error else self

    def rounded(self, digits: int) -> "Bounded":
        """Allow for rounding to some significant digits."""
        size = abs(self.value) + self.radius
        if not size or not isfinite(size):
            return self
        if not self.errors:  # the rounding is known, and keeping more digits only makes it smaller
            return self.widened(abs(float(f"{self.value:.{digits}g}") - self.value))
        return self.widened(0.5 * 10.0 ** (floor(log10(size)) - digits + 1))

    @staticmethod
    def linear(value: float, terms: Iterable[tuple[float, "Bounded"]]) -> "Bounded":
        """Build a value whose errors are a linear combination of others' errors."""
        errors: defaultdict[object, float] = defaultdict(float)
        for slope, term in terms:
            for source, error in term.errors.items():
                errors[source] += slope * error
        return Bounded(value, errors)

    def __add__(self, other: "Bounded") -> "Bounded":
        return self.linear(self.value + other.value, [(1, self), (1, other)])

    def __sub__(self, other: "Bounded") -> "Bounded":
        return self.linear(self.value - other.value, [(1, self), (-1, other)])

    def __mul__(self, other: "Bounded") -> "Bounded":
        product = self.linear(self.value * other.value, [(other.value, self), (self.value, other)])
        return product.widened(self.radius * other.radius)

    def __truediv__(self, other: "Bounded") -> "Bounded":
        size, radius = abs(other.value), other.radius
        if not size:
            return Bounded(nan)
        curvature = (radius / size) ** 2 / (size - radius) if radius < size else inf
        inverse = self.linear(1 / other.value, [(-1 / size / size, other)])
        return self * inverse.widened(curvature)

    def sqrt(self) -> "Bounded":
        """Take the square root. A student whom a slip has left with a minus sign drops it."""
        if self.value < 0:
            return (Bounded(0.0) - self).sqrt()
        if not self.value > 0:
            return self if self.value == 0 else Bounded(nan)
        root, radius = sqrt(self.value), self.radius
        curvature = abs(root - sqrt(max(self.value - radius, 0)) - radius / (2 * root))
        return self.linear(root, [(0.5 / root, self)]).widened(curvature)
