"""`reweighting.reweight` as loops, step for step. Its 200 NumPy calls would weigh on a query.

Change the formula there first. A test holds the two to the same answers.
"""

import math
from typing import Any

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import Array, byte_products
from polyseme_server.methods.context import Context, Contextualized, Shift, Target
from polyseme_server.methods.reweighting import CHANCE, FAINT, SENSES, TRACE, WEIGHTS
from polyseme_server.methods.sparse_coding import SenseModel

_ROUGH_SENSES = 48  # Chosen by int8 products, and then compared exactly.
_NAMED = {f"{step}_{name}": w for step, terms in WEIGHTS.items() for name, w in terms.items()}
_WEIGHTS = np.array([tuple(_NAMED.values())], [(name, "f8") for name in _NAMED])


def reweight(model: SenseModel, target: Target, context: Context) -> Contextualized | None:
    """None if the context supports none of the word's senses."""
    before = np.zeros(len(model.atoms), np.float32)
    before[target.senses] = target.weights
    after = before.copy()
    vector, topic = np.zeros(len(model.mean), np.float32), np.zeros(len(model.mean), np.float32)
    words = np.concatenate([target.vector[None], context.vectors], dtype=np.float32)
    places = np.array([context.ranks, context.distances], np.float64)
    if not _reweight(*model.for_kernels, _WEIGHTS, words, places, after, vector, topic):
        return None
    senses = (before + after > 0).nonzero()[0]
    return Contextualized(vector, Shift(senses, before[senses], after[senses]), topic)


@kernel
def _dot(first: Array, second: Array) -> Any:
    total = np.float32(0)
    for at in range(len(first)):
        total += first[at] * second[at]
    return np.float64(total)


@kernel
def _length(vector: Array) -> Any:
    return math.sqrt(_dot(vector, vector) + 1e-12)


@kernel
def _add(total: Array, factor: float, row: Array) -> None:
    for at in range(len(total)):
        total[at] += np.float32(factor) * row[at]


@kernel
def _logistic(value: float) -> float:
    return 0.5 + 0.5 * math.tanh(value / 2)


@kernel
def _centre(word: Array, mean: Array, common: Array, damping: Array, damped: Array) -> float:
    """Make the word centred and unit, and fill `damped`. Gives the centred word's length."""
    squares = 0.0
    for at in range(len(word)):
        word[at] -= mean[at]
        squares += np.float64(word[at]) ** 2
    length = math.sqrt(squares) if squares else 1.0
    for at in range(len(word)):
        damped[at] = word[at] = word[at] / length
    for at in range(len(common)):
        _add(damped, -_dot(word, common[at]) * damping[at], common[at])
    return length


@kernel
def _highest(values: Array, count: int) -> Array:
    """Their places, by insertion."""
    best = np.empty(min(count, len(values)), np.int64)
    for place in range(len(values)):
        at = min(place, len(best) - 1)
        if place < len(best) or values[place] > values[best[at]]:
            while at and values[place] > values[best[at - 1]]:
                best[at] = best[at - 1]
                at -= 1
            best[at] = place
    return best


@kernel
def _nearest_senses(damped: Array, code: Array, atoms: Array, codes: Array, steps: Array) -> Array:
    wide, products = np.empty((1, len(damped))), np.empty((1, len(code)), np.float32)
    for at in range(len(damped)):
        wide[0, at] = damped[at]
    byte_products(codes, steps, wide, products)
    _add(products[0], 3.0, code)
    near = _highest(products[0], _ROUGH_SENSES)
    exact = np.empty(len(near), np.float32)
    for at in range(len(near)):
        exact[at] = _dot(damped, atoms[near[at]]) + 3 * code[near[at]]
    best = _highest(exact, SENSES)
    for at in range(len(best)):
        best[at] = near[best[at]]
    return best


@kernel
def _reweight(
    arrays: tuple[Array, Array, Array, Array, Array, Array, Array],
    facts: tuple[float, float, float, bool],
    weights: Array,
    words: Array,
    places: Array,
    full_code: Array,
    vector: Array,
    topic: Array,
) -> bool:
    """`words` is the target and then its context, whose ranks and distances are in `places`.

    It changes `full_code`, (K,), and fills `vector` and `topic`, which start as zeros.
    """
    mean, common, damping, atoms, specificities, byte_atoms, steps = arrays
    usual, mean_length, function_words, is_identity = facts
    w, width = weights[0], len(mean)
    work = np.zeros((5, width), np.float32)
    damped, other, chosen, summed, removed = work[0], work[1], work[2], work[3], work[4]
    length = _centre(words[0], mean, common, damping, damped)
    kept = _length(damped)
    word_specificity = math.tanh(4 * (kept**2 / usual - 1))

    # What the context is about.
    for at in range(len(words) - 1):
        _centre(words[at + 1], mean, common, damping, other)
        energy, place = _dot(other, other) + 1e-12, places[0, at] + 1
        say = (
            w.say_rarity * math.log(place / (place + function_words))
            + w.say_specificity * math.log(energy / usual)
            + w.say_distance * math.log(places[1, at])
            + w.say_likeness * min(_dot(other, damped) / kept / math.sqrt(energy), 0.5)
        )
        _add(topic, math.exp(say) / math.sqrt(energy), other)
    strength = _length(topic)
    heard = strength**2 / (strength**2 + FAINT**2)
    for at in range(width):
        topic[at] /= strength + w.say_doubt

    # Which of the word's senses it chooses.
    if is_identity:
        senses, unit = _highest(full_code, SENSES), length
    else:
        senses, unit = _nearest_senses(damped, full_code, atoms, byte_atoms, steps), 1.0
    each = np.empty((6, len(senses)))
    code, held, specificity = each[0], each[1], each[2]
    support, choice, removal = each[3], each[4], each[5]
    highest, is_supported = -np.inf, False
    for at, sense in enumerate(senses):
        along, support[at] = _dot(damped, atoms[sense]), _dot(topic, atoms[sense])
        code[at], specificity[at] = full_code[sense] / unit, specificities[sense] / usual
        presence = (code[at] + max(along - CHANCE / math.sqrt(width), 0.0) / 3) ** 2
        held[at] = presence / (presence + TRACE**2)
        is_supported |= support[at] * held[at] > 0
        choice[at] = (
            w.choice_support * math.log(max(support[at], 0.0) + 0.03)
            + w.choice_affinity * along / kept
            + w.choice_code * math.sqrt(code[at])
            + w.choice_specificity * specificity[at]
        )
        highest = max(highest, choice[at])
    if not is_supported:
        return False
    total = 0.0
    for at in range(len(senses)):
        choice[at] = math.exp(choice[at] - highest) * (held[at] + 1e-12)
        total += choice[at]

    # How far the word has another sense than its usual one, and which senses that rules out.
    of_senses = sureness = own = 0.0
    for at, sense in enumerate(senses):
        choice[at] /= total
        _add(chosen, choice[at], atoms[sense])
        _add(summed, code[at] * specificity[at] ** 2, atoms[sense])
        own += code[at] * specificity[at] ** 2
        sureness += choice[at] * held[at]
        of_senses += choice[at] * (
            w.gate_support * support[at]
            + w.gate_code * code[at]
            + w.gate_specificity * specificity[at]
        )
    focus = _length(chosen)
    gate = _logistic(
        w.gate_base
        + w.gate_word_specificity * word_specificity
        + w.gate_unity * _length(summed) / (own + 1e-6)
        + w.gate_familiarity * _dot(damped, topic) / kept
        + w.gate_focus * focus
        + w.gate_affinity * _dot(chosen, damped) / kept / focus
        + of_senses
    )
    gate *= heard * sureness
    for at, sense in enumerate(senses):
        ruled_out = _logistic(
            w.ruled_out_base
            + w.ruled_out_likeness * _dot(chosen, atoms[sense]) / focus
            + w.ruled_out_support * support[at]
            + w.ruled_out_specificity * specificity[at]
        )
        removal[at] = gate * w.change_push * code[at] * ruled_out
        _add(removed, removal[at], atoms[sense])
    excess = _length(removed) ** 2 / (w.change_most * abs(_dot(removed, damped)) + 1e-9)

    # A word that stays is sharpened instead.
    stay = heard - gate
    specific = stay * word_specificity
    shared = w.shared_stay * stay + w.shared_specific_stay * specific + w.shared_gate * gate
    power = w.common_stay * stay + w.common_specific_stay * specific + w.common_gate * gate
    first = w.first_stay * stay + w.first_specific_stay * specific + w.first_gate * gate
    toward_mean = w.mean_stay * stay + w.mean_specific_stay * specific + w.mean_gate * gate
    moved = damped.copy()
    for at, sense in enumerate(senses):
        change = gate * w.change_pull * choice[at] - removal[at] / max(excess, 1.0)
        _add(moved, change - shared * code[at], atoms[sense])
        full_code[sense] = max(code[at] + change, 0.0) * unit
    scale = kept / _length(moved)
    for at in range(width):
        vector[at] = moved[at] = words[0, at] - damped[at] + moved[at] * scale
    for at in range(len(common)):
        is_first = damping[at] == 1
        scale = 1 + first if is_first else (1 - damping[at]) ** (math.exp(power) - 1 + heard)
        _add(vector, _dot(moved, common[at]) * (scale - 1), common[at])

    of_mean, squares = 1 / length + toward_mean / (length + 4 * mean_length), 0.0
    for at in range(width):
        squares += (vector[at] + mean[at] * of_mean) ** 2
    for at in range(width):
        vector[at] = (vector[at] + mean[at] * of_mean) / math.sqrt(squares)
    return squares > 0
