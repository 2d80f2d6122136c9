"""Texts with vectors and metadata, as entries: what the frameworks' vector stores share."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import grpc

from polyseme import _arguments, _metadata
from polyseme._filters import Filters
from polyseme._space_calls import Metric
from polyseme.client import Client
from polyseme.errors import NotFoundError, PolysemeError, invalid
from polyseme.results import Description

Fields = dict[str, Any]  # `text`, `metadata`, and any of the framework's own


class Hit(NamedTuple):
    id: str
    fields: Fields
    score: float


class TextStore:
    """A space that does not exist reads as empty, and the first write creates it.

    In each method, `filters` tests the metadata, and `having` the other fields.
    """

    def __init__(self, client: Client, metric: Metric | None) -> None:
        if not isinstance(client, Client):
            expected = "a polyseme.Client, or what polyseme.open or polyseme.create gives"
            raise TypeError(f"expected {expected}, not a {type(client).__name__}")
        self.client, self._metric = client, metric

    def describe(self) -> Description | None:
        """It is asked anew each time, since other programs write too."""
        try:
            facts = self.client.describe()
        except NotFoundError:
            return None
        if not facts.name:
            raise invalid("space", "name one, as in Client(address, space='notes')")
        if self._metric not in (None, facts.metric):
            reason = f"{facts.name!r} was created with {facts.metric}, not {self._metric}"
            raise invalid("metric", reason)
        return facts

    def add(self, ids: list[str], vectors: Sequence[Sequence[float]], fields: list[Fields]) -> None:
        """Of several with one id, the last counts."""
        newest = dict(zip(ids, zip(vectors, fields, strict=True), strict=True))
        if not newest:
            return
        facts = self.describe()
        names = _metadata.field_names(facts.fields if facts else ())
        stored = [_metadata.stored(each, names) for _, each in newest.values()]
        if not facts:
            self._create(len(vectors[0]))
        self.client.upsert(list(newest), [vector for vector, _ in newest.values()], stored)

    def get(
        self, ids: Sequence[str] | None, filters: Filters | None = None
    ) -> Iterator[tuple[str, Fields]]:
        """Those of the ids that exist and pass, in order. None stands for all ids."""
        facts = self.describe()
        if not facts:
            return
        if ids is not None and not filters:
            yield from self._fetch(ids, facts)
            return
        wanted = None if ids is None else set(ids)
        for entry in self.client.scan(_combined(facts, filters), with_vectors=False):
            if wanted is None or entry.key in wanted:
                yield entry.key, _metadata.restored(entry.fields)

    def search(
        self,
        vector: Sequence[float],
        k: int,
        filters: Filters | None = None,
        having: Filters | None = None,
        ids: Sequence[str] | None = None,
    ) -> list[Hit]:
        facts = self.describe()
        if not facts or not facts.size:
            return []
        passing = _combined(facts, filters, having)
        found = self.client.neighbors(vector=vector, k=k, filters=passing, allow=ids)
        # Long texts would not fit the one message of `with_fields`.
        fields = dict(self._fetch(found.words, facts))
        return [Hit(id_, fields[id_], score) for id_, score, _ in found if id_ in fields]

    def delete(
        self,
        ids: Sequence[str] | None = None,
        filters: Filters | None = None,
        having: Filters | None = None,
    ) -> None:
        """Those that meet all that is given."""
        if ids is None and not filters and not having:
            raise invalid("ids", "give ids or a filter to delete by")
        facts = self.describe()
        if not facts:
            return
        if ids is None:
            self.client.delete(filters=_combined(facts, filters, having))
            return
        if filters:
            ids = [id_ for id_, _ in self.get(ids, filters)]
        for batch in _batches(ids, facts):
            self.client.delete(batch)

    def _create(self, dimensions: int) -> None:
        try:
            self.client.create_space(self.client.space or "", dimensions, self._metric or "cosine")
        except PolysemeError as error:
            if error.code is not grpc.StatusCode.ALREADY_EXISTS or not self.describe():
                raise  # Otherwise another writer has just made it.

    def _fetch(self, ids: Sequence[str], facts: Description) -> Iterator[tuple[str, Fields]]:
        for batch in _batches(ids, facts):
            for id_, fields in zip(batch, self.client.fields(batch, missing="skip")):
                if fields is not None:
                    yield id_, _metadata.restored(fields)


def _combined(
    facts: Description, filters: Filters | None, having: Filters | None = None
) -> Mapping[str, Any] | None:
    parts = [having] if having else []
    if filters:
        parts.append(_metadata.on_fields(filters, _metadata.field_names(facts.fields)))
    return {"$and": parts} if parts else None


def _batches(ids: Sequence[str], facts: Description) -> list[list[str]]:
    listed, size = _arguments.keys(ids, "ids"), facts.limits["batch_size"]
    return [listed[start : start + size] for start in range(0, len(listed), size)]
