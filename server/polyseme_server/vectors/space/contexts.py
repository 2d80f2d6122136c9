"""A word in a context, by any method."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from polyseme_server.errors import InvalidRequest
from polyseme_server.methods import baselines
from polyseme_server.methods.context import Context, Contextualized
from polyseme_server.methods.reweighting import reweight
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.spellings import untagged
from polyseme_server.vectors.space.queries import ContextInput, Remarks
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.text import Tokens, other_number, tokenize, word_parts

_ECHO_DISTANCE = 20  # tokens


@dataclass(frozen=True)
class Method:
    """A way to read a word in a context."""

    name: str  # as in the proto's enum
    # From a reading, the word's rank and the words around it. None if they are no help.
    apply: Callable[["Reading", int, Context], Contextualized | None]
    needs_senses: bool = True
    gives_code: bool = False  # Its vectors are sense codes, and are compared with sense codes.
    avoids_echoes: bool = False  # The sentence's own words are no neighbors.


def _by_senses(reading: "Reading", rank: int, context: Context) -> Contextualized | None:
    return reweight(reading.space.require_senses(), reading.space.target(rank), context)


def _by_sum(reading: "Reading", rank: int, context: Context) -> Contextualized | None:
    return baselines.summed(reading.space.vectors([rank])[0], context)


def _by_product(reading: "Reading", rank: int, context: Context) -> Contextualized | None:
    return baselines.product(reading.space.target(rank), reading.space.summed_code(context.ranks))


SENSES = Method("senses", _by_senses, avoids_echoes=True)
DEFAULT = replace(SENSES, name="default")  # unless the server has a full model
METHODS = {
    method.name: method
    for method in [
        DEFAULT,
        SENSES,
        Method("sum", _by_sum, needs_senses=False),
        Method("product", _by_product, gives_code=True),
    ]
}


@dataclass
class Reading:
    """A context, tokenised once for all the words that are read in it."""

    space: Space
    tokens: Tokens
    ordered: bool
    method: Method
    remarks: Remarks
    text: str = ""  # in which a language model may find the word
    _places: dict[int, set[int]] = field(default_factory=dict)  # by target

    def contextualize(self, rank: int) -> Contextualized | None:
        """None where the context tells nothing."""
        context = self.around(rank)
        result = self.method.apply(self, rank, context) if context else None
        self.remarks.context_applied |= result is not None
        return result

    def vector(self, rank: int) -> np.ndarray:
        """The word as a unit vector that is comparable with any other from this method."""
        result = self.contextualize(rank)
        return plain_vector(self.space, rank, self.method) if result is None else result.vector

    def echoes(self, target: int) -> list[int]:
        """The ranks of the words that stand near the target in running text, in either number.

        None of them would be said again in its place. A context without the target is only a hint.
        """
        if not (self.ordered and self.method.avoids_echoes and (own := self._occurrences(target))):
            return []
        (words, known), reach, count = self.tokens, _ECHO_DISTANCE, len(self.tokens.words)
        near = set().union(*(range(max(at - reach, 0), min(at + reach + 1, count)) for at in own))
        near -= own
        ranks = [known[at] for at in near]
        if not self.space.holds_ids:
            forms = [form for at in near for form in other_number(words[at].lower())]
            ranks += self.space.find_exact(forms).tolist()
        return [rank for rank in ranks if rank != MISSING]

    def around(self, target: int) -> Context | None:
        """The known words other than the target, if there are any."""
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
        if np.count_nonzero(vectors[:, 0]) < len(ranks):  # Only then may one be all zeros.
            is_usable = vectors.any(axis=1)
            places = np.compress(is_usable, places).tolist()
            ranks, vectors = ranks[is_usable], vectors[is_usable]
        if not places:
            return None
        distances = _distances(places, sorted(own)) if self.ordered and own else np.ones_like(ranks)
        return Context(vectors, ranks, distances)

    def _occurrences(self, target: int) -> set[int]:
        if target not in self._places:
            self._places[target] = self._find(target)
        return self._places[target]

    def _find(self, target: int) -> set[int]:
        """Where the target stands: in any case or tag, and as several tokens if it is a phrase."""
        if self.space.holds_ids:
            return {at for at, rank in enumerate(self.tokens.ranks) if rank == target}
        word = untagged(self.space.word(target)).casefold()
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


def read_optional_context(
    space: Space, context: ContextInput | None, method: Method, remarks: Remarks
) -> Reading | None:
    if context is not None:
        return read_context(space, context, method, remarks)
    if method.name != DEFAULT.name:
        raise InvalidRequest("method", "needs a context")
    return None


def read_context(space: Space, context: ContextInput, method: Method, remarks: Remarks) -> Reading:
    if method.needs_senses:
        space.require_senses()
    if isinstance(context, str):
        return Reading(space, tokenize(context, space), True, method, remarks, context)
    words = list(context)
    tokens = Tokens(words, space.find(words).tolist())
    return Reading(space, tokens, False, method, remarks)


def plain_vector(space: Space, rank: int, method: Method) -> np.ndarray:
    """The word without context, in the form that the method gives."""
    if method.gives_code:
        return unit(space.summed_code([rank]))
    return unit(space.vectors([rank])[0])


def at_length_of(own: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """A word's new unit vector in the source's units, so that it can be standardised."""
    wide = own.astype(np.float64)
    return direction * np.float32(math.sqrt(wide.dot(wide)))
