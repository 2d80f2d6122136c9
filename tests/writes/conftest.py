import shutil

import pytest

from support import serving


@pytest.fixture
def path(small_path, tmp_path):
    """A copy of the small space, to write to."""
    return shutil.copytree(small_path, tmp_path / "own")


@pytest.fixture
def client(path):
    with serving(path) as client:
        yield client
