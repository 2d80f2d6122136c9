import shutil
import signal

import pytest

from polyseme_server.cli import main
from support import clustered, make_space, serving


@pytest.fixture(scope="session")
def library_path(starter_path, tmp_path_factory):
    """A copy of the starter space, to write to."""
    return shutil.copytree(starter_path, tmp_path_factory.mktemp("search") / "library")


@pytest.fixture(scope="session")
def library(library_path):
    with serving(library_path) as client:
        yield client


@pytest.fixture(scope="session")
def index(library):
    """Stores records, or texts with their places as ids, and gives the collection's name."""

    def add(records, name="test", **settings):
        if name in library.describe().collections:
            library.delete_collection(name)
        library.create_collection(name, **settings)
        records = [
            record if isinstance(record, dict) else {"id": number, "text": record}
            for number, record in enumerate(records)
        ]
        for start in range(0, len(records), 300):
            library.upsert_documents(records[start : start + 300], name)
        return name

    return add


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    return make_space(tmp_path_factory.mktemp("template") / "space", *clustered(50, 8), senses=0)


@pytest.fixture
def space(template, tmp_path):
    """A tiny space of its own."""
    return shutil.copytree(template, tmp_path / "space")


@pytest.fixture
def command(capsys):
    def run(*arguments):
        handler = signal.getsignal(signal.SIGTERM)
        status = main(list(map(str, arguments)))
        signal.signal(signal.SIGTERM, handler)
        return status, "".join(capsys.readouterr())

    return run
