"""What writes accept, and what sees them."""

import asyncio
import datetime
import shutil
from decimal import Decimal
from uuid import UUID

import numpy as np
import pytest
from gensim.models import KeyedVectors

from oracle import unit
from polyseme import AsyncClient, InvalidArgumentError, NotFoundError
from polyseme_server.build.compaction import compact
from polyseme_server.vectors.segments.plan import Plan, TopOfSense
from polyseme_server.vectors.space.stored import open_space
from production.harness import refusal
from support import clustered, make_space, run_command, serving

ONES = [1.0] * 12


@pytest.mark.parametrize(
    ("key", "vector", "fields", "reason"),
    [
        ("bad", [1.0] * 11, None, "'bad' has 11 values, but the space has 12"),
        ("bad", [np.nan, *ONES[1:]], None, "'bad' holds NaN"),
        ("bad", np.full(12, np.inf), None, "'bad' holds NaN or an infinite"),
        ("bad", [3e38] * 12, None, "'bad' has the value 3e+38, too large"),
        ("bad", ["1"] * 12, None, "'bad' is not a list of 32-bit numbers"),
        ("good", ONES, None, "'good' is repeated"),
        ("", ONES, None, "entries[1].key: is empty"),
        ("bad", ONES, {"price": np.nan}, "'bad' cannot be stored"),
        ("bad", ONES, {"text": "x" * 1_100_000}, "the limit is 1,048,576"),
        ("bad", ONES, {"text": "\ud800"}, "half a character"),
        ("bad", ONES, ["price"], "not a JSON object"),
        ("bad", ONES, {f"f{n}": n for n in range(1001)}, "the limit is 1,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_entry_is_refused_by_name_with_its_batch(client, key, vector, fields, reason):
    error = refusal(client.upsert, ["good", key], [ONES, vector], [{"new": 1}, fields])
    assert isinstance(error, InvalidArgumentError)
    assert reason in str(error)
    assert (client.describe().size, client.describe().fields) == (300, {})


@pytest.mark.parametrize("serial", [f"{2**60 + 1}", f"{2**60 + 1}.00"])
def test_a_database_row_is_stored_and_found_by_its_own_values(client, serial):
    row = {"owner": UUID(int=7), "price": Decimal("1.50"), "serial": Decimal(serial)}
    client.upsert("new", [ONES], [row])
    assert client.fields("new") == [{"owner": str(UUID(int=7)), "price": 1.5, "serial": 2**60 + 1}]
    assert client.neighbors("w1", filters=row).words == ["new"]


def test_fields_come_back_as_they_were_given(client):
    fields = {"id": 9_999_999_999_999_999_999, "a": {"b": [1.5, None, "é\n"]}, "n": np.int64(3)}
    client.upsert("new", [ONES], [fields | {"day": datetime.date(2026, 1, 2)}])
    assert client.fields(["new", "w1"]) == [fields | {"day": "2026-01-02"}, {}]
    assert client.describe().fields["a.b"] == ["null", "number", "text"]


@pytest.mark.parametrize(
    ("filters", "reason"),
    [
        ({"prize": 1}, "unknown field 'prize'; did you mean 'price'"),
        ({"price": {"$less": 1}}, "unknown operator '$less'"),
        ({"$nor": []}, "'$nor'"),
        ({"price": "<5"}, '{"price": {"$lt": 5}}'),
        ({"brand": {"$gt": 5}}, "'brand' is of type text, but is compared with the number 5"),
        ({"price": {"$in": 5}}, "$in takes a list"),
        ({"price": {"$lt": True}}, "takes a number or text"),
        ({"price": [1, 2]}, "$in takes several"),
        ({"price": {"$exists": 1}}, "true or false"),
    ],
)
def test_a_bad_filter_is_an_error_that_names_its_cause(client, filters, reason):
    client.upsert(["new"], [ONES], [{"price": 5, "brand": "a"}])
    assert reason in str(refusal(client.neighbors, "w1", filters=filters))
    assert reason in str(refusal(client.top_words, 0, filters=filters))


def test_a_batch_keeps_true_apart_from_one(client):
    client.upsert(["yes", "one"], [ONES, ONES], [{"a": True}, {"a": 1}])
    queries = [{"word": "w1", "filters": {"a": value}} for value in (True, 1)]
    assert [found.words for found in client.neighbors_batch(queries)] == [["yes"], ["one"]]


def test_writes_are_exact_where_look_ups_forgive(client):
    assert client.delete(["W1"]) == 0
    assert client.upsert(["W1"], [ONES]) == (1, 0)
    assert client.vectors(["W1", "w1", "W2"]).words == ["W1", "w1", "w2"]


def test_an_alias_follows_its_entry(tmp_path):
    path = make_space(tmp_path / "s", *clustered(20, 12), aliases=[("one", "w1"), ("two", "w2")])
    with serving(path) as client:
        client.upsert(["w1"], [ONES])
        client.delete(["w2"])
        for _ in range(2):
            assert client.vectors(["one"]) == [ONES]
            assert isinstance(refusal(client.vectors, ["two"]), NotFoundError)
            compact(path)


def test_entries_may_vary_where_the_build_did_not(tmp_path):
    """A space that starts from one vector has no deviation in any dimension."""
    keys, rows = clustered(600, 12)
    with serving(path := make_space(tmp_path / "s", ["first"], [ONES], senses=0)) as client:
        client.upsert(keys, rows)
        client.delete(["first"])
        for _ in range(2):
            for row in rows[:20]:
                found = client.neighbors(vector=row, exact=True)
                assert found.words == [keys[at] for at in np.argsort(-unit(rows) @ row)[:10]]
            compact(path)


def test_a_space_can_be_emptied_and_filled_again(client, path):
    client.delete([f"w{n}" for n in range(300)])
    compact(path)
    assert (client.describe().size, client.neighbors(vector=ONES)) == (0, [])
    client.upsert(["new"], [ONES])
    compact(path)
    assert client.neighbors(vector=ONES) == [("new", pytest.approx(1), 300)]


def test_a_half_precision_space_rounds_writes_as_it_does_its_source(tmp_path):
    with serving(make_space(tmp_path / "s", *clustered(20, 12), precision="float16")) as client:
        client.upsert(["new"], [[0.1] * 12])
        assert client.vectors(["new"]) == [[float(np.float16(0.1))] * 12]
        assert "too large for float16" in str(refusal(client.upsert, ["big"], [[1e6] * 12]))


def test_relations_see_writes(client):
    client.upsert(["twin"], client.vectors(["w7"]))
    assert client.interchangeable(["twin", "w8"]).scores == pytest.approx(
        client.interchangeable(["w7", "w8"]).scores
    )


def test_the_async_client_writes(path):
    async def write():
        async with AsyncClient(client.address) as other:
            await other.upsert(["new"], [ONES], [{"a": 1}])
            return await other.fields(["new"]), await other.delete(["new"])

    with serving(path) as client:
        assert asyncio.run(write()) == ([{"a": 1}], 1)


def test_export_has_the_writes(client, path, tmp_path):
    client.upsert(["new", "w2"], [ONES, ONES])
    client.delete(["w1"])
    assert run_command("export", path, tmp_path / "out.txt").returncode == 0
    exported = KeyedVectors.load_word2vec_format(tmp_path / "out.txt")
    assert exported.index_to_key == ["w0", *(f"w{n}" for n in range(2, 300)), "new"]
    assert exported["w2"].tolist() == ONES


def test_every_query_on_real_words_sees_writes(starter_path, tmp_path):
    with serving(shutil.copytree(starter_path, tmp_path / "starter")) as client:
        nearest, sense = client.neighbors("sofa").words[0], client.contextualize("apple").senses[0]
        client.upsert(["squishcouch"], client.vectors(["sofa"]))
        client.delete([nearest, sense.words[0]])
        for method in ("default", "sum", "product"):
            found = client.neighbors("sofa", 30, "a soft leather sofa", method).words
            assert "squishcouch" in found
            assert nearest not in found
        assert client.neighbors("sofa")[0].word == "squishcouch"  # a stored look-up, merged
        related = [each.word for each in client.expand("sofa")[0].related]
        assert "squishcouch" in related
        assert nearest not in related
        label = client.contextualize("apple").senses[0].words
        assert (label[:4], len(label)) == (sense.words[1:], 5)
        own, twin = (client.contextualize(word).senses for word in ("sofa", "squishcouch"))
        assert [each.id for each in own] == [each.id for each in twin]


def test_a_written_entry_has_one_code_whether_it_is_encoded_alone_or_with_all(
    starter_path, tmp_path
):
    with serving(path := shutil.copytree(starter_path, tmp_path / "starter")) as client:
        client.upsert(["a1", "b2", "c3"], client.vectors(["sofa", "apple", "bank"]))
    space = open_space(path)
    ranks = space.find(["c3", "a1", "c3"])
    alone = space.codes(ranks)
    space.search([Plan(TopOfSense(0), 1)])  # It encodes them all.
    for (senses, weights), (wanted_senses, wanted_weights) in zip(alone, space.codes(ranks)):
        assert senses.tolist() == wanted_senses.tolist() != []
        np.testing.assert_allclose(weights, wanted_weights, rtol=1e-3)


def test_the_index_keeps_its_recall_with_writes_and_filters(tmp_path):
    keys, rows = clustered(9000, 24)
    random = np.random.default_rng(0)
    shares = random.random(9000)
    with serving(path := make_space(tmp_path / "s", keys[:6000], rows[:6000], senses=0)) as client:
        client.upsert(keys, rows, [{"share": share} for share in shares])
        compact(path)
        rows[:500] = rows[-500:] + 0.1
        client.upsert(keys[:500], rows[:500], [{"share": share} for share in shares[:500]])
        assert "IVF" in client.describe().index
        points, asked = unit(rows), random.integers(9000, size=100)
        for share in (0.001, 0.1, 0.9, 1):
            filters, passing = {"share": {"$lt": share}}, np.flatnonzero(shares < share)
            truths = passing[np.argsort(-points[asked] @ points[passing].T)[:, :10]]
            found = client.neighbors_batch(rows[asked], filters=filters)
            assert {len(each) for each in found} == {truths.shape[1]}
            ranks = [[item.rank for item in each] for each in found]
            assert np.mean([np.isin(*pair) for pair in zip(truths, ranks)]) >= 0.98


def test_half_a_character_in_a_key_is_refused_by_name(client):
    client.create_collection("notes")
    for call in (
        lambda key: client.upsert(["fine", key], np.ones((2, 12))),
        lambda key: client.upsert_documents([{"id": key, "text": ""}]),
        client.delete,
        client.neighbors,
        client.get_documents,
    ):
        with pytest.raises(InvalidArgumentError, match="lone surrogate"):
            call("cut \ud83d")
    assert "cut \ud83d" not in client
    assert (len(client), client.describe_collection().documents) == (300, 0)
    client.upsert_documents([{"id": "\ufffd", "text": "cut \ud83d"}])


def test_nan_in_a_document_is_refused_by_name(client):
    client.create_collection("notes")
    with pytest.raises(InvalidArgumentError, match=r"documents\[0\]: .*it holds NaN"):
        client.upsert_documents([{"id": "a", "text": "", "price": float("nan")}])
