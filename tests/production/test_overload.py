"""Too many calls, calls that nobody waits for, and stopping."""

import signal
import sys
import threading
from collections import Counter
from contextlib import contextmanager, suppress

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client import REGISTRY

from polyseme import Client
from polyseme.v1 import polyseme_pb2 as pb
from polyseme.v1.polyseme_pb2_grpc import PolysemeServiceStub
from polyseme_server.api import neighbor_handlers, word_service
from polyseme_server.api.limits import Limits
from polyseme_server.build import subsets
from polyseme_server.serving import scheduler
from polyseme_server.vectors.space import neighbors
from polyseme_server.vectors.space.follower import INSPECTION_SECONDS
from production.harness import Code, eventually, health, open_channel, refusal
from support import serve_command, serving

QUERY = pb.Query(positive=[{"word": "w1"}], k=299, exact=True)
# Its reply is larger than gRPC's buffers, so the call stays in flight until it is read.
LONG_BATCH = pb.NeighborsBatchRequest(queries=[QUERY] * 3000)
MANY_VECTORS = pb.VectorsRequest(words=["w1"] * 10_000)
WORDS = "/polyseme.v1.PolysemeService"
DESCRIBE, CHECK = f"{WORDS}/Describe", "/grpc.health.v1.Health/Check"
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


def test_a_burst_waits_its_turn_while_health_answers(small_path, monkeypatch):
    request = pb.NeighborsRequest(query=QUERY)
    with (
        serving(small_path, limits=Limits(concurrent_calls=3), metrics=True) as client,
        open_channel(client.address) as channel,
    ):
        ask = PolysemeServiceStub(channel).Neighbors.future
        with held(monkeypatch, neighbor_handlers, "fill") as entered:
            burst = [ask(request, timeout=60) for _ in range(300)]
            eventually(lambda: len(entered) == 3)
            assert health(client.address) == "SERVING"
            assert refusal(client.describe, timeout=0.3).code is Code.DEADLINE_EXCEEDED
            assert sample("polyseme_calls_in_flight", "Neighbors") == len(entered) == 3
        assert {call.code() for call in burst} == {Code.OK}


def test_lasting_overload_is_refused(small_path, monkeypatch):
    monkeypatch.setattr(scheduler, "OVERLOAD_SECONDS", 0.2)
    with (
        serving(small_path, limits=Limits(concurrent_calls=1), metrics=True) as client,
        open_channel(client.address) as channel,
    ):
        counted = sample("polyseme_calls_total", "Describe", code="RESOURCE_EXHAUSTED")
        with held(monkeypatch, neighbor_handlers, "fill") as entered:
            first = PolysemeServiceStub(channel).Neighbors.future(pb.NeighborsRequest(query=QUERY))
            eventually(lambda: entered)
            error = refusal(client.describe)
        assert first.code() is Code.OK
    assert error.code is Code.RESOURCE_EXHAUSTED
    assert "--workers" in str(error)
    assert sample("polyseme_calls_total", "Describe", code="RESOURCE_EXHAUSTED") == counted + 1


def test_a_full_queue_refuses_whoever_filled_it(small_path, monkeypatch):
    monkeypatch.setattr(scheduler, "MOST_QUEUED", 10)
    request = pb.NeighborsRequest(query=QUERY)
    with (
        serving(small_path, limits=Limits(concurrent_calls=1)) as client,
        open_channel(client.address) as greedy,
        open_channel(client.address) as modest,
    ):
        with held(monkeypatch, neighbor_handlers, "fill"):
            flood = [PolysemeServiceStub(greedy).Neighbors.future(request) for _ in range(40)]
            eventually(lambda: sum(call.done() for call in flood) == 40 - 11)
            single = PolysemeServiceStub(modest).Neighbors.future(request)
            eventually(lambda: sum(call.done() for call in flood) == 40 - 10)
        assert single.code() is Code.OK
        assert Counter(call.code() for call in flood) == {Code.OK: 10, Code.RESOURCE_EXHAUSTED: 30}


def test_as_many_callers_as_the_cap_are_never_refused(small_path):
    with serving(small_path, limits=Limits(concurrent_calls=1)) as client:
        for _ in range(300):
            assert client.vectors(["w1"]).words == ["w1"]
            assert len(client.neighbors("w1")) == 10


@pytest.mark.parametrize("path", [DESCRIBE, CHECK, REFLECTION])
def test_callers_that_send_nothing_hold_up_nobody(small_path, path):
    with (
        serving(small_path, limits=Limits(concurrent_calls=1)) as client,
        open_channel(client.address) as channel,
        silent_calls(channel, path, 100),
    ):
        assert _answers(channel)
        assert health(client.address) == "SERVING"


def test_too_many_idle_streams_cost_whoever_holds_the_most(small_path, monkeypatch):
    monkeypatch.setattr(scheduler, "MOST_AWAITING", 20)
    with (
        serving(small_path) as client,
        open_channel(client.address) as greedy,
        open_channel(client.address) as modest,
    ):
        watch = health_pb2_grpc.HealthStub(modest).Watch(health_pb2.HealthCheckRequest())
        next(watch)
        with silent_calls(greedy, CHECK, 60) as calls:
            eventually(lambda: sum(call.done() for call in calls) == 60 - 19)
            assert health(client.address) == "SERVING"
            assert watch.is_active()


def test_silent_callers_are_cut_off_but_a_watch_stays(small_path, monkeypatch):
    with serving(small_path) as client, open_channel(client.address) as channel:
        watch = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest())
        next(watch)
        monkeypatch.setattr(scheduler, "SILENT_SECONDS", 0.2)
        for path in (CHECK, DESCRIBE):
            with silent_calls(channel, path, 1) as (call,):
                eventually(call.done)
        assert watch.is_active()


def unread(address, method, request, count):
    """Calls whose replies cannot leave: the connection takes 64 KB of each, and no more."""
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.http2.bdp_probe", 0)]
    send = grpc.insecure_channel(address, options).unary_stream(f"{WORDS}/{method}")
    return [send(request.SerializeToString()) for _ in range(count)]


def test_unread_streams_hold_up_nobody_and_can_still_be_read(small_path):
    with serving(small_path, limits=Limits(concurrent_calls=2), metrics=True) as client:
        streams = unread(client.address, "Vectors", MANY_VECTORS, 8)
        eventually(lambda: sample("polyseme_calls_in_flight", "Vectors") == 8)
        assert len(client.neighbors("w1")) == 10
        for stream in streams:
            assert sum(len(pb.VectorsResponse.FromString(r).vectors) for r in stream) == 10_000


@pytest.mark.parametrize(
    ("method", "asked"),
    [("Vectors", MANY_VECTORS), ("TopWords", pb.TopWordsRequest(dimensions=[0] * 100, k=300))],
)
def test_unread_replies_are_cut_off_once_they_hold_too_much(small_path, monkeypatch, method, asked):
    cut_off = []
    monkeypatch.setattr(scheduler, "STALLED_SECONDS", 0.1)
    monkeypatch.setattr(grpc._server._Context, "cancel", _noting(cut_off))
    with serving(small_path, limits=Limits(call_megabytes=3)) as client:
        streams = unread(client.address, method, asked, 12)
        eventually(lambda: len(cut_off) >= 6, seconds=25)
        endings = [_ending(stream) for stream in streams]
    assert endings.count(Code.CANCELLED) >= 6
    assert Code.OK in endings


@pytest.mark.skipif(sys.platform != "linux", reason="Only glibc's heap is trimmed.")
def test_memory_and_threads_return_after_a_burst(starter_path):
    def private_megabytes():
        memory = process.memory_info()
        return (memory.rss - memory.shared) >> 20

    with serve_command(starter_path) as served, Client(served.address) as client:
        process = psutil.Process(served.process.pid)
        client.vectors(["apple"] * 10_000)
        memory, threads = private_megabytes(), process.num_threads()
        streams = unread(served.address, "Vectors", pb.VectorsRequest(words=["apple"] * 10_000), 64)
        for stream in streams:
            next(stream)
        assert private_megabytes() < memory + 64 * 4  # A whole reply is 12 MB.
        for stream in streams:
            stream.cancel()
        eventually(lambda: private_megabytes() < memory + 50)  # from a peak of about 120 more
        eventually(lambda: process.num_threads() < threads + 32)


def _noting(cancelled):
    cancel = grpc._server._Context.cancel
    return lambda context: (cancel(context), cancelled.append(None))


def _ending(stream):
    with suppress(grpc.RpcError):
        list(stream)
    return stream.code()


def _answers(channel):
    return PolysemeServiceStub(channel).Describe.future(pb.DescribeRequest()).code() is Code.OK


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


def test_a_health_watcher_is_told_only_of_changes(small_path):
    with serving(small_path) as client, open_channel(client.address) as channel:
        request, statuses = health_pb2.HealthCheckRequest(), []
        watch = health_pb2_grpc.HealthStub(channel).Watch(request, timeout=2 * INSPECTION_SECONDS)
        with pytest.raises(grpc.RpcError):  # The deadline ends it.
            statuses.extend(reply.status for reply in watch)
    assert statuses == [health_pb2.HealthCheckResponse.SERVING]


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


@pytest.mark.parametrize("workers", [1, 2])
def test_a_second_ctrl_c_does_not_wait_for_calls(small_path, workers):
    options = ["--workers", workers, "--grace-seconds", 600]
    with serve_command(small_path, *options) as served, open_channel(served.address) as channel:
        batch = PolysemeServiceStub(channel).NeighborsBatch(LONG_BATCH)
        next(batch)
        served.process.send_signal(signal.SIGINT)
        eventually(lambda: _is_stopping(channel))
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(20) == 130
        served.process.stdout.read()  # It ends once no worker holds the pipe.


def _is_stopping(channel):
    reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    return reply.status == reply.NOT_SERVING


def test_endless_calls_take_turns_and_quick_ones_pass_them(small_path, monkeypatch):
    steps = Counter()

    def endless(call, request):
        while True:
            call.checkpoint()
            steps[request.words[0]] += 1
        yield

    monkeypatch.setitem(word_service.SERVICE.handlers, "Vectors", endless)
    with (
        serving(small_path, limits=Limits(concurrent_calls=2)) as client,
        open_channel(client.address) as channel,
    ):
        stub = PolysemeServiceStub(channel)
        calls = [stub.Vectors(pb.VectorsRequest(words=[str(number)])) for number in range(10)]
        eventually(lambda: len(steps) == len(calls))
        before = steps.copy()
        assert _answers(channel)
        eventually(lambda: len(steps - before) == len(calls))
