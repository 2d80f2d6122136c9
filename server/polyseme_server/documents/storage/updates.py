"""Changes to some fields of documents → the whole records that the log takes."""

import json
from collections.abc import Callable, Sequence

from polyseme_server.documents.storage import encoding
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.errors import NotFound, SourceError, quoted
from polyseme_server.fields.changes import merged_fields
from polyseme_server.readers.documents import Document, as_document
from polyseme_server.storage.files import Checkpoint, keep_going
from polyseme_server.storage.log import Record, compact_json


class Update:
    """It can be applied again to a newer state. Then it redoes only the documents that differ."""

    def __init__(self, changes: Sequence[Document], check: Callable[[Record], object]) -> None:
        """`check` may refuse a changed record."""
        self._changes, self._check = changes, check
        self._done: dict[str, tuple[int, Record]] = {}  # by id: the old record's hash, and the new

    def records(self, collection: Collection, checkpoint: Checkpoint = keep_going) -> list[Record]:
        positions = collection.positions([change.id for change in self._changes])
        for id_, _ in self._changes:
            if id_ not in positions:
                raise NotFound("documents", "document", id_)
        for id_, fields in self._changes:
            checkpoint()
            old = collection.log.read(positions[id_])
            if id_ not in self._done or self._done[id_][0] != hash(old):
                new = _changed(collection, old, fields)
                self._check(new)
                self._done[id_] = hash(old), new
        return [record for _, record in self._done.values()]


def _changed(collection: Collection, old: Record, changes: dict[str, object]) -> Record:
    """It keeps its vectors, unless the collection's encoder has a new text to read."""
    settings = collection.settings
    before = Document(old.key, json.loads(old.fields))
    changes = {name: value for name, value in changes.items() if name != "id"}
    after = Document(old.key, merged_fields(before.fields, changes))
    try:
        as_document(after.fields | {"id": old.key}, "id", settings.text_fields)
    except SourceError as error:
        raise SourceError(f"document {quoted(old.key)}: {error}") from None
    if settings.encoder and settings.texts(after) != settings.texts(before):
        return next(encoding.encoded([after], settings, collection.encoder))
    return old._replace(fields=compact_json(after.fields))
