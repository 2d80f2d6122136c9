"""neighbors_stream, over gRPC and in process, and what only a server adds to it."""

import asyncio
import itertools
import queue
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
import pytest
from prometheus_client import REGISTRY

from polyseme import (
    AsyncClient,
    Client,
    DeadlineError,
    InvalidArgumentError,
    NotFoundError,
    PolysemeError,
    UnavailableError,
    _requests,
)
from polyseme._read_ahead import MOST_AHEAD
from polyseme.v1 import polyseme_pb2 as pb
from polyseme.v1 import polyseme_pb2_grpc
from polyseme_server.api.limits import Limits
from polyseme_server.serving.access import Access, Keys
from polyseme_server.serving.server import Server, ServerSettings
from polyseme_server.vectors.space.space import Space
from production.harness import Code, eventually, health, open_channel, refusal
from support import clustered, make_space, serve_command, serving

WORDS, ROWS = clustered(300, 12)


@contextmanager
def in_turns(client, **options):
    """A function that gives one query to a stream, and waits for its answer."""
    queries = queue.SimpleQueue()

    def asked():
        while (query := queries.get()) is not None:
            yield query

    with closing(client.neighbors_stream(asked(), **options)) as answers:

        def ask(query):
            queries.put(query)
            return next(answers)

        yield ask
    queries.put(None)


def nearest(vector, k):
    cosines = ROWS @ vector / np.linalg.norm(ROWS, axis=1)
    return [WORDS[row] for row in np.argsort(-cosines)[:k]]


def facts(error):
    return type(error), error.code, error.message, error.field, error.suggestions


@pytest.fixture
def searches(monkeypatch):
    """How many plans each search of this process is given."""
    sizes, search = [], Space.search

    def counted(space, plans):
        sizes.append(len(plans))
        return search(space, plans)

    monkeypatch.setattr(Space, "search", counted)
    return sizes


def test_answers_are_those_of_single_calls_in_order(connect, small_path):
    queries = ["w1", {"word": "W2", "k": 7, "with_fields": True}, {"word": "w3", "context": "w9"}]
    with connect(small_path) as client:
        found = list(client.neighbors_stream(queries, k=4, exclude=iter(["w5", "nothing"])))
        for query, answer in zip(queries, found, strict=True):
            asked = {"word": query} if isinstance(query, str) else query
            single = client.neighbors(**{"k": 4, "exclude": ["w5", "nothing"]} | asked)
            assert (answer, vars(answer)) == (single, vars(single))
        by_vector = client.neighbors_stream(np.tile(ROWS, (3, 1)), k=5)
        assert [answer.words for answer in by_vector] == [nearest(row, 5) for row in ROWS] * 3
        assert list(client.neighbors_stream([])) == []
        assert list(client.neighbors_stream("w1")) == [client.neighbors("w1")]


def test_each_query_may_depend_on_the_answer_before(connect, small_path):
    with connect(small_path) as client, in_turns(client, k=3) as ask:
        word = "w0"
        for _ in range(50):
            answer = ask(word)
            assert answer == client.neighbors(word, k=3)
            word = answer[-1].word


def test_waiting_queries_are_searched_together(connect, small_path, searches):
    is_answered, all_are_read = threading.Event(), threading.Event()

    def queries():
        yield ROWS[0]
        is_answered.wait()
        yield from ROWS[1:41]
        all_are_read.set()

    with connect(small_path) as client:
        answers = client.neighbors_stream(queries())
        next(answers)
        searches.clear()
        is_answered.set()
        all_are_read.wait()
        assert len(list(answers)) == sum(searches) == 40
        assert len(searches) < 10  # One, unless the machine stalls.


def test_a_caller_may_reuse_its_array(small):
    def queries():
        buffer = np.empty(12, np.float32)
        for row in ROWS:
            buffer[:] = row
            yield buffer

    assert [answer[0].word for answer in small.neighbors_stream(queries())] == WORDS


def test_a_bad_query_fails_alone_as_its_own_call_would(connect, small_path):
    bad = [
        {"word": "w1x"},
        {"vector": [1.0, 2.0]},
        {"vector": [float("nan")] * 12},
        {"word": "w1", "k": 10_001},
        {"word": "w1", "subset": "absent"},
        {"word": "w1", "method": "other"},
        {"word": "w1", "filters": {"colour": {"$near": 1}}},
        {},
    ]
    unsendable = [None, 7.5, ["a", "b"], {"word": "w1", "k": "3"}, {"words": "w1"}, "\ud800"]
    with connect(small_path) as client:
        found = list(client.neighbors_stream(q for each in bad + unsendable for q in (each, "w2")))
        assert found[1::2] == [client.neighbors("w2")] * len(bad + unsendable)
        for query, error in zip(bad, found[::2]):
            assert facts(error) == facts(refusal(client.neighbors, **query))
        assert isinstance(found[0], NotFoundError) and "w1" in found[0].suggestions
        assert {type(error) for error in found[2 * len(bad) :: 2]} == {InvalidArgumentError}


def test_a_query_that_fails_in_the_search_fails_alone(small, monkeypatch):
    expected, search = small.neighbors("w1"), Space.search

    def faulty(space, plans):
        assert all(plan.k != 3 for plan in plans)
        return search(space, plans)

    monkeypatch.setattr(Space, "search", faulty)
    first, failed, last = small.neighbors_stream(["w1", {"word": "w1", "k": 3}, "w1"])
    assert (first, failed.code, last) == (expected, Code.INTERNAL, expected)


def test_what_no_query_could_pass_is_raised(small):
    assert refusal(small.neighbors_stream, ["w1"], colour="red").field == "colour"
    with Client(small.address, "absent") as client:
        assert refusal(next, client.neighbors_stream(["w1"])).field == "space"

    def queries():
        yield "w1"
        raise OSError("the file ends here")

    answers = small.neighbors_stream(queries())
    assert next(answers) == small.neighbors("w1")
    with pytest.raises(OSError, match="ends here"):
        next(answers)


def test_limits_are_each_querys_own(small_path):
    limits = Limits(k=300, batch_size=2, results=20, message_bytes=2000)
    long_request = {"word": "w1", "allow": WORDS * 2}
    far_too_long = {"word": "w1", "allow": WORDS * 20}
    long_reply = {"word": "w1", "k": 299}
    queries = [*ROWS, long_request, *ROWS[:5], far_too_long, long_reply, ROWS[0]]
    with serving(small_path, limits=limits) as client:
        found = list(client.neighbors_stream(queries, k=15))
    for query, answer in zip(queries, found, strict=True):
        if isinstance(query, dict):
            assert isinstance(answer, InvalidArgumentError) and "message_bytes" in answer.message
        else:
            assert answer.words == nearest(query, 15)


def test_it_needs_a_key(small_path):
    with serving(small_path, access=Access(Keys(["secret-key"], []))) as stranger:
        assert refusal(next, stranger.neighbors_stream(["w1"])).code is Code.UNAUTHENTICATED
        with Client(stranger.address, api_key="secret-key") as client:
            assert list(client.neighbors_stream(["w1"])) == [client.neighbors("w1")]


def test_metrics_count_queries(small_path):
    def counts():
        labels = {"service": "polyseme.v1.PolysemeService", "method": "NeighborsStream"}
        names = [("polyseme_calls_total", {"code": code}) for code in ("OK", "NOT_FOUND")]
        names += [("polyseme_call_seconds_count", {}), ("polyseme_calls_in_flight", {})]
        return np.array([REGISTRY.get_sample_value(n, labels | more) or 0 for n, more in names])

    with serving(small_path, metrics=True) as client, in_turns(client) as ask:
        before = counts()
        list(client.neighbors_stream([*WORDS[:20], "absent", "absent"]))
        ask("w1")
        assert list(counts() - before) == [21, 2, 23, 0]


def test_an_open_stream_sees_writes_and_rebuilds(connect, own_path):
    with connect(own_path) as client, in_turns(client, k=1) as ask:
        first = ask(-ROWS[0])
        client.upsert(["new"], [-ROWS[0]])
        assert ask(-ROWS[0]).words == ["new"]
        client.delete(["new"])
        assert ask(-ROWS[0]) == first
    other = make_space(own_path.with_name("other"), WORDS, ROWS, senses=0)
    with connect(other) as client, in_turns(client, k=1) as ask:
        before = ask(ROWS[0])
        make_space(other, ["a", "b"], ROWS[:2], senses=0, replace=True)
        after = ask(ROWS[0])
        assert (before.words, after.words) == (["w0"], ["a"])
        assert before.space_version != after.space_version == client.describe().space_version


def test_idle_streams_hold_no_slot(small_path):
    with serving(small_path, limits=Limits(concurrent_calls=1)) as client:
        streams = [client.neighbors_stream(itertools.repeat("w1")) for _ in range(12)]
        with in_turns(client) as ask:
            expected = ask("w1")
            assert [next(stream) for stream in streams] == [expected] * 12
            assert client.neighbors("w1") == ask("w1") == expected


def test_a_caller_that_stops_reading_stops_the_stream(connect, small_path):
    taken, has_ended = itertools.count(), threading.Event()

    def endless():
        try:
            for _ in taken:
                yield "w1"
        finally:
            has_ended.set()

    with connect(small_path) as client:
        answers = client.neighbors_stream(endless())
        next(answers)
        client.neighbors_batch(WORDS * 5)  # Time passes, in which it could run ahead.
        assert next(taken) <= 2 * MOST_AHEAD + 3
        del answers
        assert has_ended.wait(60)
        eventually(lambda: all(each.name != "polyseme-deadline" for each in threading.enumerate()))


def test_the_server_stops_for_a_caller_that_does_not_read(small, searches):
    request = pb.NeighborsStreamRequest(queries=[{"vector": ROWS[0], "k": 300}] * 50)
    options = [("grpc.http2.bdp_probe", 0)]  # so that gRPC's window does not grow
    with open_channel(small.address, *options) as channel:
        call = polyseme_pb2_grpc.PolysemeServiceStub(channel).NeighborsStream(
            itertools.repeat(request)
        )
        assert len(next(call).answers[0].result.neighbors) == 300
        small.neighbors_batch(WORDS * 5)
        assert sum(searches) - 1500 <= 200


def test_a_stopping_server_answers_what_it_has_and_ends_the_stream(small_path, monkeypatch):
    server = Server(ServerSettings([small_path], grace_seconds=600), "127.0.0.1:0")
    is_searching, may_finish, search = threading.Event(), threading.Event(), Space.search

    def held(space, plans):
        is_searching.set()
        may_finish.wait()
        return search(space, plans)

    monkeypatch.setattr(Space, "search", held)
    with Client(f"127.0.0.1:{server.port}", retries=0) as client, ThreadPoolExecutor() as pool:
        answers = client.neighbors_stream(itertools.repeat(ROWS[0]), k=1)
        first = pool.submit(next, answers)
        is_searching.wait()
        stopped = pool.submit(server.stop)
        eventually(lambda: health(client.address) == "NOT_SERVING")
        may_finish.set()
        assert first.result().words == ["w0"]
        with pytest.raises(UnavailableError):
            list(answers)
        stopped.result(60)


def test_it_goes_on_with_another_server_and_keeps_its_deadline(small_path, small):
    with serve_command(small_path) as served:
        both = f"ipv4:{served.address},{small.address}"
        with Client(both) as client, Client(served.address) as only:
            asked = list(ROWS) * 5
            answers = client.neighbors_stream(asked, k=1)
            found = [next(answers)]

            served.process.send_signal(signal.SIGSTOP)
            try:
                with pytest.raises(DeadlineError):
                    next(only.neighbors_stream(["w1"], timeout=0.2))
                with pytest.raises(DeadlineError):
                    asyncio.run(collected(served.address, ["w1"], timeout=0.2))
                threading.Timer(0.3, served.process.kill).start()  # with queries on their way
                found += answers
            finally:
                served.process.kill()
            assert [answer[0].word for answer in found] == WORDS * 5
            assert refusal(next, only.neighbors_stream(["w1"], timeout=1)).code is Code.UNAVAILABLE


def test_the_timeout_does_not_run_while_it_is_idle(small):
    def slow():
        yield "w1"
        threading.Event().wait(2.2)
        yield "w1"

    assert list(small.neighbors_stream(slow(), timeout=2)) == [small.neighbors("w1")] * 2


async def collected(address, queries, **options):
    async with AsyncClient(address) as client:
        return [answer async for answer in client.neighbors_stream(queries, **options)]


def test_async_with_a_list(small):
    *found, failed = asyncio.run(collected(small.address, [*ROWS, *ROWS, "absent"], k=4))
    assert [answer.words for answer in found] == [nearest(row, 4) for row in ROWS] * 2
    assert isinstance(failed, NotFoundError)


def test_async_in_turns_through_a_restart(small_path, small):
    async def walk():
        server = Server(ServerSettings([small_path]), "127.0.0.1:0")
        address, words = f"127.0.0.1:{server.port}", asyncio.Queue()

        async def queries():
            while True:
                yield await words.get()

        async with AsyncClient(address, retries=8) as client:
            answers, word = client.neighbors_stream(queries(), k=3), "w0"
            try:
                for turn in range(10):
                    if turn == 5:
                        server.stop(grace=0)
                        server = Server(ServerSettings([small_path]), address)
                    words.put_nowait(word)
                    answer = await anext(answers)
                    assert answer == small.neighbors(word, k=3)
                    word = answer[-1].word
            finally:
                server.stop(grace=0)
            words.put_nowait(word)
            client.retries = 0
            with pytest.raises(PolysemeError):
                await anext(answers)

    asyncio.run(walk())


@pytest.mark.parametrize("width", [1, 31, 32, 5000])  # Their lengths take 1, 2 and 3 bytes.
def test_an_array_is_sent_as_its_list_would_be(width):
    values = np.random.default_rng(0).standard_normal(2 * width).astype(np.float32)
    for array in (values[:width], values[::2], values.astype(">f4"), values.astype(np.float64)):
        _requests.fill_query(query := pb.Query(), {"k": 3, "vector": array})
        assert query == pb.Query(k=3, vector=array.tolist())
