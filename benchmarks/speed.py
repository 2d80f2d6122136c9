"""Polyseme through its client, beside gensim, Chroma, bare FAISS, NumPy and an empty call.

    python -m benchmarks.speed VECTORS.bin WORK_DIR

VECTORS.bin is word2vec binary. WORK_DIR gets the space, speed.md and recall-latency.svg.
A space that is already there is used as it is, and its build is not timed.
"""

import argparse
import json
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

import numpy as np
from gensim.models import KeyedVectors

from benchmarks import harness, peers
from benchmarks.harness import FREQUENT, Report, Timing, recall, time_by_turns, true_neighbors
from benchmarks.plot import plot_recall_against_latency
from polyseme import Client
from polyseme_server.readers import ReadOptions, ReadReport, read_vectors

QUERIES = 1000
FAISS_PROBES = [32, 64, 128, 256, 512]


class Bench:
    def __init__(self, gensim: KeyedVectors, client: Client, report: Report) -> None:
        self.gensim, self.client, self.report = gensim, client, report
        self.words, self.rows = gensim.index_to_key, gensim.vectors
        self.floor = harness.health_check(client.address), range(QUERIES)
        self.random = np.random.default_rng(1)

    def fresh_rows(self, count: int = QUERIES) -> np.ndarray:
        return harness.query_rows(len(self.words), count, int(self.random.integers(1 << 30)))

    def names(self, rows: Any) -> list[str]:
        return [self.words[row] for row in rows]

    def against_floor(self, work: str, timing: Timing, floor: Timing, aim: float) -> None:
        detail = f"{timing} against {floor}"
        self.report.at_most(f"{work}: to the floor", timing.median / floor.median, aim, detail)

    def against_peer(self, work: str, timing: Timing, peer: Timing, aim: float) -> None:
        self.report.at_least(work, peer.median / timing.median, aim, f"{timing} against {peer}")

    def plain(self, chroma: Callable[[int], Any] | None, plot: Path) -> None:
        client, report, words = self.client, self.report, self.words
        rows, others = self.fresh_rows(), self.fresh_rows()
        bare = peers.bare_faiss(self.rows)
        jobs: dict[str, Any] = {
            "floor": self.floor,
            "word": (client.neighbors, self.names(rows)),
            "vector": (lambda row: client.neighbors(vector=self.rows[row]), others),
            "exact": (partial(client.neighbors, exact=True), self.names(rows[:100])),
            "gensim": (self.gensim.most_similar, self.names(rows[:200])),
            "batch": (client.neighbors_batch, [self.names(self.fresh_rows()) for _ in range(10)]),
            "vectors": (client.neighbors_batch, [self.rows[self.fresh_rows()] for _ in range(10)]),
            **{f"faiss {n}": (partial(bare, probes=n), rows) for n in FAISS_PROBES},
            **({"chroma": (chroma, rows)} if chroma else {}),
        }
        timed = time_by_turns(jobs)
        truth = true_neighbors(self.rows, self.rows[rows], rows)
        for kind in ("word", "vector"):
            work = f"neighbors of a {kind}"
            self.against_floor(work, timed[kind], timed["floor"], 2)
            self.against_peer(f"{work}: faster than gensim", timed[kind], timed["gensim"], 15)
            if chroma:
                self.against_peer(f"{work}: faster than Chroma", timed[kind], timed["chroma"], 3)
            tail = np.percentile(timed[kind].seconds, 99) / timed[kind].median
            report.at_most(f"{work}: p99 to median", float(tail), 3)
        for kind, name in (("words", "batch"), ("vectors", "vectors")):
            each = Timing([seconds / QUERIES for seconds in timed[name].seconds])
            self.against_peer(
                f"batch of 1,000 {kind}, each: faster than gensim", each, timed["gensim"], 60
            )
        same = np.mean([
            ours.words == [word for word, _ in theirs]
            for ours, theirs in zip(timed["exact"].answers, timed["gensim"].answers)
        ])  # fmt: skip
        report.add("`exact`", f"{timed['exact']}; {same:.0%} of lists equal gensim's")

        report.recall("words", recall(timed["word"].answers, truth))
        # A vector finds its own word, which is not left out as a query word is.
        by_vector = recall(
            timed["vector"].answers, true_neighbors(self.rows, self.rows[others], [-1] * QUERIES)
        )
        report.recall("vectors", by_vector)
        points = {
            "gensim": (timed["gensim"].median, 1.0),
            "vector": (timed["vector"].median, by_vector),
        }
        for name in {"word", "chroma", *(f"faiss {n}" for n in FAISS_PROBES)} & set(timed):
            points[name] = timed[name].median, recall(timed[name].answers, truth)
        for name, title in (("chroma", "Chroma"), ("faiss 256", "bare FAISS, 256 of 2,048 lists")):
            if name in points:
                report.add(title, f"{timed[name]}, recall@10 {points[name][1]:.3f}")
        plot_recall_against_latency(points, timed["floor"].median, plot)

        for max_rank in (1000, 50_000):
            found = client.neighbors_batch(self.names(rows), max_rank=max_rank)
            among = true_neighbors(self.rows[:max_rank], self.rows[rows], rows)
            report.recall(f"`max_rank` {max_rank:,}", recall(found, among))
        triples = self.random.integers(FREQUENT, size=(QUERIES, 3))
        sums = (harness.unit(self.rows[triples]) * [[1], [1], [-1]]).sum(axis=1)
        found = [client.neighbors(self.names([a, b]), negative=words[c]) for a, b, c in triples]
        report.recall("analogies", recall(found, true_neighbors(self.rows, sums, triples)))
        for among, name in ((FREQUENT, "frequent words"), (len(words), "words of any rank")):
            sums = harness.unit(self.rows[self.random.integers(among, size=(4, QUERIES))]).sum(0)
            best = true_neighbors(self.rows, sums, [-1] * QUERIES)
            report.recall(f"sums of four {name}", recall(client.neighbors_batch(sums), best))

    def contexts(self) -> None:
        """A context is 20 words, drawn by Zipf's law as running text is, and the word itself."""
        odds = 1 / np.arange(3, FREQUENT + 3)
        odds *= [word.isalpha() for word in self.words[:FREQUENT]]
        asked = []
        for row in (rows := self.fresh_rows()):
            around = self.names(self.random.choice(FREQUENT, 20, p=odds / odds.sum()))
            around.insert(10, self.words[row])
            asked.append({"word": self.words[row], "context": " ".join(around)})

        def ask(query: dict[str, Any], method: Any) -> Any:
            return self.client.neighbors(**query, method=method)

        jobs = {name: (partial(ask, method=name), asked) for name in ("default", "sum", "product")}
        timed = time_by_turns({"floor": self.floor, **jobs})
        for method in jobs:
            self.against_floor(f"20-word context, {method}", timed[method], timed["floor"], 2.5)
        for method in ("default", "sum"):  # product is searched exactly
            vectors = [self.client.contextualize(**query, method=method).vector for query in asked]
            truth = true_neighbors(self.rows, np.array(vectors), rows)
            self.report.recall(f"context, {method}", recall(timed[method].answers, truth))

    def dimensions(self) -> None:
        client, width = self.client, self.rows.shape[1]
        z = (self.rows - self.rows.mean(axis=0)) / self.rows.std(axis=0)
        rows = self.fresh_rows()
        asked = [(row, self.random.choice(width, 50, replace=False).tolist()) for row in rows[:300]]
        stored = client.create_subset("benchmark", asked[0][1], replace=True).dimensions
        sets = [self.names(self.random.choice(FREQUENT, 120, replace=False)) for _ in range(500)]
        jobs: dict[str, Any] = {
            "floor": self.floor,
            "given": (lambda q: client.neighbors(self.words[q[0]], dimensions=q[1]), asked),
            "numpy": (lambda q: peers.numpy_subset(z, *q), asked[:100]),
            "named": (partial(client.neighbors, subset="benchmark"), self.names(rows)),
            "named, vector": (
                lambda v: client.neighbors(vector=v, subset="benchmark"),
                self.rows[rows],
            ),
            "full, vector": (lambda v: client.neighbors(vector=v), self.rows[rows]),
            "full": (client.neighbors, self.names(rows)),
            "top words of a dimension": (client.top_words, range(width)),
            "top words of a sense": (lambda sense: client.top_words(sense=sense), range(500)),
            "interchangeable, 60 words": (lambda s: client.interchangeable(s[:60]), sets),
            "opposite, 60 and 60": (lambda s: client.opposite(s[:60], s[60:]), sets),
            "relative, 60 members": (lambda s: client.relative(s[0], s[60:]), sets),
        }
        timed = time_by_turns(jobs)
        client.delete_subset("benchmark")
        work = "50 dimensions in the request"
        self.against_peer(f"{work}: faster than NumPy", timed["given"], timed["numpy"], 40)
        truth = [set(answer) for answer in timed["numpy"].answers]
        self.report.recall(work, recall(timed["given"].answers[:100], truth), 0.999)
        for kind, suffix in (("word", ""), ("vector", ", vector")):
            named, full = timed[f"named{suffix}"], timed[f"full{suffix}"]
            work = f"named subset of 50, a {kind}: to the full space"
            self.report.at_most(work, named.median / full.median, 1, f"{named} against {full}")
        truth = true_neighbors(z[:, stored], z[rows][:, stored], rows)
        self.report.recall("named subset", recall(timed["named"].answers, truth))
        for work in list(jobs)[7:]:
            self.against_floor(work, timed[work], timed["floor"], 1.5)

    def concurrency(self, chroma: Callable[[int], Any] | None, page: str) -> None:
        def per_second(function: Callable[[Any], Any], inputs: Any) -> float:
            started = time.perf_counter()
            with ThreadPoolExecutor(16) as pool:
                return len(list(pool.map(function, inputs))) / (time.perf_counter() - started)

        if chroma:
            ours = per_second(self.client.neighbors, self.names(self.fresh_rows(6000)))
            theirs = per_second(chroma, self.fresh_rows(2000))
            detail = f"{ours:,.0f} against {theirs:,.0f} a second"
            self.report.at_least("16 callers: more than Chroma", ours / theirs, 3, detail)

        def quick() -> Timing:
            return time_by_turns({"": (self.client.neighbors, self.names(self.fresh_rows()))})[""]

        def keep_asking(ask: Callable[[], Any], done: threading.Event) -> None:
            while not done.is_set():
                ask()

        def type_in_the_page() -> None:
            query = {"positive": [{"word": "bank"}], "context": {"text": "a loan from the bank"}}
            address = f"{page.rstrip('/')}/polyseme.v1.PolysemeService/Neighbors"
            body, headers = json.dumps({"query": query}), {"Content-Type": "application/json"}
            urlopen(Request(address, body.encode(), headers)).read()
            time.sleep(0.05)

        type_in_the_page()  # This starts the gateway.
        batch, vectors = self.client.neighbors_batch, self.rows[self.fresh_rows()]
        for name, ask in {
            "exact queries": partial(batch, self.names(self.fresh_rows(50)), exact=True),
            "batches of 1,000 vectors": partial(batch, vectors),
            "20 calls a second from the page": type_in_the_page,
        }.items():
            alone, done = quick(), threading.Event()
            other = threading.Thread(target=keep_asking, args=(ask, done))
            other.start()
            beside = quick()
            done.set()
            other.join()
            tail = np.percentile(beside.seconds, 99) * 1000
            self.report.add(
                f"neighbors beside {name}", f"{beside}, p99 {tail:.1f} ms; {alone} alone"
            )

    def transports(self) -> None:
        with peers.empty_server("aio") as aio, peers.empty_server("threads") as threads:
            jobs = {a: (harness.health_check(a), range(2 * QUERIES)) for a in (aio, threads)}
            timed = time_by_turns(jobs)
        self.report.add("empty call", f"`grpc.aio` {timed[aio]}, thread pool {timed[threads]}")

    def reading(self, folder: Path) -> None:
        path, count = folder / "vectors.txt", min(len(self.words), 100_000)
        line = "%s" + " %.5f" * self.rows.shape[1] + "\n"
        with path.open("w", encoding="utf-8") as file:
            file.write(f"{count} {self.rows.shape[1]}\n")
            file.writelines(
                line % (w, *row.tolist()) for w, row in zip(self.words, self.rows[:count])
            )
        started = time.perf_counter()
        list(read_vectors(str(path), ReadOptions(), ReadReport()))
        ours = time.perf_counter() - started
        KeyedVectors.load_word2vec_format(path)
        theirs = time.perf_counter() - started - ours
        detail = f"{ours:.1f} s against {theirs:.1f} s for {count:,} words"
        self.report.at_least("reading a text file: faster than gensim", theirs / ours, 3, detail)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--no-chroma", action="store_true", help="loading it takes minutes")
    args = parser.parse_args()
    report, space = Report(), args.work / "space"
    built = None if space.exists() else harness.build(args.vectors, space)[0]
    gensim = KeyedVectors.load_word2vec_format(args.vectors, binary=True)
    gensim.fill_norms()

    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=args.work)))
        chroma = None
        if not args.no_chroma:
            chroma, loaded = stack.enter_context(peers.chroma(scratch / "chroma", gensim.vectors))
            if built:
                detail = f"{built:.0f} s against {loaded:.0f} s"
                report.at_least("whole build: faster than Chroma loads", loaded / built, 1, detail)
        served = stack.enter_context(harness.serve(space))
        bench = Bench(gensim, stack.enter_context(Client(served.address)), report)
        bench.reading(scratch)
        bench.plain(chroma, args.work / "recall-latency.svg")
        bench.contexts()
        bench.dimensions()
        bench.concurrency(chroma, served.page)
        bench.transports()
    report.save(args.work / "speed.md")


if __name__ == "__main__":
    main()
