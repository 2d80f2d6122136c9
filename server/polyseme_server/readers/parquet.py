"""Parquet, through pyarrow."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np

from polyseme_server.progress import progress
from polyseme_server.readers.batches import BATCH_BYTES, Batch, ReadOptions, ReadReport
from polyseme_server.readers.headers import column_names
from polyseme_server.readers.messages import import_extra, library_errors, naming
from polyseme_server.readers.row_names import find_word_file, read_row_names
from polyseme_server.readers.streams import Source, open_source
from polyseme_server.readers.typed_tables import PART_ROWS, Part, read_parts


def read(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    with open_parts(source) as (parts, rows):

        def row_names() -> list[str]:
            return read_row_names(find_word_file(source.path, options, report), rows, options)

        yield from read_parts(parts, options, report, row_names)


def spark_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("part-*.parquet"))


def read_spark(folder: Path, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    """Spark saves one table as a folder of files."""

    def parts() -> Iterator[Part]:
        for path in spark_files(folder):
            with naming(path.name), open_source(path) as source, open_parts(source) as (some, _):
                yield from some

    return read_parts(parts(), options, report)


@contextmanager
def open_parts(source: Source) -> Iterator[tuple[Iterator[Part], int]]:
    """With the number of rows."""
    arrow = import_extra("pyarrow", "parquet")
    parquet = import_extra("pyarrow.parquet", "parquet")
    with (
        source.as_file() as path,
        library_errors("not a readable Parquet file"),
        parquet.ParquetFile(path, buffer_size=BATCH_BYTES // 64, pre_buffer=False) as file,
        progress("Reading", file.metadata.num_rows) as bar,
    ):
        names = column_names(file.schema_arrow.names)

        def parts() -> Iterator[Part]:
            for part in file.iter_batches(PART_ROWS, use_threads=False):
                yield {name: _cells(arrow, column) for name, column in zip(names, part.columns)}
                bar.update(len(part))

        yield parts(), file.metadata.num_rows


def _cells(arrow: Any, column: Any) -> Any:
    """Like `to_pylist`, but numbers stay in arrays."""
    types, kind = arrow.types, column.type
    if isinstance(kind, arrow.BaseExtensionType) and kind.extension_name != "arrow.bool8":
        return _cells(arrow, column.storage)
    if types.is_dictionary(kind):
        return _cells(arrow, column.dictionary_decode())
    if types.is_floating(kind) or (types.is_integer(kind) and not column.null_count):
        return column.to_numpy(zero_copy_only=False)  # A null becomes NaN.
    if kind == arrow.binary(16):
        return [cell and UUID(bytes=cell) for cell in column.to_pylist()]
    if types.is_timestamp(kind):  # Python's own type holds no nanoseconds.
        return column.cast(arrow.timestamp("us", kind.tz), safe=False).to_pylist()
    if types.is_struct(kind):
        members = [_cells(arrow, member) for member in column.flatten()]
        cells = [dict(zip(kind.names, row)) for row in zip(*members)]
    elif types.is_nested(kind) and not types.is_map(kind):
        items = _cells(arrow, column.flatten())
        ends = np.cumsum(column.value_lengths().fill_null(0)).tolist()
        cells = [items[start:end] for start, end in zip([0, *ends], ends)]
    else:
        return column.to_pylist(maps_as_pydicts="lossy")
    return [cell if valid else None for cell, valid in zip(cells, column.is_valid().to_pylist())]
