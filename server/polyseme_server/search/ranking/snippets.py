"""Why a document was found: its best passage, and the words that answer the query's."""

import itertools
from collections.abc import Iterable, Iterator
from operator import not_
from typing import NamedTuple

import regex

from polyseme_server.search.ranking.words import Form, Word
from polyseme_server.search.text import segments
from polyseme_server.search.text.analyzer import Analyzer
from polyseme_server.search.text.segments import Span

SNIPPET_LENGTH = 240  # characters

_MOST_PLACES = 2000  # in one text. Past them, only words that were not seen yet are looked for.
_SENTENCE_START = regex.compile(r"(?r)[.!?]\s+|[。！？\n]\s*")
_SPACE = regex.compile(r"\s+")
_LAST_SPACE = regex.compile(r"(?r)\s+")


class Place(NamedTuple):
    start: int
    end: int
    word: int  # its number in the query
    form: Form


class Passage(NamedTuple):
    value: float
    start: int
    end: int
    marks: list[int]  # starts and ends in turn, from `start`


class Explanation(NamedTuple):
    field: int
    snippet: str
    start: int  # in the field's text
    marks: list[int]
    matches: list[tuple[str, str, Form]]  # a query word, and the document's that answers it best


class Explainer:
    def __init__(self, analyzer: Analyzer, words: list[Word]) -> None:
        self._analyzer = analyzer
        self._words = words
        self._terms = _terms(words)
        self._answers: dict[str, list[tuple[int, Form]]] = {}  # by term
        for number, word in enumerate(words):
            for term, form in word.forms.items():
                self._answers.setdefault(term, []).append((number, form))
        self._parted = [(number, word.parts) for number, word in enumerate(words) if word.parts]

    def explain(self, texts: list[str]) -> Explanation:
        best: dict[int, tuple[float, int, str, Form]] = {}  # by word
        passages = []
        for field, text in enumerate(texts):
            places = self._places(text)
            for start, end, word, form in places:
                found = form.weight, min(end - start, len(self._words[word].text))
                if word not in best or found > best[word][:2]:
                    best[word] = (*found, text[start:end][: segments.LONGEST_WORD], form)
            passage = self._passage(text, places)
            passages.append((passage.value, min(len(text), SNIPPET_LENGTH), field, passage))
        *_, field, (_, start, end, marks) = max(passages)
        matches = [
            (self._words[word].text[: segments.LONGEST_WORD], spelling, form)
            for word, (_, _, spelling, form) in sorted(best.items())
        ]
        return Explanation(field, texts[field][start:end], start, marks, matches)

    def _places(self, text: str) -> list[Place]:
        """In the order of their starts."""
        places: list[Place] = []
        for offset, window in segments.windows(text) if self._words else ():
            if len(places) > _MOST_PLACES:
                seen = {place.word for place in places}
                unseen = _terms(w for number, w in enumerate(self._words) if number not in seen)
                if not unseen:
                    break
                if unseen.isdisjoint(self._analyzer.terms.of(window)):
                    continue
            tokens = self._find(window, offset, self._terms)
            places += [
                Place(start, end, word, form)
                for start, end, term in tokens
                for word, form in self._answers.get(term, ())
            ]
            for word, parts in self._parted:
                places += [Place(*span, word, Form()) for span in _in_a_row(tokens, parts)]
        return sorted(places)

    def _find(self, text: str, offset: int, wanted: set[str]) -> list[tuple[int, int, str]]:
        chunks, found, at = text.split(), [], 0
        lacks_them = map(wanted.isdisjoint, map(self._analyzer.terms.__getitem__, chunks))
        for chunk in itertools.compress(chunks, map(not_, lacks_them)):
            at = _whole_chunk(text, chunk, at)
            for start, end, term in self._analyzer.tokens(chunk, wanted):
                found.append((offset + at + start, offset + at + end, term))
            at += len(chunk)
        return found

    def _passage(self, text: str, places: list[Place]) -> Passage:
        value, first, last = self._densest(places)
        start, end = _around(text, first, last)
        marks: list[int] = []
        for left, right, _, _ in places:
            if start <= left < end:
                left, right = left - start, min(right, end) - start
                if marks and left < marks[-1]:
                    marks[-1] = max(marks[-1], right)
                else:
                    marks += left, right
        return Passage(value, start, end, marks)

    def _densest(self, places: list[Place]) -> tuple[float, int, int]:
        """The span of a snippet's length whose different words are worth most, and their worth."""
        best = 0.0, 0, 0
        latest: dict[tuple[int, float], int] = {}  # where each word last started, by its weight
        for start, end, word, form in places:
            latest[word, form.weight] = start
            worth: dict[int, float] = {}
            first = start
            for (other, weight), seen in latest.items():
                if end - seen <= SNIPPET_LENGTH or seen == start:
                    worth[other] = max(worth.get(other, 0), weight * self._words[other].idf)
                    first = min(first, seen)
            if (value := sum(worth.values())) > best[0] + 1e-9:
                best = value, first, end
        return best


def _terms(words: Iterable[Word]) -> set[str]:
    return {term for word in words for term in (*word.forms, *word.parts)}


def _in_a_row(tokens: list[tuple[int, int, str]], parts: tuple[str, ...]) -> Iterator[Span]:
    """Where the parts follow each other, or overlap, with no more than a joint between two."""
    begun: dict[int, Span] = {}  # by how many parts it has
    for start, end, term in tokens:
        if term in parts:
            for had, (first, last) in [*begun.items(), (0, (start, start))]:
                if had < len(parts) and parts[had] == term and start - last <= 3:
                    begun[had + 1] = first, end
            if whole := begun.pop(len(parts), None):
                yield whole


def _whole_chunk(text: str, chunk: str, at: int) -> int:
    """Where it next stands by itself."""
    while True:
        at = text.index(chunk, at)
        end = at + len(chunk)
        if (not at or text[at - 1].isspace()) and (end == len(text) or text[end].isspace()):
            return at
        at = end


def _around(text: str, first: int, last: int) -> tuple[int, int]:
    """A snippet with this span, from a sentence's start if there is room, and cut at spaces."""
    last = min(last, first + SNIPPET_LENGTH)
    size = len(text.rstrip()) if len(text) - first < 2 * SNIPPET_LENGTH else len(text)
    start = max(0, last - SNIPPET_LENGTH)
    if start:
        middle = max(start, min((first + last - SNIPPET_LENGTH) // 2, size - SNIPPET_LENGTH))
        edge = (
            _SENTENCE_START.search(text, start - 1, first)
            or _SPACE.search(text, max(middle - 1, 0), first)
            or _LAST_SPACE.search(text, start - 1, first)
        )
        start = edge.end() if edge else _word_edges(text, middle, first + 1)[0]
    elif space := _SPACE.match(text, 0, first or len(text)):
        start = space.end()
    if (end := start + SNIPPET_LENGTH) >= size:
        return start, max(start, size)
    edge = _LAST_SPACE.search(text, max(last, start + 1), end + 1)
    return start, edge.start() if edge else _word_edges(text, last, end + 1)[-1]


def _word_edges(text: str, low: int, high: int) -> list[int]:
    """From low to below high, in a text without spaces. Inside a word, if there is none."""
    margin = max(0, low - 20)
    edges = (margin + end for _, end in segments.dictionary_words(text[margin : high + 20]))
    return [edge for edge in edges if low <= edge < high] or [high - 1]
