"""The average at which further terms are held when lines are described, as emmeans chooses it."""

from itertools import product

import numpy as np
import pandas as pd

from regformula.analyses.study import Study
from regformula.arrays import Array
from regformula.data.batch import Batch
from regformula.data.columns import Labels, RowNames
from regformula.engine.design import Design
from regformula.engine.sample import FindFewValues, MeasureSpread, Sample
from regformula.formula.evaluate import Scope
from regformula.formula.functions import OWN
from regformula.formula.terms import Call, Expression, Name, columns_of, walk


def average_columns(study: Study, design: Design) -> Array:
    """Average each shared column of the further terms.

    The levels of a factor count equally, as do the values of a covariate that has only two. Any
    other covariate is set to its mean before it is transformed.
    """
    sample = study.rows("Averaging further terms")
    averages = []
    x = design.terms[-1] if design.slope is None else None
    for subterm in design.subterms:
        average = np.ones(subterm.width)
        for member, picks in subterm.picks():
            if member.factor.categorical:
                average *= member.contrast[0].mean(axis=0)[picks]
            elif subterm.term != x:
                average *= _typical(sample, member.factor.expression)[picks]
        averages.append(average)
    return np.concatenate(averages)


def _typical(sample: Sample, expression: Expression) -> Array:
    names = columns_of(expression)
    own = any(isinstance(part, Call) and part.function.startswith(OWN) for part in walk(expression))
    if (
        own
        or len(names) > 8
        or any(isinstance(sample.source.first.columns[n], Labels) for n in names)
    ):
        total, count = sample.fold(
            lambda scope: (scope.numbers(expression).sum(axis=0), len(scope)),
            lambda parts: (sum(part[0] for part in parts), sum(part[1] for part in parts)),
        )
        return np.atleast_1d(total / count)
    settings = []
    for name in names:
        few = sample.run(FindFewValues(name))
        settings.append(
            sorted(few) if len(few) == 2 else [sample.run(MeasureSpread(Name(name))).mean]
        )
    grid = np.array(list(product(*settings)), dtype=float)
    batch = Batch(
        dict(zip(names, grid.T, strict=True)), RowNames(pd.Index(["at the mean"] * len(grid)))
    )
    return np.atleast_1d(Scope(batch, sample.recipe).numbers(expression).mean(axis=0))
