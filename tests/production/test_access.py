import argparse
import asyncio
import json
import ssl
import urllib.error
import urllib.request

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest, ServerReflectionResponse

from polyseme import AsyncClient, Client
from polyseme_server.cli import main
from polyseme_server.cli.connect import add_connection_options, connect
from polyseme_server.errors import UserError
from polyseme_server.serving.access import Access, Keys, Tls, read_keys
from polyseme_server.serving.addresses import resolve_host
from production.harness import Code, health, metrics_url, open_channel, refusal
from support import run_command, serve_command, serving

KEYS = Keys(["reader-1", "reader-2"], ["admin-1"])


@pytest.fixture(scope="module")
def methods(small):
    """Every method's descriptor, as reflection lists it."""
    with open_channel(small.address) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        pool = DescriptorPool(database)
        services = [pool.FindServiceByName(name) for name in database.get_services()]
        return {f"/{s.full_name}/{method.name}": method for s in services for method in s.methods}


def code_of(channel, path, authorization):
    """The status of a call with an empty request."""
    metadata = [("authorization", authorization)] if authorization else []
    call = channel.stream_stream(path)(iter([b""]), metadata=metadata, timeout=20)
    try:
        next(call)
    except grpc.RpcError as error:
        return error.code()
    call.cancel()
    return Code.OK


def test_every_method_but_health_is_guarded(own_path, methods):
    assert len(methods) >= 16
    refusals = (Code.UNAUTHENTICATED, Code.PERMISSION_DENIED)
    denied_to_readers = set()
    with serving(own_path, access=Access(KEYS)) as client, open_channel(client.address) as channel:
        for path, method in methods.items():
            if path.startswith("/grpc.health.v1."):
                continue
            for wrong in (None, "Bearer ", "Bearer reader", "Bearer reader-11", "reader-1"):
                assert code_of(channel, path, wrong) is Code.UNAUTHENTICATED, path
            assert code_of(channel, path, "Bearer admin-1") not in refusals, path
            as_reader = code_of(channel, path, "bearer reader-2")
            assert as_reader is not Code.UNAUTHENTICATED
            if as_reader is Code.PERMISSION_DENIED:
                denied_to_readers.add(method.name)
    assert {"CreateSubset", "DeleteSubset"} <= denied_to_readers
    verbs = ("Compact", "Create", "Delete", "Add", "Index", "Put", "Update", "Upsert", "Remove")
    assert denied_to_readers == {m.name for m in methods.values() if m.name.startswith(verbs)}


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_answers_both_versions_to_those_with_a_key(small_path, version):
    path = f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
    request = ServerReflectionRequest(list_services="").SerializeToString()
    with (
        serving(small_path, access=Access(KEYS)) as client,
        open_channel(client.address) as channel,
    ):
        assert code_of(channel, path, None) is Code.UNAUTHENTICATED
        key = [("authorization", "Bearer reader-1")]
        (reply,) = channel.stream_stream(path)(iter([request]), metadata=key)
    listed = ServerReflectionResponse.FromString(reply).list_services_response.service
    assert "polyseme.v1.PolysemeService" in [service.name for service in listed]


def test_both_clients_send_their_key(own_path):
    async def ask(address, key):
        async with AsyncClient(address, api_key=key) as client:
            return (await client.vectors(["w1"])).words, len(await client.neighbors("w1"))

    with serving(own_path, access=Access(KEYS)) as stranger:
        assert refusal(stranger.vectors, ["w1"]).code is Code.UNAUTHENTICATED
        assert asyncio.run(ask(stranger.address, "reader-1")) == (["w1"], 10)
        with Client(stranger.address, api_key="reader-1\n") as reader:
            assert "admin key" in str(refusal(reader.create_subset, "part", [0, 1]))
            with Client(stranger.address, api_key="admin-1") as admin:
                admin.create_subset("part", [0, 1])
            assert reader.describe().subsets == ["part"]


def test_a_read_only_server_refuses_writes(own_path):
    with serving(own_path, access=Access(read_only=True)) as client:
        error = refusal(client.create_subset, "part", [0, 1])
        assert error.code is Code.PERMISSION_DENIED
        assert "--read-only" in str(error)
        assert client.list_subsets() == []


def test_tls(small_path, pems):
    async def ask(address):
        async with AsyncClient(address, tls_ca=pems.ca) as client:
            return (await client.describe()).size

    with serving(small_path, access=Access(tls=Tls(pems.server, pems.server_key))) as plain:
        assert asyncio.run(ask(plain.address)) == 300
        for options in ({}, {"tls": True}, {"tls_ca": pems.other_ca}):
            with Client(plain.address, retries=0, **options) as client:
                assert refusal(client.describe).code is Code.UNAVAILABLE


def test_mutual_tls(small_path, pems):
    tls = Tls(pems.server, pems.server_key, pems.ca)
    with serving(small_path, access=Access(tls=tls)) as plain:
        own = {"tls_cert": pems.client, "tls_key": pems.client_key}
        with Client(plain.address, tls_ca=pems.ca, **own) as client:
            assert client.describe().size == 300
        for options in ({}, {"tls_cert": pems.stranger, "tls_key": pems.stranger_key}):
            with Client(plain.address, tls_ca=pems.ca, retries=0, **options) as client:
                assert refusal(client.describe).code is Code.UNAVAILABLE


def test_unusable_tls_files_are_named(pems, tmp_path):
    for tls, culprit in [
        (Tls(pems.server, pems.client_key), pems.client_key),
        (Tls(tmp_path / "absent", pems.server_key), "absent"),
        (Tls(pems.server, pems.server_key, pems.server_key), "client CA"),
    ]:
        with pytest.raises(UserError, match=str(culprit)):
            tls.ssl_context()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "0", "192.0.2.1"])
def test_beyond_loopback_a_guard_is_needed(host, pems):
    ip, files = resolve_host(host), (pems.server, pems.server_key)
    for access in (Access(), Access(tls=Tls(*files)), Access(read_only=True)):
        with pytest.raises(UserError, match="--open"):
            access.check_listener(ip)
    for access in (Access(KEYS), Access(tls=Tls(*files, pems.ca)), Access(open=True)):
        access.check_listener(ip)


@pytest.mark.parametrize(
    ("arguments", "environment", "message"),
    [
        (["--host", "0.0.0.0"], {}, "--open"),
        ([], {"POLYSEME_HOST": "0.0.0.0", "POLYSEME_OPEN": "false"}, "--open"),
        ([], {"POLYSEME_API_KEY": ""}, "POLYSEME_API_KEY holds no key"),
        ([], {"POLYSEME_ADMIN_KEY": "top secret"}, "without spaces"),
        (["--api-key-file", "top-secret"], {}, "cannot be read"),
        (["--tls-cert", "file"], {}, "--tls-key"),
    ],
)
def test_unsafe_settings_stop_the_start(arguments, environment, message, monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)
    for variable, value in environment.items():
        monkeypatch.setenv(variable, value)
    assert main(["serve", "no-such-space", "--port", "0", *arguments]) == 1
    said = capsys.readouterr().err
    assert message in said
    assert "secret" not in said


def test_a_key_file_as_an_editor_saves_it(tmp_path):
    (file := tmp_path / "keys").write_bytes(b"\xef\xbb\xbfone \r\n\r\ntwo")
    assert read_keys(file) == ["one", "two"]


def test_the_command_line_with_keys_and_mutual_tls(own_path, pems, tmp_path):
    (key_file := tmp_path / "key").write_text("reader-secret\n")
    options = ["--api-key-file", key_file, "--tls-cert", pems.server, "--tls-key", pems.server_key]
    environment = {
        "POLYSEME_ADMIN_KEY": "admin-secret",
        "POLYSEME_TLS_CLIENT_CA": str(pems.ca),
        "POLYSEME_METRICS_PORT": "0",
        "POLYSEME_LOG_LEVEL": "debug",
        "POLYSEME_MAX_K": "77",
    }
    tls = {"tls_ca": pems.ca, "tls_cert": pems.client, "tls_key": pems.client_key}
    with (
        (log := tmp_path / "log").open("w") as stderr,
        serve_command(own_path, *options, env=environment, stderr=stderr) as served,
    ):
        assert served.address.startswith("127.0.0.1:")
        flags = [f"--{name.replace('_', '-')}={file}" for name, file in tls.items()]
        asked = run_command("info", "--json", "--server", served.address, *flags, *options[:2])
        assert json.loads(asked.stdout)["limits"]["k"] == 77
        with Client(served.address, api_key="wrong-secret", **tls) as client:
            assert "secret" not in str(refusal(client.describe))
        with Client(served.address, api_key="admin-secret", **tls) as client:
            client.create_subset("part", [0, 1])
            assert "\x1b" not in str(refusal(client.neighbors, "private\x1b[2J\n"))

        url, context = metrics_url(served), ssl.create_default_context(cafile=pems.ca)
        keyed = urllib.request.Request(url, headers={"Authorization": "Bearer reader-secret"})
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        fetch = urllib.request.build_opener(*handlers).open
        with pytest.raises(OSError):
            fetch(keyed)
        context.load_cert_chain(pems.client, pems.client_key)
        with pytest.raises(urllib.error.HTTPError, match="401"):
            fetch(url)
        assert b'code="UNAUTHENTICATED",method="Describe"' in fetch(keyed).read()

    entries = [json.loads(line) for line in log.read_text().splitlines()]
    codes = [entry["code"] for entry in entries if entry["message"] == "call"]
    assert codes == ["OK", "UNAUTHENTICATED", "OK", "NOT_FOUND"]
    assert "secret" not in log.read_text()
    assert "private" not in log.read_text()


def test_health_needs_no_key(small_path):
    with serving(small_path, access=Access(KEYS)) as client:
        assert health(client.address) == health(client.address, "small") == "SERVING"


@pytest.mark.parametrize("option", ["--tls", "--tls-ca=ca.pem", "--api-key-file=api.key"])
def test_options_of_a_connection_need_a_server(option):
    add_connection_options(parser := argparse.ArgumentParser())
    with pytest.raises(UserError, match="needs --server"), connect(parser.parse_args([option])):
        pass
