"""A masked language model, which tells how well each piece fits one place in a sequence."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np
from platformdirs import user_cache_path, user_data_path

from polyseme_server.errors import SourceError, quoted
from polyseme_server.models.install import (
    GRAPH,
    ONNX_FILES,
    SAFETENSORS,
    TOKENIZER,
    install,
)
from polyseme_server.models.session import Transformer
from polyseme_server.models.source import NO_MASKED_HEAD, Source, is_folder
from polyseme_server.models.tokenizer import Tokenizer
from polyseme_server.readers.messages import library_errors, naming
from polyseme_server.storage.checksums import known_checksum
from polyseme_server.storage.files import locked, sync

_LAYOUT = 1  # Raise it when `install` would write something else, so that models are made again.


class MaskedModel:
    """`name` is a folder, or `owner/model` on the hub with an optional `@revision`.

    The first use of a name on the hub pins its commit, and later ones need no network.
    Threads may share a model, and any number of processes may open it at once.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        with naming(f"model {quoted(name)}"):
            self.revision, directory = _prepare(name)
            with library_errors(f"its copy in {directory} cannot be loaded; delete that folder"):
                self.tokenizer = Tokenizer(directory / TOKENIZER)
                self._graph = Transformer(directory / GRAPH)

    def logits(self, ids: Sequence[int] | np.ndarray, position: int) -> np.ndarray:
        """(vocabulary,) float32. `ids` include the pieces that open and close a sequence."""
        return _logits(self._graph, ids, position)


def _logits(graph: Transformer, ids: Sequence[int] | np.ndarray, position: int) -> np.ndarray:
    rows = graph.run("logits", [ids], position=np.array([position], np.int64))[0]
    return np.asarray(rows[0 if "position" in graph.inputs else position], np.float32)


def _prepare(name: str) -> tuple[str, Path]:
    """The model's revision, and its folder in the user's cache."""
    cache = user_cache_path("polyseme", ensure_exists=True) / "models"
    cache.mkdir(exist_ok=True)
    # Pins are not in the cache, so that emptying it changes no revision.
    pin = user_data_path("polyseme") / "pins" / quote(name, safe="@")
    with locked(cache, wait=True):
        pinned = "" if is_folder(name) or not pin.exists() else pin.read_text().strip()
        if is_folder(name):
            revision = _folder_revision(Source(name))
        else:
            revision = pinned or Source(name).commit
        directory = cache / f"{revision.removeprefix('sha256:')}-masked-{_LAYOUT}"
        if not directory.exists():
            _install(Source(name, revision), directory)
        if not is_folder(name) and not pinned:
            pin.parent.mkdir(parents=True, exist_ok=True)
            pin.write_text(revision + "\n")
    return revision, directory


def _weights(source: Source) -> str:
    """Safetensors are preferred, since the graph built from them scores only one position."""
    from polyseme_server.models.bert import FAMILIES

    if source.json("config.json").get("model_type") in FAMILIES:
        return source.first(SAFETENSORS, *ONNX_FILES)
    return source.first(*ONNX_FILES, SAFETENSORS)


def _folder_revision(source: Source) -> str:
    weights = source.needed(_weights(source))
    files = {weights, *weights.parent.glob("*data"), *weights.parent.glob("*.weights")}
    files.update(filter(None, map(source.file, ["config.json", TOKENIZER, f"onnx/{TOKENIZER}"])))
    checksums = "".join(known_checksum(path) for path in sorted(files) if path.is_file())
    return f"sha256:{hashlib.sha256(checksums.encode()).hexdigest()}"


def _install(source: Source, directory: Path) -> None:
    """The folder appears whole, and only if the model runs."""
    draft = directory.with_name("draft")
    shutil.rmtree(draft, ignore_errors=True)  # left by a process that was killed
    draft.mkdir()
    try:
        install(source, _weights(source), draft, head="masked")
        with library_errors("it does not run"):
            tokenizer, graph = Tokenizer(draft / TOKENIZER), Transformer(draft / GRAPH)
            ids = tokenizer.opening + tokenizer.ids("a test") + tokenizer.closing
            if "logits" not in graph.outputs or _logits(graph, ids, 0).size < tokenizer.size:
                raise SourceError(NO_MASKED_HEAD)
        for path in draft.rglob("*"):
            sync(path)
        draft.rename(directory)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
