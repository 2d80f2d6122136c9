"""Word similarity and analogies, scored as gensim scores them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.stats import pearsonr, spearmanr

from polyseme import Client
from polyseme.results import ScoredWord
from polyseme_server.evaluation.word_files import Analogy, Pair
from polyseme_server.progress import progress

Item = TypeVar("Item")
_QUERIES_PER_CALL = 50  # An exact query reads the whole space, and a call has a deadline.
_WORDS_PER_CALL = 1000
_ANSWERS = 5  # Enough to pass over other cases of the question's own words.


@dataclass(frozen=True)
class PairScores:
    pairs: int
    covered: int
    # None where a correlation is undefined.
    spearman: float | None
    pearson: float | None


@dataclass(frozen=True)
class AnalogyScores:
    section: str
    questions: int
    covered: int
    correct: int
    accuracy: float | None  # among the covered


def score_pairs(client: Client, pairs: Sequence[Pair], max_rank: int) -> PairScores:
    known = _find_words(client, (word for pair in pairs for word in pair[:2]), max_rank)
    covered = [pair for pair in pairs if pair.first in known and pair.second in known]
    cosines: list[float] = []
    for some in batches(client, covered, _WORDS_PER_CALL):
        cosines += client.similarity((known[pair.first], known[pair.second]) for pair in some)
    given = [pair.score for pair in covered]
    if min(len(set(given)), len(set(cosines))) < 2:
        return PairScores(len(pairs), len(covered), None, None)
    spearman, pearson = (float(of(given, cosines).statistic) for of in (spearmanr, pearsonr))
    return PairScores(len(pairs), len(covered), spearman, pearson)


def score_analogies(
    client: Client, questions: Sequence[Analogy], max_rank: int, exact: bool = True
) -> list[AnalogyScores]:
    """Each named section's scores, and last those of all the questions."""
    known = _find_words(client, (word for each in questions for word in each.words), max_rank)
    covered = [each for each in questions if all(word in known for word in each.words)]
    correct: Counter[str] = Counter()
    with progress("analogies", len(covered), " questions") as bar:
        for some in batches(client, covered, _QUERIES_PER_CALL):
            spelled = ([known[word] for word in each.words] for each in some)
            queries = ({"positive": [b, c], "negative": [a]} for a, b, c, _ in spelled)
            found = client.neighbors_batch(queries, _ANSWERS, max_rank=max_rank, exact=exact)
            for (section, words), neighbors in zip(some, found):
                *asked, expected = map(_caseless, words)
                answers = (word for word in map(_caseless, neighbors.words) if word not in asked)
                correct[section] += next(answers, None) == expected
            bar.update(len(some))
    asked_in, covered_in = (Counter(each.section for each in some) for some in (questions, covered))
    counts = [(name, asked_in[name], covered_in[name], correct[name]) for name in asked_in if name]
    counts.append(("all", len(questions), len(covered), correct.total()))
    return [
        AnalogyScores(name, size, answered, right, right / answered if answered else None)
        for name, size, answered, right in counts
    ]


def batches(client: Client, items: Sequence[Item], most: int) -> Iterator[Sequence[Item]]:
    """Short enough for the server's limits."""
    limits = client.describe().limits
    step = min(most, limits["batch_size"], limits["k"], limits["list_size"])
    return (items[start : start + step] for start in range(0, len(items), step))


def _find_words(client: Client, words: Iterable[str], max_rank: int) -> dict[str, str]:
    """Each word that the space has, with its most frequent spelling there in any case."""
    facts = client.describe()
    distinct = [word for word in set(words) if len(word.upper()) <= facts.limits["word_length"]]
    # The server prefers an exact match. An unlikely one (aPPLE) leads it to the most frequent.
    forms = (str, str.lower, str.upper, lambda word: word.capitalize().swapcase())
    spellings = sorted({form(word) for word in distinct for form in forms})
    anywhere = np.ones(facts.dimensions)
    found: list[ScoredWord] = []
    for some in batches(client, spellings, _WORDS_PER_CALL):
        # A ranking of an allow list holds the words that exist, with their ranks.
        found += client.neighbors(
            vector=anywhere, allow=some, k=len(some), max_rank=max_rank, exact=True
        )
    found.sort(key=lambda item: -item.rank)
    spelling = {_caseless(item.word): item.word for item in found}
    return {word: spelling[_caseless(word)] for word in distinct if _caseless(word) in spelling}


def _caseless(word: str) -> str:
    return unicodedata.normalize("NFC", word).upper()
