"""A word in a context, by any method."""

from dataclasses import dataclass

import numpy as np

from polyseme_server.errors import InvalidRequest
from polyseme_server.methods import baselines
from polyseme_server.methods.context import Context, Contextualized, reweight
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.space.queries import ContextInput, Method, Notes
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
    notes: Notes

    def contextualize(self, row: int) -> Contextualized | None:
        """None where the context tells nothing. The vector is a sense code for PRODUCT."""
        space, context = self.space, self._around(row)
        if context is None:
            return None
        if self.method is Method.SUM:
            result = baselines.summed(space.matrix.rows(row), context)
        elif self.method is Method.PRODUCT:
            senses = space.require_senses()
            context_code = senses.codes.total(context.ranks)
            result = baselines.product(space.target(row), context_code)
        else:
            result = reweight(space.require_senses().model, space.target(row), context)
        self.notes.context_applied |= result is not None
        return result

    def vector(self, row: int) -> np.ndarray:
        """The word as a unit vector that is comparable with any other from this method."""
        result = self.contextualize(row)
        return plain_vector(self.space, row, self.method) if result is None else result.vector

    def source_vector(self, row: int) -> np.ndarray:
        """At the length of the word's own, so that it can be standardised. Not for PRODUCT."""
        matrix, result = self.space.matrix, self.contextualize(row)
        return matrix.rows(row) if result is None else result.vector * matrix.norms[row]

    def _around(self, target: int) -> Context | None:
        own, norms = self._occurrences(target), self.space.matrix.norms.data
        places, rows = [], []
        for at, row in enumerate(self.tokens.rows):
            if at in own:
                continue
            if row == MISSING:
                self.notes.skipped[self.tokens.words[at]] = None
            elif norms[row]:
                places.append(at)
                rows.append(row)
        if not rows:
            return None
        ranks = np.array(rows)
        distances = _distances(places, sorted(own)) if self.ordered and own else None
        return Context(self.space.matrix.rows(ranks), ranks, distances)

    def _occurrences(self, target: int) -> set[int]:
        """Where the target stands: in any case, and as several tokens if it is a phrase."""
        word = self.space.word(target).casefold()
        words = list(map(str.casefold, self.tokens.words))
        found = {
            at for at, row in enumerate(self.tokens.rows) if row == target or words[at] == word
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
    space: Space, context: ContextInput | None, method: Method, notes: Notes
) -> Reading | None:
    if context is None:
        if method is not Method.DEFAULT:
            raise InvalidRequest("method", "needs a context")
        return None
    if method is not Method.SUM:
        space.require_senses()
    if isinstance(context, str):
        return Reading(space, tokenize(context, space.vocabulary), True, method, notes)
    words = list(context)
    tokens = Tokens(words, space.vocabulary.find(words).tolist())
    return Reading(space, tokens, False, method, notes)


def plain_vector(space: Space, row: int, method: Method) -> np.ndarray:
    """The word without context, in the form that the method gives."""
    if method is Method.PRODUCT:
        return unit(space.require_senses().codes.total(np.array([row])))
    return unit(space.matrix.rows(row))
