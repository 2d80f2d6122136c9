import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from methods.planted_senses import planted, target_of
from polyseme_server.methods.context import Context, Target, reweight
from polyseme_server.methods.sparse_coding import identity_model, learn_model, unit


def documented_formula(model, target, context):
    """docs/senses.md in plain NumPy: the vector, and the whole code after."""
    x = unit(target.vector - model.mean)
    words = model.damp(unit(context.vectors - model.mean))
    rarity = (context.ranks + 1) / (context.ranks + 1 + model.function_words)
    topic = (rarity * context.distances**-0.4 * np.square(words).sum(axis=1) ** 2) @ words
    damped = model.damp(model.atoms)
    specificity = np.square(damped).sum(axis=1)
    affinity = np.maximum(unit(damped) @ unit(model.damp(x)), 0)
    support = np.maximum(unit(damped) @ topic, 0)
    code = np.zeros(len(damped))
    code[target.senses] = target.weights
    prior = (3 * code**0.5 + affinity**1.25) * specificity**5
    backing = (support / (0.67 * support.max())) ** 3.5
    score = prior * backing / (1 + backing)
    chosen = np.maximum(score - np.sort(score)[-25], 0)
    evidence = (support * affinity * specificity**4).max() / affinity.max()
    shift = evidence**2 / (evidence**2 + 0.025**2)
    first = model.common[0]
    moved = unit(unit(chosen @ unit(damped)) + 0.4 * unit(topic) + (x @ first) * first)
    length = np.linalg.norm(target.vector - model.mean)
    vector = unit(length * unit(shift * moved + (1 - shift) * x) + model.mean)
    return vector, (1 - shift) * code + shift * chosen * code.sum() / chosen.sum()


@pytest.mark.parametrize("seed", range(8))
def test_the_kernels_follow_the_documented_formula(seed):
    world, random = planted(), np.random.default_rng(seed)
    target = world.word({seed: 0.8, seed + 10: 0.5})
    ranks = np.append(random.integers(len(world.rows), size=seed), 600 + seed)
    context = Context(world.rows[ranks], ranks, random.integers(1, 9, len(ranks)))
    result = reweight(world.model, target, context)
    vector, code = documented_formula(world.model, target, context)
    np.testing.assert_allclose(result.vector, vector, atol=0.005)
    after = np.zeros_like(code)
    after[result.senses] = result.after
    np.testing.assert_allclose(after, code, atol=0.01)
    assert np.array_equal(result.senses[result.before > 0], target.senses)
    assert np.array_equal(result.before[result.before > 0], target.weights)


@pytest.mark.parametrize("topic", [3, 7])
def test_a_context_selects_its_sense_despite_unrelated_words(topic):
    world = planted()
    result = reweight(world.model, world.word({3: 0.9, 7: 0.4}), world.context([20, topic, 30]))
    assert world.neighbor_topics(result.vector) == {topic}
    assert world.topic_of(result.senses[result.after.argmax()]) == topic


@pytest.mark.parametrize(("distances", "topic"), [([1, 12], 3), ([12, 1], 7)])
def test_the_nearer_word_decides(distances, topic):
    world = planted()
    result = reweight(world.model, world.word({3: 0.7, 7: 0.7}), world.context([3, 7], distances))
    assert world.neighbor_topics(result.vector) == {topic}


def test_a_context_brings_out_a_sense_that_the_code_lacks():
    world = planted()
    whole = world.word({3: 0.9, 7: 0.3})
    kept = np.array([world.topic_of(sense) != 7 for sense in whole.senses])
    target = Target(whole.vector, whole.senses[kept], whole.weights[kept])
    result = reweight(world.model, target, world.context([7, 7]))
    strongest = result.after.argmax()
    assert world.topic_of(result.senses[strongest]) == 7
    assert result.before[strongest] == 0


@pytest.mark.parametrize("first_rank", [0, 100_000])
def test_function_words_leave_a_word_as_it_is_whatever_their_rank(first_rank):
    world = planted()
    target = world.word({3: 0.9, 7: 0.4})
    context = Context(world.rows[:8], first_rank + np.arange(8), None)
    assert reweight(world.model, target, context).vector @ unit(target.vector) > 0.999


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_the_scale_of_the_source_does_not_matter(scale):
    world = planted()
    target, context = world.word({3: 0.9, 7: 0.4}), world.context([7, 20])
    model = learn_model(world.rows * scale, 0, atoms=world.model.atoms)
    scaled = Context(context.vectors * scale, context.ranks, None)
    result = reweight(model, target_of(model, target.vector * scale), scaled)
    assert result.vector @ reweight(world.model, target, context).vector > 0.999


def test_a_sparse_source_is_reweighted_in_its_own_dimensions():
    rows = np.array([[3, 1, 0, 0], [0, 2, 1, 0], [0, 0, 0, 5]], np.float32)
    model = identity_model(rows)
    target = target_of(model, rows[0])
    related = reweight(model, target, Context(rows[1:2], np.array([1]), None))
    assert related.vector.argmax() == related.senses[related.after.argmax()] == 1
    assert reweight(model, target, Context(rows[2:], np.array([2]), None)) is None


@settings(derandomize=True, deadline=None, max_examples=150)
@given(arrays(np.int8, st.tuples(st.integers(2, 6), st.integers(1, 5))), st.integers(1, 40))
def test_any_small_source_gives_a_unit_vector_and_sound_weights(values, atom_count):
    rows = values.astype(np.float32)
    rows[~rows.any(axis=1)] = 1
    model = learn_model(rows, atom_count)
    context = Context(rows[1:], np.arange(1, len(rows)), None)
    result = reweight(model, target_of(model, rows[0]), context)
    assume(result is not None)
    assert result.vector.dtype == np.float32
    assert np.linalg.norm(result.vector) == pytest.approx(1, abs=1e-5)
    assert (result.after >= 0).all()
    assert len(result.senses) == len(result.before) == len(result.after)
