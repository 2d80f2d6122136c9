"""The soak's requests. Each raises Wrong if the answer is not the one that NumPy gives."""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import grpc
import numpy as np
from numpy.random import Generator

from benchmarks.harness import K, unit
from polyseme import Client, DeadlineError, PolysemeError

PART = list(range(0, 120, 3))
_TOLERANCE = 1e-4
_DOCUMENTS, _DOCUMENT_WORDS = 100, 20


class Wrong(Exception):
    pass


class Truth:
    def __init__(self, words: list[str], rows: np.ndarray) -> None:
        self.words, self.rows = words, rows
        self.points = unit(rows)
        wide = rows.astype(np.float64)
        self.standardized = (wide - wide.mean(axis=0)) / wide.std(axis=0)
        self.part = unit(self.standardized[:, PART])


class Builds:
    """Two builds differ in every vector, so no mixture of them passes."""

    def __init__(self, words: list[str], rows: np.ndarray) -> None:
        self.words, self.size = words, len(words)
        rows = rows.astype(np.float32)
        self.truths = [Truth(words, rows), Truth(words, rows + np.roll(rows, 1, axis=0) / 8)]
        self._by_version: dict[str, Truth] = {}
        self._changed = threading.Condition()
        self._found = self._wanted = 0

    def register(self, version: str, number: int) -> None:
        with self._changed:
            self._by_version[version] = self.truths[number]
            self._changed.notify_all()

    def of(self, answer: Any) -> Truth:
        """A version is served a moment before its build has returned."""
        with self._changed:
            known = self._changed.wait_for(lambda: answer.space_version in self._by_version, 60)
            _expect(known, "its version was never built")
            return self._by_version[answer.space_version]

    def check(self, found: Any, scores: np.ndarray, left_out: Sequence[int], exact: bool) -> None:
        """An index may miss a neighbor, which counts against recall, but every score is exact."""
        scores = scores.copy()
        scores[list(left_out)] = -np.inf
        ranks, given = [item.rank for item in found], [item.score for item in found]
        _expect(len(set(ranks)) == K and given == sorted(given, reverse=True), "count or order")
        _expect(found.words == [self.words[rank] for rank in ranks], "words")
        _expect(np.allclose(given, scores[ranks], atol=_TOLERANCE), "scores")
        among_best = int((scores[ranks] >= np.partition(scores, -K)[-K] - _TOLERANCE).sum())
        if exact:
            _expect(among_best == K, "a neighbor is missing")
        else:
            with self._changed:
                self._found, self._wanted = self._found + among_best, self._wanted + K

    def recall(self) -> float:
        return self._found / max(self._wanted, 1)

    def pick(self, random: Generator, count: int) -> tuple[list[int], list[str]]:
        rows = random.choice(self.size, count, replace=False).tolist()
        return rows, [self.words[row] for row in rows]


def documents(words: list[str]) -> list[dict[str, str]]:
    rare = [word for word in words[-3000:] if word.isalpha()]
    texts = (" ".join(rare[n::_DOCUMENTS][:_DOCUMENT_WORDS]) for n in range(_DOCUMENTS))
    return [{"id": str(number), "text": text} for number, text in enumerate(texts)]


def neighbors(client: Client, builds: Builds, random: Generator) -> None:
    rows, words = builds.pick(random, 1)
    exact = bool(random.integers(2))
    points = builds.of(found := client.neighbors(words[0], exact=exact)).points
    builds.check(found, points @ points[rows[0]], rows, exact)


def analogy(client: Client, builds: Builds, random: Generator) -> None:
    rows, words = builds.pick(random, 3)
    points = builds.of(found := client.neighbors(positive=words[:2], negative=words[2:])).points
    builds.check(found, points @ unit(np.float32([1, 1, -1]) @ points[rows]), rows, False)


def batch(client: Client, builds: Builds, random: Generator) -> None:
    rows, words = builds.pick(random, 8)
    answers = client.neighbors_batch(words, subset="part")
    _expect(len(answers) == len(rows), "count")
    points = builds.of(answers[0]).part
    for row, found in zip(rows, answers):
        builds.check(found, points @ points[row], [row], False)


def given_dimensions(client: Client, builds: Builds, random: Generator) -> None:
    rows, words = builds.pick(random, 1)
    dimensions = random.choice(builds.truths[0].rows.shape[1], 12, replace=False).tolist()
    found = client.neighbors(words[0], dimensions=dimensions)
    points = unit(builds.of(found).standardized[:, dimensions])
    builds.check(found, points @ points[rows[0]], rows, True)


def in_context(client: Client, builds: Builds, random: Generator) -> None:
    """Senses are learned, so the vector in context is the server's; its neighbors are checked."""
    rows, (word, *context) = builds.pick(random, 8)
    moved = client.contextualize(word, context)
    found = client.neighbors(word, context=context, exact=True)
    if moved.space_version == found.space_version:
        builds.check(found, builds.of(found).points @ np.float32(moved.vector), rows[:1], True)


def top_words(client: Client, builds: Builds, random: Generator) -> None:
    dimension = int(random.integers(builds.truths[0].rows.shape[1]))
    found = client.top_words(dimension)
    builds.check(found, builds.of(found).rows[:, dimension], [], True)


def vectors(client: Client, builds: Builds, random: Generator) -> None:
    rows, words = builds.pick(random, 20)
    found = client.vectors(words)
    _expect(np.array_equal(found, builds.of(found).rows[rows]), "values")


def relation(client: Client, builds: Builds, random: Generator) -> None:
    rows, words = builds.pick(random, 30)
    values = builds.of(found := client.interchangeable(words)).standardized[rows]
    expected = np.abs(values.mean(axis=0)) - values.var(axis=0)
    _expect(np.allclose(found.scores, expected, atol=_TOLERANCE), "scores")


def search(client: Client, builds: Builds, random: Generator) -> None:
    document = documents(builds.words)[random.integers(_DOCUMENTS)]
    ids = [hit.id for hit in client.search(document["text"], k=1)]
    _expect(ids == [document["id"]], "a document is not the best answer to its own text")


def bad_request(client: Client, builds: Builds, random: Generator) -> None:
    (word,), width = builds.pick(random, 1)[1], builds.truths[0].rows.shape[1]
    invalid, unknown = grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.NOT_FOUND
    cases: list[tuple[grpc.StatusCode, dict[str, Any]]] = [
        (unknown, {"word": f"{word}\x1b{random.integers(1 << 60)}"}),
        (unknown, {"word": word, "subset": f"s{random.integers(1 << 60)}"}),
        (invalid, {"word": word, "subset": "../.."}),
        (invalid, {"word": word, "k": 10**6}),
        (invalid, {"word": word, "dimensions": [1, 1]}),
        (invalid, {"word": word, "context": "x" * 500_000}),
        (invalid, {"positive": word, "negative": word}),
        (invalid, {"vector": [math.nan] * width}),
        (invalid, {"vector": [1.0]}),
    ]
    code, arguments = cases[random.integers(len(cases))]
    try:
        client.neighbors(**arguments)
    except PolysemeError as error:
        if error.code is code:
            return
        raise
    raise Wrong(f"a bad request with {', '.join(arguments)} was answered")


def abandoned(client: Client, builds: Builds, random: Generator) -> None:
    with suppress(DeadlineError):
        client.neighbors_batch(builds.pick(random, 100)[1], exact=True, timeout=0.005)


def _expect(holds: bool, what: str) -> None:
    if not holds:
        raise Wrong(what)


REQUESTS: list[Callable[[Client, Builds, Generator], None]] = [
    neighbors,
    analogy,
    batch,
    given_dimensions,
    in_context,
    top_words,
    vectors,
    relation,
    search,
    bad_request,
    bad_request,
    abandoned,
]
