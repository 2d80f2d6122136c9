"""A word's many atoms, read as a few distinct meanings."""

from dataclasses import dataclass

import numpy as np

from polyseme_server.methods.context import Target
from polyseme_server.methods.sparse_coding import SenseModel, unit


@dataclass
class Meaning:
    """Atoms that say much the same about a word, with their summed weights."""

    senses: list[int]  # Atom ids. The first leads: it is the meaning's id and gives its label.
    before: float
    after: float


def group_meanings(
    model: SenseModel, target: Target, senses: np.ndarray, before: np.ndarray, after: np.ndarray
) -> list[Meaning]:
    """The meanings among aligned (s,) `senses`, `before` and `after`, strongest first."""
    meanings: list[Meaning] = []
    for i in np.lexsort((senses, -after, -before)):
        for meaning in meanings:
            if model.atoms[meaning.senses[0]] @ model.atoms[senses[i]] > 0.25:
                meaning.senses.append(int(senses[i]))
                meaning.before += float(before[i])
                meaning.after += float(after[i])
                break
        else:
            meanings.append(Meaning([int(senses[i])], float(before[i]), float(after[i])))
    meanings.sort(key=lambda meaning: -meaning.after)
    return meanings[:5]


def sense_vector(model: SenseModel, target: Target, sense: int) -> np.ndarray:
    """(d,) unit query for the target's neighbors in the meaning that has atom `sense`."""
    return unit(model.atoms[sense] + 0.5 * unit(target.vector - model.mean))
