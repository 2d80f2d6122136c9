"""Dot products and distances, against NumPy."""

import numpy as np
import pytest

import polyseme
from oracle import assert_ranking
from polyseme import InvalidArgumentError
from support import clustered, make_space, run_command, serving, write_text_vectors

METRICS = ["dot", "euclidean"]
PART = [1, 4, 5, 9, 11]


def true_scores(metric, rows, query):
    rows, query = np.asarray(rows, np.float64), np.asarray(query, np.float64)
    return rows @ query if metric == "dot" else -np.linalg.norm(rows - query, axis=1)


def assert_best(found, scores, candidates=None, k=10):
    assert_ranking(found, scores, k, candidates, tolerance=1e-6 * np.abs(scores).max())


def factors(size, width, seed=0):
    """As matrix factorisation gives them: the longest are a hundred times the shortest."""
    _, rows = clustered(size, width, seed)
    lengths = 100 ** np.random.default_rng(seed).random((size, 1))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True) * lengths).astype(np.float32)


@pytest.fixture(scope="module", params=METRICS)
def metric(request):
    return request.param


@pytest.fixture(scope="module", params=[1, 3], ids=["whole", "shards"])
def little(request, metric, tmp_path_factory):
    """An open space and its rows, of which w7 is zero and the last 20 were written since."""
    rows = factors(320, 12)
    rows[7] = 0
    keys = [f"w{row}" for row in range(320)]
    path = tmp_path_factory.mktemp("metrics") / "little"
    make_space(path, keys[:300], rows[:300], metric=metric, senses=0, shards=request.param)
    with polyseme.open(path) as space:
        space.upsert(keys[300:], rows[300:], [{"new": True}] * 20)
        space.create_subset("part", PART)
        yield space, rows


def test_every_kind_of_search_is_exact_in_a_small_space(little, metric):
    space, rows = little
    assert space.describe().metric == metric
    for query in factors(8, 12, seed=1):
        scores = true_scores(metric, rows, query)
        assert_best(space.neighbors(vector=query, k=320), scores, k=320)
        assert_best(space.neighbors(vector=query), scores)
        assert_best(
            space.neighbors(vector=query, filters={"new": True}), scores, np.r_[:320] >= 300
        )
        in_part = true_scores(metric, rows[:, PART], query[PART])
        for where in ({"dimensions": PART}, {"subset": "part"}):
            assert_best(space.neighbors(vector=query, **where), in_part)


def test_words_stand_for_their_vectors(little, metric):
    space, rows = little
    others = ~np.isin(np.arange(320), [1, 2, 3])
    scores = true_scores(metric, rows, rows[1])
    assert_best(space.neighbors("w1", exclude=["w2", "w3"]), scores, others)
    analogy = space.neighbors(positive=["w1", "w2"], negative=["w3"])
    assert_best(analogy, true_scores(metric, rows, rows[1] + rows[2] - rows[3]), others)
    middle = space.neighbors(positive=["w1", "w2"], exclude=["w3"])
    assert_best(middle, true_scores(metric, rows, (rows[1] + rows[2]) / 2), others)
    assert space.similarity([("w1", "w310")])[0] == pytest.approx(scores[310], rel=1e-5)
    np.testing.assert_allclose(space.distances("w1"), -scores, rtol=1e-4, atol=1e-3)


def test_min_score_is_in_the_metrics_units(little, metric):
    space, rows = little
    fifth, sixth = np.sort(true_scores(metric, rows, rows[1]))[::-1][4:6]
    assert len(space.neighbors(vector=rows[1], min_score=(fifth + sixth) / 2)) == 5


def test_what_cannot_be_scored_is_refused(little, metric):
    space, rows = little
    with pytest.raises(InvalidArgumentError, match=f"too large for float32 and {metric} scores"):
        space.upsert(["huge"], [[1e20] * 12])
    with pytest.raises(InvalidArgumentError, match="longer than"):
        space.neighbors(vector=[1e20] * 12)
    if metric == "dot":
        with pytest.raises(InvalidArgumentError, match="is zero"):
            space.neighbors(vector=rows[7])
    else:
        assert space.neighbors(vector=rows[7])[0].word == "w7"
        with pytest.raises(InvalidArgumentError, match="within 2, give -2"):
            space.neighbors("w1", min_score=2)


@pytest.mark.parametrize("scale, shift", [(1e-9, 0), (1e8, 0), (1, 1e4)])
def test_a_scan_is_exact_at_any_scale(tmp_path, metric, scale, shift):
    keys, rows = clustered(1500, 9)
    rows = rows * np.float32(scale) + np.float32(shift)
    with polyseme.build((keys, rows), tmp_path / "space", metric=metric, senses=0) as space:
        for query in rows[:5] * np.float32(1.0001):
            assert_best(space.neighbors(vector=query), true_scores(metric, rows, query))


@pytest.mark.parametrize("make", [factors, lambda *shape: clustered(*shape)[1]])
def test_the_index_finds_the_true_neighbors(tmp_path, metric, make):
    rows, queries = np.split(make(12_100, 48), [12_000])
    keys = [f"w{row}" for row in range(len(rows))]
    with serving(make_space(tmp_path / "space", keys, rows, metric=metric, senses=0)) as client:
        assert client.describe().index.startswith("IVF")
        for count in (12_000, 9000):
            found = client.neighbors_batch([{"vector": each} for each in queries], max_rank=count)
            truths = [np.argsort(-true_scores(metric, rows[:count], q))[:10] for q in queries]
            right = [hit.rank in truth for hits, truth in zip(found, truths) for hit in hits]
            assert sum(right) >= 0.98 * 10 * len(queries)


def test_a_created_space_keeps_its_metric_as_it_trains_itself(tmp_path, metric):
    rows = factors(200, 6)
    with polyseme.create(tmp_path / "space", dimensions=6, metric=metric) as space:
        assert not space.neighbors(vector=rows[0])
        space.upsert([f"w{row}" for row in range(200)], rows)
        assert_best(space.neighbors(vector=rows[0]), true_scores(metric, rows, rows[0]))
        space.compact()
        assert_best(space.neighbors(vector=rows[0]), true_scores(metric, rows, rows[0]))


def test_the_metric_outlives_compaction_rebuilds_and_copies(tmp_path):
    keys, rows = clustered(50, 4)
    source = write_text_vectors(tmp_path / "vectors.txt", keys, rows)
    built = run_command("build", source, tmp_path / "space", "--metric", "dot", "--senses", 0)
    assert "dot" in built.stdout, built.stderr
    with polyseme.open(tmp_path / "space") as space:
        space.delete(["w0"])
        space.compact()
        assert space.describe().metric == "dot"
    for target, options, expected in [
        ("space", {"replace": True}, "dot"),
        ("copy", {}, "dot"),
        ("space", {"replace": True, "metric": "euclidean"}, "euclidean"),
    ]:
        with polyseme.build(tmp_path / "space", tmp_path / target, senses=0, **options) as space:
            assert space.describe().metric == expected
    with pytest.raises(InvalidArgumentError, match="'cosine', 'dot' or 'euclidean'"):
        polyseme.build(source, tmp_path / "other", metric="l2")
