"""Vectors in JSON records."""

import itertools
from collections.abc import Iterator

from polyseme_server.readers import limits
from polyseme_server.readers.batches import Batch, ReadOptions, ReadReport
from polyseme_server.readers.records import json_records
from polyseme_server.readers.streams import Source
from polyseme_server.readers.typed_tables import PART_ROWS, Part, read_parts


def read(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    yield from read_parts(_parts(source, options.encoding), options, report)


def _parts(source: Source, encoding: str) -> Iterator[Part]:
    placed = json_records(source, encoding, limits.MAX_JSON_BYTES, keep_nan=True)
    while records := [record for _, record in itertools.islice(placed, PART_ROWS)]:
        names = dict.fromkeys(name for record in records for name in record) or ["key"]
        yield {name: [record.get(name) for record in records] for name in names}
