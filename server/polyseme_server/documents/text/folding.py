"""The differences of spelling that a search ignores."""

import unicodedata

import regex

from polyseme_server.language.accents import OPTIONAL_SIGN
from polyseme_server.language.unicode import normalize

_FOREIGN_DIGIT = regex.compile(r"[^\D0-9]")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_DOTLESS_I = ("tr", "az")


def lowered(word: str, language: str = "") -> str:
    """As a stemmer expects it: with its accents, but without Arabic and Hebrew vowel signs."""
    if language in _DOTLESS_I:
        word = normalize("NFC", word).replace("I", "ı")
    if word.isascii():
        return word.lower()
    word = normalize("NFKC", OPTIONAL_SIGN.sub("", word)).replace("İ", "i").lower()
    word = word.replace("⁄", "/")  # of ½
    return _FOREIGN_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), word)


def umlauts_spelled_out(word: str) -> str:
    return word.translate(_UMLAUTS)
