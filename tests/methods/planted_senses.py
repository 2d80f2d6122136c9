"""A vocabulary with known senses: each word is a mix of topics, an offset and noise."""

import dataclasses
from functools import cache

import numpy as np

from polyseme_server.methods.context import Context, Target
from polyseme_server.methods.sparse_coding import SenseModel, encode, learn_model, unit

TOPICS, DIMENSIONS, WORDS = 60, 96, 3000


def read_only(model):
    """The model as a server has it, mapped from disk."""
    arrays = {f.name: getattr(model, f.name).copy() for f in dataclasses.fields(model)}
    for array in arrays.values():
        array.flags.writeable = False
    return SenseModel(**arrays)


class Planted:
    """Row i has topic i % TOPICS. The first rows of all are function words, of no topic."""

    def __init__(self):
        random = np.random.default_rng(0)
        self.topics = unit(random.standard_normal((TOPICS, DIMENSIONS)))
        self.offset, grammar = unit(random.standard_normal((2, DIMENSIONS)))
        rows = self.topics[np.arange(WORDS) % TOPICS]
        rows[:TOPICS] = 2 * grammar
        rows += 0.3 * random.standard_normal((WORDS, 1)) * grammar
        rows += 0.04 * random.standard_normal(rows.shape) + 0.5 * self.offset
        self.rows = 5 * rows
        self.model = read_only(learn_model(self.rows, 2 * TOPICS))

    def word(self, shares):
        """A new word with the given {topic: share}."""
        mix = sum(share * self.topics[topic] for topic, share in shares.items())
        return target_of(self.model, (5 * (mix + 0.5 * self.offset)).astype(np.float32))

    def context(self, topics, distances=None):
        ranks = np.array([topic + TOPICS * (10 + i) for i, topic in enumerate(topics)])
        return Context(self.rows[ranks], ranks, np.array(distances or [1] * len(ranks)))

    def neighbor_topics(self, vector):
        return set((np.argsort(-unit(self.rows) @ vector)[:10] % TOPICS).tolist())

    def topic_of(self, sense):
        return int((self.topics @ self.model.atoms[sense]).argmax())


def target_of(model, vector):
    code = encode(model, vector[None])
    return Target(vector, code.indices, code.data)


planted = cache(Planted)
