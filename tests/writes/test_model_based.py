"""Random writes, compactions, restarts and queries, against a dict and NumPy."""

import random
from contextlib import ExitStack

import numpy as np
import pytest

from polyseme import NotFoundError
from polyseme_server.build.compaction import compact
from polyseme_server.storage import in_memory_segments
from polyseme_server.vectors.space.stored import open_space
from support import clustered, make_space, serving
from writes.reference import Reference

WIDTH, PART = 8, [6, 1, 3]
BIG = 9_223_372_036_854_775_000  # Floats cannot tell these apart, and they pass 2 ** 63.
VALUES = {
    "price": [0, 1, 2.5, 3, 3.0, -7, 20],
    "brand": ["a", "b", "bc", "é", "東"],
    "serial": [BIG + step for step in (0, 1, 807, 808, 809)],
    "mixed": [1, True, False, 0, "one", None],
    "size.cm": [1, 2, 3],
    "tags": ["x", "y", "z"],
}


def random_fields(rng):
    fields = {name: rng.choice(VALUES[name]) for name in ("price", "brand", "serial", "mixed")}
    fields |= {"size": {"cm": rng.choice([1, 2, 3])}, "tags": rng.sample("xyz", rng.randrange(3))}
    return {name: value for name, value in fields.items() if rng.random() < 0.85}


def random_filter(rng, depth=2):
    if depth and rng.random() < 0.4:
        parts = [random_filter(rng, depth - 1) for _ in range(rng.randrange(1, 4))]
        return rng.choice([{"$and": parts}, {"$or": parts}, {"$not": parts[0]}])
    name = rng.choice(list(VALUES))
    value, some = rng.choice(VALUES[name]), rng.sample(VALUES[name], rng.randrange(3))
    tests = [value, {"$ne": value}, {"$in": some}, {"$nin": some}, {"$exists": rng.random() < 0.5}]
    if not isinstance(value, bool | None):
        tests += [{order: value} for order in ("$lt", "$lte", "$gt", "$gte")]
    return {name: rng.choice(tests)}


def write(rng, client, reference, pool):
    keys = list({f"w{rng.randrange(200)}" for _ in range(rng.choice([1, 1, 3, 40]))})
    keys.sort()
    if rng.random() < 0.35:
        assert client.delete(keys) == reference.delete(keys)
        return
    rows, fields = [rng.choice(pool) for _ in keys], [random_fields(rng) for _ in keys]
    added = len(set(keys) - set(reference.entries))
    assert client.upsert(keys, rows, fields) == (added, len(keys) - added)
    reference.upsert(keys, rows, fields)


def check_queries(rng, client, reference):
    entries = reference.entries
    key, k = rng.choice(sorted(entries)), rng.choice([1, 5, 300])
    among = {"filters": rng.choice([None, random_filter(rng)]), "max_rank": rng.choice([None, 90])}
    for where in ({}, {"subset": "part"}, {"dimensions": PART}):
        found = client.neighbors(key, k, with_fields=True, **among, **where)
        scores = reference.cosines(entries[key].vector, PART if where else None)
        reference.assert_ranking(found, scores, k, left_out=[key], **among)
        assert found.fields == [entries[word].fields for word in found.words]

    allowed = [f"w{rng.randrange(200)}" for _ in range(30)]
    (found,) = client.neighbors_batch([entries[key].vector], k, allow=allowed, **among)
    others = set(entries) - set(allowed)
    scores = reference.cosines(entries[key].vector)
    reference.assert_ranking(found, scores, k, left_out=others, **among)

    values = {word: entry.vector[2] for word, entry in entries.items()}
    reference.assert_ranking(client.top_words(2, k, **among), values, k, **among)
    lowest = client.top_words(2, k, lowest=True, **among)
    lowest[:] = [item._replace(score=-item.score) for item in lowest]
    reference.assert_ranking(lowest, {w: -v for w, v in values.items()}, k, **among)


def check_entries(rng, client, reference):
    entries = reference.entries
    keys = sorted(entries)
    assert client.describe().size == len(keys)
    np.testing.assert_array_equal(client.vectors(keys), [entries[key].vector for key in keys])
    assert client.fields([key.upper() for key in keys]) == [entries[key].fields for key in keys]
    gone = rng.choice([f"w{n}" for n in range(201) if f"w{n}" not in entries])
    with pytest.raises(NotFoundError) as raised:
        client.neighbors(gone)
    assert set(raised.value.suggestions) <= set(keys)
    senses = client.contextualize(key := rng.choice(keys), all_senses=True).senses
    assert {word for sense in senses for word in sense.words} <= set(keys)
    assert key in client.top_words(sense=senses[0].id, k=300).words


@pytest.mark.parametrize("seed", range(3))
def test_any_history_answers_as_the_reference_does(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(
        in_memory_segments, "_SMALLEST", 2
    )  # so that there are several live segments
    rng, (keys, pool) = random.Random(seed), clustered(100, WIDTH, seed)
    path, reference = make_space(tmp_path / "s", keys, pool), Reference(keys, pool)
    most_segments = 0
    with ExitStack() as servers:
        clients = [servers.enter_context(serving(path)) for _ in range(2)]
        clients[0].create_subset("part", PART)
        clients[0].upsert(["w0"], pool[:1], [VALUES])  # Filters may name each field now.
        clients[0].upsert(["w0"], pool[:1])
        for _ in range(70):
            write(rng, rng.choice(clients), reference, pool)
            if (chance := rng.random()) < 0.08:
                compact(path)
                assert not open_space(path).segments[1:]
            elif chance < 0.12:
                servers.close()
                clients = [servers.enter_context(serving(path)) for _ in range(2)]
            if rng.random() < 0.6:
                rng.choice([check_queries, check_queries, check_entries])(
                    rng, rng.choice(clients), reference
                )
            most_segments = max(most_segments, len(open_space(path).segments))
    assert most_segments > 1
