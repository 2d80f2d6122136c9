"""Vectors that a program already holds. Objects are told by their attributes, not by importing."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from polyseme_server.errors import SourceError
from polyseme_server.readers import limits
from polyseme_server.readers.batches import Batch, ReadOptions, ReadReport, Subwords, slices
from polyseme_server.readers.columns import KEY_HEADINGS
from polyseme_server.readers.headers import column_names
from polyseme_server.readers.messages import library_errors
from polyseme_server.readers.typed_tables import PART_ROWS, Part, key_texts, read_parts

_INDEX = "(index)"


def read(source: Any, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    if hasattr(source, "iloc"):
        report.format = "dataframe"
        return _read_frame(source.to_frame() if source.ndim == 1 else source, options, report)
    if hasattr(keyed := getattr(source, "wv", source), "index_to_key"):
        report.format = "gensim"
        return read_keyed_vectors(keyed)
    report.format = "matrix"
    if isinstance(source, Mapping):
        source = source.keys(), source.values()
    if not isinstance(source, tuple | list) or len(source) != 2:
        raise SourceError(
            f"cannot read vectors from a {type(source).__name__}; "
            "pass a path, KeyedVectors, a DataFrame or (keys, matrix)"
        )
    named = replace(options, key_column="key", vector_column="vector")
    return read_parts(_pair_parts(*source), named, report)


def read_keyed_vectors(keyed: Any) -> Iterator[Batch]:
    words = key_texts(keyed.index_to_key)
    limits.check_shape(len(words), keyed.vector_size, "the model has")
    if len(keyed.vectors) != len(words):
        raise SourceError(f"the model has {len(words)} keys, but {len(keyed.vectors)} vectors")
    subwords = None
    if getattr(keyed, "bucket", 0) and keyed.max_n >= max(1, keyed.min_n):
        subwords = Subwords(keyed.vectors_ngrams, keyed.min_n, keyed.max_n)
    for part in slices(len(words), keyed.vector_size):
        yield Batch(words[part], keyed.vectors[part], subwords=subwords)


def _pair_parts(keys: Any, matrix: Any) -> Iterator[Part]:
    with library_errors("not a pair of (keys, matrix)"):
        if isinstance(keys, str | bytes | set | frozenset):
            raise SourceError(
                f"the keys must be a list in the rows' order, not a {type(keys).__name__}"
            )
        keys = list(keys.tolist() if hasattr(keys, "tolist") else keys)
        if hasattr(matrix, "shape") or hasattr(matrix, "__len__"):
            _check_count(len(keys), matrix.shape[0] if hasattr(matrix, "shape") else len(matrix))
        rows, done = _rows(matrix), 0
        while some := list(itertools.islice(rows, PART_ROWS)):
            if any(map(np.isscalar, some)):
                raise SourceError("expected a row of numbers for each key")
            if done + len(some) > len(keys):
                raise SourceError(f"{len(keys)} keys, but the matrix has more rows")
            yield {"key": keys[done : done + len(some)], "vector": some}
            done += len(some)
        _check_count(len(keys), done)


def _check_count(keys: int, rows: int) -> None:
    if keys != rows:
        raise SourceError(f"{keys} keys, but the matrix has {rows} rows")


def _rows(matrix: Any) -> Iterator[Any]:
    if hasattr(matrix, "tocsr"):  # SciPy's sparse matrices.
        matrix = matrix.tocsr()
        limits.check_shape(matrix.shape[0], matrix.shape[1], "the matrix has")
        blocks: Iterable[Any] = (matrix[part].toarray() for part in slices(*matrix.shape))
        return itertools.chain.from_iterable(blocks)
    if hasattr(matrix, "detach"):  # A PyTorch tensor, which may carry a gradient or be on a GPU.
        matrix = matrix.detach().cpu().float()
    return iter(np.asarray(matrix) if hasattr(matrix, "__array__") else matrix)


def _read_frame(frame: Any, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    names = column_names([str(name) for name in frame.columns])
    columns = {name: _cells(frame.iloc[:, at]) for at, name in enumerate(names)}
    if _index_holds_keys(frame, names, options.key_column):
        columns[_INDEX] = _cells(frame.index.to_series())
        options = replace(options, key_column=_INDEX)
    parts = (
        {name: cells[start : start + PART_ROWS] for name, cells in columns.items()}
        for start in range(0, len(frame), PART_ROWS)
    )
    return read_parts(parts, options, report, lambda: key_texts(frame.index))


def _index_holds_keys(frame: Any, names: list[str], key_column: str | None) -> bool:
    index = frame.index
    if key_column is not None:
        return key_column == index.name and key_column not in names
    if index.name is not None or index.dtype.kind not in "iu":
        return True
    is_plain_count = np.array_equal(index, np.arange(len(index)))
    if is_plain_count or any(name.lower() in KEY_HEADINGS for name in names):
        return False
    # These numbers may be ids, or what a filter has left of the row numbers.
    if any(isinstance(cell, str) for cell in frame.iloc[0]) or any(
        name.lower().endswith("_id") for name in names
    ):
        raise SourceError(
            "the keys could be in the index or in a column; "
            "choose with .rename_axis('id') or .set_index(COLUMN)"
        )
    return True


def _cells(series: Any) -> np.ndarray:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub":
        return np.asarray(series)
    cells = np.array(series.astype(object))
    cells[np.asarray(series.isna())] = None
    return cells
