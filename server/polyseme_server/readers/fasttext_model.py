"""fastText's .bin models, through fastText. Each word's vector includes its character n-grams."""

import mmap
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from polyseme_server.errors import SourceError
from polyseme_server.progress import progress
from polyseme_server.readers import limits
from polyseme_server.readers.batches import Batch, ReadOptions, ReadReport, Subwords, slices
from polyseme_server.readers.messages import import_extra, library_errors
from polyseme_server.readers.streams import Source

_SETTINGS = struct.Struct("<8x12id")
_DICTIONARY = struct.Struct("<3i2q")
_ENTRY = struct.Struct("<qb")
_MATRIX = struct.Struct("<?2q")
_LONGEST_NGRAM = 100
_LARGEST_COUNT = 10**15  # fastText's stand-in for infinity.


def read(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    fasttext = import_extra("fasttext", "fasttext")
    with source.as_file() as path, library_errors("the fastText model is damaged or cut short"):
        buckets = _map_buckets(path)
        model = fasttext.load_model(str(path))
    minn, maxn = model.f.getArgs().minn, model.f.getArgs().maxn
    subwords = Subwords(buckets, minn, maxn) if maxn >= max(1, minn) else None
    words = model.get_words(on_unicode_error="surrogateescape")
    with progress("Reading", len(words)) as bar:
        for part in slices(len(words), model.get_dimension()):
            tokens = [word.encode(errors="surrogateescape") for word in words[part]]
            rows = np.stack([model.get_word_vector(token) for token in tokens])
            yield Batch(words[part], rows, subwords=subwords)
            bar.update(len(tokens))


def _map_buckets(path: Path) -> np.ndarray:
    """The n-grams' rows, after checking every size that the file states.

    fastText trusts its file: given half a download, it fills the memory or reads zeros.
    """
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        dimensions, *_, buckets, _, longest_ngram, _, _ = _SETTINGS.unpack_from(data)
        entries, words, labels, _, pruned = _DICTIONARY.unpack_from(data, _SETTINGS.size)
        limits.check_shape(words, dimensions, "the header claims")
        _require(entries == words + labels and labels >= 0 and buckets >= 0)
        _require(0 <= longest_ngram <= _LONGEST_NGRAM and (buckets > 0 or longest_ngram == 0))
        at = _SETTINGS.size + _DICTIONARY.size
        for entry in range(entries):
            end = data.find(b"\0", at, at + limits.MAX_WORD_BYTES + 1)
            _require(end >= 0)
            count, is_label = _ENTRY.unpack_from(data, end + 1)
            _require(0 <= count < _LARGEST_COUNT and is_label == (entry >= words))
            at = end + 1 + _ENTRY.size
        if pruned >= 0 or _MATRIX.unpack_from(data, at)[0]:
            raise SourceError("a quantised fastText model (.ftz) is not read; use the .bin or .vec")
        start = at + _MATRIX.size + 4 * words * dimensions
        for heights in ((words + buckets,), (words, labels)):  # Input, then output.
            _, height, width = _MATRIX.unpack_from(data, at)
            _require(height in heights and width == dimensions)
            at += _MATRIX.size + 4 * height * width
        _require(at <= len(data))
    return np.memmap(path, "<f4", "r", start, (buckets, dimensions))


def _require(consistent: bool) -> None:
    if not consistent:
        raise ValueError("its stated sizes do not fit its content")
