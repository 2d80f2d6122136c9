"""Collections with an encoder: a tiny random one, or a real one that is downloaded."""

import argparse
import shutil
import sys

import numpy as np
import pytest

from polyseme_server.cli.settings import add_access_settings, read_access
from polyseme_server.documents.storage import indexing
from polyseme_server.models import copies, encoder
from polyseme_server.serving.access import Access
from production.harness import Code, refusal
from support import needs_hub, serving

MODEL = "Xenova/all-MiniLM-L6-v2"
NOTES = {
    "locked": "I forgot my password and cannot get into my account",
    "parcel": "My parcel has not arrived yet",
    "pump": "Seal for the XJ-9000",
    "other pump": "Seal for the XJ-8000",
    "blank": "",
}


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
def test_serves_from_its_own_copy_of_the_model(space, client, command, tmp_path, monkeypatch):
    assert len(client.describe_collection().encoder_revision) == 40
    monkeypatch.setattr(copies, "_open", {})
    monkeypatch.delattr(encoder, "Source")
    with serving(shutil.copytree(space, tmp_path / "copy")) as other:
        assert other.search("login trouble").ids == ["locked"]
    again = ["index", space / "collections/help", space, "--name", "help", "--replace"]
    assert command(*again)[0] == command(*again, "--encoder", MODEL)[0] == 0


@needs_hub
def test_an_index_and_recent_vectors_answer_together(space, client, command, monkeypatch):
    monkeypatch.setattr(indexing, "_LEAST_INDEXED", 100)
    client.upsert_documents({"id": n, "text": f"Cannot log in, case {n}"} for n in range(250))
    command("index", space / "collections/help", space, "--name", "help", "--replace")
    assert list(space.rglob("vectors/columns.npy"))
    client.upsert_documents([{"id": "new", "text": "The site rejects my credentials", "n": 1}])
    assert set(client.search("login trouble", filters={"n": 1}).ids) == {"locked", "new"}
    assert command("verify", space)[0] == 0


@pytest.fixture
def notes(space, command, tiny_models, tmp_path):
    """Indexes one note under a copy of a tiny model, and gives the model's folder."""
    model = shutil.copytree(tiny_models / "bert-prompts", tmp_path / "model")
    (tmp_path / "notes.csv").write_text("id,text\na,the river bank\n")
    status, said = command(
        "index", tmp_path / "notes.csv", space, "--name", "n", "--encoder", model
    )
    assert (status, "'ask: ', 'show: '" in said) == (0, True)
    return model


def test_queries_and_documents_get_their_own_prompts(space, notes):
    with serving(space) as client:
        (hit,) = client.search("river")
    model = encoder.Encoder(next(space.rglob("encoder")))
    expected = model.encode_query("river") @ model.encode("the river bank")
    assert hit.encoder_similarity == pytest.approx(expected, abs=1e-3)
    assert abs(model.encode("river") @ model.encode("the river bank") - expected) > 2e-3


def test_indexing_again_keeps_the_model_until_it_is_named_anew(space, notes, command):
    def revision_after(*options):
        own = space / "collections/n"
        assert command("index", own, space, "--name", "n", "--replace", *options)[0] == 0
        with serving(space) as client:
            return client.describe_collection().encoder_revision

    first = revision_after()
    (notes / "1_Pooling/config.json").write_text('{"pooling_mode": "cls"}')
    assert revision_after("--language", "de") == first
    second = revision_after("--encoder", notes)
    assert second != first
    assert revision_after("--encoder", notes, "--pooling", "mean") == first
    shutil.rmtree(notes)
    assert revision_after() == first


def test_other_options_need_only_the_collections_copy_of_the_model(space, notes, command):
    def index(source, name, *options):
        return command("index", source, space, "--name", name, "--replace", *options)

    def recipe(name):
        found = encoder.stored_recipe(next(space.glob(f"collections/{name}/data-*/encoder")))
        return found.pooling, found.query_prompt, found.document_prompt

    file, options = notes.with_name("notes.csv"), ["--query-prompt", "q: ", "--pooling", "cls"]
    assert index(file, "fetched", "--encoder", notes, *options)[0] == 0
    shutil.rmtree(notes)
    assert index(space / "collections/n", "copy")[0] == 0
    assert "is not one of" in index(file, "n", "--encoder", notes, "--pooling", "median")[1]
    assert index(file, "n", "--encoder", notes, *options)[0] == 0
    assert recipe("n") == recipe("fetched") == (["cls"], "q: ", "show: ")
    assert recipe("copy") == (["mean"], "ask: ", "show: ")
    assert command("verify", space)[0] == 0
    with serving(space) as client:
        kept, fetched = (client.describe_collection(n).encoder_revision for n in ("n", "fetched"))
        assert kept == fetched != client.describe_collection("copy").encoder_revision


def test_an_option_that_is_left_out_goes_back_to_the_models_default(space, notes, command):
    again = ["index", space / "collections/n", space, "--name", "n", "--replace"]
    assert "'q: ', 'show: '" in command(*again, "--encoder", notes, "--query-prompt", "q: ")[1]
    stored = next(space.rglob("encoder"))
    assert not encoder.can_change_options(stored, {"query_prompt": "q: "}, {})
    assert "'ask: ', 'show: '" in command(*again, "--encoder", notes)[1]


@pytest.mark.parametrize("fault", ["damaged", "unloadable"])
def test_a_model_that_cannot_load_leaves_the_documents_readable(space, notes, monkeypatch, fault):
    monkeypatch.setattr(copies, "_open", {})
    if fault == "damaged":
        next(space.rglob("model.onnx")).write_bytes(b"rot")
    else:
        monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with serving(space) as client:
        assert client.get_documents(["a"]) == [{"id": "a", "text": "the river bank"}]
        assert client.describe_collection().documents == 1
        assert "encoder cannot be loaded" in str(refusal(client.search, "river"))
        assert "encoder cannot be loaded" in str(
            refusal(client.upsert_documents, [{"id": "b", "text": "x"}])
        )
