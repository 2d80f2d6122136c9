"""`polyseme.build`."""

import grpc
import numpy as np
import pandas as pd
import pytest

import polyseme
from polyseme import InvalidArgumentError, PolysemeError
from support import clustered, write_text_vectors

WORDS, ROWS = ["cat", "dog", "car"], clustered(3, 4)[1]


def keyed_vectors(folder):
    keyed = pytest.importorskip("gensim.models").KeyedVectors(4)
    keyed.add_vectors(WORDS, ROWS)
    return keyed


@pytest.mark.parametrize(
    "source",
    [
        lambda folder: write_text_vectors(folder / "vectors.txt", WORDS, ROWS),
        lambda folder: pd.DataFrame(ROWS, index=WORDS),
        lambda folder: (WORDS, ROWS),
        keyed_vectors,
    ],
)
def test_each_kind_of_source_gives_an_open_space(source, tmp_path):
    with polyseme.build(source(tmp_path), str(tmp_path / "space"), senses=0) as space:
        np.testing.assert_array_equal(space.vectors(WORDS), ROWS)


def test_options_and_their_messages_are_spelled_as_in_python(tmp_path):
    frame = pd.DataFrame({"sku": [7, 8, 9], "price": [1.5, 2, 3], "vector": list(ROWS)})
    with pytest.raises(InvalidArgumentError, match=r"key_column=: no column is named 'id'"):
        polyseme.build(frame, tmp_path / "space", key_column="id")
    space = polyseme.build(frame, tmp_path / "space", key_column="sku", half=True, senses=0)
    facts = space.describe()
    assert (facts.keys, facts.precision, facts.senses) == ("ids", "float16", 0)
    assert space.fields(["8"]) == [{"price": 2}]

    with pytest.raises(PolysemeError, match="replace=True") as raised:
        polyseme.build((WORDS, ROWS), tmp_path / "space")
    assert raised.value.code is grpc.StatusCode.ALREADY_EXISTS
    polyseme.build((WORDS, ROWS), tmp_path / "space", replace=True)
    assert space.describe().keys == "words"  # The open space follows its folder.


@pytest.mark.parametrize(
    "options", [{"senses": -1}, {"senses": 1.5}, {"keys": WORDS}, {"limit": 0}]
)
def test_a_bad_option_is_named(options, tmp_path):
    with pytest.raises(InvalidArgumentError) as raised:
        polyseme.build((WORDS, ROWS), tmp_path / "space", **options)
    assert [raised.value.field] == list(options)
    with pytest.raises(TypeError, match="sense"):
        polyseme.build((WORDS, ROWS), tmp_path / "space", sense=0)


def test_the_readers_warnings_are_pythons(tmp_path):
    frame = pd.DataFrame({"word": WORDS, "x": ROWS[:, 0], "y": ROWS[:, 1], "note": WORDS})
    with pytest.warns(UserWarning, match="kept as fields") as caught:
        polyseme.build(frame, tmp_path / "space", senses=0)
    assert caught[0].filename == __file__


def test_too_many_shards_are_refused(tmp_path):
    with pytest.raises(polyseme.InvalidArgumentError, match="shards=257 is over the limit of 256"):
        polyseme.build((["a", "b"], np.eye(2)), tmp_path / "cut", shards=257)


def test_a_space_in_shards_answers_the_same(tmp_path):
    source = clustered(50, 4)
    whole = polyseme.build(source, tmp_path / "whole", senses=0)
    cut = polyseme.build(source, tmp_path / "cut", senses=0, shards=2)
    assert len(list(cut.path.glob("data-*/shard-*"))) == 2
    assert cut.words(prefix="w1") == whole.words(prefix="w1")
    assert cut.closer_than("w1", "w40") == whole.closer_than("w1", "w40")
    answers = [space.neighbors("w1", negative="w40", cosmul=True) for space in (cut, whole)]
    assert answers[0].words == answers[1].words
