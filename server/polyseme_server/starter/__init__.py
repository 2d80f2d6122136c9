"""The space that commands use when they are given none. NOTICE credits its vectors."""

import shutil
import sys
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path, user_data_path

from polyseme_server.build.pipeline import BuildSettings, build_space
from polyseme_server.errors import StoreError
from polyseme_server.readers import Batch, ReadReport
from polyseme_server.storage.files import locked
from polyseme_server.storage.folder import DATA_PREFIX, LOG_PREFIX, MANIFEST, Folder
from polyseme_server.storage.log import START
from polyseme_server.storage.publish import move_into_place

DATA = Path(__file__).parent

_SOURCE = "starter 2"
_OUTDATED = {"starter"}  # The first had obscene words.


def starter_space() -> Path:
    """Its folder among the user's data. The first call builds it, and a later one mends it."""
    path = user_data_path("polyseme") / "starter"
    if _source(path) not in {None, *_OUTDATED}:
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path.parent, wait=True):  # Another first start may be building it.
            _move_from_cache(path)
            if _source(path) in {None, *_OUTDATED}:
                _build(path)
    except OSError as error:
        raise StoreError(
            f"{path.parent} cannot be written: {error.strerror}; point XDG_DATA_HOME elsewhere"
        ) from error
    return path


def _source(path: Path) -> str | None:
    """What the space there was built from, or None if there is none that opens."""
    try:
        folder = Folder(path, "space")
        folder.check_sizes()
        return str(folder.info["settings"]["source"])
    except StoreError:
        return None


def _move_from_cache(path: Path) -> None:
    """Version 0.1 kept it in the cache, with whatever users stored in it."""
    cached = user_cache_path("polyseme") / "starter"
    if path.exists() or not any(cached.rglob(MANIFEST)):
        return
    copy = path.with_name(".starter.moving")  # The two may be on different disks.
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(cached, copy)
    move_into_place(copy, path)
    shutil.rmtree(cached, ignore_errors=True)


def _build(path: Path) -> None:
    """The subsets and collections that are there stay."""
    _clear_remains(path)
    print(f"Preparing the starter space in {path}, once", file=sys.stderr, flush=True)
    report, atoms = ReadReport(format="starter"), np.load(DATA / "atoms.npy")
    build_space([read_starter()], report, path, BuildSettings(_SOURCE), replace=True, atoms=atoms)


def _clear_remains(path: Path) -> None:
    """Data without its manifest stops a build. It can go, unless users stored something in it."""
    logs = list(path.glob(f"{LOG_PREFIX}*"))
    if not any(path.rglob(MANIFEST)) and all(log.stat().st_size <= START.position for log in logs):
        for log in logs:
            log.unlink()
        for data in path.glob(f"{DATA_PREFIX}*"):
            shutil.rmtree(data)


def read_starter() -> Batch:
    """Each row is stored as int8 codes and a step."""
    with np.load(DATA / "vectors.npz") as stored:
        words = stored["words"].tobytes().decode().split("\n")
        return Batch(words, stored["codes"] * stored["steps"][:, None])
