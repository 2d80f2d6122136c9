"""What the tests of a server in production share."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from polyseme import PolysemeError

ROOT = Path(__file__).parents[2]
Code = grpc.StatusCode


def missing(what):
    """CI installs every outside program, so there a missing one is a failure."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not installed")


def program(name):
    folders = [os.environ["PATH"], f"{sys.prefix}/bin", f"{ROOT}/.venv/tools/bin", "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders)) or missing(name)


def refusal(call, *arguments, **options):
    with pytest.raises(PolysemeError) as caught:
        call(*arguments, **options)
    return caught.value


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def open_channel(address, *options):
    return grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1), *options])


def health(address, service=""):
    with open_channel(address) as channel:
        request = health_pb2.HealthCheckRequest(service=service)
        reply = health_pb2_grpc.HealthStub(channel).Check(request, timeout=20)
    return reply.ServingStatus.Name(reply.status)


def metrics_url(served):
    return next(line for line in served.process.stdout if "Metrics at" in line).split()[-1]


def metric(url, name, **labels):
    """The sum of the samples that have these labels."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        families = list(text_string_to_metric_families(reply.read().decode()))
    samples = [sample for family in families for sample in family.samples]
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def log_entries(path):
    """Python itself may add a warning, about what a killed worker left."""
    return [json.loads(line) for line in path.read_text().split("\n")[:-1] if line[:1] == "{"]


@contextmanager
def load(*calls):
    """Repeat each call in a thread of its own. Yields their results so far; errors are raised."""
    done, results = Event(), []

    def repeat(call):
        while not done.is_set():
            results.append(call())

    with ThreadPoolExecutor(len(calls)) as pool:
        threads = [pool.submit(repeat, call) for call in calls]
        try:
            yield results
        finally:
            done.set()
            for thread in threads:
                thread.result()


def wait_for_more(results, count):
    goal = len(results) + count
    eventually(lambda: len(results) >= goal)


def extract(name, folder):
    """The archive of a released format."""
    with tarfile.open(Path(__file__).with_name(name)) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # since Python 3.11.4
        archive.extractall(folder)
    return folder


def flip_byte(file, position):
    with file.open("r+b") as stream:
        stream.seek(position)
        byte = stream.read(1)[0]
        stream.seek(position)
        stream.write(bytes([byte ^ 1]))


@contextmanager
def mounted(folder, *options):
    folder.mkdir()
    if subprocess.run(["mount", *options, folder], capture_output=True).returncode:
        pytest.skip("this user cannot mount")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
