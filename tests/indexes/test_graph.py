"""The graph of a large space, against NumPy. Here a small one is given a graph, pay or not."""

import numpy as np
import pytest

import polyseme
from oracle import unit
from polyseme_server.storage.folder import Folder
from polyseme_server.vectors.indexes import graph, graph_codes, graph_walk, index_build
from polyseme_server.vectors.indexes.selection import Selection
from polyseme_server.vectors.segments.built import BuiltSegment
from support import clustered, make_space

SIZE, WIDTH = 6000, 100


def true_scores(metric, rows, queries):
    rows, queries = rows.astype(np.float64), queries.astype(np.float64)
    if metric == "cosine":
        return np.where(rows.any(axis=1), unit(queries) @ unit(rows).T, -np.inf)
    products = queries @ rows.T
    if metric == "dot":
        return products
    return -np.sqrt(np.vecdot(queries, queries)[:, None] + np.vecdot(rows, rows) - 2 * products)


def recall(found, scores, k=10):
    best = np.argsort(-scores, axis=1)[:, :k]
    return np.mean([np.isin(truth, rows).mean() for rows, truth in zip(found, best)])


@pytest.fixture(scope="module", params=["cosine", "dot", "euclidean"])
def built(request, tmp_path_factory):
    keys, rows = clustered(SIZE + 100, WIDTH)
    rows[3] = 0
    path = tmp_path_factory.mktemp("graph") / "space"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index_build, "GRAPH_FROM", SIZE)
        patch.setattr(index_build, "_pays", lambda *indexes: True)
        make_space(path, keys[:SIZE], rows[:SIZE], metric=request.param, senses=0)
    return path, request.param, rows[:SIZE], rows[SIZE:]


def test_the_rotation_keeps_products_and_spreads_a_single_value():
    points = np.vstack([np.eye(1, WIDTH), np.random.default_rng(0).standard_normal((5, WIDTH))])
    rotated = graph_codes.rotate(graph_codes.random_rotation(WIDTH), points)
    np.testing.assert_allclose(rotated @ rotated.T, points @ points.T, atol=1e-4)
    assert np.abs(rotated[0]).max() < 0.4


@pytest.mark.parametrize("k", [1, 10, 100])
def test_the_graph_alone_finds_the_true_neighbors(built, k):
    path, metric, rows, queries = built
    index = BuiltSegment(Folder(path, "space")).index
    nothing = np.empty((len(queries), 0), np.int64)
    found = index.graph.search(index.view.project(queries), Selection(k, SIZE), nothing)
    scores = true_scores(metric, rows, queries)
    assert recall([hits.rows for hits in found], scores, k) >= 0.98
    for hits, own in zip(found, scores):
        np.testing.assert_allclose(hits.scores, own[hits.rows], rtol=1e-5)


def test_a_search_with_no_margin_fills_its_heap(built):
    """As a build's first round searches."""
    index = BuiltSegment(Folder(built[0], "space")).index
    queries, nothing = index.view.project(built[3]), np.empty((100, 0), np.int64)
    rows, _, _ = index.graph.walk(queries, 48, Selection(48, SIZE), nothing, (0.0, 12, 0.0, 200))
    assert (rows >= 0).all()


def test_searches_leave_out_what_is_deleted_filtered_or_past_a_rank(built):
    path, metric, rows, queries = built
    scores = true_scores(metric, rows, queries)
    nearest = np.unique(scores.argmax(axis=1))
    with polyseme.open(path) as space:
        assert space.describe().index.endswith("and a graph")
        space.delete([f"w{row}" for row in nearest])
        scores[:, nearest] = -np.inf
        for count in (SIZE, 4500, 1000):
            found = space.neighbors_batch(queries, max_rank=count)
            ranks = [[hit.rank for hit in hits] for hits in found]
            assert np.max(ranks) < count and not np.isin(ranks, nearest).any()
            assert recall(ranks, scores[:, :count]) >= 0.98


def test_it_takes_no_more_than_its_share_of_the_disk(built):
    files = Folder(built[0], "space").directory.glob("*.npy")
    sizes = {file.stem: file.stat().st_size for file in files}
    of_graph = sum(size for name, size in sizes.items() if name.startswith("graph"))
    assert 0 < of_graph <= 1.5 * (sum(sizes.values()) - of_graph)


def test_a_search_that_takes_too_long_is_left_to_the_lists(built, monkeypatch):
    path, metric, rows, queries = built
    monkeypatch.setattr(graph, "MOST_SCORED", 12)
    index = BuiltSegment(Folder(path, "space")).index
    projected, selection = index.view.project(queries), Selection(10, SIZE)
    assert None in index.graph.search(projected, selection, np.empty((100, 0), np.int64))
    found = index.search_many(projected, [selection] * 100)
    assert recall([hits.rows for hits in found], true_scores(metric, rows, queries)) >= 0.98


def test_a_round_reads_no_more_blocks_than_its_effort_allows(built):
    """Or a build would read the whole list of many equal vectors for each of them."""
    folder = Folder(built[0], "space")
    index, lists = BuiltSegment(folder).index, len(folder.array("ivf_steps"))
    queries, nothing = index.view.project(built[3]), np.empty((100, 0), np.int64)
    rows, _, _ = index.graph.walk(queries, 1, Selection(1, SIZE), nothing, (0.0, lists, 0.0, 1))
    members = folder.array("graph_lists").view(np.int32)[:, : graph_codes.DEGREE]
    longest = members[folder.array("graph_starts")[-2] :]
    assert np.isin(rows, np.vstack([members[: graph_walk._BLOCKS_A_ROW], longest])).all()


def test_a_vector_of_zeros_searches_for_no_neighbors(built):
    edges = Folder(built[0], "space").array("graph_edges").view(np.int32)[:, : graph_codes.DEGREE]
    unlinked = np.flatnonzero((edges < 0).all(axis=1)).tolist()
    assert unlinked == ([] if built[1] == "euclidean" else [3])


def test_a_graph_that_cannot_pay_is_not_tuned_and_leaves_no_file(tmp_path, monkeypatch):
    margins = []
    monkeypatch.setattr(index_build, "GRAPH_FROM", 0)
    monkeypatch.setattr(index_build, "_pays", lambda *indexes: False)
    monkeypatch.setattr(index_build, "Graph", lambda draft, view, margin: margins.append(margin))
    folder = Folder(make_space(tmp_path / "space", *clustered(4200, 64), senses=0), "space")
    assert margins == [graph.MARGINS[0]]
    assert "margin" not in folder.info["index"] and not list(folder.directory.glob("graph*"))


def test_a_space_whose_lists_fall_short_may_still_have_a_graph(tmp_path, monkeypatch):
    """As real word vectors do by Euclidean distance."""
    keys, rows = clustered(4300, 64)
    rows, queries = np.split(rows, [4200])
    monkeypatch.setattr(index_build, "GRAPH_FROM", 4200)
    monkeypatch.setattr(index_build, "EFFORTS", (0,))
    monkeypatch.setattr(index_build, "_PLAIN_RECALL", 1.1)
    monkeypatch.setattr(index_build, "_pays", lambda *indexes: True)
    path = make_space(tmp_path / "space", keys[:4200], rows, metric="euclidean", senses=0)
    index = BuiltSegment(Folder(path, "space")).index
    assert index.graph and index.effort is None
    found = index.search_many(index.view.project(queries), [Selection(10, 4200)] * 100)
    assert recall([hits.rows for hits in found], true_scores("euclidean", rows, queries)) >= 0.98
