"""Spaces as commit 8b26717 stored them. If this fails, users' spaces break: mend the code."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import polyseme
from polyseme_server import upgrade
from polyseme_server.build.backup import back_up, verify
from polyseme_server.build.compaction import compact
from polyseme_server.errors import StoreError
from polyseme_server.serving.access import Access
from production import writers
from production.harness import extract, flip_byte, mounted, refusal
from support import clustered, make_space, run_command, serving

SPACES = ["words", "sharded", "written-over-format-1"]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = extract("format-2.tar.xz", tmp_path_factory.mktemp("format-2"))
    older = extract("format-1.tar.xz", tmp_path_factory.mktemp("format-1"))
    shutil.copytree(older / "space", folder / "written-over-format-1", dirs_exist_ok=True)
    return folder


@pytest.fixture(scope="module")
def expected(archive):
    return json.loads((archive / "expected.json").read_text())


def assert_whole(client, expected):
    """The space gives what was written to it, and the answers that its own release gave."""
    keys, described = list(expected["entries"]), client.describe()
    assert (described.size, described.keys) == (len(keys), expected["keys"])
    assert described.space_version == expected["space_version"]
    vectors = client.vectors(keys)
    assert list(map(list, zip(vectors, client.fields(keys)))) == list(expected["entries"].values())
    assert dict(zip(keys, vectors.ranks)) == expected["ranks"]
    assert {each.name: each.dimensions for each in client.list_subsets()} == expected["subsets"]
    for subset, name in ((None, "neighbors"), ("part", "neighbors_in_part")):
        for key, nearest in expected[name].items():
            assert client.neighbors(key, subset=subset, exact=True).words == nearest
            assert len({*client.neighbors(key, subset=subset).words} & {*nearest}) >= 8
    for key, senses in expected["senses"].items():
        assert [int(sense.id) for sense in client.contextualize(key).senses] == senses
    for filters, passing in expected["filters"]:
        found = client.neighbors(vector=np.ones(8), k=20, filters=filters, exact=True)
        assert found.words == passing, filters
    if documents := expected.get("documents"):
        assert client.get_documents(client.search(k=100).ids) == documents
    for name, collection in expected.get("collections", {}).items():
        assert_collection_whole(client, name, collection)
    if "collections" in expected:
        empty = client.describe_collection("empty")
        assert (empty.documents, empty.language) == (0, "de")


def assert_collection_whole(client, name, expected):
    ids, described = client.search("", name, 100).ids, client.describe_collection(name)
    assert client.get_documents(ids, name) == expected["documents"]
    assert client.get_documents(expected["deleted"], name) == [None]
    for setting in ("text_fields", "language", "encoder_revision"):
        assert getattr(described, setting) == expected[setting]
    for filters, passing in expected["filters"]:
        assert client.search("", name, 100, filters=filters).ids == passing, filters
    for text, ((best, similarity), *_) in expected["searches"].items():
        hit = client.search(text, name)[0]
        assert (hit.id, hit.encoder_similarity) == (best, pytest.approx(similarity, abs=1e-3))


@pytest.fixture(params=SPACES)
def name(request):
    if request.param == "words":
        pytest.importorskip("onnxruntime")
    return request.param


def test_it_opens_whole_and_takes_writes(archive, expected, name, tmp_path):
    path = shutil.copytree(archive / name, tmp_path / name)
    with polyseme.open(path) as client:
        assert_whole(client, expected[name])
        client.upsert(["new"], [np.ones(8)])
        assert client.vectors(["new"]).ranks[0] > max(expected[name]["ranks"].values())
        client.delete(["new"])
        compact(path)
        assert_whole(client, expected[name])


def test_it_opens_whole_from_a_read_only_folder(archive, expected, name, tmp_path):
    with (
        mounted(tmp_path / "disk", "--bind", "-o", "ro", archive) as disk,
        polyseme.open(disk / name) as client,
    ):
        assert_whole(client, expected[name])


def test_it_opens_whole_on_a_full_disk_but_takes_no_write(archive, expected, tmp_path):
    with mounted(tmp_path / "disk", "-t", "tmpfs", "-o", "size=2m", "tmpfs") as disk:
        path = shutil.copytree(archive / "sharded", disk / "space")
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free))
        with polyseme.open(path) as client:
            assert_whole(client, expected["sharded"])
            for write in (
                lambda: client.upsert(["new"], [np.ones(8)]),
                lambda: client.create_subset("other", [0]),
                lambda: client.create_collection("notes"),
            ):
                assert "No space left" in str(refusal(write))


def test_what_only_reads_it_leaves_it_as_it_is(archive, expected, name, tmp_path):
    def contents():
        return {file: file.is_file() and file.read_bytes() for file in path.rglob("*")}

    path = shutil.copytree(archive / name, tmp_path / name)
    before = contents()
    assert verify(path)[1] > 0
    back_up(path, tmp_path / "backup")
    with serving(path, access=Access(read_only=True)) as client:
        assert_whole(client, expected[name])
    assert contents() == before
    with polyseme.open(tmp_path / "backup") as client:
        assert_whole(client, expected[name])


def test_an_upgrade_can_be_killed_at_any_stage(archive, expected, tmp_path):
    """Of a space with the marks of both formats. Each attempt is killed a little later."""
    name, template, attempts = "written-over-format-1", tmp_path / "template", tmp_path / "attempts"
    shutil.copytree(archive / name, template / "space")
    oldest = next(template.glob("space/data-*/collections/notes"))
    shutil.copytree(oldest, oldest.with_name("untouched"))
    command = [sys.executable, writers.__file__, "kill", "upgrade", template, attempts]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)})
    assert len(list(attempts.iterdir())) > 10
    for attempt in attempts.iterdir():
        with polyseme.open(attempt / "space") as client:
            assert client.describe_collection("untouched").documents == 40
            client.delete_collection("untouched")
            assert client.describe().size == len(expected[name]["entries"])
            assert client.get_documents(["added"]) == expected[name]["documents"][-1:]
            if int(attempt.name) % 5 == 0:
                assert_whole(client, expected[name])


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda log: flip_byte(Path(f"{log}-wal"), 9000), "acknowledged writes are lost"),
        (lambda log: log.unlink(), "is missing"),
    ],
)
def test_writes_that_it_has_lost_are_reported(archive, tmp_path, damage, reason):
    path = shutil.copytree(archive / "words", tmp_path / "space")
    damage(next(path.glob("writes/*.sqlite")))
    assert reason in str(refusal(polyseme.open, path))
    with pytest.raises(StoreError, match=reason):
        verify(path)


def test_a_rebuild_does_not_drop_its_writes(archive, tmp_path):
    path = shutil.copytree(archive / "written-over-format-1", tmp_path / "space")
    with pytest.raises(StoreError, match="--discard-writes"):
        make_space(path, *clustered(40, 8), replace=True)


@pytest.mark.parametrize("damage", [lambda file: flip_byte(file, 130), Path.unlink])
def test_a_rebuild_repairs_its_data(archive, expected, name, tmp_path, damage):
    path = shutil.copytree(archive / name, tmp_path / name)
    with polyseme.open(shutil.copytree(path, tmp_path / "whole")) as client:
        collections = client.describe().collections
    entries = expected[name]["entries"]
    source = list(entries), np.array([vector for vector, _ in entries.values()], np.float32)
    damage(next(path.glob("data-*/**/norms.npy")))
    with pytest.raises(polyseme.PolysemeError, match="would drop the writes"):
        polyseme.build(source, path, replace=True)
    polyseme.build(source, path, replace=True, discard_writes=True)
    assert not (path / "writes").exists()
    with polyseme.open(path) as client:
        assert (client.describe().size, client.describe().collections) == (
            len(entries),
            collections,
        )
        subsets = {each.name: each.dimensions for each in client.list_subsets()}
        assert subsets == expected[name]["subsets"]
        for collection, contents in expected[name].get("collections", {}).items():
            assert_collection_whole(client, collection, contents)
    verify(path)


def test_a_rebuild_repairs_a_space_without_writes_and_keeps_its_collections(tmp_path):
    path = extract("format-1.tar.xz", tmp_path) / "space"
    with polyseme.open(shutil.copytree(path, tmp_path / "whole")) as client:
        keys = list(client.neighbors(vector=np.ones(8), k=1000, exact=True).words)
        vectors, documents = np.array(client.vectors(keys)), client.search(k=100).ids
    flip_byte(next(path.glob("data-*/norms.npy")), 130)
    make_space(path, keys, vectors, replace=True)
    with polyseme.open(path) as client:
        assert client.search(k=100).ids == documents != []


def test_its_collections_can_be_copied_and_stay_as_they_are(archive, expected, tmp_path):
    path = shutil.copytree(archive / "written-over-format-1", tmp_path / "old")
    original = path / "collections/notes"
    before = (original / "manifest.json").read_bytes()
    space = make_space(tmp_path / "new", *clustered(40, 8))
    assert run_command("index", original, space, "--name", "copy").returncode == 0
    assert "already exists" in run_command("index", original, space, "--name", "copy").stderr
    assert (original / "manifest.json").read_bytes() == before
    with polyseme.open(space) as client:
        documents = client.get_documents(client.search(k=100).ids)
    assert documents == expected["written-over-format-1"]["documents"]


@pytest.mark.parametrize("moment", ["_updated_mirror", "_derive_fields", "_sqlite_writes"])
def test_a_backup_is_whole_though_another_process_upgrades_the_space(
    archive, expected, tmp_path, monkeypatch, moment
):
    path, step = shutil.copytree(archive / "sharded", tmp_path / "space"), getattr(upgrade, moment)

    def overtaken(*arguments):
        monkeypatch.setattr(upgrade, moment, step)
        upgrade.upgrade(path, "space")
        return step(*arguments)

    monkeypatch.setattr(upgrade, moment, overtaken)
    back_up(path, tmp_path / "backup")
    with polyseme.open(tmp_path / "backup") as client:
        assert_whole(client, expected["sharded"])
