"""The collections of an open space, and what else searching keeps for it."""

from collections.abc import Iterable
from typing import Any

from polyseme_server.errors import InvalidRequest, Unsupported, quoted
from polyseme_server.readers.documents import Document
from polyseme_server.search.collection import KIND, Collection
from polyseme_server.search.indexing import write_collection
from polyseme_server.search.lexicon import Lexicon
from polyseme_server.space.space import Space
from polyseme_server.store.shelf import Shelf


class Catalog:
    """It holds no reference to its space, so that a replaced space is freed."""

    def __init__(self, space: Space) -> None:
        self.lexicon = Lexicon(space.segments[0])
        self.shelf = Shelf(space.folder, KIND, Collection)
        self._space_name = space.name

    def collection(self, name: str) -> Collection:
        """The name may be empty if there is only one."""
        names = [name] if name else self.shelf.names()
        if not names:
            raise Unsupported(
                f"space {quoted(self._space_name)} has no collection; `polyseme index` adds one"
            )
        if len(names) > 1:
            raise InvalidRequest("collection", f"there are several; name one of {', '.join(names)}")
        return self.shelf.get(names[0], "collection")


def catalog(space: Space) -> Catalog:
    return space.remember(Catalog)


def add_collection(
    space: Space, name: str, documents: Iterable[Document], *, replace: bool = False
) -> dict[str, Any]:
    """Index and publish, and give the manifest's facts."""
    stored = catalog(space)
    senses = space.model.senses
    with stored.shelf.publish(name, replace=replace) as draft:
        write_collection(draft, documents, stored.lexicon, senses)
    return draft.info
