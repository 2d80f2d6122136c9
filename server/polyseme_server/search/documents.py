"""A collection's documents as they were given, and finding them by the values of their fields."""

import hashlib
import json
import re
import unicodedata
from array import array
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from polyseme_server.errors import NotFound, SourceError
from polyseme_server.readers.documents import Document, value_text
from polyseme_server.store.array_file import ArrayFile
from polyseme_server.store.folder import Folder
from polyseme_server.store.publish import Draft

MAX_FIELDS = 1000  # different names in a collection

_RESPELLED = re.compile(r"(-?\d+)\.0|True|TRUE|False|FALSE")  # by pandas and spreadsheets


class Documents:
    def __init__(self, folder: Folder) -> None:
        self._bytes = folder.array("documents").data  # each one's id, text and fields, in UTF-8
        self._starts = folder.array("document_starts").data  # (3 * documents + 1,)
        self._keys = folder.array("value_keys")  # (values,) sorted hashes of a name and a value
        self._holders = folder.array("value_holders")  # (values,) the document that has each
        self._names: list[str] = folder.info["fields"]
        self.size = len(self._starts) // 3

    def id(self, number: int) -> str:
        return self._string(3 * number)

    def text(self, number: int) -> str:
        return self._string(3 * number + 1)

    def fields_json(self, number: int) -> str:
        return self._string(3 * number + 2)

    def __iter__(self) -> Iterator[Document]:
        for n in range(self.size):
            yield Document(self.id(n), self.text(n), json.loads(self.fields_json(n)))

    def having(self, values: Mapping[str, str]) -> np.ndarray:
        """(documents,) whether each has all these values."""
        passing = np.ones(self.size, np.bool_)
        for name, value in values.items():
            if name not in self._names:
                raise NotFound.among("filters", "field", name, self._names)
            key = _key(name, value)
            start, end = self._keys.searchsorted(key), self._keys.searchsorted(key, "right")
            holds = np.zeros(self.size, np.bool_)
            holds[self._holders[start:end]] = True
            passing &= holds
        return passing

    def _string(self, at: int) -> str:
        return str(self._bytes[self._starts[at] : self._starts[at + 1]], "utf-8")


class DocumentWriter:
    def __init__(self, file: ArrayFile) -> None:
        self._file = file
        self.lengths = array("q", [0])
        self.keys, self.holders = array("q"), array("i")
        self.names: dict[str, None] = {"id": None}  # an ordered set

    def add(self, documents: list[Document]) -> None:
        strings = []
        for number, (id_, text, fields) in enumerate(documents, len(self.lengths) // 3):
            strings += [id_.encode(), text.encode(), json.dumps(fields).encode()]
            self._add_values(number, fields | {"id": id_})
        self.lengths.extend(map(len, strings))
        self._file.append(np.frombuffer(b"".join(strings), np.uint8))

    def _add_values(self, number: int, fields: dict[str, Any]) -> None:
        for name, value in fields.items():
            self.names[name] = None
            for item in value if isinstance(value, list) else [value]:
                self.keys.append(_key(name, value_text(item)))
                self.holders.append(number)
        if len(self.names) > MAX_FIELDS:
            raise SourceError(f"the documents have over {MAX_FIELDS:,} different fields, the limit")


@contextmanager
def write_documents(draft: Draft) -> Iterator[DocumentWriter]:
    with draft.stream("documents", np.uint8) as file:
        yield (writer := DocumentWriter(file))
    draft.save("document_starts", np.cumsum(writer.lengths))
    order = np.argsort(writer.keys, kind="stable")
    draft.save("value_keys", np.asarray(writer.keys)[order])
    draft.save("value_holders", np.asarray(writer.holders)[order])
    draft.info |= {"documents": len(writer.lengths) // 3, "fields": list(writer.names)}


def _key(name: str, value: str) -> int:
    if respelled := _RESPELLED.fullmatch(value):
        value = respelled[1] or value.lower()
    spelled = f"{len(name)}:{name}{unicodedata.normalize('NFC', value)}"
    digest = hashlib.blake2b(spelled.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
