"""Acknowledged writes outlive kills, full disks, compactions, rebuilds and backups."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress

import numpy as np
import pytest

from polyseme import Client, PolysemeError
from polyseme_server.build import backlog, pipeline
from polyseme_server.build.backup import back_up
from polyseme_server.build.compaction import compact
from polyseme_server.build.from_source import build_from
from polyseme_server.errors import StoreError
from polyseme_server.serving.access import Access, Keys
from polyseme_server.vectors.space.stored import open_space
from production import writers
from production.harness import Code, eventually, load, mounted, refusal, wait_for_more
from support import clustered, make_space, run_command, serve_command, serving

ONES = [1.0] * 12


def batch_writer(client):
    """Each call writes five keys under the next number, and gives it once acknowledged."""
    numbers = itertools.count()

    def write():
        number = next(numbers)
        time.sleep(number * 2e-4)  # So that a slow machine is not buried in entries.
        client.upsert([f"{number}/{n}" for n in range(5)], [[number + 1.0, *ONES[1:]]] * 5)
        return number

    return write


def assert_has_batches(path, acknowledged):
    space = open_space(path)
    keys = space.keys(space.ranks()[300:])
    assert keys == [f"{number}/{n}" for number in range(len(keys) // 5) for n in range(5)]
    assert len(keys) // 5 > max(acknowledged)
    assert space.vectors(space.find(keys))[::5, 0].tolist() == list(range(1, len(keys) // 5 + 1))


def test_writes_reach_every_worker_and_survive_a_kill(path):
    with serve_command(path, "--workers", 2, "--no-http") as served:
        with Client(served.address, connections=8, retries=0) as client:
            write = batch_writer(client)
            for _ in range(40):
                assert client.vectors([f"{write()}/4"])  # over another connection
        acknowledged = [39]
    with serve_command(path, "--no-http") as served, Client(served.address) as client:
        write = batch_writer(client)
        with suppress(PolysemeError), load(write) as acknowledged:
            wait_for_more(acknowledged, 80)
            served.process.kill()
    assert_has_batches(path, acknowledged)
    assert run_command("verify", path).returncode == 0


def test_a_full_disk_refuses_a_batch_and_loses_none(small_path, tmp_path):
    with mounted(tmp_path / "disk", "-t", "tmpfs", "-o", "size=2m", "tmpfs") as disk:
        path = shutil.copytree(small_path, disk / "space")
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - 50_000))
        with serving(path) as client:
            write, acknowledged = batch_writer(client), []
            with pytest.raises(PolysemeError) as raised:
                for _ in range(10_000):
                    acknowledged.append(write())
            assert raised.value.code is Code.FAILED_PRECONDITION
            assert client.describe().size == 300 + 5 * len(acknowledged)
            assert refusal(client.compact).code is Code.FAILED_PRECONDITION
        assert_has_batches(path, acknowledged)
        (disk / "filler").unlink()
        with serving(path) as client:
            assert client.upsert(["later"], [ONES]) == (1, 0)


@pytest.mark.parametrize("is_still_served", [False, True])
def test_a_read_only_mount_shows_the_writes(path, tmp_path, is_still_served):
    with serve_command(path, "--no-http") as served, Client(served.address) as writer:
        writer.upsert(["new"], [ONES])
        if not is_still_served:
            served.process.terminate()
            served.process.wait()
        with mounted(tmp_path / "ro", "--bind", "-o", "ro", path) as disk, serving(disk) as client:
            assert client.vectors(["new"]) == [ONES]
            assert "read-only" in str(refusal(client.delete, ["new"]))
            if is_still_served:
                writer.delete(["new"])
                assert client.describe().size == 300


def test_reads_and_writes_go_on_during_compactions(client, path):
    client.retries = 0
    client.create_subset("part", [0, 1, 2])
    sense = client.contextualize("w1").senses[0].id
    with serving(path) as other:

        def read():
            assert len(other.neighbors("w1", subset="part")) == 10
            assert other.describe().size % 5 == 0
            time.sleep(0.01)

        with load(batch_writer(client)) as acknowledged, load(read) as reads:
            for run in (client.compact, lambda: compact(path), lambda: compact(path)):
                wait_for_more(acknowledged, 10)
                wait_for_more(reads, 5)
                run()
    assert_has_batches(path, acknowledged)
    assert client.neighbors("w1", sense=sense)
    compact(path)
    assert client.describe().uncompacted_writes == 0
    assert open_space(path).folder.info["size"] == client.describe().size


def test_compaction_starts_by_itself(client):
    keys, rows = clustered(1000, 12, seed=1)
    for _ in range(backlog.COSTLY_WRITES // 1000 - 1):
        client.upsert(keys, -rows)
    assert client.describe().uncompacted_writes == backlog.COSTLY_WRITES - 1000
    client.upsert(keys, rows)
    eventually(lambda: client.describe().uncompacted_writes == 0)
    np.testing.assert_array_equal(client.vectors(keys), rows)


def test_a_compaction_can_be_killed_at_any_stage(tmp_path):
    template, attempts = tmp_path / "template", tmp_path / "attempts"
    with serving(make_space(template / "space", *writers.OLD, senses=0)) as client:
        client.upsert(["new", "w1"], [ONES[:6]] * 2, [{"a": 1}, None])
        client.delete(["w2"])
        before = client.neighbors("w3", 50, with_fields=True)
    command = [sys.executable, writers.__file__, "kill", "compact", template, attempts]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)})
    assert len(list(attempts.iterdir())) > 5
    for attempt in attempts.iterdir():
        for _ in range(2):
            space = open_space(attempt / "space")
            ranks = [item.rank for item in before]
            assert (space.size, space.keys(ranks)) == (30, before.words)
            assert list(map(json.loads, space.fields(ranks))) == before.fields
            compact(attempt / "space")
        assert len(list(attempt.glob("space/data-*"))) == 1


@pytest.mark.parametrize("compacted", [False, True])
def test_replace_stops_rather_than_drop_writes(client, path, compacted):
    client.upsert(["new"], [ONES])
    if compacted:
        compact(path)
    with pytest.raises(StoreError, match="--discard-writes"):
        build_from(clustered(40, 12), path, {}, replace=True)
    assert client.vectors(["new"]) == [ONES]
    build_from(clustered(40, 12), path, {}, replace=True, discard_writes=True)
    assert client.describe().size == 40
    assert [log.stat().st_size < 100 for log in path.glob("log-*")] == [True]
    assert client.upsert(["new"], [ONES]) == (1, 0)
    assert client.neighbors(vector=ONES)[0].rank == 40


@pytest.mark.parametrize("from_itself", [False, True])
def test_a_write_during_a_build_is_not_lost(client, path, monkeypatch, from_itself):
    stage = pipeline.write_indexes
    monkeypatch.setattr(
        pipeline, "write_indexes", lambda *args: (client.upsert(["late"], [ONES]), stage(*args))
    )
    if from_itself:
        client.upsert(["early"], [ONES], [{"a": 1}])
        old = client.describe().space_version
        build_from(path, path, {"senses": 5}, replace=True)
        assert (client.describe().senses, client.fields(["early"])) == (5, [{"a": 1}])
        assert client.describe().space_version != old
    else:
        with pytest.raises(StoreError, match="--discard-writes"):
            build_from(clustered(40, 12), path, {}, replace=True)
    assert client.vectors(["late"]) == [ONES]


def test_a_backup_under_load_is_a_whole_space(client, path, tmp_path):
    client.create_subset("part", [0, 1])
    with load(batch_writer(client)) as acknowledged, load(lambda: (compact(path), time.sleep(0.1))):
        for number in range(3):
            wait_for_more(acknowledged, 10)
            before = list(acknowledged)
            back_up(path, copy := tmp_path / f"copy{number}")
            assert_has_batches(copy, before)
    assert run_command("backup", path, tmp_path / "last").returncode == 0
    assert run_command("verify", tmp_path / "last").returncode == 0
    with serving(copy) as restored:
        assert restored.upsert(["later"], [ONES]) == (1, 0)
        assert restored.neighbors("later", subset="part")


def test_writes_need_the_admin_key(path):
    with serving(path, access=Access(Keys(["read"], ["admin"]))) as anonymous:
        with Client(anonymous.address, api_key="read") as reader:
            for call in (
                lambda: reader.upsert(["new"], [ONES]),
                lambda: reader.delete(["w1"]),
                reader.compact,
            ):
                assert refusal(call).code is Code.PERMISSION_DENIED
        with Client(anonymous.address, api_key="admin") as admin:
            assert admin.delete(["w1"]) == 1


def test_writes_and_filters_as_json(path):
    with serve_command(path, "--http-port", 0) as served:
        page = served.process.stdout.readline().split()[-1]

        def post(method, **body):
            url, headers = (
                f"{page}polyseme.v1.PolysemeService/",
                {"Content-Type": "application/json"},
            )
            request = urllib.request.Request(url + method, json.dumps(body).encode(), headers)
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request
            ) as reply:
                return json.load(reply)

        entry = {"key": "new", "vector": ONES, "fieldsJson": '{"id":1234567890123456789}'}
        assert post("Upsert", entries=[entry])["added"] == 1
        filters = {"condition": {"field": "id", "values": [{"integer": "1234567890123456789"}]}}
        query = {"positive": [{"word": "w1"}], "filters": filters, "withFields": True}
        (found,) = post("Neighbors", query=query)["result"]["neighbors"]
        assert (found["word"], found["fieldsJson"]) == ("new", entry["fieldsJson"])
        assert post("Delete", keys=["new"])["deleted"] == 1
