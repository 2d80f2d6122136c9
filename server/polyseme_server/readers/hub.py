"""`hf://OWNER/REPO[/FILE]`: only the files that hold vectors are fetched, into the hub's cache."""

import glob
import posixpath
from pathlib import Path
from typing import Any

from polyseme_server.errors import SourceError
from polyseme_server.readers.messages import library_errors, listing
from polyseme_server.readers.row_names import TOKENIZER_FILES, word_file_names
from polyseme_server.readers.streams import NOT_VECTORS

SCHEME = "hf://"
_MODEL_MARKS = ("model.safetensors", "vocab/key2row", "0_StaticEmbedding")
_MODEL_FILES = [
    *("model.safetensors", "vocab/*", "0_StaticEmbedding/*"),
    *("config.json", "config_sentence_transformers.json", "modules.json", *TOKENIZER_FILES),
]


def download(address: str) -> Path:
    """The local file, or the folder of a whole model. Offline, these calls use the cache."""
    import huggingface_hub as hub

    with library_errors("expected hf://OWNER/REPO or hf://OWNER/REPO/FILE"):
        uri = hub.parse_hf_uri(address.rstrip("/"))
    where: dict[str, Any] = {"repo_id": uri.id, "revision": uri.revision, "repo_type": uri.type}
    with library_errors("the download failed"):
        if not (file := uri.path_in_repo):
            folder = Path(hub.snapshot_download(allow_patterns=_MODEL_FILES, **where))
            if any((folder / mark).exists() for mark in _MODEL_MARKS):
                return folder
            files = [entry.path for entry in hub.get_cached_repo_tree(**where)]
            files = [name for name in files if not NOT_VECTORS.search(name)]
            if len(files) != 1:
                raise SourceError(f"add /FILE to the address, to read one of: {listing(files)}")
            file = files[0]
        path = Path(hub.hf_hub_download(filename=file, **where))
        if file.endswith((".npy", ".safetensors", ".tsv", ".kv", ".model")):
            hub.snapshot_download(allow_patterns=_with_companions(file), **where)
        return path


def _with_companions(file: str) -> list[str]:
    """Patterns for a matrix's word list, or the arrays that gensim saves beside a model."""
    folder, name = posixpath.split(file)
    lists = [posixpath.join(folder, n) for names in word_file_names(name) for n in names]
    return [*map(glob.escape, [file, *lists]), f"{glob.escape(file)}.*.npy"]
