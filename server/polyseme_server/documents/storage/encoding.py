"""Documents → the records that the log holds, with their vectors."""

import dataclasses
import itertools
import json
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from polyseme_server.documents.passages import Place, cut_document, joined
from polyseme_server.documents.storage.collection import Settings, StoredDocument
from polyseme_server.documents.storage.record_vectors import own_vector, with_encoded
from polyseme_server.errors import SourceError, quoted
from polyseme_server.models.encoder import Encoder
from polyseme_server.readers.documents import Document
from polyseme_server.storage.files import Checkpoint, keep_going
from polyseme_server.storage.log import Record, compact_json

Item = TypeVar("Item")
AnyDocument = Document | StoredDocument  # The second kind can hold a vector from the caller.

_ENCODED_AT_ONCE = 256  # passages


def encoded(
    documents: Iterable[AnyDocument],
    settings: Settings,
    encoder: Encoder | None,
    checkpoint: Checkpoint = keep_going,
) -> Iterator[Record]:
    """Each document as the log holds it."""
    if encoder:
        return _with_passages(documents, settings, encoder, checkpoint)
    if settings.vector_dimensions:
        return map(_with_own_vector, documents)
    return (Record(document.id, compact_json(document.fields)) for document in documents)


def with_own_vectors(
    settings: Settings, pairs: Iterator[tuple[Document, np.ndarray]]
) -> tuple[Settings, Iterator[StoredDocument]]:
    """For a new collection, whose width is that of the first vector."""
    first = next(pairs)
    width = len(first[1])

    def stored(document: Document, vector: np.ndarray) -> StoredDocument:
        try:
            return StoredDocument(*document, own_vector(vector, width).tobytes())
        except SourceError as error:
            raise SourceError(f"the vector of document {quoted(document.id)} {error}") from None

    documents = itertools.starmap(stored, itertools.chain([first], pairs))
    return dataclasses.replace(settings, vector_dimensions=width), documents


def encoded_again(
    records: Iterable[Record], settings: Settings, encoder: Encoder
) -> Iterator[Record]:
    """Records from before passages, whose one vector is of the text's opening.

    A short document keeps it, unless a text field is nested, as those were not read either.
    """
    is_nested = any("." in name for name in settings.text_fields)
    for batch in _batches(records):
        documents = [Document(record.key, json.loads(record.fields)) for record in batch]
        outdated = [
            document
            for document in documents
            if is_nested or cut_document(settings.texts(document), encoder.readable_length)
        ]
        new = {record.key: record for record in encoded(outdated, settings, encoder)}
        yield from (new.get(record.key, record) for record in batch)


def _with_own_vector(document: AnyDocument) -> Record:
    assert isinstance(document, StoredDocument)
    return Record(document.id, compact_json(document.fields), document.vector)


def _with_passages(
    documents: Iterable[AnyDocument], settings: Settings, encoder: Encoder, checkpoint: Checkpoint
) -> Iterator[Record]:
    """A batch may hold many documents, or a part of one."""
    from polyseme_server.compute.parallel import map_in_order  # needs FAISS

    waiting: deque[tuple[Record, list[Place]]] = deque()

    def passages() -> Iterator[str]:
        for document in documents:
            texts = settings.texts(document)
            places = cut_document(texts, encoder.readable_length)
            waiting.append((Record(document.id, compact_json(document.fields)), places))
            yield from [texts[field][start:end] for field, start, end in places] or [joined(texts)]

    def vectors() -> Iterator[np.ndarray]:
        for block in map_in_order(encoder.encode_documents, _batches(passages())):
            checkpoint()
            yield from block

    rows = vectors()
    for first in rows:
        record, places = waiting.popleft()
        others = itertools.islice(rows, max(len(places) - 1, 0))
        yield with_encoded(record, places, np.array([first, *others]))


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, _ENCODED_AT_ONCE)), [])
