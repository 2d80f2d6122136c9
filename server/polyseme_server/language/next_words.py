"""Kinds of word that can follow an English word. One tells *someone*, but says *that* it is so."""

import re

_KINDS = [
    ". , ; : ! ? )",  # and the end of the text
    "a an the this these those my your his its our their some any no every each all",
    "me him her us them",
    "i he she we they there that whether if what how why",
    "it you",
    "and or but",
    "is are was were has have had will would can could",
    "into onto",
    *[
        "to",
        "of",
        "in",
        "on",
        "at",
        "for",
        "with",
        "by",
        "from",
        "about",
        "as",
        "up",
        "out",
        "off",
        "down",
        "over",
        "against",
        "through",
    ],
]
_KIND_OF = {word: kind for kind, words in enumerate(_KINDS) for word in words.split()}
_FIRST = re.compile(r"\w+|[.,;:!?)]")
KIND_COUNT = len(_KINDS) + 1  # The last is any other word.


def kind_of_next(text: str) -> int:
    """That of the text's first word or mark."""
    first = _FIRST.search(text)
    return _KIND_OF.get(first[0].lower(), len(_KINDS)) if first else 0
