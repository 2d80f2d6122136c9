"""Cross-encoders' scores against those that sentence-transformers recorded."""

import shutil

import numpy as np
import pytest

from polyseme_server.errors import SourceError
from polyseme_server.models.encoder import fetch_encoder
from polyseme_server.models.reranker import Reranker, fetch_reranker
from support import needs_hub

MS_MARCO = "cross-encoder/ms-marco-MiniLM-L6-v2"


def all_scores(name, directory, texts):
    fetch_reranker(str(name), directory)
    model = Reranker(directory)
    return [model.scores(query, texts) for query in texts]


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "xlm-roberta", "mpnet"])
def test_a_tiny_model(tiny_models, expected, tmp_path, family):
    name = f"{family}-reranker"
    scores = all_scores(tiny_models / name, tmp_path / "copy", expected["texts"])
    np.testing.assert_allclose(scores, expected[name], atol=1e-4)


@needs_hub
def test_a_real_model(expected, tmp_path):
    scores = all_scores(MS_MARCO, tmp_path / "copy", expected["texts"])
    np.testing.assert_allclose(scores, expected[MS_MARCO], atol=1e-3)


def test_an_export_to_onnx(tiny_models, expected, tmp_path):
    export = tmp_path / "export"
    fetch_reranker(str(tiny_models / "bert-reranker"), export / "onnx")
    for name in ("config.json", "tokenizer_config.json"):
        shutil.copy(tiny_models / "bert-reranker" / name, export)
    scores = all_scores(export, tmp_path / "copy", expected["texts"])
    np.testing.assert_allclose(scores, expected["bert-reranker"], atol=1e-4)


@pytest.mark.parametrize("name", ["bert-mean", "bert", "xlm-roberta", "bert-classifier"])
def test_another_kind_of_model_is_refused(tiny_models, tmp_path, name):
    with pytest.raises(SourceError, match=r"^reranker .*: it is not a cross-encoder"):
        fetch_reranker(str(tiny_models / name), tmp_path / "copy")


def test_an_encoder_in_onnx_form_is_refused(tiny_models, tmp_path):
    fetch_encoder(str(tiny_models / "bert-mean"), tmp_path / "export")
    with pytest.raises(SourceError, match="it is not a cross-encoder"):
        fetch_reranker(str(tmp_path / "export"), tmp_path / "copy")


def test_it_is_refused_as_an_encoder(tiny_models, tmp_path):
    with pytest.raises(SourceError, match="gives scores, not vectors"):
        fetch_encoder(str(tiny_models / "bert-reranker"), tmp_path / "copy")
