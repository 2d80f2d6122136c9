"""What callers ask, and the parts that answers share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

DEFAULT_K = 10

# Running text, or words in no order.
ContextInput = str | Sequence[str]


@dataclass
class Relation:
    """The sets are the words; the positive and negative words; or the concept and its members."""

    kind: Literal["interchangeable", "opposite", "relative"]
    sets: dict[str, Sequence[str]]  # by the field that errors name
    two_sided: bool = False


class TopDimensions(NamedTuple):
    relation: Relation
    amount: int


# A stored subset's name, dimensions by number, or a relation's top dimensions.
SubsetInput = str | list[int] | TopDimensions


@dataclass(slots=True)
class Remarks:
    """How a request's words were read. It is filled in on the way to the answer."""

    resolved: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, None] = field(default_factory=dict)  # an ordered set
    guessed: dict[str, None] = field(default_factory=dict)  # likewise
    context_applied: bool = False
    guess_unknown: bool = False
    skip_missing: bool = False
    only_respelled: bool = False  # Words found as they were given are left out of `resolved`.
