"""The default context method: a context shifts weight among a word's senses."""

from dataclasses import dataclass

import numpy as np

from polyseme_server.methods.sparse_coding import SenseModel, unit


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
    """Strengthen the target's senses that its context supports."""
    if not len(target.senses):
        return Contextualized(unit(target.vector), target.senses, target.weights, target.weights)
    words = unit(context.vectors - model.mean)
    say = context.ranks / (context.ranks + 500) + 1e-3
    say = say * (0.1 + np.maximum(words @ unit(target.vector - model.mean), 0))
    if context.distances is not None:
        say = say / np.sqrt(1 + context.distances)
    atoms = model.atoms[target.senses]
    support = np.maximum(atoms @ words.T, 0) ** 2 @ say
    after = target.weights * np.exp(3 * support / max(support.max(), 1e-9))
    after = unit(after) * np.linalg.norm(target.weights)
    vector = unit(unit(after @ atoms) + unit(say @ words))
    return Contextualized(vector, target.senses, target.weights, after)
