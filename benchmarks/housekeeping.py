"""What offsets, groups, scans, counts, updates and large upserts cost.

    python -m benchmarks.housekeeping SPACE_DIR WORK_DIR

SPACE_DIR is only read. Its vectors are built again in WORK_DIR, with fields.
"""

import argparse
import json
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import harness
from benchmarks.harness import K, Report, recall, time_by_turns, unit
from polyseme import Client
from polyseme_server.build.from_source import build_from
from polyseme_server.vectors.space.stored import open_space

QUERIES, BRANDS, REGIONS, UPSERTED = 100, 1000, 100, 15_000


def labels(rows: np.ndarray) -> dict[str, np.ndarray]:
    """A brand is random. A region is the nearest of some rows, so it holds most near entries."""
    random = np.random.default_rng(0)
    centers = unit(rows[random.choice(len(rows), REGIONS)])
    return {
        "brand": random.integers(BRANDS, size=len(rows)),
        "region": (rows @ centers.T).argmax(1),
    }


def queries(
    client: Client, rows: np.ndarray, fields: dict[str, np.ndarray], report: Report
) -> None:
    vectors = list(rows[harness.query_rows(len(rows), QUERIES, seed=3)])
    orders = [np.argsort(-scores, kind="stable") for scores in np.array(vectors) @ unit(rows).T]
    cases = {"plain": ({}, [order[:K] for order in orders])}
    for offset in (10, 100, 1000):
        cases[f"offset={offset}"] = {"offset": offset}, [o[offset : offset + K] for o in orders]
    for name, values in fields.items():
        firsts = (np.sort(np.unique(values[order], return_index=True)[1]) for order in orders)
        best = [order[places[:K]] for order, places in zip(orders, firsts)]
        cases[f"group_by={name}"] = {"group_by": name}, best

    def ask(options: dict[str, Any], vector: np.ndarray) -> object:
        return client.neighbors(vector=vector, **options)

    jobs = {name: (partial(ask, options), vectors) for name, (options, _) in cases.items()}
    timings = time_by_turns(jobs)
    for name, timing in timings.items():
        share = recall(timing.answers, [set(best.tolist()) for best in cases[name][1]])
        ratio = timing.median / timings["plain"].median
        report.add(f"neighbors, {name}", f"{timing}, {ratio:.1f}×; {share:.3f} of the exact page")


def upkeep(client: Client, keys: list[str], rows: np.ndarray, report: Report) -> None:
    tenth = {"brand": {"$lt": BRANDS // 10}}
    jobs = {
        "scan all": lambda: sum(1 for _ in client.scan()),
        "scan all, without vectors": lambda: sum(1 for _ in client.scan(with_vectors=False)),
        "scan a tenth": lambda: sum(1 for _ in client.scan(tenth)),
        "count a tenth": lambda: client.count(tenth),
        "update, one call each": lambda: sum(client.update_fields(k, {"a": 1}) for k in keys[:200]),
        "update, in one call": lambda: client.update_fields(keys[:1000], {"a": 2}),
        "upsert, in parts": lambda: sum(client.upsert(keys[:UPSERTED], rows[:UPSERTED])),
        "delete a tenth by filter": lambda: client.delete(filters=tenth),
    }
    for name, job in jobs.items():
        started = time.perf_counter()
        count = job()
        report.add(name, f"{count:,} entries in {time.perf_counter() - started:.3g} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("space", type=Path)
    parser.add_argument("work", type=Path, help="a new folder")
    args = parser.parse_args()
    args.work.mkdir(parents=True)
    source, report = open_space(args.space), Report()
    keys, rows = source.keys(source.ranks()), source.vectors(source.ranks())
    fields = labels(rows)
    with (args.work / "fields.jsonl").open("w", encoding="utf-8") as file:
        for key, *values in zip(keys, *(each.tolist() for each in fields.values())):
            print(json.dumps({"key": key} | dict(zip(fields, values))), file=file)
    build_from(args.space, args.work / "items", {"fields": args.work / "fields.jsonl", "senses": 0})
    with harness.serve(args.work / "items") as served, Client(served.address) as client:
        queries(client, rows, fields, report)
        upkeep(client, keys, rows, report)
    report.save(args.work / "housekeeping.md")


if __name__ == "__main__":
    main()
