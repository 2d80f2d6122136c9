"""`polyseme train` and `polyseme.train`, against gensim."""

import json
import tempfile
import warnings

import numpy as np
import pytest

import polyseme
from polyseme_server.training import word2vec
from polyseme_server.training.word2vec import TrainSettings, train_vectors
from support import run_command

gensim = pytest.importorskip("gensim")

TOPICS = ["farm", "sea", "city", "sky"]
PROSE = "It was a bright day, and the clocks were striking.\nNobody came to the door that night.\n"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Each line draws its words from one topic's 30. The city's lines also say "new york"."""
    random, lines = np.random.default_rng(0), []
    for topic in random.choice(TOPICS, 2000):
        words = [f"{topic}{n}" for n in random.integers(30, size=12)]
        lines.append(" ".join(words + ["new york"] * (topic == "city")) + "\n")
    path = tmp_path_factory.mktemp("corpus") / "topics.txt"
    path.write_text("".join(lines))
    return path


def test_the_vectors_are_gensims_own(corpus, monkeypatch):
    monkeypatch.setenv("PYTHON_CPU_COUNT", "1")  # One thread is repeatable.
    settings = {"epochs": 3, "window": 3, "min_count": 2, "seed": 7}
    ours, _ = train_vectors(corpus, TrainSettings(16, phrases=False, **settings), print)
    theirs = gensim.models.Word2Vec(
        corpus_file=str(corpus), vector_size=16, sg=1, workers=1, **settings
    ).wv
    assert ours.index_to_key == theirs.index_to_key
    np.testing.assert_allclose(ours.vectors, theirs.vectors, atol=1e-3)


def test_the_command_makes_a_space_with_phrases_and_senses(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON_CPU_COUNT", "1")
    done = run_command("train", corpus, tmp_path / "topics", "--dimensions", 16)
    assert done.returncode == 0, done.stderr
    assert "warning: the corpus is small" in done.stderr
    assert ["phrases", "1"] in [line.split() for line in done.stdout.splitlines()]
    with polyseme.open(tmp_path / "topics") as space:
        facts = space.describe()
        assert (facts.size, facts.dimensions) == (123, 16) and facts.senses
        assert all(word.startswith("sea") for word in space.neighbors("SEA3").words)
        assert all(w.startswith(("city", "new", "york")) for w in space.neighbors("New York").words)


def test_a_corpus_in_several_parts_is_learned_whole(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON_CPU_COUNT", "1")  # On so few words, the threads' order matters.
    monkeypatch.setattr(word2vec, "_SMALLEST_PART", 0)
    monkeypatch.setattr(word2vec, "_PART_WORDS_PER_WORD", 50)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    by_topic = iter(sorted(corpus.read_text().splitlines()))
    with pytest.warns(UserWarning, match="the corpus is small"):
        space = polyseme.train(by_topic, tmp_path / "topics", dimensions=16)
    with space:
        for topic in ("farm", "sea", "sky"):
            assert all(word.startswith(topic) for word in space.neighbors(f"{topic}0").words)
    assert [path.name for path in tmp_path.iterdir()] == ["topics"]


@pytest.mark.parametrize(
    ("texts", "options", "reason"),
    [
        ([], {}, "too small to learn from: it has 0 words"),
        ([PROSE] * 10, {}, "too small to learn from: it has 170 words"),
        ([PROSE] * 1000, {}, "vocabulary is too small"),
        ([PROSE], {"dimensions": 0}, "dimensions=0: expected a whole number from 2"),
        ([PROSE], {"epochs": 2.5}, "epochs=2.5"),
    ],
)
def test_a_refusal_leaves_nothing_behind(tmp_path, texts, options, reason):
    with pytest.raises(polyseme.InvalidArgumentError, match=reason):
        polyseme.train(texts, tmp_path / "space", **options)
    assert not list(tmp_path.iterdir())


def test_a_taken_folder_is_refused_before_the_corpus_is_read(small_path):
    texts = iter([PROSE])
    with pytest.raises(polyseme.PolysemeError, match="already exists; replace=True"):
        polyseme.train(texts, small_path)
    assert list(texts) == [PROSE]


def test_the_warning_comes_before_the_wait(corpus, tmp_path, monkeypatch):
    monkeypatch.delattr(gensim.models, "Word2Vec")
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match="is small"):
        polyseme.train(corpus, tmp_path / "space")


@pytest.mark.parametrize(
    ("content", "is_prose"),
    [
        (PROSE, True),
        (PROSE.replace(",", "") + "It ended in 1984\n", True),
        (json.dumps({"id": 1, "text": PROSE}), True),
        ("apple 0.5 0.25 0.125\npear 0.5 0.25\n", False),
    ],
)
def test_a_build_from_prose_points_to_training(tmp_path, content, is_prose):
    (tmp_path / "source").write_text(content * 3)
    with pytest.raises(polyseme.InvalidArgumentError) as refusal:
        polyseme.build(tmp_path / "source", tmp_path / "space")
    assert ("polyseme train" in str(refusal.value)) == is_prose
