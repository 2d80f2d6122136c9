"""Real vectors for the speed benchmark, and queries that are not among them.

    python -m benchmarks.data_sets words VECTORS.bin WORK_DIR
    python -m benchmarks.data_sets sentences /usr/share/wordnet WORK_DIR

WORK_DIR gets words.bin or sentences.bin, and queries.npy. The sentences are WordNet's definitions,
encoded by MiniLM. Debian's wordnet-base has the files of WordNet 3.0 (Princeton University; WordNet
licence).
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import harness
from polyseme_server.models.encoder import Encoder, fetch_encoder

SIZE, QUERIES = 100_000, 1000
_KEPT_WORDS = 2000  # The commonest stay, since contexts are made of them.


def hold_out_words(source: Path, work: Path) -> None:
    """The queries are by turns one of the frequent words, and one of the rest."""
    words, rows = harness.read_source(source)
    random = np.random.default_rng(5)
    spans = (_KEPT_WORDS, harness.FREQUENT), (harness.FREQUENT, len(rows))
    drawn = [random.choice(np.arange(*span), QUERIES, replace=False) for span in spans]
    held_out = np.stack(drawn, axis=1).ravel()
    kept = np.setdiff1d(np.arange(len(rows)), held_out)
    np.save(work / "queries.npy", rows[held_out])
    save(work / "words.bin", [words[row] for row in kept], rows[kept])


def definitions(wordnet: Path) -> list[str]:
    """Distinct, without their examples, in a random order."""
    found = {
        line.partition(" | ")[2].partition('; "')[0].strip()
        for part in ("noun", "verb", "adj", "adv")
        for line in (wordnet / f"data.{part}").read_text(encoding="utf-8").splitlines()
    }
    texts = sorted(found - {""})
    return [texts[at] for at in np.random.default_rng(0).permutation(len(texts))[: SIZE + QUERIES]]


def encode_sentences(wordnet: Path, work: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        fetch_encoder("Xenova/all-MiniLM-L6-v2", model := Path(scratch, "model"))
        encoder = Encoder(model)
    rows = encoder.encode_documents(definitions(wordnet)).astype(np.float32)
    np.save(work / "queries.npy", rows[SIZE:])
    save(work / "sentences.bin", [f"s{row}" for row in range(SIZE)], rows[:SIZE])


def save(path: Path, keys: list[str], rows: np.ndarray) -> None:
    """As word2vec binary."""
    with path.open("wb") as file:
        file.write(b"%d %d\n" % rows.shape)
        file.writelines(f"{key} ".encode() + row.tobytes() for key, row in zip(keys, rows))


def main() -> None:
    makers = {"words": hold_out_words, "sentences": encode_sentences}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=makers)
    parser.add_argument("source", type=Path)
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    makers[args.kind](args.source, args.work)


if __name__ == "__main__":
    main()
