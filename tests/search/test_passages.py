"""Long documents: how they are cut, and what a search gives of them."""

import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import polyseme
from polyseme import InvalidArgumentError
from polyseme_server.documents.passages import PASSAGE_LENGTH, cut
from polyseme_server.documents.storage import indexing, lifecycle
from polyseme_server.documents.text.analyzer import Remembered, analyzer
from polyseme_server.documents.text.engine_texts import EngineTexts
from polyseme_server.models.encoder import Encoder
from polyseme_server.storage.log import Log

FILLER = "The committee met and talked about the budget. "


def pieces(text):
    return [text[start:end] for start, end in cut(text)]


def page(*paragraphs):
    """Each paragraph is a passage."""
    return "\n\n".join(f"{FILLER * 12}{paragraph}" for paragraph in paragraphs)


@pytest.fixture
def client(space):
    with polyseme.open(space) as client:
        yield client


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.text("aB. \n#東。ก😀\u0301", max_size=9), st.integers(1, 300)), max_size=6
    ),
    st.integers(1, PASSAGE_LENGTH),
)
def test_passages_hold_the_whole_text_and_fit_the_encoder(runs, readable):
    text = "".join(run * count for run, count in runs)
    spans = list(cut(text, lambda part: min(len(part), readable)))
    edges = [0, *itertools.chain.from_iterable(spans), len(text)]
    assert edges == sorted(edges)
    assert all(0 < end - start <= readable for start, end in spans)
    assert not "".join(text[a:b] for a, b in zip(edges[::2], edges[1::2])).strip()


@pytest.mark.parametrize(
    ("unit", "ending"),
    [
        (f"{FILLER * 8}The end.\n\n", "The end."),
        ("Dr. J. Smith paid 3.5 dollars, e.g. for\ntea with\nmilk. ", "milk."),
        ("今天下雨，我们留在家里看书。", "。"),
        ("เด็กนักเรียนเดินไปโรงเรียน ", "โรงเรียน"),
        ("no punctuation whatsoever\n", "whatsoever"),
        ("trumpet ", "trumpet"),
        (f"# Part\n\n## Section\n\n{FILLER * 6}\n\n{FILLER * 6}Done.\n\n", "Done."),
    ],
)
def test_cuts_at_the_best_edge_that_there_is(unit, ending):
    found = pieces(unit * (4000 // len(unit)))
    assert len(found) >= 4
    assert all(piece.endswith(ending) for piece in found)


def test_cuts_between_words_where_there_are_no_spaces():
    assert all(len(piece) % 3 == 0 for piece in pieces("แมว" * 900))


def test_a_hit_is_a_document_with_its_best_passages(client):
    text = "😀 " + page("One.", "A glacier.", "Two.", "A glacier hid a trumpet.", "A piano.")
    client.create_collection("c")
    client.upsert_documents(
        [{"id": "long", "text": text, "n": 1}, {"id": "short", "text": " A glacier ", "n": 1}]
    )
    hits = client.search("glacier trumpet", passages=5, facets=["n"])
    assert (hits.ids, hits.total, hits.facets) == (["long", "short"], 2, {"n": {1: 2}})
    best, second = hits[0].passages
    assert (best.text, second.text) == (page("A glacier hid a trumpet."), page("A glacier."))
    assert (text[best.start : best.end], best.field) == (best.text, "text")
    assert hits[0].score == best.score > second.score
    assert (hits[0].fields, hits[1].passages[0][:4]) == ({"n": 1}, ("A glacier", "text", 1, 10))
    assert [len(hit.passages) for hit in client.search("glacier")] == [1, 1]
    assert client.search("glacier", passages=0)[0].passages == []
    assert [match.word for match in client.search("trumpet piano")[0].matches] == [
        "trumpet",
        "piano",
    ]
    (last,) = client.search("piano", sort="n")
    assert last.passages[0].text == page("A piano.")


def test_each_text_field_has_its_own_passages(client):
    notes = [page("An oboe."), page("A harp.")]
    record = {
        "title": "Harp",
        "notes": notes,
        "author": {"name": "Ada Quill", "bio": page("", "Hm")},
    }
    client.create_collection("c", ["title", "notes", "author.name", "author.bio"])
    client.upsert_documents([{"id": "1"} | record])
    (hit,) = client.search("harp", passages=3)
    body, title = hit.passages
    assert (body.field, "\n".join(notes)[body.start : body.end]) == ("notes", body.text)
    assert body.text.endswith("A harp.")
    assert title[:4] == ("Harp", "title", 0, 4)
    assert hit.fields == {"title": "Harp", "author": {"name": "Ada Quill"}}
    assert client.search("quill")[0].passages[0][:2] == ("Ada Quill", "author.name")


def test_a_lone_nested_text_field(client):
    client.create_collection("c", ["author.name"])
    client.upsert_documents([{"id": "1", "author": {"name": "Ada Quill"}}])
    assert client.search("quill")[0].snippet == "Ada Quill"


def test_the_passage_with_the_phrase_comes_first(client):
    client.create_collection("c")
    text = page("York is new, and York was new.", "In New York.", "York, then, is new.")
    client.upsert_documents([{"id": "1", "text": text}])
    assert client.search('"new york"')[0].passages[0].text.endswith("In New York.")


@pytest.mark.parametrize("length", [1, 80, 400, 2500])
def test_a_snippet_has_the_length_that_is_asked_for(client, length):
    text = page(*"abcde", "A trumpet.")
    client.create_collection("c")
    client.upsert_documents([{"id": "1", "text": text}])
    (hit,) = client.search("trumpet", snippet_length=length)
    assert 0.7 * length - 10 < len(hit.snippet) <= length
    assert text[hit.snippet_start :].startswith(hit.snippet)
    assert [hit.snippet[start:end] for start, end in hit.marks] == ["trumpet"[:length]]


@pytest.mark.parametrize(
    "options", [{"passages": 21}, {"passages": -1}, {"snippet_length": 0}, {"snippet_length": 5001}]
)
def test_limits(client, options):
    client.create_collection("c")
    with pytest.raises(InvalidArgumentError) as raised:
        client.search("a", **options)
    assert [raised.value.field] == list(options)


def test_a_book_is_found_among_short_documents_and_is_hardly_read(client, monkeypatch):
    random = np.random.default_rng(0)
    words = [f"w{number}x" for number in random.integers(3000, size=120_000)]
    words[100_000] = "glacier trumpet violin harp"
    book = " ".join(words)
    client.create_collection("c")
    others = [{"id": n, "text": ["glacier", "trumpet", "harp"][n % 3]} for n in range(150)]
    client.upsert_documents([*others, {"id": "book", "text": book}])
    sizes, read = [], Log.read

    def counted(log, position):
        record = read(log, position)
        sizes.append(len(record.fields) + len(record.vector))
        return record

    monkeypatch.setattr(Log, "read", counted)
    hit = client.search("glacier trumpet harp oboe")[0]
    assert (hit.id, "glacier trumpet violin" in hit.passages[0].text) == ("book", True)
    assert 0 < sum(sizes) < len(book) / 5
    for word in words[:100_000:9000]:  # on all pages of the book's terms
        found = client.search(word, passages=20)[0].passages
        having = [piece for piece in pieces(book) if word in piece.split()]
        assert len(found) == min(len(having), 20)
        assert {passage.text for passage in found} <= set(having)


def test_a_write_replaces_all_passages_and_compaction_drops_the_old(client, space):
    def log_bytes():
        return next(space.glob("collections/c/log-*")).stat().st_size

    client.create_collection("c")
    client.upsert_documents([{"id": "1", "text": page("An oboe.", "A harp.")}])
    first = log_bytes()
    client.upsert_documents([{"id": "1", "text": page("A harp.", "A tuba.")}])
    client.update_documents([{"id": "1", "n": 2}])
    lifecycle.compact(space / "collections/c")
    assert log_bytes() == pytest.approx(first, abs=50)
    (hit,) = client.search("oboe harp", passages=9)
    assert ([passage.start for passage in hit.passages], hit.fields) == ([0], {"n": 2})
    assert [document["id"] for document in client.scan_documents()] == ["1"]


def test_an_encoder_reads_every_passage_even_of_an_older_collection(
    space, tiny_models, monkeypatch
):
    text = "the river bank " * 200 + "\n\nmoney"
    with monkeypatch.context() as before, polyseme.open(space) as client:
        before.setattr(indexing, "LAYOUT", 0)  # It is indexed again by whoever opens it next.
        before.setattr("polyseme_server.documents.storage.collection.LAYOUT", 0)
        before.setattr("polyseme_server.documents.storage.encoding.cut_document", lambda *_: [])
        publish = lifecycle.write_changes

        def write_as_before(draft, *given):
            existed = publish(draft, *given)
            del draft.info["passages_encoded"]
            return existed

        before.setattr(lifecycle, "write_changes", write_as_before)
        client.create_collection("c", encoder=str(tiny_models / "bert-mean"))
        client.upsert_documents([{"id": "1", "text": text}, {"id": "2", "text": "the bank"}])
    with polyseme.open(space) as client:
        hit = client.search("money", passages=20)[0]
        vector = client.embed([hit.passages[0].text], collection="c")[0].vector
        nearest = client.search(vector=vector)[0]
    encoder = Encoder(next(space.rglob("encoder")))
    assert all(encoder.readable_length(each.text) == len(each.text) for each in hit.passages)
    assert nearest.passages[0][:4] == hit.passages[0][:4]
    assert (hit.passages[0].end, nearest.encoder_similarity) == (len(text), pytest.approx(1, 1e-2))


def test_the_command_line_makes_a_space_and_shows_passages(command, tmp_path):
    file, folder = tmp_path / "pages.jsonl", tmp_path / "new"
    file.write_text("{")
    assert (command("index", file, folder, "--name", "c")[0], folder.exists()) == (1, False)
    file.write_text(json.dumps({"id": "a", "text": page("An oboe.", "A harp and a snake.")}))
    assert "2, cut from 1" in command("index", file, folder, "--name", "c")[1]
    search = ["search", "--space", folder]
    assert page("A harp") in command(*search, "harp played by a musician today", "--passages", 1)[1]
    assert "no document" in command(*search, "harp -snake")[1]
    assert "harp" in command(*search, "harp -snake", "--no-operators")[1]


def test_the_words_that_indexing_lists_load_as_they_would_be_analysed():
    text = "Running, getUserName XJ-9000 café 東京は ... .NET ½ \x01 a\x02b"
    texts, loaded = EngineTexts(analyzer("en")), Remembered(lambda chunk: ("not listed",))
    texts.marked(text)
    loaded.load(texts.listing())
    assert len(loaded) >= 8
    assert loaded == {chunk: analyzer("en").terms[chunk] for chunk in loaded}
