"""Some documents, and those of their passages that may answer a query."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import read_only
from polyseme_server.documents.hashes import HASH, term_hash
from polyseme_server.documents.passages import joined
from polyseme_server.documents.ranking.words import Word, Words
from polyseme_server.documents.storage.collection import Collection, StoredDocument
from polyseme_server.documents.storage.outlines import OFFSET_BITS

MOST_PASSAGES = 20  # that their words bring in from one document
LEAST_BM25 = 1e-6  # of a passage that has a word of the query
K1 = 1.2  # as in the engine's BM25

_FULL_BYTES = 300  # Among equals, a passage of this size goes before a title or a caption.
_TIE = LEAST_BM25 / 1000  # what that size adds to a score
_PHRASE_WEIGHT = 3.0  # No repeating of its words makes up for the phrase.
_PART_GAP = 3  # A compound has more terms than parts, so the next part may be a few terms on.
_LOOSE_FIT = 0.1  # what such a row counts for, as other words may stand in it


class Terms:
    """A query's words as arrays. The main words come first."""

    def __init__(self, words: Words) -> None:
        every = words.main + words.hints + [Word("", {}, row) for row in words.implied]
        rows = [
            (term_hash(term), number, fit)
            for number, word in enumerate(every)
            for term, fit in (
                *((term, form.weight) for term, form in word.forms.items()),
                *((part, 0) for part in word.parts),
            )
        ]
        # Aligned (terms,): a term's hash, the word that it answers, and how well. A word's parts
        # come last, with 0, as they answer it only in a row.
        self.hashes = np.array([row[0] for row in rows], HASH)
        self.words = np.array([row[1] for row in rows], np.int64)
        self.fits = np.array([row[2] for row in rows], np.float64)
        is_phrase = [bool(word.parts) and word.is_quoted for word in every]
        self.weights = np.where(is_phrase, _PHRASE_WEIGHT, [float(word.weight) for word in every])
        self.frequencies = np.array([word.frequency for word in every], np.int64)
        self.idfs = np.array([word.idf for word in words.main], np.float64)


class Pool:
    """A short document counts as one passage. Each document's passages stand together."""

    def __init__(
        self,
        collection: Collection,
        positions: Sequence[int],
        words: Words,
        near: Mapping[int, Sequence[int]],
        outlines: Mapping[int, int | None],
    ) -> None:
        """`near` has the passages that a vector has found, and `outlines` are those known."""
        self.collection, self.positions, self._words = collection, positions, words
        self.outlines = collection.outlines(positions, outlines)
        # For a long document, (words,) the first passage that has each, or -1.
        self.holders: dict[int, np.ndarray] = {}
        self._uses: dict[int, np.ndarray] = {}
        self._records: dict[int, StoredDocument] = {}
        self.starts = [0]  # (documents + 1,)
        # Aligned (passages,): the passage's number, and its BM25 or 0 if the document is short.
        self.numbers: list[int] = []
        self.bm25: list[float] = []
        for position in positions:
            is_long = position in self.outlines
            numbers, scores = self._choose(position, near.get(position, ())) if is_long else _WHOLE
            self.numbers += numbers
            self.bm25 += scores
            self.starts.append(len(self.numbers))

    @cached_property
    def owners(self) -> np.ndarray:
        """(passages,) the document of each."""
        return np.arange(len(self.positions)).repeat(np.diff(self.starts))

    @cached_property
    def terms(self) -> Terms:
        """The query's."""
        return Terms(self._words)

    def record(self, position: int) -> StoredDocument:
        """Of a short document."""
        if position not in self._records:
            self._records[position] = self.collection.read(position)
        return self._records[position]

    def texts(self, passages: np.ndarray) -> list[str]:
        """Of some of the pool's passages."""
        return [
            self.outlines[position].passage(number)[1]
            if position in self.outlines
            else joined(self.collection.settings.texts(self.record(position)))
            for position, number in self._located(passages)
        ]

    def hashes(self, passages: np.ndarray) -> list[bytes]:
        """Of their terms, in order. A long document's have 0 for those that the query lacks."""
        settings, hasher = self.collection.settings, self.collection.hasher
        return [
            _sketch(self._uses[position], self.terms.hashes, number).tobytes()
            if position in self.outlines
            else hasher.of(joined(settings.texts(self.record(position))))
            for position, number in self._located(passages)
        ]

    def maxima(self, values: np.ndarray) -> np.ndarray:
        """(passages,) → (documents,)"""
        return np.maximum.reduceat(values, self.starts[:-1])

    def leading(self, scores: np.ndarray, documents: int, others: int) -> np.ndarray:
        """The best passage of each of so many best documents, then so many of the best others."""
        order = np.argsort(-scores, kind="stable")
        if not self.outlines:
            return order[: documents + others]
        firsts = np.sort(np.unique(self.owners[order], return_index=True)[1])[:documents]
        return np.concatenate([order[firsts], np.delete(order, firsts)[:others]])

    def _located(self, passages: np.ndarray) -> Iterator[tuple[int, int]]:
        positions = map(self.positions.__getitem__, self.owners[passages].tolist())
        return zip(positions, map(self.numbers.__getitem__, passages.tolist()))

    def _choose(self, position: int, near: Sequence[int]) -> tuple[Sequence[int], list[float]]:
        """Numbers of a long document's passages, rising, and their scores."""
        outline, terms, info = self.outlines[position], self.terms, self.collection.info
        uses = self._uses[position] = read_only(outline.uses(terms.hashes))
        scores = np.zeros(outline.passage_count)
        holders = self.holders[position] = np.empty(len(terms.weights), np.int64)
        _score_passages(
            uses,
            outline.positions,
            (terms.hashes, terms.words, terms.fits),
            (terms.weights, terms.frequencies, len(terms.idfs)),
            info["documents"] - info["long_documents"] + info["passages"],
            scores,
            holders,
        )
        if len(scores) <= MOST_PASSAGES:
            return range(len(scores)), scores.tolist()
        best = np.argsort(-scores, kind="stable")[:MOST_PASSAGES]
        numbers = np.union1d(best, np.array(near, np.int64))
        return numbers.tolist(), scores[numbers].tolist()


_WHOLE = [0], [0.0]


@kernel
def first_from(values: np.ndarray, value: int) -> int:
    """The first place in rising values that has this one, or a greater."""
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        if values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _places(uses: np.ndarray, term: int) -> np.ndarray:
    """Where a document has the term, rising."""
    return uses[1, first_from(uses[0], term) : first_from(uses[0], term + 1)]


@kernel
def _row_fit(uses: np.ndarray, place: int, following: np.ndarray) -> float:
    """1 if these terms come right after a place, less if they come soon after it, or else 0."""
    fit = 1.0
    for term in following:
        places = _places(uses, term)
        at = first_from(places, place + 1)
        if at == len(places) or places[at] > place + _PART_GAP:
            return 0.0
        if places[at] > place + 1:
            fit = _LOOSE_FIT
        place = places[at]
    return fit


@kernel
def _sketch(uses: np.ndarray, hashes: np.ndarray, passage: int) -> np.ndarray:
    """The passage up to the last of these terms, with 0 for all others."""
    sketch, start, size = np.zeros(1 << OFFSET_BITS, np.uint32), passage << OFFSET_BITS, 0
    for term in hashes:
        places = _places(uses, term)
        for place in places[first_from(places, start) : first_from(places, start + len(sketch))]:
            sketch[place - start], size = term, max(size, place - start + 1)
    return sketch[:size]


@kernel
def _score_passages(
    uses: np.ndarray,
    positions: np.ndarray,
    terms: tuple[np.ndarray, np.ndarray, np.ndarray],
    words: tuple[np.ndarray, np.ndarray, int],
    collection_size: int,
    scores: np.ndarray,
    holders: np.ndarray,
) -> None:
    """BM25 as a share of the most there is, with no regard to length, which is bounded.

    A word's idf counts this document's passages, so a word that fills them all tells little.
    """
    (hashes, answered, fits), (weights, frequencies, main_count) = terms, words
    counts, having = np.zeros(len(scores)), np.empty(len(scores), np.int64)
    term, most = 0, 1e-30
    for word in range(len(weights)):
        found = 0
        while term < len(hashes) and answered[term] == word:
            end = term + 1 if fits[term] else first_from(answered, word + 1)
            for place in _places(uses, hashes[term]):
                fit = fits[term] or _row_fit(uses, place, hashes[term + 1 : end])
                if fit:
                    passage = place >> OFFSET_BITS
                    if counts[passage] == 0:
                        having[found] = passage
                        found += 1
                    counts[passage] += fit
            term = end
        holders[word] = having[0] if found else -1
        frequency = min(frequencies[word] + max(found - 1, 0), collection_size)
        worth = weights[word] * np.log((collection_size + 1) / (frequency + 0.5))
        most += worth * (word < main_count)
        for passage in having[:found]:
            scores[passage] += worth * counts[passage] / (counts[passage] + K1)
            counts[passage] = 0
    for passage in range(len(scores)):
        size = min(positions[passage + 1] - positions[passage], _FULL_BYTES)
        scores[passage] = scores[passage] / most + _TIE * size / _FULL_BYTES
