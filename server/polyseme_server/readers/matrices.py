"""Bare matrices, .npy and safetensors, read as a stream beside a list of words."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polyseme_server.errors import SourceError, quoted
from polyseme_server.readers import limits
from polyseme_server.readers.messages import library_errors, listing
from polyseme_server.readers.records import (
    BATCH_BYTES,
    Batch,
    ReadOptions,
    ReadReport,
    slices,
)
from polyseme_server.readers.row_names import find_word_file, read_row_names
from polyseme_server.readers.streams import Source

_LONGEST_HEADER = 100_000_000  # The safetensors format's own limit.
# The safetensors package is not used: its NumPy side reads neither BF16 nor a stream.
_TENSOR_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "I8": "i1"}
_TOKEN_EMBEDDINGS = re.compile(
    r"(^|\.)(word_embeddings|wte|embed_tokens|tok_embeddings|token_embedding|embed_in|shared"
    r"|embedding|embeddings)(\.weight)?$"
)


def read_npy(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    start = io.BytesIO(source.head)
    with library_errors("not a readable .npy file"):
        version = np.lib.format.read_magic(start)
        read_header = getattr(np.lib.format, f"read_array_header_{min(version[0], 2)}_0")
        shape, by_column, dtype = read_header(start)
    if dtype.kind not in "fiub":
        raise SourceError(f"expected an array of numbers, found type {quoted(str(dtype))}")
    words = row_words(source, shape, options, report)
    if not by_column:
        source.stream.read(start.tell())
        yield from stream_rows(source, words, shape[1], dtype)
        return
    with source.as_file() as path:  # As pandas saves it; rows cannot be streamed from this order.
        with library_errors("the file is cut short"):
            matrix = np.load(path, mmap_mode="r")
        for part in slices(*shape):
            yield Batch(words[part], matrix[part])


def read_safetensors(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    size = int.from_bytes(source.stream.read(8), "little")
    if size > _LONGEST_HEADER:
        raise SourceError(f"the header claims {size} bytes; the limit is {_LONGEST_HEADER:,}")
    with library_errors("not a readable safetensors file"):
        tensors = json.loads(source.stream.read(size))
        tensors.pop("__metadata__", None)
        tensor = tensors[_choose_tensor(tensors, options.tensor)]
        shape, kind = tuple(map(int, tensor["shape"])), str(tensor["dtype"])
        begin, end = map(int, tensor["data_offsets"])
    if kind not in _TENSOR_TYPES:
        raise SourceError(f"the type is {quoted(kind)}, not one of {', '.join(_TENSOR_TYPES)}")
    dtype = np.dtype(_TENSOR_TYPES[kind])
    words = row_words(source, shape, options, report)
    if begin < 0 or end - begin != shape[0] * shape[1] * dtype.itemsize:
        raise SourceError("the header is damaged: the tensor's size does not fit its shape")
    while begin and (skipped := source.stream.read(min(begin, BATCH_BYTES))):
        begin -= len(skipped)
    for batch in stream_rows(source, words, shape[1], dtype):
        if kind == "BF16":  # The upper half of a float32.
            batch.rows = (batch.rows.astype(np.uint32) << 16).view(np.float32)
        yield batch


def _choose_tensor(tensors: dict[str, Any], wanted: str | None) -> str:
    matrices = [name for name, tensor in tensors.items() if len(tensor["shape"]) == 2]
    if wanted is not None:
        chosen = [name for name in matrices if name == wanted]
    else:
        chosen = [name for name in matrices if _TOKEN_EMBEDDINGS.search(name)] or matrices
        chosen = [name for name in chosen if name.endswith("shared.weight")] or chosen
    if len(chosen) == 1:
        return chosen[0]
    if not matrices:
        raise SourceError("no tensor is a matrix")
    raise SourceError(f"choose a matrix with --tensor: {listing(chosen or matrices)}")


def row_words(
    source: Source, shape: tuple[int, ...], options: ReadOptions, report: ReadReport
) -> list[str]:
    if len(shape) != 2:
        raise SourceError(f"expected a matrix of words by dimensions, found the shape {shape}")
    limits.check_shape(shape[0], shape[1], "the header claims")
    return read_row_names(find_word_file(source.path, options, report), shape[0], options)


def stream_rows(
    source: Source, words: list[str], dimensions: int, dtype: np.dtype
) -> Iterator[Batch]:
    for part in slices(len(words), dimensions):
        names = words[part]
        rows: NDArray[Any] = np.empty((len(names), dimensions), dtype)
        whole = source.stream.readinto(rows.view(np.uint8).data) // rows[0].nbytes
        yield Batch(names[:whole], rows[:whole])
        if whole < len(names):
            raise SourceError(
                f"row {part.start + whole + 1}: "
                f"the file is cut short in the vector of {quoted(names[whole])}"
            )
