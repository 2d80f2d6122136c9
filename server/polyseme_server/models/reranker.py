"""A cross-encoder, which reads a query and a passage together and scores how well they fit."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from polyseme_server.errors import SourceError, quoted
from polyseme_server.models.copies import copy_checksum, open_copy
from polyseme_server.models.install import (
    GRAPH,
    ONNX_FILES,
    SAFETENSORS,
    TOKENIZER,
    install,
    pieces_read,
)
from polyseme_server.models.session import Transformer
from polyseme_server.models.source import NO_SCORING_HEAD, Source
from polyseme_server.models.tokenizer import CHARACTERS_PER_PIECE, Tokenizer
from polyseme_server.readers.messages import library_errors, naming

_RECIPE = "recipe.json"


class Reranker:
    """Runs what `fetch_reranker` put in a folder. Threads may share it."""

    def __init__(self, directory: Path) -> None:
        with library_errors("not a cross-encoder in ONNX form"):
            self._graph = Transformer(directory / GRAPH)
            self._tokenizer = Tokenizer(directory / TOKENIZER)
            self._max_pieces: int = json.loads((directory / _RECIPE).read_bytes())["max_pieces"]
            if "logits" not in self._graph.outputs or self._logits("a", "a test").size != 1:
                raise SourceError(NO_SCORING_HEAD)

    def scores(self, query: str, passages: Sequence[str]) -> np.ndarray:
        """(passages,) logits: higher is better. The longer text of a pair is cut to fit."""
        return np.array([self._logits(query, passage).item() for passage in passages], np.float32)

    def can_read(self, text: str) -> bool:
        """Whether the model was taught the text's script. If not, its scores mean nothing."""
        return self._tokenizer.familiarity(self._opening(text)) > 0

    def _logits(self, query: str, passage: str) -> np.ndarray:
        ids, types = self._tokenizer.pair(
            self._opening(query), self._opening(passage), self._max_pieces
        )
        return self._graph.run("logits", [ids], token_type_ids=np.array([types], np.int64))

    def _opening(self, text: str) -> str:
        return text.strip()[: CHARACTERS_PER_PIECE * self._max_pieces]


def open_reranker(directory: Path, revision: str) -> Reranker:
    """The model that was fetched into a folder, or an open one that is the same."""
    return open_copy(Reranker, directory, revision)


def fetch_reranker(name: str, directory: Path, commit: str = "") -> str:
    """Copy a model from a folder or the hub into a new folder, and give its revision."""
    directory.mkdir(parents=True)
    with naming(f"reranker {quoted(name)}"):
        source = Source(name, commit)
        install(source, source.first(*ONNX_FILES, SAFETENSORS), directory, head="score")
        with library_errors("its settings cannot be read"):
            (directory / _RECIPE).write_text(json.dumps({"max_pieces": pieces_read(source)}))
        revision = source.commit or copy_checksum(directory)
        open_reranker(directory, revision)
    return revision
