"""How soon `polyseme.open` and gensim's KeyedVectors first answer, in new processes.

python -m benchmarks.library SPACE_DIR RESULTS.md
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

import polyseme
from benchmarks.harness import Report

_START = """
import json, re, sys, time
started = time.perf_counter()
{}
seconds = time.perf_counter() - started
kilobytes = re.search(r"RssAnon:\\s+(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([seconds, int(kilobytes) * 1024 / 1e6]))
"""
_OURS = "import polyseme; space = polyseme.open(sys.argv[1]); space.neighbors(sys.argv[2])"
_THEIRS = (
    "from gensim.models import KeyedVectors; kv = KeyedVectors.load(sys.argv[1], mmap='r'); "
    "kv.most_similar(sys.argv[2])"
)


def first_answer(program: str, path: Path, word: str) -> list[float]:
    """Seconds from the import on, and private megabytes afterwards."""
    command = [sys.executable, "-c", _START.format(program), str(path), word]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def compare_starts(report: Report, space: Path, saved: Path, word: str, runs: int) -> None:
    """The first run of each fills the caches, and is left out."""
    both = [
        [first_answer(_OURS, space, word), first_answer(_THEIRS, saved, word)]
        for _ in range(runs + 1)
    ]
    ours, theirs = np.median(both[1:], axis=0)
    for at, (work, form) in enumerate(
        [("import to first answer", "{:.2f} s"), ("private memory then", "{:.0f} MB")]
    ):
        detail = f"{form.format(ours[at])} against {form.format(theirs[at])}"
        report.at_most(work, ours[at] / theirs[at], 1, detail)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("space", type=Path, help="one without deleted entries")
    parser.add_argument("results", type=Path)
    parser.add_argument("--runs", type=int, default=7, help="new processes of each kind")
    args, report = parser.parse_args(), Report()
    with polyseme.open(args.space) as space, tempfile.TemporaryDirectory() as folder:
        words, saved = list(space), Path(folder) / "vectors.kv"
        kv = KeyedVectors(space.describe().dimensions)
        parts = (space.vectors(words[at : at + 10_000]) for at in range(0, len(words), 10_000))
        kv.add_vectors(words, np.concatenate(list(map(np.asarray, parts))))
        kv.save(str(saved))
        time.sleep(2)  # for the disk to settle
        compare_starts(report, args.space, saved, words[len(words) // 100], args.runs)
    report.save(args.results)


if __name__ == "__main__":
    main()
