"""The default context method: a context shifts weight among a word's senses.

docs/senses.md has the formula. Cosines here are between damped vectors (`SenseModel.damp`).
"""

from dataclasses import dataclass

import numpy as np

from polyseme_server.jit import kernel
from polyseme_server.methods.sparse_coding import SenseModel
from polyseme_server.primitives import byte_products

_NEARNESS = 0.4  # A context word's weight falls as its distance to this power.
_CODE_PRIOR = 3.0  # How much more a sense in the word's code counts than one that is merely near.
_CHOSEN = 24  # Senses that make up the result.
_HALF_BACKING = 0.67  # The share of the best support at which a sense is half switched on.
_CONTEXT_SHARE = 0.4  # Of the context's own direction, beside the chosen senses' 1.
_HALF_EVIDENCE = 0.025  # The support at which a word moves half-way from its plain vector.
_NO_ORDER = np.empty(0, np.int64)


@dataclass
class Target:
    """The word whose sense is in question."""

    vector: np.ndarray  # (d,) as in the source
    senses: np.ndarray  # (s,) atom ids of its stored code
    weights: np.ndarray  # (s,) float32


@dataclass
class Context:
    """At least one word around the target, without the target itself."""

    vectors: np.ndarray  # (m, d) as in the source, none zero
    ranks: np.ndarray  # (m,)
    distances: np.ndarray | None  # (m,) tokens from the target; None when there is no order


@dataclass
class Contextualized:
    """A word in its context. A sense that only the context brought out has `before` 0."""

    vector: np.ndarray  # (d,) float32 unit, to be compared with source vectors
    senses: np.ndarray  # (s,) atom ids
    before: np.ndarray  # (s,)
    after: np.ndarray  # (s,)


def reweight(model: SenseModel, target: Target, context: Context) -> Contextualized | None:
    """Rebuild the target from those of its senses that its context supports. None if none is."""
    pooled = _word_and_topic(
        np.asarray(target.vector, np.float32),
        np.ascontiguousarray(context.vectors, np.float32),
        context.ranks,
        _NO_ORDER if context.distances is None else context.distances,
        model.mean,
        model.common,
        model.damping,
        model.function_words,
    )
    products = pooled  # (2, K) of the word and of the topic with each atom
    if not model.is_identity[0]:
        products = np.empty((2, len(model.atoms)), np.float32)
        byte_products(*model.byte_atoms, pooled, products)
    before = np.zeros(len(model.atoms), np.float32)
    before[target.senses] = target.weights
    scores, evidence = _score_senses(before, products[0], products[1], model.specificity)
    if evidence == 0:
        return None

    shift = evidence**2 / (evidence**2 + _HALF_EVIDENCE**2)
    meaning, senses, after = _decode(scores, model.damped_atoms, pooled[1], before, shift)
    centred = np.subtract(target.vector, model.mean, dtype=np.float32)
    vector = moved_word(centred, meaning, shift, model.mean, model.common)
    return Contextualized(vector, senses, before[senses], after)


@kernel
def moved_word(
    centred: np.ndarray, meaning: np.ndarray, shift: float, mean: np.ndarray, common: np.ndarray
) -> np.ndarray:
    """The (d,) unit query for a centred word moved by `shift`, 0 to 1, to a damped `meaning`.

    The word gets back the mean and the direction that damping removed, so that the result lies
    among source vectors of its own frequency.
    """
    word, moved = centred.copy(), meaning.copy()
    length = _normalise(word)
    if len(common):
        removed = 0.0
        for i in range(len(word)):
            removed += word[i] * common[0, i]
        for i in range(len(word)):
            moved[i] += removed * common[0, i]
    _normalise(moved)
    for i in range(len(word)):
        moved[i] = shift * moved[i] + (1 - shift) * word[i]
    _normalise(moved)
    for i in range(len(word)):
        moved[i] = length * moved[i] + mean[i]
    _normalise(moved)
    return moved


@kernel
def _normalise(vector: np.ndarray) -> float:
    """Scale to length 1 in place, unless zero. Gives the former length."""
    energy = 0.0
    for i in range(len(vector)):
        energy += np.float64(vector[i]) ** 2
    length = np.sqrt(energy)
    if length > 0:
        for i in range(len(vector)):
            vector[i] /= length
    return length


@kernel
def _word_and_topic(
    target: np.ndarray,
    context: np.ndarray,
    ranks: np.ndarray,
    distances: np.ndarray,
    mean: np.ndarray,
    common: np.ndarray,
    damping: np.ndarray,
    function_words: np.ndarray,
) -> np.ndarray:
    """(2, d): the damped unit target, and its context pooled by rarity and nearness."""
    say = np.empty(len(ranks))
    for j in range(len(ranks)):
        say[j] = (ranks[j] + 1) / (ranks[j] + 1 + np.float64(function_words[0]))
        if len(distances):
            say[j] /= max(distances[j], 1) ** _NEARNESS
    pooled = np.zeros((2, len(mean)), np.float32)
    _pool(target[None], np.ones(1), mean, common, damping, pooled[0])
    _normalise(pooled[0])
    _pool(context, say, mean, common, damping, pooled[1])
    return pooled


@kernel
def _pool(
    words: np.ndarray,
    say: np.ndarray,
    mean: np.ndarray,
    common: np.ndarray,
    damping: np.ndarray,
    total: np.ndarray,
) -> None:
    """Add (m, d) words to a zero `total`, each centred, made unit, damped, and weighted by `say`.

    A word also counts by its specificity, which quiets function words whatever their rank.
    """
    width = words.shape[1]
    centred = np.zeros(width, np.float32)
    along = np.zeros(len(common), np.float32)
    total_along = np.zeros(len(common), np.float32)
    for j in range(len(words)):
        energy = 0.0
        for i in range(width):
            centred[i] = words[j, i] - mean[i]
            energy += np.float64(centred[i]) ** 2
        if energy == 0:
            continue
        kept = energy
        for r in range(len(common)):
            product = np.float32(0)
            for i in range(width):
                product += centred[i] * common[r, i]
            along[r] = product
            kept -= np.float64(product) ** 2 * damping[r] * (2 - damping[r])
        weight = np.float32(say[j] * (kept / energy) ** 2 / np.sqrt(energy))
        for i in range(width):
            total[i] += weight * centred[i]
        for r in range(len(common)):
            total_along[r] += weight * along[r]
    for r in range(len(common)):
        removed = total_along[r] * damping[r]
        for i in range(width):
            total[i] -= removed * common[r, i]


@kernel
def _score_senses(
    code: np.ndarray, affinity: np.ndarray, support: np.ndarray, specificity: np.ndarray
) -> tuple[np.ndarray, float]:
    """(K,) scores of the senses, and the evidence: the best support of a specific, near one."""
    closest = best = evidence = 0.0
    for k in range(len(code)):
        closest, best = max(closest, affinity[k]), max(best, support[k])
        evidence = max(evidence, max(affinity[k], 0.0) * support[k] * specificity[k] ** 4)
    scores = np.zeros(len(code), np.float32)
    if evidence == 0:
        return scores, 0.0
    scale = np.float32(1 / (_HALF_BACKING * best))
    for k in range(len(code)):
        near = max(affinity[k], np.float32(0))
        prior = np.float32(_CODE_PRIOR) * np.sqrt(code[k]) + near * np.sqrt(np.sqrt(near))
        # Backing levels off, so among well-supported senses the word decides, not the context.
        share = max(support[k] * scale, np.float32(0))
        backing = share**3 * np.sqrt(share)
        scores[k] = prior * specificity[k] ** 5 * backing / (np.float32(1) + backing)
    return scores, evidence / closest


@kernel
def _best_left_out(scores: np.ndarray) -> float:
    """The highest score outside the chosen ones, or 0."""
    best = np.zeros(_CHOSEN + 1, np.float32)  # descending
    for score in scores:
        if score > best[_CHOSEN]:
            at = _CHOSEN
            while at and best[at - 1] < score:
                best[at] = best[at - 1]
                at -= 1
            best[at] = score
    return best[_CHOSEN]


@kernel
def _decode(
    scores: np.ndarray, atoms: np.ndarray, topic: np.ndarray, before: np.ndarray, shift: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (d,) mix of the best atoms and the topic; the (s,) senses in play, and their new code."""
    # Scores count from the best that is left out, so a sense enters the choice without a jump.
    floor = _best_left_out(scores)
    meaning, senses = np.zeros(atoms.shape[1], np.float32), np.empty(len(scores), np.int64)
    count, score_sum, code_sum = 0, 0.0, 0.0
    for k in range(len(scores)):
        if before[k] > 0 or scores[k] > floor:
            senses[count] = k
            count += 1
            code_sum += before[k]
        if scores[k] > floor:
            weight = scores[k] - floor
            score_sum += weight
            for i in range(len(meaning)):
                meaning[i] += weight * atoms[k, i]
    _normalise(meaning)
    _normalise(topic)
    for i in range(len(meaning)):
        meaning[i] += _CONTEXT_SHARE * topic[i]
    scale = (code_sum if code_sum > 0 else 1.0) / score_sum if score_sum > 0 else 0.0
    after = np.zeros(count, np.float32)
    for at, k in enumerate(senses[:count]):
        after[at] = (1 - shift) * before[k] + shift * scale * max(scores[k] - floor, 0.0)
    return meaning, senses[:count], after
