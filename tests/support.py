"""Real spaces and real servers for tests."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pytest

from polyseme import Client
from polyseme_server.build.pipeline import BuildSettings, build_space
from polyseme_server.readers import Batch, ReadReport
from polyseme_server.serving.server import Server, ServerSettings

POLYSEME = [sys.executable, "-m", "polyseme_server"]

needs_hub = pytest.mark.skipif(not os.environ.get("POLYSEME_TEST_HUB"), reason="downloads a model")


def make_space(path, words, rows, *, aliases=(), replace=False, **settings):
    batch = Batch(list(words), np.asarray(rows, np.float32), list(aliases))
    settings = BuildSettings(**{"keys": "words"} | settings)  # w0, w1... would pass for ids.
    build_space([batch], ReadReport(), path, settings, replace=replace)
    return path


def clustered(size, width, seed=0):
    """Words w0, w1... and vectors with clusters, an offset and uneven scales, as real ones have."""
    random = np.random.default_rng(seed)
    centers = random.standard_normal((max(2, size // 40), width))
    rows = centers[random.integers(len(centers), size=size)]
    rows = rows + 0.6 * random.standard_normal((size, width)) + 0.3
    rows *= random.uniform(0.5, 2, (size, 1)) * random.uniform(0.5, 2, width)
    return [f"w{row}" for row in range(size)], rows.astype(np.float32)


def write_text_vectors(path, words, rows):
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(words, rows))
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


@contextmanager
def serving(*spaces, **settings):
    """A client of a server in this process, on a loopback port."""
    server = Server(ServerSettings(spaces, **settings), "127.0.0.1:0")
    try:
        with Client(f"127.0.0.1:{server.port}") as client:
            yield client
    finally:
        server.stop(grace=0)


@dataclass
class Served:
    process: subprocess.Popen
    address: str


@contextmanager
def serve_command(*arguments, env=None, stderr=None):
    """`polyseme serve` in a process of its own, on free ports."""
    command = [*POLYSEME, "serve", "--port", "0", *map(str, arguments)]
    environment = os.environ | {"POLYSEME_HTTP_PORT": "0"} | (env or {})
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=environment
    ) as process:
        try:
            found = (re.search(r"over gRPC at (\S+)", line) for line in process.stdout)
            announced = next(filter(None, found), None)  # Ray may print its own news first.
            assert announced, "the server did not start"
            yield Served(process, announced[1])
        finally:
            process.terminate()


def run_command(*arguments, **options):
    command = [*POLYSEME, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
