"""Encoding documents, beside onnxruntime alone on batches sorted by length. One core each.

    python -m benchmarks.encoding_speed MODEL DOCUMENTS... [--count N]

DOCUMENTS are files that `polyseme index` reads. onnxruntime alone gets the model that Polyseme
runs, and is not charged for cutting the texts into pieces or for pooling. Times are the CPU's.
"""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import numpy as np

from polyseme_server.models.encoder import Encoder, fetch_encoder
from polyseme_server.models.install import GRAPH, TOKENIZER
from polyseme_server.models.session import open_session
from polyseme_server.models.tokenizer import Tokenizer
from polyseme_server.readers.documents import DocumentOptions, read_documents

BATCH_SIZES = (8, 32)  # The quicker one counts.
AT_ONCE = 256  # texts in a call to the encoder, as when a collection is indexed


def bare_seconds(directory: Path, texts: list[str], most_pieces: int, batch_size: int) -> float:
    """Each batch is padded to its longest text."""
    session, tokenizer = open_session(directory / GRAPH), Tokenizer(directory / TOKENIZER)
    room = most_pieces - len(tokenizer.opening + tokenizer.closing)
    pieces = [tokenizer.opening + tokenizer.ids(text)[:room] + tokenizer.closing for text in texts]
    pieces.sort(key=len)
    seconds = 0.0
    for start in range(0, len(pieces), batch_size):
        batch = pieces[start : start + batch_size]
        places = np.arange(len(batch[-1]))[None]
        given = {
            "input_ids": np.array([ids + [0] * (places.size - len(ids)) for ids in batch]),
            "attention_mask": (places < [[len(ids)] for ids in batch]).astype(np.int64),
            "token_type_ids": np.zeros((len(batch), places.size), np.int64),
            "position_ids": places,
        }
        inputs = {each.name: given[each.name] for each in session.get_inputs()}
        started = time.process_time()
        session.run(None, inputs)
        seconds += time.process_time() - started
    return seconds


def our_seconds(encoder: Encoder, texts: list[str]) -> float:
    """From texts to vectors."""
    started = time.process_time()
    for start in range(0, len(texts), AT_ONCE):
        encoder.encode_documents(texts[start : start + AT_ONCE])
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("model")
    parser.add_argument("documents", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=1024)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch, "encoder")
        fetch_encoder(args.model, directory)
        encoder = Encoder(directory)
        for path in args.documents:
            documents = itertools.islice(read_documents(path, DocumentOptions(), []), args.count)
            texts = [document.fields["text"] for document in documents]
            most = encoder.recipe.max_pieces
            bare = min(bare_seconds(directory, texts, most, size) for size in BATCH_SIZES)
            ours = our_seconds(encoder, texts)
            print(
                f"{path}: {len(texts):,} texts, {ours / bare:.2f}× ({ours:.2f} s to {bare:.2f} s)"
            )


if __name__ == "__main__":
    main()
