"""How well a context method tells a word's senses apart (Kober et al., 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polyseme import Client
from polyseme_server.errors import UserError, quoted
from polyseme_server.evaluation.context_calls import NONE, naming, usable_methods, why_unusable
from polyseme_server.evaluation.sense_files import Cases
from polyseme_server.progress import progress

_EXAMPLES = 10  # of each sense. Every sentence is compared with every example.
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


def score_senses(client: Client, cases: Cases, methods: Sequence[str] = ()) -> SenseScores:
    """By default with every method that the space supports."""
    methods = usable_methods(client, methods)
    skipped = {word: why for word, senses in cases.items() if (why := _unfit(client, word, senses))}
    groups = {word: list(senses.values()) for word, senses in cases.items() if word not in skipped}
    if not groups:
        word, why = next(iter(skipped.items()))
        raise UserError(f"no word can be scored; {quoted(word)} {why}")
    words = []
    total = sum(len(sentences) for senses in groups.values() for sentences in senses)
    with progress("senses", total, " sentences") as bar:
        for word, senses in groups.items():
            random = np.random.default_rng(0)
            senses = [[each[at] for at in random.permutation(len(each))] for each in senses]
            scores = {NONE: 0.5 ** (len(senses) - 1)}  # Without a context, everything ties.
            for method in methods:
                scores[method] = discrimination(_cosines(client, word, senses, method))
            words.append(WordScore(word, len(senses), sum(map(len, senses)), scores))
            bar.update(words[-1].sentences)
    means = {name: float(np.mean([word.scores[name] for word in words])) for name in scores}
    return SenseScores(means, words, skipped)


def discrimination(cosines: Sequence[Sequence[np.ndarray]]) -> float:
    """`cosines[i][j]` compares sense i's sentences (rows) with the first few of sense j (columns).

    With one example drawn for each sense, the chance that another sentence is nearer to its own
    sense's example than to every other; a mean over senses. A sense with one sentence is only a
    rival.
    """
    accuracies = []
    for own, to_senses in enumerate(cosines):
        to_rivals = [each.round(_DECIMALS) for each in to_senses]
        to_own = to_rivals.pop(own)
        if len(to_own) < 2:
            continue
        chances = np.ones_like(to_own)
        for to_rival in to_rivals:
            chances *= [_share_beaten(*both) for both in zip(to_own, to_rival)]
        np.fill_diagonal(chances, np.nan)  # No sentence is its own example.
        accuracies.append(np.nanmean(chances))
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
    return why_unusable(client, word)


def _cosines(
    client: Client, word: str, senses: list[list[str]], method: str
) -> list[list[np.ndarray]]:
    """As `discrimination` takes them. An example that is refused is nearest to no sentence."""
    examples = [sentence for sentences in senses for sentence in sentences[:_EXAMPLES]]
    labels = {
        str(at): [each] for at, each in enumerate(examples) if _is_example(client, word, each)
    }
    borders = np.cumsum([len(sentences[:_EXAMPLES]) for sentences in senses])[:-1]

    def row(sentence: str) -> list[float]:
        with naming(word, sentence):
            scores = client.discriminate(word, sentence, labels, method).scores
        return [scores.get(str(at), -1) for at in range(len(examples))]

    return [np.hsplit(np.array(list(map(row, sentences))), borders) for sentences in senses]


def _is_example(client: Client, word: str, sentence: str) -> bool:
    """Discriminate refuses one without a known word, and any known word moves a sum."""
    with naming(word, sentence):
        return client.neighbors(word, 1, sentence, "sum").context_applied
