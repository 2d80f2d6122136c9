"""The marks that writers often leave out, in the scripts that have such marks."""

import regex

from polyseme_server.language.unicode import normalize

# In other scripts a mark is a vowel or a consonant, as it is in the Cyrillic й.
_ACCENT = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}е])\p{M}+|(?<=[аиоуыэюяі])[\u0300\u0301]"  # The latter is stress.
)
# Hebrew's and Arabic's vowel signs, and what is never shown.
OPTIONAL_SIGN = regex.compile(r"[\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\p{DI}]")
# Letters that Unicode does not take apart.
_PLAIN = str.maketrans(
    dict(zip("łøđðħŧıςأإآٱىیکة", "loddhtiσااااييكه")) | {"œ": "oe", "æ": "ae", "þ": "th", "ß": "ss"}
)


def unaccented(word: str) -> str:
    """For a word in lower case."""
    if word.isascii():
        return word
    decomposed = normalize("NFD", OPTIONAL_SIGN.sub("", word))
    return normalize("NFC", _ACCENT.sub("", decomposed)).translate(_PLAIN)
