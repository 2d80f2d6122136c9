"""The context methods of "Interpretable Word Embedding Contextualization" (Jang, Myaeng, Kim)."""

import numpy as np

from polyseme_server.methods.context import Context, Contextualized, Target
from polyseme_server.methods.sparse_coding import SenseModel, encode, unit


def summed(vector: np.ndarray, context: Context) -> Contextualized | None:
    """The paper's baseline. It uses no senses; `senses_of_sum` tells what became of them."""
    total = vector + context.vectors.sum(axis=0)
    if not total.any():
        return None
    return Contextualized(unit(total), np.empty(0, np.int64), total[:0], total[:0])


def senses_of_sum(model: SenseModel, target: Target, total: np.ndarray) -> Contextualized:
    """The target's code beside the code of its unit sum with the context."""
    code = encode(model, total[None] * np.linalg.norm(target.vector)).toarray()[0]
    own = np.zeros_like(code)
    own[target.senses] = target.weights
    senses = np.flatnonzero(own + code)
    return Contextualized(total, senses, own[senses], code[senses])


def product(target: Target, context_code: np.ndarray) -> Contextualized | None:
    """Equations 1 and 2, from the (senses,) sum of the context's codes. None if none is shared."""
    after = unit(target.weights * context_code[target.senses])
    if not after.any():
        return None
    code = np.zeros(len(context_code), np.float32)
    code[target.senses] = after
    # At the length of the word's own code, before and after compare.
    scaled = after * np.linalg.norm(target.weights)
    return Contextualized(code, target.senses, target.weights, scaled)
