"""Words that a space lacks: guessed, or passed over."""

import numpy as np
import pytest

import polyseme
from polyseme import InvalidArgumentError, NotFoundError


@pytest.fixture(scope="module")
def space(starter_path, connect):
    with connect(starter_path) as client:
        yield client


@pytest.mark.parametrize(
    ("word", "near"),
    [
        ("zuchinni", {"zucchini"}),
        ("Teachr", {"teacher"}),
        ("snowgiraffe", {"snow", "giraffe"}),
        ("river boat", {"river", "boat"}),
    ],
)
def test_a_guess_is_asked_for_and_marked(space, word, near):
    with pytest.raises(NotFoundError):
        space.neighbors(word)
    found = space.neighbors(word, unknown="guess")
    assert near <= set(found.words)
    assert (found.guessed_words, found.resolved) == ([word], {})
    vectors = space.vectors(["the", word], unknown="guess")
    assert (vectors.guessed_words, vectors.ranks[1]) == ([word], -1)
    assert space.neighbors(vector=vectors[1]).words == found.words
    scores = space.similarity([(word, found.words[0])], unknown="guess")
    assert (scores, scores.guessed_words) == (pytest.approx([found[0].score], abs=1e-5), [word])


def test_a_guess_beside_known_words(space):
    assert space.neighbors("Apple", unknown="guess") == space.neighbors("apple")
    found = space.neighbors(["kinng", "woman"], negative="man", context="crown", unknown="guess")
    assert found.guessed_words == ["kinng"]
    assert {"woman", "man"}.isdisjoint(found.words)
    with pytest.raises(InvalidArgumentError, match="no senses"):
        space.neighbors("kinng", sense=0, unknown="guess")
    with pytest.raises(NotFoundError):
        space.neighbors("xqzzvkjw", unknown="guess")
    with pytest.raises(InvalidArgumentError, match="unknown"):
        space.neighbors("king", unknown="gues")


def test_a_batch_goes_on_past_missing_words(space):
    words = ["zzqq", "Apple", "", "pear", "zzqq"]
    with pytest.raises(NotFoundError):
        space.neighbors_batch(words)
    apple, pear = space.neighbors_batch(["apple", "pear"])
    assert space.neighbors_batch(words, missing="skip") == [None, apple, None, pear, None]
    assert space.neighbors_batch(["zzqq"], missing="skip") == [None]
    vectors = space.vectors(words, missing="skip")
    assert vectors == [None, space["apple"], None, space["pear"], None]
    assert np.isnan(np.asarray(vectors)).all(axis=1).tolist() == [True, False, True, False, True]
    skipped, width = np.asarray(space.vectors(["zzqq"] * 2, missing="skip")), len(space["pear"])
    assert (skipped.shape, np.isnan(skipped).all()) == ((2, width), True)
    assert np.asarray(space.vectors([])).shape == (0, width)
    scores = space.similarity([("zzqq", "pear"), ("pear", "pear")], missing="skip")
    assert (scores, scores.skipped_words) == ([None, pytest.approx(1)], ["zzqq"])
    both = space.vectors(["xqzzvkjw", "teachr"], unknown="guess", missing="skip")
    assert (both[0], both.guessed_words) == (None, ["teachr"])


def test_ids_are_never_guessed(tmp_path):
    space = polyseme.build((["sku-1001", "sku-1002"], np.eye(2)), tmp_path / "s", senses=0)
    with pytest.raises(NotFoundError):
        space.vectors("sku-1003", unknown="guess")


def test_subwords_outlast_compaction_and_a_new_model(tmp_path):
    sentences = [["the", "river", "runs"], ["the", "naïve", "sea"]] * 5
    fasttext = pytest.importorskip("gensim.models").FastText
    model = fasttext(sentences, vector_size=6, min_count=1, bucket=97, workers=1)
    space, words = polyseme.build(model, tmp_path / "s", senses=0), ["rivers", "реки"]

    def check():
        found = space.vectors(words, unknown="guess")
        np.testing.assert_allclose(found, model.wv[words], atol=1e-6)
        assert found.guessed_words == words

    check()
    space.upsert(["new"], np.ones((1, 6)))
    space.compact()
    check()
    version = space.describe().space_version
    polyseme.build(space.path, space.path, replace=True)
    assert space.describe().space_version != version
    check()
