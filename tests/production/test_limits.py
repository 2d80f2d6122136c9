"""Each limit at its cap and one over, and the requests that are refused whatever the limits."""

import dataclasses
import json
import math

import grpc
import pytest
from google.rpc import error_details_pb2
from grpc_status import rpc_status

from polyseme.v1 import polyseme_pb2 as pb
from polyseme.v1.polyseme_pb2_grpc import PolysemeServiceStub
from polyseme_server.api.limits import Limits
from polyseme_server.serving.logs import _JsonFormatter
from production.harness import Code, open_channel, refusal
from support import clustered, make_space, serving

LIMITS = Limits(
    k=20,
    batch_size=7,
    results=100,
    word_length=9,
    context_length=30,
    set_size=6,
    list_size=8,
    message_bytes=5000,
    subsets=2,
)


def words(count):
    return [f"w{row}" for row in range(count)]


def spread(total):
    return [{"word": "w1", "k": min(20, total - start)} for start in range(0, total, 20)]


def labels(count):
    return {"a": ["w2"], "b": ["w3"] * (count - 1)}


CASES = [
    ("k", lambda c, n: c.neighbors("w1", k=n)),
    ("k", lambda c, n: c.neighbors_batch(["w1"], k=n)),
    ("k", lambda c, n: c.top_words(0, k=n)),
    ("k", lambda c, n: c.apply_relative("w1", ["w2"], "w3", k=n)),
    ("batch_size", lambda c, n: c.neighbors_batch(words(n))),
    ("batch_size", lambda c, n: c.vectors(words(n))),
    ("batch_size", lambda c, n: c.similarity([("w1", "w2")] * n)),
    ("batch_size", lambda c, n: c.top_words_batch(range(n))),
    ("batch_size", lambda c, n: c.discriminate("w1", "w2", labels(n))),
    ("results", lambda c, n: c.neighbors_batch(spread(n))),
    ("word_length", lambda c, n: c.neighbors("é" * n)),
    ("word_length", lambda c, n: c.vectors(["é" * n])),
    ("word_length", lambda c, n: c.contextualize("é" * n)),
    ("word_length", lambda c, n: c.interchangeable(["w1", "é" * n])),
    ("context_length", lambda c, n: c.neighbors("w1", context="w2".ljust(n))),
    ("context_length", lambda c, n: c.contextualize("w1", ["x"] * n)),
    ("set_size", lambda c, n: c.neighbors(positive=words(n))),
    ("set_size", lambda c, n: c.interchangeable(words(n))),
    ("set_size", lambda c, n: c.opposite(["w99"], words(n))),
    ("set_size", lambda c, n: c.relative("w99", words(n))),
    ("list_size", lambda c, n: c.neighbors("w99", allow=words(n))),
    ("list_size", lambda c, n: c.neighbors("w99", exclude=words(n))),
    ("subsets", lambda c, n: [c.create_subset(name, [0, 1], replace=True) for name in words(n)]),
]


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    names, rows = clustered(300, 12)
    path = make_space(tmp_path_factory.mktemp("limits") / "space", [*names[:-1], "é" * 9], rows)
    with serving(path, limits=LIMITS) as client:
        yield client


def assert_names_the_limit(message, name, cap):
    assert f"{cap + 1} is over the limit of {cap}" in message
    assert f"--max-{name.replace('_', '-')}" in message


def test_describe_publishes_the_limits_and_each_is_tested(limited):
    assert limited.describe().limits == dataclasses.asdict(LIMITS)
    tested = {name for name, _ in CASES} | {"message_bytes", "concurrent_calls"}
    tested |= {"call_seconds", "call_megabytes"}  # in test_budget.py
    tested |= {"spaces"}  # in tests/spaces/test_data_folder.py
    assert tested >= set(limited.describe().limits)


@pytest.mark.parametrize(("name", "call"), CASES, ids=[name for name, _ in CASES])
def test_at_the_cap_and_one_over(limited, name, call):
    cap = getattr(LIMITS, name)
    call(limited, cap)
    error = refusal(call, limited, cap + 1)
    assert error.code is Code.INVALID_ARGUMENT
    assert_names_the_limit(str(error), name, cap)


def test_message_size_at_the_cap_and_over(limited):
    def padded(size):
        """A request whose field `space` comes twice. The last one counts, and is empty."""
        length = size - 5
        return bytes([10, length & 127 | 128, length >> 7]) + bytes(length) + bytes([10, 0])

    with open_channel(limited.address) as channel:
        describe = channel.unary_unary("/polyseme.v1.PolysemeService/Describe")
        describe(padded(5000))
        with pytest.raises(grpc.RpcError) as caught:
            describe(padded(5001))
        assert_names_the_limit(caught.value.details(), "message_bytes", 5000)
        with pytest.raises(grpc.RpcError, match="not a valid DescribeRequest"):
            describe(b"\xff\xff")
    assert "--max-message-bytes" in str(refusal(limited.vectors, ["w" * 100_000]))


def test_the_largest_replies_fit_a_default_grpc_client(starter):
    frequent = starter.top_words(0, k=10_000).words
    with open_channel(starter.address) as channel:
        stub = PolysemeServiceStub(channel)
        replies = list(stub.Vectors(pb.VectorsRequest(words=frequent)))
        assert sum(reply.ByteSize() for reply in replies) > 4 << 20
        assert [v.word for reply in replies for v in reply.vectors] == frequent
        query = pb.Query(positive=[{"word": "apple"}], k=10_000)
        replies = list(stub.NeighborsBatch(pb.NeighborsBatchRequest(queries=[query] * 30)))
        assert sum(reply.ByteSize() for reply in replies) > 4 << 20
        assert [len(r.neighbors) for reply in replies for r in reply.results] == [10_000] * 30
    assert [len(each) for each in starter.top_words_batch(range(30), k=10_000)] == [10_000] * 30


@pytest.mark.parametrize(
    ("arguments", "field", "reason"),
    [
        ({"vector": [math.nan] * 12}, "query.vector", "NaN"),
        ({"vector": [math.inf] * 12}, "query.vector", "infinite"),
        ({"vector": [0] * 12}, "query.vector", "zero"),
        ({"vector": [1] * 11}, "query.vector", "has 11 values"),
        ({"positive": ["w1"], "negative": ["w1"]}, "query.negative", "cancel"),
        ({"word": "w1", "dimensions": [12]}, "query.subset.listed.dimensions", "no dimension 12"),
        ({"word": "w1", "dimensions": [-1]}, "query.subset.listed.dimensions", "no dimension -1"),
        ({"word": "w1", "dimensions": [3, 3]}, "query.subset.listed.dimensions", "repeated"),
        ({"word": "w1", "min_score": math.nan}, "query.min_score", "nan"),
    ],
)
def test_meaningless_queries_are_refused(small, arguments, field, reason):
    error = refusal(small.neighbors, **arguments)
    assert (error.code, error.field) == (Code.INVALID_ARGUMENT, field)
    assert reason in str(error)


def test_names_cannot_leave_the_space(own_path, tmp_path):
    before = sorted(tmp_path.rglob("*"))
    with serving(own_path) as client:
        for name in ("..", "../x", "a/../../x", str(tmp_path / "x"), ".x", "x\n", "x\0", "x" * 65):
            assert refusal(client.create_subset, name, [0]).code is Code.INVALID_ARGUMENT
            assert refusal(client.delete_subset, name).code is Code.INVALID_ARGUMENT
            assert refusal(client.neighbors, "w1", subset=name).code is Code.INVALID_ARGUMENT
        client.space = str(own_path)
        assert refusal(client.describe).code is Code.NOT_FOUND
    assert sorted(tmp_path.rglob("*")) == before


def test_errors_carry_standard_details(starter):
    request = pb.NeighborsRequest(query={"positive": [{"word": "applle"}]})
    with open_channel(starter.address) as channel, pytest.raises(grpc.RpcError) as caught:
        PolysemeServiceStub(channel).Neighbors(request)
    bad, info = error_details_pb2.BadRequest(), error_details_pb2.ErrorInfo()
    first, second = rpc_status.from_call(caught.value).details
    assert first.Unpack(bad)
    assert second.Unpack(info)
    assert bad.field_violations[0].field == "query.positive"
    assert (info.reason, info.metadata["suggestion0"]) == ("UNKNOWN_WORD", "apple")


def test_the_longest_errors_keep_their_status(tmp_path):
    """gRPC turns a status with over 8 KB of metadata into another, at random."""
    names = ["😀" * 59 + chr(0x1F601 + number) for number in range(20)]
    with serving(make_space(tmp_path / "s", names, clustered(20, 4)[1], senses=0)) as client:
        for word in ("😀" * 60, "😀" * 4096, "\0" * 4096):
            assert {refusal(client.neighbors, word).code for _ in range(30)} == {Code.NOT_FOUND}


def test_a_fault_of_ours_shows_the_caller_nothing_and_logs_no_words(small, monkeypatch, caplog):
    def fail(space, query, *others):
        raise KeyError(query.positive[0][0])

    monkeypatch.setattr("polyseme_server.vectors.space.neighbors.plan", fail)
    monkeypatch.setattr(caplog.handler, "formatter", _JsonFormatter(show_error_text=False))
    error = refusal(small.neighbors, "private\x1b")
    assert error.code is Code.INTERNAL
    assert str(error) == "internal error; the server's log has the details"
    line = caplog.text.splitlines()[-1]
    assert json.loads(line)["exception"] == "KeyError"
    assert json.loads(line)["stack"][-1].endswith(" fail")
    assert "private" not in line
