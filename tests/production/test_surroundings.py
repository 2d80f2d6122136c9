"""What the server and the client assume of the machine that they run on."""

import os
import runpy
import socket
import subprocess
import sys

import pytest

from polyseme import _connection
from polyseme_server.cli import main
from production.harness import flip_byte

KERNEL = (
    "from polyseme_server.compute.jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"
)
DAMAGE = {
    "emptied": lambda file: file.write_bytes(b""),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:100]),
    "one bit": lambda file: flip_byte(file, file.stat().st_size // 8),
}


@pytest.mark.parametrize("kind", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_kernel_cache_is_compiled_anew(tmp_path, monkeypatch, kind, damage):
    def is_loaded_from_cache():
        double = runpy.run_path(str(source))["double"]
        assert double(21) == 42
        return bool(double.stats.cache_hits)

    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (source := tmp_path / "kernels.py").write_text(KERNEL)
    assert [is_loaded_from_cache(), is_loaded_from_cache()] == [False, True]
    (file,) = tmp_path.rglob(f"*.{kind}")
    DAMAGE[damage](file)
    assert [is_loaded_from_cache(), is_loaded_from_cache()] == [False, True]


def test_calls_to_this_machine_pass_by_a_proxy(small):
    port = small.address.rpartition(":")[2]
    hosts = ["localhost", "LOCALHOST", "127.0.0.1", "dns:///localhost", "ipv4:127.0.0.1"]
    script = (
        "import sys, polyseme\nfor a in sys.argv[1:]: polyseme.Client(a, timeout=10).describe()"
    )
    with socket.socket() as proxy:  # It does not listen, so it refuses every connection.
        proxy.bind(("127.0.0.1", 0))
        environment = {
            key: value for key, value in os.environ.items() if "proxy" not in key.lower()
        }
        environment["https_proxy"] = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        command = [sys.executable, "-c", script, *(f"{host}:{port}" for host in hosts)]
        subprocess.run(command, env=environment, check=True)


@pytest.mark.parametrize(
    ("address", "is_local"),
    [
        ("[::1]:50051", True),
        ("127.8.0.1:1", True),
        ("0.0.0.0:1", True),
        ("app.localhost", True),
        ("localhost.example.org:1", False),
        ("dns:///example.org:1", False),
        ("dns://127.0.0.1/example.org:1", False),
        ("192.0.2.1:1", False),
    ],
)
def test_other_machines_keep_their_proxy(address, is_local):
    assert _connection._is_this_machine(address) is is_local


def test_workers_are_refused_where_they_would_not_share_the_load(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr("polyseme_server.cli.serve.set_up_logging", lambda level: None)
    monkeypatch.setattr("polyseme_server.cli.serve.use_one_heap", lambda: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert main(["serve", "absent", "--port", "0", "--workers", "2"]) == 1
    assert "--workers needs Linux" in capsys.readouterr().err
