"""Keeping what users stored in a space when it is built again."""

from pathlib import Path

import numpy as np

from polyseme_server.build.subsets import write_subset
from polyseme_server.errors import StoreError
from polyseme_server.indexes.scan import View
from polyseme_server.search.documents import Documents
from polyseme_server.search.indexing import write_collection
from polyseme_server.search.lexicon import Lexicon
from polyseme_server.space.space import Senses
from polyseme_server.store.folder import DATA_PREFIX, MANIFEST, Folder, read_manifest
from polyseme_server.store.matrix import Matrix
from polyseme_server.store.publish import Draft, publish
from polyseme_server.store.shelf import shelf_directory, shelved
from polyseme_server.store.vocabulary import Vocabulary


class CarryOver:
    """What is stored in the space at `target`, if any. Its own data files may be damaged."""

    def __init__(self, target: Path) -> None:
        self._target = target
        self._width = 0
        self._subsets: dict[str, list[int]] = {}
        self._collections: dict[str, Documents] = {}
        if not (target / MANIFEST).exists():
            return
        try:
            manifest = read_manifest(target, "space")
            self._width = manifest["info"]["dimensions"]
            data = target / f"{DATA_PREFIX}{manifest['version']}"
            for path in shelved(data, "subset"):
                self._subsets[path.name] = read_manifest(path, "subset")["info"]["dimensions"]
            for path in shelved(data, "collection"):
                folder = Folder(path, "collection")
                folder.verify()  # Damage would otherwise be copied, under new checksums.
                self._collections[path.name] = Documents(folder)
        except StoreError as error:
            raise StoreError(
                f"{error}. So --replace cannot carry over what was stored there; "
                "remove that folder, or build into another"
            ) from error

    def check(self, matrix: Matrix) -> None:
        """Stop, before the long stages, if something would be lost."""
        if self._subsets and matrix.width != self._width:
            raise StoreError(
                f"replacing {self._target} would lose the subsets {', '.join(self._subsets)}: they "
                f"are of {self._width} dimensions and the new vectors have {matrix.width}. "
                "Delete them first, or build into another folder"
            )

    def write(self, draft: Draft, matrix: Matrix) -> list[str]:
        """Index each again for the new vectors, and say what was carried over."""
        for name, dimensions in self._subsets.items():
            with publish(shelf_directory(draft.directory, "subset") / name, "subset") as subset:
                write_subset(subset, View(matrix, np.array(dimensions, np.int64)))
        for name, documents in self._collections.items():
            lexicon, senses = Lexicon(Vocabulary(draft), matrix), draft.info["senses"]
            path = shelf_directory(draft.directory, "collection") / name
            with publish(path, "collection") as collection:
                write_collection(collection, documents, lexicon, senses and Senses(draft).model)
        subsets = [f"subset {name}" for name in self._subsets]
        return subsets + [f"collection {name}" for name in self._collections]
