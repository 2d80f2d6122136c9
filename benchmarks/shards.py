"""A space in four shards on a Ray cluster of three nodes, beside the same space whole. Linux only.

    python tests/shards/cluster.py benchmarks.shards VECTORS.bin WORK_DIR [STEP...]

The nodes share this machine's cores. benchmarks.data_sets writes VECTORS.bin, and the queries
beside it. The vocabulary is that of benchmarks.scale. WORK_DIR needs room for fifty times
VECTORS.bin, and gets shards.md.
"""

import argparse
import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import ray
from tests.shards.cluster import Cluster, running_cluster

from benchmarks import harness, scale
from benchmarks.harness import Report, recall, time_by_turns, true_neighbors
from polyseme import Client
from polyseme_server.cluster import join
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.vocabulary import Vocabulary

SHARDS = 4
QUERIES = 1000
CORES = os.cpu_count() or 1
STEPS = ["generate", "whole", "sharded", "queries", "bulk"]


@ray.remote(num_cpus=0.01)
class Idle:
    def pid(self) -> int:
        return os.getpid()


def build(work: Path, name: str, cluster: Cluster | None = None) -> None:
    """Saves its seconds, the command's private megabytes, and the most that one task had."""
    options = ["--shards", str(SHARDS), "--ray", cluster.address] if cluster else []
    options += ["--keys", "words", "--replace"]
    with ThreadPoolExecutor() as pool:
        building = pool.submit(harness.build, work / "generated.bin", work / name, *options)
        peak = 0.0
        while not wait([building], 1).done:
            for node in cluster.nodes if cluster else ():
                with suppress(psutil.Error):
                    tasks = cluster.processes(node, "ray::_run")
                    peak = max([peak, *(megabytes(task.pid) for task in tasks)])
    (work / f"{name}.json").write_text(json.dumps([*building.result(), peak]))


def megabytes(pid: int) -> float:
    """Mapped pages included."""
    return psutil.Process(pid).memory_info().rss / 1e6


def by_callers(count: int, ask: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda batch: list(ThreadPoolExecutor(count).map(ask, [batch] * count))


def time_queries(
    report: Report, work: Path, clients: dict[str, Client], vectors: np.ndarray
) -> None:
    kinds: dict[str, dict[str, Any]] = {
        "a vector": {},
        "a vector, with fields": {"with_fields": True},
        "a vector, with eight entries to look at": {"max_rank": 8},
    }
    jobs: dict[Any, Any] = {}
    for name, client in clients.items():
        client.neighbors_batch(vectors)
        for kind, options in kinds.items():
            jobs[name, kind] = lambda v, c=client, o=options: c.neighbors(vector=v, **o), vectors
    timed: dict[Any, harness.Timing] = time_by_turns(jobs)
    for kind in kinds:
        one, four = timed["whole", kind], timed["sharded", kind]
        report.at_most(kind, four.median / one.median, 2.5, f"{four} against {one}")
    matrix = Folder(work / "whole", "space").array("vectors")
    truth = true_neighbors(matrix, vectors, [-1] * len(vectors))
    for name in clients:
        report.recall(name, recall(timed[name, "a vector"].answers, truth))


def time_bulk(report: Report, work: Path, clients: dict[str, Client], vectors: np.ndarray) -> None:
    """Words, exact queries and batches."""
    vocabulary = Vocabulary(Folder(work / "whole", "space"))
    words = vocabulary.words(harness.query_rows(len(vocabulary), QUERIES, seed=1).tolist())
    jobs: dict[Any, Any] = {}
    for name, client in clients.items():
        jobs[name, "word"] = client.neighbors, words
        jobs[name, "exact"] = lambda word, c=client: c.neighbors(word, exact=True), words[:20]
        for kind, batch in (("vectors", vectors), ("words", words)):
            for callers in (1, CORES):
                jobs[name, kind, callers] = by_callers(callers, client.neighbors_batch), [batch] * 3
    for ask, inputs in jobs.values():
        ask(inputs[0])
    timed: dict[Any, harness.Timing] = time_by_turns(jobs)
    for kind in ("word", "exact"):
        report.add(f"{kind} query", f"{timed['sharded', kind]} against {timed['whole', kind]}")
    for key in [key for key in timed if key[0] == "whole" and len(key) == 3]:
        one, four = timed[key], timed["sharded", *key[1:]]
        work_done = f"a batch of {QUERIES:,} {key[1]}, from {key[2]} at once: throughput"
        report.at_least(work_done, one.median / four.median, 0.6, f"{four} against {one}")
    is_same = [[*found] for found in timed["sharded", "exact"].answers] == [
        [*found] for found in timed["whole", "exact"].answers
    ]
    report.add("exact answers", "equal" if is_same else "different", "equal", is_same)


def measure(
    report: Report, work: Path, cluster: Cluster, vectors: np.ndarray, steps: list[str]
) -> None:
    with (
        harness.serve(work / "whole") as whole,
        harness.serve(work / "sharded", "--ray", cluster.address) as sharded,
    ):
        servers = {"whole": whole, "sharded": sharded}
        clients = {name: Client(each.address, timeout=120) for name, each in servers.items()}
        for step, run in {"queries": time_queries, "bulk": time_bulk}.items():
            if step in steps:
                run(report, work, clients, vectors)
        actors = [actor.pid for node in cluster.nodes for actor in cluster.actors(node)]
        actor, server = max(map(megabytes, actors)), megabytes(whole.pid)
        report.add("the gRPC server's memory", f"{megabytes(sharded.pid):,.0f} MB")
        join(cluster.address)
        idle = Idle.remote()
        idle_megabytes = megabytes(ray.get(idle.pid.remote()))
    detail = f"{actor:,.0f} MB less {idle_megabytes:,.0f} MB, against {server:,.0f} MB"
    report.at_most("an actor's memory", (actor - idle_megabytes) / server, 0.35, detail)
    report.add("server ready", f"{sharded.ready_seconds:.1f} s against {whole.ready_seconds:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("steps", nargs="*", default=STEPS, help=f"some of {', '.join(STEPS)}")
    parser.add_argument("--times", type=int, default=scale.TIMES, help="the real vocabulary")
    args = parser.parse_args()
    report, work = Report(), args.work.absolute()
    work.mkdir(parents=True, exist_ok=True)
    if "generate" in args.steps:
        scale.generate(args.vectors, work / "generated.bin", args.times)
    if "whole" in args.steps:
        build(work, "whole")
    if "sharded" in args.steps:
        with running_cluster() as cluster:
            build(work, "sharded", cluster)
    if {"queries", "bulk"} & set(args.steps):
        vectors = np.load(args.vectors.with_name("queries.npy"))[:QUERIES]
        with running_cluster() as cluster:
            measure(report, work, cluster, vectors, args.steps)
            ray.shutdown()
    if all((work / f"{name}.json").exists() for name in STEPS[1:3]):
        whole, sharded = (json.loads((work / f"{name}.json").read_text()) for name in STEPS[1:3])
        one, (four, command, task) = whole[0], sharded
        report.at_most("the build", four / one, 1.3, f"{four:.0f} s against {one:.0f} s")
        report.add("the build command's private memory", f"{command:,.0f} MB")
        report.add("a build task's memory", f"{task:,.0f} MB")
    report.save(work / "shards.md")


if __name__ == "__main__":
    main()
