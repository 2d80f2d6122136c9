import json
import tarfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import polyseme
from polyseme_server.starter import DATA, starter_space
from support import clustered, make_space, serving

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """An archive holds the time at which it was made, and workers must agree on tests' names."""
    return argname if isinstance(val, bytes) and not val.isascii() else None


@pytest.fixture(scope="session")
def starter_data(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="session")
def starter_path(starter_data):
    """The starter space, of real vectors. Tests that write to a space make their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(starter_data))
        patch.setenv("XDG_CACHE_HOME", str(starter_data))  # or it would take a real one from there
        return starter_space()


@pytest.fixture(scope="session")
def starter(starter_path):
    with serving(starter_path) as client:
        yield client


@pytest.fixture(scope="session")
def small_path(tmp_path_factory):
    """300 words, w0 to w299, of 12 dimensions."""
    return make_space(tmp_path_factory.mktemp("spaces") / "small", *clustered(300, 12))


@pytest.fixture(scope="session")
def small(small_path):
    with serving(small_path) as client:
        yield client


@pytest.fixture(scope="session", params=[serving, polyseme.open], ids=["grpc", "local"])
def connect(request):
    """A space's folder → its client, as a context manager. A test runs over both transports."""
    return request.param


@pytest.fixture(scope="session")
def word_sets():
    return json.loads((DATA / "word_sets.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """A folder of tiny random models, such as `bert` (masked) and `bert-mean` (an encoder).

    scripts/record_models.py made them.
    """
    folder = tmp_path_factory.mktemp("models")
    with tarfile.open(Path(__file__).parent / "models/recorded.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder
