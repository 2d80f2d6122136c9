import datetime
import gzip
import json
from decimal import Decimal

import numpy as np
import pytest

from polyseme_server import readers
from polyseme_server.errors import SourceError
from polyseme_server.readers.cells import ColumnTypes

BIG = 9_007_199_254_740_993_123
FIELDS = [
    {"price": 19.99, "stock": True, "zip": "01234", "owner": BIG},
    {"price": 5, "stock": False, "zip": "90210"},
]
RECORDS = [{"id": key, **fields} for key, fields in zip(["007", "7"], FIELDS)]
SHEET = f"id,price,stock,zip,owner\n007,19.99,TRUE,01234,{BIG}\n7,5,false,90210,\n"


def read_fields(path):
    return readers.read_fields(path, [])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2.5", "1e-05", " 3 ", "", "NA", "inf"], [1, -2.5, 1e-5, 3, None, None, None]),
        ([str(BIG), "0.5"], [BIG, 0.5]),
        (["True", "FALSE", "null"], [True, False, None]),
        (["19,99", "1.234,5", "1\xa0234,5", "7"], [19.99, 1234.5, 1234.5, 7]),
        (["1,234.50", "7"], [1234.5, 7]),
        (["0,750", "1,250", "25,5", "40"], [0.75, 1.25, 25.5, 40]),
        (["1.250", "25,5"], [1250, 25.5]),
        (["1.250", "25"], [1.25, 25]),
        (["NA", "FR", " "], ["NA", "FR", None]),
        *(
            (texts, texts)
            for texts in (
                ["90210", "01234"],
                ["+4930123", "5"],
                ["12E3", "5"],
                ["1,234", "5"],
                ["1.5", "2,5"],
                ["true", "1"],
                ["$9.75", "5"],
                ["3/5/2024", "11/20/2023"],
                ["8" * 20],
                ["NA"],
            )
        ),
    ],
)
def test_a_column_has_one_type(cells, values):
    types = ColumnTypes()
    for cell in cells:
        types.observe({"a": cell})
    typed = [types.convert({"a": cell}).get("a") for cell in cells]
    assert json.dumps(typed) == json.dumps(values)


def test_the_other_columns_of_a_sheet_are_fields(read):
    lines = SHEET.splitlines()
    for ends in (["d1,d2", "1,2", "3,4"], ["v", '"[1, 2]"', '"[3, 4]"']):
        result = read("".join(f"{line},{end}\n" for line, end in zip(lines, ends)))
        assert (result.words, result.fields) == (["007", "7"], FIELDS)
        assert result.rows.tolist() == [[1, 2], [3, 4]]


def test_the_last_batch_decides_the_type_of_the_first(read, monkeypatch):
    monkeypatch.setattr("polyseme_server.readers.batches.BATCH_BYTES", 80)
    rows = "".join(f"k{n},{n},{n},0.5,1\n" for n in range(200))
    result = read(f"id,zip,n,d1,d2\n{rows}k0,0,0,0.5,1\nlast,01234,7,0.5,1\n")
    assert "'zip' is kept as text, because it holds '01234'" in result.report.warnings[-1]
    assert result.largest_batch <= 80 and len(result.fields) == 201
    assert (result.fields[1], result.fields[-1]) == ({"zip": "1", "n": 1}, {"zip": "01234", "n": 7})


@pytest.mark.parametrize(
    "dump", [json.dumps, lambda r: json.dumps(r, indent=1), lambda r: "\n".join(map(json.dumps, r))]
)
def test_json_records(read, save, dump):
    result = read(dump([record | {"v": [1, 0.5], "none": float("nan")} for record in RECORDS]))
    assert (result.words, result.fields) == (["007", "7"], FIELDS)
    assert result.rows.tolist() == [[1, 0.5]] * 2
    assert read_fields(save(dump(RECORDS))) == {"007": FIELDS[0], "7": FIELDS[1]}


def test_json_documents_are_not_taken_for_vectors(refusal):
    assert "polyseme index" in refusal(json.dumps(RECORDS))


def test_parquet_fields_are_plain_json(read, tmp_path):
    arrow, files = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    columns = {
        "id": [BIG, 7],
        "price": np.float32([19.99, np.nan]),
        "owner": [BIG, None],
        "cost": [Decimal("1.50"), None],
        "day": [datetime.date(2024, 2, 1), None],
        "at": arrow.array([1_000_000_001, None], "timestamp[ns]"),
        "tags": [["a", "b"], None],
        "size": [{"cm": 3, "note": None}, None],
        "map": arrow.array([[("a", 1)], None], arrow.map_(arrow.string(), arrow.int8())),
    }
    first = {"price": 19.99, "owner": BIG, "cost": 1.5, "day": "2024-02-01", "tags": ["a", "b"]}
    first |= {"at": "1970-01-01T00:00:01", "size": {"cm": 3}, "map": {"a": 1}}
    files.write_table(arrow.table(columns), path := tmp_path / "table")
    assert read_fields(path) == {str(BIG): first, "7": {}}
    files.write_table(arrow.table(columns | {"v": [[1.0, 2.0]] * 2}), path)
    result = read(path)
    assert (result.words, json.loads(json.dumps(result.fields))) == ([str(BIG), "7"], [first, {}])


@pytest.mark.parametrize(
    "content",
    [
        SHEET,
        gzip.compress(SHEET.encode()),
        "\ufeffStock;May;\r\n" + SHEET.replace(",", ";").replace(".", ",").replace("id", "sku"),
        json.dumps({"007": FIELDS[0], "7": FIELDS[1]}),
    ],
)
def test_files_of_fields(save, content):
    assert read_fields(save(content)) == {"007": FIELDS[0], "7": FIELDS[1]}


@pytest.mark.parametrize(
    ("content", "mention"),
    [
        ("id,a\nx,1\nx,2\n", "line 3: the key 'x' comes again"),
        ("id,a\nx,1\ny,1\nz,2,3\n", "line 4: 3 cells"),
        ("id,a,a\nx,1,2\n", "named 'a'"),
        ('{"id": 1, "a": 2}\n{"a": 3}\n', "line 2 has no key"),
        ('{"id": 1, "a": 2}\n{"a": \n', "line 2: not valid JSON"),
        ('\n\n[\n\n{"id": 1},\n{"a": ]\n', "item 2: not valid JSON .* on line 6"),
        ("", "no rows of fields"),
    ],
)
def test_refused_files_of_fields(save, content, mention):
    with pytest.raises(SourceError, match=mention):
        read_fields(save(content))


def test_a_key_that_comes_again_with_another_vector_is_reported(read):
    same = "a 0 1\nb 2 3\na -0.0 1.0\n"
    assert read(same).report.conflicting_key == ""
    conflict = read(same + "b 2 4\na 5 5\n").report.conflicting_key
    assert conflict == "the key 'b' comes again in row 4 with another vector"
