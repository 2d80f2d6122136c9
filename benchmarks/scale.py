"""Ten times the vocabulary, half precision, and several workers. Linux only.

    python -m benchmarks.scale VECTORS.bin WORK_DIR

The large vocabulary is generated from the real one. WORK_DIR needs room for thirty times
VECTORS.bin, and gets scale.md.
"""

import argparse
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import harness
from benchmarks.harness import Report, recall, time_by_turns, true_neighbors
from polyseme import Client
from polyseme_server.vectors.space.stored import open_space

TIMES = 10
QUERIES = 1000


def generate(source: Path, target: Path, times: int = TIMES) -> None:
    """The real words, then rounds of made-up ones with their clusters' mean and spread.

    A made-up word mixes how four real words of one cluster differ from its mean. Noisy copies
    would be far easier to search: each word's neighbors would be its own copies.
    """
    words, rows = harness.read_source(source)
    random = np.random.default_rng(0)
    seeds = harness.unit(rows[random.choice(len(rows), 1000, replace=False)])
    cluster = np.concatenate([(some @ seeds.T).argmax(axis=1) for some in np.array_split(rows, 50)])
    members = [np.flatnonzero(cluster == number) for number in np.unique(cluster)]
    with target.open("wb") as file:
        file.write(b"%d %d\n" % (times * len(rows), rows.shape[1]))
        for turn in range(times):
            made = rows.copy()
            for own in members if turn else []:
                mean = rows[own].mean(axis=0)
                mixed = sum(random.permutation(rows[own]) - mean for _ in range(3))
                made[own] = mean + (rows[own] - mean + mixed) / 2
            suffix = f"~generated{turn} " if turn else " "
            file.writelines((w + suffix).encode() + row.tobytes() for w, row in zip(words, made))


def footprint(report: Report, name: str, path: Path, most: float) -> None:
    space = open_space(path)
    ratio = space.folder.bytes / (4 * space.segments[0].matrix.vectors.size)
    report.at_most(f"{name}: folder to float32 matrix", ratio, most)


def workers(report: Report, name: str, path: Path, words: list[str]) -> None:
    """Each worker's memory after it has answered a mixed load."""
    with harness.serve(path, "--workers", "2") as served:
        client = Client(served.address, connections=8)

        def ask(word: str) -> None:
            client.neighbors(word)
            client.neighbors(word, context=" ".join(words[:20]))

        with ThreadPoolExecutor(16) as pool:
            list(pool.map(ask, words))
        children = Path(f"/proc/{served.pid}/task").glob("*/children")
        pids = [int(pid) for file in children for pid in file.read_text().split()]
        memory = max(map(harness.private_megabytes, pids))
    report.add(f"{name}: private memory of a worker", f"{memory:.0f} MB", "< 250 MB", memory < 250)


def half_precision(report: Report, source: Path, work: Path, words: list[str]) -> None:
    harness.build(source, work / "half", "--half")
    footprint(report, "half precision", work / "half", 1.2)
    answers = []
    for name in ("real", "half"):
        with harness.serve(work / name) as served:
            answers.append(Client(served.address).neighbors_batch(words[:500], exact=True))
    kept = recall(answers[1], [{item.rank for item in found} for found in answers[0]])
    full, half = (np.array([[item.score for item in found] for found in each]) for each in answers)
    effect = f"{kept:.2%} of exact neighbors kept; scores within {abs(full - half).max():.5f}"
    report.add("half precision: effect", effect)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path)
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    report, work = Report(), args.work
    for name in ("real", "generated", "half"):
        shutil.rmtree(work / name, ignore_errors=True)
    work.mkdir(parents=True, exist_ok=True)
    generate(args.vectors, work / "generated.bin")
    small, _ = harness.build(args.vectors, work / "real")
    large, peak = harness.build(work / "generated.bin", work / "generated")
    (work / "generated.bin").unlink()
    report.at_most(
        "build time, growth", large / small, TIMES, f"{large:.0f} s against {small:.0f} s"
    )
    matrix = open_space(work / "generated").segments[0].matrix.vectors.nbytes / 1e6
    report.at_most(
        "generated: build's private memory to matrix", peak / matrix, 0.5, f"{peak:,.0f} MB"
    )

    jobs: dict[Any, Any] = {}
    truth, words = {}, {}
    with ExitStack() as stack:
        for name in ("real", "generated"):
            footprint(report, name, work / name, 1.8)
            space = open_space(work / name)
            stored = space.segments[0].matrix.vectors
            rows = harness.query_rows(len(stored), QUERIES, seed=1)
            words[name] = space.keys(rows)
            truth[name] = true_neighbors(stored, stored[rows], rows)
            served = stack.enter_context(harness.serve(work / name))
            ready = served.ready_seconds
            report.add(f"{name}: server ready", f"{ready:.1f} s", "≤ 3 s", ready <= 3)
            ask = Client(served.address).neighbors
            jobs[name, "neighbors"] = ask, words[name]
            vectors = list(stored[rows])
            jobs[name, "neighbors of a vector"] = (
                lambda vector, ask=ask: ask(vector=vector),
                vectors,
            )
            jobs[name, "scan of 50"] = partial(ask, dimensions=range(0, 250, 5)), words[name][:200]
            jobs[name, "exact scan"] = partial(ask, exact=True), words[name][:50]
        time.sleep(15)  # The servers check their checksums in the background at first.
        timed = time_by_turns(jobs)
    for kind, most in (
        ("neighbors", 3),
        ("neighbors of a vector", 3),
        ("scan of 50", TIMES),
        ("exact scan", TIMES),
    ):
        real, generated = timed["real", kind], timed["generated", kind]
        detail = f"{generated} against {real}"
        report.at_most(f"{kind}, growth", generated.median / real.median, most, detail)
    for name in ("real", "generated"):
        report.recall(name, recall(timed[name, "neighbors"].answers, truth[name]))
        workers(report, name, work / name, words[name])
    half_precision(report, args.vectors, work, words["real"])
    report.save(work / "scale.md")


if __name__ == "__main__":
    main()
