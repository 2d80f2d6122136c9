"""Neighbors calls that wait at the same time are answered together, each as it would be alone."""

import itertools
import threading
from contextlib import contextmanager

import pytest
from prometheus_client import REGISTRY

from polyseme.v1 import polyseme_pb2 as pb
from polyseme.v1.polyseme_pb2_grpc import PolysemeServiceStub
from polyseme_server.api import costs
from polyseme_server.api.limits import MEGABYTE, Limits
from polyseme_server.serving import scheduler
from polyseme_server.vectors.space.space import Space
from production.harness import Code, eventually, open_channel
from support import clustered, make_space, serving


def near(word, space="", **options):
    return pb.NeighborsRequest(space=space, query={"positive": [{"word": word}], **options})


def ending(call):
    if call.code() is Code.OK:
        return call.result()
    return call.code(), call.details(), call.trailing_metadata()


def sample(name, **labels):
    labels |= {"service": "polyseme.v1.PolysemeService", "method": "Neighbors"}
    return REGISTRY.get_sample_value(name, labels) or 0


class Crowd:
    """Holds a first call in its search, so that others queue behind it."""

    def __init__(self, monkeypatch):
        self.searches = []  # the k of each plan, for each search
        self._open, self._scheduler = threading.Event(), None
        self._open.set()
        search, make = Space.search, scheduler.Scheduler.__init__

        def held(space, plans):
            self._open.wait()
            self.searches.append([plan.k for plan in plans])
            return search(space, plans)

        def noted(made, limits, cores):
            make(made, limits, 1)
            self._scheduler = made

        monkeypatch.setattr(Space, "search", held)
        monkeypatch.setattr(scheduler.Scheduler, "__init__", noted)
        monkeypatch.setattr(scheduler, "BLOCKED_SECONDS", 600)

    @contextmanager
    def waiting(self, ask, first):
        eventually(lambda: not self._scheduler.open_calls())
        self._open.clear()
        self.searches.clear()
        try:
            held = ask(first)
            self.wait_for(1)
            yield
        finally:
            self._open.set()
        assert held.code() is Code.OK

    def running(self):
        return len(self._scheduler._running)

    def wait_for(self, calls):
        eventually(lambda: len(self._scheduler.unanswered()) == calls)


@pytest.fixture
def crowd(monkeypatch):
    return Crowd(monkeypatch)


@contextmanager
def asking(client):
    with open_channel(client.address) as channel:
        yield PolysemeServiceStub(channel).Neighbors.future


def test_each_gets_its_own_answer_or_error_from_one_search(small_path, crowd):
    requests = [near(f"w{number}", k=number + 1) for number in range(10)]
    requests += [pb.NeighborsRequest(query={"vector": row}) for row in clustered(3, 12)[1]]
    requests += [near("w1", max_rank=5), near("w2", min_score=0.9)]
    bad = [near("w1x"), near("w1", k=0), pb.NeighborsRequest(query={"vector": [1]})]
    with serving(small_path, metrics=True) as client, asking(client) as ask:
        alone = [ending(ask(request)) for request in bad + requests]
        with crowd.waiting(ask, near("w1")):
            timed = sample("polyseme_call_seconds_count")
            unknown = sample("polyseme_calls_total", code="NOT_FOUND")
            calls = [ask(request) for request in bad + requests]
            crowd.wait_for(1 + len(calls))
        assert list(map(ending, calls)) == alone
        assert list(map(len, crowd.searches)) == [1, len(requests)]
        assert sample("polyseme_call_seconds_count") == timed + 1 + len(calls)
        assert sample("polyseme_calls_total", code="NOT_FOUND") == unknown + 1
        assert sample("polyseme_calls_in_flight") == 0


def test_other_spaces_and_slow_queries_go_apart(small_path, tmp_path, crowd):
    other = make_space(tmp_path / "other", *clustered(40, 6), senses=0)
    own = small_path.name
    with serving(small_path, other) as client, asking(client) as ask:
        with crowd.waiting(ask, near("w1", own, k=1)):
            calls = [ask(near("w1", own, k=2)) for _ in range(3)]
            calls += [ask(near("w1", "other", k=3)), ask(near("w1", own, k=4, exact=True))]
            crowd.wait_for(6)
        assert {call.code() for call in calls} == {Code.OK}
    assert sorted(crowd.searches) == [[1], [2, 2, 2], [3], [4]]


def test_a_fault_in_the_search_fails_only_its_own_call(small_path, crowd, monkeypatch):
    with serving(small_path) as client, asking(client) as ask:
        search = Space.search
        faulty = lambda s, plans: 1 / 0 if any(p.k == 3 for p in plans) else search(s, plans)  # noqa: E731
        monkeypatch.setattr(Space, "search", faulty)
        with crowd.waiting(ask, near("w1")):
            calls = [ask(near("w1", k=k)) for k in (2, 3, 4)]
            crowd.wait_for(4)
        assert [call.code() for call in calls] == [Code.OK, Code.INTERNAL, Code.OK]


def test_they_count_as_concurrent_calls_and_a_modest_caller_goes_first(small_path, crowd):
    with (
        serving(small_path, limits=Limits(concurrent_calls=4)) as client,
        asking(client) as greedy,
        asking(client) as modest,
    ):
        with crowd.waiting(greedy, near("w1")):
            calls = [greedy(near("w1", k=2)) for _ in range(20)]
            crowd.wait_for(21)
            calls.append(modest(near("w1", k=3)))
            crowd.wait_for(22)
        assert {call.code() for call in calls} == {Code.OK}
    assert max(map(len, crowd.searches)) == 4
    assert 3 in crowd.searches[1]


def test_a_call_that_is_cancelled_in_the_queue_is_not_searched(small_path, crowd):
    with serving(small_path) as client, asking(client) as ask:
        with crowd.waiting(ask, near("w1", k=1)):
            calls = [ask(near("w1", k=k)) for k in (2, 3, 4)]
            crowd.wait_for(4)
            calls[0].cancel()
            crowd.wait_for(3)
        assert [call.code() for call in calls] == [Code.CANCELLED, Code.OK, Code.OK]
    assert list(map(sorted, crowd.searches)) == [[1], [3, 4]]


def test_two_busy_connections_share_alike_whichever_leads(small_path, crowd, monkeypatch):
    search, ticks, start = Space.search, itertools.count(), scheduler.monotonic()

    def after_the_last_has_left(space, plans):
        eventually(lambda: crowd.running() == len(plans))
        return search(space, plans)

    def clock():  # Only searches take time. Other tests' servers read it too.
        return start + 0.01 * len(crowd.searches) + 1e-7 * next(ticks)

    monkeypatch.setattr(scheduler, "MOST_TAKEN_ALONG", 7)
    monkeypatch.setattr(scheduler, "monotonic", clock)
    with serving(small_path) as client, asking(client) as first, asking(client) as second:
        with crowd.waiting(first, near("w1", k=1)):
            monkeypatch.setattr(Space, "search", after_the_last_has_left)
            calls = [first(near("w1", k=2)) for _ in range(64)]
            crowd.wait_for(65)
            calls += [second(near("w1", k=3)) for _ in range(64)]
            crowd.wait_for(129)
        assert {call.code() for call in calls} == {Code.OK}
    half = list(itertools.chain(*crowd.searches[1:9]))
    assert min(half.count(2), half.count(3)) >= 22


def test_those_taken_along_never_wait_for_a_long_calls_turn(small_path, crowd, monkeypatch):
    with serving(small_path) as client, asking(client) as ask:
        with crowd.waiting(ask, near("w1")):
            calls = [ask(near("w1"), timeout=10) for _ in range(3)]
            crowd.wait_for(4)
            monkeypatch.setattr(costs, "query_bytes", lambda *_: 9 * MEGABYTE)  # very wide words
            monkeypatch.setitem(scheduler.PLACES, "large", 0)
        assert {call.code() for call in calls} == {Code.OK}
