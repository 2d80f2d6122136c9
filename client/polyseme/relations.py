"""Relations, for asking a query to run on their top dimensions."""

from dataclasses import dataclass

from polyseme._arguments import Key, Keys, key, keys
from polyseme.v1 import polyseme_pb2 as pb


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
    def __init__(self, words: Keys) -> None:
        self.words = keys(words, "words")
        self.message = pb.Relation(interchangeable={"words": self.words})


class Opposite(Relation):
    def __init__(self, positive: Keys, negative: Keys, two_sided: bool = False) -> None:
        positive, negative = keys(positive, "positive"), keys(negative, "negative")
        self.words = positive + negative
        sets = {"positive": positive, "negative": negative, "two_sided": two_sided}
        self.message = pb.Relation(opposite=sets)


class Relative(Relation):
    def __init__(self, concept: Key, members: Keys) -> None:
        self.words = [key(concept, "concept"), *keys(members, "members")]
        self.message = pb.Relation(relative={"concept": self.words[0], "members": self.words[1:]})
