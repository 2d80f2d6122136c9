import numpy as np
import pytest

from methods.planted_senses import planted, target_of
from polyseme_server.methods.context import Target
from polyseme_server.methods.meanings import group_meanings, sense_vector
from polyseme_server.methods.reweighting import reweight
from polyseme_server.methods.sparse_coding import identity_model, learn_model, unit

# Atoms 0 and 1 are near-duplicates, and 4 is close to 2.
ATOMS = [[1, 0, 0, 0], [0.8, 0.6, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, -0.6, 0.8, 0]]
MODEL = learn_model(np.zeros((1, 4), np.float32), 5, atoms=np.array(ATOMS))


def word(weights):
    weights = np.array(weights, np.float32)
    return Target(weights @ MODEL.atoms[: len(weights)], np.arange(len(weights)), weights)


def own_meanings(model, target):
    return group_meanings(model, target, target.senses, target.weights, target.weights)


def test_near_duplicates_merge_under_the_strongest_and_noise_is_dropped():
    meanings = own_meanings(MODEL, word([0.2, 0.3, 0.4, 0.02]))
    assert [meaning.senses for meaning in meanings] == [[1, 0], [2]]
    assert [meaning.before for meaning in meanings] == pytest.approx([0.5, 0.4])


def test_a_context_reorders_meanings_and_keeps_their_ids():
    before, after = np.array([[0.2, 0.3, 0.4, 0.02, 0], [0.01, 0, 0.1, 0.3, 0.6]])
    meanings = group_meanings(MODEL, word(before[:4]), np.arange(5), before, after)
    assert [meaning.senses for meaning in meanings] == [[2, 4], [3], [1, 0]]
    assert [meaning.after for meaning in meanings] == pytest.approx([0.7, 0.3, 0.01])


def test_a_context_can_add_a_meaning():
    before, after = np.array([[0.5, 0], [0.1, 0.4]])
    meanings = group_meanings(MODEL, word([0.5]), np.array([0, 3]), before, after)
    assert [(m.senses, m.before, m.after) for m in meanings] == [([3], 0, 0.4), ([0], 0.5, 0.1)]


def test_a_word_without_senses_has_no_meanings_and_can_borrow_one():
    target = Target(MODEL.atoms[0], np.empty(0, int), np.empty(0, np.float32))
    assert own_meanings(MODEL, target) == []
    assert sense_vector(MODEL, target, 3) @ MODEL.atoms[3] > 0.5


def test_every_member_of_a_meaning_gives_the_same_query():
    target = word([0.2, 0.3, 0.4])
    first, second, other = (sense_vector(MODEL, target, sense) for sense in range(3))
    assert np.array_equal(first, second)
    assert first @ other < 0.5


def test_a_planted_word_reads_as_its_topics_with_their_neighbors():
    world = planted()
    target = world.word({3: 0.8, 7: 0.5})
    ids = [meaning.senses[0] for meaning in own_meanings(world.model, target)]
    assert [world.topic_of(sense) for sense in ids] == [3, 7]
    for sense, topic in zip(ids, [3, 7]):
        assert world.neighbor_topics(sense_vector(world.model, target, sense)) == {topic}

    result = reweight(world.model, target, world.context([7, 7])).shift
    meanings = group_meanings(world.model, target, result.senses, result.before, result.after)
    assert [meaning.senses[0] for meaning in meanings] == ids[::-1]


def test_a_dense_code_of_a_sparse_source_is_cut_to_its_strongest_dimensions():
    rows = np.arange(200, dtype=np.float32)[None]
    model = identity_model(rows)
    target = target_of(model, rows[0])
    assert [m.senses for m in own_meanings(model, target)] == [[199], [198], [197], [196], [195]]
    np.testing.assert_allclose(sense_vector(model, target, 7), unit(model.atoms[7]))
