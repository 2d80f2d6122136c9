"""Real sentence vectors for the speed benchmark: WordNet's definitions, encoded by MiniLM.

    python -m benchmarks.sentences /usr/share/wordnet WORK_DIR

WORK_DIR gets sentences.bin, and queries.npy of other definitions. Debian's wordnet-base has the
files of WordNet 3.0 (Princeton University; WordNet licence).
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from polyseme_server.models.encoder import Encoder, fetch_encoder

SIZE, QUERIES = 100_000, 1000


def definitions(wordnet: Path) -> list[str]:
    """Distinct, without their examples, in a random order."""
    found = {
        line.partition(" | ")[2].partition('; "')[0].strip()
        for part in ("noun", "verb", "adj", "adv")
        for line in (wordnet / f"data.{part}").read_text(encoding="utf-8").splitlines()
    }
    texts = sorted(found - {""})
    return [texts[at] for at in np.random.default_rng(0).permutation(len(texts))[: SIZE + QUERIES]]


def save(rows: np.ndarray, work: Path) -> None:
    np.save(work / "queries.npy", rows[SIZE:])
    with (work / "sentences.bin").open("wb") as file:
        file.write(b"%d %d\n" % rows[:SIZE].shape)
        file.writelines(b"s%d " % at + row.tobytes() for at, row in enumerate(rows[:SIZE]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wordnet", type=Path)
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        fetch_encoder("Xenova/all-MiniLM-L6-v2", model := Path(scratch, "model"))
        encoder = Encoder(model)
    args.work.mkdir(parents=True, exist_ok=True)
    save(encoder.encode_documents(definitions(args.wordnet)).astype(np.float32), args.work)


if __name__ == "__main__":
    main()
