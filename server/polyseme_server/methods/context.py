"""What every context method takes and gives."""

from dataclasses import dataclass

import numpy as np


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
    distances: np.ndarray  # (m,) tokens from the target; all 1 where there is no order


@dataclass
class Shift:
    """A word's senses without and with a context. One that the code lacks has `before` 0."""

    senses: np.ndarray  # (s,) atom ids
    before: np.ndarray  # (s,)
    after: np.ndarray  # (s,)


@dataclass
class Contextualized:
    """A word in its context."""

    vector: np.ndarray  # float32 unit: (d,), or (K,) from a method that gives a sense code
    shift: Shift | None = None  # None from a method that uses no senses
    subject: np.ndarray | None = None  # (d,) the context's own, which Discriminate compares too
