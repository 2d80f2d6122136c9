"""The call itself: its forms, its errors, and spaces of other kinds."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import polyseme
from polyseme import InvalidArgumentError, NotFoundError
from polyseme_server.language.sentences import occurrences
from polyseme_server.starter import read_starter
from support import clustered, make_space, run_command

SENTENCE = "They purchased a sofa."


@pytest.fixture(scope="module")
def client(connect, starter_path):
    with connect(starter_path) as opened:
        yield opened


def test_a_batch_answers_as_single_calls_do(client):
    queries = [
        ("purchased", SENTENCE),
        ("run", "run and run", 8),
        {"word": "sofa", "sentence": SENTENCE, "k": 2},
    ]
    found = client.substitutes_batch(queries * 100, k=5)
    assert found[-3:] == [
        client.substitutes("purchased", SENTENCE, k=5),
        client.substitutes("run", "run and run", k=5, at=8),
        client.substitutes("sofa", SENTENCE, k=2),
    ]
    assert len(found) == 300
    assert found[-1].senses == client.substitutes("sofa", SENTENCE).senses
    assert client.substitutes_batch([]) == []


def test_a_batch_names_or_skips_an_unknown_word(client):
    queries = [("sofa", SENTENCE), ("zzqzz", "a zzqzz")]
    with pytest.raises(NotFoundError, match=r"queries\[1\].word"):
        client.substitutes_batch(queries)
    found = client.substitutes_batch(queries, missing="skip")
    assert found == [client.substitutes("sofa", SENTENCE), None]
    with pytest.raises(InvalidArgumentError, match=r"expected \(word, sentence\)"):
        client.substitutes_batch(("sofa", SENTENCE))


@pytest.mark.parametrize(
    ("word", "sentence", "options", "message"),
    [
        ("sofa", "two sofas", {}, "sentence: does not have the word 'sofa'"),
        ("sofa", "", {}, "sentence: does not have"),
        ("sofa", ["a", "sofa"], {}, "sentence: expected text"),
        ("sofa", "sofa " * 5000, {}, "context_length"),
        (" ", "a sofa", {}, "word: is empty"),
        ("sofa", "a sofa, a sofa", {"at": 3}, "does not start at 3, but at 2, 10"),
        ("sofa", "a sofa", {"at": -1}, "does not start at -1"),
        ("sofa", "a sofa", {"k": 0}, "k: must be at least 1"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_named(client, word, sentence, options, message):
    with pytest.raises(InvalidArgumentError, match=message):
        client.substitutes(word, sentence, **options)


@pytest.mark.parametrize(
    ("word", "sentence", "found"),
    [
        ("cat", "Cat, scatter, _cat_ and CAT's", ["Cat", "cat", "CAT"]),
        ("ice_cream", "ice cream or ice-cream", ["ice cream", "ice-cream"]),
        ("don't", "I don’t", ["don’t"]),
        ("café", "cafe\u0301, cafés, CAFÉ", ["cafe\u0301", "CAFÉ"]),
        ("cafe", "cafe\u0301", []),
        ("Straße", "DIE STRASSE", ["STRASSE"]),
        ("c++", "I like c++.", ["c++"]),
        ("银行", "我去银行了", ["银行"]),
    ],
)
def test_a_word_is_found_as_people_type_it(word, sentence, found):
    assert [sentence[start:end] for start, end in occurrences(word, sentence)] == found


def test_words_that_no_dictionary_has_get_substitutes_and_are_some(starter_path, tmp_path):
    with polyseme.open(shutil.copytree(starter_path, tmp_path / "space")) as space:
        aspirin = np.array(space["aspirin"])
        noise = np.random.default_rng(0).normal(0, aspirin.std() / 5, (4, len(aspirin)))
        space.upsert(["zorvatin", "klendrax", "zorvatins", "zorvatinn"], aspirin + noise)
        found = space.substitutes("zorvatin", "Take zorvatin for the pain.").words
        assert {"klendrax", "aspirin"} <= set(found)
        assert {"zorvatins", "zorvatinn"}.isdisjoint(found)
        assert "klendrax" in space.substitutes("aspirin", "Take aspirin for the pain.").words
        space.upsert(["\ufe0f", "mrna", "trna"], aspirin - noise[:3])
        assert "trna" in space.substitutes("mrna", "The mrna is read.").words
        assert "\ufe0f" not in space.substitutes("aspirin", "Take aspirin.", k=100).words
        assert space.substitutes("\ufe0f", "a \ufe0f b").model == "built-in"
        space.delete(["bought"])
        assert "bought" not in space.substitutes("purchased", SENTENCE).words


@pytest.mark.parametrize("spell", [str, "{}|X".format], ids=["plain", "tagged"])
def test_any_english_space_gets_the_built_in_model(tmp_path, spell):
    starter = read_starter()
    kept = slice(150, 4000)  # Many models leave the commonest words out.
    keys = list(map(spell, starter.words[kept]))
    with polyseme.open(make_space(tmp_path / "space", keys, starter.rows[kept], senses=0)) as space:
        found = space.substitutes("purchased", SENTENCE)
    assert (found.model, found.words[0], found.senses) == ("built-in", "bought", [])


def test_another_language_gets_the_senses_alone(tmp_path):
    words, rows = clustered(300, 12)
    words[:4], rows[1:4] = ["haus", "hauses", "gebäude", "wohnung"], rows[0] + 0.01 * rows[1:4]
    with polyseme.open(make_space(tmp_path / "space", words, rows)) as space:
        found = space.substitutes("Haus", "Das Haus ist alt")
    assert found.model == "senses"
    assert set(found.words[:2]) == {"Gebäude", "Wohnung"}
    assert "Hauses" not in found.words


def test_the_command(starter):
    asked = ["substitutes", "purchased", SENTENCE, "-k", 2, "--server", starter.address]
    assert run_command(*asked).stdout.splitlines()[1].startswith("bought")
    shown = json.loads(run_command(*asked, "--json").stdout)
    assert (shown["model"], len(shown["substitutes"])) == ("built-in", 2)


def test_a_fresh_install_shows_its_progress_and_downloads_nothing(starter_path, tmp_path):
    call = f"polyseme.open({str(starter_path)!r}).substitutes('sofa', 'a sofa')"
    program = f"import polyseme; print({call}.model)"
    fresh = {"NUMBA_CACHE_DIR": str(tmp_path), "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}

    def run():
        command = [sys.executable, "-c", program]
        return subprocess.run(command, env=os.environ | fresh, capture_output=True, text=True)

    first, second = run(), run()
    assert first.stdout == second.stdout == "built-in\n"
    assert "Compiling for this machine" in first.stderr
    assert second.stderr == ""
