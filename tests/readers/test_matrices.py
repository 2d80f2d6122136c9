import gzip
import io
import json
import uuid

import numpy as np
import pytest

WORDS = ["sea", '"', "ice cream"]
ROWS = np.array([[0.25, -2], [1.5, 0.125], [3, 4]], np.float32)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.fixture
def words(save):
    return save("\n".join(WORDS))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f2", "<f4", ">f4", "<f8"])
def test_npy(read, words, dtype, order, pack):
    result = read(pack(npy(ROWS.astype(dtype, order=order))), words=words)
    assert result.words == WORDS and np.array_equal(result.rows, ROWS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("w.txt", '\ufeffsea \r\n\r\n"\r\nice cream\r\n\r\n'),
        ("w.txt", 'word\nsea\n"\nice cream\n'),
        ("w.txt", 'sea\t9\n"\t5\nice cream\t1\n'),
        ("w.csv", 'n;id\n1;sea\n2;""""\n3;ice cream\n'),
        ("w.json", json.dumps(WORDS)),
        ("w.json", json.dumps({"ice cream": 2, "sea": 0, '"': 1})),
        ("w.npy", npy(np.array(WORDS))),
    ],
)
def test_shapes_of_a_matrixs_word_list(read, save, name, content):
    assert read(npy(ROWS), words=save(content, name)).words == WORDS


def test_a_blank_line_that_stands_for_a_row_shifts_nothing(read, save):
    result = read(npy(ROWS), words=save("sea\n\nlake\n"))
    assert result.words == ["sea", "lake"] and np.array_equal(result.rows, ROWS[[0, 2]])


def test_the_word_list_is_found_beside_the_matrix(read, refusal, save):
    path = save(npy(ROWS), "items.npy")
    assert "--words" in refusal(path)
    path.with_name("items.txt").write_text("a\nb\nc\n")
    assert read(path).report.word_file == "items.txt"


def test_refused_npy(refusal, save, words):
    assert "2 words, but the matrix has 3 rows" in refusal(npy(ROWS), words=save("a\nb\n"))
    assert "4 words" in refusal(npy(ROWS), words=save("a\nb\nc\nd\n"))
    assert "cut short" in refusal(npy(ROWS)[:-1], words=words)
    assert "row 1: 'sea'" in refusal(npy(ROWS.astype(float) * 1e300), words=words)
    assert "shape" in refusal(npy(ROWS[0]), words=words)
    assert "object" in refusal(npy(ROWS.astype(object)), words=words)
    huge = npy(ROWS).replace(b"(3, 2), }" + b" " * 12, b"(3, 2000000000000), }")
    assert "damaged" in refusal(huge, words=words)


def test_safetensors(read, refusal, words):
    encode = pytest.importorskip("safetensors.numpy").save
    layers = {"a.weight": np.ones((3, 5), np.float32), "b.bias": np.ones(3)}
    model = encode({**layers, "embeddings.word_embeddings.weight": ROWS.astype(np.float16)})
    assert np.array_equal(read(model, words=words).rows, ROWS)
    unnamed = encode({**layers, "z": ROWS})
    assert "--tensor: 'a.weight', 'z'" in refusal(unnamed, words=words)
    assert np.array_equal(read(unnamed, words=words, tensor="z").rows, ROWS)


def test_a_model_folder_with_bfloat16_and_a_padded_matrix(read, save):
    header = json.dumps(
        {"wte": {"dtype": "BF16", "shape": [4, 1], "data_offsets": [0, 8]}}
    ).encode()
    values = b"\x80\x3f\x00\xc0\x00\x3f\x00\x00"
    path = save(len(header).to_bytes(8, "little") + header + values, "model.safetensors")
    tokenizer = {
        "model": {"vocab": [["▁a", 0], ["b", 0]]},
        "added_tokens": [{"id": 2, "content": "<s>"}],
    }
    path.with_name("tokenizer.json").write_text(json.dumps(tokenizer))
    result = read(path.parent)
    assert (result.words, result.rows.tolist()) == (["▁a", "b", "<s>"], [[1], [-2], [0.5]])


@pytest.fixture
def parquet(tmp_path):
    arrow, files = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")

    def write(**columns):
        files.write_table(arrow.table(columns), tmp_path / "table", row_group_size=700)
        return tmp_path / "table"

    return write


def test_parquet(read, parquet):
    for columns in (
        {"text": ["x", "y", "z"], "id": WORDS, "embedding": ROWS.tolist()},
        {"d0": ROWS[:, 0], "d1": ROWS[:, 1], "__index_level_0__": WORDS},
    ):
        result = read(parquet(**columns))
        assert result.words == WORDS and np.array_equal(result.rows, ROWS)
    result = read(parquet(sku=range(3000), vector=[[i, 0.5] for i in range(3000)]))
    assert result.words == [str(int(value)) for value in result.rows[:, 0]]


@pytest.mark.parametrize("bad", [None, [1.0], [1.0, None], [1.0, 2.0, 3.0]])
def test_a_bad_parquet_row_is_named(refusal, parquet, bad):
    assert "row 3: 'ice cream'" in refusal(parquet(id=WORDS, v=[[1.0, 2.0], [3.0, 4.0], bad]))


def test_arrows_and_sparks_vectors_win_over_other_numbers(read, parquet):
    arrow = pytest.importorskip("pyarrow")
    dense = {"type": 1, "size": None, "indices": None}
    sparse = {"type": 0, "size": 2, "indices": [1, 0], "values": ROWS[2, ::-1].tolist()}
    for vectors in (
        arrow.FixedShapeTensorArray.from_numpy_ndarray(ROWS),
        arrow.FixedShapeTensorArray.from_numpy_ndarray(ROWS[:, None]),
        arrow.array(ROWS.tolist(), arrow.list_view(arrow.float32())),
        arrow.array(ROWS.tolist(), arrow.large_list_view(arrow.float64())),
        arrow.array(list(ROWS.astype(np.float16))),
        [dense | {"values": row} for row in ROWS[:2].tolist()] + [sparse],
        [[row] for row in ROWS.tolist()],
        list(map(json.dumps, ROWS.tolist())),
    ):
        result = read(parquet(id=WORDS, price=[1.5] * 3, stock=[1, 2, 3], features=vectors))
        assert result.words == WORDS and np.array_equal(result.rows, ROWS)
        assert result.fields[0] == {"price": 1.5, "stock": 1}


@pytest.mark.parametrize("cell", [ROWS.tobytes(), ROWS.tolist(), {"dense": [0.5, 1.5]}])
def test_other_numbers_do_not_stand_in_for_vectors_that_are_not_read(read, refusal, parquet, cell):
    path = parquet(id=WORDS, x=ROWS[:, 0], y=ROWS[:, 1], features=[cell] * 3)
    assert "'features'" in refusal(path) and "--vector-column" in refusal(path)
    assert np.array_equal(read(path, vector_column="x,y").rows, ROWS)


def test_uuid_keys(read, parquet):
    arrow = pytest.importorskip("pyarrow")
    ids = [uuid.UUID(int=(2**128 - 1) // 255 * byte) for byte in (0x11, 0x41, 0xEE)]
    for kind in (arrow.uuid(), arrow.binary(16), arrow.binary()):
        keys = arrow.array([id_.bytes for id_ in ids], kind)
        assert read(parquet(id=keys, v=ROWS.tolist())).words == list(map(str, ids))
    assert read(parquet(id=[word.encode() for word in WORDS], v=ROWS.tolist())).words == WORDS


def test_sparks_folder(read, parquet, tmp_path):
    for part, rows in enumerate([slice(0, 1), slice(0, 0), slice(1, 3)]):
        parquet(id=WORDS[rows], v=ROWS[rows].tolist()).rename(tmp_path / f"part-{part}-a.parquet")
    result = read(tmp_path)
    assert result.words == WORDS and np.array_equal(result.rows, ROWS)


def test_numbers_after_the_words_of_a_list(read, refusal, tmp_path):
    path, vocab = tmp_path / "glove.npy", tmp_path / "glove.vocab"
    np.save(path, np.eye(2))
    (tmp_path / "glove.txt").write_text("the 1.0 0.0\nof 0.0 1.0\n")
    assert "end in numbers" in refusal(path)
    vocab.write_text("the 1061396\nof 593677\n")
    assert read(path).words == ["the", "of"]
    vocab.write_text("item 2\nitem 1\n")
    assert read(path).words == ["item 2", "item 1"]
