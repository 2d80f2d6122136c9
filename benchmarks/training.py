"""`polyseme train` before its build, beside a plain gensim script with the same settings.

python -m benchmarks.training CORPUS.txt RESULTS.md

The script splits the text by gensim's `simple_preprocess` into a file, and trains from that file,
which is gensim's fastest way. It looks for no phrases. Both times include reading the text.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from gensim.test.utils import datapath
from gensim.utils import simple_preprocess

from benchmarks.harness import Report
from polyseme_server.compute.parallel import core_count
from polyseme_server.training.word2vec import TrainSettings, train_vectors

_NOISE = 0.03  # by which a score may fall short


def plain_gensim(corpus: Path, settings: TrainSettings) -> KeyedVectors:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        with corpus.open(encoding="utf-8") as lines:
            file.writelines(" ".join(simple_preprocess(line, min_len=1)) + "\n" for line in lines)
        file.flush()
        names = ("epochs", "window", "min_count", "seed")
        return Word2Vec(
            corpus_file=file.name,
            sg=1,
            vector_size=settings.dimensions,
            workers=core_count(),
            **{name: getattr(settings, name) for name in names},
        ).wv


def scores(vectors: KeyedVectors) -> dict[str, float]:
    """On the test sets that come with gensim."""
    found = {
        name: vectors.evaluate_word_pairs(datapath(file))[1].statistic
        for name, file in (("WordSim-353", "wordsim353.tsv"), ("SimLex-999", "simlex999.txt"))
    }
    found["analogies"], _ = vectors.evaluate_word_analogies(datapath("questions-words.txt"))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="English, with lines of under 10,000 words")
    parser.add_argument("results", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="each with another seed")
    parser.add_argument("--epochs", type=int, default=5)
    args = parser.parse_args()

    trainers = [lambda *given: train_vectors(*given, warn=print)[0], plain_gensim]
    seconds, results = [], []  # both (runs, trainers)
    for seed in range(args.runs):
        models, times = [], []
        for train in trainers:
            started = time.perf_counter(), time.process_time()
            models.append(train(args.corpus, TrainSettings(epochs=args.epochs, seed=seed)))
            times.append(np.subtract((time.perf_counter(), time.process_time()), started))
        shared = [word for word in models[0].index_to_key if word in models[1]]
        seconds.append(times)
        results.append([scores(model.vectors_for_all(shared)) for model in models])

    report = Report()
    for name, (ours, theirs) in zip(("time", "CPU time"), np.median(seconds, axis=0).T):
        report.at_most(name, ours / theirs, 1.3, f"{ours:.1f} s against {theirs:.1f} s")
    for name in results[0][0]:
        ours, theirs = np.mean([[each[name] for each in run] for run in results], axis=0)
        detail = f"{ours:.3f} against {theirs:.3f}, on the words that both have"
        report.add(name, detail, f"at most {_NOISE} lower", ours >= theirs - _NOISE)
    report.save(args.results)


if __name__ == "__main__":
    main()
