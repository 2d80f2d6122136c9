"""Which English words are sexual terms, swear words or slurs. obscenity.txt lists them."""

import re
from functools import cache
from pathlib import Path

_PART = re.compile(r"[^\W_]+")
_STRETCHED = re.compile(r"(.)\1\1+")


def is_obscene(word: str) -> bool:
    """In any case, as a plural, stretched ("fuuuck"), or as a part of a phrase or compound."""
    listed, excepted = _patterns()
    word = word.casefold()
    spellings = {word, _STRETCHED.sub(r"\1", word), _STRETCHED.sub(r"\1\1", word)}
    forms = spellings.union(*map(_PART.findall, spellings))
    return any(listed.fullmatch(form) and not excepted.fullmatch(form) for form in forms)


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    entries = [entry for line in lines if not line.startswith("#") for entry in line.split()]
    listed = [entry for entry in entries if not entry.startswith("!")]
    return _any_of(listed), _any_of([entry[1:] for entry in entries if entry.startswith("!")])


def _any_of(entries: list[str]) -> re.Pattern[str]:
    choices = "|".join(re.escape(entry).replace(r"\*", "[a-z]*") for entry in entries)
    return re.compile(f"(?:{choices})s?")
