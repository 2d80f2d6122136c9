"""The words of a bare matrix. Position is meaning here, so nothing is merged or reordered."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.errors import SourceError, quoted
from polyseme_server.options import option
from polyseme_server.readers.batches import ReadOptions, ReadReport
from polyseme_server.readers.columns import KEY_HEADINGS, column_named
from polyseme_server.readers.headers import find_columns
from polyseme_server.readers.messages import library_errors, listing, naming
from polyseme_server.readers.numbers import is_number
from polyseme_server.readers.tables import read_table
from polyseme_server.readers.text_files import open_lines

TOKENIZER_FILES = ("tokenizer.json", "vocab.json", "vocab.txt")
_COMMON_FILES = ("words.txt", "vocab.txt", "metadata.tsv", "meta.tsv")
# NAME.txt comes last, since it is often the text file that the matrix was made from.
_OWN_ENDINGS = (".words", ".words.txt", ".vocab", ".vocab.txt", "_metadata.tsv", ".txt")
_SAMPLE_LINES = 1000


def word_file_names(matrix: str) -> tuple[list[str], list[str]]:
    """Names to look for beside a matrix: those taken in order, then those that must be alone."""
    stem = Path(matrix.removesuffix(".gz").removesuffix(".bz2").removesuffix(".xz")).stem
    own = [stem.removesuffix("_tensor") + ending for ending in _OWN_ENDINGS]
    tokenizer = TOKENIZER_FILES if ".safetensors" in matrix else ()
    return [name for name in (*own, *tokenizer) if name != matrix], list(_COMMON_FILES)


def find_word_file(matrix: Path, options: ReadOptions, report: ReadReport) -> Path:
    path = options.words
    if path is None:
        preferred, common = (
            [name for name in names if (matrix.parent / name).is_file()]
            for names in word_file_names(matrix.name)
        )
        found = preferred[:1] or common
        if len(found) != 1:
            hint = f" (such as {listing(found)})" if found else ""
            if report.format == "table":
                hint += (
                    f", or pass {option('key_column')} or {option('format', 'text')} if its "
                    f"first numbers are words"
                )
            raise SourceError(
                f"the rows have no words; name their list with {option('words')} FILE{hint}"
            )
        path = matrix.parent / found[0]
    report.word_file = path.name
    return path


def read_row_names(path: Path, rows: int, options: ReadOptions) -> list[str]:
    """Exactly `rows` names. An empty one marks a row that no word uses."""
    if path.suffix.lower() in (".json", ".npy"):
        with naming(path), library_errors("not a list of words"):
            words = _from_json(path, rows) if path.suffix.lower() == ".json" else _from_npy(path)
    else:
        with open_lines(path, options.encoding) as lines:
            words = _from_lines(list(lines), rows, path.suffix.lower() == ".csv", options)
    if len(words) != rows:
        with naming(path):
            raise SourceError(f"{len(words)} words, but the matrix has {rows} rows")
    return words


def _from_lines(lines: list[str], rows: int, is_csv: bool, options: ReadOptions) -> list[str]:
    if is_csv or (lines and "\t" in lines[0].strip()):
        table = read_table(iter(lines), delimiter=None if is_csv else "\t", bare_quotes=True)
        records = [row.cells for row in table.rows]
    else:
        words = [line.rstrip("\r\n") for line in lines]
        while words and not words[-1].strip(" \t") and len(words) != rows:
            words.pop()
        if len(words) != rows:  # Otherwise a blank line stands for a row.
            words = [word for word in words if word.strip(" \t")]
        records = [
            [word] for word in _without_counts([word.strip(" \t") or word for word in words])
        ]

    # One line too many is a header only if it looks like one: a wrong guess shifts every word.
    first = records[0] if records else []
    known = find_columns(first, [KEY_HEADINGS])
    counted = len(first) > 1 and not any(character.isdigit() for character in first[-1])
    has_header = len(records) == rows + 1 and bool(known or counted or options.key_column)
    column = 0
    if options.key_column is not None:
        column = column_named(
            first if has_header else None, options.key_column, option("key_column")
        )
    elif has_header and known:
        column = known[0]
    return [cells[column] if column < len(cells) else "" for cells in records[has_header:]]


def _without_counts(lines: list[str]) -> list[str]:
    """GloVe and gensim list `the 1061396`, most frequent first. Other numbers leave a doubt."""
    sample = [line.split(" ") for line in lines[:_SAMPLE_LINES]]
    numbered = [f for f in sample if len(f) > 1 and is_number(f[1]) and is_number(f[-1])]
    # In `item 1`, `item 2` the number is what tells the names apart.
    if len({fields[0] for fields in numbered}) < max(2, 0.9 * len(sample)):
        return lines
    counts = [float(fields[1]) for fields in numbered if len(fields) == 2]
    if len(counts) < len(numbered) or counts != sorted(counts, reverse=True):
        raise SourceError(
            f"its lines end in numbers, as in {quoted(' '.join(numbered[0]))}; "
            f"give {option('words')} a list "
            "of the words alone, or a JSON list if the numbers are part of them"
        )
    parts = (line.rpartition(" ") for line in lines)
    return [
        word if space and is_number(last) else word + space + last for word, space, last in parts
    ]


def _from_npy(path: Path) -> list[str]:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if array.ndim != 1 or array.dtype.kind not in "USiu":
        raise SourceError("expected a one-dimensional array of strings or whole numbers")
    return [w.decode() if isinstance(w, bytes) else str(w) for w in array.tolist()]


def _from_json(path: Path, rows: int) -> list[str]:
    """A list of words, a map from word to row, or a Hugging Face tokenizer.json."""
    content: Any = json.loads(path.read_bytes())
    if isinstance(content, list):
        if not all(type(word) in (str, int) for word in content):
            raise SourceError("expected a list of strings or whole numbers")
        return list(map(str, content))
    if isinstance(content.get("model"), dict):
        vocabulary = content["model"]["vocab"]
        if isinstance(vocabulary, list):  # Unigram: [piece, score] in order of id.
            vocabulary = {piece: row for row, (piece, _) in enumerate(vocabulary)}
        content = vocabulary | {t["content"]: t["id"] for t in content.get("added_tokens", [])}
    by_row = {row: word for word, row in content.items()}
    # Models pad their matrix to a round size. A vocabulary far smaller belongs to another one.
    if min(by_row) < 0 or max(by_row) >= rows or len(by_row) < 0.9 * rows - 1:
        raise SourceError(
            f"{len(content)} words numbered up to {max(by_row)}, but the matrix has {rows} rows"
        )
    if len(by_row) < len(content):
        raise SourceError("several words have the same row number")
    return [by_row.get(row, "") for row in range(rows)]
