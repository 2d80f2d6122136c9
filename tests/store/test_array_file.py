"""Mapping a space's arrays, against NumPy's own reader."""

import ast
import gc

import numpy as np
import pytest

from polyseme_server.errors import StoreError
from polyseme_server.storage.folder import Data
from polyseme_server.vectors.space.stored import open_space


@pytest.mark.parametrize("shape", [(), (0,), (5,), (0, 3), (4, 3), (2, 16, 3)])
@pytest.mark.parametrize("kind", ["?", "i1", "u1", "u2", "i4", "i8", "f2", "f4", "f8", ">f4"])
def test_an_array_is_read_as_numpy_saved_it(tmp_path, shape, kind):
    saved = np.random.default_rng(0).integers(0, 100, shape).astype(kind)
    np.save(tmp_path / "a.npy", saved)
    array = Data(tmp_path).array("a")
    np.testing.assert_array_equal(array, saved, strict=True)
    assert not array.flags.writeable


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[:40],
        lambda whole: whole[:-1],
        lambda whole: whole.replace(b"'<f8'", b"'|O8'"),
        lambda whole: whole.replace(b"'<f8'", b"'<f7'"),
        lambda whole: whole.replace(b"False", b" True"),
        lambda whole: whole.replace(b"(4, 3)", b"(4, " + b"9" * 30 + b")"),
    ],
)
def test_a_damaged_array_is_refused_by_name(tmp_path, damage):
    np.save(file := tmp_path / "a.npy", np.ones((4, 3)))
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(StoreError, match=r"a\.npy cannot be read"):
        Data(tmp_path).array("a")


def test_a_space_opens_while_other_code_parses_python(small_path):
    """Garbage collection is how another thread gets its turn in the middle of `ast.parse`."""
    open_space(small_path)
    thresholds = gc.get_threshold()
    gc.callbacks.append(lambda phase, info: ast.parse("1"))
    gc.set_threshold(1, 10**9, 10**9)
    try:
        assert open_space(small_path).size == 300
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()
