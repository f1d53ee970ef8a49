"""Comparisons of levels in pairs, with the adjustment for their number."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regformula import limits
from regformula.arrays import Array, slices
from regformula.data.columns import positions
from regformula.errors import RegformulaError, require_choice, unknown
from regformula.inference.adjust import METHODS
from regformula.inference.functions import Deferred, LinearFunctions
from regformula.inference.linear_fit import Estimates, joined


def find_level(levels: Sequence[Hashable], label: Any, noun: str = "group") -> int:
    """Find a level by its label, or by its label as text."""
    texts = [str(level) for level in levels]
    found = positions([label], levels)[0] if pd.api.types.is_hashable(label) else -1
    if found < 0 and str(label) not in texts:
        raise unknown(noun, label, levels)
    return int(found) if found >= 0 else texts.index(str(label))


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs of levels, each taken as left minus right."""

    levels: Sequence[Hashable]
    left: Array
    right: Array

    @classmethod
    def of(cls, levels: Sequence[Hashable], reference: Any = None) -> "Pairs":
        """Pair each level with every later one, or else with the reference."""
        size = len(levels)
        if reference is not None:
            position = find_level(levels, reference)
            return cls(levels, np.delete(np.arange(size), position), np.full(size - 1, position))
        require_few_pairs(size * (size - 1) // 2, size)
        return cls(levels, *np.triu_indices(size, 1))

    def __len__(self) -> int:
        return len(self.left)

    def labels(self, sign: str = "-") -> list[str]:
        """Name each pair. A combination of levels is written as a:b."""
        names = [":".join(map(str, v)) if isinstance(v, Combination) else v for v in self.levels]
        pairs = zip(self.left.tolist(), self.right.tolist(), strict=True)
        return [f"{names[left]} {sign} {names[right]}" for left, right in pairs]

    def differences(self, functions: LinearFunctions) -> Deferred:
        """Subtract in pairs the functions of the levels."""
        return Deferred(len(self), lambda i: functions[self.left[i]] - functions[self.right[i]])

    def in_blocks(self, work: Callable[[Array, Array], Estimates]) -> Estimates:
        """Work through the pairs a few thousand at a time."""
        return joined(work(self.left[i], self.right[i]) for i in slices(len(self), 4096))


class Combination(tuple[Hashable, ...]):
    """One level of each of several factors."""


def require_few_pairs(pairs: int, levels: int) -> None:
    """Refuse a table of too many pairs."""
    if pairs > limits.PAIRS:
        raise RegformulaError(
            f"{levels:,} groups make {pairs:,} pairs; the limit is {limits.PAIRS:,}. "
            "Compare the groups with one reference= instead, or use contrast()."
        )


def adjustment(adjust: str, reference: Any, comparisons: int) -> str:
    """Check the method of adjustment. With a reference, Dunnett's stands in for Tukey's."""
    require_choice("adjust", adjust, METHODS)
    if adjust == "dunnett" and reference is None:
        raise RegformulaError(
            "Dunnett's method compares each group with one. Name it with reference=."
        )
    method = "dunnett" if adjust == "tukey" and reference is not None else adjust
    if method == "dunnett" and comparisons > limits.DUNNETT_COMPARISONS:
        raise RegformulaError(
            f"Dunnett's method is limited to {limits.DUNNETT_COMPARISONS} comparisons. "
            'Use adjust="holm".'
        )
    return method
