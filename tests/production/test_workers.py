"""`--workers`, and the metrics over them. The tests share one server and end by stopping it."""

import os
import signal
import subprocess
from types import SimpleNamespace

import psutil
import pytest

from polyseme import Client
from polyseme.v1 import polyseme_pb2 as pb
from polyseme.v1.polyseme_pb2_grpc import PolysemeServiceStub
from polyseme_server.serving import server
from production.harness import (
    Code,
    eventually,
    health,
    load,
    log_entries,
    metric,
    metrics_url,
    open_channel,
    refusal,
    wait_for_more,
)
from support import POLYSEME, clustered, make_space, run_command, serve_command

CONNECTIONS = 24  # They all reach one of two workers once in eight million runs.


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    path, log = make_space(folder / "space", *clustered(300, 12)), folder / "log"
    options = ["--workers", 2, "--metrics-port", 0, "--log-level", "debug"]
    with log.open("w") as stderr, serve_command(path, *options, stderr=stderr) as served:
        with Client(served.address, connections=CONNECTIONS) as client:
            url = metrics_url(served)
            yield SimpleNamespace(path=path, log=log, client=client, url=url, **vars(served))
        served.process.terminate()
        assert served.process.wait(60) == 0
        assert not any(map(psutil.pid_exists, pids(log, message="worker ready")))


def pids(log, **fields):
    return [entry["pid"] for entry in log_entries(log) if fields.items() <= entry.items()]


def test_one_client_spreads_over_the_workers_and_metrics_add_up(farm):
    for _ in range(CONNECTIONS):
        farm.client.top_words(0)
    for _ in range(CONNECTIONS):
        refusal(farm.client.top_words, 99)
    assert len(set(pids(farm.log, method="polyseme.v1.PolysemeService/TopWords"))) == 2
    for code in ("OK", "INVALID_ARGUMENT"):
        assert metric(farm.url, "polyseme_calls_total", method="TopWords", code=code) == CONNECTIONS
    assert metric(farm.url, "polyseme_call_seconds_count", method="TopWords") == 2 * CONNECTIONS
    assert metric(farm.url, "polyseme_call_seconds_sum", method="TopWords") > 0
    assert metric(farm.url, "polyseme_calls_in_flight") == 0


def test_every_worker_sees_a_subset_come_change_and_go(farm):
    client = farm.client
    for dimensions in ([0, 1, 2], [5, 6, 7, 8]):
        client.create_subset("part", dimensions, replace=True)
        expected = client.neighbors("w1", dimensions=dimensions).words
        for _ in range(CONNECTIONS):
            assert client.neighbors("w1", subset="part").words == expected
    client.delete_subset("part")
    for _ in range(CONNECTIONS):
        assert refusal(client.neighbors, "w1", subset="part").code is Code.NOT_FOUND


def test_a_dead_worker_is_replaced_and_no_call_is_lost(farm):
    first = pids(farm.log, message="worker ready")
    with load(*[lambda: farm.client.neighbors("w1").words] * 2) as answers:
        wait_for_more(answers, 50)
        os.kill(first[0], signal.SIGKILL)
        eventually(lambda: len(pids(farm.log, message="worker ready")) > len(first))
        wait_for_more(answers, 50)
    assert all(answer == answers[0] for answer in answers)
    with Client(farm.address, connections=CONNECTIONS) as client:
        for _ in range(CONNECTIONS):
            client.describe()
    newest = pids(farm.log, message="worker ready")[-1]
    assert newest in pids(farm.log, method="polyseme.v1.PolysemeService/Describe")
    assert metric(farm.url, "polyseme_calls_total", method="Neighbors", code="OK") >= len(answers)


def test_calls_of_a_dead_worker_are_no_longer_in_flight(farm):
    query = pb.Query(positive=[{"word": "w1"}], k=299)
    with open_channel(farm.address) as channel:
        request = pb.NeighborsBatchRequest(queries=[query] * 3000)
        unread = PolysemeServiceStub(channel).NeighborsBatch(request)
        next(unread)
        assert metric(farm.url, "polyseme_calls_in_flight", method="NeighborsBatch") == 1
        ready = pids(farm.log, message="worker ready")
        for pid in filter(psutil.pid_exists, ready):
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: len(pids(farm.log, message="worker ready")) == len(ready) + 2)
    assert metric(farm.url, "polyseme_calls_in_flight") == 0


@pytest.mark.parametrize("workers", [1, 2])
def test_a_taken_port_is_a_clear_error(farm, small, workers):
    for address in (farm.address, small.address):
        port = address.rpartition(":")[2]
        second = run_command("serve", farm.path, "--port", port, "--workers", workers)
        assert second.returncode == 1
        assert second.stderr == f"polyseme: error: cannot listen on {address}: the port is in use\n"
        assert health(address) == "SERVING"


def test_workers_that_cannot_start_say_why_once(tmp_path):
    result = run_command("serve", tmp_path / "absent", "--port", 0, "--workers", 2)
    assert result.returncode == 1
    assert result.stderr.count("does not exist") == 1
    assert "Traceback" not in result.stderr


def test_workers_end_with_a_killed_supervisor_and_free_the_port(small_path):
    with serve_command(small_path, "--workers", 2) as served, Client(served.address) as client:
        client.describe()
        children = psutil.Process(served.process.pid).children()
        served.process.kill()
        served.process.stdout.read()  # It ends once no worker holds the pipe.
        assert len(children) == 2
    port = served.address.rpartition(":")[2]
    with serve_command(small_path, "--port", port) as again:
        assert health(again.address) == "SERVING"


def test_a_worker_that_joins_later_gets_calls_and_none_is_lost(small_path, own_path, monkeypatch):
    monkeypatch.setattr(server, "_CONNECTION_AGE_MS", 100)
    first = server.Server(server.ServerSettings([small_path]), "127.0.0.1:0", share_port=True)
    address = f"127.0.0.1:{first.port}"
    with Client(address, retries=0) as client, load(lambda: client.describe().name) as names:
        wait_for_more(names, 1)
        second = server.Server(server.ServerSettings([own_path]), address, share_port=True)
        eventually(lambda: "own" in names)
        wait_for_more(names, 1000)
    for each in (first, second):
        each.stop(grace=0)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_signal_ends_a_server_that_is_still_starting(small_path, tmp_path, workers):
    kernels, temporary = tmp_path / "kernels", tmp_path / "temporary"
    temporary.mkdir()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(kernels), "TMPDIR": str(temporary)}
    command = [*POLYSEME, "serve", small_path, "--port=0", "--metrics-port=0", "--no-http"]
    with subprocess.Popen(
        [*command, f"--workers={workers}"], env=environment, stdout=subprocess.PIPE
    ) as process:
        try:
            eventually(lambda: any(kernels.rglob("*.nbc")))  # It is compiling them.
            process.terminate()
            assert process.stdout.read() == b""  # It ends once no worker holds the pipe.
            assert process.wait() == 128 + signal.SIGTERM
        finally:
            process.kill()
    assert not list(temporary.iterdir())
