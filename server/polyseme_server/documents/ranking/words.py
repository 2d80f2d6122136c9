"""A query → its words, each with the terms that are the word itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

import regex

from polyseme_server.documents.text import compounds, segments
from polyseme_server.documents.text.analyzer import DOTTED, Analyzer
from polyseme_server.language.unicode import normalize

_MOST_HINTS = 300
_LEAST_NAME = 4  # Letters in a code that are a word too: COVID-19, but not XJ-9000.
_VERSION = regex.compile(r"[vV]\d+(?:\.\d+)+")  # Its number is a word too.


class Reason(IntEnum):
    SAME = auto()
    RELATED = auto()
    TYPO = auto()
    PREFIX = auto()
    COMPOUND = auto()


class Form(NamedTuple):
    """How a term matches a word of the query."""

    reason: Reason = Reason.SAME
    similarity: float = 1.0
    weight: float = 1.0


@dataclass(slots=True)
class Word:
    text: str  # as the query spells it
    forms: dict[str, Form]  # by term, its own stem first
    parts: tuple[str, ...] = ()  # Terms that match it if they stand in a row.
    joined: str = ""  # its text without joints, if it is a code
    place: int = 0  # among the query's words, stop words too
    weight: float = 1.0
    continues: bool = False  # It is a later part of a compound.
    is_initial: bool = False  # It is a lone letter in a compound, as in e-mail.
    is_quoted: bool = False  # No other word may stand in for it.
    # Filled in from the collection:
    frequency: int = 0  # how many documents have the word itself
    idf: float = 0.0

    @property
    def term(self) -> str:
        return next(iter(self.forms))

    @property
    def is_code(self) -> bool:
        return bool(self.joined) or any(map(str.isdigit, self.term))


@dataclass(slots=True)
class Words:
    main: list[Word] = field(default_factory=list)  # A hit has one of them.
    hints: list[Word] = field(default_factory=list)  # These only add to a hit's score.
    typed: list[Word] = field(default_factory=list)  # all of them in order, stop words too
    last: Word | None = None  # of the query, as it is typed
    # Rows of terms, such as "not working". They lead to a passage and a snippet, unmarked.
    implied: list[tuple[str, ...]] = field(default_factory=list)


def read_words(
    analyzer: Analyzer,
    query: str,
    quoted: Sequence[segments.Span] = (),
    *,
    keep_last: bool = False,
) -> Words:
    """Stop words count in capitals (WHO), and where there are no others (to be or not to be)."""
    typed: list[Word] = []
    hints: list[Word] = []
    in_quotes = {at for start, end in quoted for at in range(start, end)}
    for run in segments.RUN.finditer(query):
        if run.lastgroup == "compound":
            found = _compound_words(analyzer, run, hints)
        elif run.lastgroup == "ideographic":
            found = _ideographic_words(run[0], hints)
        else:
            found = _southeast_asian_words(run[0], hints)
        if run.start() in in_quotes:
            for word in found:
                word.is_quoted = True
        typed += found
    last, is_all_capitals = typed[-1] if typed else None, query.isupper()
    main = []
    for place, word in enumerate(typed):
        word.place = place
        is_name = len(word.text) > 1 and word.text.isupper() and not is_all_capitals
        is_minor = word.is_initial or analyzer.is_stop_word(word.text)
        if is_name or (keep_last and word is last) or not is_minor:
            main.append(word)
    firsts: dict[str, Word] = {}
    main = [word for word in main or typed if firsts.setdefault(word.term, word) is word]
    hints = [word for word in hints if firsts.setdefault(word.term, word) is word]
    return Words(main, hints[:_MOST_HINTS], typed, last and firsts.get(last.term))


def _word(analyzer: Analyzer, text: str, *others: str) -> Word:
    terms = [term for spelling in (text, *others) for term in analyzer.stems(spelling)]
    word = Word(text, dict.fromkeys(terms, Form()))
    humps = [text[start:end] for start, end in compounds.humps(text)]
    if len(humps) > 1 and min(map(len, humps)) > 1:  # getUser is "get user"; iPhone is one word.
        word.parts = tuple(analyzer.stems(hump)[0] for hump in humps)
    return word


def _compound_words(analyzer: Analyzer, run: regex.Match[str], hints: list[Word]) -> list[Word]:
    compound = run[0]
    spans = compounds.parts(compound)
    start, end = (run.start() + edge for edge in spans[-1])
    if compounds.is_dotted(run.string, start, end):
        hints.append(_plain(DOTTED + analyzer.spelling(run.string[start:end])))
    words = _part_words(analyzer, compound, spans, hints)
    for word in words[1:]:
        word.continues = True
    return words


def _part_words(
    analyzer: Analyzer, compound: str, spans: list[segments.Span], hints: list[Word]
) -> list[Word]:
    parts, whole = [compound[start:end] for start, end in spans], compounds.joined(compound, spans)
    if not whole:
        return [_word(analyzer, part) for part in parts]
    together = Word(compound[: spans[-1][1]], _word(analyzer, whole).forms)
    if analyzer.is_stop_word(together.text):
        return [together]
    if compounds.has_number(whole) or all(len(part) == 1 for part in parts):
        together.parts, together.joined = tuple(analyzer.stems(part)[0] for part in parts), whole
        names = [p for p in parts if (p.isalpha() and len(p) >= _LEAST_NAME) or p[-1] in "+#"]
        names += parts[1:] if _VERSION.fullmatch(compound) else []
        return [*(_word(analyzer, name) for name in names), together]
    hints.append(together)
    words = [_word(analyzer, part, whole) for part in parts]
    for word in words:
        word.is_initial = len(word.text) == 1
    return words


def _ideographic_words(run: str, hints: list[Word]) -> list[Word]:
    """A dictionary cuts a name differently in different company, so its words count as pairs."""
    run = normalize("NFKC", run)
    hints += [_plain(gram, 0.5) for size in (2, 1) for gram in segments.grams(run, size)]
    words = (run[start:end] for start, end in segments.dictionary_words(run))
    return [_plain(pair) for word in words for pair in segments.grams(word, 2) or [word]]


def _southeast_asian_words(run: str, hints: list[Word]) -> list[Word]:
    """Runs of three letters find a word wherever the dictionary joined it to another."""
    hints += [_plain(gram, 0.4) for gram in segments.grams(run, 3)]
    words = [_plain(run[start:end]) for start, end in segments.dictionary_words(run)]
    for word in words:
        if 3 < len(word.text) <= segments.LONGEST_WORD:
            word.parts = tuple(segments.grams(word.text, 3))
    return words


def _plain(term: str, weight: float = 1) -> Word:
    return Word(term, {term: Form()}, weight=weight)
