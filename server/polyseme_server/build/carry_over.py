"""Keeping what users stored in a space when it is built again."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import cast

import numpy as np

from polyseme_server.build.subsets import SubsetDefinition, write_subset
from polyseme_server.errors import StoreError, quoted
from polyseme_server.fields.schema import former_fields
from polyseme_server.methods import relations
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.options import option
from polyseme_server.storage.checksums import file_checksum
from polyseme_server.storage.files import Checkpoint
from polyseme_server.storage.folder import (
    DATA_PREFIX,
    FORMAT_VERSION,
    MANIFEST,
    SUBSETS,
    Data,
    is_kind,
    open_log,
    read_manifest,
)
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.keys import KeyKind
from polyseme_server.storage.log import Log, Mark
from polyseme_server.storage.matrix import Scale
from polyseme_server.storage.publish import Draft, publish
from polyseme_server.storage.shard_files import all_vectors
from polyseme_server.storage.stored_subsets import subset_paths
from polyseme_server.storage.vocabulary import Vocabulary
from polyseme_server.upgrade import OldSpace, upgrade
from polyseme_server.vectors.segments.backend import Backend
from polyseme_server.vectors.segments.keyed import KeyedRows
from polyseme_server.vectors.segments.merged import MergedSegments, Ranks
from polyseme_server.vectors.segments.segment import Segment
from polyseme_server.vectors.space.dimensions import relation_scores
from polyseme_server.vectors.space.queries import TopDimensions
from polyseme_server.vectors.space.space import Space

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


@contextmanager
def next_version(
    target: Path, *, replace: bool, discard_writes: bool = False, waiting: Checkpoint | None = None
) -> Iterator[tuple[Draft, "CarryOver"]]:
    """Publish a space. Writes to the earlier one go on, and wait only while it is swapped."""
    if replace and is_kind(target, "space"):
        with suppress(StoreError):  # A damaged space is replaced as it is.
            upgrade(target, "space")
    with ExitStack() as held, publish(target, "space", replace=replace, waiting=waiting) as draft:
        with _stopping_replacement():
            earlier = CarryOver(target, discard_writes)
        yield draft, earlier
        draft.seal()
        earlier.hand_over_log(draft, held)
    if earlier.old_space:
        upgrade(target, "space")  # It removes the old format's writes.


@contextmanager
def _stopping_replacement() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise StoreError(
            f"{error}. So {option('replace', True)} cannot carry over what was stored there; "
            "remove that folder, or build into another"
        ) from error


class CarryOver:
    """What is stored in the space at `target`, if any. Its own data files may be damaged."""

    def __init__(self, target: Path, discard_writes: bool) -> None:
        self._target, self._discard_writes = target, discard_writes
        self.subsets: dict[str, SubsetDefinition] = {}
        self._log: Log | None = None
        self._log_failure = ""
        self.old_space: OldSpace | None = None  # in place of the log
        self._taken: Mark | None = None  # The draft has the log's writes before this.
        if not (target / MANIFEST).exists():
            return
        self._manifest = manifest = read_manifest(target, "space")
        self._data = Data(target / f"{DATA_PREFIX}{manifest['version']}")
        for path in subset_paths(self._data.directory):
            self.subsets[path.name] = SubsetDefinition.of(read_manifest(path, "subset")["info"])
        if manifest["format_version"] < FORMAT_VERSION:
            self.old_space = OldSpace(target)
            return
        try:
            self._log = open_log(target, manifest)
        except StoreError as error:
            self._log_failure = str(error)

    def check_no_writes(self) -> None:
        if self._discard_writes:
            return
        try:
            count = self._count_writes()
        except StoreError as error:
            raise StoreError(
                f"{error}, so the space may hold writes made through the API; "
                f"{option('discard_writes', True)} replaces it all the same"
            ) from error
        if count:
            raise StoreError(
                f"replacing {self._target} would drop the writes made to it through the API "
                f"({count:,} in all). Give {option('discard_writes', True)} to drop them, "
                "or give the space's own folder as the source to keep them"
            )

    def _count_writes(self) -> int:
        if self._log_failure:
            raise StoreError(self._log_failure)
        if self._log:
            return self._manifest["info"]["space"]["compacted_writes"] + self._log.end().records
        return self.old_space.count_writes() if self.old_space else 0

    def continue_from(self, space: Space, draft: Draft) -> None:
        """The draft has all the entries of `space`, so later writes go into its log."""
        self._taken = space.log_end
        earlier = space.folder.info.get("former_fields", ())
        draft.info["former_fields"] = former_fields(space.schema.fields, earlier)
        draft.info["space"] |= {
            "compacted_writes": space.build.info.compacted_writes + space.log_end.records,
            "next_rank": space.next_rank,
            "first_build": space.build.info.first_build or space.build.info.build,
        }

    def hand_over_log(self, draft: Draft, held: ExitStack) -> None:
        """Start the draft's log. The earlier one takes no write while `held` lasts."""
        if self._log:
            held.enter_context(self._log.writing())
        elif self.old_space:
            held.enter_context(self.old_space.writers_excluded())
        if self._log and self._taken:
            draft.start_log(self._log.records(self._taken))
        else:
            self.check_no_writes()
            draft.start_log()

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
        self, draft: Draft, subsets: dict[str, SubsetDefinition], backend: Backend
    ) -> list[str]:
        """Index each again for the new vectors, and say what was carried over."""
        for name, definition in subsets.items():
            with publish(draft.directory / SUBSETS / name, "subset") as subset:
                write_subset(subset, Data(draft.directory), definition, backend)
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
