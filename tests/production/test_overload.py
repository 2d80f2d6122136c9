"""Too many calls, calls that nobody waits for, and stopping."""

import threading
from contextlib import contextmanager

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client import REGISTRY

from polyseme import Client
from polyseme.v1 import polyseme_pb2 as pb
from polyseme.v1.polyseme_pb2_grpc import PolysemeServiceStub
from polyseme_server.build import subsets
from polyseme_server.rpc.limits import Limits
from polyseme_server.space import neighbors
from production.harness import Code, eventually, health, open_channel, refusal
from support import serve_command, serving

QUERY = pb.Query(positive=[{"word": "w1"}], k=299, exact=True)
# Its reply is larger than gRPC's buffers, so the call stays in flight until it is read.
LONG_BATCH = pb.NeighborsBatchRequest(queries=[QUERY] * 3000)
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"


def sample(name, method, **labels):
    labels |= {"service": "polyseme.v1.PolysemeService", "method": method}
    return REGISTRY.get_sample_value(name, labels) or 0


@contextmanager
def held(monkeypatch, module, name):
    """Calls to a function wait until the block ends. Yields a list with an item for each."""
    function, release, entered = getattr(module, name), threading.Event(), []

    def waiting(*arguments):
        entered.append(None)
        release.wait()
        return function(*arguments)

    monkeypatch.setattr(module, name, waiting)
    try:
        yield entered
    finally:
        release.set()


@contextmanager
def silent_calls(channel, path, count):
    """Calls that are opened, and whose request does not come."""
    release = threading.Event()
    calls = [channel.stream_stream(path)(iter(release.wait, True)) for _ in range(count)]
    try:
        yield calls
    finally:
        for call in calls:
            call.cancel()
        release.set()


def test_overload_is_refused_while_health_answers(small_path, monkeypatch):
    request = pb.NeighborsRequest(query=QUERY)
    with (
        serving(small_path, limits=Limits(concurrent_calls=3), metrics=True) as client,
        open_channel(client.address) as channel,
    ):
        ask = PolysemeServiceStub(channel).Neighbors.future
        counted = sample("polyseme_calls_total", "Neighbors", code="RESOURCE_EXHAUSTED")
        with held(monkeypatch, neighbors, "plan") as entered:
            admitted = [ask(request) for _ in range(3)]
            eventually(lambda: len(entered) == 3)
            flood = [ask(request, timeout=60) for _ in range(300)]
            assert health(client.address) == "SERVING"
            assert {call.code() for call in flood} == {Code.RESOURCE_EXHAUSTED}
            message = str(refusal(client.describe))
            assert "4 is over the limit of 3" in message
            assert "--max-concurrent-calls" in message
            assert sample("polyseme_calls_in_flight", "Neighbors") == 3
        assert {call.code() for call in admitted} == {Code.OK}
        assert client.describe().size == 300
    assert sample("polyseme_calls_total", "Neighbors", code="RESOURCE_EXHAUSTED") == counted + 300


def test_as_many_callers_as_the_cap_are_never_refused(small_path):
    with serving(small_path, limits=Limits(concurrent_calls=1)) as client:
        for _ in range(300):
            assert client.vectors(["w1"]).words == ["w1"]
            assert len(client.neighbors("w1")) == 10


def test_callers_that_send_nothing_cannot_starve_health(small_path):
    with (
        serving(small_path, limits=Limits(concurrent_calls=2)) as client,
        open_channel(client.address) as channel,
    ):
        with silent_calls(channel, "/polyseme.v1.PolysemeService/Describe", 40) as calls:
            eventually(lambda: sum(call.done() for call in calls) == 40 - 12)
            assert health(client.address) == "SERVING"
            assert refusal(client.describe).code is Code.RESOURCE_EXHAUSTED
        eventually(lambda: _answers(channel))


def _answers(channel):
    return PolysemeServiceStub(channel).Describe.future(pb.DescribeRequest()).code() is Code.OK


def test_open_reflection_and_watch_streams_take_no_room(small_path):
    with (
        serving(small_path, limits=Limits(concurrent_calls=1)) as client,
        open_channel(client.address) as channel,
        silent_calls(channel, REFLECTION, 40) as calls,
    ):
        watch = health_pb2_grpc.HealthStub(channel).Watch
        watches = [watch(health_pb2.HealthCheckRequest(), timeout=60) for _ in range(40)]
        assert {next(each).status for each in watches} == {health_pb2.HealthCheckResponse.SERVING}
        eventually(lambda: sum(call.done() for call in calls) == 40 - 16)
        assert health(client.address) == "SERVING"
        assert client.describe().size == 300


@pytest.mark.parametrize("ending", ["CANCELLED", "DEADLINE_EXCEEDED"])
def test_abandoned_calls_stop_their_work(small_path, monkeypatch, ending):
    with serving(small_path, metrics=True) as client, open_channel(client.address) as channel:
        before = sample("polyseme_calls_total", "NeighborsBatch", code=ending)
        with held(monkeypatch, neighbors, "run") as searches:
            request = pb.NeighborsBatchRequest(queries=[QUERY] * 60)
            timeout = None if ending == "CANCELLED" else 1.5
            call = PolysemeServiceStub(channel).NeighborsBatch(request, timeout=timeout)
            eventually(lambda: searches)
            if ending == "CANCELLED":
                call.cancel()
            assert call.code().name == ending
            assert _answers(channel)  # By now the server has heard of it.
        eventually(lambda: sample("polyseme_calls_total", "NeighborsBatch", code=ending) > before)
        assert len(searches) < 10
        assert sample("polyseme_calls_in_flight", "NeighborsBatch") == 0


def test_a_cancelled_subset_is_not_stored(own_path, monkeypatch):
    request = pb.CreateSubsetRequest(name="part", subset={"listed": {"dimensions": [0, 1]}})
    with serving(own_path, metrics=True) as client, open_channel(client.address) as channel:
        with held(monkeypatch, subsets, "write_index") as entered:
            call = PolysemeServiceStub(channel).CreateSubset.future(request)
            eventually(lambda: entered)
            call.cancel()
            assert _answers(channel)
        eventually(lambda: not sample("polyseme_calls_in_flight", "CreateSubset"))
    assert list(own_path.glob("*/subsets/*")) == []


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_turns_health_and_finishes_the_calls_in_flight(small_path, workers):
    options = ["--workers", workers, "--grace-seconds", 600]
    with serve_command(small_path, *options) as served, open_channel(served.address) as channel:
        stub = health_pb2_grpc.HealthStub(channel)
        watch = stub.Watch(health_pb2.HealthCheckRequest())
        assert next(watch).status == health_pb2.HealthCheckResponse.SERVING
        batch = PolysemeServiceStub(channel).NeighborsBatch(LONG_BATCH)
        answers = len(next(batch).results)

        served.process.terminate()
        assert next(watch).status == health_pb2.HealthCheckResponse.NOT_SERVING
        checked = stub.Check(health_pb2.HealthCheckRequest())
        assert checked.status == health_pb2.HealthCheckResponse.NOT_SERVING
        assert answers + sum(len(reply.results) for reply in batch) == 3000
        assert served.process.wait(60) == 0  # The open Watch does not hold it up.


def test_a_draining_server_still_answers(small_path):
    with serve_command(small_path, "--drain-seconds", 600) as served:
        served.process.terminate()
        eventually(lambda: health(served.address) == "NOT_SERVING")
        with Client(served.address, retries=0) as client:
            assert client.describe().size == 300
        served.process.kill()


def test_long_calls_take_turns_and_quick_ones_pass_them(small_path, monkeypatch):
    monkeypatch.setattr("polyseme_server.rpc.dispatch._MOST_LONG_CALLS", 2)
    monkeypatch.setattr("polyseme_server.rpc.turns._FREE_SECONDS", 0)
    request = pb.NeighborsBatchRequest(queries=[QUERY] * 3)
    with serving(small_path, metrics=True) as client, open_channel(client.address) as channel:
        with held(monkeypatch, neighbors, "run") as running:
            calls = [PolysemeServiceStub(channel).NeighborsBatch(request) for _ in range(6)]
            eventually(lambda: sample("polyseme_calls_in_flight", "NeighborsBatch") == 6)
            eventually(lambda: len(running) >= 2)
            assert len(client.top_words(0)) == 10
            assert len(running) == 2
        assert [sum(len(reply.results) for reply in call) for call in calls] == [3] * 6
