"""Pairs of words that belong together, such as new_york."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator

from polyseme_server.language.function_words import is_function_word
from polyseme_server.training.words import PAUSE

Pair = tuple[str, str]

# Normalised pointwise mutual information (Bouma, 2009): 0 by chance, 1 for words never apart.
_LEAST_ASSOCIATION = 0.5
_PAIRS_PER_WORD = 10  # that are counted at once
_FEWEST_PAIRS = 100_000


def find_phrases(lines: Iterable[list[str]], counts: Counter[str], min_count: int) -> set[Pair]:
    """`counts` are those of the lines' words. Each phrase will be joined `min_count` times."""
    least = max(2 * min_count, 10)
    usable = {word: word for word, count in counts.items() if count >= least and _may_join(word)}
    pairs = _count_pairs(lines, usable, max(_PAIRS_PER_WORD * len(usable), _FEWEST_PAIRS))
    total = counts.total()

    def association(first: str, second: str, together: int) -> float:
        by_chance = counts[first] * counts[second] / total
        return math.log(together / by_chance) / math.log(total / together)

    return {
        (first, second)
        for (first, second), count in pairs.items()
        if first and second and first != second and count >= least
        if association(first, second, count) >= _LEAST_ASSOCIATION
    }


def join_phrases(lines: Iterable[list[str]], phrases: set[Pair]) -> Iterator[list[str]]:
    """The lines without their pauses, and with each phrase as one word every second time.

    Its words so keep vectors of their own, which a context needs: it is read word by word.
    """
    is_due = dict.fromkeys(phrases, True)
    for words in lines:
        is_phrase = map(phrases.__contains__, itertools.pairwise(words))
        for at in list(itertools.compress(itertools.count(), is_phrase)):
            pair = (words[at], words[at + 1])
            if pair in is_due:  # unless the phrase before has taken its first word
                if is_due[pair]:
                    words[at : at + 2] = "_".join(pair), PAUSE
                is_due[pair] = not is_due[pair]
        yield [word for word in words if word != PAUSE]


def _may_join(word: str) -> bool:
    return not is_function_word(word) and any(map(str.isalpha, word))


def _count_pairs(lines: Iterable[list[str]], usable: dict[str, str], most: int) -> Counter:
    """Other words count as None. The rarest pairs make room, so a count may fall short.

    The pairs hold the strings of `usable`, and so none of their own.
    """
    pairs: Counter = Counter()
    for words in lines:
        pairs.update(itertools.pairwise(map(usable.get, words)))
        if len(pairs) > most:
            pairs = Counter(dict(pairs.most_common()[: most // 2]))
    return pairs
