"""Bare matrices, .npy and safetensors, mapped beside a list of words."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from polyseme_server.errors import SourceError, quoted
from polyseme_server.options import option
from polyseme_server.readers import limits
from polyseme_server.readers.batches import Batch, ReadOptions, ReadReport, slices
from polyseme_server.readers.messages import library_errors, listing
from polyseme_server.readers.row_names import find_word_file, read_row_names
from polyseme_server.readers.streams import Source

_LONGEST_HEADER = 100_000_000  # The safetensors format's own limit.
# The safetensors package is not used: its NumPy side does not read BF16.
_TENSOR_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "I8": "i1"}
_TOKEN_EMBEDDINGS = re.compile(
    r"(^|\.)(word_embeddings|wte|embed_tokens|tok_embeddings|token_embedding|embed_in|shared"
    r"|embedding|embeddings)(\.weight)?$"
)


def read_npy(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    with source.as_file() as path:
        with library_errors("the .npy file is damaged or cut short"):
            matrix = np.lib.format.open_memmap(path, "r")
        yield from read_matrix(matrix, source, options, report)


def read_safetensors(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    with source.as_file() as path, path.open("rb") as file:
        size = int.from_bytes(file.read(8), "little")
        if size > _LONGEST_HEADER:
            raise SourceError(f"the header claims {size} bytes; the limit is {_LONGEST_HEADER:,}")
        with library_errors("the safetensors file is damaged or cut short"):
            tensors = json.loads(file.read(size))
            tensors.pop("__metadata__", None)
            tensor = tensors[_choose_tensor(tensors, options.tensor)]
            kind, (begin, end) = str(tensor["dtype"]), tensor["data_offsets"]
            if kind not in _TENSOR_TYPES:
                known = ", ".join(_TENSOR_TYPES)
                raise SourceError(f"the type is {quoted(kind)}, not one of {known}")
            data = np.memmap(file, np.uint8, "r", 8 + size)[begin:end]
            matrix = data.view(_TENSOR_TYPES[kind]).reshape(tensor["shape"])
        for batch in read_matrix(matrix, source, options, report):
            if kind == "BF16":  # The upper half of a float32.
                batch.rows = (batch.rows.astype(np.uint32) << 16).view(np.float32)
            yield batch


def read_matrix(
    matrix: np.ndarray, source: Source, options: ReadOptions, report: ReadReport
) -> Iterator[Batch]:
    if matrix.dtype.kind not in "fiub":
        raise SourceError(f"expected an array of numbers, found type {quoted(str(matrix.dtype))}")
    if matrix.ndim != 2:
        raise SourceError(f"expected words by dimensions, found the shape {matrix.shape}")
    limits.check_shape(len(matrix), matrix.shape[1], "the matrix has")
    words = read_row_names(find_word_file(source.path, options, report), len(matrix), options)
    for part in slices(*matrix.shape):
        yield Batch(words[part], np.array(matrix[part]))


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
    raise SourceError(f"choose a matrix with {option('tensor')}: {listing(chosen or matrices)}")
