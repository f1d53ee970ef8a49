"""The rows behind a result, and the passes made over them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from regformula.data.batch import Batch
from regformula.data.columns import Labels
from regformula.data.source import Reduction, Source
from regformula.data.spread import Spread
from regformula.formula import transforms
from regformula.formula.evaluate import ModelFrame, Recipe, learns
from regformula.formula.terms import CENTRED, Call, Constant, Expression, walk
from regformula.threads import serial_blas

T = TypeVar("T")
# Gives a batch with one more column, computed from its others.
Derivation: TypeAlias = Callable[[ModelFrame], Batch]

FEW_VALUES = 12


class Job(Protocol[T]):
    """A reduction of the rows that can be done batch by batch. Equal jobs are done once."""

    def of(self, frame: ModelFrame) -> T:
        """Reduce one batch."""

    def merge(self, parts: Sequence[T]) -> T:
        """Combine the results of several batches."""


@dataclass(frozen=True)
class MeasureSpread:
    """The job of finding an expression's mean and range, by group if one is given."""

    values: Expression
    groups: Expression | None = None
    merge = staticmethod(Spread.merge)

    def of(self, frame: ModelFrame) -> Spread:
        """Reduce one batch."""
        groups = None if self.groups is None else frame.labels(self.groups)
        return Spread.of(frame.numbers(self.values).astype(float, copy=False), groups)


@dataclass(frozen=True)
class FindFewValues:
    """The job of listing a column's distinct values, which stops once there are many."""

    column: str

    def of(self, frame: ModelFrame) -> frozenset[float]:
        """Reduce one batch."""
        values = frame.batch.columns[self.column]
        assert not isinstance(values, Labels)
        distinct = np.unique(values[:256])
        if len(distinct) <= FEW_VALUES:
            distinct = pd.unique(values)
        return frozenset(distinct[: FEW_VALUES + 1].tolist())

    def merge(self, parts: Sequence[frozenset[float]]) -> frozenset[float]:
        """Combine the results of several batches."""
        return frozenset().union(*parts)


class Sample:
    """Complete rows, with the recipe that turns them into the values of factors."""

    def __init__(self, source: Source, recipe: Recipe, derived: Sequence[Derivation] = ()) -> None:
        self.source = source
        self.recipe = recipe
        self._derived = tuple(derived)
        self.first = framed(source.first, recipe, self._derived)
        self._done: dict[Any, Any] = {}

    @property
    def whole(self) -> ModelFrame | None:
        """All the rows at once, where that takes no more reading."""
        return None if self.source.whole is None else self.first

    def is_numeric(self, column: str) -> bool:
        """Whether a column holds numbers rather than labels."""
        return not isinstance(self.first.batch.columns[column], Labels)

    @serial_blas
    def fold(self, work: Callable[[ModelFrame], T], merge: Callable[[Sequence[T]], T]) -> T:
        """Make one pass, reducing each batch that has rows and merging the parts."""
        result: T = self.source.reduce(self._reduction(work, merge))[0]
        return result

    def tabulate(self, work: Callable[[ModelFrame], pd.DataFrame]) -> pd.DataFrame:
        """Make a table for each batch, and put them below one another."""
        return self.fold(work, lambda tables: pd.concat(tables))

    @serial_blas
    def run(self, job: Job[T], later: Iterable[Job[Any]] = ()) -> T:
        """Do a job, once. Where a pass is dear, the jobs wanted `later` share it."""
        if job not in self._done:
            jobs = [job]

            def sharing() -> Iterable[Reduction]:
                jobs.extend(j for j in dict.fromkeys(later) if j not in self._done)
                yield from (self._reduction(j.of, j.merge) for j in jobs[1:])

            results = self.source.reduce(self._reduction(job.of, job.merge), sharing())
            self._done.update(zip(jobs, results, strict=True))
        result: T = self._done[job]
        return result

    def learn(self, expressions: Iterable[Expression]) -> None:
        """Let every transform in these expressions see all the rows."""
        for call in walk(*expressions):
            if isinstance(call, Call) and learns(call) and call not in self.recipe.states:
                with self.recipe.explaining(call):
                    self.recipe.states[call] = self._learn(call)

    def _learn(self, call: Call) -> Any:
        if call.function == CENTRED and isinstance(call.args[1], Constant):
            return None
        if call.function == CENTRED:
            spread = self.run(MeasureSpread(*call.args))
            return dict(zip(spread.levels, spread.means, strict=True))
        return transforms.learn(call, partial(self._survey, call))

    def _survey(self, call: Call, work: Callable[..., T], merge: Callable[[Sequence[T]], T]) -> T:
        return self.fold(lambda frame: work(*frame.arguments(call)), merge)

    def _reduction(
        self, work: Callable[[ModelFrame], T], merge: Callable[[Sequence[T]], T]
    ) -> Reduction:
        if self.whole is not None:  # what has been evaluated on these rows is kept
            return Reduction(lambda _: work(self.first), merge)
        # The recipe goes by its fields, since Dask can send functions that pickle cannot.
        return Reduction(partial(_on_batch, work, vars(self.recipe), self._derived), merge)


def framed(batch: Batch, recipe: Recipe, derived: Iterable[Derivation] = ()) -> ModelFrame:
    """Add the derived columns to a batch, and make it ready for evaluating expressions."""
    for derive in derived:
        batch = derive(ModelFrame(batch, recipe))
    return ModelFrame(batch, recipe)


@serial_blas
def _on_batch(
    work: Callable[[ModelFrame], T],
    recipe: dict[str, Any],
    derived: Sequence[Derivation],
    batch: Batch,
) -> T:
    return work(framed(batch, Recipe(**recipe), derived))
