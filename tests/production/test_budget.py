"""Requests that are within every limit, and would still take too long or too much memory."""

import threading
import time
import tracemalloc

import pytest

from polyseme.v1 import polyseme_pb2 as pb
from polyseme.v1.polyseme_pb2_grpc import PolysemeServiceStub
from polyseme_server.api import neighbor_handlers, word_service
from polyseme_server.api.limits import Limits
from polyseme_server.serving import scheduler
from polyseme_server.vectors.space.space import Space
from production.harness import Code, eventually, open_channel, refusal
from support import clustered, make_space, serving

LONG_TEXT = "the bank of a river " * 1000
MANY = ["apple"] * 10_000


@pytest.fixture
def searches(monkeypatch):
    """Every plan that is searched."""
    search, plans = Space.search, []
    monkeypatch.setattr(Space, "search", lambda space, new: plans.extend(new) or search(space, new))
    return plans


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    path = make_space(tmp_path_factory.mktemp("wide") / "wide", *clustered(20, 4096), senses=0)
    with serving(path) as client:
        yield client


@pytest.mark.parametrize(
    ("ask", "field"),
    [
        (lambda c: c.neighbors(positive=MANY, context=LONG_TEXT), "query"),
        (lambda c: c.similarity([("apple", "pear")] * 10_000, context=LONG_TEXT), "pairs"),
        (
            lambda c: c.neighbors_batch([{"positive": MANY[:500]}] * 30, context=LONG_TEXT),
            "queries",
        ),
    ],
)
def test_minutes_of_work_are_refused_before_they_begin(starter, searches, ask, field):
    error = refusal(ask, starter)
    assert (error.code, error.field) == (Code.INVALID_ARGUMENT, field)
    assert "--max-call-seconds" in str(error)
    assert not searches


def test_exact_searches_count_by_the_rows_that_they_scan(starter_path):
    with serving(starter_path, limits=Limits(call_seconds=1)) as client:
        assert "--max-call-seconds" in str(refusal(client.neighbors_batch, MANY, exact=True))
        assert len(client.neighbors_batch(MANY[:2000], exact=True, max_rank=20)) == 2000


def test_a_query_that_needs_too_much_memory_is_refused(wide):
    error = refusal(wide.neighbors, positive=["w1"] * 10_000)
    assert (error.code, error.field) == (Code.INVALID_ARGUMENT, "query")
    assert "--max-call-megabytes" in str(error)
    assert len(wide.neighbors(positive=["w1"] * 1000)) == 10


def test_a_wide_batch_does_not_hold_all_its_vectors(wide, monkeypatch):
    monkeypatch.setattr(neighbor_handlers, "_KEPT_PLAN_BYTES", 1 << 20)
    monkeypatch.setattr(neighbor_handlers, "_BATCH_QUERIES", 20)
    words = [f"w{row % 20}" for row in range(800)]
    expected = [wide.neighbors(word, k=1).words for word in words[:20]]
    tracemalloc.start()
    try:
        assert [found.words for found in wide.neighbors_batch(words, k=1)] == expected * 40
        assert tracemalloc.get_traced_memory()[1] < 800 * 4096 * 4
    finally:
        tracemalloc.stop()
    assert refusal(wide.neighbors_batch, [*words, "absent"]).field == "queries[800].positive"


@pytest.mark.parametrize(("rankings", "most_searched"), [(100, 0), (30, 29)])
def test_top_words_that_cannot_fit_are_not_worked_out(starter, searches, rankings, most_searched):
    request = pb.TopWordsRequest(dimensions=range(rankings), k=10_000)
    with open_channel(starter.address) as channel:
        call = PolysemeServiceStub(channel).TopWords.future(request)
        assert call.code() is Code.INVALID_ARGUMENT
    assert "--max-message-bytes" in call.details()
    assert len(searches) <= most_searched


def test_fields_that_cannot_fit_are_not_all_read(own_path, monkeypatch):
    fields, read = Space.fields, []
    monkeypatch.setattr(Space, "fields", lambda s, ranks: read.extend(ranks) or fields(s, ranks))
    with serving(own_path, limits=Limits(message_bytes=100_000)) as client:
        words, rows = clustered(300, 12)
        for part in (slice(start, start + 15) for start in range(0, 300, 15)):
            client.upsert(words[part], rows[part], [{"text": "x" * 5000}] * 15)
        error = refusal(client.neighbors, "w1", k=299, with_fields=True)
    assert "--max-message-bytes" in str(error)
    assert 0 < len(read) < 50


def test_the_server_stops_a_call_that_has_no_deadline(small_path, monkeypatch):
    def endless(call, request):
        while True:
            call.checkpoint()
            time.sleep(0.005)

    monkeypatch.setitem(word_service.SERVICE.handlers, "Describe", endless)
    with (
        serving(small_path, limits=Limits(call_seconds=1)) as client,
        open_channel(client.address) as channel,
    ):
        call = PolysemeServiceStub(channel).Describe.future(pb.DescribeRequest())
        assert call.exception(60).code() is Code.DEADLINE_EXCEEDED
        assert "--max-call-seconds" in call.details()


def test_only_a_few_calls_hold_much_memory_at_once(small_path, monkeypatch):
    claiming, holding, release = [], [], threading.Event()

    def large(call, request):
        claiming.append(None)
        call.spend("", memory=100 << 20)
        holding.append(None)
        while not release.wait(0.005):
            call.checkpoint()
        return pb.DescribeResponse()

    monkeypatch.setitem(word_service.SERVICE.handlers, "Describe", large)
    with serving(small_path) as client, open_channel(client.address) as channel:
        describe = PolysemeServiceStub(channel).Describe.future
        calls = [describe(pb.DescribeRequest()) for _ in range(12)]
        eventually(lambda: len(claiming) == 12 and len(holding) >= scheduler.PLACES["large"])
        assert len(client.neighbors("w1")) == 10
        assert len(holding) == scheduler.PLACES["large"]
        release.set()
        assert {call.code() for call in calls} == {Code.OK}
