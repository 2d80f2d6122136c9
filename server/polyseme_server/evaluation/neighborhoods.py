"""Whether a word's neighbors in a sentence lie in the sense that it has there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polyseme import Client
from polyseme_server.evaluation.context_calls import (
    FREQUENT,
    NONE,
    neighbors,
    usable_methods,
    why_unusable,
)
from polyseme_server.evaluation.sense_files import Anchors, Cases
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.progress import progress
from polyseme_server.storage.spellings import fold

_SIZE = 100
_SCORED = 10
_LONGEST = 200  # So many of a sentence's own words can be passed over.


@dataclass(frozen=True)
class NeighborhoodScore:
    method: str
    words: int
    right: float  # the share of the neighbors that lie in their sentence's sense's neighborhood
    wrong: float  # the share that lie only in another sense's


class Neighborhoods:
    """Among (words, width) frequent vectors, centred."""

    def __init__(self, frequent: np.ndarray) -> None:
        self._mean = frequent.mean(axis=0)
        self._points = unit(frequent - self._mean)

    def around(self, anchors: np.ndarray, size: int = _SIZE) -> list[int]:
        """The places of the words nearest to the mean of (anchors, width) vectors."""
        closeness = self._points @ unit(anchors - self._mean).mean(axis=0)
        return np.argsort(-closeness)[:size].tolist()


def score_neighborhoods(
    client: Client, cases: Cases, anchors: Anchors, methods: Sequence[str] = ()
) -> list[NeighborhoodScore]:
    """Means over senses, then over the words that have anchors for every sense."""
    words = [
        word
        for word, senses in cases.items()
        if all(anchors.get(fold(word), {}).get(fold(sense)) for sense in senses)
        and not why_unusable(client, word)
    ]
    if not words:
        return []
    frequent = client.words(count=FREQUENT)
    space = Neighborhoods(np.array(client.vectors(frequent), np.float32))
    methods = [NONE, *usable_methods(client, methods)]
    shares: dict[str, list[np.ndarray]] = {method: [] for method in methods}
    with progress("neighborhoods", len(words), " words") as bar:
        for word in words:
            senses = cases[word]
            vectors = [client.vectors(anchors[fold(word)][fold(sense)]) for sense in senses]
            near = [{frequent[at] for at in space.around(np.array(each))} for each in vectors]
            for method in methods:
                by_sense = [
                    _shares(client, word, sentences, method, own, set().union(*near) - own)
                    for sentences, own in zip(senses.values(), near)
                ]
                shares[method].append(np.mean(by_sense, axis=0))
            bar.update(1)
    return [
        NeighborhoodScore(method, len(words), *np.mean(each, axis=0).tolist())
        for method, each in shares.items()
    ]


def _shares(
    client: Client, word: str, sentences: list[str], method: str, right: set[str], wrong: set[str]
) -> np.ndarray:
    counts = np.zeros(2)
    for sentence in sentences:
        said = {word, *sentence.split()}
        found = neighbors(client, word, sentence, method, _SCORED + min(len(said), _LONGEST))
        scored = [each for each in found if each not in said][:_SCORED]
        counts += len(right.intersection(scored)), len(wrong.intersection(scored))
    return counts / (_SCORED * len(sentences))
