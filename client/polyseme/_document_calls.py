"""The clients' methods about collections and their documents. Each takes `timeout`, in seconds."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from polyseme import _arguments, _replies
from polyseme._arguments import Keys
from polyseme._call import Call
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
    date_order: str | None = None,
    timeout: float | None = None,
) -> Call[CollectionInfo]:
    """An empty collection.

    `text_fields` are those that are searched ("text" by default), with or without weights.
    `language` is an ISO 639-1 code; by default it is recognised from the documents.
    `encoder` names a sentence model that the server allows.
    `date_order` is "dmy" or "mdy", for dates such as 3/5/2024.
    """
    if not isinstance(text_fields, Mapping):
        names = [text_fields] if isinstance(text_fields, str) else text_fields or ()
        text_fields = dict.fromkeys(names, 1)
    fields = [pb.TextField(name=field, weight=weight) for field, weight in text_fields.items()]
    request = pb.CreateCollectionRequest(
        name=name, text_fields=fields, language=language, encoder=encoder, date_order=date_order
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
    timeout: float | None = None,
) -> Call[Upserted]:
    """Store all of them or none. Each has an "id", and replaces the document that had it."""
    listed = [documents] if isinstance(documents, Mapping) else _arguments.records(documents)
    request = pb.UpsertDocumentsRequest(
        collection=collection, documents_json=[_json(*each) for each in enumerate(listed)]
    )
    return Call("UpsertDocuments", [request], _replies.upserted, timeout, _WRITE_PATIENCE)


def delete_documents(
    ids: Keys, collection: str | None = None, *, timeout: float | None = None
) -> Call[int]:
    """Gives how many of them existed."""
    request = pb.DeleteDocumentsRequest(collection=collection, ids=_arguments.keys(ids, "ids"))
    return Call("DeleteDocuments", [request], lambda responses: responses[0].deleted, timeout)


def get_documents(
    ids: Keys, collection: str | None = None, *, timeout: float | None = None
) -> Call[list[dict[str, Any] | None]]:
    """A dict for each id, or None if there is no such document."""
    request = pb.GetDocumentsRequest(collection=collection, ids=_arguments.keys(ids, "ids"))
    return Call("GetDocuments", [request], _documents, timeout)


def _json(number: int, document: Mapping[str, Any]) -> str:
    field = f"documents[{number}]"
    if not isinstance(document, Mapping):
        raise invalid(field, f'expected a dict such as {{"id": "1", ...}}, not {document!r:.60}')
    try:
        text = json.dumps(dict(document), ensure_ascii=False, default=_arguments.for_json)
    except (TypeError, ValueError, RecursionError) as error:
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
    )


def _documents(responses: Sequence[pb.GetDocumentsResponse]) -> list[dict[str, Any] | None]:
    return [json.loads(text) for reply in responses for text in reply.documents_json]
