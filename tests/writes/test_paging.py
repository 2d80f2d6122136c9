"""Neighbors with an offset and by group, against NumPy."""

import numpy as np
import pytest

import polyseme
from oracle import unit
from polyseme_server.build.pipeline import BuildSettings, build_space
from polyseme_server.readers import Batch, ReadReport
from polyseme_server.vectors.space.space import Space
from production.harness import Code, refusal
from support import clustered

SIZE = 900
KEYS, ROWS = clustered(SIZE, 12)
QUERY = ROWS[0] + 0.1
ORDER = np.argsort(-(unit(ROWS) @ unit(QUERY)), kind="stable").tolist()
# Each list has spellings of one value.
VALUES = [["a"], ["A"], [7, 7.0, "7"], ["$7"], [True, "true"], ["2024-05-01", "1 May 2024"]]
VALUES += [[f"brand {n}"] for n in range(40)]


def labelled():
    """Each row's fields, and the groups that it is in. The nearest 600 have one brand."""
    random = np.random.default_rng(1)
    fields, groups = [{"odd": n % 2} for n in range(SIZE)], [set() for _ in range(SIZE)]
    for place, row in enumerate(ORDER):
        chosen = random.choice(len(VALUES), random.choice([0, 1, 1, 1, 2]), replace=False).tolist()
        if place < 600 and place % 100 != 50:
            chosen = [0]
        spelled = [VALUES[n][random.integers(len(VALUES[n]))] for n in chosen]
        if len(spelled) == 1:
            fields[row]["brand"] = spelled[0]
        elif spelled or place % 2:
            fields[row]["brand"] = spelled or [None, "", [], {"x": 1}][place // 2 % 4]
        groups[row] = set(chosen)
    return fields, groups


FIELDS, GROUPS = labelled()


def grouped(rows):
    kept, taken = [], set()
    for row in rows:
        if taken.isdisjoint(GROUPS[row]):
            taken |= GROUPS[row]
            kept.append(KEYS[row])
    return kept


@pytest.fixture(scope="module", params=[1, 3], ids=["whole", "sharded"])
def space(request, tmp_path_factory):
    """A third of its entries are recent writes."""
    path = tmp_path_factory.mktemp("paging") / "items"
    batch = Batch(KEYS[:600], ROWS[:600], fields=FIELDS[:600])
    build_space([batch], ReadReport(), path, BuildSettings(senses=0, shards=request.param))
    with polyseme.open(path) as space:
        space.upsert(KEYS[550:], ROWS[550:], FIELDS[550:])
        yield space


@pytest.mark.parametrize(
    ("k", "offset"), [(10, 0), (10, 3), (1, 77), (25, 50), (10, 895), (5, 900)]
)
def test_a_page_is_a_slice_of_the_whole_ranking(space, k, offset):
    def page(**options):
        return space.neighbors(vector=QUERY, k=k, offset=offset, **options).words

    odd = [row for row in ORDER if row % 2]
    assert page() == [KEYS[row] for row in ORDER][offset : offset + k]
    assert page(group_by="Brand") == grouped(ORDER)[offset : offset + k]
    assert page(group_by="brand", filters={"odd": 1}) == grouped(odd)[offset : offset + k]


def test_the_other_options_narrow_the_candidates_before_they_are_grouped(space):
    found = space.neighbors(vector=QUERY, k=500, group_by="brand", with_fields=True)
    assert found.words == grouped(ORDER)
    assert found.fields == [FIELDS[item.rank] for item in found]
    least = (found[6].score + found[7].score) / 2
    assert space.neighbors(vector=QUERY, group_by="brand", offset=2, min_score=least) == found[2:7]
    rest = [row for row in ORDER[5:] if row < 700]
    options = {"exclude": [KEYS[row] for row in ORDER[:5]], "max_rank": 700}
    assert space.neighbors(vector=QUERY, group_by="brand", **options).words == grouped(rest)[:10]


def test_batches_and_streams_answer_as_single_calls_do(space):
    queries = [{"vector": QUERY}, {"word": "w5", "offset": 0}, {"word": "w6", "group_by": None}]
    shared = {"k": 4, "offset": 4, "group_by": "brand"}
    expected = [space.neighbors(**shared | query).words for query in queries]
    assert [each.words for each in space.neighbors_batch(queries, **shared)] == expected
    assert [each.words for each in space.neighbors_stream(queries, **shared)] == expected


def test_a_large_group_is_left_out_and_not_read(space, monkeypatch):
    read, fields = [], Space.fields
    monkeypatch.setattr(Space, "fields", lambda s, ranks: read.extend(ranks) or fields(s, ranks))
    assert len(space.neighbors(vector=QUERY, group_by="brand")) == 10
    assert len(read) == len(set(read)) <= 80


def test_bad_options_are_refused(space):
    assert refusal(space.neighbors, "w1", offset=-1).field == "query.offset"
    assert refusal(space.neighbors, "w1", group_by=["brand"]).field == "group_by"
    assert "10001 is over the limit" in str(refusal(space.neighbors, "w1", 1, offset=10_000))
    error = refusal(space.neighbors_batch, ["w1", {"word": "w2", "group_by": "brnad"}])
    assert (error.code, error.field) == (Code.NOT_FOUND, "queries[1].group_by")
    assert error.suggestions[0] == "brand"
    assert "for results" in str(refusal(space.neighbors_batch, ["w1"] * 200, offset=9000))


def test_pages_join_up_where_the_index_misses_a_neighbor(starter_path):
    with polyseme.open(starter_path) as space:
        vectors = np.asarray(space.vectors(space.words(1000, 180))).reshape(60, 3, -1).sum(axis=1)
        pages = [space.neighbors_batch(vectors, offset=offset) for offset in (0, 10, 20)]
        exact = space.neighbors_batch(vectors, 30, exact=True)
    joined = [{word for page in own for word in page.words} for own in zip(*pages)]
    assert all(len(words) == 30 for words in joined)
    assert np.mean([len(words & set(best.words)) for words, best in zip(joined, exact)]) > 29.4
