"""A sentence model, which makes one vector of a text."""

import dataclasses
import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from polyseme_server.errors import quoted
from polyseme_server.models.copies import copy_checksum, open_copy
from polyseme_server.models.install import GRAPH, ONNX_FILES, SAFETENSORS, TOKENIZER, install
from polyseme_server.models.recipe import ACTIVATIONS, POOLINGS, Recipe, read_recipe, with_options
from polyseme_server.models.session import Transformer
from polyseme_server.models.source import Source
from polyseme_server.models.tokenizer import CHARACTERS_PER_PIECE, Tokenizer
from polyseme_server.readers.messages import library_errors, naming

_RECIPE, _DENSE = "recipe.json", "dense-{}.safetensors"
_POOLED = "sentence_embedding"  # the output of a graph that pools by itself
_STATES = ("last_hidden_state", "token_embeddings")
_NOT_AN_ENCODER = "not a sentence model in ONNX form"
_BATCH_PIECES = 384  # Larger batches are no quicker, since they outgrow the processor's cache.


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

    def encode_documents(self, documents: Sequence[str]) -> np.ndarray:
        """(documents, width). A row is zero if the text is blank, or if `familiarity` is 0.

        Texts of one length run together, so give a few hundred. An 8-bit graph rounds a batch as
        a whole, so its vectors then differ from `encode`'s, by about its own rounding error.
        """
        prompt, texts = self.recipe.document_prompt, list(map(self._opening, documents))
        by_length: dict[int, list[tuple[int, list[int]]]] = {}
        for row, text in enumerate(texts):
            ids = self._tokenizer.ids(text)
            if self._tokenizer.familiarity(text, ids):
                sequence = self._sequence(self._ids(prompt + text) if prompt else ids)
                by_length.setdefault(len(sequence), []).append((row, sequence))
        vectors = np.zeros((len(texts), self.width), np.float32)
        for length, group in by_length.items():
            size = max(1, _BATCH_PIECES // length) if self._graph.takes_batches else 1
            for start in range(0, len(group), size):
                rows, sequences = zip(*group[start : start + size])
                for row, output in zip(rows, self._graph.run(self._output, sequences)):
                    vectors[row] = self._vector(prompt, output)
        return vectors

    def readable_length(self, document: str) -> int:
        """How many characters at its start are read. If not all, it may say a few too few."""
        tokenizer, recipe = self._tokenizer, self.recipe
        room = recipe.max_pieces - len(tokenizer.opening + tokenizer.closing)
        if document.isascii() and len(recipe.document_prompt + document) < room:
            return len(document)  # No piece is less than a character.
        length = min(len(document), CHARACTERS_PER_PIECE * room)
        while length > 1:
            pieces = len(self._ids(recipe.document_prompt + document[:length]))
            if pieces <= room:
                break
            length = max(1, length * room // pieces)  # tokenizers 1.0 gives no offsets.
        return length

    def seconds(self, text: str) -> float:
        """About what encoding it takes, for a model of MiniLM's size."""
        return 0.002 + 1e-4 * min(len(text) / 4, self.recipe.max_pieces)

    def familiarity(self, text: str) -> float:
        """The share of the text that the model can read. At 0, its vector means nothing."""
        return self._tokenizer.familiarity(self._opening(text))

    def _opening(self, text: str) -> str:
        text = text[: CHARACTERS_PER_PIECE * self.recipe.max_pieces].strip()
        return text.lower() if self.recipe.lower_case else text

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.ids(self._opening(text))

    def _sequence(self, ids: list[int]) -> list[int]:
        opening, closing = self._tokenizer.opening, self._tokenizer.closing
        return (opening + ids)[: self.recipe.max_pieces - len(closing)] + closing

    def _encode(self, prompt: str, text: str) -> np.ndarray:
        if not text.strip():
            return np.zeros(self.width, np.float32)
        (output,) = self._graph.run(self._output, [self._sequence(self._ids(prompt + text))])
        return self._vector(prompt, output)

    def _vector(self, prompt: str, output: np.ndarray) -> np.ndarray:
        """Of the graph's output for one text: (pieces, width), or (width,) if it pools."""
        recipe, vector = self.recipe, output
        if output.ndim == 2:
            if prompt and not recipe.pools_prompt:
                prompt_pieces = len(self._tokenizer.opening + self._ids(prompt))
                output = output[min(prompt_pieces, len(output) - 1) :]
            vector = np.concatenate([POOLINGS[mode](output) for mode in recipe.pooling])
        for layer, activation in zip(self._dense, recipe.dense):
            vector = layer["linear.weight"] @ vector + layer.get("linear.bias", 0)
            vector = ACTIVATIONS[activation](vector)
        return np.asarray(vector / (np.linalg.norm(vector) or 1), np.float32)


def stored_recipe(directory: Path) -> Recipe:
    """The recipe in a fetched model's folder."""
    return Recipe(**json.loads((directory / _RECIPE).read_bytes()))


def open_encoder(directory: Path, revision: str) -> Encoder:
    """The model that was fetched into a folder, or an open one that is the same."""
    return open_copy(Encoder, directory, (revision, (directory / _RECIPE).read_bytes()))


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
        revision = source.commit or copy_checksum(directory)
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
    return copy_checksum(directory) if revision.startswith("sha256:") else revision
