"""The proto files, and the pages and deployment files that must agree with the code."""

import argparse
import dataclasses
import re
import runpy
import shutil
import subprocess

import pytest
import yaml

from polyseme_server.api.limits import Limits
from polyseme_server.api.services import SERVICES
from polyseme_server.cli import serve
from polyseme_server.options import option
from production.harness import ROOT, program

SCRIPT = runpy.run_path(str(ROOT / "scripts/make_api_page.py"))


@pytest.fixture(scope="module")
def files():
    return SCRIPT["read_protos"](program("buf"))


def test_the_api_page_is_current(files):
    page = SCRIPT["PAGE"].read_text(encoding="utf-8")
    assert page == SCRIPT["render"](files), "run scripts/make_api_page.py"
    assert all(f"| `{name}` |" in page for service in SERVICES for name in service.handlers)


def test_each_file_names_its_package_in_other_languages(files):
    for file in files:
        assert file.options.go_package and file.options.java_package
        assert file.options.csharp_namespace


def test_each_field_of_a_request_gives_its_default_or_limit(files):
    messages = {
        f".{file.package}.{message.name}": (message, at, SCRIPT["read_comments"](file))
        for file in files
        for at, message in enumerate(file.message_type)
    }
    names = [m.input_type for file in files for service in file.service for m in service.method]
    for name in names:  # It grows as we go.
        message, at, comments = messages[name]
        for number, field in enumerate(message.field):
            if field.type_name in messages and field.type_name not in names:
                names.append(field.type_name)
            if not field.HasField("oneof_index") or field.proto3_optional:
                said = comments[4, at, 2, number]
                assert re.search(r"Default|Required|At most|At least|From \d", said), field.name


def test_the_baseline_catches_a_breaking_change(tmp_path):
    shutil.copytree(ROOT / "proto", tmp_path / "proto")
    shutil.copy(ROOT / "buf.yaml", tmp_path)
    command = [program("buf"), "breaking", "--against", ROOT / ".ci/api-baseline.binpb"]
    assert subprocess.run(command, cwd=tmp_path).returncode == 0
    for name in ("polyseme.proto", "search.proto"):
        file = tmp_path / "proto/polyseme/v1" / name
        file.write_text(file.read_text().replace("string space = 1;", "bytes space = 1;", 1))
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode
        assert file.name in result.stdout


def serve_parser():
    commands = argparse.ArgumentParser().add_subparsers()
    serve.register(commands)
    return commands.choices["serve"]


def test_the_operations_page_has_every_limit():
    page = (ROOT / "docs/operations.md").read_text(encoding="utf-8")
    for name, default in dataclasses.asdict(Limits()).items():
        assert f"| `{option(f'max_{name}')}` | {default:,} |" in page


def test_the_server_understands_the_kubernetes_manifest(monkeypatch):
    deployment, _ = yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())
    pod = deployment["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    defaults = vars(serve_parser().parse_args([]))
    for variable in container["env"]:
        monkeypatch.setenv(variable["name"], variable["value"])
    settings = serve_parser().parse_args(container["args"][1:])
    for variable in container["env"]:
        name = variable["name"].removeprefix("POLYSEME_").lower()
        assert getattr(settings, name) != defaults[name]
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert container[probe]["grpc"]["port"] == settings.port
    assert pod["terminationGracePeriodSeconds"] > settings.drain_seconds + settings.grace_seconds
    assert f"USER {pod['securityContext']['runAsUser']}\n" in (ROOT / "Dockerfile").read_text()
