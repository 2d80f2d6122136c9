"""The vectors that come with a file of documents: in a field of each, or in an array beside it."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.errors import SourceError, quoted
from polyseme_server.fields.values import folded_name
from polyseme_server.readers.documents import Document
from polyseme_server.readers.messages import library_errors, naming

Pairs = Iterator[tuple[Document, np.ndarray]]

_NUMBER_TEXT = re.compile(r"[^\s,;\[\](){}]+")


def with_vectors(documents: Iterable[Document], source: str | Path) -> Pairs:
    """Each document with its vector. `source` is a field's name, or the path of an array."""
    if isinstance(source, Path):
        return _from_array(documents, source)
    return _from_field(documents, source)


def _from_field(documents: Iterable[Document], field: str) -> Pairs:
    """The field leaves each document. It holds a list, or in a table's cell that list as text."""
    for document in documents:
        names = [name for name in document.fields if folded_name(name) == folded_name(field)]
        vector = _numbers(document.fields.pop(names[0]) if names else None)
        if vector is None:
            raise SourceError(
                f"document {quoted(document.id)} has no list of numbers in {quoted(field)}"
            )
        yield document, vector


def _from_array(documents: Iterable[Document], path: Path) -> Pairs:
    """An .npy file has a row for each document, in their order."""
    with naming(path):
        with library_errors("not an array in .npy form"):
            rows = np.lib.format.open_memmap(path, "r")
        if rows.ndim != 2 or rows.dtype.kind not in "fiu" or not rows.shape[1]:
            raise SourceError(f"expected rows of numbers, not {rows.dtype} of shape {rows.shape}")
    remaining, count = iter(documents), 0
    for document in itertools.islice(remaining, len(rows)):
        yield document, rows[count]
        count += 1
    count += sum(1 for _ in remaining)
    if count != len(rows):
        raise SourceError(f"{path} has {len(rows):,} rows for {count:,} documents; give one each")


def _numbers(value: Any) -> np.ndarray | None:
    items = _NUMBER_TEXT.findall(value) if isinstance(value, str) else value
    try:
        vector = np.array(items, np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
    return vector if vector.ndim == 1 and len(vector) else None
