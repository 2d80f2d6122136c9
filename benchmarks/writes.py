"""What writes and filters cost, as ratios in one run.

    python -m benchmarks.writes SPACE_DIR WORK_DIR

SPACE_DIR is only read. It needs the `benchmark` extra. Linux only.
"""

import argparse
import json
import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import harness, peers
from benchmarks.harness import Report, recall, time_by_turns, true_neighbors
from polyseme import Client
from polyseme_server.build.from_source import build_from
from polyseme_server.vectors.space.stored import open_space

QUERIES, WRITES, LOADED, BATCH = 1000, 10_000, 100_000, 1000
SHARES = (0.001, 0.1, 0.9)


class Run:
    def __init__(self, space: Path, work: Path, servers: ExitStack) -> None:
        opened = open_space(space)
        self.keys, self.rows = opened.keys(opened.ranks()), opened.vectors(opened.ranks())
        self.asked = harness.query_rows(opened.size, QUERIES, seed=3)
        self.work, self.servers, self.report = work, servers, Report()
        self.space, self.plain = space, self.client(space)

    def client(self, space: Path) -> Client:
        served = self.servers.enter_context(harness.serve(space))
        return self.servers.enter_context(Client(served.address))

    def queries(self, client: Client, rows: np.ndarray, **options: Any) -> dict[str, Any]:
        def by_vector(row: int) -> Any:
            return client.neighbors(vector=rows[row], exclude=[self.keys[row]], **options)

        def by_word(row: int) -> Any:
            return client.neighbors(self.keys[row], **options)

        return {
            "a vector": (by_vector, self.asked),
            "a word": (by_word, self.asked),
            "a frequent word": (by_word, self.asked[::2]),
        }

    def compare(self, work: str, ours: Any, base: Any, aim: float, truth: Any = None) -> None:
        jobs = {
            f"{side} {kind}": each[kind] for kind in ours for side, each in enumerate((ours, base))
        }
        timings = time_by_turns(jobs)
        for kind in ours:
            timing, other = timings[f"0 {kind}"], timings[f"1 {kind}"]
            ratio = timing.median / other.median
            self.report.at_most(f"{kind}, {work}", ratio, aim, f"{timing} against {other}")
            if truth and len(timing.answers) == len(truth):
                self.report.recall(f"{kind}, {work}", recall(timing.answers, truth))

    def uncompacted(self) -> None:
        """Half of the writes replace entries and half add them. Each lies near a real word."""
        random, size = np.random.default_rng(0), len(self.keys)
        client = self.client(shutil.copytree(self.space, self.work / "written"))
        rows = np.concatenate([self.rows, self.rows[random.choice(size, WRITES // 2)]])
        keys = self.keys + [f"new/{n}" for n in range(WRITES // 2)]
        written = np.append(random.choice(size, WRITES // 2, replace=False), range(size, len(rows)))
        rows[written] += 0.3 * self.rows[random.choice(size, WRITES)]
        for some in np.split(written, WRITES // 100):
            client.upsert([keys[row] for row in some], rows[some])
            client.neighbors(keys[0])  # as in use, where reads come between the writes
        assert client.describe().uncompacted_writes == WRITES
        truth = true_neighbors(rows, rows[self.asked], self.asked)
        ours, base = self.queries(client, rows), self.queries(self.plain, self.rows)
        self.compare(f"{WRITES:,} uncompacted writes", ours, base, 1.5, truth)

    def filtered(self) -> None:
        shares = np.random.default_rng(1).random(len(self.keys))
        fields = self.work / "fields.jsonl"
        with fields.open("w", encoding="utf-8") as file:
            for key, share in zip(self.keys, shares.tolist()):
                print(json.dumps({"key": key, "share": share}), file=file)
        build_from(self.space, self.work / "fields", {"fields": fields, "senses": 0})
        client = self.client(self.work / "fields")
        for share in SHARES:
            passing = np.flatnonzero(shares < share)
            own = [np.flatnonzero(passing == row) for row in self.asked]
            found = true_neighbors(self.rows[passing], self.rows[self.asked], own)
            truth = [set(passing[list(each)].tolist()) for each in found]
            ours = self.queries(client, self.rows, filters={"share": {"$lt": share}})
            base = self.queries(client, self.rows)
            self.compare(f"a filter that passes {share:.1%}", ours, base, 3, truth)

    def one_upsert(self) -> None:
        client = self.client(self.small_space("single"))
        with closing(sqlite3.connect(self.work / "bare.sqlite")) as database:
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = FULL")
            database.execute("CREATE TABLE entries (vector)")

            def commit(row: int) -> None:
                with database:
                    database.execute("INSERT INTO entries VALUES (?)", [self.rows[row].tobytes()])

            timings = time_by_turns(
                {
                    "upsert": (
                        lambda r: client.upsert([f"new/{r}"], self.rows[r, None]),
                        self.asked,
                    ),
                    "empty": (harness.health_check(client.address), self.asked),
                    "commit": (commit, self.asked),
                }
            )
        upsert, empty, bare = timings.values()
        ratio = upsert.median / (empty.median + bare.median)
        self.report.at_most("one durable upsert", ratio, 3, f"{upsert} against {empty} + {bare}")

    def loading(self) -> None:
        count = min(LOADED, len(self.keys))
        (few, few_memory), (many, many_memory) = self.load(count // 10), self.load(count)
        with peers.chroma(self.work / "chroma", self.rows[:count], BATCH) as (_, seconds):
            detail = f"{many:.1f} s against Chroma's {seconds:.1f} s"
        self.report.at_least(f"loading {count:,} vectors", seconds / many, 5, detail)
        self.report.at_most("time at ten times the writes", many / few, 10, f"{few:.2f} s before")
        detail = f"{few_memory:.0f} MB, {many_memory:.0f} MB"
        self.report.at_most("memory at ten times the writes", many_memory / few_memory, 10, detail)

    def load(self, count: int) -> tuple[float, float]:
        """Seconds until the last vector is found, and the server's growth in megabytes."""
        with harness.serve(self.small_space(f"load-{count}")) as served:
            with Client(served.address) as client:
                client.upsert(["warm"], self.rows[-1:])
                client.neighbors("warm")
                before, started = harness.private_megabytes(served.pid), time.perf_counter()
                for start in range(0, count, BATCH):
                    block = slice(start, min(start + BATCH, count))
                    client.upsert(self.keys[block], self.rows[block])
                assert self.keys[count - 1] in client.neighbors(vector=self.rows[count - 1]).words
                seconds = time.perf_counter() - started
            return seconds, harness.private_megabytes(served.pid) - before

    def small_space(self, name: str) -> Path:
        source = [f"first/{n}" for n in range(100)], self.rows[-100:]
        build_from(source, self.work / name, {"senses": 0})
        return self.work / name


def main() -> None:
    parts: dict[str, Callable[[Run], None]] = {
        "uncompacted": Run.uncompacted,
        "filters": Run.filtered,
        "upsert": Run.one_upsert,
        "loading": Run.loading,
    }
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("space", type=Path)
    parser.add_argument("work", type=Path, help="a new folder")
    parser.add_argument("--only", nargs="*", choices=parts, default=list(parts))
    args = parser.parse_args()
    args.work.mkdir(parents=True)
    with ExitStack() as servers:
        run = Run(args.space, args.work, servers)
        for name in args.only:
            parts[name](run)
    run.report.save(args.work / "writes.md")


if __name__ == "__main__":
    main()
