"""Words that the space lacks, for a caller who asks that they be guessed or passed over."""

from collections.abc import Callable, Sequence

import numpy as np

from polyseme_server.storage.key_table import MISSING
from polyseme_server.vectors.space.guesses import guess_from_spelling
from polyseme_server.vectors.space.queries import Remarks
from polyseme_server.vectors.space.space import Space


class Skipped(Exception):
    """This item of a batch has a word without a vector, and the others are to go on."""


def look_up(
    space: Space, words: Sequence[str], field: str, remarks: Remarks, checkpoint: Callable[[], None]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each word's rank or MISSING, and the guessed vectors of those that have one."""
    if not (remarks.guess_unknown or remarks.skip_missing):
        return space.resolve(words, field, remarks), {}
    ranks, guesses = space.find(words), {}
    space.resolve([word for word, rank in zip(words, ranks) if rank != MISSING], field, remarks)
    for word in dict.fromkeys(word for word, rank in zip(words, ranks) if rank == MISSING):
        checkpoint()
        if remarks.guess_unknown and word and (vector := _guess(space, word)) is not None:
            guesses[word], remarks.guessed[word] = vector, None
        elif remarks.skip_missing:
            remarks.skipped[word] = None
        else:
            space.resolve([word], field, remarks)  # which names it, with suggestions
    return ranks, guesses


def query_words(
    space: Space, words: Sequence[str], field: str, remarks: Remarks, checkpoint: Callable[[], None]
) -> tuple[list[int], np.ndarray]:
    """As `Space.resolve_query`. The rank of a guess is MISSING."""
    if not (remarks.guess_unknown or remarks.skip_missing):
        return space.resolve_query(words, field, remarks)
    ranks, guesses = look_up(space, words, field, remarks, checkpoint)
    known = [word for word, rank in zip(words, ranks) if rank != MISSING]
    vectors = dict(zip(known, space.resolve_query(known, field, remarks)[1])) | guesses
    if any(word not in vectors for word in words):
        raise Skipped
    return ranks.tolist(), np.array([vectors[word] for word in words])


def _guess(space: Space, word: str) -> np.ndarray | None:
    if space.model.subwords:
        return space.model.subwords.vector(word)
    direction = None if space.holds_ids else guess_from_spelling(space, word)
    return None if direction is None else direction * np.float32(space.model.usual_length)
