"""The second paper's figure 4, continued: fastText classifiers of movie reviews."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import polyseme
from experiments.relations import Sentiment, WordSets, add_curves
from experiments.report import Report
from polyseme import Client
from polyseme_server.errors import UserError
from polyseme_server.readers import open_lines
from polyseme_server.readers.messages import import_extra

_LABELS = ("pos", "neg")
_HELD_OUT = 10  # One review in so many measures the classifier.
_END_OF_LINE = "</s>"  # fastText reads it as one more word.
# The upper ends of what fastText's tutorial advises. One thread makes a run repeatable.
_SETTINGS = {"epoch": 25, "lr": 1.0, "thread": 1, "verbose": 0}


class Review(NamedTuple):
    label: str
    words: list[str]


def read_reviews(folder: Path) -> list[Review]:
    """From the files in pos/ and neg/, with spaces between tokens, in a fixed random order."""
    reviews = []
    for label in _LABELS:
        paths = sorted((folder / label).glob("*.txt"))
        if len(paths) < _HELD_OUT:
            raise UserError(
                f"--reviews: expected {_HELD_OUT} .txt files or more in {folder / label}"
            )
        for path in paths:
            with open_lines(path) as lines:
                reviews.append(Review(label, "".join(lines).lower().split()))
    return [reviews[at] for at in np.random.default_rng(0).permutation(len(reviews))]


def opposition(client: Client, report: Report, word_sets: WordSets, reviews: list[Review]) -> None:
    """Every curve is over the reviews' vocabulary, and over those of the paper's words in it."""
    random = np.random.default_rng(0)
    held_out, training = reviews[: len(reviews) // _HELD_OUT], reviews[len(reviews) // _HELD_OUT :]
    labels = random.permutation([review.label for review in training])
    mislabelled = [Review(label, review.words) for label, review in zip(labels, training)]

    words = [*sorted({word for review in training for word in review.words}), _END_OF_LINE]
    given = np.array(client.vectors(words, missing="skip"))  # (words, width), NaN if unknown
    is_known = ~np.isnan(given[:, 0])
    noise = random.uniform(-1, 1, given.shape) / given.shape[1]  # as fastText starts
    pretrained = np.where(is_known[:, None], given, noise)

    models, accuracies = {"as given": pretrained}, {}
    for name, start, examples in [
        ("fine-tuned", pretrained, training),
        ("retrained", noise, training),
        ("retrained, labels shuffled", noise, mislabelled),
    ]:
        models[name], accuracies[name] = _train(words, start, examples, held_out)

    known = np.compress(is_known, words).tolist()
    sets = {name: sorted(set(word_sets[name]) & set(known)) for name in ("positive", "negative")}
    curves = {name: _curve(known, rows[is_known], sets) for name, rows in models.items()}
    ks = np.arange(1, given.shape[1] + 1)
    add_curves(report, "opposite-reviews", ks, curves, "mean cosine, positive to negative")
    report.add_table("reviews-accuracy", ["model", "held-out accuracy"], accuracies.items())
    counts = [(name, len(found), len(word_sets[name])) for name, found in sets.items()]
    report.add_table("reviews-words", ["set", "in the reviews", "in the paper"], counts)


def _train(
    words: list[str], start: np.ndarray, training: list[Review], held_out: list[Review]
) -> tuple[np.ndarray, float]:
    """The words' vectors in a classifier that starts from these, and its accuracy."""
    fasttext = import_extra("fasttext", "fasttext", "--reviews")
    with tempfile.TemporaryDirectory() as folder:
        # A random start is given too: on one thread, fastText fills only a tenth of its own.
        with Path(folder, "start").open("w", encoding="utf-8") as file:
            print(*start.shape, file=file)
            numbers = " %.5g" * start.shape[1]
            file.writelines(f"{word}{numbers % tuple(row)}\n" for word, row in zip(words, start))
        for name, reviews in (("training", training), ("held-out", held_out)):
            lines = (f"__label__{label} {' '.join(text)}\n" for label, text in reviews)
            Path(folder, name).write_text("".join(lines), encoding="utf-8")
        model = fasttext.train_supervised(
            f"{folder}/training",
            dim=start.shape[1],
            pretrainedVectors=f"{folder}/start",
            **_SETTINGS,
        )
        _, accuracy, _ = model.test(f"{folder}/held-out")
    return np.array([model.get_word_vector(word) for word in words]), accuracy


def _curve(words: list[str], rows: np.ndarray, word_sets: WordSets) -> list[float]:
    with (
        tempfile.TemporaryDirectory() as folder,
        polyseme.build((words, rows), Path(folder, "space"), senses=0, keys="words") as space,
    ):
        return Sentiment(space, word_sets).similarities("opposite")
