"""What a closer reading of the best passages tells. Each signal gives values from 0 to 1."""

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.documents.hashes import BUCKETS
from polyseme_server.documents.ranking.pool import Terms, first_from

_WINDOW = 20  # terms: about a sentence
_LEADER_POWER = 12  # Only documents within a tenth or so of the best score count as leaders.
_LEADERS = 5


def closeness(terms: Terms, hashes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(texts,) the largest share of the query's idf that one window of each holds."""
    main = np.flatnonzero(terms.words < len(terms.idfs))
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
    cosines = np.zeros((len(scores), len(scores)))
    _cosines_between(idfs, hashes, starts, cosines)
    np.fill_diagonal(cosines, cosines.max(axis=1))
    shares = scores / scores.max()
    leaders, crowding = shares**_LEADER_POWER, np.sort(shares)[-_LEADERS:][0] ** 4
    return np.asarray(cosines @ leaders * (crowding / leaders.sum()))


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
def _cosines_between(
    idfs: np.ndarray, hashes: np.ndarray, starts: np.ndarray, cosines: np.ndarray
) -> None:
    """Each text in turn is spread over the buckets, and compared with those before it."""
    spread = np.zeros(BUCKETS, np.float32)
    buckets, weights = np.empty(len(hashes), np.uint16), np.empty(len(hashes), np.float32)
    ends = np.zeros(len(starts), np.int64)  # of each text's different buckets
    for text in range(len(cosines)):
        first = end = ends[text]
        for term in hashes[starts[text] : starts[text + 1]]:
            buckets[end] = term % BUCKETS
            spread[buckets[end]] += 1
            end += spread[buckets[end]] == 1
        ends[text + 1], square = end, 1e-18
        for at in range(first, end):
            weights[at] = np.log(1 + spread[buckets[at]]) * idfs[buckets[at]]
            square += weights[at] ** 2
        for at in range(first, end):
            weights[at] /= np.sqrt(square)
            spread[buckets[at]] = weights[at]
        for other in range(text):
            product = np.float32(0)
            for at in range(ends[other], ends[other + 1]):
                product += spread[buckets[at]] * weights[at]
            cosines[text, other] = cosines[other, text] = product
        for at in range(first, end):
            spread[buckets[at]] = 0
