"""Polyseme beside Redis, pgvector, SymphonyQG, FAISS, gensim, NumPy and an empty call. Linux only.

    python -m benchmarks.speed VECTORS.bin WORK_DIR [--only PART ...]

benchmarks.data_sets writes VECTORS.bin, and the queries in WORK_DIR. WORK_DIR keeps what the first
parts build and load, so that the others can be run again alone. Each part writes PART.md there.
`redis-server`, `initdb` and `postgres`, with pgvector, must be on the PATH, and benchmarks.callers
says what its load generator needs.
"""

import argparse
import shutil
import signal
import time
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models import KeyedVectors

import polyseme
from benchmarks import harness
from benchmarks.against_peers import Comparison
from benchmarks.calls import Calls
from benchmarks.harness import Report
from benchmarks.peers import LIBRARIES, PEERS, SERVERS, Peer, Redis
from benchmarks.plot import plot_recall_against_latency
from polyseme_server.readers import ReadOptions, ReadReport, read_vectors
from polyseme_server.storage.folder import Folder

PEER_QUERIES = 1000


class Parts:
    def __init__(self, vectors: Path, work: Path) -> None:
        self.vectors, self.work = vectors, work
        self.by_name = {
            "build": partial(self.build, "plain", "--senses", "0"),
            "build-senses": partial(self.build, "space"),
            **{name: partial(self.load, name) for name in PEERS},
            "peers": self.peers,
            "calls": self.calls,
            "recall": self.recall,
            "reading": self.reading,
        }

    @cached_property
    def gensim(self) -> Any:
        return KeyedVectors.load_word2vec_format(self.vectors, binary=True)

    def build(self, name: str, *options: str, report: Report) -> None:
        shutil.rmtree(self.work / name, ignore_errors=True)
        seconds, megabytes = harness.build(self.vectors, self.work / name, *options)
        report.add(" ".join(["build", *options]), f"{seconds:.1f} s; {megabytes:.0f} MB private")

    def load(self, name: str, report: Report) -> None:
        """From an array that is already in memory, to a server that is already running."""
        shutil.rmtree(folder := self.work / name, ignore_errors=True)
        folder.mkdir()
        rows = self.gensim.vectors
        with ExitStack() as stack:
            peer, started = PEERS[name](folder, stack), time.perf_counter()
            peer.load(rows)
            report.add(f"{name} loads and indexes", f"{time.perf_counter() - started:.1f} s")

    def peers(self, report: Report) -> None:
        """Those that have been loaded."""
        queries = np.load(self.work / "queries.npy")[:PEER_QUERIES]
        comparison = Comparison(self.work / "plain", self.gensim.vectors, queries, report)
        with ExitStack() as stack:
            comparison.in_process(self.started(LIBRARIES, stack))
        with ExitStack() as stack:
            comparison.one_caller(servers := self.started(SERVERS, stack))
            comparison.on_one_core({n: s for n, s in servers.items() if isinstance(s, Redis)})
        plot = self.work / "recall-latency.svg"
        plot_recall_against_latency(comparison.points, comparison.floor, plot)

    def started(self, peers: dict[str, type[Peer]], stack: ExitStack) -> dict[str, Peer]:
        loaded = [name for name in peers if (self.work / name).exists()]
        return {name: peers[name](self.work / name, stack) for name in loaded}

    def calls(self, report: Report) -> None:
        space = self.work / "space"
        with harness.serve(space) as served, polyseme.Client(served.address) as client:
            calls = Calls(self.gensim, client, report)
            calls.plain(np.load(self.work / "queries.npy"))
            calls.contexts()
            calls.dimensions(Folder(space, "space").array("columns"))
            calls.callers()

    def recall(self, report: Report) -> None:
        with (
            harness.serve(self.work / "plain") as served,
            polyseme.Client(served.address) as client,
        ):
            Calls(self.gensim, client, report).recalls()

    def reading(self, report: Report) -> None:
        path, rows = self.work / "vectors.txt", self.gensim.vectors[:50_000]
        line = "%s" + " %.5f" * rows.shape[1] + "\n"
        with path.open("w", encoding="utf-8") as file:
            file.write(f"{len(rows)} {rows.shape[1]}\n")
            file.writelines(line % (w, *v.tolist()) for w, v in zip(self.gensim.index_to_key, rows))
        started = time.perf_counter()
        list(read_vectors(str(path), ReadOptions(), ReadReport()))
        ours = time.perf_counter() - started
        KeyedVectors.load_word2vec_format(path)
        theirs = time.perf_counter() - started - ours
        path.unlink()
        report.add(f"reading {len(rows):,} words of text", f"{ours:.2f} s; gensim {theirs:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", nargs="+", choices=list(Parts(Path(), Path()).by_name))
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    args.work.mkdir(parents=True, exist_ok=True)
    parts = Parts(args.vectors, args.work.absolute()).by_name
    for name in args.only or parts:
        parts[name](report=(report := Report()))
        report.save(args.work / f"{name}.md")


if __name__ == "__main__":
    main()
