"""The differences of spelling that a search ignores."""

import unicodedata

import regex

from polyseme_server.unicode import normalize

# In other scripts a mark is a vowel or a consonant, as it is in the Cyrillic й.
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}е])\p{M}+")
_OPTIONAL_SIGN = regex.compile(r"[\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\p{DI}]")
_FOREIGN_DIGIT = regex.compile(r"[^\D0-9]")
# Letters that Unicode does not take apart.
_PLAIN = str.maketrans(
    dict(zip("łøđðħŧıςأإآٱىیکة", "loddhtiσااااييكه")) | {"œ": "oe", "æ": "ae", "þ": "th", "ß": "ss"}
)
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_DOTLESS_I = ("tr", "az")


def lowered(word: str, language: str = "") -> str:
    """As a stemmer expects it: with its accents, but without Arabic and Hebrew vowel signs."""
    if language in _DOTLESS_I:
        word = normalize("NFC", word).replace("I", "ı")
    if word.isascii():
        return word.lower()
    word = normalize("NFKC", _OPTIONAL_SIGN.sub("", word)).replace("İ", "i").lower()
    return _FOREIGN_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), word)


def unaccented(word: str) -> str:
    """For a word in lower case."""
    if word.isascii():
        return word
    return normalize("NFC", _ACCENT.sub("", normalize("NFD", word))).translate(_PLAIN)


def umlauts_spelled_out(word: str) -> str:
    return word.translate(_UMLAUTS)
