"""The integer products and the walk, against NumPy and a walk in plain Python."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oracle import unit
from polyseme_server.indexes.selection import Selection
from polyseme_server.primitives import LANES, byte_products
from polyseme_server.space.stored import open_space


def products(codes, vectors):
    padded = np.pad(codes, ((0, 0), (0, -codes.shape[1] % LANES)))
    out = np.empty((len(vectors), len(codes)), np.float32)
    byte_products(padded, np.full(len(codes), 0.5, np.float32), vectors, out)
    return 2 * out


@given(st.integers(1, 150), st.integers(1, 330), st.sampled_from([0, 1e-9, 1, 1e9]))
def test_byte_products_equal_numpy(rows, width, scale):
    random = np.random.default_rng([rows, width])
    codes = random.integers(-127, 128, (rows, width), np.int8)
    vectors = (scale * unit(random.standard_normal((2, width)))).astype(np.float32)
    np.testing.assert_allclose(products(codes, vectors), vectors @ codes.T, atol=0.1 * scale)


@pytest.mark.parametrize("width", [1, 300, 70_000])
def test_the_largest_byte_product_does_not_overflow(width):
    found = products(np.full((1, width), -127, np.int8), np.ones((1, width), np.float32))
    assert found[0, 0] == pytest.approx(-127 * width, rel=0.01)


@given(st.integers(0, 1000), st.integers(1, 14), st.integers(0, 300))
def test_the_walk_follows_the_links_of_the_best_rows(small_path, seed, k, linked):
    view, random = open_space(small_path).segments[0].index.view, np.random.default_rng(seed)
    query = unit(random.standard_normal(view.width))
    scores = (unit(view.matrix.vectors.astype(float)) @ query).astype(np.float32)
    links = random.integers(-1, 300, (linked, 4), np.int32)
    candidates, excluded = random.integers(-1, 300, 8), np.unique(random.integers(300, size=20))

    seen, before = set(candidates.tolist()) - {-1}, None
    lowest = scores[list(seen)].min()
    while seen != before:
        best = sorted(seen - set(excluded), key=lambda row: (-scores[row], row))[:k]
        before, seen = seen, seen | {int(n) for r in best if r < linked for n in links[r] if n >= 0}

    hits, found_lowest = view.walk(query, candidates, links, Selection(k, 300, excluded))
    assert hits.rows.tolist() == best
    assert [*hits.scores, found_lowest] == pytest.approx([*scores[best], lowest], abs=1e-6)
