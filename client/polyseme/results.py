"""What calls return: plain lists, tuples and dataclasses. Notebooks show them as tables.

`space_version` tells which build of the space answered.
`resolved` maps each word asked about to the word of the space that it was taken for.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from polyseme import _display
from polyseme._frames import frame, with_fields
from polyseme.vectors import Vector
from polyseme.vectors import Vectors as Vectors


class ScoredWord(NamedTuple):
    word: str
    score: float
    rank: int  # in the vocabulary, from 0


class Ranking(list[ScoredWord]):
    """Words, best first."""

    fields: list[dict[str, Any]] | None = None  # each one's, if `with_fields` asked for them
    space_version: str

    @property
    def words(self) -> list[str]:
        return [item.word for item in self]

    def to_pandas(self) -> Any:
        """A row for each word. Fields, if they were asked for, are further columns."""
        return frame(self._records(), ScoredWord._fields)

    def _records(self) -> list[dict[str, Any]]:
        fields = self.fields or [{}] * len(self)
        return [with_fields(item._asdict(), own, "query") for item, own in zip(self, fields)]

    def _repr_html_(self) -> str:
        return _display.ranking(self)


class Neighbors(Ranking):
    resolved: dict[str, str]
    skipped_words: list[str]  # of the context and the filters, that the space lacks
    guessed_words: list[str]
    context_applied: bool

    def _repr_html_(self) -> str:
        return _display.ranking(self, _display.word_notes(self.skipped_words, self.guessed_words))


Ranked = TypeVar("Ranked", bound=Ranking)


class Rankings(list[Ranked]):
    """The answers to a batch. None stands for a query that `missing="skip"` passed over."""

    def to_pandas(self) -> Any:
        """A row for each word found, with the number of its `query`."""
        answers = [(number, each) for number, each in enumerate(self) if each]
        rows = [{"query": number} | row for number, each in answers for row in each._records()]
        return frame(rows, ["query", *ScoredWord._fields])


class Distances(list[float]):
    """One for each word."""

    words: list[str]
    space_version: str

    def to_pandas(self) -> Any:
        return frame(list(zip(self.words, self)), ["word", "distance"])


class Similarities(list[float]):
    """One score for each pair, or None where `missing="skip"` passed one over."""

    pairs: list[list[Any]]
    guessed_words: list[str]
    resolved: dict[str, str]
    skipped_words: list[str]
    context_applied: bool
    space_version: str

    def to_pandas(self) -> Any:
        rows = [(*pair, score) for pair, score in zip(self.pairs, self)]
        return frame(rows, ["first", "second", "score"])

    def _repr_html_(self) -> str:
        notes = _display.word_notes(self.skipped_words, self.guessed_words)
        return _display.ranking(list(enumerate(self)), notes, ["pair", "score"])


class SenseId(int):
    """It knows which senses it counts among, so a build with other senses refuses it."""

    senses_version = ""


class Entry(NamedTuple):
    """What `scan` yields."""

    key: str
    vector: Vector | None  # as it was written; None without `with_vectors`
    fields: dict[str, Any]


class Upserted(NamedTuple):
    added: int
    replaced: int


@dataclass(frozen=True)
class Sense:
    id: int
    words: list[str]  # its label
    before: float
    after: float
    members: list[int]  # the senses merged into this one


class Substitutes(Neighbors):
    """Each score estimates the chance that a person would give the word."""

    senses: list[Sense]  # of the word that is replaced, the strongest in the sentence first
    model: str  # what read the sentence: "built-in", a context model's name, or "senses"


@dataclass(frozen=True)
class Contextualized:
    word: str
    vector: list[float] = field(repr=False)
    senses: list[Sense]
    skipped_words: list[str]
    context_applied: bool
    space_version: str

    def to_pandas(self) -> Any:
        """A row for each sense."""
        return frame(list(map(vars, self.senses)), list(Sense.__annotations__))

    def _repr_html_(self) -> str:
        full = max((max(sense.before, sense.after) for sense in self.senses), default=1)

        def cells(sense: Sense) -> list[object]:
            bars = [_display.bar(strength, full) for strength in (sense.before, sense.after)]
            return [sense.id, ", ".join(sense.words), *bars]

        notes = _display.word_notes(self.skipped_words)
        if not self.context_applied:
            notes.append("No context was applied.")
        headings = ["sense", f"of {self.word}", "before", "after"]
        return _display.table(headings, self.senses, cells, notes)


@dataclass(frozen=True)
class Discrimination:
    word: str
    label: str  # the best
    scores: dict[str, float]  # by label, best first
    skipped_words: list[str]
    context_applied: bool
    space_version: str

    def to_pandas(self) -> Any:
        return frame(list(self.scores.items()), ["label", "score"])

    def _repr_html_(self) -> str:
        notes = _display.word_notes(self.skipped_words)
        return _display.ranking(list(self.scores.items()), notes, [self.word, "score"])


@dataclass(frozen=True)
class RelationScores:
    scores: list[float] = field(repr=False)  # by dimension
    resolved: dict[str, str]
    space_version: str

    def top(self, k: int) -> list[int]:
        """The k dimensions that score highest, best first. Ties go to the lower one."""
        if k < 0:
            raise ValueError(f"k must not be negative, but is {k}")
        return sorted(range(len(self.scores)), key=self.scores.__getitem__, reverse=True)[:k]

    def to_pandas(self) -> Any:
        return frame(list(enumerate(self.scores)), ["dimension", "score"])

    def _repr_html_(self) -> str:
        best = self.top(10)
        full = max((abs(self.scores[dimension]) for dimension in best), default=1)
        rows = [(dimension, _display.bar(self.scores[dimension], full)) for dimension in best]
        return _display.table(["dimension", "score"], rows, total=len(self.scores))


@dataclass(frozen=True)
class Subset:
    name: str
    dimensions: list[int]
    index: str
    recall: float

    def _repr_html_(self) -> str:
        return _display.facts(self)


@dataclass(frozen=True)
class Shard:
    size: int
    replicas: int
    ready: int  # replicas that answer now

    def __str__(self) -> str:
        return f"{self.size} ({self.ready} of {self.replicas} ready)"


@dataclass(frozen=True)
class Description:
    """Asked of several spaces at once, only `spaces` and `limits` are filled in."""

    name: str
    size: int
    dimensions: int
    precision: str
    index: str
    recall: float  # @10, measured at build time
    senses: int
    reconstruction_cosine: float
    senses_per_word: float
    unused_senses: int
    subsets: list[str]
    collections: list[str]
    spaces: list[str]
    limits: dict[str, int]
    space_version: str
    keys: str  # "words" or "ids"
    fields: dict[str, list[str]]  # the types that each has held
    uncompacted_writes: int
    shards: list[Shard]  # empty if the space is whole
    metric: str  # "cosine", "dot" or "euclidean"
    context_model: str  # empty if the server has no full model
    field_values: dict[str, dict[str, int]]  # each field's commonest texts, if they were asked for

    def _repr_html_(self) -> str:
        return _display.facts(self)
