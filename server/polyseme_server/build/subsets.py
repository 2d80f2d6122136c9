"""Storing a subset of a space's dimensions, with an index of its own."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from polyseme_server.build.shard_jobs import write_shards
from polyseme_server.errors import AlreadyExists, quoted
from polyseme_server.storage.files import Checkpoint
from polyseme_server.storage.folder import Data
from polyseme_server.storage.matrix import Matrix
from polyseme_server.storage.publish import Draft
from polyseme_server.vectors.indexes.index_build import write_index
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.segments.backend import Backend
from polyseme_server.vectors.space.dimensions import open_subset
from polyseme_server.vectors.space.queries import Relation, Remarks, SubsetInput, TopDimensions
from polyseme_server.vectors.space.space import Space


class SubsetDefinition(NamedTuple):
    dimensions: list[int]
    top: TopDimensions | None = None  # the relation that chose them, if one did

    @classmethod
    def of(cls, info: dict[str, Any]) -> "SubsetDefinition":
        """From a subset's manifest."""
        dimensions, relation = info["dimensions"], info.get("relation")
        return cls(dimensions, relation and TopDimensions(Relation(**relation), len(dimensions)))


def create_subset(
    space: Space,
    name: str,
    subset: SubsetInput,
    replace: bool,
    check_count: Callable[[int], None],
    checkpoint: Callable[[], None],
) -> dict[str, Any]:
    """`check_count` is told how many subsets there would be, while no other can be added."""
    dimensions = open_subset(space, subset, Remarks()).dimensions
    assert dimensions is not None
    top = subset if isinstance(subset, TopDimensions) else None
    if isinstance(subset, str) and (copied := space.subsets.infos().get(subset)):
        top = SubsetDefinition.of(copied).top
    if not replace and name in space.subsets.names():
        raise AlreadyExists(f"name: subset {quoted(name)} exists; set replace to overwrite it")
    with space.subsets.publish(name, replace=replace, checkpoint=checkpoint) as draft:
        check_count(len({name, *space.subsets.names()}))
        definition = SubsetDefinition(dimensions.tolist(), top)
        write_subset(draft, space.folder, definition, space.build.backend, checkpoint)
        checkpoint()  # the last chance to call it off
    return draft.info


def write_subset(
    draft: Draft,
    space: Data,
    definition: SubsetDefinition,
    backend: Backend,
    checkpoint: Checkpoint = lambda: None,
) -> None:
    draft.info = {
        "dimensions": definition.dimensions,
        "relation": definition.top and dataclasses.asdict(definition.top.relation),
    }
    dimensions = np.array(definition.dimensions, np.int64)
    if count := space.shard_count():
        write_shards(draft, count, partial(_index_shard, space, dimensions), backend, checkpoint)
    else:
        draft.info["index"] = write_index(draft, View(Matrix(space), dimensions), checkpoint)


def _index_shard(
    space: Data, dimensions: np.ndarray, draft: Draft, number: int, checkpoint: Checkpoint
) -> None:
    shard = space.shard(number)
    shard.check()
    view = View(Matrix(shard), dimensions)
    draft.info["index"] = write_index(draft, view, checkpoint, stored_words=0)
