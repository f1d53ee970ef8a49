"""Rank, null vectors, and which redundancies are refused."""

import numpy as np
import patsy
import pytest
from helpers import close, resolved

from regformula.engine.design import Design
from regformula.engine.obstacles import find_obstacle
from regformula.engine.rank import Reduced


def reduced(formula, frame):
    problem, model = resolved(formula, frame)
    return Reduced(Design(problem.summary, model.span))


@pytest.mark.parametrize(
    ("formula", "obstacle"),
    [
        ("y ~ g * x", None),
        ("y ~ g * block", None),
        ("y ~ plot + g * x", None),
        ("y ~ g + plot + x + z", None),
        ("y ~ x + z + I(3 * x - z)", "determine each other"),
        ("y ~ g + z + I(z * 0 + (g == 'a'))", "determine each other"),
        ("y ~ z + x + I(z * 0)", "same value in every row"),
    ],
)
def test_rank_and_residuals_are_those_of_the_written_out_design(data, formula, obstacle):
    frame = data.assign(plot=data.g + data.block)
    found, (y, x) = reduced(formula, frame), patsy.dmatrices(formula, frame)
    assert found.rank == np.linalg.matrix_rank(x)
    close(found.rss, np.sum((y - x @ np.linalg.lstsq(x, y, rcond=1e-10)[0]) ** 2))
    assert obstacle in find_obstacle(found) if obstacle else find_obstacle(found) is None


def test_the_null_vector_of_a_multiple():
    x = np.array([1.1, 2.2, 3.3, 4.4, 5.5])
    local, shared = reduced("y ~ x + z", {"x": x, "z": 3 * x, "y": [1, 3, 2, 5, 4]}).null_vectors
    close(shared.ravel(), [-3, 1])
    close(local, 0)
