"""A search for a vector: Polyseme in each way that it can be asked, beside the peers."""

import queue
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import harness
from benchmarks.harness import Report, recall, time_by_turns, true_neighbors
from benchmarks.peers import Peer
from benchmarks.plot import plot_recall_against_latency
from polyseme import Client

RECALL = 0.98
_EFFORTS = np.unique(np.geomspace(10, 1000, 49).round().astype(int)).tolist()  # a tenth apart
_PIPELINED_RUNS = 3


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


def least_efforts(
    peer: Peer, queries: np.ndarray, truth: list[set[int]], recalls: list[float]
) -> list[int]:
    """That reach each recall on the very queries that are timed, or else the most."""

    @cache
    def reached(effort: int) -> float:
        peer.tune(effort)
        return recall(peer.pipelined(queries), truth)

    last = len(_EFFORTS) - 1
    return [_EFFORTS[bisect_left(_EFFORTS, each, hi=last, key=reached)] for each in recalls]


def compare(
    client: Client,
    local: Client,
    peers: Mapping[str, Peer],
    rows: np.ndarray,
    queries: np.ndarray,
    report: Report,
    plot: Path,
) -> None:
    """Each peer is timed at a recall of 0.98, and FAISS at Polyseme's own as well."""
    truth = true_neighbors(rows, queries, [-1] * len(queries))
    own_recall = recall(client.neighbors_batch(queries), truth)
    local.neighbors_batch(queries[:50])
    runs = [queries] * _PIPELINED_RUNS
    with in_turns(client) as ask:
        single: dict[str, Any] = {
            "Polyseme, one call": (lambda vector: client.neighbors(vector=vector), queries),
            "Polyseme, on a stream": (ask, queries),
            "Polyseme, in process": (lambda vector: local.neighbors(vector=vector), queries),
        }
        pipelined: dict[str, Any] = {
            "Polyseme, pipelined": (lambda some: list(client.neighbors_stream(iter(some))), runs),
        }
        setups = {}
        for name, peer in peers.items():
            recalls = [RECALL, own_recall] if name == "faiss" else [RECALL]
            efforts = least_efforts(peer, queries, truth, recalls)
            print(name, "needs an effort of", efforts, flush=True)
            for effort in efforts:
                single[label := f"{name}, effort {effort}"] = peer.search, queries
                setups[label] = partial(peer.tune, effort)
                if effort == efforts[0] and name != "faiss":
                    pipelined[f"{label}, pipelined"] = peer.pipelined, runs
                    setups[f"{label}, pipelined"] = setups[label]
        floor = harness.health_check(client.address), queries
        timed = time_by_turns({"floor": floor, **single, **pipelined}, setups)

    report.add("the floor", str(timed["floor"]))
    points = {name: (timed[name].median, recall(timed[name].answers, truth)) for name in single}
    for name, (median, found) in points.items():
        tail, ratio = np.percentile(timed[name].seconds, 99), median / timed["floor"].median
        facts = f"{ratio:.2f}× the floor; p99 {tail * 1000:.3g} ms; recall@10 {found:.4f}"
        report.add(name, f"{timed[name]}; {facts}")
    for name in pipelined:
        rate, found = len(queries) / timed[name].median, recall(timed[name].answers[0], truth)
        report.add(name, f"{rate:,.0f} a second; recall@10 {found:.4f}")
    plot_recall_against_latency(points, timed["floor"].median, plot)
