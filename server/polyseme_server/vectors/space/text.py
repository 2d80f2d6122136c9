"""Running text → words of the space."""

from typing import NamedTuple

import regex

from polyseme_server.language.sentences import UNSPACED
from polyseme_server.storage.key_table import MISSING
from polyseme_server.vectors.segments.merged import MergedSegments

# Letters and digits, joined by inner punctuation (don't, e-mail, u.s, at&t), as well as c++, c#
# and duck|NOUN.
WORD = regex.compile(r"(\w+(?:['’.&\-‐‑\xad]\w+)*(?:(?:\+\+|#|\|[A-Z_]+)(?!\w))?)")
_PART = regex.compile(r"[^\W_]+")
_UNSPACED_RUN = regex.compile(f"[{UNSPACED}]{{5}}")  # A shorter one may well be one word.
CLITIC = regex.compile(r"(?i)['’](?:s|re|ve|ll|d|m)$")
_NEGATED = regex.compile(r"(?i)(.+)n['’]t")
_IRREGULAR = {"ca": "can", "wo": "will", "ai": "is", "sha": "shall"}  # as they stand before n't


class Tokens(NamedTuple):
    """Aligned lists, in the text's order. Punctuation is left out."""

    words: list[str]
    ranks: list[int]  # MISSING where the space lacks the word


def tokenize(text: str, space: MergedSegments) -> Tokens:
    """A compound that the space lacks is read as its parts; "apple's" is always read as "apple"."""
    if space.holds_ids:  # They stand between spaces or commas, and are never read as their parts.
        words = text.split()
        bare = [w if r != MISSING else w.strip(",;.") for w, r in zip(words, space.find(words))]
        return Tokens(bare, space.find(bare).tolist())
    words = WORD.findall(text)
    if "'" in text or "’" in text:
        words = [uncontracted(word) for word in words]
    ranks = space.find(words).tolist()
    if MISSING not in ranks:
        return Tokens(words, ranks)
    tokens = Tokens([], [])
    for word, rank in zip(words, ranks):
        parts = [word]
        if rank == MISSING:
            parts = [each for part in _PART.findall(word) for each in segmented(part)]
        tokens.words.extend(parts)
        tokens.ranks.extend([rank] if parts == [word] else space.find(parts).tolist())
    return tokens


def segmented(word: str) -> list[str]:
    """The words of a run of Chinese, Japanese or Thai, by ICU's dictionaries. Others stay whole."""
    if word.isascii() or not _UNSPACED_RUN.search(word):
        return [word]
    from icu4py.breakers import WordBreaker

    return [part for part in WordBreaker(word, "en") if _PART.search(part)]


def uncontracted(word: str) -> str:
    """Without an English 's, 'll or n't."""
    word = CLITIC.sub("", word) or word
    if not (negated := _NEGATED.fullmatch(word)):
        return word
    verb = _IRREGULAR.get(negated[1].lower(), negated[1])
    return verb.upper() if word.isupper() else verb


def word_parts(word: str) -> list[str]:
    """The pieces that a phrase such as ice_cream has in running text, without case."""
    return _PART.findall(word.casefold())


def other_number(word: str) -> list[str]:
    """What its singular or plural may be, by the regular English endings. Not for short words."""
    if len(word) < 4:
        return []
    if word[-1] not in "sxh":
        return [word + "s", word[:-1] + "ies"] if word[-1] == "y" else [word + "s"]
    if word.endswith("ies"):
        return [word[:-1], word[:-3] + "y"]
    if word.endswith(("ss", "x", "ch", "sh")):
        return [word + "es"]
    if word.endswith(("sses", "xes", "ches", "shes")):
        return [word[:-2]]
    return [word[:-1]] if word[-1] == "s" else [word + "s"]
