"""The default context method: a context turns down the senses that a word does not have there.

docs/context-formula.md has the formula, and each step of its table is a kernel here. As NumPy
calls they would weigh on a query. scripts/fit_context.py fits the weights in reweighting.json.

Shapes: d is the space's width, K its atoms, s the senses that are weighed, m the context's words.
A specificity is 1 for the space's average atom.
"""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polyseme_server.compute.arithmetic import (
    add,
    copy,
    dot,
    highest_places,
    logistic,
    multiply,
    norm,
    normalize,
    row_products,
    weighted_sum,
    zeros,
)
from polyseme_server.compute.jit import inlined, kernel
from polyseme_server.compute.primitives import Array, byte_products
from polyseme_server.methods.context import Context, Contextualized, Shift, Target
from polyseme_server.methods.sparse_coding import KernelModel, SenseModel

SENSES = 32  # The word's own, and the nearest others: a code may miss a rare sense.
CHANCE = 2.5  # Over the root of the width, a cosine that unrelated vectors seldom reach.
TRACE = 0.025  # A sense with this weight is as likely noise as not.
FAINT = 0.04  # The strength at which a context has half its effect.
DOUBT = 0.5  # The strength at which its topic has length 0.5. A stronger one nears 1.
# A context word that is like the target counts for less. A fit would raise this until unrelated
# words outweigh one that points to the target's usual sense.
LIKENESS = 1.5

Weights = Any  # A NumPy record of floats. Each is named after its step and its term.


def weight_records(by_step: dict[str, dict[str, float]]) -> Array:
    """(1,) `Weights`, from the form of the JSON file."""
    named = {f"{step}_{term}": w for step, terms in by_step.items() for term, w in terms.items()}
    return np.array([tuple(named.values())], [(name, np.float64) for name in named])


WEIGHTS_FILE = Path(__file__).with_suffix(".json")
WEIGHTS = weight_records(json.loads(WEIGHTS_FILE.read_text(encoding="utf-8")))


class Word(NamedTuple):
    """A source vector without the space's mean."""

    centred: Array  # (d,) unit
    direction: Array  # (d,) the same, damped, unit
    length: float  # before it was made unit
    damped_length: float  # of `centred`, once damped


class Senses(NamedTuple):
    """The senses that the target may have."""

    ids: Array  # (s,)
    atoms: Array  # (s, d) damped, unit
    code: Array  # (s,) weights in the unit word
    affinity: Array  # (s,) cosines to the word's direction
    held: Array  # (s,) from 0 to 1: how surely the word has the sense
    specificity: Array  # (s,)


class ContextWords(NamedTuple):
    """The context's words, and what decides how much each of them counts."""

    directions: Array  # (m, d) damped, unit
    rarity: Array  # (m,) from 0 to 1
    specificity: Array  # (m,)
    distance: Array  # (m,) tokens from the target


def reweight(model: SenseModel, target: Target, context: Context) -> Contextualized | None:
    """The word in its context, or None if the context supports none of the word's senses."""
    rows, places, before = kernel_inputs(model, target, context)
    after = before.copy()
    is_supported, vector, topic = _reweight(model.for_kernels, WEIGHTS, rows, places, after)
    if not is_supported:
        return None
    senses = (before + after > 0).nonzero()[0]
    return Contextualized(vector, Shift(senses, before[senses], after[senses]), topic)


def kernel_inputs(model: SenseModel, target: Target, context: Context) -> tuple[Array, ...]:
    """The (1 + m, d) target and context, the (2, m) ranks and distances, and the (K,) code."""
    rows = np.concatenate([target.vector[None], context.vectors], dtype=np.float32)
    places = np.array([context.ranks, context.distances], np.float32)
    code = np.zeros(len(model.atoms), np.float32)
    code[target.senses] = target.weights
    return rows, places, code


@kernel
def _reweight(
    model: KernelModel, weights: Array, rows: Array, places: Array, code: Array
) -> tuple[bool, Array, Array]:
    """Whether a sense is supported, the vector and the topic. `code` is changed in place."""
    word = read_word(model, rows[0])
    senses = read_senses(model, word, code)
    context = read_context_words(model, rows[1:], places)
    is_supported, vector, topic, change = apply_formula(model, weights[0], word, senses, context)
    scale = _code_scale(model, word)
    for at in range(len(change)):
        code[senses.ids[at]] = max(senses.code[at] + change[at], 0.0) * scale
    return is_supported, vector, topic


# The formula


@inlined
def apply_formula(
    model: KernelModel, w: Weights, word: Word, senses: Senses, context: ContextWords
) -> tuple[bool, Array, Array, Array]:
    """Whether a sense is supported, the (d,) vector and topic, and the code's (s,) change."""
    topic, heard = _sum_context(w, word, context)
    support = row_products(senses.atoms, topic)
    choice = _choose(w, senses, support)
    chosen = weighted_sum(choice, senses.atoms)
    specificity = math.tanh(4 * (word.damped_length**2 / model.usual_specificity - 1))
    gate = heard * _gate(w, word, specificity, senses, topic, choice, chosen)
    removal = _rule_out(w, word, senses, support, chosen, gate)
    change = zeros(len(choice))
    add(change, gate * w.change_pull, choice)
    add(change, -1.0, removal)
    stay = heard - gate
    vector = _move(w, word, senses, change, stay)
    _sharpen(model, w, word, specificity, vector, stay)

    is_supported = False
    for at in range(len(support)):
        is_supported |= support[at] * senses.held[at] > 0
    return is_supported and normalize(vector) > 0, vector, topic, change


@inlined
def _sum_context(w: Weights, word: Word, context: ContextWords) -> tuple[Array, float]:
    """The (d,) topic, and how clearly it is heard, from 0 to 1."""
    topic = zeros(len(word.direction))
    for at in range(len(context.directions)):
        likeness = min(dot(context.directions[at], word.direction), 0.5)
        say = (
            w.say_rarity * math.log(context.rarity[at])
            + w.say_specificity * math.log(context.specificity[at])
            + w.say_distance * math.log(context.distance[at])
            - LIKENESS * likeness
        )
        add(topic, math.exp(say), context.directions[at])
    strength = norm(topic)
    multiply(topic, 1 / (strength + DOUBT))
    return topic, strength**2 / (strength**2 + FAINT**2)


@inlined
def _choose(w: Weights, senses: Senses, support: Array) -> Array:
    """(s,) shares that add up to 1: which of the word's senses the topic points to."""
    choice, highest, total = zeros(len(support)), -math.inf, 0.0
    for at in range(len(choice)):
        choice[at] = (
            w.choice_support * math.log(max(support[at], 0.0) + 0.03)
            + w.choice_affinity * senses.affinity[at]
            + w.choice_code * math.sqrt(senses.code[at])
            + w.choice_specificity * senses.specificity[at]
        )
        highest = max(highest, choice[at])
    for at in range(len(choice)):
        choice[at] = math.exp(choice[at] - highest) * (senses.held[at] + 1e-12)
        total += choice[at]
    multiply(choice, 1 / total)
    return choice


@inlined
def _gate(
    w: Weights,
    word: Word,
    specificity: float,
    senses: Senses,
    topic: Array,
    choice: Array,
    chosen: Array,
) -> float:
    """From 0 to 1: how surely the chosen senses are the word's, and are not its usual ones."""
    focus = norm(chosen)
    clues = (
        w.gate_base
        + w.gate_word_specificity * specificity
        + w.gate_unity * _unity(senses)
        + w.gate_familiarity * dot(word.direction, topic)
        + w.gate_focus * focus
        + w.gate_affinity * dot(chosen, word.direction) / focus
        + w.gate_support * dot(chosen, topic)
        + w.gate_code * dot(choice, senses.code)
        + w.gate_specificity * dot(choice, senses.specificity)
    )
    return dot(choice, senses.held) * logistic(clues)


@inlined
def _unity(senses: Senses) -> float:
    """1 if the word's own senses all point one way. It is lower for a homonym."""
    shares, total = zeros(len(senses.code)), 1e-6
    for at in range(len(shares)):
        shares[at] = senses.code[at] * senses.specificity[at] ** 2
        total += shares[at]
    return norm(weighted_sum(shares, senses.atoms)) / total


@inlined
def _rule_out(
    w: Weights, word: Word, senses: Senses, support: Array, chosen: Array, gate: float
) -> Array:
    """(s,) how much of each sense to take from the word."""
    removal, focus = zeros(len(support)), norm(chosen)
    for at in range(len(removal)):
        if not senses.code[at]:
            continue
        ruled_out = logistic(
            w.ruled_out_base
            + w.ruled_out_likeness * dot(chosen, senses.atoms[at]) / focus
            + w.ruled_out_support * support[at]
            + w.ruled_out_specificity * senses.specificity[at]
        )
        removal[at] = gate * w.change_push * senses.code[at] * ruled_out
    # A code understates its senses, so more than their weights goes, but not more than is there.
    removed = weighted_sum(removal, senses.atoms)
    present = abs(dot(removed, word.direction)) * word.damped_length
    multiply(removal, min((w.change_most * present + 1e-9) / norm(removed) ** 2, 1.0))
    return removal


@inlined
def _move(w: Weights, word: Word, senses: Senses, change: Array, stay: float) -> Array:
    """(d,) the centred word with its senses changed. Its damped part keeps its length."""
    moved = zeros(len(word.direction))
    add(moved, word.damped_length, word.direction)
    for at in range(len(change)):
        # A word that stays loses some of its code, which it shares with merely related words.
        add(moved, change[at] - w.change_shared * stay * senses.code[at], senses.atoms[at])
    multiply(moved, word.damped_length / norm(moved))
    add(moved, -word.damped_length, word.direction)
    add(moved, 1.0, word.centred)
    return moved


@inlined
def _sharpen(
    model: KernelModel, w: Weights, word: Word, specificity: float, vector: Array, stay: float
) -> None:
    """Rescale the vector's common directions, and put the mean back. In place."""
    first = stay * (w.first_base + w.first_word_specificity * specificity)
    power = stay * math.exp(w.common_base + w.common_word_specificity * specificity)
    mean = stay * (w.mean_base + w.mean_word_specificity * specificity)
    for at in range(len(model.common)):
        scale = (1 - model.damping[at]) ** power if at else 1 + first
        add(vector, (scale - 1) * dot(vector, model.common[at]), model.common[at])
    add(vector, 1 / word.length + mean / (word.length + 4 * model.mean_length), model.mean)


# What the formula reads. None of it depends on the weights.


@kernel
def read_word(model: KernelModel, row: Array) -> Word:
    """Centre and damp a (d,) source vector."""
    both = np.empty((2, len(row)), np.float32)
    centred, direction = both[0], both[1]
    for at in range(len(row)):
        centred[at] = row[at] - model.mean[at]
    length = normalize(centred) or 1.0
    copy(direction, centred)
    along = row_products(model.common, centred)
    for at in range(len(along)):
        add(direction, -np.float64(model.damping[at] * along[at]), model.common[at])
    damped_length = norm(direction)
    multiply(direction, 1 / damped_length)
    return Word(centred, direction, length, damped_length)


@inlined
def read_context_words(model: KernelModel, rows: Array, places: Array) -> ContextWords:
    """From (m, d) source vectors, and their (2, m) ranks and distances."""
    directions = np.empty(rows.shape, np.float32)
    rarity, specificity = zeros(len(rows)), zeros(len(rows))
    for at in range(len(rows)):
        word, place = read_word(model, rows[at]), places[0, at] + 1
        copy(directions[at], word.direction)
        rarity[at] = place / (place + model.function_words)
        specificity[at] = word.damped_length**2 / model.usual_specificity
    return ContextWords(directions, rarity, specificity, places[1])


@inlined
def read_senses(model: KernelModel, word: Word, full_code: Array) -> Senses:
    """Those of the word's (K,) stored code, and the atoms nearest to the word."""
    ids = _nearest_senses(model, word, full_code)
    count, width, scale = len(ids), len(word.direction), _code_scale(model, word)
    atoms = np.empty((count, width), np.float32)
    code, affinity, held, specificity = zeros(count), zeros(count), zeros(count), zeros(count)
    for at in range(count):
        copy(atoms[at], model.atoms[ids[at]])
        code[at] = full_code[ids[at]] / scale
        affinity[at] = dot(atoms[at], word.direction)
        beyond_chance = max(affinity[at] * word.damped_length - CHANCE / math.sqrt(width), 0.0)
        presence = (code[at] + beyond_chance / 3) ** 2
        held[at] = presence / (presence + TRACE**2)
        specificity[at] = model.specificity[ids[at]] / model.usual_specificity
    return Senses(ids, atoms, code, affinity, held, specificity)


@inlined
def _nearest_senses(model: KernelModel, word: Word, full_code: Array) -> Array:
    """(s,) atom ids. A weight in the code counts for more than nearness."""
    nearness = np.zeros((1, len(full_code)), np.float32)
    if not model.is_identity:
        damped = np.zeros((1, len(word.direction)))
        for at in range(len(word.direction)):
            damped[0, at] = word.direction[at] * word.damped_length
        byte_products(model.byte_atoms, model.byte_steps, damped, nearness)
    add(nearness[0], 3.0, full_code)
    return highest_places(nearness[0], min(SENSES, len(full_code)))


@inlined
def _code_scale(model: KernelModel, word: Word) -> float:
    """A learned code is that of the unit word. A sparse source's is in the source's units."""
    return word.length if model.is_identity else 1.0
