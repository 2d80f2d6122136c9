import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from methods.planted_senses import planted, target_of
from polyseme_server.methods.context import Context, Target
from polyseme_server.methods.reweighting import SENSES, read_senses, read_word, reweight
from polyseme_server.methods.sparse_coding import identity_model, learn_model, unit


@pytest.mark.parametrize("seed", range(4))
def test_the_shift_starts_from_the_words_own_code(seed):
    world = planted()
    target = world.word({seed: 0.8, seed + 10: 0.5})
    shift = reweight(world.model, target, world.context([seed, 30])).shift
    assert np.array_equal(shift.senses[shift.before > 0], target.senses)
    assert np.array_equal(shift.before[shift.before > 0], target.weights)


@pytest.mark.parametrize("subject", range(20, 26))
def test_a_word_with_one_sense_is_not_pulled_toward_the_subject(subject):
    world = planted()
    target = world.word({3: 1})
    result = reweight(world.model, target, world.context([subject, subject, 3]))
    assert world.neighbor_topics(result.vector) == {3}
    assert (result.vector - unit(target.vector)) @ world.topics[subject] < 0.1


@pytest.mark.parametrize("topic", [3, 7])
def test_a_context_selects_its_sense_despite_unrelated_words(topic):
    world = planted()
    result = reweight(world.model, world.word({3: 0.9, 7: 0.4}), world.context([20, topic, 30]))
    assert world.neighbor_topics(result.vector) == {topic}
    assert world.topic_of(result.shift.senses[result.shift.after.argmax()]) == topic


@pytest.mark.parametrize(("distances", "topic"), [([1, 12], 3), ([12, 1], 7)])
def test_the_nearer_word_decides(distances, topic):
    world = planted()
    result = reweight(world.model, world.word({3: 0.7, 7: 0.7}), world.context([3, 7], distances))
    assert world.neighbor_topics(result.vector) == {topic}


def test_a_context_brings_out_a_sense_that_the_code_lacks():
    world = planted()
    whole = world.word({3: 0.9, 7: 0.45})
    kept = np.array([world.topic_of(sense) != 7 for sense in whole.senses])
    target = Target(whole.vector, whole.senses[kept], whole.weights[kept])
    result = reweight(world.model, target, world.context([7, 7]))
    strongest = result.shift.after.argmax()
    assert world.topic_of(result.shift.senses[strongest]) == 7
    assert result.shift.before[strongest] == 0


@pytest.mark.parametrize("first_rank", [0, 100_000])
def test_function_words_leave_a_word_as_it_is_whatever_their_rank(first_rank):
    world = planted()
    target = world.word({3: 0.9, 7: 0.4})
    context = Context(world.rows[:8], first_rank + np.arange(8), np.ones(8))
    result = reweight(world.model, target, context)
    assert result is None or result.vector @ unit(target.vector) > 0.999


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_the_scale_of_the_source_does_not_matter(scale):
    world = planted()
    target, context = world.word({3: 0.9, 7: 0.4}), world.context([7, 20])
    model = learn_model(world.rows * scale, 0, atoms=world.model.atoms)
    scaled = Context(context.vectors * scale, context.ranks, context.distances)
    result = reweight(model, target_of(model, target.vector * scale), scaled)
    assert result.vector @ reweight(world.model, target, context).vector > 0.999


def test_a_sparse_source_is_reweighted_in_its_own_dimensions():
    rows = np.array([[3, 1, 0, 0], [0, 2, 1, 0], [0, 0, 0, 5]], np.float32)
    model = identity_model(rows)
    target = target_of(model, rows[0])
    related = reweight(model, target, Context(rows[1:2], np.array([1]), np.ones(1)))
    assert related.vector.argmax() == related.shift.senses[related.shift.after.argmax()] == 1
    assert reweight(model, target, Context(rows[2:], np.array([2]), np.ones(1))) is None


@settings(derandomize=True, deadline=None, max_examples=150)
@given(arrays(np.int8, st.tuples(st.integers(2, 6), st.integers(1, 5))), st.integers(1, 40))
def test_any_small_source_gives_a_unit_vector_and_sound_weights(values, atom_count):
    rows = values.astype(np.float32)
    rows[~rows.any(axis=1)] = 1
    model = learn_model(rows, atom_count)
    context = Context(rows[1:], np.arange(1, len(rows)), np.ones(len(rows) - 1))
    result = reweight(model, target_of(model, rows[0]), context)
    assume(result is not None)
    assert result.vector.dtype == np.float32
    assert np.linalg.norm(result.vector) == pytest.approx(1, abs=1e-5)
    assert (result.shift.after >= 0).all()
    assert len(result.shift.senses) == len(result.shift.before) == len(result.shift.after)


@pytest.mark.parametrize("row", [0, 100, 2000])
def test_a_word_is_centred_and_damped_as_the_model_does_it(row):
    world = planted()
    centred = world.rows[row] - world.model.mean
    word = read_word(world.model.for_kernels, world.rows[row].astype(np.float32))
    assert word.centred * word.length == pytest.approx(centred, abs=1e-5)
    damped = world.model.damp(unit(centred))
    assert word.direction * word.damped_length == pytest.approx(damped, abs=1e-5)


def test_the_senses_weighed_are_the_codes_and_then_the_nearest():
    model, target = planted().model, planted().word({3: 0.9, 7: 0.4})
    code = np.bincount(target.senses, target.weights, len(model.atoms)).astype(np.float32)
    word = read_word(model.for_kernels, target.vector)
    senses = read_senses(model.for_kernels, word, code)
    assert len(set(senses.ids)) == SENSES
    assert set(target.senses) <= set(senses.ids)
    cosines = model.damped_atoms @ word.direction
    assert senses.affinity == pytest.approx(cosines[senses.ids], abs=1e-5)
    rounding = 0.005  # They are chosen by int8 products.
    assert np.delete(cosines, senses.ids).max() < senses.affinity[senses.code == 0].min() + rounding
