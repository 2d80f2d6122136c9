"""`hf://OWNER/REPO[/FILE]`: only the files that hold vectors are fetched, into the hub's cache."""

import posixpath
import re
from pathlib import Path

from polyseme_server.errors import SourceError
from polyseme_server.readers.messages import import_extra, library_errors, listing
from polyseme_server.readers.row_names import TOKENIZER_FILES, word_file_names
from polyseme_server.readers.streams import NOT_VECTORS

SCHEME = "hf://"
_ADDRESS = re.compile(r"hf://(datasets/)?([\w.-]+/[\w.-]+)(?:@([^/]+))?(?:/(.*))?")
_MODEL_FILES = (
    "model.safetensors",
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    *TOKENIZER_FILES,
)


def download(address: str) -> Path:
    """The local file, or the folder of a whole model."""
    match = _ADDRESS.fullmatch(address)
    if not match:
        raise SourceError("expected hf://OWNER/REPO or hf://OWNER/REPO/FILE")
    dataset, repo, revision, file = match.groups()
    hub = import_extra("huggingface_hub", "hub")
    where = {"repo_id": repo, "revision": revision, "repo_type": "dataset" if dataset else None}
    with library_errors("the download failed"):
        if file:
            path = Path(hub.hf_hub_download(filename=file, **where))
            if file.endswith((".npy", ".safetensors", ".tsv", ".kv", ".model")):
                for name in _companions(file, hub.list_repo_files(**where)):
                    hub.hf_hub_download(filename=name, **where)
            return path
        files = hub.list_repo_files(**where)
        if wanted := _model_files(files):
            return Path(hub.snapshot_download(allow_patterns=wanted, **where))
    candidates = [name for name in files if not NOT_VECTORS.search(name)]
    if len(candidates) == 1:
        return download(f"{address.rstrip('/')}/{candidates[0]}")
    raise SourceError(f"add the file to read, as in hf://{repo}/FILE: {listing(candidates)}")


def _companions(file: str, files: list[str]) -> list[str]:
    """A matrix's word list, or the arrays that gensim saves beside a model."""
    folder, name = posixpath.split(file)
    lists = {posixpath.join(folder, n) for names in word_file_names(name) for n in names}
    return [f for f in files if f in lists or (f.startswith(f"{file}.") and f.endswith(".npy"))]


def _model_files(files: list[str]) -> list[str]:
    if "vocab/key2row" in files:
        return [name for name in files if name.startswith("vocab/")]
    static = [name for name in files if name.startswith("0_StaticEmbedding/")]
    if static or "model.safetensors" in files:
        return static + [name for name in files if name in _MODEL_FILES]
    return []
