"""How many of the true nearest neighbors the index finds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polyseme import Client
from polyseme_server.evaluation.word_tasks import batches
from polyseme_server.progress import progress

FREQUENT = 30_000
_QUERIES_PER_CALL = 50
_TIE = 1e-6  # of a score, since dot products and distances may be of any size


@dataclass(frozen=True)
class Recall:
    kind: str
    queries: int
    k: int
    recall: float


def measure_recall(
    client: Client, queries: int = 200, k: int = 10, subset: str | None = None
) -> list[Recall]:
    """For three kinds of query, in the whole space or in a stored subset."""
    random = np.random.default_rng(1)
    frequent = sample_words(client, queries, FREQUENT, random)
    triples = zip(frequent, frequent[1:], frequent[2:])
    kinds: dict[str, list[Any]] = {
        "frequent words": frequent,
        "any words": sample_words(client, queries, None, random),
        "a - b + c": [{"positive": [a, c], "negative": [b]} for a, b, c in triples],
    }
    results = []
    with progress("recall", sum(map(len, kinds.values())), " queries") as bar:
        for kind, asked in kinds.items():
            right = wanted = 0
            for some in batches(client, asked, _QUERIES_PER_CALL):
                found = client.neighbors_batch(some, k, subset=subset)
                truths = client.neighbors_batch(some, k, subset=subset, exact=True)
                for hits, truth in zip(found, truths):
                    if truth:  # A word that ties with the true last one is as good.
                        least, words = truth[-1].score, set(truth.words)
                        least -= _TIE * abs(least)
                        right += sum(hit.word in words or hit.score >= least for hit in hits)
                        wanted += len(truth)
                bar.update(len(some))
            if wanted:
                results.append(Recall(kind, len(asked), k, right / wanted))
    return results


def sample_words(
    client: Client, count: int, max_rank: int | None, random: np.random.Generator
) -> list[str]:
    """Up to `count` distinct words, at random. Those with a zero vector have no neighbors."""
    words = client.words(count=max_rank)
    drawn = [words[at] for at in random.permutation(len(words))[:count]]
    vectors = (v for some in batches(client, drawn, _QUERIES_PER_CALL) for v in client[some])
    return [word for word, vector in zip(drawn, vectors) if any(vector)]
