"""A text → the terms under which it is indexed.

Its *row* has one term for each word, the same whatever the word's case and accents. Phrases go by
it. The *other* terms find a word in further ways: preorder for pre-order, or muenchen for München.
"""

import hashlib
import itertools
import operator
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

import regex

from polyseme_server.documents.text import compounds, languages, segments
from polyseme_server.documents.text.folding import lowered, umlauts_spelled_out
from polyseme_server.documents.text.segments import LONGEST_WORD, Span
from polyseme_server.language.accents import unaccented
from polyseme_server.language.unicode import normalize

# Marks before a term or a spelling.
ENDING = "-"  # It is written backwards, so that endings can be looked up.
INNER = "^"  # It is inside a longer word, so that JavaScript is only a lesser match for Java.
DOTTED = "."  # It follows a dot, so that .NET is a better match than net.

_RULES = 2  # Raise this with any change to what an index holds: collections are indexed again.
_PUNCTUATION = "!\"'()*,:;?[]“”„«»"
_THOUSANDS = regex.compile(r"\d{1,3}(?:\.\d{3})+")
_REMEMBERED_CHUNKS = 400_000


class Analysis(NamedTuple):
    """Of a chunk, which is what stands between spaces, or of a run in one."""

    row: Sequence[str]
    others: Sequence[str]
    spellings: Sequence[str]  # unstemmed, for typos and prefixes


def bare(chunk: str) -> str:
    """Without the punctuation around it that changes no term."""
    return chunk.lstrip(_PUNCTUATION).rstrip(_PUNCTUATION + ".")


class Remembered(dict[str, tuple[str, ...]]):
    """Most chunks of a text have been seen before, and a dict is 30 times quicker than analysis."""

    def __init__(self, analyse: Callable[[str], tuple[str, ...]]) -> None:
        self._analyse = analyse
        self.loaded: set[str] = set()  # the checksums of the lists that it has loaded

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        found = self._analyse(chunk)
        if len(chunk) <= 30 and len(found) <= 6:
            if len(self) >= _REMEMBERED_CHUNKS:
                self.clear()
            self[chunk] = found
        return found

    def load(self, listing: str) -> None:
        """Each line has a chunk, and then what analysing it gives."""
        lines = listing.split("\n")
        if len(self) + len(lines) < _REMEMBERED_CHUNKS:
            self.update({line[0]: tuple(line[1:]) for line in map(str.split, lines) if line})

    def of(self, text: str) -> Iterator[str]:
        return itertools.chain.from_iterable(map(self.__getitem__, text.split()))

    def joined(self, text: str) -> str:
        return " ".join([" ".join(self.of(window)) for _, window in segments.windows(text)])


class Analyzer:
    """For one language. Threads may share it."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.has_compounds = language in languages.WITH_COMPOUNDS
        self.terms = Remembered(self._chunk_terms)  # by chunk: its row, then its others
        self.spellings = Remembered(self._chunk_spellings)
        self._stemmers = threading.local()
        self._stop_list = _stop_list(language)

    def analyse(self, chunk: str) -> Analysis:
        """Nothing is remembered."""
        if _is_plain_word(chunk):
            stems = self.stems(chunk)
            return Analysis(stems[:1], stems[1:], self._spellings([chunk]))
        whole: tuple[list[str], list[str], list[str]] = [], [], []
        for run in segments.RUN.finditer(chunk):
            for so_far, more in zip(whole, self._run(run)[0]):
                so_far += more
        return Analysis(*whole)

    def row(self, text: str) -> tuple[str, ...]:
        """The terms that a text must have in a row, to have this one as a phrase."""
        return tuple(term for chunk in text.split() for term in self.analyse(bare(chunk)).row)

    def find(self, text: str, wanted: set[str]) -> list[tuple[int, int, str]]:
        """Where the text has each of these terms."""
        chunks, found, at = text.split(), [], 0
        for chunk, terms in zip(chunks, map(self.terms.__getitem__, chunks)):
            if wanted.isdisjoint(terms):
                continue
            at = segments.next_chunk(text, chunk, at)
            if len(terms) == 1 and (word := bare(chunk)).isalpha():
                start = at + chunk.index(word)
                found.append((start, start + len(word), terms[0]))
            else:
                tokens = self._tokens(chunk, wanted)
                found += [(at + start, at + end, term) for start, end, term in tokens]
            at += len(chunk)
        return found

    def stems(self, word: str) -> tuple[str, ...]:
        """Stemmers need accents and people leave them out, so a word may have two or three.

        The first is that of the word without accents.
        """
        if word[:1] == INNER:
            return tuple(INNER + stem for stem in self.stems(word[1:]))
        if len(word) > LONGEST_WORD:
            return (self.spelling(word),)
        word = lowered(word, self.language)
        if not word or word[0].isdigit():
            return self._numerals(word)
        if word.isascii():
            return (self._stem(word),)
        forms = [unaccented(word), word]
        if self.language == languages.ENGLISH:  # German's own stemmer reads oe as ö.
            forms.append(umlauts_spelled_out(word))
        return tuple(dict.fromkeys(unaccented(self._stem(form)) for form in dict.fromkeys(forms)))

    def spelling(self, word: str) -> str:
        """Without case and accents."""
        if len(word) > LONGEST_WORD:
            word = word.lower()
            return word[0] + hashlib.blake2b(word.encode(), digest_size=16).hexdigest()
        return word.lower() if word.isascii() else unaccented(lowered(word))

    def is_stop_word(self, word: str) -> bool:
        word = lowered(word[:LONGEST_WORD], self.language).replace("’", "'")
        return self._stop_list(word)

    def _chunk_terms(self, chunk: str) -> tuple[str, ...]:
        row, others, _ = self.analyse(bare(chunk))
        return (*row, *others)

    def _chunk_spellings(self, chunk: str) -> tuple[str, ...]:
        word = bare(chunk)
        return tuple(
            self._spellings([word]) if _is_plain_word(word) else self.analyse(word).spellings
        )

    def _tokens(self, chunk: str, wanted: set[str]) -> Iterator[tuple[int, int, str]]:
        for run in segments.RUN.finditer(chunk):
            (row, others, _), spans = self._run(run)
            terms = [*row, *others]
            for term, (start, end) in zip(terms, () if wanted.isdisjoint(terms) else spans):
                if term in wanted:
                    yield run.start() + start, run.start() + end, term

    def _run(self, run: regex.Match[str]) -> tuple[Analysis, Iterable[Span]]:
        """With the spans, in the run, of its row and then of its other terms.

        In scripts without spaces, runs of characters serve for prefixes and slips too.
        """
        text = run[0]
        if run.lastgroup == "ideographic":
            usual = normalize("NFKC", text)
            pairs = list(map(operator.add, usual, usual[1:]))
            return Analysis(list(usual), pairs, ()), segments.ideographic_spans(text)
        if run.lastgroup == "southeast_asian":
            threes = [(at, at + 3) for at in range(len(text) - 2)] or [(0, len(text))]
            words = sorted(set(segments.dictionary_words(text)).difference(threes))
            row, others = ([text[start:end] for start, end in spans] for spans in (threes, words))
            return Analysis(row, others, ()), threes + words
        return self._compound(run)

    def _compound(self, run: regex.Match[str]) -> tuple[Analysis, list[Span]]:
        text, offset = run[0], run.start()
        spans = compounds.parts(text)
        words = [(text[start:end], (start, end)) for start, end in spans]
        for part, (at, _) in words[:]:
            for word, (start, end) in compounds.inner_words(part):
                words.append((INNER + word, (at + start, at + end)))
        words += compounds.joinings(text, spans)

        row, others = [], []
        for number, (word, span) in enumerate(words):
            stems = self.stems(word)
            if number < len(spans):
                row.append(stems[0])
                stems = stems[1:]
            others += [(stem, span) for stem in stems]
        start, end = spans[-1]
        if compounds.is_dotted(run.string, offset + start, offset + end):
            others.append((DOTTED + self.spelling(text[start:end]), (start, end)))
        spellings = self._spellings([word for word, _ in words])
        analysis = Analysis(row, [term for term, _ in others], spellings)
        return analysis, spans + [span for _, span in others]

    def _spellings(self, words: list[str]) -> list[str]:
        found = [self.spelling(word) for word in words if len(word) <= LONGEST_WORD]
        if self.has_compounds:
            found += [ENDING + word[::-1] for word in found if len(word) > 6 and word[0] != INNER]
        return found

    def _numerals(self, number: str) -> tuple[str, ...]:
        if self.language != languages.ENGLISH and _THOUSANDS.fullmatch(number):
            return number.replace(".", ""), number
        return (number.replace(",", ""),)

    def _stem(self, word: str) -> str:
        script = "LATIN" if word < "ɐ" else unicodedata.name(word[0], "").partition(" ")[0]
        stemmers = vars(self._stemmers)
        if script not in stemmers:
            language = languages.language_of_script(script, self.language)
            stemmers[script] = languages.stemmer(language)
        return (stemmers[script] and stemmers[script].stemWord(word)) or word


@cache
def analyzer(language: str) -> Analyzer:
    return Analyzer(language)


@cache
def analysis_version() -> str:
    """An index that was made under another might not open, or not have a query's terms."""
    from icu4py import icu_version_info

    libraries = ", ".join(f"{name} {version(name)}" for name in ("PyStemmer", "tantivy"))
    return f"rules {_RULES}, ICU {icu_version_info[0]}, {libraries}"


def _is_plain_word(chunk: str) -> bool:
    """Most chunks are, and need no search for their parts."""
    if not chunk.isalpha():
        return chunk.isdigit() and chunk.isascii()
    is_of_spaced_script = chunk.isascii() or max(chunk) < "\N{THAI CHARACTER KO KAI}"
    return is_of_spaced_script and (chunk[1:].islower() or chunk.isupper())


def _stop_list(language: str) -> Callable[[str], bool]:
    if language not in languages.WITH_STOP_WORDS:
        english = languages.language_of_script("LATIN", language) == languages.ENGLISH
        return (languages.ENGLISH_STOP_WORDS if english else frozenset()).__contains__
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    stop_filter = Filter.stopword(languages.name(language))
    keep = TextAnalyzerBuilder(Tokenizer.raw()).filter(stop_filter).build()
    lock = threading.Lock()

    def is_listed(word: str) -> bool:
        with lock:
            return not keep.analyze(word)

    return is_listed
