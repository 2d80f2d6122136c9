"""Questions to a replica and its answers, over connections that stay open.

Ray places the replicas, restarts them and says where they are. But a call through it takes more CPU
than a shard's search does, so the questions go around it.

Messages are pickles, which can run code. So each end proves itself with a secret, which only Ray's
own calls carry, before the other reads a message from it.
"""

import secrets
import socket
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from polyseme_server.storage.files import Checkpoint

_WAIT_SECONDS = 0.5  # of silence, after which a checkpoint is called. It raises to give up.
_CONNECT_SECONDS = 2
_PROOF_SECONDS = 60
_SECRET_BYTES = 32
_SIZE = struct.Struct("<Q")


class Endpoint(NamedTuple):
    host: str
    port: int
    caller_secret: bytes
    replica_secret: bytes


class Connection:
    """One end. Its methods raise OSError if the other has gone, or is not who it should be."""

    def __init__(self, stream: socket.socket, own_secret: bytes, other_secret: bytes) -> None:
        self._stream = stream
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self._unsent, self._unseen = own_secret, other_secret  # Each leads its end's first message.

    @property
    def is_proven(self) -> bool:
        return not self._unseen

    def send(self, message: bytes, checkpoint: Checkpoint) -> None:
        left = memoryview(b"".join([self._unsent, _SIZE.pack(len(message)), message]))
        self._unsent = b""
        while left:
            left = left[_patiently(self._stream.send, left, checkpoint) :]

    def prove(self, checkpoint: Checkpoint) -> None:
        """Wait for the other end's secret."""
        if not secrets.compare_digest(self._read(len(self._unseen), checkpoint), self._unseen):
            raise ConnectionError("the other end does not know the secret")
        self._unseen = b""

    def receive(self, checkpoint: Checkpoint) -> bytearray:
        if self._unseen:
            self.prove(checkpoint)
        (size,) = _SIZE.unpack(self._read(_SIZE.size, checkpoint))
        return self._read(size, checkpoint)

    def close(self) -> None:
        self._stream.close()

    __del__ = close

    def _read(self, size: int, checkpoint: Checkpoint) -> bytearray:
        left = memoryview(message := bytearray(size))
        while left:
            if not (count := _patiently(self._stream.recv_into, left, checkpoint)):
                raise ConnectionError("the other end has closed the connection")
            left = left[count:]
        return message


def _patiently(move: Callable[[memoryview], int], part: memoryview, checkpoint: Checkpoint) -> int:
    while True:
        try:
            return move(part)
        except TimeoutError:
            checkpoint()


def connect(endpoint: Endpoint) -> Connection:
    stream = socket.create_connection((endpoint.host, endpoint.port), _CONNECT_SECONDS)
    stream.settimeout(_WAIT_SECONDS)
    return Connection(stream, endpoint.caller_secret, endpoint.replica_secret)


def listen(host: str, answer: Callable[[bytearray], bytes]) -> Endpoint:
    """Answer on a free port for as long as the process lives, with a thread a connection."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, 0), family=family)
    caller_secret, replica_secret = (secrets.token_bytes(_SECRET_BYTES) for _ in range(2))
    endpoint = Endpoint(host, listener.getsockname()[1], caller_secret, replica_secret)
    serve = partial(_keep_answering, endpoint, answer)
    threading.Thread(target=_keep_accepting, args=[listener, serve], daemon=True).start()
    return endpoint


def _keep_accepting(listener: socket.socket, serve: Callable[[socket.socket], None]) -> None:
    while True:
        try:
            threading.Thread(target=serve, args=[listener.accept()[0]], daemon=True).start()
        except (OSError, RuntimeError):  # For now, there are no more files or threads to be had.
            time.sleep(_WAIT_SECONDS)


def _keep_answering(
    endpoint: Endpoint, answer: Callable[[bytearray], bytes], stream: socket.socket
) -> None:
    with stream, suppress(OSError):
        connection = Connection(stream, endpoint.replica_secret, endpoint.caller_secret)
        stream.settimeout(_PROOF_SECONDS)
        connection.prove(_give_up)
        stream.settimeout(None)
        while True:
            connection.send(answer(connection.receive(_give_up)), _give_up)


def _give_up() -> None:
    raise ConnectionError("the other end is silent")
