"""Storing a subset of a space's dimensions, with an index of its own."""

from collections.abc import Callable
from typing import Any

from polyseme_server.errors import AlreadyExists, quoted
from polyseme_server.indexes.index_build import write_index
from polyseme_server.indexes.scan import View
from polyseme_server.space.dimensions import open_subset
from polyseme_server.space.queries import Notes, SubsetInput
from polyseme_server.space.space import Space
from polyseme_server.store.publish import Draft


def create_subset(
    space: Space,
    name: str,
    subset: SubsetInput,
    replace: bool,
    check_count: Callable[[int], None],
    checkpoint: Callable[[], None],
) -> dict[str, Any]:
    """`check_count` is told how many subsets there would be, while no other can be added."""
    view, _ = open_subset(space, subset, Notes())
    if not replace and name in space.subsets.names():
        raise AlreadyExists(f"name: subset {quoted(name)} exists; set replace to overwrite it")
    with space.subsets.publish(name, replace=replace, checkpoint=checkpoint) as draft:
        check_count(len({name, *space.subsets.names()}))
        write_subset(draft, view, checkpoint)
    return draft.info


def write_subset(draft: Draft, view: View, checkpoint: Callable[[], None] = lambda: None) -> None:
    assert view.dimensions is not None
    index = write_index(draft, view, checkpoint)
    draft.info = {"dimensions": view.dimensions.tolist(), "index": index}
