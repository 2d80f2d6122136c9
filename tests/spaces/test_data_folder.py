"""Spaces that callers create, list and delete in a server's data folder."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import grpc
import numpy as np
import pytest

import polyseme
from polyseme import AsyncClient, Client, PolysemeError
from polyseme_server.api import registry, served_space
from polyseme_server.api.limits import Limits
from polyseme_server.build.backup import verify
from polyseme_server.build.compactor import Compactor
from polyseme_server.cli import main
from polyseme_server.errors import UserError
from polyseme_server.serving.access import Access, Keys
from polyseme_server.storage.data_folder import DataFolder
from polyseme_server.storage.folder import Folder
from polyseme_server.vectors.space.space import Space
from production.harness import Code, eventually, flip_byte, health, refusal
from support import serve_command, serving


@pytest.fixture(autouse=True)
def quick_upkeep(monkeypatch):
    for module in (registry, served_space):
        monkeypatch.setattr(module, "INSPECTION_SECONDS", 0.1)


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def items(data):
    """A client of the space `items`, which has one entry."""
    with serving(data=data) as server, Client(server.address, "items", retries=0) as client:
        client.create_space("items", 2)
        client.upsert(["a"], [[1, 2]])
        yield client


def size_or_code(client, name):
    with Client(client.address, name, retries=0) as other:
        try:
            return len(other)
        except PolysemeError as error:
            return error.code


def is_held(folder):
    """Whether this process maps or has open a file under it."""
    links = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
    return f"{folder}/" in Path("/proc/self/maps").read_text() + "".join(links)


def test_from_no_space_to_two_and_back(data):
    with serving(data=data) as client:
        assert client.list_spaces() == client.describe().spaces == []
        assert "create_space" in refusal(client.words).message
        client.create_space("items", dimensions=3)
        client.upsert(["a", "b"], [[1, 0, 0], [1, 1, 0]])
        assert client.neighbors("a")[0][:2] == ("b", pytest.approx(0.5**0.5))
        client.create_space("docs")
        assert refusal(client.words).code == Code.INVALID_ARGUMENT
    with serving(data=data) as client:
        assert client.list_spaces() == ["docs", "items"]
        assert (size_or_code(client, "items"), health(client.address, "items")) == (2, "SERVING")
        client.delete_space("items")
        client.delete_space("docs")
        assert refusal(client.delete_space, "items").code == Code.NOT_FOUND
        assert size_or_code(client, "items") == Code.NOT_FOUND
        with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
            health(client.address, "items")
        assert health(client.address) == "SERVING"
    assert list(data.iterdir()) == []


def test_the_asynchronous_client(items):
    async def run():
        async with AsyncClient(items.address) as client:
            await client.create_space("more", np.int64(4))
            await client.delete_space("items")
            return await client.list_spaces(), (await client.describe()).dimensions

    assert asyncio.run(run()) == (["more"], 4)


def test_the_commands(items, data, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for where in (["--server", items.address], ["--data", str(data)]):
        assert main(["create-space", "more", "--dimensions", "5", *where]) == 0
        assert main(["create-space", "more", *where]) == 1
        assert size_or_code(items, "more") == 0
        assert main(["list-spaces", *where]) == 0
        assert main(["delete-space", "more", *where]) == 0
        assert size_or_code(items, "more") == Code.NOT_FOUND
        printed = capsys.readouterr()
        assert printed.out == "Created space more\nitems\nmore\nDeleted space more\n"
        assert "already exists" in printed.err


def test_a_name_reaches_nothing_but_a_space_of_the_folder(items, data, tmp_path):
    polyseme.create(outside := tmp_path / "outside", 2).close()
    (data / "link").symlink_to(outside)
    (data / "photos").mkdir()
    (data / "photos/manifest.json").write_text("{}")
    before = sorted(tmp_path.rglob("*"))
    bad = [
        ".",
        "..",
        "../outside",
        str(outside),
        "items/",
        "a\\b",
        ".x",
        "a\0",
        "a\n",
        "é",
        "a" * 65,
    ]
    for name in bad:
        assert refusal(items.create_space, name, 2).field == "name"
        assert refusal(items.delete_space, name).code == Code.INVALID_ARGUMENT
        assert size_or_code(items, name) == Code.NOT_FOUND
    assert refusal(items.delete_space, "").code == Code.INVALID_ARGUMENT
    for name in ("link", "photos", "ITEMS"):
        assert refusal(items.create_space, name, 2).code == Code.ALREADY_EXISTS
        assert refusal(items.delete_space, name).code == Code.NOT_FOUND
        assert size_or_code(items, name) == Code.NOT_FOUND
    assert refusal(items.create_space, "new", 65_537).field == "dimensions"
    assert refusal(items.create_space, "new", 2, "manhattan").field == "metric"
    assert (items.list_spaces(), sorted(tmp_path.rglob("*"))) == (["items"], before)


def test_only_an_admin_changes_the_spaces(data):
    with (
        serving(data=data, access=Access(Keys(["reader"], ["admin"]))) as stranger,
        Client(stranger.address, api_key="reader") as reader,
        Client(stranger.address, api_key="admin") as admin,
    ):
        admin.create_space("items", 2)
        assert refusal(stranger.list_spaces).code == Code.UNAUTHENTICATED
        assert refusal(reader.create_space, "more").code == Code.PERMISSION_DENIED
        assert refusal(reader.delete_space, "items").code == Code.PERMISSION_DENIED
        assert reader.list_spaces() == ["items"]
    with serving(data=data, access=Access(read_only=True)) as client:
        assert refusal(client.create_space, "more").code == Code.PERMISSION_DENIED
        assert refusal(client.delete_space, "items").code == Code.PERMISSION_DENIED
        assert client.describe().name == "items"


def test_a_space_given_by_its_path_is_kept_and_keeps_its_name(small_path, data):
    with serving(small_path, data=data) as client:
        client.create_space("items")
        assert client.list_spaces() == ["small", "items"]
        assert refusal(client.delete_space, "small").code == Code.FAILED_PRECONDITION
        assert refusal(client.create_space, "Small").code == Code.ALREADY_EXISTS
    (data / "items").rename(data / "small")
    with pytest.raises(UserError, match="two spaces are named"):
        registry.Registry([small_path], data=data)
    with pytest.raises(UserError, match="is a space"):
        registry.Registry([], data=small_path)


def test_callers_that_race_get_one_space_a_name_and_stay_within_the_limit(data):
    def create(name):
        try:
            return client.create_space(name, 2)
        except PolysemeError as error:
            return error

    with serving(data=data, limits=Limits(spaces=3)) as client, ThreadPoolExecutor(6) as pool:
        errors = list(pool.map(create, ["a", "A"] * 3))
        assert [error.code for error in errors if error] == [Code.ALREADY_EXISTS] * 5
        errors = list(pool.map(create, "bcdefg"))
        assert ["--max-spaces" in error.message for error in errors if error] == [True] * 4
        assert len(client.list_spaces()) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_deleted_space_is_let_go_of_with_no_further_call(items, data, by_hand):
    items.create_subset("part", [0])
    items.create_collection("notes")
    items.upsert_documents([{"id": 1, "text": "wing"}])
    assert items.search("wing") and items.neighbors(vector=[1, 1], subset="part")
    assert is_held(data)
    shutil.rmtree(data / "items") if by_hand else items.delete_space("items")
    eventually(lambda: not is_held(data), 20)
    for call in (items.words, items.compact, lambda: items.upsert(["b"], [[1, 1]])):
        assert refusal(call).code == Code.NOT_FOUND
    assert list(data.iterdir()) == []


def test_writers_that_are_under_way_do_not_bring_a_deleted_space_back(items, data):
    def until_gone(write):
        while True:
            try:
                write()
            except PolysemeError as error:
                return error.code

    items.create_collection("notes")
    writes = [
        lambda: items.upsert(["b"], [[1, 1]]),
        lambda: items.upsert_documents([{"id": 1, "text": "wing"}], collection="notes"),
        lambda: items.create_collection(os.urandom(4).hex()),
        lambda: items.create_subset("part", [0], replace=True),
    ]
    with ThreadPoolExecutor(len(writes)) as pool:
        codes = pool.map(until_gone, writes)
        eventually(lambda: len(items.describe().collections) > 2)
        items.delete_space("items")
        assert list(codes) == [Code.NOT_FOUND] * len(writes)
    assert list(data.iterdir()) == []


def test_a_deletion_stops_the_compaction_of_another_process(data):
    path = data / "items"
    with polyseme.create(path, 2) as space:
        space.upsert(["a"], [[1, 2]])
    other = Compactor(path)
    os.utime(Folder(path, "space").log.path, (0, 0))
    with Folder(path, "space").log.writing():  # The compaction cannot end while this lasts.
        other.start_if_due(1, path)
        eventually(lambda: len(list(path.glob("data-*"))) == 2)
        DataFolder(data).delete("items")
    eventually(lambda: not other.is_running)
    assert list(data.iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_garbage_that_a_call_leaves_does_not_hold_a_deleted_space(items, data, monkeypatch):
    def littering(space, plans):
        cycle = [space]  # as an error and the frames of its traceback make one
        cycle.append(cycle)
        return search(space, plans)

    search = Space.search
    monkeypatch.setattr(Space, "search", littering)
    assert items.neighbors(vector=[1, 1])
    items.delete_space("items")
    eventually(lambda: not is_held(data), 20)


def test_a_damaged_or_half_copied_space_stops_no_other(items, data, small_path):
    copy = shutil.copytree(small_path, data / "copy", ignore=lambda *_: ["vectors.npy"])
    flip_byte(shutil.copytree(small_path, data / "broken") / "manifest.json", 10)
    with serving(data=data) as client:
        assert client.list_spaces() == ["broken", "copy", "items"]
        answers = [size_or_code(client, name) for name in client.list_spaces()]
        assert answers == [Code.UNAVAILABLE, Code.UNAVAILABLE, 1]
        assert [health(client.address, name) for name in ("", "copy")] == ["SERVING", "NOT_SERVING"]
        (vectors,) = small_path.glob("data-*/vectors.npy")
        shutil.copy(vectors, copy / vectors.parent.name)
        eventually(lambda: health(client.address, "copy") == "SERVING")
        assert size_or_code(client, "copy") == 300
        client.delete_space("broken")
    assert items.list_spaces() == ["copy", "items"]


def test_more_spaces_are_served_than_are_kept_open(data, monkeypatch):
    monkeypatch.setattr(registry, "_MOST_OPEN", 3)
    names = [f"s{number}" for number in range(8)]
    with serving(data=data) as client:
        for count, name in enumerate(names):
            with Client(client.address, name) as space:
                space.create_space(name, 2)
                space.upsert(range(count), np.ones((count, 2)))
        assert [size_or_code(client, name) for name in names] == list(range(8))
        if sys.platform == "linux":
            eventually(lambda: sum(is_held(data / name) for name in names) <= 3, 20)


@pytest.mark.skipif(sys.platform != "linux", reason="--workers needs Linux")
def test_every_worker_sees_a_change_at_once(data):
    with serve_command("--data", data, "--workers", 2, "--no-http") as served, ExitStack() as stack:
        clients = [stack.enter_context(Client(served.address, "items")) for _ in range(12)]
        for width, client in enumerate(clients[:4], 2):
            client.create_space("items", width)
            client.upsert([width], [[1] * width])
            for each in clients:
                assert (each.describe().dimensions, each.words()) == (width, [str(width)])
            client.delete_space("items")
            if width % 2:  # Otherwise a worker next hears of it when it has been made again.
                assert {refusal(each.words).code for each in clients} == {Code.NOT_FOUND}


KILLED = """
import os, signal, sys
from pathlib import Path
from polyseme_server.build.empty_space import create_space
from polyseme_server.storage.data_folder import DataFolder

def change(data, steps):
    def count(event, _):
        nonlocal steps
        steps -= event in ("os.mkdir", "os.rename", "os.rmdir", "os.scandir", "fcntl.flock")
        if steps < 0 and event != "os.kill":
            os.kill(os.getpid(), signal.SIGKILL)

    folder = DataFolder(data, may_create=True)
    sys.addaudithook(count)
    with folder.creating("items") as path:
        create_space(path, 4, "cosine")
    folder.delete("items")

create_space(Path(sys.argv[1], "sample"), 4, "cosine")  # So that no child loads the kernels.
for steps in range(1000):
    child = os.fork()
    if not child:
        change(Path(sys.argv[1], f"{steps:03}"), steps)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    print(status, flush=True)
    if status != -signal.SIGKILL:
        break
"""


def test_a_kill_at_any_step_leaves_a_whole_space_or_none(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", KILLED, tmp_path], text=True)
    *killed, last = map(int, printed.split())
    assert (set(killed), last) == ({-signal.SIGKILL}, 0)
    outcomes = []
    for path in sorted(tmp_path.glob("[0-9]*")):
        folder = DataFolder(path)
        outcomes.append(folder.names())
        if folder.names():
            verify(path / "items")
            folder.delete("items")
        folder.clear_abandoned()
        assert list(path.iterdir()) == []
    assert outcomes[0] == outcomes[-2] == [] and ["items"] in outcomes
