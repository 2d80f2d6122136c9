"""Damaged spaces, and spaces that are replaced while they are served."""

import hashlib
import json
import os
import re
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from oracle import assert_ranking, standardized, unit
from polyseme_server.api import registry
from polyseme_server.cli import main
from polyseme_server.errors import StoreError
from polyseme_server.storage import checksums
from polyseme_server.storage.folder import Folder, manifest_bytes
from polyseme_server.vectors.space.stored import open_space
from production.harness import Code, eventually, flip_byte, health, load, refusal, wait_for_more
from support import clustered, make_space, run_command, serving


@pytest.fixture(autouse=True)
def quick_mending(monkeypatch):
    monkeypatch.setattr(registry, "INSPECTION_SECONDS", 0.1)


def test_verify_finds_a_flipped_byte_in_any_file(own_path, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with serving(own_path) as client:
        client.create_subset("part", [0, 1])
    assert main(["verify", str(own_path)]) == 0
    files = [file for file in own_path.rglob("*") if file.is_file()]
    assert len(files) > 15
    for file in files:
        size = file.stat().st_size
        for position in (0, size // 2, size - 1):
            flip_byte(file, position)
            assert main(["verify", str(own_path)]) == 1
            assert file.name in capsys.readouterr().err
            flip_byte(file, position)


def test_every_byte_of_a_manifest_counts(own_path):
    manifest = own_path / "manifest.json"
    for position in range(manifest.stat().st_size):
        flip_byte(manifest, position)
        with pytest.raises(StoreError):
            Folder(own_path, "space")
        flip_byte(manifest, position)


def truncate(path):
    os.truncate(next(path.rglob("vectors.npy")), 1000)


def flip(path):
    flip_byte(next(path.rglob("vectors.npy")), 1000)


def make_newer(path):
    manifest = json.loads((path / "manifest.json").read_text())
    (path / "manifest.json").write_bytes(manifest_bytes(manifest | {"format_version": 99}))


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (truncate, "vectors.npy is truncated"),
        (flip, "vectors.npy is damaged"),
        (make_newer, "format 99, newer than the format"),
    ],
)
def test_the_server_refuses_a_space_and_says_why(own_path, damage, reason):
    damage(own_path)
    with pytest.raises(StoreError, match=reason), serving(own_path):
        pass


def test_the_command_says_why_without_a_traceback(own_path):
    truncate(own_path)
    result = run_command("serve", own_path, "--port", 0)
    assert result.returncode == 1
    assert result.stderr.startswith("polyseme: error:")
    assert "is truncated" in result.stderr


@pytest.mark.parametrize(
    "command",
    [["neighbors", "w1", "--space"], ["compact"], ["index", "--name", "notes", "documents.jsonl"]],
)
def test_no_command_works_on_a_damaged_space(own_path, command, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(checksums, "_REMEMBERED_BYTES", 0)
    monkeypatch.setattr(checksums, "_SETTLING_SECONDS", 0)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    Path("documents.jsonl").write_text('{"id": "a", "text": "w1"}')
    open_space(own_path)  # It is remembered as whole,
    file = next(own_path.rglob("vectors.npy"))
    before = file.stat()
    eventually(lambda: time.time() > before.st_ctime + 0.05)
    flip(own_path)  # and then changes with no trace in its size or date.
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert main([*command, str(own_path)]) == 1
    assert "vectors.npy is damaged" in capsys.readouterr().err


def test_large_files_are_read_once_but_always_by_verify(own_path, monkeypatch, tmp_path):
    monkeypatch.setattr(checksums, "_REMEMBERED_BYTES", 0)
    monkeypatch.setattr(checksums, "_SETTLING_SECONDS", 0)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    read, digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *a: read.append(a) or digest(*a))
    files = len(list(open_space(own_path).folder.directory.iterdir()))
    assert len(read) == files
    folder = open_space(own_path).folder
    assert len(read) == files
    folder.verify()
    assert len(read) == 2 * files


def test_a_space_that_is_damaged_while_served_stops_answering(own_path):
    with serving(own_path) as client:
        client.retries = 0
        assert client.describe().size == 300
        flip(own_path)
        eventually(lambda: health(client.address) == "NOT_SERVING")
        error = refusal(client.neighbors, "w1")
        assert error.code is Code.UNAVAILABLE
        assert "checksums" in str(error)

        make_space(own_path, *clustered(40, 12), senses=0, replace=True)
        eventually(lambda: health(client.address) == "SERVING")  # with no call to prompt it
        assert client.describe().size == 40


def test_a_damaged_subset_fails_alone(tmp_path):
    own_path = make_space(tmp_path / "space", *clustered(4500, 4), senses=0)  # It gets an index.
    with serving(own_path) as client:
        client.create_subset("part", [0, 1])
        flip_byte(next(own_path.glob("*/subsets/part/*/ivf_lists.npy")), 200)
        assert refusal(client.neighbors, "w1", subset="part").code is Code.FAILED_PRECONDITION
        assert len(client.neighbors("w1")) == 10
        client.create_subset("part", [0, 1], replace=True)
        assert len(client.neighbors("w1", subset="part")) == 10


def test_a_copy_is_taken_up_only_once_it_is_whole(own_path, tmp_path):
    other = make_space(tmp_path / "other", *clustered(40, 12), senses=0)
    with serving(own_path) as client:
        shutil.copy(other / "manifest.json", own_path)
        assert client.describe().size == 300
        shutil.copytree(other, own_path, dirs_exist_ok=True, ignore=lambda *_: ["manifest.json"])
        eventually(lambda: client.describe().size == 40)


def test_a_link_can_be_pointed_at_another_build(own_path, tmp_path):
    other = make_space(tmp_path / "other", *clustered(40, 12), senses=0)
    (link := tmp_path / "current").symlink_to(own_path)
    with serving(link) as client:
        assert client.describe().size == 300
        (tmp_path / "next").symlink_to(other)
        (tmp_path / "next").replace(link)
        assert (client.describe().name, client.describe().size) == ("current", 40)


def test_replacing_under_load_fails_no_call_and_mixes_no_versions(tmp_path):
    path, part, builds = tmp_path / "space", [1, 4, 7], {}

    def build(seed):
        words, rows = clustered(200, 12)  # One model, in which all but w0 trade places.
        words = [words[0], *(f"{word}-{seed}" for word in words[1:])]
        rows[1:] = np.random.default_rng(seed).permutation(rows[1:])
        make_space(path, words, rows, senses=0, replace=True)
        builds[Folder(path, "space").version] = words, rows

    build(0)
    with serving(path) as client:
        client.retries = 0
        client.create_subset("part", part)
        with load(
            lambda: ("whole", [client.neighbors("w0")]),
            lambda: ("part", client.neighbors_batch(["w0"] * 3, subset="part")),
            lambda: ("names", [subset.name for subset in client.list_subsets()]),
        ) as results:
            for seed in range(1, 5):
                wait_for_more(results, 60)
                build(seed)
            wait_for_more(results, 200)

    seen = set()
    for kind, answers in results:
        if kind == "names":
            assert answers == ["part"]
            continue
        (version,) = {answer.space_version for answer in answers}
        words, rows = builds[version]
        points = unit(rows if kind == "whole" else standardized(rows)[:, part])
        assert answers[-1].words == [words[item.rank] for item in answers[-1]]
        assert_ranking(answers[-1], points @ points[0], 10, np.arange(200) > 0)
        seen.add(version)
    assert len(seen) >= 4


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_replaced_version_gives_its_disk_space_back(own_path):
    with serving(own_path) as client:
        client.create_subset("part", [0, 1])
        client.neighbors("w1", subset="part")
        client.create_collection("notes")
        client.upsert_documents([{"id": "a", "text": "w1 w2"}])
        client.search("w1")
        make_space(own_path, *clustered(300, 12), senses=0, replace=True)
        assert [hit.id for hit in client.search("w1")] == ["a"]
        maps = Path("/proc/self/maps")
        eventually(lambda: not re.search(rf"{own_path}.*\(deleted\)", maps.read_text()), 20)
