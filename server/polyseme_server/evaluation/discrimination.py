"""How well a context method tells a word's senses apart (Kober et al., 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from polyseme import Client, InvalidArgumentError, NotFoundError
from polyseme_server.errors import UserError, quoted
from polyseme_server.evaluation.sense_files import Cases
from polyseme_server.progress import progress

Method = Literal["default", "sum", "product"]
METHODS: list[Method] = ["default", "sum", "product"]
_BLOCK = 256  # sentences compared at a time
_DECIMALS = 6  # Cosines that agree this far are tied.


@dataclass(frozen=True)
class WordScore:
    word: str
    senses: int
    sentences: int
    scores: dict[str, float]  # by method; "none" is the word without its context


@dataclass(frozen=True)
class SenseScores:
    scores: dict[str, float]  # the mean over words
    words: list[WordScore]
    skipped: dict[str, str]  # word → why


def score_senses(client: Client, cases: Cases, methods: Sequence[Method] = ()) -> SenseScores:
    """By default with every method that the space supports."""
    methods = methods or (METHODS if client.describe().senses else ["sum"])
    skipped = {word: why for word, senses in cases.items() if (why := _unfit(client, word, senses))}
    groups = {word: list(senses.values()) for word, senses in cases.items() if word not in skipped}
    if not groups:
        word, why = next(iter(skipped.items()))
        raise UserError(f"no word can be scored; {quoted(word)} {why}")
    words = []
    total = sum(len(sentences) for senses in groups.values() for sentences in senses)
    with progress("senses", total, " sentences") as bar:
        for word, senses in groups.items():
            scores = {"none": discrimination([np.ones((len(each), 1)) for each in senses])}
            for method in methods:
                vectors = [_in_contexts(client, word, each, method) for each in senses]
                scores[method] = discrimination(vectors)
            words.append(WordScore(word, len(senses), sum(map(len, senses)), scores))
            bar.update(words[-1].sentences)
    means = {name: float(np.mean([word.scores[name] for word in words])) for name in scores}
    return SenseScores(means, words, skipped)


def discrimination(senses: Sequence[np.ndarray]) -> float:
    """From (sentences, width) unit vectors for each sense.

    With one example drawn for each sense, the chance that another sentence is nearer to its own
    sense's example than to every other; a mean over senses. A sense with one sentence is only a
    rival.
    """
    accuracies = []
    for own, rows in enumerate(senses):
        if len(rows) < 2:
            continue
        wins = 0.0
        for start in range(0, len(rows), _BLOCK):
            block = rows[start : start + _BLOCK]
            cosines = [(block @ sense.T).round(_DECIMALS) for sense in senses]
            to_own = cosines.pop(own)  # (block, sentences)
            chances = np.ones_like(to_own)
            for to_rival in cosines:
                chances *= [_share_beaten(*both) for both in zip(to_own, to_rival)]
            wins += chances.sum() - chances.trace(offset=start)  # No sentence is its own example.
        accuracies.append(wins / (len(rows) * (len(rows) - 1)))
    return float(np.mean(accuracies))


def _share_beaten(values: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """For each value, the share of the rivals below it. A tie counts half."""
    rivals = np.sort(rivals)
    below = rivals.searchsorted(values, "left") + rivals.searchsorted(values, "right")
    return below / (2 * len(rivals))


def _unfit(client: Client, word: str, senses: dict[str, list[str]]) -> str:
    if len(senses) < 2:
        return "has only one sense"
    if max(map(len, senses.values())) < 2:
        return "has no sense with two sentences"
    try:
        return "" if any(client.vectors([word])[0]) else "has a zero vector"
    except NotFoundError:
        return "is not in the space"


def _in_contexts(client: Client, word: str, sentences: list[str], method: Method) -> np.ndarray:
    rows = []
    for sentence in sentences:
        try:
            rows.append(np.array(client.contextualize(word, sentence, method).vector))
        except InvalidArgumentError as error:
            raise UserError(f"{quoted(word)} in {quoted(sentence)}: {error}") from error
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
