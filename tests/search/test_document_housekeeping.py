"""Updating, counting, scanning and deleting documents by filter."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import polyseme
from polyseme import InvalidArgumentError, NotFoundError
from polyseme._call import Call
from polyseme.v1 import search_pb2 as pb
from polyseme_server.api.limits import Limits
from polyseme_server.documents.storage import lifecycle
from polyseme_server.documents.storage.collection import KIND, Documents
from polyseme_server.models.encoder import Encoder
from polyseme_server.serving.access import Access, Keys
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.log import Log
from support import make_space, serving
from web.harness import serve_site


@pytest.fixture
def path(tmp_path):
    return make_space(tmp_path / "space", ["first"], [np.float32([1, 2])], senses=0)


@pytest.fixture
def shop(path):
    with polyseme.open(path) as client:
        yield stocked(client)


def stocked(client, count=30):
    client.create_collection("shop", language="en")
    client.upsert_documents(map(product, range(count)))
    return client


def product(number):
    return {"id": str(number), "text": f"lamp {number}", "Price": number, "odd": number % 2 == 1}


def page(client, **request):
    call = Call("ScanDocuments", [pb.ScanDocumentsRequest(**request)], list, None)
    return client._exchange(call)[0]


def ids(documents):
    return sorted(int(document["id"]) for document in documents)


def test_each_call_over_both_transports(connect, path):
    with connect(path) as client:
        stocked(client)
        changes = [{"id": 1, "price": 99, "odd": None, "new": [1]}, {"id": "2", "text": "sofa"}]
        assert client.update_documents(changes, collection="shop") == 2
        assert client.get_documents([1, 2]) == [
            {"id": "1", "text": "lamp 1", "Price": 99, "new": [1]},
            product(2) | {"text": "sofa"},
        ]
        assert client.search("sofa").ids == ["2"]
        assert client.search("lamp", filters={"price": 99}).ids == ["1"]
        assert client.count_documents() == 30
        assert client.count_documents({"odd": True}, "shop") == 14
        assert client.delete_documents(filters={"price": {"$gte": 5}}) == 26
        assert client.delete_documents(filters={"price": {"$gte": 5}}) == 0
        assert ids(client.scan_documents()) == [0, 2, 3, 4]
        assert list(client.scan_documents({"odd": True})) == [product(3)]
        assert client.delete_documents(filters={"id": {"$exists": True}}) == 4
        assert list(client.scan_documents()) == []


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"id": "nobody", "price": 1}, NotFoundError, "nobody"),
        ({"id": "1", "price": 1}, InvalidArgumentError, "repeated"),
        ({"price": 1}, InvalidArgumentError, "no field"),
        ({"id": "2", "text": None}, InvalidArgumentError, "no field"),
        ({"id": "2", "text": {"a": 1}}, InvalidArgumentError, "must be text"),
        ({"id": "2"} | {f"f{n}": n for n in range(1001)}, InvalidArgumentError, "different fields"),
    ],
    ids=["unknown", "repeated", "no id", "no text", "bad text", "too many fields"],
)
def test_a_bad_update_changes_nothing(shop, change, error, words):
    with pytest.raises(error, match=words):
        shop.update_documents([{"id": "1", "price": 7}, change])
    assert shop.get_documents([1, 2]) == [product(1), product(2)]


def test_a_deletion_that_tests_nothing_is_refused(shop):
    empty = [{}, {"$and": []}, {"$or": [{}, {"odd": True}]}, {"odd": {"$nin": []}}]
    for arguments in [
        {},
        {"ids": ["1"], "filters": {"odd": True}},
        *({"filters": f} for f in empty),
    ]:
        with pytest.raises(InvalidArgumentError):
            shop.delete_documents(**arguments)
    assert shop.delete_documents([]) == shop.delete_documents(filters={"$or": []}) == 0
    assert shop.count_documents() == 30


def test_writers_at_once_lose_no_update(shop, path):
    def write(name):
        with polyseme.open(path) as client:
            for number in range(5):
                client.update_documents({"id": "1", f"{name}{number}": number})

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, "abc"))
    added = {f"{name}{number}": number for name in "abc" for number in range(5)}
    assert shop.get_documents("1") == [product(1) | added]


def test_a_deletion_filters_the_newest_state(shop, path, monkeypatch):
    write = lifecycle.write

    def after_another_writer(*arguments):
        monkeypatch.undo()
        with polyseme.open(path) as other:
            other.update_documents([{"id": 0, "price": 50}, {"id": 20, "price": 1}])
        return write(*arguments)

    monkeypatch.setattr(lifecycle, "write", after_another_writer)
    assert shop.delete_documents(filters={"price": {"$lt": 2}}) == 2
    assert ids(shop.scan_documents()) == sorted({*range(30)} - {1, 20})


def test_only_a_changed_text_is_encoded_again(path, tiny_models, monkeypatch):
    def vectors():
        stored = Documents(Folder(path / "collections/shop", KIND))
        return {record.key: record.vector for record in stored.records()}

    with polyseme.open(path) as client:
        client.create_collection("shop", encoder=str(tiny_models / "bert-mean"))
        client.upsert_documents([{"id": "a", "text": "the cat"}, {"id": "b", "text": "a big dog"}])
        before = vectors()
        assert before["a"] != before["b"]
        with monkeypatch.context() as patch:
            patch.setattr(Encoder, "encode", None)
            client.update_documents({"id": "a", "text": "the cat", "price": 5})
        assert vectors() == before
        client.update_documents({"id": "a", "text": "a big dog"})
        assert vectors() == dict.fromkeys("ab", before["b"])


def test_a_scan_skips_and_repeats_nothing_while_others_write(path):
    chance, stays = random.Random(0), range(0, 200, 2)
    with polyseme.open(path) as client:
        stocked(client, 200)
        seen, cursor, folder = [], "", path / "collections/shop"
        for turn in range(100):
            answer = page(client, cursor=cursor, limit=23)
            seen += [int(text.split('"')[3]) for text in answer.documents_json]
            if not (cursor := answer.next_cursor):
                break
            assert len(answer.documents_json) == 23
            client.upsert_documents(map(product, chance.sample(range(300), 30)))
            client.update_documents({"id": n, "price": turn} for n in chance.sample(stays, 20))
            client.delete_documents(chance.sample(range(1, 300, 2), 20))
            if turn == 2:
                lifecycle.compact(folder)
            if turn == 4:
                lifecycle.reconfigure(folder, lambda settings: settings)
    assert turn > 5
    assert len(seen) == len(set(seen))
    assert set(seen) >= set(stays)


def test_a_page_reads_little_more_than_itself(path, monkeypatch):
    with polyseme.open(path) as client:
        cursor = page(stocked(client, 3000), limit=1500).next_cursor
        reads, read = [], Log.read
        monkeypatch.setattr(Log, "read", lambda log, at: reads.append(at) or read(log, at))
        assert len(page(client, cursor=cursor, limit=40).documents_json) == 40
        assert len(set(reads)) < 80


def test_a_bad_page_is_refused(shop):
    for field, value in [("cursor", "17"), ("limit", 0), ("limit", 10_001)]:
        with pytest.raises(InvalidArgumentError, match=field):
            page(shop, **{field: value})


def test_more_than_a_message_goes_in_and_comes_out(path):
    documents = [product(number) | {"text": "é" * 1500} for number in range(40)]

    async def scanned(address):
        async with polyseme.AsyncClient(address) as client:
            return [document async for document in client.scan_documents()]

    with serving(path, limits=Limits(message_bytes=20_000)) as client:
        client.create_collection("shop", language="en")
        assert client.upsert_documents(documents).added == 40
        assert sorted(client.scan_documents(), key=lambda each: each["Price"]) == documents
        assert ids(asyncio.run(scanned(client.address))) == [*range(40)]
        with pytest.raises(InvalidArgumentError, match=r"documents\[40\]") as raised:
            client.upsert_documents([*documents, {"id": "no text"}])
        assert 0 < raised.value.stored <= 40


def test_only_the_admin_key_changes_documents(shop, path):
    with (
        serving(path, access=Access(Keys(["read"], ["admin"]))) as anonymous,
        polyseme.Client(anonymous.address, api_key="read") as reader,
    ):
        with pytest.raises(polyseme.PolysemeError, match="admin"):
            reader.update_documents({"id": 1, "price": 0})
        with pytest.raises(polyseme.PolysemeError, match="admin"):
            reader.delete_documents(filters={"odd": True})
        assert reader.count_documents() == len(list(reader.scan_documents())) == 30


def test_each_call_as_json(shop, path):
    def condition(field, operator, text):
        return {"condition": {"field": field, "operator": operator, "values": [{"text": text}]}}

    with serve_site(path) as site:

        def post(method, **body):
            return site.fetch(f"/polyseme.v1.SearchService/{method}", body).json()

        change = '{"id": "3", "sizes": [{"name": "Medium"}]}'
        assert post("UpdateDocuments", documentsJson=[change])["updated"] == 1
        inner = condition("name", "OPERATOR_PREFIX", "med")
        medium = {"elemMatch": {"field": "sizes", "filter": inner}}
        assert post("CountDocuments", filters=medium)["count"] == "1"
        first = post("ScanDocuments", limit=20)
        last = post("ScanDocuments", cursor=first["nextCursor"])
        assert len({*first["documentsJson"], *last["documentsJson"]}) == 30
        assert last["nextCursor"] == ""
        assert "filters" in post("DeleteDocuments", filters={})["message"]
        nines = condition("text", "OPERATOR_CONTAINS", "9")
        assert post("DeleteDocuments", filters=nines)["deleted"] == 3
