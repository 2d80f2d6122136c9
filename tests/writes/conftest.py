import shutil

import pytest


@pytest.fixture
def path(small_path, tmp_path):
    """A copy of the small space, to write to."""
    return shutil.copytree(small_path, tmp_path / "own")


@pytest.fixture
def client(path, connect):
    with connect(path) as client:
        yield client
