"""Asking two servers the same things: one has a space whole, and the other has it in shards."""

import numpy as np

from polyseme import NotFoundError
from polyseme_server.build.pipeline import BuildSettings, build_space
from polyseme_server.readers import Batch, ReadReport
from support import clustered

WIDTH, PART = 12, [6, 1, 3, 9]


def entries(size=400, seed=0):
    """Every ninth vector is the same, so that there are ties between shards."""
    words, rows = clustered(size, WIDTH, seed)
    rows[::9], rows[5] = rows[0], 0
    fields = [{"n": n % 7} | ({"rare": "yes"} if n == 13 else {}) for n in range(size)]
    for n in range(0, size, 4):
        fields[n] |= {"name": f"Item {n}", "parts": [{"a": n % 3, "b": n % 5}, {"a": 1, "b": 0}]}
    return words, rows, fields


def build(path, shards=1, size=400, seed=0, **options):
    """In uneven batches, with an alias of an entry in another shard than the last."""
    words, rows, fields = entries(size, seed)
    batches = [
        Batch(words[part], rows[part], aliases, fields=fields[part])
        for part, aliases in (
            (slice(0, 2), []),
            (slice(2, 101), []),
            (slice(101, None), [("Uno", "w1")]),
        )
    ]
    build_space(batches, ReadReport(), path, BuildSettings(keys="words", shards=shards), **options)
    return path


def write(client):
    """New, replaced and deleted entries, in every shard."""
    _, rows, _ = entries()
    client.upsert(["new", "w9", "w10", "w11"], rows[[0, 20, 0, 21]], [{"n": 3}, {}, {"n": 1}, {}])
    client.delete(["w18", "w19", "w20", "w27", "w14"])
    client.update_fields(["w30", "w31", "w32"], {"n": 3})


def answers(client):
    def listed(found):
        return [(item.word, item.score, item.rank) for item in found]

    vector, some = entries()[1][0], ["w2", "w3", "w4", "w36", "w100"]
    queries = [
        {},
        {"exact": True},
        {"max_rank": 50},
        {"allow": some},
        {"exclude": some},
        {"filters": {"n": {"$in": [1, 3]}}},
        {"filters": {"rare": "yes"}},
        {"filters": {"name": {"$contains": "2", "$not": {"$prefix": "item 1"}}}},
        {"filters": {"parts": {"$elemMatch": {"a": 2, "b": 0}}}},
        {"group_by": "n", "offset": 2},
        {"dimensions": PART},
        {"subset": "part"},
        {"context": some},
        {"context": some, "method": "product"},
    ]
    try:
        suggestions = client.neighbors("w1x0")
    except NotFoundError as error:
        suggestions = error.suggestions
    senses = client.contextualize("w7", some, all_senses=True).senses
    facts = client.describe()
    return {
        **{str(query): listed(client.neighbors("w0", 30, **query)) for query in queries},
        "vector": listed(client.neighbors(vector=vector, k=500)),
        "analogy": listed(client.neighbors(["w1", "w2"], negative=["w3"])),
        "cosmul": listed(client.neighbors(["w1", "w2"], negative=["w3"], cosmul=True)),
        "listed": client.words(prefix="w1"),
        "batch": list(map(listed, client.neighbors_batch([*some, vector], 5))),
        "stream": list(map(listed, client.neighbors_stream([*some, vector], 5))),
        "distances": np.array(client.distances("w1")).tobytes(),
        "closer": client.closer_than("w1", "w2"),
        "expanded": list(client.expand("w1 w2")),
        "embedded": list(client.embed(["w1 w2 w10", "nothing"])),
        "with fields": client.neighbors("w1", with_fields=True).fields,
        "vectors": np.asarray(client.vectors(["W7", "uno", *some])).tolist(),
        "fields": client.fields(["w13", *some]),
        "counted": client.count({"n": 3}),
        "scanned": list(client.scan({"n": {"$in": [1, 3]}})),
        "similarity": client.similarity([("w1", "w2"), ("w3", "w7")], some),
        "top": listed(client.top_words(2, 60)),
        "bottom": listed(client.top_words(2, 60, lowest=True)),
        "senses": repr(senses),
        "top of sense": listed(client.top_words(sense=senses[0].id, k=60)),
        "applied": listed(client.apply_relative("w1", some, "w7")),
        "suggestions": suggestions,
        "described": (facts.size, facts.senses, facts.fields, facts.subsets),
    }
