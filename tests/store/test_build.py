"""Building spaces."""

import json
import mmap

import numpy as np
import pytest

from polyseme_server.errors import AlreadyExists, SourceError
from polyseme_server.storage.folder import FORMAT_VERSION
from polyseme_server.vectors.space.stored import open_space
from support import clustered, make_space, serving

THREE = ["a", "b", "c"], [[1, 0, 0], [0.9, 0.1, 0], [-1, 0, 1]]


@pytest.mark.parametrize("size", [1, 2, 3])
def test_the_smallest_spaces_answer(tmp_path, size):
    with serving(make_space(tmp_path / "s", THREE[0][:size], THREE[1][:size])) as client:
        assert client.neighbors("a").words == THREE[0][1:size]
        assert set(client.neighbors("a", context="b c").words) == set(THREE[0][1:size])
        assert client.describe().size == size


def test_a_build_is_seeded_mapped_and_free_of_pickles(tmp_path):
    paths = [make_space(tmp_path / name, *clustered(4500, 8)) for name in "ab"]
    first, second = (json.loads((path / "manifest.json").read_text()) for path in paths)
    assert first["files"] == second["files"]
    assert first["format_version"] == FORMAT_VERSION
    assert first["info"]["settings"]["seed"] == 0
    space = open_space(paths[0])
    assert isinstance(space.segments[0].matrix.vectors.base, mmap.mmap)
    for name in first["files"]:
        assert not np.load(space.folder.directory / name, allow_pickle=False).dtype.hasobject


def test_a_space_is_overwritten_only_when_asked(tmp_path):
    path = make_space(tmp_path / "s", *THREE)
    (path / "notes.txt").write_text("mine")
    with pytest.raises(AlreadyExists, match="--replace"):
        make_space(path, ["x"], [[1]])
    assert open_space(path).size == 3
    make_space(path, ["x"], [[1]], replace=True)
    assert open_space(path).size == 1
    assert (path / "notes.txt").read_text() == "mine"
    assert len(list(path.glob("data-*"))) == 1


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json"])
def test_another_folder_or_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("{}")
    for target in (tmp_path, tmp_path / name):
        with pytest.raises(AlreadyExists, match="not a Polyseme space"):
            make_space(target, *THREE, replace=True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "{}")]


def test_an_empty_folder_is_built_into(tmp_path):
    assert open_space(make_space(tmp_path, *THREE)).size == 3


@pytest.mark.parametrize(("row", "reason"), [([0, 0], "zero"), ([1e6, 0], "too large for float16")])
def test_a_failed_build_leaves_nothing(tmp_path, row, reason):
    with pytest.raises(SourceError, match=reason):
        make_space(tmp_path / "s", ["a"], [row], precision="float16")
    assert not list(tmp_path.iterdir())


def test_a_sparse_non_negative_source_is_its_own_code(tmp_path):
    words = ["apple", "pear", "laptop", "river"]
    rows = [[0.7, 0, 0.2, 0], [0.9, 0, 0, 0], [0, 0, 0.8, 0], [0, 0.6, 0, 0.1]]
    with serving(make_space(tmp_path / "s", words, rows)) as client:
        assert client.describe().senses == 4
        assert client.top_words(sense=2) == client.top_words(dimension=2, k=2)
        assert client.contextualize("apple", "laptop", "product").vector == [0, 0, 1, 0]
        assert client.neighbors("apple", context="laptop")[0].word == "laptop"
        assert not client.neighbors("apple", context="river", method="product").context_applied
