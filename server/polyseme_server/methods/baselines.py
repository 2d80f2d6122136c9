"""The context methods of "Interpretable Word Embedding Contextualization" (Jang, Myaeng, Kim)."""

import numpy as np

from polyseme_server.methods.context import Context, Contextualized, Shift, Target
from polyseme_server.methods.sparse_coding import unit


def summed(vector: np.ndarray, context: Context) -> Contextualized | None:
    """The paper's baseline. It uses no senses."""
    total = vector + context.vectors.sum(axis=0)
    return Contextualized(unit(total)) if total.any() else None


def product(target: Target, context_code: np.ndarray) -> Contextualized | None:
    """Equations 1 and 2, from the (senses,) sum of the context's codes. None if none is shared."""
    after = unit(target.weights * context_code[target.senses])
    if not after.any():
        return None
    code = np.zeros(len(context_code), np.float32)
    code[target.senses] = after
    # At the length of the word's own code, before and after compare.
    scaled = after * np.linalg.norm(target.weights)
    return Contextualized(code, Shift(target.senses, target.weights, scaled))
