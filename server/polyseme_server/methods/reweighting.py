"""The default context method: a context turns down the senses that a word does not have there.

docs/senses.md has the formula. scripts/fit_context.py fits its numbers, in reweighting.json.
Queries run its twin in reweighting_compiled.py.
"""

import json
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from polyseme_server.methods.context import Context, Contextualized, Shift, Target
from polyseme_server.methods.sparse_coding import SenseModel, unit

Weights = dict[str, dict[str, float]]  # by step, then by term
WEIGHTS_FILE = Path(__file__).with_suffix(".json")
WEIGHTS: Weights = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))

SENSES = 32  # The word's own, and the nearest others: a code may miss a rare sense.
CHANCE = 2.5  # Over the root of the width, a cosine that unrelated vectors seldom reach.
TRACE = 0.025  # A sense with this weight is as likely noise as not.
FAINT = 0.04  # The length of a topic at which a context has half its effect.


class Case(NamedTuple):
    """All that the formula reads. Specificities are 1 for the space's average sense."""

    word: np.ndarray  # (d,) centred, unit
    damped: np.ndarray  # (d,) the same, damped
    length: np.ndarray  # () of the centred word
    senses: np.ndarray  # (s,) atom ids
    atoms: np.ndarray  # (s, d) damped, unit
    code: np.ndarray  # (s,)
    held: np.ndarray  # (s,) from 0 to 1: how surely the word has the sense
    specificity: np.ndarray  # (s,)
    context: np.ndarray  # (m, d) centred, unit, then damped
    rarity: np.ndarray  # (m,)
    distance: np.ndarray  # (m,)


def reweight(model: SenseModel, target: Target, context: Context) -> Contextualized | None:
    """None if the context supports none of the word's senses."""
    case = read_case(model, target, context)
    vector, code, topic = move(model, case, WEIGHTS)
    if (case.atoms @ topic * case.held).max() <= 0 or not vector.any():
        return None
    before = np.zeros(len(model.atoms), np.float32)
    before[target.senses] = target.weights
    after = before.copy()
    after[case.senses] = np.maximum(code, 0) * (case.length if model.is_identity[0] else 1)
    senses = np.flatnonzero(before + after > 0)
    shift = Shift(senses, before[senses], after[senses])
    return Contextualized(unit(vector), shift, topic)


def read_case(model: SenseModel, target: Target, context: Context) -> Case:
    centred = np.concatenate([target.vector[None], context.vectors]) - model.mean
    length = np.float32(np.linalg.norm(centred[0].astype(np.float64)) or 1)
    words = unit(centred)
    damped = model.damp(words)
    code = np.zeros(len(model.atoms), np.float32)
    if model.is_identity[0]:
        code[target.senses] = target.weights / length
        nearness = code
    else:
        code[target.senses] = target.weights
        nearness = np.vecdot(model.damped_atoms, damped[0]) + 3 * code  # `@` would wake threads
    senses = np.argpartition(-nearness, min(SENSES, len(code)) - 1)[:SENSES]
    atoms, code = model.damped_atoms[senses], code[senses]
    beyond_chance = np.maximum(atoms @ damped[0] - CHANCE / len(model.mean) ** 0.5, 0)
    presence = np.square(code + beyond_chance / 3)
    place = context.ranks.astype(np.float32) + 1
    return Case(
        word=words[0],
        damped=damped[0],
        length=np.asarray(length),
        senses=senses,
        atoms=atoms,
        code=code,
        held=presence / (presence + TRACE**2),
        specificity=model.specificity[senses] / model.usual_specificity,
        context=damped[1:],
        rarity=place / (place + model.function_words),
        distance=context.distances.astype(np.float32),
    )


def move(model: SenseModel, case: Case, w: Weights, xp: ModuleType = np) -> tuple[Any, Any, Any]:
    """The word's (d,) vector, its (s,) new code, and the (d,) topic. Fitting passes JAX as `xp`."""

    def length(vector: Any) -> Any:
        return (vector @ vector + 1e-12) ** 0.5

    def linear(step: str, **terms: Any) -> Any:
        return sum((w[step][name] * term for name, term in terms.items()), w[step].get("base", 0))

    def logistic(step: str, **terms: Any) -> Any:
        return 0.5 + 0.5 * xp.tanh(linear(step, **terms) / 2)

    atoms, code, kept = case.atoms, case.code, length(case.damped)
    word = case.damped / kept
    word_specificity = xp.tanh(4 * (kept**2 / model.usual_specificity - 1))

    # What the context is about. A word that is like the target says little about its sense.
    energy = (case.context * case.context).sum(axis=1) + 1e-12
    say = linear(
        "say",
        rarity=xp.log(case.rarity),
        specificity=xp.log(energy / model.usual_specificity),
        distance=xp.log(case.distance),
        likeness=xp.minimum(case.context @ word / energy**0.5, 0.5),
    )
    topic = (xp.exp(say) / energy**0.5) @ case.context
    strength = length(topic)
    heard = strength**2 / (strength**2 + FAINT**2)
    topic = topic / (strength + w["say"]["doubt"])

    # Which of the word's senses it chooses.
    support = atoms @ topic
    choice = linear(
        "choice",
        support=xp.log(xp.maximum(support, 0) + 0.03),
        affinity=atoms @ word,
        code=code**0.5,
        specificity=case.specificity,
    )
    choice = xp.exp(choice - choice.max()) * (case.held + 1e-12)
    choice = choice / choice.sum()
    chosen = choice @ atoms
    focus = length(chosen)
    own = code * case.specificity**2

    # How far the word has another sense than its usual one, and which senses that rules out.
    gate = logistic(
        "gate",
        word_specificity=word_specificity,
        unity=length(own @ atoms) / (own.sum() + 1e-6),
        familiarity=word @ topic,
        focus=focus,
        affinity=chosen @ word / focus,
        support=choice @ support,
        code=choice @ code,
        specificity=choice @ case.specificity,
    )
    gate = gate * heard * (choice @ case.held)
    ruled_out = logistic(
        "ruled_out", likeness=atoms @ chosen / focus, support=support, specificity=case.specificity
    )
    # A code understates its senses, so more than their weights goes, but not more than is there.
    removal = gate * w["change"]["push"] * code * ruled_out
    removed = removal @ atoms
    excess = length(removed) ** 2 / (w["change"]["most"] * xp.abs(removed @ case.damped) + 1e-9)
    change = gate * w["change"]["pull"] * choice - removal / xp.maximum(excess, 1)

    # A word that stays is sharpened instead: less of what it shares with merely related words.
    stay = heard - gate
    state = {"stay": stay, "specific_stay": stay * word_specificity, "gate": gate}
    moved = case.damped + (change - linear("shared", **state) * code) @ atoms
    moved = case.word - case.damped + moved * (kept / length(moved))
    is_first = model.damping == 1
    scales = (1 - model.damping + is_first) ** (xp.exp(linear("common", **state)) - 1 + heard)
    scales = scales + is_first * linear("first", **state)
    moved = moved + (model.common @ moved * (scales - 1)) @ model.common
    toward_mean = linear("mean", **state) / (case.length + 4 * model.mean_length)
    return moved + model.mean * (1 / case.length + toward_mean), code + change, topic
