"""The triangular factor stands for its rows, however they are split up."""

import numpy as np
from helpers import close
from hypothesis import given
from hypothesis import strategies as st

from regformula.engine.triangle import merge, triangulate


def written_out(block, groups, size, local):
    """Give each group its own copy of the first columns."""
    own = (groups[:, None] == np.arange(size))[:, :, None] * block[:local].T[:, None, :]
    return np.hstack([own.reshape(len(groups), -1), block[local:].T])


def cross_products(triangle):
    size, local, _ = triangle.local.shape
    groups, rows = triangle.local_rows()
    stand_ins = written_out(rows, groups, size, local)
    products = stand_ins.T @ stand_ins
    products[size * local :, size * local :] += triangle.pooled.T @ triangle.pooled
    return products


@given(st.integers(0, 10**6), st.sampled_from([1, 3, 9]), st.integers(1, 2), st.integers(1, 4))
def test_parts_merge_to_the_cross_products_of_all_rows(seed, size, local, shared):
    random = np.random.default_rng(seed)
    block, groups = random.normal(size=(local + shared, 60)), random.integers(0, size, 60)
    cuts = np.split(np.arange(60), np.sort(random.choice(np.arange(1, 60), 2, replace=False)))
    parts = [triangulate(block[:, rows].copy(), groups[rows], size, local) for rows in cuts]
    x = written_out(block, groups, size, local)
    close(cross_products(merge(parts, [np.arange(size)] * 3, size)), x.T @ x, atol=1e-10)
