"""The integer products, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oracle import unit
from polyseme_server.compute.primitives import LANES, byte_products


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
