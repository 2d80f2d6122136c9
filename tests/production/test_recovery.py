"""What is kept, and what still answers, when part of a space is lost or damaged."""

import shutil
import time

import pytest

from polyseme_server.errors import AlreadyExists
from polyseme_server.storage.files import locked
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.publish import publish
from production.harness import Code, eventually, flip_byte, health, refusal
from support import clustered, make_space, serving


@pytest.mark.parametrize("replace", [False, True])
def test_a_space_without_its_manifest_is_not_built_over(own_path, replace):
    (own_path / "manifest.json").unlink()
    before = set(own_path.rglob("*"))
    with pytest.raises(AlreadyExists, match=r"no manifest\.json"):
        make_space(own_path, *clustered(40, 12), senses=0, replace=replace)
    assert set(own_path.rglob("*")) == before


def test_a_killed_first_build_in_an_existing_folder_is_cleared(tmp_path):
    (tmp_path / "empty").mkdir()
    with publish(tmp_path / "empty", "space") as draft:
        draft.save("vectors", [1.0])
        draft.start_log()
        killed = shutil.copytree(tmp_path / "empty", tmp_path / "killed")
    make_space(killed, *clustered(40, 12), senses=0)
    folder = Folder(killed, "space")
    assert set(killed.iterdir()) == {killed / "manifest.json", folder.directory, folder.log.path}


@pytest.mark.parametrize("cleared", [False, True])
def test_a_damaged_replacement_is_taken_up_once_it_is_mended(own_path, tmp_path, cleared):
    other = make_space(tmp_path / "other", *clustered(40, 12), senses=0)
    flip_byte(next(other.rglob("vectors.npy")), 1000)
    (link := tmp_path / "current").symlink_to(own_path)
    with serving(link) as client:
        old = client.neighbors("w1").space_version
        (tmp_path / "next").symlink_to(other)
        (tmp_path / "next").replace(link)
        if cleared:
            shutil.rmtree(own_path)
        assert client.neighbors("w1").space_version == old
        assert health(client.address) == "SERVING"
        flip_byte(next(other.rglob("vectors.npy")), 1000)
        eventually(lambda: client.neighbors("w1").space_version != old, 10)


def test_a_delete_that_expires_while_waiting_deletes_nothing(own_path):
    with serving(own_path) as client:
        client.create_subset("part", [0, 1])
        with locked(next(own_path.glob("*/subsets"))):
            assert refusal(client.delete_subset, "part", timeout=0.2).code is Code.DEADLINE_EXCEEDED
            time.sleep(0.2)
        time.sleep(0.2)
        assert client.describe().subsets == ["part"]


def test_a_damaged_manifest_leaves_the_other_subsets_listed(own_path):
    with serving(own_path) as client:
        client.create_subset("bad", [0, 1])
        client.create_subset("good", [2, 3])
        flip_byte(next(own_path.glob("*/subsets/bad/manifest.json")), 60)
        listed = {subset.name: subset.dimensions for subset in client.list_subsets()}
        assert listed == {"bad": [], "good": [2, 3]}
        client.delete_subset("bad")
