"""Writers that are killed, run out of room, or meet each other."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from polyseme import PolysemeError
from polyseme_server.errors import AlreadyExists, Busy, StoreError
from polyseme_server.storage.files import locked
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.publish import publish
from polyseme_server.vectors.space.stored import open_space
from production import writers
from production.harness import Code, mounted, refusal
from support import clustered, make_space, serving


def state(parent):
    """Which vectors and subsets the space has, once every byte has been checked."""
    if not (parent / "space").exists():
        return None
    space = open_space(parent / "space")
    space.folder.verify()
    subsets = {name: space.subsets.get(name, "").view for name in space.subsets.names()}
    sources = {"old": writers.OLD[1], "new": writers.NEW[1]}
    (vectors,) = [
        key for key, rows in sources.items() if (space.vectors(space.ranks()) == rows).all()
    ]
    return vectors, {name: view.dimensions.tolist() for name, view in subsets.items()}


def debris(parent):
    """Hidden files, and data that no manifest names."""
    manifests = parent.rglob("manifest.json")
    folders = [
        Folder(file.parent, "space" if file.parent.parent == parent else "subset")
        for file in manifests
    ]
    named = {each.directory for each in folders}
    named |= {each.log.path for each in folders if each.has_log}
    return [*parent.rglob(".*"), *({*parent.rglob("data-*"), *parent.rglob("log-*")} - named)]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    parent = tmp_path_factory.mktemp("template")
    make_space(parent / "space", *writers.OLD, senses=0)
    writers.subset(parent, "kept", [0, 1])
    return parent


@pytest.fixture
def parent(template, tmp_path):
    return shutil.copytree(template, tmp_path / "parent")


@pytest.mark.parametrize("fault", ["kill", "fill"])
@pytest.mark.parametrize(
    ("writer", "after"),
    [
        ("build", ("new", {})),
        ("replace", ("new", {"kept": [0, 1]})),
        ("subset", ("old", {"kept": [0, 1], "added": [3, 4, 5]})),
    ],
)
def test_a_fault_at_any_stage_leaves_a_whole_state(fault, writer, after, parent, tmp_path):
    if writer == "build":
        shutil.rmtree(parent / "space")
    before, attempts = state(parent), tmp_path / "attempts"
    command = [sys.executable, writers.__file__, fault, writer, parent, attempts]
    paths = os.pathsep.join(sys.path)
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": paths})

    *failed, finished = sorted(attempts.iterdir(), key=lambda path: int(path.name))
    assert len(failed) >= 4
    assert (state(finished), debris(finished)) == (after, [])
    for attempt in failed:
        if fault == "fill":
            assert (state(attempt), debris(attempt)) == (before, [])
        else:
            assert state(attempt) in (before, after)
            writers.WRITERS[writer](attempt)
            assert (state(attempt), debris(attempt)) == (after, [])


def test_a_disk_that_is_really_full(template, tmp_path):
    with mounted(tmp_path / "disk", "-t", "tmpfs", "-o", "size=1m", "tmpfs") as disk:
        before = state(shutil.copytree(template, disk, dirs_exist_ok=True))
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free))
        with serving(disk / "space") as client:
            error = refusal(client.create_subset, "added", [3])
            assert error.code is Code.FAILED_PRECONDITION
            assert str(disk) not in str(error)
        for _ in range(3):
            with pytest.raises(StoreError, match="No space left"):
                writers.build(disk)
            assert (state(disk), debris(disk)) == (before, [])
            os.truncate(disk / "filler", (disk / "filler").stat().st_size - 16384)
        (disk / "filler").unlink()
        writers.build(disk)
        assert state(disk) == ("new", before[1])


def test_a_space_on_a_read_only_mount(template, tmp_path):
    with (
        mounted(tmp_path / "disk", "--bind", "-o", "ro", template) as disk,
        serving(disk / "space") as client,
    ):
        assert len(client.neighbors("w1", subset="kept")) == 10
        assert "read-only" in str(refusal(client.create_subset, "added", [3]))
        assert "read-only" in str(refusal(client.delete_subset, "kept"))


@pytest.mark.parametrize("other", [clustered(30, 7), clustered(30, 6, seed=2)])
def test_replace_stops_where_a_subset_would_be_lost(parent, other):
    before = state(parent)
    with pytest.raises(StoreError, match=r"would lose.*kept"):
        make_space(parent / "space", *other, senses=0, replace=True)
    assert (state(parent), debris(parent)) == (before, [])


def test_replace_mends_a_damaged_space_and_keeps_its_subsets(parent):
    next(parent.rglob("vectors.npy")).unlink()
    make_space(parent / "space", *writers.OLD, senses=0, replace=True)
    assert (state(parent), debris(parent)) == (("old", {"kept": [0, 1]}), [])


def test_a_folder_of_other_files_is_never_replaced(tmp_path):
    (tmp_path / "space").mkdir()
    (notes := tmp_path / "space" / "notes.txt").write_text("mine")
    with pytest.raises(AlreadyExists, match="not a Polyseme space"):
        writers.build(tmp_path)
    assert list((tmp_path / "space").iterdir()) == [notes]


@pytest.mark.parametrize("make", [lambda path: path.touch(), lambda path: path.symlink_to("gone")])
def test_a_file_or_a_broken_link_is_never_replaced(tmp_path, make):
    make(target := tmp_path / "space")
    with pytest.raises(AlreadyExists, match="not a Polyseme space"):
        writers.build(tmp_path)
    assert list(tmp_path.iterdir()) == [target]
    assert not target.is_dir()


def test_a_folder_is_not_judged_while_another_writer_changes_it(tmp_path):
    (half_done := tmp_path / "space" / f"data-{'0' * 16}").mkdir(parents=True)
    with locked(half_done.parent), pytest.raises(Busy):
        writers.build(tmp_path)


def test_a_build_and_a_subset_keep_each_other_out(parent):
    with serving(parent / "space") as client:
        with suppress(KeyboardInterrupt), publish(parent / "space", "space", replace=True):
            waited = refusal(client.create_subset, "added", [3], timeout=0.3)
            assert waited.code is Code.DEADLINE_EXCEEDED
            with pytest.raises(Busy):
                writers.build(parent)
            raise KeyboardInterrupt
        with open_space(parent / "space").subsets.publish("added"), pytest.raises(Busy):
            writers.build(parent)


def test_a_writer_whose_new_folder_another_takes_away_is_told_to_try_again(tmp_path, monkeypatch):
    make = os.mkdir

    def lose_the_race(path, *mode):
        if str(path).endswith(".space.partial"):
            raise FileExistsError(path)
        make(path, *mode)

    monkeypatch.setattr(os, "mkdir", lose_the_race)
    with pytest.raises(Busy), publish(tmp_path / "space", "space"):
        pass


def test_racing_writers_leave_one_whole_version(tmp_path):
    def write(target, value):
        with suppress(Busy), publish(target, "space", replace=True) as draft:
            draft.save("first", np.full(100, value))
            draft.save("second", np.full(100, value))

    with ThreadPoolExecutor(4) as pool:
        for number in range(25):
            target = tmp_path / str(number) / "space"
            list(pool.map(write, [target] * 12, range(12)))
            (folder := Folder(target, "space")).verify()
            assert (folder.array("first") == folder.array("second")).all()
            assert debris(target.parent) == []


def test_racing_subsets_of_one_name_have_one_winner(parent):
    def create(client, dimension):
        try:
            return client.create_subset("added", [dimension, 5]).dimensions
        except PolysemeError as error:
            assert error.code is Code.ALREADY_EXISTS

    with (
        serving(parent / "space") as one,
        serving(parent / "space") as other,
        ThreadPoolExecutor(4) as pool,
    ):
        (winner,) = filter(None, pool.map(create, [one, other] * 2, range(4)))
    assert state(parent) == ("old", {"kept": [0, 1], "added": winner})
