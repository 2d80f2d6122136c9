"""A search for a vector: Polyseme in each way that it can be asked, beside the peers."""

import queue
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import polyseme
from benchmarks import callers, harness
from benchmarks.callers import Load
from benchmarks.harness import K, Report, recall, time_by_turns, true_neighbors
from benchmarks.peers import Peer, Redis
from polyseme import Client

RECALL = 0.98
_EFFORTS = np.unique(np.geomspace(10, 2000, 57).round().astype(int)).tolist()  # a tenth apart
_RUNS = 3  # of a batch or a pipeline
_ECHO_THREADS = 1, callers.CALLERS


@contextmanager
def in_turns(client: Client) -> Iterator[Callable[[Any], Any]]:
    """A function that gives one query to an open stream, and waits for its answer."""
    queries: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def asked() -> Iterator[Any]:
        while True:
            yield queries.get()

    def ask(query: Any) -> Any:
        queries.put(query)
        return next(answers)

    with closing(client.neighbors_stream(asked())) as answers:
        yield ask


class Comparison:
    """The queries are vectors that are not in the space."""

    def __init__(self, space: Path, rows: np.ndarray, queries: np.ndarray, report: Report) -> None:
        self.space, self.queries, self.report = space, queries, report
        self.truth = true_neighbors(rows, queries, [-1] * len(queries))
        self.points: dict[str, tuple[float, float]] = {}  # by name, a query's seconds and recall
        self.floor = 0.0

    def tune(self, peer: Peer, wanted: float) -> int:
        """To the least effort that reaches a recall on the very queries, or else to the most."""

        def reached(effort: int) -> float:
            peer.tune(effort)
            return recall(peer.pipelined(self.queries), self.truth)

        # High efforts are slow to try, so it doubles up to the answer before it bisects.
        last = len(_EFFORTS) - 1
        high = next((at for at in range(7, last, 7) if reached(_EFFORTS[at]) >= wanted), last)
        low = (high - 1) // 7 * 7
        peer.tune(effort := _EFFORTS[bisect_left(_EFFORTS, wanted, low, high, key=reached)])
        return effort

    def in_process(self, libraries: Mapping[str, Peer]) -> None:
        """On one core. Each library is tuned to Polyseme's recall, and then to RECALL."""
        with harness.on_core(0), polyseme.open(self.space) as local:
            own_recall = recall(local.neighbors_batch(self.queries), self.truth)
            single = {"Polyseme, in process": lambda vector: local.neighbors(vector=vector)}
            many = {"Polyseme, a batch in process": local.neighbors_batch}
            for name, library in libraries.items():
                self.report.add(f"{name}'s effort", str(self.tune(library, own_recall)))
                single[name], many[f"{name}, a batch"] = library.search, library.pipelined
            took = self._time(single, many)
            for name, library in libraries.items():
                label = f"{name} at an effort of {self.tune(library, RECALL)}"
                self._time({label: library.search}, {})
        if "symphonyqg" in libraries:
            ratio = took["Polyseme, in process"] / took["symphonyqg"]
            self.report.at_most("a vector in process, to SymphonyQG", ratio, 3)
            ratio = took["Polyseme, a batch in process"] / took["symphonyqg, a batch"]
            self.report.at_most("a batch on one thread, to SymphonyQG", ratio, 1.3)

    def one_caller(self, servers: Mapping[str, Peer]) -> None:
        """Through each server's Python client. All share all the cores."""
        for name, server in servers.items():
            self.report.add(f"{name}'s effort", str(self.tune(server, RECALL)))
        with (
            harness.serve(self.space) as served,
            Client(served.address) as client,
            in_turns(client) as ask,
        ):
            client.neighbors_batch(self.queries)
            single = {
                "the floor": harness.health_check(client.address),
                "Polyseme, one call": lambda vector: client.neighbors(vector=vector),
                "Polyseme, on a stream": ask,
            }
            single |= {name: server.search for name, server in servers.items()}
            took = self._time(single, _pipelines(client, servers, "pipelined"))
        self.floor = took["the floor"]
        ratio = took["Polyseme, one call"] / self.floor
        self.report.at_most("a vector, one call, to an empty call", ratio, 1.5)
        self._beside_redis("one call", took, servers, "Polyseme, one call", "")
        self._beside_redis("pipelined", took, servers, "Polyseme, pipelined", ", pipelined")

    def on_one_core(self, servers: Mapping[str, Redis]) -> None:
        """Each server has the first core, and its callers the last. The servers are tuned."""
        requests = list(map(callers.grpc_request, self.queries))
        with ExitStack() as stack:
            with harness.on_core(0):
                address = stack.enter_context(harness.serve(self.space)).address
                echoes = {n: stack.enter_context(callers.echo_server(n)) for n in _ECHO_THREADS}
            for server in servers.values():
                harness.pin(server.pid, 0)
            stack.enter_context(harness.on_core(-1))
            client = stack.enter_context(Client(address))
            client.neighbors_batch(self.queries)
            took = self._time({}, _pipelines(client, servers, work := "pipelined on one core"))
            self._beside_redis(work, took, servers, f"Polyseme, {work}", f", {work}")

            grpc = "grpc", callers.NEIGHBORS
            ours = Load(int(address.rpartition(":")[2]), grpc, requests, callers.ranks_in)
            bare = {n: Load(port, grpc, requests, bytes) for n, port in echoes.items()}
            theirs = {
                " ".join([name, *options]): server.as_load(self.queries, options)
                for name, server in servers.items()
                for options in (["NOTHREAD"], [])
            }
            callers.run_by_turns([ours, *bare.values(), *theirs.values()])
        self._report_loads(ours, bare, theirs)

    def _report_loads(self, ours: Load, echoes: dict[int, Load], theirs: dict[str, Load]) -> None:
        report, work = self.report, f"{callers.CALLERS} callers"
        for name, load in ({"Polyseme": ours} | theirs).items():
            assert all(len(answer) == K for answer in load.answers), f"a call to {name} failed"
            found = recall(load.answers, [self.truth[number] for number in load.numbers])
            report.add(f"{work}: {name}", f"{load}; recall@10 {found:.4f}")
        for threads, load in echoes.items():
            assert load.answers == [load.requests[number] for number in load.numbers]
            report.add(f"{work}: a bare echo, threads: {threads}", str(load))
        if theirs:
            best = max(load.rate for load in theirs.values())
            report.add(f"{work}, times as quick as Redis at its best", f"{ours.rate / best:.2f}×")
        best = max(load.rate for load in echoes.values())
        report.at_least(f"{work}, to the quickest bare echo", ours.rate / best, 0.5)
        report.at_most(f"{work}, p99 to the median", ours.tail, 3)

    def _time(self, single: Mapping[str, Any], many: Mapping[str, Any]) -> dict[str, float]:
        """The median seconds of each. `many` are given all the queries at once."""
        jobs = {name: (ask, self.queries) for name, ask in single.items()}
        timed = time_by_turns(jobs | {n: (ask, [self.queries] * _RUNS) for n, ask in many.items()})
        for name, timing in timed.items():
            if name == "the floor":
                self.report.add(name, str(timing))
                continue
            found = recall(timing.answers[0] if name in many else timing.answers, self.truth)
            if name in many:
                speed = f"{len(self.queries) / timing.median:,.0f} a second"
            else:
                speed = f"{timing}; p99 {np.percentile(timing.seconds, 99) * 1000:.3g} ms"
                self.points[name] = timing.median, found
            self.report.add(name, f"{speed}; recall@10 {found:.4f}", f"≥ {RECALL}", found >= RECALL)
        return {name: timing.median for name, timing in timed.items()}

    def _beside_redis(
        self, work: str, took: dict[str, float], servers: Iterable[str], ours: str, suffix: str
    ) -> None:
        if theirs := [took[name + suffix] for name in servers if name.startswith("redis")]:
            ratio = min(theirs) / took[ours]
            self.report.add(f"{work}, times as quick as Redis at its best", f"{ratio:.2f}×")


def _pipelines(client: Client, servers: Mapping[str, Peer], work: str) -> dict[str, Any]:
    ours = {f"Polyseme, {work}": lambda vectors: list(client.neighbors_stream(iter(vectors)))}
    return ours | {f"{name}, {work}": server.pipelined for name, server in servers.items()}
