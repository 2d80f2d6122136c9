import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import coo_matrix

ROWS = np.array([[0.25, -2], [1.5, 0.125], [3, 4]], np.float32)
IDS = [7, 9_007_199_254_740_993_123, 0]
KEYS = list(map(str, IDS))


@pytest.fixture
def pandas():
    return pytest.importorskip("pandas")


@pytest.mark.parametrize("keys", [list, iter, np.array, lambda ids: np.array(ids).astype("S")])
@pytest.mark.parametrize(
    "matrix", [np.asfortranarray, np.ndarray.tolist, iter, coo_matrix, np.float16]
)
def test_keys_and_a_matrix(read, keys, matrix):
    result = read((keys(IDS), matrix(ROWS)))
    assert result.words == KEYS and np.array_equal(result.rows, ROWS)


def test_many_rows_from_generators(read):
    result = read((range(3000), ([n, 0.5] for n in range(3000))), limit=2500)
    assert result.words == [str(int(n)) for n in result.rows[:, 0]] == list(map(str, range(2500)))


@pytest.mark.parametrize(
    ("source", "mention"),
    [
        (ROWS, "(keys, matrix)"),
        ((IDS[:2], ROWS), "2 keys, but the matrix has 3 rows"),
        ((IDS[:2], iter(ROWS)), "2 keys, but the matrix has more rows"),
        ((IDS, iter(ROWS[:2])), "3 keys, but the matrix has 2 rows"),
        ((IDS, ROWS[:, 0]), "a row of numbers for each key"),
        ((IDS, [[1, 2], [3, 4], [5]]), "row 3: '0' has 1 number, expected 2"),
        ((IDS, [["a", "b"]] * 3), "row 1: '7' has no list of numbers"),
        ((IDS, np.ones((3, 2, 2))), "row 1: '7' has no list of numbers"),
        ((IDS, ROWS * [1, np.nan]), "row 1: '7' has a number that is not finite"),
        ((np.array(IDS, float), ROWS), "lost digits"),
        ((ROWS, IDS), "a row of numbers for each key"),
        (("abc", ROWS), "not a str"),
        ((set(IDS), ROWS), "not a set"),
        ((IDS, None), "not a pair"),
        (([], []), "no vectors"),
    ],
)
def test_refused_pairs(refusal, source, mention):
    assert mention in refusal(source)


def test_keyed_vectors_and_a_dict(read):
    keyed = pytest.importorskip("gensim.models").KeyedVectors(2)
    keyed.add_vectors(IDS, ROWS)
    for result in (read(keyed), read(dict(zip(IDS, ROWS)))):
        assert result.words == KEYS and np.array_equal(result.rows, ROWS)
        assert result.subwords is None


def test_shapes_of_data_frames(read, pandas):
    wide = pandas.DataFrame(ROWS)
    packed = pandas.DataFrame({"sku": KEYS, "embedding": list(ROWS)})
    for frame in (
        wide.set_axis(IDS),
        wide.set_axis(KEYS).assign(name=["x", "y", "z"]),
        wide.assign(id=IDS).set_axis([4, 2, 9]),
        wide.set_axis(IDS).rename_axis("item").assign(title=["x", "y", "z"]),
        packed,
        packed.set_index("sku")["embedding"],
    ):
        result = read(frame)
        assert result.words == KEYS and np.array_equal(result.rows, ROWS)
    assert read(wide).words == ["0", "1", "2"]
    assert read(packed.assign(id=[1, 2, 3]), key_column="sku").words == KEYS


def test_an_index_that_may_or_may_not_hold_the_keys_is_refused(refusal, pandas):
    assert "set_index" in refusal(pandas.DataFrame(ROWS, IDS).assign(title=["x", "y", "z"]))


def test_the_other_columns_of_a_data_frame_are_fields(read, pandas):
    columns = {
        "vector": ROWS[:2].tolist(),
        "price": [1.5, None],
        "owner": pandas.array([IDS[1], None], "Int64"),
        "sold": [True, False],
        "brand": pandas.Categorical(["a", None]),
        "at": pandas.to_datetime(["2024-02-01", None]),
    }
    first = {"price": 1.5, "owner": IDS[1], "sold": True, "brand": "a", "at": "2024-02-01T00:00:00"}
    assert read(pandas.DataFrame(columns, ["x", "y"])).fields == [first, {"sold": False}]


def test_reading_imports_no_library_of_a_source():
    code = (
        "import sys; from polyseme_server.readers import *; "
        "list(read_vectors((['a'], [[1, 2]]), ReadOptions(), ReadReport())); "
        "sys.exit(bool({'gensim', 'pandas', 'pyarrow', 'numba'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
