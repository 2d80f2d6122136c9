"""Reads and writes at a server on loopback, through rebuilds, compactions and kills.

    python -m benchmarks.soak [--seconds 600]

Answers are checked against NumPy, for the build that each names. The exit status is 1 after a wrong
answer, a lost write, a failed call, a crash or growing memory. Linux only.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.harness import POLYSEME, Report, private_megabytes, serve
from benchmarks.soak_requests import PART, REQUESTS, Builds, Wrong, documents
from benchmarks.soak_writes import Writer
from polyseme import Client, PolysemeError
from polyseme_server.starter import read_starter
from polyseme_server.storage.folder import Folder

WORDS, WORKERS, CALLERS, WRITERS = 8000, 2, 4, 2
KILL_PAUSE = 30  # seconds between two workers' deaths
RELOAD_PAUSE = 15  # seconds between the end of one build and the next
FLAT_MEGABYTES = 20


class Soak:
    def __init__(self, folder: Path, seconds: int) -> None:
        starter = read_starter()
        self.builds = Builds(starter.words[:WORDS], starter.rows[:WORDS])
        self.folder, self.space, self.log = folder, folder / "space", folder / "log"
        self.seconds = seconds
        self.done = threading.Event()
        self.items = folder / "items"  # the space that is written to
        self.writers: list[Writer] = []
        self.reloads = self.kills = self.compactions = self.killed_compactions = 0
        self.memory: list[float] = []  # of the first worker, once a second

    def prepare(self) -> None:
        for number, truth in enumerate(self.builds.truths):
            lines = (f"{w} {' '.join(map(str, r))}" for w, r in zip(truth.words, truth.rows))
            (self.folder / f"{number}.txt").write_text("\n".join(lines), encoding="utf-8")
        self.build(0)
        _command("build", self.folder / "0.txt", self.items, "--senses", 0, "--keys", "ids")
        lines = (json.dumps(document) for document in documents(self.builds.words))
        (texts := self.folder / "documents.jsonl").write_text("\n".join(lines))
        _command("index", texts, self.space, "--name", "notes")

    def build(self, number: int) -> None:
        _command("build", self.folder / f"{number}.txt", self.space, "--replace", "--senses", 100)
        self.builds.register(Folder(self.space, "space").version, number)

    def call(self, client: Client, seed: int) -> Counter[str]:
        random = np.random.default_rng(seed)
        return self.repeat(
            lambda: REQUESTS[random.integers(len(REQUESTS))](client, self.builds, random)
        )

    def repeat(self, step: Callable[[], None]) -> Counter[str]:
        outcomes = Counter[str]()
        while not self.done.is_set():
            try:
                step()
                outcomes["right"] += 1
            except (Wrong, PolysemeError) as error:
                outcomes["wrong" if isinstance(error, Wrong) else "failed"] += 1
                traceback.print_exc(limit=3)
        return outcomes

    def compact(self) -> None:
        """Every other compaction is killed, at a random point of the time that the last took."""
        random, seconds = np.random.default_rng(0), None
        while not self.done.wait(RELOAD_PAUSE / 3):
            started, command = time.monotonic(), [*POLYSEME, "compact", self.items]
            try:
                patience = seconds and seconds * random.uniform(0.3, 1)
                subprocess.run(command, capture_output=True, check=True, timeout=patience)
                self.compactions, seconds = self.compactions + 1, time.monotonic() - started
            except subprocess.TimeoutExpired:
                self.killed_compactions, seconds = self.killed_compactions + 1, None

    def lost_writes(self) -> int:
        """After a restart."""
        _command("verify", self.items)
        with serve(self.items) as served, Client(served.address) as client:
            return sum(writer.lost(client) for writer in self.writers)

    def reload(self, client: Client) -> None:
        while not self.done.wait(RELOAD_PAUSE):
            self.reloads += 1
            self.build(self.reloads % 2)
            with suppress(PolysemeError):  # A write is not sent again if its worker is killed.
                client.create_subset("passing", [0, 1, 2], replace=True)
                client.delete_subset("passing")

    def watch(self) -> None:
        """Sample the first worker's memory, and kill the newest now and then."""
        started = time.monotonic()
        while (elapsed := time.monotonic() - started) < self.seconds:
            workers = [entry["pid"] for entry in self.entries("worker ready")]
            is_due = min(KILL_PAUSE, self.seconds / 3) * (self.kills + 1) < elapsed
            if is_due and len(workers) == WORKERS + self.kills and elapsed < self.seconds - 5:
                os.kill(workers[-1], signal.SIGKILL)
                self.kills += 1
            for pid in workers[:1]:
                with suppress(OSError):
                    self.memory.append(private_megabytes(pid))
            time.sleep(1)

    def entries(self, message: str) -> list[dict]:
        lines = self.log.read_text().split("\n")[:-1]
        entries = (json.loads(line) for line in lines if line.startswith("{"))
        return [entry for entry in entries if entry["message"] == message]

    def run(self) -> tuple[Counter[str], int]:
        """What became of the calls, and the server's exit status."""
        command = [*POLYSEME, "serve", self.space, self.items, "--port", "0"]
        command += ["--workers", str(WORKERS)]
        with (
            self.log.open("w") as log,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as server,
        ):
            try:
                assert server.stdout
                address = server.stdout.readline().split(" over gRPC at ")[1].split()[0]
                with (
                    Client(address, "space", connections=16) as client,
                    Client(address, "items", connections=8) as items,
                    ThreadPoolExecutor(CALLERS + WRITERS + 2) as pool,
                ):
                    client.create_subset("part", PART)
                    callers = [pool.submit(self.call, client, seed) for seed in range(CALLERS)]
                    rows = self.builds.truths[0].rows
                    self.writers = [Writer(items, number, rows) for number in range(WRITERS)]
                    callers += [pool.submit(self.repeat, writer.step) for writer in self.writers]
                    chores = [pool.submit(self.reload, client), pool.submit(self.compact)]
                    try:
                        self.watch()
                    finally:
                        self.done.set()
                    for chore in chores:
                        chore.result()
                    outcomes = sum((caller.result() for caller in callers), Counter[str]())
            finally:
                server.terminate()
        return outcomes, server.returncode


def _command(*arguments: object) -> None:
    result = subprocess.run([*POLYSEME, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(result.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=int, default=600, help="default: 600")
    seconds = parser.parse_args().seconds
    if not 20 <= seconds <= 86_400:
        parser.error("--seconds must be from 20 to 86400")
    with tempfile.TemporaryDirectory(prefix="polyseme-soak-") as folder:
        soak = Soak(Path(folder), seconds)
        soak.prepare()
        outcomes, status = soak.run()
        lost = soak.lost_writes()
        ended = len(soak.entries("replacing a worker, which ended"))
        crashes = max(0, ended - soak.kills) + len(soak.entries("a call failed")) + bool(status)

    # The first quarter warms up.
    quarters = np.array_split(soak.memory, 4)
    early, late = np.median(quarters[1]), np.median(quarters[3])
    report, recall = Report(), soak.builds.recall()
    report.add("requests, good and bad", f"{outcomes.total():,} in {seconds} s")
    report.add("reloads", str(soak.reloads))
    report.add("compactions finished, and killed", f"{soak.compactions}, {soak.killed_compactions}")
    checks = [
        ("killed workers replaced", str(ended), str(soak.kills), ended >= soak.kills > 0),
        ("writes lost after a restart", str(lost), "0", not lost),
        ("wrong answers", str(outcomes["wrong"]), "0", not outcomes["wrong"]),
        ("failed calls", str(outcomes["failed"]), "0", not outcomes["failed"]),
        ("crashes and internal errors", str(crashes), "0", not crashes),
        ("recall@10 through the indexes", f"{recall:.3f}", "≥ 0.98", recall >= 0.98),
        (
            "a worker's private memory, second and last quarter",
            f"{early:.0f} MB, {late:.0f} MB",
            f"grows < {FLAT_MEGABYTES} MB",
            late - early < FLAT_MEGABYTES,
        ),
    ]
    for check in checks:
        report.add(*check)
    return int(not all(check[-1] for check in checks))


if __name__ == "__main__":
    sys.exit(main())
