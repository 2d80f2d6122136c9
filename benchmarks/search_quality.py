"""How well Search ranks, and how often Expand gives an opposite.

    python -m benchmarks.search_quality SPACE_DIR [--judged DIR ...] [--encoder MODEL] [--signals]
                                        [--reranker MODEL] [--senses FILE] [--wordnet DIR]

--judged has documents.jsonl, and queries.jsonl with each query's `text` and `relevant` ids.
         Or a query has its answer's `document`, `start` and `end`, for the first passage to hold.
--signals also ranks without each signal.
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
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import bm25s
import numpy as np

from polyseme_server.documents import expand
from polyseme_server.documents.catalog import Catalog
from polyseme_server.documents.lexicon import Lexicon
from polyseme_server.documents.passages import cut
from polyseme_server.documents.ranking.hits import explained_hits
from polyseme_server.documents.ranking.rerank import Weights
from polyseme_server.documents.ranking.search import Search, rank
from polyseme_server.documents.storage import lifecycle
from polyseme_server.documents.storage.collection import Settings
from polyseme_server.documents.text import languages
from polyseme_server.language.dictionary import stem
from polyseme_server.readers.documents import Document, DocumentOptions, read_documents
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.stored import open_space

K = 10
NAME = "quality-benchmark"
_DISCOUNTS = 1 / np.log2(np.arange(2, K + 2))
_COMMON_WORDS = 50_000

Answer = tuple[str, int, int]  # a document's id, and where its best passage starts and ends


@contextmanager
def indexed(
    space: Space, documents: Iterable[Document], **models: Any
) -> Iterator[Callable[..., list[Answer]]]:
    """Gives a search."""
    path, lexicon = lifecycle.collection_path(space.path, NAME), Lexicon(space)
    lifecycle.create(path, Settings(**models), documents)
    collection = Catalog().get(path)

    def search(query: str, **options: Any) -> list[Answer]:
        ranking = rank(collection, lexicon, Search(query, K, **options))
        hits = explained_hits(collection, ranking, 1, 1)
        return [(hit.id, *hit.passages[0].place[1:]) for hit in hits]

    try:
        yield search
    finally:
        lifecycle.delete(path)


def bm25(documents: Sequence[Document], in_passages: bool = False) -> Callable[[str], list[Answer]]:
    """bm25s with its default settings and the language's stemmer, or on runs of characters."""
    wholes = {document.id: document.fields["text"] for document in documents}
    answers = [
        (id_, *span)
        for id_, text in wholes.items()
        for span in (cut(text) if in_passages else [(0, len(text))])
    ]
    texts = [wholes[id_][start:end] for id_, start, end in answers]
    language = languages.recognise(texts[: languages.SAMPLE_TEXTS])
    stemmer, stop_words = languages.stemmer(language), "en" if language == "en" else None

    def terms(text: str) -> list[str]:
        if size := {"ja": 2, "th": 3, "zh": 2}.get(language):
            letters = "".join(text.lower().split())
            return [letters[at : at + size] for at in range(len(letters))]
        options = {"return_ids": False, "show_progress": False}
        return bm25s.tokenize(text, stopwords=stop_words, stemmer=stemmer, **options)[0]

    engine = bm25s.BM25()
    engine.index(list(map(terms, texts)), show_progress=False)

    def search(query: str) -> list[Answer]:
        found, scores = engine.retrieve([terms(query) or [""]], k=K, show_progress=False)
        return [answers[number] for number in found[0][scores[0] > 0]]

    return search


def gain(answers: Sequence[Answer], query: dict[str, Any]) -> float:
    """nDCG@10, or whether the first passage holds the answer."""
    if "relevant" in query:
        found = np.isin([id_ for id_, *_ in answers], query["relevant"])
        return float(found @ _DISCOUNTS[: len(found)] / _DISCOUNTS[: len(query["relevant"])].sum())
    id_, start, end = answers[0] if answers else ("", 0, 0)
    return float(id_ == query["document"] and start <= query["start"] and query["end"] <= end)


def judged(space: Space, folder: Path, args: argparse.Namespace) -> None:
    documents = list(read_documents(folder / "documents.jsonl", DocumentOptions(), []))
    lines = (folder / "queries.jsonl").read_text(encoding="utf-8").splitlines()
    queries = [json.loads(line) for line in lines]
    in_passages = "relevant" not in queries[0]

    def show(name: str, search: Callable[[str], list[Answer]]) -> None:
        gains = [gain(search(query["text"]), query) for query in queries]
        error, second = np.std(gains) / len(gains) ** 0.5, np.mean(gains[1::2])
        print(f"  {name:26} {np.mean(gains):.3f} ± {error:.3f}; every second query {second:.3f}")

    def show_without(search: Callable[..., list[Answer]], *signals: str) -> None:
        for signal in signals if args.signals else ():
            show(f"  no {signal}", partial(search, weights=Weights(**{signal: 0})))

    measure = "the first passage holds the answer" if in_passages else "nDCG@10"
    print(f"{folder.name}: {measure}, for {len(queries)} queries in {len(documents):,} documents")
    show("bm25s", bm25(documents, in_passages))
    with indexed(space, documents, reranker=args.reranker) as search:
        show("default", search)
        show_without(search, "closeness", "subject", "feedback")
        if args.reranker:
            show("re-ranked", partial(search, rerank=True))
    if args.encoder:
        with indexed(space, documents, encoder=args.encoder, reranker=args.reranker) as search:
            show("with the encoder", search)
            show_without(search, "feedback_with_vector")
            if args.reranker:
                show("with it, re-ranked", partial(search, rerank=True))


def senses(space: Space, path: Path) -> None:
    """Each sense of at least K sentences is searched with every pair of its anchors."""
    cases = {
        (word, sense): case
        for word, by_sense in json.loads(path.read_text(encoding="utf-8")).items()
        for sense, case in by_sense.items()
    }
    documents = [
        Document(f"{word} {sense} {number}", {"text": text})
        for (word, sense), case in cases.items()
        for number, text in enumerate(case["sentences"])
    ]

    def show(name: str, search: Callable[[str, str], list[Answer]]) -> None:
        shares = {
            sense: [
                sum(id_.startswith(f"{word} {sense} ") for id_, *_ in search(word, " ".join(pair)))
                / K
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
    words = sorted(word for word in antonyms if word.isalpha())
    common = {word for word, row in zip(words, space.find(words)) if 0 <= row < _COMMON_WORDS}
    pairs = {word: antonyms[word] & common for word in sorted(common) if antonyms[word] & common}

    def show(name: str, words: Iterable[str]) -> None:
        counts = []
        for word in words:
            found = expand.expand(space, word)
            related = {other.lower() for each in found for other, _ in each.related}
            # Expand gives one form of a word, so any form of an antonym counts.
            has_antonym = bool(set(map(stem, related)) & set(map(stem, pairs[word])) - {stem(word)})
            counts.append((has_antonym, len(related & synonyms[word]), len(related)))
        antonym, synonym, size = np.mean(counts, axis=0)
        print(
            f"{name:30} {len(counts):5,} words: antonym for {antonym:.1%}; "
            f"{synonym:.2f} synonyms among {size:.1f} related"
        )

    with patch.object(Lexicon, "_not_opposite", lambda *given: range(len(given[3]))[: given[5]]):
        show("unfiltered", pairs)
    show("default", pairs)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("space", type=Path)
    parser.add_argument("--judged", type=Path, nargs="+", default=[])
    parser.add_argument("--encoder")
    parser.add_argument("--reranker")
    parser.add_argument("--signals", action="store_true")
    parser.add_argument("--senses", type=Path)
    parser.add_argument("--wordnet", type=Path)
    args = parser.parse_args()
    space = open_space(args.space)
    for folder in args.judged:
        judged(space, folder, args)
    if args.senses:
        senses(space, args.senses)
    if args.wordnet:
        opposites(space, args.wordnet)


if __name__ == "__main__":
    main()
