"""English words, as Expand and Embed judge them."""

from collections.abc import Sized

from polyseme_server.documents.text.analyzer import analyzer
from polyseme_server.documents.text.languages import ENGLISH
from polyseme_server.documents.text.segments import LONGEST_WORD
from polyseme_server.errors import InvalidRequest

MAX_WORDS = 256


def check_word_count(words: Sized) -> None:
    if len(words) > MAX_WORDS:
        raise InvalidRequest("query", f"has {len(words)} different words; the limit is {MAX_WORDS}")


def is_stop_word(word: str) -> bool:
    return analyzer(ENGLISH).is_stop_word(word)


def content_words(words: list[str]) -> list[str]:
    """Those that say something, or all if none does ("to be or not to be").

    Capitals make a name of a stop word (IT, WHO), unless the whole text is in capitals.
    """
    shouted = all(word == word.upper() for word in words)
    names = {word for word in words if len(word) > 1 and word.isupper() and not shouted}
    return [word for word in words if word in names or not is_stop_word(word)] or words


def can_relate(word: str) -> bool:
    """Whether the word's neighbors could stand in for it. Those of a number or a code cannot."""
    return (
        1 < len(word) <= LONGEST_WORD
        and word[0].isalpha()
        and (word.isalpha() or not any(map(str.isdigit, word)))
        and not is_stop_word(word)
    )
