"""Indexing beside the bare engine, and searching and writing beside an empty call. Linux only.

    python -m benchmarks.search_speed SPACE_DIR WORK_DIR [--million] [--prepare]

The documents are generated from the space's words: short ones of 40 words, and long ones of 600 in
sentences and paragraphs. They stay in WORK_DIR for later runs, and --prepare only makes them. With
--million, a million short ones take the place of the long ones. The collections are added to the
space while this runs. WORK_DIR gets search_speed.md.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tantivy

from benchmarks import harness
from benchmarks.harness import Report
from polyseme import Client
from polyseme_server.documents.storage import lifecycle
from polyseme_server.documents.words import can_relate
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.stored import open_space

NAME = "speed-benchmark"
SIZE = 100_000
SHORT, LONG = 40, 600  # words in a generated document
QUERIES = 300  # of each quick kind; a third as many of the others
# to an empty call
TARGETS = {"ten words": 8, "one word in a context": 12, "one upsert, and finding it": 12}
_SENTENCE, _PARAGRAPH = 20, 100  # words
_SAMPLES = 4000
_VOCABULARY = 100_000
_SUBJECTS = 500


def bare_engine_seconds(documents: Path) -> float:
    """tantivy by itself, on all cores, with its English stemmer. It stores the documents too."""
    started, schema = time.perf_counter(), tantivy.SchemaBuilder()
    schema.add_text_field("id", stored=True, tokenizer_name="raw")
    schema.add_text_field("text", stored=True, tokenizer_name="en_stem")
    for name in ("shard", "price"):
        schema.add_integer_field(name, stored=True, indexed=True, fast=True)
    with tempfile.TemporaryDirectory(dir=documents.parent) as folder, documents.open() as lines:
        writer = tantivy.Index(schema.build(), folder).writer()
        for line in lines:
            writer.add_json(line)
        writer.commit()
        writer.wait_merging_threads()
        return time.perf_counter() - started


class Indexed(NamedTuple):
    seconds: float
    megabytes: float  # private, at the peak
    disk_megabytes: float


@contextmanager
def index_command(space: Space, documents: Path) -> Iterator[Indexed]:
    command = [*harness.POLYSEME, "index", str(documents), str(space.path), "--name", NAME]
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, harness.private_megabytes(process.pid))
            time.sleep(0.05)
    if process.returncode:
        sys.exit("indexing failed")
    seconds = time.perf_counter() - started
    stored = lifecycle.collection_path(space.path, NAME)
    try:
        yield Indexed(seconds, peak, sum(f.stat().st_size for f in stored.rglob("*")) / 1e6)
    finally:
        lifecycle.delete(stored)


def generate(space: Space, count: int, length: int, path: Path) -> None:
    """Half of a document's words are of one subject, half of any; all follow Zipf's law."""
    random, ranks = np.random.default_rng(0), space.ranks()[:_VOCABULARY]
    words, size = np.array(space.keys(ranks), object), len(ranks)
    points = harness.unit(space.vectors(ranks))
    points = harness.unit(points - points.mean(axis=0))
    subjects = (points @ points[random.choice(size, _SUBJECTS, replace=False)].T).argmax(axis=1)
    members, sizes = subjects.argsort(kind="stable"), np.bincount(subjects)
    firsts, partial = sizes.cumsum() - sizes, path.with_suffix(".partial")
    with partial.open("w", encoding="utf-8") as file:
        for start in range(0, count, 1000):
            own = subjects[random.integers(size, size=(1000, 1))]
            shares = random.random((2, 1000, length // 2))
            topical = members[firsts[own] + (sizes[own] ** shares[0]).astype(int) - 1]
            rows = random.permuted(np.hstack([topical, (size ** shares[1]).astype(int)]), axis=1)
            for number, text in enumerate(words[rows].tolist(), start):
                record = {"id": f"generated-{number}", "text": _prose(text)}
                record |= {"shard": number % 10, "price": number * 7919 % 10_007}
                file.write(json.dumps(record) + "\n")
    partial.rename(path)


def content_words(documents: Path) -> list[list[str]]:
    """Of some documents, for queries."""
    with documents.open(encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in itertools.islice(lines, _SAMPLES)]
    return [list(filter(can_relate, text.split()[:SHORT])) for text in texts]


def _prose(words: list[str]) -> str:
    if len(words) <= SHORT:
        return " ".join(words)
    starts = range(0, len(words), _SENTENCE)
    ends = (".\n\n" if (start + _SENTENCE) % _PARAGRAPH == 0 else ". " for start in starts)
    return "".join(" ".join(words[at : at + _SENTENCE]) + end for at, end in zip(starts, ends))


def calls(space: Space, samples: list[list[str]]) -> dict[str, harness.Timing]:
    """No query is repeated."""
    with harness.serve(space.path) as served, Client(served.address) as client:

        def search(words: list[str], **options: Any) -> Any:
            return client.search(" ".join(words), NAME, **options)

        def upsert(words: list[str]) -> None:
            id_ = f"new{time.monotonic_ns()}"
            client.upsert_documents([{"id": id_, "text": " ".join([id_, *words])}], NAME)
            assert search([id_]).ids == [id_]

        cheap = {"price": {"$lt": 1000}}
        quick: dict[str, Callable[[list[str]], Any]] = {
            "one word": lambda words: search(words[:1]),
            "three words": lambda words: search(words[:3]),
        }
        slower: dict[str, Callable[[list[str]], Any]] = {
            "three words, one unfinished": lambda w: search([*w[:2], w[2][:3]], prefix=True),
            "three words and a range": lambda words: search(words[:3], filters=cheap),
            "three words and a facet": lambda words: search(words[:3], facets=["shard"]),
            "three words, sorted": lambda words: search(words[:3], sort="-price"),
            "ten words": lambda words: search(words[:10]),
        }
        if space.model.senses:
            slower["one word in a context"] = lambda words: search(words[:1], context=words[1:3])
        unused = iter(samples)
        for words in itertools.islice(unused, 1000):  # as on a server that has been up a while
            quick["three words"](words)
        slower["ten words"](next(unused))  # The first long query loads what all others use.
        jobs: dict[str, Any] = {
            name: (kind, list(itertools.islice(unused, QUERIES // (1 if name in quick else 3))))
            for name, kind in (quick | slower).items()
        }
        jobs["empty"] = harness.health_check(served.address), range(QUERIES)
        timings = harness.time_by_turns(jobs)
        return timings | harness.time_by_turns(
            {"one upsert, and finding it": (upsert, samples[:100])}
        )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    for name in ("space", "work"):
        parser.add_argument(name, type=Path)
    for flag in ("--million", "--prepare"):
        parser.add_argument(flag, action="store_true")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    report, space, ratios = Report(), open_space(args.space), []
    shapes = [(SIZE, SHORT), (10 * SIZE, SHORT) if args.million else (SIZE, LONG)]
    paths = [args.work / f"generated-{count}x{length}.jsonl" for count, length in shapes]
    for shape, path in zip(shapes, paths):
        if not path.exists():
            generate(space, *shape, path)
    if args.prepare:
        return
    for (count, length), path in zip(shapes, paths):
        kind = f"{count:,} {'short' if length == SHORT else 'long'}"
        bare = bare_engine_seconds(path)
        with index_command(space, path) as cost:
            timings = calls(space, content_words(path))
        detail = (
            f"{cost.seconds:.1f} s to {bare:.1f} s; {cost.megabytes:,.0f} MB, "
            f"disk {cost.disk_megabytes:,.0f} MB"
        )
        report.at_most(f"{kind}: indexing, to the bare engine", cost.seconds / bare, 2.5, detail)
        empty = timings.pop("empty")
        for name, timing in timings.items():
            work, ratio = f"{kind}: {name}, to an empty call", timing.median / empty.median
            if name == "three words" and length == SHORT:
                ratios.append(ratio)
                most = round(2.5 * ratios[0], 1) if count > SIZE else 4
                report.at_most(work, ratio, most, f"{timing} to {empty}")
            elif name in TARGETS and count == SIZE:
                report.at_most(work, ratio, TARGETS[name], f"{timing} to {empty}")
            else:
                report.add(work, f"{ratio:.1f}× ({timing})")
    report.save(args.work / "search_speed.md")


if __name__ == "__main__":
    main()
