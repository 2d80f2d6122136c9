"""Shards on Ray. test_cluster.py runs the first test; cluster.py says how to run them all."""

import os
import signal
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest

from polyseme import Client, UnavailableError
from polyseme_server.build.compaction import compact
from polyseme_server.cli import main
from polyseme_server.cluster import join
from polyseme_server.compute.parallel import core_count
from polyseme_server.vectors.space.stored import open_space
from production.harness import (
    eventually,
    flip_byte,
    health,
    load,
    metric,
    metrics_url,
    refusal,
    wait_for_more,
)
from shards.alike import PART, answers, build, write
from shards.cluster import NODES, running_cluster
from support import POLYSEME, clustered, run_command, serve_command, serving, write_text_vectors

PATIENCE = 240


@pytest.fixture(scope="module")
def running():
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(running):
    for node in set(range(NODES)) - set(running.nodes):
        running.start(node)
    return running


@contextmanager
def served(cluster, path, *options):
    """However it ends, it must leave no actors."""
    with (
        serve_command(path, "--ray", cluster.address, "--no-http", *options) as server,
        Client(server.address, timeout=PATIENCE) as client,
    ):
        yield server, client
    eventually(lambda: not actors(cluster))


def actors(cluster):
    return [actor for node in cluster.nodes for actor in cluster.actors(node)]


def mapped(pid):
    with open(f"/proc/{pid}/maps") as maps:  # noqa: PTH123
        return {line.split(None, 5)[-1].strip() for line in maps}


def shard_of(actor):
    (file,) = (name for name in mapped(actor.pid) if name.endswith("/vectors.npy"))
    return int(file.split("shard-")[1].split("/")[0])


def ready(client):
    return [shard.ready for shard in client.describe().shards]


def test_replicated_shards_answer_as_the_whole_space_does_and_outlive_a_node(cluster, tmp_path):
    path = build(tmp_path / "sharded", 2, backend=join(cluster.address))
    with (
        serving(build(tmp_path / "whole")) as whole,
        served(cluster, path, "--replicas", 2, "--metrics-port", 0) as (server, client),
    ):
        held = [sorted(map(shard_of, cluster.actors(node))) for node in range(NODES)]
        assert sorted(held) == [[0], [0, 1], [1]]
        for each in (whole, client):
            each.create_subset("part", PART)
            write(each)
        assert answers(client) == (expected := answers(whole))
        assert not any(name.endswith("/vectors.npy") for name in mapped(server.process.pid))
        assert ready(client) == [2, 2]
        assert join(cluster.address).run([lambda _: core_count()], lambda: None) == [1]

        with load(*[lambda: client.neighbors("w0", 30).words] * 3) as results:
            wait_for_more(results, 20)
            cluster.kill(2)
            wait_for_more(results, 200)
        assert {tuple(words) for words in results} == {tuple(whole.neighbors("w0", 30).words)}
        assert answers(client) == expected
        assert health(server.address) == "SERVING"
        url = metrics_url(server)
        eventually(lambda: metric(url, "polyseme_shard_replicas_ready") == 4 - len(held[2]))
        server.process.kill()


def test_a_shard_without_a_replica_is_named_until_it_is_back(cluster, tmp_path):
    path = build(tmp_path / "alone", 3)
    with served(cluster, path) as (server, client):
        assert [len(cluster.actors(node)) for node in range(NODES)] == [1, 1, 1]
        write(client)
        expected, lost = client.neighbors("w0", 400).words, shard_of(*cluster.actors(1))
        cluster.kill(1)
        with pytest.raises(UnavailableError, match=f"shard {lost} of space 'alone'"):
            client.neighbors("w0")
        assert ready(client) == [int(number != lost) for number in range(3)]
        eventually(lambda: health(server.address) == "NOT_SERVING")
        eventually(lambda: health(server.address) == "SERVING", PATIENCE)
        assert client.neighbors("w0", 400).words == expected  # Deleted entries stay hidden.

        flip_byte(file := next(path.glob("data-*/shard-1/vectors.npy")), 500)
        eventually(lambda: ready(client) == [1, 0, 1])
        refused = run_command("serve", path, "--ray", cluster.address, "--port", 0, "--no-http")
        assert "shard 1" in refused.stderr and "vectors.npy is damaged" in refused.stderr
        flip_byte(file, 500)
        eventually(lambda: ready(client) == [1, 1, 1])


def test_workers_share_actors_and_switch_versions_as_one(cluster, tmp_path):
    path, whole_path = build(tmp_path / "sharded", 2), build(tmp_path / "whole")
    with serving(whole_path) as whole, served(cluster, path, "--workers", 2) as (_, client):
        assert len(actors(cluster)) == 2
        for each in (whole, client):
            each.create_subset("part", PART)
            write(each)
        client.compact()
        compact(whole_path)
        eventually(lambda: client.describe().uncompacted_writes == 0, PATIENCE)
        assert answers(client) == answers(whole)

        def ask():
            found = client.neighbors("w1", 50)
            return found.space_version, tuple(found.words)

        client.delete_subset("part")
        with load(ask, ask) as results:
            wait_for_more(results, 5)
            build(path, 3, seed=1, replace=True, discard_writes=True)
            eventually(lambda: len(dict(results)) == 2, PATIENCE)
            eventually(lambda: len(actors(cluster)) == 3, PATIENCE)  # The others are retired.
            wait_for_more(results, 20)
        assert len(set(results)) == len(dict(results)) == 2
        eventually(lambda: len(list(path.glob("data-*"))) == 1)


def test_the_earlier_version_is_served_whole_while_a_newer_one_cannot_start(cluster, tmp_path):
    path = build(tmp_path / "stuck", 2)
    with served(cluster, path) as (server, client):
        client.create_subset("part", PART)
        expected = client.neighbors("w0", subset="part")
        os.kill(server.process.pid, signal.SIGSTOP)  # so that it never sees the new one whole
        try:
            build(path, 2, replace=True)
            (file,) = (
                data / "shard-1/vectors.npy"
                for data in path.glob("data-*")
                if expected.space_version not in data.name
            )
            flip_byte(file, 500)
        finally:
            os.kill(server.process.pid, signal.SIGCONT)
        assert "log says why" in str(refusal(client.delete, ["w1"]))
        for actor in actors(cluster):
            actor.kill()
        eventually(lambda: 0 in ready(client))
        eventually(lambda: ready(client) == [1, 1], PATIENCE)
        assert client.neighbors("w0", subset="part") == expected

        flip_byte(file, 500)
        eventually(lambda: client.describe().space_version != expected.space_version, PATIENCE)
        assert client.delete(["w1"]) == 1


def test_no_call_fails_when_a_node_is_cut_off(cluster, tmp_path):
    if not os.environ["POLYSEME_TEST_NAMESPACES"]:
        pytest.skip("this user cannot make network namespaces")
    with served(cluster, build(tmp_path / "cut", 2), "--replicas", 2) as (_, client):
        with load(lambda: client.neighbors("w0", timeout=10)) as results:
            wait_for_more(results, 20)
            cluster.set_link(2, "down")
            eventually(lambda: sum(ready(client)) < 4)
            eventually(lambda: sum(ready(client)) == 4, PATIENCE)  # on the two that are left
        cluster.kill(2)
        cluster.set_link(2, "up")


def test_a_build_outlives_a_node_and_a_killed_one_changes_nothing(cluster, tmp_path):
    words, rows = clustered(15_000, 16)
    source, path = write_text_vectors(tmp_path / "v.txt", words, rows), tmp_path / "built"
    command = [*POLYSEME, "build", source, path, "--replace", "--ray", cluster.address]

    def attempts():
        return list(tmp_path.glob("**/.attempt-*"))

    with subprocess.Popen([*command, "--shards", "3"]) as building:
        eventually(lambda: len(attempts()) == 3, PATIENCE)
        cluster.kill(1)
    assert building.returncode == 0
    assert not attempts()
    version = open_space(path).version

    with subprocess.Popen(command) as building:
        eventually(attempts, PATIENCE)
        building.kill()
    assert main(["verify", str(path)]) == 0
    space = open_space(path)
    assert space.version == version
    np.testing.assert_array_equal(space.vectors(space.find(words)), rows)


def test_a_data_folder_has_sharded_and_created_spaces(cluster, tmp_path):
    build(tmp_path / "sharded", 2)
    with served(cluster, f"--data={tmp_path}") as (server, client):
        assert len(client.neighbors("w0")) == 10
        assert len(actors(cluster)) == 2
        with Client(server.address, "items", timeout=PATIENCE) as items:
            items.create_space("items", 2)
            items.upsert(["a", "b"], [[1, 0], [1, 1]])
            items.compact()
            assert items.neighbors("a").words == ["b"]
        client.delete_space("sharded")
        eventually(lambda: not actors(cluster))
    assert [path.name for path in tmp_path.iterdir()] == ["items"]
