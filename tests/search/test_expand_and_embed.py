import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from polyseme import InvalidArgumentError
from polyseme_server.documents import expand
from polyseme_server.language import obscenity
from polyseme_server.language.opposites import are_opposite
from polyseme_server.vectors.space.stored import open_space
from polyseme_server.vectors.space.text import tokenize
from support import make_space, serving

EXAMPLE = Path(__file__).parents[2] / "examples" / "search" / "sqlite_fts5.py"
PROGRAMMING = {"perl", "php", "javascript", "c++", "xml", "sql", "django", "applet", "mysql"}


def related(client, query, **options):
    """For the query's first word."""
    return {word.lower() for word, _ in client.expand(query, **{"k": 20} | options)[0].related}


@pytest.mark.parametrize(("word", "rest"), [("java", "coffee beans"), ("python", "snake bite")])
def test_the_rest_of_the_query_selects_the_sense(starter, word, rest):
    assert related(starter, word) & PROGRAMMING
    assert related(starter, f"{word} programming") & PROGRAMMING
    for found in related(starter, f"{word} {rest}"), related(starter, word, context=rest):
        assert found
        assert not found & PROGRAMMING


@pytest.mark.parametrize(
    ("word", "opposite"),
    [
        ("good", "bad"),
        ("expensive", "cheaper"),
        ("likely", "unlikely"),
        ("upload", "download"),
        ("fired", "hired"),
        ("exported", "imported"),
    ],
)
def test_opposites_are_kept_out(starter, word, opposite):
    assert opposite in starter.neighbors(word, k=20).words
    assert opposite not in related(starter, word)


def test_opposites_by_spelling():
    for pair in ["legal illegal", "careful careless", "overpaid underpaid", "toxic non-toxic"]:
        assert are_opposite(*pair.split())
        assert are_opposite(*reversed(pair.split()))
    for pair in ["unhappy unhappiness", "paid repaid", "careless carelessly", "big large"]:
        assert not are_opposite(*pair.split())


def test_expansions_follow_the_query(starter):
    found = starter.expand("What is the Doctor's fee, doctor, for XJ-9000 in 1999 at qqqzzz?", k=3)
    assert [each.word for each in found] == ["Doctor", "fee", "XJ-9000", "1999", "qqqzzz"]
    assert [len(each.related) for each in found] == [3, 3, 0, 0, 0]
    assert (found[0].known, found[-1].known) == (True, False)
    weights = [weight for _, weight in found[0].related]
    assert 1 > weights[0] >= weights[1] >= weights[2] > 0


def test_expansions_become_a_dataframe(starter):
    found = starter.expand("cheap flights", k=2)
    rows = [[each.word, word, weight] for each in found for word, weight in each.related]
    assert found.to_pandas()[["word", "related", "weight"]].to_numpy().tolist() == rows != []


def test_expand_limits(starter):
    words = [f"w{number}" for number in range(257)]
    assert len(starter.expand(" ".join(words[1:]), k=100)) == 256
    for query, k in [(" ".join(words), 5), ("", 5), ("doctor", 101), ("doctor", 0)]:
        with pytest.raises(InvalidArgumentError):
            starter.expand(query, k=k)


def test_embedding_is_the_weighted_mean(starter):
    words = ["volcano", "people", "the"]
    ranks = np.array([starter.neighbors(vector=v, k=1)[0].rank + 1 for v in starter.vectors(words)])
    vectors = np.array(starter.vectors(words))
    expected = ranks / (ranks + 500) / np.linalg.norm(vectors, axis=1) @ vectors
    (found,) = starter.embed(["Volcano, people: the qqqzzz qqqzzz!"])
    assert found.vector == pytest.approx(expected / np.linalg.norm(expected), abs=1e-6)
    assert found.unknown_words == ["qqqzzz"]


def test_a_text_without_a_vector_is_flagged(tmp_path):
    rows = [[1, 0], [0, 0], [0, 1]]
    with serving(make_space(tmp_path / "tiny", ["east", "nil", "north"], rows, senses=0)) as client:
        found = client.embed(["", "?", "qqq nil", "east"])
        assert found == [(None, []), (None, []), (None, ["qqq", "nil"]), ([1, 0], [])]
        assert client.embed([]) == []
        assert client.expand("east nil") == [("east", True, []), ("nil", False, [])]


def test_large_batches_are_split_in_order(starter):
    found = starter.embed(["cat", "dog", "qqqzzz"] * 1500)
    assert found == starter.embed(["cat", "dog", "qqqzzz"]) * 1500
    with pytest.raises(InvalidArgumentError, match=r"texts\[1\]"):
        starter.embed(["cat", "a" * 20_001])


def test_fts5_example(starter):
    command = [sys.executable, EXAMPLE, "doctor", starter.address]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed == "The physician saw twelve patients before noon.\n"


@pytest.mark.parametrize(
    "query",
    ["NOT glacier", 'glacier" OR "', "text:glacier*", "NEAR(glacier c++)", "glacier'); DROP--"],
)
def test_fts5_example_keeps_text_as_text(starter, query):
    example = runpy.run_path(str(EXAMPLE))
    database = example["create"](["a glacier", "a trumpet", "a sofa"])
    assert example["search"](database, starter, query) == ["a glacier"]


def test_irregular_negations_are_read_as_their_verbs(starter_path):
    tokens = tokenize("can't won’t ain't SHAN'T don't", open_space(starter_path))
    assert tokens.words == ["can", "will", "is", "SHALL", "do"]


@pytest.mark.parametrize("order", ["rising", "falling", "frequency"])
def test_a_source_sorted_by_spelling_is_expanded_from_end_to_end(tmp_path, monkeypatch, order):
    monkeypatch.setattr(expand, "DEFAULT_MAX_RANK", 50)
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("bcfghk"), 9)) for _ in range(200)]
    if order != "frequency":
        words.sort(reverse=order == "falling")
    rows = random.standard_normal((200, 128))
    rows[-1] = rows[0] + 0.1 * rows[-1]
    space = open_space(make_space(tmp_path / "space", words, rows, senses=0))
    (found,) = expand.expand(space, words[0])
    assert (words[-1] in dict(found.related)) == (order != "frequency")


def test_no_obscene_word_is_added_to_a_clean_one(tmp_path):
    rows = [[1, 0, 0, 0], [1, 0.2, 0, 0], [1, 0, 0.1, 0], [1, 0.2, 0, 0.1], [1, 0.2, 0.05, 0]]
    rows += [[0, 1, 0, 0], [0, 0, 1, 0]]
    words = ["teen", "porn", "youth", "slut", "blonde", "cat", "sea"]
    with serving(make_space(tmp_path / "space", words, rows, senses=0)) as client:
        assert related(client, "teen") == {"youth"}
        assert "slut" in related(client, "porn")
        assert "slut" not in related(client, "porn cat")
        client.create_collection("notes")
        client.upsert_documents({"id": word, "text": word} for word in ("porn", "youth", "slut"))
        assert client.search("teen").ids == ["youth"]
        assert client.search("porm") == client.search("por", prefix=True) == []


def test_a_word_is_expanded_without_what_obscene_pages_gave_it(tmp_path):
    listed = Path(obscenity.__file__).with_suffix(".txt").read_text(encoding="utf-8").split()
    obscene = sorted({word for word in listed if word.isalpha() and obscenity.is_obscene(word)})
    english = ["the", "and", "with", "that", "which", "have", "would", "their"]
    words = ["teen", "youth", *obscene[:40], *english, *(f"w{n}" for n in range(500))]
    rows = np.random.default_rng(0).standard_normal((len(words), 200))
    rows[2:42] = rows[2] + 0.3 * rows[3:43]
    rows[0] = rows[2] + 0.5 * rows[1]
    with serving(make_space(tmp_path / "space", words, rows, senses=0)) as client:
        assert "youth" not in client.neighbors("teen", k=30).words
        assert related(client, "teen", k=5) == {"youth"}
