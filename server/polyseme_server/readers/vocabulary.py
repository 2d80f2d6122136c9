"""The rules that hold for every format: prefix, repeats, limit, finite numbers."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from polyseme_server.errors import SourceError, quoted
from polyseme_server.options import option
from polyseme_server.readers import limits
from polyseme_server.readers.batches import Batch, ReadOptions, ReadReport
from polyseme_server.readers.seen import SeenKeys

_UNDECODED = re.compile("[\ud800-\udfff]+")
_WARNINGS = {
    "repeated_words": "repeated words dropped, the first of each kept",
    "empty_words": "rows with an empty word dropped",
    "zero_rows": "words with a vector of zeros, kept but never neighbors",
    "replaced_utf8": "words with broken UTF-8, replaced by U+FFFD",
}


def clean(batches: Iterable[Batch], options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    """A reader's raw batches, made into what `read_vectors` promises."""
    vocabulary = _Vocabulary(options, report)
    for raw in batches:
        batch = vocabulary.admit(raw)
        if batch.words:
            yield batch
        if report.words == options.limit:
            break
        dropped = report.repeated_words + report.empty_words
        if dropped > limits.MAX_REPEATS_PER_WORD * max(1, report.words):
            raise SourceError(
                f"the words repeat past the limit of {limits.MAX_REPEATS_PER_WORD:,} times each"
            )
    if report.without_prefix and not report.words:
        raise SourceError(f"no word starts with the prefix {quoted(options.prefix)}")
    if report.empty_words and not report.words:
        raise SourceError("every row has an empty word")
    if not report.words:
        raise SourceError("the source holds no vectors")
    if report.key_column and report.repeated_words > report.words:
        raise SourceError(
            f"the column {quoted(report.key_column)} has only {report.words:,} different keys in "
            f"{report.words + report.repeated_words:,} rows; name the right column's heading "
            f"with {option('key_column')}"
        )
    report.warnings += vocabulary.warnings()


class _Vocabulary:
    def __init__(self, options: ReadOptions, report: ReadReport) -> None:
        self._options = options
        self._report = report
        self._seen = SeenKeys()  # Each word, with a hash of its vector.
        self._rows_read = 0
        self._examples: dict[str, str] = {}

    def admit(self, raw: Batch) -> Batch:
        with np.errstate(over="ignore", invalid="ignore"):
            rows = np.ascontiguousarray(raw.rows, np.float32)
            # Adding 0 turns -0.0 into 0.0.
            row_bytes = (rows + 0).view(f"V{4 * rows.shape[1]}").ravel().tolist()
        kept, words = self._select(raw.words, list(map(hash, row_bytes)))
        self._report.words += len(words)
        rows = rows if len(kept) == len(rows) else rows[kept]
        for index in np.flatnonzero(~np.isfinite(rows).all(axis=1)).tolist():
            row = self._rows_read + kept[index] + 1
            raise SourceError(f"row {row}: {quoted(words[index])} has a number that is not finite")
        for index in np.flatnonzero(~rows.any(axis=1)).tolist():
            self._count("zero_rows", words[index])
        self._rows_read += len(raw.words)
        fields = raw.fields and [raw.fields[index] for index in kept]
        return Batch(words, rows, self._aliases(raw), fields, raw.subwords)

    def _select(self, spellings: list[str], hashes: list[int]) -> tuple[Sequence[int], list[str]]:
        """The positions to keep, and their words."""
        room = (self._options.limit or sys.maxsize) - self._report.words
        if len(spellings) <= room and self._need_no_change(spellings):
            self._seen.add(dict(zip(spellings, hashes)))
            return range(len(spellings)), spellings
        cleaned = list(map(self._cleaned, spellings))
        seen, kept = self._seen.among(cleaned), []
        for index, (spelling, word) in enumerate(zip(spellings, cleaned)):
            row = self._rows_read + index + 1
            if self._is_usable(spelling, word, row) and self._is_new(
                word, hashes[index], row, seen
            ):
                kept.append(index)
                if len(kept) == room:
                    break
        self._seen.add({cleaned[index]: hashes[index] for index in kept})
        return kept, [cleaned[index] for index in kept]

    def _need_no_change(self, words: list[str]) -> bool:
        """True of most batches, and far quicker than looking at each word."""
        return (
            not self._options.prefix
            and all(words)
            and 4 * max(map(len, words), default=0) <= limits.MAX_WORD_BYTES
            and not _UNDECODED.search("".join(words))
            and len(set(words)) == len(words)
            and not self._seen.among(words)
        )

    def _cleaned(self, spelling: str) -> str:
        return _UNDECODED.sub("\ufffd", spelling.removeprefix(self._options.prefix))

    def _is_usable(self, spelling: str, word: str, row: int) -> bool:
        if not spelling.startswith(self._options.prefix):
            self._report.without_prefix += 1
            return False
        if not spelling.endswith(word):
            self._count("replaced_utf8", word)
        if 4 * len(word) > limits.MAX_WORD_BYTES and len(word.encode()) > limits.MAX_WORD_BYTES:
            raise SourceError(
                f"row {row}: {quoted(word)} is longer than the limit of "
                f"{limits.MAX_WORD_BYTES:,} bytes"
            )
        if not word:
            self._count("empty_words", word)
        return bool(word)

    def _is_new(self, word: str, vector_hash: int, row: int, seen: dict[str, int]) -> bool:
        """If it is, it joins `seen`."""
        if word not in seen:
            seen[word] = vector_hash
            return True
        self._count("repeated_words", word)
        if seen[word] != vector_hash and not self._report.conflicting_key:
            self._report.conflicting_key = (
                f"the key {quoted(word)} comes again in row {row} with another vector"
            )
        return False

    def _aliases(self, raw: Batch) -> list[tuple[str, str]]:
        prefix = self._options.prefix
        aliases = [
            (alias.removeprefix(prefix), word.removeprefix(prefix))
            for alias, word in raw.aliases
            if alias.startswith(prefix) and word.startswith(prefix)
        ]
        seen = self._seen.among([word for _, word in aliases])
        aliases = [(alias, word) for alias, word in aliases if alias and word in seen]
        self._report.aliases += len(aliases)
        return aliases

    def _count(self, kind: str, word: str) -> None:
        setattr(self._report, kind, getattr(self._report, kind) + 1)
        self._examples.setdefault(kind, word)

    def warnings(self) -> list[str]:
        return [
            f"{_WARNINGS[kind]}: {getattr(self._report, kind):,}"
            + (f" (first: {quoted(example)})" if example else "")
            for kind, example in self._examples.items()
        ]
