"""A word in a context, by any method."""

from dataclasses import dataclass

import numpy as np

from polyseme_server.errors import InvalidRequest
from polyseme_server.methods import baselines
from polyseme_server.methods.context import Context, Contextualized, reweight
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.space.queries import ContextInput, Method, Remarks
from polyseme_server.space.space import Space
from polyseme_server.space.text import Tokens, tokenize, word_parts
from polyseme_server.store.key_table import MISSING


@dataclass
class Reading:
    """A context, tokenised once for all the words that are read in it."""

    space: Space
    tokens: Tokens
    ordered: bool
    method: Method
    remarks: Remarks

    def contextualize(self, rank: int) -> Contextualized | None:
        """None where the context tells nothing. The vector is a sense code for PRODUCT."""
        space, context = self.space, self._around(rank)
        if context is None:
            return None
        if self.method is Method.SUM:
            result = baselines.summed(space.vectors([rank])[0], context)
        elif self.method is Method.PRODUCT:
            result = baselines.product(space.target(rank), space.summed_code(context.ranks))
        else:
            result = reweight(space.require_senses(), space.target(rank), context)
        self.remarks.context_applied |= result is not None
        return result

    def vector(self, rank: int) -> np.ndarray:
        """The word as a unit vector that is comparable with any other from this method."""
        result = self.contextualize(rank)
        return plain_vector(self.space, rank, self.method) if result is None else result.vector

    def source_vector(self, rank: int) -> np.ndarray:
        """At the length of the word's own, so that it can be standardised. Not for PRODUCT."""
        own, result = self.space.vectors([rank])[0], self.contextualize(rank)
        return own if result is None else result.vector * length(own)

    def _around(self, target: int) -> Context | None:
        own = self._occurrences(target)
        places, found = [], []
        for at, rank in enumerate(self.tokens.ranks):
            if at in own:
                continue
            if rank == MISSING:
                self.remarks.skipped[self.tokens.words[at]] = None
            else:
                places.append(at)
                found.append(rank)
        ranks = np.array(found, np.int64)
        vectors = self.space.vectors(ranks)
        if not (is_usable := vectors.any(axis=1)).all():
            places = np.compress(is_usable, places).tolist()
            ranks, vectors = ranks[is_usable], vectors[is_usable]
        if not places:
            return None
        distances = _distances(places, sorted(own)) if self.ordered and own else None
        return Context(vectors, ranks, distances)

    def _occurrences(self, target: int) -> set[int]:
        """Where the target stands: in any case, and as several tokens if it is a phrase."""
        if self.space.holds_ids:
            return {at for at, rank in enumerate(self.tokens.ranks) if rank == target}
        word = self.space.word(target).casefold()
        words = list(map(str.casefold, self.tokens.words))
        found = {
            at for at, rank in enumerate(self.tokens.ranks) if rank == target or words[at] == word
        }
        if not word.isalnum() and len(parts := word_parts(word)) > 1:
            for start in range(len(words)):
                if words[start : start + len(parts)] == parts:
                    found.update(range(start, start + len(parts)))
        return found


def _distances(places: list[int], own: list[int]) -> np.ndarray:
    """From each place to the nearest of the target's own, which are sorted."""
    if len(own) == 1:
        return np.array([abs(place - own[0]) for place in places])
    borders = np.add(own[:-1], own[1:]) / 2
    return np.abs(np.subtract(places, np.take(own, np.searchsorted(borders, places))))


def read_context(
    space: Space, context: ContextInput | None, method: Method, remarks: Remarks
) -> Reading | None:
    if context is None:
        if method is not Method.DEFAULT:
            raise InvalidRequest("method", "needs a context")
        return None
    if method is not Method.SUM:
        space.require_senses()
    if isinstance(context, str):
        return Reading(space, tokenize(context, space), True, method, remarks)
    words = list(context)
    tokens = Tokens(words, space.find(words).tolist())
    return Reading(space, tokens, False, method, remarks)


def plain_vector(space: Space, rank: int, method: Method) -> np.ndarray:
    """The word without context, in the form that the method gives."""
    if method is Method.PRODUCT:
        return unit(space.summed_code([rank]))
    return unit(space.vectors([rank])[0])


def length(vector: np.ndarray) -> np.float32:
    return np.float32(np.linalg.norm(vector.astype(np.float64)))
