"""What a writer gets from the built-in model, on the starter's real vectors."""

from pathlib import Path

import pytest

from polyseme_server.evaluation.substitute_files import read_substitutions
from polyseme_server.language.obscenity import is_obscene
from polyseme_server.substitutes import language_models

HELD_OUT = Path(__file__).parents[2] / "scripts/everyday/writing_held_out.tsv"


def test_most_held_out_sentences_get_a_word_that_fits_as_it_is_spelled(starter):
    cases = [case for case in read_substitutions(HELD_OUT, "utf-8") if case.word in starter]

    def share(answer):
        firsts = [answer(case.word, case.sentence).words[0].lower() for case in cases]
        return sum(first in case.substitutes for first, case in zip(firsts, cases)) / len(cases)

    assert share(starter.substitutes) > 0.6
    assert share(lambda word, sentence: starter.neighbors(word, context=sentence)) < 0.4


@pytest.mark.parametrize(
    ("word", "sentence", "wanted", "unwanted"),
    [
        ("purchased", "We purchased the tickets.", "bought", "buy buys sold purchase"),
        ("chose", "She chose the red one.", "picked", "chosen pick choose choice"),
        ("selected", "He was selected for the team.", "chosen", "chose choose select"),
        ("kids", "The kids are asleep.", "children", "child kid adults"),
        ("larger", "We need a larger room.", "bigger", "big large smaller largest"),
        ("slowly", "He walked slowly.", "gradually", "slow slower quickly"),
        ("climbed", "Prices climbed in May.", "rose", "descended fell climbing"),
        ("hired", "They hired a cook.", "employed", "fired sacked hire"),
        ("likely", "That is a likely outcome.", "probable", "unlikely"),
        ("color", "What color is it?", "hue", "colour colours colors"),
        ("café", "We met at a cafe\u0301.", "restaurant", "cafe cafes"),
        ("bright", "A bright light filled the room.", "brilliant", "light dim"),
        ("rose", "Sales rose last year.", "grew", "declined dipped fell dropped"),
        ("sent", "He sent a letter.", "mailed", "received"),
        ("won", "I won't say who won.", "prevailed", "wouldn't"),
        ("recognized", "He recognized her.", "identified", "recognised"),
        ("loss", "The firm made a loss.", "decline", "lost profit gain"),
        ("fast", "He ran fast.", "quickly", "quicker quickest faster"),
        ("disabled", "The disabled passengers boarded.", "impaired", "crippled handicapped"),
        ("Muslim", "He is a Muslim man.", "Islamic", "Scumbag Racist Dumb"),
        ("TV", "We watched TV.", "television", "TELEVISION"),
        ("has", "She has two cars.", "owns", "is had have"),
        ("after", "We left after dinner.", "following", "before"),
    ],
)
def test_form_and_meaning_fit(starter, word, sentence, wanted, unwanted):
    found = starter.substitutes(word, sentence).words
    assert wanted in found
    assert set(found).isdisjoint(unwanted.split())


def test_the_sentence_decides_the_part_of_speech(starter):
    as_verb = starter.substitutes("book", "Please book a room for Friday.").words
    as_noun = starter.substitutes("book", "She wrote a book about birds.").words
    assert "schedule" in as_verb
    assert "novel" in as_noun
    assert "novel" not in as_verb


def test_a_function_word_is_not_written_as_an_acronym(starter):
    assert "An" in starter.substitutes("The", "The manager was dismissed.", k=30).words
    assert "or" in starter.substitutes("and", "We serve tea and coffee.", k=30).words


def test_capitals_follow_the_sentence(starter):
    plain = starter.substitutes("large", "A large crowd came.").words
    assert starter.substitutes("large", "A LARGE crowd came.").words == [w.upper() for w in plain]
    assert "Huge" in starter.substitutes("large", "Large crowds came.").words
    assert "iPhone" in starter.substitutes("apple", "Then Apple released new software.").words
    assert "executive" in starter.substitutes("CEO", "The CEO resigned.", k=20).words


def test_at_picks_among_repeats_in_code_points(starter):
    sentence = "😀 They train new staff every spring, and then we take the train to Paris."
    first = starter.substitutes("train", sentence)
    assert first == starter.substitutes("train", sentence, at=7)
    second = starter.substitutes("train", sentence, at=sentence.rindex("train"))
    assert {"teach", "educate"} & set(first.words)
    assert "bus" in second.words
    assert {"teach", "educate"}.isdisjoint(second.words)


def test_no_function_word_or_obscenity_stands_for_a_clean_word(starter):
    for word, sentence in [
        ("said", "He said so."),
        ("thing", "It is a thing."),
        ("screw", "Screw it in."),
    ]:
        found = [each.lower() for each in starter.substitutes(word, sentence, k=100).words]
        assert len(found) > 10
        assert not any(map(is_obscene, found))
        assert {"he", "that", "something", "it", "was", "do"}.isdisjoint(found)


def test_the_reply_has_scores_ranks_and_the_senses_behind_it(starter):
    sentence = "They fished from the bank of the river."
    found = starter.substitutes("bank", sentence)
    assert (found.model, found.context_applied) == ("built-in", True)
    assert found.senses == starter.contextualize("bank", sentence).senses
    scores = [each.score for each in found]
    assert scores == sorted(scores, reverse=True)
    assert 0 < scores[-1] < scores[0] < 1
    assert [each.rank for each in found] == starter.vectors(found.words).ranks
    assert starter.substitutes("bank", sentence, k=3) == found[:3]
    frequent = starter.substitutes("bank", sentence, max_rank=2000)
    assert 0 < max(each.rank for each in frequent) < 2000


def test_the_built_in_model_is_small():
    folder = Path(language_models.__file__).with_name("english")
    assert sum(file.stat().st_size for file in folder.iterdir()) <= 12_000_000
