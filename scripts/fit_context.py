"""Fit the weights of the default context method, and write them to its JSON file.

    pip install ".[evaluate]"
    python scripts/fit_context.py SPACE_DIR --substitutes FILE --everyday FILE --senses FILE

The files are in the shapes that `polyseme evaluate` reads, and the senses need anchors. The script
itself holds out a part of the substitutes and of the senses. docs/context-formula.md names the
files that gave the shipped weights.

The fit is seeded, and starts from START. It climbs a smoothed form of the measures that
`polyseme evaluate` reports, with slopes from finite differences through the code that queries run.
"""

import argparse
import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from polyseme_server.evaluation.context_calls import FREQUENT
from polyseme_server.evaluation.neighborhoods import Neighborhoods
from polyseme_server.evaluation.sense_files import read_anchors, read_cases
from polyseme_server.evaluation.substitute_files import Substitution, read_substitutions
from polyseme_server.evaluation.substitution import lemmatizer
from polyseme_server.methods import reweighting
from polyseme_server.methods.context import Context, Target
from polyseme_server.methods.sparse_coding import encode, unit
from polyseme_server.progress import progress
from polyseme_server.storage.key_table import MISSING
from polyseme_server.vectors.space.contexts import SENSES, read_context
from polyseme_server.vectors.space.queries import Remarks
from polyseme_server.vectors.space.stored import open_space

# Round numbers near an earlier fit to the same data. The fit refines them: it is a local search.
START = {
    "say": {"rarity": 2, "specificity": 1, "distance": -0.5},
    "choice": {"support": 3, "affinity": -4, "code": 3, "specificity": 6},
    "gate": {
        "base": 3,
        "word_specificity": 3,
        "unity": -5,
        "familiarity": -10,
        "focus": -10,
        "affinity": -10,
        "support": 10,
        "code": 10,
        "specificity": 10,
    },
    "ruled_out": {"base": -10, "likeness": -10, "support": -40, "specificity": 15},
    "change": {"pull": 0.5, "most": 1, "push": 3, "shared": 0.5},
    "first": {"base": 0.5, "word_specificity": 2},
    "common": {"base": 0.5, "word_specificity": -2},
    "mean": {"base": 1, "word_specificity": 4},
}
HELD_OUT_HOMONYMS = {"bank", "pound", "trunk"}

STEPS = 400
RATE = 0.03  # Adam's first step, as a share of a weight's size
NUDGE = 0.003  # of a finite difference, likewise
CANDIDATES = 100  # Words further down a ranking have no effect on the slope.
SOFTNESS = 0.01  # A word this far below a cutoff, in cosine, is still 27% above it.
BLENDS = 2400  # tries at a made-up homonym
COMMON = 600  # So many leading words say little of a subject.


class Kind(NamedTuple):
    """How one kind of example counts."""

    batch: int  # examples in each step
    gains: dict[int, float]  # by k: for the value of the words that are among the first k
    unfit_cost: float  # where a fitting word's value is 1


KINDS = {
    "substitutes": Kind(96, {1: 1.2, 10: 2.5}, 0.1),
    "everyday": Kind(20, {1: 0.1, 5: 0.3}, 3),
    "senses": Kind(24, {10: 0.016}, 4.8),
    "blends": Kind(16, {10: 0.005}, 4.8),
}


class Example(NamedTuple):
    """A word in a context, and how its neighbors are judged. Words are given as ranks."""

    target: Target
    context: Context
    fit: list[int]
    unfit: list[int]
    ignored: list[int]
    wanted: int  # how many fitting words make a full recall
    weight: float  # how often it is drawn, beside others of its kind


class Vocabulary:
    """The frequent words of a space as it was built, where ranks are row numbers."""

    def __init__(self, path: Path) -> None:
        self.space = open_space(path)
        self.model = self.space.require_senses()
        ranks = self.space.ranks(FREQUENT)
        self.vectors = self.space.vectors(ranks)
        self.points = unit(self.vectors)
        self._lemma, self._by_lemma = lemmatizer("en"), defaultdict(list)
        lemmas = [self._lemma(word) for word in self.space.keys(ranks)]
        for rank, lemma in enumerate(lemmas):
            self._by_lemma[lemma].append(rank)
        self.lemma_ids = np.array([self._by_lemma[lemma][0] for lemma in lemmas])

    def forms(self, words: Iterable[str]) -> list[int]:
        """The ranks of all words that share a lemma with one of these."""
        return sorted({rank for word in words for rank in self._by_lemma[self._lemma(word)]})

    def read(self, word: str, sentence: str) -> Iterator[tuple[Target, Context, list[int]]]:
        """Once, with the ranks that Neighbors leaves out, or never if the words are unknown."""
        (rank,) = self.space.find([word])
        reading = read_context(self.space, sentence, SENSES, Remarks())
        context = None if rank == MISSING else reading.around(rank)
        if context:
            yield self.space.target(rank), context, [rank, *reading.echoes(rank)]


def is_held_out(case: Substitution) -> bool:
    """A third of the lemmas."""
    return zlib.crc32(case.lemma.encode()) % 3 == 0


def substitute_examples(words: Vocabulary, cases: list[Substitution]) -> Iterator[Example]:
    """A lemma with many sentences counts for less in each.

    Neighbors hides the sentence's own words. Here all but the commonest are unfit, since a vector
    that comes near them has drifted to the subject.
    """
    counts = Counter(case.lemma for case in cases)
    for case in cases:
        fit, unfit = words.forms(case.substitutes), words.forms(case.unfit)
        own, weight = words.forms([case.word, case.lemma]), counts[case.lemma] ** -0.5
        for target, context, said in words.read(case.word, case.sentence):
            subject = [rank for rank in said if rank >= COMMON]
            ignored = own + [rank for rank in said if rank < COMMON]
            wanted = len(case.substitutes)
            yield Example(target, context, fit, unfit + subject, ignored, wanted, weight)


def sense_examples(words: Vocabulary, path: Path) -> Iterator[Example]:
    """Words near the sense's anchors fit, and those near another sense's do not."""
    anchors, space, neighborhoods = read_anchors(path), words.space, Neighborhoods(words.vectors)
    for word, senses in read_cases(path).items():
        if word in HELD_OUT_HOMONYMS:
            continue
        near = {
            sense: neighborhoods.around(space.vectors(space.find(anchors[word][sense])))
            for sense in senses
        }
        for sense, sentences in senses.items():
            unfit = sorted(set().union(*near.values()) - set(near[sense]))
            weight = 1 / len(senses) / len(sentences)
            for sentence in sentences:
                for target, context, left_out in words.read(word, sentence):
                    yield Example(target, context, near[sense], unfit, left_out, 1, weight)


def blend_examples(
    words: Vocabulary, examples: list[Example], random: np.random.Generator
) -> Iterator[Example]:
    """Made-up homonyms: a word of some sentence, mixed with an unrelated one.

    The sentence should bring back the first word's neighbors. In every fifth, the unrelated word
    stands there alone, and should keep its own.
    """
    model = words.model
    centred = unit(words.vectors - model.mean)
    is_specific = np.square(model.damp(centred)).sum(axis=1) > 0.66
    usable = COMMON + np.flatnonzero(is_specific[COMMON:20_000])
    drawn = []
    for _ in range(BLENDS):
        context = examples[random.integers(len(examples))].context
        places = np.flatnonzero(np.isin(context.ranks, usable))
        if len(set(context.ranks[places])) >= 2:
            at, other = random.choice(places), random.choice(usable)
            if words.points[context.ranks[at]] @ words.points[other] <= 0.25:
                drawn.append((context, at, [context.ranks[at], other]))
    pairs = np.array([pair for _, _, pair in drawn])
    neighbors = nearest(centred[pairs.ravel()], centred).reshape(len(pairs), 2, -1).tolist()
    for number, (context, at, pair) in enumerate(drawn):
        share = random.uniform(0.3, 0.65) if number % 5 else 0
        both = words.vectors[pair] - model.mean
        vector = model.mean + unit(np.array([share, 1 - share]) @ both) * np.linalg.norm(both[0])
        code, kept = encode(model, vector[None]), np.flatnonzero(context.ranks != pair[0])
        target = Target(vector, code.indices, code.data)
        rest = Context(context.vectors[kept], context.ranks[kept], np.abs(kept - at))
        fit, unfit = neighbors[number] if share else neighbors[number][::-1]
        yield Example(target, rest, fit, unfit, [*pair, *rest.ranks], 1, 1)


def nearest(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(queries, CANDIDATES) rows of `points`, the nearest first."""
    found = []
    for start in range(0, len(queries), 256):
        for cosines in queries[start : start + 256] @ points.T:
            best = np.flatnonzero(cosines >= np.partition(cosines, -CANDIDATES)[-CANDIDATES])
            found.append(best[np.argsort(-cosines[best], kind="stable")[:CANDIDATES]])
    return np.array(found)


@numba.njit(fastmath=True, error_model="numpy")
def vectors_by_weights(model, records, rows, places, code):
    """(records, d): the word in its context under each set of weights. All zero if none applies."""
    word = reweighting.read_word(model, rows[0])
    senses = reweighting.read_senses(model, word, code)
    context = reweighting.read_context_words(model, rows[1:], places)
    vectors = np.zeros((len(records), rows.shape[1]), np.float32)
    for at in range(len(records)):
        applies, vector, _, _ = reweighting.apply_formula(model, records[at], word, senses, context)
        if not applies:
            return np.zeros(vectors.shape, np.float32)
        for dimension in range(len(vector)):
            vectors[at, dimension] = vector[dimension]
    return vectors


def ascent(
    words: Vocabulary, kind: Kind, example: Example, vector: np.ndarray, ranks: np.ndarray
) -> np.ndarray:
    """(d,) the gradient of an example's gain at `vector`, whose nearest words are `ranks`.

    A word is among the first k by a logistic function of its cosine. The cutoff moves with the
    words near it, so one gains by rising only if it is worth more than they are.
    """
    ranks = ranks[~np.isin(ranks, example.ignored)]
    ranks = ranks[np.sort(np.unique(words.lemma_ids[ranks], return_index=True)[1])]
    values = np.isin(ranks, example.fit) - kind.unfit_cost * np.isin(ranks, example.unfit)
    points = words.points[ranks]
    cosines, pulls = points @ vector, np.zeros(len(ranks))
    for k, gain in kind.gains.items():
        cutoff = cosines[k - 1 : k + 1].mean()
        slopes = 1 / (4 * SOFTNESS * np.cosh((cosines - cutoff) / (2 * SOFTNESS)) ** 2)
        full = example.wanted if k > 1 else 1
        pulls += gain / full * slopes * (values - np.average(values, weights=slopes))
    return pulls @ points


def gradient(
    words: Vocabulary, batch: list[tuple[Kind, Example]], weights: np.ndarray, nudges: np.ndarray
) -> np.ndarray:
    """Of the batch's gain, for each weight."""
    trials = np.vstack([weights, weights + np.diag(nudges)])
    records = trials.view(reweighting.weight_records(START).dtype).ravel()
    inputs = (reweighting.kernel_inputs(words.model, e.target, e.context) for _, e in batch)
    moved = np.array([vectors_by_weights(words.model.for_kernels, records, *e) for e in inputs])
    total = np.zeros(len(weights))
    for (kind, example), vectors, ranks in zip(batch, moved, nearest(moved[:, 0], words.points)):
        direction = ascent(words, kind, example, vectors[0], ranks)
        total += (vectors[1:] - vectors[0]) @ direction / kind.batch
    return total / nudges


def fit(
    words: Vocabulary, by_kind: dict[str, list[Example]], random: np.random.Generator, steps: int
) -> dict[str, dict[str, float]]:
    """Adam, with a rate that falls to zero. Gives the weights in the form of START."""
    weights = reweighting.weight_records(START).view(np.float64)
    sizes = np.maximum(np.abs(weights), 1)
    mean = square = np.zeros(len(weights))
    with progress("Fitting", steps, " steps") as bar:
        for step in range(1, steps + 1):
            batch = []
            for name, examples in by_kind.items():
                chances = np.array([example.weight for example in examples])
                drawn = random.choice(len(examples), KINDS[name].batch, p=chances / chances.sum())
                batch += [(KINDS[name], examples[at]) for at in drawn]
            slope = gradient(words, batch, weights, NUDGE * sizes)
            mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
            direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            weights += RATE * (1 - (step - 1) / steps) * sizes * direction
            bar.update(1)
    fitted = iter(weights.round(3).tolist())
    return {step: {term: next(fitted) for term in terms} for step, terms in START.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("space", type=Path)
    for name in ("--substitutes", "--everyday", "--senses"):
        parser.add_argument(name, type=Path, required=True)
    args = parser.parse_args()
    threadpool_limits(1)  # How BLAS rounds depends on its threads.
    words, random = Vocabulary(args.space), np.random.default_rng(0)
    substitutes = [case for case in read_substitutions(args.substitutes) if not is_held_out(case)]
    by_kind = {
        "substitutes": list(substitute_examples(words, substitutes)),
        "everyday": list(substitute_examples(words, read_substitutions(args.everyday))),
        "senses": list(sense_examples(words, args.senses)),
    }
    sentences = by_kind["substitutes"] + by_kind["senses"]
    by_kind["blends"] = list(blend_examples(words, sentences, random))
    text = json.dumps(fit(words, by_kind, random, STEPS), indent=2)
    reweighting.WEIGHTS_FILE.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
