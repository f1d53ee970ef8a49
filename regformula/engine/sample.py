"""The rows behind a result, and the passes made over them."""

import copy
import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd

from regformula.data.batch import Batch, Dropped
from regformula.data.columns import Labels
from regformula.data.source import Reduction, Source
from regformula.data.spread import Spread
from regformula.formula import transforms
from regformula.formula.evaluate import Recipe, Scope, learns
from regformula.formula.terms import Call, Expression, walk

T = TypeVar("T")

FEW_VALUES = 6


class Job(Protocol[T]):
    """A reduction of the rows that can be done batch by batch. Equal jobs are done once."""

    def of(self, scope: Scope) -> T:
        """Reduce one batch."""

    def merge(self, parts: Sequence[T]) -> T:
        """Combine the results of several batches."""


@dataclass(frozen=True)
class MeasureSpread:
    """The job of finding an expression's mean and range, by group if one is given."""

    values: Expression
    groups: Expression | None = None

    def of(self, scope: Scope) -> Spread:
        """Reduce one batch."""
        groups = None if self.groups is None else scope.labels(self.groups)
        return Spread.of(scope.numbers(self.values).astype(float, copy=False), groups)

    def merge(self, parts: Sequence[Spread]) -> Spread:
        """Combine the results of several batches."""
        return Spread.merge(parts)


@dataclass(frozen=True)
class FindFewValues:
    """The job of listing a column's distinct values, which stops once there are many."""

    column: str

    def of(self, scope: Scope) -> frozenset[float]:
        """Reduce one batch."""
        values = scope.batch.columns[self.column]
        assert not isinstance(values, Labels)
        distinct = np.unique(values[:256])
        if len(distinct) <= FEW_VALUES:
            distinct = pd.unique(values)
        return frozenset(distinct[: FEW_VALUES + 1].tolist())

    def merge(self, parts: Sequence[frozenset[float]]) -> frozenset[float]:
        """Combine the results of several batches."""
        return frozenset().union(*parts)


class Sample:
    """Complete rows, with the recipe that turns them into factor values."""

    def __init__(self, source: Source, recipe: Recipe) -> None:
        self.source = source
        self.recipe = recipe
        self.first = Scope(source.first, recipe, source.first.partial)
        self._done: dict[Any, Any] = {}

    def fold(self, work: Callable[[Scope], T], merge: Callable[[Sequence[T]], T]) -> T:
        """Make one pass, reducing each batch that has rows and merging the parts."""
        result: T = self.source.reduce(self._reduction(work, merge))[0]
        return result

    def learn(self, expressions: Iterable[Expression]) -> None:
        """Let every transform in these expressions see all the rows."""
        for whole in expressions:
            for call in walk(whole):
                if isinstance(call, Call) and learns(call) and call not in self.recipe.states:
                    with self.recipe.explaining(call):
                        state = transforms.learn(call, partial(self._survey, call))
                    self.recipe.states[call] = state

    def run(self, job: Job[T], *later: Job[Any]) -> T:
        """Do a job. Where a pass means reading again, jobs wanted `later` share this one."""
        if job not in self._done:
            jobs = [j for j in dict.fromkeys([job, *later]) if j not in self._done]
            wanted, *others = (self._reduction(j.of, j.merge) for j in jobs)
            self._done.update(zip(jobs, self.source.reduce(wanted, others), strict=False))
        result: T = self._done[job]
        return result

    @property
    def dropped(self) -> Dropped:
        """The rows that were left out."""
        return self.source.dropped

    def _reduction(
        self, work: Callable[[Scope], T], merge: Callable[[Sequence[T]], T]
    ) -> Reduction:
        if self.source.whole is not None:
            return Reduction(lambda _: work(self.first), merge)
        return Reduction(partial(_on_batch, work, self.recipe), merge)

    def _survey(self, call: Call, work: Callable[..., T], merge: Callable[[Sequence[T]], T]) -> T:
        return self.fold(lambda scope: work(*scope.arguments(call)), merge)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out functions that cannot be pickled. Their values on these rows are kept."""
        functions = {name: f for name, f in self.recipe.functions.items() if _can_pickle(f)}
        first = copy.copy(self.first)
        first.recipe = replace(self.recipe, functions=functions)
        return vars(self) | {"recipe": first.recipe, "first": first}


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Merge tables that have a row for each observation."""
    return pd.concat(tables)


def _can_pickle(function: object) -> bool:
    try:
        pickle.dumps(function)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return True


def _on_batch(work: Callable[[Scope], T], recipe: Recipe, batch: Batch) -> T:
    return work(Scope(batch, recipe, partial=True))
