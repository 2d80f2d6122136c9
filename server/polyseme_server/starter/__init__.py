"""The space that commands use when they are given none. NOTICE credits its vectors."""

import sys
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from polyseme_server.build.pipeline import BuildSettings, build_space
from polyseme_server.errors import StoreError
from polyseme_server.readers import Batch, ReadReport
from polyseme_server.store.folder import is_kind
from polyseme_server.store.publish import locked

DATA = Path(__file__).parent


def starter_space() -> Path:
    """Its folder in the user's cache. The first call builds it there."""
    path = user_cache_path("polyseme") / "starter"
    if is_kind(path, "space"):
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path.parent, wait=True):  # Another first start may be building it.
            if not is_kind(path, "space"):
                print(f"Preparing the starter space in {path}, once", file=sys.stderr, flush=True)
                batch, report = read_starter(), ReadReport(format="starter")
                atoms = np.load(DATA / "atoms.npy")
                build_space([batch], report, path, BuildSettings("starter"), atoms=atoms)
    except OSError as error:
        raise StoreError(
            f"{path.parent} cannot be written: {error.strerror}; point XDG_CACHE_HOME elsewhere"
        ) from error
    return path


def read_starter() -> Batch:
    """Each row is stored as int8 codes and a step."""
    with np.load(DATA / "vectors.npz") as stored:
        words = stored["words"].tobytes().decode().split("\n")
        return Batch(words, stored["codes"] * stored["steps"][:, None])
