"""How well Search ranks, and how often Expand gives an opposite.

    python -m benchmarks.search_quality SPACE_DIR [--judged DIR] [--senses FILE] [--wordnet DIR]

--judged has documents.jsonl, and queries.jsonl with each query's `text` and `relevant` ids.
--senses is {word: {sense: {"anchors": [...], "sentences": [...]}}}.
--wordnet has WordNet's data.* files, as /usr/share/wordnet does.
A collection is added to the space while this runs.
"""

import argparse
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import bm25s
import numpy as np
from Stemmer import Stemmer

from polyseme_server.readers.documents import Document, DocumentOptions, read_documents
from polyseme_server.search import expand
from polyseme_server.search.catalog import add_collection, catalog
from polyseme_server.search.opposites import LISTED
from polyseme_server.search.ranking import Search, Signals, rank
from polyseme_server.search.words import stem
from polyseme_server.space.space import Space

K = 10
NAME = "quality-benchmark"
_DISCOUNTS = 1 / np.log2(np.arange(2, K + 2))
_COMMON_WORDS = 50_000


@contextmanager
def indexed(space: Space, documents: Iterable[Document]) -> Iterator[Callable[..., list[str]]]:
    """Gives a search for ids."""
    add_collection(space, NAME, documents)
    stored = catalog(space)

    def search(query: str, **options: Any) -> list[str]:
        collection = stored.collection(NAME)
        ranked = rank(space, stored.lexicon, collection, Search(query, K, **options))
        return [collection.documents.id(number) for number in ranked.hits.rows]

    try:
        yield search
    finally:
        stored.shelf.delete(NAME)


def bm25(documents: Sequence[Document]) -> Callable[[str], list[str]]:
    """bm25s with its default settings, English stop words and stemming."""
    options: dict[str, Any] = {"stemmer": Stemmer("english"), "show_progress": False}
    engine = bm25s.BM25()
    engine.index(bm25s.tokenize([each.text for each in documents], **options), show_progress=False)

    def search(query: str) -> list[str]:
        found, _ = engine.retrieve(bm25s.tokenize(query, **options), k=K, show_progress=False)
        return [documents[number].id for number in found[0]]

    return search


def ndcg(ids: Sequence[str], relevant: Sequence[str]) -> float:
    return float(
        np.isin(ids, relevant) @ _DISCOUNTS[: len(ids)] / _DISCOUNTS[: len(relevant)].sum()
    )


def judged(space: Space, folder: Path) -> None:
    documents = list(read_documents(folder / "documents.jsonl", DocumentOptions(), []))
    lines = (folder / "queries.jsonl").read_text(encoding="utf-8").splitlines()
    queries = [json.loads(line) for line in lines]
    # Someone who wants one known document: the first sentence of every fifth is the query.
    known = [(each.text.split(" . ")[0], each.id) for each in documents[::5] if each.text.strip()]

    def show(name: str, search: Callable[[str], list[str]]) -> None:
        gains = [ndcg(search(query["text"]), query["relevant"]) for query in queries]
        error = np.std(gains) / len(gains) ** 0.5
        first = np.mean([search(text)[:1] == [id_] for text, id_ in known])
        print(f"{name:22} nDCG@10 {np.mean(gains):.3f} ± {error:.3f}, own title first {first:.3f}")

    print(f"{len(documents):,} documents, {len(queries)} queries")
    show("bm25s", bm25(documents))
    with indexed(space, documents) as search:
        for name, signals in {
            "our terms": Signals(related=False, topics=0, feedback=0, phrase=0),
            "+ related words": Signals(topics=0, feedback=0, phrase=0),
            "+ topics": Signals(feedback=0, phrase=0),
            "+ feedback": Signals(phrase=0),
            "+ phrase: default": Signals(),
        }.items():
            show(name, lambda query, signals=signals: search(query, signals=signals))


def senses(space: Space, path: Path) -> None:
    """Each sense of at least K sentences is searched with every pair of its anchors."""
    cases = {
        (word, sense): case
        for word, by_sense in json.loads(path.read_text(encoding="utf-8")).items()
        for sense, case in by_sense.items()
    }
    documents = [
        Document(f"{word} {sense} {number}", text, {})
        for (word, sense), case in cases.items()
        for number, text in enumerate(case["sentences"])
    ]

    def show(name: str, search: Callable[[str, str], list[str]]) -> None:
        shares = {
            sense: [
                sum(id_.startswith(f"{word} {sense} ") for id_ in search(word, " ".join(pair))) / K
                for pair in itertools.combinations(case["anchors"], 2)
            ]
            for (word, sense), case in cases.items()
            if len(case["sentences"]) >= K
        }
        every = np.array(list(shares.values()))  # (senses, pairs)
        worst = sorted(shares, key=lambda sense: sum(shares[sense]))[:3]
        print(
            f"{name:30} in the sense {every.mean():.3f} over {len(shares)} senses, first pair "
            f"{every[:, 0].mean():.3f}; worst:",
            *(f"{sense} {np.mean(shares[sense]):.2f}" for sense in worst),
        )

    keywords = bm25(documents)
    show("bm25s, context in the query", lambda word, context: keywords(f"{word} {context}"))
    with indexed(space, documents) as search:
        show("no context", lambda word, _: search(word))
        show("context in the query", lambda word, context: search(f"{word} {context}"))
        alone = Signals(related=False)
        show("context, no related words", lambda w, c: search(w, context=c, signals=alone))
        show("context: default", lambda word, context: search(word, context=context))


def read_wordnet(folder: Path) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """Each word's antonyms, and its synonyms."""
    antonyms, synonyms = defaultdict(set), defaultdict(set)
    for part in ("adj", "adv", "noun", "verb"):
        lines = (folder / f"data.{part}").read_text(encoding="utf-8").lower().splitlines()
        entries = [line.split() for line in lines if not line.startswith(" ")]
        synsets = {
            entry[0]: [re.sub(r"\(.*", "", w) for w in entry[4 : 4 + 2 * int(entry[3], 16) : 2]]
            for entry in entries
        }
        for entry in entries:
            words = synsets[entry[0]]
            for word in words:
                synonyms[word].update(words)
            pointers = entry[4 + 2 * len(words) :]
            for at in range(1, 1 + 4 * int(pointers[0]), 4):
                symbol, synset, _, ends = pointers[at : at + 4]
                if symbol == "!":
                    other = synsets[synset][int(ends[2:], 16) - 1]
                    antonyms[words[int(ends[:2], 16) - 1]].add(other)
    return antonyms, synonyms


def opposites(space: Space, folder: Path) -> None:
    antonyms, synonyms = read_wordnet(folder)
    lexicon = catalog(space).lexicon
    words = sorted(word for word in antonyms if word.isalpha())
    common = {word for word, row in zip(words, lexicon.rows(words)) if 0 <= row < _COMMON_WORDS}
    pairs = {word: antonyms[word] & common for word in sorted(common) if antonyms[word] & common}
    # Our own list of opposites must not flatter the measure, so its words are counted apart.
    listed = {word for word in pairs if any(stem(w) in LISTED for w in (word, *pairs[word]))}

    def show(name: str, words: Iterable[str]) -> None:
        counts = []
        for word in words:
            found = expand.expand(
                space, lexicon, word, None, expand.DEFAULT_K, expand.DEFAULT_MAX_RANK, lambda: None
            )
            related = {other.lower() for each in found for other, _ in each.related}
            # Expand gives one form of a word, so any form of an antonym counts.
            has_antonym = bool(set(map(stem, related)) & set(map(stem, pairs[word])) - {stem(word)})
            counts.append((has_antonym, len(related & synonyms[word]), len(related)))
        antonym, synonym, size = np.mean(counts, axis=0)
        print(
            f"{name:30} {len(counts):5,} words: antonym for {antonym:.1%}; "
            f"{synonym:.2f} synonyms among {size:.1f} related"
        )

    for name, group in (("not in our list", set(pairs) - listed), ("in our list", listed)):
        with patch.object(
            lexicon, "without_opposites", lambda _, __, c, k: range(len(c.words))[:k]
        ):
            show(f"{name}, unfiltered", group)
        show(f"{name}, default", group)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("space", type=Path)
    measures = {"judged": judged, "senses": senses, "wordnet": opposites}
    for name in measures:
        parser.add_argument(f"--{name}", type=Path)
    args = parser.parse_args()
    space = Space(args.space)
    for name, measure in measures.items():
        if path := getattr(args, name):
            measure(space, path)


if __name__ == "__main__":
    main()
