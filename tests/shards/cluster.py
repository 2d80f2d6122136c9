"""A real Ray cluster on this machine: a head and two more nodes.

Where the user may make network namespaces, each node has its own, joined to the others and to
nothing else. So whatever uses the cluster runs in the head's:

    python tests/shards/cluster.py pytest tests/shards/on_cluster.py
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress

import psutil

NODES = 3
_PREFIX = "POLYSEME_TEST_NAMESPACES"
_SAFELY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_ENABLE_AUTO_CONNECT": "0",
}


def run_isolated(module, *arguments, timeout=None):
    """`python -m module`, where it can call `running_cluster`. Gives its exit status."""
    with _namespaces() as prefix:
        environment = os.environ | _SAFELY
        environment |= {_PREFIX: prefix, "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        command = [*_entering(prefix, 0), sys.executable, "-m", module, *map(str, arguments)]
        process = subprocess.Popen(command, env=environment)
        try:
            return process.wait(timeout)
        finally:
            kill_family(process)


class Cluster:
    def __init__(self, folder, cpus):
        self._prefix, self._folder, self._cpus = os.environ[_PREFIX], folder, cpus
        self.hosts = [_host(self._prefix, node) for node in range(NODES)]
        with socket.socket() as probe:
            probe.bind((self.hosts[0], 0))
            self._port = probe.getsockname()[1]
        self.address = f"{self.hosts[0]}:{self._port}"
        self.nodes = {}

    def start(self, node):
        head = ["--head", f"--port={self._port}", "--include-dashboard=false"]
        command = [
            *_entering(self._prefix, node),
            *[sys.executable, "-m", "ray.scripts.scripts", "start", "--block"],
            *([f"--address={self.address}"] if node else [*head, f"--temp-dir={self._folder}"]),
            f"--node-ip-address={self.hosts[node]}",
            "--disable-usage-stats",
            f"--num-cpus={self._cpus}",
            f"--memory={8 << 30}",
            f"--object-store-memory={100 << 20}",
        ]
        environment = os.environ | {"PYTHONUNBUFFERED": "1"}
        self.nodes[node] = subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=environment, process_group=0
        )
        assert any("Ray runtime started" in line for line in self.nodes[node].stdout)

    def kill(self, node):
        kill_family(process := self.nodes.pop(node))
        with suppress(ProcessLookupError):  # what is left of a node that ended by itself
            os.killpg(process.pid, signal.SIGKILL)

    def set_link(self, node, state):
        """While it is "down", the node's connections stay open and nothing crosses them."""
        _ip(f"-n {self._prefix}0 link set to{node} {state}")

    def actors(self, node):
        """The processes that hold a replica."""
        return self.processes(node, "ray::Replica")

    def processes(self, node, title):
        found = []
        for process in psutil.Process(self.nodes[node].pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [process] * (title in " ".join(process.cmdline()))
        return found


@contextmanager
def running_cluster(cpus=1):
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        cluster = Cluster(folder, cpus)
        try:
            for node in range(NODES):  # In turn, or they would take the same names for sockets.
                cluster.start(node)
            yield cluster
        finally:
            for node in list(cluster.nodes):
                cluster.kill(node)


def kill_family(process):
    """By their ids: `ray stop` would end every Ray process on the machine."""
    with suppress(psutil.Error):
        family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
        for end in (psutil.Process.suspend, psutil.Process.kill):  # None sees another die.
            for member in family if process.poll() is None else ():
                with suppress(psutil.Error):
                    end(member)
    process.wait()


@contextmanager
def _namespaces():
    """Yields the start of their names, or "" where there can be none."""
    prefix = f"polyseme-{secrets.token_hex(3)}-"
    with ExitStack() as made:
        if not shutil.which("ip") or _ip(f"netns add {prefix}0", check=False):
            yield ""
            return
        made.callback(_ip, f"netns delete {prefix}0")
        _ip(f"-n {prefix}0 link add name net type bridge")
        for node in range(1, NODES):
            _ip(f"netns add {prefix}{node}")
            made.callback(_ip, f"netns delete {prefix}{node}")
            _ip(f"-n {prefix}0 link add to{node} type veth peer name net netns {prefix}{node}")
            _ip(f"-n {prefix}0 link set to{node} master net up")
        for node in range(NODES):
            _ip(f"-n {prefix}{node} address add {_host(prefix, node)}/24 dev net")
            for link in ("net", "lo"):
                _ip(f"-n {prefix}{node} link set dev {link} up")
        yield prefix


def _host(prefix, node):
    """Not 127.0.0.1, for which Ray would put the machine's own address."""
    return f"10.77.0.{node + 1}" if prefix else f"127.0.0.{node + 2}"


def _entering(prefix, node):
    return ["ip", "netns", "exec", f"{prefix}{node}"] if prefix else []


def _ip(arguments, check=True):
    return subprocess.run(["ip", *arguments.split()], check=check).returncode


if __name__ == "__main__":
    sys.exit(run_isolated(*sys.argv[1:]))
