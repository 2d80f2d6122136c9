"""An open space, and reading a caller's words against it."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from polyseme_server.errors import InvalidRequest, NotFound, Unsupported, quoted
from polyseme_server.indexes.extremes import Extremes
from polyseme_server.indexes.index import Index, open_index
from polyseme_server.indexes.scan import View
from polyseme_server.indexes.selection import Hits
from polyseme_server.methods.context import Target
from polyseme_server.methods.sparse_coding import SenseModel
from polyseme_server.space.queries import Notes, Ranked
from polyseme_server.store.codes import Codes, Lists
from polyseme_server.store.folder import Data, Folder
from polyseme_server.store.key_table import MISSING
from polyseme_server.store.matrix import Matrix
from polyseme_server.store.shelf import Shelf
from polyseme_server.store.vocabulary import Vocabulary


def space_name(path: Path) -> str:
    """The folder's name as given: a link keeps its name when it is pointed at another build."""
    return Path(os.path.abspath(path)).name  # noqa: PTH100


class Senses:
    def __init__(self, folder: Data) -> None:
        names = [field.name for field in dataclasses.fields(SenseModel)]
        self.model = SenseModel(**{name: folder.array(f"model_{name}") for name in names})
        self.count = len(self.model.atoms)
        self.codes = Codes(folder, self.count)
        self.lists = Lists(folder)
        self.labels: dict[int, list[str]] = {}  # filled as senses are shown


class Space:
    """One version of a space. It is safe to share between threads."""

    def __init__(self, path: Path) -> None:
        self.name = space_name(path)
        self.folder = folder = Folder(path, "space")
        self.vocabulary = Vocabulary(folder)
        self.matrix = Matrix(folder)
        self.index = open_index(folder, View(self.matrix), folder.info["index"])
        self.extremes = Extremes(folder, self.matrix)
        self.senses = Senses(folder) if folder.info["senses"] else None
        self.subsets = Shelf(folder, "subset", self._open_subset)

    def rows(self, words: Sequence[str], field: str, notes: Notes) -> np.ndarray:
        """The row of each word, all of which must be known."""
        if not notes.only_respelled:
            notes.resolved.update(zip(words, words))
        rows, unknown = self._find(words, notes)
        if "" in unknown:
            raise InvalidRequest(field, "a word is empty")
        if unknown:
            raise NotFound(field, "word", unknown[0], self.vocabulary.close_spellings(unknown[0]))
        return rows

    def query_rows(self, words: Sequence[str], field: str, notes: Notes) -> list[int]:
        """As `rows`, for words that cosines will be taken to."""
        rows: list[int] = self.rows(words, field, notes).tolist()
        for word, row in zip(words, rows):
            if not self.matrix.norms[row]:
                raise InvalidRequest(field, f"{quoted(word)} has a zero vector, so nothing is near")
        return rows

    def known_rows(self, words: Sequence[str], notes: Notes) -> np.ndarray:
        """The rows of the words that the space has. The others, and respellings, are noted."""
        rows, unknown = self._find(words, notes)
        notes.skipped.update(dict.fromkeys(unknown))
        return rows[rows != MISSING]

    def word(self, row: int) -> str:
        return self.vocabulary.words([row])[0]

    def ranked(self, hits: Hits) -> Ranked:
        rows = hits.rows.tolist()
        return Ranked(self.vocabulary.words(rows), hits.scores.tolist(), rows)

    def candidate_count(self, max_rank: int | None) -> int:
        return self.matrix.size if max_rank is None else min(max_rank, self.matrix.size)

    def require_senses(self) -> Senses:
        if self.senses is None:
            raise Unsupported(
                f"space {quoted(self.name)} was built with --senses 0; "
                "without senses, the only context method is sum"
            )
        return self.senses

    def target(self, row: int) -> Target:
        return Target(self.matrix.rows(row), *self.require_senses().codes.of(row))

    def _find(self, words: Sequence[str], notes: Notes) -> tuple[np.ndarray, list[str]]:
        """Each word's row or MISSING, and the unknown words. Respellings are noted."""
        rows, unknown = self.vocabulary.find_exact(words), []
        if MISSING in rows.tolist():
            inexact = np.flatnonzero(rows == MISSING).tolist()
            respelled = [words[position] for position in inexact]
            rows[inexact] = self.vocabulary.find(respelled)
            for word, row in zip(respelled, rows[inexact].tolist()):
                if row == MISSING:
                    unknown.append(word)
                else:
                    notes.resolved[word] = self.word(row)
        return rows, unknown

    def _open_subset(self, folder: Folder) -> Index:
        dimensions = np.array(folder.info["dimensions"], np.int64)
        return open_index(folder, View(self.matrix, dimensions), folder.info["index"])


def check_ids(ids: Sequence[int], count: int, field: str, kind: str) -> None:
    """Dimensions and senses count from 0."""
    for number in ids:
        if not 0 <= number < count:
            raise InvalidRequest(
                field, f"there is no {kind} {number}; they go from 0 to {count - 1}"
            )
