"""Stored subsets, and serving several spaces."""

import grpc
import numpy as np
import pytest

from oracle import assert_ranking, standardized, unit
from polyseme import Client, Interchangeable, NotFoundError, PolysemeError
from support import clustered, make_space, serving


def test_a_subset_is_created_survives_a_restart_and_is_deleted(tmp_path):
    path = make_space(tmp_path / "s", *clustered(200, 8), senses=0)
    with serving(path) as client:
        dimensions = client.interchangeable(["w1", "w2"]).top(4)
        created = client.create_subset("mine", Interchangeable(["w1", "w2"]).top(4))
        assert created.dimensions == dimensions
        with pytest.raises(PolysemeError) as raised:
            client.create_subset("mine", [0, 1])
        assert raised.value.code is grpc.StatusCode.ALREADY_EXISTS
    with serving(path) as client, serving(path) as other:
        assert client.list_subsets() == [created]
        assert client.describe().subsets == ["mine"]
        assert client.neighbors("w5", subset="mine") == client.neighbors(
            "w5", dimensions=dimensions
        )
        other.create_subset("mine", [0, 1], replace=True)
        assert client.neighbors("w5", subset="mine") == client.neighbors("w5", dimensions=[0, 1])
        other.delete_subset("mine")
        assert client.list_subsets() == []
        with pytest.raises(NotFoundError):
            client.neighbors("w5", subset="mine")
        with pytest.raises(NotFoundError):
            client.delete_subset("mine")


@pytest.mark.parametrize("width", [1, 3, 35])
def test_a_subsets_index_has_its_recall(tmp_path, width):
    words, rows = clustered(5000, 36)
    points = unit(standardized(rows)[:, :width])
    with serving(make_space(tmp_path / "s", words, rows, senses=0)) as client:
        assert client.create_subset("a", range(width)).index.startswith("IVF")
        found = client.neighbors_batch(words[:300], subset="a")
        exact = client.neighbors("w0", subset="a", exact=True)
    assert_ranking(exact, points @ points[0], 10, np.arange(5000) != 0)
    tenth = np.sort(points[:300] @ points.T, axis=1)[:, -11]
    scores = np.array([[item.score for item in ranking] for ranking in found])
    assert (scores >= tenth[:, None] - 1e-6).mean() >= 0.98


def test_several_spaces(tmp_path, small_path):
    other = make_space(tmp_path / "other", ["a", "b", "c"], [[1, 0], [1, 1], [0, 1]], senses=0)
    with serving(small_path, other) as client:
        assert client.describe().spaces == ["small", "other"]
        with pytest.raises(PolysemeError, match="space: several are served"):
            client.neighbors("a")
        with pytest.raises(NotFoundError, match="'other', 'small'"):
            Client(client.address, "third").neighbors("a")
        named = Client(client.address, "other")
        assert named.neighbors("a").words == ["b", "c"]
        assert named.neighbors("a", context="c", method="sum")[0].score == pytest.approx(1)
        with pytest.raises(PolysemeError, match="--senses 0") as raised:
            named.neighbors("a", context="c")
        assert raised.value.code is grpc.StatusCode.FAILED_PRECONDITION


def test_an_entry_counts_once_in_a_set(small):
    once = small.interchangeable(["w1", "w2"]).scores
    assert small.interchangeable(["w1", "W1", "w2", "w1"]).scores == once


@pytest.mark.parametrize(("field", "value"), [("subset", [1, 2]), ("dimensions", "name")])
def test_a_name_and_a_list_of_dimensions_are_told_apart(small, field, value):
    with pytest.raises(PolysemeError) as caught:
        small.neighbors("w1", **{field: value})
    assert (caught.value.code, caught.value.field) == (grpc.StatusCode.INVALID_ARGUMENT, field)
