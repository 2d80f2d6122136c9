"""One table, saved in each way, gives the same records to every command."""

import datetime
import io
import json

import openpyxl
import pytest

from polyseme_server.errors import SourceError
from polyseme_server.readers import read_fields
from polyseme_server.readers.documents import DocumentOptions, read_documents, read_upload

CSV = "id,text,price,day\na,Hat,9.5,2024-03-05\nb,Crème,20,\n"
RECORDS = [
    {"id": "a", "text": "Hat", "price": "9.5", "day": "2024-03-05"},
    {"id": "b", "text": "Crème", "price": "20", "day": ""},
]
FIELDS = {
    "a": {"text": "Hat", "price": 9.5, "day": "2024-03-05"},
    "b": {"text": "Crème", "price": 20},
}


def workbook(*sheets):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Page {number + 1}")
        for row in rows:
            sheet.append(row)
    book.remove(book.active)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def uploaded(path, encoding="utf-8"):
    report = {}
    return list(read_upload(path, "file.csv", encoding, report)), report


SHEET = [
    ["id", "text", "price", "day"],
    ["a", "Hat", 9.5, datetime.date(2024, 3, 5)],
    ["b", "Crème", 20],
]


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        "Sales report,,,\n,,,\n" + CSV,
        "Sales report\nYear,2024\n" + CSV + ",,,\n",
        "Sales,report,for,2024\n\n" + CSV,
        "sep=;\n" + CSV.replace(",", ";"),
        workbook(SHEET),
        workbook([["Exported on Monday"]], SHEET),
        workbook([["Sales report"], [], *SHEET], [["other"]]),
    ],
    ids=lambda content: str(content)[:20],
)
def test_every_command_reads_a_table_alike(save, content):
    path = save(content)
    records, report = uploaded(path)
    assert records == RECORDS
    assert report["isTable"]
    documents = read_documents(path, DocumentOptions(), [])
    assert [{"id": id_, **fields} for id_, fields in documents] == RECORDS
    assert read_fields(path, []) == FIELDS


def test_utf16(save):
    path = save(CSV.replace(",", "\t").encode("utf-16"))
    with pytest.raises(SourceError, match="utf-16"):
        uploaded(path)
    assert uploaded(path, "utf-16")[0] == RECORDS


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "a,b,\nx,y,note\nz,w,\n",
            [{"a": "x", "b": "y", "column 3": "note"}, {"a": "z", "b": "w"}],
        ),
        ("a,b,\nx,1,note\n", [{"a": "x", "b": "1", "column 3": "note"}]),
        ("[no],b\n1,2\n", [{"[no]": "1", "b": "2"}]),
        ("[],b\n1,2\n", [{"[]": "1", "b": "2"}]),
        ("[[no]]\tb\n1\t2\n", [{"[[no]]": "1", "b": "2"}]),
        ("[]\n", []),
        ('{"total": 1, "data": [{"a": 1}]}', [{"a": 1}]),
        ('{"id": 1, "parts": [{"a": 1}]}', [{"id": 1, "parts": [{"a": 1}]}]),
    ],
)
def test_records_whose_columns_nobody_has_named(save, content, expected):
    assert uploaded(save(content))[0] == expected


def test_an_array_of_arrays_is_refused_as_json(save):
    for content in ('[["id", "text"], ["a", "Hat"]]', "[[1, 2],\n[3, 4]]"):
        with pytest.raises(SourceError, match="not a JSON object"):
            uploaded(save(content))


def test_what_cannot_be_settled_is_reported(save):
    _, report = uploaded(save('day,n,zip\n3/5/2024,"1,250",90210\n7/2/2022,7,01234\n'))
    day, number, code = report["warnings"]
    assert "day or the month first" in day and "thousands" in number and "'01234'" in code
    assert not uploaded(save("day\n3/5/2024\n11/20/2023\n"))[1]["warnings"]


def test_vectors_in_a_workbook_or_inside_an_object(read, refusal):
    rows = [["word", "price", "d1", "d2"], ["sea", 3, 0.25, -2], ["bay", 4, 1.5, 1e-7]]
    book = workbook([["Notes"]], [["Vectors"], [], *rows])
    records = [{"word": word, "price": price, "v": v} for word, price, *v in rows[1:]]
    for result in (read(book, member="Page 2"), read(json.dumps({"data": records}))):
        assert (result.words, result.fields) == (["sea", "bay"], [{"price": 3}, {"price": 4}])
        assert result.rows.ravel().tolist() == pytest.approx([0.25, -2, 1.5, 1e-7])
    assert "'Page 1', 'Page 2'" in refusal(book, member="Page 3")
    assert "not 'Page 2'" in read(workbook(rows, rows)).report.warnings[0]
    assert "damaged" in refusal(book[:-50])


def test_a_workbook_keeps_the_zeros_that_it_shows(save):
    book = openpyxl.load_workbook(io.BytesIO(workbook([["id", "zip"], ["a", 1234]])))
    book.active["B2"].number_format = "00000"
    book.save(path := save(b""))
    assert read_fields(path, []) == {"a": {"zip": "01234"}}
