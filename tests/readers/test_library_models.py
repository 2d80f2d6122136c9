import gzip
import os
import pickle
import shlex
import subprocess
import sys

import huggingface_hub.constants
import numpy as np
import pytest
import safetensors

from support import needs_hub

SENTENCES = [["the", "river", "runs"], ["the", "naïve", "sea"]] * 5


@pytest.fixture(scope="module")
def fasttext_model(tmp_path_factory):
    pytest.importorskip("fasttext")
    models = pytest.importorskip("gensim.models.fasttext")
    model = models.FastText(SENTENCES, vector_size=6, min_count=1, bucket=50, workers=1)
    path = tmp_path_factory.mktemp("fasttext") / "model.bin"
    models.save_facebook_model(model, str(path))
    return path.read_bytes(), model.wv


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_fasttext_vectors_include_their_ngrams(read, fasttext_model, pack):
    content, keyed = fasttext_model
    result = read(pack(content))
    assert result.words == keyed.index_to_key
    np.testing.assert_allclose(result.rows, keyed.vectors, atol=1e-6)


@pytest.mark.parametrize("size", [6, 70, 100, 500, -1])
def test_half_a_fasttext_model_is_refused(refusal, fasttext_model, size):
    assert "cut short" in refusal(fasttext_model[0][:size])


def test_spacy_ranks_by_key_and_makes_aliases(read, refusal, tmp_path):
    spacy = pytest.importorskip("spacy")
    pipeline = spacy.blank("xx")
    pipeline.to_disk(tmp_path / "empty")
    assert "no table of word vectors" in refusal(tmp_path / "empty")
    vectors = spacy.vectors.Vectors(data=np.array([[1, 2], [3, 4], [5, 6]], np.float32))
    for word, row in [("The", 2), ("NASA", 0), ("the", 2), ("sea", 1), ("THE", 2)]:
        vectors.add(pipeline.vocab.strings.add(word), row=row)
    pipeline.vocab.vectors = vectors
    pipeline.to_disk(tmp_path / "model")
    for folder in ("model", "model/vocab"):
        result = read(tmp_path / folder)
        assert result.words == ["the", "NASA", "sea"]
        assert result.rows.tolist() == [[5, 6], [1, 2], [3, 4]]
        assert result.aliases == [("The", "the"), ("THE", "the")]


@pytest.mark.parametrize("quantised", [False, True])
def test_model2vec_rows_are_what_the_model_encodes(read, tmp_path, quantised):
    model2vec, tokenizers = pytest.importorskip("model2vec"), pytest.importorskip("tokenizers")
    vocabulary = {"[UNK]": 0, "sea": 1, "lake": 2}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    rows = np.random.default_rng(5).normal(size=(3, 4)).astype(np.float32)
    sharing = {"token_mapping": np.array([1, 0, 1]), "weights": np.float32([1, 2, 3])}
    model = model2vec.StaticModel(rows, tokenizer, **(sharing if quantised else {}))
    model.save_pretrained(tmp_path)
    result = read(tmp_path)
    assert (result.report.format, result.words) == ("model2vec", list(vocabulary))
    np.testing.assert_allclose(result.rows[1:], model.encode(["sea", "lake"]), rtol=1e-6)


def test_a_pickle_is_not_loaded_without_trust(refusal, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content in (pickle.dumps(Trap()), gzip.compress(pickle.dumps(Trap(), 2))):
        assert "--trust-pickle" in refusal(content)
        assert "--trust-pickle" in refusal(content, format="gensim")
    assert not (tmp_path / "ran").exists()


def test_gensim_files_load_with_trust_or_through_the_suggested_line(read, refusal, tmp_path):
    model = pytest.importorskip("gensim.models").Word2Vec(SENTENCES, vector_size=6, min_count=1)
    model.save(str(whole := tmp_path / "it's a.model"))
    model.wv.save(str(keyed := tmp_path / "a.kv"), separately=["vectors"])
    command = shlex.split(refusal(whole).splitlines()[-1])
    subprocess.run([sys.executable, *command[1:]], check=True)
    exported = read(tmp_path / "it's a.model.w2v")
    for result in (read(whole, trust_pickle=True), read(keyed, trust_pickle=True), exported):
        assert result.words == model.wv.index_to_key
        assert np.array_equal(result.rows, model.wv.vectors)


def test_a_missing_extra_gives_its_install_command(refusal, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "model2vec", None)
    (tmp_path / "config.json").write_text('{"model_type": "model2vec"}')
    assert refusal(tmp_path).endswith('pip install ".[model2vec]"')


@pytest.mark.parametrize(
    ("address", "repo", "revision"),
    [
        ("hf://o/r/in/v.npy", "models--o--r", "main"),
        ("hf://models/o/r@a%2Fb/in/v.npy", "models--o--r", "a/b"),
        (
            "hf://datasets/o/r@refs/convert/parquet/in/v.npy",
            "datasets--o--r",
            "refs/convert/parquet",
        ),
    ],
)
def test_addresses_are_read_offline_from_the_cache(
    read, refusal, monkeypatch, tmp_path, address, repo, revision
):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert "OWNER/REPO" in refusal("hf://owner")
    assert "the download failed" in refusal(address)
    (ref := tmp_path / repo / "refs" / revision).parent.mkdir(parents=True)
    ref.write_text(commit := "a" * 40)
    (folder := tmp_path / repo / "snapshots" / commit / "in").mkdir(parents=True)
    np.save(folder / "v.npy", np.eye(2))
    (folder / "v.words").write_text("sea\nlake\n")
    assert read(address).words == ["sea", "lake"]


@needs_hub
def test_token_embeddings_from_the_hub(read):
    repo = "sentence-transformers/all-MiniLM-L6-v2"
    with safetensors.safe_open(
        huggingface_hub.hf_hub_download(repo, "model.safetensors"), "numpy"
    ) as file:
        expected = file.get_tensor("embeddings.word_embeddings.weight")
    for address in (f"hf://{repo}", f"hf://{repo}/model.safetensors"):
        result = read(address)
        assert np.array_equal(result.rows, expected) and result.words[2332] == "king"
