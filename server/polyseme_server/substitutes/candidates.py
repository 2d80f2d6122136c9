"""The words that are worth scoring: a word's neighbors, and its relatives in the dictionary."""

from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple

import numpy as np

from polyseme_server.language.dictionary import ABSENT, dictionary
from polyseme_server.language.function_words import is_function_word
from polyseme_server.language.sentences import Slot
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.spellings import untagged
from polyseme_server.substitutes.grammar import NAME, could_have_tag
from polyseme_server.vectors.segments.plan import Ranked
from polyseme_server.vectors.space.space import Space

_FROM_THESAURUS = 20
_DEGREES = {"JJR", "JJS", "RBR", "RBS"}
_PARTICIPLES = {"VBN", "VBG"}  # They stand for adjectives too: a tired, worn or aching back.


class Candidates(NamedTuple):
    """Aligned, with no word twice."""

    words: list[str]
    ranks: np.ndarray
    lemmas: np.ndarray  # ABSENT where the dictionary has none


def neighbors_only(neighbors: Ranked) -> Candidates:
    return _without_repeats(zip(map(untagged, neighbors.words), neighbors.ranks, repeat(ABSENT)))


def english_candidates(
    space: Space, slot: Slot, tag: str, neighbors: Ranked, max_rank: int | None
) -> Candidates:
    """Those that have the tag, or can be inflected to have it."""
    known, word = dictionary(), slot.plain
    own = known.readings(word)
    near = [untagged(other) for other in neighbors.words]
    lowered = [other.lower() for other in near]
    words, ranks = [], []
    for other, lower, rank in zip(near, lowered, neighbors.ranks):
        if _stands_as_it_is(lower, tag, lowered):
            words.append(other if tag == NAME or lower not in known else lower)
            ranks.append(rank)
    lemmas = [ABSENT] * len(words)

    if tag not in ("", NAME):
        lemma = own.get(tag, ABSENT)
        related = [known.links(lemma).lemmas, known.thesaurus[lemma][:_FROM_THESAURUS]]
        wanted = set(np.concatenate([known.lemmas(lowered, tag), *related]).tolist())
        inflected = sorted(wanted - {ABSENT, *own.values(), *known.barred[lemma].tolist()})
        if lemma != ABSENT and not known.is_name[lemma]:
            inflected = [each for each in inflected if not known.is_name[each]]
        forms = known.spell(np.array(inflected, np.int64), tag)
        # In a space of "house|NOUN", no plain spelling is exact.
        find = space.find_exact if near == neighbors.words else space.find
        words, ranks, lemmas = forms + words, find(forms).tolist() + ranks, inflected + lemmas

    is_content = not (is_function_word(word) and tag in ("", "RB"))
    limit = max_rank or space.next_rank
    return _without_repeats(
        (other, rank, lemma)
        for other, rank, lemma in zip(words, ranks, lemmas)
        if rank != MISSING
        and rank < limit
        and not (is_content and is_function_word(other))
        and not (tag in ("JJ", "RB") and _is_degree(other))
    )


def _stands_as_it_is(word: str, tag: str, neighbors: list[str]) -> bool:
    """Whether a neighbor is a candidate although the dictionary cannot inflect it for the tag."""
    known = dictionary()
    if not tag:
        return word in known or is_function_word(word) or not word[0].isalpha()
    if word not in known:
        return could_have_tag(word, tag, neighbors)
    if tag == NAME:
        return "NN" in known.readings(word)
    if tag == "JJ":
        tags = known.readings(word)
        return "JJ" not in tags and not _PARTICIPLES.isdisjoint(tags)
    return False


def _is_degree(word: str) -> bool:
    """WordNet lists some comparatives, such as "quicker", as base forms. A few truly are."""
    is_inflected = not _DEGREES.isdisjoint(dictionary().readings(word))
    return is_inflected and word not in ("later", "earlier", "further")


def _without_repeats(rows: Iterable[tuple[str, int, int]]) -> Candidates:
    """From words with their ranks and lemmas. Of two that differ only in case, the first stays."""
    first: dict[str, tuple[str, int, int]] = {}
    for row in rows:
        first.setdefault(row[0].lower(), row)
    words, ranks, lemmas = zip(*first.values()) if first else ((), (), ())
    return Candidates(list(words), np.array(ranks, np.int64), np.array(lemmas, np.int64))
