"""The vectors of a spaCy pipeline or vocab folder. No code of the pipeline is loaded."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from polyseme_server.errors import SourceError
from polyseme_server.progress import progress
from polyseme_server.readers import limits
from polyseme_server.readers.batches import Batch, ReadOptions, ReadReport, slices
from polyseme_server.readers.messages import import_extra, library_errors, listing


def find_vocabs(folder: Path) -> list[Path]:
    """A vocab folder itself, or that of a pipeline, of its package or of an unpacked wheel."""
    for pattern in ("key2row", "vocab/key2row", "*/vocab/key2row", "*/*/vocab/key2row"):
        if found := sorted(path.parent for path in folder.glob(pattern)):
            return found
    return []


def read(folder: Path, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    vocabs = find_vocabs(folder)
    if len(vocabs) != 1:
        found = listing([str(vocab.relative_to(folder)) for vocab in vocabs]) or "none"
        raise SourceError(f"expected one spaCy vocab folder, found {found}")
    spacy = import_extra("spacy", "spacy")
    with library_errors("not a readable spaCy vocab"):
        strings = spacy.strings.StringStore().from_disk(vocabs[0] / "strings.json")
        vectors = spacy.vectors.Vectors().from_disk(vocabs[0], exclude=["strings", "vectors"])
        if vectors.mode == "floret" or not vectors.key2row:
            raise SourceError("the pipeline has no table of word vectors; md and lg ones mostly do")
        matrix = np.load(vocabs[0] / "vectors", mmap_mode="r")
        limits.check_shape(len(matrix), matrix.shape[1], "the vectors have")

        # The keys are in order of frequency; the rows are not.
        spellings: dict[int, list[str]] = {}
        for key, row in vectors.key2row.items():
            spellings.setdefault(row, []).append(strings[key])
        rows = list(spellings)
        with progress("Reading", len(rows)) as bar:
            for part in slices(len(rows), matrix.shape[1]):
                groups = [spellings[row] for row in rows[part]]
                words = [_main_spelling(forms) for forms in groups]
                aliases = [(f, w) for forms, w in zip(groups, words) for f in forms if f != w]
                yield Batch(words, matrix[rows[part]], aliases)
                bar.update(len(words))


def _main_spelling(forms: list[str]) -> str:
    return next((form for form in forms if form == form.lower()), forms[0])
