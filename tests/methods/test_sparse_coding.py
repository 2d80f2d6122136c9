import numpy as np
import pytest
from scipy.optimize import minimize

from methods.planted_senses import TOPICS, planted
from polyseme_server.methods.sparse_coding import (
    L1_WEIGHT,
    TRAINING_WORDS,
    default_atom_count,
    encode,
    identity_model,
    learn_model,
    reconstruction_cosines,
    training_rows,
    unit,
)


def test_codes_reach_the_minimum_that_a_general_solver_finds():
    random = np.random.default_rng(1)
    rows = random.standard_normal((10, 24)).astype(np.float32)
    model = learn_model(rows, 50, atoms=random.standard_normal((50, 24)))
    atoms = model.atoms.astype(np.float64)
    codes = encode(model, rows).toarray()
    assert codes.min() == 0
    for word, code in zip(unit(rows - model.mean), codes):

        def loss(code, word=word):
            return np.square(word - code @ atoms).sum() / 2 + L1_WEIGHT * code.sum()

        best = minimize(loss, np.zeros(50), bounds=[(0, None)] * 50)
        assert loss(code) == pytest.approx(best.fun, rel=0.01)  # Descent stops a little early.


def test_learning_finds_the_planted_topics_from_mixtures_alone():
    random = np.random.default_rng(2)
    topics = unit(random.standard_normal((30, 48)))
    triples = random.random((8000, 30)).argsort(axis=1)[:, :3]
    rows = topics[triples].sum(axis=1)
    rows = np.concatenate(
        [rows, -rows]
    )  # No mean, so the atoms are the topics and their opposites.
    model = learn_model(rows, 80)
    assert (unit(rows) @ topics.T).max() < 0.9
    assert np.median((topics @ model.atoms.T).max(axis=1)) > 0.97


def test_the_seed_decides_the_atoms():
    rows = planted().rows[:500]
    first, again, other = (learn_model(rows, 20, seed).atoms for seed in (3, 3, 4))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_code_does_not_depend_on_the_rows_beside_it():
    rows = np.random.default_rng(0).standard_normal((700, 100), np.float32)
    model = learn_model(rows, 300)
    together = encode(model, rows).toarray()
    for some in (slice(1, None, 4), slice(3, 4), slice(5, None)):
        np.testing.assert_array_equal(encode(model, rows[some]).toarray(), together[some])


def test_atoms_stored_in_half_precision_give_the_same_codes():
    world = planted()
    model = learn_model(world.rows, 2 * TOPICS, atoms=world.model.atoms.astype(np.float16))
    np.testing.assert_allclose(model.atoms, world.model.atoms, atol=1e-3)
    ours, theirs = (encode(m, world.rows[:200]) @ m.atoms for m in (model, world.model))
    np.testing.assert_allclose(ours, theirs, atol=0.02)


def test_reconstruction_cosines_equal_numpy():
    world = planted()
    rows = world.rows[:600]
    codes = encode(world.model, rows)
    decoded, centred = codes.toarray() @ world.model.atoms, rows - world.model.mean
    lengths = np.linalg.norm(decoded, axis=1) * np.linalg.norm(centred, axis=1)
    cosines = reconstruction_cosines(world.model, rows, codes)
    np.testing.assert_allclose(cosines, (decoded * centred).sum(axis=1) / lengths, atol=1e-5)
    assert cosines.mean() > 0.9


def test_no_word_has_more_than_thirty_senses():
    rows = np.ones((1, 40), np.float32)
    model = learn_model(0 * rows, 40, atoms=np.eye(40))
    assert encode(model, rows).nnz == 30


@pytest.mark.parametrize("rows", [[[2]], [[1, 2, 3]], np.eye(3), [[1, 0], [0, 0], [1, 0]]])
def test_tiny_sources_are_encoded_and_zero_rows_stay_empty(rows):
    rows = np.array(rows, np.float32)
    model = learn_model(rows, default_atom_count(*rows.shape))
    cosines = reconstruction_cosines(model, rows, encode(model, rows))
    np.testing.assert_allclose(cosines, rows.any(axis=1), atol=0.01)


def test_a_sparse_source_is_its_own_code():
    rows = np.array([[0, 2, 0.5], [0, 0, 0], [3, 0, 0]], np.float32)
    model = identity_model(rows)
    codes = encode(model, rows)
    assert np.array_equal(codes.toarray(), rows)
    np.testing.assert_allclose(reconstruction_cosines(model, rows, codes), [1, 0, 1], atol=1e-6)


def test_training_rows_are_spread_from_end_to_end():
    size = 1_000_001
    assert range(size)[training_rows(TRAINING_WORDS)] == range(TRAINING_WORDS)
    rows = range(size)[training_rows(size)]
    assert TRAINING_WORDS / 2 < len(rows) <= TRAINING_WORDS
    assert rows[-1] > 0.99 * size


def test_wide_rows_need_no_square_matrix():
    random = np.random.default_rng(0)
    assert learn_model(random.random((3, 65_536), "f"), 3).common.shape == (0, 65_536)
    rows = random.standard_normal((500, 600), "f")
    rows[:, 7] *= 20
    assert abs(learn_model(rows, 0, atoms=rows[:2]).common[0, 7]) > 0.99


@pytest.mark.parametrize("huge", [1e3, 1e6, 1e30])
def test_a_few_huge_rows_change_no_other_words_senses(huge):
    rows = planted().rows[:600].astype(np.float32)
    spoiled = np.insert(rows, [0, 7, 300], huge, axis=0)
    clean, found = (encode(learn_model(each, 40), rows).toarray() for each in (rows, spoiled))
    assert np.array_equal(found, clean)
