"""Writing each shard of a draft in a job of its own."""

import secrets
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.storage.files import Checkpoint
from polyseme_server.storage.folder import Data
from polyseme_server.storage.publish import Draft
from polyseme_server.vectors.segments.backend import Backend

# Is given a draft for the shard's new files and facts, and the shard's number.
ShardWriter = Callable[[Draft, int, Checkpoint], None]

_ATTEMPT_PREFIX = ".attempt-"


class _Attempt(Draft):
    """A job on a node that seems lost may still be writing, so no two attempts share a file."""

    def __init__(self, shard: Path) -> None:
        super().__init__(shard)
        self._given = Data(shard)
        self.directory = shard.with_name(_ATTEMPT_PREFIX + secrets.token_hex(8))
        self.directory.mkdir()

    def array(self, name: str) -> np.ndarray:
        return super().array(name) if self.has(name) else self._given.array(name)


def write_shards(
    draft: Draft,
    count: int,
    write: ShardWriter,
    backend: Backend,
    checkpoint: Checkpoint = lambda: None,
) -> None:
    """`write` must be fit to pickle. It leaves an index, whose facts are summed up."""
    homes = [draft.shard(number).directory for number in range(count)]
    jobs = [partial(_attempt, write, home, number) for number, home in enumerate(homes)]
    directories, infos = zip(*backend.run(jobs, checkpoint))
    for home, directory in zip(homes, directories):
        for file in list(directory.iterdir()):
            file.replace(home / file.name)
    for directory in draft.directory.glob(f"{_ATTEMPT_PREFIX}*"):
        shutil.rmtree(directory, ignore_errors=True)
    worst = min((info["index"] for info in infos), key=lambda index: index["recall"])
    draft.info |= {"shards": list(infos), "index": worst}


def _attempt(
    write: ShardWriter, home: Path, number: int, checkpoint: Checkpoint
) -> tuple[Path, dict[str, Any]]:
    write(draft := _Attempt(home), number, checkpoint)
    return draft.directory, draft.info
