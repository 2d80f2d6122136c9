"""English words that are grammar more than meaning: articles, pronouns, prepositions."""

from pathlib import Path

_WORDS = frozenset(Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").split())


def is_function_word(word: str) -> bool:
    """In any case, and with or without its apostrophe."""
    return word.lower().replace("'", "") in _WORDS
