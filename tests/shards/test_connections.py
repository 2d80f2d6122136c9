import socket

import pytest

from polyseme_server.cluster.connections import connect, listen


def wait():
    pass


@pytest.fixture
def heard():
    return []


@pytest.fixture
def endpoint(heard):
    return listen("127.0.0.1", lambda message: heard.append(message) or bytes(message[::-1]))


def test_messages_of_any_size_arrive_whole_and_in_turn(endpoint):
    connection = connect(endpoint)
    for message in (b"ab", b"", bytes(range(256)) * 50_000, b"cd"):
        connection.send(message, wait)
        assert connection.receive(wait) == message[::-1]


def test_a_replica_reads_nothing_from_a_caller_without_the_secret(endpoint, heard):
    connection = connect(endpoint._replace(caller_secret=bytes(32)))
    connection.send(b"ab", wait)
    with pytest.raises(ConnectionError):
        connection.receive(wait)
    assert not heard


def test_a_caller_reads_nothing_from_a_replica_without_the_secret(endpoint):
    connection = connect(endpoint._replace(replica_secret=bytes(32)))
    connection.send(b"ab", wait)
    with pytest.raises(ConnectionError, match="secret"):
        connection.receive(wait)
    assert not connection.is_proven


def test_a_checkpoint_ends_the_wait_for_a_silent_replica(endpoint):
    def give_up():
        raise InterruptedError

    with socket.create_server(("127.0.0.1", 0)) as silent:
        connection = connect(endpoint._replace(port=silent.getsockname()[1]))
        with pytest.raises(InterruptedError):
            connection.receive(give_up)
