"""The handlers of SearchService that keep collections and their documents."""

import json
from collections.abc import Iterator, Sequence

from polyseme.v1 import search_pb2 as pb
from polyseme_server.api.call import Call, Handler
from polyseme_server.api.status import Forbidden
from polyseme_server.documents.catalog import place_of
from polyseme_server.documents.storage import lifecycle
from polyseme_server.documents.storage.collection import Collection, Settings
from polyseme_server.documents.storage.log import Record
from polyseme_server.documents.storage.place import Place, collection_names
from polyseme_server.documents.text import languages
from polyseme_server.errors import InvalidRequest, SourceError, quoted
from polyseme_server.options import option
from polyseme_server.readers.documents import Document, as_document
from polyseme_server.readers.json_values import json_object

MAX_COLLECTIONS = 10_000


def open_collection(call: Call, name: str) -> Collection:
    return call.registry.collections.get(place_of(call.space.folder, name), call.checkpoint)


def create_collection(
    call: Call, request: pb.CreateCollectionRequest
) -> pb.CreateCollectionResponse:
    place, catalog = Place.of(call.space.folder, request.name, "name"), call.registry.collections
    weights = {f.name: f.weight if f.HasField("weight") else 1.0 for f in request.text_fields}
    if len(weights) < len(request.text_fields):
        raise InvalidRequest("text_fields", "a name is repeated")
    if request.encoder and not catalog.allows(request.encoder):
        raise Forbidden(
            f"encoder: {quoted(request.encoder)} is not among those that the server's "
            f"{option('allow_encoder')} names: {', '.join(catalog.encoders or ()) or 'none'}"
        )
    if len(collection_names(place.space)) >= MAX_COLLECTIONS:
        raise InvalidRequest("name", f"the space has {MAX_COLLECTIONS:,} collections, the limit")
    settings = Settings(
        weights or Settings().text_fields,
        languages.checked(request.language) if request.language else None,
        request.encoder or None,
    )
    try:
        lifecycle.create(place, settings, (), checkpoint=call.checkpoint)
    except SourceError as error:
        raise InvalidRequest("encoder", str(error)) from error
    return pb.CreateCollectionResponse(collection=_info(place, catalog.get(place)))


def describe_collection(
    call: Call, request: pb.DescribeCollectionRequest
) -> pb.DescribeCollectionResponse:
    place = place_of(call.space.folder, request.collection)
    return pb.DescribeCollectionResponse(
        collection=_info(place, call.registry.collections.get(place, call.checkpoint))
    )


def delete_collection(
    call: Call, request: pb.DeleteCollectionRequest
) -> pb.DeleteCollectionResponse:
    place = Place.of(call.space.folder, request.name, "name")
    call.registry.collections.delete(place, call.checkpoint)
    return pb.DeleteCollectionResponse()


def upsert_documents(call: Call, request: pb.UpsertDocumentsRequest) -> pb.UpsertDocumentsResponse:
    call.limits.check("batch_size", len(request.documents_json), "documents")
    place, catalog = place_of(call.space.folder, request.collection), call.registry.collections
    collection, records = catalog.get(place, call.checkpoint), []
    documents = _read_documents(request.documents_json, collection.settings)
    for record in lifecycle.encoded(documents, collection.settings, collection.encoder):
        call.checkpoint()
        records.append(record)
    try:
        replaced = catalog.write(place, records, collection, call.checkpoint) if records else 0
    except SourceError as error:
        raise InvalidRequest("documents", str(error)) from error
    return pb.UpsertDocumentsResponse(added=len(records) - replaced, replaced=replaced)


def delete_documents(call: Call, request: pb.DeleteDocumentsRequest) -> pb.DeleteDocumentsResponse:
    call.limits.check("batch_size", len(request.ids), "ids")
    place, catalog = place_of(call.space.folder, request.collection), call.registry.collections
    collection, ids = catalog.get(place, call.checkpoint), list(dict.fromkeys(request.ids))
    if not collection.positions(ids):
        return pb.DeleteDocumentsResponse()
    records = [Record(id_, None) for id_ in ids]
    return pb.DeleteDocumentsResponse(
        deleted=catalog.write(place, records, collection, call.checkpoint)
    )


def get_documents(call: Call, request: pb.GetDocumentsRequest) -> Iterator[pb.GetDocumentsResponse]:
    call.limits.check("batch_size", len(request.ids), "ids")
    collection, room = open_collection(call, request.collection), call.limits.message_bytes - 100
    positions = collection.positions(request.ids)
    response, size = pb.GetDocumentsResponse(), 0
    for id_ in request.ids:
        call.checkpoint()
        text = "null"
        if id_ in positions:
            fields = collection.log.read(positions[id_]).fields
            text = json.dumps({"id": id_} | fields, ensure_ascii=False)
        if (own := len(text.encode()) + 10) > room:
            excess = call.limits.excess("message_bytes", own + 100)
            raise InvalidRequest("ids", f"document {quoted(id_)} fits no reply: {excess}")
        if size and size + own > call.limits.streamed_bytes:
            yield response
            call.checkpoint()
            response, size = pb.GetDocumentsResponse(), 0
        response.documents_json.append(text)
        size += own
    yield response


def _read_documents(texts: Sequence[str], settings: Settings) -> list[Document]:
    documents: dict[str, Document] = {}
    for number, text in enumerate(texts):
        try:
            document = as_document(json_object(text), "id", settings.text_fields)
            if documents.setdefault(document.id, document) is not document:
                raise SourceError(f"the id {quoted(document.id)} is repeated")
        except SourceError as error:
            raise InvalidRequest(f"documents[{number}]", str(error)) from None
    return list(documents.values())


def _info(place: Place, collection: Collection) -> pb.CollectionInfo:
    settings, fields = collection.settings, collection.fields
    return pb.CollectionInfo(
        name=place.name,
        documents=collection.info["documents"],
        text_fields=[{"name": name, "weight": w} for name, w in settings.text_fields.items()],
        language=collection.info["language"],
        encoder=settings.encoder,
        encoder_revision=settings.encoder_revision,
        fields=[{"name": path, "type": fields.usual_kind(path)} for path in fields.counts],
    )


HANDLERS: dict[str, Handler] = {
    "CreateCollection": create_collection,
    "DescribeCollection": describe_collection,
    "DeleteCollection": delete_collection,
    "UpsertDocuments": upsert_documents,
    "DeleteDocuments": delete_documents,
    "GetDocuments": get_documents,
}
