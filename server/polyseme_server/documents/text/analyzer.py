"""A text → the terms under which it is indexed."""

import hashlib
import itertools
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.metadata import version

import regex

from polyseme_server.documents.text import languages, segments
from polyseme_server.documents.text.folding import lowered, umlauts_spelled_out
from polyseme_server.documents.text.segments import LONGEST_WORD, Span
from polyseme_server.language.accents import unaccented

ENDING = "-"  # Marks a spelling that is written backwards, so that endings can be looked up.

_RULES = 1  # Raise this with any change to the terms of a text: collections are indexed again.
_PUNCTUATION = "!\"'()*,.:;?[]"
_THOUSANDS = regex.compile(r"\d{1,3}(?:\.\d{3})+")
_REMEMBERED_CHUNKS = 400_000


class Remembered(dict[str, tuple[str, ...]]):
    """Most chunks of a text have been seen before, and a dict is 30 times quicker than analysis."""

    def __init__(self, analyse: Callable[[str], tuple[str, ...]]) -> None:
        self._analyse = analyse

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        found = self._analyse(chunk)
        if len(chunk) <= 30 and len(found) <= 6:
            if len(self) >= _REMEMBERED_CHUNKS:
                self.clear()
            self[chunk] = found
        return found

    def of(self, text: str) -> Iterator[str]:
        return itertools.chain.from_iterable(map(self.__getitem__, text.split()))

    def joined(self, text: str) -> str:
        return " ".join([" ".join(self.of(window)) for _, window in segments.windows(text)])


class Analyzer:
    """For one language. Threads may share it."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.has_compounds = language in languages.WITH_COMPOUNDS
        self.terms = Remembered(self.chunk_terms)  # by chunk
        self.spellings = Remembered(self.chunk_spellings)  # unstemmed, for typos and prefixes
        self._stemmers = threading.local()
        self._stop_list = _stop_list(language)

    def chunk_terms(self, chunk: str) -> tuple[str, ...]:
        if (word := chunk.strip(_PUNCTUATION)).isascii() and word.isalpha():
            return self.stems(word)
        runs = segments.RUN.finditer(chunk)
        return tuple(itertools.chain.from_iterable([self._run_terms(run)[0] for run in runs]))

    def chunk_spellings(self, chunk: str) -> tuple[str, ...]:
        if (word := chunk.strip(_PUNCTUATION)).isascii() and word.isalpha():
            found = [word.lower()] if len(word) <= LONGEST_WORD else []
        else:
            # In the other scripts, runs of characters serve for prefixes and slips.
            compounds = (run[0] for run in segments.RUN.finditer(chunk) if run["compound"])
            words = [word for compound in compounds for word, _ in _words(compound)]
            found = [self.spelling(word) for word in words if len(word) <= LONGEST_WORD]
        if self.has_compounds:
            found += [ENDING + word[::-1] for word in found if len(word) > 6]
        return tuple(found)

    def find(self, text: str, wanted: set[str]) -> list[tuple[int, int, str]]:
        """Where the text has each of these terms."""
        chunks, found, at = text.split(), [], 0
        if self.language == languages.ENGLISH:  # Its stemmer keeps a word's first letter.
            firsts = "".join([term[:1] for term in wanted])
            firsts += firsts.upper()
            chunks = [
                chunk
                for chunk in chunks
                if chunk[0] in firsts or not (chunk.isalpha() and chunk.isascii())
            ]
        for chunk, terms in zip(chunks, map(self.terms.__getitem__, chunks)):
            if wanted.isdisjoint(terms):
                continue
            at = segments.next_chunk(text, chunk, at)
            if chunk.isalpha() and chunk.isascii():
                found.append((at, at + len(chunk), terms[0]))
            else:
                tokens = self._tokens(chunk, wanted)
                found += [(at + start, at + end, term) for start, end, term in tokens]
            at += len(chunk)
        return found

    def stems(self, word: str) -> tuple[str, ...]:
        """Stemmers need accents and people leave them out, so a word may have two or three."""
        if len(word) > LONGEST_WORD:
            return (self.spelling(word),)
        word = lowered(word, self.language)
        if not word or word[0].isdigit():
            return self._numerals(word)
        if word.isascii():
            return (self._stem(word),)
        forms = [word, unaccented(word)]
        if self.language == languages.ENGLISH:  # German's own stemmer reads oe as ö.
            forms.append(umlauts_spelled_out(word))
        return tuple(dict.fromkeys(unaccented(self._stem(form)) for form in forms))

    def spelling(self, word: str) -> str:
        """Without case and accents."""
        if len(word) > LONGEST_WORD:
            word = word.lower()
            return word[0] + hashlib.blake2b(word.encode(), digest_size=16).hexdigest()
        return unaccented(lowered(word))

    def is_stop_word(self, word: str) -> bool:
        word = lowered(word[:LONGEST_WORD], self.language).replace("’", "'")
        return self._stop_list(word)

    def _tokens(self, chunk: str, wanted: set[str]) -> Iterator[tuple[int, int, str]]:
        for run in segments.RUN.finditer(chunk):
            terms, spans = self._run_terms(run)
            for term, (start, end) in zip(terms, () if wanted.isdisjoint(terms) else spans):
                if term in wanted:
                    yield run.start() + start, run.start() + end, term

    def _run_terms(self, run: regex.Match[str]) -> tuple[list[str], Iterable[Span]]:
        text = run[0]
        if run.lastgroup == "ideographic":
            return segments.ideographic_terms(text), segments.ideographic_spans(text)
        if run.lastgroup == "southeast_asian":
            spans = segments.southeast_asian_spans(text)
            return [text[start:end] for start, end in spans], spans
        found = [(term, span) for word, span in _words(text) for term in self.stems(word)]
        return [term for term, _ in found], [span for _, span in found]

    def _numerals(self, number: str) -> tuple[str, ...]:
        if self.language != languages.ENGLISH and _THOUSANDS.fullmatch(number):
            return number, number.replace(".", "")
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


def _words(compound: str) -> list[tuple[str, Span]]:
    """Its parts, then the whole without joints."""
    parts = segments.parts(compound)
    words = [(compound[start:end], (start, end)) for start, end in parts]
    whole = segments.joined(compound, parts)
    return [*words, (whole, (0, parts[-1][1]))] if whole else words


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
