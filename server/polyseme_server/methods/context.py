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
_CONTEXT_SHARE = 0.4  # Of the context's own direction, beside the chosen senses' 1.
_HALF_EVIDENCE = 0.035  # The support at which a word moves half-way from its plain vector.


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


def reweight(model: SenseModel, target: Target, context: Context) -> Contextualized:
    """Rebuild the target from those of its senses that its context supports."""
    say = (context.ranks + 1) / (context.ranks + 1 + model.function_words)
    if context.distances is not None:
        say /= np.maximum(context.distances, 1) ** _NEARNESS
    centred = np.subtract(target.vector, model.mean, dtype=np.float32)
    word = _direction(_pool(centred[None], np.ones(1), model.common, model.damping))
    around = np.subtract(context.vectors, model.mean, dtype=np.float32, order="C")
    topic = _pool(around, say, model.common, model.damping)

    if model.is_identity[0]:
        affinity, support = word, topic
    else:
        affinity, support = _products(*model.byte_atoms, word, topic)
    before = np.zeros(len(model.atoms), np.float32)
    before[target.senses] = target.weights
    scores, evidence = _score_senses(before, affinity, support, model.specificity)
    chosen, weights = _strongest(scores)
    if not len(chosen):
        plain = _direction(np.asarray(target.vector, np.float32))
        return Contextualized(plain, target.senses, target.weights, target.weights)

    shift = evidence**2 / (evidence**2 + _HALF_EVIDENCE**2)
    meaning = _direction(weights @ model.damped_atoms[chosen]) + _CONTEXT_SHARE * _direction(topic)
    after = (1 - shift) * before
    after[chosen] += shift * (before.sum() or 1) / weights.sum() * weights
    senses = np.flatnonzero(before + after > 0)
    vector = source_direction(model, centred, meaning, shift)
    return Contextualized(vector, senses, before[senses], after[senses])


def source_direction(
    model: SenseModel, centred: np.ndarray, meaning: np.ndarray, shift: float
) -> np.ndarray:
    """The unit query for a centred word moved by `shift`, from 0 to 1, to a damped `meaning`.

    The word gets back its mean and the direction that damping removed, so that the result lies
    among source vectors of the word's own frequency.
    """
    length = float(centred @ centred) ** 0.5
    removed = model.common[:1]
    moved = _direction(length * meaning + removed @ centred @ removed)
    blend = _direction(shift * length * moved + (1 - shift) * centred)
    return _direction(length * blend + model.mean)


def _direction(vector: np.ndarray) -> np.ndarray:
    """`unit` for one float32 vector, at a fraction of the overhead."""
    return vector / (float(vector @ vector) ** 0.5 or 1.0)


def _strongest(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ids of the best positive scores, and by how much each beats the best that is left out."""
    floor = np.partition(scores, -_CHOSEN - 1)[-_CHOSEN - 1] if len(scores) > _CHOSEN else 0
    chosen = np.flatnonzero(scores > floor)
    return chosen, scores[chosen] - floor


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
        energy = np.float32(0)
        for i in range(width):
            energy += words[j, i] * words[j, i]
        if energy == 0:
            continue
        kept = energy
        for r in range(len(common)):
            product = np.float32(0)
            for i in range(width):
                product += words[j, i] * common[r, i]
            along[r] = product
            kept -= product * product * damping[r] * (np.float32(2) - damping[r])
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
    """(K,) scores of the senses, and the evidence: the most support for a sense near the word."""
    scores = np.zeros(len(code), np.float32)
    closest = evidence = np.float32(0)
    for k in range(len(code)):
        near, backed = max(affinity[k], np.float32(0)), max(support[k], np.float32(0))
        closest, evidence = max(closest, near), max(evidence, near * backed)
        prior = np.float32(_CODE_PRIOR) * np.sqrt(code[k]) + near * np.sqrt(np.sqrt(near))
        scores[k] = prior * specificity[k] ** 5 * backed * backed * np.sqrt(backed)
    return scores, evidence / closest if closest > 0 else 0.0
