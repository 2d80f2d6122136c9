"""Where a model's files come from: a folder, or one commit on the Hugging Face Hub."""

import json
from pathlib import Path
from typing import Any, Literal

from polyseme_server.errors import SourceError
from polyseme_server.readers.messages import library_errors

# What is asked of a model: each piece's state, the pieces that fit one place, or a pair's score.
Head = Literal["states", "masked", "score"]

NO_MASKED_HEAD = (
    "it has no masked-language head, so it cannot tell which words fit a sentence; "
    "use a model such as distilbert/distilbert-base-uncased"
)
NO_SCORING_HEAD = (
    "it is not a cross-encoder, which gives one score for a query and a passage; "
    "use a model such as cross-encoder/ms-marco-MiniLM-L6-v2"
)


class Source:
    """`name` is a folder, `owner/model` or `owner/model@revision`. A `commit` overrides that."""

    def __init__(self, name: str, commit: str = "") -> None:
        self.name = name
        self.commit = ""  # A folder has none.
        if is_folder(name):
            return
        import huggingface_hub as hub

        self._repository, _, revision = name.partition("@")
        with library_errors("there is no such folder, and the Hugging Face Hub did not give it"):
            # Offline, these calls use the hub's cache. The list tells a file that the model does
            # not have from one that cannot be reached.
            folder = hub.snapshot_download(
                self._repository, revision=commit or revision or None, allow_patterns="config.json"
            )
            self.commit = Path(folder).name
            listed = hub.get_cached_repo_tree(self._repository, revision=self.commit)
        self._files = {entry.path for entry in listed}

    def file(self, name: str) -> Path | None:
        """None if the model has no such file. One that cannot be reached is an error."""
        if not self.commit:
            path = Path(self.name, name).expanduser()
            return path if path.is_file() else None
        if name not in self._files:
            return None
        import huggingface_hub as hub

        with library_errors(f"the Hugging Face Hub did not give {name}"):
            return Path(hub.hf_hub_download(self._repository, name, revision=self.commit))

    def first(self, *names: str) -> str:
        """The first of these files that the model has."""
        for name in names:
            if self.file(name):
                return name
        raise SourceError(f"it has no {', nor '.join(names)}")

    def needed(self, *names: str) -> Path:
        """The path of the first of these files that the model has."""
        path = self.file(self.first(*names))
        assert path
        return path

    def json(self, name: str) -> Any:
        """An empty dict if the model has no such file."""
        path = self.file(name)
        with library_errors(f"{name} is not JSON"):
            return json.loads(path.read_bytes()) if path else {}


def is_folder(name: str) -> bool:
    """A folder is preferred to a model of the same name on the hub."""
    return Path(name).expanduser().is_dir()
