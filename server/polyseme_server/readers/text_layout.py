"""How a text file of vectors is laid out, and how one of its lines splits into word and numbers."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from polyseme_server.errors import SourceError, quoted
from polyseme_server.readers import limits
from polyseme_server.readers.numbers import DECIMAL, is_number, parse_row, wrong_width
from polyseme_server.readers.word2vec_header import Header, is_header

# NNSE's header lines look just like rows, so only their names tell them from hashtags.
NNSE_HEADERS = ("#singVals", "#target")


def fields_of(line: str) -> list[str]:
    """Only spaces and tabs separate: other white space is part of a word."""
    return list(filter(None, line.rstrip(" \t\r\n").replace("\t", " ").split(" ")))


def count_numbers(fields: list[str]) -> int:
    """How many fields at the end are numbers. The first field is a word, whatever it spells."""
    return next((n for n, f in enumerate(fields[:0:-1]) if not is_number(f)), len(fields) - 1)


@dataclass(frozen=True)
class Layout:
    dimensions: int
    header: Header | None
    skipped_lines: int  # Comments, the header and blank lines above the first row.
    writes_integers: bool  # If the file's numbers never look like `11`, `apollo 11` is a word.

    @classmethod
    def of(cls, sample: list[tuple[int, str]]) -> "Layout":
        """From the first lines that are not blank, with their numbers."""
        rows = [(number, fields_of(line)) for number, line in sample]
        widths = Counter(count_numbers(f) for _, f in rows if not f[0].startswith("#"))
        widths = widths or Counter(count_numbers(fields) for _, fields in rows)
        dimensions = next((width for width, _ in widths.most_common() if width), 0)
        header, skipped = None, 0
        while rows and _is_comment(rows[0][1], dimensions):
            skipped = rows.pop(0)[0]
        if rows and is_header(first := " ".join(rows[0][1]).encode(errors="replace")):
            skipped = rows.pop(0)[0]
            header = Header.parse(first, skipped)
            dimensions = header.dimensions
        elif not rows:
            raise SourceError("the file holds no vectors")
        elif not dimensions:
            found = quoted(" ".join(rows[0][1]))
            raise SourceError(f"line {rows[0][0]}: expected a word and its numbers, found {found}")
        else:
            limits.check_shape(0, dimensions, f"line {rows[0][0]} has")
        integers = any(f.isdigit() for _, fields in rows for f in fields[1:][-dimensions:])
        return cls(dimensions, header, skipped, integers)

    def split(self, line: str, number: int) -> tuple[str, NDArray[np.float32]]:
        """The word may hold spaces: it is whatever precedes the last `dimensions` fields."""
        fields = fields_of(line)
        pieces = len(fields) - self.dimensions
        if pieces == 0 and line[0] in " \t" and all(map(is_number, fields)):
            word = line[: line.index(fields[0]) - 1]  # The word is itself white space, or empty.
            return word, parse_row(fields, number, word)
        found = count_numbers(fields)
        # A lone bad value among numbers is reported as such; anything else is a wrong width.
        if pieces < 1 or (pieces > 1 and found < self.dimensions):
            raise self._wrong_width(fields, found, number)
        word, separator = _leading_fields(line, pieces)
        values = fields[pieces:]
        if pieces > 1 and not self._ends_word(fields[pieces - 1], word, separator, values):
            raise self._wrong_width(fields, found, number)
        return word, parse_row(values, number, word)

    def _ends_word(self, piece: str, word: str, separator: str, values: list[str]) -> bool:
        """Whether `piece` belongs to the word, and is not one number too many."""
        if "\t" in word:
            return False
        if "\t" in separator or not DECIMAL.fullmatch(piece):
            # Two rows run together must not pass for one long word.
            return "\t" in separator or sum("." in f and is_number(f) for f in word.split()) < 2
        return piece.isdigit() and not self.writes_integers and not any(map(str.isdigit, values))

    def _wrong_width(self, fields: list[str], found: int, number: int) -> SourceError:
        word = " ".join(fields[: len(fields) - found])
        if len(fields) - found > 1 and is_number(fields[1]):
            word, found = fields[0], len(fields) - 1
        hint = "; if the word ends in a number, put a tab after it" * (found > self.dimensions)
        return wrong_width(f"line {number}", word, found, self.dimensions, hint)


def _is_comment(fields: list[str], dimensions: int) -> bool:
    if fields[0] in NNSE_HEADERS:
        return True
    found = count_numbers(fields)
    has_prose = len(fields) == 1 or not is_number(fields[1])
    return fields[0].startswith("#") and has_prose and found != dimensions


def _leading_fields(line: str, count: int) -> tuple[str, str]:
    """The first `count` fields with the spaces between them, and the separator that follows."""
    fields = re.finditer(r"([^ \t]+)([ \t]*)", line)
    first = last = next(fields)
    for _ in range(count - 1):
        last = next(fields)
    return line[first.start() : last.end(1)], last[2]
