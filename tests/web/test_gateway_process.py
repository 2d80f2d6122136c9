"""The gateway's port, its process, and the keys and certificates that it shares with gRPC."""

import os
import signal
import socket
import ssl
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import trustme

from polyseme import Client, UnavailableError
from polyseme_server.web.gateway import DEFAULT_PORT
from production.harness import eventually, free_port
from support import run_command, serve_command
from web.harness import WORDS, serve_site

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def gateways(site):
    lists = Path(f"/proc/{site.process.pid}/task").glob("*/children")
    return [int(pid) for listed in lists for pid in listed.read_text().split()]


def test_a_busy_default_port_gives_way(small_path):
    with ExitStack() as stack:
        with suppress(OSError):  # Then it is busy already.
            stack.enter_context(socket.create_server(("127.0.0.1", DEFAULT_PORT)))
        site = stack.enter_context(serve_site(small_path, env={"POLYSEME_HTTP_PORT": ""}))
        assert site.port != DEFAULT_PORT
        assert site.fetch(WORDS + "Describe", {}).json()["size"] == 300


def test_a_busy_port_that_was_asked_for_is_an_error(small_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run_command("serve", small_path, "--port", 0, "--http-port", port)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"127.0.0.1:{port}: the port is in use" in result.stderr


def test_http_can_be_turned_off(small_path):
    port = free_port()
    with serve_command(small_path, "--no-http", env={"POLYSEME_HTTP_PORT": str(port)}) as served:
        assert not is_open(port)
        served.process.terminate()
        assert served.process.stdout.read() == ""


@needs_proc
def test_the_gateway_starts_when_needed_is_replaced_and_dies_with_the_server(small_path):
    port = free_port()
    with serve_site(small_path, "--http-port", port) as site:
        assert (site.port, gateways(site)) == (port, [])
        assert site.fetch("/").status == 200
        (first,) = gateways(site)
        libraries = Path(f"/proc/{first}/maps").read_text()
        assert "faiss" not in libraries and "llvmlite" not in libraries

        os.kill(first, signal.SIGKILL)
        eventually(lambda: not Path(f"/proc/{first}").exists())
        assert site.fetch(WORDS + "Describe", {}).status == 200

        site.process.kill()
        eventually(lambda: not is_open(port))


def test_keys_and_client_certificates_are_those_of_grpc(odd_path, tmp_path):
    """The two sides have different authorities, so the server's certificate is no client's."""
    servers, clients = trustme.CA(), trustme.CA()
    servers.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "own")
    clients.cert_pem.write_to_path(tmp_path / "clients")
    tls = ["--tls-cert", tmp_path / "own", "--tls-key", tmp_path / "own"]
    tls += ["--tls-client-ca", tmp_path / "clients"]
    keys = {"POLYSEME_API_KEY": "reader", "POLYSEME_ADMIN_KEY": "writer"}

    def signed_by(authority):
        context = ssl.create_default_context()
        servers.configure_trust(context)
        if authority:
            authority.issue_cert("client.test").configure_cert(context)
        return context

    with serve_site(odd_path, *tls, "--workers", 2, env=keys) as site:

        def status(method, key, authority=clients):
            body = {"name": "absent"} if method == "DeleteSubset" else {}
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            return site.fetch(WORDS + method, body, headers, signed_by(authority)).status

        assert site.url.startswith("https://")
        assert [status("Describe", key) for key in (None, "wrong", "reader")] == [401, 401, 200]
        assert [status("DeleteSubset", key) for key in ("reader", "writer")] == [403, 404]
        for stranger in (None, servers):
            with pytest.raises(OSError):
                status("Describe", "writer", stranger)
        plain = Client(site.address, api_key="writer", retries=0)
        with plain, pytest.raises(UnavailableError):
            plain.describe()
