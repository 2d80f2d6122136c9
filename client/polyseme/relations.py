"""Relations, for asking a query to run on their top dimensions."""

from collections.abc import Iterable
from dataclasses import dataclass

from polyseme.v1 import polyseme_pb2 as pb


def word_list(words: str | Iterable[str]) -> list[str]:
    """A lone string is one word, not its letters."""
    return [words] if isinstance(words, str) else list(words)


@dataclass(frozen=True)
class TopDimensions:
    """Stands for dimensions that the server works out within the same call."""

    message: pb.TopDimensions


class Relation:
    message: pb.Relation
    words: list[str]  # of all its sets

    def top(self, k: int) -> TopDimensions:
        return TopDimensions(pb.TopDimensions(relation=self.message, count=k))


class Interchangeable(Relation):
    def __init__(self, words: Iterable[str]) -> None:
        self.words = word_list(words)
        self.message = pb.Relation(interchangeable={"words": self.words})


class Opposite(Relation):
    def __init__(
        self, positive: Iterable[str], negative: Iterable[str], two_sided: bool = False
    ) -> None:
        positive, negative = word_list(positive), word_list(negative)
        self.words = positive + negative
        sets = {"positive": positive, "negative": negative, "two_sided": two_sided}
        self.message = pb.Relation(opposite=sets)


class Relative(Relation):
    def __init__(self, concept: str, members: Iterable[str]) -> None:
        self.words = [concept, *word_list(members)]
        self.message = pb.Relation(relative={"concept": concept, "members": self.words[1:]})
