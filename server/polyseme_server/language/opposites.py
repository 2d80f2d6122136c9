"""Telling opposites apart. Word vectors cannot: they put "cheap" right beside "expensive"."""

from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from polyseme_server.language.dictionary import dictionary, stem

_NEGATIONS = ["a", "ab", "anti", "counter", "de", "dis", "il", "im", "in", "ir", "mis", "non", "un"]
_LESS = "-less"
_CONTRASTS = {
    frozenset(pair)
    for pair in [
        *(("", negation) for negation in [*_NEGATIONS, _LESS]),
        *((prefix, "de") for prefix in ("ac", "en", "in")),
        *((prefix, "ex") for prefix in ("im", "in")),
        *((prefix, "out") for prefix in ("in", "on")),
        ("con", "di"),
        ("en", "dis"),
        ("endo", "exo"),
        ("homo", "hetero"),
        ("hyper", "hypo"),
        ("inter", "intra"),
        ("max", "min"),
        ("micro", "macro"),
        ("on", "off"),
        ("over", "under"),
        ("pre", "post"),
        ("sub", "super"),
        ("up", "down"),
    ]
}
_PREFIXES = tuple({affix for pair in _CONTRASTS for affix in pair} - {"", _LESS})


def _read_list() -> dict[str, list[str]]:
    listed: dict[str, list[str]] = defaultdict(list)
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            left, right = (side.split() for side in line.split("/"))
            for words, others in ((left, right), (right, left)):
                for word in words:
                    listed[stem(word)] += others
    return dict(listed)


_LISTED = _read_list()  # a stem → its opposites


def opposites_of(word: str) -> list[str]:
    """Those in opposites.txt and in the dictionary."""
    listed = [other for each in _stems(word) for other in _LISTED.get(each, ())]
    return listed + dictionary().antonyms(word.lower())


def are_opposite(first: str, second: str) -> bool:
    return have_contrasting_affixes(first, second) or are_listed_opposites(first, second)


def are_listed_opposites(first: str, second: str) -> bool:
    """In any of their forms: "rose" and "fell"."""
    opposed = _opposed_stems(first)
    return bool(opposed) and any(each in opposed for each in _stems(second))


def have_contrasting_affixes(first: str, second: str) -> bool:
    """Whether they are one root, as "likely" and "unlikely" or "upload" and "download" are."""
    roots, other_roots = _roots(first), _roots(second)
    shared = roots.keys() & other_roots
    return any(frozenset((roots[root], other_roots[root])) in _CONTRASTS for root in shared)


@lru_cache(maxsize=50_000)
def _stems(word: str) -> tuple[str, ...]:
    """Its own, and those of its base forms."""
    return tuple(dict.fromkeys(map(stem, [word, *dictionary().base_forms(word.lower())])))


@lru_cache(maxsize=50_000)
def _opposed_stems(word: str) -> tuple[str, ...]:
    return tuple(map(stem, opposites_of(word)))


@lru_cache(maxsize=50_000)
def _roots(word: str) -> dict[str, str]:
    """Each root that the word could have, with the affix that is left over."""
    word = word.lower()
    roots = {stem(word): ""}
    for prefix in filter(word.startswith, _PREFIXES) if word.startswith(_PREFIXES) else ():
        roots[stem(word[len(prefix) :].lstrip("-"))] = prefix
    root, less, _ = word.rpartition("less")
    if root and less:
        roots[stem(root)] = _LESS
    return roots
