"""word2vec's first line, `WORDS DIMENSIONS`, shared by its text and binary forms."""

import re
from dataclasses import dataclass

from polyseme_server.readers import limits
from polyseme_server.readers.batches import ReadReport

_HEADER = re.compile(rb"[ \t]*(-?\d{1,40})[ \t]+(-?\d{1,40})\s*")


def is_header(line: bytes) -> bool:
    return _HEADER.fullmatch(line) is not None


@dataclass(frozen=True)
class Header:
    words: int
    dimensions: int

    @classmethod
    def parse(cls, line: bytes, number: int) -> "Header":
        words, dimensions = map(int, line.split())
        limits.check_shape(words, dimensions, f"line {number}: the header claims")
        return cls(words, dimensions)

    def compare(self, rows: int, report: ReadReport) -> None:
        if rows != self.words:
            report.warnings.append(f"the header says {self.words} words, but the file has {rows}")
