"""Benchmark files as people save them."""

import json

import pytest

from polyseme_server.errors import SourceError
from polyseme_server.evaluation.sense_files import read_cases
from polyseme_server.evaluation.word_files import read_analogies, read_pairs

CASES = {"bank": {"river": ['a "wet" bank, at dusk'], "money": ["my bank", "the bank; closed"]}}
RECORDS = [
    {"word": "bank", "sense": sense, "sentence": sentence}
    for sense, sentences in CASES["bank"].items()
    for sentence in sentences
]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_bytes(text.encode(errors="surrogateescape"))
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "# a comment\ncat\tdog\t7.5\ncar\tbus\t6\n",
        "cat dog 7.5\ncar  bus 6",
        "\ufeffWord 1,Word 2,Human (mean)\r\ncat,dog,7.5\r\n\r\ncar,bus,6\r\n",
        "Ratings\nleft;right;value\ncat;dog;7,5\ncar;bus;6\n;;\n",
        "word1\tword2\tPOS\tSimLex999\tconc\ncat\tdog\tN\t7.5\t4\ncar\tbus\tN\t6\t5\n",
        "cat\tdog\tN\t7.5\tNONE\ncar\tbus\tN\t6\tNONE\n",
        "score,word_2,word_1\n7.5,dog,cat\n6,bus,car\n",
        ",x,y,z\n0,cat,dog,7.5\n1,car,bus,6\n",
    ],
)
def test_pairs(saved, text):
    assert read_pairs(saved(text)) == [("cat", "dog", 7.5), ("car", "bus", 6)]


@pytest.mark.parametrize(
    "text",
    [
        ": royal\nman king woman queen\nboy prince girl princess\n",
        "# a comment\r\n: royal\r\nman\tking\twoman\tqueen\r\n\r\nboy\tprince\tgirl\tprincess",
        "a,b,c,d\n:royal,,,\nman,king,woman,queen\nboy, prince, girl, princess\n",
    ],
)
def test_analogies(saved, text):
    assert read_analogies(saved(text)) == [
        ("royal", ("man", "king", "woman", "queen")),
        ("royal", ("boy", "prince", "girl", "princess")),
    ]


@pytest.mark.parametrize(
    "text",
    [
        'bank\triver\ta "wet" bank, at dusk\nbank\tmoney\tmy bank\nBank\tMoney\tthe bank; closed\n',
        'Text,Id,Label,Word\n"a ""wet"" bank, at dusk",1,river,bank\n'
        "my bank,2,money,bank\nthe bank; closed,3,money,bank\n",
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps(RECORDS, indent=1),
        json.dumps(CASES),
        json.dumps({"bank": {k: {"sentences": v, "note": 1} for k, v in CASES["bank"].items()}}),
    ],
)
def test_sentences(saved, text):
    assert read_cases(saved(text)) == CASES


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_pairs, "", "empty"),
        (read_pairs, "cat,dog,1\ncar,bus,n/a\n", "line 2: the score 'n/a'"),
        (read_pairs, "cat,dog,n/a\ncar,bus,1\n", "line 1: the score 'n/a'"),
        (read_pairs, "cat,dog,#DIV/0!\ncar,bus,1\n", "line 1: the score"),
        (read_pairs, "cat,dog,\ncar,bus,1\ncup,mug,2\n", "line 1: a score is missing"),
        (read_pairs, "cat,dog,1\ncar,bus,nan\n", "line 2: the score 'nan'"),
        (read_pairs, "cat,dog,1\ncar,,2\n", "line 2: a word is missing"),
        (read_pairs, "word1,word2,score\ncat,dog,7,5\ncar,bus,6\n", "line 2: 4 cells"),
        (read_pairs, "cat,dog,7,5\ncar,bus,6\ncup,mug,8,5\n", "line 1: 4 cells"),
        (read_pairs, "cat\tdog\t1\ncaf\udce9\ttea\t2\n", "line 2: not UTF-8"),
        (read_analogies, ": only a section\n", "no analogies"),
        (read_analogies, "i j k l\nm n o\n", "line 2: expected four words"),
        (read_cases, "word,sense,sentence\n", "no rows"),
        (read_cases, "word,sense,sentence\nbank,a,x\nbank,b,wet, muddy\n", "line 3: 4 cells"),
        (read_cases, "word,sense,sentence\nbank,,my bank\n", "line 2: the sense is empty"),
        (read_cases, "we sat on the bank,bank,river\n" * 2, "line 1: expected the columns"),
        (read_cases, json.dumps(RECORDS[0]) + '\n{"word": "bank"}', "line 2: expected an object"),
        (read_cases, json.dumps(RECORDS[0]) + '\n{"word', "line 2: not valid JSON"),
        (read_cases, '{"bank":\n {"a": [1]}}', "'bank', sense 'a': the sentence"),
        pytest.param(read_cases, "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_faults_are_named(saved, read, text, message):
    with pytest.raises(SourceError, match=message):
        read(saved(text))
