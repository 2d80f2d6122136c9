"""Indexing beside all-MiniLM-L6-v2, and searching beside an empty call. Linux only.

    python -m benchmarks.search_speed SPACE_DIR DOCUMENTS.jsonl WORK_DIR [--million]

Needs onnxruntime, tokenizers and huggingface-hub. The large collections are generated from the
space's words. They are added to the space while this runs. WORK_DIR gets search_speed.md.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import harness
from benchmarks.harness import Report
from polyseme import Client
from polyseme_server.readers.documents import DocumentOptions, read_documents
from polyseme_server.search.catalog import add_collection, catalog
from polyseme_server.search.words import can_relate
from polyseme_server.space.space import Space

NAME = "speed-benchmark"
SIZE = 100_000
WORDS = 40  # in a generated document
QUERIES = 500  # of each kind
_VOCABULARY = 100_000
_SUBJECTS = 500
_MODEL = "Xenova/all-MiniLM-L6-v2"
_MODEL_SAMPLE = 4  # The model encodes every fourth document, and its time is multiplied.


def minilm_seconds(texts: Sequence[str]) -> float:
    """Batches of like length and 256 tokens at most, as sentence-transformers encodes."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    session = onnxruntime.InferenceSession(hf_hub_download(_MODEL, "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(_MODEL, "tokenizer.json"))
    tokenizer.enable_truncation(256)
    tokenizer.enable_padding()
    sample = sorted(texts, key=len)[_MODEL_SAMPLE // 2 :: _MODEL_SAMPLE]
    started = time.perf_counter()
    for start in range(0, len(sample), 16):
        batch = tokenizer.encode_batch(sample[start : start + 16])
        ids, mask = np.array([(each.ids, each.attention_mask) for each in batch]).swapaxes(0, 1)
        session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
    return (time.perf_counter() - started) * len(texts) / len(sample)


class Indexed(NamedTuple):
    seconds: float
    megabytes: float  # private, at the peak
    disk_megabytes: float


@contextmanager
def index_command(space: Space, documents: Path) -> Iterator[Indexed]:
    command = [*harness.POLYSEME, "index", str(documents), str(space.folder.path), "--name", NAME]
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, harness.private_megabytes(process.pid))
            time.sleep(0.05)
    if process.returncode:
        sys.exit("indexing failed")
    seconds = time.perf_counter() - started
    files = (space.folder.directory / "collections" / NAME).rglob("*.npy")
    try:
        yield Indexed(seconds, peak, sum(file.stat().st_size for file in files) / 1e6)
    finally:
        catalog(space).shelf.delete(NAME)


def indexing(report: Report, space: Space, path: Path) -> None:
    texts = [document.text for document in read_documents(path, DocumentOptions(), [])]
    with index_command(space, path):  # The first run compiles kernels.
        pass
    with index_command(space, path) as whole:
        pass
    times = []
    for _ in range(3):
        started = time.perf_counter()
        add_collection(space, NAME, read_documents(path, DocumentOptions(), []))
        times.append(time.perf_counter() - started)
        catalog(space).shelf.delete(NAME)
    model, ours = minilm_seconds(texts), float(np.median(times))
    work = f"indexing {len(texts):,} documents, faster than MiniLM encodes them"
    report.at_least(work, model / ours, 10, f"{ours:.2f} s to {model:.0f} s; neither's start-up")
    report.add("the whole command, start-up included", f"{model / whole.seconds:.1f}×")


def generate(space: Space, count: int, path: Path) -> list[list[str]]:
    """Half of a document's words are of one subject, half of any; all follow Zipf's law.

    Gives the content words of some documents, for queries.
    """
    random, size = np.random.default_rng(0), min(space.matrix.size, _VOCABULARY)
    words = np.array(space.vocabulary.words(range(size)), object)
    points = catalog(space).lexicon.centred(harness.unit(space.matrix.rows(slice(0, size))))
    subjects = (points @ points[random.choice(size, _SUBJECTS, replace=False)].T).argmax(axis=1)
    members, sizes = subjects.argsort(kind="stable"), np.bincount(subjects)
    firsts, samples = sizes.cumsum() - sizes, []
    with path.open("w", encoding="utf-8") as file:
        for start in range(0, count, 10_000):
            own = subjects[random.integers(size, size=(10_000, 1))]
            shares = random.random((2, 10_000, WORDS // 2))
            topical = members[firsts[own] + (sizes[own] ** shares[0]).astype(int) - 1]
            rows = random.permuted(np.hstack([topical, (size ** shares[1]).astype(int)]), axis=1)
            for number, text in enumerate(words[rows].tolist(), start):
                record = {"id": f"generated-{number}", "text": " ".join(text), "shard": number % 10}
                file.write(json.dumps(record) + "\n")
                if number < 5 * QUERIES:
                    samples.append([word for word in text if can_relate(word)])
    return samples


def searching(space: Space, samples: list[list[str]]) -> dict[str, harness.Timing]:
    with harness.serve(space.folder.path) as served, Client(served.address) as client:

        def search(words: list[str], **options: Any) -> Any:
            return client.search(" ".join(words), NAME, **options)

        kinds: dict[str, Callable[[list[str]], Any]] = {
            "one word": lambda words: search(words[:1]),
            "three words": lambda words: search(words[:3]),
            "ten words": lambda words: search(words[:10]),
            "three words and a filter": lambda words: search(words[:3], filters={"shard": 3}),
        }
        if space.senses:
            kinds["one word in a context"] = lambda words: search(words[:1], context=words[1:3])
        jobs = {
            name: (kind, samples[number * QUERIES : (number + 1) * QUERIES])
            for number, (name, kind) in enumerate(kinds.items())
        }
        for kind in kinds.values():
            kind(samples[0])
        empty = harness.health_check(served.address), range(QUERIES)
        return harness.time_by_turns({**jobs, "empty": empty})


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    for name in ("space", "documents", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--million", action="store_true")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    report, space = Report(), Space(args.space)
    indexing(report, space, args.documents)

    costs = []
    for count in (SIZE, 10 * SIZE) if args.million else (SIZE,):
        samples = generate(space, count, path := args.work / "generated.jsonl")
        with index_command(space, path) as cost:
            timings = searching(space, samples)
        path.unlink()
        report.add(
            f"indexing {count:,} generated documents of {WORDS} words",
            f"{cost.seconds:.0f} s, {cost.megabytes:,.0f} MB; disk {cost.disk_megabytes:,.0f} MB",
        )
        empty = timings.pop("empty")
        ratios = {name: timing.median / empty.median for name, timing in timings.items()}
        for name, ratio in ratios.items():
            work = f"a search of {count:,} for {name}, to an empty call"
            if count == SIZE:
                report.at_most(work, ratio, 6, f"{timings[name]} to {empty}")
            else:
                report.add(work, f"{ratio:.2f}× ({timings[name]} to {empty})")
        costs.append((*cost, max(ratios.values())))
    if args.million:
        names = ["indexing time", "indexing memory", "disk", "the slowest search"]
        for name, small, large in zip(names, *costs):
            report.at_most(f"ten times the documents: {name}", large / small, 10)
    report.save(args.work / "search_speed.md")


if __name__ == "__main__":
    main()
