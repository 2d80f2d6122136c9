"""The words of a segment, and finding the one that a caller means."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from polyseme_server.storage.folder import Data
from polyseme_server.storage.key_table import MISSING, KeyTable, KeyWriter, write_key_table
from polyseme_server.storage.publish import Draft
from polyseme_server.storage.spellings import (
    SAME_CASE_FORMS,
    asked_forms,
    fold,
    stored_forms,
    untagged,
)

_SPELLING_CANDIDATES = 100_000
_SUGGESTIONS = 5


class Vocabulary:
    def __init__(self, data: Data) -> None:
        self._words = KeyTable(data, "words")  # in rank order
        self._aliases = KeyTable(data, "aliases")  # other spellings that the source gave
        self._folded = KeyTable(data, "folded")  # the looser spellings of both

    def __len__(self) -> int:
        return len(self._words)

    def words(self, rows: Iterable[int]) -> list[str]:
        return self._words.get(rows)

    def find_exact(self, words: Sequence[str]) -> np.ndarray:
        """The row of each word that is spelled as the space spells it, or MISSING."""
        return self._words.find(words)

    def starting_with(self, prefix: str) -> np.ndarray:
        """The rows of the words that start exactly so, ascending."""
        text, starts = self._words.text, self._words.starts
        rows = np.arange(len(self))
        for at, byte in enumerate(prefix.encode()):  # The byte that ends a word matches none.
            rows = rows[text[starts[rows] + at] == byte]
        return rows

    def find_spellings(self, words: Sequence[str], forgiving: bool) -> np.ndarray:
        """(tables, words, forms) rows or MISSING, from each word's closest form to its loosest."""
        if not forgiving:
            return self._aliases.find(words).reshape(1, -1, 1)
        forms = [form for word in words for form in asked_forms(word)]
        tables = (self._words, self._aliases, self._folded)
        found = np.array([table.find(forms) for table in tables]).reshape(3, len(words), -1)
        found[2, :, :SAME_CASE_FORMS] = MISSING
        return found

    def close_spellings(self, word: str, among: np.ndarray | None) -> list[tuple[int, int]]:
        """The edits and rows of frequent words a typing slip or two away, among a mask of rows."""
        edits = min(3, 1 + len(word) // 5)
        matches = process.extract(
            fold(untagged(word)),
            self._spellings,
            scorer=OSA.distance,
            score_cutoff=edits,
            limit=None,
        )
        kept = ((int(count), row) for _, count, row in matches if among is None or among[row])
        return list(itertools.islice(kept, _SUGGESTIONS))

    def aliases(self) -> tuple[list[str], np.ndarray]:
        """The other spellings, and the row of each."""
        spellings = self._aliases.get(range(len(self._aliases)))
        return spellings, self._aliases.find(spellings)

    @cached_property
    def _spellings(self) -> list[str]:
        frequent = self.words(range(min(len(self), _SPELLING_CANDIDATES)))
        return [untagged(word).lower() for word in frequent]


class VocabularyWriter:
    def __init__(self, words: KeyWriter, folded: KeyWriter) -> None:
        self.size = 0
        self.aliases: list[tuple[str, str]] = []
        self._words = words
        self._folded = folded

    def add(self, words: Sequence[str], aliases: Sequence[tuple[str, str]] = ()) -> None:
        rows = range(self.size, self.size + len(words))
        self._words.add(words, rows)
        _add_folded(self._folded, words, rows)
        self.aliases += aliases
        self.size += len(words)


@contextmanager
def write_vocabulary(draft: Draft) -> Iterator[VocabularyWriter]:
    with write_key_table(draft, "folded") as folded, write_key_table(draft, "aliases") as aliases:
        with write_key_table(draft, "words") as words:
            writer = VocabularyWriter(words, folded)
            yield writer
        spellings = [alias for alias, _ in writer.aliases]
        rows = KeyTable(draft, "words").find([word for _, word in writer.aliases]).tolist()
        aliases.add(spellings, rows)
        _add_folded(folded, spellings, rows)


def _add_folded(table: KeyWriter, words: Sequence[str], rows: Sequence[int]) -> None:
    forms = [(form, row) for word, row in zip(words, rows) for form in stored_forms(word)]
    table.add([form for form, _ in forms], [row for _, row in forms])
