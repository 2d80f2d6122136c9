"""What a source gives, as entries that a space can store."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.errors import SourceError, quoted
from polyseme_server.methods.metric import Metric
from polyseme_server.options import option
from polyseme_server.readers import Batch, ReadReport, read_fields
from polyseme_server.storage.entries import Entries
from polyseme_server.storage.fields import BadFields, fields_text
from polyseme_server.storage.keys import KeyKind
from polyseme_server.storage.matrix import largest_value
from polyseme_server.storage.publish import Draft
from polyseme_server.storage.subwords import write_subwords


class SourceEntries:
    def __init__(
        self,
        batches: Iterable[Entries],
        report: ReadReport,
        precision: str,
        metric: Metric,
        fields: str | None,
    ) -> None:
        """`fields` is the path of a file whose fields are added to the entries' own."""
        self._batches = batches
        self.report = report
        self._precision, self._metric = precision, metric
        self._fields_file = fields
        self._added = read_fields(Path(fields), report.warnings) if fields else {}
        self._joined = 0

    def __iter__(self) -> Iterator[Entries]:
        for batch in self._batches:
            if batch.keys:
                self._check_values(batch)
            if self._added:
                batch = batch._replace(fields=list(map(self._join, batch.keys, batch.fields)))
            yield batch

    def check(self, keys: KeyKind) -> None:
        """Once all have been read."""
        if keys == "ids" and self.report.conflicting_key:
            raise SourceError(
                f"{self.report.conflicting_key}. An id names one vector: remove one of the rows, "
                f"or give {option('keys', 'words')} to keep the first"
            )
        if self._added and not self._joined:
            raise SourceError(
                f"no key of {self._fields_file}, such as {quoted(next(iter(self._added)))}, is a "
                "key of the source; put the keys in its first column, or in one named key or id"
            )
        if unmatched := len(self._added) - self._joined:
            name = Path(str(self._fields_file)).name
            self.report.warnings.append(f"keys of {name} that the source lacks: {unmatched:,}")

    def _check_values(self, batch: Entries) -> None:
        peaks = np.abs(batch.vectors).max(axis=1)
        largest = largest_value(self._precision, batch.vectors.shape[1], self._metric)
        if peaks.max() > largest:
            raise SourceError(
                f"{quoted(batch.keys[peaks.argmax()])} has the value {peaks.max():g}, "
                f"too large for {self._precision} and {self._metric} scores: "
                f"the limit is {largest:g}"
            )

    def _join(self, key: str, own: str) -> str:
        if key not in self._added:
            return own
        self._joined += 1
        return _stored(key, json.loads(own) | self._added[key])


def keeping_subwords(batches: Iterable[Batch], draft: Draft, precision: str) -> Iterator[Batch]:
    """The same batches. A fastText model's subwords are saved while its reader has them open."""
    for number, batch in enumerate(batches):
        if number == 0 and (found := batch.subwords):
            width = found.buckets.shape[1]
            write_subwords(draft, found.blocks(), width, found.minn, found.maxn, precision)
        yield batch


def ranked_in_order(batches: Iterable[Batch]) -> Iterator[Entries]:
    start = 0
    for batch in batches:
        count = len(batch.words)
        fields = list(map(_stored, batch.words, batch.fields)) if batch.fields else ["{}"] * count
        yield Entries(batch.words, start + np.arange(count), batch.rows, fields, batch.aliases)
        start += count


def _stored(key: str, fields: dict[str, Any]) -> str:
    try:
        return fields_text(fields)
    except BadFields as error:
        raise SourceError(f"the fields of {quoted(key)} cannot be stored: {error}") from None
