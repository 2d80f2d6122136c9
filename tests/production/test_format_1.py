"""A space as format 1 stored it. If this fails, users' spaces break: mend the code."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

from oracle import assert_ranking, standardized, unit
from production.harness import extract, mounted
from support import make_space, run_command, serving


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = extract("format-1.tar.xz", tmp_path_factory.mktemp("format-1"))
    source = json.loads((folder / "source.json").read_text())
    with serving(folder / "space") as client:
        yield SimpleNamespace(path=folder / "space", client=client, **source)


def test_it_verifies(stored):
    assert run_command("verify", stored.path).returncode == 0


def test_words_and_aliases(stored):
    assert stored.client.vectors(stored.words) == stored.rows
    for alias, word in stored.aliases.items():
        assert stored.client.vectors([alias]) == [stored.rows[stored.words.index(word)]]
    assert stored.client.vectors([stored.words[9].upper()]).words == [stored.words[9]]
    assert_ranking(stored.client.top_words(3), np.array(stored.rows)[:, 3], 10)


@pytest.mark.parametrize("subset", [None, "part"])
def test_its_indexes_find_the_true_neighbors(stored, subset):
    client, rows = stored.client, np.array(stored.rows)
    assert "IVF" in (client.list_subsets()[0] if subset else client.describe()).index
    points = unit(standardized(rows)[:, stored.subsets[subset]] if subset else rows)
    right, asked = 0, range(0, len(rows), 42)
    for row in asked:
        scores, others = points @ points[row], np.arange(len(rows)) != row
        exact = client.neighbors(stored.words[row], subset=subset, exact=True)
        assert_ranking(exact, scores, 10, others)
        found = client.neighbors(stored.words[row], subset=subset)
        right += sum(scores[item.rank] >= exact[-1].score - 1e-5 for item in found)
    assert right / (10 * len(asked)) >= 0.96


def test_senses(stored):
    client = stored.client
    codes = np.zeros((len(stored.codes), client.describe().senses))
    for code, (senses, weights) in zip(codes, stored.codes):
        code[senses] = weights
    for sense, weights in enumerate(codes.T):
        found = client.top_words(sense=sense, k=3, max_rank=len(codes))
        assert_ranking(found, weights, 3, weights > 0, tolerance=1e-3)
    word, *context = stored.words[:40]
    product = codes[0] * codes[1:40].sum(axis=0)
    np.testing.assert_allclose(
        client.contextualize(word, context, "product").vector, unit(product), atol=1e-3
    )
    found = client.neighbors(word, context=context)
    assert found.context_applied
    assert found.words != client.neighbors(word).words


def assert_finds_documents(client, documents):
    for document in documents:
        best = client.search(document["text"], "notes", filters={"shelf": document["shelf"]})[0]
        assert (best.id, best.snippet) == (document["id"], document["text"])
    word = documents[0]["text"].split()[0]
    hits = client.search(word, k=len(documents))
    literal = {hit.id for hit in hits if hit.matches[0].word == word}
    assert literal == {document["id"] for document in documents if word in document["text"].split()}


def test_its_collection(stored):
    assert_finds_documents(stored.client, stored.documents)


@pytest.mark.parametrize("is_read_only", [False, True])
def test_every_document_and_field_of_its_collection(stored, tmp_path, is_read_only):
    path = extract("format-1.tar.xz", tmp_path / "stored") / "space"
    with ExitStack() as stack:
        if is_read_only:
            path = stack.enter_context(mounted(tmp_path / "ro", "--bind", "-o", "ro", path))
        client = stack.enter_context(serving(path))
        assert client.get_documents(each["id"] for each in stored.documents) == stored.documents
        if not is_read_only:
            client.delete_documents([stored.documents[0]["id"]])
            assert_finds_documents(client, stored.documents[1:])
            client.delete_collection("notes")
            assert client.describe().collections == []


def test_replacing_it_carries_over_what_it_stores(stored, tmp_path):
    path = extract("format-1.tar.xz", tmp_path) / "space"
    make_space(path, stored.words[:400], stored.rows[:400], senses=0, replace=True)
    with serving(path) as client:
        assert {each.name: each.dimensions for each in client.list_subsets()} == stored.subsets
        assert_finds_documents(client, stored.documents)
