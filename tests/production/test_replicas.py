"""The client's retries: against a server that fails on cue, and with replicas behind nginx."""

import asyncio
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest

from polyseme import AsyncClient, Client, PolysemeError
from polyseme.v1 import polyseme_pb2 as pb
from polyseme.v1 import polyseme_pb2_grpc as stubs
from production.harness import (
    ROOT,
    Code,
    eventually,
    free_port,
    load,
    metric,
    metrics_url,
    program,
    refusal,
    wait_for_more,
)
from support import clustered, make_space, serve_command, serving


class Flaky(stubs.PolysemeServiceServicer):
    """Fails its first calls; a stream fails after its first message."""

    def __init__(self, failures, code):
        self.calls, self._failures, self._code = 0, failures, code

    def _maybe_fail(self, context):
        self.calls += 1
        if self.calls <= self._failures:
            context.abort(self._code, "on cue")

    def Vectors(self, request, context):
        yield pb.VectorsResponse(vectors=[{"word": "first"}])
        self._maybe_fail(context)
        yield pb.VectorsResponse(vectors=[{"word": "second"}])

    def TopWords(self, request, context):
        self.calls += 1
        version = str(min(self.calls, self._failures + 1))
        rankings = [{"words": [{"word": version}]} for _ in request.dimensions]
        return pb.TopWordsResponse(space_version=version, rankings=rankings)

    def DeleteSubset(self, request, context):
        self._maybe_fail(context)
        return pb.DeleteSubsetResponse()


@contextmanager
def flaky(failures, code=Code.UNAVAILABLE):
    server, servicer = grpc.server(ThreadPoolExecutor(2)), Flaky(failures, code)
    stubs.add_PolysemeServiceServicer_to_server(servicer, server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        yield address, servicer
    finally:
        server.stop(0)


def blocking(address, method, argument, **options):
    with Client(address, **options) as client:
        return getattr(client, method)(argument)


def awaited(address, method, argument, **options):
    async def ask():
        async with AsyncClient(address, **options) as client:
            return await getattr(client, method)(argument)

    return asyncio.run(ask())


@pytest.mark.parametrize("ask", [blocking, awaited])
def test_only_reads_that_were_cut_off_are_sent_again(ask):
    with flaky(2) as (address, servicer):
        assert ask(address, "vectors", ["a"]).words == ["first", "second"]
        assert servicer.calls == 3
    for method, code, options, calls in [
        ("delete_subset", Code.UNAVAILABLE, {}, 1),
        ("vectors", Code.RESOURCE_EXHAUSTED, {}, 1),
        ("vectors", Code.INTERNAL, {}, 1),
        ("vectors", Code.UNAVAILABLE, {"retries": 0}, 1),
        ("vectors", Code.UNAVAILABLE, {"retries": 2}, 3),
    ]:
        with flaky(99, code) as (address, servicer):
            assert refusal(ask, address, method, "a", **options).code is code
            assert servicer.calls == calls


@pytest.mark.parametrize("ask", [blocking, awaited])
def test_a_call_of_several_requests_has_one_version(ask):
    dimensions = [0] * 20_001
    with flaky(1) as (address, _):
        assert {each[0].word for each in ask(address, "top_words_batch", dimensions)} == {"2"}
    with flaky(9999) as (address, _):
        assert refusal(ask, address, "top_words_batch", dimensions).code is Code.UNAVAILABLE


def test_retries_end_with_the_timeout():
    with flaky(99) as (address, servicer):
        refusal(blocking, address, "vectors", "a", retries=99, timeout=0.3)
        assert servicer.calls <= 3


@contextmanager
def nginx(folder, *replicas, buffer="16k"):
    address = f"127.0.0.1:{free_port()}"
    configuration = (ROOT / "deploy/nginx.conf").read_text()
    configuration = configuration.replace("grpc_buffer_size 16k", f"grpc_buffer_size {buffer}")
    for port, actual in zip((50051, 50061, 50062), (address, *replicas)):
        configuration = configuration.replace(f"127.0.0.1:{port} ", f"{actual} ")
    (file := folder / "nginx.conf").write_text(configuration)
    with subprocess.Popen([program("nginx"), "-e", "stderr", "-p", folder, "-c", file]) as process:
        try:
            yield address
        finally:
            process.terminate()


def test_a_killed_replica_behind_nginx_loses_no_call(small_path, small, tmp_path):
    program("nginx")
    words = [f"w{row}" for row in range(300)]
    options = (small_path, "--read-only", "--metrics-port", 0)
    with (
        serve_command(*options) as doomed,
        serve_command(*options) as survivor,
        nginx(tmp_path, doomed.address, survivor.address) as address,
        Client(address) as client,
    ):
        eventually(lambda: _answers(client))
        single, batch = small.neighbors("w1"), small.neighbors_batch(words, k=100)
        with load(
            *[lambda: client.neighbors("w1") == single] * 4,
            *[lambda: client.neighbors_batch(words, k=100) == batch] * 2,
        ) as results:
            wait_for_more(results, 100)
            for replica in (doomed, survivor):
                assert metric(metrics_url(replica), "polyseme_calls_total", code="OK") > 0
            doomed.process.kill()
            wait_for_more(results, 200)
    assert all(results)


@pytest.mark.parametrize("letter", ["x", "я", "語", "😀"])
def test_the_longest_errors_fit_even_the_default_buffer_of_nginx(tmp_path, letter):
    names = [letter * 59 + ending for ending in "abcdefghijklmnopqrst"]
    space = make_space(tmp_path / "long", names, clustered(20, 4)[1], senses=0)
    with (
        serving(space) as direct,
        nginx(tmp_path, direct.address, direct.address, buffer="4k") as address,
        Client(address, retries=0) as client,
    ):
        eventually(lambda: _answers(client))
        error = refusal(client.neighbors, letter * 60)
        assert error.code is Code.NOT_FOUND
        assert error.suggestions and set(error.suggestions) <= set(names)
        assert client.describe().size == 20


def _answers(client):
    try:
        return client.describe()
    except PolysemeError:
        return None
