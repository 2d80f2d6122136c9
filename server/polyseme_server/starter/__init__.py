"""The space that commands use when they are given none. NOTICE credits its vectors."""

import shutil
import sys
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from polyseme_server.build.pipeline import BuildSettings, build_space
from polyseme_server.errors import StoreError
from polyseme_server.readers import Batch, ReadReport
from polyseme_server.store.folder import DATA_PREFIX, MANIFEST, Folder
from polyseme_server.store.publish import locked

DATA = Path(__file__).parent


def starter_space() -> Path:
    """Its folder in the user's cache. The first call builds it, and a later one mends it."""
    path = user_cache_path("polyseme") / "starter"
    if _opens(path):
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path.parent, wait=True):  # Another first start may be building it.
            if not _opens(path):
                _clear_remains(path)
                print(f"Preparing the starter space in {path}, once", file=sys.stderr, flush=True)
                batch, report = read_starter(), ReadReport(format="starter")
                atoms = np.load(DATA / "atoms.npy")
                settings = BuildSettings("starter")
                build_space([batch], report, path, settings, replace=True, atoms=atoms)
    except OSError as error:
        raise StoreError(
            f"{path.parent} cannot be written: {error.strerror}; point XDG_CACHE_HOME elsewhere"
        ) from error
    return path


def _opens(path: Path) -> bool:
    try:
        Folder(path, "space")
    except StoreError:  # It was never built, or a cache cleaner took some of it.
        return False
    return True


def _clear_remains(path: Path) -> None:
    """Data without its manifest stops a build. It can go, unless users stored something in it."""
    if not any(path.rglob(MANIFEST)):
        for data in path.glob(f"{DATA_PREFIX}*"):
            shutil.rmtree(data)


def read_starter() -> Batch:
    """Each row is stored as int8 codes and a step."""
    with np.load(DATA / "vectors.npz") as stored:
        words = stored["words"].tobytes().decode().split("\n")
        return Batch(words, stored["codes"] * stored["steps"][:, None])
