"""The candidates that no writer wants, however well they score."""

import re

from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix

from polyseme_server.language.dictionary import dictionary, stem
from polyseme_server.language.groups import is_demeaning, is_of_kind, kind_of_group
from polyseme_server.language.obscenity import is_obscene
from polyseme_server.language.opposites import are_listed_opposites, have_contrasting_affixes
from polyseme_server.language.sentences import plain
from polyseme_server.substitutes.pool import Pool

_CLOSE = 0.5  # of the "wordnet" clue
_SHORTEST_STEM = 4
_LONGEST_ENDING = 3
# What British and American spellings differ in, and what they share.
_VARIANTS = {"our": "or", "tre": "ter", "bre": "ber", "sor": "ser", "ae": "e", "ence": "ense"}
_VARIANTS |= {"z": "s", "ogue": "og", "grey": "gray", "ey": "i", "y": "i", "ll": "l", "mme": "m"}
_VARIANTS |= dict.fromkeys("-._", "")
_VARIANT = re.compile("|".join(map(re.escape, _VARIANTS)))


def best_suitable(pool: Pool, k: int) -> list[tuple[int, float]]:
    """Up to k places among the candidates, with their chances. A word comes in one spelling."""
    best: dict[str, tuple[int, float]] = {}
    for at, chance in pool.best_first():
        if is_suitable(pool, at):
            word = pool.candidates.words[at]
            best.setdefault(_one_spelling(word.lower()) if pool.is_english else word, (at, chance))
            if len(best) == k:
                break
    return list(best.values())


def is_suitable(pool: Pool, at: int) -> bool:
    """Whether a candidate passes the rules at the top of docs/substitutes.md."""
    word, other = pool.slot.plain, plain(pool.candidates.words[at])
    if word[0].isalnum() and not other[0].isalnum():
        return False
    if pool.clues["echo"][at] and other in pool.slot.adjacent_words():  # "a light light"
        return False
    if not pool.is_english:
        return not _is_respelling(other, word)
    if _is_other_form(other, word) or (other not in dictionary() and _is_slip(other, word, pool)):
        return False
    is_related = pool.clues["wordnet"][at] > 0
    # "arise" looks like the opposite of "rise", but WordNet relates the two.
    if are_listed_opposites(word, other) or (
        not is_related and have_contrasting_affixes(word, other)
    ):
        return False
    if kind_of_group(word) is not None and not _suits_group(other, word, pool.clues["wordnet"][at]):
        return False
    return not is_obscene(other) or is_obscene(word)


def _suits_group(other: str, word: str, relatedness: float) -> bool:
    """A word for a group of people is replaced only by a close synonym, or by a like group's."""
    is_alike = is_of_kind(other, kind_of_group(word))
    return not is_demeaning(other) and (is_alike or relatedness > _CLOSE)


def _one_spelling(word: str) -> str:
    """The same for "colour" and "color", or "e-mail" and "email". It need not be a word."""
    return _VARIANT.sub(lambda match: _VARIANTS[match[0]], word)


def _is_other_form(other: str, word: str) -> bool:
    """As "went" is of "go", "quick" of "quickly", and "colours" of "color"."""
    known = dictionary()
    if not set(known.readings(word).values()).isdisjoint(known.readings(other).values()):
        return True
    if other[0] != word[0]:
        return False
    # The stemmer would leave "slowly" whole. Stems may still differ in a last letter: loss, lost.
    stems = [stem(_one_spelling(each.removesuffix("ly"))) for each in (other, word)]
    shared = Prefix.similarity(*stems)
    return stems[0] == stems[1] or shared >= max(_SHORTEST_STEM, *map(len, stems)) - 1


def _is_slip(other: str, word: str, pool: Pool) -> bool:
    """Whether a word that the dictionary lacks is a misspelling, and not a term of some field."""
    known = dictionary()
    if other.endswith("ed") and "VB" in known.readings(other[:-2]):  # "layed"
        return True
    slips = 1 + (len(other) > 6)
    among = [word, *pool.neighbors]
    near = process.extract(other, among, scorer=OSA.distance, score_cutoff=slips, limit=None)
    return _is_respelling(other, word) or any(e[0] == other[0] and e in known for e, _, _ in near)


def _is_respelling(other: str, word: str) -> bool:
    """With no dictionary to ask: the same but for an ending, or a long word with one slip.

    Short terms, and those with digits, often differ by one letter: mRNA and tRNA, BRCA1 and BRCA2.
    """
    if other[0] != word[0] or any(map(str.isdigit, word + other)):
        return other == word
    shorter, longer = sorted((other, word), key=len)
    if len(shorter) >= _SHORTEST_STEM and longer.startswith(shorter):
        return len(longer) - len(shorter) <= _LONGEST_ENDING
    return OSA.distance(other, word) <= (len(shorter) > 5)
