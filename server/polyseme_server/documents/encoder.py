"""A sentence model in ONNX form. It is only data: a graph of operators, and a tokenizer."""

import hashlib
import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from polyseme_server.errors import SourceError, quoted
from polyseme_server.readers.messages import import_extra, library_errors, naming
from polyseme_server.storage.checksums import file_checksum

_MODEL, _TOKENIZER, _POOLING = "model.onnx", "tokenizer.json", "pooling.json"
# Where each may be in a model's folder, the preferred first. 8 bits are thrice as quick.
_SOURCES = {
    _MODEL: [
        *("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"),
    ],
    _TOKENIZER: ["tokenizer.json", "onnx/tokenizer.json"],
    _POOLING: ["1_Pooling/config.json", "pooling.json"],
}
_MOST_TOKENS = 256  # Such models are trained on passages no longer than this.
_MOST_CHARACTERS = 16 * _MOST_TOKENS
_UNKNOWN = ("[UNK]", "<unk>")
_KEPT_OPEN = 4


class Encoder:
    """Threads may share it."""

    def __init__(self, directory: Path) -> None:
        runtime = import_extra("onnxruntime", "encoder")
        tokenizers = import_extra("tokenizers", "encoder")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        with library_errors("not a sentence model in ONNX form"):
            # From bytes, so that the graph cannot name other files as its weights.
            model = (directory / _MODEL).read_bytes()
            self._session = runtime.InferenceSession(model, options, ["CPUExecutionProvider"])
            tokenizer = json.loads((directory / _TOKENIZER).read_bytes())
            tokenizer |= {"padding": None, "truncation": None}
            self._tokenizer = tokenizers.Tokenizer.from_str(json.dumps(tokenizer))
            pooling = directory / _POOLING
            settings = json.loads(pooling.read_bytes()) if pooling.exists() else {}
            self._pools_first = bool(settings.get("pooling_mode_cls_token"))
            self._inputs = [each.name for each in self._session.get_inputs()]
            outputs = [each.name for each in self._session.get_outputs()]
            self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
            self.width = len(self._run("a test"))

    def encode(self, text: str) -> np.ndarray:
        """Of length 1; zero for a blank text.

        One text at a time: an 8-bit model scales a batch as a whole, so its texts would sway each
        other's vectors.
        """
        return self._run(text) if text.strip() else np.zeros(self.width, np.float32)

    def seconds(self, text: str) -> float:
        """About what encoding it takes, for a model of MiniLM's size."""
        return 0.002 + 1e-4 * min(len(text) / 4, _MOST_TOKENS)

    def familiarity(self, text: str) -> float:
        """Near 0 for a script that the model was not taught, where its vectors would only harm."""
        tokens = self._tokenizer.encode(text[:_MOST_CHARACTERS], add_special_tokens=False).tokens
        return (1 - sum(token in _UNKNOWN for token in tokens) / max(len(tokens), 1)) ** 2

    def _run(self, text: str) -> np.ndarray:
        tokens = self._tokenizer.encode(text[:_MOST_CHARACTERS]).ids
        ids = np.array([tokens[:-1][: _MOST_TOKENS - 1] + tokens[-1:]], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        ((found,),) = self._session.run([self._output], {n: given[n] for n in self._inputs})
        if found.ndim == 2:  # (tokens, width)
            found = found[0] if self._pools_first else found.mean(axis=0)
        return np.asarray(found / (np.linalg.norm(found) or 1), np.float32)


_open: dict[str, Encoder] = {}  # by revision, since many collections have copies of one model
_opening = Lock()


def open_encoder(directory: Path, revision: str) -> Encoder:
    with _opening:
        _open[revision] = _open.pop(revision) if revision in _open else Encoder(directory)
        if len(_open) > _KEPT_OPEN:
            del _open[next(iter(_open))]
        return _open[revision]


def fetch_encoder(name: str, directory: Path) -> str:
    """Copy a model from a folder or the hub, and give its revision."""
    directory.mkdir(parents=True)
    with naming(f"encoder {quoted(name)}"):
        commit, find = ("", Path(name).joinpath) if Path(name).is_dir() else _on_hub(name)
        for file, places in _SOURCES.items():
            if source := next((path for path in map(find, places) if path.is_file()), None):
                shutil.copyfile(source, directory / file)
            elif file != _POOLING:
                raise SourceError(f"it has no {places[0]}, nor {places[-1]}")
        checksums = "".join(file_checksum(path) for path in sorted(directory.iterdir()))
        revision = commit or f"sha256:{hashlib.sha256(checksums.encode()).hexdigest()}"
        open_encoder(directory, revision)
    return revision


def _on_hub(name: str) -> tuple[str, Callable[[str], Path]]:
    """`owner/model`, or `owner/model@revision`."""
    hub: Any = import_extra("huggingface_hub", "encoder")
    repository, _, revision = name.partition("@")
    failure = "there is no such folder, and the Hugging Face Hub did not give it"
    with library_errors(failure):
        config = hub.hf_hub_download(repository, "config.json", revision=revision or None)
    commit = Path(config).parent.name

    def find(file: str) -> Path:
        with library_errors(failure), suppress(hub.errors.EntryNotFoundError):
            return Path(hub.hf_hub_download(repository, file, revision=commit))
        return Path(config).parent / file

    return commit, find
