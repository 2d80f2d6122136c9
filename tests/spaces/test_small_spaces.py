"""A created space answers every call, however few or odd its entries."""

import math
from contextlib import suppress

import numpy as np
import pytest

import polyseme
from polyseme import Interchangeable, PolysemeError
from polyseme_server.build.backup import back_up, verify
from polyseme_server.build.compaction import compact
from polyseme_server.cli import main
from polyseme_server.storage.folder import Folder
from production.harness import Code, refusal

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

WIDTH = 6
QUERY = np.arange(1.0, WIDTH + 1)
RANDOM = np.random.default_rng(0).standard_normal((10, WIDTH))
ROWS = {
    "none": RANDOM[:0],
    "one": RANDOM[:1],
    "two": RANDOM[:2],
    "ten": RANDOM,
    "constant dimensions": RANDOM * [1, 1, 0, 0, 1, 1] + [0, 0, 0, 7, 0, 0],
    "all alike": np.ones((10, WIDTH)),
    "all zero": np.zeros((3, WIDTH)),
}
CALLS = [
    lambda space: space.describe(),
    lambda space: space.words(),
    lambda space: space.words(prefix="k"),
    lambda space: space.vectors([]),
    lambda space: space.vectors("", unknown="guess"),
    lambda space: space.vectors(["k0", "k9"], standardized=True, missing="skip"),
    lambda space: space.fields(["k0"]),
    lambda space: space.count(filters={"n": 1}),
    lambda space: list(space.scan()),
    lambda space: len(space.distances(QUERY)),  # To a zero vector it is NaN, as in gensim.
    lambda space: space.closer_than("k0", "k1"),
    lambda space: space.neighbor_rank("k0", "k1"),
    lambda space: space.odd_one_out(["k0", "k1", "k2"]),
    lambda space: space.word_movers_distance(["k0"], ["k1"]),
    lambda space: space.similarity([("k0", "k1")], dimensions=[2, 3]),
    lambda space: space.neighbors("k0"),
    lambda space: space.neighbors("k0", context="k1 k2"),
    lambda space: space.neighbors("k0", context="k1 k2", method="sum"),
    lambda space: space.neighbors(positive=["k0"], negative=["k1"], cosmul=True),
    lambda space: space.neighbors(vector=[]),
    lambda space: space.neighbors(vector=[1.0]),
    lambda space: space.neighbors(vector=QUERY, exact=True, max_rank=5),
    lambda space: space.neighbors(vector=QUERY, dimensions=[2, 3]),
    lambda space: space.neighbors(vector=QUERY, filters={"n": {"$gt": 0}}, with_fields=True),
    lambda space: space.neighbors_batch([{"vector": QUERY}, "k0"], missing="skip"),
    lambda space: space.substitutes("k0", "a k0 b"),
    lambda space: space.contextualize("k0", "k1"),
    lambda space: space.top_words(0),
    lambda space: space.top_words(3, lowest=True),
    lambda space: space.interchangeable(["k0", "k1"]),
    lambda space: space.opposite(["k0"], ["k1"]),
    lambda space: space.apply_relative("k0", ["k1"], "k2"),
    lambda space: space.create_subset("listed", [0, 2], replace=True),
    lambda space: space.neighbors(vector=QUERY, subset="listed"),
    lambda space: space.create_subset("top", Interchangeable(["k0", "k1"]).top(2), replace=True),
    lambda space: space.list_subsets(),
    lambda space: space.expand("k0 wing"),
    lambda space: space.embed(["k0 wing"]),
    lambda space: space.search("wing"),
    lambda space: space.delete(["absent"]),
    lambda space: space.delete(filters={"n": -1}),
    lambda space: space.update_fields(["absent"], {"n": 1}),
]


def has_nan(answer):
    if isinstance(answer, list | tuple):
        return any(map(has_nan, answer))
    return isinstance(answer, float) and math.isnan(answer)


def check_every_call(space, rows):
    for number, call in enumerate(CALLS):
        try:
            assert not has_nan(call(space)), number
        except PolysemeError as error:
            assert error.code != Code.INTERNAL, (number, error)
    assert len(space) == len(rows)
    if space.describe().dimensions:
        rows = rows[rows.any(axis=1)]
        cosines = rows @ QUERY / np.linalg.norm(rows, axis=1) / np.linalg.norm(QUERY)
        scores = [each.score for each in space.neighbors(vector=QUERY)]
        assert scores == pytest.approx(sorted(cosines, reverse=True), abs=1e-5)


@pytest.mark.parametrize("rows", ROWS.values(), ids=ROWS)
def test_every_call_gets_an_answer_or_a_clear_error(tmp_path, rows):
    path, keys = tmp_path / "items", [f"k{n}" for n in range(len(rows))]
    with polyseme.create(path, WIDTH) as space:
        space.upsert(keys, rows, [{"n": n} for n in range(len(rows))])
        for _ in range(2):
            check_every_call(space, rows)
            compact(path)
        space.delete(keys)
        for _ in range(2):
            check_every_call(space, rows[:0])
            compact(path)
        space.upsert(["k0"], RANDOM[:1])
        check_every_call(space, RANDOM[:1])


def test_a_space_without_dimensions_holds_only_collections(tmp_path):
    with polyseme.create(tmp_path / "notes") as space:
        space.create_collection("notes")
        space.upsert_documents([{"id": "a", "text": "a swept wing"}, {"id": "b", "text": "tail"}])
        assert (space.describe().dimensions, space.search("wings").ids) == (0, ["a"])
        check_every_call(space, RANDOM[:0])
        for vector in ([], [1.0], QUERY):
            assert "without dimensions" in refusal(space.upsert, ["k0"], [vector]).message


@pytest.mark.parametrize("dimensions", [None, WIDTH])
def test_the_commands_work_on_an_empty_space(tmp_path, dimensions, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    path = tmp_path / "items"
    with polyseme.create(path, dimensions) as space:
        space.create_collection("notes")
        space.upsert_documents([{"id": "a", "text": "wing"}])
        with suppress(polyseme.InvalidArgumentError):
            space.create_subset("part", [0, 1])
    assert main(["build", str(path), str(path), "--replace"]) == 0
    assert main(["compact", str(path)]) == 0
    assert main(["info", "--space", str(path)]) == 0
    assert main(["export", str(path), str(tmp_path / "out.txt")]) == 0
    assert (tmp_path / "out.txt").read_text() == f"0 {dimensions or 0}\n"
    back_up(path, copy := tmp_path / "copy")
    assert verify(copy)[1] == 0
    assert Folder(copy, "space").info["space"]["is_self_training"]
    with polyseme.open(copy) as space:
        facts = space.describe()
        assert (facts.size, facts.dimensions, facts.keys) == (0, dimensions or 0, "ids")
        assert facts.subsets == (["part"] if dimensions else [])
        assert space.search("wing").ids == ["a"]


def test_ids_are_exact_and_are_not_words_to_a_text_search(tmp_path):
    keys = ["the", "and", "with", "that", "which", "have", "would", "their", "car", "automobile"]
    with polyseme.create(tmp_path / "items", WIDTH) as space:
        space.upsert(keys, RANDOM[[*range(9), 8]])
        space.create_collection("notes", language="en")
        space.upsert_documents([{"id": key, "text": key} for key in keys[-2:]])
        assert space.search("car").ids == ["car"]
        assert refusal(space.vectors, "Car").code == Code.NOT_FOUND


@pytest.mark.parametrize("metric", ["dot", "euclidean"])
def test_the_metric_outlasts_compaction_and_an_empty_rebuild(tmp_path, metric):
    path = tmp_path / "items"
    polyseme.create(path, WIDTH, metric).close()
    expected = RANDOM @ QUERY if metric == "dot" else -np.linalg.norm(RANDOM - QUERY, axis=1)
    with polyseme.build(path, path, replace=True) as space:
        assert space.neighbors(vector=QUERY) == []
        space.upsert(range(10), RANDOM)
        for _ in range(2):
            scores = [each.score for each in space.neighbors(vector=QUERY)]
            assert scores == pytest.approx(sorted(expected, reverse=True), abs=1e-5)
            compact(path)


@pytest.mark.parametrize("dimensions", [0, -1, 65_537, 2**40, 1.5, "8", True])
def test_bad_dimensions_make_no_folder(tmp_path, dimensions):
    assert refusal(polyseme.create, tmp_path / "items", dimensions).field == "dimensions"
    assert list(tmp_path.iterdir()) == []


def test_create_overwrites_nothing(tmp_path):
    assert refusal(polyseme.create, tmp_path / "items", 3, "manhattan").field == "metric"
    with polyseme.create(tmp_path / "items", 3) as space:
        for taken in (tmp_path / "items", tmp_path):
            assert refusal(polyseme.create, taken, 4).code == Code.ALREADY_EXISTS
        assert (space.list_spaces(), space.describe().dimensions) == (["items"], 3)
        assert refusal(space.delete_space, "items").code == Code.FAILED_PRECONDITION
        assert refusal(space.create_space, "other").code == Code.FAILED_PRECONDITION
