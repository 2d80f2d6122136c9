"""Passing over the words of an English text that cannot have a query's terms.

Looking up every word's stem would be most of what a snippet costs. The English stemmer changes
only a word's end, so a word's first letters tell which stems it cannot have.
"""

import re
from collections.abc import Iterable

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.documents.text.segments import LONGEST_WORD

_COMPARED = 3  # letters
_CHANGED = 2  # A stem's last letters may not be the word's: dying → die.
_LETTERS = re.compile("[a-z]+")
_LETTER_BITS = 5  # In ASCII, these tell a letter in either case.
_SPACE = ord(" ")


class Beginnings:
    """The first letters that a word with one of some terms may have."""

    def __init__(self, terms: Iterable[str]) -> None:
        table = np.zeros((1 << _LETTER_BITS,) * _COMPARED, np.bool_)
        for start in {term[: _COMPARED + _CHANGED] for term in terms}:
            if letters := _LETTERS.search(start):
                certain = letters[0][:-_CHANGED] or letters[0][0]
                table[tuple([ord(letter) - ord("a") + 1 for letter in certain])] = True
        self._table = table.reshape(-1)

    def only(self, text: str) -> str:
        """The text with spaces in place of the plain words that begin otherwise."""
        data = bytearray(f"{text} ".encode())
        _blank_others(np.frombuffer(data, np.uint8), self._table)
        return data.decode()


@kernel
def _blank_others(data: np.ndarray, table: np.ndarray) -> None:
    """A plain word is one run of ASCII letters, with no later capital, and any punctuation."""
    start = letters = last_letter = beginning = 0
    is_plain = True
    for at in range(len(data)):
        byte = data[at]
        if byte == _SPACE or byte == ord("\n"):
            beginning <<= _LETTER_BITS * max(_COMPARED - letters, 0)
            if is_plain and 0 < letters <= LONGEST_WORD and not table[beginning]:
                data[start:at] = _SPACE
            start, letters, beginning, is_plain = at + 1, 0, 0, True
        elif ord("a") <= byte | 0x20 <= ord("z"):
            is_plain &= letters == 0 or (byte >= ord("a") and last_letter == at - 1)
            if letters < _COMPARED:
                beginning = beginning << _LETTER_BITS | byte % (1 << _LETTER_BITS)
            letters, last_letter = letters + 1, at
        elif byte >= 128 or ord("0") <= byte <= ord("9"):
            is_plain = False
