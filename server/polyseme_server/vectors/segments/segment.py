"""What a segment does. Entries go by their ranks, which stay theirs wherever they are held."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from polyseme_server.fields.filters import Column, KeyFilter
from polyseme_server.storage.stored_subsets import StoredSubsets
from polyseme_server.vectors.segments.plan import Plan, Ranked


class Segment(Protocol):
    """It never changes. It *holds* those of its entries that no later write has hidden."""

    size: int  # entries held

    def hiding(self, ranks: np.ndarray, deleted: np.ndarray) -> Self:
        """Without these entries. The keys of those that are not `deleted` are still found."""

    def find_exact(self, keys: Sequence[str]) -> np.ndarray:
        """The rank of each key, or MISSING."""

    def starting_with(self, prefix: str) -> np.ndarray:
        """The ranks of the entries held whose keys start exactly so, ascending."""

    def find_spellings(self, words: Sequence[str], forgiving: bool) -> np.ndarray:
        """(words, spellings) ranks or MISSING, from each word's closest spelling to its loosest."""

    def close_spellings(self, word: str) -> list[tuple[int, int, str]]:
        """A few keys that are a slip or two away, each after its count of edits and its rank."""

    def aliases(self) -> list[tuple[str, int]]:
        """The other spellings that the source gave, each with its entry's rank."""

    def ranks(self, below: int | None = None) -> np.ndarray:
        """Of the entries held, ascending."""

    def passing(self, tree: KeyFilter | None, start: int, most: int) -> np.ndarray:
        """The first ranks, from `start` on, of the entries held whose fields pass."""

    def count(self, tree: KeyFilter) -> int:
        """How many of the entries held pass."""

    def holds(self, ranks: np.ndarray) -> np.ndarray:
        """(n,) bool. The methods below take only ranks that it holds."""

    def keys(self, ranks: np.ndarray) -> list[str]: ...

    def vectors(self, ranks: np.ndarray) -> np.ndarray:
        """(n, width) float32, as they were given."""

    def scores(self, ranks: np.ndarray, query: np.ndarray) -> np.ndarray:
        """(n,) float32, by the space's metric, for a projected float32 query."""

    def fields(self, ranks: np.ndarray) -> list[str]:
        """JSON objects."""

    def columns_in_use(self, columns: Sequence[Column]) -> list[Column]:
        """Those in which some entry held has a key."""

    def commonest(self, column: Column, size: int) -> dict[str, int]:
        """The keys that the most entries held have, with their counts."""

    def codes(self, ranks: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each entry's senses, int64, and their weights, float32."""

    def search(self, plans: Sequence[Plan]) -> list[Ranked]:
        """Its best k for each plan."""

    def for_one_call(self) -> Self:
        """Itself or, if reading is dear, a copy that keeps what it reads."""

    def expect(self, ranks: Callable[[], np.ndarray]) -> None:
        """A hint that these entries' vectors will be read in turn. Some may be MISSING."""


class ShardState(NamedTuple):
    size: int  # entries built into it
    replicas: int
    ready: int  # of those


class Built(Segment, Protocol):
    """The segment that a build wrote, whole or in shards, wherever it is held."""

    subsets: StoredSubsets[Any]  # Each has a `view` of its dimensions.
    side_by_side: int  # parts of its entries that are searched at the same time
    step_seconds: float  # what one `search` may take, during which a call cannot be stopped

    def shard_states(self) -> list[ShardState]:
        """Empty if it is whole."""

    def inspect(self) -> None:
        """Raises if files that this process reads have been damaged since they were opened."""

    def touch_pages(self) -> None:
        """So that the first searches do not wait for the disk."""
