"""A slot's candidates, each with its chance of being a good substitute."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from polyseme_server.language.dictionary import ABSENT, dictionary
from polyseme_server.language.sentences import Slot
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.storage.key_table import MISSING
from polyseme_server.substitutes import ranking
from polyseme_server.substitutes.candidates import Candidates, english_candidates, neighbors_only
from polyseme_server.substitutes.grammar import tag_of
from polyseme_server.substitutes.language_models import BUILT_IN, FullModel, Scorer, built_in_model
from polyseme_server.vectors.segments.plan import Nearest, Plan
from polyseme_server.vectors.space.english import is_english
from polyseme_server.vectors.space.space import Space

NO_MODEL = "senses"
_FEWEST_NEIGHBORS, _MOST_NEIGHBORS = 30, 500  # Between these, two for each substitute asked for.
_FEW = 10_000  # Among so few words, ranks may say nothing of frequency.
_SELDOM = 0.5  # A spelling that is a verb less often than this has mostly a noun's vector.


@dataclass
class Pool:
    slot: Slot
    is_english: bool
    model: str  # the name of what read the sentence
    query: np.ndarray  # (d,) unit; the neighbors are this vector's
    neighbors: list[str]  # fit or not
    candidates: Candidates
    clues: ranking.Clues = field(default_factory=dict)

    def best_first(self) -> list[tuple[int, float]]:
        """Places among the candidates, with their chances."""
        if not self.candidates.words:
            return []
        if self.is_english:
            kind = "built-in model" if self.model == BUILT_IN else "full model"
        else:
            kind = "senses alone" if self.model == NO_MODEL else "full model alone"
        chances = ranking.chances(self.clues, ranking.WEIGHTS[kind])
        order = np.lexsort((self.candidates.ranks, -chances))
        return list(zip(order.tolist(), chances[order].tolist()))


def gather(
    space: Space,
    slot: Slot,
    rank: int,
    in_context: np.ndarray,
    model: FullModel | None,
    k: int,
    max_rank: int | None,
) -> Pool:
    """`in_context` is the word's (d,) unit vector as its senses have it in the sentence."""
    english, name, tag, lemma = is_english(space), NO_MODEL, "", ABSENT
    score: Scorer | None = None
    if english:
        score, chances = built_in_model().read(slot)
        name, tag = BUILT_IN, tag_of(slot, chances, partial(_has_singular, space))
        lemma = dictionary().readings(slot.plain).get(tag, ABSENT)
    if model:
        name, score = model.name, model.read(slot)

    is_rare_verb = tag in ("VB", "VBZ") and dictionary().class_shares[lemma] < _SELDOM
    query = _as_verbs(space, np.array([lemma]), in_context[None])[0] if is_rare_verb else in_context
    count = min(max(2 * k, _FEWEST_NEIGHBORS), _MOST_NEIGHBORS)
    (neighbors,) = space.search([Plan(Nearest(query.astype(np.float64)), count, max_rank, [rank])])
    if english:
        candidates = english_candidates(space, slot, tag, neighbors, max_rank)
    else:
        candidates = neighbors_only(neighbors)
    pool = Pool(slot, english, name, query, neighbors.words, candidates)
    if not candidates.words:
        return pool

    vectors = unit(space.vectors(np.append(candidates.ranks, rank)))
    units, alone = vectors[:-1], vectors[-1]
    cosines = np.vecdot(
        _as_verbs(space, candidates.lemmas, units) if is_rare_verb else units, query
    )
    said = slot.other_words()
    pool.clues["cosine"] = cosines - cosines.max()
    pool.clues["echo"] = np.array([word.lower() in said for word in candidates.words])
    if score:
        pool.clues |= ranking.model_clues(score(candidates.words), units)
    if english:
        gains, logits = np.vecdot(units, in_context - alone), pool.clues["logit"]
        pool.clues |= ranking.dictionary_clues(lemma, candidates.lemmas, logits, gains, slot.after)
    return pool


def _has_singular(space: Space, word: str) -> bool:
    """The word "pods" has one, but "postgres" has not: "postgre" is only a rare slip."""
    singular, own = space.find([word[:-1], word]).tolist()
    return singular != MISSING and singular < max(2 * own, _FEW)


def _as_verbs(space: Space, lemmas: np.ndarray, units: np.ndarray) -> np.ndarray:
    """(n, d) unit vectors of verbs, each with its participles' as far as it is seldom a verb.

    The vector of "book" is mostly a noun's. Those of "booked" and "booking" are the verb's.
    """
    known, forms = dictionary(), np.zeros_like(units)
    for tag in ("VBN", "VBG"):
        ranks = space.find_exact(known.spell(lemmas, tag))
        forms[ranks != MISSING] += unit(space.vectors(ranks[ranks != MISSING]))
    shares = known.class_shares[lemmas, None]
    return unit(shares * units + (1 - shares) * unit(forms))
