import json
import os

import pytest
from huggingface_hub import constants


@pytest.fixture(scope="session")
def expected(tiny_models):
    """What torch answered, by model."""
    return json.loads((tiny_models / "expected.json").read_text())


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Pins and converted models stay out of the user's folders. Downloads are kept."""
    monkeypatch.setenv("HF_HOME", os.fspath(constants.HF_HOME))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


@pytest.fixture
def cut_off(monkeypatch, tmp_path):
    """Call it to lose the network, and what has been downloaded."""

    def cut():
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "no downloads"))

    return cut
