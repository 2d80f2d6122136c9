"""From the name of a source to its reader."""

import os
import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from polyseme_server.errors import SourceError
from polyseme_server.formats import FORMATS, READERS
from polyseme_server.options import option
from polyseme_server.readers import (
    hub,
    in_memory,
    model2vec_folder,
    parquet,
    projector,
    spacy_vocab,
)
from polyseme_server.readers.batches import Batch, ReadOptions, ReadReport
from polyseme_server.readers.cells import ColumnTypes
from polyseme_server.readers.detect import detect, is_prose
from polyseme_server.readers.messages import listing, naming
from polyseme_server.readers.streams import NOT_VECTORS, Source, open_source
from polyseme_server.readers.vocabulary import clean

_FOLDER_FORMATS: dict[str, Callable[[Path], object]] = {
    "model2vec": model2vec_folder.is_model,
    "spacy": spacy_vocab.find_vocabs,
    "spark": parquet.spark_files,
}
_FILES_OF_FOLDERS = ("model.safetensors", "tensors.tsv", "vectors.tsv")
_TABLES = ("table", "json", "parquet", "spark", "dataframe")
_MATRICES = ("table", "parquet", "npy", "safetensors", "projector")
_TRAIN = "To learn vectors from text, use `polyseme train`"
_FORMATS_OF_OPTIONS = {
    "words": _MATRICES,
    "key_column": _TABLES + _MATRICES,
    "vector_column": _TABLES,
    "tensor": ("safetensors", "projector"),
    "member": tuple(name for name in FORMATS if name not in _FOLDER_FORMATS),
}


def read_vectors(source: object, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    """Stream a source's entries in rank order.

    The source is a file, a folder, `hf://OWNER/REPO[/FILE]`, gensim's KeyedVectors, a DataFrame
    or `(keys, matrix)`. Words are unique and not empty; rows are finite, float32 and
    C-contiguous. There is at least one word. Every bad input raises SourceError.
    """
    if isinstance(source, str | os.PathLike):
        yield from _read_path(os.fspath(source), options, report)
    else:
        batches = in_memory.read(source, options, report)
        _check_options(options, report.format)
        yield from clean(batches, options, report)


def _check_options(options: ReadOptions, format_: str) -> None:
    for name, formats in _FORMATS_OF_OPTIONS.items():
        if getattr(options, name) is not None and format_ not in formats:
            raise SourceError(f"{option(name)} does not apply to the {format_} format")


def _read_path(source: str, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    with naming(source), ExitStack() as stack:
        path = _locate(source)
        report.format = options.format or ""
        if path.is_dir():
            report.format = report.format or _folder_format(path)
            if report.format not in _FOLDER_FORMATS:
                path = _file_of(path)
        opened: object = path
        if report.format not in _FOLDER_FORMATS:
            opened = file = stack.enter_context(open_source(path, options.member))
            report.format = report.format or detect(file, options)
            report.warnings += file.warnings
            stack.enter_context(_pointing_to_training(file, options.encoding))
        elif not path.is_dir():
            raise SourceError(f"the {report.format} format is a folder")
        _check_options(options, report.format)
        reader = resolve_name(f"{__package__}.{READERS[report.format]}")
        batches = stack.enter_context(closing(reader(opened, options, report)))
        batches = clean(batches, options, report)
        yield from _with_typed_fields(batches, report) if report.format == "table" else batches


@contextmanager
def _pointing_to_training(file: Source, encoding: str) -> Iterator[None]:
    try:
        yield
    except SourceError as error:
        if is_prose(file, encoding):
            raise SourceError(f"{error}. This looks like text, not vectors. {_TRAIN}") from error
        raise


def _with_typed_fields(batches: Iterator[Batch], report: ReadReport) -> Iterator[Batch]:
    """The last cell of a column can change its type, so the batches wait in a temporary file."""
    types, waiting = ColumnTypes(), 0
    with tempfile.TemporaryFile() as file:
        for batch in batches:
            if batch.fields is None:
                yield batch
                continue
            for cells in batch.fields:
                types.observe(cells)
            pickle.dump(batch, file)
            waiting += 1
        report.warnings += types.warnings()
        file.seek(0)
        for _ in range(waiting):
            batch = pickle.load(file)
            yield replace(batch, fields=[types.convert(cells) for cells in batch.fields or []])


def _locate(source: str) -> Path:
    if source.startswith(hub.SCHEME):
        return hub.download(source)
    if source.startswith(("http://", "https://")):
        raise SourceError("download the file first; the only addresses read are hf://OWNER/REPO")
    return Path(source)


def _folder_format(folder: Path) -> str:
    return next((name for name, fits in _FOLDER_FORMATS.items() if fits(folder)), "")


def _file_of(folder: Path) -> Path:
    for name in _FILES_OF_FOLDERS:
        if (folder / name).is_file():
            return folder / name
    if len(configs := projector.find_configs(folder)) == 1:
        return configs[0]
    files = sorted(path.name for path in folder.iterdir() if not NOT_VECTORS.search(path.name))
    choices = f"; name one of its files: {listing(files)}" if files else ""
    raise SourceError(f"the folder holds no model that is read whole{choices}. {_TRAIN}")
