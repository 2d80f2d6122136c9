"""What the server and the client assume of the machine that they run on."""

import importlib
import os
import runpy
import socket
import subprocess
import sys

import pytest

from polyseme import _connection
from polyseme_server.cli import main
from polyseme_server.compute import jit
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


def test_a_kernel_is_compiled_anew_when_what_it_imports_changes(tmp_path, monkeypatch):
    def run(**changed):
        for name, source in changed.items():
            (package / f"{name}.py").write_text(source)
        for name in [name for name in sys.modules if name.startswith("scaling")]:
            del sys.modules[name]
        jit._source_checksums.cache_clear()  # as in a new process
        double = importlib.import_module("scaling.kernels").double
        return double(21), bool(double.stats.cache_hits)

    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (package := tmp_path / "scaling").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    kernels = "from scaling import (\n    middle,\n)\n" + KERNEL.replace("2", "middle.FACTOR")
    middle = "from scaling.far import FACTOR"
    assert run(kernels=kernels, middle=middle, far="FACTOR = 2", other="") == (42, False)
    assert run(other="FACTOR = 4") == (42, True)
    assert run(far="FACTOR = 3") == (63, False)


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
