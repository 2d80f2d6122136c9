"""Reading documents as people save them."""

import gzip
import json

import pytest

from polyseme_server.errors import SourceError
from polyseme_server.readers import streams
from polyseme_server.readers.documents import Document, DocumentOptions, read_documents

EXPECTED = [
    Document("1", {"text": 'Café, "tea"; milk,\nand more', "year": "2020"}),
    Document("2", {"text": "", "year": ""}),
]
CSV = 'id,text,year\n1,"Café, ""tea""; milk,\nand more",2020\n2,,\n'
JSONL = (
    '{"id": 1, "text": "Café, \\"tea\\"; milk,\\nand more", "year": "2020"}\n'
    '{"id": "2", "text": "", "year": ""}\n'
)
RECORDS = [json.loads(line) for line in JSONL.splitlines()]


def read(tmp_path, content, **options):
    path = tmp_path / "documents"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_documents(path, DocumentOptions(**options), []))


@pytest.mark.parametrize(
    "content",
    [
        JSONL,
        "\ufeff\n" + JSONL.replace("}\n", "}\r\n\r\n"),
        gzip.compress(JSONL.encode()),
        json.dumps(RECORDS),
        json.dumps({"count": 2, "data": RECORDS, "links": []}, indent=1),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        "\ufeff" + json.dumps(RECORDS, indent=2).replace("\n", "\r\n"),
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        'Export of "notes, 2020\n\n' + CSV + ",,\n",
        CSV.replace("id,text,year", '"ID", Text ,year'),
        CSV.replace("\n2", "\nid,text,year\n2"),
        'sep=;\nid;text;year\n1;"Café, ""tea""; milk,\nand more";2020\n2; ',
        'year\tid\ttext\n2020\t1\t"Café, ""tea""; milk,\nand more"\n\t2\t\n',
    ],
)
def test_forms_give_the_same_documents(tmp_path, content):
    assert read(tmp_path, content) == EXPECTED


@pytest.mark.parametrize("read_ahead", [2, 7, 50])
def test_an_array_is_read_in_pieces(tmp_path, monkeypatch, read_ahead):
    monkeypatch.setattr(streams, "_PIECE", read_ahead)
    assert read(tmp_path, json.dumps(RECORDS) + "\n") == EXPECTED


def test_parquet(tmp_path):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    rows = [{"id": 1, "Text": "a", "price": 1.5, "tags": ["x"], "size": {"w": 2**62 + 1}}]
    parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "file")
    fields = {"text": "a", "price": 1.5, "tags": ["x"], "size": {"w": 2**62 + 1}}
    assert read(tmp_path, (tmp_path / "file").read_bytes()) == [Document("1", fields)]


@pytest.mark.parametrize("content", [CSV, json.dumps(RECORDS)])
def test_options(tmp_path, content):
    content = content.replace("id", "key").encode("utf-16")
    options = {"id_field": "key", "text_fields": ("text", "year"), "encoding": "utf-16"}
    assert read(tmp_path, content, **options) == EXPECTED


def test_a_misspelt_text_field_is_named(tmp_path):
    with pytest.raises(SourceError, match="no document has 'titel'"):
        read(tmp_path, JSONL, text_fields=("text", "titel"))


def test_half_an_emoji_and_nan_are_mended(tmp_path):
    found = read(tmp_path, '{"id": 1.0, "text": "cut \\ud83d", "n": [NaN, 1e999]}')
    assert found == [Document("1", {"text": "cut \ufffd", "n": [None, None]})]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (JSONL + '\n{"id": "1", "text": ""}', "line 4: the id '1' is repeated from line 1"),
        (CSV + "2,again,\n", "line 5: the id '2' is repeated from line 4"),
        (JSONL + '{"id": 3, "te', "line 3: not valid JSON"),
        ('[{"id": 1, "text": ""}, 2]', "item 2: not a JSON object"),
        ('[{"id": 1, "text": ""}, {"id"', "item 2: not valid JSON"),
        ('[{"id": 1, "text": ""}', "item 1: neither a comma nor"),
        ('[{"id": 1, "text": ""}] []', "something follows the array"),
        ('[{"id": 1,\n"text": "é"}]'.encode("cp1252"), "line 2: not UTF-8"),
        ("// Export\n" + json.dumps(RECORDS, indent=1), "line 1: not valid JSON"),
        ("[]", "holds no documents"),
        ('{"a":' * 200 + "1" + "}" * 200, "line 1: nested more than 100 deep"),
        ('{"id": 1, "body": ""}', "line 1: no field 'text' among 'id', 'body'; --text-field"),
        ('{"id": 1, "text": {"a": 1}}', "line 1: 'text' must be text"),
        ('{"id": "%s", "text": ""}' % ("x" * 2001), "over the limit of 2,000 bytes"),
        ('{"a":' * 100_000, "line 1: not valid JSON"),
        ("id,text\n1,one, two\n", "line 2: 3 cells under 2 headings"),
        ('id,text\n1,"open\n2,next\n', "line 2: a quoted cell does not end"),
        ("id,text\n1,one\nand more\n", "line 3: 'and more' has no ','"),
        ("id,text\n,one\n", "line 2: the id is empty"),
        ("id,text,text\n", "several columns are named 'text'"),
        ("key,body\n1,one\n", "no field 'id' among 'key', 'body'"),
        (CSV.encode("cp1252"), "line 2: not UTF-8"),
        ("\n", "holds no documents"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_name_the_cause(tmp_path, content, message):
    with pytest.raises(SourceError) as raised:
        read(tmp_path, content)
    assert message in str(raised.value)


def test_folder(tmp_path):
    (tmp_path / "sub").mkdir()
    files = {"b.TXT": b"\xef\xbb\xbfone\r\ntwo", "sub/a.md": b"", "._b.txt": b"\xff", "c.pdf": b"%"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "loop").symlink_to(tmp_path)
    warnings = []
    found = list(read_documents(tmp_path, DocumentOptions(), warnings))
    assert found == [Document("b.TXT", {"text": "one\ntwo"}), Document("sub/a.md", {"text": ""})]
    assert warnings == ["not text files, left out: 'c.pdf', 'loop'"]

    (tmp_path / "latin.txt").write_bytes(b"caf\xe9")
    with pytest.raises(SourceError, match=r"latin\.txt: line 1: not UTF-8"):
        list(read_documents(tmp_path, DocumentOptions(), []))
