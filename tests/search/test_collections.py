"""A collection's life, through the command line and beside a running server."""

import json
import signal
import subprocess
import time

import grpc
import pytest

from polyseme import InvalidArgumentError, NotFoundError, PolysemeError
from polyseme_server.cli import main
from polyseme_server.errors import StoreError
from support import POLYSEME, clustered, make_space, serving


@pytest.fixture
def space(tmp_path):
    return make_space(tmp_path / "space", *clustered(50, 8), senses=0)


@pytest.fixture
def command(capsys):
    def run(*arguments):
        handler = signal.getsignal(signal.SIGTERM)
        status = main(list(map(str, arguments)))
        signal.signal(signal.SIGTERM, handler)
        return status, "".join(capsys.readouterr())

    return run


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


def test_a_context_needs_senses(space, add):
    add("a,wing\n")
    with serving(space) as client, pytest.raises(PolysemeError) as raised:
        client.search("wing", context="w1")
    assert raised.value.code is grpc.StatusCode.FAILED_PRECONDITION


def test_a_name_stays_in_the_space(add):
    status, printed = add("a,wing\n", name="../out")
    assert status == 1
    assert "not a valid name" in printed


def test_replacing_the_space_indexes_collections_again(space, add):
    add("a,physician,2020.0\nb,,2021\n")
    with serving(space) as client:
        assert client.search("doctor") == []
        rows = [[1, 0.1, 0], [1, 0, 0.1], [0, 1, 0], [0, 0, 1]]
        make_space(space, ["doctor", "physician", "cat", "sea"], rows, replace=True)
        (hit,) = client.search("doctor", filters={"year": 2020})
        assert (hit.id, hit.snippet, hit.fields) == ("a", "physician", {"year": "2020.0"})


def test_damage_is_found_and_not_carried_over(space, add, command):
    add("a,wing\n")
    (file,) = space.rglob("documents.npy")
    file.write_bytes(file.read_bytes().replace(b"wing", b"wind"))
    assert command("verify", space)[0] == 1
    with serving(space) as client, pytest.raises(PolysemeError, match="damaged"):
        client.search("wing")
    with pytest.raises(StoreError, match="cannot carry over"):
        make_space(space, *clustered(50, 8), senses=0, replace=True)
    assert add("a,wing\n", "--replace")[0] == 0
    assert command("verify", space)[0] == 0


def test_a_killed_indexer_leaves_the_old_collection(space, add):
    add("old,wing\n")
    indexer = [*POLYSEME, "index", "/dev/stdin", space, "--name", "notes", "--replace"]
    with subprocess.Popen(indexer, stdin=subprocess.PIPE) as process:
        while len(list(space.rglob("documents.npy"))) < 2:  # It waits for input, half-written.
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    with serving(space) as client:
        assert client.search("wing").ids == ["old"]
    add("new,wing\n", "--replace")
    assert len(list(space.rglob("documents.npy"))) == 1


def test_query_commands(library_path, index, command):
    name = index([{"id": "\x1b[2J", "text": "The physician\nleft [bold]", "year": 2020}])
    search = ["search", "--space", library_path, "--collection", name, "doctor"]
    _, printed = command(*search, "--filter", "year=2020")
    assert "doctor → physician  The physician left [bold]" in printed
    assert "\x1b" not in printed
    assert json.loads(command(*search, "--json")[1])[0]["marks"] == [[4, 13]]
    assert "no document matches" in command(*search, "--filter", "year=1")[1]
    assert "physician 0." in command("expand", "--space", library_path, "doctor")[1]
