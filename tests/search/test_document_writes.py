"""Acknowledged documents outlive other writers, rewrites, kills, full disks and backups."""

import itertools
import os
import shutil
import time
from contextlib import suppress

import numpy as np
import pytest

from polyseme import Client, InvalidArgumentError, NotFoundError, PolysemeError
from polyseme_server.build.backup import back_up, verify
from polyseme_server.documents.storage import lifecycle
from production.harness import Code, eventually, load, mounted, refusal, wait_for_more
from support import serve_command, serving


@pytest.fixture
def client(space):
    with serving(space) as client:
        client.create_collection("notes", language="en")
        yield client


def batch_writer(client, label="b"):
    numbers = itertools.count()

    def write():
        batch = f"{label}{next(numbers)}"
        client.upsert_documents(
            {"id": f"{batch}-{n}", "text": "wing", "b": batch} for n in range(5)
        )
        return batch

    return write


def assert_has_batches(path, acknowledged):
    verify(path)
    with serving(path) as client:
        counts = client.search("wing", facets=["b"], facet_size=10_000).facets["b"]
    assert set(counts.values()) == {5}
    assert counts.keys() >= set(acknowledged)


def test_documents_come_back_as_they_were_given(client):
    first = {"id": "é", "text": "one\r\ntwo", "n": 2**63 + 1, "more": {"a": [None, 1.5]}}
    assert client.upsert_documents([first, {"id": 7, "text": None}]) == (2, 0)
    assert client.describe_collection().fields["n"] == "number"
    found = client.get_documents([7, "e\u0301", "é", 7])
    assert found == [{"id": "7", "text": None}, None, first, {"id": "7", "text": None}]
    assert client.upsert_documents([{"id": "é", "text": "new"}]) == (0, 1)
    assert client.get_documents("é") == [{"id": "é", "text": "new"}]
    assert (client.delete_documents([7, 7, 8]), client.delete_documents([7])) == (1, 0)
    info = client.describe_collection()
    assert (info.documents, info.text_fields, info.fields) == (1, {"text": 1}, {"id": "text"})
    assert refusal(client.create_collection, "notes").code is Code.ALREADY_EXISTS
    client.delete_collection("notes")
    with pytest.raises(NotFoundError):
        client.upsert_documents([first], "notes")
    assert client.describe().collections == []


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"text": "a"}, r"documents\[1\]: no field 'id'"),
        ({"id": "a", "text": ""}, "the id 'a' is repeated"),
        ({"id": " ", "text": ""}, "the id is empty"),
        ({"id": "b", "body": ""}, "no field 'text' among 'id', 'body'"),
        ({"id": "b", "text": {"en": ""}}, "'text' must be text"),
        ({"id": "b", "text": b""}, "it holds a bytes"),
        ({"id": "b", "text": ""} | dict.fromkeys(map(str, range(1001))), "1,000 different fields"),
    ],
)
def test_a_bad_document_stops_its_whole_batch(client, bad, message):
    with pytest.raises(InvalidArgumentError, match=message):
        client.upsert_documents([{"id": "a", "text": "wing"}, bad])
    client.upsert_documents([{"id": "later", "text": "wing"}])
    assert client.search("wing").ids == ["later"]


def test_random_writes_on_two_servers_match_a_dict(space, client, monkeypatch):
    monkeypatch.setattr(lifecycle, "_LEAST_WASTE", 0)
    random, expected = np.random.default_rng(0), {}
    with serving(space) as other:
        for step in range(30):
            writer, reader = (client, other) if random.random() < 0.5 else (other, client)
            ids = list(map(str, random.choice(12, random.integers(1, 5), replace=False)))
            if step and random.random() < 0.3:
                assert writer.delete_documents(ids) == sum(bool(expected.pop(i, 0)) for i in ids)
            else:
                written = [{"id": i, "text": str(random.integers(3)), "step": step} for i in ids]
                writer.upsert_documents(written)
                expected |= {document["id"]: document for document in written}
            every = list(map(str, range(12)))
            assert reader.get_documents(every) == list(map(expected.get, every))
            assert reader.describe_collection().documents == len(expected)
            having = {id_ for id_, document in expected.items() if document["text"] == "1"}
            assert set(reader.search("1", k=20).ids) == having
    assert next(space.glob("collections/notes/log-*")).stat().st_size < 2000


def test_writes_and_reads_go_on_during_rewrites_and_backups(space, client, monkeypatch, tmp_path):
    monkeypatch.setattr(lifecycle, "backlog", lambda info: info["documents"] % 20 == 0)
    with serving(space) as other:

        def read():
            assert other.search("wing").total % 5 == 0
            time.sleep(0.005)

        with load(batch_writer(client), batch_writer(other, "c")) as acknowledged, load(read):
            wait_for_more(acknowledged, 10)
            before = list(acknowledged)
            back_up(space, tmp_path / "copy")
            wait_for_more(acknowledged, 10)
    eventually(lambda: not list(space.glob("collections/.*")))
    assert_has_batches(space, acknowledged)
    assert_has_batches(tmp_path / "copy", before)


def test_a_copy_made_of_links_is_left_alone(space, client, tmp_path):
    acknowledged = [batch_writer(client)()]
    copy = shutil.copytree(space, tmp_path / "copy", copy_function=os.link)
    with serving(copy) as other:
        later, elsewhere = batch_writer(client, "c")(), batch_writer(other, "dd")()
    assert_has_batches(space, [*acknowledged, later])
    assert_has_batches(copy, [*acknowledged, elsewhere])


def test_kill_9(space, client):
    acknowledged = []
    for label in "bc":
        with serve_command(space, "--no-http") as served, Client(served.address, retries=0) as own:
            with suppress(PolysemeError), load(batch_writer(own, label)) as done:
                wait_for_more(done, 5)
                time.sleep(0.004)
                served.process.kill()
            acknowledged += done
    assert_has_batches(space, [*acknowledged, batch_writer(client, "d")()])
    assert len(list(space.glob("collections/notes/*"))) == 3


def test_a_full_disk(template, tmp_path):
    with mounted(tmp_path / "disk", "-t", "tmpfs", "-o", "size=2m", "tmpfs") as disk:
        path = shutil.copytree(template, disk / "space")
        with serving(path) as client:
            client.create_collection("notes", language="en")
            write = batch_writer(client)
            acknowledged, refused = [write()], 0
            with suppress(OSError):
                (disk / "filler").write_bytes(bytes(2 << 20))
            while len(acknowledged) < 3:  # It fails a little later each time.
                try:
                    acknowledged.append(write())
                except PolysemeError as error:
                    assert error.code is Code.FAILED_PRECONDITION
                    refused += 1
                    os.truncate(disk / "filler", (disk / "filler").stat().st_size - 4096)
                assert client.search("wing").total == 5 * len(acknowledged)
        assert refused > 5
        assert_has_batches(path, acknowledged)
