"""Small writes wait in the log for a commit. Nobody can tell, and nothing loses them."""

import dataclasses
import errno
import os
import random
import shutil
import time
from contextlib import suppress

import pytest

import polyseme
from polyseme import Client, InvalidArgumentError, PolysemeError
from polyseme_server.build.backup import back_up, verify
from polyseme_server.documents.storage import collection, indexing, lifecycle
from polyseme_server.documents.storage.collection import KIND, Collection
from polyseme_server.errors import StoreError
from polyseme_server.storage.files import keep_going
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.log import START, Record
from production.harness import load, wait_for_more
from support import serve_command

WORDS = ["the", "a", "not", "quick", "quiet", "river", "rivers", "bank", "banker"]
WORDS += ["getUserName", "XJ-9000", "café", "東京", "lamp"]
FILTERS = [
    None,
    {"price": {"$lt": 20}},
    {"tags": {"$in": ["t1", "t17"]}},
    {"tags": {"$exists": False}},
    {"name": {"$contains": "m1"}},
    {"name": {"$prefix": "item2"}, "price": {"$ne": 3}},
]


def document(id_, chance, length, later):
    """Those of one `length` have as many terms. A `later` one has words and values of its own."""
    words = [*WORDS, *(f"{'late' if later else 'early'}{letter}" for letter in "bcdfg")]
    text = [words[at % len(words)] for at in range(length)]
    chance.shuffle(text)
    fields = {"price": chance.randrange(40), "name": f"Item{chance.randrange(30)}"}
    if length % 3:
        fields["tags"] = [f"t{chance.randrange(20 if later else 10)}" for _ in range(3)]
    return {"id": id_, "title": chance.choice(words[:9]), "text": " ".join(text)} | fields


def recent_count(space, name="notes"):
    return Collection(Folder(space / "collections" / name, KIND)).engine.recent.size


@pytest.fixture
def client(space):
    """Its collection is large enough for 20 documents to wait."""
    with polyseme.open(space) as client:
        client.create_collection("notes", language="en")
        client.upsert_documents({"id": n, "text": f"wing {n} " * 40} for n in range(1000))
        yield client


def write(client, id_, text="harp"):
    client.upsert_documents([{"id": id_, "text": text}])
    return id_


def test_answers_are_those_of_a_committed_index(space, monkeypatch):
    """Both halves have the same mean length, which is all that recent documents are not in."""
    chance = random.Random(0)
    lengths = [chance.choice([2, 5, 9, 14, 20, 45, 70, 300]) for _ in range(60)]
    first = [document(n, chance, length, False) for n, length in enumerate(lengths)]
    second = [document(n, chance, length, True) for n, length in enumerate(lengths, 50)]
    with polyseme.open(space) as client:
        for name in ("committed", "recent"):
            client.create_collection(name, text_fields={"title": 2, "text": 1}, language="en")
            client.upsert_documents(first, name)
        client.upsert_documents(second, "committed")
        client.delete_documents([3, 70], "committed")
        monkeypatch.setattr(indexing, "_RECENT_SHARE", 100)
        for start in range(0, 60, 6):
            client.upsert_documents(second[start : start + 6], "recent")
        client.delete_documents([3, 70], "recent")
        assert (recent_count(space, "committed"), recent_count(space, "recent")) == (0, 60)

        def assert_same(query, **options):
            found, wanted = (
                client.search(query, name, **options) for name in ("recent", "committed")
            )
            assert (found.total, found.facets) == (wanted.total, wanted.facets), (query, options)
            scores = [hit.score for hit in wanted]
            assert [hit.score for hit in found] == pytest.approx(scores, rel=1e-4), (query, options)
            for hit, other in zip(found, wanted):  # tantivy breaks ties between segments freely.
                is_tied = query and sum(abs(hit.score - each) < 1e-4 for each in scores) > 1
                assert is_tied or hit is found[-1] or hit.id == other.id, (query, options)

        typed = [*WORDS, "lateb", "latex", "earlyc", "rivre", "user", "-lamp", '"the river"']
        for turn in range(60):
            query = " ".join(chance.sample(typed, chance.choice([1, 1, 2, 3])))
            assert_same(query, k=200, filters=chance.choice(FILTERS), facets=["tags", "price"])
            assert_same(query[:3], k=200, prefix=True)
            sort = chance.choice(["price", "-name", "tags"])
            assert_same("", filters=chance.choice(FILTERS), sort=sort, offset=turn % 30)
        assert_same("", group_by="price", k=15)
        for size in range(1, 8):
            found, wanted = (
                client.search("", name, facets=["price"], facet_size=size).facets["price"]
                for name in ("recent", "committed")
            )
            assert list(found.values()) == list(wanted.values())
        scans = [list(client.scan_documents(collection=name)) for name in ("recent", "committed")]
        assert scans[0] == scans[1]
        assert client.describe_collection("recent").documents == len(scans[0]) == 108


def test_random_writes_of_two_clients_match_a_dict(space, client, monkeypatch):
    monkeypatch.setattr(indexing, "_MOST_RECENT", 8)
    chance, expected, waited = random.Random(1), {}, 0
    with polyseme.open(space) as other:
        for step in range(60):
            writer, reader = chance.sample([client, other], 2)
            ids = [f"n{n}" for n in chance.sample(range(8), chance.randint(1, 2))]
            if chance.random() < 0.3:
                assert writer.delete_documents(ids) == sum(bool(expected.pop(i, 0)) for i in ids)
            else:
                text = chance.choice(["harp", "oboe", "A tuba. " * 130 + "harp"])
                written = {id_: {"id": id_, "text": text, "step": step} for id_ in ids}
                writer.upsert_documents(written.values())
                expected |= written
            if step == 30:
                lifecycle.compact(space / "collections/notes")
            every = [f"n{n}" for n in range(8)]
            assert reader.get_documents(every) == list(map(expected.get, every))
            assert reader.describe_collection().documents == 1000 + len(expected)
            having = {id_ for id_, each in expected.items() if "harp" in each["text"]}
            assert set(reader.search("harp").ids) == having
            waited += recent_count(space) > 0
    assert 20 < waited < 60


def test_a_small_write_syncs_once_and_loses_a_tie(space, client, monkeypatch):
    synced = []
    for name in ("fsync", "fdatasync"):
        monkeypatch.setattr(os, name, synced.append, raising=False)
    monkeypatch.setattr("polyseme_server.storage.log.sync_descriptor", synced.append)
    write(client, "copy", "wing 7 " * 40)
    assert len(synced) == 1
    assert client.search("7").ids == ["7", "copy"]


def test_a_refused_write_of_any_size_never_appears(space, client):
    bad = {"id": "bad", "text": "harp"} | dict.fromkeys(map(str, range(1001)))
    for count in (1, 50):
        with pytest.raises(InvalidArgumentError, match="different fields"):
            client.upsert_documents([*({"id": f"n{n}", "text": "harp"} for n in range(count)), bad])
        with polyseme.open(space) as other:
            assert other.search("harp").total == other.count_documents() - 1000 == (count > 1)
        write(client, "good")
    lifecycle.compact(space / "collections/notes")
    assert client.search("harp").ids == ["good"]


def test_a_write_that_its_header_lacks_is_kept(space, client):
    """As after a power cut, or a kill between the sync and the header."""
    log = next(space.glob("collections/notes/log-*"))
    assert client.count_documents() == 1000
    header = log.read_bytes()[: START.position]
    with polyseme.open(space) as other:
        write(other, "first")
    with log.open("r+b") as file:
        file.write(header)
    with polyseme.open(space) as other:
        assert other.search("harp").ids == ["first"]
    assert client.upsert_documents({"id": id_, "text": "harp"} for id_ in ("first", "b")) == (1, 1)
    assert client.search("harp").ids == ["first", "b"]


def test_copies_and_checks_cover_what_waits(space, client, tmp_path, command):
    write(client, "first")
    back_up(space, tmp_path / "backup")
    links = shutil.copytree(space, tmp_path / "links", copy_function=os.link)
    write(client, "second")
    folder = space / "collections/notes"
    assert command("index", folder, tmp_path / "indexed", "--name", "notes")[0] == 0
    copies = {tmp_path / "backup": 1, links: 1, tmp_path / "indexed": 2, space: 2}
    for path, count in copies.items():
        with polyseme.open(path) as other:
            assert other.search("harp").ids == ["first", "second"][:count]
    log = next(folder.glob("log-*"))
    log.write_bytes(log.read_bytes()[:-1] + b"?")
    with pytest.raises(StoreError, match="damaged"):
        verify(space)


def test_replacing_guards_what_waits(space, command, tmp_path):
    file = tmp_path / "notes.csv"
    file.write_text("id,text\n" + "".join(f"{n},wing\n" for n in range(500)))
    command("index", file, space, "--name", "notes")
    with polyseme.open(space) as client:
        write(client, "mine")
    assert recent_count(space) == 1
    assert "--discard-writes" in command("index", file, space, "--name", "notes", "--replace")[1]


def test_own_vectors_are_found_at_once(space):
    with polyseme.open(space) as client:
        client.create_collection("notes", language="en", vector_dimensions=2)
        documents = [{"id": n, "text": "wing " * 30} for n in range(500)]
        client.upsert_documents(documents, vectors=[[1, 0]] * 500)
        client.upsert_documents(documents[7:8], vectors=[[0, 1]])
        assert (recent_count(space), client.search(vector=[0, 1], k=1).ids) == (1, ["7"])


def test_kill_9(space, client):
    with (
        serve_command(space, "--no-http") as served,
        Client(served.address, retries=0) as own,
        suppress(PolysemeError),
        load(lambda: write(own, f"n{time.monotonic_ns()}")) as done,
    ):
        wait_for_more(done, 30)
        served.process.kill()
    write(client, "last")
    verify(space)
    assert set(client.search("harp", k=1000).ids) >= {*done, "last"}


def test_clients_agree_on_a_write_whose_writer_was_killed(space, client):
    """Or the deletion that is tried again would be acknowledged, and one would not follow it."""
    log = next(space.glob("collections/notes/log-*"))
    assert client.count_documents() == 1000
    header = log.read_bytes()[: START.position]
    with polyseme.open(space) as killed:
        killed.delete_documents([7])
    with log.open("r+b") as file:
        file.write(header)
    with polyseme.open(space) as restarted:
        assert restarted.delete_documents([7]) == 0
    assert client.get_documents([7]) == [None]


def test_a_read_only_client_with_another_stemmer_follows(space, client, monkeypatch):
    folder = space / "collections/notes"
    older, update = Collection(Folder(folder, KIND)), lifecycle._update_index

    def update_if_a_mirror(path):
        if path == folder:
            raise StoreError("it is read-only")
        update(path)

    monkeypatch.setattr(lifecycle, "_update_index", update_if_a_mirror)
    for module in (indexing, collection):
        monkeypatch.setattr(module, "analysis_version", lambda: "a later one")
    with polyseme.open(space) as reader:
        assert reader.search("harp").ids == []
        lifecycle.write(older, [Record("new", '{"text":"harp"}')], keep_going)
        assert older.folder.is_current()
        assert reader.search("harp").ids == ["new"]


def test_a_small_write_that_the_disk_refuses_never_appears(space, client, monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write(client, "first")
    with monkeypatch.context() as patch, pytest.raises(PolysemeError, match="No space"):
        patch.setattr("polyseme_server.storage.log.sync_descriptor", refuse)
        write(client, "refused")
    write(client, "second")
    lifecycle.compact(space / "collections/notes")
    assert client.search("harp").ids == ["first", "second"]


def test_rewriting_keeps_what_waits_and_erases_what_was_deleted(space, client, monkeypatch):
    folder, write_again = space / "collections/notes", lifecycle._write_again

    def with_writes_meanwhile(draft, old):
        write_again(draft, old)
        write(client, "during")
        client.delete_documents(["doomed"])

    write(client, "before")
    write(client, "doomed")
    client.delete_documents([write(client, "private", "xylophon")])
    monkeypatch.setattr(lifecycle, "_write_again", with_writes_meanwhile)
    lifecycle.compact(folder)
    assert not any(b"xylophon" in file.read_bytes() for file in folder.rglob("*") if file.is_file())
    write(client, "after")
    lifecycle.reconfigure(folder, lambda settings: dataclasses.replace(settings, language="de"))
    assert set(client.search("harp").ids) == {"before", "during", "after"}
