"""Collections that take their vectors from the caller, and those with a re-ranker."""

import json

import numpy as np
import pytest

import polyseme
from polyseme import InvalidArgumentError
from polyseme_server.documents.ranking.rerank import RERANKED
from polyseme_server.documents.storage import indexing, lifecycle
from polyseme_server.models.reranker import Reranker
from polyseme_server.serving.access import Access
from production.harness import Code, refusal
from support import serving

ROWS = np.random.default_rng(0).normal(size=(200, 96)).astype(np.float32)
DOCUMENTS = [{"id": str(n), "text": f"q{n}", "group": n // 50} for n in range(len(ROWS))]


def cosines(rows, query):
    return rows @ query / np.linalg.norm(rows, axis=1) / np.linalg.norm(query)


def nearest(query):
    return list(map(str, np.argsort(-cosines(ROWS, query))))


@pytest.fixture
def client(tmp_path):
    with polyseme.create(tmp_path / "space") as client:
        client.create_collection("c", vector_dimensions=ROWS.shape[1])
        client.upsert_documents(DOCUMENTS, vectors=ROWS)
        yield client


def test_a_vector_alone_orders_all_that_pass(client):
    query = ROWS[3] + ROWS[90]
    hits = client.search(vector=query, k=60, offset=5)
    assert (hits.ids, hits.total) == (nearest(query)[5:65], 200)
    expected = cosines(ROWS, query)[list(map(int, hits.ids))]
    assert [hit.encoder_similarity for hit in hits] == pytest.approx(expected, abs=1e-3)
    last = [id_ for id_ in nearest(query) if int(id_) >= 190]
    assert client.search(vector=query, filters={"id": {"$gte": 190}}).ids == last
    groups = [hit.fields["group"] for hit in client.search(vector=query, group_by="group")]
    assert sorted(groups) == [0, 1, 2, 3]
    client.delete_documents(nearest(query)[:100])
    assert client.search(vector=query).ids == nearest(query)[100:110]


@pytest.mark.parametrize("unrelated", [0, 0.75, 0.95])
def test_words_and_vectors_fuse_alike_whatever_cosine_unrelated_texts_have(client, unrelated):
    def shifted(rows):
        """As e5's vectors do, they all share one large component."""
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True) * np.sqrt(1 - unrelated)
        return np.hstack([rows, np.full((len(rows), 1), np.sqrt(unrelated))])

    client.create_collection("shifted", vector_dimensions=ROWS.shape[1] + 1)
    client.upsert_documents(DOCUMENTS[1:], "shifted", vectors=shifted(ROWS[1:]))
    nonsense, close = shifted(np.array([ROWS[0], ROWS[7] + ROWS[0]]))
    assert client.search("zxqv", "shifted", vector=nonsense).total < 5
    hits = client.search("q150", "shifted", vector=close)
    assert (hits.ids[:2], hits[0].matches) == (["7", "150"], [])
    assert "7" not in client.search("q150 -q7", "shifted", vector=close).ids
    assert client.search('"q150"', "shifted", vector=close).ids == ["150"]


def test_like_goes_by_the_documents_vector(client):
    client.upsert_documents([{"id": "twin", "text": "other"}], vectors=[2 * ROWS[5]])
    assert client.search(like="5").ids[0] == "twin"


def test_vectors_survive_all_that_is_done_to_a_collection(client, command, tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "_LEAST_INDEXED", 100)
    space, backup = tmp_path / "space", tmp_path / "backup"
    client.update_documents([{"id": "1", "text": "Another text. " * 200}])
    lifecycle.compact(own := space / "collections/c")
    assert command("index", own, space, "--name", "c", "--replace", "--language", "de")[0] == 0
    assert "not both" in command("index", own, space, "--name", "d", "--encoder", tmp_path)[1]
    assert command("index", own, space, "--name", "copy")[0] == 0
    assert command("backup", space, backup)[0] == command("verify", backup)[0] == 0
    assert list(backup.rglob("vectors/columns.npy"))
    with serving(backup) as other:
        assert other.describe_collection("copy").vector_dimensions == ROWS.shape[1]
        assert other.document_vectors([0, "none", 1], "copy") == [
            ROWS[0].tolist(),
            None,
            ROWS[1].tolist(),
        ]
        assert other.search(vector=ROWS[1], collection="copy").ids == nearest(ROWS[1])[:10]


@pytest.mark.parametrize(
    ("vectors", "said"),
    [
        (None, "there are 0 for 1 documents"),
        (ROWS[:2], "there are 2 for 1 documents"),
        ([[1, 2]], "has 2 values"),
        ([np.full(96, np.nan)], "NaN"),
        ([np.full(96, 1e300)], "too large"),
        ([["a"] * 96], "numbers"),
        ([None], "numbers"),
    ],
)
def test_bad_vectors_are_refused(client, vectors, said):
    with pytest.raises(InvalidArgumentError, match=said):
        client.upsert_documents([{"id": "new", "text": "x"}], vectors=vectors)
    assert client.get_documents(["new"]) == [None]


def test_bad_requests(client):
    client.create_collection("plain")
    for said, error in {
        "has 2 values": refusal(client.search, "a", "c", vector=[1, 2]),
        "all zeros": refusal(client.search, "a", "c", vector=0 * ROWS[0]),
        "not both": refusal(client.search, "", "c", vector=ROWS[0], like="1"),
        "order of its own": refusal(client.search, "", "c", vector=ROWS[0], sort="group"),
        "nor an encoder": refusal(client.search, "a", "plain", vector=[1]),
        "without a reranker": refusal(client.search, "a", "plain", rerank=True),
        "no vectors of yours": refusal(client.document_vectors, ["1"], "plain"),
        "without vector_d": refusal(client.upsert_documents, DOCUMENTS, "plain", vectors=ROWS),
        "at least 1": refusal(client.create_collection, "new", vector_dimensions=0),
        "goes with an encoder": refusal(client.create_collection, "new", pooling="cls"),
    }.items():
        assert said in str(error)


def test_vectors_from_files(command, tmp_path):
    def index(name, *options):
        arguments = tmp_path / name, tmp_path / "space", "--name", "c", "--replace", *options
        return command("index", *arguments)[1]

    def stored():
        with polyseme.open(tmp_path / "space") as client:
            return client.get_documents("b"), client.document_vectors("b")

    records = [{"id": "a", "text": "x", "v": [1, 0]}, {"id": "b", "text": "y", "v": [0.5, -2]}]
    (tmp_path / "a.json").write_text(json.dumps(records))
    (tmp_path / "a.csv").write_text('id,text,V\na,x,"[1, 0]"\nb,y,[ 5e-1 -2. ]\n')
    (tmp_path / "bare.csv").write_text("id,text\na,x\nb,y\n")
    (tmp_path / "ragged.csv").write_text("id,text,v\na,x,1 0\nb,y,1 2 3\n")
    np.save(tmp_path / "two.npy", [record["v"] for record in records])
    np.save(tmp_path / "one.npy", [[1, 0]])
    by_field, by_array = ["--vector-field", "v"], ["--vectors", tmp_path / "two.npy"]
    for name, options in [("a.json", by_field), ("a.csv", by_field), ("bare.csv", by_array)]:
        assert "of 2 dimensions" in index(name, *options)
        assert stored() == ([{"id": "b", "text": "y"}], [[0.5, -2]])
    assert "'a' has no list of numbers in 'v'" in index("bare.csv", *by_field)
    assert "'b' has 3 values" in index("ragged.csv", *by_field)
    assert "1 rows for 2 documents" in index("bare.csv", "--vectors", tmp_path / "one.npy")
    assert ".npy form" in index("bare.csv", "--vectors", tmp_path / "a.csv")
    upsert = ["upsert", tmp_path / "a.csv", "--space", tmp_path / "space", "--collection", "c"]
    assert "give each one of 2 values" in command(*upsert)[1]
    assert "replaced 2" in command(*upsert, *by_field)[1]
    found = command("search", "--space", tmp_path / "space", "--vector=-1,-9", "--json")[1]
    assert [hit["id"] for hit in json.JSONDecoder().raw_decode(found)[0]] == ["b", "a"]


def test_an_encoders_options_can_be_given_by_a_caller(client, tiny_models):
    model = str(tiny_models / "bert-mean")
    client.create_collection("prompted", encoder=model, document_prompt="the ")
    client.create_collection("bare", encoder=model)
    assert client.embed("bank", collection="prompted") == client.embed(
        "the bank", collection="bare"
    )


def test_a_reranker_orders_a_bounded_number_of_passages(space, tiny_models, monkeypatch):
    model, read = str(tiny_models / "bert-reranker"), []

    def by_length(self, query, passages):
        read.extend(passages)
        return np.array([100.0 * len(passage) for passage in passages])

    with serving(space, access=Access(encoders=[model])) as client:
        error = refusal(client.create_collection, "c", reranker="other/model")
        assert error.code == Code.PERMISSION_DENIED
        assert client.create_collection("c", reranker=model).reranker == model
        client.upsert_documents({"id": n, "text": "bank" + " the" * n} for n in range(30))
        client.delete_documents([29])
        lifecycle.compact(space / "collections/c")
        plain = client.search("bank", k=30, rerank=False)
        assert plain.ids == client.search("bank", k=30, prefix=True).ids
        assert client.search("bank")[0].score > plain[0].score  # by the collection's own copy
        monkeypatch.setattr(Reranker, "scores", by_length)
        hits = client.search("bank", k=30)
    assert len(read) == RERANKED
    assert hits.ids == plain.ids[:RERANKED][::-1] + plain.ids[RERANKED:]
