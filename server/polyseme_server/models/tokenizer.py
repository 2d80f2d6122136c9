"""A model's `tokenizer.json`, the same on every version of the tokenizers library."""

import json
from functools import cached_property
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
        self.unknown: int | None = model.get("unk_id", self._first_of(model.get("unk_token") or ""))
        self.mask: int | None = self._first_of("[MASK]", "<mask>")

    def ids(self, text: str) -> list[int]:
        """The text's pieces, without those that open and close a sequence."""
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def ids_and_position(self, text: str, offset: int) -> tuple[list[int], int]:
        """The text's pieces, and which of them is the first of the word at that offset."""
        # The library gives no offsets. Some vocabularies join a space to the word after it.
        before = text[:offset].rstrip()
        space = " " if before != text[:offset] else ""
        return self.ids(before + space + text[offset:]), len(self.ids(before))

    def word_ids(self, word: str) -> list[int]:
        """A word's pieces as they are inside a sentence, after a space."""
        return self.ids(" " + word)

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        """Each piece's id. Pieces are spelled as in the file, such as `##ing` or `Ġthe`."""
        return self._tokenizer.get_vocab()

    def _first_of(self, *pieces: str) -> int | None:
        found = map(self._tokenizer.token_to_id, pieces)
        return next((id_ for id_ in found if id_ is not None), None)
