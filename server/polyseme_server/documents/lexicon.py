"""What search takes from a space: which words can stand in for a word, and what words are about."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from polyseme_server.documents.subjects import Subjects
from polyseme_server.documents.text.languages import ENGLISH
from polyseme_server.documents.words import can_relate
from polyseme_server.errors import Unsupported, quoted
from polyseme_server.language.dictionary import stem
from polyseme_server.language.obscenity import is_obscene
from polyseme_server.language.opposites import are_opposite, opposites_of
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.storage.key_table import MISSING
from polyseme_server.vectors.segments.plan import Nearest, Plan
from polyseme_server.vectors.space.contexts import SENSES, Method, Reading, read_context
from polyseme_server.vectors.space.english import are_frequent, is_english
from polyseme_server.vectors.space.queries import ContextInput, Remarks
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.text import tokenize

_FREQUENT = 20_000
_SAMPLE = 2000
_CHANCE_DEVIATIONS = 4
_LEAST_COSINE, _MOST_COSINE = 0.5, 0.8
_SPARE_CANDIDATES = 20
_STORED_NEIGHBORS = 10  # A space answers for this many without a search.
_WIDE_NEIGHBORS = 40
_RELATED = 5
_IN_SENSE = 0.3  # Of the threshold. Lower than in Expand: a stray hit ranks last anyway.
_LEAST_OBSCENE = 20
_TAINTED = 0.35  # The cosine to the obscene words that "teen" passes, and ordinary words do not.
_SPOKEN_SHARE = 0.6  # Of German's commonest words, English vectors have a third among theirs.


class _Geometry(NamedTuple):
    mean: np.ndarray  # (width,) the direction that makes all frequent words alike
    threshold: float  # the cosine from which two points are related
    spoken: dict[str, bool]  # by a collection's common words, whose look-up would triple a search


def _geometry(space: Space) -> _Geometry:
    ranks = space.ranks(space.frequent_ranks(_FREQUENT))
    sample = unit(space.vectors(ranks[:: max(1, len(ranks) // _SAMPLE)]))
    # The mean of a few words is mostly their meaning, so a tiny space is hardly centred.
    mean = sample.sum(axis=0) / (len(sample) + 50)
    points = unit(sample[:: max(1, len(sample) // 300)] - mean)
    # Narrow spaces have high cosines by chance.
    chance = np.sqrt(2 * np.square(np.triu(points @ points.T, 1)).sum()) / max(len(points), 1)
    threshold = float(np.clip(_CHANCE_DEVIATIONS * chance, _LEAST_COSINE, _MOST_COSINE))
    return _Geometry(mean, threshold, {})


def _obscene_direction(space: Space) -> np.ndarray:
    """(width,) unit; zero if the space has too few obscene words to tell."""
    ranks = space.ranks(space.frequent_ranks(_FREQUENT))[: 5 * _FREQUENT]
    obscene = ranks[np.fromiter(map(is_obscene, space.keys(ranks)), np.bool_)]
    points = unit(unit(space.vectors(obscene)) - space.remember(_geometry).mean)
    return unit(points.sum(axis=0)) * (len(obscene) >= _LEAST_OBSCENE)


def _subject_points(space: Space, vectors: np.ndarray) -> np.ndarray:
    """Unit rows that tell of the words' subject, and little of their grammar. Zero stays zero."""
    model, mean = space.model.senses, space.remember(_geometry).mean
    points = model.damp(vectors - model.mean) if model else unit(vectors) - mean
    points *= (vectors.any(axis=1) / (np.sqrt(np.vecdot(points, points)) + 1e-30))[:, None]
    return points


def _subjects(space: Space) -> Subjects:
    return Subjects(space, partial(_subject_points, space))


class Lexicon:
    """For one call, so that it sees the space's writes."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._mean, self._threshold, self._spoken = space.remember(_geometry)
        self._is_english = is_english(space)

    def speaks(self, language: str, common_words: str) -> bool:
        """Whether the space is of a collection's language."""
        if self._space.holds_ids:
            return False
        if self._is_english and language == ENGLISH:
            return True
        if (is_spoken := self._spoken.get(common_words)) is None:
            known = are_frequent(self._space, common_words.split(), _FREQUENT)
            if len(self._spoken) > 1000:
                self._spoken.clear()
            is_spoken = self._spoken[common_words] = bool(known.sum() > _SPOKEN_SHARE * len(known))
        return is_spoken

    def is_common(self, word: str) -> bool:
        """Then it is no typo."""
        return bool(are_frequent(self._space, [word], _FREQUENT)[0])

    def knows(self, word: str) -> bool:
        return self._entry(word) is not None

    def reading(
        self, words: Sequence[str], context: ContextInput | None, method: Method = SENSES
    ) -> Reading | None:
        """What selects the senses of a query's words: each other, and the context if any."""
        space = self._space
        if context is None and (len(words) < 2 or space.model.senses is None):
            return None
        around = [*words, *self._words(context or ())]
        return read_context(space, around, method, Remarks())

    def expansion(
        self, word: str, query: list[str], reading: Reading | None, k: int, max_rank: int | None
    ) -> list[tuple[str, float]]:
        """Words of the space in the word's sense, with weights below 1.

        Too low in the sense, a candidate is of another meaning (python snake: perl). The plain
        cosine counts for more, so that candidates stay words that could stand in.
        """
        if not can_relate(word) or not (entry := self._entry(word)):
            return []
        rank, vector = entry
        queries = unit(np.array([vector, *([reading.vector(rank)] if reading else [])]))
        if self._is_english and not all(map(is_obscene, query)):
            direction = self._space.remember(_obscene_direction)
            is_tainted = self._points(queries) @ direction > _TAINTED
            queries = unit(
                queries - np.outer((queries - self._mean) @ direction * is_tainted, direction)
            )
        goals = map(Nearest, queries.astype(np.float64))
        found = self._space.search([Plan(goal, k + _SPARE_CANDIDATES, max_rank) for goal in goals])
        ranks = sorted({rank for each in found for rank in each.ranks})
        points, own = self._points(self._space.vectors(ranks)), self._points(queries)
        plain, in_sense = points @ own[0], points @ own[-1]
        weights = np.abs(plain) ** 0.75 * np.abs(in_sense) ** 0.25
        weights *= np.minimum(plain, in_sense) >= 0.45 * self._threshold
        weights *= weights >= 0.6 * self._threshold
        return self._best(word, own[0], self._space.keys(ranks), points, weights, k, query)

    def stand_ins(
        self,
        word: str,
        query: list[str],
        context: ContextInput | None,
        is_wanted: Callable[[str], bool],
        *,
        widely: bool,
    ) -> list[tuple[str, float]]:
        """The few wanted words that are closest, with their cosines."""
        if not can_relate(word) or not (entry := self._entry(word)):
            return []
        rank, vector = entry
        goal = Nearest(unit(vector).astype(np.float64), own_rank=rank)
        k = _WIDE_NEIGHBORS if widely else _STORED_NEIGHBORS
        (found,) = self._space.search([Plan(goal, k, excluded=[rank])])
        wanted = {other: at for other, at in zip(found.words, found.ranks) if is_wanted(other)}
        if not wanted:
            return []
        points, point = self._points(self._space.vectors([*wanted.values()])), self._points(vector)
        cosines = points @ point
        cosines *= cosines >= self._threshold
        # With documents that have the word itself, its stray senses rank out of sight.
        if widely and cosines.any() and (around := self.reading(query, context)):
            cosines *= points @ self._points(around.vector(rank)) >= _IN_SENSE * self._threshold
        return self._best(word, point, [*wanted], points, cosines, _RELATED, query)

    def text_subjects(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width) unit sums of the subjects of each text's frequent words."""
        return self._space.remember(_subjects).of(texts)

    def sense(self, context: ContextInput, query: Sequence[str]) -> np.ndarray | None:
        """What a context tells beyond the query, as a subject; None if it adds no known word."""
        if self._space.model.senses is None:
            name = quoted(self._space.name)
            raise Unsupported(f"a context needs words with senses, and space {name} has none")

        asked, own_words = set(map(stem, query)), [*filter(can_relate, query)]
        added = [w for w in self._words(context) if can_relate(w) and stem(w) not in asked]
        points = _subject_points(self._space, self._vectors(added + own_words))
        # Every candidate has the query's own words, whatever its sense.
        around, own = unit(np.array([part.sum(axis=0) for part in np.split(points, [len(added)])]))
        return unit(around - (around @ own) * own) if around.any() else None

    def _words(self, context: ContextInput) -> Sequence[str]:
        return tokenize(context, self._space).words if isinstance(context, str) else context

    def _entry(self, word: str) -> tuple[int, np.ndarray] | None:
        """Its rank and vector, unless that is zero."""
        (rank,) = self._space.find([word]).tolist()
        if rank == MISSING or not (vector := self._space.vectors([rank])[0]).any():
            return None
        return rank, vector

    def _vectors(self, words: Sequence[str]) -> np.ndarray:
        vectors, ranks = np.zeros((len(words), self._space.width), "f"), self._space.find(words)
        vectors[ranks != MISSING] = self._space.vectors(ranks[ranks != MISSING])
        return vectors

    def _points(self, vectors: np.ndarray) -> np.ndarray:
        return unit(unit(vectors) - self._mean)

    def _best(
        self,
        word: str,
        point: np.ndarray,
        others: list[str],
        points: np.ndarray,
        weights: np.ndarray,
        k: int,
        query: list[str],
    ) -> list[tuple[str, float]]:
        """Of those with a weight: one for each new stem, none opposite or needlessly obscene."""
        obscene = [at for at, other in enumerate(others) if is_obscene(other)]
        if obscene and not all(map(is_obscene, query)):  # "naked eye" asks for none.
            # Vectors learnt from the web put "blonde" beside "teen" by way of the obscene words.
            weights = weights * ((points @ points[obscene].T).max(axis=1) < points @ point)
            weights[obscene] = 0
        seen, places = set(map(stem, query)), []
        for at in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)].tolist():
            if can_relate(others[at]) and (term := stem(others[at])) not in seen:
                seen.add(term)
                places.append(at)
        kept = self._not_opposite(word, point, [others[at] for at in places], points[places], k)
        return [(others[places[n]], min(float(weights[places[n]]), 0.99)) for n in kept]

    def _not_opposite(
        self, word: str, point: np.ndarray, others: list[str], points: np.ndarray, k: int
    ) -> list[int]:
        """The places of the first k others that do not mean the reverse of the word."""
        opposed = [at for at, other in enumerate(others) if are_opposite(word, other)]
        opposites, opposite_points = [others[at] for at in opposed], points[opposed]
        if others and (listed := opposites_of(word)):
            vectors = self._vectors(listed)
            opposites += listed
            known = self._points(vectors[vectors.any(axis=1)])
            opposite_points = np.concatenate([opposite_points, known])
        # Once "bad" is known to oppose "good", "lousy" is seen to be on its side.
        leaning = [False] * len(others)
        if len(opposite_points):
            leaning = ((points @ opposite_points.T).max(axis=1) > points @ point).tolist()

        kept: list[int] = []
        for at, other in enumerate(others):
            opposes = partial(are_opposite, other)
            # "inexpensive" leans to "expensive", but negates it.
            if at in opposed or (leaning[at] and not any(map(opposes, opposites))):
                continue
            # "small" opposes "huge" because it opposes the closer "big".
            if not any(map(opposes, [others[closer] for closer in kept[:3]])):
                kept.append(at)
            if len(kept) == k:
                break
        return kept
