"""The handlers of SearchService that keep collections and their documents."""

import json
import re
from collections.abc import Collection as Names
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from polyseme.v1 import search_pb2 as pb
from polyseme_server.api import costs
from polyseme_server.api.call import Call, Handler
from polyseme_server.api.filters import read_filter, read_narrowing_filter
from polyseme_server.api.status import Forbidden
from polyseme_server.documents.catalog import chosen_collection
from polyseme_server.documents.storage import filtering, lifecycle
from polyseme_server.documents.storage.collection import Collection, Settings, StoredDocument
from polyseme_server.documents.storage.encoding import AnyDocument, encoded
from polyseme_server.documents.storage.record_vectors import OWN_PRECISION, own_vector
from polyseme_server.documents.storage.scan import scan
from polyseme_server.documents.storage.updates import Update
from polyseme_server.documents.text import languages
from polyseme_server.errors import InvalidRequest, SourceError, Unsupported, quoted
from polyseme_server.fields.filters import EVERYTHING, Filter
from polyseme_server.options import option
from polyseme_server.readers.documents import Document, as_document
from polyseme_server.readers.json_values import json_object
from polyseme_server.readers.text_files import SURROGATE
from polyseme_server.storage.folder import Folder, collection_names
from polyseme_server.storage.log import Record, compact_json

MAX_COLLECTIONS = 10_000
_ITEM_BYTES, _REPLY_BYTES = 10, 100  # that a reply adds to each document, and to them all
_PAGE_SIZE = 1000
_LONGEST_PROMPT = 1000
_CURSOR = re.compile("([0-9a-f]{32})?")


def open_collection(call: Call, name: str) -> Collection:
    path = chosen_collection(call.space.folder, name)
    return call.registry.collections.get(path, call.checkpoint)


def create_collection(
    call: Call, request: pb.CreateCollectionRequest
) -> pb.CreateCollectionResponse:
    space, catalog = _writable_space(call), call.registry.collections
    path = lifecycle.collection_path(space.home, request.name, "name")
    weights = {f.name: f.weight if f.HasField("weight") else 1.0 for f in request.text_fields}
    if len(weights) < len(request.text_fields):
        raise InvalidRequest("text_fields", "a name is repeated")
    for field, model in (("encoder", request.encoder), ("reranker", request.reranker)):
        if model and not catalog.allows(model):
            raise Forbidden(
                f"{field}: {quoted(model)} is not among those that the server's "
                f"{option('allow_encoder')} names: {', '.join(catalog.encoders or ()) or 'none'}"
            )
    if request.HasField("vector_dimensions") and not request.vector_dimensions:
        raise InvalidRequest("vector_dimensions", "must be at least 1")
    if len(collection_names(space)) >= MAX_COLLECTIONS:
        raise InvalidRequest("name", f"the space has {MAX_COLLECTIONS:,} collections, the limit")
    settings = Settings(
        weights or Settings().text_fields,
        languages.checked(request.language) if request.language else None,
        request.encoder or None,
        encoder_options=_encoder_options(request),
        date_order=request.date_order or None,
        vector_dimensions=request.vector_dimensions,
        reranker=request.reranker or None,
    )
    try:
        lifecycle.create(path, settings, (), checkpoint=call.checkpoint)
    except SourceError as error:
        field = "reranker" if str(error).startswith("reranker") else "encoder"
        raise InvalidRequest(field, str(error)) from error
    return pb.CreateCollectionResponse(collection=_info(catalog.get(path)))


def describe_collection(
    call: Call, request: pb.DescribeCollectionRequest
) -> pb.DescribeCollectionResponse:
    collection = open_collection(call, request.collection)
    return pb.DescribeCollectionResponse(collection=_info(collection))


def delete_collection(
    call: Call, request: pb.DeleteCollectionRequest
) -> pb.DeleteCollectionResponse:
    path = lifecycle.collection_path(_writable_space(call).home, request.name, "name")
    call.registry.collections.delete(path, call.checkpoint)
    return pb.DeleteCollectionResponse()


def upsert_documents(call: Call, request: pb.UpsertDocumentsRequest) -> pb.UpsertDocumentsResponse:
    call.limits.check("batch_size", len(request.documents_json), "documents")
    collection = open_collection(call, request.collection)
    records: list[Record] = []
    documents = _read_documents(request.documents_json, collection.settings.text_fields)
    whole = _with_vectors(documents, request.vectors, collection.settings)
    for record in encoded(whole, collection.settings, collection.encoder, call.checkpoint):
        call.checkpoint()
        _reply_text(call, record, f"documents[{len(records)}]")  # It must be possible to read back.
        records.append(record)
    try:
        replaced = _write(call, collection, records) if records else 0
    except SourceError as error:
        raise InvalidRequest("documents", str(error)) from error
    return pb.UpsertDocumentsResponse(added=len(records) - replaced, replaced=replaced)


def update_documents(call: Call, request: pb.UpdateDocumentsRequest) -> pb.UpdateDocumentsResponse:
    call.limits.check("batch_size", len(request.documents_json), "documents")
    collection = open_collection(call, request.collection)
    changes = _read_documents(request.documents_json, ["id"])  # They need no other text.
    update = Update(changes, lambda record: _reply_text(call, record, "documents"))
    try:
        update.records(collection, call.checkpoint)  # Most of the work, before others have to wait.
        updated = _write(call, collection, update.records) if changes else 0
    except SourceError as error:
        raise InvalidRequest("documents", str(error)) from error
    return pb.UpdateDocumentsResponse(updated=updated)


def delete_documents(call: Call, request: pb.DeleteDocumentsRequest) -> pb.DeleteDocumentsResponse:
    if request.HasField("filters"):
        return pb.DeleteDocumentsResponse(deleted=_delete_passing(call, request))
    call.limits.check("batch_size", len(request.ids), "ids")
    collection, ids = open_collection(call, request.collection), list(dict.fromkeys(request.ids))
    if not collection.positions(ids):
        return pb.DeleteDocumentsResponse()
    return pb.DeleteDocumentsResponse(deleted=_write(call, collection, list(map(Record, ids))))


def get_documents(call: Call, request: pb.GetDocumentsRequest) -> Iterator[pb.GetDocumentsResponse]:
    call.limits.check("batch_size", len(request.ids), "ids")
    collection = open_collection(call, request.collection)
    positions = collection.positions(request.ids)

    def text_of(id_: str) -> str:
        call.checkpoint()
        if id_ not in positions:
            return "null"
        return _reply_text(call, collection.log.read(positions[id_]), "ids")

    for texts in call.in_replies(map(text_of, request.ids), len):
        yield pb.GetDocumentsResponse(documents_json=texts)


def get_document_vectors(
    call: Call, request: pb.GetDocumentVectorsRequest
) -> Iterator[pb.GetDocumentVectorsResponse]:
    call.limits.check("batch_size", len(request.ids), "ids")
    collection = open_collection(call, request.collection)
    if not collection.settings.vector_dimensions:
        raise Unsupported(
            "the collection has no vector_dimensions, so it holds no vectors of yours"
        )
    positions = collection.positions(request.ids)

    def vector_of(id_: str) -> pb.DocumentVector:
        call.checkpoint()
        data = collection.log.read(positions[id_]).vector if id_ in positions else b""
        return pb.DocumentVector(values=np.frombuffer(data, OWN_PRECISION).tolist())

    for vectors in call.in_replies(map(vector_of, request.ids), pb.DocumentVector.ByteSize):
        yield pb.GetDocumentVectorsResponse(vectors=vectors)


def count_documents(call: Call, request: pb.CountDocumentsRequest) -> pb.CountDocumentsResponse:
    collection = open_collection(call, request.collection)
    tree = _read_filter(call, request, collection)
    return pb.CountDocumentsResponse(count=filtering.count(collection, tree, call.checkpoint))


def scan_documents(call: Call, request: pb.ScanDocumentsRequest) -> pb.ScanDocumentsResponse:
    call.limits.check("batch_size", request.limit, "limit")
    if request.HasField("limit") and not request.limit:
        raise InvalidRequest("limit", "must be at least 1")
    if not _CURSOR.fullmatch(request.cursor):
        raise InvalidRequest("cursor", "is not the next_cursor of a page of documents")
    collection = open_collection(call, request.collection)
    tree = _read_filter(call, request, collection)
    limit = request.limit or min(_PAGE_SIZE, call.limits.batch_size)
    room = call.limits.message_bytes - _REPLY_BYTES
    response, last = pb.ScanDocumentsResponse(), ""
    for cursor, position in scan(collection, tree, request.cursor, limit, call.checkpoint):
        text = _reply_text(call, collection.log.read(position), "request")
        room -= len(text.encode()) + _ITEM_BYTES
        if room < 0 or len(response.documents_json) == limit:
            response.next_cursor = last
            break
        response.documents_json.append(text)
        last = cursor
    return response


def _delete_passing(call: Call, request: pb.DeleteDocumentsRequest) -> int:
    if request.ids:
        raise InvalidRequest("filters", "give ids or a filter, not both")
    tree = read_narrowing_filter(request.filters)
    collection = open_collection(call, request.collection)
    _spend_on_filter(call, collection, tree)
    if not filtering.count(collection, tree, call.checkpoint):
        return 0
    return _write(call, collection, lambda newest: filtering.deletions(newest, tree))


def _read_filter(
    call: Call, request: pb.CountDocumentsRequest | pb.ScanDocumentsRequest, collection: Collection
) -> Filter:
    tree = read_filter(request.filters) if request.HasField("filters") else EVERYTHING
    _spend_on_filter(call, collection, tree)
    return tree


def _spend_on_filter(call: Call, collection: Collection, tree: Filter) -> None:
    call.spend("filters", seconds=costs.document_filter_seconds(collection.info["documents"], tree))


def _writable_space(call: Call) -> Folder:
    call.space.folder.check_writable()
    return call.space.folder


def _write(call: Call, collection: Collection, changes: lifecycle.Changes) -> int:
    """Gives how many of the ids were there before."""
    _writable_space(call)
    existed, backlog = call.registry.collections.write(collection, changes, call.checkpoint)
    lock = lifecycle.spare_path(collection.folder.path)
    call.registry.compactor(call.space_name).after_write(backlog, lock, call.checkpoint)
    return existed


def _reply_text(call: Call, record: Record, field: str) -> str:
    """The document's stored JSON, with its id put in front unless a field has that name."""
    id_, fields = record.key, record.fields
    if fields == "{}" or '"id":' in fields:
        text = compact_json({"id": id_} | json.loads(fields))
    else:
        text = f'{{"id":{compact_json(id_)},{fields[1:]}'
    size = len(text.encode()) + _ITEM_BYTES + _REPLY_BYTES
    if size > call.limits.message_bytes:
        excess = call.limits.excess("message_bytes", size)
        raise InvalidRequest(field, f"document {quoted(id_)} fits no reply: {excess}")
    return text


def _read_documents(texts: Sequence[str], text_fields: Names[str]) -> list[Document]:
    documents: dict[str, Document] = {}
    for number, text in enumerate(texts):
        try:
            document = as_document(json_object(text), "id", text_fields)
            if "\ufffd" in document.id and SURROGATE.search(json.loads(text, strict=False)["id"]):
                raise SourceError("the id holds half a character (a lone surrogate)")
            if documents.setdefault(document.id, document) is not document:
                raise SourceError(f"the id {quoted(document.id)} is repeated")
        except SourceError as error:
            raise InvalidRequest(f"documents[{number}]", str(error)) from None
    return list(documents.values())


def _with_vectors(
    documents: list[Document], vectors: Sequence[pb.DocumentVector], settings: Settings
) -> Sequence[AnyDocument]:
    dimensions = settings.vector_dimensions
    if not dimensions:
        if vectors:
            raise InvalidRequest("vectors", "the collection was created without vector_dimensions")
        return documents
    if len(vectors) != len(documents):
        reason = f"there are {len(vectors)} for {len(documents)} documents"
        raise InvalidRequest("vectors", f"{reason}; give each one of {dimensions} values")
    whole: list[StoredDocument] = []
    for document, vector in zip(documents, vectors):
        try:
            data = own_vector(vector.values[:], dimensions).tobytes()
        except SourceError as error:
            raise InvalidRequest(f"vectors[{len(whole)}]", str(error)) from None
        whole.append(StoredDocument(*document, data))
    return whole


def _encoder_options(request: pb.CreateCollectionRequest) -> dict[str, str]:
    names: tuple[Any, ...] = ("pooling", "query_prompt", "document_prompt")
    options = {name: getattr(request, name) for name in names if request.HasField(name)}
    for name, value in options.items():
        if not request.encoder:
            raise InvalidRequest(name, "goes with an encoder")
        if len(value) > _LONGEST_PROMPT:
            raise InvalidRequest(name, f"is over the limit of {_LONGEST_PROMPT:,} characters")
    return options


def _info(collection: Collection) -> pb.CollectionInfo:
    settings, types = collection.settings, collection.field_types()
    return pb.CollectionInfo(
        name=collection.folder.path.name,
        documents=collection.info["documents"],
        text_fields=[{"name": name, "weight": w} for name, w in settings.text_fields.items()],
        language=collection.info["language"],
        encoder=settings.encoder,
        encoder_revision=settings.encoder_revision,
        fields=[{"name": path, "type": type_} for path, type_ in types.items()],
        vector_dimensions=settings.vector_dimensions,
        reranker=settings.reranker,
        reranker_revision=settings.reranker_revision,
    )


HANDLERS: dict[str, Handler] = {
    "CreateCollection": create_collection,
    "DescribeCollection": describe_collection,
    "DeleteCollection": delete_collection,
    "UpsertDocuments": upsert_documents,
    "UpdateDocuments": update_documents,
    "DeleteDocuments": delete_documents,
    "GetDocuments": get_documents,
    "GetDocumentVectors": get_document_vectors,
    "CountDocuments": count_documents,
    "ScanDocuments": scan_documents,
}
