"""What the methods about texts and documents return."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from polyseme import _display
from polyseme._frames import frame, with_fields


class RelatedWord(NamedTuple):
    word: str
    weight: float  # below 1, where the query's own word counts 1


class Expansion(NamedTuple):
    word: str  # of the query
    known: bool
    related: list[RelatedWord]  # best first


class Expansions(list[Expansion]):
    """One for each content word of the query."""

    space_version: str

    def to_pandas(self) -> Any:
        """A row for each related word."""
        rows = [(each.word, *related) for each in self for related in each.related]
        return frame(rows, ["word", "related", "weight"])

    def _repr_html_(self) -> str:
        rows = [
            (each.word, ", ".join(f"{word} {weight:.2f}" for word, weight in each.related))
            for each in self
        ]
        unknown = [each.word for each in self if not each.known]
        return _display.table(["word", "related"], rows, notes=_display.word_notes(unknown))


class Embedding(NamedTuple):
    vector: list[float] | None  # of length 1; None if the text has no known word
    unknown_words: list[str]


class Embeddings(list[Embedding]):
    """One for each text."""

    space_version: str

    def to_pandas(self) -> Any:
        return frame(self, Embedding._fields)


class Match(NamedTuple):
    query_word: str
    word: str  # of the document
    similarity: float  # 1 for the same word in any form
    reason: str = "same"  # or related, typo, prefix, compound


class Passage(NamedTuple):
    """A part of one text field: `document[field][start:end]`, if that is a string."""

    text: str
    field: str
    start: int  # in code points
    end: int
    score: float  # The first has the hit's.


class Hit(NamedTuple):
    id: str
    score: float
    snippet: str
    snippet_start: int  # in the text of snippet_field
    marks: list[tuple[int, int]]  # snippet[start:end] is a matching word
    matches: list[Match]
    fields: dict[str, Any]
    truncated: bool  # The reply had no room for the fields, the passages or even the snippet.
    snippet_field: str = "text"
    encoder_similarity: float | None = None  # the vectors' cosine: a reason beside the matches
    passages: Sequence[Passage] = ()  # best first


class Hits(list[Hit]):
    """Documents, best first."""

    total: int  # on all pages
    facets: dict[str, dict[Any, int]]  # for each field, its values' counts, commonest first
    context_applied: bool
    space_version: str

    @property
    def ids(self) -> list[str]:
        return [hit.id for hit in self]

    def to_pandas(self) -> Any:
        """A row for each document, with its fields."""
        columns = ("id", "score", "snippet")
        rows = [with_fields({c: getattr(hit, c) for c in columns}, hit.fields) for hit in self]
        return frame(rows, columns)

    def _repr_html_(self) -> str:
        full = max((hit.score for hit in self), default=1)

        def cells(hit: Hit) -> list[str]:
            return [hit.id, _display.bar(hit.score, full), _display.marked(hit.snippet, hit.marks)]

        return _display.table(["id", "score", "snippet"], self, cells)


class CollectionInfo(NamedTuple):
    name: str
    documents: int
    text_fields: dict[str, float]  # with their weights
    language: str
    encoder: str | None
    encoder_revision: str | None
    fields: dict[str, str]  # what each mostly holds: text, number, boolean, object or null
    vector_dimensions: int | None = None  # of the caller's own vectors
    reranker: str | None = None
    reranker_revision: str | None = None
