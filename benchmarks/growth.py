"""A space that grows from nothing by upserts alone, beside one built from the same vectors.

    python -m benchmarks.growth WORK_DIR [--size 1000000] [--vectors FILE.npy] [--wait]

Without a file, the vectors are random clusters that drift: later ones lie elsewhere. Linux only.
"""

import argparse
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

import polyseme
from benchmarks import harness
from benchmarks.harness import K, Report, recall, time_by_turns, true_neighbors
from polyseme import Client

QUERIES, TIMED_QUERIES, BATCH = 200, 1000, 1000


def drifting_clusters(size: int, width: int) -> np.ndarray:
    random = np.random.default_rng(0)
    centers = random.standard_normal((max(2, size // 200), width), np.float32)
    drift = random.standard_normal(width, np.float32)
    rows = random.standard_normal((size, width), np.float32)
    for start in range(0, size, BATCH):
        some = rows[start : start + BATCH]
        some *= 0.6
        some += centers[random.integers(len(centers), size=len(some))] + drift * (start / size)
    return rows


def stops(size: int) -> list[int]:
    """100, 300, 1,000, 3,000 and so on, up to the size."""
    steps = (step * 10**power for power in range(2, 9) for step in (1, 3))
    return [*(step for step in steps if step < size), size]


def measure_recall(client: Client, rows: np.ndarray) -> float:
    asked = np.random.default_rng(len(rows)).choice(len(rows), min(QUERIES, len(rows)), False)
    answers = [client.neighbors(vector=rows[row], k=K, exclude=[int(row)]) for row in asked]
    return recall(answers, true_neighbors(rows, rows[asked], asked))


@contextmanager
def sampling_memory(pid: int) -> Iterator[list[float]]:
    """Yield a growing list: the private megabytes of the server with its compactions."""
    samples, done = [0.0], threading.Event()

    def sample() -> None:
        while not done.wait(0.2):
            with suppress(OSError):  # A thread or a child has just ended.
                lists = Path(f"/proc/{pid}/task").glob("*/children")
                children = [int(child) for file in lists for child in file.read_text().split()]
                samples.append(sum(map(harness.private_megabytes, [pid, *children])))

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


def cpu_seconds(pid: int) -> float:
    """Of a process and its children that have ended."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / 100


def wait_for_upkeep(client: Client) -> None:
    while client.describe().uncompacted_writes:
        time.sleep(0.5)


def grow(client: Client, rows: np.ndarray, report: Report, waits: bool) -> None:
    """Recall is measured as soon as each size is reached or, if it `waits`, after upkeep."""
    size, writing = 0, 0.0
    for stop in stops(len(rows)):
        started = time.perf_counter()
        for start in range(size, stop, BATCH):
            end = min(start + BATCH, stop)
            client.upsert(range(start, end), rows[start:end])
        size, writing = stop, writing + time.perf_counter() - started
        if waits:
            wait_for_upkeep(client)
        indexed = size - client.describe().uncompacted_writes
        report.recall(
            f"{size:,} entries, {indexed:,} compacted", measure_recall(client, rows[:size])
        )
    report.add("the upserts", f"{writing:.0f} s")
    started = time.perf_counter()
    wait_for_upkeep(client)
    report.add("from then until upkeep has ended", f"{time.perf_counter() - started:.0f} s")
    report.recall("after upkeep", measure_recall(client, rows))


def compare(grown: Client, built: Client, rows: np.ndarray, report: Report) -> None:
    asked = np.random.default_rng(1).integers(len(rows), size=TIMED_QUERIES).tolist()
    for kind, ask in {
        "a vector": lambda client: lambda row: client.neighbors(vector=rows[row]),
        "a key": lambda client: lambda row: client.neighbors(row),
    }.items():
        times = time_by_turns({"grown": (ask(grown), asked), "built": (ask(built), asked)})
        ratio = times["grown"].median / times["built"].median
        report.at_most(f"{kind}, against the built space", ratio, 1.2, str(times["grown"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", metavar="WORK_DIR", type=Path)
    parser.add_argument("--size", type=int, default=1_000_000)
    parser.add_argument("--dimensions", type=int, default=128)
    parser.add_argument("--vectors", type=Path, metavar="FILE.npy")
    parser.add_argument("--wait", action="store_true", help="let upkeep end at each size")
    args, report = parser.parse_args(), Report()
    if args.vectors:
        rows = np.load(args.vectors, mmap_mode="r")[: args.size]
    else:
        rows = drifting_clusters(args.size, args.dimensions)
    args.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.work) as data, ExitStack() as running:
        served = running.enter_context(harness.serve(f"--data={data}", "--no-http"))
        grown = running.enter_context(Client(served.address, "grown", timeout=300))
        grown.create_space("grown", rows.shape[1])
        before = cpu_seconds(served.pid)
        with sampling_memory(served.pid) as megabytes:
            grow(grown, rows, report, args.wait)
        report.add("peak private memory, with compactions", f"{max(megabytes):,.0f} MB")
        started = time.process_time()
        keys = list(map(str, range(len(rows))))
        polyseme.build((keys, rows), Path(data, "built"), senses=0, keys="ids").close()
        building, growing = time.process_time() - started, cpu_seconds(served.pid) - before
        report.add("CPU time of the server; of one build", f"{growing:.0f} s; {building:.0f} s")
        compare(grown, running.enter_context(Client(served.address, "built")), rows, report)
    report.save(args.work / "growth.md")


if __name__ == "__main__":
    main()
