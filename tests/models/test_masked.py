"""Masked language models' logits against those that torch recorded."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from polyseme_server.errors import SourceError
from polyseme_server.language.sentences import Slot
from polyseme_server.models.encoder import fetch_encoder
from polyseme_server.models.graph import Graph
from polyseme_server.models.masked import MaskedModel
from polyseme_server.models.tokenizer import Tokenizer
from polyseme_server.substitutes.language_models import Pieces
from support import needs_hub

DISTILBERT = "distilbert/distilbert-base-uncased"


def all_logits(model, ids):
    with ThreadPoolExecutor(4) as pool:
        return np.array(list(pool.map(lambda at: model.logits(ids, at), range(len(ids)))))


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "xlm-roberta", "mpnet"])
def test_a_tiny_model(tiny_models, expected, family):
    model, recorded = MaskedModel(str(tiny_models / family)), expected[family]
    tokenizer = model.tokenizer
    ids = tokenizer.opening + tokenizer.ids(expected["texts"][1]) + tokenizer.closing
    assert ids == recorded["ids"]
    np.testing.assert_allclose(all_logits(model, ids), recorded["logits"], atol=0.1)
    assert model.logits(ids, 0).dtype == np.float32


def test_weights_of_16_bits_under_old_names(tiny_models, expected, tmp_path):
    folder = shutil.copytree(tiny_models / "bert", tmp_path / "model")
    weights = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): weight.astype(
            ml_dtypes.bfloat16
        )
        for name, weight in load_file(folder / "model.safetensors").items()
    }
    save_file(weights, folder / "model.safetensors")
    logits = all_logits(MaskedModel(str(folder)), expected["bert"]["ids"])
    np.testing.assert_allclose(logits, expected["bert"]["logits"], atol=0.1)


def test_an_export_that_scores_every_position(tiny_models, tmp_path):
    folder = tmp_path / "export"
    folder.mkdir()
    size = Tokenizer(
        shutil.copy(tiny_models / "bert/tokenizer.json", folder / "tokenizer.json")
    ).size
    revisions = set()
    for seed in (0, 1):  # Only the weights beside the graph change.
        table = np.random.default_rng(seed).random((size, size), np.float32)
        with (folder / "model.onnx_data").open("wb") as weights:
            graph = Graph(weights)
            rows = graph.apply("Gather", table, graph.input("input_ids", 1, "pieces"))
            graph.save(folder / "model.onnx", logits=rows)
        model = MaskedModel(str(folder))
        np.testing.assert_array_equal(model.logits([0, 7, 9, 2], 2), table[9])
        revisions.add(model.revision)
    assert len(revisions) == 2


def test_a_model_without_the_head_is_refused(tiny_models, tmp_path):
    fetch_encoder(str(tiny_models / "bert-mean"), tmp_path / "export")
    for folder in (tiny_models / "bert-mean", tmp_path / "export"):
        with pytest.raises(SourceError, match="no masked-language head"):
            MaskedModel(str(folder))
    assert not list((tmp_path / "cache/polyseme/models").iterdir())


def test_workers_may_start_at_once(tiny_models, tmp_path):
    code = (
        "import sys; from polyseme_server.models.masked import MaskedModel;"
        "print(MaskedModel(sys.argv[1]).logits([0, 5, 2], 1).sum())"
    )
    command = [sys.executable, "-c", code, tiny_models / "bert"]
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(subprocess.check_output, [command] * 3))) == 1
    assert len(list((tmp_path / "cache/polyseme/models").iterdir())) == 1


def test_a_words_place_among_the_pieces(tiny_models):
    file = tiny_models / "bert/tokenizer.json"
    vocabulary = json.loads(file.read_text())["model"]["vocab"]
    ids, place = Pieces(Tokenizer(file), each_side=3).around(Slot("Books,  a ", "bright", " zebra"))
    pieces = ["[CLS]", "##s", ",", "a", "bright", "[UNK]", "[SEP]"]
    assert (ids, place) == ([vocabulary[piece] for piece in pieces], 4)


@needs_hub
def test_distilbert_agrees_with_torch_and_is_pinned(expected, tmp_path, cut_off):
    model, recorded = MaskedModel(DISTILBERT), expected[DISTILBERT]
    logits = all_logits(model, recorded["ids"])
    error = np.take_along_axis(logits, np.array(recorded["best"]), 1) - recorded["logits"]
    assert np.abs(error).mean() < 0.15  # They span about 10.

    cut_off()
    assert MaskedModel(DISTILBERT).revision == model.revision
    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(SourceError, match="Hugging Face Hub did not give it"):
        MaskedModel(DISTILBERT)
    assert (
        tmp_path / "data/polyseme/pins/distilbert%2Fdistilbert-base-uncased"
    ).read_text().strip() == model.revision
