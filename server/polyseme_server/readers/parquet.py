"""Parquet, through pyarrow: a key column, and a list column or a column per dimension."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from polyseme_server.errors import SourceError, quoted
from polyseme_server.progress import progress
from polyseme_server.readers import limits
from polyseme_server.readers.columns import Kind, choose_columns
from polyseme_server.readers.messages import import_extra, library_errors
from polyseme_server.readers.records import BATCH_BYTES, Batch, ReadOptions, ReadReport
from polyseme_server.readers.row_names import find_word_file, read_row_names
from polyseme_server.readers.streams import Source

_ROWS = 1024  # The width of a list column is not known until it is read.


def read(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    arrow = import_extra("pyarrow", "parquet")
    parquet = import_extra("pyarrow.parquet", "parquet")
    with (
        source.as_file() as path,
        library_errors("not a readable Parquet file"),
        parquet.ParquetFile(path, buffer_size=BATCH_BYTES // 64, pre_buffer=False) as file,
        progress("Reading", file.metadata.num_rows) as bar,
    ):
        names = file.schema_arrow.names
        kinds = [_kind(arrow.types, column) for column in file.schema_arrow.types]
        columns = choose_columns(names, kinds, options, report)
        values = [names[column] for column in columns.values]
        keys = [] if columns.key is None else [names[columns.key]]
        if columns.packed and kinds[columns.values[0]] != "vector":
            raise SourceError(f"the column {quoted(values[0])} does not hold lists of numbers")
        if not keys:
            word_file = find_word_file(source.path, options, report)
            listed = read_row_names(word_file, file.metadata.num_rows, options)

        done, dimensions = 0, 0 if columns.packed else len(values)
        for part in file.iter_batches(_ROWS, columns=keys + values, use_threads=False):
            if keys:
                words = part[keys[0]].cast(arrow.string()).fill_null("").to_pylist()
            else:
                words = listed[done : done + len(part)]
            if not columns.packed:
                limits.check_shape(0, dimensions, "the table has")
                yield Batch(words, np.column_stack([_numbers(part[name]) for name in values]))
            else:
                lists = part[values[0]]
                sizes = np.array([0 if n is None else n for n in lists.value_lengths().to_pylist()])
                dimensions = dimensions or int(np.median(sizes))
                limits.check_shape(0, dimensions, "the vector column has")
                good = int(np.argmax(np.append(sizes != dimensions, True)))
                yield Batch(words[:good], _numbers(lists[:good].flatten()).reshape(-1, dimensions))
                if good < len(words):
                    raise SourceError(
                        f"row {done + good + 1}: {quoted(words[good])} has {sizes[good]} numbers, "
                        f"expected {dimensions}"
                    )
            done += len(part)
            bar.update(len(part))


def _numbers(column: Any) -> Any:
    """Nulls become NaN, which is refused later with the row and its word."""
    return column.to_numpy(zero_copy_only=False)


def _kind(types: Any, column: Any) -> Kind:
    if types.is_dictionary(column):
        return _kind(types, column.value_type)
    if types.is_list(column) or types.is_large_list(column) or types.is_fixed_size_list(column):
        return "vector" if _kind(types, column.value_type) in ("integer", "number") else "other"
    if types.is_integer(column):
        return "integer"
    if types.is_floating(column):
        return "number"
    is_text = types.is_string(column) or types.is_large_string(column) or types.is_binary(column)
    return "text" if is_text or types.is_string_view(column) else "other"
