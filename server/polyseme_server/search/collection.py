"""An open collection: mapped arrays about its documents and its terms."""

from collections.abc import Iterable

import numpy as np

from polyseme_server.methods.sparse_coding import SenseModel, unit
from polyseme_server.search import kernels
from polyseme_server.search.documents import Documents
from polyseme_server.search.word_index import StoredWordIndex
from polyseme_server.store.folder import Data, Folder
from polyseme_server.store.key_table import KeyTable
from polyseme_server.store.publish import Draft

KIND = "collection"


class Directions:
    """A unit or zero vector for each document, at a byte a value."""

    def __init__(self, data: Data, name: str) -> None:
        self._codes = data.array(f"{name}_codes")  # (documents, width) int8
        self._steps = data.array(f"{name}_steps")  # (documents,)

    def cosines(self, documents: np.ndarray, direction: np.ndarray) -> np.ndarray:
        return kernels.cosines(self._codes, self._steps, documents, direction)

    def total(self, documents: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (weights * self._steps[documents]) @ self._codes[documents]


def write_directions(draft: Draft, name: str, width: int, blocks: Iterable[np.ndarray]) -> None:
    with (
        draft.stream(f"{name}_codes", np.int8, (width,)) as codes,
        draft.stream(f"{name}_steps", np.float32) as steps,
    ):
        for block in map(unit, blocks):
            step = np.maximum(np.abs(block).max(axis=1), 1e-9) / 127
            codes.append(np.rint(block / step[:, None]))
            steps.append(step)


def subject_points(model: SenseModel, vectors: np.ndarray) -> np.ndarray:
    """Source vectors as unit vectors that tell of their subject, and little of their grammar."""
    return unit(model.damp(unit(vectors - model.mean)))


class Collection:
    def __init__(self, folder: Folder) -> None:
        self.documents = Documents(folder)
        self.terms = KeyTable(folder, "terms")  # numbered from 0
        # For each term, the documents that have it and its BM25 weight there: CSC.
        self.posting_starts = folder.array("posting_starts")  # (terms + 1,)
        self.posting_documents = folder.array("posting_documents")
        self.posting_weights = folder.array("posting_weights")
        # For each document, its terms in order and the characters that spell them.
        self.token_starts = folder.array("token_starts")  # (documents + 1,)
        self.token_terms = folder.array("token_terms")  # (tokens,)
        self.token_spans = folder.array("token_spans")  # (tokens, 2)

        self.topics = self.subjects = self.words = None
        if folder.info["topics"]:
            self.topics = Directions(folder, "topics")
            self.topic_basis = folder.array("topic_basis")  # (some terms + 1, topics), last zero
            self.topic_rows = folder.array("topic_rows")  # (terms,) into the basis, or -1
        if folder.info["subjects"]:
            self.subjects = Directions(folder, "subjects")
        if folder.info["words"]:
            self.words = StoredWordIndex(folder, folder.info["probes"])

    def counts(self, terms: np.ndarray) -> np.ndarray:
        """How many documents have each term, which may be MISSING."""
        return np.maximum(self.posting_starts[terms + 1] - self.posting_starts[terms], 0)

    def idf(self, terms: np.ndarray) -> np.ndarray:
        """As in the stored weights."""
        return np.log((self.documents.size + 1) / (self.counts(terms) + 0.5))
