"""A closer reading of the best documents. Each signal gives (documents,) values from 0 to 1."""

import itertools
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from polyseme_server.documents.lexicon import Lexicon
from polyseme_server.documents.ranking.words import Word
from polyseme_server.documents.storage.collection import Collection, StoredDocument

_WINDOW = 20  # terms: about a sentence
_PAIR_GAP = 3
_LEADER_POWER = 12  # Only documents within a tenth or so of the best score count as leaders.
_LEADERS = 5


class Pool:
    """The openings of some documents, as terms."""

    def __init__(self, collection: Collection, records: list[StoredDocument]) -> None:
        self._collection = collection
        self._texts = list(map(collection.settings.opening, records))
        documents = [list(collection.analyzer.terms.of(text)) for text in self._texts]
        tokens = list(itertools.chain.from_iterable(documents))
        self._numbers = dict(zip(dict.fromkeys(tokens), itertools.count()))
        # Aligned (tokens,): the term, the document, and a place that keeps documents apart.
        self._terms = np.fromiter(map(self._numbers.__getitem__, tokens), np.int32, len(tokens))
        self._owners = np.arange(len(records), dtype=np.int32).repeat(list(map(len, documents)))
        self._places = np.arange(len(tokens)) + _WINDOW * self._owners
        self._shape = len(records), len(self._numbers)

    def closeness(self, words: list[Word]) -> np.ndarray:
        """The largest share of the query's idf that one window of the document holds."""
        found = self._occurrences(words)
        starts = np.flatnonzero(found >= 0)
        places, held = self._places[starts], np.zeros(len(starts))
        for number, word in enumerate(words):
            own = places[found[starts] == number]
            held += word.idf * (own.searchsorted(places + _WINDOW) > own.searchsorted(places))
        best = np.zeros(self._shape[0])
        np.maximum.at(best, self._owners[starts], held)
        return best / sum(word.idf for word in words)

    def order(self, words: list[Word]) -> np.ndarray:
        """The share of the query's pairs of words that stand close and in order."""
        found, has_pair = self._occurrences(words), np.zeros((self._shape[0], len(words)))
        for gap in range(1, _PAIR_GAP + 1):
            follows = (found[:-gap] >= 0) & (found[gap:] == found[:-gap] + 1)
            follows &= self._owners[:-gap] == self._owners[gap:]
            has_pair[self._owners[gap:][follows], found[gap:][follows]] = 1
        return has_pair.sum(axis=1) / max(len(words) - 1, 1)

    def subjects(self, lexicon: Lexicon) -> np.ndarray:
        """(documents, width) unit: the sum of each one's word vectors, under tf-idf weights."""
        analyzer = self._collection.analyzer
        spellings = list(dict.fromkeys(analyzer.spellings.of(" ".join(self._texts))))
        stems = (analyzer.terms[spelling] for spelling in spellings)
        spelled = {self._numbers.get(s[0]): w for s, w in zip(stems, spellings) if len(s) == 1}
        spelled.pop(None, None)
        return lexicon.subjects([*spelled.values()], self._weights[:, [*spelled]])

    def feedback(self, scores: np.ndarray) -> np.ndarray:
        """Likeness to the leading documents, by tf-idf cosine.

        It helps where many documents answer a query, and harms where one does. So it fades as the
        best stands out, and a leader is as like itself as it is like its nearest other.
        """
        points = self._weights
        products = (points @ points.T).toarray()
        lengths = np.sqrt(products.diagonal()) + 1e-9
        cosines = products / lengths / lengths[:, None]
        np.fill_diagonal(cosines, 0)
        np.fill_diagonal(cosines, cosines.max(axis=1))
        shares = scores / scores.max()
        leaders, crowding = shares**_LEADER_POWER, np.sort(shares)[-_LEADERS:][0] ** 4
        return crowding * cosines @ leaders / leaders.sum()

    @cached_property
    def _weights(self) -> csr_array:
        """(documents, terms) tf-idf."""
        ones = np.ones(len(self._terms), np.float32)
        weights = csr_array((ones, (self._owners, self._terms)), self._shape)
        weights.data = (
            np.log1p(weights.data) * self._collection.idfs(self._numbers)[weights.indices]
        )
        return weights

    def _occurrences(self, words: list[Word]) -> np.ndarray:
        """(tokens,) the word that each answers, or -1."""
        answers = np.full(self._shape[1], -1)
        for number, word in reversed([*enumerate(words)]):
            answers[[self._numbers[term] for term in word.forms if term in self._numbers]] = number
        return answers[self._terms]
