"""Neighbors in a context are the words nearest to its vector, other than the context's own."""

import numpy as np
import pytest

from polyseme import METHODS
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.starter import read_starter
from polyseme_server.vectors.space import contexts

BATTERY = "charge the battery for your phones"
SAID = {"charge", "the", "battery", "batteries", "for", "your", "yours", "phones", "phone"}


@pytest.fixture(scope="module")
def by_brute_force():
    batch = read_starter()
    points = unit(batch.rows)

    def ranking(vector, left_out, max_rank=None):
        order = np.argsort(-points[:max_rank] @ np.array(vector, np.float32), kind="stable")
        return [batch.words[rank] for rank in order if batch.words[rank] not in left_out]

    return ranking


def test_every_method_of_the_proto_is_in_the_table():
    assert set(contexts.METHODS) == set(METHODS) == {"default", "senses", "sum", "product"}


@pytest.mark.parametrize(("k", "max_rank"), [(10, None), (30, 3000), (10_000, None)])
def test_exact_equals_brute_force(starter, by_brute_force, k, max_rank):
    vector = starter.contextualize("charge", BATTERY).vector
    options = {"max_rank": max_rank, "exclude": "charger", "exact": True}
    found = starter.neighbors("charge", k, BATTERY, **options).words
    expected = by_brute_force(vector, SAID | {"charger"}, max_rank)[:k]
    assert found[:30] == expected[:30]
    assert len(set(found) ^ set(expected)) <= 2  # Far down, rounding decides.


def test_several_words_are_each_read_in_the_context(starter, by_brute_force):
    first, second = (starter.contextualize(word, BATTERY).vector for word in ("charge", "cell"))
    found = starter.neighbors(["charge", "cell"], context=BATTERY, exact=True).words
    assert found == by_brute_force(np.add(first, second), SAID | {"cell"})[:10]


def test_a_word_of_the_context_is_ranked_unless_it_stands_near(starter):
    allowed = starter.neighbors("charge", context=BATTERY, allow=["river", "battery"])
    assert allowed.words == ["battery", "river"]
    assert "puppy" not in starter.neighbors("dog", context="a puppy is a young dog").words
    assert "puppy" in starter.neighbors("dog", context="a young puppy").words  # only a hint
    far = "my puppy sleeps " + "and then " * 12 + "the dog barks"
    assert "puppy" in starter.neighbors("dog", context=far).words


def test_sum_keeps_the_contexts_words_as_the_paper_does(starter):
    assert "battery" in starter.neighbors("charge", context=BATTERY, method="sum").words


@pytest.mark.parametrize(
    ("word", "sentence", "fit", "subject"),
    [
        ("dog", "the dog ran across the parking lot", "puppy", "walking trail sidewalk street"),
        ("bright", "she is a bright student who learns fast", "cheerful", "school teacher"),
        ("cheap", "we are looking for cheap flights to rome", "inexpensive", "airline airlines"),
        ("apple", "she baked an apple pie", "pear", "baking pudding cheesecake iphone"),
    ],
)
def test_a_word_is_not_answered_with_its_sentences_subject(starter, word, sentence, fit, subject):
    found = starter.neighbors(word, context=sentence).words
    assert fit in found
    assert not set(found[:5]) & set(subject.split())
