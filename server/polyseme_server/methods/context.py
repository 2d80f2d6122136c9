"""The default context method: a context shifts weight among a word's senses.

docs/senses.md has the formula. Cosines here are between damped vectors (`SenseModel.damp`).
"""

from dataclasses import dataclass

import numpy as np

from polyseme_server.jit import kernel
from polyseme_server.methods.sparse_coding import SenseModel

_NEARNESS = 0.4  # A context word's weight falls as its distance to this power.
_CODE_PRIOR = 3.0  # How much more a sense in the word's code counts than one that is merely near.
_CHOSEN = 24  # Senses that make up the result.
_HALF_BACKING = 0.67  # The share of the best support at which a sense is half switched on.
_CONTEXT_SHARE = 0.4  # Of the context's own direction, beside the chosen senses' 1.
_HALF_EVIDENCE = 0.025  # The support at which a word moves half-way from its plain vector.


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
    say = (context.ranks + 1) / (context.ranks + (1 + float(model.function_words[0])))
    if context.distances is not None:
        say /= np.maximum(context.distances, 1) ** _NEARNESS
    centred = np.subtract(target.vector, model.mean, dtype=np.float32)
    word = _pool(centred[None], np.ones(1), model.common, model.damping)
    _normalise(word)
    around = np.subtract(context.vectors, model.mean, dtype=np.float32, order="C")
    topic = _pool(around, say, model.common, model.damping)

    if model.is_identity[0]:
        affinity, support = word, topic
    else:
        affinity, support = _products(*model.byte_atoms, word, topic)
    before = np.zeros(len(model.atoms), np.float32)
    before[target.senses] = target.weights
    scores, evidence = _score_senses(before, affinity, support, model.specificity)
    if evidence == 0:
        return None

    # Scores count from the best that is left out, so a sense enters the choice without a jump.
    floor = np.partition(scores, -_CHOSEN - 1)[-_CHOSEN - 1] if len(scores) > _CHOSEN else 0
    shift = evidence**2 / (evidence**2 + _HALF_EVIDENCE**2)
    meaning, after = _decode(scores, float(floor), model.damped_atoms, before, shift)
    _normalise(topic)
    meaning += _CONTEXT_SHARE * topic
    vector = moved_word(centred, meaning, shift, model.mean, model.common)
    senses = (before + after > 0).nonzero()[0]
    return Contextualized(vector, senses, before[senses], after[senses])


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
def _pool(
    words: np.ndarray, say: np.ndarray, common: np.ndarray, damping: np.ndarray
) -> np.ndarray:
    """(d,) sum of (m, d) centred words, each made unit, damped, and weighted by `say`.

    A word also counts by its specificity, which quiets function words whatever their rank.
    """
    width = words.shape[1]
    total = np.zeros(width, np.float32)
    along = np.zeros(len(common), np.float32)
    total_along = np.zeros(len(common), np.float32)
    for j in range(len(words)):
        energy = 0.0
        for i in range(width):
            energy += np.float64(words[j, i]) ** 2
        if energy == 0:
            continue
        kept = energy
        for r in range(len(common)):
            product = np.float32(0)
            for i in range(width):
                product += words[j, i] * common[r, i]
            along[r] = product
            kept -= np.float64(product) ** 2 * damping[r] * (2 - damping[r])
        weight = np.float32(say[j] * (kept / energy) ** 2 / np.sqrt(energy))
        for i in range(width):
            total[i] += weight * words[j, i]
        for r in range(len(common)):
            total_along[r] += weight * along[r]
    for r in range(len(common)):
        removed = total_along[r] * damping[r]
        for i in range(width):
            total[i] -= removed * common[r, i]
    return total


@kernel
def _products(
    atoms: np.ndarray, scales: np.ndarray, word: np.ndarray, topic: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Every atom's product with `word` and with `topic`, in one pass over `byte_atoms`."""
    count, width = atoms.shape
    padded = np.zeros(2 * width, np.float32)
    for i in range(len(word)):
        padded[i], padded[width + i] = word[i], topic[i]
    word, topic = padded[:width], padded[width:]
    with_word, with_topic = np.zeros(count, np.float32), np.zeros(count, np.float32)
    for k in range(count):
        first = second = np.float32(0)
        for i in range(width):
            value = np.float32(atoms[k, i])
            first += value * word[i]
            second += value * topic[i]
        with_word[k], with_topic[k] = first * scales[k], second * scales[k]
    return with_word, with_topic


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
def _decode(
    scores: np.ndarray, floor: float, atoms: np.ndarray, before: np.ndarray, shift: float
) -> tuple[np.ndarray, np.ndarray]:
    """The (d,) unit mix of the atoms that score over `floor`, and the (K,) code moved to it."""
    meaning = np.zeros(atoms.shape[1], np.float32)
    score_sum = code_sum = 0.0
    for k in range(len(scores)):
        code_sum += before[k]
        if scores[k] > floor:
            weight = scores[k] - np.float32(floor)
            score_sum += weight
            for i in range(len(meaning)):
                meaning[i] += weight * atoms[k, i]
    _normalise(meaning)
    scale = (code_sum if code_sum > 0 else 1.0) / score_sum if score_sum > 0 else 0.0
    after = np.zeros(len(scores), np.float32)
    for k in range(len(scores)):
        after[k] = (1 - shift) * before[k] + shift * scale * max(scores[k] - floor, 0.0)
    return meaning, after
