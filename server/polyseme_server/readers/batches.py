"""What a reader is told, what it yields and what it reports."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polyseme_server.errors import SourceError

# Readers aim at batches of this size, whatever the width of a row.
BATCH_BYTES = 4 << 20


def rows_per_batch(dimensions: int) -> int:
    return max(1, min(BATCH_BYTES // (4 * dimensions), 1 << 16))


def slices(rows: int, dimensions: int) -> Iterator[slice]:
    """Cut a matrix into batches."""
    step = rows_per_batch(dimensions)
    return (slice(start, start + step) for start in range(0, rows, step))


@dataclass(frozen=True)
class ReadOptions:
    limit: int | None = None  # Keep the first N distinct words, and stop reading there.
    format: str | None = None  # One of FORMATS. By default the content tells.
    member: str | None = None  # The file to read in a zip.
    encoding: str = "utf-8"
    prefix: str = ""  # Keep only the words that start with it, and strip it.
    words: Path | None = None  # Names the rows of a bare matrix.
    key_column: str | None = None
    vector_column: str | None = None
    tensor: str | None = None  # The matrix to read in a safetensors file.
    trust_pickle: bool = False


@dataclass(frozen=True)
class Subwords:
    """A fastText model's vectors of character n-grams, by hash."""

    buckets: NDArray[np.float32]  # (buckets, dimensions), often gigabytes and mapped.
    minn: int
    maxn: int

    def blocks(self) -> Iterator[NDArray[np.float32]]:
        return (self.buckets[part] for part in slices(*self.buckets.shape))


@dataclass
class Batch:
    words: list[str]
    rows: NDArray[np.float32]  # (len(words), dimensions)
    # (alias, word): another spelling of a word of this or an earlier batch.
    aliases: list[tuple[str, str]] = field(default_factory=list)
    fields: list[dict[str, Any]] | None = None  # Plain JSON, for each word; None if there is none.
    subwords: Subwords | None = None  # The same in every batch of a source.


Entry = tuple[str, np.ndarray, dict[str, Any] | None]  # A word, its vector and its fields.


def in_batches(entries: Iterator[Entry]) -> Iterator[Batch]:
    """A fault is raised after the rows before it, which may be all that --limit wants."""
    for first in entries:
        some, fault = [first], None
        try:
            some.extend(itertools.islice(entries, rows_per_batch(len(first[1])) - 1))
        except SourceError as error:
            fault = error
        words, rows, fields = zip(*some)
        has_fields = first[2] is not None or any(fields)
        yield Batch(
            list(words), np.stack(rows), [], [f or {} for f in fields] if has_fields else None
        )
        if fault:
            raise fault


@dataclass
class ReadReport:
    """Complete once the last batch has been taken. It holds no paths."""

    format: str = ""
    word_file: str = ""  # The name of the list that gave a bare matrix its words.
    key_column: str = ""  # The column taken for the keys, if no option named it.
    words: int = 0
    aliases: int = 0
    repeated_words: int = 0
    empty_words: int = 0
    without_prefix: int = 0
    zero_rows: int = 0
    replaced_utf8: int = 0
    conflicting_key: str = ""  # A phrase on the first key that comes again with another vector.
    warnings: list[str] = field(default_factory=list)
