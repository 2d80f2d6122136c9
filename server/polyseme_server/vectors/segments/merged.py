"""Several segments, read as one."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Self, TypeVar

import numpy as np

from polyseme_server.fields.filters import KeyFilter
from polyseme_server.storage.entries import Entries
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.matrix import blocks
from polyseme_server.vectors.segments.plan import Plan, Ranked, merge, narrowed
from polyseme_server.vectors.segments.segment import Segment

Item = TypeVar("Item")
Ranks = np.ndarray | Sequence[int]  # of entries that exist

_SUGGESTIONS = 5


class MergedSegments:
    def __init__(self, segments: Sequence[Segment], width: int, holds_ids: bool) -> None:
        self.segments = segments  # Each entry is held by exactly one.
        self.width = width
        self.holds_ids = holds_ids
        self.size = sum(segment.size for segment in segments)

    def for_one_call(self) -> Self:
        """Only the first segment may be dear to read: later ones are in memory."""
        if (first := self.segments[0].for_one_call()) is self.segments[0]:
            return self
        other = copy.copy(self)
        other.segments = [first, *self.segments[1:]]
        return other

    def expect(self, words: Iterable[str]) -> None:
        """Before a call reads many words' vectors in turn. It may leave `words` unread."""
        self.segments[0].expect(lambda: self.find(list(dict.fromkeys(words))))

    def find_exact(self, keys: Sequence[str]) -> np.ndarray:
        """The rank of each key that is spelled as the space spells it, or MISSING."""
        ranks = self.segments[0].find_exact(keys)
        for segment in self.segments[1:]:
            if MISSING in ranks.tolist():
                ranks = _lower(ranks, segment.find_exact(keys))
        return ranks

    def find(self, words: Sequence[str]) -> np.ndarray:
        """The rank of each word, or MISSING. The closest spelling wins, then the lowest rank."""
        ranks = self.find_exact(words)
        if missing := [at for at, rank in enumerate(ranks.tolist()) if rank == MISSING]:
            ranks[missing] = self._find_loosely([words[at] for at in missing], not self.holds_ids)
        return ranks

    def close_spellings(self, word: str) -> list[str]:
        """Keys a typing slip or two away, nearest first and then by rank."""
        respelled = [rank for rank in self._find_loosely([word], True) if rank != MISSING]
        matches = sorted(match for each in self.segments for match in each.close_spellings(word))
        found = [*self.keys(respelled), *(key for _, _, key in matches)]
        return list(dict.fromkeys(found))[:_SUGGESTIONS]

    def ranks(self, below: int | None = None) -> np.ndarray:
        """Of all entries, ascending."""
        parts = [segment.ranks(below) for segment in self.segments]
        return np.sort(np.concatenate(parts), kind="stable")  # which merges sorted runs

    def starting_with(self, prefix: str) -> np.ndarray:
        """The ranks of the keys that start exactly so, ascending."""
        parts = [segment.starting_with(prefix) for segment in self.segments]
        return np.sort(np.concatenate(parts), kind="stable")

    def passing(
        self, tree: KeyFilter | None, start: int = 0, most: int | None = None
    ) -> np.ndarray:
        """The ranks of the entries whose fields pass, ascending: the first `most` from `start`."""
        most = self.size if most is None else most
        parts = [segment.passing(tree, start, most) for segment in self.segments]
        return np.sort(np.concatenate(parts), kind="stable")[:most]

    def count(self, tree: KeyFilter) -> int:
        return sum(segment.count(tree) for segment in self.segments)

    def keys(self, ranks: Ranks) -> list[str]:
        return self._gather(ranks, lambda segment, held: segment.keys(held))

    def fields(self, ranks: Ranks) -> list[str]:
        """JSON objects."""
        return self._gather(ranks, lambda segment, held: segment.fields(held))

    def codes(self, ranks: Ranks) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each entry's senses and their weights."""
        return self._gather(ranks, lambda segment, held: segment.codes(held))

    def vectors(self, ranks: Ranks) -> np.ndarray:
        """(n, width) float32."""
        ranks = np.asarray(ranks, np.int64)
        if len(self.segments) == 1:
            return self.segments[0].vectors(ranks)
        vectors = np.empty((len(ranks), self.width), np.float32)
        for segment, places in self._holders(ranks):
            vectors[places] = segment.vectors(ranks[places])
        return vectors

    def scores(self, ranks: np.ndarray, query: np.ndarray) -> np.ndarray:
        """(n,) float32. Each segment works out its own, so that no vectors leave a shard."""
        scores = np.empty(len(ranks), np.float32)
        for segment, places in self._holders(ranks):
            scores[places] = segment.scores(ranks[places], query.astype(np.float32))
        return scores

    def entries(self) -> Iterator[Entries]:
        """All of them in rank order, a block at a time. The last block brings the aliases."""
        every = self.ranks()
        for block in blocks(len(every), self.width):
            ranks, aliases = every[block], self._aliases() if block.stop == len(every) else ()
            yield Entries(self.keys(ranks), ranks, self.vectors(ranks), self.fields(ranks), aliases)

    def search(self, plans: Sequence[Plan]) -> list[Ranked]:
        first = self.segments[0].search(plans)
        if len(self.segments) == 1:
            return first
        further = list(map(narrowed, plans, first))
        answers = [segment.search(further) for segment in self.segments[1:]]
        return list(map(merge, plans, zip(first, *answers)))

    def _find_loosely(self, words: list[str], forgiving: bool) -> list[int]:
        found = reduce(_lower, [each.find_spellings(words, forgiving) for each in self.segments])
        return [next((r for r in ranks if r != MISSING), MISSING) for ranks in found.tolist()]

    def _aliases(self) -> list[tuple[str, str]]:
        pairs = [pair for segment in self.segments for pair in segment.aliases()]
        return list(zip([alias for alias, _ in pairs], self.keys([rank for _, rank in pairs])))

    def _gather(
        self, ranks: Ranks, read: Callable[[Segment, np.ndarray], list[Item]]
    ) -> list[Item]:
        ranks = np.asarray(ranks, np.int64)
        if len(self.segments) == 1:
            return read(self.segments[0], ranks)
        found: dict[int, Item] = {}
        for segment, places in self._holders(ranks):
            found.update(zip(places.tolist(), read(segment, ranks[places])))
        return [found[at] for at in range(len(ranks))]

    def _holders(self, ranks: np.ndarray) -> Iterator[tuple[Segment, np.ndarray]]:
        """Each segment that holds some of the entries, with their places among `ranks`."""
        left = len(ranks)
        for segment in self.segments:
            if left and len(places := segment.holds(ranks).nonzero()[0]):
                left -= len(places)
                yield segment, places
        assert not left, "a rank belongs to no entry"


def _lower(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of two ranks. As an unsigned number, MISSING is above them all."""
    return np.minimum(first.view(np.uint64), second.view(np.uint64)).view(np.int64)
