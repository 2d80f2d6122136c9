"""The terms of a collection that the space has a word for, and which are related to a word."""

import numpy as np

from polyseme_server.indexes.index import Index
from polyseme_server.indexes.scan import View
from polyseme_server.indexes.selection import Selection
from polyseme_server.progress import progress
from polyseme_server.search.lexicon import Candidates, Lexicon
from polyseme_server.store.folder import Data
from polyseme_server.store.matrix import Matrix, blocks, learn_scale, write_columns
from polyseme_server.store.publish import Draft

_NEIGHBORS = 8
_RELATED = 5
_BATCH = 500

# Best first: a word's number in the index, and its cosine.
Related = list[tuple[int, float]]


class WordIndex:
    """A FAISS index of the words as a lexicon's points."""

    def __init__(self, data: Data, probes: int) -> None:
        matrix = Matrix(data)
        self._index = Index(View(matrix))
        self.points = matrix.vectors  # (words, width)
        self.terms = data.array("word_terms")  # (words,)
        self.rows = data.array("word_rows")  # (words,) in the space

    def related(self, lexicon: Lexicon, rows: list[int], terms: list[int]) -> list[Related]:
        """For some rows of the space, each with its own term, the others that can stand in."""
        points = lexicon.points(rows)
        selections = [Selection(_NEIGHBORS, len(self.rows))] * len(rows)
        neighbors = self._index.search_many(points.astype(np.float64), selections)
        found: list[Related] = []
        for row, term, point, (near, cosines) in zip(rows, terms, points, neighbors):
            is_close = (cosines >= lexicon.threshold) & (self.terms[near] != term)
            near, cosines = near[is_close], cosines[is_close]
            word, *others = lexicon.vocabulary.words([row, *self.rows[near].tolist()])
            candidates = Candidates(others, self.points[near])
            kept = lexicon.without_opposites(word, point, candidates, _RELATED) if others else []
            found.append([(int(near[at]), float(cosines[at])) for at in kept])
        return found


class StoredWordIndex(WordIndex):
    """With the answers for the collection's common words at hand: most queries need no others."""

    def __init__(self, data: Data, probes: int) -> None:
        super().__init__(data, probes)
        self._known_rows = data.array("related_rows")  # (common words,) ascending
        self._words = data.array("related_words")  # (common words, _RELATED) padded with -1
        self._cosines = data.array("related_cosines")

    def related(self, lexicon: Lexicon, rows: list[int], terms: list[int]) -> list[Related]:
        found: dict[int, Related] = {}
        for row, at in zip(rows, self._known_rows.searchsorted(rows).tolist()):
            if at < len(self._known_rows) and self._known_rows[at] == row:
                pairs = zip(self._words[at].tolist(), self._cosines[at].tolist())
                found[row] = [pair for pair in pairs if pair[0] >= 0]
        if rest := {row: term for row, term in zip(rows, terms) if row not in found}:
            found.update(zip(rest, super().related(lexicon, list(rest), list(rest.values()))))
        return [found[row] for row in rows]


def write_word_index(
    draft: Draft, lexicon: Lexicon, terms: np.ndarray, rows: np.ndarray, common: dict[int, int]
) -> int:
    """Gives the lists to probe. `common` has the term of each row whose answer is to be stored."""
    draft.save("word_terms", terms)
    draft.save("word_rows", rows)
    with draft.stream("vectors", np.float32, (lexicon.matrix.width,)) as file:
        for block in blocks(len(rows), lexicon.matrix.width):
            file.append(lexicon.points(rows[block]))
    learn_scale(draft)
    write_columns(draft)
    probes = 0
    _write_answers(draft, WordIndex(draft, probes), lexicon, common)
    return probes


def _write_answers(
    draft: Draft, index: WordIndex, lexicon: Lexicon, common: dict[int, int]
) -> None:
    rows = sorted(common)
    words = np.full((len(rows), _RELATED), -1, np.int32)
    cosines = np.zeros(words.shape, np.float32)
    with progress("Relating words", len(rows)) as bar:
        for start in range(0, len(rows), _BATCH):
            batch = rows[start : start + _BATCH]
            answers = index.related(lexicon, batch, [common[row] for row in batch])
            for at, related in enumerate(answers, start):
                for place, (word, cosine) in enumerate(related):
                    words[at, place], cosines[at, place] = word, cosine
            bar.update(len(batch))
    draft.save("related_rows", np.array(rows, np.int64))
    draft.save("related_words", words)
    draft.save("related_cosines", cosines)
