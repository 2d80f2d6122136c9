"""The quick ways from a text to its terms agree with the plain one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyseme_server.documents.hashes import hasher
from polyseme_server.documents.text import chunk_table, segments
from polyseme_server.documents.text.analyzer import Analyzer
from polyseme_server.documents.text.engine_texts import GAP, EngineTexts, arranged
from polyseme_server.documents.text.operators import read_operators

PIECES = [*"aBéÜİ1 \n-_/.'\",(½東京ก😀+#\u0301", "get", "User", "HTTP", "1/2", "กาแฟ", "1,500"]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@pytest.mark.parametrize("language", ["en", "de", "tr"])
@settings(max_examples=150)
@given(texts)
def test_the_engine_the_query_and_the_marks_see_the_same_terms(language, text):
    analyzer = Analyzer(language)
    engine_texts, terms = EngineTexts(analyzer), list(analyzer.terms.of(text))
    row, *others = (piece.split() for piece in arranged(engine_texts.marked(text)).split(GAP))
    assert tuple(row) == analyzer.row(text)
    assert all(len(other) == 1 for other in others)
    assert sorted(row + [term for (term,) in others]) == sorted(terms)
    assert [term for chunk in text.split() for term in engine_texts.chunk_terms(chunk)] == terms
    found = analyzer.find(text, set(terms))
    assert sorted(term for _, _, term in found) == sorted(terms)
    assert all(0 <= start < end <= len(text) for start, end, _ in found)


@pytest.fixture(scope="module")
def tables():
    """They keep what earlier examples have taught them."""
    converters = EngineTexts(Analyzer("en")).marked, hasher("en").of
    return [(convert, chunk_table.ChunkTable(convert)) for convert in converters]


@settings(max_examples=100, deadline=None)
@given(st.lists(st.lists(st.sampled_from([*PIECES, *"\0\t\r\x1c\xa0\u3000"])).map("".join)))
def test_a_chunk_table_gives_what_its_function_gives(tables, block):
    (marked, terms), (hashed, hashes) = tables
    assert [each.split() for each in terms.of(block)] == [marked(text).split() for text in block]
    assert hashes.of(block) == list(map(hashed, block))


def test_a_chunk_table_starts_again_when_it_is_full(monkeypatch):
    def convert(text):
        converted.append(text)
        return "".join(text.split()).encode()

    monkeypatch.setattr(chunk_table, "_MOST_VALUE_BYTES", 3)
    converted, table = [], chunk_table.ChunkTable(convert)
    answers = [table.of([text]) for text in ("a b a", "b cd", "cd e", "e " * 600_000)]
    assert answers == [[b"aba"], [b"bcd"], [b"cde"], [b"e" * 600_000]]
    assert converted[:5] == ["a", "b", "cd", "cd", "e"]


@given(st.lists(st.sampled_from(["get", "User", "É", "1", "-", " ", ".", "½"])).map("".join))
def test_a_row_depends_on_neither_case_nor_accents(text):
    analyzer = Analyzer("en")
    assert analyzer.row(text) == analyzer.row(text.lower().replace("é", "e"))


@given(st.text('ab -"“”«»「」東5', max_size=20))
def test_operators_lose_no_word(query):
    text, _, excluded = read_operators(query)
    kept = [run[0] for part in (text, *excluded) for run in segments.RUN.finditer(part)]
    assert len(text) == len(query)
    assert sorted(kept) == sorted(run[0] for run in segments.RUN.finditer(query))
