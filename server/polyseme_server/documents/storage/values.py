"""Documents' fields as the engine's columns."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from polyseme_server.documents.storage.engine_files import column_name
from polyseme_server.errors import SourceError
from polyseme_server.fields.filters import UNINDEXED, Column, KeyFilter, Keys, Or
from polyseme_server.fields.schema import InUse
from polyseme_server.fields.values import (
    MAX_FIELDS,
    TYPES,
    flatten,
    folded_name,
    is_cut,
    keys_of,
    name_digest,
)

Counts = Mapping[str, Mapping[str, int]]  # by path and tag, how many values were ever given

# Its keys are the first digits of `id_digest`s, by which a scan finds the next documents.
BUCKET = Column("id", "bucket")
BUCKET_DIGITS = 3
CUT = "cut"  # The tag of a column with an empty key for each document whose text key `is_cut`.


class FieldCounter:
    """Admits the fields of documents as they are indexed."""

    def __init__(self, counts: Counts, in_use: InUse) -> None:
        """`in_use` tells of the documents that were there before, and stay."""
        self.counts = {path: dict(tags) for path, tags in counts.items()} or {"id": {}}
        self._paths = {folded_name(path): path for path in self.counts}
        self._in_use = in_use
        self._doubtful = set(self._paths) - {"id"}  # Only deleted documents may have these.
        self._nested = sum("." in path for path in counts)

    def add(self, id_: str, fields: dict[str, Any], texts: list[str]) -> dict[str, list[str]]:
        """Count a document's values, and give its keys by column. `texts` are only noted."""
        columns = {column_name(*BUCKET): [id_digest(id_)[:BUCKET_DIGITS]]}
        unindexed = set(texts)
        fields = fields | {"id": id_}
        for path, value in flatten(fields):
            name = folded_name(path)
            if name not in self._paths and not self._admit(path, is_nested=path not in fields):
                if value != "":
                    unindexed.add(path)
                continue
            self._doubtful.discard(name)
            counts = self.counts[self._paths[name]]
            for tag, digits in keys_of(value):
                counts[tag] = counts.get(tag, 0) + 1
                columns.setdefault(column_name(name, tag), []).append(digits)
                if tag == "text" and is_cut(digits):
                    columns[column_name(name, CUT)] = [""]
        if unindexed:
            counts = self.counts["id"]
            counts[UNINDEXED.tag] = counts.get(UNINDEXED.tag, 0) + 1
            columns[column_name(*UNINDEXED)] = list(map(name_digest, unindexed))
        return columns

    def _admit(self, path: str, *, is_nested: bool) -> bool:
        if self._doubtful and len(self.counts) >= MAX_FIELDS:
            self._forget_unused()
        if is_nested and self._nested >= MAX_FIELDS:
            return False  # The keys of a map are data, and may be countless.
        self._nested += "." in path
        if len(self.counts) - self._nested > MAX_FIELDS or self._nested > 2 * MAX_FIELDS:
            raise SourceError(f"the documents have over {MAX_FIELDS:,} different fields, the limit")
        self._paths[folded_name(path)] = path
        self.counts[path] = {}
        return True

    def _forget_unused(self) -> None:
        names, self._doubtful = self._doubtful, set()
        columns = [Column(name, tag) for name in names for tag in self.counts[self._paths[name]]]
        for name in names.difference(column.field for column in self._in_use(columns)):
            del self.counts[self._paths.pop(name)]
        self._nested = sum("." in path for path in self.counts)


def id_digest(id_: str) -> str:
    """32 hexadecimal digits. A scan goes in their order, which no write or compaction changes."""
    return hashlib.blake2b(id_.encode(), digest_size=16).hexdigest()


def having_ids(ids: Iterable[str]) -> KeyFilter:
    """It also passes other spellings of an id that is a number or a date."""
    by_tag: dict[str, list[str]] = {}
    for tag, digits in (keys_of(id_)[0] for id_ in ids):
        by_tag.setdefault(tag, []).append(digits)
    return Or(tuple(Keys(Column("id", tag), tuple(keys)) for tag, keys in by_tag.items()))


def usual_types(counts: Counts) -> dict[str, str]:
    """Each field's commonest type. Missing values count only if it has no others."""
    usual = {"id": "text"}
    for path, tags in counts.items():
        typed = [(TYPES[tag] != "null", n, TYPES[tag]) for tag, n in tags.items() if tag in TYPES]
        if typed:
            usual[path] = max(typed)[2]
    return usual
