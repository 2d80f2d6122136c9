"""Texts as the engine reads them. Each different chunk is analysed once."""

import itertools
from functools import cache

from polyseme_server.documents.text.analyzer import Analyzer, bare
from polyseme_server.documents.text.segments import windows

GAP = "\x01"  # The engine gives it a place, so that no phrase crosses it, and then drops it.
BETWEEN_ITEMS = f" {GAP} "  # of a list

_ASIDE = "\x02"  # around the terms that take no place in their text's row
_LONGEST_KEPT = 40  # characters of a chunk. Longer ones seldom come again.
_MOST_KEPT = 1_000_000
_MOST_LISTED = 150_000


class EngineTexts(dict[str, str]):
    """From a chunk to its terms, so that no Python code runs for one that was seen before."""

    def __init__(self, analyzer: Analyzer, spellings: set[str] | None = None) -> None:
        """`spellings` gathers those of every text."""
        self._analyse = analyzer.analyse
        self._spellings = spellings

    def marked(self, text: str) -> bytes:
        """Its chunks' terms in a row, for `arranged`."""
        lookup = self.__getitem__
        rows = [" ".join(map(lookup, window.split())) for _, window in windows(text)]
        return " ".join([*rows, ""]).encode()

    def chunk_terms(self, chunk: str) -> list[str]:
        """The same as the analyzer's `terms`, without analysing the chunk again."""
        return self[chunk].replace(_ASIDE, "").replace(GAP, "").split()

    def listing(self) -> str:
        """The first chunks that it saw, for the analyzer's `terms` to load."""
        first = itertools.islice(self.items(), _MOST_LISTED)
        lines = [" ".join(pair) for pair in first if _ASIDE not in pair[0] and GAP not in pair[0]]
        return "\n".join(lines).replace(_ASIDE, "").replace(GAP, "")

    def __missing__(self, chunk: str) -> str:
        word = bare(chunk)
        if word == GAP:
            terms = GAP
        elif word != chunk:
            terms = self[word]
        else:
            row, others, spellings = self._analyse(word)
            terms = " ".join(row)
            if others:
                terms += _ASIDE + BETWEEN_ITEMS + BETWEEN_ITEMS.join(others) + _ASIDE
            if self._spellings is not None:
                self._spellings.update(spellings)
        if len(chunk) <= _LONGEST_KEPT:
            if len(self) >= _MOST_KEPT:
                self.clear()
            self[chunk] = terms
        return terms


def arranged(marked: bytes) -> str:
    """Terms with spaces between them: a text's row, then each other term after a gap."""
    pieces = marked.decode().split(_ASIDE)
    return "".join(pieces[::2] + pieces[1::2])


@cache
def shared_texts(analyzer: Analyzer) -> EngineTexts:
    """For small writes, which mostly repeat the chunks of earlier ones."""
    return EngineTexts(analyzer)
