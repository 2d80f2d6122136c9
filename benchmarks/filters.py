"""What each kind of filter, a scan and `group_by` cost, on made-up products.

    python -m benchmarks.filters WORK_DIR [--records 100000]

It gives milliseconds of CPU time, in process. WORK_DIR keeps the records for the next run.
"""

import argparse
import itertools
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import polyseme

WIDTH, RUNS = 16, 3
WORDS = [f"{a}{b}{c}" for a in ("ka", "lo", "mi", "nu") for b in "bdfgprstvz" for c in "aeiou"]
SIZES = ["XS", "S", "M", "L", "XL"]

# Each run asks something new, since an answer that took reading is remembered.
FILTERS: dict[str, Callable[[int], dict[str, Any]]] = {
    "$eq": lambda run: {"brand": f"brand {run}"},
    "$prefix": lambda run: {"title": {"$prefix": WORDS[run]}},
    "$contains, a title": lambda run: {"title": {"$contains": WORDS[run]}},
    "$contains, a list": lambda run: {"tags": {"$contains": WORDS[run]}},
    "$contains, 200 characters": lambda run: {"about": {"$contains": " ".join(WORDS[run:][:2])}},
    "$elemMatch, narrow": lambda run: {"variants": {"$elemMatch": {"size": "M", "price": run}}},
    "$elemMatch, wide": lambda run: {
        "variants": {"$elemMatch": {"size": SIZES[run], "price": {"$lt": 50}}}
    },
}


def product(draw: random.Random) -> dict[str, Any]:
    return {
        "brand": f"brand {draw.randrange(500) if draw.random() < 0.2 else 0}",
        "title": " ".join(draw.sample(WORDS, 4)).title(),
        "about": " ".join(draw.sample(WORDS, 40)).capitalize(),
        "tags": draw.sample(WORDS, 3),
        "variants": [{"size": s, "price": draw.randrange(100)} for s in draw.sample(SIZES, 3)],
    }


def fill(path: Path, count: int) -> None:
    draw, keys = random.Random(0), list(map(str, range(count)))
    products = [product(draw) for _ in keys]
    with polyseme.create(path, dimensions=WIDTH) as client:
        client.upsert(keys, np.random.default_rng(0).normal(size=(count, WIDTH)), products)
        client.create_collection("shop", language="en")
        client.upsert_documents({"id": k, "text": p["title"]} | p for k, p in zip(keys, products))
        client.compact()


def milliseconds(job: Callable[[int], Any]) -> float:
    times = []
    for run in range(RUNS):
        start = time.process_time()
        job(run)
        times.append(1000 * (time.process_time() - start))
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--records", type=int, default=100_000)
    args = parser.parse_args()
    path = args.work / f"products-{args.records}"
    if not path.exists():
        fill(path, args.records)
    with polyseme.open(path) as client:

        def both(name: str, filters: Callable[[int], dict[str, Any]]) -> None:
            vector = np.ones(WIDTH)
            entries = milliseconds(
                lambda run: client.neighbors(vector=vector, filters=filters(run))
            )
            documents = milliseconds(lambda run: client.search(filters=filters(run)))
            print(f"{name:28}{entries:10.1f}{documents:10.1f}")

        print(f"{'':28}{'entries':>10}{'documents':>10}")
        for name, filters in FILTERS.items():
            both(name, filters)
        both("the last again", lambda run: filters(0))
        jobs: dict[str, Callable[[int], Any]] = {
            "a page of a scan": lambda run: list(itertools.islice(client.scan_documents(), 1000)),
            "a search": lambda run: client.search(WORDS[run]),
            "grouped by brand": lambda run: client.search(WORDS[run], group_by="brand"),
            "all, grouped by brand": lambda run: client.search(group_by="brand"),
            "all, grouped by title": lambda run: client.search(group_by="title"),
        }
        for name, job in jobs.items():
            print(f"{name:38}{milliseconds(job):10.1f}")


if __name__ == "__main__":
    main()
