"""Any query on any small space equals brute force."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle import assert_ranking, standardized, unit
from polyseme import Client, Interchangeable
from polyseme_server.storage.codes import Codes
from polyseme_server.vectors.space.stored import open_space
from support import clustered, make_space


@dataclass
class Case:
    client: Client
    words: list
    rows: np.ndarray
    codes: np.ndarray

    @property
    def usable(self):
        return self.rows.any(axis=1)

    def draw_rows(self, data, low=1, high=4):
        choices = st.sampled_from(np.flatnonzero(self.usable).tolist())
        return data.draw(st.lists(choices, min_size=low, max_size=high, unique=True))

    def names(self, rows):
        return [self.words[row] for row in rows]


def awkward(size, width):
    """With repeated vectors, zero rows, a constant dimension and an outlier."""
    words, rows = clustered(size, width, seed=size)
    rows[size // 2 :: 7] = rows[3]
    rows[5, 0] = 300
    rows[:, 2] = 0
    rows[[4, size - 1]] = 0
    return words, rows


def codes(path):
    space = open_space(path)
    return Codes(space.folder).block(0, space.size, space.model.sense_count).toarray()


@pytest.fixture(
    scope="module",
    params=[(40, 5, "float32"), (700, 21, "float16"), (9000, 10, "float32")],
    ids=["tiny", "half", "ivf"],
)
def case(request, tmp_path_factory, connect):
    size, width, precision = request.param
    words, rows = awkward(size, width)
    path = make_space(tmp_path_factory.mktemp("s") / "s", words, rows, precision=precision)
    with connect(path) as client:
        yield Case(client, words, rows.astype(precision).astype(np.float64), codes(path))


def draw_filters(data, case, left_out):
    size = len(case.words)
    max_rank = data.draw(st.none() | st.integers(1, size + 5))
    exclude = data.draw(st.lists(st.integers(0, size - 1), max_size=5))
    allow = data.draw(st.none() | st.lists(st.integers(0, size - 1), max_size=30))
    candidates = case.usable & (np.arange(size) < (max_rank or size))
    candidates[exclude + left_out] = False
    if allow is not None:
        candidates &= np.isin(np.arange(size), allow)
        allow = case.names(allow)
    return {"max_rank": max_rank, "exclude": case.names(exclude), "allow": allow}, candidates


@settings(max_examples=80)
@given(data=st.data(), k=st.integers(1, 60))
def test_neighbors(case, data, k):
    rows = case.draw_rows(data)
    weights = np.array([1, 0.25, -2, 0.125])[: len(rows)]
    others = st.sampled_from([d for d in range(case.rows.shape[1]) if d != 2])
    dimensions = data.draw(st.none() | st.lists(others, min_size=1, unique=True))
    if dimensions and data.draw(st.booleans()):
        dimensions.append(2)
    filters, candidates = draw_filters(data, case, rows)
    points = unit(case.rows if dimensions is None else standardized(case.rows)[:, dimensions])
    weighted = list(zip(case.names(rows), weights))

    found = case.client.neighbors(
        positive=[(word, weight) for word, weight in weighted if weight > 0],
        negative=[(word, -weight) for word, weight in weighted if weight < 0],
        k=k,
        dimensions=dimensions,
        exact=dimensions is None,
        **filters,
    )

    assert_ranking(found, points @ unit(weights @ points[rows]), k, candidates)
    assert found.words == case.names(item.rank for item in found)


@settings(max_examples=25)
@given(seed=st.integers(0, 1000), min_score=st.floats(-1, 1), in_subset=st.booleans())
def test_a_vector_with_a_minimum_score(case, seed, min_score, in_subset):
    vector = np.random.default_rng(seed).standard_normal(case.rows.shape[1]).astype(np.float32)
    if in_subset:
        point = ((vector - case.rows.mean(axis=0))[[0, 3, 4]]) / case.rows.std(axis=0)[[0, 3, 4]]
        scores = unit(standardized(case.rows)[:, [0, 3, 4]]) @ unit(point)
    else:
        scores = unit(case.rows) @ unit(vector)
    found = case.client.neighbors(
        vector=vector, min_score=min_score, exact=True, dimensions=[0, 3, 4] if in_subset else None
    )
    assert_ranking(found, scores, 10, case.usable & (scores >= min_score))


@settings(max_examples=40)
@given(data=st.data(), k=st.integers(1, 30))
def test_product(case, data, k):
    row, *context = case.draw_rows(data, 2, 8)
    filters, candidates = draw_filters(data, case, [row])
    codes = case.codes
    product = unit(codes[row] * codes[context].sum(axis=0))
    asked = {"context": case.names(context), "method": "product"}

    found = case.client.neighbors(case.words[row], k, exact=True, **asked, **filters)

    assert found.context_applied == product.any()
    if product.any():
        scores = unit(codes) @ product
        assert_ranking(found, scores, k, candidates & (scores > 0))
        vector = case.client.contextualize(case.words[row], **asked).vector
        np.testing.assert_allclose(vector, product, atol=1e-6)
    else:
        assert_ranking(found, unit(case.rows) @ unit(case.rows[row]), k, candidates)


@settings(max_examples=20)
@given(data=st.data())
def test_sum(case, data):
    row, *context = case.draw_rows(data, 2, 8)
    sentence = " ".join(case.names([*context, row]))
    found = case.client.neighbors(case.words[row], context=sentence, method="sum", exact=True)
    scores = unit(case.rows) @ unit(case.rows[[row, *context]].sum(axis=0))
    assert_ranking(found, scores, 10, case.usable & (np.arange(len(scores)) != row))


@settings(max_examples=40)
@given(data=st.data(), k=st.integers(1, 50), lowest=st.booleans())
def test_top_words(case, data, k, lowest):
    size, width = case.rows.shape
    max_rank = data.draw(st.none() | st.integers(1, size))
    candidates = case.usable & (np.arange(size) < (max_rank or size))
    sign = -1 if lowest else 1
    rankings = case.client.top_words_batch(range(width), k, lowest=lowest, max_rank=max_rank)
    for values, ranking in zip(case.rows.T, rankings, strict=True):
        order = np.argsort(-sign * values, kind="stable")
        order = order[candidates[order]][:k]
        assert [(item.rank, item.score) for item in ranking] == list(zip(order, values[order]))

    sense = data.draw(st.integers(0, case.codes.shape[1] - 1))
    weights = case.codes[:, sense]
    found = case.client.top_words(sense=sense, k=k, max_rank=max_rank)
    assert_ranking(found, weights, k, candidates & (weights > 0), tolerance=0)


@settings(max_examples=25)
@given(data=st.data())
def test_relations(case, data):
    first, second = case.draw_rows(data, 1, 8), case.draw_rows(data, 1, 8)
    z, client, names = standardized(case.rows), case.client, case.names
    one_sided = (z[first] >= 0).mean(axis=0) + 1 - (z[second] >= 0).mean(axis=0)
    step = z[first[0]] - z[second].mean(axis=0)
    relative = client.relative(case.words[first[0]], names(second))
    for result, expected in [
        (client.interchangeable(names(first)), abs(z[first].mean(axis=0)) - z[first].var(axis=0)),
        (client.opposite(names(first), names(second)), one_sided),
        (client.opposite(names(first), names(second), two_sided=True), abs(one_sided - 1)),
        (relative, abs(step) - z[second].var(axis=0)),
    ]:
        np.testing.assert_allclose(result.scores, expected, atol=1e-6, rtol=1e-6)
        assert result.top(4) == np.argsort(-np.float32(result.scores), kind="stable")[:4].tolist()

    count, word = data.draw(st.integers(0, z.shape[1])), first[-1]
    moved = z[word].copy()
    moved[relative.top(count)] += step[relative.top(count)]
    found = client.apply_relative(
        case.words[first[0]], names(second), case.words[word], top_dimensions=count
    )
    assert_ranking(found, unit(z) @ unit(moved), 10, case.usable & (np.arange(len(z)) != word))

    listed = client.interchangeable(names(first)).top(3)
    derived = Interchangeable(names(first)).top(3)
    assert client.neighbors("w1", dimensions=derived) == client.neighbors("w1", dimensions=listed)


def test_vectors_and_similarity(case):
    z = standardized(case.rows)
    np.testing.assert_array_equal(case.client.vectors(case.words), case.rows)
    np.testing.assert_allclose(case.client.vectors(["w7"], standardized=True), z[[7]], atol=1e-5)
    for points, dimensions in [(unit(case.rows), None), (unit(z[:, [4, 1, 0]]), [4, 1, 0])]:
        scores = case.client.similarity([("w0", "w1"), ("w2", "w2")], dimensions=dimensions)
        assert scores == pytest.approx([points[0] @ points[1], 1], abs=1e-6)


def test_ties_go_to_the_lower_rank_through_the_index(case):
    copies = np.flatnonzero((case.rows == case.rows[3]).all(axis=1))[1:11].tolist()
    found = case.client.neighbors("w3", k=len(copies))
    assert [item.rank for item in found] == copies
