"""What is deleted goes away, and no way of using a space lets it grow without bound."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import polyseme
from polyseme_server.build.backlog import COSTLY_BYTES, COSTLY_WRITES
from polyseme_server.build.backup import back_up, verify
from polyseme_server.build.compaction import compact
from polyseme_server.documents import catalog
from polyseme_server.documents.storage import lifecycle
from polyseme_server.storage.folder import Folder
from support import clustered, make_space

ONES = [1.0] * 12


def files_holding(folder, *traces):
    files = [file for file in folder.rglob("*") if file.is_file()]
    return [file for file in files if any(trace in file.read_bytes() for trace in traces)]


def run_script(code, *arguments):
    """With `space` open, and never closed."""
    opening = "import os, sys, polyseme, numpy as np; space = polyseme.open(sys.argv[1])\n"
    subprocess.run([sys.executable, "-c", opening + code, *map(str, arguments)], check=True)


@pytest.mark.parametrize("shards", [1, 2])
@pytest.mark.parametrize("way", ["compact", "backup"])
def test_no_byte_of_a_deleted_or_replaced_record_remains(tmp_path, way, shards):
    path = make_space(tmp_path / "space", *clustered(40, 12), senses=0, shards=shards)
    vector = np.random.default_rng(0).standard_normal(12).astype("<f4")
    secret = {"zqxname": "zqxvalue"}
    with polyseme.open(path) as space:
        space.upsert(["zqxbuilt", "built"], [vector] * 2, [secret] * 2)
        compact(path)
        space.upsert(["zqxlive", "live"], [vector] * 2, [secret] * 2)
        space.upsert(["built", "live"], [ONES] * 2)
        space.delete(["zqxbuilt", "zqxlive"])
        space.create_collection("notes", language="en")
        space.upsert_documents({"id": id_, "text": "zqxtext"} | secret for id_ in ("zqxid", "b"))
        space.upsert_documents([{"id": "b", "text": "wing"}])
        space.delete_documents(["zqxid"])
        traces = b"zqx", b"zqx".hex().encode(), vector.tobytes()
        assert len(files_holding(path, *traces)) > 4
        if way == "compact":
            space.compact()
        else:
            back_up(path, path := tmp_path / "backup")
    assert files_holding(path, *traces) == []
    with polyseme.open(path) as space:
        assert (space.describe().size, space.search("wing").ids) == (42, ["b"])


def test_compaction_erases_what_killed_writers_left(path):
    with polyseme.open(path) as space:
        space.create_collection("notes", language="en")
        space.upsert_documents([{"id": "a", "text": "zqxtext"}])
        notes = path / "collections/notes"
        before = shutil.copytree(notes, path.with_name("before"))
        space.delete_documents(["a"])
        compact(path)
    # As a compaction leaves it if killed after its commit or before, and a collection's deletion.
    shutil.copytree(before, notes, dirs_exist_ok=True, ignore=lambda *_: ["manifest.json"])
    for name in (".notes.next", ".other.partial"):
        shutil.copytree(before, notes.with_name(name))
    compact(path)
    assert files_holding(path, b"zqx") == []


def test_an_emptied_space_is_compacted_too(path):
    with polyseme.open(path) as space:
        space.create_subset("part", [0, 1])
        space.delete([f"w{number}" for number in range(300)])
        compact(path)
        assert files_holding(path, b"w299") == []
        assert (space.describe().size, space.describe().uncompacted_writes) == (0, 0)
        assert (space.neighbors(vector=ONES), space.delete([""])) == ([], 0)
        space.upsert(["new"], [ONES])
        for _ in range(2):
            assert [(each.word, each.rank) for each in space.neighbors(vector=ONES)] == [
                ("new", 300)
            ]
            compact(path)


@pytest.mark.parametrize("ending", ["", "os._exit(0)"], ids=["exits", "is killed"])
def test_short_scripts_keep_a_collection_small(path, ending):
    with polyseme.open(path) as space:
        space.create_collection("notes", language="en")
    rewrite = "space.upsert_documents({'id': n, 'text': 'wing ' * 10**5} for n in range(10))\n"
    sizes = []
    for _ in range(4):
        run_script(rewrite + ending, path)
        sizes.append(Folder(path / "collections/notes", "collection").log.end().position)
    assert max(sizes) / sizes[0] < (2.1 if ending else 1.1)


@pytest.mark.parametrize("ending", ["", "os._exit(0)"], ids=["exits", "is killed"])
def test_short_scripts_keep_the_log_of_entries_short(path, ending):
    rewrite = "for _ in range(15): space.upsert(range(1000), np.ones((1000, 12)))\n"
    for _ in range(4):
        run_script(rewrite + ending, path)
        assert verify(path)[1] < (3 if ending else 1) * COSTLY_WRITES


def test_a_collection_is_opened_whole_while_others_replace_its_versions(path, monkeypatch):
    """Each opening is overtaken by a write, at the worst moment."""
    with polyseme.open(path) as reader, polyseme.open(path) as writer:
        writer.create_collection("notes", language="en")
        writer.upsert_documents([{"id": "first", "text": "wing"}])
        open_collection = catalog.Collection

        def overtaken(*arguments):
            monkeypatch.setattr(catalog, "Collection", open_collection)
            writer.upsert_documents([{"id": f"other {number}", "text": ""}])
            return open_collection(*arguments)

        for number in range(3):
            monkeypatch.setattr(catalog, "Collection", overtaken)
            assert reader.upsert_documents([{"id": number, "text": "wing"}]) == (1, 0)
        assert reader.describe_collection().documents == 7
    assert len(list(path.glob("collections/notes/data-*"))) == 1


def test_several_processes_write_one_collection_without_a_failure(path):
    with polyseme.open(path) as space:
        space.create_collection("notes", language="en")
        code = "for n in range(40): space.upsert_documents({'id': f'{sys.argv[2]}{n}', 'text': ''})"
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda name: run_script(code, path, name), "abc"))
        assert space.describe_collection().documents == 120


@pytest.mark.parametrize("is_compacted", [False, True])
def test_the_limit_of_fields_counts_only_entries_that_exist(client, path, is_compacted):
    def wide(label):
        return [{label: dict.fromkeys(map(str, range(999)), 1)}]

    client.upsert(["wide"], [ONES], wide("a"))
    if is_compacted:
        compact(path)
    with pytest.raises(polyseme.InvalidArgumentError, match="1,001 different fields"):
        client.upsert(["other"], [ONES], [{"price": 1}])
    client.upsert(["wide"], [ONES], wide("b"))  # It takes the place of the first.
    with pytest.raises(polyseme.InvalidArgumentError, match="2,000 different fields"):
        client.upsert(["other"], [ONES], wide("a"))
    client.delete(["wide"])
    client.upsert(["other"], [ONES], [{"price": 1}])
    assert client.neighbors("w1", filters={"price": 1}).words == ["other"]
    compact(path)
    assert list(client.describe().fields) == ["price"]


def test_a_document_is_accepted_only_if_it_can_be_read_back(client):
    client.create_collection("notes", language="en")
    with pytest.raises(polyseme.InvalidArgumentError, match=r"documents\[0\].*fits no reply"):
        client.upsert_documents([{"id": "a", "text": " " * 4_194_200}])
    client.upsert_documents([document := {"id": "a", "text": " " * 4_194_100}])
    assert client.get_documents(["a"]) == [document]


def test_a_few_large_entries_do_not_let_the_log_grow(path):
    with polyseme.open(path) as space:
        for _ in range(12):
            space.upsert(range(60), [ONES] * 60, [{"text": "a" * 60_000}] * 60)
    assert Folder(path, "space").log.end().position < COSTLY_BYTES < 12 * 60 * 60_000


def test_documents_written_during_a_compaction_keep_their_order(path, monkeypatch):
    with polyseme.open(path) as space:
        space.create_collection("notes", language="en")
        for _ in range(2):
            space.upsert_documents([{"id": "old", "text": "wing"}])
        write_again = lifecycle._write_again

        def overtaken(*arguments):
            write_again(*arguments)
            for id_ in "aba":
                space.upsert_documents([{"id": id_, "text": "wing"}])
            assert space.search().ids == ["old", "b", "a"]

        monkeypatch.setattr(lifecycle, "_write_again", overtaken)
        compact(path)
        assert space.search().ids == ["old", "b", "a"]


def test_documents_come_back_under_their_exact_ids(client):
    """The index takes these ids for one number, and a nested field is also called id."""
    documents = [{"id": id_, "text": "é"} for id_ in ("1", "01", "1.0", "1.00", 'a"\\')]
    documents.append({"id": "b", "text": "", "author": {"id": 7}})
    client.create_collection("notes", language="en")
    client.upsert_documents(documents)
    for document in documents:
        assert client.get_documents([document["id"]]) == [document]
