"""The embedding projector's config, which names a tensor of raw float32 and its labels."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.errors import SourceError
from polyseme_server.options import option
from polyseme_server.readers import delimited, matrices
from polyseme_server.readers.batches import Batch, ReadOptions, ReadReport
from polyseme_server.readers.messages import library_errors, listing, naming
from polyseme_server.readers.streams import Source, open_source


def find_configs(folder: Path) -> list[Path]:
    def is_config(path: Path) -> bool:
        with suppress(OSError), path.open("rb") as file:
            return b'"tensorPath"' in file.read(1 << 16)
        return False

    return sorted(filter(is_config, folder.glob("*.json")))


def read(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    """The source is the config, or a tensor with the config beside it."""
    folder, is_tensor = source.path.parent, source.path.suffix == ".bytes"
    with library_errors("not a readable config of the projector"):
        texts = [p.read_bytes() for p in find_configs(folder)] if is_tensor else [source.head]
        entries = [entry for text in texts for entry in json.loads(text)["embeddings"]]
        if is_tensor:
            entries = [e for e in entries if Path(e["tensorPath"]).name == source.path.name][:1]
        entry = _choose(entries, options.tensor)
        tensor = _beside(folder, entry["tensorPath"])
        if options.words is None and entry.get("metadataPath"):
            options = replace(options, words=_beside(folder, entry["metadataPath"]))
    with naming(tensor.name), open_source(tensor) as content:
        if tensor.suffix == ".tsv":
            yield from delimited.read(content, options, report)
            return
        with content.as_file() as path, library_errors("the tensor does not fit its config"):
            matrix = np.memmap(path, "<f4", "r").reshape(entry["tensorShape"])
        yield from matrices.read_matrix(matrix, content, options, report)


def _choose(entries: list[Any], wanted: str | None) -> Any:
    if not entries:
        raise SourceError("no JSON config in this folder gives the tensor's shape")
    chosen = [entry for entry in entries if wanted in (None, entry.get("tensorName"))]
    if len(chosen) != 1:
        raise SourceError(
            f"choose a tensor with {option('tensor')}: "
            f"{listing([e['tensorName'] for e in entries])}"
        )
    return chosen[0]


def _beside(folder: Path, address: str) -> Path:
    """A config gives addresses on a site. Their longest end that is in this folder is meant."""
    parts = [part for part in address.split("/") if part not in ("", "..")]
    paths = [folder.joinpath(*parts[start:]) for start in range(len(parts))]
    return next(filter(Path.is_file, paths), paths[-1])
