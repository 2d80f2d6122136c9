"""Writing entries, which is all of a segment that does not depend on a model."""

import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from polyseme_server.fields.filters import Kind, flatten, kind_of
from polyseme_server.storage.fields import write_fields
from polyseme_server.storage.publish import Draft
from polyseme_server.storage.vocabulary import write_vocabulary


class Entries(NamedTuple):
    """The first four are aligned."""

    keys: Sequence[str]
    ranks: np.ndarray  # (n,) int64
    vectors: np.ndarray  # (n, width)
    fields: Sequence[str]  # JSON objects
    aliases: Sequence[tuple[str, str]] = ()  # another spelling, and the key that it stands for


def write_entries(draft: Draft, batches: Iterable[Entries], precision: DTypeLike) -> dict[str, Any]:
    """At least one batch, in rank order. Gives what `Fields` needs from the manifest."""
    first = next(batches := iter(batches))
    with (
        write_vocabulary(draft) as vocabulary,
        write_fields(draft) as fields,
        draft.stream("ranks", np.int64) as ranks,
        draft.stream("vectors", precision, first.vectors.shape[1:]) as vectors,
    ):
        for batch in itertools.chain([first], batches):
            vocabulary.add(batch.keys, batch.aliases)
            fields.add(batch.fields)
            ranks.append(batch.ranks)
            vectors.append(batch.vectors)
    return fields.info


def stored_schema(info: Mapping[str, Any]) -> dict[str, set[Kind]]:
    """Each field of a space's built entries, with its kinds of value. From the manifest's facts."""
    schema: dict[str, set[Kind]] = {}
    for segment in info.get("shards", [info]):
        for field, column in segment["fields"].items():
            schema.setdefault(field, set()).update(column["kinds"])
    return schema


def field_kinds(objects: Iterable[str]) -> set[tuple[str, Kind]]:
    """Each field of some JSON objects, with each kind of value that it has."""
    filled = (json.loads(text) for text in objects if text not in ("", "{}"))
    return {(field, kind_of(value)) for fields in filled for field, value in flatten(fields)}
