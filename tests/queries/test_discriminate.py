import numpy as np
import pytest

from polyseme import InvalidArgumentError
from support import make_space, serving


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Sparse vectors, in which `far` shares nothing with `word`."""
    rows = np.array([[3, 1, 0, 0], [0, 2, 1, 0], [0, 0, 0, 5]])
    path = make_space(tmp_path_factory.mktemp("spaces") / "sparse", ["word", "near", "far"], rows)
    with serving(path) as client:
        yield client


@pytest.mark.parametrize("method", ["default", "sum", "product"])
def test_a_label_needs_a_known_word_but_not_a_telling_one(client, method):
    labels = {"a": ["near"], "b": ["far"]}
    assert client.discriminate("word", "near", labels, method=method).label == "a"
    with pytest.raises(InvalidArgumentError, match="none has a known word"):
        client.discriminate("word", "near", labels | {"b": ["word qqq"]}, method=method)


def test_a_context_that_changes_nothing_is_not_called_applied(client):
    assert client.neighbors("word", context="near").context_applied
    assert not client.neighbors("word", context="far").context_applied
