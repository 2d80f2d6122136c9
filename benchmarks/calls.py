"""Each kind of call about words, beside an empty call, gensim and NumPy; and what it finds."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event
from typing import Any

import numpy as np

from benchmarks import harness, peers
from benchmarks.against_peers import in_turns
from benchmarks.harness import FREQUENT, Report, Timing, recall, time_by_turns, true_neighbors
from polyseme import Client

QUERIES = 1000


class Calls:
    def __init__(self, gensim: Any, client: Client, report: Report) -> None:
        self.gensim, self.client, self.report = gensim, client, report
        self.words, self.rows = gensim.index_to_key, gensim.vectors
        self.frequent = min(FREQUENT, len(self.words))
        self.floor = harness.health_check(client.address), range(QUERIES)
        self.random = np.random.default_rng(1)

    def fresh_rows(self, count: int = QUERIES) -> np.ndarray:
        return harness.query_rows(len(self.words), count, int(self.random.integers(1 << 30)))

    def names(self, rows: Any) -> list[str]:
        return [self.words[row] for row in rows]

    def timed(self, jobs: dict[str, Any], aims: dict[str, float]) -> dict[str, Timing]:
        """Each is reported as a ratio to the floor."""
        timed = time_by_turns({"the floor": self.floor, **jobs})
        for name, timing in timed.items():
            ratio = timing.median / timed["the floor"].median
            aim = (f"≤ {aims[name]:g}×", ratio <= aims[name]) if name in aims else ()
            self.report.add(name, f"{timing}; {ratio:.2f}× the floor", *aim)
        return timed

    def plain(self, queries: np.ndarray) -> None:
        client, rows = self.client, self.fresh_rows()
        batches = [self.fresh_rows() for _ in range(5)]
        self.gensim.fill_norms()
        with in_turns(client) as ask:
            jobs = {
                "a frequent word": (client.neighbors, self.names(self.fresh_rows(2000)[::2])),
                "a frequent word, on a stream": (ask, self.names(self.fresh_rows(2000)[::2])),
                "a word of any rank": (client.neighbors, self.names(self.fresh_rows(2000)[1::2])),
                "a vector": (lambda v: client.neighbors(vector=v), queries[:QUERIES]),
                "`exact`": (partial(client.neighbors, exact=True), self.names(rows[:100])),
                "gensim": (self.gensim.most_similar, self.names(rows[:100])),
                "1,000 words": (client.neighbors_batch, list(map(self.names, batches))),
                "1,000 vectors": (client.neighbors_batch, [self.rows[some] for some in batches]),
            }
            timed = self.timed(jobs, {"a vector": 1.5})
        for name in ("1,000 words", "1,000 vectors"):
            ratio = timed["gensim"].median * QUERIES / timed[name].median
            self.report.add(f"a batch of {name}", f"{ratio:.0f}× faster than gensim")
        pairs = zip(timed["`exact`"].answers, timed["gensim"].answers)
        same = np.mean([ours.words == [word for word, _ in theirs] for ours, theirs in pairs])
        self.report.add("`exact` lists that equal gensim's", f"{same:.0%}")

    def sentences(self) -> list[dict[str, Any]]:
        """A context is 20 words, drawn by Zipf's law as running text is, and the word itself."""
        odds = 1 / np.arange(3, self.frequent + 3)
        odds *= [word.isalpha() for word in self.words[: self.frequent]]
        drawn = self.random.choice(self.frequent, (QUERIES, 20), p=odds / odds.sum())
        return [
            {"word": self.words[row], "context": " ".join(self.names(np.insert(around, 10, row)))}
            for row, around in zip(self.fresh_rows(), drawn)
        ]

    def contexts(self) -> None:
        def call(query: dict[str, Any], method: Any = None) -> Any:
            return self.client.neighbors(**query, method=method)

        with in_turns(self.client) as ask:
            jobs = {
                "a 20-word context": (call, self.sentences()),
                "a 20-word context, on a stream": (ask, self.sentences()),
                "a 20-word context, `sum`": (partial(call, method="sum"), self.sentences()),
                "a 20-word context, `product`": (partial(call, method="product"), self.sentences()),
            }
            self.timed(jobs, {"a 20-word context": 2})

    def dimensions(self, columns: np.ndarray) -> None:
        """`columns` is the (width, size) array that the server scans."""
        client, width = self.client, self.rows.shape[1]
        z = (self.rows - self.rows.mean(axis=0)) / self.rows.std(axis=0)
        rows = self.fresh_rows(300)
        asked = [(row, self.random.choice(width, 50, replace=False).tolist()) for row in rows]
        sets = [self.names(self.random.choice(self.frequent, 120, False)) for _ in range(QUERIES)]
        whole = columns[:, : columns.shape[1] // 8 * 8].view(np.int64)
        timed = self.timed({
            "50 dimensions": (lambda q: client.neighbors(self.words[q[0]], dimensions=q[1]), asked),
            "reading their columns": (lambda q: [whole[at].max() for at in q[1]], asked[::-1]),
            "NumPy": (lambda q: peers.numpy_subset(z, *q), asked[:30]),
            "top words of a dimension": (client.top_words, range(width)),
            "top words of a sense": (lambda sense: client.top_words(sense=sense), range(300)),
            "interchangeable, 60 words": (lambda s: client.interchangeable(s[:60]), sets),
            "opposite, 30 and 30": (lambda s: client.opposite(s[60:90], s[90:]), sets),
            "opposite, 60 and 60": (lambda s: client.opposite(s[:60], s[60:]), sets[::-1]),
            "relative, 60 members": (lambda s: client.relative(s[0], s[60:]), sets),
        }, {"50 dimensions": 3.5})  # fmt: skip
        truth = [set(answer) for answer in timed["NumPy"].answers]
        self.report.recall("50 dimensions", recall(timed["50 dimensions"].answers[:30], truth))

    def recalls(self) -> None:
        batch, report, rows = self.client.neighbors_batch, self.report, self.fresh_rows()
        for max_rank in (1000, 50_000, len(self.words)):
            among = true_neighbors(self.rows[:max_rank], self.rows[rows], rows)
            found = batch(self.names(rows), max_rank=max_rank)
            report.recall(f"words, among the first {max_rank:,}", recall(found, among))
        triples = self.random.integers(self.frequent, size=(QUERIES, 3))
        sums = (harness.unit(self.rows[triples]) * [[1], [1], [-1]]).sum(axis=1)
        found = batch({"word": self.names(t[:2]), "negative": self.words[t[2]]} for t in triples)
        report.recall("analogies", recall(found, true_neighbors(self.rows, sums, triples)))
        for count in (self.frequent, len(self.words)):
            sums = harness.unit(self.rows[self.random.integers(count, size=(4, QUERIES))]).sum(0)
            best = true_neighbors(self.rows, sums, [-1] * QUERIES)
            report.recall(f"sums of four of the first {count:,}", recall(batch(sums), best))

    def callers(self) -> None:
        client, vectors = self.client, self.rows[self.fresh_rows(3000)]

        def ask(vector: np.ndarray) -> Any:
            return client.neighbors(vector=vector)

        def keep_asking(slow: Any, done: Event) -> None:
            while not done.is_set():
                slow()

        with ThreadPoolExecutor(16) as pool:
            started = time.perf_counter()
            rate = len(list(pool.map(ask, vectors))) / (time.perf_counter() - started)
            self.report.add("16 threads that ask for vectors", f"{rate:,.0f} a second")
            for name, slow in {
                "nothing": lambda: time.sleep(0.1),
                "`exact` queries": partial(client.neighbors_batch, vectors[:50], exact=True),
                "a pipelined stream": lambda: list(client.neighbors_stream(vectors[:1000])),
            }.items():
                other = pool.submit(keep_asking, slow, done := Event())
                timing = time_by_turns({"": (ask, vectors[-QUERIES:])})[""]
                done.set()
                other.result()
                tail = np.percentile(timing.seconds, 99) * 1000
                self.report.add(f"a vector beside {name}", f"{timing}; p99 {tail:.1f} ms")
