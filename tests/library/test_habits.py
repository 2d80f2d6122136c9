"""NumPy's and pandas' objects, generators and integer ids as arguments; DataFrames as results."""

import asyncio
import json
import pickle
import uuid

import numpy as np
import pandas as pd
import pytest

import polyseme
from polyseme import AsyncClient, Interchangeable, InvalidArgumentError
from support import clustered

ROWS = clustered(60, 6)[1]
FORMS = [
    list,
    np.array,
    iter,
    pd.Index,
    lambda ids: pd.Series(ids, index=range(50, 50 + len(ids))),
    lambda ids: pd.Series(ids, dtype="Int64"),
    lambda ids: np.array(ids, float),
    lambda ids: np.array(ids).astype(str),
]


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    return polyseme.build((range(100, 160), ROWS), tmp_path_factory.mktemp("s") / "s", senses=4)


def ask_everything(space, one, many):
    ids = [101, 102, 103]
    return [
        space.vectors(many(ids)),
        space[many(ids)],
        space.fields(many(ids)),
        space.neighbors(many(ids), negative=one(104), exclude=many([105]), k=np.int64(3)),
        space.neighbors({one(101): np.float32(2)}, allow=many(ids), exact=np.True_),
        space.neighbors(one(110), context=many(ids), dimensions=np.arange(3)),
        space.neighbors(one(110), dimensions=Interchangeable(many(ids)).top(np.int32(2))),
        space.neighbors_batch(many(ids), exclude=many([105, 106])),
        space.similarity(zip(many(ids), many(ids[::-1]))),
        space.similarity([(many(ids), one(110))]),
        space.contextualize(one(110), many(ids)),
        space.discriminate(one(110), many(ids), {one(0): [many([104])], one(1): [many([105])]}),
        space.opposite(many(ids), one(110)),
        space.apply_relative(one(110), many(ids), one(111)),
        space.top_words_batch(np.arange(2), np.int8(2), lowest=np.True_),
        space.distances(one(110), many(ids)),
        space.closer_than(one(110), one(111)),
        space.odd_one_out(many(ids)),
        space.word_movers_distance(many(ids), many([110])),
        (one(110) in space, space[one(110)]),
    ]


@pytest.mark.parametrize("many", FORMS)
def test_ids_in_any_form_are_their_digits(space, many):
    as_text = ask_everything(space, str, lambda ids: list(map(str, ids)))
    assert ask_everything(space, np.int64, many) == as_text


def test_vectors_in_any_form(space):
    expected = space.neighbors_batch(ROWS[:2].tolist())
    for batch in (ROWS[:2], pd.DataFrame(ROWS[:2]), pd.Series(list(ROWS[:2])), iter(ROWS[:2])):
        assert space.neighbors_batch(batch) == expected
    for vector in (pd.Series(ROWS[0]), iter(ROWS[0]), ROWS[0].astype(float)):
        assert space.neighbors(vector=vector).words == expected[0].words
    pairs = pd.DataFrame({"a": [101, 102], "b": ["103", "104"]})
    assert space.similarity(pairs) == space.similarity([("101", "103"), ("102", "104")])


@pytest.mark.parametrize(
    "ask",
    [
        lambda space: space.vectors([1.5]),
        lambda space: space.vectors([None]),
        lambda space: space.vectors([True]),
        lambda space: space.vectors(np.array([2**24 + 1], np.float32)),  # It has lost a digit.
        lambda space: space.neighbors(ROWS[0]),
        lambda space: space.neighbors(vector=ROWS[:1]),
        lambda space: space.neighbors(pd.Series({"101": 102, "103": 104})),
    ],
)
def test_what_could_be_misread_is_refused(space, ask):
    with pytest.raises(InvalidArgumentError):
        ask(space)


def test_writes_take_them_too(tmp_path):
    space = polyseme.build((range(60), ROWS), tmp_path / "s", senses=0)
    shop = pd.DataFrame({"id": [70, 71], "vector": list(ROWS[:2]), "score": [2.5, None]})
    assert space.upsert(shop["id"], shop["vector"], shop[["score"]]).added == 2
    assert space.upsert([key := uuid.UUID(int=7)], pd.DataFrame(ROWS[:1])).added == 1
    assert space.fields([70, 71, key]) == [{"score": 2.5}, {}, {}]
    frame = space.neighbors(0, 1, with_fields=True).to_pandas()
    assert frame[["word", "fields.score"]].to_numpy().tolist() == [["70", 2.5]]
    assert space.delete(np.array([70, 71, 72])) + space.delete(key) == 3

    space.create_collection("notes")
    space.upsert_documents(pd.DataFrame({"id": [1, 2], "text": ["tea", "milk"], "n": [3, None]}))
    assert space.get_documents(np.array([2]))[0]["text"] == "milk"
    assert space.search("tea").to_pandas()[["id", "n"]].to_numpy().tolist() == [["1", 3]]


def test_vectors_are_lists_that_numpy_takes_whole(space):
    found = space.vectors(np.resize(np.arange(100, 160), 12_000))  # more than one request holds
    assert np.asarray(found).dtype == np.float32
    np.testing.assert_array_equal(found, np.resize(ROWS, (12_000, 6)))
    found = space.vectors([100, 101])
    assert json.loads(json.dumps(found)) == pickle.loads(pickle.dumps(found)) == ROWS[:2].tolist()
    found[1][0] = 7
    assert np.asarray(found)[1, 0] == 7
    assert np.asarray(space.vectors([])).size == 0
    np.testing.assert_array_equal(
        space[100] + space[101] - 2 * space[102], ROWS[0] + ROWS[1] - 2 * ROWS[2]
    )


def test_results_become_dataframes(space):
    found = space.neighbors(100, 3)
    assert list(found.to_pandas().itertuples(index=False)) == found
    assert list(space.neighbors(100, allow=[]).to_pandas()) == ["word", "score", "rank"]
    batch = space.neighbors_batch([1, 100], 3, missing="skip").to_pandas()
    assert batch.to_numpy().tolist() == [[1, *hit] for hit in found]
    np.testing.assert_array_equal(space.vectors([101, 100]).to_pandas().loc["100"], ROWS[0])
    assert space.similarity([(100, 100)]).to_pandas().loc[0].tolist() == ["100", "100", 1]
    assert space.distances(100).to_pandas()["word"].tolist() == list(space)
    scores = space.interchangeable([100, 101])
    assert scores.to_pandas().nlargest(2, "score")["dimension"].tolist() == scores.top(2)
    senses = space.contextualize(100)
    assert senses.to_pandas()["id"].tolist() == [sense.id for sense in senses.senses]
    embedded = space.embed(["100 101", "unheard"])
    assert list(embedded.to_pandas().itertuples(index=False)) == embedded


def test_a_client_is_true_and_an_async_one_says_what_to_await():
    assert polyseme.Client("unix:/nobody")

    async def ask():
        async with AsyncClient("unix:/nobody") as client:
            assert client
            for operation in (len, list, lambda c: c["a"], lambda c: "a" in c):
                with pytest.raises(TypeError, match="await client"):
                    operation(client)

    asyncio.run(ask())
