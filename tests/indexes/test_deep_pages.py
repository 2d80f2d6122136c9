"""Each neighbor that the index misses would shift all later pages by one place."""

from dataclasses import replace

import numpy as np

import polyseme
from polyseme_server.vectors.segments.merged import MergedSegments
from support import clustered, make_space


def test_a_deep_page_is_exact_whatever_the_index_missed(tmp_path, monkeypatch):
    words, rows = clustered(1200, 8)
    query = rows[0] + 1
    order = np.argsort(-(rows @ query.astype(float)) / np.linalg.norm(rows, axis=1)).tolist()
    search = MergedSegments.search

    def missing_some(space, plans):
        (plan,) = plans
        missed = [] if plan.goal.exact else order[20:200:20]
        return search(space, [replace(plan, excluded=sorted({*plan.excluded, *missed}))])

    monkeypatch.setattr(MergedSegments, "search", missing_some)
    with polyseme.open(make_space(tmp_path / "space", words, rows, senses=0)) as space:
        pages = [space.neighbors(vector=query, offset=at) for at in range(0, 400, 10)]
    ranks = [hit.rank for page in pages for hit in page]
    assert ranks[:30] != order[:30]
    assert ranks[260:] == order[260:400]
    assert sorted(ranks) == sorted(order[:400])
