"""What travels between a client and the server: fields that it does not know, and pings."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait

import grpc
import pytest

from polyseme import Client, _connection
from polyseme.v1 import polyseme_pb2 as pb
from production.harness import Code, open_channel

NEIGHBORS, SEARCH = "PolysemeService/Neighbors", "SearchService/Search"
WORD = pb.Query(positive=[{"word": "w1"}]).SerializeToString()


def field(number, content):
    """A short field of bytes, as protobuf encodes it."""
    tag = number << 3 | 2
    return (
        bytes([tag & 127 | 128, tag >> 7] if tag > 127 else [tag]) + bytes([len(content)]) + content
    )


def send(client, method, data):
    with open_channel(client.address) as channel:
        return channel.unary_unary(f"/polyseme.v1.{method}")(data, timeout=20)


@pytest.mark.parametrize(
    ("method", "data", "named"),
    [
        (
            SEARCH,
            field(6, field(1, b"brand") + field(2, b"Acme")),
            "SearchRequest has no field number 6",
        ),
        (NEIGHBORS, field(2, WORD + field(99, b"x")), "Query has no field number 99"),
        (
            NEIGHBORS,
            field(2, field(1, field(1, b"w1") + field(9, b""))),
            "WeightedWord has no field",
        ),
    ],
)
def test_an_unknown_field_is_refused_at_any_depth(small, method, data, named):
    with pytest.raises(grpc.RpcError) as raised:
        send(small, method, data)
    assert raised.value.code() == Code.INVALID_ARGUMENT
    assert named in raised.value.details()


def test_a_request_may_be_encoded_in_any_order_and_with_its_defaults(small):
    reply = pb.NeighborsResponse.FromString(send(small, NEIGHBORS, field(2, WORD) + field(1, b"")))
    assert [each.word for each in reply.result.neighbors] == small.neighbors("w1").words


@contextmanager
def relayed(address):
    """Yields an address that leads there, its connections, and the set of silent ones."""
    host, _, port = address.rpartition(":")
    connections, silent, others, done = [], set(), {}, threading.Event()

    def relay():
        while not done.is_set():
            for ready in wait([listener, *others], 0.05):
                if ready is listener:
                    near, far = listener.accept()[0], socket.create_connection((host, int(port)))
                    others.update({near: far, far: near})
                    connections.append({near, far})
                    continue
                data = b""
                with suppress(OSError):
                    data = ready.recv(1 << 16)
                    if ready not in silent:
                        others[ready].sendall(data)
                if not data:
                    del others[ready]

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=relay)
        thread.start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}", connections, silent
        finally:
            done.set()
            thread.join()
            for end in set().union(*connections):
                end.close()


def test_pings_are_allowed_and_a_silent_connection_is_replaced(small, monkeypatch):
    quicker = [(name, 1200 if value == 10_000 else value) for name, value in _connection._OPTIONS]
    monkeypatch.setattr(_connection, "_OPTIONS", quicker)
    with relayed(small.address) as (address, connections, silent), Client(address) as client:
        client.describe()
        time.sleep(6)  # A server that did not allow them would hang up at the fourth ping.
        client.describe()
        assert len(connections) == 1
        silent.update(connections[0])
        assert client.describe().size == 300
        assert len(connections) == 2
