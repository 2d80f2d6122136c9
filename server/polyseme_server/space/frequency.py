"""Where a space's frequent words are. Most sources put them first; Numberbatch is alphabetical."""

from itertools import pairwise
from weakref import WeakKeyDictionary

from polyseme_server.store.vocabulary import Vocabulary

_LEADING_WORDS = 5000

_sorted: WeakKeyDictionary[Vocabulary, bool] = WeakKeyDictionary()


def frequent_count(vocabulary: Vocabulary, wanted: int) -> int:
    """How many leading rows it takes to be sure of the `wanted` most frequent words."""
    size = len(vocabulary)
    return size if size <= wanted or _is_sorted_by_spelling(vocabulary) else wanted


def _is_sorted_by_spelling(vocabulary: Vocabulary) -> bool:
    """In either direction. In order of frequency, about half of the steps rise."""
    if vocabulary not in _sorted:
        words = vocabulary.words(range(min(len(vocabulary), _LEADING_WORDS)))
        rising = sum(a < b for a, b in pairwise(words)) / (len(words) - 1)
        _sorted[vocabulary] = not 0.25 < rising < 0.75
    return _sorted[vocabulary]
