"""From the name of a source to its reader."""

from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from pathlib import Path

from polyseme_server.readers.detect import detect
from polyseme_server.readers.records import Batch, ReadOptions, ReadReport
from polyseme_server.readers.streams import open_source
from polyseme_server.readers.text_files import naming
from polyseme_server.readers.vocabulary import clean

_FILE_READERS = {"text": "text", "binary": "word2vec_binary"}


def read_vectors(source: str, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    """Stream a file, a folder or `hf://OWNER/REPO[/FILE]` in rank order.

    Words are unique and not empty; rows are finite, float32 and C-contiguous. There is at least
    one word. Every bad input raises SourceError.
    """
    with naming(source), open_source(Path(source), options.member) as opened:
        report.format = options.format or detect(opened, options)
        reader = import_module(f"{__package__}.{_FILE_READERS[report.format]}")
        with closing(reader.read(opened, options, report)) as batches:
            yield from clean(batches, options, report)
