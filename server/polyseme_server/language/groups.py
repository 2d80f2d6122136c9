"""Words for groups of people. Vectors from the web put insults and pornography beside them."""

from pathlib import Path

_LINES = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
_ROWS = [line.split() for line in _LINES if not line.startswith("#")]
_KIND_OF = {word: kind for kind, row in enumerate(_ROWS) for word in row}


def kind_of_group(word: str) -> int | None:
    """A number that is the same for all faiths, say, or all origins. None for any other word."""
    return _KIND_OF.get(word, _KIND_OF.get(word.removesuffix("s")))


def is_of_kind(word: str, kind: int | None) -> bool:
    return kind in (kind_of_group(word), kind_of_group(f"+{word}"))


def is_demeaning(word: str) -> bool:
    """When it is said of such a group."""
    return kind_of_group(f"!{word}") is not None
