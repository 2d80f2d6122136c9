"""Which part of a document a hit shows, and the example that quotes it."""

import runpy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import polyseme
from polyseme import InvalidArgumentError, PolysemeError
from polyseme_server.documents.ranking.beginnings import Beginnings
from polyseme_server.documents.text.analyzer import analyzer

EXAMPLE = Path(__file__).parents[2] / "examples" / "search" / "answer_questions.py"
FILLER = "The committee met and talked about the budget. "


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with polyseme.create(tmp_path_factory.mktemp("snippets") / "space") as client:
        client.create_collection("pages", language="en")
        yield client


def best(client, text, query):
    client.upsert_documents([{"id": "page", "text": text}])
    return client.search(query)[0]


@pytest.mark.parametrize("between", [f" {FILLER * 7}", f"\n\n{FILLER * 14}\n\n{FILLER * 14}"])
@pytest.mark.parametrize(
    ("query", "other", "wanted"),
    [
        ("vitamin A", "Take vitamin C.", "Take vitamin A."),
        ("not working", "It is working.", "It is not working."),
        ("printer not working", "The printer is working.", "The printer isn't working."),
        ("to be or not to be", "Not to be late or to be early.", "To be, or not to be."),
        ('"white whale"', "A white, a whale.", "The white\n        whale."),
        ('"new york" oven pizza', "A new pizza oven in York.", "New York."),
    ],
)
def test_a_hit_shows_the_words_in_the_row_that_was_asked_for(client, query, other, wanted, between):
    hit = best(client, f"{other}{between}{wanted}", query)
    assert wanted in hit.snippet
    assert wanted in hit.passages[0].text


def test_a_phrase_is_marked_whole_but_a_stop_word_is_not_marked(client):
    hit = best(client, "A white, a whale. The white\n    whale is not here.", '"white whale"')
    assert [hit.snippet[a:b] for a, b in hit.marks] == ["white", "whale", "white\n    whale"]
    hit = best(client, "It is not working.", "not working")
    assert [hit.snippet[a:b] for a, b in hit.marks] == ["working"]


@pytest.mark.parametrize(("query", "word"), [("log in", "login"), ("how to back up", "backups")])
def test_a_verb_and_its_particle_find_the_one_word(client, query, word):
    assert best(client, f"About {word}, or a backup.", query).matches[0].word == word


def test_no_word_of_a_real_vocabulary_is_passed_over(starter):
    english = analyzer("en")
    words = [entry.key for entry, _ in zip(starter.scan(), range(6000))]
    for word in [*words, "dying", "Lying", "skies", "possibility", "idly", "x" * 70]:
        for term in english.terms[word]:
            assert Beginnings([term]).only(word).strip() == word


@settings(max_examples=200)
@given(st.text("abAB1 \n\t\xa0é-.'+#(", max_size=30))
def test_passing_over_words_changes_nothing_that_is_found(text):
    english = analyzer("en")
    for term in english.terms.of(text):
        assert english.find(Beginnings([term]).only(text), {term}) == english.find(text, {term})


def test_other_words_are_passed_over():
    assert Beginnings(["harbour"]).only("The ferry, hat. Harbours!").split() == ["Harbours!"]


def test_mistakes_are_named(client):
    with pytest.raises(InvalidArgumentError, match="sort: expected the name of one field"):
        client.search("budget", sort=["price"])
    with pytest.raises(PolysemeError, match="a context needs words with senses"):
        client.search("budget", context="money")


def test_the_command_keeps_the_lines_of_a_passage(space, tmp_path, command):
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages" / "a.md").write_text("| harp | 3 |\n| tuba | 1 |")
    command("index", tmp_path / "pages", space, "--name", "pages")
    printed = command("search", "--space", space, "harp", "--passages", 1)[1]
    assert "    | harp | 3 |\n    | tuba | 1 |\n" in printed


def test_the_example_quotes_the_passage_that_answers(tmp_path, monkeypatch, capsys):
    answer = "## Keys\n\nMara hid the spare key under the lighthouse stairs."
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "island.md").write_text(f"{FILLER * 20}\n\n" * 3 + answer, newline="\r\n")
    (tmp_path / "minutes.txt").write_text(f"{FILLER}A key decision was put off.")
    questions = ["Where is the spare key hidden?", "zebra"]
    monkeypatch.setattr("sys.argv", ["answer", str(tmp_path), *questions, "--passages", "1"])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert capsys.readouterr().out == (
        "notes/island.md:7\n    ## Keys\n\n"
        "    Mara hid the spare key under the lighthouse stairs.\n\nNo passage answers that.\n\n"
    )


def test_passages_crowd_out_fields_only_if_they_were_asked_for(space):
    with polyseme.open(space, limits={"message_bytes": 65_536}) as client:
        client.create_collection("pages", language="en")
        documents = [{"id": n, "text": FILLER * 20, "note": "x" * 600} for n in range(50)]
        for start in (0, 25):
            client.upsert_documents(documents[start : start + 25])
        plain, asked = client.search("budget", k=50), client.search("budget", k=50, passages=1)
    assert all(hit.fields and not hit.truncated for hit in plain)
    assert (len(plain[0].passages), len(plain[-1].passages)) == (1, 0)
    assert sum(bool(hit.passages) for hit in asked) > sum(bool(hit.passages) for hit in plain)
    assert (asked[-1].fields, asked[-1].truncated) == ({}, True)
