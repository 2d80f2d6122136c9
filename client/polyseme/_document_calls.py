"""The clients' methods about collections and their documents. Each takes `timeout`, in seconds."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from polyseme import _arguments, _filters, _replies
from polyseme._arguments import Keys
from polyseme._call import Call, Pages, Upload
from polyseme._filters import Filters
from polyseme.errors import invalid
from polyseme.results import Upserted
from polyseme.search_results import CollectionInfo
from polyseme.v1 import search_pb2 as pb

_WRITE_PATIENCE = 10  # An encoder takes a while to fetch, and to read many documents.


def create_collection(
    name: str,
    text_fields: Mapping[str, float] | Iterable[str] | None = None,
    language: str | None = None,
    encoder: str | None = None,
    *,
    vector_dimensions: int | None = None,
    reranker: str | None = None,
    pooling: str | None = None,
    query_prompt: str | None = None,
    document_prompt: str | None = None,
    date_order: str | None = None,
    timeout: float | None = None,
) -> Call[CollectionInfo]:
    """An empty collection.

    `text_fields` are those that are searched ("text" by default), with or without weights.
    `language` is an ISO 639-1 code; by default it is recognised from the documents.
    `encoder` names a sentence model that the server allows. `pooling`, `query_prompt` and
    `document_prompt` override what its files say.
    `vector_dimensions`, in place of an encoder, is the width of vectors that you make yourself.
    `reranker` names a cross-encoder that the server allows.
    `date_order` is "dmy" or "mdy", for dates such as 3/5/2024.
    """
    if not isinstance(text_fields, Mapping):
        names = [text_fields] if isinstance(text_fields, str) else text_fields or ()
        text_fields = dict.fromkeys(names, 1)
    fields = [pb.TextField(name=field, weight=weight) for field, weight in text_fields.items()]
    request = pb.CreateCollectionRequest(
        name=name,
        text_fields=fields,
        language=language,
        encoder=encoder,
        date_order=date_order,
        vector_dimensions=vector_dimensions,
        reranker=reranker,
        pooling=pooling,
        query_prompt=query_prompt,
        document_prompt=document_prompt,
    )
    return Call("CreateCollection", [request], _info, timeout, _WRITE_PATIENCE)


def describe_collection(
    collection: str | None = None, *, timeout: float | None = None
) -> Call[CollectionInfo]:
    """Its size, language and fields."""
    request = pb.DescribeCollectionRequest(collection=collection)
    return Call("DescribeCollection", [request], _info, timeout)


def delete_collection(name: str, *, timeout: float | None = None) -> Call[None]:
    """Remove it, with its documents."""
    request = pb.DeleteCollectionRequest(name=name)
    return Call("DeleteCollection", [request], lambda responses: None, timeout)


def upsert_documents(
    documents: Iterable[Mapping[str, Any]],
    collection: str | None = None,
    *,
    vectors: Iterable[Iterable[float]] | None = None,
    timeout: float | None = None,
) -> Upload[Upserted]:
    """Add documents. Each has an "id", and replaces the document that had it.

    `vectors` has a row for each, if the collection has `vector_dimensions`.
    What fits one request is stored whole or not at all. More is sent in parts, each with the
    `timeout`. If one fails, the error's `stored` tells how many documents were stored before it.
    """
    listed = _listed(documents)
    texts = [_json(*each) for each in enumerate(listed)]
    ids = [str(document.get("id", f"none {at}")) for at, document in enumerate(listed)]
    sizes = [len(text.encode()) for text in texts]
    rows = (
        [] if vectors is None else [_vector(*each) for each in enumerate(_arguments.rows(vectors))]
    )
    if vectors is not None:
        if len(rows) != len(texts):
            reason = f"there are {len(rows)} for {len(texts)} documents; give one each"
            raise invalid("vectors", reason)
        sizes = [size + row.ByteSize() for size, row in zip(sizes, rows)]
    empty = pb.UpsertDocumentsRequest(collection=collection)

    def fault(at: int) -> str | None:
        if not rows:
            return None
        width, first = len(rows[at].values), len(rows[0].values)
        if width != first:
            return f"has {width} values, but the first has {first}"
        return None if math.isfinite(sum(rows[at].values)) else "has a vector with NaN or infinity"

    def request(part: slice) -> pb.UpsertDocumentsRequest:
        return pb.UpsertDocumentsRequest(
            collection=empty.collection, documents_json=texts[part], vectors=rows[part]
        )

    read = _replies.upserted
    return Upload(
        "UpsertDocuments", "documents", ids, sizes, fault, request, read, timeout, _WRITE_PATIENCE
    )


def update_documents(
    documents: Iterable[Mapping[str, Any]],
    collection: str | None = None,
    *,
    timeout: float | None = None,
) -> Call[int]:
    """Change some fields, of all the documents or of none. Gives how many there were.

    Each dict has the "id" of a document, and the fields to replace. None removes a field.
    """
    texts = [_json(*each) for each in enumerate(_listed(documents))]
    request = pb.UpdateDocumentsRequest(collection=collection, documents_json=texts)
    return Call("UpdateDocuments", [request], lambda r: r[0].updated, timeout, _WRITE_PATIENCE)


def delete_documents(
    ids: Keys | None = None,
    collection: str | None = None,
    *,
    filters: Filters | None = None,
    timeout: float | None = None,
) -> Call[int]:
    """Remove those with the ids, or those that pass the filters, at once. Gives how many."""
    request = pb.DeleteDocumentsRequest(
        collection=collection,
        ids=_arguments.keys_to_delete(ids, filters, "ids"),
        filters=_filter(filters),
    )
    patience = 1 if filters is None else _WRITE_PATIENCE
    return Call("DeleteDocuments", [request], lambda r: r[0].deleted, timeout, patience)


def count_documents(
    filters: Filters | None = None, collection: str | None = None, *, timeout: float | None = None
) -> Call[int]:
    """How many documents pass the filters."""
    request = pb.CountDocumentsRequest(collection=collection, filters=_filter(filters))
    return Call("CountDocuments", [request], lambda responses: responses[0].count, timeout)


def scan_documents(
    filters: Filters | None = None, collection: str | None = None, *, timeout: float | None = None
) -> Pages[dict[str, Any]]:
    """Each document that passes the filters, as a dict, in no order that means anything.

    Others may write meanwhile: a document that exists and passes throughout comes exactly once.
    `timeout` is for each page.
    """
    request = pb.ScanDocumentsRequest(collection=collection, filters=_filter(filters))
    return Pages("ScanDocuments", request, lambda r: map(json.loads, r.documents_json), timeout)


def get_documents(
    ids: Keys, collection: str | None = None, *, timeout: float | None = None
) -> Call[list[dict[str, Any] | None]]:
    """A dict for each id, or None if there is no such document."""
    request = pb.GetDocumentsRequest(collection=collection, ids=_arguments.keys(ids, "ids"))
    return Call("GetDocuments", [request], _documents, timeout)


def document_vectors(
    ids: Keys, collection: str | None = None, *, timeout: float | None = None
) -> Call[list[list[float] | None]]:
    """The vector that was stored with each document, or None if there is no such document."""
    request = pb.GetDocumentVectorsRequest(collection=collection, ids=_arguments.keys(ids, "ids"))
    return Call("GetDocumentVectors", [request], _vectors, timeout)


def _vector(number: int, values: Any) -> pb.DocumentVector:
    field = f"vectors[{number}]"
    try:
        return pb.DocumentVector(values=_arguments.numbers(values, field))
    except (TypeError, OverflowError):
        raise invalid(field, "is not a list of numbers") from None


def _vectors(responses: Sequence[pb.GetDocumentVectorsResponse]) -> list[list[float] | None]:
    return [vector.values[:] or None for reply in responses for vector in reply.vectors]


def _listed(documents: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    return [documents] if isinstance(documents, Mapping) else list(_arguments.records(documents))


def _filter(filters: Filters | None) -> Any:
    return None if filters is None else _filters.message(filters)


def _json(number: int, document: Mapping[str, Any]) -> str:
    field = f"documents[{number}]"
    if not isinstance(document, Mapping):
        raise invalid(field, f'expected a dict such as {{"id": "1", ...}}, not {document!r:.60}')
    try:
        text = _arguments.as_json(dict(document), ensure_ascii=False)
    except ValueError as error:
        raise invalid(field, f"cannot be written as JSON: {error}") from None
    return text.encode(errors="backslashreplace").decode()  # half an emoji, as JSON spells it


def _info(responses: Sequence[Any]) -> CollectionInfo:
    info = responses[0].collection
    return CollectionInfo(
        info.name,
        info.documents,
        {field.name: field.weight for field in info.text_fields},
        info.language,
        info.encoder or None,
        info.encoder_revision or None,
        {field.name: field.type for field in info.fields},
        info.vector_dimensions or None,
        info.reranker or None,
        info.reranker_revision or None,
    )


def _documents(responses: Sequence[pb.GetDocumentsResponse]) -> list[dict[str, Any] | None]:
    return [json.loads(text) for reply in responses for text in reply.documents_json]
