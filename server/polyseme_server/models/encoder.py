"""A sentence model, which makes one vector of a text."""

import dataclasses
import hashlib
import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from threading import Lock

import numpy as np
from safetensors.numpy import load_file

from polyseme_server.errors import quoted
from polyseme_server.models.install import GRAPH, ONNX_FILES, SAFETENSORS, TOKENIZER, install
from polyseme_server.models.recipe import ACTIVATIONS, POOLINGS, Recipe, read_recipe, with_options
from polyseme_server.models.session import Transformer
from polyseme_server.models.source import Source
from polyseme_server.models.tokenizer import Tokenizer
from polyseme_server.readers.messages import library_errors, naming
from polyseme_server.storage.checksums import file_checksum

_RECIPE, _DENSE = "recipe.json", "dense-{}.safetensors"
_POOLED = "sentence_embedding"  # the output of a graph that pools by itself
_STATES = ("last_hidden_state", "token_embeddings")
_NOT_AN_ENCODER = "not a sentence model in ONNX form"
_CHARACTERS_PER_PIECE = 16  # at most, in any real text
_KEPT_OPEN = 4


class Encoder:
    """Runs what `fetch_encoder` put in a folder. Threads may share it."""

    def __init__(self, directory: Path) -> None:
        with library_errors(_NOT_AN_ENCODER):
            self._graph = Transformer(directory / GRAPH)
            self._tokenizer = Tokenizer(directory / TOKENIZER)
            self.recipe = stored_recipe(directory)
            layers = range(len(self.recipe.dense))
            self._dense = [load_file(directory / _DENSE.format(number)) for number in layers]
            outputs = self._graph.outputs
            preferred = _STATES if self.recipe.pooling else [_POOLED]
            self._output = next((name for name in preferred if name in outputs), outputs[0])
            self.width = len(self.encode("a test"))

    def encode(self, document: str) -> np.ndarray:
        """A vector of length 1, or zero for a blank text."""
        return self._encode(self.recipe.document_prompt, document)

    def encode_query(self, query: str) -> np.ndarray:
        """As `encode`. Some models are told by a prompt which of the two they read."""
        return self._encode(self.recipe.query_prompt, query)

    def seconds(self, text: str) -> float:
        """About what encoding it takes, for a model of MiniLM's size."""
        return 0.002 + 1e-4 * min(len(text) / 4, self.recipe.max_pieces)

    def familiarity(self, text: str) -> float:
        """Near 0 for a script that the model was not taught, where its vectors would only harm."""
        ids = self._ids(text)
        return (1 - sum(id_ == self._tokenizer.unknown for id_ in ids) / max(len(ids), 1)) ** 2

    def _ids(self, text: str) -> list[int]:
        text = text[: _CHARACTERS_PER_PIECE * self.recipe.max_pieces].strip()
        return self._tokenizer.ids(text.lower() if self.recipe.lower_case else text)

    def _encode(self, prompt: str, text: str) -> np.ndarray:
        if not text.strip():
            return np.zeros(self.width, np.float32)
        recipe, opening, closing = self.recipe, self._tokenizer.opening, self._tokenizer.closing
        ids = (opening + self._ids(prompt + text))[: recipe.max_pieces - len(closing)] + closing
        vector = self._graph.run(self._output, ids)
        if vector.ndim == 2:  # (pieces, width)
            if prompt and not recipe.pools_prompt:
                vector = vector[min(len(opening + self._ids(prompt)), len(ids) - 1) :]
            vector = np.concatenate([POOLINGS[mode](vector) for mode in recipe.pooling])
        for layer, activation in zip(self._dense, recipe.dense):
            vector = layer["linear.weight"] @ vector + layer.get("linear.bias", 0)
            vector = ACTIVATIONS[activation](vector)
        return np.asarray(vector / (np.linalg.norm(vector) or 1), np.float32)


def stored_recipe(directory: Path) -> Recipe:
    """The recipe in a fetched model's folder."""
    return Recipe(**json.loads((directory / _RECIPE).read_bytes()))


# By revision and recipe, since many collections have copies of one model. The last used is last.
_open: dict[tuple[str, bytes], Encoder] = {}
_opening = Lock()


def open_encoder(directory: Path, revision: str) -> Encoder:
    """The model that was fetched into a folder, or an open one that is the same."""
    key = revision, (directory / _RECIPE).read_bytes()
    with _opening:
        _open[key] = _open.pop(key) if key in _open else Encoder(directory)
        if len(_open) > _KEPT_OPEN:
            del _open[next(iter(_open))]
        return _open[key]


def fetch_encoder(
    name: str, directory: Path, options: Mapping[str, str] | None = None, commit: str = ""
) -> str:
    """Copy a model from a folder or the hub into a new folder, and give its revision.

    `options` may set the recipe's `pooling`, `query_prompt` and `document_prompt`.
    """
    directory.mkdir(parents=True)
    with naming(f"encoder {quoted(name)}"):
        source = Source(name, commit)
        weights = source.first(*ONNX_FILES, SAFETENSORS)
        install(source, weights, directory)
        is_export = weights != SAFETENSORS
        with library_errors(_NOT_AN_ENCODER):
            is_pooled = is_export and _POOLED in Transformer(directory / GRAPH).outputs
        with library_errors("its settings cannot be read"):
            recipe, dense = read_recipe(
                source, options or {}, is_export=is_export, is_pooled=is_pooled
            )
        (directory / _RECIPE).write_text(json.dumps(dataclasses.asdict(recipe)))
        for number, path in enumerate(dense):
            shutil.copyfile(path, directory / _DENSE.format(number))
        revision = source.commit or _checksum(directory)
        open_encoder(directory, revision)
    return revision


def can_change_options(directory: Path, old: Mapping[str, str], new: Mapping[str, str]) -> bool:
    """Whether a model that was fetched with the old options has all that the new ones need.

    It has lost the defaults that options replaced, and the last layers if its graph pools.
    """
    lacks_layers = "pooling" in new and not stored_recipe(directory).pooling
    return old.keys() <= new.keys() and not lacks_layers


def change_options(name: str, directory: Path, options: Mapping[str, str], revision: str) -> str:
    """Of a fetched model, if `can_change_options`. Gives its revision from now on."""
    with naming(f"encoder {quoted(name)}"):
        recipe = with_options(stored_recipe(directory), options)
    if recipe == stored_recipe(directory):
        return revision
    (directory / _RECIPE).unlink()  # Another folder may share the file.
    (directory / _RECIPE).write_text(json.dumps(dataclasses.asdict(recipe)))
    return _checksum(directory) if revision.startswith("sha256:") else revision


def _checksum(directory: Path) -> str:
    files = sorted(path for path in directory.rglob("*") if path.is_file())
    return f"sha256:{hashlib.sha256(''.join(map(file_checksum, files)).encode()).hexdigest()}"
