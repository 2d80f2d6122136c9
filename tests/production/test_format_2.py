"""Spaces as commit 8b26717 stored them. If this fails, users' spaces break: mend the code."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import polyseme
from polyseme_server.build.compaction import compact
from production.harness import mounted

SPACES = ["words", "sharded", "written-over-format-1"]


def extract(name, folder):
    with tarfile.open(Path(__file__).with_name(name)) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # since Python 3.11.4
        archive.extractall(folder)
    return folder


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
