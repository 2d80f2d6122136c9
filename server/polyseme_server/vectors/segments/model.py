"""What a build learns and then freezes. Every segment of a space is under its one model."""

import dataclasses
import shutil

import numpy as np

from polyseme_server.methods.sparse_coding import SenseModel
from polyseme_server.storage.folder import Data, Folder
from polyseme_server.storage.matrix import Projection, Scale
from polyseme_server.storage.publish import Draft
from polyseme_server.storage.space_info import SpaceInfo
from polyseme_server.storage.subwords import open_subwords

_PREFIX = "model_"


class Model:
    def __init__(self, folder: Folder, info: SpaceInfo) -> None:
        self.scale = Scale(folder)
        self.metric = self.scale.metric
        self.whole = Projection(self.scale)  # all dimensions, as in the source
        self.precision = np.dtype(info.precision)
        self.usual_length = info.usual_length
        self.senses = read_senses(folder) if folder.info["senses"] else None
        self.subwords = open_subwords(folder)
        self.sense_count = len(self.senses.atoms) if self.senses else 0
        self.senses_version = ""  # Equal where sense ids mean the same.
        if self.senses:
            # A source that is its own code has the same atoms as every other such source.
            defining = "mean" if self.senses.is_identity[0] else f"{_PREFIX}atoms"
            self.senses_version = folder.checksum(f"{defining}.npy")[:16]
        self._folder = folder

    def copy_to(self, draft: Draft) -> None:
        for pattern in (f"{_PREFIX}*", "metric.npy", "mean.npy", "deviation.npy"):
            for file in self._folder.directory.glob(pattern):
                shutil.copyfile(file, draft.directory / file.name)


def read_senses(data: Data) -> SenseModel:
    names = [field.name for field in dataclasses.fields(SenseModel)]
    return SenseModel(**{name: data.array(_PREFIX + name) for name in names})


def save_senses(draft: Draft, senses: SenseModel) -> None:
    for field in dataclasses.fields(senses):
        draft.save(_PREFIX + field.name, getattr(senses, field.name))


def code_precision(senses: SenseModel, vectors: np.dtype) -> np.dtype:
    """Learned weights are far coarser than float16. A source's own stay as the vectors are."""
    return vectors if senses.is_identity[0] else np.dtype(np.float16)
