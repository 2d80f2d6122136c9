"""Why a document was found: its best passage, and the words that answer the query's."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple

import regex

from polyseme_server.documents.ranking.beginnings import Beginnings
from polyseme_server.documents.ranking.words import Form, Words
from polyseme_server.documents.text import segments
from polyseme_server.documents.text.analyzer import Analyzer
from polyseme_server.documents.text.languages import ENGLISH
from polyseme_server.documents.text.segments import LONGEST_WORD, Span

SNIPPET_LENGTH = 240  # characters, unless the caller chooses

_SENTENCE_START = regex.compile(r"[.!?]\s+|[。！？\n]\s*")
_LAST_SENTENCE_START = regex.compile(f"(?r){_SENTENCE_START.pattern}")
_LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")
_SPACE = regex.compile(r"\s+")
_LAST_SPACE = regex.compile(r"(?r)\s+")


Occurrence = tuple[int, int, int, Form]  # a span, the number of the word that it matches, and how
# Given the numbers of the words that were found: the others that a document has, each in a text.
Elsewhere = Callable[[Container[int]], Iterable[tuple[int, str]]]


class Explanation(NamedTuple):
    """A snippet, and the reasons for a hit."""

    field: int
    snippet: str
    start: int  # in the field's text
    marks: list[int]
    matches: list[tuple[str, str, Form]]  # a query word, and the document's that answers it best
    worths: list[tuple[int, float]]  # of the texts' best snippets, by their numbers; best first


class Explainer:
    """For one query. Its main words are numbered from 0, and the rows that it implies follow."""

    def __init__(self, analyzer: Analyzer, query: Words, snippet_length: int) -> None:
        self.snippet_length = snippet_length
        self._analyzer = analyzer
        self._words = words = query.main
        self._texts = [word.text[:LONGEST_WORD] for word in words]
        self._answers: dict[str, list[tuple[int, Form]]] = {}  # by term
        for number, word in enumerate(words):
            for term, form in word.forms.items():
                self._answers.setdefault(term, []).append((number, form))
        rows = [word.parts for word in words] + query.implied
        self._rows = [(number, row) for number, row in enumerate(rows) if row]
        self._terms = set(self._answers).union(*rows)
        self._beginnings = Beginnings(self._terms) if analyzer.language == ENGLISH else None
        # A phrase is worth more than all the words, wherever else those stand together.
        total = sum([word.idf for word in words])
        self._worths = [word.idf + total * (word.is_quoted and bool(word.parts)) for word in words]
        self._worths += [total / len(words) for _ in query.implied]

    def explain(self, texts: list[str], elsewhere: Elsewhere | None = None) -> Explanation:
        """Of the texts of a document, or of a part of one."""
        best: dict[int, tuple[Form, str]] = {}  # by word
        passages = []
        for field, text in enumerate(texts):
            found = self._occurrences(text, self._terms)
            value, first, last = self._densest(found)
            found = self._of_words(found)
            _keep_best(best, text, found)
            passages.append((value, min(len(text), self.snippet_length), field, first, last, found))
        for number, text in elsewhere(best.keys()) if elsewhere else ():
            word = self._words[number]
            found = self._occurrences(text, {*word.forms, *word.parts})
            _keep_best(best, text, self._of_words(found))
        passages.sort(reverse=True)
        _, _, field, first, last, found = passages[0]
        start, end = _around(texts[field], first, last, self.snippet_length)
        worths = [(number, value) for value, _, number, *_ in passages]
        matches = [(self._texts[n], spelling, form) for n, (form, spelling) in sorted(best.items())]
        snippet = texts[field][start:end]
        return Explanation(field, snippet, start, _marks(found, start, end), matches, worths)

    def _occurrences(self, text: str, terms: set[str]) -> list[Occurrence]:
        """In the order of their starts."""
        if not terms:
            return []
        found: list[Occurrence] = []
        candidates = self._beginnings.only(text) if self._beginnings else text
        tokens = self._analyzer.find(candidates, terms)
        for start, end, term in tokens:
            for word, form in self._answers.get(term, ()):
                found.append((start, end, word, form))
        for word, row in self._rows:
            for start, end in _in_a_row(text, tokens, row):
                found.append((start, end, word, Form()))
        return sorted(found)

    def _of_words(self, found: list[Occurrence]) -> list[Occurrence]:
        count = len(self._words)
        return [each for each in found if each[2] < count] if self._rows else found

    def _densest(self, found: list[Occurrence]) -> tuple[float, int, int]:
        """The worth and the span of the passage whose different words are worth most."""
        best = 0.0, 0, 0
        inside: dict[int, tuple[int, float]] = {}  # by word: its last start and worth, oldest first
        value = 0.0
        for start, end, word, form in found:
            while inside and end - inside[oldest := next(iter(inside))][0] > self.snippet_length:
                value -= inside.pop(oldest)[1]
            worth, had = form.weight * self._worths[word], inside.get(word, (0, 0.0))[1]
            if worth >= had:
                inside.pop(word, None)
                inside[word] = start, worth
                if (value := value + worth - had) > best[0] + 1e-9:
                    best = value, next(iter(inside.values()))[0], end
        return best


def _keep_best(best: dict[int, tuple[Form, str]], text: str, found: list[Occurrence]) -> None:
    for start, end, word, form in found:
        if word not in best or form.weight > best[word][0].weight:
            best[word] = form, text[start:end][:LONGEST_WORD]


def _marks(found: list[Occurrence], start: int, end: int) -> list[int]:
    """Starts and ends in turn, in the snippet. Those that overlap are joined."""
    marks: list[int] = []
    for left, right, _, _ in found:
        if start <= left < end:
            left, right = left - start, min(right, end) - start
            if marks and left < marks[-1]:
                marks[-1] = max(marks[-1], right)
            else:
                marks += left, right
    return marks


def _in_a_row(
    text: str, tokens: list[tuple[int, int, str]], parts: tuple[str, ...]
) -> Iterator[Span]:
    """Where the parts follow each other, or overlap, with no other word between two."""
    begun: dict[int, Span] = {}  # by how many parts it has
    for start, end, term in tokens:
        if term in parts:
            for had, (first, last) in [*begun.items(), (0, (start, start))]:
                if parts[had] == term and not _LETTER_OR_DIGIT.search(text, last, start):
                    begun[had + 1] = first, end
            if whole := begun.pop(len(parts), None):
                yield whole


def _around(text: str, first: int, last: int, length: int) -> tuple[int, int]:
    """A snippet with this span, from a sentence's start if there is room, and cut at spaces."""
    last = min(last, first + length)
    size = len(text.rstrip()) if len(text) - first < 2 * length else len(text)
    start = max(0, last - length)
    if start:
        middle = max(start, min((first + last - length) // 2, size - length))
        edge = (
            _SENTENCE_START.search(text, max(size - length - 1, 0), first)  # to fill the last one
            or _LAST_SENTENCE_START.search(text, start - 1, first)
            or _SPACE.search(text, max(middle - 1, 0), first)
            or _LAST_SPACE.search(text, start - 1, first)
        )
        start = edge.end() if edge else _word_edges(text, middle, first + 1)[0]
    elif space := _SPACE.match(text, 0, first or len(text)):
        start = space.end()
    if (end := start + length) >= size:
        return start, max(start, size)
    edge = _LAST_SPACE.search(text, max(last, start + 1), end + 1)
    return start, edge.start() if edge else _word_edges(text, last, end + 1)[-1]


def _word_edges(text: str, low: int, high: int) -> list[int]:
    """From low to below high, in a text without spaces. Inside a word, if there is none."""
    margin = max(0, low - 20)
    edges = (margin + end for _, end in segments.dictionary_words(text[margin : high + 20]))
    return [edge for edge in edges if low <= edge < high] or [high - 1]
