import numpy as np
import pytest

from polyseme_server import starter as starter_module
from polyseme_server.build.pipeline import BuildSettings, build_space
from polyseme_server.language.obscenity import is_obscene
from polyseme_server.readers import Batch, ReadReport
from polyseme_server.starter import DATA, read_starter, starter_space
from support import serving

# Ordinary words that the unmended vectors put beside each other, and beside sexual terms.
SUGGESTIVE = {"amateur", "blonde", "brunette", "busty", "ebony", "latina", "lesbian", "sucking"}


def test_no_word_is_obscene():
    assert list(filter(is_obscene, read_starter().words)) == []


@pytest.mark.parametrize("word", ["girl", "teen", "wife", "black", "asian"])
def test_ordinary_words_have_ordinary_neighbors_and_senses(starter, word):
    labels = [label for sense in starter.contextualize(word).senses for label in sense.words]
    assert not SUGGESTIVE.intersection([*starter.neighbors(word, 20).words, *labels])


def test_no_sense_is_made_of_spam(starter):
    """Each of these words is harmless alone."""
    senses = range(starter.describe().senses)
    tops = starter.top_words_batch(senses=senses, k=5, max_rank=30_000)
    assert len(tops) > 1900
    spam = {"bbs", "underage", "preteen", "uncircumcised", "mistress", "manhood", "escorts"}
    assert [top.words for top in tops if spam.intersection(top.words)] == []


@pytest.fixture
def small(tmp_path, monkeypatch):
    """A user's own folders, and a starter that builds quickly."""
    monkeypatch.setattr(starter_module, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr(starter_module, "user_data_path", lambda name: tmp_path / "data")
    whole = read_starter()
    batch = Batch(whole.words[:300], whole.rows[:300])
    monkeypatch.setattr(starter_module, "read_starter", lambda: batch)
    return batch


def test_an_outdated_starter_moves_out_of_the_cache_with_what_it_holds(small, tmp_path):
    cached = tmp_path / "cache" / "starter"
    cached.parent.mkdir()
    old = Batch([*small.words, "porn"], np.vstack([small.rows, small.rows[:1] + 1]))
    atoms = np.load(DATA / "atoms.npy")[:20]
    build_space([old], ReadReport(), cached, BuildSettings("starter"), atoms=atoms)
    with serving(cached) as client:
        client.create_subset("part", [0, 1])

    assert starter_space() == tmp_path / "data" / "starter"
    assert not cached.exists()
    with serving(starter_space()) as client:
        assert client.describe().size == len(small.words)
        assert [(each.name, each.dimensions) for each in client.list_subsets()] == [
            ("part", [0, 1])
        ]


def test_a_damaged_starter_is_built_again_and_keeps_its_subsets(small):
    (starter_space() / "manifest.json").unlink()
    with serving(path := starter_space()) as client:
        client.create_subset("part", [0, 1])
    next(path.glob("*/vectors.npy")).unlink()
    with serving(starter_space()) as client:
        assert [subset.name for subset in client.list_subsets()] == ["part"]
