"""Whether a space's words are English."""

from collections.abc import Sequence

import numpy as np

from polyseme_server.language.dictionary import dictionary
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.spellings import untagged
from polyseme_server.vectors.space.space import Space

_COMMONEST = ("the", "and", "with", "that", "which", "have", "would", "their")
_SAMPLE = 1000
_LEAST_LISTED = 0.7  # A share of the sample. French spells many of its words as English does.


def is_english(space: Space) -> bool:
    return space.remember(_is_english)


def are_frequent(space: Space, words: Sequence[str], among: int) -> np.ndarray:
    """(words,) whether each is among so many of the space's most frequent."""
    ranks, limit = space.find(words), space.frequent_ranks(among)
    return (ranks != MISSING) & (ranks < (limit or np.inf))


def _is_english(space: Space) -> bool:
    """By its commonest words or, as many models leave those out, by the dictionary."""
    if space.holds_ids:
        return False
    if are_frequent(space, _COMMONEST, _SAMPLE).all():
        return True
    ranks = space.ranks(space.frequent_ranks(_SAMPLE))
    sample = [untagged(key).lower() for key in space.keys(ranks[:: len(ranks) // _SAMPLE or 1])]
    words = [word for word in sample if word.isalpha() and len(word) > 3]
    return sum(word in dictionary() for word in words) > _LEAST_LISTED * len(words)
