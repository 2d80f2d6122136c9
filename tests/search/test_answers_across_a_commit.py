"""Every kind of call gives the same answer before small writes are committed and after."""

import itertools
import random

import pytest

import polyseme
from polyseme_server.documents.storage import indexing, lifecycle
from polyseme_server.documents.storage.collection import KIND, Collection
from polyseme_server.storage.files import keep_going
from polyseme_server.storage.folder import Folder

WORDS = ["the", "not", "river", "rivers", "bank", "note", "book", "notebook", "getUserName"]
WORDS += ["XJ-9000", "café", "東京都", "京都", "e-mail", "vitamin", "A", "lamp."]
LATER_WORDS = ["harpsichord", "harpoon", "大阪"]
QUERIES = ["river", "river bank", "note book", "user", "xj9000", "cafe", "email", "vitamin A"]
QUERIES += [
    "not bank",
    "rivre",
    "harpsicord",
    "京都",
    '"東京"',
    "大阪",
    '"the river"',
    '"bank bank"',
]
QUERIES += ["bank -river", 'book -"the river"', "the river bank has a note on a lamp and a harpoon"]
FILTERS = [
    {"price": 3},
    {"price": {"$gt": 2, "$lte": 6.5}},
    {"price": {"$nin": [1, 2], "$exists": True}},
    {"$or": [{"price": {"$lt": 2}}, {"tags": {"$in": ["t1", "t7"]}}]},
    {"price": {"$gte": 0}, "$not": {"tags": "t2"}, "sold": {"$ne": True}},
    {"price": {"$gte": 0}, "tags": {"$exists": False}},
    {"tags": {"$contains": "t6"}},
    {"name": {"$contains": "EME 1"}},
    {"name": {"$contains": "end"}},
    {"name": {"$prefix": "creme 2"}},
    {"day": {"$gte": "2024-03-04", "$lt": "2024-03-08"}},
    {"sizes": {"$elemMatch": {"size": "M", "stock": {"$gt": 0}}}},
    {"sizes.size": "S"},
    {"added": {"$gte": 1}},
    {"id": {"$in": ["1", "2", "new1"]}},
]
FIELDS = ["price", "tags", "name", "day", "sold", "sizes.size", "added"]
VARIED, PLAIN = 30, 2000  # documents. Among so many, 40 may wait.
SHORT_LIVED = ["new2", "new3", "new4", "new5"]  # They count in a word's idf until the commit.


def document(id_, chance, *, is_later):
    pick, words = chance.choice, WORDS + LATER_WORDS * is_later
    fields = {
        "title": pick([pick(words), [pick(words), pick(words)]]),
        "price": pick([*range(8), 6.5, "3", None]),
        "tags": [f"t{chance.randrange(8 if is_later else 5)}" for _ in range(pick([0, 1, 3]))],
        "name": f"Crème {chance.randrange(30)}" + pick(["", "", " and so on" * 30 + " end"]),
        "day": f"2024-03-0{chance.randint(1, 9)}",
        "sold": pick([True, False, "true"]),
        "sizes": [{"size": size, "stock": pick([0, 1])} for size in chance.sample("SML", 2)],
    }
    text = " ".join(chance.choices(words, k=pick([3, 8, 20, 20, 250])))
    return {"id": id_, "text": text} | fields | ({"added": pick([0, 1, 2])} if is_later else {})


def exact_answers(client):
    yield client.describe_collection()
    yield client.get_documents([*range(VARIED), *(f"new{n}" for n in range(12))])
    for filters in FILTERS:
        hits = client.search(filters=filters, k=50, facets=FIELDS)
        yield filters, hits, hits.total, hits.facets, client.count_documents(filters)
    for filters in FILTERS[7::4]:
        yield list(client.scan_documents(filters))
    for field, sign, offset in itertools.product(FIELDS, ("", "-"), (0, 17)):
        yield field, sign, offset, client.search(sort=sign + field, offset=offset).ids
    for field in FIELDS:
        hits = client.search(filters={"day": {"$exists": True}}, group_by=field, k=2, offset=1)
        yield field, hits.ids, hits.total
        yield field, [*client.search(facets=[field], facet_size=2).facets[field].values()]


def ranked_answers(client, vector):
    asked = [{"query": query} for query in QUERIES]
    asked += [{"query": query, "prefix": True} for query in ("harp", "river no", "getU", "東")]
    asked += [{"like": "new1"}, {"like": 20}, {"query": "bank", "sort": "-price"}]
    asked += [{"query": "river bank", "filters": filters} for filters in FILTERS[3::4]]
    asked += [{"vector": vector}, {"query": "bank", "vector": vector}] if vector else []
    for options in asked:
        options = {"filters": {"day": {"$exists": True}}} | options
        hits = client.search(k=50, passages=2, facets=["tags"], **options)
        reasons = {hit.id: (set(hit.matches), hit.encoder_similarity, hit.fields) for hit in hits}
        assert hits, options
        yield (options, hits.total, hits.facets, reasons), {hit.id: hit.score for hit in hits}


@pytest.mark.parametrize("kind", ["words", "own vectors", "encoder"])
def test_a_commit_changes_no_answer(space, monkeypatch, tiny_models, kind):
    chance, folder = random.Random(kind), space / "collections/shop"
    settings = {
        "own vectors": {"vector_dimensions": 3},
        "encoder": {"encoder": str(tiny_models / "bert-mean")},
    }.get(kind, {})
    vector = [1, 2, 3] if kind == "own vectors" else None

    def upsert(documents):
        vectors = vector and [[chance.gauss() for _ in vector] for _ in documents]
        client.upsert_documents(documents, vectors=vectors)

    def state():
        return Collection(Folder(folder, KIND))

    with polyseme.open(space) as client:
        client.create_collection("shop", {"title": 2, "text": 1}, "en", **settings)
        plain = {"title": "plain", "text": "wing " * 20, "padding": "." * 3000}
        varied = [document(n, chance, is_later=False) for n in range(VARIED)]
        varied[0]["dropped"] = 1
        upsert(varied)
        upsert([{"id": f"plain{n}"} | plain for n in range(PLAIN)])
        version = state().folder.version
        for ids in (["new0"], [1, "new1", 2], *([f"new{n}"] for n in range(2, 12)), ["new2"]):
            upsert([document(id_, chance, is_later=id_ not in SHORT_LIVED) for id_ in ids])
        client.update_documents([{"id": 3, "price": 7, "tags": None}, {"id": "new3", "sold": 1}])
        client.update_documents([{"id": 4, "text": "a harpoon in 大阪, and a harpsichord"}])
        assert client.delete_documents([0, "new4", "unknown"]) == 2
        assert client.delete_documents(filters={"id": {"$in": ["5", "new5", "new4"]}}) == 2
        assert state().folder.version == version
        assert "dropped" not in client.describe_collection().fields

        exact = [] if settings else list(exact_answers(client))  # Vectors have no part in these.
        ranked = list(ranked_answers(client, vector))
        scan = iter(client.scan_documents())
        scanned = [next(scan)["id"]]
        monkeypatch.setattr(indexing, "_MOST_RECENT", 0)
        lifecycle.write(state(), [], keep_going)
        assert not state().engine.recent.size

        scanned += [each["id"] for each in scan]
        assert len(scanned) == len(set(scanned)) == VARIED + PLAIN + 12 - 4
        for before, after in zip(exact, exact_answers(client)):
            assert before == after
        for (before, scores), (after, wanted) in zip(ranked, ranked_answers(client, vector)):
            assert before == after
            assert scores == pytest.approx(wanted, rel=0.06), before[0]
