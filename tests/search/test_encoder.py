"""With the real model, which is downloaded."""

import argparse
import os
import shutil

import numpy as np
import pytest

from polyseme_server.cli.settings import add_access_settings, read_access
from polyseme_server.documents.storage import writing
from polyseme_server.models import encoder
from polyseme_server.serving.access import Access
from production.harness import Code, refusal
from support import serving

MODEL = "Xenova/all-MiniLM-L6-v2"
NOTES = {
    "locked": "I forgot my password and cannot get into my account",
    "parcel": "My parcel has not arrived yet",
    "pump": "Seal for the XJ-9000",
    "other pump": "Seal for the XJ-8000",
    "blank": "",
}
needs_hub = pytest.mark.skipif(not os.environ.get("POLYSEME_TEST_HUB"), reason="downloads a model")


@pytest.fixture
def client(space):
    with serving(space, access=Access(encoders=[MODEL])) as client:
        client.create_collection("help", encoder=MODEL)
        client.upsert_documents({"id": id_, "text": text, "n": 1} for id_, text in NOTES.items())
        yield client


def test_a_caller_chooses_only_among_allowed_encoders(space):
    add_access_settings(parser := argparse.ArgumentParser())
    access = read_access(parser.parse_args(["--allow-encoder", "some/other, a/third"]))
    assert access.encoders == ["some/other", "a/third"]
    with serving(space, access=access) as client:
        for name in (MODEL, str(space)):
            error = refusal(client.create_collection, "help", encoder=name)
            assert (error.code, "some/other" in str(error)) == (Code.PERMISSION_DENIED, True)
        client.create_collection("plain")
        assert "no encoder" in str(refusal(client.embed, ["a"], collection="plain"))


def test_a_folder_without_a_model_is_named(space, command, tmp_path):
    (tmp_path / "notes.csv").write_text("id,text\na,wing\n")
    arguments = ["index", tmp_path / "notes.csv", space, "--name", "notes", "--encoder", tmp_path]
    assert "it has no onnx/model_quantized.onnx" in command(*arguments)[1]
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("{}")
    assert "not a model in ONNX form" in command(*arguments)[1]


@needs_hub
def test_finds_by_meaning_and_says_so(client):
    (hit,) = client.search("login trouble")
    query, text, blank = client.embed(["login trouble", NOTES["locked"], " "], collection="help")
    assert (hit.id, hit.matches, blank.vector) == ("locked", [], None)
    assert hit.encoder_similarity == pytest.approx(np.dot(query.vector, text.vector), abs=1e-3)
    assert client.search("login trouble", facets=["n"]).facets == {"n": {1: 1}}
    assert client.search("login trouble", filters={"id": {"$ne": "locked"}}) == []
    assert client.search("XJ-9000").ids == client.search(like="other pump").ids == ["pump"]
    client.upsert_documents([{"id": "locked", "text": "The package is late"}])
    assert client.search("login trouble") == []
    assert set(client.search("delayed delivery").ids) == {"parcel", "locked"}


@needs_hub
def test_serves_from_its_own_copy_of_the_model(space, client, tmp_path, monkeypatch):
    assert len(client.describe_collection().encoder_revision) == 40
    monkeypatch.setattr(encoder, "_open", {})
    monkeypatch.delattr(encoder, "Source")
    with serving(shutil.copytree(space, tmp_path / "copy")) as other:
        assert other.search("login trouble").ids == ["locked"]


@needs_hub
def test_an_index_and_recent_vectors_answer_together(space, client, command, monkeypatch):
    monkeypatch.setattr(writing, "_LEAST_INDEXED", 100)
    client.upsert_documents({"id": n, "text": f"Cannot log in, case {n}"} for n in range(250))
    command("index", space / "collections/help", space, "--name", "help", "--replace")
    assert list(space.rglob("vectors/columns.npy"))
    client.upsert_documents([{"id": "new", "text": "The site rejects my credentials", "n": 1}])
    assert set(client.search("login trouble", filters={"n": 1}).ids) == {"locked", "new"}
    assert command("verify", space)[0] == 0
