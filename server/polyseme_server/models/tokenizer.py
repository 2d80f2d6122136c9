"""A model's `tokenizer.json`, the same on every version of the tokenizers library."""

import json
from pathlib import Path
from typing import Any

import tokenizers

from polyseme_server.readers.messages import library_errors


class Tokenizer:
    """Cuts text into a model's pieces. Threads may share it."""

    def __init__(self, path: Path) -> None:
        with library_errors(f"tokenizers {tokenizers.__version__} cannot read {path.name}"):
            spec = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
            loaded: Any = tokenizers.Tokenizer.from_str(json.dumps(spec))
            self._tokenizer = (
                loaded if tokenizers.__version__.startswith("0.") else loaded.compile()
            )
        self.size: int = self._tokenizer.get_vocab_size()

        # A sequence is `opening + ids(text) + closing`.
        bare, whole = self.ids("a"), self._tokenizer.encode("a").ids
        start = whole.index(bare[0])
        self.opening: list[int] = whole[:start]
        self.closing: list[int] = whole[start + len(bare) :]

        model = spec["model"]
        self.unknown: int | None = model.get(
            "unk_id", self._tokenizer.token_to_id(model.get("unk_token") or "")
        )

    def ids(self, text: str) -> list[int]:
        """The text's pieces, without those that open and close a sequence."""
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def word_ids(self, word: str) -> list[int]:
        """A word's pieces as they are inside a sentence, after a space."""
        return self.ids(" " + word)
