"""Spaces that commit 101fb3b stored take writes, and open where nothing can be written."""

import json

import numpy as np
import pytest

from polyseme import NotFoundError
from polyseme_server.build.compaction import compact
from production.harness import extract, mounted, refusal
from support import run_command, serving
from writes.reference import Reference


@pytest.fixture
def folder(tmp_path):
    return extract("format-1.tar.xz", tmp_path / "stored")


def test_its_ids_are_exact(folder):
    with serving(folder / "items") as client:
        assert client.describe().keys == "ids"
        for asked, meant in (("AB3X", "aB3x"), ("sku_1", "SKU-1")):
            error = refusal(client.neighbors, asked)
            assert (type(error), error.suggestions[0]) == (NotFoundError, meant)


def test_it_opens_whole_on_a_read_only_mount(folder, tmp_path):
    source = json.loads((folder / "source.json").read_text())
    with (
        mounted(tmp_path / "disk", "--bind", "-o", "ro", folder) as disk,
        serving(disk / "space") as client,
    ):
        assert client.vectors(source["words"]) == source["rows"]
        assert len(client.neighbors("another", subset="part")) == 10
        document = source["documents"][0]
        assert client.search(document["text"], "notes")[0].id == document["id"]


def test_it_takes_writes_and_keeps_all_that_it_stores(folder):
    source, path = json.loads((folder / "source.json").read_text()), folder / "space"
    words, rows, document = source["words"], np.array(source["rows"]), source["documents"][0]
    reference = Reference(words, rows)
    with serving(path) as client:
        before, senses = client.describe(), client.contextualize(words[0]).senses
        for each in (client, reference):
            each.upsert(["new", words[1]], rows[:2] + 0.25, [{"a": 1}, {"a": 2}])
            each.delete(words[2:9:2])
        for _ in range(2):
            for subset, dimensions in ((None, None), *source["subsets"].items()):
                found = client.neighbors(words[0], subset=subset, exact=True)
                scores = reference.cosines(rows[0], dimensions)
                reference.assert_ranking(found, scores, 10, left_out=[words[0]])
            assert client.neighbors(words[0], filters={"a": 2}).words == [words[1]]
            assert client.neighbors(words[0], sense=senses[0].id)
            assert client.vectors(["ANOTHER"]).words == [source["aliases"]["another"]]
            assert client.search(document["text"], "notes")[0].id == document["id"]
            assert client.describe().space_version == before.space_version
            compact(path)
    assert run_command("verify", path).returncode == 0
