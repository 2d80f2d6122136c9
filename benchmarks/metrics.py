"""The dot product and Euclidean distance beside the cosine: their recall and their time.

    python -m benchmarks.metrics WORK_DIR [--vectors FILE.npy] [--size 100000]

Without a file, the vectors are like those of matrix factorisation: loose clusters, a falling
spectrum, and lengths that vary a hundredfold. The queries are further vectors of the same kind.
"""

import argparse
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import polyseme
from benchmarks import harness
from benchmarks.harness import K, Report, recall, time_by_turns

METRICS = "cosine", "dot", "euclidean"
QUERIES, WIDTH = 300, 64


def factors(size: int) -> np.ndarray:
    random = np.random.default_rng(1)
    centers = random.standard_normal((size // 100, WIDTH))
    rows = centers[random.integers(len(centers), size=size)] + random.standard_normal((size, WIDTH))
    rows = harness.unit(rows * np.arange(1, WIDTH + 1) ** -0.5) * 100 ** random.random((size, 1))
    return rows.astype(np.float32)


def true_neighbors(
    metric: str, rows: np.ndarray, queries: np.ndarray, among: Any
) -> list[set[int]]:
    numbers = np.arange(len(rows))[among]
    points = (harness.unit(rows) if metric == "cosine" else rows)[among].astype(np.float64)
    scores = queries @ points.T - (metric == "euclidean") * np.vecdot(points, points) / 2
    return [set(numbers[best].tolist()) for best in scores.argpartition(-K)[:, -K:]]


def ask(client: polyseme.Client, options: dict[str, Any], vector: np.ndarray) -> Any:
    return client.neighbors(vector=vector, **options)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--size", type=int, default=100_000)
    args, report = parser.parse_args(), Report()
    count = args.size + QUERIES
    given = np.load(args.vectors)[:count] if args.vectors else factors(count)
    queries, rows = np.split(np.random.default_rng(2).permutation(given), [QUERIES])
    keys, third = list(map(str, range(len(rows)))), len(rows) // 3
    kinds: dict[str, tuple[dict[str, Any], slice]] = {
        "all entries": ({}, slice(None)),
        "a third of them": ({"max_rank": third}, slice(third)),
        "`exact`": ({"exact": True}, slice(None)),
    }
    args.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.work) as data, ExitStack() as stack:
        for metric in METRICS:
            polyseme.build((keys, rows), Path(data, metric), senses=0, metric=metric).close()
        address = stack.enter_context(harness.serve(f"--data={data}", "--no-http")).address
        clients = {name: stack.enter_context(polyseme.Client(address, name)) for name in METRICS}
        for kind, (options, among) in kinds.items():
            timed = time_by_turns(
                {m: (partial(ask, clients[m], options), queries) for m in METRICS}
            )
            for metric, timing in timed.items():
                found = recall(timing.answers, true_neighbors(metric, rows, queries, among))
                ratio = timing.median / timed["cosine"].median
                report.at_most(f"{kind}, {metric}", ratio, 1.5, f"{timing}; recall@10 {found:.3f}")
    report.save(args.work / "metrics.md")


if __name__ == "__main__":
    main()
