"""The systems that Polyseme is measured beside, set up as their users would."""

import asyncio
import multiprocessing
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import faiss
import grpc
import numpy as np
from grpc_health.v1 import health, health_pb2_grpc
from tqdm import trange

from benchmarks.harness import K, unit


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_for(port: int) -> None:
    for _ in range(300):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    sys.exit(f"nothing listens on port {port}")


@contextmanager
def chroma(
    folder: Path, rows: np.ndarray, batch: int | None = None
) -> Iterator[tuple[Callable[[int], list[int]], float]]:
    """A Chroma server with default settings: its query for a row's neighbors, and its load time."""
    import chromadb

    port = free_port()
    program = str(Path(sys.executable).with_name("chroma"))
    command = [program, "run", "--path", str(folder), "--host", "127.0.0.1", "--port", str(port)]
    environment = os.environ | {"ANONYMIZED_TELEMETRY": "False"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(port)
            settings = chromadb.Settings(anonymized_telemetry=False)
            client = chromadb.HttpClient("127.0.0.1", port, settings=settings)
            collection = client.create_collection(
                "words", embedding_function=None, configuration={"hnsw": {"space": "cosine"}}
            )
            started, step = time.perf_counter(), batch or client.get_max_batch_size()
            for start in trange(0, len(rows), step, desc="Loading Chroma", mininterval=5):
                block = rows[start : start + step]
                collection.add([str(start + at) for at in range(len(block))], block)
            seconds = time.perf_counter() - started

            def query(row: int) -> list[int]:
                found = collection.query(rows[row], n_results=K + 1, include=["distances"])
                return [other for other in map(int, found["ids"][0]) if other != row][:K]

            yield query, seconds
        finally:
            process.terminate()


def bare_faiss(rows: np.ndarray) -> Callable[[int, int], list[int]]:
    """In this process, with no server: a query for a row's neighbors in so many lists."""
    points = unit(rows)
    recipe = f"IVF2048,PQ{rows.shape[1] // 2}x4fs,RFlat"
    index: Any = faiss.index_factory(rows.shape[1], recipe, faiss.METRIC_INNER_PRODUCT)
    index.train(points[:: max(1, len(points) // 80_000)])
    index.add(points)
    index.k_factor = 6
    faiss.omp_set_num_threads(1)
    lists = faiss.extract_index_ivf(index)

    def query(row: int, probes: int) -> list[int]:
        lists.nprobe = probes
        return [other for other in index.search(points[row, None], K + 1)[1][0] if other != row][:K]

    return query


def numpy_subset(z: np.ndarray, row: int, dimensions: list[int]) -> list[int]:
    """Slice, normalise, multiply."""
    points = z[:, dimensions]
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    cosines = points @ points[row]
    cosines[row] = -np.inf
    return list(cosines.argpartition(-K)[-K:])


@contextmanager
def empty_server(kind: str) -> Iterator[str]:
    """A gRPC server, "aio" or "threads", with nothing but health checking."""
    port = free_port()
    process = multiprocessing.get_context("spawn").Process(target=_serve_health, args=(kind, port))
    process.start()
    try:
        wait_for(port)
        yield f"127.0.0.1:{port}"
    finally:
        process.terminate()


def _serve_health(kind: str, port: int) -> None:
    async def serve() -> None:
        server = grpc.aio.server() if kind == "aio" else grpc.server(ThreadPoolExecutor(80))
        servicer = health.aio.HealthServicer() if kind == "aio" else health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(servicer, server)
        server.add_insecure_port(f"127.0.0.1:{port}")
        if started := server.start():
            await started
        await asyncio.Event().wait()

    asyncio.run(serve())
