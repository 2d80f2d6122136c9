"""What a space's manifest says of it, whichever format wrote it."""

from dataclasses import dataclass
from typing import Any

from polyseme_server.fields.filters import Kind
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.keys import KeyKind, guess_key_kind, is_sorted_by_spelling
from polyseme_server.storage.matrix import usual_length
from polyseme_server.storage.vocabulary import Vocabulary


@dataclass(frozen=True)
class SpaceInfo:
    build: str  # names the model. Compaction keeps it.
    log: str  # names the write log. Building a space from itself keeps that, too.
    folded_writes: int  # The log's writes up to this number are part of the data.
    next_rank: int
    keys: KeyKind
    sorted_by_spelling: bool  # Most sources put frequent words first; Numberbatch does not.
    precision: str
    usual_length: float
    schema: dict[str, list[Kind]]  # every field that an entry has had


def log_name(manifest_info: dict[str, Any], version: str) -> str:
    return manifest_info["space"]["log"] if "space" in manifest_info else version


def read_space_info(folder: Folder) -> SpaceInfo:
    if "space" in folder.info:
        return SpaceInfo(**folder.info["space"])
    vocabulary = Vocabulary(folder)  # Format 1 left these to be worked out.
    return SpaceInfo(
        build=folder.version,
        log=folder.version,
        folded_writes=0,
        next_rank=len(vocabulary),
        keys=guess_key_kind(vocabulary),
        sorted_by_spelling=is_sorted_by_spelling(vocabulary),
        precision=folder.array("vectors").dtype.name,
        usual_length=usual_length(folder.array("vectors")),
        schema={},
    )
