"""Keeping what users stored in a space when it is built again."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np

from polyseme_server.build.subsets import SubsetDefinition, write_subset
from polyseme_server.errors import StoreError, quoted
from polyseme_server.methods import relations
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.options import option
from polyseme_server.storage.checksums import file_checksum
from polyseme_server.storage.folder import DATA_PREFIX, MANIFEST, Data, read_manifest
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.keys import KeyKind
from polyseme_server.storage.matrix import Scale
from polyseme_server.storage.publish import Draft, publish
from polyseme_server.storage.shards import all_vectors
from polyseme_server.storage.space_info import log_name
from polyseme_server.storage.subsets import subset_paths, subsets_directory
from polyseme_server.storage.vocabulary import Vocabulary
from polyseme_server.storage.write_log import WriteLog
from polyseme_server.vectors.segments.hosting import Hosting
from polyseme_server.vectors.segments.keyed import KeyedRows
from polyseme_server.vectors.segments.merged import MergedSegments, Ranks
from polyseme_server.vectors.segments.segment import Segment
from polyseme_server.vectors.space.dimensions import relation_scores
from polyseme_server.vectors.space.queries import TopDimensions

_COMPARED_KEYS = 500
# Two trainings give a word unrelated coordinates, and rounding to 8 bits leaves over 0.999.
_SAME_MODEL_COSINE = 0.9


class _NewEntries(MergedSegments):
    """Only their keys and vectors, which is all that a draft has at first."""

    def __init__(self, draft: Draft, keys: KeyKind) -> None:
        self.scale = Scale(draft)
        self._vectors, self._ranks = all_vectors(draft), draft.array("ranks")
        super().__init__([cast(Segment, KeyedRows(draft))], self.scale.width, keys == "ids")

    def vectors(self, ranks: Ranks) -> np.ndarray:
        return self._vectors[self._ranks.searchsorted(ranks)].astype(np.float32)


class CarryOver:
    """What is stored in the space at `target`, if any. Its own data files may be damaged."""

    def __init__(self, target: Path) -> None:
        from polyseme_server.documents.upkeep import move_format_1_collections  # slow to import

        self._target = target
        self.subsets: dict[str, SubsetDefinition] = {}
        self._manifest: dict[str, Any] = {}
        self._log: WriteLog | None = None
        if not (target / MANIFEST).exists():
            return
        try:
            self._manifest = manifest = read_manifest(target, "space")
            self._log = WriteLog(target, log_name(manifest["info"], manifest["version"]))
            self._data = data = Data(target / f"{DATA_PREFIX}{manifest['version']}")
            for path in subset_paths(data.directory):
                self.subsets[path.name] = SubsetDefinition.of(read_manifest(path, "subset")["info"])
            move_format_1_collections(target)
        except StoreError as error:
            raise StoreError(
                f"{error}. So {option('replace', True)} cannot carry over what was stored there; "
                "remove that folder, or build into another"
            ) from error

    def check_no_writes(self, discard: bool) -> None:
        if self._log is None or discard:
            return
        folded = self._manifest["info"].get("space", {}).get("folded_writes", 0)
        if count := max(folded, self._log.last()):
            raise StoreError(
                f"replacing {self._target} would drop the writes made to it through the API "
                f"({count:,} in all). Give {option('discard_writes', True)} to drop them, "
                "or give the space's own folder as the source to keep them"
            )

    @contextmanager
    def writes_ended(self, discard: bool, new_log: str) -> Iterator[None]:
        """No write is accepted within this block, in which the new space is to be published."""
        if self._log is None:
            yield
            return
        with self._log.writers_excluded():
            self.check_no_writes(discard)
            yield
            WriteLog(self._target, new_log).clear_others()

    def subsets_for_new_model(self, draft: Draft, keys: KeyKind) -> dict[str, SubsetDefinition]:
        """Relations are scored again. Listed dimensions mean nothing in another model."""
        if not self.subsets:
            return {}
        entries = _NewEntries(draft, keys)
        listed = [name for name, subset in self.subsets.items() if subset.top is None]
        if listed and not self._has_same_model(draft, entries):
            raise self._lost(listed, "they list dimensions of another model than the new vectors'")
        return {
            name: self._scored(name, each.top, entries) if each.top else each
            for name, each in self.subsets.items()
        }

    def write(
        self, draft: Draft, subsets: dict[str, SubsetDefinition], hosting: Hosting
    ) -> list[str]:
        """Index each again for the new vectors, and say what was carried over."""
        for name, definition in subsets.items():
            with publish(subsets_directory(draft.directory) / name, "subset") as subset:
                write_subset(subset, Data(draft.directory), definition, hosting)
        return [f"subset {name}" for name in subsets]

    def _scored(self, name: str, top: TopDimensions, entries: _NewEntries) -> SubsetDefinition:
        scale = entries.scale
        if top.amount > scale.width:
            raise self._lost([name], f"it takes {top.amount} dimensions of only {scale.width}")
        sets = []
        for words in top.relation.sets.values():
            if MISSING in (ranks := entries.find(words)):
                word = quoted(words[ranks.tolist().index(MISSING)])
                raise self._lost([name], f"its relation has {word}, which the new source lacks")
            vectors = entries.vectors(np.unique(ranks))
            sets.append(relations.summarize(vectors, scale.mean, scale.gain))
        scores = relation_scores(top.relation, sets)
        return SubsetDefinition(relations.top_dimensions(scores, top.amount).tolist(), top)

    def _has_same_model(self, draft: Draft, entries: _NewEntries) -> bool:
        """Whether most keys that both have keep their vectors, whatever was added or dropped."""
        if self._manifest["info"]["dimensions"] != entries.width:
            return False
        earlier_mean = self._manifest["files"]["mean.npy"]["sha256"]
        if file_checksum(draft.directory / "mean.npy") == earlier_mean:
            return True  # The same vectors, which can be told even if the old ones are lost.
        try:
            vocabulary, vectors = Vocabulary(self._data), all_vectors(self._data)
            rows = np.arange(0, len(vectors), max(1, len(vectors) // _COMPARED_KEYS))
            rows = np.union1d(rows, np.arange(min(len(vectors), _COMPARED_KEYS)))
            ranks = entries.find_exact(vocabulary.words(rows.tolist()))
            old, new = vectors[rows[ranks != MISSING]], entries.vectors(ranks[ranks != MISSING])
        except (StoreError, LookupError, ValueError):
            return False
        if len(old) > 2:  # All words of a model lean one way, as those of another may.
            old, new = (each - np.median(each, axis=0) for each in (unit(old), unit(new)))
        return len(old) > 0 and np.median(np.vecdot(unit(old), unit(new))) >= _SAME_MODEL_COSINE

    def _lost(self, names: list[str], reason: str) -> StoreError:
        return StoreError(
            f"replacing {self._target} would lose the subsets {', '.join(names)}: {reason}. "
            "Delete them first, or build into another folder"
        )
