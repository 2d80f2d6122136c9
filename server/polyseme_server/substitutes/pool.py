"""A slot's candidates, each with its chance of being a good substitute."""

from dataclasses import dataclass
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
_FEW = 10_000  # Among so few words, ranks may say nothing of frequency.
_MOSTLY = 0.5
_NEIGHBORS = 30  # or two for each substitute, if that is more


@dataclass
class Pool:
    slot: Slot
    is_english: bool
    neighbors: list[str]  # in the space, fit or not
    candidates: Candidates
    clues: ranking.Clues
    model: str  # the name of what read the sentence
    weights: str  # a key of ranking.WEIGHTS

    def best_first(self) -> list[tuple[int, float]]:
        """Places among the candidates, with their chances."""
        if not self.candidates.words:
            return []
        chances = ranking.chances(self.clues, ranking.WEIGHTS[self.weights])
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
    name, tag, lemma = NO_MODEL, None, ABSENT
    score: Scorer | None = None
    if is_english(space):
        score, chances = built_in_model().read(slot)
        name, tag = BUILT_IN, tag_of(slot, chances, partial(_has_singular, space))
        lemma = dictionary().readings(slot.plain).get(tag, ABSENT)
    query = _as_verb(space, lemma, in_context) if tag in ("VB", "VBZ") else in_context
    plan = Plan(Nearest(query.astype(np.float64)), max(_NEIGHBORS, 2 * k), max_rank, [rank])
    (neighbors,) = space.search([plan])
    if tag is None:
        candidates = neighbors_only(neighbors)
    else:
        candidates = english_candidates(space, slot, tag, neighbors, max_rank)
    if model:
        name, score = model.name, model.read(slot)
    if not candidates.words:
        return Pool(slot, tag is not None, neighbors.words, candidates, {}, name, "")

    units = unit(space.vectors(np.append(candidates.ranks, rank)))
    units, alone = units[:-1], units[-1]
    cosines, said = np.vecdot(units, query), slot.other_words()
    clues = {
        "cosine": cosines - cosines.max(),
        "echo": np.array([word.lower() in said for word in candidates.words]),
    }
    if score:
        clues |= ranking.model_clues(score(candidates.words), units)
    if tag is None:
        return Pool(
            slot,
            False,
            neighbors.words,
            candidates,
            clues,
            name,
            "full model alone" if model else "senses alone",
        )
    gains = np.vecdot(units, in_context - alone)
    clues |= ranking.dictionary_clues(lemma, candidates.lemmas, clues["logit"], gains, slot.after)
    return Pool(
        slot,
        True,
        neighbors.words,
        candidates,
        clues,
        name,
        "full model" if model else "built-in model",
    )


def _has_singular(space: Space, word: str) -> bool:
    """The word "pods" has one, but "postgres" has not: "postgre" is only a rare slip."""
    singular, own = space.find([word[:-1], word]).tolist()
    return singular != MISSING and singular < max(2 * own, _FEW)


def _as_verb(space: Space, lemma: int, vector: np.ndarray) -> np.ndarray:
    """The vector of "book" is mostly a noun's. Those of "booked" and "booking" are the verb's."""
    known = dictionary()
    share = known.class_shares[lemma]
    if share > _MOSTLY:
        return vector
    ranks = space.find([known.spell(np.array([lemma]), tag)[0] for tag in ("VBN", "VBG")])
    forms = unit(unit(space.vectors(ranks[ranks != MISSING])).sum(axis=0))
    return unit(share * vector + (1 - share) * forms)
