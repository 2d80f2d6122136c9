"""The systems that Polyseme is measured beside, each at its best and through its usual client.

A peer keeps its data in a folder, so it is loaded once and can then be queried in many runs.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol

import faiss
import numpy as np

from benchmarks.callers import Load
from benchmarks.harness import K, unit

CORES = os.cpu_count() or 1
# HNSW's settings. High recall wants more links than the default of 16, and each slows the load.
_LINKS, _BUILD_EFFORT = 24, 100


class Peer(Protocol):
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        """Start its server, on loopback, until the stack closes."""

    def load(self, rows: np.ndarray) -> None:
        """Return once they are indexed."""

    def tune(self, effort: int) -> None:
        """How many candidates a search keeps, or lists it reads."""

    def search(self, vector: np.ndarray) -> list[int]: ...

    def pipelined(self, vectors: np.ndarray) -> list[list[int]]: ...


class Redis:
    """A vector set of float32."""

    STORAGE = "NOQUANT"

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        import redis

        self._port = port = free_port()
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--dir", folder]
        command += ["--save", "", "--rdbcompression", "no"]
        self.pid = stack.enter_context(_running(command, port))
        self._stack, self._effort = stack, 100
        self._client: Any = redis.Redis("127.0.0.1", port, socket_timeout=None)
        while self._client.info("persistence")["loading"]:
            time.sleep(0.1)

    def load(self, rows: np.ndarray) -> None:
        """With CAS, each connection finds its new element's links in a thread of its own."""

        def add(start: int) -> None:
            pipeline = self._client.pipeline(transaction=False)
            for row, vector in enumerate(rows[start : start + 500], start):
                options = "CAS", self.STORAGE, "EF", _BUILD_EFFORT, "M", _LINKS
                pipeline.execute_command("VADD", "set", "FP32", vector.tobytes(), row, *options)
            pipeline.execute()

        self._stack.callback(self._client.save)
        with ThreadPoolExecutor(2 * CORES) as pool:
            list(pool.map(add, range(0, len(rows), 500)))

    def tune(self, effort: int) -> None:
        self._effort = effort

    def search(self, vector: np.ndarray) -> list[int]:
        return list(map(int, self._ask(self._client, vector)))

    def pipelined(self, vectors: np.ndarray) -> list[list[int]]:
        pipeline = self._client.pipeline(transaction=False)
        for vector in vectors:
            self._ask(pipeline, vector)
        return [list(map(int, found)) for found in pipeline.execute()]

    def _ask(self, client: Any, vector: np.ndarray) -> Any:
        """NOTHREAD spares each query the start of a thread."""
        return client.vset().vsim(
            "set", vector.tobytes(), with_scores=True, count=K, ef=self._effort, no_thread=True
        )

    def as_load(self, vectors: np.ndarray, options: Sequence[str]) -> Load:
        """The same searches, as they go over the wire."""
        words = ["WITHSCORES", "COUNT", str(K), "EF", str(self._effort), *options]
        last = [word.encode() for word in words]
        requests = [_resp([b"VSIM", b"set", b"FP32", each.tobytes(), *last]) for each in vectors]
        lines = 1 + 4 * K  # the count; then each name and each score, after its length
        return Load(self._port, ("lines", lines), requests, lambda r: [*map(int, r.split()[2::4])])


def _resp(parts: list[bytes]) -> bytes:
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(p), p) for p in parts)


class RedisInt8(Redis):
    """Its default storage. A step of the search is quicker, but it needs more of them."""

    STORAGE = "Q8"


class Pgvector:
    """HNSW over unit vectors of half precision, by inner product, in a prepared statement."""

    _QUERY = "SELECT id, v <#> %(v)b AS score FROM items ORDER BY score LIMIT " + str(K)

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        import psycopg
        from pgvector import HalfVector
        from pgvector.psycopg import register_vector

        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if not any(folder.iterdir()):
            shutil.chown(folder, user or os.geteuid())
            command: Any = ["initdb", "-A", "trust", "-U", "postgres", "-D", folder]
            subprocess.run(command, user=user, cwd="/", check=True, stdout=subprocess.DEVNULL)
        port = free_port()
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": port,
            "unix_socket_directories": "",
            "shared_buffers": "2GB",
            "maintenance_work_mem": "2GB",
            "max_parallel_maintenance_workers": CORES - 1,
            "max_parallel_workers_per_gather": 0,
            "plan_cache_mode": "force_generic_plan",
            "enable_seqscan": "off",
            "jit": "off",
            "log_min_messages": "fatal",
        }
        flags = [f"--{name}={value}" for name, value in settings.items()]
        stack.enter_context(_running(["postgres", "-D", folder, *flags], port, user=user, cwd="/"))
        time.sleep(1)  # It listens before it takes connections.
        self._connection: Any = psycopg.connect(
            host="127.0.0.1", port=port, user="postgres", autocommit=True, prepare_threshold=0
        )
        stack.callback(self._connection.close)
        self._connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
        register_vector(self._connection)
        self._cursor, self._half = self._connection.cursor(binary=True), HalfVector

    def load(self, rows: np.ndarray) -> None:
        run = self._cursor.execute
        run(f"CREATE UNLOGGED TABLE items (id int, v halfvec({rows.shape[1]}) STORAGE PLAIN)")
        with self._cursor.copy("COPY items FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(["int4", "halfvec"])
            for row, vector in enumerate(unit(rows)):
                copy.write_row((row, self._half(vector)))
        options = f"m = {_LINKS}, ef_construction = {_BUILD_EFFORT}"
        run(f"CREATE INDEX ON items USING hnsw (v halfvec_ip_ops) WITH ({options})")

    def tune(self, effort: int) -> None:
        self._connection.execute(f"SET hnsw.ef_search = {effort}")

    def search(self, vector: np.ndarray) -> list[int]:
        found = self._cursor.execute(self._QUERY, {"v": self._half(vector)}).fetchall()
        return [row for row, _ in found]

    def pipelined(self, vectors: np.ndarray) -> list[list[int]]:
        asked = [{"v": self._half(vector)} for vector in vectors]
        self._cursor.executemany(self._QUERY, asked, returning=True)  # in pipeline mode
        return [[row for row, _ in each.fetchall()] for each in self._cursor.results()]


class Faiss:
    """In this process, on one thread: IVF over 4-bit codes, whose best are scored exactly."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self._path, self._stack = folder / "index", stack
        self._index: Any = faiss.read_index(str(self._path)) if self._path.exists() else None

    def load(self, rows: np.ndarray) -> None:
        points, (size, width) = unit(rows), rows.shape
        lists = 2 ** round(np.log2(4 * size**0.5))
        recipe = f"IVF{lists},PQ{width // 2}x4fs,RFlat"
        self._index = faiss.index_factory(width, recipe, faiss.METRIC_INNER_PRODUCT)
        self._index.train(points[:: max(1, size // (40 * lists))])
        self._index.add(points)
        self._stack.callback(faiss.write_index, self._index, str(self._path))

    def tune(self, effort: int) -> None:
        faiss.omp_set_num_threads(1)
        faiss.extract_index_ivf(self._index).nprobe, self._index.k_factor = effort, 10

    def search(self, vector: np.ndarray) -> list[int]:
        return self._index.search(vector[None], K)[1][0].tolist()

    def pipelined(self, vectors: np.ndarray) -> list[list[int]]:
        return self._index.search(vectors, K)[1].tolist()


class SymphonyQG:
    """In this process, on one thread: a graph with quantized neighbors, at its defaults."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        from rabitqlib import SymqgIndex

        self._path, self._stack, self._effort = folder / "index", stack, 100
        self._index: Any = SymqgIndex.load(self._path) if self._path.exists() else None

    def load(self, rows: np.ndarray) -> None:
        from rabitqlib import SymqgIndex

        self._index = SymqgIndex(rows.shape[1], metric="cosine", seed=0)
        self._index.add(rows)
        self._stack.callback(self._index.save, self._path)

    def tune(self, effort: int) -> None:
        self._effort = effort

    def search(self, vector: np.ndarray) -> list[int]:
        return self._index.search(vector[None], K, self._effort, num_threads=1)[0][0].tolist()

    def pipelined(self, vectors: np.ndarray) -> list[list[int]]:
        return self._index.search(vectors, K, self._effort, num_threads=1)[0].tolist()


SERVERS: dict[str, type[Peer]] = {"redis": Redis, "redis-int8": RedisInt8, "pgvector": Pgvector}
LIBRARIES: dict[str, type[Peer]] = {"symphonyqg": SymphonyQG, "faiss": Faiss}
PEERS = SERVERS | LIBRARIES


@contextmanager
def chroma(folder: Path, rows: np.ndarray, batch: int) -> Iterator[tuple[Any, float]]:
    """A Chroma server with default settings: the collection of the rows, and its load time."""
    import chromadb

    port = free_port()
    program = Path(sys.executable).with_name("chroma")
    command = [program, "run", "--path", folder, "--host", "127.0.0.1", "--port", str(port)]
    with _running(command, port, env=os.environ | {"ANONYMIZED_TELEMETRY": "False"}):
        settings = chromadb.Settings(anonymized_telemetry=False)
        client = chromadb.HttpClient("127.0.0.1", port, settings=settings)
        collection = client.create_collection(
            "words", embedding_function=None, configuration={"hnsw": {"space": "cosine"}}
        )
        started = time.perf_counter()
        for start in range(0, len(rows), batch):
            block = rows[start : start + batch]
            collection.add([str(start + at) for at in range(len(block))], block)
        yield collection, time.perf_counter() - started


def numpy_subset(z: np.ndarray, row: int, dimensions: list[int]) -> list[int]:
    """Slice, normalise, multiply."""
    points = z[:, dimensions]
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    cosines = points @ points[row]
    cosines[row] = -np.inf
    return list(cosines.argpartition(-K)[-K:])


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def _running(command: Sequence[Any], port: int, **options: Any) -> Iterator[int]:
    """Gives its process id, once it listens."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            while not _is_listening(port):
                if process.poll() is not None:
                    sys.exit(f"{command[0]} did not start")
                time.sleep(0.1)
            yield process.pid
        finally:
            process.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
