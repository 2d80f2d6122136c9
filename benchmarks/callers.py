"""Many callers at once, from a native load generator. Linux only.

h2load sends one body in all its requests, and redis-benchmark cannot vary a vector. So callers.c
drives both kinds of server, and hands back every reply to be checked. It needs a C compiler and
libnghttp2 (Debian's libnghttp2-dev). Run as a program, this module is a bare grpcio echo.
"""

import resource
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc
import numpy as np

from polyseme.v1 import polyseme_pb2 as pb

CALLERS = 64
NEIGHBORS = "/polyseme.v1.PolysemeService/Neighbors"

_ROUNDS = 3
_WARM_UP_SECONDS, _ROUND_SECONDS = 0.3, 1.5
_REPLY_HEAD = struct.Struct("=4I")
_GRPC_HEAD = struct.Struct(">BI")  # whether it is compressed, and its size


@dataclass
class Load:
    """What one server is asked, and what it has answered."""

    port: int
    protocol: tuple[str, Any]  # as callers.c takes it
    requests: Sequence[bytes]
    read: Callable[[bytes], Any]
    rates: list[float] = field(default_factory=list)  # by round
    seconds: list[float] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # of the request that each answer is to
    answers: list[Any] = field(default_factory=list)
    generator_share: float = 0  # of its core

    @property
    def rate(self) -> float:
        return float(np.median(self.rates))

    @property
    def tail(self) -> float:
        """The 99th percentile, to the median."""
        return float(np.percentile(self.seconds, 99) / np.median(self.seconds))

    def __str__(self) -> str:
        median, p99 = np.percentile(self.seconds, [50, 99]) * 1000
        return (
            f"{self.rate:,.0f} a second; median {median:.1f} ms; p99 {p99:.1f} ms; "
            f"{len(set(self.numbers)):,} different; generator {self.generator_share:.0%} busy"
        )


def run_by_turns(loads: Sequence[Load]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "callers"), Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-O2", "-o", program, source, "-lnghttp2"], check=True)
        for _ in range(_ROUNDS):
            for load in loads:
                _run_round(program, load)


def _run_round(program: Path, load: Load) -> None:
    seconds = _WARM_UP_SECONDS + _ROUND_SECONDS
    command = list(map(str, [program, load.port, CALLERS, seconds, *load.protocol]))
    requests = b"".join(struct.pack("=I", len(each)) + each for each in load.requests)
    before, counted = _children_seconds(), 0
    with tempfile.TemporaryFile() as replies:  # Reading a pipe would take the generator's core.
        subprocess.run(command, input=requests, stdout=replies, check=True)
        replies.seek(0)
        while head := replies.read(_REPLY_HEAD.size):
            number, asked, answered, size = _REPLY_HEAD.unpack(head)
            load.numbers.append(number)
            load.answers.append(load.read(replies.read(size)))
            counted += _WARM_UP_SECONDS <= answered / 1e6 < seconds
            if asked / 1e6 >= _WARM_UP_SECONDS:
                load.seconds.append((answered - asked) / 1e6)
    load.rates.append(counted / _ROUND_SECONDS)
    load.generator_share += (_children_seconds() - before) / seconds / _ROUNDS


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def grpc_request(vector: np.ndarray) -> bytes:
    message = pb.NeighborsRequest(query=pb.Query(vector=vector.tolist())).SerializeToString()
    return _GRPC_HEAD.pack(0, len(message)) + message


def ranks_in(reply: bytes) -> list[int]:
    """A call that failed has none."""
    found = pb.NeighborsResponse.FromString(reply[_GRPC_HEAD.size :]).result.neighbors
    return [each.rank for each in found]


@contextmanager
def echo_server(threads: int) -> Iterator[int]:
    """Gives its port."""
    command = [sys.executable, __file__, str(threads)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield int(process.stdout.readline())
        finally:
            process.terminate()


def _echo(threads: int) -> None:
    _, service, method = NEIGHBORS.split("/")
    server = grpc.server(ThreadPoolExecutor(threads))
    handler = grpc.unary_unary_rpc_method_handler(lambda request, context: request)
    server.add_registered_method_handlers(service, {method: handler})
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    _echo(int(sys.argv[1]))
