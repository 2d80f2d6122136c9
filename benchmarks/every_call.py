"""Every call, through every interface, on small and large spaces. Linux only.

    python -m benchmarks.every_call WORK_DIR [--spaces NAME ...] [--only TEXT ...] [--cpu]

The spaces are made up, and nothing was tuned on them. WORK_DIR keeps them for the next run, and
gets every-call.md. Its cells are median milliseconds. The calls write only to copies.
"""

import argparse
import http.client
import json
import os
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from google.protobuf import json_format, message_factory

import polyseme
from benchmarks import harness, peers
from benchmarks.workload import SHAPES, Shape, Workload
from polyseme.v1 import polyseme_pb2, search_pb2, spaces_pb2
from polyseme_server.storage.files import locked

Clock = Callable[[], float]

WRITES = 20_000
WRITTEN = "written"  # the large space, with so many writes that have not been compacted
_CELL_SECONDS = 0.025
_MOST_RUNS = 30
_SLOW_SECONDS = 0.1  # A call that takes longer is timed once.
_METHODS = {
    method.name: method
    for module in (polyseme_pb2, search_pb2, spaces_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}


class HttpClient(polyseme.Client):
    """Its calls go to the HTTP API. `seconds` adds up the exchanges, without this end's JSON."""

    def __init__(self, address: str, port: int, clock: Clock) -> None:
        super().__init__(address, "items")
        self._port, self._clock, self.seconds = port, clock, 0.0
        self._http = http.client.HTTPConnection("127.0.0.1", port)

    def _send(self, method: str, request: Any, timeout: float) -> list[Any]:
        described = _METHODS[method]
        path = f"/{described.containing_service.full_name}/{method}"
        body = json.dumps(json_format.MessageToDict(request)).encode()
        started = self._clock()
        self._http.request("POST", path, body, {"content-type": "application/json"})
        response = self._http.getresponse()
        text = response.read()
        self.seconds += self._clock() - started
        assert response.status == 200, text
        reply = message_factory.GetMessageClass(described.output_type)
        return [json_format.Parse(line, reply()) for line in text.splitlines()]


def cpu_clock(server: int) -> Clock:
    """The seconds of this process, its ended children, and the server's processes as they are."""
    family = [server, *(each.pid for each in psutil.Process(server).children(recursive=True))]
    clocks = [~pid << 3 | 2 for pid in family]  # as clock_getcpuclockid makes them
    return lambda: time.process_time() + sum(os.times()[2:4]) + sum(map(time.clock_gettime, clocks))


def median_seconds(prepare: Callable[[], Callable[[], Any]], clock: Clock) -> float:
    """Each run has new arguments. The first only warms up."""

    def run() -> float:
        job, started = prepare(), clock()
        if isinstance(answer := job(), Iterator):
            list(answer)
        return clock() - started

    run()
    due, seconds = time.monotonic() + _CELL_SECONDS, [run()]
    while len(seconds) < _MOST_RUNS and time.monotonic() < due:
        seconds.append(run())
    if len(seconds) < 3 and min(seconds) < _SLOW_SECONDS:
        seconds += run(), run()
    return statistics.median(seconds)


def measure(
    work: Path, name: str, only: list[str], by_cpu: bool
) -> Iterator[tuple[str, str, float]]:
    """Gives each call's name, an interface and seconds."""
    shape = shape_of(name)
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        path = Path(scratch, "data", "items")
        shutil.copytree(work / shape.name, path, copy_function=_link_or_copy)
        workload, port = Workload(shape, path), peers.free_port()
        options = "--http-port", str(port), "--log-level", "error"
        with (
            harness.serve(f"--data={path.parent}", *options) as served,
            polyseme.Client(served.address, "items", timeout=600) as remote,
            polyseme.open(path) as local,
            locked(path) if name == WRITTEN else nullcontext(),  # so that no compaction starts
        ):
            HttpClient(served.address, port, time.perf_counter).describe()  # starts the gateway
            for _ in range(WRITES // 100 * (name == WRITTEN)):
                remote.upsert(*workload.new_entries(100))
                remote.count()  # As in use, reads come between the writes.
            clock = cpu_clock(served.pid) if by_cpu else time.perf_counter
            with closing(HttpClient(served.address, port, clock)) as web:
                interfaces = {
                    "gRPC": (remote, clock),
                    "HTTP": (web, lambda: web.seconds),
                    "in process": (local, clock),
                }
                for call, prepare in workload.calls().items():
                    for interface, (client, own_clock) in interfaces.items():
                        if _is_chosen(call, only) and not _lacks(interface, call):
                            yield (
                                call,
                                interface,
                                median_seconds(partial(prepare, client), own_clock),
                            )
            for call, arguments in workload.commands(served.address).items():
                if _is_chosen(call, only):
                    started = clock()
                    command = [*harness.POLYSEME, *map(str, arguments)]
                    subprocess.run(command, check=True, capture_output=True)
                    yield call, "command", clock() - started


def shape_of(name: str) -> Shape:
    return SHAPES["large" if name == WRITTEN else name]


def _link_or_copy(source: str, target: str) -> None:
    """Arrays never change, but logs do."""
    (os.link if source.endswith(".npy") else shutil.copy2)(source, target)


def _is_chosen(call: str, only: list[str]) -> bool:
    return not only or any(text in call for text in only)


def _lacks(interface: str, call: str) -> bool:
    """HTTP has no two-way stream, and `polyseme.open` has one space."""
    return (interface == "HTTP" and "stream" in call) or (
        interface == "in process" and "space" in call
    )


def tables(cells: dict[str, dict[str, dict[str, float]]], spaces: list[str]) -> Iterator[str]:
    headings = [f"{name}: {shape_of(name).size:,} × {shape_of(name).width}" for name in spaces]
    for interface, calls in cells.items():
        yield f"| {interface} | {' | '.join(headings)} |"
        yield "| --- " * (len(spaces) + 1) + "|"
        for call, by_space in calls.items():
            row = (_milliseconds(by_space[name]) if name in by_space else "" for name in spaces)
            yield f"| {call} | {' | '.join(row)} |"
        yield ""


def _milliseconds(seconds: float) -> str:
    return f"{float(f'{seconds * 1000:.2g}'):,g}"


def main() -> None:
    names = [*SHAPES, WRITTEN]
    usual = [name for name in names if name != "million"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--spaces", nargs="+", choices=names, default=usual)
    parser.add_argument("--only", nargs="+", default=[], help="the calls whose names hold these")
    parser.add_argument(
        "--cpu", action="store_true", help="CPU time of both ends, for a busy machine"
    )
    parser.add_argument("--build", action="store_true", help="only build the spaces")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    work = args.work.absolute()
    work.mkdir(parents=True, exist_ok=True)
    for shape in map(shape_of, args.spaces):
        if not (work / shape.name).exists():
            with tempfile.TemporaryDirectory(dir=work) as scratch:
                Workload(shape, Path(scratch, "items")).build().rename(work / shape.name)
    if args.build:
        return
    cells: Any = defaultdict(lambda: defaultdict(dict))
    for name in args.spaces:
        print("timing", name, flush=True)
        for call, interface, seconds in measure(work, name, args.only, args.cpu):
            cells[interface][call][name] = seconds
    print(text := "\n".join(tables(cells, args.spaces)))
    (work / "every-call.md").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
