"""An English dictionary: each word's forms, related words and opposites.

A *lemma* is a word in one class, such as the verb "buy". A *form* is a spelling, such as "bought".
Both are numbered. scripts/english/dictionary.py writes the file, and NOTICE names its sources.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import Stemmer

from polyseme_server.language.accents import unaccented

FILE = Path(__file__).with_suffix(".npz")
ABSENT = -1

# Penn Treebank tags, each class's base form first.
TAGS_OF_CLASS = {
    "NOUN": ["NN", "NNS"],
    "VERB": ["VB", "VBZ", "VBG", "VBD", "VBN"],
    "ADJ": ["JJ", "JJR", "JJS"],
    "ADV": ["RB", "RBR", "RBS"],
}
TAGS = [tag for tags in TAGS_OF_CLASS.values() for tag in tags]
_SAME_CLASS = {
    tag: [TAGS.index(t) for t in tags] for tags in TAGS_OF_CLASS.values() for tag in tags
}


class Links(NamedTuple):
    """WordNet's relations from each sense of one lemma."""

    lemmas: np.ndarray  # (links,)
    senses: np.ndarray  # (links,) places in `shares`
    strengths: np.ndarray  # (links,) 1 for a synonym that mostly has this sense
    shares: np.ndarray  # (senses,) how often the lemma has each


class _Lists:
    """A list for each lemma, stored end to end. ABSENT has an empty one."""

    def __init__(self, file: np.lib.npyio.NpzFile, name: str) -> None:
        self.items = file[name]
        self._ends = np.cumsum(np.append(0, file[f"{name}_counts"]), dtype=np.int64)

    def span(self, lemma: int) -> slice:
        return slice(0) if lemma == ABSENT else slice(self._ends[lemma], self._ends[lemma + 1])

    def __getitem__(self, lemma: int) -> np.ndarray:
        return self.items[self.span(lemma)]


class Dictionary:
    """Words are in lower case. Where an array of numbers goes in, ABSENT gives ABSENT."""

    def __init__(self) -> None:
        with np.load(FILE) as file:
            self._forms = file["forms"].tobytes().decode().split("\n")
            odd = file["capitals"].tobytes().decode().split("\n")
            self.capitals = {word.lower(): word for word in odd}  # such as Paris, NASA and iPhone
            self._spellings = _with_absent(file["spellings"].T)  # (lemmas, tags) forms
            self._lemma_of = _with_absent(file["lemma_of"].T)  # (forms, tags) lemmas
            self.ranks = np.append(file["ranks"], file["ranks"].max())  # (lemmas,) by frequency
            # (lemmas,) how often its spelling is in its class: "book" is seldom a verb
            self.class_shares = np.append(file["class_shares"], 1).astype(np.float32)
            # (kinds, lemmas) tenths of a log, below 0 for a kind of word that seldom follows it
            self.next_odds = np.pad(file["next_odds"].T, [(0, 0), (0, 1)])
            self.is_name = file["is_name"]  # (lemmas,) whether it is always capitalised
            self._shares, self._links = _Lists(file, "shares"), _Lists(file, "links")
            self._link_senses, self._link_strengths = file["link_senses"], file["link_strengths"]
            self.thesaurus = _Lists(file, "thesaurus")  # the closest first
            self.barred = _Lists(file, "barred")  # antonyms, the words on their side, and slurs
            self._antonyms = _Lists(file, "antonyms")
        self._numbers = {form: number for number, form in enumerate(self._forms)}

    def __contains__(self, word: str) -> bool:
        return word in self._numbers

    def readings(self, word: str) -> dict[str, int]:
        """The word's lemma under each tag that it can have."""
        lemmas = self._lemma_of[self._numbers.get(word, ABSENT)].tolist()
        return {tag: lemma for tag, lemma in zip(TAGS, lemmas) if lemma != ABSENT}

    def lemmas(self, words: list[str], tag: str) -> np.ndarray:
        """Each word's lemma under the tag or, failing that, under another of the tag's class."""
        found = self._lemma_of[[self._numbers.get(word, ABSENT) for word in words]]
        exact, in_class = found[:, TAGS.index(tag)], found[:, _SAME_CLASS[tag]].max(axis=1)
        return np.where(exact == ABSENT, in_class, exact)

    def spell(self, lemmas: np.ndarray, tag: str) -> list[str]:
        """Each lemma's form for the tag, or "" if it has none."""
        forms = self._spellings[lemmas, TAGS.index(tag)].tolist()
        return ["" if form == ABSENT else self._forms[form] for form in forms]

    def links(self, lemma: int) -> Links:
        span = self._links.span(lemma)
        strengths, shares = self._link_strengths[span] / 15, self._shares[lemma].astype(np.float64)
        return Links(self._links.items[span], self._link_senses[span], strengths, shares)

    def base_forms(self, word: str) -> list[str]:
        """In each of the word's readings: "rise" and "rose" for "rose"."""
        readings = self.readings(word).items()
        return [self._forms[self._spellings[lemma, _SAME_CLASS[tag][0]]] for tag, lemma in readings]

    def antonyms(self, word: str) -> list[str]:
        """In each of the word's readings, inflected as it is: "hired" for "fired"."""
        forms = []
        for tag, lemma in self.readings(word).items():
            if len(antonyms := self._antonyms[lemma]):
                forms += self.spell(antonyms, tag)
        return list(dict.fromkeys(filter(None, forms)))


@cache
def dictionary() -> Dictionary:
    return Dictionary()


def stem(word: str) -> str:
    """The part that an English word shares with those made from it, known or not."""
    stemmer = Stemmer.Stemmer("english", 0)  # Threads cannot share one.
    return stemmer.stemWord(unaccented(word.lower()))


def _with_absent(table: np.ndarray) -> np.ndarray:
    """One more row, the last, which is where ABSENT points."""
    return np.ascontiguousarray(np.pad(table, [(0, 1), (0, 0)], constant_values=ABSENT))
