"""What the server accepts. Each default lies above what callers bring in earnest."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from polyseme_server.errors import InvalidRequest
from polyseme_server.options import option

MEGABYTE = 1 << 20


def _limit(default: int, meaning: str) -> int:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class Limits:
    """The fields are those of the `Limits` message."""

    k: int = _limit(10_000, "words in one ranking")
    batch_size: int = _limit(10_000, "queries, pairs, texts, entries or documents in one call")
    results: int = _limit(1_000_000, "the sum of k over the rankings of one call")
    word_length: int = _limit(4096, "characters in a word")
    context_length: int = _limit(20_000, "characters in a context or a query text")
    set_size: int = _limit(10_000, "words in a relation's set, or on one side of a query")
    list_size: int = _limit(100_000, "words in an allow list or an exclude list")
    message_bytes: int = _limit(4 << 20, "bytes in one message, either way")
    subsets: int = _limit(64, "stored subsets in a space")
    spaces: int = _limit(1000, "spaces in the data folder")
    concurrent_calls: int = _limit(64, "calls running in one worker; further ones wait")
    call_seconds: int = _limit(120, "seconds of work in a call that only reads")
    call_megabytes: int = _limit(256, "megabytes of memory that one call may need")

    @property
    def streamed_bytes(self) -> int:
        """A stream sends its message at this size, so one that is not read holds little."""
        return self.message_bytes // 32

    def excess(self, name: str, value: int) -> str:
        """The words of a refusal."""
        cap = getattr(self, name)
        return f"{value} is over the limit of {cap} for {name}; {self._setting(name)} raises it"

    def check(self, name: str, value: int, field: str) -> None:
        if value > getattr(self, name):
            raise InvalidRequest(field, self.excess(name, value))

    def check_reply(self, size: int) -> None:
        if size > self.message_bytes:
            excess = self.excess("message_bytes", size)
            raise InvalidRequest("request", f"ask for less at a time: the reply's size of {excess}")

    def words(self, words: Iterable[str], name: str, field: str) -> list[str]:
        """The words as a list, if there are no more than limit `name` allows and none too long."""
        listed = list(words)
        self.check(name, len(listed), field)
        self.check("word_length", max(map(len, listed), default=0), field)
        return listed

    def word(self, word: str, field: str) -> str:
        self.check("word_length", len(word), field)
        return word

    def _setting(self, name: str) -> str:
        return f"the server's {option(f'max_{name}')}"
