"""A file → words and rows, with a module per format."""

from polyseme_server.readers.batches import Batch, ReadOptions, ReadReport, Subwords
from polyseme_server.readers.field_files import read_fields
from polyseme_server.readers.sources import read_vectors
from polyseme_server.readers.text_files import open_lines
from polyseme_server.readers.word_lists import read_word_list

__all__ = [
    "Batch",
    "ReadOptions",
    "ReadReport",
    "Subwords",
    "open_lines",
    "read_fields",
    "read_vectors",
    "read_word_list",
]
