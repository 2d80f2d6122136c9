"""What the speed benchmarks share: processes, timing, the exact answers, and the report."""

import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc
import numpy as np
from grpc_health.v1 import health_pb2, health_pb2_grpc

from polyseme_server.readers import ReadOptions, ReadReport, read_vectors

POLYSEME = [sys.executable, "-m", "polyseme_server"]
FREQUENT = 30_000
K = 10
_ROUNDS = 10


@dataclass
class Report:
    """Rows of a Markdown table, printed as they come."""

    rows: list[str] = field(default_factory=list)

    def add(self, work: str, measured: str, aim: str = "", met: bool | None = None) -> None:
        verdict = {None: "", True: "yes", False: "**no**"}[met if met is None else bool(met)]
        self.rows.append(f"| {work} | {measured} | {aim} | {verdict} |")
        print(self.rows[-1], flush=True)

    def at_least(self, work: str, value: float, aim: float, detail: str = "") -> None:
        self.add(work, f"{value:.3g}×{detail and f' ({detail})'}", f"≥ {aim:g}×", value >= aim)

    def at_most(self, work: str, value: float, aim: float, detail: str = "") -> None:
        self.add(work, f"{value:.2f}×{detail and f' ({detail})'}", f"≤ {aim:g}×", value <= aim)

    def recall(self, work: str, value: float, aim: float = 0.98) -> None:
        self.add(f"recall@10: {work}", f"{value:.3f}", f"≥ {aim}", value >= aim)

    def save(self, path: Path) -> None:
        machine = (
            f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
        )
        heading = [machine, "", "| work | measured | aim | met |", "| --- | --- | --- | --- |"]
        path.write_text("\n".join([*heading, *self.rows, ""]), encoding="utf-8")
        print(f"written to {path}")


def private_megabytes(pid: int) -> float:
    """Memory that no other process shares and no file backs. Linux only."""
    found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def read_source(path: Path) -> tuple[list[str], np.ndarray]:
    batches = list(read_vectors(str(path), ReadOptions(), ReadReport()))
    words = [word for batch in batches for word in batch.words]
    return words, np.concatenate([batch.rows for batch in batches])


@contextmanager
def on_core(number: int) -> Iterator[None]:
    """This thread, and the processes that it starts meanwhile, keep to one of the cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [sorted(allowed)[number]])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def pin(pid: int, number: int) -> None:
    """Keep all the threads of a running process to one of the cores."""
    for thread in Path(f"/proc/{pid}/task").iterdir():
        os.sched_setaffinity(int(thread.name), [sorted(os.sched_getaffinity(0))[number]])


def build(source: Path, space: Path, *options: str) -> tuple[float, float]:
    """Seconds, and peak private megabytes."""
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen([*POLYSEME, "build", source, space, *options]) as process:
        while process.poll() is None:
            peak = max(peak, private_megabytes(process.pid))
            time.sleep(0.05)
    if process.returncode:
        sys.exit("the build failed")
    return time.perf_counter() - started, peak


@dataclass
class Served:
    address: str
    pid: int
    ready_seconds: float


@contextmanager
def serve(space: Path | str, *options: str, checkout: Path | None = None) -> Iterator[Served]:
    """With `checkout`, by the version of Polyseme that is there."""
    env = checkout and os.environ | {"PYTHONPATH": f"{checkout}/server:{checkout}/client"}
    started = time.perf_counter()
    command = [*POLYSEME, "serve", str(space), "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            assert process.stdout
            address = process.stdout.readline().split(" over gRPC at ")[1].split()[0]
            health_check(address)(None)
            ready = time.perf_counter() - started
            yield Served(address, process.pid, ready)
        finally:
            process.terminate()


def health_check(address: str) -> Callable[[Any], Any]:
    """The floor: an empty call to the same server."""
    check = health_pb2_grpc.HealthStub(grpc.insecure_channel(address)).Check
    return lambda _: check(health_pb2.HealthCheckRequest(), timeout=30)


def query_rows(size: int, count: int, seed: int) -> np.ndarray:
    """Distinct rows: by turns one of the frequent words, and one of all."""
    random = np.random.default_rng(seed)
    frequent = random.choice(min(size, FREQUENT), count // 2, replace=False)
    others = random.choice(np.setdiff1d(np.arange(size), frequent), count // 2, replace=False)
    return np.stack([frequent, others], axis=1).ravel()


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)
    answers: list[Any] = field(default_factory=list)

    @property
    def median(self) -> float:
        return float(np.median(self.seconds))

    def __str__(self) -> str:
        return f"{self.median * 1000:.3g} ms"


def time_by_turns(
    jobs: Mapping[str, tuple[Callable[[Any], Any], Sequence[Any]]],
) -> dict[str, Timing]:
    """Each job's function on each of its inputs, in rounds, so that drift reaches all alike."""
    timings = {name: Timing() for name in jobs}
    for turn in range(_ROUNDS):
        for name, (function, inputs) in jobs.items():
            start, stop = (at * len(inputs) // _ROUNDS for at in (turn, turn + 1))
            for _ in range(8 if stop > start else 0):  # BLAS threads of the job before spin on.
                if not _is_busy():
                    break
            for item in inputs[start:stop]:
                started = time.perf_counter()
                answer = function(item)
                timings[name].seconds.append(time.perf_counter() - started)
                timings[name].answers.append(answer)
    return timings


def _is_busy() -> bool:
    """Whether other threads of this process are at work."""
    before = time.process_time()
    time.sleep(0.02)
    return time.process_time() - before > 0.005


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-30)


def true_neighbors(rows: np.ndarray, queries: np.ndarray, left_out: Any) -> list[set[int]]:
    """By brute force, a block of rows at a time. `left_out` has each query's own row or rows."""
    keep = K + 3
    found, scores = [], []
    for start in range(0, len(rows), 50_000):
        cosines = np.asarray(queries, np.float32) @ unit(rows[start : start + 50_000]).T
        best = cosines.argpartition(-min(keep, cosines.shape[1]))[:, -keep:]
        found.append(best + start)
        scores.append(np.take_along_axis(cosines, best, axis=1))
    ranked = np.take_along_axis(np.hstack(found), np.argsort(-np.hstack(scores)), axis=1)[:, :keep]
    return [set(best[~np.isin(best, own)][:K].tolist()) for best, own in zip(ranked, left_out)]


def recall(answers: Sequence[Any], truth: Sequence[set[int]]) -> float:
    """An answer is Polyseme's neighbors, or rows."""
    found = [{getattr(item, "rank", item) for item in answer} for answer in answers]
    return sum(len(rows & best) for rows, best in zip(found, truth)) / (K * len(found))
