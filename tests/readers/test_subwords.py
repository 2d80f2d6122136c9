import gzip

import numpy as np
import pytest

from polyseme_server.errors import SourceError
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.publish import publish
from polyseme_server.storage.subwords import open_subwords, write_subwords

SENTENCES = [["the", "river", "runs"], ["the", "naïve", "sea"]] * 5
UNKNOWN = ["rivers", "Naïveté", "東京都", "реки", "🙂🙂🙂", "ice cream", "<ab>", "x" * 300]


def train(**settings):
    models = pytest.importorskip("gensim.models")
    return models.FastText(SENTENCES, vector_size=6, min_count=1, bucket=97, workers=1, **settings)


def stored(subwords, path, precision="float32"):
    with publish(path, "space", replace=True) as draft:
        if subwords:
            write_subwords(draft, subwords.blocks(), 6, subwords.minn, subwords.maxn, precision)
    return open_subwords(Folder(path, "space"))


@pytest.mark.parametrize(("minn", "maxn"), [(3, 6), (1, 2), (5, 5)])
def test_an_unknown_word_gets_the_vector_of_fasttext_and_gensim(read, tmp_path, minn, maxn):
    fasttext = pytest.importorskip("fasttext")
    model, path = train(min_n=minn, max_n=maxn), tmp_path / "model.bin"
    pytest.importorskip("gensim.models.fasttext").save_facebook_model(model, str(path))
    model.wv.save(str(pickled := tmp_path / "model.kv"))
    original = fasttext.load_model(str(path))
    for source in (path, gzip.compress(path.read_bytes()), pickled, model, model.wv):
        table = stored(read(source, trust_pickle=True).subwords, tmp_path / "space")
        for word in UNKNOWN:
            vector = table.vector(word)
            assert vector.dtype == np.float32
            np.testing.assert_allclose(vector, original.get_word_vector(word), atol=1e-6)
            np.testing.assert_allclose(vector, model.wv[word], atol=1e-6)


def test_a_word_or_a_model_without_ngrams_has_no_vector(read, tmp_path):
    assert stored(read(train(min_n=5, max_n=5)).subwords, tmp_path / "a").vector("ab") is None
    pytest.importorskip("fasttext")
    model, path = train(max_n=0), tmp_path / "model.bin"
    pytest.importorskip("gensim.models.fasttext").save_facebook_model(model, str(path))
    for source in (model, path):
        assert stored(read(source).subwords, tmp_path / "b") is None


def test_half_precision(read, tmp_path):
    keyed = train().wv
    table = stored(read(keyed).subwords, tmp_path / "a", "float16")
    np.testing.assert_allclose(table.vector("rivers"), keyed["rivers"], atol=1e-4)
    keyed.vectors_ngrams[3, 0] = 1e6
    with pytest.raises(SourceError, match="not finite in float16"):
        stored(read(keyed).subwords, tmp_path / "b", "float16")
