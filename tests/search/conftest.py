import json
import shutil

import pytest

from polyseme_server.readers.documents import DocumentOptions, read_documents
from polyseme_server.search.catalog import add_collection
from polyseme_server.space.stored import open_space
from support import serving


@pytest.fixture(scope="session")
def library_path(starter_path, tmp_path_factory):
    """A copy of the starter space, to write to."""
    return shutil.copytree(starter_path, tmp_path_factory.mktemp("search") / "library")


@pytest.fixture(scope="session")
def library(library_path):
    with serving(library_path) as client:
        yield client


@pytest.fixture(scope="session")
def index(library_path, tmp_path_factory):
    """Indexes records, or texts with their places as ids, and gives the collection's name."""
    space, path = open_space(library_path), tmp_path_factory.mktemp("documents") / "documents.jsonl"

    def add(records, name="test"):
        records = [
            record if isinstance(record, dict) else {"id": number, "text": record}
            for number, record in enumerate(records)
        ]
        path.write_text("\n".join(map(json.dumps, records)))
        add_collection(space, name, read_documents(path, DocumentOptions(), []), replace=True)
        return name

    return add
