"""One unchanging state of a collection.

    NAME/manifest.json             settings, counts, checksums, and how much of the log is indexed
    NAME/log-VERSION               the documents. A record's position names one in the indexes.
                                   Long ones are followed by their passages: see outlines.py.
    NAME/data-VERSION/index/       tantivy's
    NAME/data-VERSION/encoder/     the sentence model, if there is one
    NAME/data-VERSION/reranker/    the cross-encoder, likewise
    NAME/data-VERSION/vectors/     an index of the vectors, if they are many

A small write only adds to the log: see notes.py. Any other publishes a new version, whose files are
hard links to the last one's plus what is new.
"""

import copy
import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from polyseme_server.documents.hashes import Hasher, hasher
from polyseme_server.documents.passages import PASSAGE_LENGTH
from polyseme_server.documents.storage.engine import Engine
from polyseme_server.documents.storage.frequencies import bucket_idfs
from polyseme_server.documents.storage.layout import (
    CHUNKS,
    ENCODER,
    FREQUENCIES,
    INDEX,
    LAYOUT,
    RERANKER,
    VECTORS,
)
from polyseme_server.documents.storage.notes import read_notes
from polyseme_server.documents.storage.outlines import Outline
from polyseme_server.documents.storage.recent import Row
from polyseme_server.documents.storage.values import having_ids, usual_types
from polyseme_server.documents.text.analyzer import analysis_version, analyzer
from polyseme_server.errors import InvalidRequest, SourceError, StoreError, Unsupported, quoted
from polyseme_server.fields.dates import DATE_ORDERS
from polyseme_server.fields.filters import Keys
from polyseme_server.fields.schema import UNINDEXED, Schema
from polyseme_server.fields.values import folded_name, name_digest
from polyseme_server.models.encoder import Encoder, open_encoder
from polyseme_server.models.reranker import Reranker, open_reranker
from polyseme_server.readers.documents import Document, field_text, text_value
from polyseme_server.storage.files import explained
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.log import START, Log, Mark, Record

if TYPE_CHECKING:
    from polyseme_server.documents.storage.embeddings import Embeddings

Model = TypeVar("Model")

KIND = "collection"
MAX_TEXT_FIELDS = 16
MAX_DIMENSIONS = 65_536

_log = logging.getLogger(__name__)

_OPENING_CHARACTERS = 3000
_DECODER = json.JSONDecoder()


class StoredDocument(NamedTuple):
    id: str
    fields: dict[str, Any]
    vector: bytes  # as record_vectors.py lays it out
    encoded_passages: int = 0


def read_document(log: Log, position: int) -> StoredDocument:
    return parsed(log.read(position))


def parsed(record: Record) -> StoredDocument:
    id_, fields, vector, passages = record
    return StoredDocument(id_, _DECODER.raw_decode(fields)[0], vector, passages)


def is_up_to_date(folder: Folder) -> bool:
    """Whether its index is laid out as today's are, and has the terms that a query gets."""
    return (folder.info.get("analysis"), folder.info.get("layout")) == (analysis_version(), LAYOUT)


@dataclass(frozen=True)
class Settings:
    text_fields: dict[str, float] = field(default_factory=lambda: {"text": 1.0})  # with weights
    language: str | None = None  # None: recognise it
    encoder: str | None = None  # as it was named
    encoder_revision: str = ""  # empty until the model has been fetched
    encoder_options: dict[str, str] = field(default_factory=dict)  # as `fetch_encoder` takes them
    date_order: str | None = None  # for dates such as 3/5/2024 that no others settle
    vector_dimensions: int = 0  # of the caller's own vectors; 0 if it takes none
    reranker: str | None = None
    reranker_revision: str = ""

    def __post_init__(self) -> None:
        if self.vector_dimensions > MAX_DIMENSIONS:
            reason = f"{self.vector_dimensions:,} is over the limit of {MAX_DIMENSIONS:,}"
            raise InvalidRequest("vector_dimensions", reason)
        if self.encoder and self.vector_dimensions:
            reason = "a collection has an encoder or takes vectors from its caller, not both"
            raise InvalidRequest("encoder", reason)
        if self.date_order not in (None, *DATE_ORDERS):
            raise InvalidRequest("date_order", "must be 'dmy' or 'mdy'")
        if not 0 < len(self.text_fields) <= MAX_TEXT_FIELDS:
            raise InvalidRequest("text_fields", f"give from 1 to {MAX_TEXT_FIELDS} fields")
        for name, weight in self.text_fields.items():
            if not 0 < len(name) <= 200:
                raise InvalidRequest("text_fields", "a name has from 1 to 200 characters")
            if not 0.001 <= weight <= 1000:
                reason = f"the weight of {quoted(name)} is {weight:g}, not from 0.001 to 1,000"
                raise InvalidRequest("text_fields", reason)

    def texts(self, record: Document | StoredDocument) -> list[str]:
        return [field_text(text_value(record.fields, name)) for name in self.text_fields]

    def opening(self, record: Document | StoredDocument) -> str:
        """What stands for the whole document, so that a book costs no more than a page."""
        room = _OPENING_CHARACTERS
        return "\n".join(text[:room] for text in self.texts(record) if text)[:room]

    def other_fields(self, record: Document | StoredDocument) -> dict[str, Any]:
        """For filters and hits: all but a lone text field. Of several, short ones stay."""
        longest = PASSAGE_LENGTH if len(self.text_fields) > 1 else -1
        fields = dict(record.fields)
        for name in self.text_fields:
            if name in fields:
                if len(field_text(fields[name])) > longest:
                    del fields[name]
            elif "." in name and len(field_text(text_value(fields, name))) > PASSAGE_LENGTH:
                fields = _without(fields, name)
        return fields


def _without(value: Any, path: str) -> Any:
    """A copy that lacks what lies at a dotted path."""
    if isinstance(value, list):
        return [_without(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: _without(inner, path[len(name) + 1 :]) if path.startswith(f"{name}.") else inner
        for name, inner in value.items()
        if name != path
    }


class Documents:
    """What a collection cannot do without. Its indexes may be damaged or out of date."""

    def __init__(self, folder: Folder) -> None:
        self.folder, self.log = folder, folder.log
        self.indexed_end = Mark(*folder.manifest["log"].get("end", self.log.end()))
        self._notes = read_notes(self.log, self.indexed_end, folder.info)
        self.info = self._notes.info
        self.settings = Settings(**self.info["settings"])

    def read(self, position: int) -> StoredDocument:
        return read_document(self.log, position)

    def records(self) -> Iterator[Record]:
        """Of the documents that exist. The whole log is read."""
        return (record for record in self.changes(START) if record.fields)

    def changes(self, since: Mark) -> Iterator[Record]:
        """The last upsert or deletion of each id."""
        return (record for record in self.log.newest(since) if record.key)

    def open_model(self, subfolder: str, open_: Callable[[Path, str], Model]) -> Model | None:
        """The encoder or the re-ranker. None if there is none, or if it cannot be loaded."""
        settings = self.settings
        revision = settings.encoder_revision if subfolder == ENCODER else settings.reranker_revision
        if not revision:
            return None
        try:
            self.folder.check(subfolder)
            return open_(self.folder.directory / subfolder, revision)
        except (SourceError, StoreError) as error:
            _log.error("a collection's %s cannot be loaded: %s", subfolder, error)
            return None


def _is_left_out(engine: Engine, settings: Settings, name: str) -> bool:
    """Whether a document has this nested field past the limit."""
    if "." not in name or folded_name(name) in map(folded_name, settings.text_fields):
        return False
    return engine.count(engine.holding(Keys(UNINDEXED, (name_digest(name),)))) > 0


class Collection(Documents):
    """Threads may share it. What an `earlier` state has loaded is not loaded again."""

    def __init__(self, folder: Folder, earlier: "Collection | None" = None) -> None:
        super().__init__(folder)
        self.check_indexes()
        self.analyzer = analyzer(self.info["language"])
        weights = self.settings.text_fields.values()
        self.weights = [weight / max(weights) for weight in weights]
        self.engine = Engine(folder.directory / INDEX)
        with explained(folder.directory / FREQUENCIES, "read"):
            self._frequencies = (folder.directory / FREQUENCIES).read_bytes()
        self._encoder = self.open_model(ENCODER, open_encoder)
        self._reranker = self.open_model(RERANKER, open_reranker)
        self.vectors: Embeddings | None = None
        if earlier and earlier.log.path == self.log.path:
            self.vectors = earlier.vectors
        self._take_notes()

    def followed(self) -> "Collection | None":
        """With the small writes made since. None if it has to be opened anew to have them."""
        if original := self.folder.original:  # The terms in its notes are not ours.
            return self if original.log.snapshot() is original.log else None
        log = self.log.snapshot()
        if log is self.log:
            return self
        if not self.folder.is_current():
            return None
        new = copy.copy(self)
        new.log, new._notes = log, read_notes(log, self.log.end(), self.info)
        new._take_notes()
        return new

    def _take_notes(self) -> None:
        self.info, rows, gone = self._notes
        self.engine = self.engine.changed(list(map(Row._make, rows)), gone)
        self.schema = Schema(
            self.info["fields"],
            self.engine.in_use if self.info["wasted_bytes"] else list,  # Nothing was removed.
            former=self.info["former_fields"],
            date_order=self.settings.date_order,
            is_empty=not self.info["documents"],
            is_left_out=partial(_is_left_out, self.engine, self.settings),
            texts=self.settings.text_fields,
        )
        if self.settings.encoder or self.settings.vector_dimensions:
            from polyseme_server.documents.storage import embeddings  # needs FAISS and numba

            self.vectors = embeddings.Embeddings(self.folder, self.log, self.vectors)

    def check_indexes(self) -> None:
        """The log's records are checked as they are read instead."""
        self.folder.check(INDEX)
        self.folder.check(VECTORS)

    @property
    def encoder(self) -> Encoder | None:
        """One that cannot be loaded stops only the calls that need it."""
        if self.settings.encoder and not self._encoder:
            raise Unsupported("the collection's encoder cannot be loaded; the log says why")
        return self._encoder

    @property
    def reranker(self) -> Reranker | None:
        """Likewise."""
        if self.settings.reranker and not self._reranker:
            raise Unsupported("the collection's re-ranker cannot be loaded; the log says why")
        return self._reranker

    @cached_property
    def hasher(self) -> Hasher:
        """It is given the collection's words, as analysing them is a third of a long query."""
        terms = self.analyzer.terms
        if CHUNKS in self.folder.files and self.folder.checksum(CHUNKS) not in terms.loaded:
            with suppress(OSError):  # A write has replaced this version.
                terms.load((self.folder.directory / CHUNKS).read_bytes().decode())
                terms.loaded.add(self.folder.checksum(CHUNKS))
                hasher(self.analyzer.language).of(" ".join(terms))  # It remembers them too.
        return hasher(self.analyzer.language)

    @cached_property
    def bucket_idfs(self) -> np.ndarray:
        """(BUCKETS,) about the idf of the terms whose hashes fall there."""
        return bucket_idfs(self._frequencies)

    def outlines(
        self, positions: Sequence[int], known: Mapping[int, int | None] | None = None
    ) -> dict[int, Outline]:
        """Of the long ones among these documents. The engine may have told where some are."""
        if not self.info["long_documents"]:
            return {}
        found = dict(known or {})
        if others := [position for position in positions if position not in found]:
            found |= self.engine.best(self.engine.at(others), len(others)).outlines
        return {each: Outline(self.log, at) for each in positions if (at := found.get(each))}

    def ids_and_fields(self, positions: Sequence[int]) -> Iterator[tuple[str, dict[str, Any]]]:
        """As hits have them. A long document's text is not read."""
        outlines = self.outlines(positions)
        for position in positions:
            if position in outlines:
                yield outlines[position].id_and_fields()
            else:
                record = self.read(position)
                yield record.id, self.settings.other_fields(record)

    def positions(self, ids: Sequence[str]) -> dict[str, int]:
        """Of those that exist. Ids are exact, where the index goes by what they mean."""
        having = self.engine.passing(having_ids(ids))
        found = self.engine.earliest(having, len(ids) + 1)
        if found.total > len(found.positions):
            found = self.engine.earliest(having, found.total)
        positions = {self.log.read(position).key: position for position in found.positions}
        return {id_: positions[id_] for id_ in ids if id_ in positions}

    def field_types(self) -> dict[str, str]:
        """The commonest type of each field that some document has."""
        counts, fields = self.info["fields"], self.schema.fields.values()
        return usual_types({f.name: {t: counts[f.name][t] for t in f.live_tags} for f in fields})

    def frequency(self, term: str) -> int:
        """How many documents have the term, in the text field where most do."""
        return max([self.engine.frequency(field, term) for field in range(len(self.weights))])
