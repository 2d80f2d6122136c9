"""Writing entries, which is all of a segment that does not depend on a model."""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from polyseme_server.fields.values import Tag, flatten
from polyseme_server.storage.fields import Fields, write_fields
from polyseme_server.storage.publish import Draft
from polyseme_server.storage.vocabulary import write_vocabulary


class Entries(NamedTuple):
    """The first four are aligned."""

    keys: Sequence[str]
    ranks: np.ndarray  # (n,) int64
    vectors: np.ndarray  # (n, width)
    fields: Sequence[str]  # JSON objects
    aliases: Sequence[tuple[str, str]] = ()  # another spelling, and the key that it stands for


def write_entries(
    draft: Draft,
    batches: Iterable[Entries],
    precision: DTypeLike,
    laid_out: Iterable[tuple[Fields, np.ndarray]] = (),
) -> dict[str, Any]:
    """At least one batch, in rank order. Gives what `Fields` needs from the manifest.

    `laid_out` has the fields of some of them, as `FieldWriter.copy` takes them.
    """
    first = next(batches := iter(batches))
    with (
        write_vocabulary(draft) as vocabulary,
        write_fields(draft) as fields,
        draft.stream("ranks", np.int64) as ranks,
        draft.stream("vectors", precision, first.vectors.shape[1:]) as vectors,
    ):
        for source, places in laid_out:
            fields.copy(source, places)
        for batch in itertools.chain([first], batches):
            vocabulary.add(batch.keys, batch.aliases)
            fields.add(batch.fields)
            ranks.append(batch.ranks)
            vectors.append(batch.vectors)
    return fields.info


def stored_tags(info: Mapping[str, Any]) -> dict[str, set[Tag]]:
    """Each field of a space's built entries, with its values' tags. From the manifest's facts."""
    tags: dict[str, set[Tag]] = {}
    for segment in info.get("shards", [info]):
        for path, columns in segment["fields"].items():
            tags.setdefault(path, set()).update(columns)
    return tags


def field_values(objects: Iterable[str]) -> Iterator[tuple[str, Any]]:
    """Each path of some JSON objects, with each of its values."""
    filled = (json.loads(text) for text in objects if text not in ("", "{}"))
    return itertools.chain.from_iterable(map(flatten, filled))
