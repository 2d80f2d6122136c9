"""`polyseme.open`: a guest in another's process."""

import importlib.metadata
import multiprocessing
import operator
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import pytest

import polyseme
from polyseme import InvalidArgumentError, PolysemeError
from support import serving

ONES = [1.0] * 12

HOST = """
import logging, multiprocessing, os, signal, sys, threading
import faiss, numpy, scipy.linalg, threadpoolctl

def state():
    return {
        "pools": {(pool["filepath"], pool["num_threads"]) for pool in LIBRARIES.info()},
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "logging": (logging.root.level, logging.root.handlers[:]),
        "start method": multiprocessing.get_start_method(allow_none=True),
        "environment": dict(os.environ),
        "random": numpy.random.get_state()[1].tolist(),
    }

def watch():
    while not done.wait(0.005):
        seen.update(pool["num_threads"] for pool in LIBRARIES.select(user_api="blas").info())

def refuse_sockets(event, arguments):
    assert event != "socket.__new__"

LIBRARIES = threadpoolctl.ThreadpoolController()
LIBRARIES.limit(limits=2)
before, seen, done = state(), set(), threading.Event()
sys.addaudithook(refuse_sockets)
threading.Thread(target=watch, daemon=True).start()

import polyseme
rows = numpy.random.default_rng(0).normal(size=(9000, 8))
with polyseme.build((range(9000), rows), sys.argv[1], senses=4) as space:
    space.create_subset("some", [0, 1, 2])
    space.upsert(["new"], rows[:1])
    space.compact()
    assert space.neighbors("0", 1, subset="some").words == ["new"]
    done.set()
    after = state()
    assert after == before, [name for name in before if before[name] != after[name]]
    assert len(seen) == 1, seen
    assert "polyseme_server.serving.memory" not in sys.modules  # which tunes the allocator
"""


@pytest.fixture
def path(small_path, tmp_path):
    return shutil.copytree(small_path, tmp_path / "own")


def test_the_host_program_is_left_as_it_was(tmp_path):
    command = [sys.executable, "-c", HOST, tmp_path / "space"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr


def test_importing_the_client_imports_nothing_of_the_server():
    heavy = "{'numpy', 'polyseme_server'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", f"import sys, polyseme; assert not {heavy}"], check=True)


def test_the_client_alone_says_what_to_install(monkeypatch):
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda **_: [])
    with pytest.raises(ImportError, match="pip install"):
        polyseme.open()


def test_what_is_no_space_is_named(path, tmp_path):
    with pytest.raises(PolysemeError, match=r"nowhere.*does not exist"):
        polyseme.open(tmp_path / "nowhere")
    with pytest.raises(InvalidArgumentError, match=r"polyseme\.build"):
        polyseme.open(path / "manifest.json")
    next(path.glob("data-*/norms.npy")).write_bytes(b"")
    with pytest.raises(PolysemeError, match=r"norms\.npy is truncated"):
        polyseme.open(path)


def test_limits_are_the_servers_and_can_be_raised(small, small_path):
    errors = []
    for client in (small, polyseme.open(small_path)):
        with pytest.raises(InvalidArgumentError) as raised:
            client.neighbors("w1", k=10_001)
        errors.append(raised.value)
    refusal = "query.k: 10001 is over the limit of 10000 for k; {} raises it"
    settings = ["the server's --max-k", "polyseme.open(path, limits={'k': ...})"]
    assert list(map(str, errors)) == list(map(refusal.format, settings))
    assert len(polyseme.open(small_path, limits={"k": 20_000}).neighbors("w1", 10_001)) == 299
    with pytest.raises(PolysemeError, match="batch_size"):
        polyseme.open(small_path, limits={"batchsize": 5})


def test_it_outlives_a_change_of_directory_but_not_closing(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    with polyseme.open(path.name) as space:
        monkeypatch.chdir("/")
        assert space.upsert(["new"], [ONES]).added == 1
    with pytest.raises(ValueError, match="closed"):
        space.describe()


def test_it_and_a_server_see_each_others_writes(path):
    with polyseme.open(path) as space, serving(path) as client:
        space.upsert(["here"], [ONES])
        client.upsert(["there"], [ONES])
        assert client.neighbors("there", 1).words == ["here"]
        assert space.neighbors("here", 1).words == ["there"]
        with pytest.raises(PolysemeError) as raised:
            space.create_subset(client.create_subset("some", [0, 1]).name, [2])
        assert raised.value.code is grpc.StatusCode.ALREADY_EXISTS


def test_spawned_processes_are_sent_the_client(small_path):
    space = polyseme.open(small_path)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        found = pool.map_async(operator.methodcaller("neighbors", "w1"), [space]).get(120)
    assert found == [space.neighbors("w1")]


def write_and_ask(space, key):
    space.upsert([key], [ONES])
    assert space.vectors([key]) == [ONES]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forks_amid_threads_that_write(path):
    space, stopped = polyseme.open(path), threading.Event()

    def keep_writing(key):
        while not stopped.is_set():
            write_and_ask(space, key)

    with ThreadPoolExecutor() as threads:
        writers = [threads.submit(keep_writing, key) for key in "ab"]
        try:
            for number in range(5):
                job = partial(write_and_ask, space, f"child{number}")
                (child := multiprocessing.get_context("fork").Process(target=job)).start()
                child.join(60)
                child.kill()
                assert child.exitcode == 0
        finally:
            stopped.set()
    assert [writer.result() for writer in writers] == [None, None]
    assert space.describe().size == 307


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_childs_writes_outlast_the_parents_use_of_the_space(path):
    """The last to close a SQLite file removes its journal, so it must know of the child."""
    fork = multiprocessing.get_context("fork")
    turns = fork.Barrier(2, timeout=60)
    write_and_ask(space := polyseme.open(path), "parent")

    def write_twice():
        write_and_ask(space, "before")
        turns.wait()
        turns.wait()
        write_and_ask(space, "after")

    (child := fork.Process(target=write_twice)).start()
    turns.wait()
    space.close()
    turns.wait()
    child.join()
    assert polyseme.open(path).describe().size == 303
