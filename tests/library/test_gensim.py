"""The calls that gensim's KeyedVectors has, against its answers."""

import math
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import polyseme
from polyseme import InvalidArgumentError, NotFoundError
from polyseme_server.starter import read_starter

models = pytest.importorskip("gensim.models")

PAGE = Path(__file__).parents[2] / "docs/gensim.md"
TABLE = re.findall(r"^\| `(.*\bkv\b.*?)` \| `(.*?)` \|", PAGE.read_text("utf-8"), re.MULTILINE)
SIZE = 5000  # of the starter's words: enough to have those that the page names


@pytest.fixture(scope="module")
def kv():
    starter = read_starter()
    keyed = models.KeyedVectors(starter.rows.shape[1])
    keyed.add_vectors(starter.words[:SIZE], starter.rows[:SIZE])
    return keyed


@pytest.fixture(scope="module")
def path(kv, tmp_path_factory):
    with polyseme.build(kv, tmp_path_factory.mktemp("s") / "s", senses=0) as space:
        return space.path


@pytest.fixture(scope="module")
def space(path, connect):
    with connect(path) as client:
        yield client


def assert_same(ours, theirs):
    if isinstance(theirs, list) and isinstance(theirs[0], tuple):
        assert ours.words == [word for word, _ in theirs]
        ours, theirs = [hit.score for hit in ours], [score for _, score in theirs]
    if np.asarray(theirs).dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    else:
        assert ours == theirs


def test_the_table_is_read_whole():
    assert len(TABLE) == PAGE.read_text("utf-8").count("\n| `") > 20


@pytest.mark.parametrize(("theirs", "ours"), TABLE, ids=[row[0] for row in TABLE])
def test_each_row_of_the_table(kv, space, theirs, ours):
    if "wmdistance" in theirs:
        pytest.importorskip("ot")
    names = {"np": np, "v": kv["king"] + kv["river"]}
    assert_same(eval(ours, names | {"space": space}), eval(theirs, names | {"kv": kv}))


@pytest.mark.parametrize("seed", range(5))
def test_random_words(kv, space, seed):
    a, b, c, *others = np.random.default_rng(seed).choice(kv.index_to_key, 12, False).tolist()
    assert space.neighbor_rank(a, b) == kv.rank(a, b)
    assert space.closer_than(a, c) == kv.closer_than(a, c)
    assert space.odd_one_out([*others, "no such"]) == kv.doesnt_match([*others, "no such"])
    assert_same(
        space.neighbors_batch([{"positive": others[:3], "negative": [a, b]}], cosmul=True)[0],
        kv.most_similar_cosmul(others[:3], [a, b]),
    )
    first, second = [a, a, b, "no such", *others[:3]], [c, *others, c]
    assert_same(space.similarity([(first, second)])[0], kv.n_similarity(first, second))
    pytest.importorskip("ot")
    assert_same(space.word_movers_distance(first, second), kv.wmdistance(first, second))


def test_edges(kv, space):
    assert space.word_movers_distance(["king"], ["no such"]) == math.inf
    assert space.word_movers_distance("The king, the river.", "the river the king") < 1e-6
    assert (space.neighbor_rank("king", "king"), space.closer_than("king", "king")) == (1, [])
    assert space.words(SIZE - 1, 5) == kv.index_to_key[-1:]
    assert space.words(SIZE) == space.words(count=0) == space.words(prefix="no such") == []
    assert space.words(2, 3, "th") == [w for w in kv.index_to_key if w.startswith("th")][2:5]
    assert [each in space for each in ("KING", "", None, math.nan)] == [True, False, False, False]
    with pytest.raises(KeyError):
        space["no such"]
    with pytest.raises(NotFoundError, match=r"pairs\[0\].second.*'nosuch'"):
        space.similarity([(["king"], ["nosuch"])])


@pytest.mark.parametrize(
    "ask",
    [
        lambda space: space.words(-1),
        lambda space: space.distances([1.0, 2.0]),
        lambda space: space.odd_one_out(["no such"]),
        lambda space: space.neighbors({"king": 2}, cosmul=True),
        lambda space: space.neighbors("king", context="a", method="sum", cosmul=True),
        lambda space: space.similarity([(["king"], [])]),
        lambda space: space.similarity([(["king"], "man")], dimensions=[0]),
        lambda space: space.word_movers_distance(space.words(0, 400), space.words(400, 400)),
    ],
)
def test_what_cannot_be_answered(space, ask):
    with pytest.raises(InvalidArgumentError):
        ask(space)


def test_the_calls_see_writes(kv, path, tmp_path):
    space = polyseme.open(shutil.copytree(path, tmp_path / "own"))
    space.delete(["the", "queen"])
    space.upsert(["man", "kingly"], kv[["boy", "king"]] + 0.01, [{"new": True}] * 2)
    keys = [key for key in kv.index_to_key if key not in ("the", "queen")] + ["kingly"]
    now = models.KeyedVectors(kv.vector_size)
    now.add_vectors(keys, np.asarray(space.vectors(keys)))
    for _ in ("in the log", "compacted"):
        assert (len(space), list(space), "queen" in space) == (len(keys), keys, False)
        assert space.words(3, 10) == keys[3:13]
        assert space.words(prefix="king") == [key for key in keys if key.startswith("king")]
        assert_same(space.distances("man"), now.distances("man"))
        assert space.closer_than("king", "man") == now.closer_than("king", "man")
        analogy = {"positive": ["king", "woman"], "negative": ["man"]}
        assert_same(space.neighbors(**analogy, cosmul=True), now.most_similar_cosmul(**analogy))
        assert space.neighbors(**analogy, cosmul=True, filters={"new": True}).words == ["kingly"]
        space.compact()
