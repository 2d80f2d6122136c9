"""A vector for an unknown word, from words that are spelled like it or are its parts."""

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from polyseme_server.methods.sparse_coding import precise_unit
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.spellings import fold, untagged
from polyseme_server.vectors.segments.merged import MergedSegments
from polyseme_server.vectors.space.text import word_parts

# These were chosen on other samples than those of benchmarks/guesses.py.
_SHARPNESS = 17  # A tenth more likeness gives a word 5.5 times the weight.
_FREQUENCY_POWER = 0.2
_LEAST_LIKENESS = 0.5
_COMPOUND_EDITS = 2  # A compound's parts count as one word that is so many edits away.
_PART_RANKS = 100_000  # Among rarer words, nearly any string has parts.

_LONGEST_WORD = 100
_SHORTEST_PART = 3  # in bytes, so that one Chinese character will do
_STEM, _STEM_WORDS, _RELATIVES = 4, 20_000, 5


def guess_from_spelling(space: MergedSegments, word: str) -> np.ndarray | None:
    """A float32 unit vector, or None if nothing is alike enough."""
    if len(word := _spelling(word)) > _LONGEST_WORD:
        return None
    ranks = _similar_words(space, word)
    likeness = [OSA.normalized_similarity(word, _spelling(key)) for key in space.keys(ranks)]
    points = list(precise_unit(space.vectors(ranks)))
    if parts := _parts(space, word):
        ranks.append(max(parts))
        likeness.append(max(1 - _COMPOUND_EDITS / len(word), _LEAST_LIKENESS))
        points.append(precise_unit(precise_unit(space.vectors(parts)).sum(axis=0)))
    if max(likeness, default=0) < _LEAST_LIKENESS:
        return None
    weights = np.exp(_SHARPNESS * np.array(likeness)) / np.add(ranks, 100) ** _FREQUENCY_POWER
    guess = precise_unit(weights @ np.array(points))
    return guess.astype(np.float32) if guess.any() else None


def _similar_words(space: MergedSegments, word: str) -> list[int]:
    """Those a typing slip away, those with the same start, and its longest known start and end."""
    found = space.find_exact(space.close_spellings(word)).tolist()
    family = space.starting_with(word[:_STEM])[:_STEM_WORDS]
    closest = process.extract(
        word, space.keys(family), scorer=OSA.normalized_similarity, limit=_RELATIVES
    )
    found += [int(family[at]) for _, _, at in closest]
    lengths = range(len(word) - 1, len(word) // 2 - 1, -1)
    for pieces in ([word[:n] for n in lengths if n], [word[-n:] for n in lengths if n]):
        found += [rank for rank in space.find(pieces).tolist() if rank != MISSING][:2]
    return sorted(set(found))


def _parts(space: MergedSegments, word: str) -> list[int]:
    """The known words of a phrase, or else the two most frequent that make up the word."""
    if len(parts := word_parts(word)) > 1:
        return [rank for rank in space.find(parts).tolist() if rank != MISSING]
    splits = [(word[:at], word[at:]) for at in range(1, len(word))]
    splits += [(head[:-1], tail) for head, tail in splits if head.endswith("s")]  # Arbeit-s-zeit
    halves = [h for s in splits if min(len(h.encode()) for h in s) >= _SHORTEST_PART for h in s]
    pairs = space.find(halves).reshape(-1, 2).tolist()
    known = [pair for pair in pairs if MISSING not in pair and max(pair) < _PART_RANKS]
    return min(known, key=max, default=[])


def _spelling(key: str) -> str:
    return fold(untagged(key))
