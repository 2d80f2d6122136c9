"""Adding, changing and deleting entries. A batch is one transaction of the write log."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from polyseme_server.errors import InvalidRequest, quoted, superseded
from polyseme_server.fields.filters import Kind, flatten, kind_of
from polyseme_server.storage.fields import MAX_FIELDS, BadFields, fields_text
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.matrix import largest_value
from polyseme_server.storage.write_log import Progress, Transaction, Write
from polyseme_server.vectors.space.stored import StoredSpace

_RANKS = 2**31 - 1  # Replies give them in 32 bits.


def upsert(
    stored: StoredSpace, keys: Sequence[str], vectors: Sequence[bytes], fields: Sequence[str]
) -> int:
    """Gives how many keys are new. Vectors are little-endian float32; fields are JSON or empty."""
    _check_keys(keys)
    _check_vectors(stored, keys, vectors)
    fields, schema = _read_fields(keys, fields)
    if not keys:
        return 0
    with _writing(stored) as log:
        if schema:
            _check_field_count({*stored.info.schema, *(f for f, _ in (*log.schema(), *schema))})
        ranks, first_new = _existing_ranks(stored, log, keys), log.progress.next_rank
        is_new = ranks == MISSING
        next_rank = first_new + int(is_new.sum())
        if next_rank > _RANKS:
            raise InvalidRequest("entries", "the space has run out of ranks; export and build it")
        ranks[is_new] = range(first_new, next_rank)
        log.append(list(map(Write, ranks.tolist(), keys, fields, vectors)), next_rank, schema)
    return next_rank - first_new


def delete(stored: StoredSpace, keys: Sequence[str]) -> int:
    """Gives how many of the keys existed."""
    keys = list(dict.fromkeys(keys))
    with _writing(stored) as log:
        ranks = _existing_ranks(stored, log, keys).tolist()
        if writes := [Write(rank, key) for rank, key in zip(ranks, keys) if rank != MISSING]:
            log.append(writes, log.progress.next_rank)
    return len(writes)


@contextmanager
def _writing(stored: StoredSpace) -> Iterator[Transaction]:
    with stored.log.writers_excluded():
        # A newer version may have another log, or keys that are no longer in this one.
        if not stored.folder.is_current():
            raise superseded(stored.build.name)
        folded = stored.info.folded_writes
        with stored.log.writing(Progress(folded, folded, stored.info.next_rank)) as log:
            yield log


def _existing_ranks(stored: StoredSpace, log: Transaction, keys: Sequence[str]) -> np.ndarray:
    """A writer asks the log itself, so that it need not hold recent writes in memory."""
    ranks = stored.built.find_exact(keys)
    for at, key in enumerate(keys):
        if newest := log.newest(key):
            rank, exists = newest
            ranks[at] = rank if exists else MISSING
    return ranks


def _check_keys(keys: Sequence[str]) -> None:
    if "" in keys:
        raise InvalidRequest(f"entries[{keys.index('')}].key", "is empty")
    if len(set(keys)) < len(keys):
        key = Counter(keys).most_common(1)[0][0]
        again = keys.index(key, keys.index(key) + 1)
        raise InvalidRequest(f"entries[{again}].key", f"{quoted(key)} is repeated in the batch")


def _check_vectors(stored: StoredSpace, keys: Sequence[str], vectors: Sequence[bytes]) -> None:
    def refusal(at: int, reason: str) -> InvalidRequest:
        return InvalidRequest(f"entries[{at}].vector", f"{quoted(keys[at])} {reason}")

    model = stored.build.model
    width = model.scale.width
    for at, vector in enumerate(vectors):
        if len(vector) != 4 * width:
            count = f"{len(vector) / 4:.10g}"
            raise refusal(at, f"has {count} values, but the space has {width} dimensions")
    peaks = np.abs(np.frombuffer(b"".join(vectors), "<f4").reshape(-1, width)).max(axis=1)
    if not (fits := peaks <= largest_value(model.precision, width)).all():
        at = int(fits.argmin())
        if np.isfinite(peaks[at]):
            raise refusal(at, f"has the value {peaks[at]:g}, too large for {model.precision}")
        raise refusal(at, "holds NaN or an infinite value")


def _read_fields(
    keys: Sequence[str], given: Sequence[str]
) -> tuple[list[str], set[tuple[str, Kind]]]:
    """Each entry's fields as they are stored, and each field with its kinds of value."""
    texts: list[str] = []
    schema: set[tuple[str, Kind]] = set()
    for at, text in enumerate(given):
        try:
            fields = json.loads(text) if text else {}
            texts.append(fields_text(fields))
        except (BadFields, ValueError, RecursionError) as error:
            reason = f"the fields of {quoted(keys[at])} cannot be stored: {error}"
            raise InvalidRequest(f"entries[{at}].fields_json", reason) from None
        schema.update((field, kind_of(value)) for field, value in flatten(fields))
    return texts, schema


def _check_field_count(fields: set[str]) -> None:
    if len(fields) > MAX_FIELDS:
        reason = f"the space would have {len(fields):,} different fields; the limit is"
        raise InvalidRequest("entries", f"{reason} {MAX_FIELDS:,}")
