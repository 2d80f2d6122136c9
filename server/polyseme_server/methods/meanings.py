"""A word's many atoms, read as a few distinct meanings."""

from dataclasses import dataclass

import numpy as np

from polyseme_server.methods.context import Shift, Target
from polyseme_server.methods.sparse_coding import SenseModel, encode, unit

_SAME_MEANING = 0.25  # The cosine between damped atoms from which they say much the same.
_NOISE = 0.15  # A meaning weaker than this share of the strongest is dropped.
_MOST_MEANINGS = 5  # Before, and again after.
_MOST_LEADERS = 32  # Likewise. It bounds the work on a source's own, denser code.


@dataclass
class Meaning:
    """Atoms that say much the same about a word, with their summed weights."""

    senses: list[int]  # Atom ids. The first leads: it is the meaning's id and gives its label.
    before: float
    after: float


def group_meanings(
    model: SenseModel, target: Target, senses: np.ndarray, before: np.ndarray, after: np.ndarray
) -> list[Meaning]:
    """The meanings among aligned (s,) `senses`, `before` and `after`, strongest `after` first.

    The word's own meanings, and their ids, are the same in every context. A context may add more.
    """
    leaders = _leaders(model, target.senses, target.weights, [])
    own_count = len(leaders)
    brought_out = (senses[:, None] != target.senses).all(axis=1)
    leaders = _leaders(model, senses[brought_out], after[brought_out], leaders)
    if not leaders:
        return []
    group = _nearest_leaders(model, senses, leaders, own_count)

    shown: set[int] = set()
    for weights in (before, after):
        strength = np.bincount(group + 1, _strength(model, senses, weights), len(leaders) + 1)[1:]
        strongest = np.argsort(-strength, kind="stable")[:_MOST_MEANINGS]
        shown.update(strongest[strength[strongest] > _NOISE * strength.max()].tolist())

    meanings = []
    order = np.lexsort((senses, -after, -_strength(model, senses, before)))
    for number in sorted(shown):
        members = order[group[order] == number]
        ids = senses[members].tolist()
        meanings.append(Meaning(ids, float(before[members].sum()), float(after[members].sum())))
    return sorted(meanings, key=lambda meaning: (-meaning.after, -meaning.before))


def sense_vector(model: SenseModel, target: Target, sense: int) -> np.ndarray:
    """(d,) unit query for the target's neighbors in the meaning that atom `sense` belongs to."""
    leaders = _leaders(model, target.senses, target.weights, [])
    meaning = model.damped_atoms[sense]
    if leaders:
        group = _nearest_leaders(model, np.append(target.senses, sense), leaders, len(leaders))
        if group[-1] >= 0:
            weights = _strength(model, target.senses, target.weights) * (group[:-1] == group[-1])
            meaning = unit(weights @ model.damped_atoms[target.senses])
    centred = np.subtract(target.vector, model.mean, dtype=np.float32)
    if not model.is_identity[0]:
        # What the code leaves unexplained is the word's own: it puts apples ahead of pears.
        meaning = meaning + model.damp(unit(centred) - target.weights @ model.atoms[target.senses])
    # With the direction that damping removed, it lies among words of the word's own frequency.
    first = model.common[:1]
    meaning = unit(meaning + first @ unit(centred) @ first)
    return unit(meaning * np.linalg.norm(centred.astype(np.float64)) + model.mean)


def shift_to(model: SenseModel, target: Target, vector: np.ndarray) -> Shift:
    """The target's code beside that of a unit vector that it became."""
    after = encode(model, vector[None] * np.linalg.norm(target.vector)).toarray()[0]
    before = np.zeros_like(after)
    before[target.senses] = target.weights
    senses = np.flatnonzero(before + after)
    return Shift(senses, before[senses], after[senses])


def _strength(model: SenseModel, senses: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weights, less for catch-all atoms, which most words have and which tell nothing."""
    return weights * model.specificity[senses] ** 3


def _leaders(
    model: SenseModel, senses: np.ndarray, weights: np.ndarray, known: list[int]
) -> list[int]:
    """The `known` leaders, then, strongest first, each atom that is unlike all before it."""
    if not len(senses):
        return known
    order = np.lexsort((senses, -_strength(model, senses, weights)))[:_MOST_LEADERS]
    candidates = known + senses[order].tolist()
    atoms = model.damped_atoms[candidates]
    alike = (atoms @ atoms.T >= _SAME_MEANING).tolist()
    leaders = list(range(len(known)))
    for at in range(len(known), len(candidates)):
        if not any(map(alike[at].__getitem__, leaders)):
            leaders.append(at)
    return [candidates[at] for at in leaders]


def _nearest_leaders(
    model: SenseModel, senses: np.ndarray, leaders: list[int], own_count: int
) -> np.ndarray:
    """(s,) places in `leaders`, or -1 for none. The first `own_count`, the word's, choose first."""
    cosines = model.damped_atoms[senses] @ model.damped_atoms[leaders].T
    alike = cosines >= _SAME_MEANING
    cosines[:, :own_count] += 1
    return np.where(alike.any(axis=1), (cosines * alike).argmax(axis=1), -1)
