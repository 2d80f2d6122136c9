"""The first look at a few lists, on real vectors.

The starter is too small for it to pay on every kind of query, so here it is fitted to words alone.
"""

import numpy as np

from oracle import unit
from polyseme_server.indexes.calibration import Probe, calibrate_glance, find_truth
from polyseme_server.indexes.index import open_index
from polyseme_server.indexes.selection import Selection
from polyseme_server.space.stored import open_space


def test_a_calibrated_glance_answers_most_queries_and_keeps_the_recall(starter_path):
    space = open_space(starter_path)
    view, size = space.segments[0].index.view, space.segments[0].matrix.size
    fitted, others = np.split(np.random.default_rng(0).choice(size, 1500, replace=False), 2)
    find_truth(view, probes := [Probe(view, fitted[:, None])], lambda: None)
    glance = calibrate_glance(space.segments[0].index, probes)

    points = unit(space.segments[0].matrix.vectors)
    cosines = points[others] @ points.T
    cosines[range(len(others)), others] = -1
    truth = np.argpartition(-cosines, 10)[:, :10]
    queries, selections = points[others], [Selection(10, size, row) for row in others[:, None]]

    def recall(glance):
        info = space.folder.info["index"] | {"glance": glance._asdict()}
        index = open_index(space.folder, view, info)
        found = [hits.rows.tolist() for hits in index.search_many(queries, selections)]
        assert found == [index.search(*each).rows.tolist() for each in zip(queries, selections)]
        return np.mean([np.isin(*pair) for pair in zip(truth, found)])

    margins = [
        margin for _, margin in space.segments[0].index.glance_at(queries, selections, glance)
    ]
    assert np.median(margins) >= glance.margin
    assert recall(glance) >= 0.98
    assert recall(glance._replace(margin=-1)) < recall(glance)
