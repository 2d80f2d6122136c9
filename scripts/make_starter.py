"""Write the starter space's data files into the package.

    python scripts/make_starter.py SOURCE [--atoms-only]

SOURCE holds the vectors of spaCy's en_core_web_lg 3.8.0, in any form that `polyseme build` reads.
"""

import argparse
import json

import numpy as np

from polyseme_server.methods.sparse_coding import default_atom_count, learn_model
from polyseme_server.readers import ReadOptions, ReadReport, read_vectors
from polyseme_server.starter import DATA, read_starter

FREQUENT = 40_000


def write_vectors(source: str) -> None:
    """The most frequent words, and any others that the papers' word sets need."""
    word_sets = json.loads((DATA / "word_sets.json").read_text(encoding="utf-8"))
    needed = {word.lower() for words in word_sets.values() for word in words}
    words, rows = [], []
    for batch in read_vectors(source, ReadOptions(), ReadReport()):
        for word, row in zip(batch.words, batch.rows):
            if len(words) < FREQUENT or word in needed:
                words.append(word)
                rows.append(row.copy())
    steps = np.abs(rows).max(axis=1) / np.float32(127)
    np.savez_compressed(
        DATA / "vectors.npz",
        words=np.frombuffer("\n".join(words).encode(), np.uint8),
        codes=np.rint(rows / steps[:, None]).astype(np.int8),
        steps=steps,
    )


def write_atoms() -> None:
    """Learning them takes longer than a first start should."""
    rows = read_starter().rows
    model = learn_model(rows, default_atom_count(*rows.shape))
    np.save(DATA / "atoms.npy", model.atoms.astype(np.float16))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--atoms-only", action="store_true")
    args = parser.parse_args()
    if not args.atoms_only:
        write_vectors(args.source)
    write_atoms()
