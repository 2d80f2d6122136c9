"""The context method of a server that has a full model: the senses, and then the substitutes."""

from collections.abc import Callable
from functools import partial

import numpy as np

from polyseme_server.language.sentences import Slot, occurrences
from polyseme_server.methods.context import Context, Contextualized
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.storage.spellings import untagged
from polyseme_server.substitutes.language_models import FullModel
from polyseme_server.substitutes.pool import gather
from polyseme_server.substitutes.suitability import best_suitable
from polyseme_server.vectors.space.contexts import DEFAULT, Method, Reading
from polyseme_server.vectors.space.queries import DEFAULT_K

_SUBSTITUTES = 30
_TEMPERATURE = 3


def model_method(model: FullModel, wait_for_turn: Callable[[], None]) -> Method:
    """`wait_for_turn` is called before each pass of the model."""
    return Method(
        DEFAULT.name, partial(_toward_substitutes, model, wait_for_turn), avoids_echoes=True
    )


def _toward_substitutes(
    model: FullModel,
    wait_for_turn: Callable[[], None],
    reading: Reading,
    rank: int,
    context: Context,
) -> Contextualized | None:
    space, by_senses = reading.space, DEFAULT.apply(reading, rank, context)
    spans = occurrences(untagged(space.word(rank)), reading.text)
    if not spans:  # The model needs the word in a sentence.
        return by_senses
    wait_for_turn()
    slot = Slot.at(reading.text, spans[0])
    vector = by_senses.vector if by_senses else unit(space.vectors([rank])[0])
    pool = gather(space, slot, rank, vector, model, DEFAULT_K, None)
    best = best_suitable(pool, _SUBSTITUTES)
    if not best:
        return by_senses
    places, chances = map(np.array, zip(*best))
    # The chances lean toward the word's usual sense, so the model's own logits get a further say.
    shares = (chances * np.exp(pool.clues["logit"][places] / _TEMPERATURE)).astype(np.float32)
    shares /= shares.sum() or 1
    vectors = space.vectors(pool.candidates.ranks[places])
    subject = unit(shares @ unit(vectors - space.require_senses().mean))
    if by_senses:
        subject += by_senses.subject
    # With no `shift` given, the senses shown are worked out from this vector.
    return Contextualized(unit(pool.query + shares @ unit(vectors)), None, subject)
