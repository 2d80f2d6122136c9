"""Reading the documents of a collection that format 1 stored, inside its space's version."""

from collections.abc import Iterator
from pathlib import Path

from polyseme_server.documents.storage.collection import Settings
from polyseme_server.documents.storage.log import Record
from polyseme_server.documents.storage.place import KIND
from polyseme_server.readers.json_values import json_object
from polyseme_server.storage.folder import Folder


def read_format_1(path: Path) -> tuple[Settings, Iterator[Record]]:
    folder = Folder(path, KIND)
    folder.verify()
    text_field = "text"  # Its own name was not kept.
    while text_field in folder.info["fields"]:
        text_field += "_"
    data = folder.array("documents").data  # each one's id, text and fields, in UTF-8
    starts = folder.array("document_starts").data  # (3 * documents + 1,)

    def records() -> Iterator[Record]:
        for first in range(0, len(starts) - 1, 3):
            strings = (data[starts[at] : starts[at + 1]] for at in range(first, first + 3))
            id_, text, fields = (str(string, "utf-8") for string in strings)
            yield Record(id_, {text_field: text} | json_object(fields))

    return Settings({text_field: 1.0}), records()
