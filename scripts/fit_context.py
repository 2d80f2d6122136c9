"""Refit the default context method's numbers, starting from today's, and write them back.

    pip install jax simplemma
    python scripts/fit_context.py SPACE_DIR --substitutes FILE --everyday FILE --senses FILE

The files are in the shapes that `polyseme evaluate` reads; the senses need anchors. Keep some words
out of them, to measure the result on. It takes a few minutes.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import jax
import jax.flatten_util
import jax.numpy as jnp
import numpy as np

from polyseme_server.evaluation.context_calls import FREQUENT
from polyseme_server.evaluation.neighborhoods import Neighborhoods
from polyseme_server.evaluation.sense_files import read_anchors, read_cases
from polyseme_server.evaluation.substitute_files import read_substitutions
from polyseme_server.evaluation.substitution import lemmatizer
from polyseme_server.methods.context import Context, Target
from polyseme_server.methods.reweighting import WEIGHTS, WEIGHTS_FILE, Case, move, read_case
from polyseme_server.methods.sparse_coding import encode, unit
from polyseme_server.storage.key_table import MISSING
from polyseme_server.vectors.space.contexts import read_context
from polyseme_server.vectors.space.queries import DEFAULT_METHOD, Remarks
from polyseme_server.vectors.space.stored import open_space

ROUNDS, STEPS, RATE = 3, 200, 0.015
POOL = 192  # Candidates of an example: its fitting words, and those that it has lately been given.
COMMON = 1500  # The first words are candidates too, or a vector could drift to them unpunished.
CONTEXT = 24  # words; the nearest are kept
BLENDS = 2400


class Kind(NamedTuple):
    batch: int
    share: float  # of the loss
    sharpness: float  # of the softmax over cosines
    unfit_cost: float
    recall_gain: float


KINDS = {
    "substitutes": Kind(80, 2.5, 70, 0, 3),
    "everyday": Kind(16, 0.6, 35, 1.5, 0),
    "senses": Kind(20, 0.55, 35, 5, 0),
    "blends": Kind(16, 0.25, 35, 5, 0),
}


class Example(NamedTuple):
    target: Target
    context: Context
    fit: list[int]  # ranks
    unfit: list[int]
    ignored: list[int]
    wanted: int  # how many of the fitting words a full recall has
    weight: float


class Examples:
    """Makes examples for a space as it was built, where ranks are row numbers."""

    def __init__(self, path: Path) -> None:
        self.space = open_space(path)
        self.model = self.space.require_senses()
        ranks = self.space.ranks(FREQUENT)
        self.vectors = self.space.vectors(ranks)
        self.neighborhoods = Neighborhoods(self.vectors)
        self.lemma, self.by_lemma = lemmatizer("en"), defaultdict(list)
        for rank, word in enumerate(self.space.keys(ranks)):
            self.by_lemma[self.lemma(word)].append(rank)

    def of_substitutes(self, path: Path) -> Iterator[Example]:
        cases = read_substitutions(path)
        counts = Counter(case.lemma for case in cases)
        for case in cases:
            fit, unfit = self._forms(case.substitutes), self._forms(case.unfit)
            weight, own = counts[case.lemma] ** -0.5, self._forms([case.word, case.lemma])
            for read in self._read(case.word, case.sentence):
                yield Example(*read, fit, unfit, own, len(case.substitutes), weight)

    def of_senses(self, path: Path) -> Iterator[Example]:
        anchors = read_anchors(path)
        for word, senses in read_cases(path).items():
            near = {
                sense: self.neighborhoods.around(self.space.vectors(self.space.find(words)))
                for sense, words in anchors[word].items()
            }
            for sense, sentences in senses.items():
                unfit = list(set().union(*near.values()) - set(near[sense]))
                weight, own = 1 / len(senses) / len(sentences), self._forms([word])
                for read in (each for text in sentences for each in self._read(word, text)):
                    yield Example(*read, near[sense], unfit, own, 1, weight)

    def blends(self, examples: list[Example], random: np.random.Generator) -> Iterator[Example]:
        """Made-up homonyms: a word of some sentence, mixed with an unrelated one.

        The sentence should bring back the first word's neighbors. In every fifth, the unrelated
        word stands there alone, and should keep its own.
        """
        vectors, mean = self.vectors, self.model.mean
        is_specific = np.square(self.model.damp(unit(vectors - mean))).sum(axis=1) > 0.66
        words = 600 + np.flatnonzero(is_specific[600:20_000])
        for number in range(BLENDS):
            context = examples[random.integers(len(examples))].context
            if len(places := np.flatnonzero(np.isin(context.ranks, words))) < 2:
                continue
            at, other = random.choice(places), random.choice(words)
            word, share = context.ranks[at], random.uniform(0.3, 0.65) if number % 5 else 0
            if unit(vectors[word]) @ unit(vectors[other]) > 0.25:
                continue
            mixed = unit(np.array([share, 1 - share]) @ (vectors[[word, other]] - mean))
            vector = mean + mixed * np.linalg.norm(vectors[word] - mean)
            code, kept = encode(self.model, vector[None]), np.flatnonzero(context.ranks != word)
            fit, unfit = (self.neighborhoods.around(vectors[[each]], 40) for each in (word, other))
            yield Example(
                Target(vector, code.indices, code.data),
                Context(context.vectors[kept], context.ranks[kept], np.abs(kept - at)),
                *((fit, unfit) if share else (unfit, fit)),
                *([word, other], 1, 1),
            )

    def _forms(self, words: Iterable[str]) -> list[int]:
        return sorted({rank for word in words for rank in self.by_lemma[self.lemma(word)]})

    def _read(self, word: str, sentence: str) -> Iterator[tuple[Target, Context]]:
        (rank,) = self.space.find([word])
        reading = read_context(self.space, sentence, DEFAULT_METHOD, Remarks())
        if rank != MISSING and (context := reading.around(rank)):
            yield self.space.target(rank), context


def padded(case: Case) -> Case:
    """With exactly CONTEXT words. A zero vector has no say."""
    kept = np.argsort(case.distance / case.rarity**2)[:CONTEXT]
    spare = (0, CONTEXT - len(kept))
    return case._replace(
        context=np.pad(case.context[kept], (spare, (0, 0))),
        rarity=np.pad(case.rarity[kept], spare, constant_values=1),
        distance=np.pad(case.distance[kept], spare, constant_values=1),
    )


def nearest(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    found = []
    for block in np.array_split(queries, len(queries) // 256 + 1):
        cosines = block @ points.T
        best = np.argpartition(-cosines, POOL, axis=1)[:, :POOL]
        found.append(np.take_along_axis(best, np.take_along_axis(-cosines, best, 1).argsort(), 1))
    return np.concatenate(found)


def candidates(example: Example, rankings: np.ndarray) -> tuple[np.ndarray, ...]:
    """(POOL,) ranks; then, for those and the COMMON words, which count, fit and are unfit."""
    ignored = {*example.ignored, *example.context.ranks.tolist()}
    listed = dict.fromkeys(example.fit[:40] + rankings.T.ravel().tolist())
    pool = np.array(list(listed)[:POOL])
    ranks = np.append(pool, np.arange(COMMON))
    counts = ~np.isin(ranks, list(ignored))
    counts[POOL + pool[pool < COMMON]] = False
    return pool, counts, np.isin(ranks, example.fit), np.isin(ranks, example.unfit)


def fit(source: Examples, by_kind: dict[str, list[Example]], random: np.random.Generator) -> dict:
    """Adam on a softmax loss. Each round looks for the candidates again."""
    examples = [example for name in KINDS for example in by_kind[name]]
    cases = [padded(read_case(source.model, each.target, each.context)) for each in examples]
    cases = Case(*map(np.array, zip(*cases)))
    wanted, chances = np.array([(each.wanted, each.weight) for each in examples]).T
    groups = np.split(np.arange(len(examples)), np.cumsum([len(by_kind[name]) for name in KINDS]))
    kind = Kind(*np.repeat(list(KINDS.values()), [each.batch for each in KINDS.values()], 0).T)
    points = jnp.array(unit(source.vectors))
    start, unflatten = jax.flatten_util.ravel_pytree(WEIGHTS)

    @jax.jit
    def queries(values, cases):
        moved = jax.vmap(lambda case: move(source.model, case, unflatten(values), jnp)[0])(cases)
        return moved / jnp.linalg.norm(moved, axis=1, keepdims=True)

    @jax.jit
    @jax.grad
    def slope(values, points, cases, wanted, pool, counts, is_fit, is_unfit):
        asked = queries(values, cases)
        cosines = jnp.hstack([(points[pool] * asked[:, None]).sum(2), asked @ points[:COMMON].T])
        logits = jnp.where(counts, kind.sharpness[:, None] * cosines, -1e3)
        first, soft = jax.nn.softmax(logits), jax.nn.softmax(0.6 * logits)
        recall = (soft / (soft + 0.02) * is_fit).sum(1) / wanted
        loss = kind.unfit_cost * (first * is_unfit).sum(1) - jnp.log(0.2 + (first * is_fit).sum(1))
        return (loss - kind.recall_gain * recall) @ (kind.share / kind.batch)

    values, rankings = start, [nearest(cases.word, np.asarray(points))]
    for done in range(ROUNDS):
        rankings.insert(0, nearest(np.asarray(queries(values, cases)), np.asarray(points)))
        labels = [*map(np.array, zip(*map(candidates, examples, np.stack(rankings, axis=1))))]
        mean = square = 0
        for step in range(1, STEPS + 1):
            drawn = [
                random.choice(group, each.batch, p=chances[group] / chances[group].sum())
                for group, each in zip(groups, KINDS.values())
            ]
            at = np.concatenate(drawn)
            batch = Case(*(part[at] for part in cases)), wanted[at], *(part[at] for part in labels)
            gradient = slope(values, points, *batch)
            mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
            direction = mean / (1 - 0.9**step) / (jnp.sqrt(square / (1 - 0.99**step)) + 1e-8)
            rate = RATE * min(1, 2 - 2 * step / STEPS) / (1 + done)
            values -= rate * jnp.maximum(jnp.abs(start), 2) * direction
    fitted = unflatten(values)
    return {
        step: {name: round(float(fitted[step][name]), 3) for name in terms}
        for step, terms in WEIGHTS.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("space", type=Path)
    for name in ("--substitutes", "--everyday", "--senses"):
        parser.add_argument(name, type=Path, required=True)
    args = parser.parse_args()
    source, random = Examples(args.space), np.random.default_rng(0)
    by_kind = {
        "substitutes": list(source.of_substitutes(args.substitutes)),
        "everyday": list(source.of_substitutes(args.everyday)),
        "senses": list(source.of_senses(args.senses)),
    }
    by_kind["blends"] = list(source.blends(by_kind["substitutes"] + by_kind["senses"], random))
    weights = fit(source, by_kind, random)
    WEIGHTS_FILE.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
