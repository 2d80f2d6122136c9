"""The compiled steps of an IVF search: which lists a query reads next, and when it has read enough.

A search goes in rounds. FAISS reads some lists and proposes candidates, with rough scores. Their
exact scores fill the heap. The worst score kept then says how far a better row could lie: a near
one only in a near list, a far one in many. So k, exclusions and masks need no rules of their own.
They lower that score, and more lists are read.
"""

from typing import Any

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import RUN, Array, byte_products, count_above
from polyseme_server.vectors.indexes.heap import holds, offer, passes, sort
from polyseme_server.vectors.indexes.kernels import AHEAD, Geometry, cosine, prefetch_row
from polyseme_server.vectors.indexes.selection import Sieve

FIRST_LISTS = 16  # Reading them costs about as much as a call to FAISS does.
_GROWTH = 8  # A round reads at most this many times the lists so far: early scores are too low.
# Candidates are scored while they lie within so many deviations of their error from the worst hit.
# A search starts again with more if they run out within fewer, as that costs far more. With 2.5 for
# both, near-duplicates lost 0.7% of their neighbors.
_SCORE_WITHIN, _REPEAT_WITHIN = 3.2, 2.2
_SETTLED = 8  # candidates scored before their errors are trusted
# A query that is far from every row may be a mixture, whose parts lie in lists far from it. It gets
# up to this much more caution, as its best rough score falls below `_CLOSE`. Without that, sums of
# four of the reference vectors lost 3.5% of their neighbors, mostly the four themselves.
_MIXTURE_CAUTION, _CLOSE = 0.35, 0.85

# How a query's search ended.
ANSWERED, NEEDS_CANDIDATES, NEEDS_SCAN = 0, 1, 2

# What is known of one query.
PROGRESS = np.dtype(
    [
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

# A round: the numbers of its queries and, for each, the padded query, its lists and then -1, and
# each list's part of a rough score.
Round = tuple[Array, Array, Array, Array]


@kernel
def _edge(known: Any, worst: float, reach: float, width: int, caution: float) -> float:
    """The lowest cosine of a list that may still hold a row with a score above `worst`.

    A row's list is as near to the query as the row is, scaled down, give or take what the query and
    the centroid share by chance. The weights were fitted for the fewest lists at a recall of 0.987,
    over 14 sets of vectors and 11 kinds of request at once. Vectors whose neighbors are scattered
    over many lists need `caution` too, which is measured for each index.
    """
    expected = 0.40 * (known.near - known.mean) + 0.435 * (worst - reach * known.mean)
    chance = 1.37 * np.sqrt(max(1 - reach**2, 0)) / width ** (1 / 3) - 0.49 * known.deviation
    doubt = chance * np.sqrt(max(1 - worst**2, 0)) + caution * known.deviation
    return float(known.mean + expected - doubt)


@kernel
def _cutoff(cosines: Array, low: float, wanted: int) -> float:
    """The cosine, from `low` up, that `wanted` lists reach; more of them where they tie."""
    high = 1.01  # Rounding can take a cosine past 1.
    for _ in range(24):  # Bisection, to float32's precision.
        middle = (low + high) / 2
        reached = count_above(cosines, middle)
        low, high = (middle, high) if reached >= wanted else (low, middle)
        if reached == wanted:
            break
    return low


@kernel
def _plan(
    queries: Array, cosines: Array, reach: Array, width: int, cutoffs: Array, counts: Array
) -> Round:
    """A round in which each query reads `counts` lists that reach its cutoff. They get marked."""
    numbers = np.flatnonzero(counts)
    points = np.zeros((len(numbers), width), np.float32)
    lists = np.full((len(numbers), counts.max()), -1, np.int64)
    offsets = np.empty(lists.shape, np.float32)
    for at, number in enumerate(numbers):
        for column in range(queries.shape[1]):
            points[at, column] = queries[number, column]
        own, cutoff, count = cosines[number], np.float32(cutoffs[number]), 0
        for start in range(0, len(own), RUN):
            run = own[start : start + RUN]
            for each in range(start, start + len(run) if count_above(run, cutoff) else 0):
                if own[each] >= cutoff and count < counts[number]:
                    lists[at, count], offsets[at, count] = each, own[each] * reach[each]
                    own[each] = -np.inf
                    count += 1
        for spare in range(count, lists.shape[1]):  # FAISS rounds offsets by their whole range.
            offsets[at, spare] = offsets[at, 0]
    return numbers, points, lists, offsets


@kernel
def first_round(
    centroids: Array,
    steps: Array,
    reach: Array,
    width: int,
    queries: Array,
    cosines: Array,
    progress: Array,
) -> Round:
    """The nearest lists. Fills `cosines`, (queries, lists), and starts each query's `progress`."""
    byte_products(centroids, steps, queries, cosines)
    cutoffs = np.empty(len(queries))
    for number in range(len(queries)):
        own, known = cosines[number], progress[number]
        total = squares = 0.0
        for at in range(len(own)):
            total += own[at]
            squares += np.float64(own[at]) ** 2
        known.mean = total / len(own)
        known.deviation = np.sqrt(max(squares / len(own) - known.mean**2, 0))
        known.near = cutoffs[number] = _cutoff(own, -1.01, FIRST_LISTS)
        known.lists = FIRST_LISTS
    return _plan(queries, cosines, reach, width, cutoffs, np.full(len(queries), FIRST_LISTS))


@kernel
def _margin(known: Any, least_error: float, deviations: float) -> float:
    """How far a candidate's exact score may lie above its rough one, by the errors seen so far."""
    if known.scored < _SETTLED:
        return np.inf
    bias = known.errors / known.scored
    variance = max(known.squared_errors / known.scored - bias**2, least_error**2)
    return float(max(bias, 0) + deviations * np.sqrt(variance))


@kernel
def _score(
    geometry: Geometry,
    query: Array,
    candidates: Array,
    rough: Array,
    least_error: float,
    count: int,
    sieve: Sieve,
    known: Any,
    scores: Array,
    rows: Array,
) -> bool:
    """Offer candidates, best first, while they could be hits. False if there were too few."""
    places, found = np.empty(len(candidates), np.int64), 0
    for place, row in enumerate(candidates):
        if 0 <= row < count and passes(sieve, row):
            places[found] = place
            found += 1
    for place in places[: min(AHEAD, found)]:
        prefetch_row(geometry[0], candidates[place])
    looked_at = 0
    for at, place in enumerate(places[:found]):
        if rough[place] + _margin(known, least_error, _SCORE_WITHIN) < scores[0]:
            break
        if at + AHEAD < found:
            prefetch_row(geometry[0], candidates[places[at + AHEAD]])
        row, looked_at = candidates[place], place + 1
        known.passed += 1
        if not holds(rows, row):  # It is in two lists.
            score = cosine(geometry, row, query)
            known.scored += 1
            known.errors += score - rough[place]
            known.squared_errors += (score - rough[place]) ** 2
            offer(scores, rows, score, row)
    known.looked_at += looked_at
    best_left = rough[-1] + _margin(known, least_error, _REPEAT_WITHIN)
    return bool(candidates[-1] < 0 or best_left < scores[0])


@kernel
def next_round(
    geometry: Geometry,
    queries: Array,
    cosines: Array,
    progress: Array,
    numbers: Array,
    candidates: Array,
    rough: Array,
    sizes: Array,
    reach: Array,
    shape: tuple[int, float, float],
    caution: float,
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
    width, mean_reach, least_error = shape
    cutoffs, counts = np.empty(len(queries)), np.zeros(len(queries), np.int64)
    for at, number in enumerate(numbers):
        known, own, query = progress[number], cosines[number], queries[number]
        sieve, heap = (excluded[number], passing), (scores[number], rows[number])
        if not _score(
            geometry, query, candidates[at], rough[at], least_error, count, sieve, known, *heap
        ):
            known.outcome = NEEDS_CANDIDATES
            continue
        # If near rows pass less often than others, the few that the lists miss weigh more.
        # A third of a deviation further out, about e times fewer are missed.
        scarcity = max(1.0, share * (known.looked_at + 1) / (known.passed + 1))
        known.best = max(known.best, rough[at, 0])
        mixture = min(max(_CLOSE - known.best, 0.0), _MIXTURE_CAUTION)
        worst, care = scores[number, 0], caution + mixture + np.log(scarcity) / 3
        edge = _edge(known, worst, mean_reach, len(query), care) if worst > -np.inf else -2.0
        wanted = count_above(own, edge)
        if wanted > _GROWTH * known.lists:
            wanted = _GROWTH * known.lists
            edge = _cutoff(own, edge, wanted)
        entries = 0
        for each in range(len(own) if wanted else 0):
            entries += sizes[each] if own[each] >= np.float32(edge) else 0
        known.entries += entries
        if not wanted:
            sort(*heap)
        elif known.entries > most_entries:
            known.outcome = NEEDS_SCAN
        else:
            cutoffs[number], counts[number] = edge, wanted
            known.lists += wanted
    return _plan(queries, cosines, reach, width, cutoffs, counts)
