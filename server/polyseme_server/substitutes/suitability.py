"""The candidates that no writer wants, however well they score."""

from collections import defaultdict

from rapidfuzz import process
from rapidfuzz.distance import OSA

from polyseme_server.language.dictionary import dictionary, stem
from polyseme_server.language.obscenity import is_obscene
from polyseme_server.language.opposites import are_opposite
from polyseme_server.language.sentences import plain
from polyseme_server.substitutes.pool import Pool

_SHORTEST_STEM = 4
_COMPARED = 30  # A substitute is no variant spelling of so many better ones with its first letter.


def best_suitable(pool: Pool, k: int) -> list[tuple[int, float]]:
    """Up to k places among the candidates, with their chances. Only so many are examined."""
    best = []
    by_letter: dict[str, list[str]] = defaultdict(list)
    for at, chance in pool.best_first():
        word = plain(pool.candidates.words[at])
        earlier = by_letter[word[0]] if pool.is_english else []
        if is_suitable(pool, at) and not any(
            _are_variants(word, other) for other in earlier[:_COMPARED]
        ):
            earlier.append(word)
            best.append((at, chance))
            if len(best) == k:
                break
    return best


def is_suitable(pool: Pool, at: int) -> bool:
    """Whether a candidate is no spelling of the word itself, nor ruled out by English."""
    word, other = pool.slot.plain, plain(pool.candidates.words[at])
    if pool.clues["echo"][at] and other in pool.slot.adjacent_words():  # "a light light"
        return False
    if not pool.is_english:
        return not _is_respelling(other, word)
    if other in dictionary():
        if _is_other_form(other, word):
            return False
    elif _is_respelling(other, word) or _is_misspelled(other, pool.neighbors):
        return False
    # "arise" looks like the opposite of "rise", unless WordNet relates the two.
    if not pool.clues["wordnet"][at] and are_opposite(word, other):
        return False
    return not is_obscene(other) or is_obscene(word)


def _is_other_form(other: str, word: str) -> bool:
    """As "went" is of "go", "quick" of "quickly", and "colour" of "color"."""
    known = dictionary()
    if not set(known.readings(word).values()).isdisjoint(known.readings(other).values()):
        return True
    if other.removesuffix("ly") == word.removesuffix("ly"):  # The stemmer leaves "slowly" whole.
        return True
    return other[0] == word[0] and (
        _are_variants(other, word) or _are_variants(stem(other), stem(word))
    )


def _are_variants(first: str, second: str) -> bool:
    """Two spellings of one word, such as "fulfil" and "fulfill" or "e-mail" and "email"."""
    if first[:2] != second[:2] and "-" not in first + second:
        return False
    first, second = first.replace("-", ""), second.replace("-", "")
    edits = (min(len(first), len(second)) + 1) // 5  # none under four letters, two from nine
    return first == second or (
        (first + second).isalpha() and OSA.distance(first, second) <= min(edits, 2)
    )


def _is_respelling(other: str, word: str) -> bool:
    """With no dictionary to ask: a slip or two away, or the same but for an ending."""
    if not any(map(str.isalpha, word)) or any(map(str.isdigit, word + other)):
        return other == word  # BRCA2 is no misspelling of BRCA1.
    shorter, longer = sorted((other, word), key=len)
    if len(shorter) >= _SHORTEST_STEM and longer.startswith(shorter):
        return len(longer) - len(shorter) <= 3
    return OSA.distance(other, word) <= (len(shorter) > 2) + (len(shorter) > 5)


def _is_misspelled(other: str, neighbors: list[str]) -> bool:
    """Whether a word of the dictionary is a slip away, and near in the space too."""
    slips = 1 + (len(other) > 7)
    near = process.extract(other, neighbors, scorer=OSA.distance, score_cutoff=slips, limit=None)
    return any(word in dictionary() for word, _, _ in near)
