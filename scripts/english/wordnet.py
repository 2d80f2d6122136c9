"""WordNet's database files, as far as the dictionary needs them: single words."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

Lemma = tuple[str, str]  # a word and its class
CLASSES = {"n": "NOUN", "v": "VERB", "a": "ADJ", "s": "ADJ", "r": "ADV"}
CLASS_OF_KEY = dict(zip("12345", "nvars"))
WORD = re.compile(r"[a-z]+(-[a-z]+)*")


@dataclass(eq=False)
class Synset:
    word_class: str
    is_satellite: bool  # an adjective that has its opposites through the one that it is similar to
    words: list[str]
    pointers: list[list[str]]  # symbol, offset, part of speech, and the two words' numbers in hex
    definition: str

    @property
    def lemmas(self) -> list[Lemma]:
        return [(word, self.word_class) for word in self.words if WORD.fullmatch(word)]


class WordNet:
    def __init__(self, folder: Path, is_frequent: Callable[[str], bool]) -> None:
        """A capitalised word is kept, in lower case, if it is frequent and is no common word."""
        self.synsets: dict[tuple[str, str], Synset] = {}  # by offset and class
        for file in sorted(folder.glob("data.*")):
            for line in file.read_text(encoding="utf-8").splitlines():
                if not line.startswith(" "):  # The licence's lines do.
                    self._add(line)

        common = {word for synset in self.synsets.values() for word, _ in synset.lemmas}
        self.names: dict[str, str] = {}  # as they are written
        for synset in self.synsets.values():
            for at, word in enumerate(synset.words):
                if word.lower() not in common and is_frequent(word.lower()):
                    synset.words[at] = word.lower()
                    self.names.setdefault(word.lower(), word)

        # Each lemma's senses: their place in its entry, and how often a tagged corpus had them.
        self.senses: dict[Lemma, dict[Synset, tuple[int, int]]] = defaultdict(dict)
        for line in (folder / "index.sense").read_text(encoding="utf-8").splitlines():
            key, offset, place, count = line.split()
            word, _, rest = key.partition("%")
            synset = self.synsets[offset, CLASSES[CLASS_OF_KEY[rest[0]]]]
            if (word, synset.word_class) in synset.lemmas:
                self.senses[word, synset.word_class][synset] = int(place), int(count)

        self.antonyms: dict[Lemma, set[Lemma]] = defaultdict(set)
        for synset in self.synsets.values():
            for symbol, offset, part, words in synset.pointers:
                if symbol == "!":
                    other = self.synsets[offset, CLASSES[part]]
                    own, opposite = (int(words[at : at + 2], 16) - 1 for at in (0, 2))
                    lemma = synset.words[own], synset.word_class
                    self.antonyms[lemma].add((other.words[opposite], other.word_class))

    def follow(self, synset: Synset, symbol: str) -> list[Synset]:
        """@ hypernyms, ~ hyponyms, & similar, ^ see also, $ verb group, ! antonyms, \\ source."""
        return [
            self.synsets[at, CLASSES[part]] for s, at, part, _ in synset.pointers if s == symbol
        ]

    def count(self, lemma: Lemma) -> int:
        return sum(count for _, count in self.senses[lemma].values())

    def class_share(self, lemma: Lemma) -> float:
        """How often its spelling is in its class: "book" is seldom a verb."""
        same = [(lemma[0], word_class) for word_class in set(CLASSES.values())]
        counts = {x: self.count(x) + len(self.senses[x]) / 2 for x in same if x in self.senses}
        return counts[lemma] / sum(counts.values())

    @cache  # noqa: B019  There is one instance.
    def shares(self, lemma: Lemma) -> dict[Synset, float]:
        """How often the lemma has each of its senses. An early sense counts as seen a little."""
        weights = {s: count + 1.5 / place for s, (place, count) in self.senses[lemma].items()}
        return {synset: weight / sum(weights.values()) for synset, weight in weights.items()}

    def _add(self, line: str) -> None:
        head, _, gloss = line.partition(" | ")
        offset, _, part, count, *rest = head.split()
        end = 2 * int(count, 16)
        words = [re.sub(r"\(\w+\)$", "", word) for word in rest[:end:2]]
        starts = range(end + 1, end + 1 + 4 * int(rest[end]), 4)
        pointers = [rest[start : start + 4] for start in starts]
        definition = gloss.partition('"')[0]
        synset = Synset(CLASSES[part], part == "s", words, pointers, definition)
        self.synsets[offset, synset.word_class] = synset
