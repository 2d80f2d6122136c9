"""Encoders' vectors against those that sentence-transformers recorded."""

import json
import shutil
import tempfile
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import pytest

from polyseme_server.errors import SourceError
from polyseme_server.models.encoder import Encoder, fetch_encoder
from support import needs_hub

TINY = [
    *("bert-mean", "distilbert-mean", "roberta-mean", "xlm-roberta-mean", "mpnet-mean"),
    *("bert-cls", "bert-max", "bert-lasttoken", "bert-weightedmean", "bert-dense"),
    *("bert-prompts", "bert-unpooled-prompts"),
]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
FOREIGN = ["Купить новый iPhone", "แมวนอนบนโซฟา", "中国", "ねこ", "고양이", "καλημέρα", "مرحبا"]


@pytest.fixture
def fetch(tmp_path):
    def fetched(name, **options):
        directory = Path(tempfile.mkdtemp(dir=tmp_path), "encoder")
        fetch_encoder(str(name), directory, options)
        return Encoder(directory)

    return fetched


@pytest.fixture
def agrees(expected):
    def check(model, name, atol=1e-4):
        texts, recorded = expected["texts"], expected[name]
        np.testing.assert_allclose([model.encode_query(texts[0])], recorded["queries"], atol=atol)
        np.testing.assert_allclose([*map(model.encode, texts)], recorded["documents"], atol=atol)
        together = model.encode_documents([texts[0], " ", *texts[:2]])
        assert not together[1].any()
        np.testing.assert_allclose(together[2:], recorded["documents"][:2], atol=atol)

    return check


@pytest.fixture
def export(tiny_models, tmp_path):
    """As exports to ONNX are: a graph in onnx/ with its weights beside it, and no pooling."""
    folder = tmp_path / "export"
    fetch_encoder(str(tiny_models / "bert-cls"), folder / "onnx")
    (folder / "onnx/recipe.json").unlink()
    for name in ("config.json", "tokenizer_config.json"):
        shutil.copy(tiny_models / "bert-cls" / name, folder)
    return folder


@pytest.mark.parametrize("name", TINY)
def test_a_tiny_model(tiny_models, fetch, agrees, name):
    agrees(fetch(tiny_models / name), name)


@needs_hub
@pytest.mark.parametrize(
    "name",
    [
        MINILM,
        "intfloat/e5-small-v2",
        "sentence-transformers/all-mpnet-base-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ],
)
def test_a_real_model(fetch, agrees, name):
    model = fetch(name)
    agrees(model, name)
    assert model.encode_documents(FOREIGN).any(axis=1).tolist() == ["multilingual" in name] * 7
    assert all(map(model.familiarity, ["Crème brûlée", "C++", "Tolstoy (Толстой) wrote novels"]))


@needs_hub
def test_the_manuals_model_needs_no_option(fetch, expected):
    model = fetch("Xenova/all-MiniLM-L6-v2")
    for text, recorded in zip(expected["texts"], expected[MINILM]["documents"]):
        assert model.encode(text) @ recorded > 0.97  # It has 8 bits.


@pytest.mark.parametrize(
    ("flag", "name"),
    [("cls_token", "bert-cls"), ("lasttoken", "bert-lasttoken"), ("mean_tokens", "bert-mean")],
)
def test_pooling_as_earlier_versions_saved_it(tiny_models, tmp_path, fetch, agrees, flag, name):
    folder = shutil.copytree(tiny_models / "bert-max", tmp_path / "model")
    flags = {"pooling_mode_max_tokens": False, f"pooling_mode_{flag}": True}
    (folder / "1_Pooling/config.json").write_text(json.dumps(flags))
    agrees(fetch(folder), name)


def test_the_readable_length_is_what_moves_the_vector(tiny_models, fetch):
    model, text = fetch(tiny_models / "bert-prompts"), "the river bank is very far and " * 40
    assert model.readable_length(text[:100]) == 100
    length = model.readable_length(text)
    whole = model.encode(text)
    assert not np.allclose(model.encode(text[: length - 20]), whole, atol=1e-5)
    np.testing.assert_allclose(model.encode(text[: length + 20]), whole, atol=1e-6)


def test_options_override_the_files(tiny_models, fetch, agrees):
    options = {"pooling": "mean", "query_prompt": "ask: ", "document_prompt": "show: "}
    agrees(fetch(tiny_models / "bert-cls", **options), "bert-prompts")
    agrees(fetch(tiny_models / "bert-prompts", query_prompt="", document_prompt=""), "bert-mean")
    with pytest.raises(SourceError, match="'middle' is not one of cls"):
        fetch(tiny_models / "bert-cls", pooling="middle")


def test_pooling_is_asked_for_and_never_guessed(export, fetch, agrees, cut_off):
    with pytest.raises(SourceError, match="do not say how to pool"):
        fetch(export)
    cut_off()
    (export / "README.md").write_text("---\nbase_model:\n- some/original\n---\n")
    with pytest.raises(SourceError, match=r"how to pool.*exported from some/original"):
        fetch(export)
    agrees(fetch(export, pooling="cls"), "bert-cls")
    (export / "README.md").write_text(f"---\nbase_model: {MINILM}\n---\n")
    assert fetch(export).recipe.pooling == ["mean"]


@needs_hub
def test_an_export_takes_its_settings_from_its_original(export, fetch):
    (export / "config.json").write_text('{"_name_or_path": "intfloat/e5-small-v2"}')
    recipe = fetch(export).recipe
    assert (recipe.pooling, recipe.query_prompt) == (["mean"], "query: ")


@needs_hub
def test_a_file_that_cannot_be_reached_is_not_taken_for_absent(fetch, monkeypatch):
    download = huggingface_hub.hf_hub_download

    def flaky(repository, name, **options):
        if name.startswith("1_Pooling"):
            raise huggingface_hub.errors.LocalEntryNotFoundError("the network is down")
        return download(repository, name, **options)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", flaky)
    with pytest.raises(SourceError, match="did not give 1_Pooling"):
        fetch(MINILM)


def test_weights_come_from_beside_the_graph(export, fetch, agrees, tmp_path, monkeypatch):
    size = (export / "onnx/model.weights").stat().st_size
    (tmp_path / "model.weights").write_bytes(bytes(size))
    monkeypatch.chdir(tmp_path)
    agrees(fetch(export, pooling="cls"), "bert-cls")
    (export / "onnx/model.weights").unlink()
    with pytest.raises(SourceError, match=r"it has no onnx/model\.weights"):
        fetch(export, pooling="cls")


def test_a_graph_cannot_name_files_outside_its_folder(export, fetch):
    path = export / "onnx/model.onnx"
    shutil.copy(export / "onnx/model.weights", export)
    graph = onnx.load(path, load_external_data=False)
    graph.graph.initializer[0].external_data[0].value = "../model.weights"
    path.write_bytes(graph.SerializeToString())
    with pytest.raises(SourceError, match="outside its folder"):
        fetch(export, pooling="cls")
    with pytest.raises(SourceError, match="not a sentence model"):  # as in a space from elsewhere
        Encoder(export / "onnx")


@pytest.mark.parametrize(
    ("file", "text", "reason"),
    [
        ("config.json", '{"model_type": "t5"}', "model_type as 't5'.*export the model to ONNX"),
        ("config.json", "{", "config.json is not JSON"),
        ("model.safetensors", "version https://git-lfs", "model.safetensors"),
        ("modules.json", '[{"type": "a.LSTM", "path": "1"}]', "module 'a.LSTM' is not supported"),
        ("tokenizer.json", "{}", "tokenizer.json"),
    ],
)
def test_a_fault_is_named(tiny_models, tmp_path, fetch, file, text, reason):
    folder = shutil.copytree(tiny_models / "bert-mean", tmp_path / "model")
    (folder / file).write_text(text)
    with pytest.raises(SourceError, match=reason):
        fetch(folder)
