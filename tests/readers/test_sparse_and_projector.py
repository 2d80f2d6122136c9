import json

import numpy as np
import pytest

WORDS = ["sea", "12:30", "ice cream", "pad"]
ROWS = np.array([[0.5, 0, 2], [0, -1e-5, 0], [1, 0, 0], [0, 0, 0]], np.float32)


@pytest.mark.parametrize("header", ["", "4 3\n", "# PPMI, window 2\n4 3\n"])
@pytest.mark.parametrize(("space", "end"), [(" ", "\n"), ("\t", " \r\n")])
@pytest.mark.parametrize("first", [0, 1])
def test_index_value_pairs(read, header, space, end, first):
    lines = (
        space.join([word, *(f"{i + first}:{row[i]}" for i in np.flatnonzero(row)[::-1])]) + end
        for word, row in zip(WORDS, ROWS)
    )
    result = read(header + "".join(lines))
    assert result.words == WORDS and np.array_equal(result.rows, ROWS)


@pytest.mark.parametrize(
    ("rest", "mention"),
    [
        ("c 1:nan", "line 4: 'c' has 'nan'"),
        ("c 1:", "line 4: 'c' has a missing number"),
        ("c 1:1 2", "line 4: 'c' has '2', not index:value"),
        ("c 0.5 1", "line 4: 'c' has '0.5', not index:value"),
        ("c 1:1 1:2", "line 4: 'c' has an index twice"),
        ("c 9:1", "line 4: 'c' has the index 9"),
        ("c 3:1", "from 0 to 3"),
    ],
)
def test_refused_pairs(refusal, rest, mention):
    assert mention in refusal(f"3 3\na 0:1\nb 1:1\n{rest}\n")


def test_pairs_that_stand_for_too_much(read, refusal):
    assert "limit" in refusal("a 0:1 4000000000:1\n")
    content = "".join(f"w{n} 65000:1\n" for n in range(70_000))
    assert "--limit" in refusal(content)
    assert read(content, limit=2).rows.shape == (2, 65000)


@pytest.fixture
def project(tmp_path):
    ROWS.tofile(tmp_path / "a.bytes")
    np.savetxt(tmp_path / "b.tsv", 2 * ROWS, delimiter="\t")
    (tmp_path / "names.tsv").write_text("count\tword\n" + "".join(f"5\t{w}\n" for w in WORDS))

    def configure(*tensors, shape=(4, 3)):
        common = {"tensorShape": shape, "metadataPath": "https://example.org/data/names.tsv"}
        entries = [{"tensorName": t[0], "tensorPath": f"data/{t}", **common} for t in tensors]
        (tmp_path / "config.json").write_text(json.dumps({"embeddings": entries}, indent=1))
        return tmp_path / "config.json"

    return configure


def test_the_projectors_config_its_tensor_or_its_folder(read, project):
    config = project("a.bytes")
    for source in (config, config.with_name("a.bytes"), config.parent):
        result = read(source)
        assert result.words == WORDS and np.array_equal(result.rows, ROWS)


def test_choosing_among_the_projectors_tensors(read, refusal, project):
    config = project("a.bytes", "b.tsv")
    assert "--tensor: 'a', 'b'" in refusal(config)
    assert np.array_equal(read(config, tensor="b").rows, 2 * ROWS)


def test_a_tensor_needs_its_true_shape(refusal, project, tmp_path):
    assert "config" in refusal(tmp_path / "a.bytes")
    assert "does not fit" in refusal(project("a.bytes", shape=(4, 2)))
    assert "c.bytes: No such file" in refusal(project("c.bytes"))
