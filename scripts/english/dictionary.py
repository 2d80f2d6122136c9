"""Write the English dictionary that ships: forms, related words and opposites.

    python scripts/english/dictionary.py NLTK_CORPORA MOBY_WORDS SPACY_MODEL WORK_DIR

Senses and opposites are WordNet 3.1's, inflections are LemmInflect's, and the thesaurus is Grady
Ward's Moby Thesaurus II. The spaCy model's vectors pick the closest of Moby's long lists, and give
each word's frequency rank. What follows each word is counted in corpus.py's sentences.
language/dictionary.py describes the arrays.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import lemminflect
import numpy as np
from spacy.vocab import Vocab
from wordnet import Lemma, Synset, WordNet

from polyseme_server.language.dictionary import ABSENT, FILE, TAGS, TAGS_OF_CLASS
from polyseme_server.language.next_words import KIND_COUNT, kind_of_next

# How far a relation between two senses makes their words substitutes.
STRENGTHS = {"synonym": 1.0, "@": 0.9, "~": 0.6, "&": 0.7, "^": 0.5, "$": 0.5, "definition": 0.6}
MOST_IN_THESAURUS = 60
LEAST_COSINE = 0.2
FREQUENT, RAREST = 60_000, 350_000  # ranks
UNSEEN = 20  # A word counts as seen so many more times, in the ways that its class is.
DEMEANING = re.compile(
    r"ethnic_slur|disparagement|obscenity"
    r"|(offensive|derogatory|disparaging|informal) (terms?|names?) for"
)


def inflections(lemma: Lemma) -> dict[str, tuple[str, ...]]:
    """By tag, with the usual spelling first."""
    word, word_class = lemma
    forms = dict(lemminflect.getAllInflections(word, word_class))
    if not forms and word_class in ("NOUN", "VERB"):  # The rules would make up "beautifuler".
        forms = dict(lemminflect.getAllInflectionsOOV(word, word_class))
    forms.setdefault("VBN", forms.get("VBD", ()))
    if "NNS" in forms:  # It lists a noun that can be a mass noun as its own plural, at times first.
        forms["NNS"] = tuple(sorted(forms["NNS"], key=word.__eq__))
    tags = TAGS_OF_CLASS[word_class]
    return {tags[0]: (word,)} | {tag: forms[tag] for tag in tags[1:] if forms.get(tag)}


class Relations:
    def __init__(self, wordnet: WordNet, lemma_of_form: dict[tuple[str, str], Lemma]) -> None:
        self.wordnet, self.lemma_of_form = wordnet, lemma_of_form
        self.adverbs = defaultdict(list)  # by the adjective that they come from
        for synset in wordnet.synsets.values():
            if synset.word_class == "ADV":
                for adjective in wordnet.follow(synset, "\\"):
                    self.adverbs[adjective].append(synset)

    @cache  # noqa: B019  There is one instance.
    def near(self, synset: Synset) -> dict[Lemma, float]:
        """The words that could stand for one sense, each with a strength up to 1."""
        follow = self.wordnet.follow
        related = [("synonym", synset)]
        related += [(kind, other) for kind in "@~&^$" for other in follow(synset, kind)]
        if synset.word_class == "ADV":  # Adverbs have no relations but through their adjectives.
            for adjective in follow(synset, "\\"):
                for similar in (adjective, *follow(adjective, "&")):
                    related += [("&", adverb) for adverb in self.adverbs[similar]]
        found = defaultdict(float)
        for kind, other in related:
            for lemma in () if self.is_demeaning(other) else other.lemmas:
                # A word that seldom has the related sense would be misread.
                strength = STRENGTHS[kind] * self.wordnet.shares(lemma)[other] ** 0.25
                found[lemma] = max(found[lemma], strength)
        for place, lemma in self.defining(synset):
            found[lemma] = max(found[lemma], STRENGTHS["definition"] / (1 + place) ** 0.5)
        return found

    def is_demeaning(self, synset: Synset) -> bool:
        usages = (word for usage in self.wordnet.follow(synset, ";u") for word in usage.words)
        return bool(DEMEANING.search(" ".join([synset.definition, *usages])))

    def demeaning(self, lemma: Lemma) -> set[Lemma]:
        """The rude words for the same thing."""
        senses, follow = self.wordnet.shares(lemma), self.wordnet.follow
        near = [
            *senses,
            *(other for each in senses for kind in "~&" for other in follow(each, kind)),
        ]
        rude = {word for each in near if self.is_demeaning(each) for word in each.lemmas}
        return rude - {
            word for each in senses if not self.is_demeaning(each) for word in each.lemmas
        }

    def defining(self, synset: Synset) -> Iterator[tuple[int, Lemma]]:
        """Words of its own class near the start of each part of its definition."""
        for part in re.sub(r"\(.*?\)", "", synset.definition).split(";"):
            for place, word in enumerate(re.findall(r"[a-z-]+", part)[:5]):
                if lemma := self.lemma_of_form.get((word, synset.word_class)):
                    yield place, lemma

    def opposed(self, lemma: Lemma) -> set[Lemma]:
        """Its antonyms and the words on their side: decrease, and so fall and shrink."""
        follow, shares = self.wordnet.follow, self.wordnet.shares
        found = set(self.wordnet.antonyms[lemma])
        for synset, share in shares(lemma).items():
            heads = [synset, *(follow(synset, "&") if synset.is_satellite else [])]
            heads += follow(synset, "@") if synset.word_class == "VERB" else []
            for antonym in (other for head in heads for other in follow(head, "!")):
                side = [antonym, *follow(antonym, "&")]
                side += follow(antonym, "~") if synset.word_class == "VERB" else []
                found |= {
                    word
                    for other in side
                    for word in other.lemmas
                    if share * shares(word)[other] > 0.01
                }
        synonyms = {word for synset in shares(lemma) for word in synset.lemmas}
        return (found - synonyms) | self.wordnet.antonyms[lemma]


class Vectors:
    def __init__(self, model: Path) -> None:
        vocab = Vocab().from_disk(model / "vocab")
        self.rows = vocab.vectors.data / np.linalg.norm(vocab.vectors.data, axis=1)[:, None].clip(
            1e-9
        )
        self.row, self.rank, self.spelling, ranks = {}, {}, {}, {}
        for key, row in vocab.vectors.key2row.items():  # The keys are in frequency order.
            word = vocab.strings[key].lower()
            self.row.setdefault(word, row)
            self.spelling.setdefault(word, vocab.strings[key])
            self.rank.setdefault(word, ranks.setdefault(row, len(ranks)))

    def with_odd_capitals(self) -> list[str]:
        """Frequent words that are mostly written as NASA and iPhone are."""
        usual = (each for word, each in self.spelling.items() if self.rank[word] < FREQUENT)
        return [each for each in usual if each.isalpha() and each[1:] != each[1:].lower()]

    def closest(self, word: str, others: list[str]) -> list[str]:
        others = [other for other in others if other in self.row and other != word]
        if word not in self.row or not others:
            return []
        cosines = self.rows[[self.row[other] for other in others]] @ self.rows[self.row[word]]
        order = np.argsort(-cosines, kind="stable")[:MOST_IN_THESAURUS]
        return [others[at] for at in order if cosines[at] > LEAST_COSINE]


def next_word_odds(corpus: Path, lemma_of: np.ndarray, forms: dict[str, int]) -> np.ndarray:
    """(lemmas, kinds) tenths of a log: how much rarer each kind is after it than in its class."""
    counts = np.zeros((lemma_of.max() + 1, KIND_COUNT))
    for line in corpus.read_text(encoding="utf-8").splitlines():
        sentence = json.loads(line)
        for word in re.finditer(r"[\w-]+", sentence["text"].lower()):
            tag = sentence["tags"].get(str(word.start()), "").replace("VBP", "VB")
            if tag in TAGS and word[0] in forms:
                lemma = lemma_of[TAGS.index(tag), forms[word[0]]]
                if lemma != ABSENT:
                    counts[lemma, kind_of_next(word.string[word.end() :])] += 1
    odds = np.zeros_like(counts)
    for base, *_ in TAGS_OF_CLASS.values():
        same = np.setdiff1d(lemma_of[TAGS.index(base)], ABSENT)
        usual = (counts[same].sum(axis=0) + 1) / counts[same].sum()
        shares = (counts[same] + UNSEEN * usual) / (counts[same].sum(axis=1)[:, None] + UNSEEN)
        odds[same] = np.log(shares / usual)
    return np.round(10 * odds.clip(max=0)).astype(np.int8)


def packed(name: str, lists: Iterable[list], dtype: str) -> dict[str, np.ndarray]:
    lists = list(lists)
    flat = np.array([item for each in lists for item in each], dtype)
    return {name: flat, f"{name}_counts": np.array([len(each) for each in lists], np.uint16)}


def main(corpora: Path, moby: Path, model: Path, work: Path) -> None:
    vectors = Vectors(model)
    wordnet = WordNet(corpora / "wordnet31", lambda word: vectors.rank.get(word, RAREST) < FREQUENT)
    lemmas = sorted(wordnet.senses, key=lambda x: (vectors.rank.get(x[0], RAREST), x))
    number = {lemma: at for at, lemma in enumerate(lemmas)}
    inflected = {lemma: inflections(lemma) for lemma in lemmas}
    forms = [form for tags in inflected.values() for each in tags.values() for form in each]
    forms = {form: at for at, form in enumerate(dict.fromkeys(forms))}

    spellings = np.full((len(TAGS), len(lemmas)), ABSENT, np.int32)
    lemma_of = np.full((len(TAGS), len(forms)), ABSENT, np.int32)
    lemma_of_form = {}
    for lemma in sorted(lemmas, key=wordnet.count):  # So that "found" is find's, not found's.
        for tag, each in inflected[lemma].items():
            spellings[TAGS.index(tag), number[lemma]] = forms[each[0]]
            lemma_of[TAGS.index(tag), [forms[form] for form in each]] = number[lemma]
            lemma_of_form |= {(form, lemma[1]): lemma for form in each}

    relations = Relations(wordnet, lemma_of_form)
    links = [
        sorted(
            (number[other], sense, round(15 * strength))
            for sense, synset in enumerate(wordnet.shares(lemma))
            for other, strength in relations.near(synset).items()
            if other != lemma and vectors.rank.get(other[0], RAREST) < RAREST
        )
        for lemma in lemmas
    ]
    entries = (line.split(",") for line in moby.read_text(encoding="utf-8").splitlines())
    thesaurus = {word: others for word, *others in entries}

    def in_thesaurus(word: str, word_class: str) -> list[int]:
        others = [other for other in thesaurus.get(word, []) if (other, word_class) in number]
        return [number[other, word_class] for other in vectors.closest(word, others)]

    def numbers(some: set[Lemma]) -> list[int]:
        return sorted(number[lemma] for lemma in some if lemma in number)

    capitals = [
        name
        for word, name in wordnet.names.items()
        if (word, "NOUN") in number or (word, "ADJ") in number
    ]
    capitals += vectors.with_odd_capitals()
    np.savez_compressed(
        FILE,
        forms=np.frombuffer("\n".join(forms).encode(), np.uint8),
        capitals=np.frombuffer("\n".join(capitals).encode(), np.uint8),
        spellings=spellings,
        is_name=np.array([word in wordnet.names for word, _ in lemmas]),
        next_odds=next_word_odds(work / "corpus.jsonl", lemma_of, forms),
        lemma_of=lemma_of,
        ranks=np.array([vectors.rank.get(word, RAREST) for word, _ in lemmas], np.int32),
        class_shares=np.array([wordnet.class_share(lemma) for lemma in lemmas], np.float16),
        **packed("shares", (wordnet.shares(x).values() for x in lemmas), "f2"),
        **packed("links", ([link[0] for link in each] for each in links), "u2"),
        link_senses=np.array([link[1] for each in links for link in each], np.uint8),
        link_strengths=np.array([link[2] for each in links for link in each], np.uint8),
        **packed("thesaurus", (in_thesaurus(*lemma) for lemma in lemmas), "u2"),
        **packed("antonyms", (numbers(wordnet.antonyms[x]) for x in lemmas), "i4"),
        **packed(
            "barred", (numbers(relations.opposed(x) | relations.demeaning(x)) for x in lemmas), "i4"
        ),
    )
    print(f"{len(lemmas):,} lemmas and {len(forms):,} forms in {FILE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
