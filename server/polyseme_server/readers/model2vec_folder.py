"""model2vec's static models, through model2vec."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from polyseme_server.readers import limits
from polyseme_server.readers.batches import Batch, ReadOptions, ReadReport, slices
from polyseme_server.readers.messages import import_extra, library_errors


def is_model(folder: Path) -> bool:
    marks = {"modules.json": b"StaticEmbedding", "config.json": b"model2vec"}
    return any((folder / f).is_file() and m in (folder / f).read_bytes() for f, m in marks.items())


def read(folder: Path, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    model2vec = import_extra("model2vec", "model2vec")
    with library_errors("not a readable model2vec model"):
        model = model2vec.StaticModel.from_pretrained(str(folder))
        words = list(model.tokens)
        limits.check_shape(len(words), model.dim, "the model has")
        # After vocabulary quantisation, tokens share rows and each has a weight of its own.
        rows = np.arange(len(words)) if model.token_mapping is None else model.token_mapping
        for part in slices(len(words), model.dim):
            vectors = model.embedding[rows[part]].astype(np.float32)
            if model.weights is not None:
                vectors *= model.weights[part, None]
            yield Batch(words[part], vectors)
