"""What the measures of context methods ask of a server."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from polyseme import Client, InvalidArgumentError, NotFoundError
from polyseme_server.errors import UserError, quoted
from polyseme_server.language.sentences import occurrences
from polyseme_server.storage.spellings import untagged
from polyseme_server.vectors.space.contexts import METHODS, SENSES

NONE = "none"  # In a method's place: the word without its context, which is the baseline.
SUBSTITUTES = "substitutes"  # In a method's place: that call, and not Neighbors.
FREQUENT = 50_000  # Neighbors are taken from so many words.


def usable_methods(client: Client, asked: Sequence[str]) -> list[str]:
    """Those that were asked for, or else all that the space supports."""
    facts = client.describe()
    supported = [
        name for name, method in METHODS.items() if facts.senses or not method.needs_senses
    ]
    if not facts.context_model:  # The default method is then the same.
        supported = [name for name in supported if name != SENSES.name]
    return list(dict.fromkeys(asked)) or supported


def why_unusable(client: Client, word: str) -> str:
    try:
        return "" if any(client.vectors([word])[0]) else "has a zero vector"
    except NotFoundError:
        return "is not in the space"


def neighbors(client: Client, word: str, sentence: str, method: str, k: int) -> list[str]:
    if method == NONE:
        return client.neighbors(word, k, max_rank=FREQUENT).words
    with naming(word, sentence):
        if method == SUBSTITUTES:
            has_word = occurrences(untagged(word), sentence)
            return client.substitutes(word, sentence, k, None, FREQUENT).words if has_word else []
        return client.neighbors(word, k, sentence, method, max_rank=FREQUENT).words


@contextmanager
def naming(word: str, sentence: str) -> Iterator[None]:
    """Say which case a server refused."""
    try:
        yield
    except InvalidArgumentError as error:
        raise UserError(f"{quoted(word)} in {quoted(sentence)}: {error}") from error
