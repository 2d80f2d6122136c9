"""Compiling a search's kernels before its first caller would wait for that."""

import tempfile
from contextlib import suppress
from pathlib import Path

from polyseme_server.compute.compile_progress import compile_progress
from polyseme_server.documents.catalog import Catalog
from polyseme_server.documents.lexicon import Lexicon
from polyseme_server.documents.ranking.hits import explained_hits
from polyseme_server.documents.ranking.search import Search, rank
from polyseme_server.documents.storage import lifecycle
from polyseme_server.documents.storage.collection import Settings
from polyseme_server.errors import UserError
from polyseme_server.readers.documents import Document
from polyseme_server.vectors.space.space import Space

_SENTENCE = "Green rivers pass quiet towns. "


def warm_up_search(space: Space) -> None:
    """Put a long query to a long document, in a temporary collection."""
    documents = [Document("long", {"text": _SENTENCE * 50})]
    with suppress(OSError, UserError), compile_progress, tempfile.TemporaryDirectory() as folder:
        lifecycle.create(path := Path(folder, "sample"), Settings(language="en"), documents)
        collection = Catalog().get(path)
        ranking = rank(collection, Lexicon(space), Search(_SENTENCE))
        list(explained_hits(collection, ranking, 1, len(_SENTENCE)))
