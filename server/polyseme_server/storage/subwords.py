"""A fastText model's character n-grams, which give a vector to a word that it never saw.

model_subwords.npy          (buckets, dimensions)
model_subword_lengths.npy   the shortest and the longest n-gram, in characters

They are named as part of the model, so that a compaction carries them over.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from polyseme_server.errors import SourceError
from polyseme_server.storage import matrix
from polyseme_server.storage.folder import Data
from polyseme_server.storage.publish import Draft

_FNV_OFFSET, _FNV_PRIME = 2166136261, 16777619


def write_subwords(
    draft: Draft, blocks: Iterable[np.ndarray], width: int, minn: int, maxn: int, precision: str
) -> None:
    """`blocks` are the rows of the bucket matrix, in order."""
    draft.save("model_subword_lengths", np.array([minn, maxn], np.int64))
    with draft.stream("model_subwords", precision, (width,)) as file:
        for block in blocks:
            if not (np.abs(block) <= np.finfo(precision).max).all():
                raise SourceError(
                    f"a subword's vector has a number that is not finite in {precision}"
                )
            file.append(block)


def open_subwords(data: Data) -> "SubwordTable | None":
    """None for a space whose source had no subwords."""
    return SubwordTable(data) if data.has("model_subwords") else None


class SubwordTable:
    def __init__(self, data: Data) -> None:
        self.buckets = data.array("model_subwords")
        self.minn, self.maxn = data.array("model_subword_lengths").tolist()

    def copy_to(self, draft: Draft, precision: str) -> None:
        parts = (self.buckets[block] for block in matrix.blocks(*self.buckets.shape))
        write_subwords(draft, parts, self.buckets.shape[1], self.minn, self.maxn, precision)

    def vector(self, word: str) -> np.ndarray | None:
        """fastText's float32 vector for a word outside its vocabulary: the mean of its n-grams.

        None where fastText would give zeros, as for a word too short to have any.
        """
        rows = [code % len(self.buckets) for code in _ngram_hashes(word, self.minn, self.maxn)]
        total = self.buckets[rows].sum(axis=0, dtype=np.float32)
        return total / np.float32(len(rows)) if total.any() else None


def _ngram_hashes(word: str, minn: int, maxn: int) -> Iterator[int]:
    """FNV-1a of each n-gram of `<word>`. fastText reads the UTF-8 bytes as signed."""
    characters = [memoryview(c.encode(errors="replace")).cast("b") for c in f"<{word}>"]
    for start in range(len(characters)):
        is_bracket = start in (0, len(characters) - 1)
        code = _FNV_OFFSET
        for length, character in enumerate(characters[start : start + maxn], 1):
            for byte in character:
                code = (code ^ byte) * _FNV_PRIME & 0xFFFFFFFF
            if length >= minn and not (length == 1 and is_bracket):
                yield code
