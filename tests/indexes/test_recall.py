"""Every kind of request on awkward vectors, against brute force."""

import numpy as np
import pytest

from oracle import unit
from polyseme_server import upgrade
from polyseme_server.storage.folder import Folder
from polyseme_server.vectors.indexes import ivf
from polyseme_server.vectors.indexes.extremes import scan_dimension
from polyseme_server.vectors.indexes.index import open_index
from polyseme_server.vectors.indexes.selection import Selection
from polyseme_server.vectors.space.stored import open_space
from support import clustered, make_space

SIZE, QUERIES = 18_000, 200


def groups_of(members, width, random):
    centers = np.repeat(random.standard_normal((SIZE // members, width)), members, axis=0)
    return random.permutation(centers + 0.1 * random.standard_normal(centers.shape))


VECTORS = {
    "groups of 12": lambda random: groups_of(12, 160, random),
    "groups of 60": lambda random: groups_of(60, 160, random),
    "uniform": lambda random: random.standard_normal((SIZE, 48)),
    "clustered": lambda random: clustered(SIZE, 140)[1],
}


def build(path, rows):
    make_space(path, [f"w{row}" for row in range(len(rows))], rows, senses=0)
    return open_space(path).segments[0].index


@pytest.fixture(scope="module", params=VECTORS)
def index(request, tmp_path_factory):
    rows = VECTORS[request.param](np.random.default_rng(3))
    return build(tmp_path_factory.mktemp("recall") / "space", rows)


@pytest.fixture(scope="module")
def points(index):
    return unit(index.view.matrix.vectors.astype(float))


def recall(points, queries, selections, found):
    right = wanted = 0
    for scores, selection, hits in zip(queries @ points.T, selections, found):
        scores[selection.count :] = scores[selection.excluded] = -np.inf
        if selection.passing is not None:
            scores[~selection.passing] = -np.inf
        k = min(selection.k, np.isfinite(scores).sum())
        assert len(set(hits.rows)) == len(hits.rows) == k
        np.testing.assert_allclose(hits.scores, np.sort(scores[hits.rows])[::-1], atol=1e-6)
        right += (scores[hits.rows] >= np.partition(scores, -k)[-k] - 1e-7).sum()
        wanted += k
    return right / wanted


def searched_recall(index, points, queries, selections):
    return recall(points, queries, selections, index.search_many(queries, selections))


@pytest.mark.parametrize(
    ("k", "count", "left_out"),
    [(1, SIZE, 1), (10, SIZE, 11), (10, SIZE, 80), (100, SIZE, 1), (10, SIZE // 4, 1)],
)
def test_words_at_any_depth(index, points, k, count, left_out):
    queries = points[-QUERIES:]
    nearest = np.sort(np.argpartition(-queries @ points.T, left_out)[:, :left_out])
    selections = [Selection(k, count, rows) for rows in nearest]
    assert searched_recall(index, points, queries, selections) >= 0.98


@pytest.mark.parametrize("weights", [[1, 1, 1, 1], [1, 1, -1], [1] * 30, None])
def test_vectors_that_are_no_word(index, points, weights):
    random = np.random.default_rng(4)
    queries = random.standard_normal((QUERIES, points.shape[1]))
    if weights:
        queries = np.dot(weights, points[random.integers(SIZE, size=(QUERIES, len(weights)))])
    assert searched_recall(index, points, unit(queries), [Selection(10, SIZE)] * QUERIES) >= 0.98


@pytest.mark.parametrize("share", [0.0003, 0.01, 0.3, 0.9])
@pytest.mark.parametrize("is_far", [False, True])
def test_masks(index, points, share, is_far):
    """A far mask passes the rows that are least like the queries."""
    likeness = points @ points[0]
    order = likeness if is_far else np.random.default_rng(5).random(SIZE)
    passing = order <= np.quantile(order, share)
    queries = points[np.argsort(-likeness)[:QUERIES]]
    selections = [Selection(10, SIZE, passing=passing)] * QUERIES
    found = list(map(index.search, queries, selections))
    assert recall(points, queries, selections, found) >= 0.98

    values = index.view.matrix.vectors[:, 3]
    top = scan_dimension(index.view.matrix, 3, False, selections[0])
    assert top.scores.tolist() == sorted(values[passing], reverse=True)[:10]


def test_a_batch_too_large_to_hold_gives_the_same_hits(index, points, monkeypatch):
    selections = [Selection(10, SIZE, np.array([row])) for row in range(41)]
    whole = index.search_many(points[:41], selections)
    monkeypatch.setattr(ivf, "_MOST_HELD", 5000)
    for one, other in zip(whole, index.search_many(points[:41], selections), strict=True):
        assert one.rows[:3].tolist() == other.rows[:3].tolist()


def test_stored_neighbors_outlast_a_few_hidden_rows(index, points):
    passing = np.random.default_rng(6).random(SIZE) > 0.03
    selections = [Selection(10, SIZE, np.array([row]), passing) for row in range(QUERIES)]
    found = list(map(index.stored_neighbors, range(QUERIES), selections))
    rows = [row for row, hits in enumerate(found) if hits]
    assert len(rows) > 0.95 * QUERIES
    kept = [selections[row] for row in rows], [found[row] for row in rows]
    assert recall(points, points[rows], *kept) >= 0.98


def test_scattered_neighbors_need_more_effort_and_format_1_finds_it(tmp_path):
    """Rows that share a rare topic are neighbors, though no list gathers them."""
    random, size, width = np.random.default_rng(7), 12_000, 400
    topics = random.standard_normal((1000, width))[random.zipf(1.1, (3, size)) % 1000]
    rows = np.tensordot([1, 0.6, 0.4], topics, 1) + random.standard_normal((size, width))
    index, folder = build(tmp_path / "space", rows), Folder(tmp_path / "space", "space")
    points, info = unit(rows), folder.info["index"]
    queries, selections = points[-400:], [Selection(10, size)] * 400

    def recall_with(effort):
        opened = open_index(folder, index.view, {"kind": info["kind"], **effort})
        return searched_recall(opened, points, queries, selections)

    assert recall_with({"effort": 0}) < 0.975
    inferred = upgrade._calibrated(folder, info, folder)
    assert min(recall_with(info), recall_with(inferred), info["recall"]) >= 0.98


def test_a_sum_finds_its_parts_in_far_lists(tmp_path):
    """Half of the rows belong only loosely to a topic, as rare words do."""
    random, width = np.random.default_rng(9), 300
    rows = random.standard_normal((100, width))[random.integers(100, size=SIZE)]
    rows[SIZE // 2 :] *= 0.25
    rows = (rows + 0.8 * random.standard_normal(rows.shape)) * np.arange(1, width + 1) ** -0.3
    index, points = build(tmp_path / "space", rows), unit(rows)
    sums = unit(points[random.integers(SIZE, size=(400, 4))].sum(axis=1))
    assert searched_recall(index, points, sums, [Selection(10, SIZE)] * 400) >= 0.98


def test_vectors_that_the_codes_cannot_rank_are_scanned(tmp_path):
    random = np.random.default_rng(11)
    rows = random.standard_normal((9000, 200)) * (random.random((9000, 200)) < 0.04)
    rows = rows[rows.any(axis=1)]
    index, points = build(tmp_path / "space", rows), unit(rows)
    sums = unit(points[random.integers(len(rows), size=(400, 4))].sum(axis=1))
    assert searched_recall(index, points, sums, [Selection(10, len(rows))] * 400) >= 0.99
    assert not list(tmp_path.glob("space/*/ivf_*"))


def test_equal_rows_come_in_order(tmp_path):
    rows = np.tile(np.random.default_rng(8).standard_normal((20, 200)), (400, 1))
    hits = build(tmp_path / "space", rows).search(unit(rows[7]), Selection(10, len(rows)))
    assert hits.rows.tolist() == list(range(7, 200, 20))
