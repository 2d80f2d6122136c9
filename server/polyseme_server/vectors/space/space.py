"""A space at one moment, and reading a caller's words against it."""

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from polyseme_server.errors import InvalidRequest, NotFound, Unsupported, quoted
from polyseme_server.fields.filters import Column
from polyseme_server.fields.schema import Schema
from polyseme_server.fields.values import Tag, keys_of
from polyseme_server.methods.context import Target
from polyseme_server.methods.metric import Metric
from polyseme_server.methods.sparse_coding import SenseModel
from polyseme_server.options import option
from polyseme_server.storage.entries import field_values
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.in_memory_segments import MOST_ROWS
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.log import Mark
from polyseme_server.storage.space_info import SpaceInfo
from polyseme_server.vectors.segments.backend import Backend
from polyseme_server.vectors.segments.live import apply_writes
from polyseme_server.vectors.segments.merged import MergedSegments
from polyseme_server.vectors.segments.model import Model
from polyseme_server.vectors.segments.segment import Built, Segment
from polyseme_server.vectors.space.queries import Remarks

Derived = TypeVar("Derived")


@dataclass(frozen=True)
class Build:
    """What stays the same from one write to the next."""

    name: str
    folder: Folder
    info: SpaceInfo
    model: Model
    built: Built  # without the writes since
    backend: Backend
    derived: dict[Callable[..., Any], Any] = field(default_factory=dict)


class Space(MergedSegments):
    """It never changes, so threads can share it and a call sees each write whole or not at all."""

    def __init__(
        self,
        build: Build,
        segments: Sequence[Segment],
        field_tags: Mapping[str, Collection[Tag]],
        log_end: Mark,
        next_rank: int,
    ) -> None:
        width = build.model.scale.width if build.info.takes_entries else 0
        super().__init__(segments, width, build.info.keys == "ids")
        self.build = build
        self.schema = Schema(
            field_tags,
            partial(columns_in_use, segments),
            former=build.folder.info.get("former_fields", ()),
            date_order=build.folder.info["settings"].get("date_order"),
            is_empty=not self.size,
        )
        self.log_end = log_end  # It has the writes before this.
        self.next_rank = next_rank
        self.name, self.model, self.subsets = build.name, build.model, build.built.subsets
        self.folder, self.version = build.folder, build.info.build
        self.path: Path = build.folder.home
        self.labels: dict[int, list[str]] = {}  # by sense, filled as they are shown

    def caught_up(self, end: Mark) -> "Space":
        """The space as it is after the log's writes up to `end`."""
        segments, next_rank = self.segments, self.next_rank
        tags = {path: set(own) for path, own in self.schema.tags.items()}
        records = self.folder.log.records(self.log_end, end)
        while some := list(itertools.islice(records, MOST_ROWS)):
            segments = apply_writes(self.model, segments, some)
            next_rank = max(next_rank, max(record.rank for record in some) + 1)
            for path, value in field_values(record.fields for record in some):
                tags.setdefault(path, set()).update(dict(keys_of(value)))
        return Space(self.build, segments, tags, end, next_rank)

    def resolve(self, words: Sequence[str], field: str, remarks: Remarks) -> np.ndarray:
        """The rank of each word, all of which must be known."""
        if not remarks.only_respelled:
            remarks.resolved.update(zip(words, words))
        ranks, unknown = self._resolve(words, remarks)
        if "" in unknown:
            raise InvalidRequest(field, "a word is empty")
        if unknown:
            raise NotFound(field, "word", unknown[0], self.close_spellings(unknown[0]))
        return ranks

    def resolve_query(
        self, words: Sequence[str], field: str, remarks: Remarks
    ) -> tuple[list[int], np.ndarray]:
        """The ranks and the (words, width) vectors of words that others will be scored against."""
        ranks = self.resolve(words, field, remarks)
        vectors = self.vectors(ranks)
        for word, vector in zip(words, vectors):
            if not np.count_nonzero(vector) and self.model.metric is not Metric.EUCLIDEAN:
                raise InvalidRequest(field, f"{quoted(word)} has a zero vector, so nothing is near")
        return ranks.tolist(), vectors

    def resolve_known(self, words: Sequence[str], remarks: Remarks) -> np.ndarray:
        """The ranks of the words that the space has. The others are remarked on."""
        ranks, unknown = self._resolve(words, remarks)
        remarks.skipped.update(dict.fromkeys(unknown))
        return ranks[ranks != MISSING]

    def word(self, rank: int) -> str:
        return self.keys([rank])[0]

    def frequent_ranks(self, wanted: int) -> int | None:
        """The `max_rank` that is sure to cover the `wanted` most frequent words."""
        return None if self.build.info.sorted_by_spelling else wanted

    def require_senses(self) -> SenseModel:
        if self.model.senses is None:
            raise Unsupported(
                f"space {quoted(self.name)} was built with {option('senses', 0)}; "
                "without senses, the only context method is sum"
            )
        return self.model.senses

    def check_senses(self, senses: Sequence[int], version: str, field: str) -> None:
        """`version` is the one that the caller was given with these ids, if it says."""
        self.require_senses()
        if version and version != self.model.senses_version:
            raise Unsupported(
                f"{field}: the id is from another build of space {quoted(self.name)}, which had "
                "other senses; ask for the word's senses again"
            )
        check_ids(senses, self.model.sense_count, field, "sense")

    def target(self, rank: int) -> Target:
        self.require_senses()
        return Target(self.vectors([rank])[0], *self.codes([rank])[0])

    def summed_code(self, ranks: Sequence[int] | np.ndarray) -> np.ndarray:
        """(senses,) float32, for at least one entry."""
        self.require_senses()
        senses, weights = map(np.concatenate, zip(*self.codes(ranks)))
        return np.bincount(senses, weights, self.model.sense_count).astype(np.float32)

    def remember(self, derive: Callable[["Space"], Derived]) -> Derived:
        """Worked out once a build. Writes do not renew it, and it must not refer to the space."""
        if derive not in self.build.derived:
            self.build.derived[derive] = derive(self)
        return self.build.derived[derive]

    def _resolve(self, words: Sequence[str], remarks: Remarks) -> tuple[np.ndarray, list[str]]:
        """Each word's rank or MISSING, and the unknown words. Respellings are remarked on."""
        ranks = self.find_exact(words)
        if MISSING not in ranks.tolist():
            return ranks, []
        inexact = np.flatnonzero(ranks == MISSING).tolist()
        ranks[inexact] = self.find([words[at] for at in inexact])
        respelled = [at for at in inexact if ranks[at] != MISSING]
        remarks.resolved.update(zip([words[at] for at in respelled], self.keys(ranks[respelled])))
        return ranks, [words[at] for at in inexact if ranks[at] == MISSING]


def columns_in_use(segments: Iterable[Segment], columns: Sequence[Column]) -> set[Column]:
    """Those in which an entry of these segments has a key."""
    return {column for segment in segments for column in segment.columns_in_use(columns)}


def check_ids(ids: Sequence[int], count: int, field: str, kind: str) -> None:
    """Dimensions and senses count from 0."""
    for number in ids:
        if not 0 <= number < count:
            known = f"they go from 0 to {count - 1}" if count else "the space has none"
            raise InvalidRequest(field, f"there is no {kind} {number}; {known}")
