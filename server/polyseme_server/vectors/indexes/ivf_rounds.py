"""The compiled steps of an IVF search: which lists a query reads next, and when it has read enough.

A search goes in rounds. FAISS reads some lists and proposes candidates, with rough scores. Their
exact scores fill the heap. The worst score kept then says how far a better row could lie: a near
one only in a near list, a far one in many. So k, exclusions and masks need no rules of their own.
They lower that score, and more lists are read.
"""

from typing import Any

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import RUN, Array, byte_products, count_above, cutoff_for
from polyseme_server.vectors.indexes.heap import holds, offer, passes, sort
from polyseme_server.vectors.indexes.kernels import AHEAD, Geometry, prefetch_row, similarity
from polyseme_server.vectors.indexes.products import Lift, as_product, lowest_cosine, make_probe
from polyseme_server.vectors.indexes.selection import RowFilter

FIRST_LISTS = 16  # Reading them costs about as much as a call to FAISS does.
_GROWTH = 8  # A round reads at most this many times the lists so far: early scores are too low.
# Candidates are scored while they lie within so many deviations of their error from the worst hit.
# A search starts again with more if they run out within fewer, as that costs far more. With 2.5 for
# both, near-duplicates lost 0.7% of their neighbors.
_SCORE_WITHIN, _REPEAT_WITHIN = 3.2, 2.2
_SETTLED = 8  # candidates scored before their errors are trusted
# A query that is far from every row may be a mixture, whose parts lie in lists far from it. It gets
# up to this much more effort, as its best rough score falls below `_CLOSE`. Without that, sums of
# four of the reference vectors lost 3.5% of their neighbors, mostly the four themselves.
_MIXTURE_EFFORT, _CLOSE = 0.35, 0.85

# How a query's search ended.
ANSWERED, NEEDS_CANDIDATES, NEEDS_SCAN = 0, 1, 2

# The state of one query.
PROGRESS = np.dtype(
    [
        ("length", "f8"),  # as `make_probe` gave it
        ("mean", "f8"),  # of its cosines to the centroids
        ("deviation", "f8"),
        ("near", "f8"),  # its cosine to the last of the first lists
        ("best", "f8"),  # the highest rough score, whether its row passed or not
        ("lists", "i8"),  # read so far
        ("entries", "i8"),  # in those lists
        ("looked_at", "i8"),  # candidates, whether they passed or not
        ("passed", "i8"),
        ("scored", "i8"),
        ("errors", "f8"),  # the sum of exact less rough score
        ("squared_errors", "f8"),
        ("outcome", "i8"),
    ]
)

# A round: the numbers of its queries and, for each, the padded probe, its lists and then -1, and
# each list's part of a rough score.
Round = tuple[Array, Array, Array, Array]


@kernel
def _list_threshold(state: Any, worst: float, scale: float, width: int, effort: float) -> float:
    """The lowest cosine of a list that may still hold a row with a cosine above `worst`.

    A row's list is as near to the query as the row is, scaled down, give or take what the query and
    the centroid share by chance. The weights were fitted for the fewest lists at a recall of 0.987,
    over 14 sets of vectors and 11 kinds of request at once. Vectors whose neighbors are scattered
    over many lists need `effort` too, which is measured for each index.
    """
    expected = 0.40 * (state.near - state.mean) + 0.435 * (worst - scale * state.mean)
    chance = 1.37 * np.sqrt(max(1 - scale**2, 0)) / width ** (1 / 3) - 0.49 * state.deviation
    doubt = chance * np.sqrt(max(1 - worst**2, 0)) + effort * state.deviation
    return float(state.mean + expected - doubt)


@kernel
def _plan(probes: Array, cosines: Array, scales: Array, cutoffs: Array, counts: Array) -> Round:
    """A round in which each query reads `counts` lists that reach its cutoff. They get marked."""
    numbers = np.flatnonzero(counts)
    points = np.empty((len(numbers), probes.shape[1]), np.float32)
    lists = np.full((len(numbers), counts.max()), -1, np.int64)
    offsets = np.empty(lists.shape, np.float32)
    for at, number in enumerate(numbers):
        for column in range(probes.shape[1]):
            points[at, column] = probes[number, column]
        own, cutoff, count = cosines[number], np.float32(cutoffs[number]), 0
        for start in range(0, len(own), RUN):
            run = own[start : start + RUN]
            for each in range(start, start + len(run) if count_above(run, cutoff) else 0):
                if own[each] >= cutoff and count < counts[number]:
                    lists[at, count], offsets[at, count] = each, own[each] * scales[each]
                    own[each] = -np.inf
                    count += 1
        for spare in range(count, lists.shape[1]):  # FAISS rounds offsets by their whole range.
            offsets[at, spare] = offsets[at, 0]
    return numbers, points, lists, offsets


@kernel
def first_round(
    centroids: Array,
    steps: Array,
    scales: Array,
    lift: Lift,
    queries: Array,
    probes: Array,
    cosines: Array,
    progress: Array,
) -> Round:
    """The nearest lists. Fills `probes` and `cosines`, (queries, lists), and starts `progress`."""
    for number in range(len(queries)):
        progress[number].length = make_probe(lift, queries[number], probes[number])
    byte_products(centroids, steps, probes, cosines)
    cutoffs = np.empty(len(queries))
    for number in range(len(queries)):
        own, state = cosines[number], progress[number]
        total = squares = 0.0
        for at in range(len(own)):
            total += own[at]
            squares += np.float64(own[at]) ** 2
        state.mean = total / len(own)
        state.deviation = np.sqrt(max(squares / len(own) - state.mean**2, 0))
        state.near = cutoffs[number] = cutoff_for(own, -1.01, FIRST_LISTS)
        state.lists = FIRST_LISTS
    return _plan(probes, cosines, scales, cutoffs, np.full(len(queries), FIRST_LISTS))


@kernel
def _margin(state: Any, least_error: float, deviations: float) -> float:
    """How far a candidate's exact score may lie above its rough one, by the errors seen so far."""
    if state.scored < _SETTLED:
        return np.inf
    bias = state.errors / state.scored
    variance = max(state.squared_errors / state.scored - bias**2, least_error**2)
    return float(max(bias, 0) + deviations * np.sqrt(variance))


@kernel
def _score(
    geometry: Geometry,
    lift: Lift,
    query: Array,
    candidates: Array,
    rough: Array,
    least_error: float,
    count: int,
    row_filter: RowFilter,
    state: Any,
    scores: Array,
    rows: Array,
) -> bool:
    """Offer candidates, best first, while they could be hits. False if there were too few."""
    places, found = np.empty(len(candidates), np.int64), 0
    for place, row in enumerate(candidates):
        if 0 <= row < count and passes(row_filter, row):
            places[found] = place
            found += 1
    for place in places[: min(AHEAD, found)]:
        prefetch_row(geometry[0], candidates[place])
    looked_at, worst = 0, as_product(lift, state.length, scores[0])
    for at, place in enumerate(places[:found]):
        if rough[place] + _margin(state, least_error, _SCORE_WITHIN) < worst:
            break
        if at + AHEAD < found:
            prefetch_row(geometry[0], candidates[places[at + AHEAD]])
        row, looked_at = candidates[place], place + 1
        state.passed += 1
        if not holds(rows, row):  # It is in two lists.
            score = similarity(geometry, row, query)
            error = as_product(lift, state.length, score) - rough[place]
            state.scored += 1
            state.errors += error
            state.squared_errors += error**2
            offer(scores, rows, score, row)
            worst = as_product(lift, state.length, scores[0])
    state.looked_at += looked_at
    best_left = rough[-1] + _margin(state, least_error, _REPEAT_WITHIN)
    return bool(candidates[-1] < 0 or best_left < worst)


@kernel
def next_round(
    geometry: Geometry,
    lift: Lift,
    queries: Array,
    probes: Array,
    cosines: Array,
    progress: Array,
    numbers: Array,
    candidates: Array,
    rough: Array,
    sizes: Array,
    scales: Array,
    shape: tuple[float, float],
    effort: float,
    count: int,
    excluded: Array,
    passing: Array,
    share: float,
    most_entries: float,
    scores: Array,
    rows: Array,
) -> Round:
    """Take in a round's candidates and plan the next, for the queries that have lists left to read.

    `excluded`, `scores` and `rows` have a row for each query. `share` of all rows are below `count`
    and `passing`. A query that would read more than `most_entries` is left to the scan.
    """
    mean_scale, least_error = shape
    cutoffs, counts = np.empty(len(queries)), np.zeros(len(queries), np.int64)
    for at, number in enumerate(numbers):
        state, own, query = progress[number], cosines[number], queries[number]
        row_filter, heap = (excluded[number], passing), (scores[number], rows[number])
        found = candidates[at], rough[at]
        if not _score(geometry, lift, query, *found, least_error, count, row_filter, state, *heap):
            state.outcome = NEEDS_CANDIDATES
            continue
        # If near rows pass less often than others, the few that the lists miss weigh more.
        # A third of a deviation further out, about e times fewer are missed.
        scarcity = max(1.0, share * (state.looked_at + 1) / (state.passed + 1))
        state.best = max(state.best, rough[at, 0])
        mixture = min(max(_CLOSE - state.best, 0.0), _MIXTURE_EFFORT)
        own_effort, threshold = effort + mixture + np.log(scarcity) / 3, -2.0
        if rows[number, 0] >= 0:
            worst = lowest_cosine(geometry, lift, state.length, *heap)
            threshold = _list_threshold(state, worst, mean_scale, len(query), own_effort)
        wanted = count_above(own, threshold)
        if wanted > _GROWTH * state.lists:
            wanted = _GROWTH * state.lists
            threshold = cutoff_for(own, threshold, wanted)
        entries = 0
        for each in range(len(own) if wanted else 0):
            entries += sizes[each] if own[each] >= np.float32(threshold) else 0
        state.entries += entries
        if not wanted:
            sort(*heap)
        elif state.entries > most_entries:
            state.outcome = NEEDS_SCAN
        else:
            cutoffs[number], counts[number] = threshold, wanted
            state.lists += wanted
    return _plan(probes, cosines, scales, cutoffs, counts)
