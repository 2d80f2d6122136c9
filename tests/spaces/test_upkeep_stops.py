"""A compaction that is told to stop has not failed."""

import logging
import os

import pytest

import polyseme
from polyseme_server.build.compactor import Compactor
from polyseme_server.storage.data_folder import DataFolder
from polyseme_server.storage.folder import Folder
from production.harness import eventually


@pytest.mark.parametrize("cause", ["closing", "deletion"])
def test_it_is_logged_as_no_fault(tmp_path, caplog, cause):
    path = tmp_path / "items"
    with polyseme.create(path, 2) as space:
        space.upsert(["a"], [[1, 2]])
    compactor, log = Compactor(path), Folder(path, "space").log
    os.utime(log.path, (0, 0))
    with caplog.at_level(logging.INFO, "polyseme_server.build.compactor"), log.writing():
        compactor.start_if_due(1, path)  # It cannot end while the log is locked.
        if cause == "closing":
            compactor.close()
        else:
            eventually(lambda: len(list(path.glob("data-*"))) == 2)
            DataFolder(tmp_path).delete("items")
            eventually(lambda: not compactor.is_running)
    assert "stopped a compaction" in caplog.messages
    assert {each.levelname for each in caplog.records} == {"INFO"}
