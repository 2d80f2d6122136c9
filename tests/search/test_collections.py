"""A collection's life, through the command line and beside a running server."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import grpc
import pytest

from polyseme import InvalidArgumentError, NotFoundError, PolysemeError
from polyseme_server.documents.storage import indexing
from polyseme_server.documents.text.analyzer import Analyzer
from production.harness import flip_byte, mounted, refusal
from support import POLYSEME, make_space, serving


@pytest.fixture
def add(space, command, tmp_path):
    def run(rows, *options, name="notes"):
        (tmp_path / "notes.csv").write_text("id,text,year\n" + rows)
        return command("index", tmp_path / "notes.csv", space, "--name", name, *options)

    return run


def test_a_running_server_follows_every_change(space, add, command):
    with serving(space) as client:
        with pytest.raises(PolysemeError, match="has no collection"):
            client.search("wing")
        assert add("old,wing\nblank,\n")[0] == 0
        assert client.describe().collections == ["notes"]
        assert client.search("wing").ids == ["old"]

        for rows, options, message in [
            ("new,wing\n", [], "--replace"),
            ("new,wing\nnew,wing\n", ["--replace"], "line 3"),
            ("", ["--replace"], "no documents"),
        ]:
            status, printed = add(rows, *options)
            assert status == 1
            assert message in printed
            assert client.search("wing").ids == ["old"]

        add("new,wing\n", "--replace")
        assert client.search("wing").ids == ["new"]
        add("second,wing\n", name="more")
        with pytest.raises(InvalidArgumentError, match="more, notes"):
            client.search("wing")
        assert command("delete-collection", space, "--name", "notes")[0] == 0
        with pytest.raises(NotFoundError):
            client.search("wing", "notes")
        assert client.search("wing").ids == ["second"]


def test_text_fields_are_named_with_weights(space, add):
    assert (
        "en (recognised"
        in add("a,wing,1999\n", "--text-field", "Year:3", "--text-field", "text")[1]
    )
    with serving(space) as client:
        assert client.describe_collection().text_fields == {"Year": 3, "text": 1}
        assert client.search("1999")[0].snippet_field == "Year"


def test_a_context_needs_senses(space, add):
    add("a,wing\n")
    with serving(space) as client, pytest.raises(PolysemeError) as raised:
        client.search("wing", context="w1")
    assert raised.value.code is grpc.StatusCode.FAILED_PRECONDITION


def test_a_name_stays_in_the_space(add):
    status, printed = add("a,wing\n", name="../out")
    assert status == 1
    assert "not a valid name" in printed


def test_a_collection_outlives_its_space_and_uses_the_new_vectors(space, add):
    add("a,physician,2020.0\nb,,2021\n")
    with serving(space) as client:
        assert client.search("doctor") == []
        rows = [[1, 0.1, 0], [1, 0, 0.1], [0, 1, 0], [0, 0, 1]]
        make_space(space, ["doctor", "physician", "cat", "sea"], rows, replace=True)
        (hit,) = client.search("doctor", filters={"year": 2020})
        assert (hit.id, hit.snippet, hit.fields) == ("a", "physician", {"year": "2020.0"})


def test_replacing_guards_what_was_written_through_the_api(space, add, command):
    add("old,wing\n")
    with serving(space) as client:
        client.upsert_documents([{"id": "mine", "text": "Flügel"}])
        status, printed = add("new,wing\n", "--replace")
        assert (status, "--discard-writes" in printed) == (1, True)
        own = ["index", space / "collections/notes", space, "--name", "notes", "--replace"]
        assert command(*own, "--language", "German")[0] == 0
        assert (client.search().ids, client.describe_collection().language) == (
            ["old", "mine"],
            "de",
        )
        assert add("new,wing\n", "--replace")[0] == 1
        assert add("new,wing\n", "--replace", "--discard-writes")[0] == 0
        assert client.search().ids == ["new"]


def test_damage_to_any_file_is_found(space, add, command):
    add("a,wing,2020\n")
    files = [path for path in (space / "collections").rglob("*") if path.is_file()]
    for file in [file for file in files if file.stat().st_size]:
        whole = file.read_bytes()
        flip_byte(file, len(whole) // 2)
        assert command("verify", space)[0] == 1, file
        with serving(space) as client:
            assert "damaged" in str(refusal(client.search, "wing")), file
        file.write_bytes(whole)
    assert command("verify", space)[0] == 0


def test_a_damaged_index_takes_no_write_and_is_made_anew(space, add, command):
    add("a,wing,2020\n")
    with serving(space) as client:
        assert client.search("wing").ids == ["a"]
        flip_byte(next(space.rglob("*.idx")), 3)
        assert "damaged" in str(refusal(client.upsert_documents, [{"id": "b", "text": ""}]))
        command("index", space / "collections/notes", space, "--name", "notes", "--replace")
        assert client.search("wing").ids == ["a"]


@pytest.mark.parametrize("is_read_only", [False, True])
def test_another_stemmer_has_it_indexed_again(space, add, monkeypatch, tmp_path, is_read_only):
    with monkeypatch.context() as patch:
        patch.setattr(indexing, "analysis_version", lambda: "an earlier one")
        patch.setattr(indexing, "analyzer", lambda language: Analyzer("de"))
        add("a,connections\n")
    with ExitStack() as stack:
        if is_read_only:
            space = stack.enter_context(mounted(tmp_path / "ro", "--bind", "-o", "ro", space))
        client = stack.enter_context(serving(space))
        assert client.search("connected")[0].matches[0].reason == "same"


def test_a_read_only_mount_shows_the_writes(space, add, tmp_path):
    add("a,wing\n")
    with (
        mounted(tmp_path / "ro", "--bind", "-o", "ro", space) as disk,
        serving(disk) as client,
        serving(space) as writer,
    ):
        assert client.search("wing").ids == ["a"]
        assert "read-only" in str(refusal(client.delete_documents, ["a"]))
        writer.upsert_documents([{"id": "b", "text": "wing"}])
        assert client.search("wing").ids == ["a", "b"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_collections_do_not_use_up_file_descriptors(space, add):
    add("a,wing\n")
    for number in range(200):
        shutil.copytree(space / "collections/notes", space / f"collections/c{number}")
    with serving(space) as client:
        before = len(list(Path("/proc/self/fd").iterdir()))
        assert all(client.search("wing", f"c{number}") for number in range(200))
        assert len(list(Path("/proc/self/fd").iterdir())) < before + 70


def test_a_killed_indexer_leaves_the_old_collection(space, add):
    add("old,wing\n")
    indexer = [*POLYSEME, "index", "/dev/stdin", space, "--name", "notes", "--replace"]
    with subprocess.Popen(indexer, stdin=subprocess.PIPE) as process:
        while len(list(space.glob("collections/notes/log-*"))) < 2:  # It waits for input.
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    with serving(space) as client:
        assert client.search("wing").ids == ["old"]
    add("new,wing\n", "--replace")
    assert len(list(space.glob("collections/notes/log-*"))) == 1


def test_query_commands(library_path, index, command):
    name = index([{"id": "\x1b[2J", "text": "The physician\nleft [bold]", "year": 2020}])
    search = ["search", "--space", library_path, "--collection", name, "doctor"]
    _, printed = command(*search, "--filter", "year=2020")
    assert "doctor → physician  The physician left [bold]" in printed
    assert "\x1b" not in printed
    assert json.loads(command(*search, "--json")[1])[0]["marks"] == [[4, 13]]
    assert "no document matches" in command(*search, "--filter", "year=1")[1]
    printed = command(*search, "--filter", "year>=20", "--facet", "year", "--json")[1]
    assert json.loads(printed)["facets"] == {"year": {"2020": 1}}
    assert "physician 0." in command("expand", "--space", library_path, "doctor")[1]


def test_indexing_into_a_named_space_does_not_load_what_builds_one(space, tmp_path):
    (tmp_path / "notes.csv").write_text("id,text\na,wing\n")
    arguments = ["index", tmp_path / "notes.csv", space, "--name", "notes"]
    command = [sys.executable, "-X", "importtime", "-m", "polyseme_server", *arguments]
    imported = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "storage.indexing" in imported
    assert "build.pipeline" not in imported
    assert "numba" not in imported
