"""What a closer reading of the best passages tells. Each signal gives values from 0 to 1."""

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.documents.hashes import BUCKETS
from polyseme_server.documents.ranking.pool import Terms, first_from

_WINDOW = 20  # terms: about a sentence
_LEADER_POWER = 12  # Only documents within a tenth or so of the best score count as leaders.
_LEADERS = 10
_CROWD = 5  # The signal fades as the best document stands out from this many,
_CROWD_POWER = 4  # to a half when the last of them is a sixth behind.
_LOG_COUNTS = np.log1p(np.arange(64))


def closeness(terms: Terms, hashes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(texts,) the largest share of the query's idf that one window of each holds."""
    main = np.flatnonzero((terms.words < len(terms.idfs)) & (terms.fits > 0))
    order = main[np.argsort(terms.hashes[main], kind="stable")]
    held = np.zeros(len(starts) - 1)
    _densest_windows(terms.hashes[order], terms.words[order], terms.idfs, hashes, starts, held)
    return held / terms.idfs.sum()


def feedback(
    idfs: np.ndarray, hashes: np.ndarray, starts: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """(documents,) likeness to the leading documents, by tf-idf cosine. `idfs` go by bucket.

    It helps where many documents answer a query, and harms where one does. So it fades as the
    best stands out, and a leader is as like itself as it is like its nearest other.
    """
    shares = scores / scores.max()
    leaders = np.argsort(-shares, kind="stable")[:_LEADERS]
    cosines = np.zeros((len(leaders), len(scores)))
    _cosines_to(leaders, idfs, hashes, starts, cosines)
    cosines[np.arange(len(leaders)), leaders] = cosines.max(axis=1)
    weights = shares[leaders] ** _LEADER_POWER
    crowding = shares[leaders[:_CROWD][-1]] ** _CROWD_POWER
    return np.asarray(weights @ cosines * (crowding / weights.sum()))


@kernel
def _densest_windows(
    wanted: np.ndarray,
    words: np.ndarray,
    idfs: np.ndarray,
    hashes: np.ndarray,
    starts: np.ndarray,
    held: np.ndarray,
) -> None:
    """`wanted` are rising hashes, each of which answers one of the `words`."""
    seen_at = np.empty(len(idfs), np.int64)
    for text in range(len(held)):
        seen_at[:] = -_WINDOW
        for at in range(starts[text], starts[text + 1]):
            found = first_from(wanted, hashes[at])
            if found < len(wanted) and wanted[found] == hashes[at]:
                seen_at[words[found]] = at
                total = 0.0
                for word in range(len(idfs)):
                    total += idfs[word] * (at - seen_at[word] < _WINDOW)
                held[text] = max(held[text], total)


@kernel
def _cosines_to(
    leaders: np.ndarray,
    idfs: np.ndarray,
    hashes: np.ndarray,
    starts: np.ndarray,
    cosines: np.ndarray,
) -> None:
    """Between each leader and each other text. All the leaders take one pass over a text."""
    spread = np.zeros(BUCKETS, np.uint16)  # one text at a time
    buckets, weights = np.empty(len(hashes), np.uint16), np.empty(len(hashes), np.float32)
    ends = np.zeros(len(starts), np.int64)  # of each text's different buckets
    for text in range(len(starts) - 1):
        first = end = ends[text]
        for term in hashes[starts[text] : starts[text + 1]]:
            buckets[end] = term % BUCKETS
            spread[buckets[end]] += 1
            end += spread[buckets[end]] == 1
        ends[text + 1], square = end, 1e-18
        for at in range(first, end):
            count, spread[buckets[at]] = spread[buckets[at]], 0
            damped = _LOG_COUNTS[count] if count < len(_LOG_COUNTS) else np.log(1 + count)
            weights[at] = damped * idfs[buckets[at]]
            square += weights[at] ** 2
        weights[first:end] /= np.float32(np.sqrt(square))
    # Each of the leaders' buckets gets a row of their weights. Row 0 is for all other buckets.
    rows, used = spread, 0
    table = np.zeros((1 + (ends[leaders + 1] - ends[leaders]).sum(), _LEADERS), np.float32)
    for column, leader in enumerate(leaders):
        for at in range(ends[leader], ends[leader + 1]):
            if not rows[buckets[at]]:
                rows[buckets[at]] = used = used + 1
            table[rows[buckets[at]], column] = weights[at]
    products = np.empty(_LEADERS, np.float32)
    for text in range(len(starts) - 1):
        products[:] = 0
        for at in range(ends[text], ends[text + 1]):
            row, weight = rows[buckets[at]], weights[at]
            for column in range(_LEADERS):
                products[column] += table[row, column] * weight
        for column, leader in enumerate(leaders):
            cosines[column, text] = products[column] * (text != leader)
