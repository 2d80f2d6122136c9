"""Adding, changing and deleting entries. A batch is one append to the log."""

import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from polyseme_server.errors import InvalidRequest, NotFound, Unsupported, quoted, superseded
from polyseme_server.fields.changes import merged_fields
from polyseme_server.fields.filters import Filter
from polyseme_server.fields.values import MAX_FIELDS, flatten, folded_name
from polyseme_server.storage.entries import field_values
from polyseme_server.storage.fields import BadFields, fields_text
from polyseme_server.storage.files import explained, sync
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.log import LogWriter, Mark, Record
from polyseme_server.storage.matrix import largest_value
from polyseme_server.vectors.segments.model import Model
from polyseme_server.vectors.space.space import Space, columns_in_use

_RANKS = 2**31 - 1  # Replies give them in 32 bits.
_READ_AT_ONCE = 64  # entries, whose fields may each be large


class EntryWriter:
    """Threads may share it: the log's lock guards its state.

    It keeps only the ranks and the field names of later writes, which costs far less than laying
    them out for searching. A write that depends on the entries' fields is given `latest`, which
    returns the space with all its writes.
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self._seen, self._next_rank = space.log_end, space.next_rank
        self._ranks: dict[str, int] = {}  # of keys written since `space`; MISSING if deleted
        self._fields = set(space.schema.fields)  # the folded names in use, and maybe others
        self._is_folder_synced = False

    def upsert(self, keys: Sequence[str], vectors: Sequence[bytes], fields: Sequence[str]) -> int:
        """Gives how many keys are new. Vectors are little-endian float32; fields are JSON or ""."""
        if not self._space.width:
            raise Unsupported(
                f"space {quoted(self._space.name)} was created without dimensions, so it holds "
                "only collections; for entries, create a space with dimensions"
            )
        _check_keys(keys)
        _check_vectors(self._space.model, keys, vectors)
        fields, names = _read_fields(keys, fields)
        if not keys:
            return 0
        with self._writing() as log:
            ranks = self._existing_ranks(keys)
            is_new = ranks == MISSING
            added = int(is_new.sum())
            if self._next_rank + added > _RANKS:
                reason = "the space has run out of ranks; export and build it"
                raise InvalidRequest("entries", reason)
            ranks[is_new] = range(self._next_rank, self._next_rank + added)
            self._append(log, list(map(Record, keys, fields, vectors, ranks.tolist())), names)
        return added

    def update_fields(
        self,
        latest: Callable[[], Space],
        keys: Sequence[str],
        changes: Sequence[str],
        check_size: Callable[[int], None],
    ) -> int:
        """Gives how many different keys there are. `changes` is JSON: one for all, or one each.

        `check_size` is told the bytes that the changed entries take, as they grow.
        """
        parsed = [_read_changes(at, text) for at, text in enumerate(changes)]
        by_key: dict[str, list[dict[str, Any]]] = {}
        for key, change in zip(keys, itertools.cycle(parsed)):
            by_key.setdefault(key, []).append(change)
        records, names, size = [], set[str](), 0
        with self._reading_and_writing(latest) as (space, log):
            for record in _stored_records(space, list(by_key)):
                fields = json.loads(record.fields)
                for change in by_key[record.key]:
                    fields = merged_fields(fields, change)
                text = _stored_text(record.key, fields, "fields_json")
                if text != record.fields:
                    records.append(record._replace(fields=text))
                    names.update(_names(fields))
                    size += len(text) + len(record.vector)
                    check_size(size)
            if records:
                self._append(log, records, names)
        return len(by_key)

    def delete(self, keys: Sequence[str]) -> int:
        """Gives how many of the keys existed."""
        keys = list(dict.fromkeys(keys))
        with self._writing() as log:
            ranks = self._existing_ranks(keys).tolist()
            records = [Record(key, rank=rank) for key, rank in zip(keys, ranks) if rank != MISSING]
            if records:
                log.append(records)
        return len(records)

    def delete_passing(self, latest: Callable[[], Space], tree: Filter) -> int:
        """Gives how many entries passed the filter."""
        with self._reading_and_writing(latest) as (space, log):
            ranks = space.passing(space.schema.resolve(tree))
            if len(ranks):
                log.append(_deletions(space, ranks))
        return len(ranks)

    def _append(self, log: LogWriter, records: list[Record], names: set[str]) -> None:
        """Entries that exist from now on. `names` are those of their fields."""
        known = self._fields
        if len(known) + len(names - known) > MAX_FIELDS:
            known = self._fields_in_use(np.array([record.rank for record in records], np.int64))
            _check_field_count(known | names)
        log.append(records)
        self._fields = known
        self._note(records, names, log.end)

    @contextmanager
    def _reading_and_writing(
        self, latest: Callable[[], Space]
    ) -> Iterator[tuple[Space, LogWriter]]:
        """As `_writing`, with the space as no other writer can change it meanwhile."""
        latest()  # Most of the catching up need not keep them waiting.
        with self._writing() as log:
            yield latest(), log

    @contextmanager
    def _writing(self) -> Iterator[LogWriter]:
        """Other writers are kept out, and what they wrote has been noted."""
        folder = self._space.folder
        folder.check_writable()
        self._check_current()  # before the log, which a newer version has removed
        with folder.log.writing() as log:
            self._check_current()
            if not self._is_folder_synced:  # Its publisher may not have come to that, or died.
                with explained(folder.home, "written"):
                    sync(folder.home)
                self._is_folder_synced = True
            if log.end != self._seen:
                unseen = folder.log.records(self._seen, log.end)
                records = [record._replace(vector=b"") for record in unseen]
                values = field_values(record.fields for record in records)
                self._note(records, (folded_name(path) for path, _ in values), log.end)
            yield log

    def _check_current(self) -> None:
        if not self._space.folder.is_current():
            raise superseded(self._space.name)

    def _note(self, records: list[Record], fields: Iterable[str], end: Mark) -> None:
        for record in records:
            self._ranks[record.key] = record.rank if record.fields else MISSING
        self._next_rank = max(self._next_rank, max(record.rank for record in records) + 1)
        self._fields.update(fields)
        self._seen = end

    def _existing_ranks(self, keys: Sequence[str]) -> np.ndarray:
        earlier = self._space.find_exact(keys).tolist()
        return np.array(list(map(self._ranks.get, keys, earlier)), np.int64)

    def _fields_in_use(self, replaced: np.ndarray) -> set[str]:
        """By the entries that exist, other than those of these ranks."""
        space = self._space.caught_up(self._seen)
        segments = (each.hiding(replaced, np.ones(len(replaced), bool)) for each in space.segments)
        return {column.field for column in columns_in_use(segments, space.schema.columns())}


def _check_keys(keys: Sequence[str]) -> None:
    if "" in keys:
        raise InvalidRequest(f"entries[{keys.index('')}].key", "is empty")
    if len(set(keys)) < len(keys):
        key = Counter(keys).most_common(1)[0][0]
        again = keys.index(key, keys.index(key) + 1)
        raise InvalidRequest(f"entries[{again}].key", f"{quoted(key)} is repeated in the batch")


def _check_vectors(model: Model, keys: Sequence[str], vectors: Sequence[bytes]) -> None:
    def refusal(at: int, reason: str) -> InvalidRequest:
        return InvalidRequest(f"entries[{at}].vector", f"{quoted(keys[at])} {reason}")

    width = model.scale.width
    for at, vector in enumerate(vectors):
        if len(vector) != 4 * width:
            count = f"{len(vector) / 4:.10g}"
            raise refusal(at, f"has {count} values, but the space has {width} dimensions")
    peaks = np.abs(np.frombuffer(b"".join(vectors), "<f4").reshape(-1, width)).max(axis=1)
    largest = largest_value(model.precision, width, model.metric)
    if not (fits := peaks <= largest).all():
        at = int(fits.argmin())
        if np.isfinite(peaks[at]):
            reason = f"too large for {model.precision} and {model.metric} scores"
            raise refusal(at, f"has the value {peaks[at]:g}, {reason}: the limit is {largest:g}")
        raise refusal(at, "holds NaN or an infinite value")


def _read_fields(keys: Sequence[str], given: Sequence[str]) -> tuple[list[str], set[str]]:
    """Each entry's fields as they are stored, and the names of them all."""
    texts: list[str] = []
    names: set[str] = set()
    for at, text in enumerate(given):
        request_field = f"entries[{at}].fields_json"
        try:
            fields = json.loads(text) if text else {}
        except (ValueError, RecursionError) as error:
            raise _unstorable(keys[at], request_field, error) from None
        texts.append(_stored_text(keys[at], fields, request_field))
        names.update(_names(fields))
    return texts, names


def _read_changes(at: int, text: str) -> dict[str, Any]:
    try:
        changes = json.loads(text) if text else {}
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"fields_json[{at}]", f"is not valid JSON: {error}") from None
    if not isinstance(changes, dict):
        raise InvalidRequest(f"fields_json[{at}]", "is not a JSON object")
    return changes


def _stored_text(key: str, fields: object, request_field: str) -> str:
    try:
        return fields_text(fields)
    except (BadFields, RecursionError) as error:
        raise _unstorable(key, request_field, error) from None


def _unstorable(key: str, request_field: str, error: Exception) -> InvalidRequest:
    return InvalidRequest(request_field, f"the fields of {quoted(key)} cannot be stored: {error}")


def _names(fields: dict[str, Any]) -> Iterator[str]:
    return (folded_name(path) for path, _ in flatten(fields))


def _stored_records(space: Space, keys: list[str]) -> Iterator[Record]:
    """The entries of keys that must all exist."""
    ranks = space.find_exact(keys)
    if MISSING in ranks:
        unknown = keys[ranks.tolist().index(MISSING)]
        raise NotFound("keys", "key", unknown, space.close_spellings(unknown))
    for start in range(0, len(keys), _READ_AT_ONCE):
        part = slice(start, start + _READ_AT_ONCE)
        vectors = (row.tobytes() for row in space.vectors(ranks[part]).astype("<f4"))
        yield from map(Record, keys[part], space.fields(ranks[part]), vectors, ranks[part].tolist())


def _deletions(space: Space, ranks: np.ndarray) -> Iterator[Record]:
    for start in range(0, len(ranks), _READ_AT_ONCE):
        some = ranks[start : start + _READ_AT_ONCE]
        yield from (Record(key, rank=rank) for key, rank in zip(space.keys(some), some.tolist()))


def _check_field_count(fields: set[str]) -> None:
    if len(fields) > MAX_FIELDS:
        reason = f"the space would have {len(fields):,} different fields; the limit is"
        raise InvalidRequest("entries", f"{reason} {MAX_FIELDS:,}")
