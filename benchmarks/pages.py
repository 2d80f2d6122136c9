"""How much of the exact page an offset or `group_by` finds.

    python -m benchmarks.pages SPACE_DIR WORK_DIR

SPACE_DIR is only read. Its vectors are built again in WORK_DIR, with fields.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.harness import K, Report, recall, unit
from polyseme import Client
from polyseme_server.build.from_source import build_from
from polyseme_server.vectors.space.stored import open_space

QUERIES, BRANDS, REGIONS = 100, 1000, 100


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

    for name, (options, best) in cases.items():
        found = [client.neighbors(vector=vector, **options) for vector in vectors]
        report.add(name, f"{recall(found, [set(page.tolist()) for page in best]):.3f}")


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
    report.save(args.work / "pages.md")


if __name__ == "__main__":
    main()
