"""A query → its words, each with the terms that are the word itself."""

from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

from polyseme_server.documents.text import segments
from polyseme_server.documents.text.analyzer import Analyzer
from polyseme_server.language.unicode import normalize

_MOST_HINTS = 300
_LEAST_NAME = 4  # Letters in a code that are a word too: COVID-19, but not XJ-9000.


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
    parts: tuple[str, ...] = ()  # Terms that match it if they stand in a row,
    slop: int = 0  # with at most this many others among them.
    place: int = 0  # among the query's words, stop words too
    weight: float = 1.0
    continues: bool = False  # It is a later part of a compound.
    # Filled in from the collection:
    frequency: int = 0  # how many documents have the word itself
    idf: float = 0.0

    @property
    def term(self) -> str:
        return next(iter(self.forms))

    @property
    def is_code(self) -> bool:
        return bool(self.parts and not self.slop) or any(map(str.isdigit, self.text))


@dataclass(slots=True)
class Words:
    main: list[Word] = field(default_factory=list)  # A hit has one of them.
    hints: list[Word] = field(default_factory=list)  # These only add to a hit's score.
    last: Word | None = None  # of the query, as it is typed


def read_words(analyzer: Analyzer, query: str, *, keep_last: bool = False) -> Words:
    """Stop words count in capitals (WHO), and where there are no others (to be or not to be)."""
    found: list[Word] = []
    hints: list[Word] = []
    for run in segments.RUN.finditer(query):
        if run.lastgroup == "compound":
            found += (parts := _compound_words(analyzer, run[0], hints))
            for part in parts[1:]:
                part.continues = True
        elif run.lastgroup == "ideographic":
            found += _ideographic_words(run[0], hints)
        else:
            found += _southeast_asian_words(run[0], hints)
    last, is_all_capitals = found[-1] if found else None, query.isupper()
    main = []
    for place, word in enumerate(found):
        word.place = place
        is_name = len(word.text) > 1 and word.text.isupper() and not is_all_capitals
        if is_name or (keep_last and word is last) or not analyzer.is_stop_word(word.text):
            main.append(word)
    firsts: dict[str, Word] = {}
    main = [word for word in main or found if firsts.setdefault(word.term, word) is word]
    hints = [word for word in hints if firsts.setdefault(word.term, word) is word]
    return Words(main, hints[:_MOST_HINTS], last and firsts.get(last.term))


def _word(analyzer: Analyzer, text: str, *others: str) -> Word:
    terms = [term for spelling in (text, *others) for term in analyzer.stems(spelling)]
    return Word(text, dict.fromkeys(terms, Form()))


def _compound_words(analyzer: Analyzer, compound: str, hints: list[Word]) -> list[Word]:
    if compound.isalpha():
        return [_word(analyzer, compound)]
    spans = segments.parts(compound)
    parts = [compound[start:end] for start, end in spans]
    if not (whole := segments.joined(compound, spans)):
        return [_word(analyzer, part) for part in parts]
    together = Word(compound[: spans[-1][1]], _word(analyzer, whole).forms)
    if analyzer.is_stop_word(together.text):
        return [together]
    if any(map(str.isdigit, whole)) or all(len(part) == 1 for part in parts):
        together.parts = tuple(analyzer.stems(part)[0] for part in parts)
        names = [p for p in parts if (p.isalpha() and len(p) >= _LEAST_NAME) or p[-1] in "+#"]
        return [*(_word(analyzer, name) for name in names), together]
    hints.append(together)
    return [_word(analyzer, part, whole) for part in parts if len(part) > 1]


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
            word.parts, word.slop = tuple(segments.grams(word.text, 3)), 2
    return words


def _plain(term: str, weight: float = 1) -> Word:
    return Word(term, {term: Form()}, weight=weight)
