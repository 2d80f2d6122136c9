"""A corpus to a space: gensim's skip-gram, over temporary files of the corpus's words."""

import itertools
import math
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from polyseme_server.build.pipeline import BuildSettings, build_space
from polyseme_server.compute.parallel import core_count
from polyseme_server.errors import SourceError, UserError
from polyseme_server.options import option
from polyseme_server.progress import progress
from polyseme_server.readers import Batch, ReadOptions, ReadReport, read_vectors
from polyseme_server.readers.messages import import_extra
from polyseme_server.storage.files import explained
from polyseme_server.training.corpus import read_corpus
from polyseme_server.training.phrases import find_phrases, join_phrases
from polyseme_server.training.words import PAUSE, split_lines

_RANGES = {
    "dimensions": (2, 2000),
    "epochs": (1, 1000),
    "window": (1, 100),
    "min_count": (1, 10**9),
    "seed": (0, 2**31 - 1),
}
_FEWEST_WORDS = 10_000
_FEWEST_DIFFERENT_WORDS = 20
_ENOUGH_WORDS = 1_000_000
_WORDS_TO_SEE = 30_000_000  # over all epochs, of which there are 5 to 20
_LONGEST_LINE = 1000  # Words. gensim drops what goes past 10,000 in a batch of lines.
# gensim tells its progress only at the end of a file, and copies the vocabulary for each.
_PART_WORDS_PER_WORD = 100
_SMALLEST_PART = 1_000_000

Warn = Callable[[str], object]


@dataclass(frozen=True)
class TrainSettings:
    dimensions: int = 100
    epochs: int | None = None  # by default, more for a smaller corpus
    window: int = 5
    min_count: int = 5
    seed: int = 0
    phrases: bool = True
    text_field: str | Sequence[str] = ()
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not (hasattr(value, "__index__") and low <= value <= high):
                raise UserError(
                    f"{option(name, value)}: expected a whole number from {low} to {high:,}"
                )


_OVERWRITING = ("replace", "discard_writes")
OPTIONS = (*(field.name for field in fields(TrainSettings)), *_OVERWRITING)


class Part(NamedTuple):
    """A file as gensim reads it: lines of words between spaces."""

    path: Path
    words: int


def train_space(
    corpus: Any, target: Path, options: Mapping[str, Any], warn: Warn
) -> dict[str, Any]:
    """Train and publish a space, and give its manifest's facts. Any of OPTIONS may be given."""
    options = dict(options)
    overwriting = {name: options.pop(name, False) for name in _OVERWRITING}
    settings, report = TrainSettings(**options), ReadReport()
    name = Path(corpus).name if isinstance(corpus, str | os.PathLike) else type(corpus).__name__
    building = BuildSettings(source=name, seed=int(settings.seed), keys="words")

    def batches() -> Iterator[Batch]:  # The build asks for them only once the target is its own.
        vectors, facts = train_vectors(corpus, settings, warn)
        building.reading.update(facts)
        yield from read_vectors(vectors, ReadOptions(), report)

    return build_space(batches(), report, target, building, **overwriting)


def train_vectors(corpus: Any, settings: TrainSettings, warn: Warn) -> tuple[Any, dict[str, int]]:
    """gensim's KeyedVectors, and facts about the training. Warnings come before it starts."""
    gensim = import_extra("gensim", "gensim", "training")
    with tempfile.TemporaryDirectory(prefix="polyseme-") as folder:
        parts, counts, phrases = prepare(corpus, settings, Path(folder), warn)
        size = counts.total()
        epochs = settings.epochs or min(max(math.ceil(_WORDS_TO_SEE / size), 5), 20)
        model = gensim.models.Word2Vec(
            sg=1,
            vector_size=settings.dimensions,
            window=settings.window,
            min_count=settings.min_count,
            seed=settings.seed,
            workers=core_count(),
        )
        model.build_vocab_from_freq(counts)
        _run_epochs(model, parts, epochs)
    return model.wv, {
        "corpus_words": size,
        "phrases": phrases,
        "epochs": int(epochs),
        "window": int(settings.window),
        "min_count": int(settings.min_count),
    }


def prepare(
    corpus: Any, settings: TrainSettings, folder: Path, warn: Warn
) -> tuple[list[Part], Counter[str], int]:
    """Write what gensim is to read. Also gives the counts of its words, and how many phrases."""
    warnings: list[str] = []
    lines = split_lines(read_corpus(corpus, settings.text_field, settings.encoding, warnings))
    whole, counts = folder / "words", _write(lines, folder / "words")
    with_pauses = counts.total()
    del counts[PAUSE]
    vocabulary = sum(count >= settings.min_count for count in counts.values())
    for warning in warnings:
        warn(warning)
    _check_size(counts.total(), vocabulary, settings.min_count, warn)

    phrases = set()
    if settings.phrases:
        lines = _read(whole, "Finding phrases", with_pauses)
        phrases = find_phrases(lines, counts, settings.min_count)
    lines = _shortened(join_phrases(_read(whole, "Preparing", with_pauses), phrases))
    part_size = max(_PART_WORDS_PER_WORD * vocabulary, _SMALLEST_PART)
    parts: list[Part] = []
    counts = Counter()
    for first in lines:
        path = folder / f"part-{len(parts)}"
        found = _write(_up_to(part_size, itertools.chain([first], lines)), path)
        parts.append(Part(path, found.total()))
        counts.update(found)
    whole.unlink()
    return parts, counts, sum(counts["_".join(pair)] >= settings.min_count for pair in phrases)


def _check_size(words: int, vocabulary: int, min_count: int, warn: Warn) -> None:
    advice = f"useful vectors take {_ENOUGH_WORDS:,} or more"
    if words < _FEWEST_WORDS:
        raise SourceError(
            f"the corpus is too small to learn from: it has {words:,} words. Training needs "
            f"{_FEWEST_WORDS:,}, and {advice}. To search a few texts, use `polyseme index`"
        )
    if vocabulary < _FEWEST_DIFFERENT_WORDS:
        raise SourceError(
            f"the corpus's vocabulary is too small to learn from: {vocabulary} words occur "
            f"{min_count:,} times or more ({option('min_count')}), "
            f"and training needs {_FEWEST_DIFFERENT_WORDS}"
        )
    if words < _ENOUGH_WORDS:
        warn(f"the corpus is small, so expect poor neighbors: it has {words:,} words, and {advice}")


def _run_epochs(model: Any, parts: list[Part], epochs: int) -> None:
    """The learning rate falls evenly over all the parts of all the epochs."""
    total, done = epochs * sum(part.words for part in parts), 0
    first, fall = model.alpha, model.alpha - model.min_alpha
    with progress("Training", total) as bar:
        for part in parts * epochs:
            model.train(
                corpus_file=str(part.path),
                total_words=part.words,
                epochs=1,
                start_alpha=first - fall * done / total,
                end_alpha=first - fall * (done + part.words) / total,
            )
            done += part.words
            bar.update(part.words)


def _write(lines: Iterable[list[str]], path: Path) -> Counter[str]:
    """Gives the count of each word."""
    counts: Counter[str] = Counter()
    with explained(path.parent, "written"), path.open("w", encoding="utf-8") as file:
        for words in filter(None, lines):
            counts.update(words)
            file.write(" ".join(words) + "\n")
    return counts


def _read(path: Path, stage: str, size: int) -> Iterator[list[str]]:
    with path.open(encoding="utf-8") as file, progress(stage, size) as bar:
        for words in map(str.split, file):
            yield words
            bar.update(len(words))


def _shortened(lines: Iterable[list[str]]) -> Iterator[list[str]]:
    for words in lines:
        for start in range(0, len(words), _LONGEST_LINE):
            yield words[start : start + _LONGEST_LINE]


def _up_to(size: int, lines: Iterable[list[str]]) -> Iterator[list[str]]:
    for words in lines:
        yield words
        size -= len(words)
        if size <= 0:
            return
