import tracemalloc

import numpy as np
import pytest

from polyseme_server.readers import seen
from polyseme_server.readers.seen import SeenKeys


@pytest.mark.parametrize("longest_run", [50, 1 << 23])
def test_it_answers_as_a_dict_does(monkeypatch, longest_run):
    monkeypatch.setattr(seen, "_LONGEST_RUN", longest_run)
    random, keys, expected = np.random.default_rng(0), SeenKeys(), {}
    for size in random.integers(0, 80, 60):
        asked = [f"k{n}" for n in random.integers(3000, size=size)]
        assert keys.among(asked) == {key: expected[key] for key in asked if key in expected}
        new = {key: int(random.integers(-(2**63), 2**63)) for key in asked if key not in expected}
        keys.add(new)
        expected |= new


def test_keys_of_the_same_bytes_in_memory_are_told_apart():
    keys = SeenKeys()
    keys.add({"ab": 1})
    assert keys.among(["\u6261"]) == {}
    keys.add({"\u6261": 2})
    assert keys.among(["\u6261", "ab"]) == {"ab": 1, "\u6261": 2}


def test_a_key_takes_little_room():
    keys = SeenKeys()
    tracemalloc.start()
    for batch in range(50):
        keys.add({f"key {batch} {n}": n for n in range(1000)})
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 30 * 50_000
