"""Any vocabulary comes back as it was written, and damaged bytes only ever give a SourceError."""

import csv
import gzip
import io
import json
import lzma
import re
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from polyseme_server.build.word2vec_export import write_word2vec
from polyseme_server.errors import SourceError
from polyseme_server.readers import read_word_list

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
words = st.one_of(
    st.text(st.characters(codec="utf-8"), min_size=1, max_size=8),
    st.text(' \t\n\r",;#_.-1e\x85\xa0\u2028\ufeff', min_size=1, max_size=4),
)


@st.composite
def spaces(draw):
    vocabulary = draw(st.lists(words, min_size=1, max_size=8, unique=True))
    values = st.floats(width=32, allow_nan=False, allow_infinity=False)
    shape = len(vocabulary), draw(st.integers(2, 6))
    return vocabulary, draw(arrays(np.float32, shape, elements=values))


@pytest.fixture(scope="module")
def path(save):
    return save("")


@pytest.mark.parametrize("binary", [False, True])
@seeded
@given(space=spaces())
def test_word2vec_round_trip_with_gensim_as_a_second_reader(read, path, binary, space):
    models = pytest.importorskip("gensim.models")
    vocabulary, rows = space
    respelled = dict(
        write_word2vec(path, vocabulary, [rows], rows.shape[1], binary=binary, replace=True)
    )
    assert set(respelled) == {word for word in vocabulary if re.search("[ \t\r\n]", word)}
    theirs, ours = models.KeyedVectors.load_word2vec_format(path, binary=binary), read(path)
    assert ours.words == theirs.index_to_key == [respelled.get(w, w) for w in vocabulary]
    assert ours.rows.tobytes() == theirs.vectors.tobytes() == rows.tobytes()


@pytest.mark.parametrize("delimiter", ",;")
@seeded
@given(space=spaces())
def test_csv_round_trip(read, path, delimiter, space):
    vocabulary, rows = space
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["word", *(f"d{i}" for i in range(rows.shape[1]))])
        writer.writerows([word, *row] for word, row in zip(vocabulary, rows.tolist()))
    result = read(path)
    assert result.words == vocabulary and np.array_equal(result.rows, rows)


def samples():
    rows = np.random.default_rng(6).normal(size=(3, 4)).astype("<f4")
    text = "".join(f"é{i} " + " ".join(map(str, row)) + "\n" for i, row in enumerate(rows)).encode()
    header = json.dumps({"m": {"dtype": "F32", "shape": [3, 4], "data_offsets": [0, 48]}}).encode()
    matrix, archive = io.BytesIO(), io.BytesIO()
    np.save(matrix, rows)
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr(zipfile.ZipInfo("v.txt"), text, zipfile.ZIP_DEFLATED)
    return {
        "glove": text,
        "vec": b"3 4\n" + text,
        "binary": b"3 4\n" + b"".join(b"w%d %s\n" % (i, r.tobytes()) for i, r in enumerate(rows)),
        "csv": b'word,a,b,c,"d"\n' + text.replace(b" ", b","),
        "tsv": text.replace(b" ", b"\t").replace(b".", b","),
        "lists": b'id,v\na,"[1.5, 2]"\nb,"[3, 4]"\n',
        "projector": b"0.5\t1\n-1.5\t2\n2.5\t3\n",
        "gzip": gzip.compress(text, mtime=0),
        "xz": lzma.compress(text),
        "zip": archive.getvalue(),
        "npy": matrix.getvalue(),
        "safetensors": len(header).to_bytes(8, "little") + header + rows.tobytes(),
    }


edits = st.lists(
    st.tuples(
        st.integers(0, 999),
        st.sampled_from([0, 1, 1, 4, 1000]),
        st.binary(max_size=3) | st.text('\n\r\t ,;"9-.[', max_size=3).map(str.encode),
    ),
    min_size=1,
    max_size=3,
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", samples())
def test_damage_gives_a_sound_result_or_a_source_error(read, save, name):
    content = samples()[name]
    path = save(content)
    path.with_name("words.txt").write_text("a\nb\nc\n")
    assert len(read(path).words) >= 2

    @seeded
    @given(edits)
    def check(edits):
        damaged = bytearray(content)
        for position, removed, inserted in edits:
            start = position % len(content)
            damaged[start : start + removed] = inserted
        path.write_bytes(damaged)
        with suppress(SourceError):
            read(path)
        with suppress(SourceError):
            assert all(read_word_list(path))

    check()
