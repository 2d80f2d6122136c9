"""Telling a space of words from a space of ids."""

from itertools import pairwise
from typing import Literal

import regex

from polyseme_server.storage.vocabulary import Vocabulary

KeyKind = Literal["words", "ids"]

_SAMPLE = 2000
# A digit, a capital after a small letter, or the joint of an address.
_ID_LIKE = regex.compile(r"\d|\p{Ll}\p{Lu}|\w[@:]/*\w")
# Of the reference words, 5% look like ids. Of random keys of four letters or digits, 69% or more.
_MOST_ID_LIKE_WORDS = 0.4


def guess_key_kind(vocabulary: Vocabulary) -> KeyKind:
    size = len(vocabulary)
    keys = vocabulary.words(range(0, size, max(1, size // _SAMPLE)))
    id_like = sum(bool(_ID_LIKE.search(key)) for key in keys)
    return "ids" if id_like > _MOST_ID_LIKE_WORDS * len(keys) else "words"


def is_sorted_by_spelling(vocabulary: Vocabulary) -> bool:
    """In either direction. In order of frequency, about half of the steps rise."""
    words = vocabulary.words(range(min(len(vocabulary), 5000)))
    rising = sum(a < b for a, b in pairwise(words)) / max(len(words) - 1, 1)
    return not 0.25 < rising < 0.75
